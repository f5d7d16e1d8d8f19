"""Latent class analysis: trees with one latent."""

import dataclasses
from collections.abc import Iterable, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.errors import count_noun
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.circuit import Stopping, links_of, theta_of
from latentree.model.inference.em import FINAL, Fit, Fitter, lift_tables, refit
from latentree.model.leaves.joint import independent_joints
from latentree.model.leaves.normal import Normal
from latentree.model.regularity import MAX_STATES, max_states
from latentree.model.rows import Rows
from latentree.model.tree import Tree, normalise
from latentree.search.context import Context, Purpose
from latentree.search.large.sharded import fit_tables, repair_and_refit
from latentree.search.leaves.fitted import first_pouches, with_fitted_leaves
from latentree.search.perturb.class_moves import move_classes, step_cells
from latentree.search.scoring.patches import merge_states, split_state

DEFAULT_STARTS = 100
MEANS_ROWS = 2_000  # on which k-means spreads out a random start's classes
REASSIGNED = 0.3  # of the rows, in a perturbation. With far fewer, EM only goes back
MIN_SCAN_ROWS = 1_500  # of a quick scan: on fewer, a very wide table could pay for no second class
SKETCH_NOISE = 20  # in log-likelihood, beyond the parameters of two classes
SAME_OPTIMUM = 0.01  # starts within this log-likelihood of the best have reached it


class ClassFit(NamedTuple):
    fit: Fit
    starts: int  # that were run
    reached: int  # that ended at the best likelihood


def independent(rows: Rows, classes: int = 1) -> Tree:
    """Equal classes, all with the table's own frequencies."""
    tables = (np.tile(frequencies, (classes, 1)) for frequencies in rows.frequencies)
    star = Tree.star(np.full(classes, 1 / classes), tables)
    if not rows.families:
        return star
    weights = rows.weights[:, None]
    normals = (Normal.fit(own, weights, rows.values_of(own.columns)) for own in first_pouches(rows))
    repeated = [own.mix(np.ones((classes, 1))) for own in normals]
    return star.with_leaves(rows.families, repeated, independent_joints(rows.families, star.tables))


def random_start(rows: Rows, classes: int, rng: np.random.Generator) -> Floats:
    if not any(family.ordered_steps for family in rows.families):
        frequencies = np.concatenate(rows.frequencies)[:, None]
        profiles = frequencies * rng.exponential(size=(len(frequencies), classes))
        if not any(family.partners for family in rows.families):
            return np.concatenate([np.ones(classes), profiles.ravel()])
        tables = np.split(profiles.T, np.cumsum(rows.states)[:-1], axis=1)
        star = Tree.star(np.ones(classes), map(normalise, tables))
        joints = independent_joints(rows.families, star.tables)
        return _theta(star.with_leaves(rows.families, (), joints))
    sample = rows if len(rows) <= MEANS_ROWS else rows.resample(MEANS_ROWS, rng)
    shape = Tree.star(np.ones(classes), [np.ones((classes, 1))] * len(rows.states))
    posteriors = {shape.root: _random_partition(sample, classes, rng)}
    return _theta(with_fitted_leaves(shape, posteriors, sample))


def _random_partition(rows: Rows, classes: int, rng: np.random.Generator) -> Floats:
    """[row, class], by a few steps of k-means on some of the columns. Noise would average out."""
    points = np.where(rows.codes < np.array(rows.states)[:, None], rows.codes, np.nan)
    points[list(rows.measured)] = rows.values if rows.measured else 0
    given = (~np.isnan(points)).sum(axis=1, keepdims=True) + 1e-9
    points = np.nan_to_num(points - np.nansum(points, axis=1, keepdims=True) / given)
    emphasis = rng.exponential(size=(len(points), 1)) ** (power := max(int(rng.integers(-1, 3)), 0))
    points *= emphasis / (points.std(axis=1, keepdims=True) + 1e-9)
    centres = _spread_centres(points, classes, 4 if power == 0 else 1, rng)
    for _ in range(1 + rng.integers(6)):
        nearest = (2 * points.T @ centres - (centres**2).sum(axis=0)).argmax(axis=1)
        members = np.eye(classes)[nearest] + 1e-9
        centres = points @ members / members.sum(axis=0)
    blurred: Floats = 0.9 * members + 0.1 * members.mean(axis=0) + 1e-3
    return blurred


def _spread_centres(points: Floats, classes: int, tries: int, rng: np.random.Generator) -> Floats:
    """[column, class], by greedy k-means++ (Arthur and Vassilvitskii 2007)."""
    squares, chosen = (points**2).sum(axis=0), list[int]()
    gaps = np.full(len(squares), 4 * squares.max() + 1e-9)
    for _ in range(classes):
        drawn = rng.choice(len(gaps), tries, p=gaps / gaps.sum())
        distances = squares[drawn, None] - 2 * points[:, drawn].T @ points + squares
        options = distances.clip(1e-9, gaps)
        best = options.sum(axis=1).round(6).argmin()
        chosen, gaps = [*chosen, drawn[best]], options[best]
    return points[:, chosen]


def two_classes(context: Context, rng: np.random.Generator) -> Fit:
    rows, settings = context.rows, context.settings
    starts = np.array([random_start(rows, 2, rng) for _ in range(settings.two_class_starts)])
    return Fitter(independent(rows, 2), rows).fit(starts, settings.full_em, context.workers.stop)


def fit_classes(context: Context, classes: int, starts: int) -> ClassFit:
    """Run every start that could lead to its end, so that a count of those that agree tells."""
    key = "classes", classes, starts
    return context.checkpointed(key, _fit_classes, context, classes, starts)


def _fit_classes(context: Context, classes: int, starts: int) -> ClassFit:
    rows, settings = context.rows, context.settings
    size, dropped = settings.sketch_rows_per_class * classes, 0
    if len(rows) <= 4 * size:
        fits = run_starts(context, classes, [None] * starts)
        ends = [(fit, 1) for fit in move_classes(context, fits, SAME_OPTIMUM)]
    else:  # starts that meet on a sample go on as one
        sample = rows.resample(size, context.rng(Purpose.SKETCH, classes))
        own = dataclasses.replace(context.subscope("sketches"), rows=sample)
        sketches = run_starts(own, classes, [None] * starts, sketch=True)
        # Densities make steps on all the rows dear, and the sample's noise cannot hide this much.
        noise = (
            2 * class_penalty(sample) / sample.bic_penalty + SKETCH_NOISE
            if rows.measured
            else np.inf
        )
        least = _best(sketches).log_likelihood - noise
        groups = group_by_optimum([fit for fit in sketches if fit.log_likelihood > least])
        dropped = len(sketches) - sum(map(len, groups))
        circuit = Fitter(groups[0][0].tree, rows[:1]).circuit
        thetas = [circuit.lift(_theta(group[0].tree), 1 / size) for group in groups]
        ends = list(zip(run_starts(context, classes, thetas), map(len, groups), strict=False))
    leader = _best(fit for fit, _ in ends)
    if len(rows) <= 4 * size and classes > 1 and len(leader.tree.lead) > len(leader.tree.normals):
        leader = _reassign_rows(context, leader, starts // 4)
    best = fit_tables(leader.tree, context, FINAL)
    reached = (
        n for fit, n in ends if abs(fit.log_likelihood - leader.log_likelihood) < SAME_OPTIMUM
    )
    return ClassFit(best, sum(n for _, n in ends) + dropped, max(sum(reached), 1))


def _reassign_rows(context: Context, best: Fit, tries: int) -> Fit:
    """EM again with some rows in random classes. A few rows can hold covariances at an optimum."""
    rows, root, classes = context.rows, best.tree.root, class_count(best)
    rng, stop = context.rng(Purpose.PERTURBATION, classes), context.workers.stop
    for _ in takewhile(lambda _: not context.workers.stopped, range(tries)):
        posterior = Beliefs(best.tree, rows).posterior(root)[:, :classes] + 1e-3
        moved = rng.random(len(rows)) < REASSIGNED
        posterior[moved] = np.eye(classes)[rng.integers(classes, size=moved.sum())] + 1e-3
        start = with_fitted_leaves(best.tree, {root: posterior}, rows)
        fit = refit(start, rows, context.settings.class_em, stop)
        best = fit if fit.rank > (best.is_sound, best.score + SAME_OPTIMUM) else best
    return best


class _StartTask:
    """Runs one start, numbered, and either given or random.

    The starts that run in one place share the rows' layout, which does not travel.
    """

    def __init__(self, classes: int, stopping: Stopping) -> None:
        self._classes, self._stopping = classes, stopping
        self._fitter: Fitter | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fitter": None}

    def __call__(self, context: Context, start: tuple[int, Floats | None]) -> Fit | None:
        rows, classes, (number, theta) = context.rows, self._classes, start
        if context.workers.stopped and number > 0:
            return None
        if theta is None:
            rng = context.rng(Purpose.RANDOM_CLASSES, classes, number)
            theta = random_start(rows, classes, rng)
        self._fitter = self._fitter or Fitter(independent(rows, classes), rows)
        return self._fitter.fit(theta, self._stopping, context.workers.stop)


def run_starts(
    context: Context, classes: int, starts: Sequence[Floats | None], sketch: bool = False
) -> list[Fit]:
    """EM from each start, or from the first few if the fit is cut short."""
    name, done = count_noun(classes, "class"), count(1)

    def report(fit: Fit | None) -> None:
        if fit:
            where, bic = (" on a sample", np.inf) if sketch else ("", fit.bic)
            context.report(f"{name}: start {next(done)} of {len(starts)}{where}", bic)

    task = _StartTask(classes, context.settings.sketch_em if sketch else context.settings.class_em)
    cost = 20 * context.rows.codes.size
    fits = context.map("starts", task, list(enumerate(starts)), cost, each=report)
    return [fit for fit in takewhile(bool, fits) if fit]


def group_by_optimum(fits: list[Fit]) -> list[list[Fit]]:
    """Group the fits that are at one optimum, best first."""
    groups: list[list[Fit]] = []
    for fit in sorted(fits, key=lambda fit: -fit.log_likelihood):
        same = groups and groups[-1][0].log_likelihood - fit.log_likelihood < SAME_OPTIMUM
        if same and fit.converged:
            groups[-1].append(fit)
        else:
            groups.append([fit])
    return groups


def greedy_class_scan(context: Context) -> list[Fit]:
    """A brief `scan_classes`: split a class at a time while that gains."""
    return scan_classes(dataclasses.replace(context, settings=context.settings.brief(), quiet=True))


def pilot_classes(context: Context) -> Fit:
    """About the best number of classes, soon."""
    is_long = len(context.rows) > context.settings.long_rows
    return (quick_class_scan if is_long else greedy_class_scan)(context)[0]


def scan_classes(context: Context, earlier: Sequence[Fit] = ()) -> list[Fit]:
    """Latent class models around the number of classes with the best score, that one first.

    It adds one class at a time until it is past the best, then merges its way back, and goes to
    and fro like that for as long as it gains.
    """
    rows, workers, settings = context.rows, context.workers, context.settings
    tolerance = settings.scan_tolerance * class_penalty(rows)
    stopping = Stopping(settings.scan_steps, tolerance, haste=settings.haste)
    most = min(max_states(rows.states), MAX_STATES)
    best = last = refit(independent(rows), rows, FINAL, workers.stop)
    fits = [best]
    for sweep in range(settings.scan_sweeps):
        before, step, failures = best, -1 if sweep % 2 else 1, 0
        while not workers.stopped:
            stride = max(int(settings.scan_stride * class_count(last)) * (step > 0), 1)
            classes = min(class_count(last) + step * stride, max(most, class_count(last) + 1))
            if not 2 <= classes <= most or failures >= settings.scan_patience:
                break
            tree, rng = last.tree, context.rng(Purpose.SCAN, sweep, classes)
            if step > 0:
                while tree.states[tree.root] < classes - 1:
                    tree = next(split_state(tree, tree.root, rng, 1).trees(tree))
                patch = split_state(tree, tree.root, rng, settings.scan_starts)
            else:
                patch = merge_states(tree, tree.root, settings.scan_starts // 2)
            fitter = Fitter(independent(rows, classes), rows)
            goal = best.score if settings.haste else -np.inf
            last = fitter.fit(fitter.circuit.lift(patch.starts), stopping, workers.stop, goal)
            best = _best([best, last])
            failures = (failures + 1) * ((classes - class_count(best)) * step > 0)
            fits.append(last)
            context.report(f"Trying {classes} latent classes", best.bic)
        if sweep > 0 and best.score < before.score + 2 * stopping.tolerance:
            break
    finished = refit(best.tree, rows, settings.class_em, workers.stop)
    return _best_of_each_size([finished, *fits, *earlier])


def quick_class_scan(context: Context) -> list[Fit]:
    """A brief search, for a large table."""
    return carry_classes(context, sampled_classes(context))


def _scan_share(context: Context) -> float:
    rows, cells = context.rows, context.settings.quick_scan_cells
    return min(max(cells / len(rows.states), MIN_SCAN_ROWS) / rows.total, 1)


def sampled_classes(context: Context) -> Tree:
    """Double the classes on a sample until that loses."""
    rows, stop, settings = context.rows, context.workers.stop, context.settings
    share = _scan_share(context)
    sample, stopping = rows.subsample(share, context.rng(Purpose.SAMPLE)), settings.quick_scan_em
    best = refit(independent(sample), sample, stopping, stop)
    most = min(settings.quick_scan_classes, max_states(rows.states))
    while (classes := 2 * class_count(best)) <= most:
        context.report(f"Trying {classes} latent classes")
        start = _theta(best.tree).repeat(2)
        start *= context.rng(Purpose.SCAN, 0, classes).uniform(0.5, 1.5, len(start))
        fitter = Fitter(independent(sample, classes), sample)
        fit = fitter.fit(fitter.circuit.lift(start), stopping, stop)
        if fit.score < best.score or context.workers.stopped:
            break
        best = fit
    return best.tree


def carry_classes(context: Context, tree: Tree, to_beat: float = -np.inf) -> list[Fit]:
    """To all the rows, where those far short of the score `to_beat` get few steps, or none."""
    rows, stop, stopping = context.rows, context.workers.stop, context.settings.quick_scan_em
    larger = _scan_share(context) * context.settings.sample_growth
    if to_beat > -np.inf and larger < 1 / 2:
        sample = rows.subsample(larger, context.rng(Purpose.SAMPLE))
        tree = refit(lift_tables(tree, sample), sample, stopping._replace(steps=3), stop).tree
        best = repair_and_refit(tree, context, stopping=stopping._replace(steps=0))
        if best.score + tree.n_parameters / larger < to_beat:  # twice what the sample has cost
            return [best]
        tree = best.tree
    return [repair_and_refit(tree, context, to_beat, stopping._replace(steps=8))]


def confirm_classes(context: Context, scanned: list[Fit]) -> list[Fit]:
    """Fit the numbers of classes around the scan's from random starts."""
    rows, found = context.rows, class_count(scanned[0])
    affordable = context.settings.confirm_cells / step_cells(context, found)
    starts = int(np.clip(affordable, 4, DEFAULT_STARTS))
    around = range(max(found - 1, 2), min(found + 1, max_states(rows.states)) + 1)
    own = dataclasses.replace(context, settings=context.settings.without_class_moves())
    confirmed = [fit_classes(own, size, starts).fit for size in around]
    return _best_of_each_size(scanned + confirmed)


def class_penalty(rows: Rows) -> float:
    """What one more class costs in score."""
    star = independent(rows)
    return (sum(map(star.per_state, star.units(star.root))) + 1) * rows.bic_penalty


def class_count(fit: Fit) -> int:
    return fit.tree.states[fit.tree.root]


def _best_of_each_size(fits: list[Fit]) -> list[Fit]:
    """Best first."""
    best: dict[int, Fit] = {}
    for fit in sorted(fits, key=lambda fit: (not fit.is_sound, -fit.score)):
        best.setdefault(class_count(fit), fit)
    return list(best.values())


def _theta(tree: Tree) -> Floats:
    return theta_of(tree, links_of(tree))


def _best(fits: Iterable[Fit]) -> Fit:
    return max(fits, key=lambda fit: fit.rank)
