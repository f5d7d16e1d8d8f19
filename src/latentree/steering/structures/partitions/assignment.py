"""Assign the answered items to likely groups, so that the constraints between them hold."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.protocol import Answer, Corrected, Implied
from latentree.steering.structures.partitions.constraints import Constraints, adjacency
from latentree.steering.structures.partitions.kernels import min_conflicts, sweep_until_still

SMOOTHING = 0.01  # added to a share before its logarithm, or no item could leave a sure group
MAX_NEW_GROUPS = 100  # for answered items that fit none of the model's
HARD = 1e4  # the cost of a violation that only other violations may outweigh
MAX_RECOLOURINGS = 20_000
CONFLICT_COSTS = 4.0, 2.5  # tried in turn: with little noise, a colouring can stay stuck


def _iterated_conditional_modes(
    scores: Floats, pairs: Ints, couplings: Floats, start: Ints
) -> Ints:
    """A local optimum of the scores, plus the coupling of each pair that shares a group."""
    labels, (starts, others, which) = start.copy(), adjacency(len(scores), pairs)
    surest = np.argsort(scores.mean(axis=1) - scores.max(axis=1), kind="stable")
    sweep_until_still(scores, labels, starts, others, couplings[which], surest)
    return labels


def _hard_assignment(scores: Floats, constraints: Constraints) -> Ints:
    """Keeps every must-link, and every cannot-link too if a way is found."""
    components, apart = constraints.closure()
    pooled = np.zeros((components.max() + 1, scores.shape[1]))
    np.add.at(pooled, components, scores)
    couplings = np.full(len(apart), -HARD)
    labels = _iterated_conditional_modes(pooled, apart, couplings, np.full(len(pooled), -1))
    if np.diff(apart).all() and not np.diff(labels[apart]).all():
        coloured, draws = labels.copy(), np.random.default_rng(0).random(MAX_RECOLOURINGS)
        starts, others, _ = adjacency(len(pooled), np.unique(np.sort(apart), axis=0))
        colour = partial(min_conflicts, coloured, scores.shape[1], starts, others, draws)
        if any(map(colour, CONFLICT_COSTS)):
            labels = _iterated_conditional_modes(pooled, apart, couplings, coloured)
    return labels[components]


def constrained_labels(
    constraints: Constraints, shares: Floats, groups: int | None, beta: float, hard: bool = True
) -> Ints:
    """Groups for the answered items, from their `shares` [item, group].

    There are at most `groups`, or else new ones as needed. With `hard`, constraints that can all
    hold do. Otherwise each is soft: its violation costs `beta`, against the log shares.
    """
    likeliest: Ints = shares.argmax(axis=1)
    constraints, margins = constraints.majority()
    if not constraints.violations(likeliest).any():
        return likeliest
    new = MAX_NEW_GROUPS if groups is None else groups - shares.shape[1]
    scores = np.log(np.c_[shares + SMOOTHING, np.full((len(shares), new), SMOOTHING / 2)])
    strict = _hard_assignment(scores, constraints)
    if hard and not constraints.violations(strict).any():
        return strict

    def objective(labels: Ints) -> float:
        fit = scores[np.arange(len(labels)), labels].sum()
        return float(fit - beta * margins @ constraints.violations(labels))

    pairs, couplings = constraints.pairs, beta * margins * (2 * constraints.pairs[:, 2] - 1)
    optima = [_iterated_conditional_modes(scores, pairs, couplings, s) for s in (likeliest, strict)]
    return max(optima, key=objective)


def precedence(told: Sequence[Answer], wrong: NDArray[np.bool_], slips: bool) -> Ints:
    """The answers that should hold, from the firmest, given those that the committee finds `wrong`.

    Insisted ones come first and then corrections, each from the latest. Of the rest, those that are
    only implied come last. A person who `slips` is not held to a plain answer that is found wrong.
    """
    latest = {frozenset(atom): answer for atom, answer in told}
    keys = []
    for number, (own, is_wrong) in enumerate(zip(told, wrong.tolist(), strict=True)):
        if own.insisted or (
            isinstance(own, Corrected) and latest[frozenset(own.atom)] == own.answer
        ):
            keys.append((1 - own.insisted, False, -number))
        elif isinstance(own, Implied) or not (slips and is_wrong):
            keys.append((2 + isinstance(own, Implied), is_wrong, -number))
    return np.array([-number for *_, number in sorted(keys)], np.int64)


def kept_labels(
    standing: Constraints, labels: Ints, shares: Floats, groups: int | None
) -> Ints | None:
    """`labels`, changed so that these consistent answers hold. None if they need more `groups`."""
    if not standing.violations(labels).any():
        return labels
    width = groups or max(labels.max() + 1, shares.shape[1]) + MAX_NEW_GROUPS
    scores = np.full((len(labels), width), SMOOTHING / 2)
    scores[:, : shares.shape[1]] = shares[:, :width] + SMOOTHING
    scores[np.arange(len(labels)), labels] += 1
    kept = _hard_assignment(np.log(scores), standing)
    return None if standing.violations(kept).any() else kept
