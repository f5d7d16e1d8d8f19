"""Perturbations that split a latent which does the work of two.

One latent with nine states can stand for two with three. No single move of EAST undoes that, since
a new latent starts with as many states as the old one. Bridged islands leave such latents, so that
on a wide table columns would share a latent that should not.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.model import pairs
from latentree.model.regularity import closest_states, merge_matrix
from latentree.model.tree import NO_PARENT, Tree, normalise
from latentree.search.moves import linked
from latentree.search.perturb.perturbations import Perturbation

MAX_SHARED = 0.7  # with more of the states, the two sides would stay copies of each other


class _Cut(NamedTuple):
    sides: list[list[int]]
    ratio: float  # of the dependence between them to that within


def cleavings(tree: Tree, max_ratio: float) -> list[Perturbation]:
    """For each latent whose neighbours form two groups with little between them, largest first."""
    sites = sorted((n for n in tree.latents if tree.states[n] >= 4), key=lambda n: -tree.states[n])
    found = ((site, _bisect(tree, site)) for site in sites)
    return [
        Perturbation("cleave", partial(_cleave, cut), site)
        for site, cut in found
        if cut and cut.ratio < max_ratio
    ]


def halve(classes: Tree) -> Tree | None:
    """Latent classes as two latents, however much the two sides depend on each other."""
    cut = _bisect(classes, classes.root) if classes.states[classes.root] > 2 else None
    return _cleave(cut._replace(ratio=0), classes, classes.root, None) if cut else None


def own_columns(tree: Tree, site: int) -> list[int]:
    return [node for node in linked(tree, site) if node < tree.columns and tree.states[site] > 1]


def _bisect(tree: Tree, site: int) -> _Cut | None:
    """Its neighbours in two groups, by spectral bisection of their dependences, or none."""
    around = np.array(linked(tree, site))
    if len(around) < 4:
        return None
    tables = np.hstack([tree.conditional(site, node) for node in around])
    states, many = [tree.states[node] for node in around], 1e12  # rows, so chance plays no part
    strength = pairs.dependences(many * (tables.T * tree.marginal(site)) @ tables, states, states)
    strength, upper = np.maximum(strength, 1), np.triu_indices(len(around), 1)
    np.fill_diagonal(strength, 0)
    degree = np.sqrt(strength.sum(axis=0))
    vector = np.linalg.eigh(strength / np.outer(degree, degree))[1][:, -2]
    side = (vector * vector[0] < 0).astype(int)
    if np.bincount(side, minlength=2).min() < 2:
        return None
    kind = side[upper[0]] + side[upper[1]]
    first, between, second = np.bincount(kind, strength[upper]) / np.bincount(kind)
    return _Cut([around[side == n].tolist() for n in (0, 1)], between / min(first, second))


def coarsen(sizes: Floats, tables: list[Floats], states: int) -> Floats:
    """The [old state, new state] membership that keeps most of what these tables tell."""
    star, membership = Tree.star(sizes, tables), np.eye(len(sizes))
    while (now := membership.shape[1]) > states:
        step = merge_matrix(now, closest_states(star, star.root)[0])
        star, membership = star.regroup(star.root, step), membership @ step
    return membership


def _cleave(cut: _Cut, tree: Tree, site: int, _: object) -> Tree:
    """Unrelated sides get the square root of its states, and others more, as they share more."""
    tree, sides = tree.reroot(site), cut.sides
    sizes = tree.marginal(site)
    states = math.ceil(len(sizes) ** ((1 + min(cut.ratio, MAX_SHARED)) / 2) - 1 / 4)
    old, new = (coarsen(sizes, [tree.tables[node] for node in side], states) for side in sides)
    links = {
        site: (NO_PARENT, (sizes @ old)[None]),
        tree.unused_node: (site, normalise((old.T * sizes) @ new)),
    }
    for node in tree.children[site]:
        host, membership = (tree.unused_node, new) if node in sides[1] else (site, old)
        links[node] = host, normalise(membership.T * sizes) @ tree.tables[node]
    return tree.edit(site, links)
