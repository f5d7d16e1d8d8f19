"""Fit the tables of a whole tree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from latentree.arrays import Bytes, Floats, Ints
from latentree.model.inference.circuit import (
    Circuit,
    Optimum,
    Stopping,
    links_of,
    theta_of,
    tree_of,
)
from latentree.model.inference.kernels import optimiser
from latentree.model.inference.kernels.blocks import BEST, COUNTS, THETA
from latentree.model.leaves.family import NOMINAL
from latentree.model.leaves.normal import SPARE_ROWS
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
    is_sound: bool = True  # each state has rows enough for its own covariance

    @classmethod
    def of(cls, tree: Tree, optimum: Optimum, rows: Rows) -> "Fit":
        log_likelihood = optimum.log_likelihood + rows.offset
        score = log_likelihood - tree.n_parameters * rows.bic_penalty
        is_sound = all(
            tree.marginal(tree.parent[lead]).min() * rows.total
            >= rows.weight_of(len(columns) + SPARE_ROWS)
            for lead, (columns, varying) in ((n, leaf.pouch) for n, leaf in tree.normals.items())
            if varying and tree.states[tree.parent[lead]] > 1
        )
        return cls(tree, log_likelihood, score, optimum.converged, is_sound)

    @property
    def rank(self) -> tuple[bool, float]:
        """By which fits are compared: a few rows can make a density as high as its floor allows."""
        return self.is_sound, self.score

    @property
    def bic(self) -> float:
        return -2 * self.score


class Fitter:
    """EM for one shape on one set of rows."""

    def __init__(self, shape: Tree, rows: Rows) -> None:
        self.shape = shape
        self.rows = rows
        self._links = links_of(shape)
        self.circuit = Circuit(self._links, rows, families=shape.families)
        self._penalty = shape.n_parameters * rows.bic_penalty - rows.offset

    def theta(self, tree: Tree) -> Floats:
        return theta_of(tree, self._links)

    def fit(self, starts: Floats, stopping: Stopping, stop: Bytes, to_beat: float = -np.inf) -> Fit:
        """The best fit from `starts`. It is abandoned early if its score cannot reach `to_beat`."""
        optimum = self.circuit.maximise(starts, stopping, stop, to_beat + self._penalty)
        return Fit.of(tree_of(optimum.theta, self._links, self.shape), optimum, self.rows)


def refit(tree: Tree, rows: Rows, stopping: Stopping, stop: Bytes, to_beat: float = -np.inf) -> Fit:
    """EM from the tree's own tables."""
    fitter = Fitter(tree, rows)
    return fitter.fit(fitter.theta(tree), stopping, stop, to_beat)


def optimise(
    tree: Tree,
    rows: Rows,
    e_step: Callable[[Floats], tuple[float, Floats]],
    stopping: Stopping,
    stop: Bytes,
    goal: float = -np.inf,
) -> Optimum:
    """EM from the tree's own tables, with an E step that may run anywhere."""
    theta = theta_of(tree, links_of(tree))
    return ascend(blocks_of(tree, rows), theta, e_step, stopping, stop, goal)


def blocks_of(tree: Tree, rows: Rows) -> Ints:
    """Its blocks of parameters, which are the same for any rows."""
    return Circuit(links_of(tree), rows[:1], families=tree.families).arrays[3]


def ascend(
    blocks: Ints,
    theta: Floats,
    e_step: Callable[[Floats], tuple[float, Floats]],
    stopping: Stopping,
    stop: Bytes,
    goal: float,
) -> Optimum:
    """Accelerated EM from `theta`."""
    run, vectors = np.zeros(1, optimiser.RUN)[0], np.empty((optimiser.VECTORS, theta.size))
    optimiser.begin(run, vectors, blocks, theta)
    more = True
    while more:
        value, vectors[COUNTS] = e_step(vectors[THETA].copy())
        tolerance = max(stopping.tolerance, PRECISION * abs(value))
        limits = stopping.steps, float(tolerance), (float(goal), float(stopping.haste))
        more = optimiser.advance(run, vectors, blocks, value, *limits) and not stop[0]
    theta = vectors[BEST + THETA].copy()
    return Optimum(theta, float(run["log_likelihood"]), bool(run["converged"]), int(run["e_steps"]))


def lift_tables(tree: Tree, rows: Rows) -> Tree:
    """As `Circuit.lift`."""
    least = min(1e-3, 0.3 / rows.total)
    free = (node for node in tree.order if tree.family(node).kind == NOMINAL)
    return tree.like(
        tree.parent, tree.tables | {n: np.maximum(tree.tables[n], least) for n in free}
    )
