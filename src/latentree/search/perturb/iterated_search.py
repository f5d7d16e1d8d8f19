"""Iterated local search: perturb a tree, run EAST near the damage, and keep what gains."""

from dataclasses import replace
from functools import partial

from latentree.model.inference.em import Fit
from latentree.search.context import Context, Purpose
from latentree.search.east import full_em, run_east, settled_in
from latentree.search.perturb.bridges import Bridges
from latentree.search.perturb.perturbations import Perturbation, random_perturbations
from latentree.search.perturb.splits import cleavings
from latentree.search.steps import Trajectory


def iterated_search(context: Context, best: Trajectory, number: int, budget: float) -> Trajectory:
    """Ends when the budget of work is spent, or too many perturbations in a row have failed.

    How many depends on the signs of a better tree: pairs of columns that this one leaves
    unexplained, latents that may be two, normal leaves that may be grouped otherwise, or a
    perturbation that has gained. The first in the order
    that gains is taken, so spare workers can try those after it.
    """
    if budget <= 0 or context.workers.stopped:
        return best
    settings, bridges = context.settings, Bridges(context)
    failures, turn, cleft, rate = 0, 0, set(), settings.patience_per_misfit
    signs = int(rate * bridges.misfit(best.fit.tree, settings.max_patience / rate))
    signs += len(cleavings(best.fit.tree, settings.cleave_ratio))
    if best.fit.tree.families:
        parts = len(best.fit.tree.normals) + len(best.fit.tree.latents)
        signs += settings.patience_per_part * max(parts - 2, 0)
    patience = min(settings.min_patience + signs, settings.max_patience)
    while failures < patience and budget > 0 and not context.workers.stopped:
        tree, order = best.fit.tree, context.rng(Purpose.PERTURBATION_ORDER, number, turn)
        splits = cleavings(tree, settings.cleave_ratio)
        splits = [own for own in splits if (own.site, tree.states[own.site]) not in cleft]
        queue = list(
            enumerate(splits + bridges.propose(tree) + random_perturbations(tree, order), turn)
        )
        if not queue:
            break
        task = partial(_perturb_and_search, best.fit, number)
        with context.imap(("tries", number, turn), task, queue, 50 * len(context.rows)) as ends:
            for (_, tried), end in zip(queue, ends, strict=False):
                bridges.mark_tried(tried)
                if tried in splits:
                    cleft.add((tried.site, tree.states[tried.site]))
                turn += 1
                if end and end.fit.rank > (
                    best.fit.is_sound,
                    best.fit.score + settings.same_optimum,
                ):
                    best = Trajectory(end.fit, best.steps + end.steps, best.work)
                    failures, patience, budget = 0, settings.max_patience, budget - end.work / 2
                    break
                budget -= 1 + (end.work if end else 0)
                failures += end is not None
                context.report(f"Shaking the tree: try {turn}", best.fit.bic, best.fit.tree)
                if failures >= patience or budget <= 0 or context.workers.stopped:
                    break
    return best


def _perturb_and_search(
    before: Fit, number: int, context: Context, item: tuple[int, Perturbation]
) -> Trajectory | None:
    turn, (name, change, site, _) = item
    tree = change(before.tree, site, context.rng(Purpose.PERTURBATION, number, turn))
    if tree is None or context.workers.stopped:
        return None
    start = Trajectory(before, []).then("shake", name + " at {}", full_em([tree], context), site)
    return run_east(
        replace(context, quiet=True), start, (number, turn), before.score, settled_in(before.tree)
    )
