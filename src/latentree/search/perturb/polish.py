"""Changes that need only EM to judge them, and that EAST's one move at a time cannot make."""

from itertools import islice

import numpy as np

from latentree.model.inference.em import Fit
from latentree.model.regularity import closest_states, merge_matrix
from latentree.model.tree import Tree, normalise
from latentree.search.context import Context, Purpose
from latentree.search.east import full_em, run_east
from latentree.search.moves import linked_latents
from latentree.search.perturb.splits import coarsen, own_columns
from latentree.search.scoring.patches import split_state
from latentree.search.steps import Trajectory

BLUR = 0.2  # the noise's share of a table
STARTS = 4  # of a merger, and of a split
MAX_RESPLITS = 10  # of one latent, or one with dozens of states takes as long as the search


def polish(context: Context, best: Trajectory) -> Trajectory:
    """Split and merge the states of large latents, and release latents from their columns."""
    settings, rng, start = context.settings, context.rng(Purpose.PERTURBATION), best.fit
    tree = start.tree
    tries = [("release", _release, site) for site in tree.latents if _is_held(tree, site)]
    for site in tree.latents:
        spare = tree.states[site] - settings.plain_states
        tries += [("resplit", _resplit, site)] * min(2 * spare, MAX_RESPLITS)
    for name, change, site in tries:
        if context.workers.stopped or site not in best.fit.tree.states:
            continue
        fit = change(context, best.fit, site, rng)
        if fit.score > best.fit.score + settings.same_optimum:
            best = best.then("shake", name + " at {}", fit, site)
        context.report("Merging and splitting states", best.fit.bic)
    is_changed = best.fit.score > start.score + context.rows.bic_penalty
    return run_east(context, best, (4,)) if is_changed else best


def _resplit(context: Context, fit: Fit, site: int, rng: np.random.Generator) -> Fit:
    """Merge two near states, and unless that gains, split one (after Ueda and others 2000)."""
    tree = fit.tree.reroot(site)
    if (states := tree.states[site]) < 3:
        return fit
    pairs = closest_states(tree, site)[:states]
    merged = (tree.regroup(site, merge_matrix(states, pairs[n])) for n in rng.permutation(states))
    fewer = full_em([_blur(own, rng) for own in islice(merged, STARTS)], context)
    if fewer.score > fit.score or site not in fewer.tree.states:
        return fewer
    splits = split_state(fewer.tree, site, rng, STARTS)
    return full_em(splits.trees(fewer.tree), context, fit.score)


def _blur(tree: Tree, rng: np.random.Generator) -> Tree:
    """With noise in the tables beneath the root, whose zeros would keep EM where it was."""
    links = {}
    for node in tree.children[tree.root]:
        table = tree.tables[node]
        noise = normalise(tree.marginal(node) * rng.exponential(size=table.shape))
        links[node] = tree.root, (1 - BLUR) * table + BLUR * noise
    return tree.edit(tree.root, links)


def _is_held(tree: Tree, site: int) -> bool:
    return len(own_columns(tree, site)) > 1 and len(linked_latents(tree, site)) > 1


def _release(context: Context, fit: Fit, site: int, rng: np.random.Generator) -> Fit:
    """Give its columns a small latent of their own. Two that nearly agree fix a latent's states,
    which then cannot follow what its other neighbours share.
    """
    if not _is_held(fit.tree, site):
        return fit
    tree = fit.tree.reroot(site)
    columns, sizes, new = own_columns(tree, site), tree.marginal(site), tree.unused_node
    tables = [tree.tables[column] for column in columns]
    membership = coarsen(sizes, tables, min(tree.states[column] for column in columns))
    links = {new: (site, membership)}
    links |= {n: (new, normalise(membership.T * sizes) @ tree.tables[n]) for n in columns}
    released = tree.edit(site, links)
    return full_em([_blur(released, rng) for _ in range(2)], context, fit.score)
