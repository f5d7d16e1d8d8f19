"""Draft a table's codebook: what the user says, then what the file says, then what cells show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.data.answers import Answers
from latentree.data.codebook.book import Codebook, Entry, Use
from latentree.data.codebook.edits import Edits, Row, Selector, Told, match_rows
from latentree.data.codebook.examining import Examiner, Finding
from latentree.data.codebook.notices import report_decisions
from latentree.data.codebook.ordering import Orderer
from latentree.data.codebook.rules import roles, ticks
from latentree.data.codebook.rules.free_text import invites_writing
from latentree.data.codebook.rules.roles import Reason
from latentree.data.codebook.sampling import NOUNS, design_columns
from latentree.data.codebook.tally import Tally
from latentree.data.metadata import BOXES, KEPT, ROLES, Role
from latentree.data.names import misspelling_of
from latentree.data.table import Table
from latentree.data.weights import is_crosstab
from latentree.errors import InputError, notify, quote_list

MOSTLY = 0.9  # of the rows. A column with one answer in more is a constant with missing cells
MIN_CHOOSERS = 10  # with fewer, options may by chance never be ticked together


class Draft(NamedTuple):
    book: Codebook
    findings: dict[str, Finding]  # by column
    needed: set[str]  # the answers and reserved columns, and those that they are made from
    ignored: set[str]  # by name
    orderer: Orderer

    def report(self, needed: set[str] | None = None) -> None:
        """Stop at a doubt about a needed column. Else say what was decided."""
        needed = self.needed if needed is None else needed
        if doubts := [
            d for name, own in self.findings.items() if name in needed for d in own.doubts
        ]:
            first = doubts[0]
            alike = [own.columns[0] for own in doubts if own.code == first.code]
            more = f" So it is in {quote_list(alike[1:])}." if alike[1:] else ""
            raise InputError(first.message + more, code=first.code, columns=alike)
        self.report_decided(needed)

    def report_decided(self, needed: set[str]) -> None:
        decided: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
        for name, finding in self.findings.items():
            for decision, answers in finding.decisions.items():
                is_binned = decision in ("binned", "mixed") and finding.entry.use != "answer"
                if finding.entry.use == "weight" or (
                    (decision == finding.reason) != (name in needed) and not is_binned
                ):
                    decided[decision][name] = answers
        self.orderer.recoder.report()
        report_decisions(decided)

    def stored(self) -> Codebook:
        """For a file. It quotes no answer of an unused column, unless the user ordered them."""
        questions = {own.question for own in self.book if own.option and own.column in self.needed}
        return self.book.with_entries(
            own
            if own.use == "answer" or own.column in self.orderer.reordered
            else replace(own, order=())
            for own in self.book
            if own.question in questions
            or own.column in self.needed
            or own.sources == (own.column,)
        )


def draft(table: Table, edits: Edits, counts: Floats | None = None) -> Draft:
    """`counts` are the respondents that each row stands for, which may be none."""
    counts = np.ones(table.rows) if counts is None else counts
    told, rows = Told(edits, selector(table)), match_rows(edits.rows, table.names)
    examiner = Examiner(table, counts, edits, told, rows)
    found = examiner.findings()
    findings = {own.entry.column: own for own in _derive(found, table, examiner, told)}
    rows = match_rows(edits.rows, list(findings))
    _check_rows(rows, findings)
    weight = weight_column(table, edits)
    design = design_columns(table.names, rows, edits.strata, edits.psu)
    if weight in design:
        raise InputError(
            f"{weight!r} cannot hold both the weights and the {NOUNS[design[weight]]}."
        )
    for name, finding in findings.items():
        _decide_use(finding, told, rows, "weight" if name == weight else design.get(name))
        if finding.entry.choices and finding.entry.use == "answer":
            boxes = (findings[box].entry for box in finding.entry.sources)
            finding.change(use="ignore" if any(box.use == "answer" for box in boxes) else "answer")
    if weight and not edits.weight and rows.get(weight, {}).get("use") != "weight":
        findings[weight].decide("declared_weight")
    if weight is None:
        _doubt_counts(findings, table, told, rows)
    orderer = Orderer(table, examiner, edits, told, rows)
    for finding in findings.values():
        orderer.order(finding)
    entries = [finding.entry for finding in findings.values()]
    entries += [Entry(weight, use="weight")] if weight and weight not in findings else []
    keep_na = edits.keep_na or any(table.metadata[KEPT].values())
    used = (
        own for own in entries if own.use == "answer" or {own.column, own.question} & told.reserved
    )
    needed = {name for own in used for name in (own.column, *own.sources)}
    book = Codebook(tuple(entries), told.missing(""), keep_na)
    return Draft(book, findings, needed, told.ignore, orderer)


def selector(table: Table) -> Selector:
    return Selector(table.names, lambda: list(draft(table, Edits()).findings))


def weight_column(table: Table, edits: Edits) -> str | None:
    """The one that the user names, or else the one that the file does."""
    if edits.weight is not None:
        return edits.weight or None
    rows = match_rows(edits.rows, table.names)
    named = [name for name, row in rows.items() if row.get("use") == "weight"]
    if len(named) > 1:
        raise InputError(f"The codebook has several weights: {quote_list(named)}. Keep one.")
    if named and named[0] not in table.names:
        raise InputError(f"The codebook's weight is {named[0]!r}, which the table does not have.")
    declared = [n for n in table.names if table.declared(ROLES, n) == Role.WEIGHT]
    if declared and not named:
        spared = selector(table)([*edits.ignore, *edits.keep], "You named")
        named = [n for n in declared if n not in spared and "use" not in rows.get(n, {})]
    return next(iter(named), None)


def find_identifiers(table: Table, names: Iterable[str] | None = None) -> list[str]:
    """The columns that tell rows apart, as numbers or email addresses do."""
    found = []
    for name in table.names if names is None else names:
        answers = table.lookup(name)
        if 2 * len(answers.values) < np.count_nonzero(answers.which < len(answers.values)):
            continue
        tally, is_id = Tally(answers, np.ones(table.rows)), table.declared(ROLES, name) == Role.ID
        reason = roles.reason_to_leave_out(name, "", tally, Role.ID if is_id else None)
        is_key = len(tally) >= 0.95 * tally.size and not any(" " in text for text in tally.texts)
        if reason == Reason.IDENTIFIER or (reason == Reason.PERSONAL and is_key):
            found.append(name)
    return found


def _derive(
    found: dict[str, Finding], table: Table, examiner: Examiner, told: Told
) -> Iterator[Finding]:
    """The table's columns, each followed by any that are made from it."""
    made: dict[str, list[Finding]] = defaultdict(list)
    taken = set(found)

    def derive(after: str, name: str, answers: Sequence[str], decision: str, **how: Any) -> None:
        while name in taken:
            name += " (2)"
        taken.add(name)
        made[after].append(finding := Finding(Entry(name), _listing(answers)))
        finding.decide(decision, **how)

    for name, own in found.items():
        for option in own.options:
            label = own.entry.label and f"{own.entry.label} [{option}]"
            derive(
                name,
                f"{name} [{option}]",
                (ticks.NO, ticks.YES),
                "option",
                question=name,
                option=option,
                separator=own.entry.separator,
                label=label,
                missing=own.entry.missing,
            )
    for question, boxes in _tick_boxes(found, table, told).items():
        if choices := _single_choice(question, [found[box] for box in boxes], examiner):
            derive(
                boxes[-1], question, list(choices.values()), "spread", choices=(*choices.items(),)
            )
        for own in (found[box] for box in boxes):
            own.reason, own.aliases, own.tally = None, (), _listing((ticks.NO, ticks.YES))
            own.decide("choice" if choices else "ticked", question=question)
    for name, own in found.items():
        yield from (own, *made[name])


def _listing(answers: Sequence[str]) -> Tally:
    return Tally(Answers(np.arange(len(answers)), list(answers)), np.full(len(answers), 2.0))


def _tick_boxes(found: Mapping[str, Finding], table: Table, told: Told) -> dict[str, list[str]]:
    marks, declared, names, total = {}, {}, [], 0.0
    for name, own in found.items():
        if own.tally is None or own.reason == Reason.EMPTY:
            continue
        is_single = len(own.tally) == 1 and own.tally.blanks and name not in dict(told.recode)
        if question := is_single and own.reason != Reason.RECORD and table.declared(BOXES, name):
            declared[name] = question
        elif is_single and (own.reason == Reason.BOX or _may_be_rare_tick(own, table)):
            answers, total = table.answers(name), own.tally.total
            rows = hash(answers.among(own.entry.missing)[answers.which].tobytes())
            marks[name] = ticks.Mark(own.tally.answers[0], own.tally.filled, rows)
        elif own.reason == Reason.TEXT:  # such as "other, please specify", among the options
            continue
        names.append(name)
    groups = ticks.group_boxes(names, marks, declared)
    return {
        question: boxes
        for question, boxes in groups.items()
        if boxes[0] in declared or any(marks[box].respondents <= MOSTLY * total for box in boxes)
    }


def _may_be_rare_tick(finding: Finding, table: Table) -> bool:
    """An option that one respondent alone ticks looks like a comment."""
    name, label = finding.entry.column, finding.entry.label
    is_written = table.declared(ROLES, name) == Role.TEXT or invites_writing(name, label)
    return finding.reason == Reason.TEXT and not is_written


def _single_choice(question: str, boxes: Sequence[Finding], examiner: Examiner) -> dict[str, str]:
    """Each box's answer, if most rows tick one and none ticks two."""
    tallies = [box.tally for box in boxes if box.tally]
    if len(boxes) < 2 or question == ticks.unnamed([box.entry.column for box in boxes]):
        return {}
    if sum(tally.filled for tally in tallies) < max(MIN_CHOOSERS, tallies[0].total / 2):
        return {}
    columns = ((box.entry, examiner.answers(box.entry)) for box in boxes)
    if np.sum([~own.among(entry.missing)[own.which] for entry, own in columns], axis=0).max() > 1:
        return {}
    names, marks = [box.entry.column for box in boxes], [tally.answers[0] for tally in tallies]
    if len(set(marks)) < len(marks):
        marks = [name.removeprefix(question).strip(" []_./:") or name for name in names]
    return dict(zip(names, marks if len(set(marks)) == len(marks) else names, strict=True))


def _check_rows(rows: Mapping[str, Row], findings: Mapping[str, Finding]) -> None:
    if not (absent := [name for name in rows if name not in findings]):
        return
    unlisted = [name for name in findings if name not in rows]
    for name in absent:
        if close := misspelling_of(name, unlisted):
            raise InputError(f"The codebook has {name!r}, and the table {close!r}. Correct one.")
    message = f"The codebook has {quote_list(absent)}, which the table does not have."
    if len(absent) == len(rows):
        raise InputError(f"{message} Give the codebook of this table.")
    notify(message, code="absent_columns", columns=absent)


def _decide_use(finding: Finding, told: Told, rows: Mapping[str, Row], role: Use | None) -> None:
    """`role` is the column's part in the sampling design."""
    entry, reason = finding.entry, finding.reason
    family = {entry.column, entry.question}
    said: Use | None = rows.get(entry.column, {}).get("use")
    said = "ignore" if said in ("weight", *NOUNS) else said  # unless it still has that role
    if said is None and entry.option and rows.get(entry.question, {}).get("use") == "ignore":
        siblings = (name for name in rows if name.startswith(f"{entry.question} ["))
        said = None if any(siblings) else "ignore"
    if said or family & told.wanted:
        finding.doubts = [own for own in finding.doubts if own.code != "unclear_weights"]
    is_listed = not told.columns or bool(family & told.listed)
    if role in NOUNS:
        finding.decisions, finding.doubts = {}, []
        finding.change(use=role, why="")
    elif role:
        finding.decisions, finding.doubts = {}, []
        finding.change(use="weight", why="", missing=())
        finding.tally = None
    elif finding.options:
        finding.decide("joined", use="ignore")
    elif "choice" in finding.decisions and said != "answer" and entry.column not in told.wanted:
        finding.change(use="ignore")
    elif family & (told.ignore | told.reserved) or not is_listed:
        finding.change(use="ignore" if said in (None, "answer") else said)
        if not (is_listed or said or family & told.ignore):
            finding.change(why="It is not among the chosen columns.")
    elif reason != Reason.EMPTY and (said == "answer" or family & told.wanted):
        finding.change(use="answer")
    elif said not in (None, "answer"):
        finding.change(use=said)
    elif reason:
        finding.decide(reason, use="id" if reason == Reason.IDENTIFIER else "ignore")


def _doubt_counts(
    findings: Mapping[str, Finding], table: Table, told: Told, rows: Mapping[str, Row]
) -> None:
    """A table of patterns and their counts must not be taken for one of respondents."""
    used = [name for name in table.names if findings[name].entry.use == "answer"]
    for name in table.names:
        own = findings[name]
        if own.tally and roles.may_count_rows(name, own.tally) and not own.doubts:
            is_told = name in told.wanted | told.reserved or "use" in rows.get(name, {})
            others = [other for other in used if other != name]
            if name in used and not is_told and is_crosstab(table, others):
                own.doubt(
                    f"Each row has another pattern of answers, so {name!r} may count the "
                    "respondents who gave it.",
                    "unclear_weights",
                )
