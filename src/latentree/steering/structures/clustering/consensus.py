"""One clustering that stands for a committee."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from latentree.arrays import Bytes, Floats, Ints
from latentree.runtime.jit import kernel

CORE = 300  # items that the number of clusters is read from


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


def adjusted_rand(both: Any, ours: Any, theirs: float, every: float) -> Any:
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
        index = adjusted_rand(both, joined.cumsum(), (1 - apart).sum(), len(apart))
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
        # Left as they are, the counts would let a large cluster swallow the doubtful small ones.
        counts /= np.sqrt(counts.sum(axis=(0, 1)))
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
        return float(adjusted_rand(both, ours, theirs, max(every, 1)))
