"""The scores and covariance of a model with predictors.

The latents' distribution given the predictors is an exponential family. Its statistics are the
cells of their tables, and each state times each term. So a row's score in those is their posterior
mean less their prior mean, and the information is the prior covariance less the posterior one.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy
from scipy import sparse

from latentree.analysis.posteriors import chunks
from latentree.analysis.uncertainty.observed_information import Cells, ExpectedCounts
from latentree.analysis.uncertainty.standard_errors import MAX_EM_GAIN, MIN_EIGENVALUE, Covariance
from latentree.arrays import Floats, Ints
from latentree.data.design import Design
from latentree.model.rows import Rows


def unanswered(rows: Rows) -> Rows:
    """The same rows with every cell missing, whose posteriors are their priors."""
    codes = np.array(rows.states, np.uint8)[:, None].repeat(len(rows), axis=1)
    return replace(rows, codes=codes, values=np.full_like(rows.values, np.nan), offsets=np.empty(0))


class RegressionCovariance(Covariance):
    """Of the leaves' parameters, those of the latents' average tables, and last the slopes.

    The averages are over the rows' predictors, so they vary with the sample of those too.
    """

    def __init__(self, cells: Cells, rows: Rows, design: Design, pattern_of: Ints) -> None:
        self.cells, self._rows = cells, rows
        counts, posterior, _, curvatures = self._moments(rows)
        expected, prior, between, _ = self._moments(unanswered(rows).distinct()[0])
        self._parameters = cells.parameters(counts, curvatures)
        ends = np.cumsum([0, *(len(own.information) for own in self._parameters.values())])
        self._spans = dict(zip(self._parameters, pairwise(ends.tolist()), strict=True))
        self._scores = sparse.vstack([cells.scores(self._parameters), cells.slope_scores()], "csr")
        self._size, self._first_slope = self._scores.shape[0], int(ends[-1])
        latents = [node for node in self._spans if node >= cells.tree.columns]
        self._tables = tables = np.concatenate([np.arange(*self._spans[n]) for n in latents])
        slopes = np.arange(self._first_slope, self._size)

        blocks = [own.information for own in self._parameters.values()]
        complete = scipy.linalg.block_diag(*blocks, np.zeros((len(slopes),) * 2))
        from_counts = np.linalg.inv(complete[np.ix_(tables, tables)])  # to the average tables
        complete[np.ix_(tables, tables)] = 0
        self._totals = {n: self._scores @ self._by_state(prior, n).T for n in cells.latents}
        prior = self._score_products(prior)
        complete += prior
        scale = 1 / np.sqrt(abs(np.diag(complete)) + 1e-6)
        gains = (self._scores @ (counts - expected) * scale)[slopes] ** 2 / 2
        gain = gains.sum() + sum(own.gain for own in self._parameters.values())
        self.at_maximum = gain < MAX_EM_GAIN
        observed = complete - self._score_products(posterior)
        values, vectors = np.linalg.eigh(observed * np.outer(scale, scale))
        vectors, identified = vectors * scale[:, None], values >= MIN_EIGENVALUE
        # In the family's natural parameters. Times its own transpose, the first is the inverse.
        self._natural = vectors[:, identified] / np.sqrt(values[identified])
        self._natural_null = vectors[:, ~identified]

        def as_averages(directions: Floats) -> Floats:
            moved = directions.copy()
            moved[tables] = from_counts @ prior[tables] @ directions
            return moved

        sampling = np.zeros((self._size, len(tables)))
        sampling[tables] = from_counts
        self._null_space = as_averages(self._natural_null)
        self._whitening = np.hstack([as_averages(self._natural), sampling])
        if design.is_simple:
            between = self._score_products(between)[np.ix_(tables, tables)]
            self._meat = scipy.linalg.block_diag(np.eye(int(identified.sum())), between)
        else:
            self._meat = design.covariance(self._row_terms, pattern_of)

    def _moments(self, rows: Rows) -> tuple[Floats, Floats, Floats, dict[int, Floats]]:
        """The cells' totals, their products within and between rows, and the leaves' curvatures."""
        size = self.cells.size
        counts, products, between = np.zeros(size), np.zeros((size, size)), np.zeros((size, size))
        curvatures: dict[int, Floats] = {}
        for part, beliefs in chunks(self.cells.tree, rows, size):
            own = ExpectedCounts(self.cells, beliefs)
            own.add_products(products)
            means = own.means()
            counts += rows.weights[part] @ means
            between += (means.T * rows.weights[part]) @ means
            curvatures = {n: curvatures.get(n, 0) + new for n, new in own.curvatures().items()}
        return counts, np.triu(products) + np.triu(products, 1).T - between, between, curvatures

    def _by_state(self, by_cell: Floats, latent: int) -> Floats:
        """The rows for a latent's [state after the first, 1 + term], in the terms' own units."""
        cells = self.cells
        sizes = by_cell[cells.of[latent]].sum(axis=0)[:, None]
        terms = by_cell[cells.slopes[latent]] * cells.scale[:, None]
        return np.concatenate([sizes, terms], axis=1)[1:].reshape(-1, cells.size)

    def _row_terms(self, places: Ints) -> Floats:
        """What each row adds to the estimates, along the columns of `_whitening`."""
        parts = []
        for posterior, prior in cell_means(self.cells, self._rows.take(places)):
            scores = (posterior - prior) @ self._scores.T
            parts.append(np.hstack([scores @ self._natural, prior @ self._scores[self._tables].T]))
        return np.vstack(parts)

    def surrounds(self, latent: int) -> bool:
        """Whether the latent lies well inside the window of cells."""
        tree, inside = self.cells.tree, self.cells.block
        near = [latent, *(node for node in tree.neighbours[latent] if node >= tree.columns)]
        return latent in inside and all(
            n < tree.columns or n in inside for own in near for n in tree.neighbours[own]
        )

    def coefficients(self, latent: int) -> tuple[Floats, Floats]:
        """The covariance of its [state after the first, 1 + term], and what is not identified.

        The first term is the intercept at the centre, which only the root has.
        """
        cells, states = self.cells, self.cells.tree.states[latent]
        logits = np.zeros((states, 1 + len(cells.scale), self._size))
        own = self._scores[:, cells.slopes[latent].ravel()].toarray().T
        logits[:, 1:] = own.reshape(states, -1, self._size) / cells.scale[:, None]
        if latent == cells.tree.root:
            logits[:, 0] = self._scores[:, cells.of[latent].ravel()].toarray().T
        return self._covariance_along((logits[1:] - logits[0]).reshape(-1, self._size))

    def whole_effect(self, latent: int, response: Floats) -> tuple[Floats, Floats]:
        """The same for the coefficients of a `WholeEffect`, from its `response`."""
        return self._covariance_along(response @ self._totals[latent].T)

    def _covariance_along(self, gradients: Floats) -> tuple[Floats, Floats]:
        whitened, null = gradients @ self._natural, gradients @ self._natural_null
        assert self._meat is not None
        covariance = whitened @ self._meat[: whitened.shape[1], : whitened.shape[1]] @ whitened.T
        return covariance + (0 if self.at_maximum else np.nan), null @ null.T / MIN_EIGENVALUE


def cell_means(cells: Cells, rows: Rows) -> Iterator[tuple[Floats, Floats]]:
    """For each chunk of rows, the posterior and the prior means of the cells, as [row, cell]."""
    answered, blank = (chunks(cells.tree, own, cells.size) for own in (rows, unanswered(rows)))
    for (_, posterior), (_, prior) in zip(answered, blank, strict=True):
        yield ExpectedCounts(cells, posterior).means(), ExpectedCounts(cells, prior).means()
