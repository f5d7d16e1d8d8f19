"""EM on a large table, with each E step summed over shards of its rows in a fixed order."""

from functools import partial

import numpy as np

from latentree.arrays import Floats
from latentree.model.inference.circuit import Circuit, Stopping, links_of, tree_of
from latentree.model.inference.em import Fit, lift_tables, optimise, refit
from latentree.model.regularity import regularise
from latentree.model.tree import Tree
from latentree.search.context import Context

USUAL_PARAMETERS = 100  # for which tolerances are set
MIN_GAIN = 1e-6  # a parameter: each is then within about a hundredth of its standard error


def repair_and_refit(
    tree: Tree, context: Context, to_beat: float = -np.inf, stopping: Stopping | None = None
) -> Fit:
    """Repair a tree that was put together or fitted elsewhere, and run EM on these rows."""
    rows, tree, stopping = context.rows, regularise(tree), stopping or context.settings.full_em
    tree = tree.reroot(tree.centre(tree.root, rows.entropies))
    return fit_tables(lift_tables(tree, rows), context, stopping, to_beat)


def fit_tables(tree: Tree, context: Context, stopping: Stopping, to_beat: float = -np.inf) -> Fit:
    """EM from the tree's own tables. It may give up once its score cannot reach `to_beat`."""
    if tree.columns > context.settings.wide_columns:
        stopping = _for_size(stopping, tree.n_parameters)
    if len(context.rows.shards) == 1:
        return refit(tree, context.rows, stopping, context.workers.stop, to_beat)
    links, rows = links_of(tree), context.rows
    on_shards = context.on_shards(partial(Circuit, links), Circuit.e_step)

    def e_step(theta: Floats) -> tuple[float, Floats]:
        log_likelihoods, counts = zip(*on_shards(theta), strict=True)
        return float(sum(log_likelihoods)), np.sum(counts, axis=0)

    goal = to_beat + tree.n_parameters * rows.bic_penalty - rows.offset
    best = optimise(tree, rows, e_step, stopping, context.workers.stop, goal)
    return Fit.of(tree_of(best.theta, links, tree), best, rows)


def _for_size(stopping: Stopping, parameters: int) -> Stopping:
    """What EM has still to gain is a sum over the parameters, so its bound grows with them."""
    each = max(stopping.tolerance / USUAL_PARAMETERS, MIN_GAIN)
    return stopping._replace(tolerance=max(stopping.tolerance, each * parameters))
