"""EM on a large table, with each E step summed over shards of its rows in a fixed order."""

from collections import deque
from functools import partial
from typing import Any

import numpy as np

from latentree.arrays import Floats
from latentree.model.inference.circuit import Circuit, Stopping, flatten, links_of, unflatten
from latentree.model.inference.em import Fit, floor_probabilities, refit
from latentree.model.inference.kernels.optimiser import PATIENCE, WINDOW
from latentree.model.inference.kernels.layout import FLOOR
from latentree.model.regularity import regularise
from latentree.model.tree import Tree
from latentree.runtime.threads import one_thread
from latentree.search.context import Context

PLAIN_STEPS = 3  # before acceleration, which takes its scale from where they end
PRECISION = 1e-11  # of the log-likelihood: a smaller gain is not worth a pass over the rows


def resettle(tree: Tree, context: Context, effort: Stopping, to_beat: float = -np.inf) -> Fit:
    """Repair a tree that was put together or fitted elsewhere, and run EM on these rows."""
    rows, tree = context.rows, regularise(tree)
    tree = tree.reroot(tree.centre(tree.root, rows.entropies))
    lifted = {node: floor_probabilities(table, rows) for node, table in tree.tables.items()}
    return fit_tables(Tree(tree.columns, tree.parent, lifted), context, effort, to_beat)


def fit_tables(tree: Tree, context: Context, effort: Stopping, to_beat: float = -np.inf) -> Fit:
    """EM from the tree's own tables. It may give up once its score cannot reach `to_beat`."""
    if len(context.rows.shards) == 1:
        return refit(tree, context.rows, effort, context.workers.stop, to_beat)
    penalty = tree.n_parameters * context.rows.bic_penalty
    ascent = _Ascent(tree, context, effort, to_beat + penalty)
    with one_thread():
        ascent.run()
    fitted = Tree(tree.columns, tree.parent, unflatten(ascent.theta, links_of(tree)))
    return Fit(fitted, ascent.best, ascent.best - penalty, ascent.converged)


class _Ascent:
    """L-BFGS on the square roots of the probabilities, scaled so that a unit step is about EM's."""

    def __init__(self, tree: Tree, context: Context, effort: Stopping, goal: float) -> None:
        self._context, self._effort, self._goal = context, effort, goal
        self._expect = context.on_shards(partial(Circuit, links_of(tree)), Circuit.expect)
        tables = [tree.tables[node] for node in tree.order]
        firsts = np.cumsum([0, *map(len, tables)])
        self._group = flatten(
            np.indices(table.shape)[0] + first for table, first in zip(tables, firsts, strict=False)
        ).astype(int)
        self.theta, self.best, self.converged = flatten(tables), -np.inf, False
        self._recent: deque[float] = deque(maxlen=WINDOW + 1)

    def _totals(self, values: Floats) -> Floats:
        return np.bincount(self._group, values).astype(np.float64).take(self._group)

    def _evaluate(self, masses: Floats) -> tuple[float, Floats, Floats]:
        theta = masses / self._totals(masses)
        log_likelihood, counts = 0.0, np.zeros_like(theta)
        for part in self._expect(theta):
            log_likelihood, counts = log_likelihood + part[0], counts + part[1]
        if log_likelihood > self.best:
            self.theta, self.best = theta, log_likelihood
        return log_likelihood, counts, theta

    def run(self) -> None:
        from scipy.optimize import minimize

        counts = self.theta
        for _ in range(PLAIN_STEPS):
            counts = self._evaluate(np.maximum(counts / (self._totals(counts) + 1e-300), FLOOR))[1]
            if self._context.workers.stopped:
                return
        scale = 2 * np.sqrt(self._totals(counts) + 1e-3)

        def loss(x: Floats) -> tuple[float, Floats]:
            masses = (x / scale) ** 2 + FLOOR
            log_likelihood, counts, theta = self._evaluate(masses)
            slope = (counts / theta - self._totals(counts)) / self._totals(masses)
            return -log_likelihood, -2 * x / scale**2 * slope

        start = scale * np.sqrt(counts / (self._totals(counts) + 1e-300) + FLOOR)
        limits = {"maxiter": self._effort.steps, "maxfun": 3 * self._effort.steps}
        options = {"ftol": 0, "gtol": 0, **limits}
        found = minimize(loss, start, (), "L-BFGS-B", True, callback=self._check, options=options)
        self.converged |= found.status in (0, 2)  # 2: no step gains, at the arithmetic's limit

    def _check(self, intermediate_result: Any) -> None:
        self._recent.append(self.best)
        gain = self.best - self._recent[0] if len(self._recent) > WINDOW else np.inf
        self.converged = gain < max(self._effort.tolerance, PRECISION * abs(self.best))
        hopeless = gain * PATIENCE < self._goal - self.best
        if self.converged or hopeless or self._context.workers.stopped:
            raise StopIteration
