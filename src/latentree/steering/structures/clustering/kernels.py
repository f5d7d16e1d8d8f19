"""Markov moves that leave the posterior over one clustering unchanged.

A member has standard normal `weights` [class, coordinate] and `hypers`, which set each coordinate's
scale. An item falls in a class by the softmax of its scores. `labels` holds the classes of the
answered items, and each of `pairs` adds its pull to the log weight if its items share a class.
"""

# ruff: noqa: NPY002  # inside a kernel, np.random is numba's own generator, seeded by the caller
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentree.runtime.jit import allocating, inner, kernel

Array = NDArray[Any]

ALIKE = 0.5  # the cosine above which an item goes along with another
NEGLIGIBLE = -10.0  # a class whose score is this far below the best adds nothing to a softmax


@kernel
def winners(scores: Array, counts: Array) -> Array:
    """[member, item]: the best class, for scores [each member's classes in turn, item]."""
    best = np.zeros((len(counts), scores.shape[1]), np.int32)
    top, first = np.empty(scores.shape[1], scores.dtype), 0
    for m in range(len(counts)):
        for i in range(len(top)):
            top[i] = scores[first, i]
        for k in range(1, counts[m]):
            for i in range(len(top)):
                best[m, i] = k if scores[first + k, i] > top[i] else best[m, i]
                top[i] = max(top[i], scores[first + k, i])
        first += counts[m]
    return best


@inner
def _set_scales(hypers: Array, loadings: Array, scales: Array) -> None:
    for d in range(len(scales)):
        scales[d] = 0
    for h in range(len(hypers)):
        for d in range(len(scales)):
            scales[d] += hypers[h] * loadings[h, d]
    for d in range(len(scales)):
        scales[d] = math.exp(scales[d])


@inner
def _score(places: Array, weights: Array, scales: Array, k: int, row: Array, scores: Array) -> None:
    for d in range(len(row)):
        row[d] = weights[k, d] * scales[d]
    for i in range(len(places)):
        total = np.float32(0)
        for d in range(len(row)):
            total += places[i, d] * row[d]
        scores[i, k] = total


@inner
def _softmax(scores: Array, i: int, count: int, shares: Array) -> float:
    """Fills `shares`, and returns the logarithm of the normaliser."""
    top, total = scores[i, 0], 0.0
    for k in range(count):
        top = max(top, scores[i, k])
    for k in range(count):
        shares[k] = math.exp(scores[i, k] - top) if scores[i, k] - top > NEGLIGIBLE else 0.0
        total += shares[k]
    for k in range(count):
        shares[k] /= total
    return float(top + math.log(total))


@inner
def _pick(shares: Array, count: int, chance: float) -> int:
    for k in range(count - 1):
        chance -= shares[k]
        if chance < 0:
            return k
    return count - 1


@inner
def _worth(labels: Array, pairs: Array, pulls: Array) -> float:
    total = 0.0
    for a in range(len(pairs)):
        if labels[pairs[a, 0]] == labels[pairs[a, 1]]:
            total += pulls[a]
    return total


@inner
def _root(parents: Array, i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@kernel
def glide(
    places: Array,
    loadings: Array,
    labels: Array,
    weights: Array,
    hypers: Array,
    count: int,
    step: float,
    leaps: int,
    noise: Array,
    chance: float,
) -> bool:
    """One Hamiltonian move of the weights and hyperparameters, given the labels."""
    width = places.shape[1]
    size = count * width
    at, speed = np.empty(len(noise), np.float32), noise.copy()
    force = np.empty(len(noise), np.float32)
    moved, pull = at[:size].reshape(count, width), force[:size].reshape(count, width)
    scales, row = np.empty(width, np.float32), np.empty(width, np.float32)
    scores, shares = np.empty((len(places), count), np.float32), np.empty(count)
    for k in range(count):
        for d in range(width):
            moved[k, d] = weights[k, d]
    for h in range(len(hypers)):
        at[size + h] = hypers[h]
    gain = 0.0
    for leap in range(leaps + 1):
        _set_scales(at[size:], loadings, scales)
        for k in range(count):
            _score(places, moved, scales, k, row, scores)
        for p in range(size):
            force[p] = 0
        fit = 0.0
        for i in range(len(places)):
            fit += scores[i, labels[i]] - _softmax(scores, i, count, shares)
            for k in range(count):
                residual = np.float32((k == labels[i]) - shares[k])
                if abs(residual) > 1e-3:  # a rough force is enough: the energy decides
                    for d in range(width):
                        pull[k, d] += residual * places[i, d]
        for d in range(width):
            row[d] = 0
        for k in range(count):
            for d in range(width):
                pull[k, d] *= scales[d]
                row[d] += pull[k, d] * moved[k, d]
        for h in range(len(hypers)):
            total = np.float32(0)
            for d in range(width):
                total += loadings[h, d] * row[d]
            force[size + h] = total
        if leap == 0:
            gain -= fit
            for p in range(len(at)):
                gain += 0.5 * (at[p] * at[p] + speed[p] * speed[p])
        kick = np.float32(step if 0 < leap < leaps else step / 2)
        drift = np.float32(step if leap < leaps else 0)
        for p in range(len(at)):
            speed[p] += kick * (force[p] - at[p])
            at[p] += drift * speed[p]
    gain += fit
    for p in range(len(at)):
        gain -= 0.5 * (at[p] * at[p] + speed[p] * speed[p])
    if not gain > math.log(chance):
        return False
    for k in range(count):
        for d in range(width):
            weights[k, d] = moved[k, d]
    for h in range(len(hypers)):
        hypers[h] = at[size + h]
    return True


@allocating
def _relabel(
    scores: Array, labels: Array, count: int, pairs: Array, pulls: Array, bond: bool
) -> None:
    """A Gibbs sweep over items, or over groups bonded by their answers (Swendsen and Wang)."""
    items = len(labels)
    parents, firsts = np.empty(items, np.int64), np.empty(items, np.int64)
    for i in range(items):
        parents[i], firsts[i] = i, -1
    for a in range(len(pairs) if bond else 0):
        i, j = pairs[a, 0], pairs[a, 1]
        if pulls[a] > 0 and labels[i] == labels[j] and np.random.random() > math.exp(-pulls[a]):
            parents[_root(parents, i)] = _root(parents, j)
    totals, shares = np.zeros((items, count)), np.empty(count)
    for i in range(items):
        parents[i] = _root(parents, i)
        for k in range(count):
            totals[parents[i], k] += scores[i, k]
    nexts = np.empty(2 * len(pairs), np.int64)  # each group's answers, as a linked list
    for end in range(2 * len(pairs)):
        if not (bond and pulls[end // 2] > 0):
            group = parents[pairs[end // 2, end % 2]]
            nexts[end], firsts[group] = firsts[group], end
    for group in range(items):
        if parents[group] == group:
            end = firsts[group]
            while end >= 0:
                other = parents[pairs[end // 2, 1 - end % 2]]
                if other != group:
                    totals[group, labels[other]] += pulls[end // 2]
                end = nexts[end]
            _softmax(totals, group, count, shares)
            labels[group] = _pick(shares, count, np.random.random())
    for i in range(items):
        labels[i] = labels[parents[i]]


@inner
def _swap(scores: Array, weights: Array, labels: Array, a: int, b: int) -> None:
    for d in range(weights.shape[1]):
        weights[a, d], weights[b, d] = weights[b, d], weights[a, d]
    for i in range(len(labels)):
        scores[i, a], scores[i, b] = scores[i, b], scores[i, a]
        labels[i] = b if labels[i] == a else a if labels[i] == b else labels[i]


@allocating
def _trade(
    places: Array,
    scales: Array,
    scores: Array,
    labels: Array,
    weights: Array,
    count: int,
    pairs: Array,
    pulls: Array,
    tries: int,
) -> None:
    """Propose to hand an item, and those like it, to another class.

    The two classes trade their weights along that item's direction, which is a reflection and so
    keeps the prior. Small steps could never carry a group that is firmly held across.
    """
    items, width = places.shape
    lengths, along = np.zeros(items, np.float32), np.empty(items, np.float32)
    row, trial, shares = np.empty(width, np.float32), labels.copy(), np.empty(count)
    for i in range(items):
        for d in range(width):
            lengths[i] += (places[i, d] * scales[d]) * (places[i, d] * scales[d])
    worth = _worth(labels, pairs, pulls)
    for i in range(items):
        worth += scores[i, labels[i]] - _softmax(scores, i, count, shares)
    for _ in range(tries):
        lead = int(np.random.random() * items)
        a = labels[lead]
        b = (a + 1 + int(np.random.random() * (count - 1))) % count
        for d in range(width):
            row[d] = places[lead, d] * scales[d] * scales[d] / lengths[lead]
        for i in range(items):
            total = np.float32(0)
            for d in range(width):
                total += places[i, d] * row[d]
            along[i], trial[i] = total, labels[i]
            if total > ALIKE * math.sqrt(lengths[i] / lengths[lead]) and (
                labels[i] == a or labels[i] == b
            ):
                trial[i] = a + b - labels[i]
        now, gap = _worth(trial, pairs, pulls), scores[lead, a] - scores[lead, b]
        needed = worth + math.log(np.random.random())
        for i in range(items):
            if now <= needed:  # it can only fall further
                break
            kept_a, kept_b = scores[i, a], scores[i, b]
            scores[i, a], scores[i, b] = kept_a - gap * along[i], kept_b + gap * along[i]
            now += scores[i, trial[i]] - _softmax(scores, i, count, shares)
            scores[i, a], scores[i, b] = kept_a, kept_b
        if now > needed:
            worth = now
            for d in range(width):
                weights[a, d] -= gap * row[d] / scales[d]
                weights[b, d] += gap * row[d] / scales[d]
            for i in range(items):
                labels[i] = trial[i]
                scores[i, a] -= gap * along[i]
                scores[i, b] += gap * along[i]


@kernel
def regroup(
    places: Array,
    loadings: Array,
    labels: Array,
    weights: Array,
    hypers: Array,
    count: int,
    pairs: Array,
    pulls: Array,
    count_prior: Array,
    fresh: Array,
    seed: int,
) -> int:
    """Propose a birth or death of a class for each row of `fresh`, and as many trades; relabel.

    Labels follow a birth or death as the prior has them, so only the answers judge it.
    `weights` has room for a birth at every try. Returns the new number of classes.
    """
    np.random.seed(seed)
    items, width = places.shape
    scales, row = np.empty(width, np.float32), np.empty(width, np.float32)
    scores, shares = np.zeros((items, len(weights)), np.float32), np.empty(len(weights))
    _set_scales(hypers, loadings, scales)
    for k in range(count):
        _score(places, weights, scales, k, row, scores)
    trial, worth = labels.copy(), _worth(labels, pairs, pulls)
    for attempt in range(len(fresh)):
        after = count + 1 if np.random.random() < 0.5 else count - 1
        if count_prior[after] == -np.inf:
            continue
        if after > count:
            for d in range(width):
                weights[count, d] = fresh[attempt, d]
            _score(places, weights, scales, count, row, scores)
        else:
            _swap(scores, weights, labels, int(np.random.random() * count), after)
        for i in range(items):
            trial[i] = labels[i]
            if labels[i] == after or (
                after > count and scores[i, count] - scores[i, labels[i]] > NEGLIGIBLE
            ):
                _softmax(scores, i, after, shares)
                drawn = _pick(shares, after, np.random.random())
                if after < count or drawn == count:
                    trial[i] = drawn
        now = _worth(trial, pairs, pulls)
        odds = now - worth + count_prior[after] - count_prior[count]
        if math.log(np.random.random()) < odds:
            count, worth = after, now
            for i in range(items):
                labels[i] = trial[i]
    if items and count > 1:
        _trade(places, scales, scores, labels, weights, count, pairs, pulls, min(count, len(fresh)))
    for sweep in range(2):
        _relabel(scores, labels, count, pairs, pulls, sweep == 0)
    return count
