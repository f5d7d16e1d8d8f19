"""Carry the starts of latent classes past their local optima, by moving a class at a time.

With more classes than the rows bear out, the best fit often has a small class with extreme
answers. Random starts are all near the table's margins, and hundreds of them can miss it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from latentree.arrays import Floats
from latentree.errors import count_noun
from latentree.model.inference.circuit import links_of, theta_of
from latentree.model.inference.em import Fit, Fitter, refit
from latentree.model.regularity import closest_states, merge_matrix
from latentree.search.context import Context, Purpose

NEW_SIZE = 0.02  # of a class that is drawn afresh
LIFT = 0.02  # every probability is at least this after a move: EM never leaves a zero
MIN_ROUNDS = 4  # since the best fit was found: a near tie can draw many starts before it is beaten
STEP_CELLS = 10_000  # arithmetic that takes as long as the rest of an EM step


def step_cells(context: Context, classes: int) -> int:
    """The arithmetic of one EM step."""
    rows = context.rows
    slower = context.settings.family_rows * any(own.ordered_steps for own in rows.families)
    return (len(rows) + slower) * len(rows.states) * classes


def move_classes(context: Context, ends: list[Fit], tie: float) -> list[Fit]:
    """Each start's end, after rounds in which those at the best few optima try further moves.

    A start stays one line of search, so a count of those that agree, within `tie`, still tells.
    The rounds end when such moves have brought enough to the best fit, and none beyond it.
    """
    rows, settings, ends, tree = context.rows, context.settings, list(ends), ends[0].tree
    classes, scores = tree.states[tree.root], np.array([fit.score for fit in ends])
    affordable = settings.class_move_cells / (step_cells(context, classes) + STEP_CELLS)
    turns = int(min(affordable, settings.class_moves_per_start * len(ends)) / settings.class_moves)
    if not turns or tree.normals or np.mean(scores > scores.max() - tie) >= settings.settled_share:
        return ends
    if step_cells(context, classes) > STEP_CELLS and not _is_over_fitted(context, ends):
        return ends  # its optima lie far apart, and these moves would take longer than the starts
    links, arrived, rounds = links_of(tree), 0, 0
    donors = np.hstack([theta_of(fit.tree, links).reshape(-1, classes) for fit in ends])
    while turns and not context.workers.stopped:
        best = scores.max()
        behind = scores <= best - tie
        if rounds >= MIN_ROUNDS and (arrived >= settings.class_arrivals or not behind.any()):
            break
        chosen = _most_promising(scores, tie)[: min(turns, settings.class_lines)]
        task, items = partial(_try_moves, donors, turns), [(n, ends[n]) for n in chosen]
        moved = context.map(("moves", turns), task, items, 300 * rows.codes.size)
        for number, fit in zip(chosen, moved, strict=True):
            ends[number], scores[number] = fit, fit.score
        turns -= len(chosen)
        if scores.max() >= best + tie:
            arrived = rounds = 0
        arrived, rounds = arrived + sum(scores[behind] > scores.max() - tie), rounds + 1
        context.report(f"{count_noun(classes, 'class')}: moving classes", -2 * scores.max())
    return ends


def _is_over_fitted(context: Context, ends: list[Fit]) -> bool:
    """Whether the best would score higher with two classes merged."""
    best = max(ends, key=lambda fit: fit.score)
    tree = best.tree
    merger = merge_matrix(tree.states[tree.root], closest_states(tree, tree.root)[0])
    fewer = tree.regroup(tree.root, merger)
    stopping, stop = context.settings.full_em, context.workers.stop
    return refit(fewer, context.rows, stopping, stop, best.score).score > best.score


def _most_promising(scores: Floats, tie: float) -> list[int]:
    """One start from each optimum, best first, then a second from each, and so on."""
    order = np.argsort(-scores, kind="stable")
    places, is_first = np.arange(len(order)), np.diff(scores[order], prepend=np.inf) < -tie
    within = places - np.maximum.accumulate(places * is_first)
    return [int(number) for number in order[np.argsort(within, kind="stable")]]


def _try_moves(donors: Floats, turn: int, context: Context, item: tuple[int, Fit]) -> Fit:
    number, best = item
    settings, stop, fitter = context.settings, context.workers.stop, Fitter(best.tree, context.rows)
    classes = best.tree.states[best.tree.root]
    rng = context.rng(Purpose.PERTURBATION, classes, number, turn)
    widths = np.array([link.states for link in links_of(best.tree)[1:]])

    def draw() -> Floats:
        """A class whose answers are near certain, whatever the margins."""
        weights = rng.gamma(0.3, size=widths.sum()) + 1e-9
        return np.asarray(
            weights / np.add.reduceat(weights, widths.cumsum() - widths).repeat(widths)
        )

    theta, reached = fitter.theta(best.tree), best.log_likelihood - context.rows.offset
    for _ in range(settings.class_moves):
        start = _move(theta.reshape(-1, classes).copy(), donors, draw, rng)
        end = fitter.circuit.maximise(start.ravel(), settings.class_em, stop, reached)
        if end.log_likelihood > reached:
            theta, reached = end.theta, end.log_likelihood
    return fitter.fit(theta, settings.class_em, stop)


def _move(
    star: Floats, donors: Floats, draw: Callable[[], Floats], rng: np.random.Generator
) -> Floats:
    """`star` is [1 + answer, class], with the sizes first. EM merges a lost class into others."""
    lost, other = rng.permutation(star.shape[1])[:2]
    match rng.integers(4):
        case 0:  # a new class
            star[0, lost], star[1:, lost] = NEW_SIZE, draw()
        case 1:  # half of another
            star[0, [lost, other]] = star[0, other] / 2
            star[1:, lost] = 0.6 * star[1:, other] + 0.4 * draw()
        case 2:  # one that some start has found
            star[:, lost] = donors[:, rng.integers(donors.shape[1])]
        case _:  # all are blurred
            star[1:] = (star[1:] + np.transpose([draw() for _ in star.T])) / 2
    star[0], star[1:] = np.maximum(star[0], LIFT / 20), np.maximum(star[1:], LIFT)
    return star
