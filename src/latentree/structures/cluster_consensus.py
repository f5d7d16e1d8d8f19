"""One clustering that stands for a committee, and agrees with the answers where it can."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from latentree.arrays import Bytes, Floats, Ints
from latentree.structures.cluster_committee import Told, linked
from latentree.tree.kernels.jit import kernel

EVEN = 0.5
CORE = 300  # items that the number of clusters is read from
DOUBT = 0.01  # added to a share of the votes before its logarithm is taken
FEW = 5  # mistakes that may yet be the members' and not the person's
MINORITY = 0.15  # past this share of the answers, the features are taken to be at fault
CLASHES = 3  # this many, expected and not seen, clear the person
FIRM = 1e4  # the cost of going against an answer, where only other answers may outweigh it


@kernel
def _times_apart(labels: Bytes) -> Floats:
    """For labels [item, member], the share of members that part each pair, in SciPy's order."""
    items, members = labels.shape
    apart, at = np.empty(items * (items - 1) // 2), 0
    for i in range(items):
        for j in range(i + 1, items):
            count = np.int32(0)
            for m in range(members):
                count = np.int32(count + np.int32(labels[i, m] != labels[j, m]))
            apart[at] = count / members
            at += 1
    return apart


@kernel
def _tally(labels: Bytes, meanings: Floats) -> Floats:
    shares = np.zeros((labels.shape[1], meanings.shape[2]))
    for m in range(len(labels)):
        for i in range(labels.shape[1]):
            for c in range(meanings.shape[2]):
                shares[i, c] += meanings[m, labels[m, i], c]
    return shares


def _crossed(labels: Bytes, classes: int, groups: Ints) -> Floats:
    """[member, class, cluster]: how many items are in both."""
    members, clusters = len(labels), int(groups.max()) + 1
    cells = (np.arange(members)[:, None] * classes + labels) * clusters + groups
    counts = np.bincount(cells.ravel(), minlength=members * classes * clusters)
    return counts.reshape(members, classes, clusters).astype(float)


def _adjusted_rand(both: Any, ours: Any, theirs: float, every: float) -> Any:
    """From numbers of pairs: those that both sides join, those that each does, and all."""
    chance = ours * theirs / every
    return (both - chance + 1e-9) / ((ours + theirs) / 2 - chance + 1e-9)


def _cut(labels: Bytes, n_clusters: int | None) -> Ints:
    """Join items by how often members do, up to the highest expected adjusted Rand index."""
    items = labels.shape[1]
    if items < 2:
        return np.zeros(items, np.int64)
    apart = _times_apart(np.ascontiguousarray(labels.T))
    tree = linkage(apart, "average")
    if n_clusters is None:
        sizes = np.concatenate([np.ones(items), tree[:, 3]])
        joined = sizes[tree[:, :2].astype(int)].prod(axis=1)
        both = (joined * (1 - tree[:, 2])).cumsum()
        index = _adjusted_rand(both, joined.cumsum(), (1 - apart).sum(), len(apart))
        n_clusters = items - 1 - int(index.argmax())
    tree[:, 2] = np.arange(items - 1)  # ties in height must not change the number of clusters
    return np.asarray(fcluster(tree, n_clusters, "maxclust"), np.int64) - 1


@dataclass(frozen=True)
class Consensus:
    meanings: Floats  # [member, class, cluster]: how a member's class is spread over the clusters

    @classmethod
    def of(cls, labels: Bytes, classes: int, n_clusters: int | None) -> "Consensus":
        """From labels [member, item], of items in random order."""
        groups = _cut(labels[:, : max(CORE, 8 * (n_clusters or 0))], n_clusters)
        consensus = cls._matched(labels[:, : len(groups)], classes, groups)
        refined = np.unique(consensus.shares(labels).argmax(axis=1), return_inverse=True)[1]
        if n_clusters is not None and refined.max() < groups.max():
            return consensus
        return cls._matched(labels, classes, refined)

    @classmethod
    def _matched(cls, labels: Bytes, classes: int, groups: Ints) -> "Consensus":
        counts = _crossed(labels, classes, groups) + 1e-6
        counts /= counts.sum(axis=(0, 1)) ** EVEN
        return cls(counts / counts.sum(axis=2, keepdims=True) / len(labels))

    def shares(self, labels: Bytes) -> Floats:
        """[item, cluster]: the committee's vote, for labels [member, item]."""
        return _tally(np.ascontiguousarray(labels), self.meanings)

    def agreement(self, labels: Bytes) -> float:
        """The adjusted Rand index with the members, their pairs pooled."""
        groups = self.shares(labels).argmax(axis=1)
        counts = _crossed(labels, self.meanings.shape[1], groups)
        both, theirs, ours, every = (
            (sizes * (sizes - 1)).sum()
            for sizes in (counts, counts.sum(axis=2), counts.sum(axis=1), counts.sum(axis=(1, 2)))
        )
        return float(_adjusted_rand(both, ours, theirs, max(every, 1)))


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


def _placed(
    liking: Floats, first: Ints, second: Ints, pulls: Floats, start: Ints | None = None
) -> Ints:
    nodes = len(liking)
    ends = np.concatenate([first, second]), np.concatenate([second, first])
    graph = sparse.csr_array((np.tile(pulls, 2), ends), (nodes, nodes))
    labels = np.full(nodes, -1) if start is None else start.copy()
    surest = np.argsort(liking.mean(axis=1) - liking.max(axis=1), kind="stable")
    starts, others = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
    _descend(liking, labels, starts, others, graph.data, surest)
    return labels


def honoured(shares: Floats, told: Told, spare: int, mistakes: float, beta: float | None) -> Ints:
    """Clusters for the answered items, near the vote, with up to `spare` new clusters for them.

    Answers that can all hold do, unless the person plainly slips. Otherwise each is weighed against
    the vote. `mistakes` is the number that the average member goes against.
    """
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
    pooled = np.zeros((count, liking.shape[1]))
    np.add.at(pooled, groups, liking)
    whole = _placed(pooled, groups[first], groups[second], FIRM * net)[groups]
    # Slips that contradict nothing show only as a minority of answers that the features deny. They
    # are ruled out if many answers follow from the others, since each of those could have clashed.
    apart = np.unique(np.sort([groups[first], groups[second]], axis=0)[:, net < 0], axis=1)
    implied = len(net) - (len(voted) - count) - apart.shape[1]
    slips = FEW < mistakes < MINORITY * len(net) and implied * mistakes < CLASHES * len(net)
    if not against(whole) and not slips:
        return whole
    # The log odds that an answer is right, less a little since the vote has heard it already.
    trust = beta or max(np.log((len(told.pairs) + 20) / (mistakes + 0.2)) - 1, 0.5)
    found = [_placed(liking, first, second, trust * net, start) for start in (voted, whole)]
    rows = np.arange(len(voted))
    return max(found, key=lambda labels: liking[rows, labels].sum() - trust * against(labels))
