"""Keep a tree's groups of columns, and search afresh for how they are related.

EAST lays down the centre of a tree first, while it still stands for the strongest few columns.
Where many groups then come to hang on it, no small change undoes that.
"""

from dataclasses import replace

import numpy as np

from latentree.model.tree import NO_PARENT, Tree, normalise
from latentree.search.context import Context, Purpose
from latentree.search.east import full_em, run_east
from latentree.search.moves import linked_latents
from latentree.search.perturb.splits import own_columns
from latentree.search.steps import Trajectory

MIN_GROUPS = 10  # fewer have so few arrangements that perturbations find the best sooner


def regrow(context: Context, best: Trajectory) -> Trajectory:
    """The best tree of all, with the work of the regrowths alone.

    One more than the settings ask for follows if the last has lost, or has found more groups.
    """
    settings, last, work = context.settings, best, 0.0
    # Whole groups move between latents that know little of them yet.
    context = replace(context, settings=replace(settings, target_share=settings.relocation_share))
    for turn in range(1, settings.regrowths + 2):
        tree, rng = last.fit.tree, context.rng(Purpose.RESTART, 0, turn)
        groups, most = _groups(tree), max(len(linked_latents(tree, n)) for n in tree.latents)
        if len(groups) < MIN_GROUPS or most < settings.regrowth_branches or context.workers.stopped:
            break
        starts = [_under_one_latent(tree, groups, rng) for _ in range(settings.two_class_starts)]
        start = last.then("shake", "regrow above the groups of columns", full_em(starts, context))
        last = run_east(context, start, (5, turn))
        work, gain = work + last.work, last.fit.score - best.fit.score
        best = last if gain > settings.same_optimum else best
        is_settled = gain > -settings.same_optimum and len(_groups(last.fit.tree)) <= len(groups)
        if is_settled and turn >= settings.regrowths:
            break
    return best._replace(work=work)


def _groups(tree: Tree) -> list[int]:
    """The latents that have several columns."""
    return [site for site in tree.latents if len(own_columns(tree, site)) > 1]


def _under_one_latent(tree: Tree, groups: list[int], rng: np.random.Generator) -> Tree:
    """These latents and all other columns, at random beneath a new latent with two states."""
    centre = tree.unused_node
    links = {centre: (NO_PARENT, np.full((1, 2), 0.5))}
    for node in groups + [n for n in range(tree.columns) if tree.parent[n] not in groups]:
        table = tree.marginal(node) * rng.exponential(size=(2, tree.states[node]))
        links[node] = centre, normalise(table)
    return tree.edit(tree.root, links, [site for site in tree.latents if site not in groups])
