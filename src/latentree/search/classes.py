"""Latent class analysis: trees with one latent."""

from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.search.context import Context
from latentree.search.patches import split_state
from latentree.tree.circuit import Effort
from latentree.tree.em import FINAL, Fit, Fitter, refit, revived
from latentree.tree.regular import most_states
from latentree.tree.rows import Rows
from latentree.tree.shape import Tree

EACH_START = Effort(steps=2_000, tolerance=1e-4)
SAME_OPTIMUM = 0.01  # starts within this log-likelihood of the best have reached it
NEARLY_BEST = 0.05  # starts this near are finished before they are compared

SCAN = Effort(steps=200, tolerance=0.02, heat=10)
SCAN_STARTS = 8  # for each number of classes: this many at random, and as many by splitting
SCAN_PATIENCE = 2  # numbers of classes tried past the best

_RANDOM, _SPLIT = range(2)


class ClassFit(NamedTuple):
    fit: Fit
    starts: int  # that were run
    reached: int  # that ended at the best likelihood


def independent(rows: Rows, classes: int = 1) -> Tree:
    """Equal classes, all with the table's own frequencies."""
    tables = (np.tile(frequencies, (classes, 1)) for frequencies in rows.frequencies)
    return Tree.star(np.full(classes, 1 / classes), tables)


def random_start(rows: Rows, classes: int, rng: np.random.Generator) -> Floats:
    frequencies = np.concatenate(rows.frequencies)[:, None]
    profiles = frequencies * rng.exponential(size=(len(frequencies), classes))
    return np.concatenate([np.ones(classes), profiles.ravel()])


def fit_classes(context: Context, classes: int, starts: int) -> ClassFit:
    """Run every start to convergence, so that the count of those that agree means something."""
    rows, workers = context.rows, context.workers
    fitter = Fitter(independent(rows, classes), rows)
    done: list[float] = []

    def run(start: int) -> Fit | None:
        if workers.stopped and start > 0:
            return None
        theta = random_start(rows, classes, context.rng(_RANDOM, classes, start))
        fit = fitter.fit(theta, EACH_START, workers.stop)
        done.append(fit.bic)
        workers.report(f"{classes} classes: start {len(done)} of {starts}", min(done))
        return fit

    cost = 100 * len(rows) * len(rows.states)
    fits = [fit for fit in workers.map(run, range(starts), cost) if fit is not None]
    top = max(fit.log_likelihood for fit in fits)
    leaders = [fit for fit in fits if fit.log_likelihood > top - NEARLY_BEST]
    leaders = workers.map(lambda f: fitter.fit(fitter.theta(f.tree), FINAL, workers.stop), leaders, cost)
    best = max(leaders, key=lambda fit: fit.log_likelihood)
    reached = sum(fit.log_likelihood > best.log_likelihood - SAME_OPTIMUM for fit in leaders)
    return ClassFit(best, len(fits), reached)


def best_classes(context: Context) -> Fit:
    """The latent class model with the best score, over all numbers of classes."""
    rows, workers = context.rows, context.workers
    best = last = refit(independent(rows), rows, FINAL, workers.stop)
    for classes in range(2, most_states(rows.states) + 1):
        if workers.stopped or classes > best.tree.states[best.tree.root] + SCAN_PATIENCE:
            break
        rng = context.rng(_SPLIT, classes)
        splits = split_state(last.tree, last.tree.root, rng, SCAN_STARTS).starts
        fresh = np.array([random_start(rows, classes, rng) for _ in range(SCAN_STARTS)])
        fitter = Fitter(independent(rows, classes), rows)
        fits = workers.map(lambda s: fitter.fit(revived(s, rows), SCAN, workers.stop), [splits, fresh])
        last = max(fits, key=lambda fit: fit.score)
        best = max(best, last, key=lambda fit: fit.score)
    return best
