"""What a fit would make of a table under a setup, and all that would stop it."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from latentree.arrays import Floats
from latentree.data.codebook.drafting import Draft, draft, weight_column
from latentree.data.codebook.edits import Row, match_rows
from latentree.data.codebook.examining import Finding
from latentree.data.codebook.reading import Reader
from latentree.data.codebook.rules.no_answer import find_codes
from latentree.data.codebook.sampling import read_design
from latentree.data.codebook.weighting import Weights
from latentree.data.learning import learn_columns
from latentree.data.table import Table
from latentree.errors import InputError, Notice, listen_to_notices
from latentree.model.rows import has_answers
from latentree.workflows import inputs
from latentree.workflows.workbench.index import Setup
from latentree.workflows.workbench.project import Project

# The codes of the errors that another way of reading the file may settle.
OF_READING = "encoding", "stored_encoding", "sheet", "no_header", "header_rows", "footer_rows"


class Question(NamedTuple):
    code: str
    message: str
    columns: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()  # those that may stand for none


@dataclass
class Checked:
    """As far as the check got. Where a question is open, it takes the likelier reading."""

    table: Table | None = None
    found: Draft | None = None
    rows: dict[str, Row] = field(default_factory=dict)  # what the setup's codebook says
    respondents: Floats = field(default_factory=lambda: np.ones(0))  # that each row stands for
    weights: Weights = field(default_factory=Weights)
    notices: list[Notice] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    asides: list[Question] = field(default_factory=list)  # about columns that are left out
    fault: InputError | None = None  # which no answer to a question would mend

    @property
    def findings(self) -> dict[str, Finding]:
        return self.found.findings if self.found else {}

    @property
    def has_too_few(self) -> bool:
        """Columns of answers, for a model."""
        return sum(own.entry.use == "answer" for own in self.findings.values()) < 2

    def reader(self) -> Reader:
        if self.found is None or self.table is None:
            raise self.fault or InputError("First say how the file is to be read.")
        return Reader(self.found.book, self.table)


def check(project: Project, setup: Setup) -> Checked:
    """Shared with other callers, so not to be changed."""
    return _check(project, setup, project.index.digest)


def check_plain(project: Project, setup: Setup) -> Checked:
    """With all left to the cells."""
    return check(project, Setup(replace(setup.reading, weight_kind=None)))


@lru_cache(4)  # before and after a change, and with no codebook
def _check(project: Project, setup: Setup, digest: str) -> Checked:
    checked = Checked()
    try:
        _go_through(project, setup, checked)
    except InputError as error:
        message = error.message.removeprefix(f"{project.source(setup).path}: ")
        message = message if message.startswith("latentree") else message[0].upper() + message[1:]
        if checked.table is None and error.code in OF_READING:
            checked.questions.append(Question(error.code, message))
        else:
            checked.fault = InputError(message, code=error.code, columns=error.columns)
    return checked


def _go_through(project: Project, setup: Setup, checked: Checked) -> None:
    """As `prepare` does for a fit, but on past each doubt."""
    frame, notices, table = project.parsed(setup)
    checked.table, checked.notices = table, list(notices)
    edits = inputs.edits(frame, project.source(setup), project.coding(setup))
    column = weight_column(table, edits)
    try:
        weights = Weights.of(frame, table, None, column, setup.reading.weight_kind)
        checked.weights = weights
    except InputError as error:
        if error.code != "weight_kind_unclear":
            raise
        checked.questions.append(Question(error.code, error.message, (str(column),)))
        weights = Weights.of(frame, table, None, column, "sampling")
    checked.respondents = respondents = weights.respondents(table.rows)
    if not respondents.any():
        weights.counts(np.ones(table.rows, bool))  # says what is wrong with them
    with listen_to_notices(checked.notices.append):
        checked.found = found = draft(table, edits, respondents)
        checked.rows = match_rows(edits.rows, list(found.findings))
        checked.questions += _questions(found, found.needed)
        others = _questions(found, found.findings.keys() - found.needed)
        checked.asides = [own for own in others if own.code != "unclear_weights"]
        found.report_decided(found.needed)
        table.report_voids()
        learned = learn_columns(found, table, respondents, None, weights.kind == "sampling")
        answered = has_answers(learned.codes, [len(own.states) for own in learned.columns])
        read_design(table, found.book, weights, weights.counts(answered))


def _questions(found: Draft, names: set[str]) -> list[Question]:
    """Columns that raise the same doubt share one."""
    asked: dict[object, Question] = {}
    for name, finding in found.findings.items():
        for doubt in finding.doubts if name in names else ():
            answers: tuple[str, ...] = ("NA",) if doubt.code == "unclear_na" else ()
            if doubt.code == "unclear_code" and finding.tally:
                answers = find_codes(finding.tally, finding.aliases).heaped
            alike = {"unclear_weights": name, "unclear_order": frozenset(finding.entry.order)}
            key = doubt.code, alike.get(doubt.code, answers)
            own = asked.get(key, Question(doubt.code, doubt.message, (), answers))
            asked[key] = own._replace(columns=(*own.columns, name))
    return list(asked.values())
