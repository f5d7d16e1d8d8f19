"""Routines that make and read binary trees.

A tree is its array of parents. Leaves come first and every node comes before its parent, so the
root is last; its parent is itself. A triplet is a row (a, b, c) of leaves, where c is the odd one:
the outgroup.
"""

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints, Ints1, Ints2, Singles, Singles1, Singles2
from latentree.runtime.jit import inlined, kernel


@inlined
def _common_ancestor(ancestors: NDArray[np.int32], levels: Ints, one: int, other: int) -> int:
    """The lowest node above two places, by a range maximum, or -1 if they are the same."""
    first, last = min(one, other), max(one, other)
    if first == last:
        return -1
    level = levels[last - first]
    return int(max(ancestors[level, first], ancestors[level, last - (1 << level)]))


@kernel
def outgroups(trees: Ints2, triplets: Ints2) -> Ints:
    """[tree, triplet]: which of the three is the odd one. 0 if all are the same leaf."""
    places, leaves = np.empty((len(trees), len(triplets)), np.int64), (trees.shape[1] + 1) // 2
    levels = np.zeros(leaves + 1, np.int64)  # floor(log2(i))
    for i in range(2, leaves + 1):
        levels[i] = levels[i // 2] + 1
    # A sparse table: where the leaf at each place meets the one 2**level places on.
    ancestors = np.zeros((levels[-1] + 1, leaves), np.int32)
    for member in range(len(trees)):
        _, starts = layout(trees[member])
        for node in range(trees.shape[1] - 1):
            parent = trees[member, node]
            if starts[node] > starts[parent]:
                ancestors[0, starts[node] - 1] = parent
        for level in range(1, len(ancestors)):
            below, step = ancestors[level - 1], 1 << level - 1
            for i in range(leaves - step):
                ancestors[level, i] = max(below[i], below[i + step])
        for row in range(len(triplets)):
            a, b, c = starts[triplets[row, 0]], starts[triplets[row, 1]], starts[triplets[row, 2]]
            second, third = (
                _common_ancestor(ancestors, levels, a, b),
                _common_ancestor(ancestors, levels, a, c),
            )
            places[member, row] = 2 * (second < third) + (third < second)
    return places


def sort_by_height(tree: Ints, heights: Singles | Floats) -> Ints:
    """The same tree with its nodes numbered from the lowest up. Leaves have height 0."""
    order = np.argsort(heights, kind="stable")
    number = np.empty_like(order)
    number[order] = np.arange(len(order))
    renumbered: Ints = number[tree[order]]
    return renumbered


def attached_outgroups(tree: Ints, leaves: Ints, distances: Singles) -> Ints:
    """`outgroups` for triplets of items, each at some distance from a leaf of one tree."""
    together = np.ptp(leaves, axis=1) == 0
    places: Ints = np.where(together, distances.argmax(axis=1), outgroups(tree[None], leaves)[0])
    return places


def random_triplets(leaves: int, first: Ints, rng: np.random.Generator) -> Ints:
    """For each of the `first` leaves, a row of it and two others."""
    one, other = rng.integers(1, [[leaves], [leaves - 1]], (2, len(first)))
    triplets: Ints = np.column_stack([first, first + one, first + other + (other >= one)]) % leaves
    return triplets


def children(tree: Ints) -> Ints:
    """[inner node, 2]."""
    return np.argsort(tree[:-1], kind="stable").reshape(-1, 2)


@kernel
def layout(tree: Ints1) -> tuple[Ints, Ints]:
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
def add_clade_sizes(tree: Ints1, sizes: Ints1, starts: Ints1, totals: Singles2) -> None:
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
def nearest_landmarks(
    points: Singles2, landmarks: Singles2, weights: Singles1
) -> tuple[Ints, Singles]:
    """Each point's nearest column of `landmarks`, and its weighted squared distance.

    Unlike a matrix product, this gives a point the same bits whatever points come with it.
    """
    found, squares = np.empty(len(points), np.int64), np.empty(len(points), np.float32)
    distances = np.empty(landmarks.shape[1], np.float32)
    for row in range(len(points)):
        for landmark in range(len(distances)):
            distances[landmark] = 0
        for feature in range(len(landmarks)):
            value, weight = points[row, feature], weights[feature]
            for landmark in range(len(distances)):
                gap = landmarks[feature, landmark] - value
                distances[landmark] += weight * gap * gap
        best, least = 0, distances[0]
        for landmark in range(len(distances)):
            if distances[landmark] < least:
                best, least = landmark, distances[landmark]
        found[row], squares[row] = best, least
    return found, squares


@kernel
def ward_heights(merges: Ints2, sizes: Ints1, points: Singles2) -> Floats:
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
