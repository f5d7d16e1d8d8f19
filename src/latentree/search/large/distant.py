"""Relocations across a wide tree, many at once. Regions see only the near ones.

Exact scores would carry each row along each move's path. Here a node's evidence is taken out of
its target's posterior as if it had come by the path's tables alone, which as a rule takes out too
much, and so understates the gain.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats, Singles
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.circuit import Circuit, Evidence, Link, flatten, unflatten
from latentree.model.inference.kernels.layout import FLOOR
from latentree.model.inference.kernels.simd import width_of
from latentree.model.joining import Edges, edges_of, tree_from_edges
from latentree.model.tree import NO_PARENT, Tree
from latentree.runtime.threads import one_thread
from latentree.search.context import Context
from latentree.search.large import dependence
from latentree.search.large.sharded import repair_and_refit
from latentree.search.steps import Trajectory

TINY = 1e-30  # keeps what single precision rounds to 0 a divisor


class _Move(NamedTuple):
    site: int
    node: int  # goes from `site` to `target`, with its branch
    target: int


def relocate_distant(context: Context, best: Trajectory) -> Trajectory:
    """Take every relocation that gains by itself, unless another has changed what it relies on."""
    tree = best.fit.tree
    context.report("Looking for distant relocations", best.fit.bic)
    latents = [latent for latent in tree.latents if tree.states[latent] > 1]
    if not latents or context.workers.stopped:
        return best
    with one_thread():
        scorer = _Scorer(tree, latents, context)
        moves = list(_shortlist(tree, latents, scorer.posteriors, context))
        scored = context.workers.map(scorer.score, moves, 50 * len(context.rows))
    del scorer
    ranked = sorted(zip(moves, scored, strict=True), key=lambda own: -own[1][0])
    gaining = [
        (move, own) for move, (gain, own) in ranked if gain > context.settings.min_local_gain
    ]
    edges, taken = _apply(tree, gaining)
    if taken:
        moved = tree_from_edges(edges, context.rows.frequencies)
        fit = repair_and_refit(moved, context, best.fit.score)
        if fit.score > best.fit.score + context.settings.min_gain:
            return best.then("node relocation", f"of {taken:,} at once", fit)
    return best


class _Scorer:
    """Holds, as [state, row], each latent's posterior and the likelihood of its branch."""

    def __init__(self, tree: Tree, latents: list[int], context: Context) -> None:
        self._tree, self._context, shards = tree, context, context.rows.shards
        self.posteriors, self._branches = (
            {n: np.empty((tree.states[n], len(context.rows)), np.float32) for n in latents}
            for _ in range(2)
        )
        ends = np.cumsum([0, *map(len, shards)])

        def fill(number: int) -> None:
            beliefs, part = Beliefs(tree, shards[number]), slice(*ends[number : number + 2])
            for latent in latents:
                states = tree.states[latent]
                self.posteriors[latent][:, part] = beliefs.posterior(latent).T[:states] + TINY
                values, ids = beliefs.branch_likelihood(latent, tree.parent[latent])
                self._branches[latent][:, part] = values.take(ids, axis=0).T[:states] + TINY

        context.workers.map(fill, range(len(shards)))

    def _evidence(self, site: int, node: int) -> Floats:
        """The likelihood of the cells on a latent's side of its edge to `site`."""
        tree = self._tree
        if tree.parent[node] == site:
            return self._branches[node].astype(float)
        message = np.maximum(tree.tables[site], FLOOR) @ self._branches[site]
        rest = self.posteriors[node] / message / (tree.marginal(node)[:, None] + TINY)
        evidence: Floats = rest / rest.sum(axis=0)
        return evidence

    def score(self, move: _Move) -> tuple[float, Floats]:
        """Its gain by restricted likelihood, and the new edge's joint distribution."""
        (site, node, target), tree, context = move, self._tree, self._context
        rows, states, table = context.rows, tree.states, tree.conditional(site, node).clip(FLOOR)
        if context.workers.stopped:
            return -np.inf, table
        every, border = np.arange(len(rows), dtype=np.uint32), {}
        if node < tree.columns:
            message = np.pad(table, ((0, 0), (0, 1)), constant_values=1).take(rows.codes[node], 1)
        else:
            evidence = self._evidence(site, node)
            message, border = table @ evidence, {node: Evidence(_padded(evidence), every)}
        way = np.eye(states[target])
        for near, far in pairwise(tree.path(target, site)):
            way = way @ tree.conditional(near, far)
        prior = self.posteriors[target] / (way @ message)
        prior /= prior.sum(axis=0)
        goal = -np.log((self.posteriors.get(site, 1) / message).sum(axis=0)) @ rows.weights
        goal += (states[target] - states[site]) * (states[node] - 1) * rows.bic_penalty
        links = [Link(target, NO_PARENT, states[target]), Link(node, target, states[node])]
        circuit = Circuit(links, rows, border, Evidence(_padded(prior), every))
        start = flatten([np.tile(tree.marginal(node), (states[target], 1))])
        stopping, stop = context.settings.restricted_em, context.workers.stop
        end = circuit.maximise(circuit.lift(start), stopping, stop, goal)
        joint = tree.marginal(target)[:, None] * unflatten(end.theta, links, False)[node]
        return end.log_likelihood - goal, joint


def _padded(values: Floats) -> Floats:
    """From [state, row] to the kernels' [row, padded state]."""
    padded = np.zeros((values.shape[1], width_of(len(values))))
    for state, own in enumerate(values):
        padded[:, state] = own
    return padded


def _shortlist(
    tree: Tree, latents: list[int], posteriors: dict[int, Singles], context: Context
) -> Iterator[_Move]:
    """Each node's best targets, of those that know nearly as much of it as its present latent."""
    settings, sizes = context.settings, [tree.states[latent] for latent in latents]
    bands = dependence.belief_bands([posteriors[latent] for latent in latents], context)
    of_columns = dependence.column_gains(bands, range(tree.columns), context)
    of_latents = dependence.information_among(bands, context)
    of_latents -= dependence.edge_costs(sizes, sizes, context)
    place = {latent: number for number, latent in enumerate(latents)}
    beneath = np.eye(len(latents), dtype=bool)  # [latent, one at or beneath it]
    for latent in reversed(latents):
        if tree.parent[latent] in place:
            beneath[place[tree.parent[latent]]] |= beneath[place[latent]]
    for site, around in tree.neighbours.items():
        near = [place[n] for n in (site, *around) if n in place and site in place]
        for node in (node for node in around if tree.states[node] > 1):
            own = (of_columns[:, node] if node < tree.columns else of_latents[place[node]]).copy()
            least = settings.relocation_share * max(own[place[site]], 0) if site in place else 0
            own[near] = -np.inf
            if tree.parent[site] == node:  # not into its own branch
                own[~beneath[place[site]] if site in place else slice(None)] = -np.inf
            elif node in place:
                own[beneath[place[node]]] = -np.inf
            for _ in range(settings.targets):
                if own[best := int(own.argmax())] > least:
                    yield _Move(site, node, latents[best])
                own[best] = -np.inf


def _apply(tree: Tree, moves: list[tuple[_Move, Floats]]) -> tuple[Edges, int]:
    """A latent may take in many nodes, or else give up one. No move may close a loop."""
    edges, gave, took, taken = edges_of(tree), set[int](), set[int](), 0
    around = {n: {m for m in own if m >= tree.columns} for n, own in tree.neighbours.items()}
    for (site, node, target), joint in moves:
        if {site, node, target} & gave or site in took:
            continue
        if node in around:
            branch = [(site, node)]
            for previous, latent in branch:
                branch += [(latent, far) for far in around[latent] if far != previous]
            if any(latent == target for _, latent in branch):
                continue
            around[site].discard(node)
            around[node] = around[node] - {site} | {target}
            around[target].add(node)
        edges.pop((site, node) if tree.parent[node] == site else (node, site), None)
        edges[target, node], taken = joint, taken + 1
        gave |= {node, site} if tree.states[site] > 1 else {node}
        took.add(target)
    return edges, taken
