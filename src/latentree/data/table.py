"""Rows as the codebook reads them: a data frame, or a chunk of a stream."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from latentree.arrays import Ints
from latentree.data.answers import Answers
from latentree.data.formats import exports
from latentree.data.metadata import ALIASES, CATEGORIES, KINDS, ROLES, Metadata, Pairs, Role
from latentree.errors import count_noun, notify

KEPT_CELLS = 5_000_000  # up to which a table keeps its columns of many answers, as well as words
KEPT_CODES = 64_000_000  # and, if it `is_reread`, its columns of few numbers: a byte a cell


@dataclass(frozen=True, eq=False)
class Table:
    names: list[str]
    rows: int
    lookup: Callable[[str], Answers]  # by a column's name, as the cells have them
    metadata: Metadata

    @classmethod
    def of(cls, frame: pd.DataFrame, is_reread: bool = False) -> "Table":
        """The frame has names of text, as from `as_frame`."""
        names = list(frame.columns)
        dates, categories = {}, {}
        for name, kind in zip(names, frame.dtypes, strict=True):
            if isinstance(kind, pd.CategoricalDtype):
                categories[name] = "ordinal" if kind.ordered else "nominal"
            elif kind.kind == "M" or isinstance(kind, pd.PeriodDtype):
                dates[name] = Role.DATE
        typed = {ROLES: dates, CATEGORIES: categories}
        metadata = merge_metadata(typed, exports.declarations(names), frame.attrs)
        kept: dict[str, Answers] = {}  # each is asked for twice

        def lookup(name: str) -> Answers:
            answers = kept.get(name) or Answers.of(frame[name])
            is_small = answers.which.itemsize == 1
            most = KEPT_CODES * is_reread if is_small else KEPT_CELLS
            if frame.size <= most or (is_small and not answers.is_numeric):
                kept[name] = answers
            return answers

        return cls(names, len(frame), lookup, metadata)

    def declared(self, kind: str, name: str) -> Any:
        """What the file says of a column, or None."""
        return self.metadata.get(kind, {}).get(name)

    def aliases(self, name: str, answers: Callable[[], Collection[str]]) -> Pairs:
        """Pairs of another name and the answer that it stands for, such as a code and its label.

        There are none if the column has since been changed so that they no longer fit its answers.
        """
        pairs = tuple((other, answer) for other, answer in self.declared(ALIASES, name) or ())
        held = set(answers()) if pairs else set()
        fitting = any(answer in held for _, answer in pairs) and held.isdisjoint(dict(pairs))
        return pairs if fitting else ()

    @cached_property
    def voids(self) -> list[exports.Void]:
        """The cells that a survey tool filled in, though no respondent did."""

        def labelled(name: str) -> tuple[Ints, list[str]]:
            answers = self.lookup(name)
            return answers.which, answers.labels

        return [void for void in exports.void_cells(self.names, labelled) if void.rows.any()]

    def report_voids(self) -> None:
        for rows, columns, reason in self.voids:
            count = count_noun(int(rows.sum()), "row")
            notify(
                f"Read as no answers, in {count}: {reason}.", code="export", columns=columns or ()
            )

    def answers(self, name: str) -> Answers:
        answers = self.lookup(name)
        for void in self.voids:
            if void.columns is None or name in void.columns:
                answers = answers.blank(void.rows)
        return answers


def merge_metadata(*sources: Any) -> Metadata:
    """Later sources overrule earlier ones. What is no mapping of columns is passed over."""
    merged: dict[str, dict[str, Any]] = {kind: {} for kind in (*KINDS, CATEGORIES)}
    for source in sources:
        for kind, notes in merged.items():
            notes |= own if isinstance(own := source.get(kind), dict) else {}
    return merged
