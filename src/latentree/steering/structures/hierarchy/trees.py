"""Compiled routines that make and read binary trees.

A tree is its array of parents. Leaves come first and every node comes before its parent, so the
root is last; its parent is itself. A triplet is a row (a, b, c) of leaves, where c is the odd one.
"""

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.runtime.jit import inlined, kernel

Singles = NDArray[np.float32]

WARD, AVERAGE, COMPLETE = range(3)
FAR = np.float32(1e30)


@inlined
def _meeting(meetings: NDArray[np.int32], levels: Ints, one: int, other: int) -> int:
    """The lowest node above two places, or -1 if they are the same."""
    first, last = min(one, other), max(one, other)
    if first == last:
        return -1
    level = levels[last - first]
    return int(max(meetings[level, first], meetings[level, last - (1 << level)]))


@kernel
def odd_places(trees: Ints, triplets: Ints) -> Ints:
    """[tree, triplet]: which of the three is the odd one. 0 if all are the same leaf."""
    places, leaves = np.empty((len(trees), len(triplets)), np.int64), (trees.shape[1] + 1) // 2
    levels = np.zeros(leaves + 1, np.int64)  # floor(log2(i))
    for i in range(2, leaves + 1):
        levels[i] = levels[i // 2] + 1
    # The node where the leaf at each place of the dendrogram meets the one 2**level places on.
    meetings = np.zeros((levels[-1] + 1, leaves), np.int32)
    for member in range(len(trees)):
        _, starts = layout(trees[member])
        for node in range(trees.shape[1] - 1):
            parent = trees[member, node]
            if starts[node] > starts[parent]:
                meetings[0, starts[node] - 1] = parent
        for level in range(1, len(meetings)):
            below, step = meetings[level - 1], 1 << level - 1
            for i in range(leaves - step):
                meetings[level, i] = max(below[i], below[i + step])
        for row in range(len(triplets)):
            a, b, c = starts[triplets[row, 0]], starts[triplets[row, 1]], starts[triplets[row, 2]]
            second, third = _meeting(meetings, levels, a, b), _meeting(meetings, levels, a, c)
            places[member, row] = 2 * (second < third) + (third < second)
    return places


@kernel
def to_distances(products: Singles, squared: bool) -> None:
    """Turn points' inner products into their distances, up to a factor."""
    halves = np.empty(len(products), np.float32)
    for i in range(len(halves)):
        halves[i] = products[i, i] / 2
    for i in range(len(halves)):
        for j in range(len(halves)):
            products[i, j] = abs(np.float32(halves[i] + halves[j]) - products[i, j])
        if not squared:
            for j in range(len(halves)):
                products[i, j] = np.sqrt(products[i, j])


@kernel
def agglomerate(apart: Singles, method: int) -> tuple[Ints, Singles]:
    """Merges of two nodes, and their heights, by nearest-neighbour chains. Spoils `apart`.

    Ward's method takes squared distances. SciPy's `linkage` is several times slower on a few
    hundred points, and an answer calls for a hundred trees.
    """
    count = len(apart)
    parents, heights = np.empty(2 * count - 1, np.int64), np.zeros(2 * count - 1, np.float32)
    node, live, chain = np.arange(count), np.arange(count), np.empty(count, np.int64)
    sizes = np.ones(count, np.float32)
    gone = np.zeros(count, np.int32)
    # Floats that are not negative sort as their bits do, and a minimum of integers is vectorised.
    bits = apart.view(np.int32)
    for i in range(count):
        apart[i, i] = FAR
    length, left = 0, count
    for made in range(count, 2 * count - 1):
        if not length:
            chain[0], length = live[0], 1
        while True:
            a, least = chain[length - 1], np.int32(2**31 - 1)
            for i in range(count):
                least = min(least, np.int32(bits[a, i] | gone[i]))
            if length > 1 and bits[a, chain[length - 2]] == least:
                break
            for i in range(left):
                if bits[a, live[i]] == least:
                    chain[length] = live[i]
                    break
            length += 1
        b, length = chain[length - 2], length - 2
        gap, one, other = apart[a, b], sizes[a], sizes[b]
        parents[node[a]] = parents[node[b]] = made
        heights[made] = max(gap, heights[node[a]], heights[node[b]])
        into, out = apart[a], apart[b]
        if method == WARD:
            for i in range(count):
                total = (one + sizes[i]) * into[i] + (other + sizes[i]) * out[i] - sizes[i] * gap
                into[i] = max(total / (one + other + sizes[i]), gap)
        elif method == AVERAGE:
            for i in range(count):
                into[i] = max((one * into[i] + other * out[i]) / (one + other), gap)
        else:
            for i in range(count):
                into[i] = max(into[i], out[i])
        node[a], sizes[a], gone[b], into[a] = made, one + other, 2**31 - 1, FAR
        kept = 0
        for i in range(left):
            row = live[i]
            apart[row, a] = into[row]
            live[kept] = row
            kept += row != b
        left = kept
    parents[-1] = len(parents) - 1
    return parents, heights


def by_height(tree: Ints, heights: Singles | Floats) -> Ints:
    """The same tree with its nodes numbered from the lowest up. Leaves have height 0."""
    order = np.argsort(heights, kind="stable")
    number = np.empty_like(order)
    number[order] = np.arange(len(order))
    renumbered: Ints = number[tree[order]]
    return renumbered


def children(tree: Ints) -> Ints:
    """[inner node, 2]."""
    return np.argsort(tree[:-1], kind="stable").reshape(-1, 2)


@kernel
def layout(tree: Ints) -> tuple[Ints, Ints]:
    """Each node's number of leaves, and the place of its first leaf in the dendrogram."""
    sizes, starts = np.zeros(len(tree), np.int64), np.zeros(len(tree), np.int64)
    for node in range(len(tree)):
        sizes[node] = max(sizes[node], 1)
        if node < len(tree) - 1:
            starts[node] = sizes[tree[node]]
            sizes[tree[node]] += sizes[node]
    for node in range(len(tree) - 2, -1, -1):
        starts[node] += starts[tree[node]]
    return sizes, starts


@kernel
def add_clade_sizes(tree: Ints, sizes: Ints, starts: Ints, totals: Singles) -> None:
    """For each two leaves, in one of their two cells, add the size of their smallest clade."""
    leaves = np.empty(len(totals), np.uint32)
    for leaf in range(len(totals)):
        leaves[starts[leaf]] = leaf
    for node in range(len(tree) - 1):
        parent = tree[node]
        if starts[node] == starts[parent]:
            middle, size = starts[node] + sizes[node], np.float32(sizes[parent])
            for i in range(starts[node], middle):
                for j in range(middle, starts[node] + sizes[parent]):
                    totals[leaves[i], leaves[j]] += size


@kernel
def nearest_marks(points: Singles, marks: Singles, weights: Singles) -> tuple[Ints, Singles]:
    """Each point's nearest column of `marks`, and its weighted squared distance.

    Unlike a matrix product, this gives a point the same bits whatever points come with it.
    """
    found, squares = np.empty(len(points), np.int64), np.empty(len(points), np.float32)
    apart = np.empty(marks.shape[1], np.float32)
    for row in range(len(points)):
        for mark in range(len(apart)):
            apart[mark] = 0
        for feature in range(len(marks)):
            value, weight = points[row, feature], weights[feature]
            for mark in range(len(apart)):
                gap = marks[feature, mark] - value
                apart[mark] += weight * gap * gap
        best, least = 0, apart[0]
        for mark in range(len(apart)):
            if apart[mark] < least:
                best, least = mark, apart[mark]
        found[row], squares[row] = best, least
    return found, squares


@kernel
def ward_heights(merges: Ints, sizes: Ints, points: Singles) -> Floats:
    """Ward's height of each node, raised where needed to be above both of its children."""
    count, width = points.shape
    means = np.empty((len(sizes), width), np.float32)
    heights = np.zeros(len(sizes))
    for leaf in range(count):
        for feature in range(width):
            means[leaf, feature] = points[leaf, feature]
    for node in range(count, len(sizes)):
        a, b, square = merges[node - count, 0], merges[node - count, 1], 0.0
        share = sizes[b] / sizes[node]
        for feature in range(width):
            gap = means[b, feature] - means[a, feature]
            means[node, feature] = means[a, feature] + share * gap
            square += gap * gap
        floor = max(heights[a], heights[b]) * (1 + 1e-6) + 1e-6
        heights[node] = max(np.sqrt(2 * sizes[a] * share * square), floor)
    return heights
