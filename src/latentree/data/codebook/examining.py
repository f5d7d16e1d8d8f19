"""Read each of a table's own columns: its numbers, its codes for no answer, and its role."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from latentree.arrays import Floats
from latentree.data.answers import Answers
from latentree.data.cells import clean_text, fold_answer, label_of, natural_key
from latentree.data.codebook.book import Entry
from latentree.data.codebook.edits import Edits, Row, Told
from latentree.data.codebook.notices import DECISIONS
from latentree.data.codebook.reading import read_amounts, with_aliases
from latentree.data.codebook.rules import no_answer, ticks
from latentree.data.codebook.rules.free_text import is_personal
from latentree.data.codebook.rules.roles import (
    Reason,
    is_body_weight,
    is_weight,
    reason_to_leave_out,
    word_columns,
)
from latentree.data.codebook.sheet import split_list
from latentree.data.codebook.tally import Tally
from latentree.data.metadata import (
    CATEGORIES,
    DECIMALS,
    JOINED,
    KEPT,
    QUESTIONS,
    ROLES,
    UNCLEAR,
    Pairs,
    Role,
)
from latentree.data.numbers import (
    DIGITS_AND_MARKS,
    EITHER,
    HOURS,
    Notation,
    bare_numbers,
    decimal_marks,
    find_notation,
    has_debits,
    is_currency,
    is_list_of_codes,
)
from latentree.data.table import Table
from latentree.errors import InputError, quote_list

FIRST_TEXTS = 200  # if few of these hold a digit, the column is not one of amounts
MANY_TEXTS = 50_000  # each takes some microseconds


@dataclass
class Finding:
    """A column's entry so far, and what led to it."""

    entry: Entry
    tally: Tally | None = None  # None where its cells are not needed
    aliases: Pairs = ()
    reason: Reason | None = None
    options: list[str] = field(default_factory=list)  # that its cells list
    decisions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    doubts: list[InputError] = field(default_factory=list)  # the entry has the likelier reading

    def change(self, **changes: Any) -> None:
        self.entry = replace(self.entry, **changes)

    def decide(self, decision: str, answers: tuple[str, ...] = (), **changes: Any) -> None:
        self.decisions[decision] = answers
        self.change(why=f"{self.entry.why} {DECISIONS[decision].why}".strip(), **changes)

    def doubt(self, message: str, code: str) -> None:
        self.doubts.append(InputError(message, code=code, columns=[self.entry.column]))


class Examiner:
    def __init__(
        self, table: Table, counts: Floats, edits: Edits, told: Told, rows: Mapping[str, Row]
    ) -> None:
        self._table, self._counts, self._edits, self._told = table, counts, edits, told
        self._rows = rows

    def findings(self) -> dict[str, Finding]:
        found = {name: self._read(name) for name in self._table.names}
        words = word_columns({name: own.tally for name, own in found.items() if own.tally})
        codes = {
            name: no_answer.find_codes(own.tally, own.aliases)
            for name, own in found.items()
            if own.tally and self._is_open(name) and name not in words
        }
        usual, on_scale = no_answer.table_conventions(codes)
        usual.update(self._edits.usual_codes)
        for name, own in found.items():
            if name in codes:
                self._take_codes(own, codes[name], usual, on_scale)
            if own.tally is not None and name not in words:
                self._find_role(own, own.tally)
        return found

    def answers(self, entry: Entry) -> Answers:
        return read_amounts(self._table.answers(entry.column), entry)

    def tally(self, finding: Finding, answers: Answers) -> Tally:
        missing = with_aliases(finding.entry.missing, finding.aliases)
        return Tally(answers, self._counts[: len(answers.which)], missing, self._edits.keep_case)

    def _enough(self, answers: Answers) -> Answers:
        """Of a long column of identifiers, comments or lists, its start says as much as all."""
        if answers.is_numeric or len(answers.values) <= MANY_TEXTS:
            return answers
        first = [str(value) for value in answers.values[:FIRST_TEXTS]]
        is_amounts = find_notation(first).unit or any(map(DIGITS_AND_MARKS.fullmatch, first))
        is_weighed = self._counts[:MANY_TEXTS].any()
        return answers.head(MANY_TEXTS) if is_weighed and not is_amounts else answers

    def _is_open(self, name: str) -> bool:
        """Whether it is left to us to find its codes for no answer."""
        is_kept = self._edits.keep_na or self._table.declared(KEPT, name)
        return not is_kept and "missing" not in self._rows.get(name, {})

    def _recoded(self, name: str) -> set[str]:
        """The answers that the user gives a new name, and so takes for answers."""
        rules = [rule for key, rule in self._told.recode if key in (None, name)]
        olds = [old for rule in rules if isinstance(rule, Mapping) for old in rule]
        return {fold_answer(label_of(old)) for old in olds}

    def _read(self, name: str) -> Finding:
        table, row, told = self._table, self._rows.get(name, {}), self._told.missing(name)
        question = table.declared(QUESTIONS, name)
        label = " ".join(question.split()) if isinstance(question, str) else ""
        decimal: Any = row.get("decimal") or table.declared(DECIMALS, name) or ""
        finding = Finding(Entry(name, row.get("label", label), missing=told, decimal=decimal))
        if not (self._told.may_be_used(name) or row.get("order")):
            listed = split_list(row.get("missing", ()), ())
            finding.change(missing=(*told, *listed), examined="missing" in row)
            return finding
        answers = self._enough(table.answers(name))
        finding.aliases = table.aliases(name, lambda: answers.labels)
        listed = split_list(row.get("missing", ()), answers.texts.values())
        finding.change(missing=tuple(dict.fromkeys((*told, *map(label_of, listed)))))
        own = with_aliases(
            tuple(map(label_of, self._told.missing_in.get(name, ()))), finding.aliases
        )
        if own and (answers.among(own) == answers.among(())).all():
            finding.decide("absent")
        if answers.is_duration:  # files give those as text
            finding.change(unit=HOURS)
        if not answers.is_numeric and not table.declared(CATEGORIES, name):
            self._find_notation(finding, answers, row)
        finding.tally = self.tally(finding, read_amounts(answers, finding.entry))
        is_na = table.declared(UNCLEAR, name) == "NA" and "NA" in finding.tally.texts
        if is_na and self._is_open(name) and "na" not in self._recoded(name):
            finding.doubt(
                f"In {name!r}, NA may stand for no answer, or be a code like "
                f"{quote_list([text for text in finding.tally.texts if text != 'NA'], 2)}.",
                "unclear_na",
            )
        return finding

    def _find_notation(self, finding: Finding, answers: Answers, row: Row) -> None:
        """Text may be amounts, or lists of ticked codes that look like decimals."""
        name, first = finding.entry.column, answers.values[:FIRST_TEXTS]
        if 3 * sum(any(map(str.isdigit, str(value))) for value in first) < len(first):
            return
        if row.get("separator") or name in self._told.categorical:
            return
        texts = [clean_text(value) for value in answers.values if isinstance(value, str)]
        is_list = is_list_of_codes(texts)
        if is_list is not False and (is_list or finding.entry.decimal != ","):
            if not (is_list or finding.entry.decimal or self._table.declared(JOINED, name)):
                pair = next(t for t in texts if "," in t and DIGITS_AND_MARKS.fullmatch(t))
                finding.doubt(
                    f"In {name!r}, {pair} may be one number, or two ticked options.", "unclear_list"
                )
            finding.change(separator=",")
            return
        notation: Notation = find_notation(texts)
        if notation.unit:
            finding.decide("unit", unit=notation.unit)
        if is_signed := not finding.entry.decimal and has_debits(texts):
            finding.decide("debits", decimal=".")
            notation = notation._replace(marks=decimal_marks(bare_numbers(texts, notation.unit)))
        if (finding.entry.decimal and not is_signed) or not notation.marks:
            return
        mark = notation.marks[0] if notation.marks in (["."], [","]) else "."
        if self._table.declared(UNCLEAR, name) == "decimal":
            example = next(t for t in texts if DIGITS_AND_MARKS.fullmatch(t) and not t.isdigit())
            finding.doubt(
                f"In {name!r}, the mark in {example} may separate decimals or thousands.",
                "ambiguous_decimals",
            )
            mark = "." if "," in example else ","
        elif len(notation.marks) > 1 and is_currency(notation.unit):
            mark = notation.marks[1]  # money has no third decimal
        elif len(notation.marks) > 1 and notation.unit:
            marks = set(self._table.metadata[DECIMALS].values())
            mark = marks.pop() if len(marks) == 1 else "."
        if mark == "," or notation.marks == [EITHER] or any("," in text for text in texts):
            finding.change(decimal=mark)

    def _take_codes(
        self, finding: Finding, codes: no_answer.Codes, usual: set[str], on_scale: set[str]
    ) -> None:
        name = finding.entry.column
        if finding.entry.unit:  # nobody types "$99" for a refusal
            bare = set(self._table.answers(name).labels)
            codes = no_answer.Codes(*(tuple(filter(bare.__contains__, own)) for own in codes))
        if not (
            finding.tally and no_answer.is_count(finding.tally.numbers, finding.tally.number_counts)
        ):
            on_scale = {code for code in on_scale if not code.isdigit()}
        unsure = (*codes.near, *codes.heaped)
        missing = [code for code in codes.far if code not in on_scale]
        missing += unsure if usual.issuperset(unsure) else ()
        recoded = set(map(fold_answer, with_aliases(tuple(self._recoded(name)), finding.aliases)))
        missing = sorted((c for c in missing if fold_answer(c) not in recoded), key=natural_key)
        if missing:
            finding.decide("codes", tuple(missing), missing=(*finding.entry.missing, *missing))
            finding.tally = self.tally(finding, self._enough(self.answers(finding.entry)))
        if heaped := [code for code in codes.heaped if code not in (*missing, *recoded)]:
            finding.doubt(
                f"In {name!r}, {heaped[0]} is common and lies apart from the other numbers, so it "
                "may be a code for no answer.",
                "unclear_code",
            )
        if near := tuple(c for c in codes.near if c not in (*missing, *recoded, *on_scale)):
            finding.decide("near_codes", near)

    def _find_role(self, finding: Finding, tally: Tally) -> None:
        entry, row = finding.entry, self._rows.get(finding.entry.column, {})
        name, declared = entry.column, self._table.declared(ROLES, entry.column)
        finding.reason = reason_to_leave_out(name, entry.label, tally, declared)
        if finding.reason is Reason.WEIGHT and not declared:
            finding.reason = (
                None if is_body_weight(name, tally, self._table.names) else Reason.WEIGHT
            )
        elif not finding.reason and is_weight(name, entry.label, tally) is None:
            finding.doubt(f"{name!r} may hold sampling weights, or answers.", "unclear_weights")
        separator = row.get("separator", entry.separator or self._table.declared(JOINED, name))
        finding.change(separator="")
        may_list = finding.reason in (None, Reason.TEXT, Reason.IDENTIFIER) and not finding.aliases
        may_list &= declared not in (Role.TEXT, Role.ID) and not is_personal(
            name, entry.label, tally
        )
        if name in self._told.categorical or row.get("separator") == "" or not tally.texts:
            return
        if row.get("separator") or (may_list and not tally.is_continuous) or entry.separator:
            numbers = zip(map(label_of, tally.numbers), tally.number_counts, strict=True)
            if found := ticks.find_options({**dict(numbers), **tally.texts}, separator or ""):
                finding.change(separator=found[0], decimal="")
                finding.reason, finding.options = None, found[1]
