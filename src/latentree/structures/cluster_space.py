"""The coordinates that a clustering's members are linear in, and the prior on their scales."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.interview.protocol import Arrays
from latentree.structures.neighbours import landmarks, nearest
from latentree.tables.features import Features

Singles = NDArray[np.float32]

GRAPH_ROWS = 2_000
NEIGHBOURS = 10
MODES = 40  # eigenvectors of the neighbour graph
SMOOTHEST = 0.003  # added to each eigenvalue, so that no mode has all the weight
MOST_COLUMNS = 100  # past this many features, principal components stand for them
COMPONENTS = 64
# The typical length of a member's scores along each kind of coordinate.
LINEAR, GRAPH, OFFSET = 8.0, 8.0, 3.0
# Standard deviations of the logarithms of those lengths, and of one column's share.
KIND_SPREAD, COLUMN_SPREAD, TILT_SPREAD = 0.8, 0.8, 0.3


def _components(rows: Floats) -> Floats:
    from sklearn.utils.extmath import randomized_svd

    axes: Floats = randomized_svd(rows, COMPONENTS, random_state=0)[2].T
    return axes


def _linear_axes(rows: Floats, slices: list[slice]) -> tuple[Floats, Ints]:
    """[feature, axis], and the column that each axis belongs to. Columns stay apart if they fit."""
    widths = [min(own.stop - own.start, COMPONENTS) for own in slices]
    if sum(widths) > MOST_COLUMNS:
        axes = _components(rows)
        return axes, np.arange(axes.shape[1])
    from scipy.linalg import block_diag

    parts = [
        _components(rows[:, own]) if own.stop - own.start > width else np.eye(width)
        for own, width in zip(slices, widths, strict=True)
    ]
    return block_diag(*parts), np.repeat(np.arange(len(parts)), [p.shape[1] for p in parts])


def _closeness(squares: Floats) -> Floats:
    """Weights for each row's neighbours, on that row's own length scale."""
    gaps = squares - squares[:, :1]
    weights: Floats = np.exp(-gaps / (gaps.mean(axis=1, keepdims=True) + 1e-300))
    return weights


def _graph_modes(rows: Floats) -> tuple[Floats, Floats]:
    """The smoothest functions on the rows' neighbour graph, [row, mode], and their roughness."""
    from scipy.linalg import eigh

    count = len(rows)
    if count < 3:
        return np.eye(count), np.ones(count)
    near, squares = nearest(rows, rows, min(NEIGHBOURS, max(count // 6, 2)) + 1)
    graph = np.zeros((count, count))
    np.put_along_axis(graph, near[:, 1:], _closeness(squares[:, 1:]), axis=1)
    # A link that only one end makes is weak: those are the ones that cross between clusters.
    graph = np.sqrt(graph * graph.T) + 0.1 * (graph + graph.T)
    root = np.sqrt(graph.sum(axis=1))
    laplacian = np.eye(count) - graph / root / root[:, None]
    values, vectors = eigh(laplacian, subset_by_index=(0, min(MODES, count) - 1))
    roughness = np.maximum(values, 0) + SMOOTHEST
    return _unit(vectors / np.sqrt(roughness)), roughness


def _unit(rows: Floats) -> Floats:
    scaled: Floats = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)
    return scaled


@dataclass(frozen=True, eq=False)
class Space:
    """Coordinates: the columns, then the neighbour graph's smoothest functions, then a constant."""

    centre: Floats  # [feature]
    axes: Floats  # [feature, axis]
    nodes: Floats  # [node, feature]: the different rows that the graph joins
    modes: Floats  # [node, mode]
    # [hyperparameter, coordinate]: standard normal hyperparameters give the log scales.
    loadings: Singles

    @classmethod
    def of(cls, features: Features) -> "Space":
        rows = features.matrix[landmarks(len(features), GRAPH_ROWS)]
        centre = rows.mean(axis=0)
        axes, columns = _linear_axes(rows - centre, features.slices)
        length = np.sqrt(np.square((rows - centre) @ axes).sum(axis=1).mean())
        nodes = np.unique(rows, axis=0)
        modes, roughness = _graph_modes(nodes)
        linear, graph = slice(len(columns)), slice(len(columns), -1)
        loadings = np.zeros((columns.max() + 5, len(columns) + len(roughness) + 1), np.float32)
        loadings[0, linear] = loadings[1, graph] = loadings[2, -1] = KIND_SPREAD
        loadings[3, graph] = TILT_SPREAD * np.log(roughness / roughness.min())
        loadings[4 + columns, np.arange(len(columns))] = COLUMN_SPREAD
        return cls(
            centre, axes * (LINEAR / length if len(nodes) > 1 else 0), nodes, modes, loadings
        )

    def place(self, rows: Floats) -> Singles:
        """[row, coordinate]. A row off the graph takes after its nearest nodes."""
        near, squares = nearest(rows, self.nodes, NEIGHBOURS // 2)
        weights = _closeness(squares)
        weights[squares[:, 0] <= 1e-9 * squares[:, -1], 1:] = 0
        modes = np.zeros((len(rows), self.modes.shape[1]))
        for nodes, weight in zip(near.T, weights.T, strict=True):
            modes += weight[:, None] * self.modes[nodes]
        linear = np.clip((rows - self.centre) @ self.axes, -1e4, 1e4)
        parts = linear, GRAPH * _unit(modes), np.full((len(rows), 1), OFFSET)
        return np.hstack(parts, dtype=np.float32)

    def dump(self) -> Arrays:
        return {f"space.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def restore(cls, arrays: Arrays) -> "Space":
        return cls(*(arrays[f"space.{field.name}"] for field in fields(cls)))
