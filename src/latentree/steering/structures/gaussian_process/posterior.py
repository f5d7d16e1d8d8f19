"""The Gaussian process's posterior, for outputs that were answered on the same rows.

It is exact under squared loss, and Laplace's approximation under logistic loss. With many rows it
is the FITC approximation, through inducing points.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.special import expit

from latentree.arrays import Floats
from latentree.steering.features.neighbours import landmarks
from latentree.steering.structures.gaussian_process.kernel import Kernel, Points, squared_norms

BLOCK = 128  # rows whose kernel is worked out together, so that it stays in the cache
LOGISTIC_SPREAD = 10.0  # the prior's s under logistic loss; it is 1 under squared loss


@dataclass(frozen=True, eq=False)
class Posterior:
    """Means k(x, inducing) @ weights; covariances k(x, x') - explained(x) @ explained(x').

    Values are in units of the prior's spread, s.
    """

    kernel: Kernel
    inducing: Points
    weights: Floats  # [inducing point, output]
    factor: Floats  # [inducing point, rank]
    noise: float  # the variance of one answer
    # [fitted row, output]: the standard score that the other rows give it. It is slow, so on call.
    leave_one_out: Callable[[], Floats]

    def moments(self, points: Points) -> tuple[Floats, Floats, Floats]:
        """Means [row, output], variances [row], and the explained part of the covariance."""
        dtype = points.values.dtype
        across = self.kernel(points, self.inducing.astype(dtype))
        explained = across @ self.factor.astype(dtype, copy=False)
        variances = self.kernel.diagonal(points) - squared_norms(explained)
        return across @ self.weights.astype(dtype, copy=False), np.maximum(variances, 0), explained

    def scores(self, means: Floats, variances: Floats) -> Floats:
        """Means in units of the spread of an answer."""
        scores: Floats = means / np.sqrt(variances + self.noise)[:, None]
        return scores

    def sample(self, points: Points, members: int, rng: np.random.Generator) -> Floats:
        """Joint draws, as [member, row, output]."""
        means, _, explained = self.moments(points)
        values, vectors = linalg.eigh(self.kernel(points, points) - explained @ explained.T)
        root = vectors * np.sqrt(np.maximum(values, 0))
        drawn: Floats = means + root @ rng.standard_normal((members, *means.shape))
        return drawn


def _inverse_root(matrix: Floats) -> Floats:
    """R with R @ R.T the matrix's inverse."""
    if not len(matrix):
        return matrix
    lower = linalg.cholesky(matrix, lower=True, check_finite=False)
    root: Floats = linalg.lapack.dtrtri(lower, lower=True)[0].T
    return root


def _times_upper(matrix: Floats, upper: Floats) -> Floats:
    """matrix @ upper, in half the time."""
    product: Floats = linalg.blas.dtrmm(1.0, upper.T, matrix.T, lower=True).T
    return product


@dataclass(frozen=True, eq=False)
class Nystrom:
    """The Nyström features of some rows: the same work whichever of their answers are fitted."""

    kernel: Kernel
    points: Points

    @cached_property
    def inducing(self) -> Points:
        return self.points[landmarks(len(self.points), self.kernel.space.settings.inducing_points)]

    @cached_property
    def gram(self) -> Floats:
        return self.kernel(self.inducing, self.inducing)

    @cached_property
    def whiten(self) -> Floats:
        return _inverse_root(self.gram + 1e-9 * self.gram.max() * np.eye(len(self.inducing)))

    @cached_property
    def features(self) -> Floats:
        """[row, rank], whose weights have a standard normal prior."""
        blocks = (self.points[start : start + BLOCK] for start in range(0, len(self.points), BLOCK))
        across = np.vstack([self.kernel(block, self.inducing) for block in blocks])
        return _times_upper(across, self.whiten)

    @cached_property
    def residual_variances(self) -> Floats:
        """Each row's prior variance that the inducing points cannot express."""
        return np.maximum(self.kernel.diagonal(self.points) - squared_norms(self.features), 0)


def fit_posterior(
    nystrom: Nystrom, targets: Floats, counts: Floats, loss: str, beta: float
) -> Posterior:
    """`targets` are the means of `counts` answers of -1 or 1 for each row. A count may be 0."""
    if len(counts) > len(nystrom.inducing) or (loss == "logistic" and counts.any()):
        return _weight_space_posterior(nystrom, targets, counts, loss, beta)
    # Lemma 2 of the Structural Query-by-Committee paper, where S = factor @ factor.T.
    noise, kept = 1 / (2 * beta), counts > 0
    gram = nystrom.gram if kept.all() else nystrom.gram[kept][:, kept]
    factor = _inverse_root(gram + np.diag(noise / counts[kept]))
    weights = factor @ (factor.T @ targets[kept])

    def leave_one_out() -> Floats:
        precisions = np.square(factor).sum(axis=1, keepdims=True)
        scores: Floats = (targets[kept] - weights / precisions) * np.sqrt(precisions)
        return scores

    return Posterior(nystrom.kernel, nystrom.points[kept], weights, factor, noise, leave_one_out)


def _weight_space_posterior(
    nystrom: Nystrom, targets: Floats, counts: Floats, loss: str, beta: float
) -> Posterior:
    features = nystrom.features
    if loss == "squared":
        noise = 1 / (2 * beta)
        # What the inducing points cannot express counts as noise.
        curvature = counts / (noise + counts * nystrom.residual_variances)
    else:
        noise = 4 / (beta * LOGISTIC_SPREAD**2)
        mode = _logistic_mode(LOGISTIC_SPREAD * features, targets, beta * counts)
        probabilities = expit(LOGISTIC_SPREAD * features @ mode)
        # Laplace's approximation, with each row's curvature averaged over the outputs.
        curvature = 4 / noise * counts * (probabilities * (1 - probabilities)).mean(axis=1)
        slopes = beta * LOGISTIC_SPREAD * counts[:, None] * ((targets + 1) / 2 - probabilities)
    weighted, identity = features * np.sqrt(curvature)[:, None], np.eye(features.shape[1])
    root = _inverse_root(weighted.T @ weighted + identity)  # of the weights' covariance
    if loss == "squared":
        mode = root @ (root.T @ (features.T @ (curvature[:, None] * targets)))
        slopes = curvature[:, None] * (targets - features @ mode)

    def leave_one_out() -> Floats:
        variances = squared_norms(_times_upper(features, root))
        without = variances / np.maximum(1 - curvature * variances, 1e-9)
        scores: Floats = features @ mode - without[:, None] * slopes
        scores /= np.sqrt(without + nystrom.residual_variances + noise)[:, None]
        return scores[counts > 0]

    explained = linalg.cholesky((1 + 1e-12) * identity - root @ root.T, lower=True)
    weights, factor = nystrom.whiten @ mode, nystrom.whiten @ explained
    return Posterior(nystrom.kernel, nystrom.inducing, weights, factor, noise, leave_one_out)


def _logistic_mode(features: Floats, targets: Floats, strengths: Floats) -> Floats:
    from scipy.optimize import minimize

    # Steps are taken where a typical curvature is the identity, so that few are needed.
    weighted = features * np.sqrt(0.03 * strengths)[:, None]
    root = _inverse_root(weighted.T @ weighted + np.eye(features.shape[1]))
    whitened, prior = features @ root, root.T @ root
    shares, shape = (targets + 1) / 2, (features.shape[1], targets.shape[1])

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(shape)
        values, pull = whitened @ weights, prior @ weights
        losses = np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))) - shares * values
        slope = pull + whitened.T @ (strengths[:, None] * (expit(values) - shares))
        return (weights * pull).sum() / 2 + strengths @ losses.sum(axis=1), slope.ravel()

    start, options = np.zeros(shape).ravel(), {"maxiter": 60, "maxcor": 5, "ftol": 1e-7}
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    mode: Floats = root @ best.x.reshape(shape)
    return mode
