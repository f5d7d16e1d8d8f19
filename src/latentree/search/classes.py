"""Latent class analysis: trees with one latent."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.errors import count_noun
from latentree.model.inference.circuit import Stopping, flatten
from latentree.model.inference.em import FINAL, Fit, Fitter, floor_probabilities, refit
from latentree.model.model import ClassCount
from latentree.model.regularity import MAX_STATES, max_states
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.search.context import Context, Purpose
from latentree.search.large.sharded import fit_tables, resettle
from latentree.search.scoring.patches import merge_states, split_state

DEFAULT_STARTS = 100
EACH_START = Stopping(steps=2_000, tolerance=1e-4)
SAME_OPTIMUM = 0.01  # starts within this log-likelihood of the best have reached it
# On a long table, starts run on a sample of the rows first. Those that meet there go on as one.
SKETCH, SKETCH_ROWS_PER_CLASS = Stopping(steps=60, tolerance=1e-3), 1_000

SCAN_STARTS = 8  # for each number of classes: this many by splitting a class of the last
FEW_CLASSES = 8  # up to here as many at random too; beyond, splitting does better
SCAN_SWEEPS = 7
SCAN_PATIENCE = 2  # numbers of classes tried past the best

GLANCE, GLANCE_CELLS, GLANCE_CLASSES = Stopping(steps=30, tolerance=1.0), 1_500_000, 64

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
    return _random_profiles(rows.frequencies, classes, rng)


def _random_profiles(columns: list[Floats], classes: int, rng: np.random.Generator) -> Floats:
    frequencies = np.concatenate(columns)[:, None]
    profiles = frequencies * rng.exponential(size=(len(frequencies), classes))
    return np.concatenate([np.ones(classes), profiles.ravel()])


def fit_classes(context: Context, classes: int, starts: int) -> ClassFit:
    """Run every start to convergence, so that the count of those that agree means something."""
    return context.checkpointed(
        ("classes", classes, starts), _fit_classes, context, classes, starts
    )


def _fit_classes(context: Context, classes: int, starts: int) -> ClassFit:
    rows, size = context.rows, SKETCH_ROWS_PER_CLASS * classes
    if len(rows) <= 4 * size:
        ends = [(fit, 1) for fit in _run_all(context, _Starts(rows, classes), [None] * starts)]
    else:
        sample = rows.resample(size, context.rng(Purpose.SKETCH, classes))
        own = dataclasses.replace(context.within("sketches"), rows=sample)
        groups = _alike(_run_all(own, _Starts(rows, classes, SKETCH), [None] * starts))
        trees = [group[0].tree for group in groups]
        thetas = [np.maximum(flatten(t.tables[n] for n in t.order), 1 / size) for t in trees]
        fits = _run_all(context, _Starts(rows, classes), thetas)
        ends = list(zip(fits, map(len, groups), strict=False))
    leader = _best(fit for fit, _ in ends)
    best = fit_tables(leader.tree, context, FINAL)
    reached = (n for fit, n in ends if fit.log_likelihood > leader.log_likelihood - SAME_OPTIMUM)
    return ClassFit(best, sum(n for _, n in ends), sum(reached))


class _Starts:
    """The task of running one start, numbered, and either given or random.

    The starts that run in one place share the rows' layout, which does not travel.
    """

    def __init__(self, rows: Rows, classes: int, effort: Stopping = EACH_START) -> None:
        self.shape, self.classes, self.effort = independent(rows, classes), classes, effort
        self._frequencies = rows.frequencies
        self._fitter: Fitter | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fitter": None}

    def __call__(self, context: Context, start: tuple[int, Floats | None]) -> Fit | None:
        number, theta = start
        if context.workers.stopped and number > 0:
            return None
        if theta is None:
            rng = context.rng(Purpose.RANDOM_CLASSES, self.classes, number)
            theta = _random_profiles(self._frequencies, self.classes, rng)
        self._fitter = self._fitter or Fitter(self.shape, context.rows)
        return self._fitter.fit(theta, self.effort, context.workers.stop)


def _run_all(context: Context, task: _Starts, starts: Sequence[Floats | None]) -> list[Fit]:
    """EM from each start, or from the first few if the fit is cut short."""
    name, done, whole = count_noun(task.classes, "class"), count(1), task.effort != SKETCH

    def report(fit: Fit | None) -> None:
        if fit:
            where, bic = ("", fit.bic) if whole else (" on a sample", np.inf)
            context.report(f"{name}: start {next(done)} of {len(starts)}{where}", bic)

    cost = 20 * context.rows.codes.size
    fits = context.map("starts", task, list(enumerate(starts)), cost, each=report)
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


def rough_classes(context: Context) -> list[Fit]:
    """A brief search: split a class at a time while that gains. The best comes first."""
    rows, stop = context.rows, context.workers.stop
    effort = Stopping(steps=100, tolerance=class_price(rows) / 500, heat=4)
    fits = [refit(independent(rows), rows, FINAL, stop)]
    for classes in range(2, min(max_states(rows.states), MAX_STATES) + 1):
        if context.workers.stopped or fits[-1] is not _best(fits):
            break
        last, rng = fits[-1].tree, context.rng(Purpose.SCAN, 0, classes)
        starts = floor_probabilities(
            split_state(last, last.root, rng, SCAN_STARTS // 2).starts, rows
        )
        fits.append(Fitter(independent(rows, classes), rows).fit(starts, effort, stop))
    return _ranked([refit(_best(fits).tree, rows, effort._replace(tolerance=0.01), stop), *fits])


def scan_classes(context: Context, earlier: Sequence[Fit] = ()) -> list[Fit]:
    """Latent class models around the number of classes with the best score, that one first.

    It adds one class at a time until it is past the best, then merges its way back, and goes to
    and fro like that for as long as it gains.
    """
    rows, workers = context.rows, context.workers
    effort = Stopping(steps=100, tolerance=class_price(rows) / 500, heat=6)
    most = min(max_states(rows.states), MAX_STATES)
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
            last = _best(
                fitter.fit(floor_probabilities(theta, rows), effort, workers.stop)
                for theta in starts
            )
            best = _best([best, last])
            fits.append(last)
            context.report(f"Trying {classes} latent classes", best.bic)
        if sweep > 0 and best.score < before.score + 2 * effort.tolerance:
            break
    return _ranked([refit(best.tree, rows, EACH_START, workers.stop), *fits, *earlier])


def glance(context: Context) -> list[Fit]:
    """A brief search, for a large table: double the classes on a sample until that loses."""
    rows, stop = context.rows, context.workers.stop
    share = min(GLANCE_CELLS / len(rows.states) / rows.total, 1)
    sample = rows.subsample(share, context.rng(Purpose.SAMPLE))
    fits = [refit(independent(sample), sample, GLANCE, stop)]
    while (classes := 2 * class_count(fits[-1])) <= min(GLANCE_CLASSES, max_states(rows.states)):
        context.report(f"Trying {classes} latent classes")
        halves = flatten(fits[-1].tree.tables[node] for node in fits[-1].tree.order).repeat(2)
        start = halves * context.rng(Purpose.SCAN, 0, classes).uniform(0.5, 1.5, len(halves))
        fit = Fitter(independent(sample, classes), sample).fit(
            floor_probabilities(start, sample), GLANCE, stop
        )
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
    around = range(max(found - 1, 2), min(found + 1, max_states(rows.states)) + 1)
    return _ranked([*scanned, *(fit_classes(context, size, starts).fit for size in around)])


def class_price(rows: Rows) -> float:
    """What one more class costs in score."""
    return (sum(rows.states) - len(rows.states) + 1) * rows.bic_penalty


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
