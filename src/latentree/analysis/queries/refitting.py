"""A table's coded rows, and a model's tables fitted again to some weighting of them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentree.analysis.sample import weight_column
from latentree.arrays import Bytes, Flags, Floats, Ints
from latentree.data.table import Table
from latentree.model.inference.circuit import Stopping
from latentree.model.inference.conditional import ConditionalFitter
from latentree.model.inference.em import refit
from latentree.model.lending import lend_tables
from latentree.model.model import Model
from latentree.model.rows import Rows

MAX_ROWS, MAX_CELLS = 100_000, 10_000_000  # of a sample that is fitted again and again
STOPPING = Stopping(steps=500, tolerance=1e-3)


class Coded(NamedTuple):
    """As a model's coder reads rows, with their weights."""

    codes: Bytes
    numbers: Floats
    weights: Floats

    def take(self, rows: Ints | Flags | slice) -> "Coded":
        return Coded(self.codes[rows], self.numbers[rows], self.weights[rows])

    def rows(self, model: Model) -> Rows:
        """Those that a fit would use, unmerged."""
        rows = model.rows_of(self.codes, self.numbers)
        kept = np.flatnonzero(rows.answered & rows.has_predictors & (self.weights > 0))
        weights = self.weights[kept]
        if len(kept) and model.record and model.record.weight_kind == "sampling":
            weights = weights / weights.mean()
        return rows.take(kept, weights)

    def without(self, model: Model, hidden: Flags) -> "Coded":
        """With the cells that are `hidden`, as [row, column] or [column], made missing."""
        codes = np.where(hidden, np.array(model.column_states, np.uint8), self.codes)
        measured = [node for node, own in enumerate(model.columns) if own.measure]
        numbers = self.numbers.copy()
        own = numbers[:, : len(measured)]
        own[np.broadcast_to(hidden[..., measured], own.shape)] = np.nan
        return Coded(codes, numbers, self.weights)


def table_weights(model: Model, table: Table) -> Floats:
    """Those in the model's column of weights, where the table has it. A blank counts for none."""
    if (name := weight_column(model, table.names)) is None:
        return np.ones(table.rows)
    answers = table.answers(name)
    return np.nan_to_num(answers.numbers).clip(0)[answers.which]


def sample_size(model: Model) -> int:
    return min(MAX_ROWS, MAX_CELLS // len(model.columns))


class Sampler:
    """Keeps evenly spaced rows of a table that comes in chunks, and all those of a small one."""

    def __init__(self, model: Model, rows: int) -> None:
        self._step, self._seen, self._parts = -(-rows // sample_size(model)) or 1, 0, list[Coded]()
        self.is_whole = self._step == 1

    def add(self, coded: Coded) -> None:
        self._parts.append(
            coded.take(np.arange(-self._seen % self._step, len(coded.codes), self._step))
        )
        self._seen += len(coded.codes)

    def sample(self) -> Coded:
        return Coded(*map(np.concatenate, zip(*self._parts, strict=True)))


def is_fitted_to(model: Model, coded: Coded) -> bool:
    """Whether these are the rows that it was fitted to, in any order."""
    record, rows = model.record, coded.rows(model)
    if not (record and math.isclose(rows.total, record.rows, rel_tol=1e-6)):
        return False
    found = float(model.scores(rows, as_fitted=True) @ rows.weights)
    return math.isclose(found, record.log_likelihood, rel_tol=1e-7)


def refitted(model: Model, rows: Rows) -> Model:
    """With the same shape and leaves, from a start at its own tables."""
    start, rows, stop = model.predictive, rows.merge(), np.zeros(1, np.uint8)
    if start.regression:
        fit = ConditionalFitter(start, rows).fit(start, STOPPING, stop)
    else:
        fit = refit(start, rows, STOPPING, stop)
    return replace(model, tree=lend_tables(fit.tree, rows).tree)
