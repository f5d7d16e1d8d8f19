"""Regions of a large tree: choosing them, cutting them out, and putting them back.

A region is a few connected latents with their columns. Each branch that leaves it is summed up as
one more column: the state of the branch's first latent that the branch's own cells favour. That
makes a small table, whose rows merge well, and on which EAST runs as on any other.
"""

from collections.abc import Hashable
from itertools import count
from typing import NamedTuple

import numpy as np

from latentree.arrays import Bytes
from latentree.model.inference.beliefs import Beliefs
from latentree.model.joining import edges_of, tree_from_edges
from latentree.model.rows import Rows
from latentree.model.tree import NO_PARENT, Tree
from latentree.search.context import Context, Purpose
from latentree.search.moves import linked, linked_latents

# Limits on time and memory.
MAX_ROWS = 300_000  # a region with more distinct rows is searched on a sample
MAX_LEAVES = 150  # around one edge, past which it is left as it is

Edge = tuple[int, int]  # between two latents, the lower first, or a latent by itself


class Region(NamedTuple):
    latents: list[int]
    columns: list[int]
    exits: list[tuple[int, int]]  # (its latent, the one outside)


def signatures(tree: Tree, latents: list[int]) -> dict[Edge, Hashable]:
    """For these latents, and each edge between two of them, a value that changes when they do."""
    own = {n: (n, tree.states[n], *linked(tree, n)) for n in latents if tree.states.get(n, 1) > 1}
    return {
        (near, far): (own[near], own[far])
        for near in own
        for far in (near, *linked_latents(tree, near))
        if far in own and far >= near
    }


def choose(
    tree: Tree, context: Context, waiting: list[Edge], overlap: bool, rng: np.random.Generator
) -> list[Region]:
    """Largest first. Each grows from a waiting edge, and if they `overlap` they hold them all."""
    rows, settings = context.rows, context.settings
    wanted, taken, regions = {*waiting}, set[int](), []
    most = np.log(settings.region_patterns) if len(rows) > 2 * settings.region_patterns else np.inf

    def fits(region: Region) -> bool:
        entropy = sum(rows.entropies[column] for column in region.columns)
        entropy += sum(np.log(tree.states[far]) for _, far in region.exits)
        is_sparse = entropy <= settings.sparse_entropy
        leaves = settings.sparse_leaves if is_sparse else settings.region_leaves
        return len(region.columns) + len(region.exits) <= leaves and entropy <= most

    waiting = [waiting[place] for place in rng.permutation(len(waiting))]
    for edge in sorted(waiting, key=lambda edge: edge[0] == edge[1]):
        taken = set() if overlap else taken
        if edge in wanted and taken.isdisjoint(edge):
            region = _region(tree, sorted({*edge}))
            taken.update(edge)
            for near in (latents := list(region.latents)):
                others = [n for n in linked_latents(tree, near) if n not in taken]
                for far in sorted(others, key=lambda n: (min(n, near), max(n, near)) not in wanted):
                    if fits(larger := _region(tree, [*latents, far])):
                        region = larger
                        latents.append(far)
                        taken.add(far)
            wanted.difference_update(signatures(tree, latents))
            regions += [region] * (len(region.columns) + len(region.exits) <= MAX_LEAVES)
    return sorted(regions, key=lambda region: -sum(tree.states[n] ** 2 for n in region.latents))


def _region(tree: Tree, latents: list[int]) -> Region:
    columns = [n for latent in latents for n in tree.children[latent] if n < tree.columns]
    exits = [(n, far) for n in latents for far in linked_latents(tree, n) if far not in latents]
    return Region(latents, sorted(columns), exits)


def exit_columns(
    tree: Tree, exits: list[tuple[int, int]], context: Context
) -> dict[tuple[int, int], Bytes]:
    """For each exit and row, the state outside under which the cells outside are likeliest."""

    def likeliest_states(shard: Rows) -> Bytes:
        beliefs, codes = Beliefs(tree, shard), np.empty((len(exits), len(shard)), np.uint8)
        for own, (near, far) in zip(codes, exits, strict=True):
            values, ids = beliefs.branch_likelihood(far, near)
            own[:] = values[:, : _exit_states(tree, far)].argmax(axis=1).take(ids)
        return codes

    parts = context.workers.map(likeliest_states, context.rows.shards)
    return dict(zip(exits, np.hstack(parts), strict=True))


def _exit_states(tree: Tree, latent: int) -> int:
    return min(tree.states[latent], 255)  # codes are bytes


def extract(
    tree: Tree, exits: dict[tuple[int, int], Bytes], context: Context, region: Region
) -> tuple[Rows, Tree]:
    """The region as a table and a tree of its own."""
    leaves = [(tree.parent[column], column) for column in region.columns] + region.exits
    number = {node: place for place, node in enumerate([n for _, n in leaves] + region.latents)}
    top = region.latents[0]
    parent, tables = {number[top]: NO_PARENT}, {number[top]: tree.marginal(top)[None]}
    inside = [tree.path(top, latent)[-2:] for latent in region.latents[1:]]
    for near, far in (*inside, *leaves):
        parent[number[far]], tables[number[far]] = number[near], tree.conditional(near, far)
    for _, far in region.exits:
        tables[number[far]] = tables[number[far]][:, : _exit_states(tree, far)]
    small = Tree(len(leaves), parent, tables)
    codes = np.vstack([context.rows.codes[region.columns], *(exits[own] for own in region.exits)])
    states = tuple(small.states[leaf] for leaf in range(len(leaves)))
    rows = Rows.from_codes(codes.T, context.rows.weights, states)
    if len(rows) > MAX_ROWS:
        rows = rows.subsample(MAX_ROWS / len(rows), context.rng(Purpose.SAMPLE))
    return rows, small


def splice(
    tree: Tree, changed: list[tuple[Region, Tree]], rows: Rows
) -> tuple[Tree, list[list[int]]]:
    """The tree with these regions replaced, and each one's new latents."""
    gone = {latent for region, _ in changed for latent in region.latents}
    edges = {edge: joint for edge, joint in edges_of(tree).items() if gone.isdisjoint(edge)}
    fresh, insides = count(tree.unused_node), []
    ends: dict[tuple[int, int], tuple[int, np.ndarray] | None] = {}  # where each exit now hangs
    for region, small in changed:
        number = dict(enumerate(region.columns)) | dict(enumerate(region.latents, small.columns))
        number |= {latent: next(fresh) for latent in small.latents if latent not in number}
        insides.append([number[latent] for latent in small.latents])
        ends |= dict.fromkeys(region.exits)
        for (above, node), joint in edges_of(small).items():
            if node in number:
                edges[number[above], number[node]] = joint
            else:
                ends[region.exits[node - len(region.columns)]] = number[above], joint
    for (near, far), end in ends.items():
        if far not in gone and end:
            joint = np.pad(end[1], ((0, 0), (0, tree.states[far] - end[1].shape[1])))
            edges[end[0], far] = joint
        elif end and near < far and (other := ends[far, near]):
            # Both ends are new, so the edge starts from independence. EM soon finds its table.
            edges[end[0], other[0]] = np.outer(end[1].sum(axis=1), other[1].sum(axis=1))
    return tree_from_edges(edges, rows.frequencies), insides
