"""Coordinates in which rows are close when many short steps between neighbours join them."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from latentree.arrays import Floats, Ints
from latentree.steering.features.neighbours import nearest

NEIGHBOURS = 7
EIGENVECTORS = 100
STEPS = 20.0  # how long a walk on the graph lasts


def links(rows: Floats, anchors: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest anchors, and their weights."""
    near, squares = nearest(rows, anchors, NEIGHBOURS + 1)
    return near, np.exp(-squares / (squares[:, -1:] + 1e-9))


def _matrix(near: Ints, weights: Floats, anchors: int) -> sparse.csr_array:
    starts = np.arange(len(near) + 1) * near.shape[1]
    return sparse.csr_array((weights.ravel(), near.ravel(), starts), shape=(len(near), anchors))


@dataclass(frozen=True, eq=False)
class Graph:
    """The heat kernel of the neighbour graph of some anchor rows, extended to any row."""

    anchors: Floats  # [anchor, feature]
    coordinates: Floats  # [anchor, eigenvector]

    @classmethod
    def of(cls, anchors: Floats) -> "Graph":
        count = len(anchors)
        joined = _matrix(*links(anchors, anchors), count).toarray()
        joined = (joined + joined.T) / 2
        scale = 1 / np.sqrt(joined.sum(axis=1))
        # Dense, since iterative solvers miss the repeated eigenvalues of a graph in pieces.
        values, vectors = linalg.eigh(joined * scale * scale[:, None], driver="evd")
        values, vectors = values[-EIGENVECTORS:], vectors[:, -EIGENVECTORS:]
        return cls(anchors, np.ascontiguousarray(vectors * np.exp(STEPS * (values - 1) / 2)))

    def place(self, near: Ints, weights: Floats) -> Floats:
        """Coordinates of length 1 for rows with these links."""
        mixed = _matrix(near, weights, len(self.anchors)) @ self.coordinates
        placed: Floats = mixed / (np.linalg.norm(mixed, axis=1, keepdims=True) + 1e-12)
        return placed
