"""The E step on a circuit: messages go up, expected counts come down."""

from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats, Ids, Ints
from latentree.tree.kernels.jit import allocating, inlined, inner, kernel, plain
from latentree.tree.kernels.layout import (
    EDGE,
    FACTORS,
    FREE_FACTORS,
    INDEX,
    KIND,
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
    padded,
)
from latentree.tree.kernels.simd import (
    LANES,
    Vector,
    at,
    exponent,
    larger,
    largest,
    load,
    mantissa,
    power_of_two,
    splat,
    store,
    total,
)

TINY = 1e-300  # keeps 0 / 0 at 0 in the padding
# Every factor is at most 1. So while each row's likelihood stays above this, whatever
# underflowed on the way was negligible. Below it, wide products are redone with exponents apart.
SAFE_LIKELIHOOD = 1e-200
BLOCK_ROWS = 128  # the root takes rows this many at a time, so that they stay in the nearest cache
LN2 = float(np.log(2))


class Workspace(NamedTuple):
    """One thread's memory for one circuit."""

    work: Floats  # messages, then, `shift` further on, their expected counts
    shift: int
    table: Floats  # one edge's table and counts, padded
    prior: Floats  # [2, padded state]: the root's table, and its expected counts
    block: Ints  # the root's operation, narrowed to the rows in hand
    rows: Floats  # [2, row in hand]: likelihood, and its logarithm
    rescale: Ints  # [1]: whether wide products keep their exponents apart
    exponents: Floats  # [2, row]: taken out of one product's patterns, and out of each row in all


@allocating
def workspace(ops: Ints, evidence: Floats, block_rows: int) -> Workspace:
    root = ops[len(ops) - 1]
    shift = root[VALUES] + block_rows * padded(root[STATES])
    width = 0
    for number in range(len(ops)):
        width = max(width, padded(ops[number, STATES]))
    work = np.empty(shift + root[VALUES], np.float64)
    for position in range(evidence.size):
        work[position] = evidence[position]
    block, rescale = np.empty(root.size, np.int64), np.empty(1, np.int64)
    for field in range(root.size):
        block[field] = root[field]
    rescale[0] = 0
    return Workspace(
        work,
        shift,
        np.empty(2 * width * width, np.float64),
        np.empty((2, padded(root[STATES])), np.float64),
        block,
        np.empty((2, padded(block_rows)), np.float64),
        rescale,
        np.empty((2, root[PATTERNS]), np.float64),
    )


@inlined
def log(x: Vector) -> Vector:
    """Natural logarithm of positive normal numbers, by the series for atanh."""
    power = exponent(x * splat(np.sqrt(2.0)))
    reduced = x * power_of_two(splat(0.0) - power)
    z = (reduced - splat(1.0)) / (reduced + splat(1.0))
    square = z * z
    fourth = square * square
    odd, even = splat(2 / 19), splat(2 / 17)
    for degree in (13, 9, 5, 1):
        odd = odd * fourth + splat(2 / (degree + 2))
        even = even * fourth + splat(2 / degree)
    return z * (even + odd * square) + power * splat(LN2)


@inlined
def clear(array: Floats, start: int, size: int) -> None:
    for position in range(start, start + size, LANES):
        store(array, position, splat(0.0))


@inlined
def _gather(work: Floats, index: Ids, op: Ints, factors: int, width: int) -> None:
    out, entry = op[VALUES], op[INDEX]
    for _ in range(op[PATTERNS]):
        for lane in range(0, width, LANES):
            value = load(work, at(index, entry) + lane)
            for factor in range(1, factors):
                value = value * load(work, at(index, entry + factor) + lane)
            store(work, out + lane, value)
        out += width
        entry += factors


@inlined
def _gather_eight(work: Floats, index: Ids, op: Ints, lane: int, width: int) -> None:
    out, entry, factors = op[VALUES] + lane, op[INDEX], op[FACTORS]
    for _ in range(op[PATTERNS]):
        low = high = splat(1.0)
        for factor in range(factors):
            source = at(index, entry + factor) + lane
            low, high = low * load(work, source), high * load(work, source + LANES)
        store(work, out, low)
        store(work, out + LANES, high)
        out += width
        entry += factors


@inner
def _multiply(work: Floats, index: Ids, op: Ints) -> None:
    factors, width = op[FACTORS], padded(op[STATES])
    if factors == 2 and width == LANES:
        _gather(work, index, op, plain(2), plain(LANES))
    elif factors == 3 and width == LANES:
        _gather(work, index, op, plain(3), plain(LANES))
    elif width == LANES:
        _gather(work, index, op, factors, plain(LANES))
    elif factors == 2:
        _gather(work, index, op, plain(2), width)
    elif factors == 3:
        _gather(work, index, op, plain(3), width)
    else:
        for lane in range(0, width, 2 * LANES):  # the last pair may overlap the one before
            _gather_eight(work, index, op, min(lane, width - 2 * LANES), width)


@inner
def _multiply_rescaled(work: Floats, index: Ids, op: Ints, powers: Floats, taken: Floats) -> None:
    """A product that cannot underflow: each state keeps its own exponent until the end."""
    factors, width = op[FACTORS], padded(op[STATES])
    for p in range(op[PATTERNS]):
        out, entry = op[VALUES] + p * width, op[INDEX] + p * factors
        top = splat(-np.inf)
        for lane in range(0, width, LANES):
            value, power = splat(1.0), splat(0.0)
            for factor in range(factors):
                value = value * load(work, at(index, entry + factor) + lane)
                value, power = mantissa(value), power + exponent(value)
            store(work, out + lane, value)
            store(powers, lane, power)
            top = larger(top, power)
        taken[p] = largest(top)
        for lane in range(0, width, LANES):
            scale = power_of_two(load(powers, lane) - splat(taken[p]))
            store(work, out + lane, load(work, out + lane) * scale)
        for state in range(op[STATES], width):
            work[out + state] = 0.0


@inlined
def _scatter(
    work: Floats, index: Ids, op: Ints, source: int, shift: int, free: int, width: int
) -> None:
    entry, factors = op[INDEX], op[FACTORS]
    for _ in range(op[PATTERNS]):
        value = load(work, source)
        for factor in range(free):
            target = at(index, entry + factor) + shift
            store(work, target, load(work, target) + value)
        source += width
        entry += factors


@inlined
def _scatter_eight(work: Floats, index: Ids, op: Ints, source: int, shift: int, width: int) -> None:
    entry, factors, free = op[INDEX], op[FACTORS], op[FREE_FACTORS]
    for _ in range(op[PATTERNS]):
        low, high = load(work, source), load(work, source + LANES)
        for factor in range(free):
            target = at(index, entry + factor) + shift
            store(work, target, load(work, target) + low)
            store(work, target + LANES, load(work, target + LANES) + high)
        source += width
        entry += factors


@inner
def _share(work: Floats, index: Ids, op: Ints, shift: int) -> None:
    """Add a product's expected counts to each of its factors'."""
    free, width = op[FREE_FACTORS], padded(op[STATES])
    source = op[VALUES] + (shift if op[NODE] < 0 else 0)  # a node's own were written in place
    if free == 1 and width == LANES:
        _scatter(work, index, op, source, shift, plain(1), plain(LANES))
    elif free == 2 and width == LANES:
        _scatter(work, index, op, source, shift, plain(2), plain(LANES))
    elif free == 3 and width == LANES:
        _scatter(work, index, op, source, shift, plain(3), plain(LANES))
    else:
        for lane in range(0, width - LANES, 2 * LANES):
            _scatter_eight(work, index, op, source + lane, shift + lane, width)
        if width % (2 * LANES):
            _scatter(work, index, op, source + width - LANES, shift + width - LANES, free, width)


@inner
def pad_table(theta: Floats, start: int, height: int, width: int, out: Floats) -> None:
    """Copy a [height, width] table to the start of `out`, padded both ways."""
    clear(out, plain(0), padded(height) * padded(width))
    for j in range(height):
        for k in range(width):
            out[j * padded(width) + k] = theta[start + j * width + k]


@inner
def project(
    source: Floats,
    start: int,
    inputs: int,
    table: Floats,
    target: Floats,
    out: int,
    outputs: int,
    patterns: int,
) -> None:
    """[pattern, input] times [input, output], one 4 x 4 tile of the table at a time."""
    for k in range(0, outputs, LANES):
        for j in range(0, inputs, LANES):
            corner = j * outputs + k
            t0, t1 = load(table, corner), load(table, corner + outputs)
            t2, t3 = load(table, corner + 2 * outputs), load(table, corner + 3 * outputs)
            read, write = start + j, out + k
            for _ in range(patterns):
                value = t0 * splat(at(source, read)) + t1 * splat(at(source, read + 1))
                value = value + t2 * splat(at(source, read + 2)) + t3 * splat(at(source, read + 3))
                if j > 0:
                    value = value + load(target, write)
                store(target, write, value)
                read += inputs
                write += outputs


@inner
def _descend(space: Workspace, op: Ints, below: Ints, theta: Floats, counts: Floats) -> None:
    """Collect an edge's expected counts, and leave its input's in place of that input."""
    work, table = space.work, space.table
    own, above, patterns = below[STATES], op[STATES], op[PATTERNS]
    inputs, outputs = padded(own), padded(above)
    source, ratios = below[VALUES], op[VALUES]
    sums = inputs * outputs
    for k in range(0, outputs, LANES):
        for j in range(0, inputs, LANES):
            c0 = c1 = c2 = c3 = splat(0.0)
            read, place = source + j, ratios + k
            for _ in range(patterns):
                ratio = load(work, place)
                if j == 0:
                    ratio = load(work, place + space.shift) / (ratio + splat(TINY))
                    store(work, place, ratio)
                c0 = c0 + ratio * splat(at(work, read))
                c1 = c1 + ratio * splat(at(work, read + 1))
                c2 = c2 + ratio * splat(at(work, read + 2))
                c3 = c3 + ratio * splat(at(work, read + 3))
                read += inputs
                place += outputs
            corner = sums + j * outputs + k
            store(table, corner, c0)
            store(table, corner + outputs, c1)
            store(table, corner + 2 * outputs, c2)
            store(table, corner + 3 * outputs, c3)
    clear(table, plain(0), sums)
    for j in range(own):
        for k in range(above):
            cell = op[TABLE] + j * above + k
            counts[cell] = theta[cell] * table[sums + j * outputs + k]
            table[k * inputs + j] = theta[cell]
    if below[KIND] != PRODUCT:
        return
    for j in range(0, inputs, LANES):
        t0, t1 = load(table, j), load(table, j + inputs)
        t2, t3 = load(table, j + 2 * inputs), load(table, j + 3 * inputs)
        read, write = ratios, source + j
        for _ in range(patterns):
            value = t0 * splat(at(work, read)) + t1 * splat(at(work, read + 1))
            value = value + t2 * splat(at(work, read + 2)) + t3 * splat(at(work, read + 3))
            for k in range(LANES, above):
                value = value + load(table, j + k * inputs) * splat(at(work, read + k))
            store(work, write, value * load(work, write))
            read += outputs
            write += inputs


@inner
def _look_up(work: Floats, op: Ints, theta: Floats) -> None:
    above, width, missing = op[STATES], padded(op[STATES]), op[PATTERNS] - 1
    clear(work, op[VALUES], op[PATTERNS] * width)
    for k in range(above):
        for code in range(missing):
            work[op[VALUES] + code * width + k] = at(theta, op[TABLE] + code * above + k)
        work[op[VALUES] + missing * width + k] = 1.0


@inner
def _send_up(ops: Ints, index: Ids, ids: Ids, theta: Floats, space: Workspace) -> None:
    """Compute every message below the root."""
    work, table, root = space.work, space.table, ops[len(ops) - 1]
    taken, exponents, rows = space.exponents[0], space.exponents[1], root[PATTERNS]
    for row in range(rows if space.rescale[0] else 0):
        exponents[row] = 0.0
    for number in range(len(ops) - 1):
        op = ops[number]
        if op[KIND] == LOOKUP:
            _look_up(work, op, theta)
        elif op[KIND] == EDGE:
            below = ops[number - 1]
            inputs, outputs = padded(below[STATES]), padded(op[STATES])
            pad_table(theta, op[TABLE], below[STATES], op[STATES], table)
            project(work, below[VALUES], inputs, table, work, op[VALUES], outputs, op[PATTERNS])
        elif op[KIND] == PRODUCT and space.rescale[0] and op[SPAN] > SAFE_SPAN:
            _multiply_rescaled(work, index, op, table, taken)
            for row in range(rows):
                exponents[row] += at(taken, at(ids, op[SOURCE] * rows + row))
        elif op[KIND] == PRODUCT:
            _multiply(work, index, op)
    clear(space.prior, plain(0), space.prior.size)
    for state in range(root[STATES]):
        space.prior[0, state] = theta[root[TABLE] + state] if root[TABLE] >= 0 else 1.0


@inner
def _score_block(root: Ints, index: Ids, space: Workspace, first: int) -> bool:
    """The root's product and the likelihoods, for the block of rows from `first` on.

    Returns False, and turns rescaling on, if the pass must be redone with it.
    """
    work, block, prior = space.work, space.block, space.prior
    likelihood, logs, taken = space.rows[0], space.rows[1], space.exponents[0]
    rows = block[PATTERNS] = min(likelihood.size, root[PATTERNS] - first)
    block[INDEX] = root[INDEX] + first * root[FACTORS]
    if space.rescale[0]:
        _multiply_rescaled(work, index, block, space.table, taken)
    else:
        _multiply(work, index, block)
    width, place, leading = padded(root[STATES]), root[VALUES], load(prior, 0)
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
    for row in range(rows, padded(rows)):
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
    return True


@inner
def _weigh_block(weights: Floats, space: Workspace, first: int) -> float:
    """Turn the block's products into expected counts, and return its log-likelihood."""
    work, block, share, logs = space.work, space.block, space.rows[0], space.rows[1]
    width, log_likelihood = padded(block[STATES]), 0.0
    for row in range(block[PATTERNS]):
        log_likelihood += at(weights, first + row) * logs[row]
        share[row] = at(weights, first + row) / share[row]
    for lane in range(0, width, LANES):
        prior, mass, place = load(space.prior, lane), splat(0.0), block[VALUES] + lane
        for row in range(block[PATTERNS]):
            value = load(work, place) * prior * splat(at(share, row))
            store(work, place, value)
            mass = mass + value
            place += width
        store(space.prior, width + lane, load(space.prior, width + lane) + mass)
    return log_likelihood


@inner
def _send_down(ops: Ints, index: Ids, theta: Floats, space: Workspace, counts: Floats) -> None:
    work, root = space.work, ops[len(ops) - 1]
    for state in range(root[STATES] if root[TABLE] >= 0 else 0):
        counts[root[TABLE] + state] = space.prior[1, state]
    for number in range(len(ops) - 2, -1, -1):
        op = ops[number]
        if op[KIND] == PRODUCT:
            _share(work, index, op, space.shift)
        elif op[KIND] == EDGE:
            _descend(space, op, ops[number - 1], theta, counts)
        elif op[KIND] == LOOKUP:
            above, width, start = op[STATES], padded(op[STATES]), op[VALUES] + space.shift
            for k in range(above):
                for code in range(op[PATTERNS] - 1):
                    counts[op[TABLE] + code * above + k] = at(work, start + code * width + k)


@inner
def expect(
    ops: Ints,
    index: Ids,
    ids: Ids,
    weights: Floats,
    theta: Floats,
    space: Workspace,
    counts: Floats,
) -> float:
    """Write each parameter's expected count, and return the log-likelihood."""
    root = ops[len(ops) - 1]
    log_likelihood, first = 0.0, plain(0)
    while first < weights.size:
        if first == 0:
            _send_up(ops, index, ids, theta, space)
            for number in range(len(ops) - 1):
                op = ops[number]
                if op[TABLE] >= 0 or op[NODE] < 0:
                    clear(space.work, op[VALUES] + space.shift, op[PATTERNS] * padded(op[STATES]))
        if _score_block(root, index, space, first):
            log_likelihood += _weigh_block(weights, space, first)
            _share(space.work, index, space.block, space.shift)
            first += space.block[PATTERNS]
        else:
            log_likelihood, first = 0.0, 0
    _send_down(ops, index, theta, space, counts)
    return log_likelihood


@kernel
def messages(
    ops: Ints, index: Ids, ids: Ids, evidence: Floats, theta: Floats
) -> tuple[Floats, Floats]:
    """The workspace after the upward pass, and each row's log-likelihood."""
    rows = ids.shape[1]
    space = workspace(ops, evidence, rows)
    done = False
    while not done:
        _send_up(ops, index, ids, theta, space)
        done = _score_block(ops[len(ops) - 1], index, space, plain(0))
    return space.work, space.rows[1][:rows]
