"""Tables for a state that hardly ever answers a column, from the most similar states that do.

If no infant is rated for puberty, the likelihood says nothing of the infants' ratings, and EM
leaves whatever it started from. The youngest who were rated are a better guess.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.model.inference.beliefs import Beliefs
from latentree.model.information import latent_conditionals
from latentree.model.leaves.joint import Joint
from latentree.model.leaves.normal import Normal
from latentree.model.rows import Rows
from latentree.model.tree import Tree, normalise

# A state lacks answers if it has under so many, and under this share of those to be expected.
FEW, SELDOM = 5, 0.1
PRIOR_ROWS = 1, 1 / 4, 1 / 16, 1 / 64, 1 / 256  # the donors' weight: the first that is within...
BUDGET = 0.5  # ...this much log-likelihood
NEARNESS = 6  # a donor counts by this inverse power of its squared distance


class Lent(NamedTuple):
    tree: Tree
    columns: list[int]  # that some state lacks answers to
    cost: float  # in log-likelihood


class _Answers(NamedTuple):
    """By state of a latent, of the columns beyond one of its neighbours."""

    rows: Floats
    lack: Floats  # 1 where there are none, and down to 0 where there are enough


class _Loan(NamedTuple):
    latent: int
    nodes: tuple[int, ...]  # a neighbour, or those columns of a pouch that the same states lack
    answers: _Answers
    donors: Floats  # [state, donor]


def lend_tables(tree: Tree, rows: Rows) -> Lent:
    """Of a tree that was fitted to these rows. It stays as it is unless a state lacks answers."""
    if rows.answers.min() > rows.total - 1e-6:
        return Lent(tree, [], 0.0)
    loans = [own for node, each in _count(tree, rows).items() for own in _loans(tree, node, each)]
    if not loans:
        return Lent(tree, [], 0.0)
    best = _log_likelihood(tree, rows)
    for prior_rows in PRIOR_ROWS:
        lent = _granted(tree, loans, prior_rows)
        if (cost := best - _log_likelihood(lent, rows)) <= BUDGET:
            break
    columns = {n for own in loans for node in own.nodes for n in _branch(tree, own.latent, node)}
    return Lent(lent, sorted(columns), cost)


def _log_likelihood(tree: Tree, rows: Rows) -> float:
    return sum(float((Beliefs(tree, own).scores * own.weights).sum()) for own in rows.shards)


def _count(tree: Tree, rows: Rows) -> dict[int, dict[int, _Answers]]:
    """By latent and neighbour. What lies beyond a latent with one state tells nothing."""
    dividing = [n for n in tree.latents if tree.states[n] > 1]
    edges = [(n, own) for n in dividing for own in tree.neighbours[n] if tree.states[own] > 1]
    sizes = {n: np.zeros(tree.states[n]) for n in dividing}
    answers = {edge: np.zeros(tree.states[edge[0]]) for edge in edges}
    tops: dict[int, int] = {}
    for node in dividing:
        tops[node] = tops.get(tree.parent[node], node)
    for shard in rows.shards:
        beliefs, weights = Beliefs(tree, shard), {}
        below = {n: shard.codes[n] < shard.states[n] for n in range(tree.columns)}
        for node in reversed(dividing):
            below[node] = sum(
                (below.get(n, 0) for n in tree.children[node]), np.zeros(len(shard), "i4")
            )
        for node in dividing:
            weights[node] = beliefs.posterior(node)[:, : tree.states[node]] * shard.weights[:, None]
            sizes[node] += weights[node].sum(axis=0)
        for (node, other), total in answers.items():
            own = below[other] if tree.parent[other] == node else below[tops[node]] - below[node]
            total += (own > 0) @ weights[node]
    found: dict[int, dict[int, _Answers]] = {node: {} for node in dividing}
    for (node, other), total in answers.items():
        enough = np.minimum(FEW, SELDOM * sizes[node] * total.sum() / rows.total)
        found[node][other] = _Answers(total, (enough - total).clip(0) / (enough + 1e-300))
    return found


def _branch(tree: Tree, latent: int, neighbour: int) -> list[int]:
    nodes = [(latent, neighbour)]
    for last, node in nodes:
        if tree.states[node] > 1:
            nodes += [(node, own) for own in tree.neighbours.get(node, ()) if own != last]
    return [node for _, node in nodes if node < tree.columns]


def _loans(tree: Tree, latent: int, answers: dict[int, _Answers]) -> Iterator[_Loan]:
    """With predictors, the tables between latents are the regression's, and stay."""
    groups: dict[tuple[int, bytes], list[int]] = {}
    for node, own in answers.items():
        if own.lack.any() and (node < tree.columns or not tree.regression):
            groups.setdefault((tree.unit(node), (own.lack > 0).tobytes()), []).append(node)
    if not groups:
        return
    distances = _distances(tree, latent, answers)
    for nodes in groups.values():
        own = max((answers[node] for node in nodes), key=lambda each: each.rows.sum())
        worth = (own.lack == 0) * own.rows / (own.rows + FEW)
        apart = np.where(worth > 0, distances + 1e-9, np.inf)
        nearness = (apart.min(axis=1, keepdims=True) / apart) ** NEARNESS
        yield _Loan(latent, tuple(nodes), own, normalise(nearness * worth))


def _distances(tree: Tree, latent: int, answers: dict[int, _Answers]) -> Floats:
    """[state, state]: the mean square over the columns that both answer, or 1 if there are none.

    On a scale, it is how far answers must move among the ranks, which tells near from far even
    among states that do not overlap.
    """
    given, size = latent_conditionals(tree, latent), tree.states[latent]
    squares, counts = np.zeros((size, size)), np.zeros((size, size))
    for node, own in answers.items():
        both = np.outer(own.lack == 0, own.lack == 0)
        for column in _branch(tree, latent, node):
            table, steps = (
                given[tree.parent[column]] @ tree.tables[column],
                tree.family(column).steps,
            )
            shares = tree.marginal(column)[:steps]
            below = table[:, :steps].cumsum(axis=1)[:, :-1] * (shares[1:] + shares[:-1]) / 2
            places = np.hstack([below, table[:, steps:] / 4])
            squares += both * abs(places[:, None] - places).sum(axis=2) ** 2
            counts += both
    return np.where(counts > 0, squares / counts.clip(1), 1)


def _granted(tree: Tree, loans: list[_Loan], prior_rows: float) -> Tree:
    tables, normals, joints = dict(tree.tables), dict(tree.normals), dict(tree.joints)
    links = []
    for loan in loans:
        prior, node = prior_rows * loan.answers.lack, tree.unit(loan.nodes[0])
        shares = (prior / (prior + loan.answers.rows + 1e-300))[:, None]
        step = np.diag(1 - shares[:, 0]) + shares * loan.donors
        if node in normals:
            normals[node] = _normal(normals[node], loan, shares, step)
        elif node in joints:
            joints[node] = _joint(joints[node], loan, shares)
        elif node < tree.columns:
            tables[node] = step @ tables[node]
        else:
            links.append((loan.latent, node, step))
    tables = {node: table for node, table in tables.items() if node not in tree.lead}
    lent = Tree(tree.columns, tree.parent, tables, tree.families, normals.values(), joints.values())
    for latent, node, step in links:
        lent = lent.edit(latent, {node: (latent, step @ lent.conditional(latent, node))})
    return lent.reroot(tree.root).with_regression(tree.regression)


def _normal(leaf: Normal, loan: _Loan, shares: Floats, step: Floats) -> Normal:
    """The columns that a state answers keep their distribution, here and in a joint."""
    columns = leaf.pouch.columns
    if not leaf.pouch.varying:
        means = np.where(np.isin(columns, loan.nodes), step @ leaf.means, leaf.means)
        return Normal.of(leaf.pouch, means, leaf.covariances)
    lent = leaf.part(loan.nodes).mix(loan.donors)
    if rest := [column for column in columns if column not in loan.nodes]:
        lent = lent.join(leaf.part(rest))
    return Normal(leaf.pouch, leaf.moments + shares * (lent.moments - leaf.moments))


def _joint(joint: Joint, loan: _Loan, shares: Floats) -> Joint:
    axes = {1 + joint.columns.index(column) for column in loan.nodes}
    rest = tuple(set(range(1, joint.cube.ndim)) - axes)
    lent = np.tensordot(loan.donors, joint.cube.sum(axis=rest, keepdims=True), 1)
    cube = lent * joint.cube.sum(axis=tuple(axes), keepdims=True)
    return joint.with_table((1 - shares) * joint.table + shares * cube.reshape(joint.table.shape))
