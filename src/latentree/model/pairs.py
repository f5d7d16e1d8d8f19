"""Two-way tables of many pairs at once, as matrix products."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from latentree.arrays import Floats
from latentree.model.rows import Rows

BAND = 512  # states whose tables with those of another band are held at once
SPARSE_SHARE = 0.05  # of marks that are not 0. With more, a dense product is quicker


class Band(NamedTuple):
    """Each row's states of some variables. The commonest state of each follows from the others."""

    marks: Any  # [row, mark], perhaps sparse: one for each other state, and last a 1
    expansion: Any  # sparse [state of each variable in turn, mark]
    sizes: list[int]


def spans(sizes: Sequence[int]) -> list[range]:
    """Runs of variables with about `BAND` states each."""
    numbers = (np.cumsum(sizes) - sizes) // BAND
    starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    return [range(*ends) for ends in pairwise([*starts, len(sizes)])]


def of_columns(rows: Rows, columns: Sequence[int]) -> Band:
    """A missing cell has a mark, but is no state."""
    sizes, marks, marked = [rows.states[column] for column in columns], [], []
    for column, size in zip(columns, sizes, strict=True):
        codes, commonest = rows.codes[column], rows.frequencies[column].argmax()
        marked.append([n for n in range(max(size, int(codes.max()) + 1)) if n != commonest])
        marks += [codes == code for code in marked[-1]]
    marks.append(np.ones(len(rows), bool))
    if sum(map(np.count_nonzero, marks)) > SPARSE_SHARE * len(marks) * len(rows):
        return Band(np.array(marks).T, _expansion(sizes, marked), sizes)
    places = [np.flatnonzero(own).astype(np.int32) for own in marks]
    ends = np.cumsum([0, *map(len, places)], dtype=np.int32)
    cells = np.ones(ends[-1], bool), np.concatenate(places), ends
    return Band(sparse.csc_array(cells, (len(rows), len(marks))), _expansion(sizes, marked), sizes)


def of_beliefs(beliefs: Sequence[Any]) -> Band:
    """From each variable's probabilities, as [state, row]."""
    sizes = [len(own) for own in beliefs]
    marked = [np.delete(np.arange(len(own)), own.sum(axis=1).argmax()).tolist() for own in beliefs]
    marks = [own[states] for own, states in zip(beliefs, marked, strict=True)]
    marks.append(np.ones_like(beliefs[0][:1]))
    return Band(np.ascontiguousarray(np.vstack(marks).T), _expansion(sizes, marked), sizes)


def _expansion(sizes: list[int], marked: list[list[int]]) -> Any:
    entries, first, mark, ones = [], 0, 0, sum(map(len, marked))
    for size, states in zip(sizes, marked, strict=True):
        rest = first + min(set(range(size)).difference(states))
        entries.append((1, rest, ones))
        for state in states:
            entries += [(-1, rest, mark)] + [(1, first + state, mark)] * (state < size)
            mark += 1
        first += size
    signs, *places = np.array(entries).T
    return sparse.csr_array((signs.astype(float), tuple(places)), (first, ones + 1))


def two_way(down: Band, across: Band, weights: Floats) -> Floats:
    """The counts of each state of one band with each of the other."""
    is_exact = weights.sum() < 2**24 and not (weights % 1).any()  # in single precision
    kind = np.result_type(down.marks.dtype, across.marks.dtype, np.float32 if is_exact else float)
    if sparse.issparse(across.marks) and not sparse.issparse(down.marks):
        return two_way(across, down, weights).T
    if sparse.issparse(down.marks):
        left = down.marks.T.astype(kind)
        left.data *= weights[left.indices]
    else:
        left = down.marks.T * weights.astype(kind)
    product = left @ across.marks.astype(kind, copy=False)
    product = product.toarray() if sparse.issparse(product) else product
    counts: Floats = np.maximum(down.expansion @ (across.expansion @ product.T).T, 0)
    return counts


def information(down: Band, across: Band, weights: Floats) -> Floats:
    """The `dependences` of each variable of one band with each of the other."""
    return dependences(two_way(down, across, weights), down.sizes, across.sizes)


def dependences(counts: Floats, down: Sequence[int], across: Sequence[int]) -> Floats:
    """N times the mutual information of each block of counts, less what chance alone gives."""

    def block_sums(values: Floats, sizes: Sequence[int], axis: int) -> Floats:
        if min(sizes) == max(sizes) == 2:  # as with words, and five times as fast
            return values[:, ::2] + values[:, 1::2] if axis else values[::2] + values[1::2]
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
