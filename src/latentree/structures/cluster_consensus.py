"""One clustering that stands for a committee, and agrees with the answers where it can."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import connected_components

from latentree.arrays import Bytes, Floats, Ints
from latentree.structures.cluster_committee import Told
from latentree.tree.kernels.jit import kernel

CORE = 400  # items that the number of clusters is read from
DOUBT = 0.01  # added to a share of the votes before its logarithm is taken
FIRM = 1e4  # the cost of going against an answer, where only other answers may outweigh it


@kernel
def _times_apart(labels: Bytes) -> Floats:
    """For labels [item, member], the share of members that part each pair, in SciPy's order."""
    items, members = labels.shape
    apart, at = np.empty(items * (items - 1) // 2), 0
    for i in range(items):
        for j in range(i + 1, items):
            count = 0
            for m in range(members):
                count += labels[i, m] != labels[j, m]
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
        ours, both, theirs = (
            joined.cumsum(),
            (joined * (1 - tree[:, 2])).cumsum(),
            (1 - apart).sum(),
        )
        chance = ours * theirs / len(apart)
        index = (both - chance + 1e-9) / ((ours + theirs) / 2 - chance + 1e-9)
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
        members, clusters = len(labels), int(groups.max()) + 1
        cells = (np.arange(members)[:, None] * classes + labels) * clusters + groups
        counts = np.bincount(cells.ravel(), minlength=members * classes * clusters) + 1e-6
        counts = counts.reshape(members, classes, clusters)
        return cls(counts / counts.sum(axis=2, keepdims=True) / members)

    def shares(self, labels: Bytes) -> Floats:
        """[item, cluster]: the committee's vote, for labels [member, item]."""
        return _tally(np.ascontiguousarray(labels), self.meanings)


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


def honoured(shares: Floats, told: Told, spare: int, trust: float) -> Ints:
    """Clusters for the answered items, near the vote, with up to `spare` new clusters for them.

    Answers that can all hold do. Otherwise the person errs, and an answer is worth `trust`
    against the logarithm of the vote.
    """
    if not len(told.pairs):
        return np.empty(0, np.int64)
    first, second, net = _net_answers(told)
    voted = shares.argmax(axis=1)

    def against(labels: Ints) -> float:
        return float(np.abs(net)[(labels[first] == labels[second]) != (net > 0)].sum())

    if not against(voted):
        return voted
    liking = np.log(np.pad(shares, ((0, 0), (0, spare)), constant_values=-DOUBT / 2) + DOUBT)
    links = sparse.csr_array((net[net > 0], (first[net > 0], second[net > 0])), (len(voted),) * 2)
    count, groups = connected_components(links, directed=False)
    pooled = np.zeros((count, liking.shape[1]))
    np.add.at(pooled, groups, liking)
    whole = _placed(pooled, groups[first], groups[second], FIRM * net)[groups]
    if not against(whole):
        return whole
    return _placed(liking, first, second, trust * net, voted)
