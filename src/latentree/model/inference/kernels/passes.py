"""The E step on a circuit: messages go up, expected counts come down."""

from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats, Floats1, Floats2, Ids, Ids1, Ids2, Ints, Ints1, Ints2
from latentree.model.inference.kernels import normal
from latentree.model.inference.kernels.layout import (
    DENSITY,
    EDGE,
    FACTORS,
    INDEX,
    KIND,
    LEAF,
    LOOKUP,
    NODE,
    PATTERNS,
    PRODUCT,
    SAFE_SPAN,
    SOURCE,
    SPAN,
    STATES,
    TABLE,
    VALUES,
)
from latentree.model.inference.kernels.operations import (
    LN2,
    clear,
    edge_counts,
    log,
    look_up,
    multiply,
    multiply_rescaled,
    pad_table,
    project,
    scatter_counts,
)
from latentree.model.inference.kernels.simd import (
    LANES,
    at,
    larger,
    largest,
    load,
    splat,
    store,
    total,
    width_of,
)
from latentree.runtime.jit import as_int, in_place, inner, kernel

# Every factor is at most 1. So while each row's likelihood stays above this, whatever
# underflowed on the way was negligible. Below it, wide products are redone with exponents apart.
SAFE_LIKELIHOOD = 1e-200
BATCH_ROWS = 128  # the root takes rows this many at a time, so that they stay in the nearest cache


class Workspace(NamedTuple):
    """One thread's memory for one circuit."""

    work: Floats1  # messages, then, `shift` further on, their expected counts
    shift: int
    table: Floats1  # one edge's table and counts, padded
    prior: Floats2  # [2, padded state]: the root's table, and its expected counts
    batch: Ints1  # the root's operation, narrowed to the rows in hand
    rows: Floats2  # [2, row in hand]: likelihood, and its logarithm
    rescale: Ints1  # [1]: whether wide products keep their exponents apart
    exponents: Floats2  # [2, row]: taken out of one product's patterns, and out of each row in all
    values: Floats2  # [column of a normal leaf, row]
    offsets: Floats1  # [row]: the logarithms that its densities were divided by; none without any
    inverses: Floats1  # the normal leaves' precisions, in their parameters' places, and one more
    tile: Floats2  # [state or column, row in hand]


@kernel
def workspace(
    ops: Ints2, evidence: Floats1, values: Floats2, parameters: int, batch_rows: int
) -> Workspace:
    root = ops[len(ops) - 1]
    shift = root[VALUES] + batch_rows * width_of(root[STATES])
    width = size = 0
    for number in range(len(ops)):
        size = max(size, ops[number, INDEX] * (ops[number, KIND] == LEAF))
        width = max(width, width_of(ops[number, STATES]))
    work = np.empty(shift + root[VALUES], np.float64)
    for position in range(evidence.size):
        work[position] = evidence[position]
    batch, rescale = np.empty(root.size, np.int64), np.empty(1, np.int64)
    for field in range(root.size):
        batch[field] = root[field]
    rescale[0] = 0
    return Workspace(
        work,
        shift,
        np.empty(2 * width * width, np.float64),
        np.empty((2, width_of(root[STATES])), np.float64),
        batch,
        np.empty((2, width_of(batch_rows)), np.float64),
        rescale,
        np.empty((2, root[PATTERNS]), np.float64),
        values,
        np.empty(root[PATTERNS] * (size > 0), np.float64),
        np.empty((parameters + size * size + size) * (size > 0), np.float64),
        np.empty((width + size + 2, normal.TILE * (size > 0)), np.float64),
    )


@inner
def _upward_pass(ops: Ints, index: Ids, ids: Ids, theta: Floats, space: Workspace) -> None:
    """Compute every message below the root."""
    work, table, root = space.work, space.table, ops[len(ops) - 1]
    taken, exponents, rows = space.exponents[0], space.exponents[1], root[PATTERNS]
    for row in range(rows if space.rescale[0] else 0):
        exponents[row] = 0.0
    for row in range(space.offsets.size):
        space.offsets[row] = 0.0
    for number in range(len(ops) - 1):
        op = ops[number]
        if op[KIND] == LOOKUP:
            look_up(work, op, theta)
        elif op[KIND] == DENSITY:
            leaves, values = ops[number - op[INDEX] : number], space.values
            normal.densities(
                leaves, op, theta, values, space.inverses, space.tile, work, space.offsets
            )
        elif op[KIND] == EDGE:
            below = ops[number - 1]
            inputs, outputs = width_of(below[STATES]), width_of(op[STATES])
            pad_table(theta, op[TABLE], below[STATES], op[STATES], table)
            project(work, below[VALUES], inputs, table, work, op[VALUES], outputs, op[PATTERNS])
        elif op[KIND] == PRODUCT and space.rescale[0] and op[SPAN] > SAFE_SPAN:
            multiply_rescaled(work, index, op, table, taken)
            for row in range(rows):
                exponents[row] += at(taken, at(ids, op[SOURCE] * rows + row))
        elif op[KIND] == PRODUCT:
            multiply(work, index, op)
    clear(space.prior, as_int(0), space.prior.size)
    for state in range(root[STATES]):
        space.prior[0, state] = theta[root[TABLE] + state] if root[TABLE] >= 0 else 1.0


@inner
def _score_batch(root: Ints, index: Ids, space: Workspace, first: int) -> bool:
    """The root's product and the likelihoods, for the batch of rows from `first` on.

    Returns False, and turns rescaling on, if the pass must be redone with it.
    """
    work, batch, prior = space.work, space.batch, space.prior
    likelihood, logs, taken = space.rows[0], space.rows[1], space.exponents[0]
    rows = batch[PATTERNS] = min(likelihood.size, root[PATTERNS] - first)
    batch[INDEX] = root[INDEX] + first * root[FACTORS]
    if space.rescale[0]:
        multiply_rescaled(work, index, batch, space.table, taken)
    else:
        multiply(work, index, batch)
    width, place, leading = width_of(root[STATES]), root[VALUES], load(prior, 0)
    if width == LANES:
        for row in range(rows):
            likelihood[row] = total(load(work, place + row * LANES) * leading)
    else:
        for row in range(rows):
            value = load(work, place) * leading + load(work, place + LANES) * load(prior, LANES)
            for lane in range(2 * LANES, width, LANES):
                value = value + load(work, place + lane) * load(prior, lane)
            likelihood[row] = total(value)
            place += width
    for row in range(rows, width_of(rows)):
        likelihood[row] = 1.0
    least = splat(-1.0)
    for row in range(0, rows, LANES):
        value = load(likelihood, row)
        least = larger(least, splat(0.0) - value)
        store(logs, row, log(value))
    if space.rescale[0]:
        for row in range(rows):
            logs[row] += LN2 * (taken[row] + space.exponents[1, first + row])
    elif -largest(least) < SAFE_LIKELIHOOD:
        space.rescale[0] = 1
        return False
    for row in range(rows if space.offsets.size else 0):
        logs[row] += space.offsets[first + row]
    return True


@inner
def _weigh_batch(weights: Floats, space: Workspace, first: int) -> float:
    """Turn the batch's products into expected counts, and return its log-likelihood."""
    work, batch, share, logs = space.work, space.batch, space.rows[0], space.rows[1]
    width, log_likelihood = width_of(batch[STATES]), 0.0
    for row in range(batch[PATTERNS]):
        log_likelihood += at(weights, first + row) * logs[row]
        share[row] = at(weights, first + row) / share[row]
    for lane in range(0, width, LANES):
        prior, mass, place = load(space.prior, lane), splat(0.0), batch[VALUES] + lane
        for row in range(batch[PATTERNS]):
            value = load(work, place) * prior * splat(at(share, row))
            store(work, place, value)
            mass = mass + value
            place += width
        store(space.prior, width + lane, load(space.prior, width + lane) + mass)
    return log_likelihood


@inner
def _downward_pass(ops: Ints, index: Ids, theta: Floats, space: Workspace, counts: Floats) -> None:
    work, root = space.work, ops[len(ops) - 1]
    for state in range(root[STATES] if root[TABLE] >= 0 else 0):
        counts[root[TABLE] + state] = space.prior[1, state]
    for number in range(len(ops) - 2, -1, -1):
        op = ops[number]
        if op[KIND] == PRODUCT:
            scatter_counts(work, index, op, space.shift)
        elif op[KIND] == EDGE:
            edge_counts(work, space.table, space.shift, op, ops[number - 1], theta, counts)
        elif op[KIND] == DENSITY:
            leaves, matrix = ops[number - op[INDEX] : number], space.inverses[theta.size :]
            weights = work[op[VALUES] + space.shift :]
            normal.count(leaves, op, theta, space.values, matrix, space.tile, weights, counts)
        elif op[KIND] == LOOKUP:
            above, width, start = op[STATES], width_of(op[STATES]), op[VALUES] + space.shift
            for k in range(above):
                for code in range(op[PATTERNS] - 1):
                    counts[op[TABLE] + code * above + k] = at(work, start + code * width + k)


@in_place
def e_step(
    ops: Ints2,
    index: Ids1,
    ids: Ids2,
    weights: Floats1,
    theta: Floats1,
    space: Workspace,
    counts: Floats1,
) -> float:
    """Write each parameter's expected count, and return the log-likelihood."""
    root = ops[len(ops) - 1]
    log_likelihood, first = 0.0, as_int(0)
    while first < weights.size:
        if first == 0:
            _upward_pass(ops, index, ids, theta, space)
            for number in range(len(ops) - 1):
                op = ops[number]
                if op[TABLE] >= 0 or op[NODE] < 0:
                    clear(space.work, op[VALUES] + space.shift, op[PATTERNS] * width_of(op[STATES]))
        if _score_batch(root, index, space, first):
            log_likelihood += _weigh_batch(weights, space, first)
            scatter_counts(space.work, index, space.batch, space.shift)
            first += space.batch[PATTERNS]
        else:
            log_likelihood, first = 0.0, 0
    _downward_pass(ops, index, theta, space, counts)
    return log_likelihood


@kernel
def messages(
    ops: Ints2, index: Ids1, ids: Ids2, evidence: Floats1, values: Floats2, theta: Floats1
) -> tuple[Floats, Floats]:
    """The workspace after the upward pass, and each row's log-likelihood."""
    rows = ids.shape[1]
    space = workspace(ops, evidence, values, theta.size, rows)
    done = False
    while not done:
        _upward_pass(ops, index, ids, theta, space)
        done = _score_batch(ops[len(ops) - 1], index, space, as_int(0))
    return space.work, space.rows[1][:rows]
