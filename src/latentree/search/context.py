"""What every part of one search shares."""

from dataclasses import dataclass

import numpy as np

from latentree.tree.rows import Rows
from latentree.workers import Workers


@dataclass(frozen=True)
class Context:
    rows: Rows
    seed: int
    workers: Workers

    def rng(self, *identity: int) -> np.random.Generator:
        """Random numbers that depend on what they are for, not on when they are asked for."""
        key = np.array([part + 1 for part in identity], np.uint32)
        return np.random.default_rng([self.seed, *key.tolist()])
