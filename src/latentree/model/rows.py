"""Coded rows, with equal ones merged into weights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Bytes, Floats, Ids, Ints
from latentree.model.leaves.family import Family

# A shard's messages should stay under 32 MB. Past that, glibc maps fresh pages for each E step,
# and threads wait on each other's page faults.
SHARD_CELLS = 500_000
SHARD_COLUMNS = 400  # more make it no shorter, or its rows would share too few patterns


class CellIndex(NamedTuple):
    """The rows with each code of each column, but for its commonest, whose sums are the rest."""

    rows: Ids
    bounds: Ints  # [code of each column in turn, and one more]: where its rows begin
    origins: Ints  # [column, and one more]: where its codes begin
    modes: Ints  # [column]


@dataclass(frozen=True, eq=False)
class Rows:
    codes: Bytes  # [column, distinct row]; a column's number of states stands for a missing cell
    weights: Floats  # [distinct row]
    states: tuple[int, ...]  # [column]
    families: tuple[Family, ...] = ()  # that a search starts from; none where all are nominal
    measured: tuple[int, ...] = ()  # the columns that have values as well as bins
    values: Floats = field(
        default_factory=lambda: np.empty((0, 0))
    )  # [measured, row]; NaN: missing
    # [row], or none: what turns the likelihood of its bins and standard values into a density.
    offsets: Floats = field(default_factory=lambda: np.empty(0))
    # [term, row], for a tree with a regression. NaN: missing
    predictors: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @classmethod
    def from_codes(cls, codes: Bytes, weights: Floats, states: tuple[int, ...]) -> "Rows":
        """The rows of `codes` [row, column], with equal ones merged."""
        return cls(codes.T, weights, states).merge()

    def merge(self) -> "Rows":
        """With equal rows as one, and none of weight 0. Their order makes no difference."""
        examples, which = self._examples()
        # Sorted rows would add to the same count one after another, and stall the processor.
        totals = np.bincount(which, self.weights).astype(np.float64)
        kept = np.random.default_rng(0).permutation(np.flatnonzero(totals))
        is_lightest = totals[kept] == totals[kept].min(initial=np.inf)
        kept = np.concatenate([kept[is_lightest], kept[~is_lightest]])  # equal weights share a log
        return self._pooled(examples, which, kept)

    def distinct(self) -> tuple["Rows", Ints]:
        """The distinct rows in sorted order, and which of them each row is."""
        examples, which = self._examples()
        return self._pooled(examples, which, slice(None)), which

    def _examples(self) -> tuple[Ints, Ints]:
        numbers = chain(self.values, self.predictors)
        keys = chain(self.codes, (np.unique(own, return_inverse=True)[1] for own in numbers))
        return _distinct(keys, len(self))

    def _pooled(self, examples: Ints, which: Ints, kept: Ints | slice) -> "Rows":
        totals = np.bincount(which, self.weights).astype(np.float64)
        rows = self.take(examples[kept], totals[kept])
        if self.offsets.size:  # those that share their bins may differ within them
            offsets = np.bincount(which, self.weights * self.offsets) / (totals + 1e-300)
            rows = replace(rows, offsets=offsets[kept])
        return rows

    def take(self, rows: Ints, weights: Floats | None = None) -> "Rows":
        return replace(
            self,
            codes=self.codes.take(rows, axis=1),
            weights=self.weights[rows] if weights is None else weights,
            values=self.values.take(rows, axis=1) if self.measured else self.values,
            offsets=self.offsets[rows] if self.offsets.size else self.offsets,
            predictors=self.predictors[:, rows] if len(self.predictors) else self.predictors,
        )

    def without_predictors(self) -> "Rows":
        return replace(self, predictors=np.empty((0, 0)))

    @cached_property
    def has_predictors(self) -> NDArray[np.bool_]:
        """The rows that lack none."""
        if not len(self.predictors):
            return np.ones(len(self), bool)
        return np.asarray(~np.isnan(self.predictors).any(axis=0))

    def discount(self, design_effect: float) -> "Rows":
        """As the effective rows, on which the plain BIC is the design's."""
        return self if design_effect == 1 else replace(self, weights=self.weights / design_effect)

    def resample(self, size: int, rng: np.random.Generator) -> "Rows":
        counts = rng.multinomial(size, self.weights / self.total)
        drawn = np.flatnonzero(counts)
        return self.take(drawn, counts[drawn].astype(float))

    def subsample(self, share: float, rng: np.random.Generator) -> "Rows":
        """A sample without replacement. With the same `rng`, a larger share holds a smaller."""
        counts = np.floor(self.weights * share + rng.random(len(self)))
        drawn = np.flatnonzero(counts)
        return self.take(drawn, counts[drawn])

    def of_columns(self, columns: Sequence[int], merge: bool = True) -> "Rows":
        """As nominal columns."""
        rows = Rows(self.codes[list(columns)], self.weights, tuple(self.states[n] for n in columns))
        return rows.merge() if merge else rows

    def values_of(self, columns: Sequence[int]) -> Floats:
        """[column, row]."""
        if tuple(columns) == self.measured:
            return self.values
        return self.values[[self.measured.index(column) for column in columns]]

    @cached_property
    def offset(self) -> float:
        """Their part in the log-likelihood."""
        return float((self.offsets * self.weights).sum()) if self.offsets.size else 0.0

    @cached_property
    def answered(self) -> NDArray[np.bool_]:
        """The rows that answer at least one column."""
        return has_answers(self.codes.T, self.states)

    @cached_property
    def answers(self) -> Floats:
        """[column]: how many rows answer it."""
        return np.array([counts.sum() for counts in self._counts], float)

    @cached_property
    def _counts(self) -> list[Floats]:
        each = zip(self.codes, self.states, strict=True)
        counts = (np.bincount(codes, self.weights, states + 1)[:states] for codes, states in each)
        return [own.astype(float) for own in counts]

    @cached_property
    def cells(self) -> CellIndex:
        lists, sizes, modes = [], [np.zeros(1, np.int64)], []
        for codes, states in zip(self.codes, self.states, strict=True):
            sizes.append(np.bincount(codes, minlength=states + 1))
            modes.append(int(sizes[-1].argmax()))
            sizes[-1][modes[-1]] = 0
            rare = (codes != modes[-1]).nonzero()[0].astype(np.uint32)
            lists.append(rare[codes[rare].argsort(kind="stable")])
        origins = np.cumsum([0, *map(len, sizes[1:])])
        bounds = np.concatenate(sizes).cumsum()
        return CellIndex(np.concatenate(lists), bounds, origins, np.array(modes, np.int64))

    @cached_property
    def shards(self) -> list["Rows"]:
        """A large table in an even number of equal parts, which depends on nothing but its size."""
        if self.codes.size <= SHARD_CELLS:
            return [self[:]]
        cells = len(self) * min(len(self.states), SHARD_COLUMNS)
        size = -(-len(self) // (2 * max(round(cells / (2 * SHARD_CELLS)), 1)))
        return [self[start : start + size] for start in range(0, len(self), size)]

    def __getitem__(self, part: slice) -> "Rows":
        codes = np.ascontiguousarray(self.codes[:, part])
        values = np.ascontiguousarray(self.values[:, part])
        weights, offsets = self.weights[part], self.offsets[part]
        rows = replace(self, codes=codes, weights=weights, values=values, offsets=offsets)
        return replace(rows, predictors=self.predictors[:, part]) if len(self.predictors) else rows

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    def weight_of(self, respondents: int) -> float:
        """The most that so many can weigh. Whole weights count them, and others are their own."""
        return max(respondents, float(self._uneven[:respondents].sum()))

    @cached_property
    def _uneven(self) -> Floats:
        """The weights from the largest down, or none if all are whole."""
        return -np.sort(-self.weights) if (self.weights % 1).any() else np.empty(0)

    @cached_property
    def bic_penalty(self) -> float:
        """What a parameter costs in the score, LL - d/2 ln N."""
        return float(np.log(self.total)) / 2

    @cached_property
    def frequencies(self) -> list[Floats]:
        """Each column's distribution among the rows that answer it."""
        counts = [own + 1e-300 for own in self._counts]
        return [count / count.sum() for count in counts]

    @cached_property
    def entropies(self) -> list[float]:
        return [-float((shares * np.log(shares)).sum()) for shares in self.frequencies]


def has_answers(codes: Bytes, states: Sequence[int]) -> NDArray[np.bool_]:
    """Which rows of `codes` [row, column] answer at least one column."""
    found = np.zeros(len(codes), bool)
    for own, missing in zip(codes.T, states, strict=True):
        found |= own < missing
        if found.all():
            break
    return found


def distinct_rows(codes: Bytes) -> tuple[Bytes, Ints]:
    """The distinct rows of `codes` [row, column] in sorted order, and which of them each row is."""
    examples, which = _distinct(codes.T, len(codes))
    return codes.T.take(examples, axis=1).T, which


def _distinct(columns: Iterable[NDArray[Any]], rows: int) -> tuple[Ints, Ints]:
    """An example of each distinct row, and which of those each row is."""
    which, size = np.zeros(rows, np.int64), 1
    for column in columns:  # as the digits of one number, which is renumbered before it overflows
        base = int(column.max(initial=0)) + 1
        if size * base >= 2**63:
            which, size = _ranks(which, size)
            if size == rows:  # all differ already, so later columns cannot reorder them
                break
        which *= base
        which += column
        size *= base
    which, size = _ranks(which, size)
    example = np.empty(size, np.int64)
    example[which] = np.arange(rows)
    return example, which


def _ranks(keys: Ints, bound: int) -> tuple[Ints, int]:
    """Each key's place among the distinct keys, and their number."""
    if bound > 16 * len(keys):
        distinct, ranks = np.unique(keys, return_inverse=True)
        return ranks, len(distinct)
    is_seen, places = np.zeros(bound, bool), np.empty(bound, np.int32)
    is_seen[keys] = True
    distinct = is_seen.nonzero()[0]
    places[distinct] = np.arange(len(distinct))
    return places[keys].astype(np.int64), len(distinct)
