"""The nearest-neighbour graph of some rows, its spectrum, and their extension to any row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from latentree.arrays import Floats, Ints
from latentree.steering.features.neighbours import nearest

# From squared distances [row, neighbour], nearest first, to weights. `np.ones_like` is one too.
Affinity = Callable[[Floats], Floats]


def gaussian_affinity(squares: Floats) -> Floats:
    """A Gaussian whose bandwidth is the distance to each row's farthest neighbour."""
    return np.exp(-squares / (squares[:, -1:] + 1e-9))


def shifted_affinity(squares: Floats) -> Floats:
    """A Gaussian that is 1 at each row's nearest neighbour, so that no row is cut off."""
    gaps = squares - squares[:, :1]
    weights: Floats = np.exp(-gaps / (gaps.mean(axis=1, keepdims=True) + 1e-300))
    return weights


def unit_rows(rows: Floats) -> Floats:
    """Each row scaled to length 1. Zeros stay zero."""
    scaled: Floats = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)
    return scaled


class Links(NamedTuple):
    """From some rows to their nearest nodes."""

    near: Ints  # [row, neighbour]
    weights: Floats  # [row, neighbour]

    @classmethod
    def of(cls, rows: Floats, nodes: Floats, count: int, affinity: Affinity) -> "Links":
        near, squares = nearest(rows, nodes, count)
        return cls(near, affinity(squares))

    def matrix(self, nodes: int) -> sparse.csr_array:
        """[row, node]."""
        rows, count = self.near.shape
        entries = self.weights.ravel(), self.near.ravel(), np.arange(rows + 1) * count
        return sparse.csr_array(entries, shape=(rows, nodes), copy=True)

    def interpolate(self, values: Floats) -> Floats:
        """Extend values [node, axis] to the rows, as weighted means over their neighbours."""
        means: Floats = self.matrix(len(values)) @ values / self.weights.sum(axis=1, keepdims=True)
        return means


@dataclass(frozen=True, eq=False)
class NeighbourGraph:
    adjacency: sparse.csr_array  # [node, node], symmetric

    @classmethod
    def of(
        cls, nodes: Floats, count: int, affinity: Affinity, loops: bool = True, mutual: float = 0
    ) -> "NeighbourGraph":
        """Join each node to its `count` nearest others, and with `loops` to itself.

        An edge weighs the mean of its two directions, plus `mutual` times their geometric mean.
        """
        near, squares = nearest(nodes, nodes, count + 1)
        kept = slice(0 if loops else 1, None)
        directed = Links(near[:, kept], affinity(squares[:, kept])).matrix(len(nodes))
        return cls((directed + directed.T) / 2 + mutual * (directed * directed.T).sqrt())

    def transitions(self) -> sparse.csr_array:
        """[to, from]: one step of the random walk."""
        return self.adjacency @ sparse.diags_array(1 / self.adjacency.sum(axis=0))

    def spectrum(self, count: int) -> tuple[Floats, Floats]:
        """The normalised Laplacian's least eigenvalues, rising, and its vectors [node, vector]."""
        root = np.sqrt(self.adjacency.sum(axis=0))
        # Dense, since iterative solvers miss the repeated eigenvalues of a graph in pieces.
        laplacian = np.eye(len(root)) - self.adjacency.toarray() / root / root[:, None]
        values, vectors = linalg.eigh(laplacian, subset_by_index=(0, min(count, len(root)) - 1))
        return values.clip(0), np.ascontiguousarray(vectors)
