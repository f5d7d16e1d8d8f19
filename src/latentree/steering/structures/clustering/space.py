"""The coordinates that a clustering's members are linear in, and the prior on their scales."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, qr

from latentree.arrays import Floats, Ints, Singles
from latentree.steering.features.axes import principal_axes
from latentree.steering.features.graph import Links, NeighbourGraph, shifted_affinity, unit_rows
from latentree.steering.features.matrix import Features
from latentree.steering.features.neighbours import landmarks
from latentree.steering.structures.clustering.settings import Settings

MAX_NODES = 2_000
MAX_AXES = 100  # past this many, the whole table's principal components stand for the columns


def _linear_axes(rows: Floats, slices: list[slice], components: int) -> tuple[Floats, Ints]:
    """[feature, axis], and the column that each axis belongs to. Columns stay apart if they fit."""
    blocks = [rows[:, own] for own in slices]
    if sum(min(block.shape[1], components) for block in blocks) > MAX_AXES:
        axes = principal_axes(rows, components)
        return axes, np.arange(axes.shape[1])
    parts = [
        principal_axes(block, components) if block.shape[1] > components else np.eye(block.shape[1])
        for block in blocks
    ]
    return block_diag(*parts), np.repeat(np.arange(len(parts)), [p.shape[1] for p in parts])


def _graph_coordinates(nodes: Floats, settings: Settings) -> tuple[Floats, Floats, Floats]:
    """Eigenvalues; the spectral embedding [node, eigenvector]; and the communities [node, axis].

    A community's nodes nearly coincide in the last, so that members tend to keep it whole. It
    averages the embedding over each community, in the few divisions of highest modularity.
    """
    if len(nodes) < 3:
        return np.ones(len(nodes)), np.eye(len(nodes)), np.eye(len(nodes))
    neighbours = min(settings.neighbours, max(len(nodes) // 6, 2))
    graph = NeighbourGraph.of(
        nodes, neighbours, shifted_affinity, loops=False, mutual=settings.mutual
    )
    values, vectors = graph.spectrum(settings.eigenvectors)
    values += settings.eigenvalue_floor
    embedding, divisions = unit_rows(vectors / np.sqrt(values)), []
    for count in range(2, len(values) + 1):
        inside = _spherical_k_means(unit_rows(embedding[:, : count + 2]), count)
        between = inside.T @ (graph.adjacency @ inside) / graph.adjacency.sum()
        modularity = np.trace(between) - np.square(between.sum(axis=0)).sum()
        divisions.append((modularity, inside @ unit_rows(inside.T @ embedding)))
    best = sorted(divisions, key=lambda division: -division[0])[: settings.divisions]
    means = unit_rows(np.sum([means for _, means in best], axis=0))
    axes = np.linalg.svd(means, full_matrices=False)[2][: settings.community_axes].T
    return values, embedding, means @ axes


def _spherical_k_means(points: Floats, count: int) -> Floats:
    """Membership [point, group], from starts that are as near to orthogonal as can be."""
    centres = points[qr(points.T, mode="r", pivoting=True)[1][:count]]
    for _ in range(10):
        inside: Floats = np.eye(count)[(points @ centres.T).argmax(axis=1)]
        centres = unit_rows(inside.T @ points)
    return inside


def _interpolating_affinity(squares: Floats) -> Floats:
    """A row that is itself a node takes after that node alone."""
    weights = shifted_affinity(squares)
    weights[squares[:, 0] <= 1e-9 * squares[:, -1], 1:] = 0
    return weights


class Space(NamedTuple):
    """Coordinates: the columns, the neighbour graph's eigenvectors, its communities, a constant."""

    centre: Floats  # [feature]
    axes: Floats  # [feature, axis]
    nodes: Floats  # [node, feature]: the different rows that the graph joins
    modes: Floats  # [node, coordinate from the graph]
    # [hyperparameter, coordinate]: standard normal hyperparameters give the log scales.
    loadings: Singles

    @classmethod
    def of(cls, features: Features, settings: Settings) -> "Space":
        rows = features.matrix[landmarks(len(features), MAX_NODES)]
        centre, nodes = rows.mean(axis=0), np.unique(rows, axis=0)
        axes, columns = _linear_axes(rows, features.slices, settings.components)
        values, embedding, communities = _graph_coordinates(nodes, settings)
        kinds = np.repeat(np.arange(4), [len(columns), len(values), communities.shape[1], 1])
        loadings = np.zeros((columns.max() + 6, len(kinds)), np.float32)
        loadings[kinds, np.arange(len(kinds))] = settings.kind_spread
        loadings[4, kinds == 1] = settings.decay_spread * np.log(values / values.min())
        loadings[5 + columns, np.arange(len(columns))] = settings.column_spread
        length = np.sqrt(np.square((rows - centre) @ axes).sum(axis=1).mean())
        axes = axes * (settings.lengths[0] / length if len(nodes) > 1 and length > 0 else 0)
        modes = np.hstack([settings.lengths[1] * embedding, settings.lengths[2] * communities])
        return cls(centre, axes, nodes, modes - modes.mean(axis=0), loadings)

    def embed(self, rows: Floats, settings: Settings) -> Singles:
        """[row, coordinate]. A row off the graph takes after its nearest nodes."""
        links = Links.of(rows, self.nodes, settings.neighbours // 2, _interpolating_affinity)
        linear = np.clip((rows - self.centre) @ self.axes, -1e4, 1e4)
        intercept = np.full((len(rows), 1), settings.lengths[3])
        return np.hstack([linear, links.interpolate(self.modes), intercept], dtype=np.float32)
