"""The kernel's inputs, and the kernel: a weighted sum of a few fixed ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.features.graph import Links, NeighbourGraph, gaussian_affinity, unit_rows
from latentree.steering.features.matrix import Features
from latentree.steering.features.neighbours import landmarks
from latentree.steering.protocol import Arrays
from latentree.steering.structures.gaussian_process.settings import Settings

MAX_ANCHORS = 2_000  # rows behind the graph and the principal components
STORED = "anchors", "coordinates", "near", "links", "axes"  # what is slow to derive
MATERN_TIP = 0.03  # rounded, so that the root does not magnify rounding errors between equal rows
TERMS = 7  # the last two see only the selected columns
LINEAR, WIDE_RBF, NARROW_RBF, HEAT, PRINCIPAL, SELECTED_LINEAR, SELECTED_MATERN = range(TERMS)


@dataclass(frozen=True, eq=False)
class Points:
    values: Floats  # [row, feature], centred, with a mean squared length of 1
    diffusion: Floats  # [row, coordinate of the diffusion map], of length 1
    principal: Floats  # [row, principal component], each stretched by its own spread
    exact: Floats  # the values, never rounded: a selected column may be tiny beside the others

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Points":
        return Points(*(own[rows] for own in vars(self).values()))

    def astype(self, dtype: Any) -> "Points":
        parts = self.values, self.diffusion, self.principal
        values, diffusion, principal = (own.astype(dtype, copy=False) for own in parts)
        return Points(values, diffusion, principal, self.exact)


class InputSpace:
    """Turns items and new rows into points. The linear kernel needs only their values."""

    def __init__(
        self, features: Features, nonlinear: bool, settings: Settings, stored: Arrays | None = None
    ) -> None:
        self.features, self.nonlinear, self.settings = features, nonlinear, settings
        matrix = features.matrix
        self._centre = matrix.mean(axis=0)
        variances = np.where(np.ptp(matrix, axis=0) > 0, matrix.var(axis=0), 0)
        self._radius = float(np.sqrt(variances.sum())) or 1.0
        # For each feature, the spread of the table's column that it comes from.
        self.spreads = np.empty(len(variances))
        for own in features.slices:
            self.spreads[own] = np.sqrt(variances[own].sum()) / self._radius
        self.stored: Arrays = {}
        if nonlinear:
            derived = stored or self._derive()
            self.stored = {name: derived[name] for name in STORED}
            self._anchors = self._scale(matrix[derived["anchors"]])

    def _derive(self) -> Arrays:
        matrix, settings = self.features.matrix, self.settings
        rows = landmarks(len(matrix), MAX_ANCHORS)
        # Copies of a row would be each other's only neighbours.
        rows = rows[np.sort(np.unique(matrix[rows], axis=0, return_index=True)[1])]
        anchors = self._scale(matrix[rows])
        near, weights = self._link(self._scale(matrix), anchors)
        _, sizes, axes = np.linalg.svd(anchors, full_matrices=False)
        axes = (axes.T * sizes)[:, : settings.principal_components].copy()
        axes /= np.sqrt(squared_norms(anchors @ axes).mean()) or 1.0
        graph = NeighbourGraph.of(anchors, settings.graph_neighbours, gaussian_affinity)
        values, vectors = graph.spectrum(settings.graph_eigenvectors)
        coordinates = vectors * np.exp(-settings.diffusion_time * values / 2)
        derived = rows, coordinates, near.astype(np.int16), weights, axes
        return dict(zip(STORED, derived, strict=True))

    def _scale(self, matrix: Floats) -> Floats:
        scaled: Floats = (matrix - self._centre) / self._radius
        return scaled

    def _link(self, values: Floats, anchors: Floats) -> Links:
        return Links.of(values, anchors, self.settings.graph_neighbours + 1, gaussian_affinity)

    def _points(self, values: Floats, rows: Ints | None) -> Points:
        if not self.nonlinear:
            return Points(values, values[:, :0], values[:, :0], values)
        if rows is None:
            links = self._link(values, self._anchors)
        else:
            links = Links(self.stored["near"][rows], self.stored["links"][rows])
        diffusion = unit_rows(links.interpolate(self.stored["coordinates"]))
        return Points(values, diffusion, values @ self.stored["axes"], values)

    def items(self, rows: Ints) -> Points:
        return self._points(self._scale(self.features.matrix[rows]), rows)

    def new_rows(self, matrix: Floats) -> Points:
        return self._points(np.clip(self._scale(matrix), -1e50, 1e50), None)


def squared_norms(values: Floats) -> Floats:
    norms: Floats = np.einsum("ij,ij->i", values, values)
    return norms


def _rbf(products: Floats, first: Floats, second: Floats, rate: float) -> Floats:
    """exp(-rate x squared distance), from the rows' inner products."""
    logs = products * (2 * rate)
    logs -= rate * squared_norms(first)[:, None]
    logs -= rate * squared_norms(second)
    # The floor keeps the fourth power clear of denormal numbers, which are slow.
    np.clip(logs, np.log(np.finfo(logs.dtype).tiny) / 6, 0, out=logs)
    return np.exp(logs, out=logs)


def matern(squares: Floats, rate: float) -> Floats:
    """The Matérn 1/2 kernel, exp(-rate x distance), from squared distances.

    Answers jump at a border, so their covariance falls with distance itself and not its square.
    An RBF would take two close rows on either side of a border for noise.
    """
    logs = np.sqrt(np.clip(squares, 0, 400) + MATERN_TIP**2)
    logs -= MATERN_TIP
    logs *= -rate
    heights: Floats = np.exp(logs, out=logs)
    return heights


@dataclass(frozen=True, eq=False)
class Kernel:
    space: InputSpace
    weights: Floats  # [term]
    columns: Ints  # the selected ones, as positions among the table's

    @cached_property
    def _selected_features(self) -> tuple[Ints, Floats]:
        slices = [self.space.features.slices[column] for column in self.columns]
        features = np.array([n for own in slices for n in range(own.start, own.stop)], np.int64)
        return features, self.space.spreads[features] * np.sqrt(len(slices))

    def _selected_values(self, points: Points) -> Floats:
        features, spreads = self._selected_features
        standard: Floats = np.clip(points.exact[:, features] / spreads, -1e15, 1e15)
        return standard.astype(points.values.dtype)

    def terms(self, first: Points, second: Points) -> dict[int, Floats]:
        """The matrix of each term that can have any weight."""
        settings, terms = self.space.settings, {LINEAR: first.values @ second.values.T}
        if self.space.nonlinear:
            terms[WIDE_RBF] = _rbf(terms[LINEAR], first.values, second.values, settings.rbf_rate)
            terms[NARROW_RBF] = np.square(np.square(terms[WIDE_RBF]))
            terms[HEAT] = first.diffusion @ second.diffusion.T
            terms[PRINCIPAL] = first.principal @ second.principal.T
        if len(self.columns):
            ours, theirs = self._selected_values(first), self._selected_values(second)
            products = terms[SELECTED_LINEAR] = ours @ theirs.T
            if self.space.nonlinear:
                squares = squared_norms(ours)[:, None] + squared_norms(theirs) - 2 * products
                terms[SELECTED_MATERN] = matern(squares, settings.matern_rate)
        return terms

    def __call__(self, first: Points, second: Points) -> Floats:
        intercept = self.space.settings.intercept_variance
        total = np.full((len(first), len(second)), intercept, first.values.dtype)
        for term, matrix in self.terms(first, second).items():
            matrix *= float(self.weights[term])
            total += matrix
        return total

    def diagonal(self, points: Points) -> Floats:
        weights = self.weights
        variances: Floats = (
            self.space.settings.intercept_variance
            + weights[[WIDE_RBF, NARROW_RBF, SELECTED_MATERN]].sum()
            + weights[LINEAR] * squared_norms(points.values)
            + weights[HEAT] * squared_norms(points.diffusion)
            + weights[PRINCIPAL] * squared_norms(points.principal)
            + weights[SELECTED_LINEAR] * squared_norms(self._selected_values(points))
        )
        return variances
