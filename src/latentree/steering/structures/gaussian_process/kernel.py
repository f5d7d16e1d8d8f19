"""The rows as a kernel sees them, and the kernel: a weighted sum of a few fixed ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.features.matrix import Features
from latentree.steering.features.neighbours import landmarks
from latentree.steering.protocol import Arrays
from latentree.steering.structures.gaussian_process.diffusion import Graph, links

ANCHORS = 2_000
AXES = 40  # principal components in the leading term
STORED = "anchors", "coordinates", "near", "links", "axes"
OFFSET = 0.3  # the prior variance of an intercept
WIDE_RATE = 0.5  # a bell's fall with squared distance; the narrow one falls four times as fast
CUSP_RATE, CUSP_TIP = 0.7, 0.03  # a cusp's fall with distance, and the width of its rounded tip
# The terms of a kernel. The last two see only the columns in focus.
LINEAR, WIDE, NARROW, GRAPH, LEADING, FOCUS_LINEAR, FOCUS_SHARP = range(7)
TERMS = 7


@dataclass(frozen=True, eq=False)
class Points:
    values: Floats  # [row, feature], centred, with a mean squared length of 1
    places: Floats  # [row, graph coordinate]
    leading: Floats  # [row, principal component], each stretched by its own spread
    exact: Floats  # the values, never rounded: a column in focus may be tiny beside the others

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> "Points":
        return Points(*(own[rows] for own in vars(self).values()))

    def like(self, kind: Any) -> "Points":
        """In another precision."""
        parts = self.values, self.places, self.leading
        values, places, leading = (own.astype(kind, copy=False) for own in parts)
        return Points(values, places, leading, self.exact)


class Space:
    """Turns items and new rows into points. The linear kernel needs only their values."""

    def __init__(self, features: Features, curved: bool, stored: Arrays | None = None) -> None:
        self.features, self.curved = features, curved
        matrix = features.matrix
        self._centre = matrix.mean(axis=0)
        variances = np.where(np.ptp(matrix, axis=0) > 0, matrix.var(axis=0), 0)
        self._radius = float(np.sqrt(variances.sum())) or 1.0
        # For each feature, the spread of the table's column that it comes from.
        self.spreads = np.empty(len(variances))
        for own in features.slices:
            self.spreads[own] = np.sqrt(variances[own].sum()) / self._radius
        self.stored: Arrays = {}  # what is slow to derive
        if curved:
            derived = stored or self._derived()
            self.stored = {name: derived[name] for name in STORED}
            anchors = self._scaled(matrix[derived["anchors"]])
            self._graph = Graph(anchors, derived["coordinates"])

    def _derived(self) -> Arrays:
        matrix = self.features.matrix
        rows = landmarks(len(matrix), ANCHORS)
        # Copies of a row would be each other's only neighbours.
        rows = rows[np.sort(np.unique(matrix[rows], axis=0, return_index=True)[1])]
        anchors = self._scaled(matrix[rows])
        near, weights = links(self._scaled(matrix), anchors)
        _, sizes, axes = np.linalg.svd(anchors, full_matrices=False)
        axes = axes[:AXES].T * sizes[:AXES]
        axes /= np.sqrt(_lengths(anchors @ axes).mean()) or 1.0
        coordinates = Graph.of(anchors).coordinates
        derived = rows, coordinates, near.astype(np.int16), weights, np.ascontiguousarray(axes)
        return dict(zip(STORED, derived, strict=True))

    def _scaled(self, matrix: Floats) -> Floats:
        scaled: Floats = (matrix - self._centre) / self._radius
        return scaled

    def items(self, rows: Ints) -> Points:
        values = self._scaled(self.features.matrix[rows])
        if not self.curved:
            return Points(values, values[:, :0], values[:, :0], values)
        places = self._graph.place(self.stored["near"][rows], self.stored["links"][rows])
        return Points(values, places, values @ self.stored["axes"], values)

    def points(self, matrix: Floats) -> Points:
        values = np.clip(self._scaled(matrix), -1e50, 1e50)
        if not self.curved:
            return Points(values, values[:, :0], values[:, :0], values)
        places = self._graph.place(*links(values, self._graph.anchors))
        return Points(values, places, values @ self.stored["axes"], values)


def _lengths(values: Floats) -> Floats:
    lengths: Floats = np.einsum("ij,ij->i", values, values)
    return lengths


def _bell(products: Floats, first: Floats, second: Floats) -> Floats:
    """The wide bell, from the rows' inner products."""
    logs = products * (2 * WIDE_RATE)
    logs -= WIDE_RATE * _lengths(first)[:, None]
    logs -= WIDE_RATE * _lengths(second)
    # The floor keeps the bell's fourth power clear of denormal numbers, which are slow.
    np.clip(logs, np.log(np.finfo(logs.dtype).tiny) / 6, 0, out=logs)
    return np.exp(logs, out=logs)


def cusp(squares: Floats) -> Floats:
    """exp(-rate x distance), from squared distances.

    Answers jump at a border, so their covariance falls with distance itself and not its square.
    A bell would take two close rows on either side of a border for noise. The rounded tip keeps
    the root from magnifying rounding errors between equal rows.
    """
    logs = np.sqrt(np.clip(squares, 0, 400) + CUSP_TIP**2)
    logs -= CUSP_TIP
    logs *= -CUSP_RATE
    heights: Floats = np.exp(logs, out=logs)
    return heights


@dataclass(frozen=True, eq=False)
class Kernel:
    space: Space
    weights: Floats  # [term]
    focus: Ints  # positions among the table's columns

    @cached_property
    def _focused(self) -> tuple[Ints, Floats]:
        slices = [self.space.features.slices[column] for column in self.focus]
        features = np.array([n for own in slices for n in range(own.start, own.stop)], np.int64)
        return features, self.space.spreads[features] * np.sqrt(len(slices))

    def _in_focus(self, points: Points) -> Floats:
        features, spreads = self._focused
        standard: Floats = np.clip(points.exact[:, features] / spreads, -1e15, 1e15)
        return standard.astype(points.values.dtype)

    def terms(self, first: Points, second: Points) -> dict[int, Floats]:
        """The matrix of each term that has any weight."""
        terms = {LINEAR: first.values @ second.values.T}
        if self.space.curved:
            terms[WIDE] = _bell(terms[LINEAR], first.values, second.values)
            terms[NARROW] = np.square(np.square(terms[WIDE]))
            terms[GRAPH] = first.places @ second.places.T
            terms[LEADING] = first.leading @ second.leading.T
        return terms | self._focus_terms(first, second)

    def _focus_terms(self, first: Points, second: Points) -> dict[int, Floats]:
        if not len(self.focus):
            return {}
        ours, theirs = self._in_focus(first), self._in_focus(second)
        terms = {FOCUS_LINEAR: ours @ theirs.T}
        if self.space.curved:
            terms[FOCUS_SHARP] = cusp(
                _lengths(ours)[:, None] + _lengths(theirs) - 2 * terms[FOCUS_LINEAR]
            )
        return terms

    def __call__(self, first: Points, second: Points) -> Floats:
        """The weighted sum of `terms`, and the offset, in few passes over memory."""
        weights = self.weights.tolist()
        total = first.values @ second.values.T
        if self.space.curved:
            bell = _bell(total, first.values, second.values)
            total *= weights[LINEAR]
            total += weights[WIDE] * bell
            np.square(np.square(bell, out=bell), out=bell)
            bell *= weights[NARROW]
            total += bell
            scaled = np.hstack([weights[GRAPH] * second.places, weights[LEADING] * second.leading])
            total += np.hstack([first.places, first.leading]) @ scaled.T
        else:
            total *= weights[LINEAR]
        for term, matrix in self._focus_terms(first, second).items():
            matrix *= weights[term]
            total += matrix
        total += OFFSET
        return total

    def diagonal(self, points: Points) -> Floats:
        weights = self.weights
        variances: Floats = (
            OFFSET
            + weights[[WIDE, NARROW, FOCUS_SHARP]].sum()
            + weights[LINEAR] * _lengths(points.values)
            + weights[GRAPH] * _lengths(points.places)
            + weights[LEADING] * _lengths(points.leading)
            + weights[FOCUS_LINEAR] * _lengths(self._in_focus(points))
        )
        return variances
