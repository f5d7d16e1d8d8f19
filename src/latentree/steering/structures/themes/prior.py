"""The prior over themes: a random forest on the tree's nodes, each of whose trees is a theme.

Every node either links to another or is cut loose. Mostly it keeps its parent. A link to another
latent is a relocation, and one to a sibling column stands for a latent that the search did not
introduce. So the forests hold doubt about the tree, and reach every partition of the columns.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentree.analysis.themes import edge_correlations, node_themes
from latentree.arrays import Floats, Ints, Singles
from latentree.data.columns import Column
from latentree.model.tree import Tree
from latentree.runtime.threads import Workers
from latentree.search.context import Context
from latentree.search.moves import Move, Operator
from latentree.search.scoring.candidates import MoveScorer
from latentree.steering.structures.themes.settings import Settings
from latentree.steering.structures.themes.source import Source

MAX_TEXT_LENGTH = 300  # of a column's name and question, as they are compared


class Prior(NamedTuple):
    near: Floats  # [node, node]: links that the data support
    far: Floats  # [node, node]: links that a person may want anyway: by wording or whim
    cut: Floats  # [node]

    @classmethod
    def of(cls, source: Source, first: Sequence[int], settings: Settings) -> "Prior":
        tree, rows = source.fit.tree, source.rows
        if len(rows) > settings.prior_rows:
            rows = rows.resample(settings.prior_rows, np.random.default_rng(0))
        size = len(tree.order)
        near = np.zeros((size, size))
        scorer = MoveScorer(tree, Context(rows, 0, Workers()), "rl", ())
        for node in tree.order[1:]:
            site = tree.parent[node]
            near[node, site] = 1
            if tree.lead.get(node, node) != node:  # a pouch moves as one, and its lead came first
                near[node] = near[tree.lead[node]]
                continue
            for target in _targets(tree, node, max(settings.relocations // size, 2)):
                gain = scorer.score(Move(Operator.NODE_RELOCATION, site, node, target)).merit
                near[node, target] = np.exp(settings.temper * min(gain, 0))
        near /= np.maximum(near.sum(axis=1, keepdims=True), 1)
        for latent in tree.latents:
            columns = [node for node in tree.children[latent] if node < tree.columns]
            if len(columns) > 1 and tree.states[latent] > 1:
                near[np.ix_(columns, columns)] = _row_shares(np.ones((len(columns),) * 2))
        for pouch in map(tree.members, tree.normals):
            if len(pouch) > 1:  # its columns go together more than their latent says
                near[np.ix_(pouch, pouch)] += _row_shares(np.ones((len(pouch),) * 2))
        similarity = np.zeros((size, size))
        similarity[: tree.columns, : tree.columns] = _name_similarity(source.model.columns)
        far = settings.by_name * _row_shares(similarity + 1e-6)
        far += (1 - settings.by_name) * _row_shares(np.ones((size, size)))
        cut = _cut_odds(tree, first, settings)
        return cls(near.astype(np.float32), far.astype(np.float32), cut)

    def grid(self, settings: Settings) -> "PriorGrid":
        links = np.array([self.near + free * self.far for free in settings.freedom], np.float32)
        freedom = np.repeat(np.arange(len(links)), len(settings.fineness))
        odds = self.cut + settings.free_cut * np.array(settings.freedom)[:, None]
        cuts = np.array([fineness * own for own in odds for fineness in settings.fineness])
        # By the matrix-tree theorem, a determinant is the total weight of all forests.
        totals = [
            np.linalg.slogdet(np.diag(links[own].sum(axis=1, dtype=float) + cut) - links[own])[1]
            for own, cut in zip(freedom, cuts, strict=True)
        ]
        probabilities = np.take(settings.freedom_prior, freedom) / len(settings.fineness)
        return PriorGrid(links, freedom, cuts, np.log(probabilities) - totals, probabilities)


class PriorGrid(NamedTuple):
    """The prior at each level: a pair of freedom and fineness."""

    links: Singles  # [freedom, node, node]
    freedom: Ints  # [level]
    cuts: Floats  # [level, node]
    offsets: Floats  # [level]: added to a forest's log weight, it gives the joint log probability
    probabilities: Floats  # [level]


def _row_shares(weights: Floats) -> Floats:
    others = weights * (1 - np.eye(len(weights)))
    shares: Floats = others / others.sum(axis=1, keepdims=True)
    return shares


def _targets(tree: Tree, node: int, count: int) -> list[int]:
    """The nearest latents that the node could move to."""
    if tree.states[node] == 1:
        return []
    return [to for _, to in tree.beyond(tree.parent[node], node) if tree.states[to] > 1][:count]


def _name_similarity(columns: Sequence[Column]) -> Floats:
    """How alike the columns' names and questions are, by their rarer runs of three characters."""
    texts = [f"{column.name} {column.question}"[:MAX_TEXT_LENGTH].casefold() for column in columns]
    runs = [{text[at : at + 3] for at in range(len(text) - 2)} for text in texts]
    counts = Counter(run for own in runs for run in own)
    shared = {run: place for place, run in enumerate(sorted(r for r in counts if counts[r] > 1))}
    rarity = {run: np.log(len(columns) / count) for run, count in counts.items()}
    vectors = np.zeros((len(columns), len(shared)), np.float32)
    for vector, own in zip(vectors, map(sorted, runs), strict=True):
        common = [run for run in own if run in shared]
        vector[[shared[run] for run in common]] = [rarity[run] for run in common]
        vector /= np.linalg.norm([1e-6, *(rarity[run] for run in own)])
    alike: Floats = np.square(vectors @ vectors.T)
    return alike


def _cut_odds(tree: Tree, first: Sequence[int], settings: Settings) -> Floats:
    """Weak edges are likelier to be cut, but the first themes stay the likeliest."""
    strength, theme = edge_correlations(tree), node_themes(tree, first)
    odds = np.zeros(len(tree.order))
    inside: dict[int, list[int]] = {}
    for node in tree.order[1:]:
        weakness = np.clip(np.sqrt(1 / (strength[node] + 1e-9) - 1), 0.2, 5)
        if theme[node] != theme[tree.parent[node]]:
            odds[node] = max(settings.cut_between * weakness, 1.5)
        elif node >= tree.columns:
            odds[node] = settings.cut_within * weakness
            inside.setdefault(theme[node], []).append(node)
    for nodes in inside.values():
        odds[nodes] *= min(1, settings.max_within / odds[nodes].sum())
    odds[tree.root] = 1
    return odds
