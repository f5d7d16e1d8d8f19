"""The items as a hierarchy sees them: landmarks that are the leaves, and the rest beside them."""

from functools import cached_property

import numpy as np

from latentree.arrays import Floats, Ints, Singles
from latentree.steering.features.axes import principal_axes
from latentree.steering.features.graph import NeighbourGraph
from latentree.steering.features.matrix import Features
from latentree.steering.features.neighbours import landmarks
from latentree.steering.protocol import Arrays
from latentree.steering.structures.hierarchy.linkage import WARD, linkage_tree, to_distances
from latentree.steering.structures.hierarchy.settings import Settings
from latentree.steering.structures.hierarchy.trees import nearest_landmarks

MAX_LANDMARKS = 248  # stored interviews hold arrays over these very rows
MAX_FEATURES, COMPONENTS = 256, 64  # a wider table is reduced to its principal components
DIFFUSION = 3  # after the linkage methods: Ward's, on where random walks among neighbours lead
MAX_WALK_ROWS = 3_000


def _diffusion_coordinates(points: Singles, leaves: Ints, settings: Settings) -> Singles:
    """[axis, landmark]. Landmarks are close if random walks from them end in the same places."""
    rows = landmarks(len(points), MAX_WALK_ROWS)  # these include the landmarks
    neighbours = min(settings.walk_neighbours, len(rows) // 8 + 1)
    graph = NeighbourGraph.of(points[rows].astype(float), neighbours, np.ones_like)
    step = graph.transitions().astype(np.float32)
    reach = (rows[:, None] == leaves).astype(np.float32)
    for _ in range(settings.walk_steps):
        reach = step @ reach
    roots = np.sqrt(reach.astype(float))
    roots -= roots.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(roots.T @ roots)
    coordinates = (axes * np.sqrt(variances.clip(0))).T[-settings.walk_axes :]
    return np.ascontiguousarray(coordinates, np.float32)


class LandmarkSpace:
    def __init__(
        self, items: int, features: Features | None, settings: Settings, stored: Arrays
    ) -> None:
        """`stored` is empty, or the `stored` of the same space: what is slow to derive."""
        self.settings, self.stored = settings, dict(stored)
        self.landmarks = landmarks(items, MAX_LANDMARKS)
        self.leaf = np.full(items, -1)  # of each landmark
        self.leaf[self.landmarks] = np.arange(len(self.landmarks))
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
            self.stored["walks"] = _diffusion_coordinates(self.points, self.landmarks, settings)

    @cached_property
    def _landmark_points(self) -> Singles:
        return np.ascontiguousarray(self.points[self.landmarks].T)

    def weights(self, logs: Floats) -> Singles:
        """Each feature's weight, from each column's log weight."""
        weights: Singles = np.exp(logs - logs.max(initial=-np.inf))[self.columns].astype(np.float32)
        return weights.clip(1e-9)

    def guide(self, logs: Floats, method: int) -> Ints:
        """The landmarks' tree under log weights of the columns."""
        if method == DIFFUSION:
            walks, method = self.stored["walks"], WARD
            scaled = walks * np.exp(np.resize(logs, len(walks)) / 2, dtype=np.float32)[:, None]
        else:
            scaled = self._landmark_points * np.sqrt(self.weights(logs))[:, None]
        distances = scaled.T @ scaled
        to_distances(distances, method == WARD)
        return linkage_tree(distances, method)

    def nearest_leaves(self, items: Ints, weights: Singles) -> tuple[Ints, Singles]:
        """Each item's nearest landmark, as a leaf, and how far that is: -1 from itself."""
        found, distances = self.leaf[items], np.full(len(items), -1, np.float32)
        others = found < 0
        if not self.n_columns:
            found[others], distances[others] = items[others] % len(self.landmarks), 0
        elif others.any():
            points, targets = self.points[items[others]], self._landmark_points
            found[others], distances[others] = nearest_landmarks(points, targets, weights)
        return found, distances
