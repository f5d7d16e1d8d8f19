"""Refine a large tree a region at a time.

A region is a few connected latents with their columns. Each branch that leaves it is summed up as
one more column: the state of the branch's first latent that the branch's own cells favour. That
makes a small table, whose rows merge well, and on which EAST runs as on any other. Regions that
share no latent are searched at once, and the tree is put together again and refitted.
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
from latentree.search.east import FULL_EM, MIN_GAIN, Search, settle
from latentree.search.large.sharded import resettle
from latentree.search.perturb.iterated_search import shaken
from latentree.search.scoring.candidates import Method
from latentree.search.steps import Route, record

LEAVES = 20  # a region stops growing at this many columns and branches
PATTERNS = 30_000  # or when they can form this many distinct rows, in a table that has far more
MAX_ROWS = 300_000  # a region with more distinct rows is searched on a sample
WORTH = 1.0  # in score; a region that gains less stays as it was
MAX_SWEEPS = 30
SHAKEN_SWEEPS, SHAKING = 2, 2  # the first sweeps, and their shakes' work over their search's
MAX_LEAVES = 150  # around one edge, past which it is left as it is


class Region(NamedTuple):
    latents: list[int]
    columns: list[int]
    exits: list[tuple[int, int]]  # (its latent, the one outside)


class _Job(NamedTuple):
    rows: Rows
    tree: Tree  # the region's columns, then its exits, then its latents
    method: Method
    identity: tuple[int, ...]
    shaking: bool


def refined(
    context: Context, method: Method, route: Route, shaking: bool, searched: set[Hashable]
) -> Route:
    """Sweep until each edge has been inside a region since it last changed.

    `searched` holds the marks of the edges that have been, and is added to.
    """
    for sweep in range(MAX_SWEEPS):
        tree = route.fit.tree
        identity = len(route.steps), sweep
        regions = _regions(tree, context, searched, context.rng(Purpose.REGION, *identity))
        if not regions or context.workers.stopped:
            break
        context.report(f"Refining {len(regions):,} regions of the tree", route.fit.bic)
        summaries = _summaries(tree, [exit for own in regions for exit in own.exits], context)
        jobs = [
            _Job(
                *_cut_out(tree, own, summaries, context),
                method,
                (*identity, number),
                shaking and sweep < SHAKEN_SWEEPS,
            )
            for number, own in enumerate(regions)
        ]
        del summaries
        found = context.map(("regions", *identity), _search_region, jobs, needs_rows=False)
        searched |= {mark for own in regions for mark in _marks(tree, own.latents).values()}
        if changed := [(own, new) for own, new in zip(regions, found, strict=True) if new]:
            sewn, insides = _sewn(tree, changed, context.rows)
            fit = context.checkpointed(
                ("sewn", *identity), resettle, sewn, context, FULL_EM, route.fit.score
            )
            if fit.score > route.fit.score + MIN_GAIN:
                searched |= {mark for own in insides for mark in _marks(fit.tree, own).values()}
                step = record(
                    "refinement", f"in {len(changed)} of {len(jobs)} regions", tree, (), fit
                )
                route = Route(fit, [*route.steps, step], route.work)
    return route


def _linked(tree: Tree, latent: int) -> list[int]:
    return [n for n in tree.neighbours[latent] if n >= tree.columns and tree.states[n] > 1]


def _marks(tree: Tree, latents: list[int]) -> dict[tuple[int, int], Hashable]:
    """For these latents, and each edge between two of them, a value that changes when they do."""
    marks = {
        latent: (
            latent,
            tree.states[latent],
            *(n for n in tree.neighbours[latent] if tree.states[n] > 1),
        )
        for latent in latents
        if tree.states.get(latent, 1) > 1
    }
    return {
        (near, far): (marks[near], marks[far])
        for near in marks
        for far in (near, *_linked(tree, near))
        if far in marks and far >= near
    }


def _regions(
    tree: Tree, context: Context, searched: set[Hashable], rng: np.random.Generator
) -> list[Region]:
    """Disjoint regions, largest first. Each grows from an edge that is still to be searched."""
    rows = context.rows
    waiting = [edge for edge, mark in _marks(tree, tree.latents).items() if mark not in searched]
    wanted, taken, regions = {*waiting}, set[int](), []
    most = np.log(PATTERNS) if len(rows) > 2 * PATTERNS else np.inf

    def fits(region: Region) -> bool:
        entropy = sum(rows.entropies[column] for column in region.columns)
        entropy += sum(np.log(tree.states[far]) for _, far in region.exits)
        return len(region.columns) + len(region.exits) <= LEAVES and entropy <= most

    waiting = [waiting[place] for place in rng.permutation(len(waiting))]
    for edge in sorted(waiting, key=lambda edge: edge[0] == edge[1]):
        if taken.isdisjoint(edge):
            region = _region(tree, sorted({*edge}))
            for near in (latents := list(region.latents)):
                others = [n for n in _linked(tree, near) if n not in taken and n not in latents]
                for far in sorted(others, key=lambda n: (min(n, near), max(n, near)) not in wanted):
                    if fits(larger := _region(tree, [*latents, far])):
                        region = larger
                        latents.append(far)
            taken.update(latents)
            regions += [region] * (len(region.columns) + len(region.exits) <= MAX_LEAVES)
    return sorted(regions, key=lambda region: -sum(tree.states[n] ** 2 for n in region.latents))


def _region(tree: Tree, latents: list[int]) -> Region:
    columns = [n for latent in latents for n in tree.children[latent] if n < tree.columns]
    exits = [(near, far) for near in latents for far in _linked(tree, near) if far not in latents]
    return Region(latents, sorted(columns), exits)


def _summaries(
    tree: Tree, exits: list[tuple[int, int]], context: Context
) -> dict[tuple[int, int], Bytes]:
    """For each exit and row, the state outside under which the cells outside are likeliest."""

    def favoured(shard: Rows) -> Bytes:
        beliefs, codes = Beliefs(tree, shard), np.empty((len(exits), len(shard)), np.uint8)
        for own, (near, far) in zip(codes, exits, strict=True):
            values, ids = beliefs.branch_likelihood(far, near)
            own[:] = values[:, : _exit_states(tree, far)].argmax(axis=1).take(ids)
        return codes

    parts = context.workers.map(favoured, context.rows.shards)
    return dict(zip(exits, np.hstack(parts), strict=True))


def _exit_states(tree: Tree, latent: int) -> int:
    return min(tree.states[latent], 255)  # codes are bytes


def _cut_out(
    tree: Tree, region: Region, summaries: dict[tuple[int, int], Bytes], context: Context
) -> tuple[Rows, Tree]:
    leaves = [(tree.parent[column], column) for column in region.columns] + region.exits
    number = {node: place for place, node in enumerate([n for _, n in leaves] + region.latents)}
    top = region.latents[0]
    parent, tables = {number[top]: NO_PARENT}, {number[top]: tree.marginal(top)[None]}
    inside = [
        step for latent in region.latents[1:] for step in [tuple(tree.path(top, latent)[-2:])]
    ]
    for near, far in (*inside, *leaves):
        parent[number[far]], tables[number[far]] = number[near], tree.conditional(near, far)
    for _, far in region.exits:
        tables[number[far]] = tables[number[far]][:, : _exit_states(tree, far)]
    small = Tree(len(leaves), parent, tables)
    codes = np.vstack([context.rows.codes[region.columns], *(summaries[e] for e in region.exits)])
    states = tuple(small.states[leaf] for leaf in range(len(leaves)))
    rows = Rows.from_codes(codes.T, context.rows.weights, states)
    if len(rows) > MAX_ROWS:
        rows = rows.subsample(MAX_ROWS / len(rows), context.rng(Purpose.SAMPLE))
    return rows, small


def _search_region(context: Context, job: _Job) -> Tree | None:
    own = context.on(job.rows, Purpose.REGION, *job.identity)
    start = settle([job.tree], own)
    search = Search(start, own, job.method, (0,))
    route = Route(start, list(search.run()))._replace(fit=search.fit)
    if job.shaking:
        route = shaken(own, job.method, route, 0, SHAKING * search.work)
    return route.fit.tree if route.fit.score > start.score + WORTH else None


def _sewn(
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
