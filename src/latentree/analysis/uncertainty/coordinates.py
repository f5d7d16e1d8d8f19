"""The parameters of each kind of leaf, and how its likelihood and its tables move with them.

Given its parent's state, a row adds to a unit's *cells*, and its score is linear in those. A
table's cells are its answers, a count's are a few functions of it, and a normal leaf's are the
slopes of its log-density. Parameters that rest on a boundary are taken as fixed.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy

from latentree.arrays import Floats
from latentree.model.inference.kernels.layout import FLOOR, MIN_VARIANCE
from latentree.model.leaves.family import COUNTS, NEGATIVE_BINOMIAL, NOMINAL
from latentree.model.leaves.normal import Normal
from latentree.model.rows import Rows, distinct_rows
from latentree.model.tree import Tree

BOUNDARY = 0.05  # an answer that expects fewer rows in a state is taken as fixed at zero


class Parameters(NamedTuple):
    """One unit's free parameters, which are the last axis throughout."""

    scores: Floats  # [state, cell, parameter]: what each cell adds to the score
    information: Floats  # observed, were the parent's states known
    gain: float  # in log-likelihood, from a step of EM
    tables: Mapping[int, Floats]  # by node, [state, answer, parameter]: the table's gradients
    normals: Mapping[int, Floats] = {}  # by column, [state, mean or variance, parameter]


class FreeTable:
    """In the log-odds against each state's likeliest answer."""

    def __init__(self, tree: Tree, node: int) -> None:
        self.node, self.table = node, tree.tables[node]
        self.width = self.table.shape[1]

    def features(self) -> Floats:
        """[answer, cell]."""
        return np.eye(self.width)

    def cells(self, rows: Rows) -> Floats:
        """[row, state, cell]. A missing answer adds to none."""
        own = np.vstack([self.features(), np.zeros(self.width)])[rows.codes[self.node], None]
        return np.broadcast_to(own, (len(rows), len(self.table), self.width))

    def parameters(self, counts: Floats) -> Parameters:
        """From the cells' totals, [state, cell]."""
        table, masses = self.table, counts.sum(axis=1, keepdims=True)
        is_free = table * masses >= BOUNDARY
        is_free[np.arange(len(table)), table.argmax(axis=1)] = False
        state, answer = np.nonzero(is_free)
        scores = np.zeros((*table.shape, len(state)))
        own = (answer[:, None] == np.arange(self.width)) - table[state, answer, None]
        scores[state, :, np.arange(len(state))] = own
        slopes = table[:, :, None] * scores
        gain = float((counts * np.log((counts + 1e-300) / (table * masses + 1e-300))).sum())
        return Parameters(scores, masses[state] * slopes[state, answer], gain, {self.node: slopes})


class OrdinalTable(FreeTable):
    """A base that all states share, and each state's tilts."""

    def __init__(self, tree: Tree, node: int) -> None:
        super().__init__(tree, node)
        self.family = tree.family(node)

    def parameters(self, counts: Floats) -> Parameters:
        shared = np.eye(self.width)
        return self._log_linear(counts, np.ones(self.width), shared, self.family.tilts(self.width))

    def _log_linear(
        self, counts: Floats, total: Floats, shared: Floats, own: Floats, curvature: float = 0
    ) -> Parameters:
        """The cells' coefficients are `shared` and `own` [cell, term]. `total` counts the rows.

        `curvature` is further information on the first shared term, where that is not linear.
        """
        table, features, states = self.table, self.features(), len(self.table)
        each = np.kron(np.eye(states), own).reshape(states, self.width, -1)
        design = np.concatenate([np.broadcast_to(shared, (states, *shared.shape)), each], axis=2)
        expected = table * (counts @ total)[:, None]
        # Leave out the directions that change nothing, or only answers that a state all but lacks.
        usable = np.where(expected >= BOUNDARY, expected, 0)
        logs = features @ design
        logs -= logs[np.arange(states), table.argmax(axis=1), None]
        weighted = (logs * np.sqrt(usable)[:, :, None]).reshape(-1, logs.shape[2])
        scale = 1 / np.maximum(np.linalg.norm(weighted, axis=0), 1e-3)
        _, strengths, directions = np.linalg.svd(weighted * scale, full_matrices=False)
        basis = (directions * scale)[strengths > 1e-7].T / strengths[strengths > 1e-7]
        design = design @ basis
        scores = design - total[:, None] * ((table @ features)[:, None, :] @ design)
        logs = features @ scores
        information = np.tensordot(expected[:, :, None] * logs, logs, ((0, 1), (0, 1)))
        gradient = np.tensordot(counts, scores, 2)
        gain = float(gradient @ np.linalg.solve(information, gradient)) / 2
        information += curvature * np.outer(basis[0], basis[0])
        return Parameters(scores, information, gain, {self.node: table[:, :, None] * logs})


class CountTable(OrdinalTable):
    """Its cells are 1, its tilts' features, and its base's two derivatives in the dispersion."""

    def __init__(self, tree: Tree, node: int) -> None:
        super().__init__(tree, node)
        self._dispersion = self.family.kind == NEGATIVE_BINOMIAL and _dispersion(self.table)
        below = np.maximum(np.arange(self.width) - 1, 0)
        slopes = below / (1 + below * self._dispersion)
        own = np.ones(self.width), self.family.tilts(self.width)
        self._features = np.column_stack([*own, slopes.cumsum(), -(slopes**2).cumsum()])
        self.width = self._features.shape[1]

    def features(self) -> Floats:
        return self._features

    def cells(self, rows: Rows) -> Floats:
        """A far count adds to no state that has it only by the floor, beside a likelier one."""
        is_stray = (self.table < 2 * FLOOR) & (self.table.max(axis=0) > 2 * FLOOR)
        is_held = np.pad(~is_stray, ((0, 0), (0, 1)))
        return np.where(is_held.T[rows.codes[self.node], :, None], super().cells(rows), 0.0)

    def parameters(self, counts: Floats) -> Parameters:
        information = counts[:, 0] @ (self.table @ self._features[:, 1]) ** 2 / 2  # at Poisson's
        is_free, cells = self._dispersion * np.sqrt(information) > BOUNDARY, np.eye(self.width)
        # With extra zeros it has a second boundary, the logarithmic series at an endless one.
        is_free &= np.sqrt(counts[:, 0] @ self.table[:, 2:].sum(1)) > self._dispersion
        curvature = (counts[:, 0] * (self.table @ self._features[:, -1]) - counts[:, -1]).sum()
        shared = cells[:, [-2] * int(is_free)]
        return self._log_linear(counts, cells[0], shared, cells[:, 1:-2], is_free * curvature)


def _dispersion(table: Floats) -> float:
    """From three likely counts in a row, after the first, which may have extra zeros."""
    least = np.minimum(table[:, 1:-2], table[:, 3:])
    state, before = map(int, np.unravel_index(least.argmax(), least.shape))
    count = before + 1
    first, second, third = table[state, count : count + 3]
    growth = first * third / second**2 * (count + 2) / (count + 1)
    return max(float((growth - 1) / (count + 1 - growth * count)), 0.0)


class NormalLeaf:
    """Its cells are slopes in the means, and in the covariance's upper triangle."""

    def __init__(self, tree: Tree, node: int) -> None:
        self.leaf: Normal = tree.normals[node]
        self._families, size = tree.families, len(self.leaf.pouch.columns)
        self._upper = np.triu_indices(size)
        self._halves = np.where(self._upper[0] == self._upper[1], 0.5, 1)
        self.width = size + len(self._halves)

    def _slopes(self, rows: Rows) -> tuple[Floats, Floats]:
        """[row, state]: the precision of the cells that it has, and that times its deviations."""
        values = rows.values_of(self.leaf.pouch.columns).T
        given = ~np.isnan(values)
        patterns, which = distinct_rows(given.view(np.uint8))
        both = (patterns[:, :, None] * patterns[:, None, :])[:, None]
        filled = np.where(both, self.leaf.covariances, np.eye(given.shape[1]))
        precisions = (np.linalg.inv(filled) * both)[which]
        deviations = np.nan_to_num(values)[:, None] - self.leaf.means
        return precisions, np.einsum("rsij,rsj->rsi", precisions, deviations)

    def cells(self, rows: Rows) -> Floats:
        (precisions, slopes), (i, j) = self._slopes(rows), self._upper
        spreads = (slopes[..., i] * slopes[..., j] - precisions[..., i, j]) * self._halves
        return np.concatenate([slopes, spreads], axis=2)

    def curvature(self, rows: Rows, weights: Floats) -> Floats:
        """[state, cell, cell]: the observed information, from weights [row, state]."""
        (precisions, slopes), (i, j) = self._slopes(rows), self._upper
        size, blocks = slopes.shape[2], []
        for state, own in enumerate(weights.T):
            precision, slope = precisions[:, state], slopes[:, state]
            weighted = precision * own[:, None, None]
            mixed = np.tensordot(weighted, slope, (0, 0))
            mixed = (mixed[:, i, j] + mixed[:, j, i]) * self._halves
            excess = slope[:, :, None] * slope[:, None, :] - precision / 2
            whole = np.tensordot(weighted, excess, (0, 0)).transpose(0, 2, 1, 3)
            half = (whole[i, j] + whole[j, i]).reshape(-1, size, size)
            spread = (half[:, i, j] + half[:, j, i]) * np.outer(self._halves, self._halves)
            blocks.append(np.block([[weighted.sum(axis=0), mixed], [mixed.T, spread]]))
        return np.array(blocks)

    def _design(self) -> Floats:
        """[state, cell, parameter], along the covariances' axes, in their standard deviations."""
        (i, j), (states, size) = self._upper, self.leaf.means.shape
        variances, axes = np.linalg.eigh(self.leaf.covariances)
        axes = axes * np.sqrt(variances)[:, None, :]
        is_free = variances >= 1.05 * MIN_VARIANCE
        spreads = axes[:, i][:, :, i] * axes[:, j][:, :, j]
        spreads += axes[:, i][:, :, j] * axes[:, j][:, :, i]
        spreads *= (is_free[:, i] & is_free[:, j])[:, None, :]
        if self.leaf.pouch.varying:
            spreads = scipy.linalg.block_diag(*spreads).reshape(states, len(i), -1)
        else:
            spreads = spreads[[0] * states]
        means = scipy.linalg.block_diag(*axes).reshape(states, size, -1)
        return np.array([scipy.linalg.block_diag(*own) for own in zip(means, spreads, strict=True)])

    def parameters(self, counts: Floats, curvature: Floats | None = None) -> Parameters:
        """Without a `curvature`, each parameter that is off the floor counts."""
        design = self._design()
        design = design[:, :, design.any(axis=(0, 1))]
        information, gain = np.eye(design.shape[2]), 0.0
        if curvature is not None:
            information = np.tensordot(design, curvature @ design, ((0, 1), (0, 1)))
            sizes = np.diag(information)
            gain = float((np.tensordot(counts, design, 2) ** 2 / (abs(sizes) + 1)).sum()) / 2
            is_free = sizes >= BOUNDARY
            design, information = design[:, :, is_free], information[is_free][:, is_free]
        columns, tables, normals = self.leaf.pouch.columns, {}, {}
        variances = len(columns) + np.flatnonzero(self._halves < 1)
        for place, column in enumerate(columns):
            normals[column] = design[:, [place, variances[place]]]
            deviation = self.leaf.deviations[:, [place]]
            cuts = (np.array(self._families[column].cuts) - self.leaf.means[:, [place]]) / deviation
            density = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi) / deviation
            below = -np.stack([density, density * cuts / deviation / 2], axis=2)
            tables[column] = np.diff(below, axis=1, prepend=0, append=0) @ normals[column]
        return Parameters(design, information, gain, tables, normals)


Unit = FreeTable | NormalLeaf


def unit_of(tree: Tree, node: int) -> Unit:
    """A latent, a column, or the pouch that a column leads."""
    kind = tree.family(node).kind
    if node in tree.normals:
        return NormalLeaf(tree, node)
    if kind in COUNTS:
        return CountTable(tree, node)
    return FreeTable(tree, node) if kind == NOMINAL else OrdinalTable(tree, node)
