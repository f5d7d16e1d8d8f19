"""The exact score and observed information, in the parameters of some latents' children.

With the latents known, a row would add to the cells of one state of each unit (`coordinates.py`).
The score is linear in the posterior mean of those counts. The observed information is that of
complete data, less the posterior covariance of the scores (Louis 1982).
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from latentree.analysis.posteriors import posterior, transition
from latentree.analysis.uncertainty.coordinates import NormalLeaf, Parameters, Unit, unit_of
from latentree.analysis.uncertainty.joints import JointTable
from latentree.arrays import Floats, Ints
from latentree.model.inference.beliefs import Beliefs
from latentree.model.rows import Rows
from latentree.model.tree import Tree


def child_units(tree: Tree, latent: int) -> dict[int, Unit]:
    """Columns first."""
    nodes = [node for node in tree.children[latent] if tree.unit(node) == node]
    return {n: JointTable(tree, n) if n in tree.joints else unit_of(tree, n) for n in nodes}


class Cells:
    """Numbers the cells of the root's table, and of each latent's children.

    `latents` are connected, hold the root, and list parents first. A latent's cells form a block
    of [its state, cell of each child in turn]. The root's block ends with its own probabilities.
    Given `rows` that have predictors, each block begins with their terms, in standard units.
    """

    def __init__(self, tree: Tree, latents: Sequence[int], rows: Rows | None = None) -> None:
        self.tree, self.latents = tree, list(latents)
        self.scale = np.empty(0)  # of each term
        if tree.regression and rows:
            squares = (rows.predictors - tree.regression.centre[:, None]) ** 2
            self.scale = np.sqrt(squares @ rows.weights / rows.total)
            self.scale[self.scale == 0] = 1
        self.slopes: dict[int, Ints] = {}  # each latent's cells, as [state, term]
        self.units = {tree.root: unit_of(tree, tree.root)}
        self.block: dict[int, slice] = {}
        self.span: dict[int, slice] = {}  # of a child, across its parent's block
        self.of: dict[int, Ints] = {}  # each unit's cells, as [state of its parent, cell]
        self.size = 0
        for latent in latents:
            width, units = len(self.scale), child_units(tree, latent)
            for child, unit in units.items():
                self.span[child] = slice(width, width := width + unit.width)
            shape = tree.states[latent], width + (latent == tree.root)
            block = self.size + np.arange(shape[0] * shape[1]).reshape(shape)
            self.block[latent] = slice(self.size, self.size + block.size)
            self.size += block.size
            self.units |= units
            self.slopes[latent] = block[:, : len(self.scale)]
            self.of |= {child: block[:, self.span[child]] for child in units}
            if latent == tree.root:
                self.of[latent] = block[None, :, -1]

    def parameters(self, counts: Floats, curvatures: Mapping[int, Floats]) -> dict[int, Parameters]:
        """Each unit's, from the totals of the cells, and of `ExpectedCounts.curvatures`."""
        return {
            node: unit.parameters(counts[self.of[node]], curvatures.get(node))
            if isinstance(unit, NormalLeaf | JointTable)
            else unit.parameters(counts[self.of[node]])
            for node, unit in self.units.items()
        }

    def scores(self, parameters: Mapping[int, Parameters]) -> sparse.csr_array:
        """[parameter, cell]: from counts to the score."""
        cells, places, values, start = [], [], [], 0
        for node, own in parameters.items():
            state, cell, place = np.nonzero(own.scores)
            cells.append(self.of[node][state, cell])
            places.append(start + place)
            values.append(own.scores[state, cell, place])
            start += len(own.information)
        at = np.concatenate(places), np.concatenate(cells)
        return sparse.csr_array((np.concatenate(values), at), (start, self.size))

    def slope_scores(self) -> sparse.csr_array:
        """[slope, cell], for each latent's states after the first."""
        cells = np.concatenate([own[1:].ravel() for own in self.slopes.values()])
        return sparse.eye_array(self.size, format="csr")[cells]


class ExpectedCounts:
    """The posterior of the cells' counts, on one chunk of rows."""

    def __init__(self, cells: Cells, beliefs: Beliefs) -> None:
        self._cells, self._beliefs, self._tree = cells, beliefs, cells.tree
        self._transitions: dict[tuple[int, int], Floats] = {}
        self._given = {latent: self._conditional(latent) for latent in cells.latents}
        self.root = posterior(beliefs, self._tree.root)

    def _transition(self, near: int, far: int) -> Floats:
        if (near, far) not in self._transitions:
            self._transitions[near, far] = transition(self._beliefs, near, far)
        return self._transitions[near, far]

    def _conditional(self, latent: int) -> Floats:
        """The expected counts of a block given its latent, as [row, state, child's state]."""
        tree, rows, units = self._tree, self._beliefs.rows, self._cells.units
        shape = len(rows), tree.states[latent]
        columns = [n for n in tree.children[latent] if n < tree.columns and n in units]
        parts = [np.empty((*shape, 0))]  # segments may have nothing below them
        if tree.regression and len(scale := self._cells.scale):
            terms = (rows.predictors.T - tree.regression.centre) / scale
            parts.append(np.broadcast_to(terms[:, None], (*shape, len(scale))))
        parts += [units[column].cells(rows) for column in columns]
        parts += [self._transition(latent, n) for n in tree.children[latent] if n >= tree.columns]
        parts += [np.ones((*shape, 1))] * (latent == tree.root)
        return np.concatenate(parts, axis=2)

    def _posteriors(self, root: Floats) -> dict[int, Floats]:
        beliefs = {self._tree.root: root}
        for latent in self._cells.latents[1:]:
            above = self._tree.parent[latent]
            step = self._transition(above, latent)
            beliefs[latent] = np.einsum("rs,rst->rt", beliefs[above], step)
        return beliefs

    def means(self, root: Floats | None = None) -> Floats:
        """Expected counts, as [row, cell]. `root` replaces the root's posterior."""
        beliefs = self._posteriors(self.root if root is None else root)
        blocks = [beliefs[latent][:, :, None] * given for latent, given in self._given.items()]
        return np.hstack([block.reshape(len(block), -1) for block in blocks])

    def curvatures(self) -> dict[int, Floats]:
        """Of normal leaves and joints, whose counts do not give them where cells are missing."""
        rows, parent = self._beliefs.rows, self._tree.parent
        return {
            node: unit.curvature(
                rows, rows.weights[:, None] * posterior(self._beliefs, parent[node])
            )
            for node, unit in self._cells.units.items()
            if isinstance(unit, NormalLeaf | JointTable)
        }

    def add_products(self, total: Floats) -> None:
        """Add the expected products of the counts over the rows, to the upper triangle's blocks."""
        weights = self._beliefs.rows.weights
        for latent, belief in self._posteriors(self.root).items():
            weighted = (weights[:, None] * belief)[:, :, None] * self._given[latent]
            self._add_own(total, latent, weighted)
            self._add_later(total, latent, weighted)

    def _add_own(self, total: Floats, latent: int, weighted: Floats) -> None:
        cells, width = self._cells, weighted.shape[2]
        for state in range(weighted.shape[1]):
            products = weighted[:, state].T @ self._given[latent][:, state]
            sums = weighted[:, state].sum(axis=0)
            for child in self._tree.children[latent]:
                if child >= self._tree.columns:  # it is in one state at a time
                    span = cells.span[child]
                    products[span, span] = np.diag(sums[span])
            start = cells.block[latent].start + state * width
            total[start : start + width, start : start + width] += products

    def _add_later(self, total: Floats, latent: int, weighted: Floats) -> None:
        cells, tree = self._cells, self._tree
        rows, own = len(weighted), cells.block[latent]
        for first in (node for node in tree.neighbours[latent] if node in cells.block):
            onward = {first: np.eye(tree.states[first])[None]}  # P(a latent | first, row)
            for near, far in tree.beyond(first, latent):
                if far in cells.block:
                    onward[far] = onward[near] @ self._transition(near, far)
            for other, from_first in onward.items():
                if cells.block[other].start < own.start:
                    continue
                from_here = self._transition(latent, first) @ from_first
                width = self._given[other].shape[2]
                for state in range(tree.states[other]):
                    joint = weighted * from_here[:, :, state, None]
                    if tree.parent[first] == latent:  # these cells say what `first` is
                        span = cells.span[first]
                        joint[:, :, span] = weighted[:, :, span] * from_first[:, None, :, state]
                    start = cells.block[other].start + state * width
                    products = joint.reshape(rows, -1).T @ self._given[other][:, state]
                    total[own, start : start + width] += products
