"""From the committee to one set of themes that honours the answers."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from latentree.analysis.themes import are_branches, renumber
from latentree.arrays import Floats, Ints
from latentree.model.tree import Tree
from latentree.steering.structures.themes.committee import Told

DISBELIEVED = 0.25  # from a person who has slipped, an answer with less of the vote is dropped
STARTS = 24  # members compared, to start the search for a consensus
ROUNDS = 8

Pair = tuple[int, int, bool]  # two columns, and whether they share a theme


class Blocks:
    """Nodes joined into blocks, some of which must stay apart."""

    def __init__(self, size: int) -> None:
        self.of = np.arange(size)
        self.apart: NDArray[np.bool_] = np.zeros((size, size), bool)  # by block

    def join(self, first: int, second: int) -> bool:
        """Says whether that was allowed, as does `part`."""
        a, b = self.of[first], self.of[second]
        if a != b and not self.apart[a, b]:
            self.of[self.of == b] = a
            self.apart[a] |= self.apart[b]
            self.apart[:, a] = self.apart[a]
        return bool(self.of[first] == self.of[second])

    def part(self, first: int, second: int) -> bool:
        a, b = self.of[first], self.of[second]
        self.apart[a, b] = self.apart[b, a] = a != b
        return bool(a != b)

    def take(self, first: int, second: int, same: bool) -> bool:
        return self.join(first, second) if same else self.part(first, second)


class Consensus:
    def __init__(
        self, tree: Tree, first: Sequence[int], members: Ints, told: Told, beta: float | None
    ) -> None:
        self.members, self.told = members[:, : tree.columns], told
        self._tree, self._first, self._beta, self._tops = tree, first, beta, members

    @cached_property
    def together(self) -> Floats:
        """As [column, column]: the share of members that put the two in one theme."""
        by_column = np.ascontiguousarray(self.members.T)
        counts = [np.count_nonzero(by_column == own, axis=1) for own in by_column]
        return np.array(counts, np.float64) / len(self.members)

    @cached_property
    def themes(self) -> tuple[int, ...]:
        """A cut of the tree where one fits the answers, and otherwise the committee's choice."""
        if not len(self.told.first):
            return renumber(self._first)
        believed = self._believed()
        free = self._free(believed)
        if not are_branches(self._tree, renumber(free.tolist())):
            cut = self._cut(believed, _lone(free))
            # A cut can often fit by shedding columns one by one, where a new branch is meant.
            if cut is not None and (_lone(cut) <= _lone(free)).all():
                return renumber(cut.tolist())
        return renumber(free.tolist())

    def _believed(self) -> list[Pair]:
        """All of a consistent person's answers. Otherwise the likeliest that can stand together."""
        told, blocks = self.told, Blocks(self._tree.columns)
        shares = self.together[told.first, told.second]
        support = np.where(told.verdict, shares, 1 - shares)
        order = np.lexsort((-told.latest, -support))
        pairs: list[Pair] = list(zip(told.first, told.second, told.verdict, strict=True))
        kept = [own for own in order if blocks.take(*pairs[own])]
        fallible = len(kept) < len(order) or self._beta is not None
        repeated = told.yes + told.no > 1  # the person has insisted, or changed their mind
        return [pairs[n] for n in kept if not fallible or repeated[n] or support[n] > DISBELIEVED]

    def _cut(self, believed: list[Pair], lone: NDArray[np.bool_]) -> Ints | None:
        """Keep the edges that the answers need, and then those that the committee favours."""
        tree, blocks = self._tree, Blocks(len(self._tree.order))
        for a, b, same in believed:
            if same and blocks.of[a] != blocks.of[b]:
                for node in tree.path(a, b):
                    if tree.states[node] > 1 or node == b:
                        blocks.join(a, node)
        if not all(blocks.part(a, b) for a, b, same in believed if not same):
            return None
        kept = {
            n: np.mean(self._tops[:, n] == self._tops[:, tree.parent[n]]) for n in tree.order[1:]
        }
        for node in sorted(kept, key=lambda node: -kept[node]):
            adrift = node < tree.columns and not lone[node] and _lone(blocks.of)[node]
            if kept[node] > 0.5 or adrift:
                blocks.join(node, tree.parent[node])
        return blocks.of[: tree.columns]

    def _free(self, believed: list[Pair]) -> Ints:
        """Move blocks of columns between themes, until they agree best with the committee."""
        blocks = Blocks(self._tree.columns)
        for answer in believed:
            blocks.take(*answer)
        gains = self.together - 0.5
        starts = self.members[:: -(-len(self.members) // STARTS)]
        start = max(starts, key=lambda own: float(gains[own[:, None] == own].sum()))
        names, heads, which = np.unique(blocks.of, return_index=True, return_inverse=True)
        inside = np.eye(len(names))[which]
        gains = inside.T @ gains @ inside
        gains[blocks.apart[np.ix_(names, names)]] = -2.0 * len(which) ** 2
        np.fill_diagonal(gains, 0)
        labels: Ints = np.unique(start[heads], return_inverse=True)[1]
        for _ in range(ROUNDS):
            before = labels.copy()
            for block in np.argsort(inside.sum(axis=0), kind="stable"):
                pulls = np.bincount(labels, gains[block], len(labels) + 1)
                if pulls.max() > pulls[labels[block]] + 1e-9:
                    labels[block] = pulls.argmax()
            if (labels == before).all():
                break
        return labels[which]

    @cached_property
    def confidence(self) -> Floats:
        """For each column, how far members agree with its theme on who else is in it."""
        themes = np.array(self.themes)
        mates = themes[:, None] == themes
        np.fill_diagonal(mates, False)
        others = self.together * (1 - np.eye(len(themes)))
        shared = (others * mates).sum(axis=1)
        overlap = 2 * shared / (mates.sum(axis=1) + others.sum(axis=1) + 1e-12)
        confidence: Floats = np.where(mates.any(axis=1), overlap, 1 - others.max(axis=1))
        return confidence


def _lone(labels: Ints) -> NDArray[np.bool_]:
    lone: NDArray[np.bool_] = np.bincount(labels)[labels] == 1
    return lone
