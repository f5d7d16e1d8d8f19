"""The exact score and observed information, in the tables of some latents.

A cell is one entry of a table. With the latents known, a row would add 1 to one cell of each
table. The score is the posterior mean of those counts, less what the tables expect. The observed
information is that of complete data, less the posterior covariance of the counts (Louis 1982).
"""

from collections.abc import Sequence

import numpy as np

from latentree.analysis.posteriors import posterior, transition
from latentree.arrays import Floats, Ints
from latentree.model.inference.beliefs import Beliefs
from latentree.model.pairs import indicators
from latentree.model.tree import Tree


class Cells:
    """Numbers the cells of the root's table, and of the tables of each latent's children.

    `latents` are connected, hold the root, and list parents first. A latent's cells form a block
    of [its state, state of each child in turn]. The root's block ends with its own probabilities.
    """

    def __init__(self, tree: Tree, latents: Sequence[int]) -> None:
        self.tree, self.latents = tree, list(latents)
        self.block: dict[int, slice] = {}
        self.span: dict[int, slice] = {}  # of a child, across its parent's block
        self.of: dict[int, Ints] = {}  # each node's cells, in the shape of its table
        self.size = 0
        for latent in latents:
            width = 0
            for child in tree.children[latent]:
                self.span[child] = slice(width, width := width + tree.states[child])
            shape = tree.states[latent], width + (latent == tree.root)
            block = self.size + np.arange(shape[0] * shape[1]).reshape(shape)
            self.block[latent] = slice(self.size, self.size + block.size)
            self.size += block.size
            self.of |= {child: block[:, self.span[child]] for child in tree.children[latent]}
            if latent == tree.root:
                self.of[latent] = block[None, :, -1]
        self.theta = np.empty(self.size)
        self.group = np.empty(self.size, np.int64)  # the distribution that each cell belongs to
        groups = 0
        for node, cells in self.of.items():
            self.theta[cells] = tree.tables[node]
            self.group[cells] = groups + np.arange(len(cells))[:, None]
            groups += len(cells)
        self._order = np.argsort(self.group, kind="stable")
        self._starts = np.searchsorted(self.group[self._order], np.arange(groups))

    def totals(self, counts: Floats) -> Floats:
        """For each cell along the last axis, the sum over its distribution."""
        sums: Floats = np.add.reduceat(counts[..., self._order], self._starts, axis=-1)
        return sums[..., self.group]

    def scores(self, counts: Floats) -> Floats:
        """Counts less what the tables expect: the score, in the cells' log-odds."""
        return counts - self.theta * self.totals(counts)

    def free(self, usable: Ints | None = None) -> Ints:
        """The usable cells, less the largest of each distribution, which the others determine."""
        largest = np.lexsort((-self.theta, self.group))[self._starts]
        return np.setdiff1d(np.arange(self.size) if usable is None else usable, largest)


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
        tree, rows = self._tree, self._beliefs.rows
        answers = indicators(rows, [n for n in tree.children[latent] if n < tree.columns])
        shape = len(rows), tree.states[latent]
        parts = [np.broadcast_to(answers[:, None, :], (*shape, answers.shape[1]))]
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
            for child in self._tree.children[latent]:  # a child is in one state at a time
                products[cells.span[child], cells.span[child]] = np.diag(sums[cells.span[child]])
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
