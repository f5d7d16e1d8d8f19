"""Nearest neighbours among a bounded number of rows, so that no cost is quadratic in the table."""

import numpy as np

from latentree.arrays import Floats, Ints

BLOCK_CELLS = 4_000_000


def landmarks(rows: int, most: int) -> Ints:
    """All the rows, or a fixed random choice of `most` of them, in order."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def nearest(queries: Floats, reference: Floats, count: int) -> tuple[Ints, Floats]:
    """Each query's nearest reference rows and their squared distances, nearest first."""
    count = min(count, len(reference))
    centre = reference.mean(axis=0)
    reference = reference - centre
    lengths = np.square(reference).sum(axis=1)
    found, squares = np.empty((len(queries), count), np.int64), np.empty((len(queries), count))
    size = max(1, BLOCK_CELLS // len(reference))
    for start in range(0, len(queries), size):
        block = queries[start : start + size] - centre
        apart = (-2 * block) @ reference.T
        apart += lengths
        near = np.argpartition(apart, count - 1, axis=1)[:, :count]
        own = np.take_along_axis(apart, near, axis=1)
        order = np.argsort(own, axis=1, kind="stable")
        found[start : start + size] = np.take_along_axis(near, order, axis=1)
        own = np.take_along_axis(own, order, axis=1) + np.square(block).sum(axis=1)[:, None]
        squares[start : start + size] = np.maximum(own, 0)
    return found, squares
