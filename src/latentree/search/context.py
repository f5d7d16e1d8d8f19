"""What every part of one search shares."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from latentree.tree.rows import Rows
from latentree.workers import Workers


class Purpose(IntEnum):
    RANDOM_CLASSES = 0
    SCAN = 1
    FIRST_START = 2
    MOVE = 3
    SHAKE = 4
    SHAKE_ORDER = 5
    SKETCH = 6


@dataclass(frozen=True)
class Context:
    rows: Rows
    seed: int
    workers: Workers

    def rng(self, purpose: Purpose, *identity: int) -> np.random.Generator:
        """Random numbers that depend on what they are for, not on when they are asked for."""
        key = repr([int(part) for part in (self.seed, purpose, *identity)]).encode()
        return np.random.default_rng(int.from_bytes(hashlib.sha256(key).digest()[:8]))
