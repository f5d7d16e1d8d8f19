"""Give a tree's columns their leaves: carry it over from a pilot search, and choose families."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.circuit import Circuit, fit_table, links_of, theta_of, unflatten
from latentree.model.inference.kernels.layout import MIN_VARIANCE
from latentree.model.leaves.family import FIXED, FREE, NOMINAL, NORMAL, Family
from latentree.model.leaves.joint import independent_joints
from latentree.model.leaves.normal import Normal, Pouch
from latentree.model.rows import Rows
from latentree.model.tree import Tree, normalise


class Guide(NamedTuple):
    """A first tree, and the same rows in the same order as it holds them."""

    tree: Tree
    rows: Rows


def first_pouches(rows: Rows) -> list[Pouch]:
    """Those that the rows' families ask for."""
    normal = [(n, family) for n, family in enumerate(rows.families) if family.kind == NORMAL]
    pouches = [Pouch((n,), family.spread) for n, family in normal if not family.joint]
    for number in sorted({family.joint for _, family in normal if family.joint}):
        joint = tuple(n for n, family in normal if family.joint == number)
        pouches.append(Pouch(joint, rows.families[joint[0]].spread))
    return pouches


def pilot_rows(rows: Rows, most: int) -> Rows:
    """The same rows in the same order, all nominal, and ordered ones in at `most` so many steps."""
    codes, states = rows.codes.copy(), list(rows.states)
    for column, family in enumerate(rows.families):
        if (steps := family.ordered_steps) > most:
            shares = normalise(rows.frequencies[column][:steps])
            middles = np.minimum((shares.cumsum() - shares / 2) * most, most - 1).astype(int)
            groups = np.unique(middles, return_inverse=True)[1]
            others = groups.max() + 1 + np.arange(states[column] - steps + 1)
            codes[column] = np.concatenate([groups, others]).astype(np.uint8)[codes[column]]
            states[column] = int(others[-1])
    return Rows(codes, rows.weights, tuple(states))


def with_fitted_leaves(tree: Tree, posteriors: Mapping[int, Floats], rows: Rows) -> Tree:
    """The tree's latents, over the leaves of the rows' families that their posteriors imply.

    It keeps its pouches, as far as their columns are normal.
    """
    kept = [
        leaf.pouch
        for leaf in tree.normals.values()
        if all(rows.families[node].kind == NORMAL for node in leaf.pouch.columns)
    ]
    held = {node for pouch in kept for node in pouch.columns}

    def weights(column: int) -> Floats:
        latent = tree.parent[column]
        return posteriors[latent][:, : tree.states[latent]] * rows.weights[:, None]

    normals = [
        Normal.fit(pouch, weights(pouch.columns[0]), rows.values_of(pouch.columns))
        for pouch in kept + [own for own in first_pouches(rows) if own.columns[0] not in held]
    ]
    tables = {latent: tree.tables[latent] for latent in tree.latents}
    for column, family in enumerate(rows.families or [FREE] * tree.columns):
        if family.kind != NORMAL:
            counts = answer_counts(rows, column, weights(column))
            tables[column] = normalise(counts + 1e-3 * rows.frequencies[column])
    joints = independent_joints(rows.families, tables)
    return Tree(tree.columns, tree.parent, tables, rows.families, normals, joints)


def answer_counts(rows: Rows, column: int, weights: Floats) -> Floats:
    """[state, answer], from [row, state]."""
    answers = rows.states[column]
    return np.array([np.bincount(rows.codes[column], own, answers + 1)[:-1] for own in weights.T])


def carry(guide: Guide, rows: Rows) -> Tree:
    """Its tree, with the leaves of these rows."""
    tree, beliefs = guide.tree, Beliefs(*guide)
    hosts = {tree.parent[column] for column in range(tree.columns)}
    return with_fitted_leaves(tree, {latent: beliefs.posterior(latent) for latent in hosts}, rows)


def choose_families(tree: Tree, rows: Rows) -> Tree:
    """With each leaf's best family by BIC, on the data as the tree completes them.

    It is the tree itself where none changes.
    """
    links = links_of(tree)
    theta = Circuit(links, rows[:1]).lift(theta_of(tree, links), 1e-12)
    counts = unflatten(
        np.sum([Circuit(links, own).e_step(theta)[1] for own in rows.shards], 0), links
    )
    families, tables = list(tree.families), dict(tree.tables)
    for column, family in enumerate(tree.families):
        is_open = family.kind != NORMAL and family.freedom != FIXED and not family.partners
        if is_open and len(counts[column]) > 1:
            families[column], table, _ = best_family(family, counts[column], rows.bic_penalty)
            tables[column] = tables[column] if families[column] == family else table
    normals = [
        leaf if tree.families[lead].freedom == FIXED else _best_spread(leaf, counts[lead], rows)
        for lead, leaf in tree.normals.items()
    ]
    if tuple(families) == tree.families and normals == list(tree.normals.values()):
        return tree
    return tree.like(tree.parent, tables).with_leaves(tuple(families), normals)


def best_family(family: Family, counts: Floats, penalty: float) -> tuple[Family, Floats, float]:
    """Among its alternatives, for [state, answer] counts, with its table and its score."""
    scored = []
    for own in family.alternatives():
        table = normalise(counts) if own.kind == NOMINAL else fit_table(own, counts)
        value = float((counts * np.log(table + 1e-300)).sum())
        scored.append((own, table, value - own.parameters(*counts.shape) * penalty))
    return max(scored, key=lambda option: round(option[2], 6))


def _best_spread(leaf: Normal, counts: Floats, rows: Rows) -> Normal:
    """With one covariance or one for each state. `counts` are of deviations from its means."""
    sizes, (columns, varying) = counts[:, 0] + 1e-9, leaf.pouch
    own = Normal(leaf.pouch, counts / sizes[:, None]).covariances + MIN_VARIANCE * np.eye(
        len(columns)
    )
    pooled = np.average(own, 0, sizes)
    gain = sizes @ (np.linalg.slogdet(pooled)[1] - np.linalg.slogdet(own)[1]) / 2
    cost = Pouch(columns).parameters(len(sizes)) - Pouch(columns, False).parameters(len(sizes))
    if not cost or (gain > cost * rows.bic_penalty) == varying:
        return leaf
    return Normal.of(
        Pouch(columns, not varying), leaf.means, own * (not varying) + pooled * varying
    )


def equalise(tree: Tree) -> Tree:
    """With one covariance for all the states of each normal leaf, or itself if that is so."""
    normals = dict(tree.normals)
    for lead, leaf in tree.normals.items():
        if leaf.pouch.varying and tree.families[lead].freedom != FIXED:
            pooled = np.average(leaf.covariances, 0, tree.marginal(tree.parent[lead]))
            normals[lead] = Normal.of(Pouch(leaf.pouch.columns, False), leaf.means, pooled)
    if normals == tree.normals:
        return tree
    return tree.with_leaves(tree.families, list(normals.values()))


def with_families_of(tree: Tree, rows: Rows) -> Rows:
    """The rows, for searches that should start from the tree's families."""
    spread = {n: tree.normals[lead].pouch.varying for n, lead in tree.lead.items()}
    own = (
        family._replace(spread=spread.get(n, family.spread))
        for n, family in enumerate(tree.families)
    )
    return replace(rows, families=tuple(own))
