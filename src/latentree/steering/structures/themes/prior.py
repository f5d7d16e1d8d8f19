"""The prior over themes: a random forest on the tree's nodes, each of whose trees is a theme.

Every node either links to another or is cut loose. Mostly it keeps its parent. A link to another
latent is a relocation, and one to a sibling column stands for a latent that the search did not
introduce. So the forests hold doubt about the tree, and reach every partition of the columns.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentree.analysis.themes import edge_correlations, node_themes, path_sums
from latentree.arrays import Floats, Ints
from latentree.data.coding import Column
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.runtime.threads import Workers
from latentree.search.context import Context
from latentree.search.moves import Move, Operator
from latentree.search.scoring.candidates import MoveScorer
from latentree.steering.structures.themes.source import Source

# How freely a person's themes leave the data, and how finely they cut it. Both are inferred.
FREEDOM = np.array([0.004, 0.02, 0.1, 0.6, 5.0])
FREEDOM_PRIOR = np.array([0.45, 0.28, 0.15, 0.08, 0.04])
FINENESS = np.array([0.4, 1.0, 2.5])
FREE_CUT = 0.2  # a free node's odds of starting a theme, against joining any other
# The odds of a cut at an edge of middling strength, between two of the first themes and within one.
BETWEEN, WITHIN = 1.2, 0.3
MAX_WITHIN = 0.8  # for all the edges of one such theme, however large it is
TEMPER = 0.5  # of a relocation's loss in score, which is understated or noisy without full EM
SIBLINGS = 1.0  # a column's weight for all its siblings, against 1 for its parent
MAX_ROWS = 3_000  # that relocations are scored on
LONGEST_TEXT = 300
RELOCATIONS, MIN_TARGETS = 500, 2  # scored in all, and at least for each node


class Prior(NamedTuple):
    near: Floats  # [node, node]: links that the data support
    far: Floats  # [node, node]: links that a person may want anyway: by dependence, wording or whim
    cut: Floats  # [node]

    @classmethod
    def of(cls, source: Source, first: Sequence[int]) -> "Prior":
        tree, rows = source.fit.tree, source.rows
        if len(rows) > MAX_ROWS:
            rows = rows.resample(MAX_ROWS, np.random.default_rng(0))
        size = len(tree.order)
        near = np.zeros((size, size))
        judge = MoveScorer(tree, Context(rows, 0, Workers()), "rl", ())
        for node in tree.order[1:]:
            site = tree.parent[node]
            near[node, site] = 1
            for target in _targets(tree, node, max(RELOCATIONS // size, MIN_TARGETS)):
                gain = judge.score(Move(Operator.NODE_RELOCATION, site, node, target)).merit
                near[node, target] = np.exp(TEMPER * min(gain, 0))
        near /= np.maximum(near.sum(axis=1, keepdims=True), 1)
        for latent in tree.latents:
            columns = [node for node in tree.children[latent] if node < tree.columns]
            if len(columns) > 1 and tree.states[latent] > 1:
                near[np.ix_(columns, columns)] = SIBLINGS * _kinship(tree, rows, columns)
        wording = np.zeros((size, size))
        wording[: tree.columns, : tree.columns] = _wording(source.model.columns)
        kinds = path_sums(tree, np.eye(size)), wording, np.zeros((size, size))
        far = np.mean([_shares(kind + 1e-6) for kind in kinds], axis=0)
        return cls(near.astype(np.float32), far.astype(np.float32), _cut_odds(tree, first))

    def levels(self) -> "Levels":
        links = np.array([self.near + float(free) * self.far for free in FREEDOM])
        freedom = np.repeat(np.arange(len(FREEDOM)), len(FINENESS))
        fineness = np.tile(FINENESS, len(FREEDOM))[:, None]
        cuts = fineness * (self.cut + FREE_CUT * FREEDOM[freedom, None])
        # By the matrix-tree theorem, a determinant is the total weight of all forests.
        totals = [
            np.linalg.slogdet(np.diag(links[own].sum(axis=1, dtype=float) + cut) - links[own])[1]
            for own, cut in zip(freedom, cuts, strict=True)
        ]
        chances = FREEDOM_PRIOR[freedom] / len(FINENESS)
        return Levels(links, freedom, cuts, np.log(chances) - totals, chances)


class Levels(NamedTuple):
    """The prior at each pair of freedom and fineness."""

    links: Floats  # [freedom, node, node]
    freedom: Ints  # [level]
    cuts: Floats  # [level, node]
    offsets: Floats  # [level]: added to a forest's log weight, it gives the joint log probability
    chances: Floats  # [level]


def _shares(weights: Floats) -> Floats:
    others = weights * (1 - np.eye(len(weights)))
    shares: Floats = others / others.sum(axis=1, keepdims=True)
    return shares


def _targets(tree: Tree, node: int, count: int) -> list[int]:
    """The nearest latents that the node could move to."""
    if tree.states[node] == 1:
        return []
    return [to for _, to in tree.beyond(tree.parent[node], node) if tree.states[to] > 1][:count]


def _kinship(tree: Tree, rows: Rows, columns: list[int]) -> Floats:
    """Which siblings would leave together: those more alike than their ties to the latent imply."""
    blocks, ties = [], []
    for column in columns:
        shares, states = rows.frequencies[column] + 1e-9, rows.states[column]
        scores = np.vstack([(np.eye(states) - shares) / np.sqrt(shares), np.zeros(states)])
        blocks.append(scores.astype(np.float32)[rows.codes[column]])
        lift = np.square(tree.tables[column] - shares) / shares
        ties.append(float(tree.marginal(tree.parent[column]) @ lift.sum(axis=1)) + 1e-3)
    cells = np.hstack(blocks) * np.sqrt(rows.weights / rows.total).astype(np.float32)[:, None]
    starts = np.cumsum([0, *(block.shape[1] for block in blocks[:-1])])
    squares = np.add.reduceat(np.add.reduceat(np.square(cells.T @ cells), starts), starts, axis=1)
    tie = np.array(ties)
    return _shares((squares / np.outer(tie, tie) + 1e-6) ** 3 * tie)


def _wording(columns: Sequence[Column]) -> Floats:
    """How alike the columns' names and questions are, by their rarer runs of three characters."""
    texts = [f"{column.name} {column.question}"[:LONGEST_TEXT].casefold() for column in columns]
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


def _cut_odds(tree: Tree, first: Sequence[int]) -> Floats:
    """Weak edges are likelier to be cut, but the first themes stay the likeliest."""
    strength, theme = edge_correlations(tree), node_themes(tree, first)
    odds = np.zeros(len(tree.order))
    inside: dict[int, list[int]] = {}
    for node in tree.order[1:]:
        weakness = np.clip(np.sqrt(1 / (strength[node] + 1e-9) - 1), 0.2, 5)
        if theme[node] != theme[tree.parent[node]]:
            odds[node] = max(BETWEEN * weakness, 1.5)
        elif node >= tree.columns:
            odds[node] = WITHIN * weakness
            inside.setdefault(theme[node], []).append(node)
    for nodes in inside.values():
        odds[nodes] *= min(1, MAX_WITHIN / odds[nodes].sum())
    odds[tree.root] = 1
    return odds
