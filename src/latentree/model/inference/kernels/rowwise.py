"""Per-row operations on beliefs. Arrays are [row or pattern, padded state]."""

import numpy as np

from latentree.arrays import Floats, Floats1, Floats2, Floats3, Ids1, Ints, Ints1
from latentree.model.inference.kernels.layout import BATCH_ROWS, COPIES
from latentree.model.inference.kernels.operations import (
    TINY,
    Four,
    add_outer,
    clear,
    four_zeros,
    pad_table,
    project,
    store_rows,
)
from latentree.model.inference.kernels.simd import (
    LANES,
    Vector,
    at,
    larger,
    load,
    splat,
    store,
    total,
    width_of,
)
from latentree.runtime.jit import as_int, inlined, kernel


@kernel
def scale_and_normalise(values: Floats2, factors: Floats1) -> Floats:
    """Multiply each state by its factor, then make each row sum to 1."""
    out = np.empty(values.shape, np.float64)
    width = values.shape[1]
    padded = np.empty(width, np.float64)
    for state in range(width):
        padded[state] = factors[state] if state < factors.size else 0.0
    for start in range(0, values.size, width):
        mass = splat(0.0)
        for lane in range(0, width, LANES):
            mass = mass + load(values, start + lane) * load(padded, lane)
        scale = splat(1.0 / (total(mass) + TINY))
        for lane in range(0, width, LANES):
            store(out, start + lane, load(values, start + lane) * load(padded, lane) * scale)
    return out


@kernel
def matmul(values: Floats2, table: Floats2) -> Floats:
    """The matrix product of `values` with an unpadded `table`."""
    height, width = table.shape
    inputs, outputs, zero = width_of(height), width_of(width), as_int(0)
    tiles = np.empty(inputs * outputs, np.float64)
    out = np.empty((len(values), outputs), np.float64)
    pad_table(table.reshape(table.size), zero, height, width, tiles)
    source, target = values.reshape(values.size), out.reshape(out.size)
    project(source, zero, height, tiles, target, zero, outputs, len(values), np.bool_(False))
    return out


@kernel
def divide_message(belief: Floats2, message: Floats2, ids: Ids1) -> Floats:
    """Divide each row's belief by the message of its pattern."""
    rows, width = belief.shape
    out = np.empty((rows, width), np.float64)
    for row in range(rows):
        for lane in range(0, width, LANES):
            divisor = load(message, at(ids, row) * width + lane) + splat(TINY)
            store(out, row * width + lane, load(belief, row * width + lane) / divisor)
    return out


@kernel
def carry(belief: Floats2, message: Floats2, table: Floats2, branch: Floats2, ids: Ids1) -> Floats:
    """Move a belief about one latent across an edge, keeping each row's total.

    `table` is [near state, far state], `branch` the evidence beyond the edge for each pattern, and
    `message` that evidence as it arrives at the near latent.
    """
    (near, far), rows, zero = table.shape, len(belief), as_int(0)
    inputs, outputs = width_of(near), width_of(far)
    tiles, ratios = (
        np.empty(inputs * outputs, np.float64),
        np.empty(BATCH_ROWS * inputs, np.float64),
    )
    out = np.empty(rows * outputs, np.float64)
    pad_table(table.reshape(table.size), zero, near, far, tiles)
    for first in range(0, rows, BATCH_ROWS):
        count = min(BATCH_ROWS, rows - first)
        for lane in range(0, inputs, LANES):
            for row in range(count):
                divisor = load(message, at(ids, first + row) * inputs + lane) + splat(TINY)
                ratio = load(belief, (first + row) * inputs + lane) / divisor
                store(ratios, row * inputs + lane, ratio)
        for lane in range(0, outputs, LANES):
            for row in range(first, first + count):
                store(out, row * outputs + lane, load(branch, at(ids, row) * outputs + lane))
        project(ratios, zero, near, tiles, out, first * outputs, outputs, count, np.bool_(True))
    return out.reshape(rows, outputs)


@inlined
def _collect(sums: Floats, group: int) -> Vector:
    """Add up a group's copies, and empty them."""
    value = splat(0.0)
    for copy in range(COPIES):
        value = value + load(sums, (group * COPIES + copy) * LANES)
        store(sums, (group * COPIES + copy) * LANES, splat(0.0))
    return value


@kernel
def column_tally(
    ratio: Floats2,
    weights: Floats1,
    first: Floats2,
    first_ids: Ids1,
    across: int,
    cells: tuple[Ids1, Ints1, Ints1, Ints1],
    columns: Ints1,
) -> tuple[Floats, Ints]:
    """Sum weight * first[a] * ratio[y] over the rows with each code, as [a, code, y].

    An empty `first` is 1 where `a` is the row's id. `cells` is a `CellIndex`. Also returns where
    each column's codes begin, and their number.
    """
    listed, bounds, origins, modes = cells
    (rows, width), is_hard = ratio.shape, first.size == 0
    starts = np.empty(columns.size + 1, np.int64)
    starts[0] = 0
    for place in range(columns.size):
        starts[place + 1] = starts[place] + origins[columns[place] + 1] - origins[columns[place]]
    size, groups = starts[columns.size], across if is_hard else 1
    out, values = np.empty((across, size, width), np.float64), np.empty(rows * LANES, np.float64)
    sums, slots = np.empty((groups + 1) * COPIES * LANES, np.float64), np.empty(rows, np.uint32)
    totals, rest = np.empty(groups * LANES, np.float64), np.empty(groups * LANES, np.float64)
    for row in range(rows):
        slots[row] = (at(first_ids, row) * is_hard * COPIES + (row & COPIES - 1)) * LANES
    clear(sums, as_int(0), sums.size)
    for a in range(1 if is_hard else across):
        for lane in range(0, width, LANES):
            for row in range(rows):
                factor = 1.0 if is_hard else at(first, at(first_ids, row) * first.shape[1] + a)
                value = load(ratio, row * width + lane) * splat(factor * at(weights, row))
                store(values, row * LANES, value)
                store(sums, at(slots, row), load(sums, at(slots, row)) + value)
            for group in range(groups):
                store(totals, group * LANES, _collect(sums, group))
            for place in range(columns.size):
                origin, corner = origins[columns[place]], (a * size + starts[place]) * width + lane
                for group in range(groups):
                    store(rest, group * LANES, load(totals, group * LANES))
                for code in range(starts[place + 1] - starts[place]):
                    for entry in range(bounds[origin + code], bounds[origin + code + 1]):
                        row = at(listed, entry)
                        slot = at(slots, row)
                        store(sums, slot, load(sums, slot) + load(values, row * LANES))
                    for group in range(groups):
                        value = _collect(sums, group)
                        store(out, corner + (group * size + code) * width, value)
                        store(rest, group * LANES, load(rest, group * LANES) - value)
                for group in range(groups):
                    value = larger(load(rest, group * LANES), splat(0.0))
                    store(out, corner + (group * size + modes[columns[place]]) * width, value)
    return out, starts


@kernel
def cross_tally(
    ratio: Floats2,
    weights: Floats1,
    first: Floats2,
    first_ids: Ids1,
    across: int,
    second: Floats2,
    second_ids: Ids1,
) -> Floats:
    """Sum over rows of weight * first[a] * second[b] * ratio[y], as [a, padded b, padded y]."""
    rows, width = ratio.shape
    stride, down = first.shape[1], second.shape[1]
    out = np.empty((across, down, width), np.float64)
    clear(out, as_int(0), out.size)
    for begin in range(0, rows, BATCH_ROWS):  # so that the rows stay in the nearest cache
        end = min(begin + BATCH_ROWS, rows)
        for a in range(0, across, 2):
            for b in range(0, down, LANES):
                for lane in range(0, width, LANES):
                    one = other = four_zeros()
                    for row in range(begin, end):
                        value = load(ratio, row * width + lane) * splat(at(weights, row))
                        own, read = at(first_ids, row) * stride + a, at(second_ids, row) * down + b
                        one = add_outer(one, value * splat(at(first, own)), second, read)
                        other = add_outer(other, value * splat(at(first, own + 1)), second, read)
                    corner = (a * down + b) * width + lane
                    _add_rows(out, corner, width, one)
                    if a + 1 < across:
                        _add_rows(out, corner + down * width, width, other)
    return out


@inlined
def _add_rows(target: Floats, start: int, width: int, values: Four) -> None:
    for row in range(LANES):
        store(target, start + row * width, load(target, start + row * width) + values[row])


@kernel
def gram(first: Floats2, weights: Floats1, second: Floats2) -> Floats:
    """Sum over rows of weight * first[a] * second[b], as [padded a, padded b]."""
    (rows, down), width = first.shape, second.shape[1]
    out = np.empty((down, width), np.float64)
    for a in range(0, down, LANES):
        for lane in range(0, width, LANES):
            sums = four_zeros()
            for row in range(rows):
                value = load(second, row * width + lane) * splat(at(weights, row))
                sums = add_outer(sums, value, first, row * down + a)
            store_rows(out, a * width + lane, width, sums)
    return out


@inlined
def margins(counts: Floats, begin: int, end: int, y: int, left: Floats, right: Floats) -> float:
    """Write the sums of one layer of [a, b, y] counts for each a and each b. Returns its total."""
    mass = 0.0
    for b in range(begin, end):
        right[b] = 0.0
    for a in range(len(counts)):
        left[a] = 0.0
        for b in range(begin, end):
            left[a] += counts[a, b, y]
            right[b] += counts[a, b, y]
        mass += left[a]
    return mass


@kernel
def g_squared(counts: Floats3, begin: int, end: int) -> tuple[float, int]:
    """G-squared for a and b given y, from [a, b, y] counts with b from `begin` up to `end`.

    Also returns the degrees of freedom, leaving out the states that are next to never seen.
    """
    across, _, width = counts.shape
    left, right = np.empty(across, np.float64), np.empty(end, np.float64)
    statistic, freedom = 0.0, 0
    for y in range(width):
        mass, seen_a, seen_b = margins(counts, begin, end, y, left, right), 0, 0
        for a in range(across):
            seen_a += left[a] > 0.5
        for b in range(begin, end):
            seen_b += right[b] > 0.5
            for a in range(across):
                cell = counts[a, b, y]
                if cell > 1e-100:
                    statistic += 2 * cell * np.log(cell / left[a] * mass / right[b])
        freedom += max(seen_a - 1, 0) * max(seen_b - 1, 0)
    return statistic, freedom


@kernel
def g_squared_of_each(counts: Floats3, starts: Ints1) -> tuple[Floats, Ints]:
    """For each column of a `column_tally`, without its missing cells."""
    size = starts.size - 1
    statistics, freedoms = np.empty(size, np.float64), np.empty(size, np.int64)
    for place in range(size):
        statistics[place], freedoms[place] = g_squared(counts, starts[place], starts[place + 1] - 1)
    return statistics, freedoms


@kernel
def trend_squared(
    counts: Floats3, begin: int, end: int, steps_a: int, steps_b: int
) -> tuple[float, int]:
    """As `g_squared`, where the first steps of a, of b or of both are in order: N r^2, or N eta^2.

    A test of all the cells would drown what an ordered column shows in chance.
    """
    across, _, width = counts.shape
    is_turned = steps_b == 0  # then a's steps are scored, and b's answers are the groups
    groups = end - begin if is_turned else steps_a or across
    steps, statistic, freedom = steps_a if is_turned else steps_b, 0.0, 0
    for y in range(width):
        n = total = squares = between = g1 = g2 = cross = 0.0
        seen = 0
        for group in range(groups):
            mass = own = 0.0
            for step in range(steps):
                cell = (
                    counts[step, begin + group, y] if is_turned else counts[group, begin + step, y]
                )
                mass, own, squares = mass + cell, own + cell * step, squares + cell * step * step
            n, total, between = n + mass, total + own, between + own * own / (mass + 1e-100)
            g1, g2, cross = g1 + mass * group, g2 + mass * group * group, cross + own * group
            seen += mass > 0.5
        spread = squares - total * total / (n + 1e-100)
        if seen > 1 and spread > 1e-6:
            if steps_a and steps_b:
                statistic += n * (cross - g1 * total / n) ** 2 / (spread * (g2 - g1 * g1 / n))
                freedom += 1
            else:
                statistic += n * (between - total * total / n) / spread
                freedom += seen - 1
    return statistic, freedom


@kernel
def weighted_sum(belief: Floats2, weights: Floats1) -> Floats:
    """The weighted sum over rows, in an order that no threading library can change."""
    rows, width = belief.shape
    out = np.empty(width, np.float64)
    for lane in range(0, width, LANES):
        mass = splat(0.0)
        for row in range(rows):
            mass = mass + load(belief, row * width + lane) * splat(at(weights, row))
        store(out, lane, mass)
    return out
