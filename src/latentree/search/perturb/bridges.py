"""Shakes that join two columns whose dependence the tree leaves unexplained.

EAST relocates a branch only to a latent that already says something about it. When a column has
two independent causes, no latent does, and the missing link is never found.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from latentree.arrays import Bytes, Floats
from latentree.model.inference.beliefs import Beliefs
from latentree.model.regularity import reduce_states
from latentree.model.rows import Rows
from latentree.model.tree import Tree, normalise
from latentree.search.classes import independent
from latentree.search.perturb.perturbations import Shake
from latentree.search.scoring.completion import DataCompletion, information

PAIRS_PER_COLUMN = 10  # of the most dependent pairs, this many are checked against each tree
BRIDGES = 2  # pairs tried for each tree, from both ends
MAX_STATES = 8  # of the new latent
MIN_WORTH = 10  # unexplained information, in parameters' price


class Bridges:
    def __init__(self, rows: Rows, stop: Bytes) -> None:
        self._rows = rows
        star = independent(rows)
        dependence = DataCompletion(Beliefs(star, rows), stop).dependence(star.root)
        observed = [((g - freedom) / 2, pair) for pair, (g, freedom) in dependence.items()]
        self._observed = sorted(observed, reverse=True)[: PAIRS_PER_COLUMN * star.columns]
        self._tried: set[tuple[int, int]] = set()

    def shakes_for(self, tree: Tree) -> list[Shake]:
        """Bridges for the least explained pairs that have not been tried yet."""
        least, gaps = MIN_WORTH * self._rows.bic_penalty, []
        for observed, (a, b) in self._observed:
            if observed > least and tree.parent[a] != tree.parent[b] and (a, b) not in self._tried:
                gaps.append((observed - _implied(tree, tree.path(a, b)) * self._rows.total, (a, b)))
        pairs = [pair for gap, pair in sorted(gaps, reverse=True)[:BRIDGES] if gap > least]
        return [
            Shake("bridge", partial(_bridge, far), near, pair)
            for pair in pairs
            for near, far in (pair, pair[::-1])
        ]

    def misfit(self, tree: Tree, enough: float) -> float:
        """The most that a direct link between two columns would gain, in parameters' price."""
        rows, most = self._rows, 0.0
        for observed, (a, b) in self._observed:
            if observed / rows.bic_penalty < most or most >= enough:
                break
            down, across = rows.states[a], rows.states[b]
            cells = rows.codes[a].astype(np.intp) * (across + 1) + rows.codes[b]
            counts = np.bincount(cells, rows.weights, (down + 1) * (across + 1))
            counts = counts.reshape(down + 1, -1)[:down, :across]
            expected = counts.sum() * _joint(tree, tree.path(a, b))
            gap = (counts * np.log((counts + 1e-300) / (expected + 1e-300))).sum()
            most = max(most, gap / rows.bic_penalty - (down - 1) * (across - 1))
        return most

    def note(self, tried: Shake) -> None:
        if tried.pair:
            self._tried.add(tried.pair)


def _joint(tree: Tree, path: list[int]) -> Floats:
    """The distribution of the two ends of a path."""
    joint = np.diag(tree.marginal(path[0]))
    for near, far in pairwise(path):
        joint = joint @ tree.conditional(near, far)
    return joint


def _implied(tree: Tree, path: list[int]) -> float:
    return information(_joint(tree, path))


def _bridge(far: int, tree: Tree, near: int, rng: np.random.Generator) -> Tree:
    """Cut the weakest edge between the columns, and hang the far side on a copy of `near`."""
    latents = tree.path(near, far)[1:-1]
    weakest = min(range(1, len(latents)), key=lambda i: _implied(tree, latents[i - 1 : i + 1]))
    new, states, end = tree.unused_node, tree.states[near], latents[-1]
    jitter = rng.uniform(0.7, 1.3, (states, tree.states[end]))
    links = {
        new: (latents[0], tree.conditional(latents[0], near)),
        near: (new, normalise(np.eye(states) + 0.1 * tree.marginal(near))),
        end: (new, normalise(tree.marginal(end) * jitter)),
    }
    links |= {a: (b, tree.conditional(b, a)) for a, b in pairwise(latents[weakest:])}
    return reduce_states(tree.edit(latents[0], links), new, MAX_STATES)
