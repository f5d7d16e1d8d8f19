"""Keep latents from having more states than their neighbours can tell apart."""

import math
from collections.abc import Iterable

import numpy as np

from latentree.arrays import Floats
from latentree.model.tree import Tree

MAX_STATES = 500  # of any latent


def max_states(neighbour_states: Iterable[int]) -> int:
    """The product of the neighbours' state counts, divided by the largest."""
    return math.prod(sorted(neighbour_states)[:-1])


def state_limit(tree: Tree, latent: int) -> int:
    """The most states that a latent may have where it stands."""
    linked = _informative_neighbours(tree, latent)
    limit = max_states([tree.states[node] for node in linked])
    # Between just two neighbours it must be a bottleneck, unless both are columns.
    return min(limit - (len(linked) == 2 and linked[-1] >= tree.columns), MAX_STATES)


def _informative_neighbours(tree: Tree, latent: int) -> list[int]:
    """Its neighbours, less those with one state: such an edge carries nothing."""
    return [node for node in tree.neighbours[latent] if tree.states[node] > 1]


def regularise(tree: Tree) -> Tree:
    """Drop surplus states and latents. At most one latent with a single state is left."""
    while repaired := _repair(tree):
        tree = repaired
    return tree


def _repair(tree: Tree) -> Tree | None:
    single = [latent for latent in tree.latents if tree.states[latent] == 1]
    if len(single) > 1:
        tree = tree.reroot(single[0])
        moved = {node: (single[0], tree.tables[node]) for node in tree.children[single[1]]}
        return tree.edit(single[0], moved, [single[1]])
    for latent in tree.latents:
        around = tree.neighbours[latent]
        if len(around) == 1 and around[0] >= tree.columns:
            return tree.edit(around[0], {}, [latent])
        if tree.states[latent] <= state_limit(tree, latent):
            continue
        linked = _informative_neighbours(tree, latent)
        if len(linked) == 2 and linked[-1] >= tree.columns:
            return absorb_latent(tree, latent, linked[-1])
        return reduce_states(tree, latent, tree.states[latent] - 1)
    return None


def reduce_states(tree: Tree, latent: int, states: int) -> Tree:
    """Merge a latent's closest states until it has this many."""
    while (now := tree.states[latent]) > states:
        wanted = (now - states + 2) // 3  # several at once while there is far to go
        pairs: list[tuple[int, int]] = []
        used: set[int] = set()
        for pair in closest_states(tree, latent):
            if used.isdisjoint(pair):
                pairs.append(pair)
                used.update(pair)
            if len(pairs) == wanted:
                break
        tree = tree.regroup(latent, merge_matrix(now, *pairs))
    return tree


def absorb_latent(tree: Tree, latent: int, host: int) -> Tree:
    """Remove a latent, and join its other neighbours to its latent neighbour `host`."""
    step = tree.conditional(host, latent)
    others = [node for node in tree.neighbours[latent] if node != host]
    moved = {node: (host, step @ tree.conditional(latent, node)) for node in others}
    return tree.edit(host, moved, [latent])


def merge_matrix(states: int, *pairs: tuple[int, int]) -> Floats:
    """The [old state, new state] membership that merges each pair's second into its first."""
    membership = np.eye(states)
    for first, second in pairs:
        membership[second, first] = 1
    gone = [second for _, second in pairs]
    return membership.take([state for state in range(states) if state not in gone], axis=1)


def closest_states(tree: Tree, latent: int) -> list[tuple[int, int]]:
    """Pairs of states, by how little information about the neighbours their merger would lose."""
    if tree.states[latent] == 2:
        return [(0, 1)]
    sizes = tree.marginal(latent) + 1e-300
    tables = [tree.conditional(latent, node) for node in tree.neighbours[latent]]
    joint = np.hstack(tables) * sizes[:, None] + 1e-300
    apart = (joint * np.log(joint / sizes[:, None])).sum(axis=1)
    pairs, losses = [], []
    for second in range(1, len(sizes)):
        both, size = joint[:second] + joint[second], sizes[:second, None] + sizes[second]
        losses.append(apart[:second] + apart[second] - (both * np.log(both / size)).sum(axis=1))
        pairs += [(first, second) for first in range(second)]
    return [pairs[place] for place in np.argsort(np.concatenate(losses), kind="stable").tolist()]
