"""Put a fitted tree in its one standard form."""

import numpy as np

from latentree.arrays import Floats
from latentree.model.information import latent_conditionals, position_moments
from latentree.model.leaves.categorical import Categorical
from latentree.model.leaves.family import NOMINAL
from latentree.model.rows import Rows
from latentree.model.tree import NO_PARENT, Tree, normalise

ONE_DIRECTION = 0.9  # the share of the differences between states that must lie along it
MAX_SMOOTHING = 0.01  # of one row, in a cell that no row fills


def standard_form(tree: Tree) -> Tree:
    """The same distribution, whatever route the search took to it.

    The root is central, states go from low to high or else from largest to smallest, and latents
    are numbered from the root outwards, by their first column. A latent with one state is the
    root, and comes last.
    """
    tree = order_states(_reroot_at_centre(tree))
    first = {column: column for column in range(tree.columns)}
    for latent in reversed(tree.latents):
        first[latent] = min(first[child] for child in tree.children[latent])
    latents, pending = [], [tree.root]
    while pending:
        latents.append(pending.pop())
        below = [node for node in tree.children[latents[-1]] if node >= tree.columns]
        pending += sorted(below, key=first.__getitem__, reverse=True)
    return renumber_latents(tree, latents)


def renumber_latents(tree: Tree, order: list[int]) -> Tree:
    """A latent with one state comes last."""
    latents = sorted(order, key=lambda latent: tree.states[latent] == 1)
    number = {node: node for node in (NO_PARENT, *range(tree.columns))}
    number |= {latent: tree.columns + place for place, latent in enumerate(latents)}
    return tree.like(
        {number[node]: number[above] for node, above in tree.parent.items()},
        {number[node]: table for node, table in tree.tables.items()},
    )


def order_states(tree: Tree) -> Tree:
    orders = {NO_PARENT: [0]} | {latent: state_order(tree, latent) for latent in tree.latents}
    tables = {n: own[orders[tree.parent[n]]] for n, own in tree.tables.items()}
    tables |= {latent: tables[latent].take(orders[latent], axis=1) for latent in tree.latents}

    def shuffle(lead: int) -> Floats:
        return np.eye(len(order := orders[tree.parent[lead]]))[order]

    normals = [leaf.mix(shuffle(lead)) for lead, leaf in tree.normals.items()]
    joints = [joint.mix(shuffle(lead)) for lead, joint in tree.joints.items()]
    return Tree(tree.columns, tree.parent, tables, tree.families, normals, joints)


def state_order(tree: Tree, latent: int) -> list[int]:
    profile = np.hstack([tree.tables[child] for child in tree.children[latent]]).round(4)
    sizes, places = tree.marginal(latent).round(5), state_direction(tree, latent).round(5)
    return list(np.lexsort((*profile.T[::-1], -sizes, places)))


def state_direction(tree: Tree, latent: int) -> Floats:
    """The states' places along one ordered direction, or zeros unless they differ along one.

    The columns are its own, or all if it has none, and the ordered ones must tell the most. Higher
    is where they are higher on the whole, or else where the first is.
    """
    sizes, locations, lead = tree.marginal(latent), [], 0.0
    if not tree.families or len(sizes) == 1:
        return np.zeros(len(sizes))
    columns = [node for node in tree.children[latent] if node < tree.columns]
    given = {latent: np.eye(len(sizes))} if columns else latent_conditionals(tree, latent)
    for column in columns or range(tree.columns):
        step, steps = given[tree.parent[column]], tree.family(column).steps
        bits = Categorical(step @ tree.tables[column]).mutual_information(sizes)
        lead += bits if steps else -bits
        if steps:
            moments = step @ position_moments(tree, column, steps)
            _, mean, square = sizes @ moments / (sizes @ moments[:, 0] + 1e-300)
            gaps = (moments[:, 1] - mean * moments[:, 0]) / (moments[:, 0] + 1e-3)
            locations.append(gaps / np.sqrt(max(square - mean**2, 1e-12)))
    if lead < 1e-6:
        return np.zeros(len(sizes))
    _, strengths, (loadings, *_) = np.linalg.svd(
        np.array(locations).T * np.sqrt(sizes)[:, None], False
    )
    if strengths[0] ** 2 <= ONE_DIRECTION * (strengths**2).sum():
        return np.zeros(len(sizes))
    sign = (loadings @ abs(loadings)).round(3) or loadings[np.flatnonzero(loadings.round(6))[0]]
    places: Floats = np.sign(sign) * loadings @ np.array(locations)
    return places


def _reroot_at_centre(tree: Tree) -> Tree:
    weights = [1 + 0.25 * 0.5**column for column in range(tree.columns)]  # earlier ones win ties
    hub = next((latent for latent in tree.latents if tree.states[latent] == 1), None)
    if hub is None:
        return tree.reroot(tree.centre(tree.root, weights))
    # Each branch of a one-state latent is a tree of its own, and may hang by any of its latents.
    tree = tree.reroot(hub)
    for top in [node for node in tree.children[hub] if node >= tree.columns]:
        centre = tree.centre(top, weights)
        rerooted = tree.edit(centre, {})
        tree = tree.like(
            rerooted.parent | {centre: hub, hub: NO_PARENT},
            rerooted.tables | {hub: np.ones((1, 1))},
        )
    return tree


def smooth_tables(tree: Tree, rows: Rows, budget: float) -> Tree:
    """Give empty cells a sliver of a row, at a cost of at most `budget` in log-likelihood.

    An answer that no row in a state happened to give is not impossible there, and new rows that
    give it are scored far better this way.
    """
    counts = {
        node: table * (rows.total * tree.marginal(tree.parent[node]))[:, None]
        for node, table in tree.tables.items()
        if tree.family(node).kind == NOMINAL
    }
    empty = sum(np.count_nonzero(count < MAX_SMOOTHING) for count in counts.values())
    if not empty or budget <= 0:
        return tree
    least = min(MAX_SMOOTHING, budget / empty)
    tables = {node: normalise(np.maximum(count, least)) for node, count in counts.items()}
    return tree.like(tree.parent, tree.tables | tables)
