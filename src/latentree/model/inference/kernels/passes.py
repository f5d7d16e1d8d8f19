"""The E step on a circuit: messages go up, expected counts come down."""

from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats, Floats1, Floats2, Ids, Ids1, Ids2, Ints, Ints1, Ints2
from latentree.model.inference.kernels import normal
from latentree.model.inference.kernels.layout import (
    ANY_SPAN,
    BATCH_ROWS,
    CONSTANT,
    DENSITY,
    EDGE,
    FACTORS,
    FIELDS,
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
    STREAMED,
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
    exponent,
    half_sums,
    larger,
    largest,
    load,
    mantissa,
    pair_sums,
    splat,
    store,
    total,
    width_of,
)
from latentree.runtime.jit import as_int, in_place, inner, kernel

# Every factor is at most 1. So while each row's likelihood stays above this, whatever
# underflowed on the way was negligible. Below it, wide products are redone with exponents apart.
SAFE_LIKELIHOOD = 1e-200


class Workspace(NamedTuple):
    """One thread's memory for one circuit."""

    work: Floats1  # messages, then, `shift` further on, their expected counts
    shift: int
    table: Floats1  # one edge's table and counts, padded
    prior: Floats2  # [2, padded state]: the root's table, and its expected counts
    batch: Ints2  # the streamed operations, narrowed to the rows in hand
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
    shift = root[VALUES] + width_of(batch_rows) * width_of(root[STATES])
    width = size = streamed = 0
    for number in range(len(ops)):
        size = max(size, ops[number, INDEX] * (ops[number, KIND] == LEAF))
        width = max(width, width_of(ops[number, STATES]))
        streamed += ops[number, STREAMED]
    work = np.empty(shift + root[VALUES], np.float64)
    for position in range(evidence.size):
        work[position] = evidence[position]
    batch, rescale = np.empty((streamed, FIELDS), np.int64), np.empty(1, np.int64)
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
def _begin(ops: Ints, theta: Floats, space: Workspace) -> None:
    """Make ready for the first batch of rows."""
    root, batch, count = ops[len(ops) - 1], space.batch, 0
    for row in range(root[PATTERNS] if space.rescale[0] else 0):
        space.exponents[1, row] = 0.0
    for row in range(space.offsets.size):
        space.offsets[row] = 0.0
    clear(space.prior, as_int(0), space.prior.size)
    for state in range(root[STATES]):
        space.prior[0, state] = theta[root[TABLE] + state] if root[TABLE] >= 0 else 1.0
    for number in range(len(ops)):
        if ops[number, STREAMED]:
            for field in range(FIELDS):
                batch[count, field] = ops[number, field]
            batch[count, STREAMED] = batch[count, PATTERNS] = 0
            count += 1
    batch[count - 1, SPAN] = ANY_SPAN  # fixed evidence may be of any size


@inner
def _next_batch(batch: Ints, rows: int) -> None:
    for number in range(len(batch)):
        op = batch[number]
        op[INDEX] += op[PATTERNS] * op[FACTORS]
        op[VALUES] += op[PATTERNS] * width_of(op[STATES]) * (op[KIND] == CONSTANT)
        op[PATTERNS] = rows


@inner
def _send_up(ops: Ints, index: Ids, ids: Ids, theta: Floats, space: Workspace, first: int) -> None:
    """Compute a batch's messages, from row `first` on, or else those that are not streamed."""
    work, table, rows = space.work, space.table, ops[len(ops) - 1, PATTERNS]
    taken, exponents = space.exponents[0], space.exponents[1]
    for number in range(len(ops)):
        op = ops[number]
        if op[STREAMED]:
            continue
        if op[KIND] == LOOKUP:
            look_up(work, op, theta)
        elif op[KIND] == DENSITY:
            leaves, values = ops[number - op[INDEX] : number], space.values
            normal.densities(
                leaves, op, theta, values, space.inverses, space.tile, work, space.offsets
            )
        elif op[KIND] == EDGE:
            start, states = ops[number - 1, VALUES], ops[number - 1, STATES]
            out, outputs, scales = op[VALUES], width_of(op[STATES]), np.bool_(False)
            pad_table(theta, op[TABLE], states, op[STATES], table)
            project(work, start, states, table, work, out, outputs, op[PATTERNS], scales)
        elif op[KIND] == PRODUCT and space.rescale[0] and op[SPAN] > SAFE_SPAN:
            multiply_rescaled(work, index, op, table, taken)
            for row in range(rows):
                exponents[first + row] += at(taken, at(ids, op[SOURCE] * ids.shape[1] + row))
        elif op[KIND] == PRODUCT:
            multiply(work, index, op)


@inner
def _score_batch(space: Workspace) -> bool:
    """The likelihoods of the rows in hand, from the root's product.

    Returns False, and turns rescaling on, if the pass must be redone with it.
    """
    work, root, prior = space.work, space.batch[-1], space.prior
    likelihood = space.rows[0]
    rows, width, place = root[PATTERNS], width_of(root[STATES]), root[VALUES]
    for spare in range(place + rows * width, place + width_of(rows) * width, LANES):
        store(work, spare, splat(1.0))
    least = splat(-1.0)
    for row in range(0, rows, LANES):
        a = b = c = d = splat(0.0)
        lane = 0
        while lane < width:
            own, read = load(prior, lane), place + lane
            a, b = a + load(work, read) * own, b + load(work, read + width) * own
            c, d = c + load(work, read + 2 * width) * own, d + load(work, read + 3 * width) * own
            lane += LANES
        value = half_sums(pair_sums(a, b), pair_sums(c, d))
        least = larger(least, splat(0.0) - value)
        store(likelihood, row, value)
        place += LANES * width
    if -largest(least) < SAFE_LIKELIHOOD and not space.rescale[0]:
        space.rescale[0] = 1
        return False
    return True


@inner
def _take_logs(space: Workspace, first: int) -> None:
    likelihood, logs, rows = space.rows[0], space.rows[1], space.batch[-1, PATTERNS]
    for row in range(0, rows, LANES):
        store(logs, row, log(load(likelihood, row)))
    for row in range(rows if space.rescale[0] else 0):
        logs[row] += LN2 * space.exponents[1, first + row]
    for row in range(rows if space.offsets.size else 0):
        logs[row] += space.offsets[first + row]


@inner
def _log_likelihood(weights: Floats, space: Workspace, first: int) -> float:
    """Of the rows in hand. Where they weigh the same, one logarithm of their product will do."""
    rows, weight, result = space.batch[-1, PATTERNS], weights[first], 0.0
    if rows == BATCH_ROWS and not (space.rescale[0] or space.offsets.size):
        product, power, uneven = splat(1.0), splat(0.0), 0
        for row in range(BATCH_ROWS):
            uneven += at(weights, first + row) != weight
        if not uneven:
            for row in range(0, BATCH_ROWS, LANES):
                value = load(space.rows, row)
                product, power = product * mantissa(value), power + exponent(value)
            return float(weight * total(log(product) + power * splat(LN2)))
    _take_logs(space, first)
    for row in range(rows):
        result += at(weights, first + row) * at(space.rows[1], row)
    return result


@inner
def _weigh_batch(weights: Floats, space: Workspace, first: int) -> None:
    """Turn the root's products into expected counts."""
    work, root, share = space.work, space.batch[-1], space.rows[0]
    rows, width = root[PATTERNS], width_of(root[STATES])
    whole = rows - rows % LANES
    for row in range(0, whole, LANES):
        store(share, row, load(weights, first + row) / load(share, row))
    for row in range(whole, width_of(rows)):
        share[row] = at(weights, first + row) / share[row] if row < rows else 0.0
    for lane in range(0, width, LANES):
        prior, place = load(space.prior, lane), root[VALUES] + lane
        even = odd = splat(0.0)
        for row in range(0, rows, 2):
            one = load(work, place) * prior * splat(at(share, row))
            other = load(work, place + width) * prior * splat(at(share, row + 1))
            store(work, place, one)
            store(work, place + width, other)
            even, odd, place = even + one, odd + other, place + 2 * width
        store(space.prior, width + lane, load(space.prior, width + lane) + even + odd)


@inner
def _clear_counts(ops: Ints, space: Workspace) -> None:
    for number in range(len(ops) - 1):
        op = ops[number]
        if (op[TABLE] >= 0 or op[NODE] < 0) and not op[STREAMED]:
            clear(space.work, op[VALUES] + space.shift, op[PATTERNS] * width_of(op[STATES]))


@inner
def _send_down(ops: Ints, index: Ids, theta: Floats, space: Workspace, counts: Floats) -> None:
    work = space.work
    for number in range(len(ops) - 1, -1, -1):
        op = ops[number]
        if op[STREAMED]:
            continue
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
    root, batch = ops[len(ops) - 1], space.batch
    log_likelihood, first = 0.0, as_int(0)
    while first < weights.size:
        if first == 0:
            for place in range(counts.size):
                counts[place] = 0.0
            _begin(ops, theta, space)
            _send_up(ops, index, ids, theta, space, first)
            _clear_counts(ops, space)
        rows = min(space.rows.shape[1], weights.size - first)
        _next_batch(batch, rows)
        _send_up(batch, index, ids, theta, space, first)
        if _score_batch(space):
            log_likelihood += _log_likelihood(weights, space, first)
            _weigh_batch(weights, space, first)
            _clear_counts(batch, space)
            _send_down(batch, index, theta, space, counts)
            first += rows
        else:
            log_likelihood, first = 0.0, 0
    for state in range(root[STATES] if root[TABLE] >= 0 else 0):
        counts[root[TABLE] + state] = space.prior[1, state]
    _send_down(ops, index, theta, space, counts)
    return log_likelihood


@kernel
def messages(
    ops: Ints2, index: Ids1, ids: Ids2, evidence: Floats1, values: Floats2, theta: Floats1
) -> tuple[Floats, Floats]:
    """The workspace after the upward pass, and each row's log-likelihood.

    Only the root may be streamed.
    """
    rows, first, done = ids.shape[1], as_int(0), False
    space = workspace(ops, evidence, values, theta.size, rows)
    while not done:
        _begin(ops, theta, space)
        _send_up(ops, index, ids, theta, space, first)
        _next_batch(space.batch, rows)
        _send_up(space.batch, index, ids, theta, space, first)
        done = _score_batch(space)
    _take_logs(space, first)
    return space.work, space.rows[1][:rows]
