"""Consensus clustering: average linkage on co-association, then a vote of matched classes."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from latentree.arrays import Bytes, Floats, Ints
from latentree.runtime.jit import kernel
from latentree.steering.structures.partitions.constraints import adjusted_rand


@kernel
def _hamming_distances(labels: Bytes) -> Floats:
    """For labels [item, member], the share of members that part each pair, as SciPy's `pdist`."""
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
def _tally(labels: Bytes, matching: Floats) -> Floats:
    shares = np.zeros((labels.shape[1], matching.shape[2]))
    for m in range(len(labels)):
        for i in range(labels.shape[1]):
            for c in range(matching.shape[2]):
                shares[i, c] += matching[m, labels[m, i], c]
    return shares


def _contingency(labels: Bytes, classes: int, groups: Ints) -> Floats:
    """[member, class, cluster]: how many items are in both."""
    members, clusters = len(labels), int(groups.max()) + 1
    cells = (np.arange(members)[:, None] * classes + labels) * clusters + groups
    counts = np.bincount(cells.ravel(), minlength=members * classes * clusters)
    return counts.reshape(members, classes, clusters).astype(float)


def _link_and_cut(labels: Bytes, n_clusters: int | None) -> Ints:
    """Join items by how often members do, up to the highest expected adjusted Rand index."""
    items = labels.shape[1]
    if items < 2:
        return np.zeros(items, np.int64)
    apart = _hamming_distances(np.ascontiguousarray(labels.T))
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
    matching: Floats  # [member, class, cluster]: how a member's class is spread over the clusters

    @classmethod
    def of(cls, labels: Bytes, classes: int, n_clusters: int | None) -> "Consensus":
        """From labels [member, item]."""
        counts = _contingency(labels, classes, _link_and_cut(labels, n_clusters)) + 1e-6
        # Left as they are, the counts would let a large cluster swallow the doubtful small ones.
        counts /= np.sqrt(counts.sum(axis=(0, 1)))
        return cls(counts / counts.sum(axis=2, keepdims=True) / len(labels))

    def shares(self, labels: Bytes) -> Floats:
        """[item, cluster]: the committee's vote, for labels [member, item]."""
        return _tally(np.ascontiguousarray(labels), self.matching)

    def agreement(self, labels: Bytes) -> float:
        """The adjusted Rand index with the members, their pairs pooled."""
        groups = self.shares(labels).argmax(axis=1)
        counts = _contingency(labels, self.matching.shape[1], groups)
        both, theirs, ours, every = (
            (sizes * (sizes - 1)).sum()
            for sizes in (counts, counts.sum(axis=2), counts.sum(axis=1), counts.sum(axis=(1, 2)))
        )
        return float(adjusted_rand(both, ours, theirs, max(every, 1)))
