"""The kernel's weights, the noise and the columns in focus that make the answers most probable."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import expit, gammaln

from latentree.arrays import Floats, Ints
from latentree.steering.structures.gaussian_process.kernel import (
    FOCUS_LINEAR,
    LINEAR,
    OFFSET,
    TERMS,
    Kernel,
    Points,
    Space,
    cusp,
)

# Log-normal priors, on each term's weight and then on the noise.
USUAL = np.array([0.3, 0.5, 0.15, 0.4, 0.3, 0.5, 1.0, 0.07])
LEEWAY = np.array([1.0, 1.0, 1.0, 1.0, 1.0, 1.5, 1.5, 1.0])
MIN_NOISE = 1e-3
SCREENED = 48  # columns whose pairs are compared
SHORTLIST = 3
MAX_IN_FOCUS = 8
FOCUS_ROWS = 160
AFFORDABLE = 0.4  # of the answers' information
TOLL = 3.0  # log odds against any focus, since questions go on to confirm a mistaken one
NO_FOCUS = np.zeros(0, np.int64)


class Sample(NamedTuple):
    points: Points
    targets: Floats  # [row, output]


class Tuned(NamedTuple):
    weights: Floats  # [term], with a sum of 1
    noise: float
    focus: Ints
    cost: float  # minus the log of the evidence and of the prior


def _normalised(logs: Floats, terms: list[int], focus: Ints, cost: float) -> Tuned:
    weights = np.zeros(TERMS)
    weights[terms] = np.exp(logs[:-1])
    total = weights.sum()
    return Tuned(weights / total, max(np.exp(logs[-1]) / total, MIN_NOISE), focus, cost)


def untuned(space: Space) -> Tuned:
    terms = list(range(FOCUS_LINEAR)) if space.curved else [LINEAR]
    return _normalised(np.log(USUAL[[*terms, -1]]), terms, NO_FOCUS, 0.0)


def _cost(covariance: Floats, targets: Floats) -> tuple[float, Floats, Floats]:
    """Minus the log evidence at the best overall scale; the Cholesky factor; the whitened fit."""
    lower = linalg.cholesky(covariance, lower=True, check_finite=False)
    white = linalg.solve_triangular(lower, targets, lower=True, check_finite=False)
    scale = np.square(white).mean() + 1e-12
    # The outputs share their rows, so many of them do not count as that many times the evidence.
    cost = _worth(targets) * (len(targets) * np.log(scale) / 2 + np.log(lower.diagonal()).sum())
    return float(cost), lower, white / np.sqrt(scale * targets.shape[1])


def _worth(targets: Floats) -> float:
    return float(np.sqrt(targets.shape[1]))


def tune(space: Space, samples: Sequence[Sample], focus: Ints = NO_FOCUS) -> Tuned:
    """The most probable weights and noise, for outputs that share them."""
    from scipy.optimize import minimize

    kernel = Kernel(space, np.ones(TERMS), focus)
    found = [kernel.terms(points, points) for points, _ in samples]
    terms = list(found[0])
    stacks = [np.stack([*own.values(), np.eye(len(own[LINEAR]))]) for own in found]
    usual, leeway = np.log(USUAL[[*terms, -1]]), LEEWAY[[*terms, -1]]

    def objective(logs: Floats) -> tuple[float, Floats]:
        weights, strayed = np.exp(logs), (logs - usual) / leeway
        total, slope = strayed @ strayed / 2, strayed / leeway
        for stack, (_, targets) in zip(stacks, samples, strict=True):
            covariance = np.tensordot(weights, stack, 1) + OFFSET * weights[:-1].sum()
            cost, lower, white = _cost(covariance, targets)
            inverse = linalg.lapack.dtrtri(lower, lower=True)[0]
            pulled = inverse.T @ white
            change = _worth(targets) / 2 * (inverse.T @ inverse - pulled @ pulled.T)
            slopes = np.tensordot(stack, change, 2)
            slopes[:-1] += OFFSET * change.sum()
            total, slope = total + cost, slope + weights * slopes
        return total, slope

    bounds = [(middle - 7, middle + 5) for middle in usual]
    options = {"maxfun": 20, "ftol": 1e-4}
    best = minimize(objective, usual, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return _normalised(best.x, terms, focus, float(best.fun))


def _screened(space: Space, sample: Sample) -> list[int]:
    """The columns that vary among these rows: at most the few that best track the targets."""
    values = sample.points.values / np.maximum(space.spreads, 1e-150)
    values = np.where(space.spreads > 0, values - values.mean(axis=0), 0)
    targets = sample.targets - sample.targets.mean(axis=0)
    tracked = np.square(targets.T @ values).sum(axis=0)
    tracked += np.square(targets.T @ np.abs(values)).sum(axis=0)
    starts = [own.start for own in space.features.slices]
    varies = np.add.reduceat(np.ptp(values, axis=0), starts) > 0
    order = np.argsort(-np.add.reduceat(tracked, starts), kind="stable")
    return [int(column) for column in order[varies[order]][:SCREENED]]


def _information(targets: Floats) -> float:
    """The log of the number of ways to deal these answers out to the rows."""
    counts = np.bincount(targets.argmax(axis=1) if targets.shape[1] > 1 else targets[:, 0] > 0)
    return float(gammaln(len(targets) + 1) - gammaln(counts + 1).sum())


def focused(space: Space, sample: Sample) -> Tuned | None:
    """A kernel that favours a few columns, if the evidence pays for having picked them."""
    sample = Sample(sample.points[-FOCUS_ROWS:], sample.targets[-FOCUS_ROWS:])
    columns, rows = _screened(space, sample), len(sample.targets)
    price, information = float(np.log(len(space.features.slices))), _information(sample.targets)
    # Gaussian evidence is easily flattered by a column that happens to isolate a few rare answers,
    # so columns may cost only a part of what the answers can tell.
    if len(columns) < 2 or (most := min(int(AFFORDABLE * information / price), MAX_IN_FOCUS)) < 1:
        return None
    products = np.empty((len(columns), rows, rows))
    for position, column in enumerate(columns):
        own = space.features.slices[column]
        values = sample.points.values[:, own] / space.spreads[own]
        products[position] = values @ values.T
    lengths = products.diagonal(axis1=1, axis2=2)
    squares = lengths[:, :, None] + lengths[:, None] - 2 * products
    floor = OFFSET + 0.1 * np.eye(rows)

    def covariance(chosen: list[int]) -> Floats:
        flat: Floats = floor + products[chosen].mean(axis=0) / 2
        return flat + cusp(squares[chosen].mean(axis=0)) if space.curved else flat

    def cost(chosen: list[int]) -> float:
        return _cost(covariance(chosen), sample.targets)[0] + price * len(chosen)

    # Alignment with the targets ranks every column and every pair in one product. Pairs matter
    # where neither column says anything alone.
    centred = sample.targets - sample.targets.mean(axis=0)
    upper = np.triu_indices(rows, 1)
    alike = (centred @ centred.T)[upper]
    bells = np.exp(-np.minimum(squares[:, upper[0], upper[1]], 40) / 2)
    bells -= bells.mean(axis=1, keepdims=True)
    bells /= np.linalg.norm(bells, axis=1, keepdims=True) + 1e-12
    singles = np.argsort(-(bells @ alike), kind="stable")[: 2 * SHORTLIST].tolist()
    pairs = np.triu_indices(len(columns), 1)
    ranked = np.argsort(-((bells * alike) @ bells.T)[pairs], kind="stable")[:SHORTLIST]
    starts = [[one] for one in singles[:SHORTLIST]] + np.transpose(pairs)[ranked].tolist()
    starts += [singles[:count] for count in range(2, len(singles) + 1)]
    least, chosen = min((cost(start), start) for start in starts if len(start) <= most)
    while len(chosen) < min(most, len(columns)):
        left = linalg.solve(covariance(chosen), sample.targets, assume_a="pos")
        order = np.argsort(-(bells @ (left @ left.T)[upper]), kind="stable").tolist()
        added = [position for position in order if position not in chosen][:SHORTLIST]
        trial = min((cost([*chosen, position]), [*chosen, position]) for position in added)
        if trial[0] >= least:
            break
        least, chosen = trial
    narrowed = tune(space, [sample], np.sort(np.array(columns)[chosen]))
    plain = tune(space, [sample])
    gain = (plain.cost - narrowed.cost) * min(information / (rows * np.log(2)), 1)
    share = expit(gain - price * len(chosen) - TOLL)
    if share < 0.05:
        return None
    return narrowed._replace(
        weights=share * narrowed.weights + (1 - share) * plain.weights,
        noise=narrowed.noise**share * plain.noise ** (1 - share),
    )
