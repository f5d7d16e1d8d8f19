"""EM on a large table, with each E step summed over shards of its rows in a fixed order."""

from functools import partial

import numpy as np

from latentree.arrays import Floats
from latentree.model.inference.circuit import Circuit, Stopping, links_of, unflatten
from latentree.model.inference.em import Fit, floor_probabilities, optimise, refit
from latentree.model.regularity import regularise
from latentree.model.tree import Tree
from latentree.search.context import Context


def repair_and_refit(
    tree: Tree, context: Context, to_beat: float = -np.inf, stopping: Stopping | None = None
) -> Fit:
    """Repair a tree that was put together or fitted elsewhere, and run EM on these rows."""
    rows, tree, stopping = context.rows, regularise(tree), stopping or context.settings.full_em
    tree = tree.reroot(tree.centre(tree.root, rows.entropies))
    floored = {node: floor_probabilities(table, rows) for node, table in tree.tables.items()}
    return fit_tables(Tree(tree.columns, tree.parent, floored), context, stopping, to_beat)


def fit_tables(tree: Tree, context: Context, stopping: Stopping, to_beat: float = -np.inf) -> Fit:
    """EM from the tree's own tables. It may give up once its score cannot reach `to_beat`."""
    if len(context.rows.shards) == 1:
        return refit(tree, context.rows, stopping, context.workers.stop, to_beat)
    links, penalty = links_of(tree), tree.n_parameters * context.rows.bic_penalty
    on_shards = context.on_shards(partial(Circuit, links), Circuit.e_step)

    def e_step(theta: Floats) -> tuple[float, Floats]:
        log_likelihoods, counts = zip(*on_shards(theta), strict=True)
        return float(sum(log_likelihoods)), np.sum(counts, axis=0)

    best = optimise(tree, e_step, stopping, context.workers.stop, to_beat + penalty)
    fitted = Tree(tree.columns, tree.parent, unflatten(best.theta, links))
    return Fit(fitted, best.log_likelihood, best.log_likelihood - penalty, best.converged)
