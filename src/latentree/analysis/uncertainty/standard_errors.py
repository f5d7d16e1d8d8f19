"""Standard errors of a tree's probabilities, from the observed information."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from latentree.analysis.posteriors import chunks
from latentree.analysis.uncertainty.observed_information import Cells, Counts
from latentree.arrays import Floats, Ints
from latentree.model.rows import Rows
from latentree.model.tree import Tree

BOUNDARY = 0.05  # a cell that expects fewer rows is taken as fixed at zero
FLAT = 1e-5  # a direction that keeps less of the complete data's information is not identified
FITTED = 0.5  # tables that one step of EM improves by more are not estimates from these rows
WINDOW = 2_000  # cells; a larger tree is taken a part at a time
MAX_CELLS = 6_000  # around one latent; past this there are no standard errors


def window(tree: Tree, latent: int) -> tuple[list[int], set[int]]:
    """The latents whose tables are taken as unknown along with this one's, nearest first.

    Also those among them that lie at least two edges inside, where the rest matters little.
    """
    turned = tree.reroot(latent)
    sizes = [sum(turned.tables[n].size for n in turned.children[y]) for y in turned.latents]
    near = turned.latents[: max(1, int(np.searchsorted(np.cumsum(sizes), WINDOW, "right")))]
    inner = set(near)
    for _ in range(2):
        inner = {
            y for y in inner if all(n < tree.columns or n in inner for n in tree.neighbours[y])
        }
    return near, inner | {latent}


class Influence(NamedTuple):
    """What moves the root's expected count in each group of rows. Both end in [state, group]."""

    rows: Floats  # each row, through the estimates
    # Each direction that the rows leave open, by the least standard deviation that it could have.
    drifts: Floats

    @classmethod
    def none(cls, states: int) -> "Influence":
        return cls(np.zeros((1, states, states)), np.zeros((0, states, states)))


class Precision:
    """The covariance of the estimates in `cells`.

    `squares` holds each distinct row's sum of squared sampling weights, for sandwich errors.
    """

    def __init__(self, cells: Cells, rows: Rows, squares: Floats | None = None) -> None:
        self.cells, self._rows = cells, rows
        counts, spread = np.zeros(cells.size), np.zeros((cells.size, cells.size))
        scatter = None if squares is None else np.zeros_like(spread)
        for part, beliefs in chunks(cells.tree, rows, cells.size):
            own = Counts(cells, beliefs)
            own.add_products(spread)
            means = own.means()
            counts += rows.weights[part] @ means
            spread -= _gram(means, rows.weights[part])
            if scatter is not None and squares is not None:
                scatter += _gram(means, squares[part])
        spread = np.triu(spread) + np.triu(spread, 1).T
        expected = cells.theta * cells.totals(counts)
        self.fitted = counts @ np.log((counts + 1e-300) / (expected + 1e-300)) < FITTED
        self._free = free = cells.free(np.flatnonzero(expected >= BOUNDARY))
        # How each probability moves with each free log-odds, as [cell, free cell].
        same = cells.group[:, None] == cells.group[free]
        own_cell = np.arange(cells.size)[:, None] == free
        self._slopes = cells.theta[:, None] * (own_cell - same * cells.theta[free])
        complete = cells.totals(counts)[free, None] * self._slopes[free]
        scale = 1 / np.sqrt(np.diag(complete))
        kept, axes = np.linalg.eigh((complete - self._scored(spread)) * np.outer(scale, scale))
        axes *= scale[:, None]
        self._flat = axes[:, kept < FLAT]
        self._root = axes[:, kept >= FLAT] / np.sqrt(kept[kept >= FLAT])  # root @ root.T inverts
        self._scatter = None if scatter is None else self._scored(scatter)

    def _scored(self, products: Floats) -> Floats:
        """From products of counts to products of the free cells' scores."""
        centred = self.cells.centred
        return centred(centred(products)[:, self._free].T)[:, self._free]

    @cached_property
    def _meat(self) -> Floats | None:
        return None if self._scatter is None else self._root.T @ self._scatter @ self._root

    def _errors(self, slopes: Floats) -> Floats:
        """Of probabilities with these slopes. NaN where they are fixed, or could be anything."""
        whitened = slopes @ self._root
        variance = (whitened * (whitened if self._meat is None else whitened @ self._meat)).sum(1)
        drift = ((slopes @ self._flat) ** 2).sum(axis=1) / FLAT
        sound = self.fitted & (variance > 0) & (drift < variance) & (variance < 0.25)
        return np.sqrt(np.where(sound, variance, np.nan))

    def errors(self, latent: int, node: int) -> Floats:
        """Of P(node | latent), as [state of latent, state of node]; with `node` the latent itself,
        of its sizes, as one row."""
        tree = self.cells.tree
        if node == latent:
            values, slopes = tree.marginal(node)[None], self._marginal(node)[None]
        else:
            values, slopes = self._conditional(latent, node)
        errors = self._errors(slopes.reshape(values.size, -1)).reshape(values.shape)
        size = self._rows.total * (1 if node == latent else tree.marginal(latent)[:, None])
        return np.where(size * np.minimum(values, 1 - values) < BOUNDARY, np.nan, errors)

    def _marginal(self, node: int) -> Floats:
        """The slopes of P(node), as [state, free cell]."""
        tree = self.cells.tree
        slopes: Floats = self._slopes[self.cells.of[tree.root][0]]
        for step in tree.path(tree.root, node)[1:]:
            own = np.tensordot(tree.marginal(tree.parent[step]), self._table(step), 1)
            slopes = tree.tables[step].T @ slopes + own
        return slopes

    def _table(self, node: int) -> Floats:
        """The slopes of a node's table. One outside the cells is taken as known."""
        if node not in self.cells.of:
            return np.zeros((*self.cells.tree.tables[node].shape, len(self._free)))
        slopes: Floats = self._slopes[self.cells.of[node]]
        return slopes

    def _conditional(self, latent: int, node: int) -> tuple[Floats, Floats]:
        """P(node | latent) and its slopes, by the product rule along the path between them."""
        tree = self.cells.tree
        values = np.eye(tree.states[latent])
        slopes = np.zeros((*values.shape, len(self._free)))
        for near, far in pairwise(tree.path(latent, node)):
            table = tree.conditional(near, far)
            if tree.parent[far] == near:
                own = self._table(far)
            else:  # by Bayes' rule
                joint = self._table(near).transpose(1, 0, 2) * tree.marginal(far)[:, None]
                joint += tree.tables[near].T[:, :, None] * self._marginal(far)
                own = joint - table[:, :, None] * joint.sum(axis=1, keepdims=True)
                own /= np.maximum(tree.marginal(near), 1e-100)[:, None, None]
            slopes = table.T @ slopes + np.tensordot(values, own, 1)
            values = values @ table
        return values, slopes

    def influence(self, groups: Ints) -> Influence:
        """`groups` has a number below the root's states for each row, or -1 to leave it out."""
        cells, rows = self.cells, self._rows
        states = cells.tree.states[cells.tree.root]
        if not self.fitted:
            return Influence.none(states)
        slopes = np.zeros((states, states, cells.size))
        for part, beliefs in chunks(cells.tree, rows, cells.size):
            own = Counts(cells, beliefs)
            members = (groups[part] == np.arange(states)[:, None]) * rows.weights[part]
            for state, only in enumerate(np.eye(states)):
                slopes[state] += members @ own.means(own.root * (only - own.root[:, [state]]))
        scored = cells.centred(slopes.reshape(states**2, -1))[:, self._free]
        directions = self._root @ (self._root.T @ scored.T)
        moves = [
            cells.centred(Counts(cells, beliefs).means())[:, self._free] @ directions
            for _, beliefs in chunks(cells.tree, rows, cells.size)
        ]
        drifts = (scored @ self._flat).T / np.sqrt(FLAT)
        return Influence(*(own.reshape(-1, states, states) for own in (np.vstack(moves), drifts)))


def _gram(values: Floats, weights: Floats) -> Floats:
    scaled = values * np.sqrt(weights)[:, None]
    return scaled.T @ scaled
