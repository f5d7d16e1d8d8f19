"""Fit the tables of a whole tree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from latentree.arrays import Bytes, Floats
from latentree.model.inference.circuit import (
    Circuit,
    Optimum,
    Stopping,
    flatten,
    links_of,
    unflatten,
)
from latentree.model.inference.kernels import optimiser
from latentree.model.inference.kernels.blocks import COUNTS, THETA
from latentree.model.rows import Rows
from latentree.model.tree import Tree

FINAL = Stopping(steps=20_000, tolerance=1e-7)
PRECISION = 1e-11  # of the log-likelihood: a smaller gain is not worth a pass over a large table


@dataclass(frozen=True, eq=False)
class Fit:
    tree: Tree
    log_likelihood: float
    score: float  # LL - d/2 ln N: higher is better
    converged: bool

    @property
    def bic(self) -> float:
        return -2 * self.score


class Fitter:
    """EM for one shape on one set of rows."""

    def __init__(self, shape: Tree, rows: Rows) -> None:
        self.shape = shape
        self.rows = rows
        self._links = links_of(shape)
        self._circuit = Circuit(self._links, rows, leaves=shape.leaves)
        self._penalty = shape.n_parameters * rows.bic_penalty

    def theta(self, tree: Tree) -> Floats:
        return flatten(tree.tables[node] for node in self.shape.order)

    def fit(self, starts: Floats, stopping: Stopping, stop: Bytes, to_beat: float = -np.inf) -> Fit:
        """The best fit from `starts`. It is abandoned early if its score cannot reach `to_beat`."""
        optimum = self._circuit.maximise(starts, stopping, stop, to_beat + self._penalty)
        tree = Tree(self.shape.columns, self.shape.parent, unflatten(optimum.theta, self._links))
        score = optimum.log_likelihood - self._penalty
        return Fit(tree, optimum.log_likelihood, score, optimum.converged)


def refit(tree: Tree, rows: Rows, stopping: Stopping, stop: Bytes, to_beat: float = -np.inf) -> Fit:
    """EM from the tree's own tables."""
    fitter = Fitter(tree, rows)
    return fitter.fit(fitter.theta(tree), stopping, stop, to_beat)


def optimise(
    tree: Tree,
    e_step: Callable[[Floats], tuple[float, Floats]],
    stopping: Stopping,
    stop: Bytes,
    goal: float = -np.inf,
) -> Optimum:
    """EM from the tree's own tables, with an E step that may run anywhere."""
    one_row = Rows(np.zeros((tree.columns, 1), np.uint8), np.ones(1), (1,) * tree.columns)
    blocks = Circuit(links_of(tree), one_row, leaves=tree.leaves).arrays[3]  # the same for any rows
    theta = flatten(tree.tables[node] for node in tree.order)
    run, vectors = np.zeros(1, optimiser.RUN)[0], np.empty((optimiser.VECTORS, theta.size))
    optimiser.begin(run, vectors, blocks, theta)
    more = True
    while more:
        value, vectors[COUNTS] = e_step(vectors[THETA].copy())
        limits = stopping.steps, max(stopping.tolerance, PRECISION * abs(value)), goal
        more = optimiser.advance(run, vectors, blocks, value, *limits) and not stop[0]
    theta = vectors[optimiser.BEST + THETA].copy()
    return Optimum(theta, float(run["log_likelihood"]), bool(run["converged"]), int(run["e_steps"]))


def floor_probabilities(theta: Floats, rows: Rows) -> Floats:
    """Lift probabilities off zero, where EM would leave them whatever else has changed."""
    return np.maximum(theta, min(1e-3, 0.3 / rows.total))
