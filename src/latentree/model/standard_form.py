"""Put a fitted tree in its one standard form."""

import numpy as np

from latentree.model.rows import Rows
from latentree.model.tree import NO_PARENT, Tree, normalise

MAX_SMOOTHING = 0.01  # of one row, in a cell that no row fills


def standard_form(tree: Tree) -> Tree:
    """The same distribution, whatever route the search took to it.

    The root is central, states go from largest to smallest, and latents are numbered from the
    root outwards, by their first column. A latent with one state is the root, and comes last.
    """
    tree = _reroot_at_centre(tree)
    for latent in tree.latents:
        profile = np.hstack([tree.tables[child] for child in tree.children[latent]]).round(4)
        sizes = tree.marginal(latent).round(5)
        order = np.lexsort((*profile.T[::-1], -sizes))
        tree = tree.regroup(latent, np.eye(len(order))[:, order])
    first = {column: column for column in range(tree.columns)}
    for latent in reversed(tree.latents):
        first[latent] = min(first[child] for child in tree.children[latent])
    latents, pending = [], [tree.root]
    while pending:
        latents.append(pending.pop())
        below = [node for node in tree.children[latents[-1]] if node >= tree.columns]
        pending += sorted(below, key=first.__getitem__, reverse=True)
    latents.sort(key=lambda latent: tree.states[latent] == 1)
    number = {node: node for node in (NO_PARENT, *range(tree.columns))}
    number |= {latent: tree.columns + place for place, latent in enumerate(latents)}
    return Tree(
        tree.columns,
        {number[node]: number[above] for node, above in tree.parent.items()},
        {number[node]: table for node, table in tree.tables.items()},
    )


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
        tree = Tree(
            tree.columns,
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
    }
    empty = sum(np.count_nonzero(count < MAX_SMOOTHING) for count in counts.values())
    if not empty or budget <= 0:
        return tree
    least = min(MAX_SMOOTHING, budget / empty)
    tables = {node: normalise(np.maximum(count, least)) for node, count in counts.items()}
    return Tree(tree.columns, tree.parent, tables)
