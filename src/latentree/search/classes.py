"""Latent class analysis: trees with one latent."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.errors import counted
from latentree.search.context import Context, Purpose
from latentree.search.patches import merge_states, split_state
from latentree.search.sharded import resettle
from latentree.tree.circuit import Effort, flatten
from latentree.tree.em import FINAL, Fit, Fitter, refit, revived
from latentree.tree.model import ClassCount
from latentree.tree.regular import MOST_STATES, most_states
from latentree.tree.rows import Rows
from latentree.tree.shape import Tree

DEFAULT_STARTS = 100
EACH_START = Effort(steps=2_000, tolerance=1e-4)
SAME_OPTIMUM = 0.01  # starts within this log-likelihood of the best have reached it
# On a long table, starts run on a sample of the rows first. Those that meet there go on as one.
SKETCH, SKETCH_ROWS_PER_CLASS = Effort(steps=60, tolerance=1e-3), 1_000

SCAN_STARTS = 8  # for each number of classes: this many by splitting a class of the last
FEW_CLASSES = 8  # up to here as many at random too; beyond, splitting does better
SCAN_SWEEPS = 7
SCAN_PATIENCE = 2  # numbers of classes tried past the best

GLANCE, GLANCE_CELLS, GLANCE_CLASSES = Effort(steps=30, tolerance=1.0), 1_500_000, 64

CONFIRM_CELLS = 2e7  # rows x columns x classes x starts; large tables get fewer starts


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

    def random(start: int) -> Floats:
        return random_start(rows, classes, context.rng(Purpose.RANDOM_CLASSES, classes, start))

    size = SKETCH_ROWS_PER_CLASS * classes
    if len(rows) <= 4 * size:
        ends = [(fit, 1) for fit in _run_all(context, fitter, random, starts, EACH_START)]
    else:
        sample = rows.resampled(size, context.rng(Purpose.SKETCH, classes))
        sketches = _run_all(context, Fitter(fitter.shape, sample), random, starts, SKETCH)
        groups = _alike(sketches)

        def sketched(group: int) -> Floats:
            return np.maximum(fitter.theta(groups[group][0].tree), 1 / size)

        fits = _run_all(context, fitter, sketched, len(groups), EACH_START)
        ends = list(zip(fits, map(len, groups), strict=False))
    leader = _best(fit for fit, _ in ends)
    best = fitter.fit(fitter.theta(leader.tree), FINAL, workers.stop)
    reached = (n for fit, n in ends if fit.log_likelihood > leader.log_likelihood - SAME_OPTIMUM)
    return ClassFit(best, sum(n for _, n in ends), sum(reached))


def _run_all(
    context: Context, fitter: Fitter, start: Callable[[int], Floats], starts: int, effort: Effort
) -> list[Fit]:
    """EM from each start, or from the first few if the fit is cut short."""
    workers, done = context.workers, count(1)
    name = counted(fitter.shape.states[fitter.shape.root], "class")
    whole = fitter.rows is context.rows

    def run(number: int) -> Fit | None:
        if workers.stopped and number > 0:
            return None
        fit = fitter.fit(start(number), effort, workers.stop)
        where = "" if whole else " on a sample"
        context.report(
            f"{name}: start {next(done)} of {starts}{where}", fit.bic if whole else np.inf
        )
        return fit

    fits = workers.map(run, range(starts), 20 * fitter.rows.codes.size)
    return [fit for fit in takewhile(bool, fits) if fit]


def _alike(fits: list[Fit]) -> list[list[Fit]]:
    """Group the fits that are at one optimum, best first."""
    groups: list[list[Fit]] = []
    for fit in sorted(fits, key=lambda fit: -fit.log_likelihood):
        same = groups and groups[-1][0].log_likelihood - fit.log_likelihood < SAME_OPTIMUM
        if same and fit.converged:
            groups[-1].append(fit)
        else:
            groups.append([fit])
    return groups


def scan_classes(context: Context) -> list[Fit]:
    """Latent class models around the number of classes with the best score, that one first.

    It adds one class at a time until it is past the best, then merges its way back, and goes to
    and fro like that for as long as it gains.
    """
    rows, workers = context.rows, context.workers
    effort = Effort(steps=100, tolerance=class_price(rows) / 500, heat=6)
    most = min(most_states(rows.states), MOST_STATES)
    best = last = refit(independent(rows), rows, FINAL, workers.stop)
    fits = [best]
    for sweep in range(SCAN_SWEEPS):
        before, step = best, -1 if sweep % 2 else 1
        while not workers.stopped:
            classes = class_count(last) + step
            if not 2 <= classes <= most or (classes - class_count(best)) * step > SCAN_PATIENCE:
                break
            fitter = Fitter(independent(rows, classes), rows)
            starts = _scan_starts(
                last.tree, classes, rows, context.rng(Purpose.SCAN, sweep, classes)
            )
            last = _best(fitter.fit(revived(theta, rows), effort, workers.stop) for theta in starts)
            best = _best([best, last])
            fits.append(last)
            context.report(f"Trying {classes} latent classes", best.bic)
        if sweep > 1 and best.score < before.score + 2 * effort.tolerance:
            break
    return _ranked([refit(best.tree, rows, EACH_START, workers.stop), *fits])


def glance(context: Context) -> list[Fit]:
    """A brief search, for a large table: double the classes on a sample until that loses."""
    rows, stop = context.rows, context.workers.stop
    share = min(GLANCE_CELLS / len(rows.states) / rows.total, 1)
    sample = rows.thinned(share, context.rng(Purpose.SAMPLE))
    fits = [refit(independent(sample), sample, GLANCE, stop)]
    while (classes := 2 * class_count(fits[-1])) <= min(GLANCE_CLASSES, most_states(rows.states)):
        context.report(f"Trying {classes} latent classes")
        halves = flatten(fits[-1].tree.tables[node] for node in fits[-1].tree.order).repeat(2)
        start = halves * context.rng(Purpose.SCAN, 0, classes).uniform(0.5, 1.5, len(halves))
        fit = Fitter(independent(sample, classes), sample).fit(revived(start, sample), GLANCE, stop)
        if fit.score < fits[-1].score or context.workers.stopped:
            break
        fits.append(fit)
    return [resettle(fits[-1].tree, context, GLANCE._replace(steps=8))]


def _scan_starts(
    tree: Tree, classes: int, rows: Rows, rng: np.random.Generator
) -> Iterator[Floats]:
    if classes < tree.states[tree.root]:
        yield merge_states(tree, tree.root, SCAN_STARTS // 2).starts
        return
    yield split_state(tree, tree.root, rng, SCAN_STARTS).starts
    if classes <= FEW_CLASSES:
        yield np.array([random_start(rows, classes, rng) for _ in range(SCAN_STARTS)])


def confirm_classes(context: Context, scanned: list[Fit]) -> list[Fit]:
    """Fit the numbers of classes around the scan's as `fit_classes` does by default."""
    rows, found = context.rows, class_count(scanned[0])
    starts = int(np.clip(CONFIRM_CELLS / (rows.codes.size * found), 4, DEFAULT_STARTS))
    around = range(max(found - 1, 2), min(found + 1, most_states(rows.states)) + 1)
    return _ranked([*scanned, *(fit_classes(context, size, starts).fit for size in around)])


def class_price(rows: Rows) -> float:
    """What one more class costs in score."""
    return (sum(rows.states) - len(rows.states) + 1) * rows.price


def class_count(fit: Fit) -> int:
    return fit.tree.states[fit.tree.root]


def class_counts(fits: Iterable[Fit]) -> tuple[ClassCount, ...]:
    counts = (ClassCount(class_count(f), f.log_likelihood, f.tree.n_parameters) for f in fits)
    return tuple(sorted(counts))


def _ranked(fits: list[Fit]) -> list[Fit]:
    """The best fit with each number of classes, best first."""
    best: dict[int, Fit] = {}
    for fit in sorted(fits, key=lambda fit: -fit.score):
        best.setdefault(class_count(fit), fit)
    return list(best.values())


def _best(fits: Iterable[Fit]) -> Fit:
    return max(fits, key=lambda fit: fit.score)
