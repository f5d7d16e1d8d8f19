"""Fit the tables of a whole tree."""

from dataclasses import dataclass

import numpy as np

from latentree.arrays import Bytes, Floats
from latentree.model.inference.circuit import Circuit, Stopping, flatten, links_of, unflatten
from latentree.model.rows import Rows
from latentree.model.tree import Tree

FINAL = Stopping(steps=20_000, tolerance=1e-7)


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
        self._circuit = Circuit(self._links, rows)
        self._penalty = shape.n_parameters * rows.bic_penalty

    def theta(self, tree: Tree) -> Floats:
        return flatten(tree.tables[node] for node in self.shape.order)

    def fit(self, starts: Floats, effort: Stopping, stop: Bytes, to_beat: float = -np.inf) -> Fit:
        """The best fit from `starts`. It is abandoned early if its score cannot reach `to_beat`."""
        outcome = self._circuit.maximise(starts, effort, stop, to_beat + self._penalty)
        tree = Tree(self.shape.columns, self.shape.parent, unflatten(outcome.theta, self._links))
        score = outcome.log_likelihood - self._penalty
        return Fit(tree, outcome.log_likelihood, score, outcome.converged)


def refit(tree: Tree, rows: Rows, effort: Stopping, stop: Bytes, to_beat: float = -np.inf) -> Fit:
    """EM from the tree's own tables."""
    fitter = Fitter(tree, rows)
    return fitter.fit(fitter.theta(tree), effort, stop, to_beat)


def floor_probabilities(theta: Floats, rows: Rows) -> Floats:
    """Lift probabilities off zero, where EM would leave them whatever else has changed."""
    return np.maximum(theta, min(1e-3, 0.3 / rows.total))
