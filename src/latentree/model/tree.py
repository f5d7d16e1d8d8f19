"""A latent tree: its shape and its probability tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from latentree.arrays import Floats
from latentree.model.leaves.categorical import Categorical
from latentree.model.leaves.family import FREE, Family
from latentree.model.leaves.joint import Joint
from latentree.model.leaves.normal import Normal
from latentree.model.regression import Regression

NO_PARENT = -1


def normalise(table: Floats) -> Floats:
    """Make each row sum to 1. A row of zeros becomes uniform."""
    table = table + 1e-300
    result: Floats = table / np.add.reduce(table, -1, keepdims=True)
    return result


class Tree:
    """Nodes below `columns` are the observed leaves, in column order. The others are latent.

    `tables[node]` is [parent state, own state], and the root's has one row. `families` are the
    columns', or none where all are nominal. The tables of the columns in `normals` and `joints`
    follow from those, and may be left out. A tree is never changed once made.

    With a `regression` on predictors, the latents' tables are averages over the fitted rows. Only
    rerooting keeps it: any other edit gives a plain tree.
    """

    regression: Regression | None = None

    def __init__(
        self,
        columns: int,
        parent: dict[int, int],
        tables: dict[int, Floats],
        families: tuple[Family, ...] = (),
        normals: Iterable[Normal] = (),
        joints: Iterable[Joint] = (),
    ) -> None:
        self.families = families
        self.normals = {leaf.pouch.columns[0]: leaf for leaf in normals}  # by their leads
        self.lead = {n: lead for lead, leaf in self.normals.items() for n in leaf.pouch.columns}
        if stale := [leaf for lead, leaf in self.normals.items() if lead not in tables]:
            cuts = [family.cuts for family in families]
            tables = tables | {n: own for leaf in stale for n, own in leaf.tables(cuts).items()}
        self.joints = {joint.columns[0]: joint for joint in joints}  # by their leads
        self.joined = {n: lead for lead, joint in self.joints.items() for n in joint.columns}
        if self.joined:
            tables = tables | {n: self.joints[own].part([n]).cube for n, own in self.joined.items()}
        self.columns = columns
        self.parent = parent
        self.tables = tables
        self.states: dict[int, int] = {node: table.shape[1] for node, table in tables.items()}
        children: dict[int, list[int]] = {node: [] for node in (NO_PARENT, *parent)}
        for node in sorted(parent):
            children[parent[node]].append(node)
        order = children.pop(NO_PARENT)[-1:]  # parents first
        for node in order:
            order += children[node]
        self.root, self.children, self.order = order[0], children, order
        self.latents = [node for node in order if node >= columns]
        self.is_plain = not (families or self.normals or self.joints)  # it has only free tables
        self._marginals = {NO_PARENT: np.ones(1)}
        self._reversed: dict[int, Floats] = {}

    @classmethod
    def star(cls, sizes: Floats, tables: Iterable[Floats]) -> "Tree":
        """A latent class model of nominal columns."""
        own = dict(enumerate(tables))
        root = len(own)
        parent = dict.fromkeys(own, root) | {root: NO_PARENT}
        return cls(root, parent, own | {root: sizes[None, :]})

    def like(self, parent: dict[int, int], tables: dict[int, Floats]) -> "Tree":
        """With the same families, normal leaves and joints, whose latents keep their states."""
        leaves = self.normals.values(), self.joints.values()
        return Tree(self.columns, parent, tables, self.families, *leaves)

    def with_tables(self, tables: dict[int, Floats]) -> "Tree":
        """Of a plain tree, whose shape it shares."""
        tree = Tree.__new__(Tree)
        vars(tree).update(vars(self), tables=tables, _marginals={NO_PARENT: np.ones(1)})
        tree._reversed = {}
        return tree

    def with_leaves(
        self,
        families: tuple[Family, ...],
        normals: Iterable[Normal],
        joints: Iterable[Joint] | None = None,
    ) -> "Tree":
        """By default it keeps its joints."""
        normals, joints = list(normals), self.joints.values() if joints is None else joints
        stale = {column for leaf in normals for column in leaf.pouch.columns}
        tables = {node: table for node, table in self.tables.items() if node not in stale}
        return Tree(self.columns, self.parent, tables, families, normals, joints)

    def with_regression(self, regression: Regression | None) -> "Tree":
        if regression is self.regression:
            return self
        tree = self.like(self.parent, self.tables)
        tree.regression = regression
        return tree

    @cached_property
    def baseline(self) -> "Tree":
        """The plain tree of rows whose predictors are at their centre, which others tilt."""
        own = self.regression
        assert own is not None
        return self.like({**self.parent, **own.parent}, {**self.tables, **own.tables}).reroot(
            self.root
        )

    def family(self, node: int) -> Family:
        return self.families[node] if node < len(self.families) else FREE

    def distribution(self, node: int) -> Categorical:
        return Categorical(self.tables[node])

    def unit(self, node: int) -> int:
        """The lead of its pouch, of either kind, or else itself."""
        return self.lead.get(node, self.joined.get(node, node))

    def members(self, node: int) -> tuple[int, ...]:
        """The columns of the pouch that it leads, or else itself."""
        if node in self.joints:
            return self.joints[node].columns
        return self.normals[node].pouch.columns if node in self.normals else (node,)

    def units(self, latent: int) -> list[int]:
        """Its neighbours, with a pouch as its lead."""
        around = self.neighbours[latent]
        return [n for n in around if self.unit(n) == n] if self.lead or self.joined else around

    def per_state(self, node: int) -> int:
        """The parameters that each state of a neighbouring latent spends on this unit."""
        if self.is_plain:
            return self.states[node] - 1
        if node in self.normals:
            return self.normals[node].pouch.per_state
        if joint := self.joints.get(node):
            return joint.parameters(self.families, 2) - joint.parameters(self.families, 1)
        return self.family(node).per_state(self.states[node])

    @cached_property
    def n_parameters(self) -> int:
        if self.is_plain and not self.regression:
            return sum([table.size - len(table) for table in self.tables.values()])
        tabled = (node for node in self.order if node not in self.lead and node not in self.joined)
        return (
            sum(self.family(node).parameters(*self.tables[node].shape) for node in tabled)
            + sum(leaf.pouch.parameters(len(leaf.moments)) for leaf in self.normals.values())
            + sum(own.parameters(self.families, len(own.cube)) for own in self.joints.values())
            + sum(family.transformed for family in self.families)
            + (self.regression.n_parameters if self.regression else 0)
        )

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
        if node in self._marginals:
            return self._marginals[node]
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

    def statistics(self, given: int, node: int) -> Floats:
        """As `conditional`, but a normal leaf's moments: what the kernels hold of a unit."""
        if node in self.joints:
            return self.joints[node].table
        return self.normals[node].moments if node in self.normals else self.conditional(given, node)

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
        self,
        root: int,
        links: Mapping[int, tuple[int, Floats]],
        removed: Iterable[int] = (),
        normals: Iterable[tuple[int, Normal]] = (),
    ) -> "Tree":
        """Reroot at `root`, then give each node in `links` a new (parent, table).

        `normals` are new normal leaves, with their parents. Any other whose columns are in `links`
        becomes the mixture of its old states that comes nearest to their new tables.
        """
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
        fresh = list(normals)
        given = {column for _, leaf in fresh for column in leaf.pouch.columns}
        if self.normals:
            fresh += self._restated({n: link for n, link in links.items() if n not in given})
        for above, leaf in fresh:
            for column in leaf.pouch.columns:
                parent[column] = above
                del tables[column]
        kept = [leaf for lead, leaf in self.normals.items() if lead in tables]
        kept += [own for _, own in fresh]
        return Tree(self.columns, parent, tables, self.families, kept, self.joints.values())

    def _restated(self, links: Mapping[int, tuple[int, Floats]]) -> Iterator[tuple[int, Normal]]:
        """A pouch whose columns go different ways comes apart."""
        for lead in sorted({self.lead[node] for node in links if node in self.lead}):
            leaf, parts = self.normals[lead], dict[int | None, list[int]]()
            for column in leaf.pouch.columns:
                parts.setdefault(links[column][0] if column in links else None, []).append(column)
            for above, columns in parts.items():
                if above is None:
                    yield self.parent[lead], leaf.part(columns)
                else:
                    old = np.hstack([self.tables[column] for column in columns])
                    new = np.hstack([links[column][1] for column in columns])
                    step = np.linalg.lstsq(old.T, new.T, 1e-9)[0].T
                    yield above, leaf.part(columns).mix(normalise(np.maximum(step, 0)))

    def reroot(self, root: int) -> "Tree":
        """The same distribution, with another latent as the root."""
        return self if root == self.root else self.edit(root, {}).with_regression(self.regression)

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
        normals = self.normals.items()
        mixed = [leaf.mix(mixture) if self.parent[n] == node else leaf for n, leaf in normals]
        joints = [
            own.mix(mixture) if self.parent[n] == node else own for n, own in self.joints.items()
        ]
        return Tree(self.columns, self.parent, tables, self.families, mixed, joints)
