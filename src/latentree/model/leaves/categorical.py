"""Unordered categories, with a free table of probabilities."""

from dataclasses import dataclass

import numpy as np

from latentree.arrays import Bytes, Floats, Ids, Ints
from latentree.model.inference.kernels.layout import FREE_TABLE
from latentree.model.inference.kernels.simd import width_of


@dataclass(eq=False, slots=True)
class Categorical:
    """A `Leaf` whose statistics are indicators, so that its mean parameters are probabilities."""

    table: Floats
    family = FREE_TABLE

    @property
    def n_parameters(self) -> int:
        return self.table.size - len(self.table)

    def evidence(self, codes: Bytes) -> tuple[Floats, Ids]:
        states = self.table.shape[1]
        values = np.eye(states + 1, width_of(states))
        values[states] = np.arange(width_of(states)) < states  # a missing cell
        return values, codes.astype(np.uint32)

    def sample(self, parent_states: Ints, rng: np.random.Generator) -> Ints:
        chance, drawn = rng.random(len(parent_states)), np.zeros(len(parent_states), np.int64)
        for threshold in self.table.cumsum(axis=1).T[:-1]:
            drawn += chance >= threshold[parent_states]
        return drawn

    def mutual_information(self, parent_sizes: Floats) -> float:
        ratio = (self.table + 1e-300) / (parent_sizes @ self.table + 1e-300)
        return max(0.0, float((parent_sizes[:, None] * self.table * np.log2(ratio)).sum()))
