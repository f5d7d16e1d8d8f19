"""The items as a hierarchy sees them: landmarks that are the leaves, and the rest beside them."""

from functools import cached_property

import numpy as np
from scipy import sparse

from latentree.arrays import Floats, Ints
from latentree.steering.features.axes import principal_axes
from latentree.steering.features.matrix import Features
from latentree.steering.features.neighbours import landmarks, nearest
from latentree.steering.protocol import Arrays
from latentree.steering.structures.hierarchy.trees import (
    WARD,
    Singles,
    agglomerate,
    by_height,
    nearest_marks,
    to_distances,
)

LANDMARKS = 248  # rows of 256 distances would compete for cache lines, at twice the cost
MAX_FEATURES, COMPONENTS = 256, 64  # a wider table is reduced to its principal components
WALK = 3  # after the linkage methods: Ward's, on where walks among neighbours lead
WALK_ROWS, WALK_NEIGHBOURS, WALK_STEPS, WALK_AXES = 3_000, 8, 24, 24


def _walk_coordinates(points: Singles, marks: Ints) -> Singles:
    """[axis, landmark]. Landmarks are close if random walks from them end in the same places."""
    rows = landmarks(len(points), WALK_ROWS)  # these include the landmarks
    sample = points[rows].astype(float)
    near, _ = nearest(sample, sample, min(WALK_NEIGHBOURS, len(rows) // 8 + 1) + 1)
    own = np.arange(len(rows)).repeat(near.shape[1])
    graph = sparse.csr_array((np.ones(near.size), (own, near.ravel())), (len(rows),) * 2)
    graph = graph + graph.T
    step = (graph @ sparse.diags_array(1 / graph.sum(axis=0))).astype(np.float32)
    reach = (rows[:, None] == marks).astype(np.float32)
    for _ in range(WALK_STEPS):
        reach = step @ reach
    roots = np.sqrt(reach.astype(float))
    roots -= roots.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(roots.T @ roots)
    coordinates: Singles = (axes * np.sqrt(variances.clip(0))).T[-WALK_AXES:].astype(np.float32)
    return coordinates


def linked(apart: Singles, method: int) -> Ints:
    return by_height(*agglomerate(apart, method))


class Space:
    def __init__(self, items: int, features: Features | None, stored: Arrays) -> None:
        """`stored` is empty, or the `stored` of the same space: what is slow to derive."""
        self.stored = dict(stored)
        self.marks = landmarks(items, LANDMARKS)
        self.leaf = np.full(items, -1)  # of each landmark
        self.leaf[self.marks] = np.arange(len(self.marks))
        matrix = np.empty((items, 0)) if features is None else features.matrix
        if matrix.shape[1] > MAX_FEATURES:
            if "axes" not in stored:
                self.stored["axes"] = principal_axes(matrix, COMPONENTS)
            matrix = matrix @ self.stored["axes"]
        widths = [1] * matrix.shape[1]
        if features is not None and "axes" not in self.stored:
            widths = [own.stop - own.start for own in features.slices]
        varied = np.ptp(matrix, axis=0) > 0
        columns = np.repeat(np.arange(len(widths)), widths)[varied]
        # The features of one column share a weight.
        self.columns = np.unique(columns, return_inverse=True)[1]
        self.n_columns = len(set(columns.tolist()))
        matrix = matrix[:, varied]
        matrix -= matrix.mean(axis=0)
        matrix /= np.sqrt(matrix.var(axis=0).sum()) or 1
        self.points = matrix.astype(np.float32, order="C")
        if self.n_columns and "walks" not in stored:
            self.stored["walks"] = _walk_coordinates(self.points, self.marks)

    @cached_property
    def _marks(self) -> Singles:
        return np.ascontiguousarray(self.points[self.marks].T)

    def weights(self, logs: Floats) -> Singles:
        """Each feature's weight, from each column's log weight."""
        weights: Singles = np.exp(logs - logs.max(initial=-np.inf))[self.columns].astype(np.float32)
        return weights.clip(1e-9)

    def guide(self, logs: Floats, method: int) -> Ints:
        """The landmarks' tree under log weights of the columns."""
        if method == WALK:
            walks, method = self.stored["walks"], WARD
            scaled = walks * np.exp(np.resize(logs, len(walks)) / 2, dtype=np.float32)[:, None]
        else:
            scaled = self._marks * np.sqrt(self.weights(logs))[:, None]
        apart = scaled.T @ scaled
        to_distances(apart, method == WARD)
        return linked(apart, method)

    def hosts(self, items: Ints, weights: Singles) -> tuple[Ints, Singles]:
        """Each item's nearest landmark, as a leaf, and how far that is: -1 from itself."""
        hosts, apart = self.leaf[items], np.full(len(items), -1, np.float32)
        others = hosts < 0
        if not self.n_columns:
            hosts[others], apart[others] = items[others] % len(self.marks), 0
        elif others.any():
            points = self.points[items[others]]
            hosts[others], apart[others] = nearest_marks(points, self._marks, weights)
        return hosts, apart
