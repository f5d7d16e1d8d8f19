"""The coordinates that a clustering's members are linear in, and the prior on their scales."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.features.matrix import Features
from latentree.steering.features.neighbours import landmarks, nearest
from latentree.steering.protocol import Arrays

Singles = NDArray[np.float32]

GRAPH_ROWS = 2_000
NEIGHBOURS = 10
ONE_SIDED = 0.1  # the weight of a link that only one end makes
DIVISIONS = 5  # into communities, which are averaged
SHARP_AXES = 30
MODES = 40  # eigenvectors of the neighbour graph
SMOOTHEST = 0.003  # added to each eigenvalue, so that no mode has all the weight
MAX_COLUMNS = 100  # past this many features, principal components stand for them
COMPONENTS = 48
# The typical length of a member's scores along each kind of coordinate.
LINEAR, SMOOTH, SHARP, OFFSET = 5.0, 5.0, 12.0, 2.0
# Standard deviations of logarithms: of those lengths, of a column's scale, and of the power of its
# roughness that scales a mode.
KIND_SPREAD, COLUMN_SPREAD, TILT_SPREAD = 1.0, 0.8, 0.3


def _components(rows: Floats) -> Floats:
    from sklearn.utils.extmath import randomized_svd

    axes: Floats = randomized_svd(rows, COMPONENTS, random_state=0)[2].T
    return axes


def _linear_axes(rows: Floats, slices: list[slice]) -> tuple[Floats, Ints]:
    """[feature, axis], and the column that each axis belongs to. Columns stay apart if they fit."""
    widths = [min(own.stop - own.start, COMPONENTS) for own in slices]
    if sum(widths) > MAX_COLUMNS:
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


def _graph(rows: Floats) -> Floats:
    near, squares = nearest(rows, rows, min(NEIGHBOURS, max(len(rows) // 6, 2)) + 1)
    links = np.zeros((len(rows), len(rows)))
    np.put_along_axis(links, near[:, 1:], _closeness(squares[:, 1:]), axis=1)
    # The links that cross between clusters are mostly one-sided.
    graph: Floats = np.sqrt(links * links.T) + ONE_SIDED * (links + links.T)
    return graph


def _modes(graph: Floats) -> tuple[Floats, Floats]:
    """The smoothest functions on the graph, [node, mode], and their roughness."""
    from scipy.linalg import eigh

    root = np.sqrt(graph.sum(axis=1))
    laplacian = np.eye(len(graph)) - graph / root / root[:, None]
    values, vectors = eigh(laplacian, subset_by_index=(0, min(MODES, len(graph)) - 1))
    roughness = np.maximum(values, 0) + SMOOTHEST
    return _unit(vectors / np.sqrt(roughness)), roughness


def _communities(graph: Floats, modes: Floats) -> Floats:
    """Each node's modes, averaged over its community in the few divisions of highest modularity.

    A community's nodes nearly coincide here, so that members tend to keep it whole.
    """
    from scipy.sparse import csr_array

    links, divisions = csr_array(graph / graph.sum()), []
    for count in range(2, modes.shape[1] + 1):
        points = _unit(modes[:, : count + 2])
        groups = _k_means(points, count)
        inside = np.eye(count)[groups]
        between = inside.T @ (links @ inside)
        modularity = np.trace(between) - np.square(between.sum(axis=0)).sum()
        divisions.append((modularity, _unit(inside.T @ modes)[groups]))
    best = sorted(divisions, key=lambda division: -division[0])[:DIVISIONS]
    return _unit(np.sum([means for _, means in best], axis=0))


def _k_means(points: Floats, count: int) -> Ints:
    """For points of length 1, from starts that are as near to orthogonal as can be."""
    from scipy.linalg import qr

    centres = points[qr(points.T, mode="r", pivoting=True)[1][:count]]
    for _ in range(10):
        groups: Ints = (points @ centres.T).argmax(axis=1)
        centres = _unit(np.eye(count)[groups].T @ points)
    return groups


def _unit(rows: Floats) -> Floats:
    scaled: Floats = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)
    return scaled


@dataclass(frozen=True, eq=False)
class Space:
    """Coordinates: the columns, the neighbour graph's modes, its communities, and a constant."""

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
        if len(nodes) < 3:
            smooth, roughness = np.eye(len(nodes)), np.ones(len(nodes))
            sharp = smooth
        else:
            graph = _graph(nodes)
            smooth, roughness = _modes(graph)
            sharp = _communities(graph, smooth)
            sharp = sharp @ np.linalg.svd(sharp, full_matrices=False)[2][:SHARP_AXES].T
        kinds = np.repeat(np.arange(4), [len(columns), len(roughness), sharp.shape[1], 1])
        loadings = np.zeros((columns.max() + 6, len(kinds)), np.float32)
        loadings[kinds, np.arange(len(kinds))] = KIND_SPREAD
        loadings[4, kinds == 1] = TILT_SPREAD * np.log(roughness / roughness.min())
        loadings[5 + columns, np.arange(len(columns))] = COLUMN_SPREAD
        axes = axes * (LINEAR / length if len(nodes) > 1 and length > 0 else 0)
        modes = np.hstack([SMOOTH * smooth, SHARP * sharp])
        return cls(centre, axes, nodes, modes - modes.mean(axis=0), loadings)

    def place(self, rows: Floats) -> Singles:
        """[row, coordinate]. A row off the graph takes after its nearest nodes."""
        near, squares = nearest(rows, self.nodes, NEIGHBOURS // 2)
        weights = _closeness(squares)
        weights[squares[:, 0] <= 1e-9 * squares[:, -1], 1:] = 0
        modes = np.zeros((len(rows), self.modes.shape[1]))
        for nodes, weight in zip(near.T, weights.T, strict=True):
            modes += weight[:, None] * self.modes[nodes]
        linear = np.clip((rows - self.centre) @ self.axes, -1e4, 1e4)
        parts = linear, modes / weights.sum(axis=1, keepdims=True), np.full((len(rows), 1), OFFSET)
        return np.hstack(parts, dtype=np.float32)

    def anchors(self, places: Singles, count: int) -> Ints:
        """An item at the heart of each of up to `count` natural groups."""
        items = landmarks(len(places), GRAPH_ROWS)
        points = _unit(places[items, :-1].astype(float))
        count = min(count, len(self.nodes), points.shape[1], SHARP_AXES)
        inside = np.eye(count)[_k_means(points, count)]
        nearness = (points @ (points.T @ inside) + len(points)) * inside
        return np.unique(items[nearness.argmax(axis=0)[inside.any(axis=0)]])

    def dump(self) -> Arrays:
        return {f"space.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def restore(cls, arrays: Arrays) -> "Space":
        return cls(*(arrays[f"space.{field.name}"] for field in fields(cls)))
