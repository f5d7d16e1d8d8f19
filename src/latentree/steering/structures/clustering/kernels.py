"""Markov moves that leave the posterior over one clustering unchanged.

A member has standard normal `weights` [class, coordinate] and `hypers`, which set each coordinate's
scale. An item falls in a class by the softmax of its scores. `labels` holds the classes of the
answered items. Constraints couple them as in a Potts model: item i has the edges from `starts[i]`
to `starts[i + 1]`, and a coupling is added to the log weight if `others[edge]` shares its class.

Labels that stayed put would pin every boundary between classes. So a move sums out those of a
forest of items, by belief propagation, and holds only the few that close cycles.
"""

# ruff: noqa: NPY002  # inside a kernel, np.random is numba's own generator, seeded by the caller
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Bytes1, Flags1, Floats1, Floats2, Ints1, Singles1, Singles2
from latentree.runtime.jit import allocating, inner, kernel

Array = NDArray[Any]

FLOOR = -40.0  # of a log share, so that no product of them underflows


class Edges(NamedTuple):
    starts: Ints1
    others: Ints1
    couplings: Floats1


class Forest(NamedTuple):
    order: Ints1  # its items, parents first
    parents: Ints1  # [item]: -1 for a root
    gains: Floats1  # [item]: exp(its coupling to the parent) - 1
    held: Flags1  # [item]: whether it is left out, and keeps its label


@kernel
def best_classes(scores: Singles2 | Floats2, counts: Ints1) -> Array:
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


@kernel
def grow_forest(edges: Edges, roots: Ints1) -> Forest:
    """Breadth first from each root in turn, by the items that have one edge to it at most."""
    items, size = len(roots), 0
    order, parents, gains = np.empty(items, np.int64), np.full(items, -1), np.zeros(items)
    held, met, queue = np.ones(items, np.bool_), np.zeros(items, np.bool_), roots.copy()
    for root in roots:
        queue[0], head, tail = root, 0, int(not met[root])
        met[root] = True
        while head < tail:
            i, head, links = queue[head], head + 1, 0
            for edge in range(edges.starts[i], edges.starts[i + 1]):
                if not held[edges.others[edge]]:
                    links += 1
                    parents[i], gains[i] = edges.others[edge], math.expm1(edges.couplings[edge])
            if links < 2:
                held[i], order[size], size = False, i, size + 1
                for j in edges.others[edges.starts[i] : edges.starts[i + 1]]:
                    if not met[j]:
                        met[j], queue[tail], tail = True, j, tail + 1
    return Forest(order[:size], parents, gains, held)


@inner
def _softmax(scores: Array, count: int, shares: Array) -> float:
    """Of the first `count` scores. Fills `shares`, and returns the logarithm of the normaliser."""
    top, total = scores[0], 0.0
    for k in range(count):
        top = max(top, scores[k])
    for k in range(count):
        shares[k] = math.exp(max(scores[k] - top, np.float32(FLOOR)))
        total += shares[k]
    for k in range(count):
        shares[k] *= 1 / total
    return float(top + math.log(total))


@inner
def _draw(shares: Array, count: int) -> int:
    chance = np.random.random()
    for k in range(count - 1):
        chance -= shares[k]
        if chance < 0:
            return k
    return count - 1


@allocating
def _evidence(edges: Edges, forest: Forest, labels: Array, count: int) -> tuple[Array, float]:
    """What the held items say of each class [item, class], and the log weight left over."""
    evidence, rest = np.ones((len(labels), count)), 0.0
    field = np.empty(count, np.float32)
    for i in range(len(labels)):
        heard = False
        field[:] = 0
        for edge in range(edges.starts[i], edges.starts[i + 1]):
            if forest.held[edges.others[edge]]:
                field[labels[edges.others[edge]]] += edges.couplings[edge]
                heard = True
        if forest.held[i]:
            rest += field[labels[i]] / 2  # each edge is met from both ends
        elif heard:
            rest += _softmax(field, count, evidence[i])
    return evidence, rest


@inner
def _collect(scores: Array, forest: Forest, beliefs: Array, shares: Array) -> float:
    """From the leaves up, turn evidence into beliefs given each subtree. Gives the log weight."""
    total, count = 0.0, beliefs.shape[1]
    for i in forest.order[::-1]:
        _softmax(scores[i], count, shares[i])
        weight, parent, sent = 0.0, forest.parents[i], 0.0
        for k in range(count):
            beliefs[i, k] *= shares[i, k]
            weight += beliefs[i, k]
        for k in range(count):
            beliefs[i, k] *= 1 / weight
        if parent >= 0:
            for k in range(count):
                beliefs[parent, k] *= 1 + forest.gains[i] * beliefs[i, k]
                sent += beliefs[parent, k]
            for k in range(count):
                beliefs[parent, k] *= 1 / sent
            weight *= sent
        total += math.log(weight)
    return total


@inner
def _distribute(forest: Forest, beliefs: Array) -> None:
    """From the roots down, turn those beliefs into marginals."""
    for i in forest.order:
        parent, gain, elsewhere = forest.parents[i], forest.gains[i], 0.0
        if parent >= 0:
            for k in range(beliefs.shape[1]):
                elsewhere += beliefs[parent, k] / (1 + gain * beliefs[i, k])
            for k in range(beliefs.shape[1]):
                beliefs[i, k] *= elsewhere + gain * beliefs[parent, k] / (1 + gain * beliefs[i, k])


@allocating
def _log_density(
    points: Array, loadings: Array, forest: Forest, evidence: Array, labels: Array, at: Array
) -> tuple[float, Array]:
    """Of the weights and then the hyperparameters in `at`; and the likelihood's gradient."""
    size = len(at) - len(loadings)
    scales = np.exp(at[size:] @ loadings)
    scaled = at[:size].reshape(-1, len(scales)).copy()
    for k in range(len(scaled)):
        for d in range(len(scales)):
            scaled[k, d] *= scales[d]
    scores, beliefs, shares = points @ scaled.T, evidence.copy(), np.empty_like(evidence)
    density = _collect(scores, forest, beliefs, shares) - 0.5 * (at @ at)
    _distribute(forest, beliefs)
    for i in range(len(points)):
        if forest.held[i]:
            density += scores[i, labels[i]] - _softmax(scores[i], len(scaled), shares[i])
            for k in range(len(scaled)):
                beliefs[i, k] = k == labels[i]
        for k in range(len(scaled)):
            residual = beliefs[i, k] - shares[i, k]
            scores[i, k] = residual if abs(residual) > 1e-12 else 0.0  # subnormal numbers are slow
    by_weight, by_scale = scores.T @ points, np.zeros(len(scales), np.float32)
    for k in range(len(scaled)):
        for d in range(len(scales)):
            by_scale[d] += by_weight[k, d] * scaled[k, d]
            by_weight[k, d] *= scales[d]
    return density, np.concatenate((by_weight.ravel(), loadings @ by_scale))


@kernel
def hmc_step(
    points: Singles2,
    loadings: Singles2,
    edges: Edges,
    forest: Forest,
    labels: Bytes1,
    at: Singles1,
    momentum: Singles1,
    step: float,
    steps: int,
) -> float:
    """Move `at` and `momentum` along a leapfrog trajectory. Returns the log acceptance ratio."""
    ratio, count = 0.0, (len(at) - len(loadings)) // points.shape[1]
    evidence = _evidence(edges, forest, labels, count)[0]
    for leap in range(steps + 1):
        density, gradient = _log_density(points, loadings, forest, evidence, labels, at)
        if leap == 0:
            ratio -= density - 0.5 * (momentum @ momentum)  # type: ignore[assignment]
        kick = np.float32(step if 0 < leap < steps else step / 2)
        drift = np.float32(step if leap < steps else 0)
        for p in range(len(at)):
            momentum[p] += kick * (gradient[p] - at[p])
            at[p] += drift * momentum[p]
    return float(ratio + density - 0.5 * (momentum @ momentum))


@allocating
def _log_weight(scores: Array, edges: Edges, forest: Forest, labels: Array, count: int) -> float:
    """Of the answers, given the scores and the held labels."""
    beliefs, rest = _evidence(edges, forest, labels, count)
    return rest + _collect(scores, forest, beliefs, np.empty_like(beliefs))


@inner
def _swap_classes(scores: Array, classes: Array, labels: Array, a: int, b: int) -> None:
    classes[a], classes[b] = classes[b], classes[a]
    for i in range(len(labels)):
        scores[i, a], scores[i, b] = scores[i, b], scores[i, a]
        labels[i] = b if labels[i] == a else a if labels[i] == b else labels[i]


@kernel
def jump(
    scores: Singles2,
    edges: Edges,
    forest: Forest,
    labels: Bytes1,
    count: int,
    count_prior: Floats1,
    seed: int,
) -> Array:
    """Reversible jumps, each the birth or death of a class.

    `scores` is [item, class]: the `count` in use, then one drawn from the prior for each jump.
    Held labels follow a jump as the prior has them, so only the answers judge it. Returns the
    classes that are now in use, in the order that `labels` has for them.
    """
    np.random.seed(seed)
    classes, shares, trial = np.arange(scores.shape[1]), np.empty(scores.shape[1]), labels.copy()
    current = _log_weight(scores, edges, forest, labels, count) + count_prior[count]
    for unborn in range(count, len(classes)):
        birth = np.random.random() < 0.5
        after = count + 1 if birth else count - 1
        if count_prior[after] == -np.inf:
            continue
        chosen = unborn if birth else int(np.random.random() * count)
        _swap_classes(scores, classes, labels, chosen, min(count, after))
        for i in range(len(labels)):
            trial[i] = labels[i]
            if forest.held[i] and (birth or labels[i] == after):
                _softmax(scores[i], after, shares)
                drawn = _draw(shares, after)
                trial[i] = drawn if not birth or drawn == count else labels[i]
        proposed = _log_weight(scores, edges, forest, trial, after) + count_prior[after]
        if math.log(np.random.random()) < proposed - current:
            count, current = after, proposed
            for i in range(len(labels)):
                labels[i] = trial[i]
    return classes[:count]


@kernel
def draw_labels(scores: Singles2, edges: Edges, forest: Forest, labels: Bytes1, seed: int) -> None:
    """Those of the forest together, and then the held ones by a Gibbs sweep."""
    np.random.seed(seed)
    count = scores.shape[1]
    beliefs, shares = _evidence(edges, forest, labels, count)[0], np.empty(scores.shape)
    _collect(scores, forest, beliefs, shares)
    for i in forest.order:
        if forest.parents[i] >= 0:
            beliefs[i, labels[forest.parents[i]]] *= 1 + forest.gains[i]
            total = beliefs[i].sum()
            for k in range(count):
                beliefs[i, k] /= total
        labels[i] = _draw(beliefs[i], count)
    for i in range(len(labels)):
        if forest.held[i]:
            local = scores[i].copy()
            for edge in range(edges.starts[i], edges.starts[i + 1]):
                local[labels[edges.others[edge]]] += edges.couplings[edge]
            _softmax(local, count, shares[i])
            labels[i] = _draw(shares[i], count)
