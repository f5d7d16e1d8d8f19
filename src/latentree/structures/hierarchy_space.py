"""The items as a hierarchy sees them: landmarks that are the leaves, and the rest beside them."""

from functools import cached_property

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.structures.embedding_axes import principal_axes
from latentree.structures.hierarchy_trees import (
    WARD,
    Singles,
    agglomerate,
    by_height,
    nearest_marks,
)
from latentree.structures.neighbours import landmarks
from latentree.tables.features import Features

LANDMARKS = 256
MOST_FEATURES, COMPONENTS = 256, 64  # a wider table is reduced to its principal components


def linked(apart: Singles, method: int) -> Ints:
    return by_height(*agglomerate(apart, method))


class Space:
    def __init__(self, items: int, features: Features | None, axes: Floats | None = None) -> None:
        self.marks = landmarks(items, LANDMARKS)
        self.leaf = np.full(items, -1)  # of each landmark
        self.leaf[self.marks] = np.arange(len(self.marks))
        matrix = np.empty((items, 0)) if features is None else features.matrix
        if matrix.shape[1] > MOST_FEATURES:
            axes = principal_axes(matrix, COMPONENTS) if axes is None else axes
            matrix = matrix @ axes
        widths = [1] * matrix.shape[1]
        if features is not None and axes is None:
            widths = [own.stop - own.start for own in features.slices]
        varied = np.ptp(matrix, axis=0) > 0
        columns = np.repeat(np.arange(len(widths)), widths)[varied]
        # The features of one column share a weight.
        self.columns = np.unique(columns, return_inverse=True)[1]
        self.n_columns = len(set(columns.tolist()))
        matrix = matrix[:, varied]
        matrix -= matrix.mean(axis=0)
        matrix /= np.sqrt(matrix.var(axis=0).sum()) or 1
        self.points, self.axes = matrix.astype(np.float32), axes

    @cached_property
    def _marks(self) -> Singles:
        return np.ascontiguousarray(self.points[self.marks].T)

    def weights(self, logs: Floats) -> Singles:
        """Each feature's weight, from each column's log weight."""
        weights: Singles = np.exp(logs - logs.max(initial=-np.inf))[self.columns].astype(np.float32)
        return weights.clip(1e-9)

    def guide(self, weights: Singles, method: int) -> Ints:
        """The landmarks' tree under weights of the features."""
        scaled = self._marks * np.sqrt(weights)[:, None]
        apart = scaled.T @ scaled
        halves = apart.diagonal() / 2
        np.subtract(halves + halves[:, None], apart, out=apart)
        np.abs(apart, out=apart)
        return linked(apart if method == WARD else np.sqrt(apart, out=apart), method)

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
