"""Consensus clustering: average linkage on co-association, then a vote of matched classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from latentree.arrays import Bytes, Floats, Ints
from latentree.steering.structures.clustering.committee import Committee, Sampler
from latentree.steering.structures.clustering.tallies import hamming_distances, tally
from latentree.steering.structures.partitions.constraints import Constraints, adjusted_rand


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
    apart = hamming_distances(np.ascontiguousarray(labels.T))
    tree = linkage(apart, "average")
    if n_clusters is None:
        sizes = np.concatenate([np.ones(items), tree[:, 3]])
        joined = sizes[tree[:, :2].astype(int)].prod(axis=1)
        both = (joined * (1 - tree[:, 2])).cumsum()
        index = adjusted_rand(both, joined.cumsum(), (1 - apart).sum(), len(apart))
        n_clusters = items - 1 - int(index.argmax())
    tree[:, 2] = np.arange(items - 1)  # ties in height must not change the number of clusters
    return np.asarray(fcluster(tree, n_clusters, "maxclust"), np.int64) - 1


@dataclass(frozen=True, eq=False)
class Vote:
    """How one committee votes on any item."""

    sampler: Sampler
    committee: Committee
    constraints: Constraints

    @cached_property
    def sample(self) -> Ints:
        """Drawn anew after each answer, so that any item can come up in a question."""
        items, settings = len(self.sampler.points), self.sampler.settings
        rng = np.random.default_rng(len(self.constraints.pairs))
        drawn = rng.choice(items, min(items, settings.sample), replace=False)
        answered = rng.permutation(self.constraints.items)[: settings.answered]
        return np.concatenate([answered, drawn[~np.isin(drawn, answered)]])[: settings.sample]

    def labels(
        self, items: Ints, rng: np.random.Generator | None = None, kind: type = np.float64
    ) -> Bytes:
        """[member, item]. In double precision, a label does not depend on the other items asked."""
        asked, positions = self.constraints.locate(items)
        labels = np.empty((len(self.committee.counts), len(items)), np.uint8)
        labels[:, asked] = self.committee.labels[:, positions]
        if len(others := np.delete(np.arange(len(items)), asked)):
            points: NDArray[Any] = self.sampler.points[items[others]].astype(kind)
            labels[:, others] = self.committee.classify(points, self.sampler.loadings, rng)
        return labels

    @cached_property
    def sample_labels(self) -> Bytes:
        return self.labels(self.sample, kind=np.float32)

    @cached_property
    def _matching(self) -> Floats:
        """[member, class, cluster]: how a member's class is spread over the clusters."""
        n_clusters, classes = self.sampler.n_clusters, self.committee.weights.shape[1]
        labels = self.sample_labels[:, : max(self.sampler.settings.linked, 8 * (n_clusters or 0))]
        counts = _contingency(labels, classes, _link_and_cut(labels, n_clusters)) + 1e-6
        # Left as they are, the counts would let a large cluster swallow the doubtful small ones.
        counts /= np.sqrt(counts.sum(axis=(0, 1)))
        matching: Floats = counts / counts.sum(axis=2, keepdims=True) / len(labels)
        return matching

    def shares(self, labels: Bytes) -> Floats:
        """[item, cluster]: the committee's vote, for labels [member, item]."""
        return tally(np.ascontiguousarray(labels), self._matching)

    def agreement(self) -> float:
        """The adjusted Rand index of the consensus with the members, their pairs pooled."""
        groups = self.shares(self.sample_labels).argmax(axis=1)
        counts = _contingency(self.sample_labels, self._matching.shape[1], groups)
        both, theirs, ours, every = (
            (sizes * (sizes - 1)).sum()
            for sizes in (counts, counts.sum(axis=2), counts.sum(axis=1), counts.sum(axis=(1, 2)))
        )
        return float(adjusted_rand(both, ours, theirs, max(every, 1)))
