"""How well a rule explains the answers, and Metropolis walks among rules.

A rule has one or two axes, and then its softness. An axis holds its terms in rising order, their
weights, and its cuts as places in a grid, each padded with NONE. Its levels lie between the cuts
of the terms' weighted sum, or are the answers of one categorical term. A rule's cells are the
combinations of its axes' levels, and a merging gives them segments.
"""

from typing import NamedTuple

import numpy as np

from latentree.arrays import (
    Bytes,
    Bytes2,
    Floats,
    Floats1,
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    Singles,
    Singles2,
    Singles3,
)
from latentree.runtime.jit import allocating, inner, kernel
from latentree.steering.structures.segmentation.kernels.mergings import (
    Mergings,
    Mergings1,
    Mergings2,
    filter_answers,
    propose_merging,
    renumber,
)

Rules = Mergings
Rules1 = Mergings1
Rules2 = Mergings2

NONE, MAX_TERMS, MAX_CUTS, MAX_LEVELS, MAX_CELLS = -1, 8, 4, 16, 32
WEIGHTS, CUTS = MAX_TERMS, 2 * MAX_TERMS  # where they start in an axis
AXIS = CUTS + MAX_CUTS
SOFTNESS, WIDTH = 2 * AXIS, 2 * AXIS + 1
EVEN, MAX_WEIGHT = 2, 4  # the usual size of a weight, and the largest
GRID, DRAWS = 121, 12  # places for a cut, and random numbers for a step
RULED_OUT = 1e5  # off the log prior, for each segment short of the number asked for


class Space(NamedTuple):
    """All rules, and their log prior. Arrays by [term, place] have a last row for sums."""

    columns: Ints1  # [term]
    values: Singles2  # [term, code]: a standard score or a level, and NaN where there is none
    levels: Ints1  # [term]: 0 unless it is categorical
    thresholds: Floats2  # [term, place]
    places: Ints2  # [term, place]: the one that stands for all that cut the rows alike
    widths: Floats1  # [softness]: of the zone around a cut where a row may go either way
    stray: float
    term_prior: Floats1  # [term]
    place_prior: Floats2  # [term, place]
    size_prior: Floats1  # [terms of an axis], in any order, as is the next
    cuts_prior: Floats1  # [cuts of an axis]
    weight_prior: Floats1  # [size of a weight]
    shape_prior: Floats2  # [axes less 1, softness]


@inner
def _count(values: Rules) -> int:
    count = 0
    while count < len(values) and values[count] != NONE:
        count += 1
    return count


@inner
def _levels(axis: Rules, space: Space) -> int:
    if axis[0] == NONE:
        return 1
    return int(space.levels[axis[0]]) if space.levels[axis[0]] else _count(axis[CUTS:]) + 1


@inner
def _scale(axis: Rules, space: Space) -> int:
    """Its row in the arrays by [term, place]."""
    return int(axis[0]) if axis[1] == NONE else len(space.columns)


@inner
def _level_shares(axis: Rules, width: float, space: Space, codes: Bytes, out: Singles) -> None:
    """Fill [level, row]. A missing cell counts as the mean, and widens the zone of doubt."""
    levels, rows = _levels(axis, space), codes.shape[1]
    if space.levels[axis[0]]:
        for i in range(rows):
            value = space.values[axis[0], codes[space.columns[axis[0]], i]]
            for level in range(levels):
                out[level, i] = 1 / levels if np.isnan(value) else value == level
        return
    terms, norm, sums, variances = _count(axis[:WEIGHTS]), 0.0, out[-1], out[-2]
    for t in range(terms):
        norm += axis[WEIGHTS + t] ** 2
    for i in range(rows):
        sums[i], variances[i], out[0, i] = 0, width**2, 1
    for t in range(terms):
        weight = np.float32(axis[WEIGHTS + t] / np.sqrt(norm))
        values, own = space.values[axis[t]], codes[space.columns[axis[t]]]
        for i in range(rows):
            if np.isnan(values[own[i]]):
                variances[i] += weight * weight
            else:
                sums[i] += weight * values[own[i]]
    half = np.float32(0.5)
    for c in range(levels - 1):
        cut = np.float32(space.thresholds[_scale(axis, space), axis[CUTS + c]])
        below, above = out[c], out[c + 1]
        for i in range(rows):
            gap = sums[i] - cut
            above[i] = half + half * gap / np.sqrt(gap * gap + variances[i])
        for i in range(rows):
            below[i] = max(below[i] - above[i], np.float32(0))


@kernel
def cell_shares(rule: Rules1, space: Space, codes: Bytes2, work: Singles3, cells: Singles2) -> int:
    """Fill [cell, row] from `codes` [column, row], and count the cells.

    `work` is [axis, MAX_LEVELS, row].
    """
    first, second = rule[:AXIS], rule[AXIS:SOFTNESS]
    width, across = space.widths[rule[SOFTNESS]], _levels(second, space)
    count = _levels(first, space) * across
    _level_shares(first, width, space, codes, work[0])
    if across > 1:
        _level_shares(second, width, space, codes, work[1])
    else:
        for i in range(codes.shape[1]):
            work[1, 0, i] = 1
    kept, stray = np.float32(1 - space.stray), np.float32(space.stray / count)
    for c in range(count):
        one, other, out = work[0, c // across], work[1, c % across], cells[c]
        for i in range(codes.shape[1]):
            out[i] = kept * one[i] * other[i] + stray
    return count


@inner
def _swap(values: Rules, a: int, b: int) -> None:
    values[a], values[b] = values[b], values[a]


@inner
def _sort(values: Rules, count: int, along: int) -> bool:
    """Sort the first few, with NONE last and those `along` further on in tow. Do all differ?"""
    for end in range(count - 1, 0, -1):
        for n in range(end):
            if values[n + 1] != NONE and (values[n] == NONE or values[n] > values[n + 1]):
                _swap(values, n, n + 1)
                if along:
                    _swap(values, along + n, along + n + 1)
    repeats = 0
    for n in range(1, count):
        repeats += values[n] != NONE and values[n] == values[n - 1]
    return not repeats


@inner
def _tidy_axis(axis: Rules, space: Space) -> float:
    """Put an axis in its one standard form, and return its log prior."""
    differ, terms = _sort(axis, MAX_TERMS, WEIGHTS), _count(axis[:WEIGHTS])
    if not (differ and terms):
        return -np.inf
    total, sign, scale = (
        space.size_prior[terms],
        1 if axis[WEIGHTS] > 0 else -1,
        _scale(axis, space),
    )
    for t in range(MAX_TERMS):
        axis[WEIGHTS + t] = NONE if t >= terms else EVEN if terms == 1 else sign * axis[WEIGHTS + t]
    for t in range(terms):
        total += space.term_prior[axis[t]]
        if terms > 1:
            total += space.weight_prior[abs(axis[WEIGHTS + t])] - (np.log(2) if t else 0)
            total -= np.inf if space.levels[axis[t]] else 0
    for c in range(CUTS, AXIS):
        if space.levels[axis[0]]:
            axis[c] = NONE
        elif axis[c] != NONE:
            axis[c] = space.places[scale, axis[c] if sign > 0 else GRID - 1 - axis[c]]
            total += space.place_prior[scale, axis[c]]
    if space.levels[axis[0]]:
        return float(total)
    differ = _sort(axis[CUTS:], MAX_CUTS, 0)
    return float(total + space.cuts_prior[_count(axis[CUTS:])]) if differ else -np.inf


@inner
def _random_place(draws: Floats) -> int:
    return int(GRID * (0.2 + 0.3 * (draws[0] + draws[1])))


@inner
def _start_axis(axis: Rules, term: int, draws: Floats) -> None:
    for n in range(AXIS):
        axis[n] = NONE
    axis[0], axis[WEIGHTS], axis[CUTS] = term, EVEN, _random_place(draws)


@inner
def _propose_rule(rule: Rules, term: int, draws: Floats) -> None:
    """Change a cut, a term, a weight, an axis or the softness. `term` is one to bring in."""
    has_two, move = rule[AXIS] != NONE, draws[0]
    axis = rule[AXIS:SOFTNESS] if has_two and draws[1] < 0.5 else rule[:AXIS]
    terms, cuts = _count(axis[:WEIGHTS]), _count(axis[CUTS:])
    t, c = int(draws[2] * terms), CUTS + int(draws[2] * cuts)
    sign, size = 1 if draws[3] < 0.5 else -1, 1 + int(draws[4] * MAX_WEIGHT)
    if not terms:
        _start_axis(axis, term, draws[3:])
        axis[CUTS + 1] = _random_place(draws[1:]) if move < 0.4 else NONE
    elif move < 0.24 and cuts:
        axis[c] = min(max(axis[c] + sign * (2 + int(20 * draws[4] ** 2)), 0), GRID - 1)
    elif move < 0.38:
        axis[t], axis[WEIGHTS + t] = term, sign * axis[WEIGHTS + t]
        if not cuts:
            axis[CUTS] = _random_place(draws[3:])
    elif move < 0.56 and terms < MAX_TERMS:
        axis[terms], axis[WEIGHTS + terms] = term, sign * (EVEN if move < 0.48 else (size + 1) // 2)
        if terms == 1 and move > 0.52:
            axis[WEIGHTS] = MAX_WEIGHT
    elif move < 0.62:
        axis[t] = NONE
    elif move < 0.7:
        axis[WEIGHTS + t] = size if axis[WEIGHTS + t] > 0 else -size
    elif move < 0.79 and cuts < MAX_CUTS:
        axis[CUTS + cuts] = _random_place(draws[3:])
    elif move < 0.83:
        axis[c] = NONE
    elif move < 0.93:
        _start_axis(axis if has_two else rule[AXIS:SOFTNESS], term, draws[3:])
    elif move < 0.96:
        for n in range(AXIS):
            rule[n], rule[AXIS + n] = axis[n], NONE
    else:
        rule[SOFTNESS] = int(draws[4] * 3)


@inner
def _carry_merging(old: Rules, new: Rules, before: Mergings, space: Space, out: Mergings) -> None:
    """Each cell of the new rule gets the segment of a cell that lay at about its place."""
    down, across = _levels(new[:AXIS], space), _levels(new[AXIS:SOFTNESS], space)
    was_down, was_across = _levels(old[:AXIS], space), _levels(old[AXIS:SOFTNESS], space)
    for c in range(down * across):
        a, b = c // across * was_down // down, c % across * was_across // across
        out[c] = before[a * was_across + b]


@inner
def _empty_segments(shares: Floats, segments: int, start: int) -> int:
    """Those that are the likeliest of no row from `start` on."""
    seen = 0
    for i in range(start, shares.shape[1]):
        best = 0
        for k in range(1, segments):
            best = k if shares[k, i] > shares[best, i] else best
        seen |= 1 << best
    empty = 0
    for k in range(segments):
        empty += not seen >> k & 1
    return empty


@allocating
def _step(
    old: Rules,
    before: Mergings,
    new: Rules,
    merging: Mergings,
    term: int,
    space: Space,
    draws: Floats,
) -> tuple[float, int]:
    """Propose a neighbour. Returns its rule's log prior and its cells."""
    is_merging = term != NONE and old[0] != NONE and draws[10] < 0.08
    if term != NONE and not is_merging:
        _propose_rule(new, term, draws)
    prior, has_two = _tidy_axis(new[:AXIS], space), new[AXIS] != NONE
    for n in range(AXIS + 1, SOFTNESS):
        has_two |= new[n] != NONE
    prior += space.shape_prior[int(has_two), new[SOFTNESS]]
    prior += _tidy_axis(new[AXIS:SOFTNESS], space) if has_two else 0
    size = _levels(new[:AXIS], space) * _levels(new[AXIS:SOFTNESS], space)
    if prior == -np.inf or size > MAX_CELLS:
        return -np.inf, 0
    is_resized = size != _levels(old[:AXIS], space) * _levels(old[AXIS:SOFTNESS], space)
    if (is_resized and draws[10] > 0.4) or (is_merging and draws[10] < 0.01):
        for c in range(size):
            merging[c] = c
        return prior, size
    _carry_merging(old, new, before, space, merging)
    if is_merging or is_resized:
        propose_merging(merging, size, renumber(merging, size), draws[5:])
    return prior, size


@kernel
def rule_walks(
    rules: Rules2,
    mergings: Mergings2,
    space: Space,
    codes: Bytes2,
    answered: int,
    pairs: Ints2,
    rates: Floats2,
    merging_prior: Floats2,
    terms: Ints2,
    draws: Floats3,
) -> tuple[Rules, Mergings, Floats]:
    """A walk from each member, or from a new one where its rule is blank. Returns all it tried.

    Any rows in `codes` after the `answered` ones must fill every segment. `terms` [member, step]
    are those to bring in, or NONE to stay, and `draws` is [member, step, DRAWS].
    """
    members, steps = terms.shape
    tried = np.empty((members, steps, WIDTH), np.int16)
    merged = np.zeros((members, steps, mergings.shape[1]), np.int16)
    scores, shares = np.empty((members, steps)), np.empty((MAX_CELLS, codes.shape[1]))
    work = np.empty((2, MAX_LEVELS, codes.shape[1]), np.float32)
    cells = np.empty((MAX_CELLS, codes.shape[1]), np.float32)
    for m in range(members):
        rule, before, current = rules[m], mergings[m], -np.inf
        for step in range(steps):
            new, merging, own = tried[m, step], merged[m, step], draws[m, step]
            for n in range(WIDTH):
                new[n] = rule[n]
            score, size = _step(rule, before, new, merging, terms[m, step], space, own)
            segments = renumber(merging, size)
            score += merging_prior[size, segments]
            needed = current + np.log(own[11] + 1e-300)
            if score > needed:  # the answers can only lower it
                cell_shares(new, space, codes, work, cells)
                score += filter_answers(merging, cells[:size], pairs, rates, shares)
                if answered < codes.shape[1]:
                    score -= RULED_OUT * _empty_segments(shares, segments, answered)
            else:
                score = -np.inf
            scores[m, step] = score
            if score > needed:
                rule, before, current = new, merging, score
    return tried, merged, scores
