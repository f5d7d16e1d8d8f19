"""A tree, or a patch of one, laid out over rows for the kernels."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from latentree.arrays import Bytes, Floats, Ids, Ints
from latentree.model.inference.kernels import layout, optimiser, passes
from latentree.model.inference.kernels.blocks import THETA
from latentree.model.inference.kernels.simd import width_of
from latentree.model.leaves.family import FREE, Family
from latentree.model.leaves.joint import possible_cells, terms_of
from latentree.model.leaves.normal import Normal, Pouch
from latentree.model.rows import Rows
from latentree.model.tree import NO_PARENT, Tree

Layout = tuple[Ints, Ids, Ids, Ints]  # as `lay_out` gives it
NO_VALUES = np.empty((0, 0))


class Evidence(NamedTuple):
    """Numbers for a node's states, shared by the rows of each pattern."""

    values: Floats  # [pattern, padded state]
    ids: Ids  # [row]: its pattern


class Link(NamedTuple):
    node: int
    parent: int
    states: int  # or a normal leaf's statistics, or a joint table's cells
    pouch: Pouch | None = None
    joint: tuple[int, ...] = ()  # the columns of such a table

    @classmethod
    def of(cls, tree: Tree, node: int, parent: int) -> "Link":
        """For one of the tree's units."""
        if node in tree.normals:
            return cls.to(tree.normals[node].pouch, parent)
        if joint := tree.joints.get(node):
            return cls(node, parent, joint.table.shape[1], joint=joint.columns)
        return cls(node, parent, tree.states[node])

    @classmethod
    def to(cls, pouch: Pouch, parent: int) -> "Link":
        return cls(pouch.columns[0], parent, pouch.statistics, pouch)


class Stopping(NamedTuple):
    """How long EM runs. `kernels.optimiser.multistart_em` explains the fields."""

    steps: int
    tolerance: float
    halving_interval: int = 6
    haste: float = 0.0


class Optimum(NamedTuple):
    theta: Floats
    log_likelihood: float
    converged: bool
    steps: int


def flatten(tables: Iterable[Floats]) -> Floats:
    """Tables as the kernels hold them: one vector, each table's parent state varying fastest."""
    return np.concatenate([table.T for table in tables], axis=None)


def links_of(tree: Tree) -> list[Link]:
    if tree.is_plain:
        return [Link(node, tree.parent[node], tree.states[node]) for node in tree.order]
    return [Link.of(tree, n, tree.parent[n]) for n in tree.order if tree.unit(n) == n]


def theta_of(tree: Tree, links: Sequence[Link]) -> Floats:
    """The tree's parameters, in the order of links that have its shape."""
    if tree.is_plain:
        return flatten([tree.tables[link.node] for link in links])
    normals, tables = tree.normals, tree.tables | {n: own.table for n, own in tree.joints.items()}
    return flatten(normals[own.node].moments if own.pouch else tables[own.node] for own in links)


def tree_of(theta: Floats, links: Sequence[Link], shape: Tree) -> Tree:
    tables = unflatten(theta, links)
    if shape.is_plain and not shape.regression:
        return shape.with_tables(tables)
    normals = [Normal(own.pouch, tables.pop(own.node)) for own in links if own.pouch]
    joints = [joint.with_table(tables.pop(lead)) for lead, joint in shape.joints.items()]
    return Tree(shape.columns, shape.parent, tables, shape.families, normals, joints=joints)


def fit_table(family: Family, counts: Floats) -> Floats:
    """The table of that family that fits [parent state, answer] counts best."""
    blocks = np.array([[*family.block(len(counts)), 0, counts.size, len(counts)]], np.int64)
    vectors = np.empty((optimiser.VECTORS, counts.size))
    optimiser.begin(np.zeros(1, optimiser.RUN)[0], vectors, blocks, flatten([counts]))
    return np.array(vectors[THETA].reshape(-1, len(counts)).T, order="C")


def unflatten(theta: Floats, links: Sequence[Link], free_root: bool = True) -> dict[int, Floats]:
    states = {link.node: link.states for link in links} | {NO_PARENT: 1}
    tables, start = {}, 0
    for node, parent, own, _, _ in links[not free_root :]:
        end = start + own * states[parent]
        tables[node] = theta[start:end].reshape(own, -1).T
        start = end
    return tables


class Circuit:
    """`links` lists the nodes, parents first. Nothing here changes, so threads can share one.

    A latent in `border` is a leaf that stands for its whole branch. With a `prior`, the root has
    no table, and each row brings its own distribution for it. Without `families`, the columns
    have free tables.
    """

    _streams = True  # in its E steps, which then keep no message for each row

    def __init__(
        self,
        links: Sequence[Link],
        rows: Rows,
        border: dict[int, Evidence] | None = None,
        prior: Evidence | None = None,
        families: Sequence[Family] = (),
    ) -> None:
        self.rows = rows
        columns = len(rows.states)
        position = {link.node: number for number, link in enumerate(links)} | {NO_PARENT: 0}
        evidence: list[Evidence] = []
        nodes, free, measured = [], FREE.block(1), list[int]()
        for node, parent, states, pouch, joint in links:
            if joint:  # to the kernels, a latent whose branch says which cells a row allows
                answers = [rows.states[column] for column in joint]
                cells = Evidence(*possible_cells(rows.codes[list(joint)], answers))
                sizes = states, len(evidence), len(cells.values)
                nodes.append((layout.BORDER, position[parent], *sizes, *free))
                evidence.append(cells)
            elif pouch:
                block = layout.NORMAL, len(pouch.columns), int(pouch.varying), 0
                nodes.append((layout.MEASURED, position[parent], states, len(measured), 0, *block))
                measured += pouch.columns
            elif node < columns:
                block = families[node].block(links[position[parent]].states) if families else free
                nodes.append((layout.COLUMN, position[parent], states, node, 0, *block))
            elif border and node in border:
                source, patterns = len(evidence), len(border[node].values)
                nodes.append((layout.BORDER, position[parent], states, source, patterns, *free))
                evidence.append(border[node])
            else:
                nodes.append((layout.LATENT, position[parent], states, 0, 0, *free))
        if prior is not None:
            nodes.append(
                (layout.PRIOR, 0, links[0].states, len(evidence), len(prior.values), *free)
            )
            evidence.append(prior)
        ids = np.array([item.ids for item in evidence], np.uint32).reshape(-1, len(rows))
        numbers = [item.values.ravel() for item in evidence] or [NO_VALUES.ravel()]
        self._evidence = np.concatenate(numbers) if numbers[1:] else numbers[0]
        self._links, self._families = links, families
        self._values = rows.values_of(measured) if measured else NO_VALUES
        self._nodes, self._ids = np.array(nodes, np.int64), ids
        self._layouts: dict[bool, Layout] = {}

    @property
    def arrays(self) -> Layout:
        return self._layout(self._streams)

    def _layout(self, streams: bool) -> Layout:
        if streams not in self._layouts:
            arrays = layout.lay_out(self._nodes, self.rows.codes, self._ids, streams)
            if self._families and any(link.joint for link in self._links):
                arrays = *arrays[:3], self._restricted_blocks(arrays[3])
            self._layouts[streams] = arrays
        return self._layouts[streams]

    def _restricted_blocks(self, blocks: Ints) -> Ints:
        """With each joint table's log-linear terms."""
        families, parts = self._families, []
        for link, block in zip(self._links[-len(blocks) :], blocks, strict=True):
            if link.joint:
                answers = [self.rows.states[column] for column in link.joint]
                terms = terms_of(link.joint, answers, families, block[layout.STRIDE])
            parts.append(terms.blocks(block) if link.joint else block[None])
        return np.concatenate(parts)

    def lift(self, theta: Floats, least: float | None = None) -> Floats:
        """Raise free probabilities off zero, where EM would leave them whatever else changed."""
        least = least or min(1e-3, 0.3 / self.rows.total)
        if not self._families and not len(self._values):
            return np.maximum(theta, least)
        blocks = (next(iter(self._layouts.values()), None) or self.arrays)[3]
        families = blocks[:, layout.FAMILY]
        floors = np.where(
            families == layout.NORMAL, -np.inf, np.where(families, layout.FLOOR, least)
        )
        own: Floats = floors.repeat(blocks[:, layout.END] - blocks[:, layout.START])
        return np.maximum(theta, own)

    def maximise(
        self, starts: Floats, stopping: Stopping, stop: Bytes, goal: float = -np.inf
    ) -> Optimum:
        """EM from `starts` [start, parameter]. Their distributions need not be normalised."""
        starts = np.array(starts, np.float64, order="C", ndmin=2)
        steps, tolerance, interval = stopping[:3]
        problem = self.arrays, self._evidence, self._values, self.rows.weights
        # An int in place of a float would compile the whole optimiser again.
        winner, log_likelihood, converged, e_steps = optimiser.multistart_em(
            *problem,
            starts,
            interval,
            steps,
            float(tolerance),
            (float(goal), float(stopping.haste)),
            stop,
        )
        return Optimum(starts[winner].copy(), log_likelihood, bool(converged), e_steps)

    def e_step(self, theta: Floats) -> tuple[float, Floats]:
        """The log-likelihood, and each parameter's expected count."""
        return self.repeated_e_step(theta.size)(theta)

    def repeated_e_step(self, parameters: int) -> Callable[[Floats], tuple[float, Floats]]:
        """An `e_step` that keeps its workspace between calls, so threads cannot share it."""
        ops, index, ids, _ = self.arrays
        space = passes.workspace(ops, self._evidence, self._values, parameters, layout.BATCH_ROWS)

        def e_step(theta: Floats) -> tuple[float, Floats]:
            counts = np.empty_like(theta)
            return passes.e_step(ops, index, ids, self.rows.weights, theta, space, counts), counts

        return e_step

    def propagate(self, theta: Floats) -> tuple[dict[int, Evidence], Floats]:
        """The evidence from beneath each latent, up to scale, and each row's log-likelihood."""
        ops, index, ids, _ = self._layout(streams=False)
        theta = self.lift(theta, layout.FLOOR)
        work, scores = passes.messages(ops, index, ids, self._evidence, self._values, theta)
        products = ops[(ops[:, layout.KIND] == layout.PRODUCT) & (ops[:, layout.NODE] >= 0)]
        beneath = {}
        for op in products.tolist():
            start, patterns = op[layout.VALUES], op[layout.PATTERNS]
            values = work[start : start + patterns * width_of(op[layout.STATES])]
            node = self._links[op[layout.NODE]].node
            beneath[node] = Evidence(values.reshape(patterns, -1), ids[op[layout.SOURCE]])
        return beneath, scores
