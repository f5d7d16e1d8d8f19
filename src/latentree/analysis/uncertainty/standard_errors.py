"""Standard errors of a tree's probabilities and means, from the observed information."""

from itertools import pairwise

import numpy as np
import scipy

from latentree.analysis.posteriors import chunks
from latentree.analysis.uncertainty.coordinates import BOUNDARY
from latentree.analysis.uncertainty.observed_information import Cells, ExpectedCounts, child_units
from latentree.arrays import Floats, Ints
from latentree.data.design import Design
from latentree.model.rows import Rows
from latentree.model.tree import Tree

MIN_EIGENVALUE = 1e-5  # as a share of the complete data's information; less is not identified
MAX_EM_GAIN = 0.5  # tables that one step of EM improves by more are not estimates from these rows
WINDOW = 2_000  # cells; the work grows with their cube, so a larger tree is taken in parts
MAX_CELLS = 6_000  # around one latent; past this there are no standard errors


def window(tree: Tree, latent: int, cells: int) -> tuple[list[int], set[int]]:
    """The latents whose tables are taken as unknown along with this one's, nearest first.

    Also those among them that lie at least two edges inside, where the rest matters little.
    """
    rerooted = tree.reroot(latent)
    near, size = list[int](), 0
    for own in rerooted.latents:
        size += tree.states[own] * sum(unit.width for unit in child_units(rerooted, own).values())
        if near and size > cells:
            break
        near.append(own)
    inner = set(near)
    for _ in range(2):
        inner = {
            y for y in inner if all(n < tree.columns or n in inner for n in tree.neighbours[y])
        }
    return near, inner | {latent}


class Covariance:
    """The covariance of the estimates in `cells`.

    A `design` gives sandwich errors. `pattern_of` has the place in `rows` of each of its rows.
    """

    def __init__(self, cells: Cells, rows: Rows, design: Design, pattern_of: Ints) -> None:
        self.cells, self._rows = cells, rows
        # The missing information is the posterior covariance of the counts (Louis 1982).
        counts, missing = np.zeros(cells.size), np.zeros((cells.size, cells.size))
        curvatures: dict[int, Floats] = {}
        for part, beliefs in chunks(cells.tree, rows, cells.size):
            own = ExpectedCounts(cells, beliefs)
            own.add_products(missing)
            means = own.means()
            counts += rows.weights[part] @ means
            curvatures = {n: curvatures.get(n, 0) + new for n, new in own.curvatures().items()}
            missing -= _gram(means, rows.weights[part])
        missing = np.triu(missing) + np.triu(missing, 1).T
        self._parameters = cells.parameters(counts, curvatures)
        self.at_maximum = sum(own.gain for own in self._parameters.values()) < MAX_EM_GAIN
        self._scores = cells.scores(self._parameters)
        ends = np.cumsum([0, *(len(own.information) for own in self._parameters.values())])
        self._spans = dict(zip(self._parameters, pairwise(ends.tolist()), strict=True))
        self._size = int(ends[-1])
        complete = scipy.linalg.block_diag(*(own.information for own in self._parameters.values()))
        scale = 1 / np.sqrt(abs(np.diag(complete)))
        observed = complete - self._score_products(missing)
        values, vectors = np.linalg.eigh(observed * np.outer(scale, scale))
        vectors, identified = vectors * scale[:, None], values >= MIN_EIGENVALUE
        self._null_space = vectors[:, ~identified]
        # Times its own transpose, this is the inverse of the information.
        self._whitening = vectors[:, identified] / np.sqrt(values[identified])
        self._meat = None  # of the sandwich, whitened
        if not design.is_simple:
            products = design.covariance(self._row_scores, pattern_of)
            self._meat = self._whitening.T @ products @ self._whitening

    def _row_scores(self, places: Ints) -> Floats:
        """As [row, parameter]."""
        cells = self.cells
        parts = chunks(cells.tree, self._rows.take(places), cells.size)
        return np.vstack([ExpectedCounts(cells, own).means() @ self._scores.T for _, own in parts])

    def _score_products(self, products: Floats) -> Floats:
        """From products of counts to products of scores."""
        scores: Floats = self._scores @ (self._scores @ products).T
        return scores

    def variances(self, gradients: Floats) -> Floats:
        """Of figures with gradients [..., parameter]. NaN where fixed, or not identified."""
        shape = gradients.shape[:-1]
        flat = gradients.reshape(int(np.prod(shape)), self._size)
        whitened = flat @ self._whitening
        variance = (whitened * (whitened if self._meat is None else whitened @ self._meat)).sum(1)
        null_variance = ((flat @ self._null_space) ** 2).sum(axis=1) / MIN_EIGENVALUE
        defined = self.at_maximum & (variance > 0) & (null_variance < variance)
        return np.where(defined, variance, np.nan).reshape(shape)

    def products(self, gradients: Floats) -> Floats:
        """The covariances among figures with gradients [..., figure, parameter]."""
        flat = gradients.reshape(int(np.prod(gradients.shape[:-1])), self._size) @ self._whitening
        shape = *gradients.shape[:-1], flat.shape[1]
        weighted = flat if self._meat is None else flat @ self._meat
        products: Floats = weighted.reshape(shape) @ flat.reshape(shape).mT
        return products

    def errors(self, latent: int, node: int, membership: Floats | None = None) -> Floats:
        """Of P(node | latent), as [state of latent, state of node]; with `node` the latent itself,
        of its sizes, as one row. `membership` merges the node's states."""
        tree = self.cells.tree
        if node == latent:
            values, gradients = tree.marginal(node)[None], self._marginal(node)[None]
        else:
            values, gradients = self.conditional(latent, node)
        if membership is not None:
            values, gradients = values @ membership, membership.T @ gradients
        variances = self.variances(gradients)
        size = self._rows.total * (1 if node == latent else tree.marginal(latent)[:, None])
        is_inside = size * np.minimum(values, 1 - values) >= BOUNDARY
        return np.sqrt(np.where(is_inside & (variances < 0.25), variances, np.nan))

    def _marginal(self, node: int) -> Floats:
        """The gradients of P(node), as [state, parameter]."""
        tree = self.cells.tree
        gradients: Floats = self._table(tree.root)[0]
        for step in tree.path(tree.root, node)[1:]:
            own = np.tensordot(tree.marginal(tree.parent[step]), self._table(step), 1)
            gradients = tree.tables[step].T @ gradients + own
        return gradients

    def _table(self, node: int) -> Floats:
        """The gradients of a node's table. One outside the cells is taken as known."""
        tree = self.cells.tree
        gradients = np.zeros((*tree.tables[node].shape, self._size))
        if (unit := tree.unit(node)) in self._spans:
            gradients[..., slice(*self._spans[unit])] = self._parameters[unit].tables[node]
        return gradients

    def normal(self, column: int) -> Floats:
        """The gradients of a normal column, as [state, mean or variance, parameter]."""
        tree = self.cells.tree
        gradients = np.zeros((len(tree.tables[column]), 2, self._size))
        if (unit := tree.lead[column]) in self._spans:
            gradients[..., slice(*self._spans[unit])] = self._parameters[unit].normals[column]
        return gradients

    def conditional(self, latent: int, node: int) -> tuple[Floats, Floats]:
        """P(node | latent) and its gradients, by the product rule along the path between them."""
        tree = self.cells.tree
        values = np.eye(tree.states[latent])
        gradients = np.zeros((*values.shape, self._size))
        for near, far in pairwise(tree.path(latent, node)):
            table = tree.conditional(near, far)
            if tree.parent[far] == near:
                own = self._table(far)
            else:  # by Bayes' rule
                joint = self._table(near).transpose(1, 0, 2) * tree.marginal(far)[:, None]
                joint += tree.tables[near].T[:, :, None] * self._marginal(far)
                own = joint - table[:, :, None] * joint.sum(axis=1, keepdims=True)
                own /= np.maximum(tree.marginal(near), 1e-100)[:, None, None]
            gradients = table.T @ gradients + np.tensordot(values, own, 1)
            values = values @ table
        return values, gradients

    def influence(self, gradients: Floats) -> tuple[Floats, Floats]:
        """For figures whose gradients are the scores of these counts, as [figure, cell].

        It gives what each row does to them through the estimates, as [row, figure], and what each
        direction that is not identified does, by the least standard deviation that it could have.
        """
        cells, scored = self.cells, gradients @ self._scores.T
        directions = self._scores.T @ (self._whitening @ (self._whitening.T @ scored.T))
        moves = [
            ExpectedCounts(cells, beliefs).means() @ directions
            for _, beliefs in chunks(cells.tree, self._rows, cells.size)
        ]
        return np.vstack(moves), (scored @ self._null_space).T / np.sqrt(MIN_EIGENVALUE)


def _gram(values: Floats, weights: Floats) -> Floats:
    scaled = values * np.sqrt(weights)[:, None]
    return scaled.T @ scaled
