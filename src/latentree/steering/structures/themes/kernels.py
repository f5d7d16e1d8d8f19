"""Compiled draws of forests. `parent[node]` is the node that it links to, or itself if cut."""

# ruff: noqa: NPY002  # inside a kernel, np.random is numba's own generator, seeded by the caller

import numpy as np

from latentree.arrays import Floats, Floats1, Floats2, Ints, Ints1, Ints2, Singles3
from latentree.runtime.jit import allocating, inner, kernel


@inner
def _categorical(weights: Floats, count: int) -> int:
    """One of the first `count` places, in proportion to its weight."""
    total = 0.0
    for place in range(count):
        total += weights[place]
    left, last = np.random.random() * total, 0
    for place in range(count):
        if weights[place] > 0:
            left, last = left - weights[place], place
            if left < 0:
                break
    return last


@kernel
def sample_prior(links: Singles3, freedom: Ints1, cuts: Floats2, levels: Ints1, seed: int) -> Ints:
    """An exact draw for each of `levels`, by Wilson's loop-erased walks."""
    np.random.seed(seed)
    size = cuts.shape[1]
    parents = np.empty((len(levels), size), np.int64)
    weights = np.empty(size)
    for chain in range(len(levels)):
        level, parent, done = levels[chain], parents[chain], np.zeros(size, np.bool_)
        for start in range(size):
            node = start
            while not done[node]:
                for other in range(size):
                    weights[other] = links[freedom[level], node, other]
                weights[node] = cuts[level, node]
                parent[node] = _categorical(weights, size)
                done[node] = parent[node] == node
                node = parent[node]
            node = start
            while not done[node]:
                done[node] = True
                node = parent[node]
    return parents


@inner
def _draw_level(
    parent: Ints, links: Singles3, freedom: Ints, cuts: Floats, offsets: Floats, scratch: Floats
) -> int:
    """Draw the freedom and fineness, given the forest."""
    best = -np.inf
    for level, free in enumerate(freedom):
        scratch[level] = offsets[level]
        for node, above in enumerate(parent):
            weight = cuts[level, node] if above == node else links[free, node, above]
            scratch[level] += np.log(weight)
        best = max(best, scratch[level])
    for level in range(len(offsets)):
        scratch[level] = np.exp(scratch[level] - best)
    return _categorical(scratch, len(offsets))


@allocating
def _roots(parent: Ints) -> Ints:
    top = parent.copy()
    for node in range(len(parent)):
        while parent[top[node]] != top[node]:
            top[node] = parent[top[node]]
    return top


@inner
def _detach(node: int, parent: Ints, top: Ints, branch: Ints) -> int:
    """Cut a node loose. Lists what hangs from it in `branch`, and returns how many that is."""
    old, count = top[node], 0
    parent[node] = node
    for other in range(len(parent)):
        if top[other] == old:
            above = other
            while parent[above] != above:
                above = parent[above]
            if above == node:
                top[other], branch[count] = node, other
                count += 1
    return count


@kernel
def gibbs_sweep(
    parents: Ints2,
    links: Singles3,
    freedom: Ints1,
    cuts: Floats2,
    offsets: Floats1,
    starts: Ints1,
    partners: Ints1,
    costs: Ints1,
    mistakes: Ints1,
    log_weights: Floats1,
    seed: int,
) -> Ints:
    """Gibbs-sample each node's link, in place. Returns each node's theme, as [chain, node].

    A node's answers are `starts[node]` to `starts[node + 1]` of `partners`, and `costs` are the
    mistakes that joining each partner adds. `mistakes` are each chain's own, and are kept true.
    """
    np.random.seed(seed)
    chains, size = parents.shape
    roots = np.empty((chains, size), np.int64)
    branch, added = np.empty(size, np.int64), np.empty(size, np.int64)
    weights, scratch = np.empty(size), np.empty(len(offsets))
    for chain in range(chains):
        parent, top = parents[chain], _roots(parents[chain])
        level = _draw_level(parent, links, freedom, cuts, offsets, scratch)
        own = links[freedom[level]]
        for node in range(size):
            old = top[node]
            count = _detach(node, parent, top, branch)
            for other in range(size):
                added[other], weights[other] = 0, 0.0
            for place in range(count):
                for answer in range(starts[branch[place]], starts[branch[place] + 1]):
                    added[top[partners[answer]]] += costs[answer]
            added[node] = 0
            alone = mistakes[chain] - added[old]
            for other in range(size):
                weights[top[other]] += own[node, other]
            weights[node], best = cuts[level, node], -np.inf
            for other in range(size):
                if top[other] == other:
                    best = max(best, log_weights[alone + added[other]])
            for other in range(size):
                if top[other] == other and log_weights[alone + added[other]] < best:
                    weights[other] *= np.exp(log_weights[alone + added[other]] - best)
            theme = _categorical(weights, size)
            mistakes[chain] = alone + added[theme]
            if theme != node:
                for other in range(size):
                    weights[other] = own[node, other] if top[other] == theme else 0.0
                parent[node] = _categorical(weights, size)
                for place in range(count):
                    top[branch[place]] = theme
        for node in range(size):
            roots[chain, node] = top[node]
    return roots
