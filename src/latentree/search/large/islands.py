"""Bridged islands (Liu, Zhang, Chen, Liu and Poon 2015): a quick first tree for many columns."""

from functools import partial
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats, Singles
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.em import Fit
from latentree.model.joining import Edges, tree_from_edges
from latentree.model.tree import Tree
from latentree.runtime.threads import one_thread
from latentree.search import moves
from latentree.search.classes import two_classes
from latentree.search.context import Context, Purpose
from latentree.search.east import full_em
from latentree.search.large.dependence import (belief_bands, column_gains, information_among, pairwise_information)
from latentree.search.large.sharded import repair_and_refit
from latentree.search.scoring.patches import patch_for, split_state

PARTNERS = 8  # of a column, for grouping: with one, it stays alone when that one's group is full


class Island(NamedTuple):
    columns: list[int]
    tree: Tree  # a latent class model of them


def bridged_islands(context: Context) -> Fit:
    """The groups' islands, with their latents joined by a maximum spanning tree."""
    with one_thread():
        context.report("Comparing all pairs of columns")
        strength = pairwise_information(context)
        linked = _single_linkage(strength, context.settings.group_columns)
        groups = [(own, strength[np.ix_(own, own)]) for own in linked if len(own) > 1]
        del strength
        context.report("Finding islands of columns")
        found = context.map("islands", _find_islands, groups)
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


def _find_islands(context: Context, group: tuple[list[int], Singles]) -> list[Island]:
    columns, strength = group
    left, islands = list(range(len(columns))), []
    while len(left) > 1 and not context.workers.stopped:
        among = strength[np.ix_(left, left)]
        if among.max() < context.rows.bic_penalty:
            break
        order = [int(place) for place in np.unravel_index(among.argmax(), among.shape)]
        while len(order) < min(len(left), context.settings.island_columns):
            nearness = among[order].max(axis=0)
            nearness[order] = -np.inf
            if nearness.max() < context.rows.bic_penalty:
                break
            order.append(int(nearness.argmax()))
        nearest = [columns[left[place]] for place in order]
        islands.append(_grow_island(context, nearest, among[np.ix_(order, order)]))
        left = [place for place in left if columns[place] not in islands[-1].columns]
    return islands


def _grow_island(context: Context, columns: list[int], strength: Singles) -> Island:
    """Take the columns in order until they fail the unidimensionality test.

    They fail when two latents beat one. The island is then the first two columns' side.
    """
    every = context.subsearch(context.rows.of_columns(columns), Purpose.ISLAND, columns[0])
    kept = list(range(len(columns)))
    for newest in range(3, len(columns)):
        own = every.subsearch(every.rows.of_columns(range(newest + 1)), Purpose.ISLAND, newest)
        nearest = int(strength[newest, :newest].argmax())
        fits, rng = _class_models(own), partial(own.rng, Purpose.MOVE)
        move = moves.Move(moves.Operator.NODE_INTRODUCTION, newest + 1, nearest, newest)
        goal = fits[-1].score + context.settings.unidimensionality_threshold
        candidates = (patch_for(fit.tree, move, rng).trees(fit.tree) for fit in fits[-3:])
        if any(full_em(trees, own, goal).score > goal for trees in candidates):
            kept = [place for place in range(newest) if place != nearest or nearest < 2]
            break
    final = every.subsearch(every.rows.of_columns(kept), Purpose.ISLAND)
    return Island([columns[place] for place in kept], _class_models(final)[-1].tree)


def _class_models(context: Context) -> list[Fit]:
    """Latent class models from two classes up to the best."""
    rng = context.rng(Purpose.FIRST_START)
    fits = [two_classes(context, rng)]
    while moves.state_introductions(tree := fits[-1].tree, tree.root):
        larger = full_em(split_state(tree, tree.root, rng).trees(tree), context, fits[-1].score)
        if larger.score <= fits[-1].score or context.workers.stopped:
            break
        fits.append(larger)
    return fits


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
