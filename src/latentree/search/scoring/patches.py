"""The part of a tree that a move changes, with starting values for its tables."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from latentree.arrays import Floats, Ints
from latentree.model.inference.circuit import Link, flatten, unflatten
from latentree.model.leaves.normal import Normal
from latentree.model.regularity import closest_states, merge_matrix
from latentree.model.tree import NO_PARENT, Tree, normalise
from latentree.search.moves import Move, Operator, introduced_states, moved, new_leaves

# Restricted likelihood has local optima. With plainer starts, seeds end twice as far apart.
MIN_SPLITS, MAX_SPLITS = 3, 5  # starts of a new state: one for each old state, within these
STEEP_SPLITS = 3  # such starts gain more than five random ones, in half the steps
STEEP_SPREAD, MAX_LEAN = 2.5, 0.95
NODE_STARTS = 4
MERGERS = 2  # starts of a state deletion
SPLIT_SPREAD = 0.7  # of a split state's halves: equal ones are a saddle that EM never leaves
BIN_SHARE = 0.7  # of a normal column's variance in a state, roughly, that its bins explain


class Patch(NamedTuple):
    links: list[Link]  # the root, then the nodes whose tables are free
    starts: Floats  # [start, parameter]
    free_root: bool = False
    removed: tuple[int, ...] = ()

    def apply(self, tree: Tree, theta: Floats) -> Tree:
        tables = unflatten(theta, self.links, self.free_root)
        normals = [
            (own.parent, Normal(own.pouch, tables.pop(own.node))) for own in self.links if own.pouch
        ]
        free = {n: (above, normalise(tables[n])) for n, above, *_ in self.links if n in tables}
        return tree.edit(self.links[0].node, free, self.removed, normals)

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
        case Operator.POUCH_MERGE | Operator.POUCH_SPLIT:
            leaves = new_leaves(tree, move)
            links = _links(tree, move.site, []) + [Link.to(own.pouch, move.site) for own in leaves]
            return Patch(links, flatten(leaf.moments for leaf in leaves)[None, :])


def resumed(tree: Tree, move: Move, earlier: Patch) -> Patch | None:
    """An introduction from where it ended on an earlier tree, if its tables are the same."""
    site = move.site
    if move.operator == Operator.STATE_INTRODUCTION:
        links = _links(tree, site, tree.units(site), tree.states[site] + 1)
    elif move.operator == Operator.NODE_INTRODUCTION:
        links = _links_through_new_latent(tree, site, introduced_states(tree, move), moved(move))
    else:
        return None
    is_same = [own[2:] for own in links] == [own[2:] for own in earlier.links]
    if is_same and (move.operator == Operator.NODE_INTRODUCTION or links == earlier.links):
        return Patch(links, earlier.starts, earlier.free_root)
    return None


def _links(tree: Tree, root: int, nodes: list[int], states: int | None = None) -> list[Link]:
    top = Link(root, NO_PARENT, states or tree.states[root])
    return [top, *(Link.of(tree, node, root) for node in nodes)]


def _links_through_new_latent(tree: Tree, root: int, states: int, nodes: list[int]) -> list[Link]:
    new, *below = _links(tree, tree.unused_node, nodes, states)
    return [*_links(tree, root, []), new._replace(parent=root), *below]


def _star(tree: Tree, site: int) -> Floats:
    """The site's marginal, then its neighbours' tables, as [1 + their states, its state]."""
    tables = [tree.statistics(site, node).T for node in tree.units(site)]
    return np.concatenate([tree.marginal(site)[None], *tables])


def identity_patch(tree: Tree, site: int) -> Patch:
    return Patch(_links(tree, site, tree.units(site)), _star(tree, site).reshape(1, -1), True)


def split_state(tree: Tree, site: int, rng: np.random.Generator, count: int | None = None) -> Patch:
    """Each start splits one state into two that lean opposite ways."""
    star, states = _star(tree, site), tree.states[site]
    count = count or min(max(states, MIN_SPLITS), MAX_SPLITS)
    # Larger states have more to gain, so they tend to come first when not all get a turn.
    turns = np.argsort(rng.exponential(size=states) / (star[0] + 1e-300))
    split, each = turns[np.arange(count) % states], np.arange(count)
    lean = np.tanh(SPLIT_SPREAD * rng.standard_normal((count, len(star))))
    starts = _split_stars(star, split, lean[:, 1:])
    links, end = _links(tree, site, tree.units(site), states + 1), 1
    for link in links[1:] if tree.families else ():
        part, end = slice(end, end + link.states), end + link.states
        if tree.family(link.node).ordered_steps and not link.joint:
            starts[each, part, split], starts[:, part, states] = _halves(
                tree, link.node, split, rng
            )
    return Patch(links, starts.reshape(count, -1), True)


def split_along(tree: Tree, site: int, order: Ints, ways: Floats) -> Patch:
    """As `split_state`, for the first few of `DataCompletion.steepest_splits`."""
    lean = MAX_LEAN * np.tanh(STEEP_SPREAD * ways[:STEEP_SPLITS])
    starts = _split_stars(_star(tree, site), order[:STEEP_SPLITS], lean)
    links = _links(tree, site, tree.units(site), tree.states[site] + 1)
    return Patch(links, starts.reshape(len(starts), -1), True)


def _split_stars(star: Floats, split: Ints, lean: Floats) -> Floats:
    """[start, 1 + the neighbours' states, state], with a last state that is half of `split`."""
    each, states = np.arange(len(split)), star.shape[1]
    starts = np.empty((len(split), len(star), states + 1))
    starts[:, :, :states] = star
    starts[each, 0, split] = starts[:, 0, states] = star[0, split] / 2
    old = starts[each, 1:, split]
    starts[each, 1:, split], starts[:, 1:, states] = old * (1 + lean), old * (1 - lean)
    return starts


def _halves(tree: Tree, column: int, split: Ints, rng: np.random.Generator) -> list[Floats]:
    """A lower and a higher half of each state in `split`: noise would leave them in one place."""
    if column in tree.normals:
        leaf = tree.normals[column]
        means, covariances = leaf.means[split], leaf.covariances[split]
        way = rng.standard_normal(means.shape)
        way *= SPLIT_SPREAD / np.maximum(np.linalg.norm(way, axis=1, keepdims=True), 1)
        shift = (np.linalg.cholesky(covariances) @ way[:, :, None])[:, :, 0]
        narrower = covariances - shift[:, :, None] * shift[:, None, :]
        return [Normal.of(leaf.pouch, means + own, narrower).moments for own in (shift, -shift)]
    table, steps = tree.tables[column][split], np.arange(tree.states[column])
    scores = steps - (table @ steps)[:, None]
    scores /= np.sqrt((table * scores**2).sum(axis=1, keepdims=True) + 0.1)
    lean = np.tanh(SPLIT_SPREAD * rng.standard_normal((len(split), 1)) * scores)
    return [table * (1 + lean), table * (1 - lean)]


def merge_states(tree: Tree, site: int, count: int = MERGERS) -> Patch:
    star, states = _star(tree, site), tree.states[site]
    starts = []
    for pair in closest_states(tree, site)[:count]:
        membership = merge_matrix(states, pair)
        merged = star @ normalise(membership.T * star[0]).T
        merged[0] = star[0] @ membership
        starts.append(merged.ravel())
    return Patch(_links(tree, site, tree.units(site), states - 1), np.array(starts), True)


def _introduce_node(tree: Tree, move: Move, rng: np.random.Generator) -> Patch:
    """The new latent starts as a blurred copy of the old one, or of either neighbour."""
    site, below, states = move.site, moved(move), introduced_states(tree, move)
    a, b = below[0], below[1] if below[1:] else tree.members(below[0])[1]
    to_a, to_b, sizes = tree.conditional(site, a), tree.conditional(site, b), tree.marginal(site)
    # [start, state of the site, of a, of b, of the new latent]
    shape = (NODE_STARTS, len(sizes), to_a.shape[1], to_b.shape[1], states)
    joint = (sizes[:, None] * to_a)[:, :, None] * to_b[:, None, :]
    pull = [rng.exponential(size=(NODE_STARTS, size, states)) ** 2 for size in shape[1:4]]
    for start, copied in enumerate((0, 0, 1, 2)):
        size = shape[1 + copied]
        is_ordered = copied and tree.family(node := (a, b)[copied - 1]).ordered_steps
        if size <= states or is_ordered:
            places = np.arange(size)
            if is_ordered:  # in as many even parts
                shares = tree.marginal(node)
                places = np.minimum((shares.cumsum() - shares / 2) * states, states - 1).astype(int)
            pull[copied][start] = np.eye(states)[places] + 0.1 / states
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
    for place, node in enumerate(below):
        if node in tree.normals:
            tables[1 + place] = _moments_by_bins(tree, node, counts.sum(axis=3 - place))
    starts = np.hstack([table.reshape(NODE_STARTS, -1) for table in tables[: 1 + len(below)]])
    return Patch(_links_through_new_latent(tree, site, states, below), starts)


def _moments_by_bins(tree: Tree, lead: int, counts: Floats) -> Floats:
    """[start, statistic, new state], from counts [start, old state, lead's bin, new state]."""
    leaf, table = tree.normals[lead], tree.tables[lead]
    middles = np.clip(table.cumsum(axis=1) - table / 2, 1e-3, 1 - 1e-3)
    slopes = leaf.covariances[:, 0] / leaf.deviations[:, :1]  # [old state, column]
    means = leaf.means[:, None] + ndtri(middles)[:, :, None] * slopes[:, None]
    within = leaf.covariances - BIN_SHARE * slopes[:, :, None] * slopes[:, None, :]
    cells = Normal.of(leaf.pouch, means.reshape(table.size, -1), within.repeat(table.shape[1], 0))
    moments: Floats = cells.moments.T @ counts.reshape(len(counts), table.size, -1)
    return moments / moments[:, :1]


def _relocate_node(tree: Tree, move: Move) -> Patch:
    """It starts from the dependence that the old tree implies."""
    _, site, node, target = move
    table = tree.statistics(site, node)
    for near, far in pairwise(tree.path(site, target)):
        table = tree.conditional(far, near) @ table
    return Patch(_links(tree, target, [node]), flatten([table])[None, :])


def _delete_node(tree: Tree, move: Move) -> Patch:
    _, site, host, _ = move
    others = [node for node in tree.units(site) if node != host]
    step = tree.conditional(host, site)
    start = flatten(step @ tree.statistics(site, node) for node in others)
    return Patch(_links(tree, host, others), start[None, :], removed=(site,))


def _detach(tree: Tree, move: Move) -> Patch:
    _, site, node, _ = move
    links = _links_through_new_latent(tree, site, 1, [node])
    margin = (
        tree.marginal(site) @ tree.statistics(site, node)
        if node in tree.normals
        else tree.marginal(node)
    )
    return Patch(links, np.concatenate([np.ones(tree.states[site]), margin])[None, :])
