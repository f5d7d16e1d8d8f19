"""Exact inference: what each row says about each latent, and across each edge."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from latentree.arrays import Floats
from latentree.model.inference.circuit import Circuit, Evidence, Link, flatten, links_of, theta_of
from latentree.model.inference.kernels import rowwise
from latentree.model.inference.kernels.layout import FLOOR
from latentree.model.inference.tilts import TiltedCircuit, latents_alone
from latentree.model.leaves.joint import possible_cells
from latentree.model.rows import Rows
from latentree.model.tree import NO_PARENT, Tree


def _unseen(states: int, rows: Rows) -> Evidence:
    """That of a node of which no row says anything."""
    values, _ = possible_cells(np.full((1, 1), states, np.uint8), [states])
    return Evidence(values, np.zeros(len(rows), np.uint32))


class Beliefs:
    """Messages and posteriors for one tree on one set of rows, computed as they are asked for.

    Arrays have one column per state, padded with zeros. Where the tree has a regression and the
    rows have predictors, all is given those.
    """

    def __init__(self, tree: Tree, rows: Rows) -> None:
        self.tree = tree
        self.rows = rows
        links = links_of(tree)
        if tree.regression and tree.regression.slopes and rows.predictors.size:
            tilts, tree = tree.regression.tilts(rows.predictors), tree.baseline
            circuit = TiltedCircuit(links, rows, tilts, np.arange(len(rows), dtype=np.uint32))
            self._upward, scores = circuit.propagate(theta_of(tree, links))
            links = [link for link in links if link.node >= tree.columns]
            scores -= latents_alone(links, rows.weights, tilts).propagate(theta_of(tree, links))[1]
        else:
            # Segments have nothing below them, once another latent is the root.
            bare = {n: _unseen(tree.states[n], rows) for n in tree.latents if not tree.children[n]}
            self._upward, scores = Circuit(links, rows, bare).propagate(theta_of(tree, links))
            self._upward |= bare
        self._prior = tree
        self.scores = scores + rows.offsets if rows.offsets.size else scores
        self._scales: dict[int, Floats] = {}
        top = self._upward[tree.root]
        self.every_row = top.ids
        prior = np.maximum(tree.marginal(tree.root), FLOOR)
        self._posteriors = {tree.root: rowwise.scale_and_normalise(top.values, prior)}
        self._branches: dict[tuple[int, int], Evidence] = {}
        self._messages: dict[tuple[int, int], Evidence] = {}
        self._tables: dict[tuple[int, int], Floats] = {}

    def table(self, given: int, node: int) -> Floats:
        """P(node | given) as the kernels need it."""
        if (given, node) not in self._tables:
            table = np.maximum(self._prior.statistics(given, node), FLOOR, order="C")
            self._tables[given, node] = table
        return self._tables[given, node]

    def posterior(self, latent: int) -> Floats:
        """P(latent | row), as [row, state]."""
        pending = []
        node = latent
        while node not in self._posteriors:
            pending.append(node)
            node = self.tree.parent[node]
        for child in reversed(pending):
            self._posteriors[child] = self.carry(self._posteriors[node], (node, child))
            node = child
        return self._posteriors[latent]

    def branch_likelihood(self, node: int, towards: int) -> Evidence:
        """The likelihood, up to scale, of the cells on `node`'s side of the edge, given `node`."""
        if (node, towards) not in self._branches:
            if joint := self.tree.joints.get(node):
                codes = self.rows.codes[list(joint.columns)]
                branch = Evidence(*possible_cells(codes, joint.cube.shape[1:]))
            elif node < self.tree.columns:
                branch = Evidence(*self.tree.distribution(node).evidence(self.rows.codes[node]))
            elif self.tree.parent[node] == towards:
                values, ids = self._upward[node]
                ones = np.ones(self.tree.states[node])
                branch = Evidence(rowwise.scale_and_normalise(values, ones), ids)
            else:
                rest = self.cavity(node, towards)
                inverse = 1 / np.maximum(self._prior.marginal(node), 1e-100)
                branch = Evidence(rowwise.scale_and_normalise(rest, inverse), self.every_row)
            self._branches[node, towards] = branch
        return self._branches[node, towards]

    def message(self, node: int, towards: int) -> Evidence:
        """The same likelihood, on the same scale, given `towards`. A pouch's is its lead's."""
        if node in self.tree.normals and (node, towards) not in self._messages:
            self._messages[node, towards] = self._density(node, towards)
        if (node, towards) not in self._messages:
            values, ids = self.branch_likelihood(node, towards)
            table = np.ascontiguousarray(self.table(towards, node).T)
            self._messages[node, towards] = Evidence(rowwise.matmul(values, table), ids)
        return self._messages[node, towards]

    def _density(self, lead: int, latent: int) -> Evidence:
        states = self.tree.states[latent]
        links = [Link(latent, NO_PARENT, states), Link.of(self.tree, lead, latent)]
        theta = flatten([np.ones((1, states)), self.tree.normals[lead].moments])
        beneath, scores = Circuit(links, self.rows).propagate(theta)
        self._scales[lead] = scores - np.log(beneath[latent].values.sum(axis=1))
        return beneath[latent]

    def log_scale(self, node: int) -> float:
        """What a unit's message leaves out of the log-likelihood, where it is a density."""
        if node not in self.tree.normals:
            return 0.0
        self.message(node, self.tree.parent[node])
        return float((self._scales[node] * self.rows.weights).sum())

    def cavity(self, latent: int, *neighbours: int) -> Floats:
        """The posterior of `latent` divided by the messages of these neighbours."""
        belief = self.posterior(latent)
        for neighbour in neighbours:
            belief = rowwise.divide_message(belief, *self.message(neighbour, latent))
        return belief

    def carry(self, belief: Floats, path: Sequence[int]) -> Floats:
        """Multiply each row's belief about a path's first latent by P(its last | first, row)."""
        for near, far in pairwise(path):
            branch, ids = self.branch_likelihood(far, near)
            message = self.message(far, near).values
            belief = rowwise.carry(belief, message, self.table(near, far), branch, ids)
        return belief
