"""Turn an edit into a codebook's rows, which say no more than they must."""

from collections.abc import Collection, Iterable
from itertools import chain
from typing import Any

from latentree.data.cells import fold_answer, label_of
from latentree.data.codebook.examining import Finding
from latentree.data.codebook.reading import with_aliases
from latentree.data.codebook.rules.free_text import WRITE_IN
from latentree.errors import InputError, quote_list
from latentree.workflows.workbench.columns.checking import Checked
from latentree.workflows.workbench.columns.listing import held_by
from latentree.workflows.workbench.columns.requests import Edit, findings_of

ROLES = {"weight": "weights", "stratum": "strata", "psu": "clusters"}  # each of one column at most

Rows = dict[str, dict[str, Any]]


class Editor:
    """`plain` is the table with no codebook. What it decides beyond doubt need not be said."""

    def __init__(self, checked: Checked, plain: Checked) -> None:
        self._checked, self._plain, self._reader = checked, plain.findings, checked.reader()
        self.rows: Rows = {name: dict(row) for name, row in checked.rows.items()}
        self.touched: set[str] = set()

    def apply(self, edit: Edit) -> None:
        chosen = findings_of(self._checked, edit.columns)
        if edit.reset:
            for name in (own.entry.column for own in self._with_options(chosen)):
                self._say(name, **dict.fromkeys(self.rows.get(name, ())))
        if edit.use:
            self._set_use(chosen, edit.use)
        if edit.missing or edit.not_missing:
            self._set_missing(chosen, edit.missing, edit.not_missing)
        for finding in chosen:
            self._set_fields(finding, edit)
            if edit.merge:
                self._merge(finding, edit.merge, edit.into.strip())
            if edit.unmerge is not None:
                self._unmerge(finding, edit.unmerge)

    def _say(self, name: str, **fields: Any) -> None:
        """None leaves a field to the draft."""
        row = self.rows.get(name, {}) | fields
        self.rows[name] = {field: value for field, value in row.items() if value is not None}
        self.touched.add(name)

    def _differ(self, name: str, field: str, value: Any) -> None:
        plain = self._plain.get(name)
        is_usual = plain and not plain.doubts and getattr(plain.entry, field) == value
        self._say(name, **{field: None if is_usual else value})

    def _with_options(self, chosen: list[Finding]) -> list[Finding]:
        split = {own.entry.column for own in chosen if own.options}
        everyone = self._checked.findings.values()
        return chosen + [own for own in everyone if own.entry.question in split]

    def _set_use(self, chosen: list[Finding], use: str) -> None:
        if use in ROLES:
            if len(chosen) > 1 or any(own.entry.sources != (own.entry.column,) for own in chosen):
                raise InputError(f"Choose one of the file's own columns for the {ROLES[use]}.")
            for name, own in self._checked.findings.items():
                if own.entry.use == use:
                    is_declared = name in self._plain and self._plain[name].entry.use == use
                    self._say(name, use="ignore" if is_declared else None)
        else:
            chosen = [own for own in self._with_options(chosen) if not own.options]
        if use == "answer" and chosen and all(own.reason == "empty" for own in chosen):
            raise InputError(f"{quote_list(own.entry.column for own in chosen)} has no answers.")
        for name in (own.entry.column for own in chosen):
            self._differ(name, "use", None if use == "auto" else use)
        if use == "answer":  # a single choice is used in place of its boxes
            for box in (box for own in chosen for box, _ in own.entry.choices):
                self._say(box, use=None)

    def _set_missing(
        self, chosen: list[Finding], more: Collection[str], fewer: Collection[str]
    ) -> None:
        """An option's codes are those of the column that lists it."""
        names = (own.entry.question if own.entry.option else own.entry.column for own in chosen)
        met: set[str] = set()
        for finding in findings_of(self._checked, list(names)):
            if finding.entry.use != "weight":
                met |= self._set_codes(finding, more, fewer)
        if unmet := [own for own in more if own not in met]:
            if all(own.entry.question for own in chosen):
                raise InputError("A tick, or its lack, cannot be missing. Leave the column out.")
            raise InputError(f"No cell of the chosen columns holds {quote_list(unmet)}.")

    def _set_codes(
        self, finding: Finding, more: Collection[str], fewer: Collection[str]
    ) -> set[str]:
        """Those of `more` that it holds."""
        entry, aliases = finding.entry, finding.aliases
        answers, members = self._reader.answers(entry.column), self._members(finding)
        news, blanks = {WRITE_IN, *dict(entry.recode).values()}, answers.among(())
        olds = {own: members.get(own, []) if own in news else [label_of(own)] for own in more}
        added = {
            given: own
            for given, own in olds.items()
            if (answers.among(with_aliases(tuple(own), aliases)) != blanks).any()
        }
        kept = set(map(fold_answer, fewer))

        def stays(code: str) -> bool:
            return kept.isdisjoint(map(fold_answer, with_aliases((code,), aliases)))

        codes = [*filter(stays, entry.missing), *chain(*added.values())]
        rules = {old: new for old, new in entry.recode if new or stays(old)}
        if entry.choices:  # it has no cells of its own, so a rule blanks its answers
            rules |= dict.fromkeys(chain(*added.values()), "")
        elif (codes := list(dict.fromkeys(codes))) != list(entry.missing) or finding.doubts:
            self._differ(entry.column, "missing", tuple(codes))
        if rules != dict(entry.recode):
            self._say(entry.column, recode=tuple(rules.items()) or None)
        return set(added)

    def _members(self, finding: Finding) -> dict[str, list[str]]:
        return held_by(finding, self._checked, self._reader).members

    def _set_fields(self, finding: Finding, edit: Edit) -> None:
        entry, name = finding.entry, finding.entry.column
        if edit.label is not None:
            self._differ(name, "label", edit.label.strip())
        if edit.scale is not None and not finding.options:
            self._say(name, scale=edit.scale or None, why=None)  # which may soften a scale
        if edit.order is not None:
            order = tuple(own for own in edit.order if own in entry.order)
            if order or not edit.order:
                plain = self._plain.get(name)
                is_usual = plain and plain.entry.order == order and entry.scale != "ordinal"
                self._say(name, order=None if is_usual else order or None)
        if edit.reference is not None and edit.reference in ("", *entry.order):
            self._say(name, reference=edit.reference or None)
        if edit.rules is not None:
            self._say(name, recode=edit.rules.strip() or None, order=None)
        if edit.decimal:
            self._say(name, decimal=edit.decimal)
        if edit.split is False and finding.options:
            self._say(name, separator="", use="answer", scale="nominal")
        elif edit.split and self.rows.get(name, {}).get("separator") == "":
            self._say(name, separator=None, use=None, scale=None, order=None, recode=None)

    def _merge(self, finding: Finding, answers: Iterable[str], into: str) -> None:
        if not into:
            raise InputError("Give the merged answer a name.")
        entry = finding.entry
        if not (merged := [own for own in answers if own in entry.order]):
            return
        members = self._members(finding)
        rules = {old: into if new in merged else new for old, new in entry.recode}
        for answer in merged:
            is_new = answer in dict(entry.recode).values()
            olds = members.get(answer, []) if answer == WRITE_IN else [answer]
            if not is_new or answer in members.get(answer, ()):
                rules |= {old: into for old in olds if old != into}
        self._recode(finding, rules, [into if own in merged else own for own in entry.order])

    def _unmerge(self, finding: Finding, answer: str) -> None:
        entry = finding.entry
        if answer in dict(entry.recode).values():
            olds = [old for old, new in entry.recode if new == answer]
            order = [old for own in entry.order for old in (*olds * (own == answer), own)]
            self._recode(finding, {old: new for old, new in entry.recode if new != answer}, order)

    def _recode(self, finding: Finding, rules: dict[str, str], order: list[str]) -> None:
        """An order that was given is kept, under the answers' new names."""
        name = finding.entry.column
        self._say(name, recode=tuple(own for own in rules.items() if own[0] != own[1]) or None)
        if self.rows[name].get("order"):
            self._say(name, order=tuple(dict.fromkeys(order)))
        if finding.entry.reference not in ("", *order):
            self._say(name, reference=None)
