"""Accelerated EM.

Each probability is written as (x^2 + FLOOR) / sum, which has no constraints and makes an optimum
on the boundary an ordinary one. The EM step in x is the gradient times a diagonal matrix, and that
matrix seeds L-BFGS. With no history the step is plain EM. A step that would lower the likelihood
is shortened, and then replaced by plain EM, so the likelihood never falls.
"""

import numpy as np

from latentree.arrays import Bytes, Floats, Ids, Ints
from latentree.model.inference.kernels.layout import FLOOR
from latentree.model.inference.kernels.passes import BLOCK_ROWS, Workspace, expect, workspace
from latentree.runtime.jit import allocating, inlined, inner, kernel, plain

MEMORY = 8  # pairs of steps and gradient changes kept
PLAIN_STEPS = 2  # before acceleration begins
WINDOW = 4  # convergence is judged on the gain of this many steps, or a far smaller one in two
# A run gives up when, at its present pace, its goal is this many windows away.
PATIENCE = 25
# Rows of a point: the position, and what one E step tells about it.
X, THETA, COUNTS, GRADIENT, SCALE, POINT = range(6)
# Fields of an outcome.
LOG_LIKELIHOOD, CONVERGED, STEPS, OUTCOME = range(4)


@inlined
def _dot(a: Floats, b: Floats) -> float:
    result = 0.0
    for i in range(a.size):
        result += a[i] * b[i]
    return result


@inlined
def _add(out: Floats, base: Floats, factor: float, step: Floats) -> None:
    for i in range(out.size):
        out[i] = base[i] + factor * step[i]


@inlined
def _accumulate(out: Floats, factor: float, step: Floats) -> None:
    for i in range(out.size):
        out[i] += factor * step[i]


@inner
def _totals(values: Floats, distribution: Ints, sums: Floats, out: Floats) -> None:
    """Give each parameter the sum of `values` over its distribution."""
    for i in range(values.size):
        sums[i] = 0.0
    for i in range(values.size):
        sums[np.uint64(distribution[i])] += values[i]
    for i in range(values.size):
        out[i] = sums[np.uint64(distribution[i])]


@inner
def _evaluate(
    circuit: tuple[Ints, Ids, Ids, Ints],
    weights: Floats,
    space: Workspace,
    point: Floats,
    spare: Floats,
) -> float:
    ops, index, ids, distribution = circuit
    x, theta, counts = point[X], point[THETA], point[COUNTS]
    gradient, scale = point[GRADIENT], point[SCALE]
    norm, mass = spare[0], spare[1]
    for i in range(x.size):
        theta[i] = x[i] * x[i] + FLOOR
    _totals(theta, distribution, spare[2], norm)
    for i in range(x.size):
        theta[i] /= norm[i]
    log_likelihood = expect(ops, index, ids, weights, theta, space, counts)
    _totals(counts, distribution, spare[2], mass)
    for i in range(x.size):
        wanted = counts[i] / theta[i]
        gradient[i] = 2 * x[i] * (wanted - mass[i]) / norm[i]
        scale[i] = norm[i] / (2 * (mass[i] + np.sqrt(wanted * mass[i])) + 1e-30)
    return log_likelihood


@inner
def _direction(
    point: Floats, history: Floats, pairs: Floats, first: int, last: int, out: Floats
) -> None:
    """The two-loop recursion over the pairs from `first` up to `last`, kept in a ring."""
    gradient, scale = point[GRADIENT], point[SCALE]
    for i in range(out.size):
        out[i] = gradient[i]
    for number in range(last - 1, first - 1, -1):
        slot = number % MEMORY
        pairs[1, slot] = _dot(history[slot], out) / pairs[0, slot]
        _accumulate(out, -pairs[1, slot], history[MEMORY + slot])
    stretch = 1.0
    if last > first:
        change, size = history[MEMORY + (last - 1) % MEMORY], 1e-300
        for i in range(out.size):
            size += change[i] * change[i] * scale[i]
        stretch = max(1.0, pairs[0, (last - 1) % MEMORY] / size)
    for i in range(out.size):
        out[i] *= stretch * scale[i]
    for number in range(first, last):
        slot = number % MEMORY
        excess = _dot(history[MEMORY + slot], out) / pairs[0, slot]
        _accumulate(out, pairs[1, slot] - excess, history[slot])


@allocating
def _climb(
    circuit: tuple[Ints, Ids, Ids, Ints],
    weights: Floats,
    space: Workspace,
    theta: Floats,
    counts: Floats,
    outcome: Floats,
    steps: int,
    tolerance: float,
    goal: float,
    stop: Bytes,
) -> None:
    """Improve `theta` in place, by at most `steps` further E steps."""
    size = theta.size
    here, trial = np.empty((POINT, size), np.float64), np.empty((POINT, size), np.float64)
    history, pairs = np.empty((2 * MEMORY, size), np.float64), np.empty((2, MEMORY), np.float64)
    spare, direction = np.empty((3, size), np.float64), np.empty(size, np.float64)
    recent = np.empty(WINDOW, np.float64)
    _totals(theta, circuit[3], spare[2], spare[0])
    for i in range(size):
        here[X, i] = np.sqrt(max(theta[i] / spare[0, i], FLOOR))
    best = recent[0] = _evaluate(circuit, weights, space, here, spare)
    used = taken = first = last = plain(0)
    reach = 1.0
    converged = False
    while used < steps and not converged and not stop[0]:
        _direction(here, history, pairs, first, last, direction)
        slope = _dot(direction, here[GRADIENT])
        is_em = last == first and reach == 1.0
        length, value = reach, -np.inf
        for _ in range(1 if is_em else 2):
            _add(trial[X], here[X], length, direction)
            value = _evaluate(circuit, weights, space, trial, spare)
            used += 1
            if value >= best or used == steps:
                break
            peak = 0.5 * slope * length / (slope * length + best - value)  # of a fitted parabola
            length *= peak if peak > 0.1 else 0.1
        if not value >= best:
            converged = is_em  # plain EM fails only at the limit of the arithmetic
            first, reach = last, 1.0
            continue
        if taken + 1 >= PLAIN_STEPS:
            _add(spare[0], here[GRADIENT], -1.0, trial[GRADIENT])
            curvature = length * _dot(direction, spare[0])
            if curvature > 1e-3 * slope * length > 0:
                slot = last % MEMORY
                for i in range(size):
                    history[slot, i] = length * direction[i]
                    history[MEMORY + slot, i] = spare[0, i]
                pairs[0, slot] = curvature
                last += 1
                first, reach = max(first, last - MEMORY), 1.0
            else:  # leaving a saddle: the slope has not eased, so stride out
                reach = min(2 * length, 1024.0)
        here, trial, best = trial, here, value
        taken += 1
        if taken >= WINDOW:
            gain = best - recent[taken % WINDOW]
            converged = gain < max(tolerance, 1e-14 * abs(best))
            if gain * PATIENCE < goal - best:
                break
        if taken >= 2 and best - recent[(taken - 2) % WINDOW] < tolerance / 20:
            converged = True
        recent[taken % WINDOW] = best
    for i in range(size):
        theta[i], counts[i] = here[THETA, i], here[COUNTS, i]
    outcome[LOG_LIKELIHOOD], outcome[CONVERGED] = best, converged
    outcome[STEPS] += used + 1


@kernel
def race(
    circuit: tuple[Ints, Ids, Ids, Ints],
    evidence: Floats,
    weights: Floats,
    starts: Floats,
    heat: int,
    steps: int,
    tolerance: float,
    goal: float,
    stop: Bytes,
) -> tuple[int, Floats, Floats]:
    """Run EM from `starts` [start, parameter], in place, and return the winner and its outcome.

    Also returns the expected counts where the last run ended.

    The worse half drops out after every `heat` steps. The last one left gets `steps` more, until
    it gains less than `tolerance` or has no hope of a log-likelihood of `goal`.
    """
    space = workspace(circuit[0], evidence, plain(BLOCK_ROWS))
    alive = len(starts)
    order, outcomes = np.empty(alive, np.int64), np.empty((alive, OUTCOME), np.float64)
    counts = np.empty(starts.shape[1], np.float64)
    for start in range(alive):
        order[start], outcomes[start, STEPS] = start, 0
    while True:
        allowed, aim = (steps, goal) if alive == 1 else (heat, -np.inf)
        for place in range(alive):
            start = order[place]
            theta, outcome = starts[start], outcomes[start]
            _climb(circuit, weights, space, theta, counts, outcome, allowed, tolerance, aim, stop)
            slot = place
            while slot > 0 and outcomes[order[slot - 1], LOG_LIKELIHOOD] < outcome[LOG_LIKELIHOOD]:
                order[slot] = order[slot - 1]
                slot -= 1
            order[slot] = start
            if stop[0]:
                return order[0], outcomes[order[0]], counts
        if alive == 1:
            return order[0], outcomes[order[0]], counts
        alive = (alive + 1) // 2
