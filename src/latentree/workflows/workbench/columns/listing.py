"""The codebook as the page shows it: each column's entry, and how its answers are spread."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np

from latentree.data.cells import natural_key
from latentree.data.codebook.book import Entry
from latentree.data.codebook.examining import Finding
from latentree.data.codebook.ordering import UNTICKED
from latentree.data.codebook.reading import Reader, recode_answers, with_aliases
from latentree.data.codebook.rules.free_text import WRITE_IN
from latentree.data.codebook.sheet import BLANK, as_cell
from latentree.data.codebook.tally import Tally
from latentree.data.columns import Column
from latentree.data.limits import MAX_CATEGORIES
from latentree.workflows.workbench.columns.checking import Checked, check, check_plain
from latentree.workflows.workbench.columns.requests import Chosen, Seen
from latentree.workflows.workbench.project import Project

BARS = 20  # of a small chart
EXTREMES = 4  # numbers at each end of a measurement, where its codes for no answer would be
SHOWN = "label", "use", "scale", "order", "missing", "reference", "recode", "decimal"


class Spread(NamedTuple):
    """How many respondents give each answer, in order. Numbers are counted in even bins."""

    kind: str  # "answers", "numbers", or "text", which has too many answers to draw
    labels: list[str]  # for numbers, the least and the greatest
    counts: list[float]
    distinct: int
    missing: float  # a share


def columns(project: Project, request: Seen) -> dict[str, Any]:
    own = check(project, request.setup)
    plain = check_plain(project, request.setup)
    reader = own.reader() if own.found else None
    fault = own.fault and {"message": own.fault.message, "columns": own.fault.columns}
    return {
        "setup": request.setup,
        "rows": own.table and own.table.rows,
        "columns": [
            _listed(finding, plain.findings.get(name), own, reader)
            for name, finding in own.findings.items()
            if reader
        ],
        "weight_kind": own.weights.kind,
        "questions": [question._asdict() for question in own.questions],
        "asides": [question._asdict() for question in own.asides],
        "fault": fault,
        "notices": [vars(notice) for notice in own.notices],
    }


def _listed(
    finding: Finding, plain: Finding | None, checked: Checked, reader: Reader
) -> dict[str, Any]:
    """`plain` is the column with no codebook."""
    entry, row = finding.entry, checked.rows.get(finding.entry.column, {})
    usual = plain.entry if plain else entry
    is_firm = checked.found and entry.column in checked.found.orderer.firm
    was_open = bool(plain and plain.doubts)
    changed = [
        own
        for own in SHOWN
        if own in row and (was_open or getattr(entry, own) != getattr(usual, own))
    ]
    if is_firm and "scale" not in changed:
        changed.append("scale")
    spread = _spread(finding, checked, reader)
    return {
        "name": entry.column,
        "label": entry.label,
        "use": entry.use,
        "scale": entry.scale if is_firm else "",
        "kind": spread.kind,
        "is_split": bool(finding.options),
        "was_split": bool(plain and plain.options),
        "labels": spread.labels[:BARS],
        "counts": spread.counts[:BARS],
        "distinct": spread.distinct,
        "missing": spread.missing,
        "codes": entry.missing[:BARS],
        "reference": entry.reference,
        "why": entry.why if changed else usual.why,
        "changed": changed,
        "is_told": bool(row),
    }


def _spread(finding: Finding, checked: Checked, reader: Reader) -> Spread:
    entry, tally, respondents = finding.entry, finding.tally, checked.respondents
    if entry.order and len(entry.order) <= MAX_CATEGORIES:
        answers = reader.answers(entry.column)
        column = _column(finding)
        states = column.place(column.codes(answers), answers)[answers.which]
        *counts, blank = np.bincount(states, respondents, len(entry.order) + 1).tolist()
        return Spread("answers", [*entry.order], counts, len(counts), blank / respondents.sum())
    if tally is None or entry.recode or entry.question or entry.choices:  # whose tallies only list
        missing = with_aliases(entry.missing, finding.aliases)
        tally = Tally(recode_answers(reader.answers(entry.column), entry, missing), respondents)
    share = 1 - tally.filled / tally.total
    if len(tally) <= BARS and finding.reason not in ("text", "personal"):
        labels = sorted(tally.answers, key=natural_key)
        return Spread("answers", labels, list(map(tally.count, labels)), len(tally), share)
    if not tally.is_numeric or len(tally.numbers) < 2:
        return Spread("text", [], [], len(tally), share)
    low, high = tally.numbers[[0, -1]].tolist()
    # Whole numbers go as many to each bar, or the chart would have teeth.
    width = np.ceil((high - low + 1) / BARS) if tally.is_whole else (high - low) / BARS
    bars = np.minimum((tally.numbers - low) // width, BARS - 1).astype(int)
    counts = np.bincount(bars, tally.number_counts).tolist()
    return Spread("numbers", [f"{own:,.6g}" for own in (low, high)], counts, len(tally), share)


def _column(finding: Finding) -> Column:
    entry = finding.entry
    aliases = () if entry.question else finding.aliases
    return Column(entry.column, entry.order, (), entry.missing, "", entry.recode, aliases)


class Held(NamedTuple):
    """A column's answers, each with how many respondents give it."""

    given: dict[str, float]  # as they are recoded and ordered
    members: dict[str, list[str]]  # the cells' own answers behind each of those
    absent: dict[str, float]  # those that stand for none
    blank: float


def held_by(finding: Finding, checked: Checked, reader: Reader) -> Held:
    """Of numbers, only the words among them and their extremes. Of free text, only its codes."""
    entry = finding.entry
    answers = reader.answers(entry.column)
    counts = np.bincount(answers.which, checked.respondents, len(answers.values) + 1)
    missing = with_aliases(entry.missing, finding.aliases)
    is_blank, is_absent = answers.among(()), answers.among(missing)
    places = np.flatnonzero(~is_absent & (counts > 0))
    if not entry.order and len(places) > BARS:
        is_word = np.isnan(answers.numbers[places])
        numbers = places[~is_word][np.argsort(answers.numbers[places[~is_word]])]
        words = places[is_word] if is_word.sum() <= BARS else places[:0]
        places = np.array([*numbers[:EXTREMES], *numbers[EXTREMES:][-EXTREMES:], *words], int)
    if not entry.order and finding.reason in ("text", "personal"):
        places = places[:0]
    olds = [answers.label(place) for place in places.tolist()]
    given, members = dict.fromkeys(entry.order, 0.0), defaultdict(list)
    absent = {answers.label(int(at)): counts[at] for at in np.flatnonzero(is_absent & ~is_blank)}
    for old, new, count in zip(olds, _recoded(olds, finding), counts[places], strict=True):
        if new:
            given[new] = given.get(new, 0) + count
            members[new].append(old)
        else:
            absent[old] = count
    if not entry.order:
        given = {own: given[own] for own in sorted(given, key=natural_key)}
    blank = counts[is_blank].sum()
    if UNTICKED in given:
        given[UNTICKED], blank = blank, 0
    return Held(given, members, absent, blank)


def _recoded(olds: list[str], finding: Finding) -> list[str]:
    entry = finding.entry
    if not entry.order:
        return olds
    column, states = _column(finding), [*entry.order, ""]
    codes = map(column.code, olds)
    return [WRITE_IN * (WRITE_IN in states) if code is None else states[code] for code in codes]


def answers(project: Project, request: Chosen) -> dict[str, Any]:
    """Those of the chosen columns, taken together."""
    checked = check(project, request.setup)
    reader, places = checked.reader(), set(request.places)
    findings = [own for place, own in enumerate(checked.findings.values()) if place in places]
    given, absent, blank = Counter[str](), Counter[str](), 0.0
    members: dict[str, dict[str, None]] = defaultdict(dict)
    for finding in findings:
        held = held_by(finding, checked, reader)
        given.update(held.given)
        absent.update(held.absent)
        blank += held.blank
        for old, new in finding.entry.recode:
            members[new][old or BLANK] = None
    first = findings[0].entry if findings else Entry("")
    return {
        "given": [
            {
                "answer": own,
                "count": float(count),
                "members": [*members[own]],
            }
            for own, count in list(given.items())[:MAX_CATEGORIES]
        ],
        "absent": [{"answer": own, "count": float(count)} for own, count in absent.items()],
        "blank": float(blank),
        "is_ordered": all(own.entry.order for own in findings),
        "is_alike": len({frozenset(own.entry.order) for own in findings}) == 1,
        "rules": as_cell("recode", first.recode)
        if all(own.entry.recode == first.recode for own in findings)
        else "",
    }
