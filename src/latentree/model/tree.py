"""A latent tree: its shape and its probability tables."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from latentree.arrays import Floats
from latentree.model.leaves import Leaf
from latentree.model.leaves.categorical import Categorical

NO_PARENT = -1


def normalise(table: Floats) -> Floats:
    """Make each row sum to 1. A row of zeros becomes uniform."""
    table = table + 1e-300
    result: Floats = table / table.sum(axis=-1, keepdims=True)
    return result


class Tree:
    """Nodes below `columns` are the observed leaves, in column order. The others are latent.

    `tables[node]` holds its distribution's mean parameters, as [parent state, own state], and the
    root's has one row. A tree is never changed once made.
    """

    def __init__(self, columns: int, parent: dict[int, int], tables: dict[int, Floats]) -> None:
        self.columns = columns
        self.parent = parent
        self.tables = tables
        self.states: dict[int, int] = {node: table.shape[1] for node, table in tables.items()}
        self.children: dict[int, list[int]] = {node: [] for node in parent}
        for node in sorted(parent):
            if parent[node] == NO_PARENT:
                self.root = node
            else:
                self.children[parent[node]].append(node)
        self.order = [self.root]  # parents first
        for node in self.order:
            self.order.extend(self.children[node])
        self.latents = [node for node in self.order if node >= columns]
        self._marginals = {NO_PARENT: np.ones(1)}
        self._reversed: dict[int, Floats] = {}

    @classmethod
    def star(cls, sizes: Floats, tables: Iterable[Floats]) -> "Tree":
        """A latent class model."""
        own = dict(enumerate(tables))
        root = len(own)
        parent = dict.fromkeys(own, root) | {root: NO_PARENT}
        return cls(root, parent, own | {root: sizes[None, :]})

    @cached_property
    def leaves(self) -> list[Leaf]:
        return [Categorical(self.tables[column]) for column in range(self.columns)]

    def distribution(self, node: int) -> Leaf:
        """A node's distribution given its parent. A latent's is always categorical."""
        return self.leaves[node] if node < self.columns else Categorical(self.tables[node])

    @cached_property
    def n_parameters(self) -> int:
        return sum(self.distribution(node).n_parameters for node in self.order)

    @cached_property
    def neighbours(self) -> dict[int, list[int]]:
        """Each latent's neighbours, in an order that does not depend on the root."""
        return {
            node: sorted(self.children[node] + ([] if node == self.root else [self.parent[node]]))
            for node in self.latents
        }

    @property
    def unused_node(self) -> int:
        return max(self.latents) + 1

    def marginal(self, node: int) -> Floats:
        pending = []
        known = node
        while known not in self._marginals:
            pending.append(known)
            known = self.parent[known]
        for step in reversed(pending):
            self._marginals[step] = self._marginals[self.parent[step]] @ self.tables[step]
        return self._marginals[node]

    def conditional(self, given: int, node: int) -> Floats:
        """P(node | given) for two neighbours, as [state of given, state of node]."""
        if self.parent[node] == given:
            return self.tables[node]
        if given not in self._reversed:
            self._reversed[given] = normalise(self.tables[given].T * self.marginal(node))
        return self._reversed[given]

    def path(self, start: int, end: int) -> list[int]:
        """The nodes from `start` to `end`, both included."""
        up, down = [start], [end]
        for trail in (up, down):
            while trail[-1] != self.root:
                trail.append(self.parent[trail[-1]])
        while len(up) > 1 and len(down) > 1 and up[-2] == down[-2]:
            up.pop()
            down.pop()
        return up + down[-2::-1]

    def beyond(self, origin: int, barred: int) -> list[tuple[int, int]]:
        """The steps (from, to) that reach every latent from `origin` without passing `barred`."""
        steps = [(barred, origin)]
        for previous, node in steps:
            steps += [
                (node, n) for n in self.neighbours[node] if n >= self.columns and n != previous
            ]
        return steps[1:]

    def edit(
        self, root: int, links: Mapping[int, tuple[int, Floats]], removed: Iterable[int] = ()
    ) -> "Tree":
        """Reroot at `root`, then give each node in `links` a new (parent, table)."""
        parent, tables = dict(self.parent), dict(self.tables)
        below, node = NO_PARENT, root
        while node != NO_PARENT:
            parent[node] = below
            tables[node] = (
                self.marginal(node)[None, :] if node == root else self.conditional(below, node)
            )
            below, node = node, self.parent[node]
        for node, (above, table) in links.items():
            parent[node], tables[node] = above, table
        for node in removed:
            del parent[node], tables[node]
        return Tree(self.columns, parent, tables)

    def reroot(self, root: int) -> "Tree":
        """The same distribution, with another latent as the root."""
        return self if root == self.root else self.edit(root, {})

    def centre(self, top: int, weights: Sequence[float]) -> int:
        """The latent at or beneath `top` where no branch has over half of the columns' weight."""
        size = dict.fromkeys(self.latents, 0.0) | dict(enumerate(weights))
        for node in reversed(self.order[1:]):
            size[self.parent[node]] += size[node]
        node = top
        while heavy := [
            n for n in self.children[node] if n >= self.columns and 2 * size[n] > size[top]
        ]:
            node = heavy[0]
        return node

    def regroup(self, node: int, membership: Floats) -> "Tree":
        """Reorder or merge a latent's states. `membership` is 0/1, [old state, new state]."""
        shares = membership.T * self.marginal(node)
        mixture = normalise(shares + 1e-300 * membership.T)
        tables = self.tables | {
            child: mixture @ self.tables[child] for child in self.children[node]
        }
        tables[node] = self.tables[node] @ membership
        return Tree(self.columns, self.parent, tables)
