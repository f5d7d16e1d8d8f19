"""One operation of a circuit, upwards or downwards, over all its patterns."""

import numpy as np

from latentree.arrays import Floats, Ids, Ints
from latentree.model.inference.kernels.layout import (
    FACTORS,
    FREE_FACTORS,
    INDEX,
    KIND,
    NODE,
    PATTERNS,
    PRODUCT,
    STATES,
    TABLE,
    VALUES,
)
from latentree.model.inference.kernels.simd import (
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
    width_of,
)
from latentree.runtime.jit import as_int, inlined, inner

TINY = 1e-300  # keeps 0 / 0 at 0 in the padding
LN2 = float(np.log(2))

Four = tuple[Vector, Vector, Vector, Vector]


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
def multiply(work: Floats, index: Ids, op: Ints) -> None:
    factors, width = op[FACTORS], width_of(op[STATES])
    if factors == 2 and width == LANES:
        _gather(work, index, op, as_int(2), as_int(LANES))
    elif factors == 3 and width == LANES:
        _gather(work, index, op, as_int(3), as_int(LANES))
    elif factors == 4 and width == LANES:
        _gather(work, index, op, as_int(4), as_int(LANES))
    elif width == LANES:
        _gather(work, index, op, factors, as_int(LANES))
    elif factors == 2:
        _gather(work, index, op, as_int(2), width)
    elif factors == 3:
        _gather(work, index, op, as_int(3), width)
    else:
        for lane in range(0, width, 2 * LANES):  # the last pair may overlap the one before
            _gather_eight(work, index, op, min(lane, width - 2 * LANES), width)


@inner
def multiply_rescaled(work: Floats, index: Ids, op: Ints, powers: Floats, taken: Floats) -> None:
    """A product that cannot underflow: each state keeps its own exponent until the end."""
    factors, width = op[FACTORS], width_of(op[STATES])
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
def scatter_counts(work: Floats, index: Ids, op: Ints, shift: int) -> None:
    """Add a product's expected counts to each of its factors'."""
    free, width = op[FREE_FACTORS], width_of(op[STATES])
    source = op[VALUES] + (shift if op[NODE] < 0 else 0)  # a node's own were written in place
    if free == 1 and width == LANES:
        _scatter(work, index, op, source, shift, as_int(1), as_int(LANES))
    elif free == 2 and width == LANES:
        _scatter(work, index, op, source, shift, as_int(2), as_int(LANES))
    elif free == 3 and width == LANES:
        _scatter(work, index, op, source, shift, as_int(3), as_int(LANES))
    elif free == 4 and width == LANES:
        _scatter(work, index, op, source, shift, as_int(4), as_int(LANES))
    else:
        for lane in range(0, width - LANES, 2 * LANES):
            _scatter_eight(work, index, op, source + lane, shift + lane, width)
        if width % (2 * LANES):
            _scatter(work, index, op, source + width - LANES, shift + width - LANES, free, width)


@inner
def pad_table(theta: Floats, start: int, height: int, width: int, out: Floats) -> None:
    """Copy a [height, width] table to the start of `out`, padded both ways."""
    clear(out, as_int(0), width_of(height) * width_of(width))
    for j in range(height):
        for k in range(width):
            out[np.uint64(j * width_of(width) + k)] = at(theta, start + j * width + k)


@inner
def project(
    source: Floats,
    start: int,
    states: int,
    table: Floats,
    target: Floats,
    out: int,
    outputs: int,
    patterns: int,
    scales: np.bool_,
) -> None:
    """[pattern, state] times [state, output], which replaces the target or `scales` it."""
    if states <= LANES:  # the table's rows fit the registers
        for k in range(0, outputs, LANES):
            t0, t1 = load(table, k), load(table, k + outputs)
            t2, t3 = load(table, k + 2 * outputs), load(table, k + 3 * outputs)
            read, write = start, out + k
            for _ in range(patterns):
                value = t0 * splat(at(source, read)) + t1 * splat(at(source, read + 1))
                if states > 2:
                    value = value + t2 * splat(at(source, read + 2))
                    value = value + t3 * splat(at(source, read + 3))
                store(target, write, value * load(target, write) if scales else value)
                read, write = read + LANES, write + outputs
        return
    # Four patterns by two vectors: eight sums are under way at once, as the processor needs.
    inputs, last, p = width_of(states), patterns - 1, 0
    while p < patterns:  # the last ones may be the same pattern
        rows = p, min(p + 1, last), min(p + 2, last), min(p + 3, last)
        k = 0
        while k < outputs:
            a = b = c = d = e = f = g = h = splat(0.0)
            is_pair = k + LANES < outputs
            for j in range(states if is_pair else 0):
                low, high = load(table, j * outputs + k), load(table, j * outputs + k + LANES)
                own = splat(at(source, start + rows[0] * inputs + j))
                a, e = a + low * own, e + high * own
                own = splat(at(source, start + rows[1] * inputs + j))
                b, f = b + low * own, f + high * own
                own = splat(at(source, start + rows[2] * inputs + j))
                c, g = c + low * own, g + high * own
                own = splat(at(source, start + rows[3] * inputs + j))
                d, h = d + low * own, h + high * own
            for j in range(0 if is_pair else states):
                low = load(table, j * outputs + k)
                a = a + low * splat(at(source, start + rows[0] * inputs + j))
                b = b + low * splat(at(source, start + rows[1] * inputs + j))
                c = c + low * splat(at(source, start + rows[2] * inputs + j))
                d = d + low * splat(at(source, start + rows[3] * inputs + j))
            _write_four(target, out + k, rows, outputs, (a, b, c, d), scales)
            if is_pair:
                _write_four(target, out + k + LANES, rows, outputs, (e, f, g, h), scales)
            k += 2 * LANES
        p += 4


@inlined
def _write_four(
    target: Floats, start: int, rows: tuple[int, ...], width: int, values: Four, scales: np.bool_
) -> None:
    p, q = start + rows[0] * width, start + rows[1] * width
    r, s = start + rows[2] * width, start + rows[3] * width
    a, b, c, d = values
    if scales:
        a, b = a * load(target, p), b * load(target, q)
        c, d = c * load(target, r), d * load(target, s)
    store(target, p, a)
    store(target, q, b)
    store(target, r, c)
    store(target, s, d)


@inlined
def four_zeros() -> Four:
    return splat(0.0), splat(0.0), splat(0.0), splat(0.0)


@inlined
def add_outer(sums: Four, value: Vector, numbers: Floats, start: int) -> Four:
    """The sums, plus `value` times each of four numbers."""
    return (
        sums[0] + value * splat(at(numbers, start)),
        sums[1] + value * splat(at(numbers, start + 1)),
        sums[2] + value * splat(at(numbers, start + 2)),
        sums[3] + value * splat(at(numbers, start + 3)),
    )


@inlined
def store_rows(target: Floats, start: int, width: int, values: Four) -> None:
    _write_four(target, start, (0, 1, 2, 3), width, values, np.bool_(False))


@inlined
def _ratio(work: Floats, place: int, shift: int, turn: int) -> Vector:
    """A message's expected count over its value, which it replaces in the first turn."""
    ratio = load(work, place)
    if turn == 0:
        ratio = load(work, place + shift) / (ratio + splat(TINY))
        store(work, place, ratio)
    return ratio


@inner
def edge_counts(
    work: Floats, table: Floats, shift: int, op: Ints, below: Ints, theta: Floats, counts: Floats
) -> None:
    """Add to an edge's expected counts, and leave its input's in place of that input."""
    own, above, patterns = below[STATES], op[STATES], op[PATTERNS]
    inputs, outputs = width_of(own), width_of(above)
    source, ratios = below[VALUES], op[VALUES]
    sums = inputs * outputs
    for k in range(0, outputs, 2 * LANES):
        for j in range(0, inputs, LANES):
            low = high = four_zeros()
            read, place, is_pair = source + j, ratios + k, k + LANES < outputs
            for _ in range(patterns if is_pair else 0):
                one, other = _ratio(work, place, shift, j), _ratio(work, place + LANES, shift, j)
                low, high = add_outer(low, one, work, read), add_outer(high, other, work, read)
                read, place = read + inputs, place + outputs
            for _ in range(0 if is_pair else patterns):
                low = add_outer(low, _ratio(work, place, shift, j), work, read)
                read, place = read + inputs, place + outputs
            store_rows(table, sums + j * outputs + k, outputs, low)
            if is_pair:
                store_rows(table, sums + j * outputs + k + LANES, outputs, high)
    clear(table, as_int(0), sums)
    for j in range(own):
        for k in range(above):
            cell = op[TABLE] + j * above + k
            counts[np.uint64(cell)] += at(theta, cell) * at(table, sums + j * outputs + k)
            table[np.uint64(k * inputs + j)] = at(theta, cell)
    if below[KIND] == PRODUCT:
        project(work, ratios, above, table, work, source, inputs, patterns, np.bool_(True))


@inner
def look_up(work: Floats, op: Ints, theta: Floats) -> None:
    above, width, missing = op[STATES], width_of(op[STATES]), op[PATTERNS] - 1
    clear(work, op[VALUES], op[PATTERNS] * width)
    for k in range(above):
        for code in range(missing):
            work[op[VALUES] + code * width + k] = at(theta, op[TABLE] + code * above + k)
        work[op[VALUES] + missing * width + k] = 1.0
