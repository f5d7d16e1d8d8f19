"""The inner loops of `Embedding`. Chains are the last axis, so that each loop runs across them.

A comparison is a row (i, j, k, l) which says that i is nearer to j than k is to l.
"""

import numpy as np

from latentree.arrays import (
    Floats1,
    Floats2,
    Ints,
    Ints1,
    Ints2,
    Singles,
    Singles1,
    Singles2,
    Singles3,
)
from latentree.runtime.jit import inlined, kernel

BOUND = 16.0  # the paper's B: predictions are clipped to it
BINS = 2048  # a loss is read from a table with this many steps from -B to B


@inlined
def _log_likelihood(
    points: Singles,
    row: Ints,
    sharpness: Singles,
    tables: Singles,
    work: Singles,
    out: Singles,
) -> None:
    """Each chain's log-likelihood of one comparison."""
    chains = points.shape[2]
    first, second, third, fourth = row[0], row[1], row[2], row[3]
    for c in range(chains):
        work[0, c] = work[1, c] = 0
    for axis in range(points.shape[1]):
        for c in range(chains):
            near = points[first, axis, c] - points[second, axis, c]
            work[0, c] += near * near
        for c in range(chains):
            far = points[third, axis, c] - points[fourth, axis, c]
            work[1, c] += far * far
    for c in range(chains):
        margin = sharpness[c] * (np.sqrt(work[1, c]) - np.sqrt(work[0, c]))
        place = margin * np.float32(BINS / 2 / BOUND) + np.float32(BINS / 2)
        out[c] = min(max(place, np.float32(0)), np.float32(BINS - 1))
    for c in range(chains):
        out[c] = tables[c, np.uint32(out[c])]


@kernel
def log_likelihoods(
    points: Singles3, rows: Ints2, sharpness: Singles1, tables: Singles2
) -> Singles:
    """[comparison, chain], for points as [item, axis, chain] and tables as [chain, bin]."""
    fits = np.empty((len(rows), points.shape[2]), np.float32)
    work = np.empty((2, points.shape[2]), np.float32)
    for row in range(len(rows)):
        _log_likelihood(points, rows[row], sharpness, tables, work, fits[row])
    return fits


@kernel
def move_items(
    points: Singles3,
    centres: Singles3,
    offset_sd: Singles1,
    rows: Ints2,
    starts: Ints1,
    involved: Ints1,
    sharpness: Singles1,
    tables: Singles2,
    visits: Ints2,
    steps: Singles1,
    normals: Singles3,
    exponentials: Singles2,
) -> None:
    """Metropolis steps on one item at a time, in place.

    An item's prior is normal about its centre, with deviation `offset_sd`. Its comparisons are
    `involved[starts[item]:starts[item + 1]]`. A visit is an item and a row of the random numbers
    `normals` and `exponentials`, which are standard normal and exponential.
    """
    _, axes, chains = points.shape
    fits = log_likelihoods(points, rows, sharpness, tables)
    tried = np.empty((len(rows), chains), np.float32)
    work, before = np.empty((2, chains), np.float32), np.empty((axes, chains), np.float32)
    gain = np.empty(chains, np.float32)
    for visit in range(len(visits)):
        item, draw = visits[visit, 0], visits[visit, 1]
        for c in range(chains):
            gain[c] = exponentials[draw, c]
        for axis in range(axes):
            for c in range(chains):
                before[axis, c] = points[item, axis, c]
                old = (before[axis, c] - centres[item, axis, c]) / offset_sd[c]
                new = old + steps[visit] * normals[draw, axis, c]
                points[item, axis, c] = centres[item, axis, c] + new * offset_sd[c]
                gain[c] += np.float32(0.5) * (old * old - new * new)
        first, count = starts[item], starts[item + 1] - starts[item]
        for own in range(count):
            row = involved[first + own]
            _log_likelihood(points, rows[row], sharpness, tables, work, tried[own])
            for c in range(chains):
                gain[c] += tried[own, c] - fits[row, c]
        for own in range(count):
            row = involved[first + own]
            for c in range(chains):
                fits[row, c] = tried[own, c] if gain[c] > 0 else fits[row, c]
        for axis in range(axes):
            for c in range(chains):
                points[item, axis, c] = points[item, axis, c] if gain[c] > 0 else before[axis, c]


@kernel
def move_weights(
    points: Singles3,
    weights: Singles3,
    basis: Singles2,
    degrees_of_freedom: float,
    rows: Ints2,
    sharpness: Singles1,
    tables: Singles2,
    visits: Ints2,
    steps: Singles1,
    normals: Singles3,
    exponentials: Singles2,
) -> None:
    """The same for one feature's weights at a time, which carry every point along with them.

    Their prior is Student's t.
    """
    items, axes, chains = points.shape
    fits = log_likelihoods(points, rows, sharpness, tables)
    tried, corners = np.empty_like(fits), np.arange(4)
    moved, shift = np.empty((4, axes, chains), np.float32), np.empty((axes, chains), np.float32)
    work, gain = np.empty((2, chains), np.float32), np.empty(chains, np.float32)
    for visit in range(len(visits)):
        feature, draw = visits[visit, 0], visits[visit, 1]
        for c in range(chains):
            old = new = degrees_of_freedom
            for axis in range(axes):
                shift[axis, c] = steps[visit] * normals[draw, axis, c]
                old += weights[feature, axis, c] ** 2
                new += (weights[feature, axis, c] + shift[axis, c]) ** 2
            gain[c] = exponentials[draw, c] + (degrees_of_freedom + axes) / 2 * np.log(old / new)
        for row in range(len(rows)):
            for corner in range(4):
                item = rows[row, corner]
                value = basis[item, feature]
                for axis in range(axes):
                    for c in range(chains):
                        moved[corner, axis, c] = points[item, axis, c] + value * shift[axis, c]
            _log_likelihood(moved, corners, sharpness, tables, work, tried[row])
            for c in range(chains):
                gain[c] += tried[row, c] - fits[row, c]
        for row in range(len(rows)):
            for c in range(chains):
                fits[row, c] = tried[row, c] if gain[c] > 0 else fits[row, c]
        for axis in range(axes):
            for c in range(chains):
                shift[axis, c] *= gain[c] > 0
                weights[feature, axis, c] += shift[axis, c]
        for item in range(items):
            value = basis[item, feature]
            for axis in range(axes):
                for c in range(chains):
                    points[item, axis, c] += value * shift[axis, c]


@kernel
def project(points: Floats2, rows: Ints2, mobility: Floats1, margin: float, passes: int) -> bool:
    """Move points [item, axis] by cyclic projections until the comparisons hold. Says if they do.

    Each step is the shortest that makes one comparison hold. An item moves by its `mobility`.
    """
    axes = points.shape[1]
    near, far = np.empty(axes), np.empty(axes)
    for _ in range(passes):
        violated = 0
        for row in range(len(rows)):
            first, second, third, fourth = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
            short, long = 1e-24, 1e-24
            for axis in range(axes):
                near[axis] = points[first, axis] - points[second, axis]
                far[axis] = points[third, axis] - points[fourth, axis]
                short += near[axis] ** 2
                long += far[axis] ** 2
            short, long = np.sqrt(short), np.sqrt(long)
            if long - short > 1e-9:
                continue
            violated += 1
            total = mobility[first] + mobility[second] + mobility[third] + mobility[fourth]
            step = 1.5 * (short - long + margin) / total
            for axis in range(axes):
                pull, push = step * near[axis] / short, step * far[axis] / long
                points[first, axis] -= mobility[first] * pull
                points[second, axis] += mobility[second] * pull
                points[third, axis] += mobility[third] * push
                points[fourth, axis] -= mobility[fourth] * push
        if not violated:
            return True
    return False
