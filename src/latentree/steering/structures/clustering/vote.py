"""How one committee votes on any item."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Bytes, Floats, Ints
from latentree.steering.features.matrix import Features
from latentree.steering.structures.clustering.committee import Committee, Told
from latentree.steering.structures.clustering.consensus import Consensus
from latentree.steering.structures.clustering.space import Singles, Space

SAMPLE = 560  # items that stand for all in the consensus and the choice of a question
ANSWERED = 60  # of them have been answered about, so that a rare cluster, once met, is not lost


@dataclass(frozen=True, eq=False)
class Vote:
    features: Features
    space: Space
    places: Singles
    n_clusters: int | None
    committee: Committee
    told: Told

    @cached_property
    def sample(self) -> Ints:
        """Drawn anew after each answer, so that any item can come up in a question."""
        items = len(self.places)
        rng = np.random.default_rng(len(self.told.pairs))
        drawn = rng.choice(items, min(items, SAMPLE), replace=False)
        answered = rng.permutation(self.told.items)[:ANSWERED]
        return np.concatenate([answered, drawn[~np.isin(drawn, answered)]])[:SAMPLE]

    @cached_property
    def _positions(self) -> Ints:
        positions = np.full(len(self.places), -1)
        positions[self.told.items] = np.arange(len(self.told.items))
        return positions

    def positions(self, items: Ints) -> Ints:
        """Each item's position among those answered about, or -1."""
        return self._positions[items]

    def labels(
        self, items: Ints, rng: np.random.Generator | None = None, kind: type = np.float64
    ) -> Bytes:
        """[member, item]. In double precision, a label does not depend on the other items asked."""
        positions = self.positions(items)
        known = positions >= 0
        labels = np.empty((len(self.committee.counts), len(items)), np.uint8)
        labels[:, known] = self.committee.labels[:, positions[known]]
        if not known.all():
            places: NDArray[Any] = self.places[items[~known]].astype(kind)
            labels[:, ~known] = self.committee.classify(places, self.space.loadings, rng)
        return labels

    @cached_property
    def sample_labels(self) -> Bytes:
        return self.labels(self.sample, kind=np.float32)

    @cached_property
    def consensus(self) -> Consensus:
        return Consensus.of(self.sample_labels, self.committee.weights.shape[1], self.n_clusters)

    def shares(self, items: Ints) -> Floats:
        """[item, cluster]."""
        return self.consensus.shares(self.labels(items))

    def shares_of_rows(self, rows: Floats) -> Floats:
        places = self.space.place(rows).astype(np.float64)
        return self.consensus.shares(self.committee.classify(places, self.space.loadings))
