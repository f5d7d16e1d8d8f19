"""The posterior over functions with a Gaussian prior, for outputs answered on the same rows."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import expit

from latentree.arrays import Floats
from latentree.structures.kernel_space import Kernel, Points
from latentree.structures.neighbours import landmarks

RANK = 640  # past this many answered rows, functions are sums of kernels at this many of them
LOGISTIC_SPREAD = 10.0  # the prior's s under logistic loss; it is 1 under squared loss


@dataclass(frozen=True, eq=False)
class Process:
    """Means k(x, basis) @ weights; covariances k(x, x') - explained(x) @ explained(x').

    Values are in units of the prior's spread, s.
    """

    kernel: Kernel
    basis: Points
    weights: Floats  # [basis row, output]
    factor: Floats  # [basis row, rank]
    noise: float  # the variance of one answer
    held_out: Floats  # [answered row, output]: the standard score that the other rows give it

    def means(self, points: Points) -> Floats:
        return self.kernel(points, self.basis) @ self.weights

    def moments(self, points: Points) -> tuple[Floats, Floats, Floats]:
        """Means [row, output], variances [row], and the explained part of the covariance."""
        kind = points.values.dtype
        across = self.kernel(points, self.basis.like(kind))
        explained = across @ self.factor.astype(kind, copy=False)
        variances = self.kernel.diagonal(points) - np.einsum("ij,ij->i", explained, explained)
        return across @ self.weights.astype(kind, copy=False), np.maximum(variances, 0), explained

    def scores(self, means: Floats, variances: Floats) -> Floats:
        """Means in units of the spread of an answer."""
        scores: Floats = means / np.sqrt(variances + self.noise)[:, None]
        return scores

    def draws(self, points: Points, members: int, outputs: int, rng: np.random.Generator) -> Floats:
        """Members' differences from the means, as [member, row, output]."""
        explained = self.moments(points)[2]
        values, vectors = linalg.eigh(self.kernel(points, points) - explained @ explained.T)
        root = vectors * np.sqrt(np.maximum(values, 0))
        drawn: Floats = root @ rng.standard_normal((members, len(points), outputs))
        return drawn


def _inverse_root(matrix: Floats) -> Floats:
    """R with R @ R.T the matrix's inverse."""
    if not len(matrix):
        return matrix
    lower = linalg.cholesky(matrix, lower=True, check_finite=False)
    root: Floats = linalg.lapack.dtrtri(lower, lower=True)[0].T
    return root


def posterior(
    kernel: Kernel, points: Points, targets: Floats, counts: Floats, loss: str, beta: float
) -> Process:
    """`targets` are the means of `counts` answers of -1 or 1 for each row."""
    if len(points) > RANK or (loss == "logistic" and len(points)):
        return _in_weight_space(kernel, points, targets, counts, loss, beta)
    # Lemma 2, where S = factor @ factor.T.
    noise = 1 / (2 * beta)
    factor = _inverse_root(kernel(points, points) + np.diag(noise / counts))
    weights = factor @ (factor.T @ targets)
    precisions = np.square(factor).sum(axis=1, keepdims=True)
    held_out = (targets - weights / precisions) * np.sqrt(precisions)
    return Process(kernel, points, weights, factor, noise, held_out)


def _in_weight_space(
    kernel: Kernel, points: Points, targets: Floats, counts: Floats, loss: str, beta: float
) -> Process:
    basis = points[landmarks(len(points), RANK)]
    within = kernel(basis, basis)
    whiten = _inverse_root(within + 1e-9 * within.max() * np.eye(len(basis)))
    features = kernel(points, basis) @ whiten  # their weights have a standard normal prior
    missed = np.maximum(kernel.diagonal(points) - np.square(features).sum(axis=1), 0)
    if loss == "squared":
        noise = 1 / (2 * beta)
        curvature = 1 / (noise / counts + missed)  # what the basis cannot express counts as noise
    else:
        noise = 4 / (beta * LOGISTIC_SPREAD**2)
        mode = _logistic_mode(LOGISTIC_SPREAD * features, targets, beta * counts)
        chances = expit(LOGISTIC_SPREAD * features @ mode)
        # Laplace's approximation, with each row's curvature averaged over the outputs.
        curvature = 4 / noise * counts * (chances * (1 - chances)).mean(axis=1)
        slopes = beta * LOGISTIC_SPREAD * counts[:, None] * ((targets + 1) / 2 - chances)
    weighted = features * np.sqrt(curvature)[:, None]
    gains, axes = linalg.eigh(weighted.T @ weighted, driver="evd")
    gains = np.maximum(gains, 0)
    turned = features @ axes
    if loss == "squared":
        mode = axes @ ((turned.T @ (curvature[:, None] * targets)) / (1 + gains)[:, None])
        slopes = curvature[:, None] * (targets - features @ mode)
    variances = np.square(turned) @ (1 / (1 + gains))
    without = variances / np.maximum(1 - curvature * variances, 1e-9)
    held_out = features @ mode - without[:, None] * slopes
    held_out /= np.sqrt(without + missed + noise)[:, None]
    factor = whiten @ (axes * np.sqrt(gains / (1 + gains)))
    return Process(kernel, basis, whiten @ mode, factor, noise, held_out)


def _logistic_mode(features: Floats, targets: Floats, strengths: Floats) -> Floats:
    from scipy.optimize import minimize

    # Steps are taken where a typical curvature is the identity, so that few are needed.
    weighted = features * np.sqrt(0.03 * strengths)[:, None]
    root = _inverse_root(weighted.T @ weighted + np.eye(features.shape[1]))
    turned, prior = features @ root, root.T @ root
    shares, shape = (targets + 1) / 2, (features.shape[1], targets.shape[1])

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(shape)
        values, pull = turned @ weights, prior @ weights
        losses = np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))) - shares * values
        slope = pull + turned.T @ (strengths[:, None] * (expit(values) - shares))
        return (weights * pull).sum() / 2 + strengths @ losses.sum(axis=1), slope.ravel()

    options = {"maxiter": 60, "maxcor": 5, "ftol": 1e-7}
    best = minimize(
        objective, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    mode: Floats = root @ best.x.reshape(shape)
    return mode
