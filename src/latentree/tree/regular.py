"""Keep latents from having more states than their neighbours can tell apart."""

import math
from collections.abc import Iterable

import numpy as np

from latentree.arrays import Floats
from latentree.tree.shape import Tree

MOST_STATES = 500  # of any latent


def most_states(neighbour_states: Iterable[int]) -> int:
    """The product of the neighbours' state counts, divided by the largest."""
    return math.prod(sorted(neighbour_states)[:-1])


def state_limit(tree: Tree, latent: int) -> int:
    """The most states that a latent may have where it stands."""
    linked = _linked(tree, latent)
    limit = most_states(tree.states[node] for node in linked)
    # Between just two neighbours it must be a bottleneck, unless both are columns.
    return min(limit - (len(linked) == 2 and linked[-1] >= tree.columns), MOST_STATES)


def _linked(tree: Tree, latent: int) -> list[int]:
    """Its neighbours, less those with one state: such an edge carries nothing."""
    return [node for node in tree.neighbours[latent] if tree.states[node] > 1]


def regularised(tree: Tree) -> Tree:
    """Drop surplus states and latents. At most one latent with a single state is left."""
    while True:
        repaired = _repair(tree)
        if repaired is None:
            return tree
        tree = repaired


def _repair(tree: Tree) -> Tree | None:
    single = [latent for latent in tree.latents if tree.states[latent] == 1]
    if len(single) > 1:
        tree = tree.rerooted(single[0])
        moved = {node: (single[0], tree.tables[node]) for node in tree.children[single[1]]}
        return tree.edited(single[0], moved, [single[1]])
    for latent in tree.latents:
        around, linked = tree.neighbours[latent], _linked(tree, latent)
        if len(around) == 1 and around[0] >= tree.columns:
            return tree.edited(around[0], {}, [latent])
        if tree.states[latent] <= state_limit(tree, latent):
            continue
        if len(linked) == 2 and linked[-1] >= tree.columns:
            return absorbed(tree, latent, linked[-1])
        return reduced(tree, latent, tree.states[latent] - 1)
    return None


def reduced(tree: Tree, latent: int, states: int) -> Tree:
    """Merge a latent's closest states until it has this many."""
    while tree.states[latent] > states:
        pair = closest_states(tree, latent)[0]
        tree = tree.regrouped(latent, merging(tree.states[latent], *pair))
    return tree


def absorbed(tree: Tree, latent: int, host: int) -> Tree:
    """Remove a latent, and join its other neighbours to its latent neighbour `host`."""
    step = tree.conditional(host, latent)
    moved = {
        node: (host, step @ tree.conditional(latent, node))
        for node in tree.neighbours[latent]
        if node != host
    }
    return tree.edited(host, moved, [latent])


def merging(states: int, first: int, second: int) -> Floats:
    """The [old state, new state] membership that merges `second` into the earlier `first`."""
    membership = np.eye(states)
    membership[second, first] = 1
    return np.delete(membership, second, axis=1)


def closest_states(tree: Tree, latent: int) -> list[tuple[int, int]]:
    """Pairs of states, by how little information about the neighbours their merger would lose."""
    sizes = tree.marginal(latent)
    tables = [tree.conditional(latent, node) for node in tree.neighbours[latent]]
    joint = np.hstack(tables) * sizes[:, None] + 1e-300
    sizes = sizes + 1e-300
    both = joint[:, None] + joint
    merged = (both * np.log(both / (sizes[:, None] + sizes)[..., None])).sum(axis=2)
    apart = merged.diagonal() / 2
    loss = (apart[:, None] + apart - merged).tolist()
    pairs = [(a, b) for b in range(len(sizes)) for a in range(b)]
    return sorted(pairs, key=lambda pair: loss[pair[0]][pair[1]])
