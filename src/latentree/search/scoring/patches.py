"""The part of a tree that a move changes, with starting values for its tables."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.model.inference.circuit import Link, flatten, unflatten
from latentree.model.regularity import closest_states, merge_matrix
from latentree.model.tree import NO_PARENT, Tree, normalise
from latentree.search.moves import Move, Operator, introduced_states

# Restricted likelihood has local optima. With plainer starts, seeds end twice as far apart.
MIN_SPLITS, MAX_SPLITS = 3, 5  # starts of a new state: one for each old state, within these
NODE_STARTS = 4
MERGERS = 2  # starts of a state deletion
SPLIT_SPREAD = 0.7  # of a split state's halves: equal ones are a saddle that EM never leaves


class Patch(NamedTuple):
    links: list[Link]  # the root, then the nodes whose tables are free
    starts: Floats  # [start, parameter]
    free_root: bool = False
    removed: tuple[int, ...] = ()

    def apply(self, tree: Tree, theta: Floats) -> Tree:
        tables = unflatten(theta, self.links, self.free_root)
        free = {n: (above, normalise(tables[n])) for n, above, _ in self.links if n in tables}
        return tree.edit(self.links[0].node, free, self.removed)

    def trees(self, tree: Tree) -> Iterator[Tree]:
        """The changed tree from each start."""
        return (self.apply(tree, theta) for theta in self.starts)


def patch_for(tree: Tree, move: Move, rng: Callable[[], np.random.Generator]) -> Patch:
    """`rng` is called only by the moves that need random starts."""
    match move.operator:
        case Operator.STATE_INTRODUCTION:
            return split_state(tree, move.site, rng())
        case Operator.STATE_DELETION:
            return merge_states(tree, move.site)
        case Operator.NODE_INTRODUCTION:
            return _introduce_node(tree, move, rng())
        case Operator.NODE_RELOCATION:
            return _relocate_node(tree, move)
        case Operator.NODE_DELETION:
            return _delete_node(tree, move)
        case Operator.DETACHMENT:
            return _detach(tree, move)


def _links(tree: Tree, root: int, nodes: list[int], states: int | None = None) -> list[Link]:
    top = Link(root, NO_PARENT, states or tree.states[root])
    return [top, *(Link(node, root, tree.states[node]) for node in nodes)]


def _links_through_new_latent(tree: Tree, root: int, states: int, nodes: list[int]) -> list[Link]:
    new, *below = _links(tree, tree.unused_node, nodes, states)
    return [*_links(tree, root, []), new._replace(parent=root), *below]


def _star(tree: Tree, site: int) -> Floats:
    """The site's marginal, then its neighbours' tables, as [1 + their states, its state]."""
    tables = [tree.conditional(site, node).T for node in tree.neighbours[site]]
    return np.vstack([tree.marginal(site), *tables])


def identity_patch(tree: Tree, site: int) -> Patch:
    return Patch(_links(tree, site, tree.neighbours[site]), _star(tree, site).reshape(1, -1), True)


def split_state(tree: Tree, site: int, rng: np.random.Generator, count: int | None = None) -> Patch:
    """Each start splits one state into two that lean opposite ways."""
    star, states = _star(tree, site), tree.states[site]
    count = count or min(max(states, MIN_SPLITS), MAX_SPLITS)
    # Larger states have more to gain, so they tend to come first when not all get a turn.
    turns = np.argsort(rng.exponential(size=states) / (star[0] + 1e-300))
    split, each = turns[np.arange(count) % states], np.arange(count)
    lean = np.tanh(SPLIT_SPREAD * rng.standard_normal((count, len(star))))
    lean[:, 0] = 0
    starts = np.empty((count, len(star), states + 1))
    starts[:, :, :states] = star
    starts[each, 0, split] /= 2
    old = starts[each, :, split]
    starts[each, :, split], starts[:, :, states] = old * (1 + lean), old * (1 - lean)
    links = _links(tree, site, tree.neighbours[site], states + 1)
    return Patch(links, starts.reshape(count, -1), True)


def merge_states(tree: Tree, site: int, count: int = MERGERS) -> Patch:
    star, states = _star(tree, site), tree.states[site]
    starts = []
    for pair in closest_states(tree, site)[:count]:
        membership = merge_matrix(states, pair)
        merged = star @ normalise(membership.T * star[0]).T
        merged[0] = star[0] @ membership
        starts.append(merged.ravel())
    return Patch(_links(tree, site, tree.neighbours[site], states - 1), np.array(starts), True)


def _introduce_node(tree: Tree, move: Move, rng: np.random.Generator) -> Patch:
    """The new latent starts as a blurred copy of the old one, or of either neighbour."""
    _, site, a, b = move
    states = introduced_states(tree, move)
    to_a, to_b, sizes = tree.conditional(site, a), tree.conditional(site, b), tree.marginal(site)
    # [start, state of the site, of a, of b, of the new latent]
    shape = (NODE_STARTS, len(sizes), to_a.shape[1], to_b.shape[1], states)
    joint = (sizes[:, None] * to_a)[:, :, None] * to_b[:, None, :]
    pull = [rng.exponential(size=(NODE_STARTS, size, states)) ** 2 for size in shape[1:4]]
    for start, copied in enumerate((0, 0, 1, 2)):
        size = shape[1 + copied]
        if size <= states:
            pull[copied][start] = np.eye(size, states) + 0.1 / states
            for other in {0, 1, 2} - {copied}:
                pull[other][start] **= 0.1 if start == 0 else 0.25
    soft = pull[0][:, :, None, None] * pull[1][:, None, :, None] * pull[2][:, None, None, :]
    counts = joint[..., None] * normalise(soft) + 1e-9
    tables = [
        counts.sum(axis=(2, 3)).transpose(0, 2, 1),
        counts.sum(axis=(1, 3)),
        counts.sum(axis=(1, 2)),
    ]
    tables = [table / table.sum(axis=1, keepdims=True) for table in tables]
    starts = np.hstack([table.reshape(NODE_STARTS, -1) for table in tables])
    return Patch(_links_through_new_latent(tree, site, states, [a, b]), starts)


def _relocate_node(tree: Tree, move: Move) -> Patch:
    """It starts from the dependence that the old tree implies."""
    _, site, node, target = move
    table = tree.conditional(site, node)
    for near, far in pairwise(tree.path(site, target)):
        table = tree.conditional(far, near) @ table
    return Patch(_links(tree, target, [node]), flatten([table])[None, :])


def _delete_node(tree: Tree, move: Move) -> Patch:
    _, site, host, _ = move
    moved = [node for node in tree.neighbours[site] if node != host]
    step = tree.conditional(host, site)
    start = flatten(step @ tree.conditional(site, node) for node in moved)
    return Patch(_links(tree, host, moved), start[None, :], removed=(site,))


def _detach(tree: Tree, move: Move) -> Patch:
    _, site, node, _ = move
    links = _links_through_new_latent(tree, site, 1, [node])
    return Patch(links, np.concatenate([np.ones(tree.states[site]), tree.marginal(node)])[None, :])
