"""Place answered items in groups that they like, so that answers about pairs of them hold."""

import numpy as np
from scipy import sparse

from latentree.arrays import Floats, Ints
from latentree.runtime.jit import kernel
from latentree.steering.structures.clustering.committee import Told

DOUBT = 0.01  # added to a share of the votes before its logarithm is taken
SPARE = 100  # clusters, for answered items that fit none of the committee's
FIRM = 1e4  # the cost of going against an answer, where only other answers may outweigh it
WALK = 20_000  # steps in the search for clusters that keep every "no"


def net_answers(told: Told) -> tuple[Ints, Ints, Floats]:
    """Each pair once, with its yeses less its noes. On a tie, the later answer counts."""
    ends, signs = np.sort(told.pairs[:, :2], axis=1), 2.0 * told.pairs[:, 2] - 1
    keys = ends[:, 0] * len(told.items) + ends[:, 1]
    _, last, which = np.unique(keys[::-1], return_index=True, return_inverse=True)
    net = np.bincount(which, signs[::-1])
    first, second = ends[::-1][last].T
    return first, second, np.where(net == 0, signs[::-1][last], net)


@kernel
def _descend(
    liking: Floats, labels: Ints, starts: Ints, others: Ints, pulls: Floats, order: Ints
) -> None:
    """Move one node at a time to its best cluster, until none moves. A label of -1 is unplaced."""
    worth = np.empty(liking.shape[1])
    for _ in range(50):
        still = True
        for i in order:
            for c in range(len(worth)):
                worth[c] = liking[i, c]
            for edge in range(starts[i], starts[i + 1]):
                if others[edge] != i and labels[others[edge]] >= 0:
                    worth[labels[others[edge]]] += pulls[edge]
            for c in range(len(worth)):
                if labels[i] < 0 or worth[c] > worth[labels[i]] + 1e-9:
                    labels[i], still = c, False
        if still:
            return


@kernel
def _untangle(labels: Ints, clusters: int, starts: Ints, others: Ints, chances: Floats) -> bool:
    """Colour a graph by a random walk over the nodes that clash. Says whether it succeeded."""
    clashes, step, i, calm = np.empty(clusters), 0, 0, 0
    while calm < len(labels) and step < len(chances):
        for c in range(clusters):
            clashes[c] = 0
        for edge in range(starts[i], starts[i + 1]):
            clashes[labels[others[edge]]] += 1
        calm += 1
        if clashes[labels[i]]:
            for c in range(clusters):
                clashes[c] = np.exp(-4 * min(clashes[c], 100)) + (clashes[c - 1] if c else 0)
            labels[i] = 0
            while clashes[labels[i]] < chances[step] * clashes[-1]:
                labels[i] += 1
            step, calm = step + 1, 0
        i = (i + 1) % len(labels)
    return calm == len(labels)


def answer_graph(nodes: int, first: Ints, second: Ints, pulls: Floats) -> tuple[Ints, Ints, Floats]:
    """Where each node's edges start, their other ends, and their pulls."""
    ends = np.concatenate([first, second]), np.concatenate([second, first])
    graph = sparse.csr_array((np.tile(pulls, 2), ends), (nodes, nodes))
    return graph.indptr.astype(np.int64), graph.indices.astype(np.int64), graph.data


def placed(liking: Floats, edges: tuple[Ints, Ints, Floats], start: Ints) -> Ints:
    labels = start.copy()
    surest = np.argsort(liking.mean(axis=1) - liking.max(axis=1), kind="stable")
    _descend(liking, labels, *edges, surest)
    return labels


def kept_apart(liking: Floats, first: Ints, second: Ints) -> Ints:
    """Clusters that the nodes like, with each `first` apart from its `second` if a way is found."""
    edges = answer_graph(len(liking), first, second, np.full(len(first), -FIRM))
    labels = placed(liking, edges, np.full(len(liking), -1))
    if np.any(labels[first] == labels[second]) and not np.any(first == second):
        walked, chances = labels.copy(), np.random.default_rng(0).random(WALK)
        if _untangle(walked, liking.shape[1], edges[0], edges[1], chances):
            return placed(liking, edges, walked)
    return labels
