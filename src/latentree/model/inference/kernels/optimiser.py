"""EM, accelerated by L-BFGS, over blocks of parameters.

The EM step is about the gradient times a matrix, diagonal but for a family's own block, and that
matrix seeds L-BFGS. So with no history, a unit step is EM's. A step that would lower the likelihood
is shortened, then replaced by a unit step, and then by a true M step, so it never falls.

The optimiser works by reverse communication: after `begin`, its caller runs the E step at the
trial point and calls `advance`, for as long as that asks for more.
"""

from typing import Annotated, Any

import numpy as np

from latentree.arrays import Bytes1, Floats, Floats1, Floats2, Ids1, Ids2, Ints, Ints2
from latentree.model.inference.kernels.blocks import (
    BEST,
    COUNTS,
    GRADIENT,
    POINT,
    SCALE,
    SOLVED,
    THETA,
    USED,
    X,
    expand,
    m_step,
    precondition,
    pull_back,
)
from latentree.model.inference.kernels.layout import BATCH_ROWS
from latentree.model.inference.kernels.passes import e_step, workspace
from latentree.runtime.jit import as_int, in_place, inlined, inner, kernel

MEMORY = 8  # pairs of steps and gradient changes that L-BFGS keeps
PLAIN_STEPS = 2  # before acceleration: the first step from a start says little of the curvature
# Convergence is judged on the gain of this many steps, or a far smaller one in two. A single short
# step would end a run early.
WINDOW = 4
# A run gives up when, at its present pace, its goal is this many windows away. Without that,
# hopeless candidates use all their steps.
PATIENCE = 25

# Rows of `vectors`, after those of `blocks`: the direction from the best point, and the rings of
# past steps and gradient changes.
DIRECTION = USED
STEPS, CHANGES, VECTORS = (DIRECTION + 1 + MEMORY * n for n in range(3))
# Kinds of trial point.
FULL_STEP, SHORT_STEP, M_STEP = range(3)
# The rest of the optimiser's state.
RUN = np.dtype(
    [
        ("log_likelihood", float),  # at the best point
        ("converged", int),
        ("e_steps", int),
        ("taken", int),  # steps accepted since the start
        ("trial", int),  # its kind
        ("length", float),  # of the step to it, as a multiple of the direction
        ("slope", float),  # along the direction
        ("reach", float),  # the length of a full step
        ("first", int),  # the pairs in the rings are numbered from `first` up to `last`
        ("last", int),
        ("curvatures", float, MEMORY),
        ("alphas", float, MEMORY),
        ("recent", float, WINDOW),  # a ring of log-likelihoods
    ]
)
Run = Annotated[Any, RUN]  # a record of that type
# A log-likelihood to beat, and a haste: a window must gain that share of the distance from it.
Goal = tuple[float, float]


@inlined
def _dot(a: Floats, b: Floats) -> float:
    result = 0.0
    for i in range(a.size):
        result += a[i] * b[i]
    return result


@inlined
def _accumulate(out: Floats, factor: float, step: Floats) -> None:
    for i in range(out.size):
        out[i] += factor * step[i]


@inner
def _two_loop_recursion(run: Run, vectors: Floats, blocks: Ints) -> None:
    """Write the L-BFGS direction from the best point, and the slope along it."""
    gradient, scale, out = vectors[BEST + GRADIENT], vectors[BEST + SCALE], vectors[DIRECTION]
    for i in range(out.size):
        out[i] = gradient[i]
    for number in range(run.last - 1, run.first - 1, -1):
        slot = number % MEMORY
        run.alphas[slot] = _dot(vectors[STEPS + slot], out) / run.curvatures[slot]
        _accumulate(out, -run.alphas[slot], vectors[CHANGES + slot])
    stretch = 1.0
    if run.last > run.first:
        slot = (run.last - 1) % MEMORY
        change, size = vectors[CHANGES + slot], 1e-300
        size += precondition(blocks, vectors, change)
        for i in range(out.size):
            size += change[i] * change[i] * scale[i]
        stretch = max(1.0, run.curvatures[slot] / size)
    has_families = precondition(blocks, vectors, out) != 0
    for i in range(out.size):
        out[i] *= stretch * scale[i]
    if has_families:
        _accumulate(out, stretch, vectors[SOLVED])
    for number in range(run.first, run.last):
        slot = number % MEMORY
        beta = _dot(vectors[CHANGES + slot], out) / run.curvatures[slot]
        _accumulate(out, run.alphas[slot] - beta, vectors[STEPS + slot])
    run.slope = _dot(out, gradient)


@inner
def _update_history(run: Run, vectors: Floats) -> None:
    """Learn the curvature from the step to the trial point."""
    direction, old, new = vectors[DIRECTION], vectors[BEST + GRADIENT], vectors[GRADIENT]
    curvature = run.length * (run.slope - _dot(direction, new))
    if curvature > 1e-3 * run.slope * run.length > 0:
        slot, length = run.last % MEMORY, run.length
        step, change = vectors[STEPS + slot], vectors[CHANGES + slot]
        for i in range(direction.size):
            step[i], change[i] = length * direction[i], old[i] - new[i]
        run.curvatures[slot] = curvature
        run.last += 1
        run.first, run.reach = max(run.first, run.last - MEMORY), 1.0
    else:  # leaving a saddle: the slope has not eased, so stride out
        run.reach = min(2 * run.length, 1024.0)


@inner
def _is_finished(run: Run, tolerance: float, goal: Goal) -> bool:
    """Record an accepted step, and judge whether more are worth taking."""
    best, taken, is_decided = run.log_likelihood, run.taken, False
    if taken >= WINDOW:
        gain = best - run.recent[taken % WINDOW]
        run.converged = gain < max(tolerance, 1e-14 * abs(best))
        lead, haste = best - goal[0], goal[1]
        is_decided = gain * PATIENCE < -lead or (lead < np.inf and gain < haste * abs(lead))
    if taken >= 2 and best - run.recent[(taken - 2) % WINDOW] < tolerance / 20:
        run.converged = True
    run.recent[taken % WINDOW] = best
    return bool(run.converged) or is_decided


@in_place
def begin(run: Run, vectors: Floats2, blocks: Ints2, theta: Floats1) -> None:
    """Start a run, with `theta` as its trial point. `vectors` is [VECTORS, parameter]."""
    run.converged = run.e_steps = run.first = run.last = 0
    run.taken, run.reach, run.trial = -1, 1.0, M_STEP
    for i in range(theta.size):
        vectors[SOLVED, i] = 0.0
    m_step(blocks, vectors, theta, run.e_steps == 0)
    expand(blocks, vectors)


@in_place
def advance(
    run: Run,
    vectors: Floats2,
    blocks: Ints2,
    log_likelihood: float,
    steps: int,
    tolerance: float,
    goal: Goal,
) -> bool:
    """Take in the E step at the trial point, and say whether a new trial point wants one.

    The run ends after `steps` E steps beyond the start's, or once it gains less than `tolerance`,
    or too little to matter beside its distance from the `goal`.
    """
    run.e_steps += 1
    if run.e_steps == 1 or log_likelihood >= run.log_likelihood:
        pull_back(blocks, vectors)
        run.taken += 1
        if run.trial != M_STEP and run.taken >= PLAIN_STEPS:
            _update_history(run, vectors)
        for row in range(POINT):
            trial, best = vectors[row], vectors[BEST + row]
            for i in range(trial.size):
                best[i] = trial[i]
        run.log_likelihood, run.trial = log_likelihood, FULL_STEP
        if _is_finished(run, tolerance, goal):
            return False
    elif run.trial == M_STEP:  # which fails only at the limit of the arithmetic
        run.converged = True
        return False
    elif run.first == run.last and run.reach == 1.0:
        run.trial = M_STEP
    elif run.trial == FULL_STEP:
        rise = run.slope * run.length
        peak = 0.5 * rise / (rise + run.log_likelihood - log_likelihood)  # of a fitted parabola
        run.length *= peak if peak > 0.1 else 0.1
        run.trial = SHORT_STEP
    else:
        run.first, run.reach, run.trial = run.last, 1.0, FULL_STEP
    if run.e_steps > steps:
        return False

    x = vectors[X]
    if run.trial == FULL_STEP:
        _two_loop_recursion(run, vectors, blocks)
        run.length = run.reach
    if run.trial == M_STEP:
        m_step(blocks, vectors, vectors[BEST + COUNTS], run.e_steps == 0)
    else:
        origin, direction, length = vectors[BEST + X], vectors[DIRECTION], run.length
        for i in range(x.size):
            x[i] = origin[i] + length * direction[i]
    expand(blocks, vectors)
    return True


@kernel
def multistart_em(
    circuit: tuple[Ints2, Ids1, Ids2, Ints2],
    evidence: Floats1,
    values: Floats2,
    weights: Floats1,
    starts: Floats2,
    halving_interval: int,
    steps: int,
    tolerance: float,
    goal: Goal,
    stop: Bytes1,
) -> tuple[int, float, int, int]:
    """Successive halving of `starts` [start, parameter], which are improved in place.

    The worse half drops out after every `halving_interval` steps, and the last one left runs as
    `advance` says. None heeds the `goal` before the first halving. Returns which is left, its
    log-likelihood, whether it converged, and its E steps.
    """
    ops, index, ids, blocks = circuit
    alive, size = starts.shape
    space = workspace(ops, evidence, values, size, as_int(BATCH_ROWS))
    order, runs = np.empty(alive, np.int64), np.empty(alive, RUN)
    memory, more = np.empty((alive, VECTORS, size), np.float64), np.empty(alive, np.bool_)
    for start in range(alive):
        order[start], more[start] = start, True
        begin(runs[start], memory[start], blocks, starts[start])
    pause, aim = 1, (goal[0] if alive == 1 else -np.inf, goal[1])
    while True:
        most = pause - 1 + (steps if alive == 1 else 2 * halving_interval)
        pause = most + 1 if alive == 1 else pause + halving_interval
        for place in range(alive):
            start = order[place]
            run, vectors = runs[start], memory[start]
            while more[start] and run.e_steps < pause:
                value = e_step(ops, index, ids, weights, vectors[THETA], space, vectors[COUNTS])
                goes_on = advance(run, vectors, blocks, value, most, tolerance, aim)
                more[start] = goes_on and not stop[0]
            for i in range(size):
                starts[start, i] = vectors[BEST + THETA, i]
            slot = place
            while slot > 0 and runs[order[slot - 1]].log_likelihood < run.log_likelihood:
                order[slot] = order[slot - 1]
                slot -= 1
            order[slot] = start
            if stop[0] or alive == 1:
                # A record does not keep its array alive, so it would be read once that is freed.
                best = order[0]
                value, converged = runs["log_likelihood"][best], runs["converged"][best]
                return best, value, converged, runs["e_steps"][best]
        alive, aim = (alive + 1) // 2, goal
