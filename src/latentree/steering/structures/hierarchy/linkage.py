"""Agglomerative clustering, by nearest-neighbour chains.

SciPy's `linkage` is several times slower on a few hundred points. An answer calls for a hundred
trees, and with fewer the columns' weights are learnt less well.
"""

import numpy as np

from latentree.arrays import Ints, Singles, Singles2
from latentree.runtime.jit import kernel
from latentree.steering.structures.hierarchy.trees import sort_by_height

WARD, AVERAGE, COMPLETE = range(3)
FAR = np.float32(1e30)


def linkage_tree(distances: Singles, method: int) -> Ints:
    """The tree from a square of distances, which it spoils. Ward's method takes them squared."""
    return sort_by_height(*_agglomerate(distances, method))


@kernel
def to_distances(products: Singles2, squared: bool) -> None:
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
def _agglomerate(distances: Singles2, method: int) -> tuple[Ints, Singles]:
    """Each node's parent and height, in the order of merging."""
    count = len(distances)
    parents, heights = np.empty(2 * count - 1, np.int64), np.zeros(2 * count - 1, np.float32)
    node, live, chain = np.arange(count), np.arange(count), np.empty(count, np.int64)
    sizes = np.ones(count, np.float32)
    gone = np.zeros(count, np.int32)
    # Floats that are not negative sort as their bits do, and a minimum of integers is vectorised.
    bits = distances.view(np.int32)
    for i in range(count):
        distances[i, i] = FAR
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
        gap, one, other = distances[a, b], sizes[a], sizes[b]
        parents[node[a]] = parents[node[b]] = made
        heights[made] = max(gap, heights[node[a]], heights[node[b]])
        into, out = distances[a], distances[b]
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
            distances[row, a] = into[row]
            live[kept] = row
            kept += row != b
        left = kept
    parents[-1] = len(parents) - 1
    return parents, heights
