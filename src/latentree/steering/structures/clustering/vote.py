"""How one committee votes on any item."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Bytes, Ints
from latentree.steering.structures.clustering.committee import Committee, Sampler
from latentree.steering.structures.clustering.consensus import Consensus
from latentree.steering.structures.partitions.constraints import Constraints


@dataclass(frozen=True, eq=False)
class Vote:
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
    def consensus(self) -> Consensus:
        n_clusters = self.sampler.n_clusters
        labels = self.sample_labels[:, : max(self.sampler.settings.linked, 8 * (n_clusters or 0))]
        return Consensus.of(labels, self.committee.weights.shape[1], n_clusters)
