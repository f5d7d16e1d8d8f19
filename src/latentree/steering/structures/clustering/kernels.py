"""Markov moves that leave the posterior over one clustering unchanged.

A member has standard normal `weights` [class, coordinate] and `hypers`, which set each coordinate's
scale. An item falls in a class by the softmax of its scores. `labels` holds the classes of the
answered items. Constraints couple them as in a Potts model: item i has the edges from `starts[i]`
to `starts[i + 1]`, and a coupling is added to the log weight if `others[edge]` shares its class.
"""

# ruff: noqa: NPY002  # inside a kernel, np.random is numba's own generator, seeded by the caller
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentree.runtime.jit import allocating, inner, kernel

Array = NDArray[Any]

NEGLIGIBLE = -10.0  # a class whose score is this far below the best adds nothing to a softmax


@kernel
def best_classes(scores: Array, counts: Array) -> Array:
    """[member, item], for scores [each member's classes in turn, item]."""
    best = np.zeros((len(counts), scores.shape[1]), np.int32)
    first = 0
    for m in range(len(counts)):
        top = scores[first].copy()
        for k in range(1, counts[m]):
            for i in range(len(top)):
                best[m, i] = k if scores[first + k, i] > top[i] else best[m, i]
                top[i] = max(top[i], scores[first + k, i])
        first += counts[m]
    return best


@inner
def _softmax(scores: Array, count: int, shares: Array) -> float:
    """Of the first `count` scores. Fills `shares`, and returns the logarithm of the normaliser."""
    top, total = scores[0], 0.0
    for k in range(count):
        top = max(top, scores[k])
    for k in range(count):
        shares[k] = math.exp(scores[k] - top) if scores[k] - top > NEGLIGIBLE else 0.0
        total += shares[k]
    for k in range(count):
        shares[k] /= total
    return float(top + math.log(total))


@inner
def _draw_class(scores: Array, count: int, shares: Array) -> int:
    _softmax(scores, count, shares)
    chance = np.random.random()
    for k in range(count - 1):
        chance -= shares[k]
        if chance < 0:
            return k
    return count - 1


@allocating
def _log_density(points: Array, loadings: Array, labels: Array, at: Array) -> tuple[float, Array]:
    """Of the weights and then the hyperparameters in `at`, given the labels; and its gradient."""
    size = len(at) - len(loadings)
    scales = np.exp(at[size:] @ loadings)
    scaled = at[:size].reshape(-1, len(scales)).copy()
    for k in range(len(scaled)):
        for d in range(len(scales)):
            scaled[k, d] *= scales[d]
    scores, shares, density = points @ scaled.T, np.empty(len(scaled)), -0.5 * (at @ at)
    for i in range(len(points)):
        density += scores[i, labels[i]] - _softmax(scores[i], len(shares), shares)
        for k in range(len(shares)):
            scores[i, k] = (k == labels[i]) - shares[k]  # now the residual
    by_weight, by_scale = scores.T @ points, np.zeros(len(scales), np.float32)
    for k in range(len(scaled)):
        for d in range(len(scales)):
            by_scale[d] += by_weight[k, d] * scaled[k, d]
            by_weight[k, d] *= scales[d]
    return density, np.concatenate((by_weight.ravel(), loadings @ by_scale))


@kernel
def hmc_step(
    points: Array,
    loadings: Array,
    labels: Array,
    at: Array,
    momentum: Array,
    step: float,
    steps: int,
) -> float:
    """Move `at` and `momentum` along a leapfrog trajectory. Returns the log acceptance ratio."""
    ratio = 0.0
    for leap in range(steps + 1):
        density, gradient = _log_density(points, loadings, labels, at)
        if leap == 0:
            ratio -= density - 0.5 * (momentum @ momentum)
        kick = np.float32(step if 0 < leap < steps else step / 2)
        drift = np.float32(step if leap < steps else 0)
        for p in range(len(at)):
            momentum[p] += kick * (gradient[p] - at[p])
            at[p] += drift * momentum[p]
    return float(ratio + density - 0.5 * (momentum @ momentum))


@inner
def _log_weight(labels: Array, starts: Array, others: Array, couplings: Array) -> float:
    total = 0.0
    for i in range(len(labels)):
        for edge in range(starts[i], starts[i + 1]):
            total += couplings[edge] * (labels[i] == labels[others[edge]])
    return total / 2  # each edge is met from both ends


@inner
def _swap_classes(scores: Array, classes: Array, labels: Array, a: int, b: int) -> None:
    classes[a], classes[b] = classes[b], classes[a]
    for i in range(len(labels)):
        scores[i, a], scores[i, b] = scores[i, b], scores[i, a]
        labels[i] = b if labels[i] == a else a if labels[i] == b else labels[i]


@kernel
def jump_and_gibbs(
    scores: Array,
    labels: Array,
    count: int,
    starts: Array,
    others: Array,
    couplings: Array,
    count_prior: Array,
    seed: int,
) -> Array:
    """Reversible jumps, each the birth or death of a class, then Gibbs sweeps over the labels.

    `scores` is [item, class]: the `count` in use, then one drawn from the prior for each jump.
    Labels follow a jump as the prior has them, so only the answers judge it. Returns the classes
    that are now in use, in the order that `labels` has for them.
    """
    np.random.seed(seed)
    classes, shares, trial = np.arange(scores.shape[1]), np.empty(scores.shape[1]), labels.copy()
    current = _log_weight(labels, starts, others, couplings) + count_prior[count]
    for unborn in range(count, len(classes)):
        birth = np.random.random() < 0.5
        after = count + 1 if birth else count - 1
        if count_prior[after] == -np.inf:
            continue
        chosen = unborn if birth else int(np.random.random() * count)
        _swap_classes(scores, classes, labels, chosen, min(count, after))
        for i in range(len(labels)):
            trial[i] = labels[i]
            if labels[i] == after:
                trial[i] = _draw_class(scores[i], after, shares)
            elif birth and _draw_class(scores[i], after, shares) == count:
                trial[i] = count
        proposed = _log_weight(trial, starts, others, couplings) + count_prior[after]
        if math.log(np.random.random()) < proposed - current:
            count, current = after, proposed
            for i in range(len(labels)):
                labels[i] = trial[i]
    for _ in range(2):
        for i in range(len(labels)):
            local = scores[i].copy()
            for edge in range(starts[i], starts[i + 1]):
                local[labels[others[edge]]] += couplings[edge]
            labels[i] = _draw_class(local, count, shares)
    return classes[:count]
