"""Bridged islands (Liu, Zhang, Chen, Liu and Poon 2015): a quick first tree for many columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats, Singles
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.em import Fit
from latentree.model.joining import Edges, tree_from_edges
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.runtime.threads import one_thread
from latentree.search import moves
from latentree.search.classes import two_classes
from latentree.search.context import Context, Purpose
from latentree.search.east import full_em
from latentree.search.large.dependence import (
    belief_bands,
    column_gains,
    information_among,
    pairwise_information,
)
from latentree.search.large.sharded import repair_and_refit
from latentree.search.scoring.completion import DataCompletion
from latentree.search.scoring.patches import patch_for, split_state

PARTNERS = 8  # of a column, for grouping: with one, it stays alone when that one's group is full
# Of the gain of further states, which can stand in for a second latent that has too few of its own.
# With less, columns that need many states come apart. But where EAST never sees the whole tree,
# the worse fault is two latents taken for one.
SECOND_LATENT_SHARE, WIDE_SHARE = 0.95, 0.6


class Island(NamedTuple):
    columns: list[int]
    tree: Tree  # a latent class model of them


class _Group(NamedTuple):
    columns: list[int]
    rows: Rows  # of those
    strength: Singles  # of each pair
    is_wide: bool  # the table that they are from


def bridged_islands(context: Context) -> Fit:
    """The groups' islands, with their latents joined by a maximum spanning tree."""
    rows = context.rows
    with one_thread():
        context.report("Comparing all pairs of columns")
        strength = pairwise_information(context)
        linked = _single_linkage(strength, context.settings.group_columns)
        is_wide = len(rows.states) > context.settings.whole_columns
        groups = [
            _Group(own, rows.of_columns(own, merge=False), strength[np.ix_(own, own)], is_wide)
            for own in linked
            if len(own) > 1
        ]
        del strength
        context.report("Finding islands of columns")
        found = context.map("islands", _find_islands, groups, needs_rows=False)
        del groups
        tree = _join_islands([island for islands in found for island in islands], context)
    return repair_and_refit(tree, context)


def spanning_edges(strength: Floats | Singles) -> list[tuple[int, int]]:
    """The maximum spanning forest of the positive entries, strongest edge first."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    forest = minimum_spanning_tree(-np.triu(np.maximum(strength, 0), 1), overwrite=True).tocoo()
    edges = zip(forest.data.tolist(), forest.row.tolist(), forest.col.tolist(), strict=True)
    return [(first, second) for _, first, second in sorted(edges)]


def _single_linkage(strength: Singles, max_size: int) -> list[list[int]]:
    """Groups of columns, short of any merger that would make a group too large."""
    group = {column: [column] for column in range(len(strength))}
    edges = [
        (-float(own[other]), column, other)
        for column, own in enumerate(strength)
        for other in np.argpartition(-own, min(PARTNERS, len(own) - 1))[:PARTNERS].tolist()
    ]
    for weakness, first, second in sorted(edges):
        one, other = group[first], group[second]
        if weakness < 0 and one is not other and len(one) + len(other) <= max_size:
            group |= dict.fromkeys(both := sorted(one + other), both)
    return [own for column, own in group.items() if own[0] == column]


def _find_islands(context: Context, group: _Group) -> list[Island]:
    columns, rows, strength, _ = group
    left, islands = list(range(len(columns))), []
    while len(left) > 1 and not context.workers.stopped:
        among = strength[np.ix_(left, left)]
        if among.max() < rows.bic_penalty:
            break
        order = [int(place) for place in np.unravel_index(among.argmax(), among.shape)]
        while len(order) < min(len(left), context.settings.island_columns):
            nearness = among[order].max(axis=0)
            nearness[order] = -np.inf
            if nearness.max() < rows.bic_penalty:
                break
            order.append(int(nearness.argmax()))
        islands.append(_grow_island(context, group, [left[place] for place in order]))
        left = [place for place in left if columns[place] not in islands[-1].columns]
    return islands


def _grow_island(context: Context, group: _Group, nearest: list[int]) -> Island:
    """Take the columns in order until they fail the unidimensionality test.

    They fail when a second latent gains, and nearly as much as further states do.
    The island is then the first two columns' side.
    """
    columns = [group.columns[place] for place in nearest]
    every = context.subsearch(group.rows.of_columns(nearest), Purpose.ISLAND, columns[0])
    rng = every.rng(Purpose.FIRST_START)
    share = WIDE_SHARE if group.is_wide else SECOND_LATENT_SHARE

    def among(places: Sequence[int]) -> Context:
        return replace(every, rows=every.rows.of_columns(places))

    own = among(range(min(3, len(columns))))
    tree = _add_states(two_classes(own, rng), own, rng).tree
    for newest in range(3, len(columns)):
        own, sizes = among(range(newest + 1)), tree.marginal(tree.root)
        tables = [tree.tables[place] for place in range(newest)]
        unlinked = np.tile(every.rows.frequencies[newest], (len(sizes), 1))
        one = full_em([Tree.star(sizes, [*tables, unlinked])], own)
        left = DataCompletion(Beliefs(one.tree, own.rows)).dependence(one.tree.root)
        mate = max(range(newest), key=lambda n: left[n, newest][0] - left[n, newest][1])
        if sum(statistic - freedom for statistic, freedom in left.values()) < own.rows.bic_penalty:
            tree = one.tree
            continue
        move = moves.Move(moves.Operator.NODE_INTRODUCTION, one.tree.root, mate, newest)
        goal = one.score + context.settings.unidimensionality_threshold
        two = full_em(patch_for(one.tree, move, lambda: rng).trees(one.tree), own, goal)
        larger = _add_states(one, own, rng)
        if two.score - goal > share * (larger.score - one.score):
            kept = [place for place in range(newest) if place != mate or mate < 2]
            tree = full_em([Tree.star(sizes, [tables[n] for n in kept])], among(kept)).tree
            return Island([columns[place] for place in kept], tree)
        tree = larger.tree
    return Island(columns, tree)


def _add_states(fit: Fit, context: Context, rng: np.random.Generator) -> Fit:
    """A latent class model, with more classes for as long as they gain."""
    while moves.state_introductions(tree := fit.tree, tree.root):
        larger = full_em(split_state(tree, tree.root, rng).trees(tree), context, fit.score)
        if larger.score <= fit.score or context.workers.stopped:
            break
        fit = larger
    return fit


def _join_islands(islands: list[Island], context: Context) -> Tree:
    rows = context.rows
    columns, edges = len(rows.states), Edges()
    if not islands:
        return tree_from_edges(edges, rows.frequencies)

    def posterior(island: Island) -> Singles:
        tree = island.tree
        beliefs = Beliefs(tree, rows.of_columns(island.columns, merge=False))
        return beliefs.posterior(tree.root).T[: tree.states[tree.root]].astype(np.float32, "C")

    posteriors = context.workers.map(posterior, islands)
    for latent, (own, tree) in enumerate(islands, columns):
        for place, column in enumerate(own):
            edges[latent, column] = tree.marginal(tree.root)[:, None] * tree.tables[place]
    bands = belief_bands(posteriors, context)
    for first, second in spanning_edges(information_among(bands, context) - 1):
        counts = (posteriors[first] * rows.weights) @ posteriors[second].T
        edges[columns + first, columns + second] = counts
    if loose := sorted(set(range(columns)).difference(*(own for own, _ in islands))):
        for column, gains in zip(loose, column_gains(bands, loose, context).T, strict=True):
            if gains[best := int(gains.argmax())] > 0:
                answers = rows.codes[column] == np.arange(rows.states[column])[:, None]
                edges[columns + best, column] = (posteriors[best] * rows.weights) @ answers.T
    return tree_from_edges(edges, rows.frequencies)
