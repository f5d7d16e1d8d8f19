"""Moves answered items away from the committee's vote, so that the answers hold."""

import numpy as np
from scipy import sparse

from latentree.arrays import Floats, Ints
from latentree.structures.cluster_committee import Told, linked
from latentree.structures.cluster_vote import Vote
from latentree.tree.kernels.jit import kernel

DOUBT = 0.01  # added to a share of the votes before its logarithm is taken
FEW = 5  # mistakes that may yet be the members' and not the person's
SPARE = 100  # clusters, for answered items that fit none of the committee's
MINORITY = 0.2  # with more of the answers unexplained, the features are taken to be at fault
CLASHES = 3  # this many, expected and not seen, clear the person
FIRM = 1e4  # the cost of going against an answer, where only other answers may outweigh it
WALK = 20_000  # steps in the search for clusters that keep every "no"


def _net_answers(told: Told) -> tuple[Ints, Ints, Floats]:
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


def _edges(nodes: int, first: Ints, second: Ints, pulls: Floats) -> tuple[Ints, Ints, Floats]:
    """Where each node's edges start, their other ends, and their pulls."""
    ends = np.concatenate([first, second]), np.concatenate([second, first])
    graph = sparse.csr_array((np.tile(pulls, 2), ends), (nodes, nodes))
    return graph.indptr.astype(np.int64), graph.indices.astype(np.int64), graph.data


def _placed(liking: Floats, edges: tuple[Ints, Ints, Floats], start: Ints) -> Ints:
    labels = start.copy()
    surest = np.argsort(liking.mean(axis=1) - liking.max(axis=1), kind="stable")
    _descend(liking, labels, *edges, surest)
    return labels


def _kept_apart(liking: Floats, first: Ints, second: Ints) -> Ints:
    """Clusters that the nodes like, with each `first` apart from its `second` if a way is found."""
    edges = _edges(len(liking), first, second, np.full(len(first), -FIRM))
    labels = _placed(liking, edges, np.full(len(liking), -1))
    if np.any(labels[first] == labels[second]) and not np.any(first == second):
        walked, chances = labels.copy(), np.random.default_rng(0).random(WALK)
        if _untangle(walked, liking.shape[1], edges[0], edges[1], chances):
            return _placed(liking, edges, walked)
    return labels


def _unexplained(vote: Vote) -> float:
    """The share of the answers that members go against by the features alone."""
    some = vote.committee.take(np.arange(0, len(vote.committee.counts), 4))
    labels = some.classify(vote.places[vote.told.items], vote.space.loadings)
    return float(vote.told.broken(labels).mean())


def honoured(vote: Vote, beta: float | None) -> Ints:
    """Clusters for the answered items, near the vote, and new ones where their number is free.

    Answers that can all hold do, unless the person plainly slips. Otherwise each is weighed against
    the vote.
    """
    told, shares = vote.told, vote.shares(vote.told.items)
    spare = SPARE if vote.n_clusters is None else vote.n_clusters - shares.shape[1]
    voted: Ints = shares.argmax(axis=1)
    if not len(told.pairs):
        return voted
    first, second, net = _net_answers(told)

    def against(labels: Ints) -> float:
        return float(np.abs(net)[(labels[first] == labels[second]) != (net > 0)].sum())

    if not against(voted):
        return voted
    liking = np.log(np.pad(shares, ((0, 0), (0, spare)), constant_values=-DOUBT / 2) + DOUBT)
    groups = linked(len(voted), first[net > 0], second[net > 0])
    count = groups.max() + 1
    pooled = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ liking
    whole = _kept_apart(pooled, groups[first[net < 0]], groups[second[net < 0]])[groups]
    mistakes = told.broken(vote.committee.labels).sum(axis=1).mean()
    if not against(whole):
        # An answer that follows from the others could have clashed with them, and did not.
        apart = np.unique(np.sort([groups[first], groups[second]], axis=0)[:, net < 0], axis=1)
        implied = len(net) - (len(voted) - count) - apart.shape[1]
        cleared = mistakes <= FEW or implied * mistakes / len(net) >= CLASHES
        if cleared or _unexplained(vote) > MINORITY:
            return whole
    # The log odds that an answer is right, less a little since the vote has heard it already.
    trust = beta or max(np.log((len(told.pairs) + 20) / (mistakes + 0.2)) - 1, 0.5)
    edges = _edges(len(voted), first, second, trust * net)
    found = [_placed(liking, edges, start) for start in (voted, whole)]
    rows = np.arange(len(voted))
    return max(found, key=lambda labels: liking[rows, labels].sum() - trust * against(labels))
