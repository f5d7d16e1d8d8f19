"""Two-way tables of many pairs at once, as matrix products."""

from collections.abc import Sequence

import numpy as np

from latentree.arrays import Floats
from latentree.model.rows import Rows

CHUNK_NUMBERS = 2_000_000  # numbers in one chunk of indicators
BAND = 256  # answers whose tables with all the others are held at once


def indicators(rows: Rows, columns: Sequence[int]) -> Floats:
    """[row, answer of each column in turn]. A missing cell is all zeros."""
    which = np.repeat(columns, [rows.states[column] for column in columns]).astype(int)
    answers = np.array([a for column in columns for a in range(rows.states[column])], np.uint8)
    given: Floats = (answers == rows.codes[which].T).astype(np.float64, order="C")
    return given


def bands(states: Sequence[int]) -> list[range]:
    """Runs of columns with about `BAND` answers each."""
    numbers = (np.cumsum(states) - states) // BAND
    starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    return [range(a, b) for a, b in zip(starts, [*starts[1:], len(states)], strict=True)]


def two_way(rows: Rows, left: Sequence[int] | Floats, columns: Sequence[int]) -> Floats:
    """Counts of some columns' answers, or of soft states [row, state], against other columns'."""
    size = max(CHUNK_NUMBERS // sum(rows.states[column] for column in columns), 256)
    counts: Floats = np.zeros(())
    for start in range(0, len(rows), size):
        part = rows[start : start + size]
        own = left[start : start + size] if isinstance(left, np.ndarray) else indicators(part, left)
        counts = counts + (own.T * part.weights) @ indicators(part, columns)
    return counts


def dependences(counts: Floats, down: Sequence[int], across: Sequence[int]) -> Floats:
    """N times the mutual information of each block of counts, less what chance alone gives."""

    def block_sums(values: Floats, sizes: Sequence[int], axis: int) -> Floats:
        sums: Floats = np.add.reduceat(values, np.cumsum(sizes) - sizes, axis)
        return sums

    def x_log_x(values: Floats) -> Floats:
        terms: Floats = values * np.log(values + 1e-300)
        return terms

    by_row, by_column = block_sums(counts, across, 1), block_sums(counts, down, 0)
    information = block_sums(block_sums(x_log_x(counts), across, 1) - x_log_x(by_row), down, 0)
    information += x_log_x(block_sums(by_row, down, 0)) - block_sums(x_log_x(by_column), across, 1)
    information -= np.outer(np.subtract(down, 1), np.subtract(across, 1)) / 2
    return information
