"""The course of a search on a long or wide table."""

import dataclasses
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from latentree.model.tree import Tree
from latentree.runtime.threads import one_thread
from latentree.search import classes as lca
from latentree.search.context import Context, Purpose
from latentree.search.east import run_east
from latentree.search.large.distant import relocate_distant
from latentree.search.large.islands import bridged_islands
from latentree.search.large.sharded import repair_and_refit
from latentree.search.large.sweeps import Ledger, refine_regions
from latentree.search.perturb.iterated_search import iterated_search
from latentree.search.starts import ClassBaseline, class_baseline, multistart_east
from latentree.search.steps import Trajectory


def is_long(context: Context) -> bool:
    return len(context.rows) > context.settings.long_rows


def is_wide(context: Context) -> bool:
    return len(context.rows.states) > context.settings.wide_columns


def fits_whole(context: Context) -> bool:
    rows, settings = context.rows, context.settings
    return len(rows.states) <= settings.whole_columns and rows.codes.size <= settings.whole_cells


@one_thread()  # as in a spare process
def search_large(context: Context, earlier: Tree | None) -> tuple[Trajectory, ClassBaseline]:
    is_quick = is_long(context) or not fits_whole(context)
    scan = lca.sampled_classes if is_quick else lca.greedy_class_scan
    jobs: list[Callable[[], Any]] = [
        partial(_search_tree, context, earlier),
        partial(context.checkpointed, "classes", scan, dataclasses.replace(context, quiet=True)),
    ]
    best, classes = context.workers.map(operator.call, jobs)
    if is_quick:
        fits = context.checkpointed("baseline", lca.carry_classes, context, classes, best.fit.score)
        baseline = ClassBaseline(fits, brief=True)
    else:
        baseline = class_baseline(context, classes, best.fit.score)
    if baseline.fits[0].score > best.fit.score:
        best = _refine(context.subscope("from classes"), baseline.as_start())
    return best, baseline


def _search_tree(context: Context, earlier: Tree | None) -> Trajectory:
    if earlier is None:
        return _search_long(context) if is_long(context) else _search_wide(context)
    fit = context.checkpointed("earlier", repair_and_refit, earlier, context)
    return _refine(context, Trajectory.start(fit, "a checkpoint's best tree"))


def _search_wide(context: Context) -> Trajectory:
    context.expect_parts()
    fit = context.checkpointed("bridged", bridged_islands, context)
    best = Trajectory.start(fit, "bridged islands")
    return _refine(context, context.checkpointed("distant", relocate_distant, context, best))


def _search_long(context: Context) -> Trajectory:
    """Search a sample, and carry its tree to ever larger ones, up to all the rows.

    Once more rows have changed little, it goes straight to all of them.
    """
    settings = context.settings
    share = min(settings.first_sample / context.rows.total, 1)
    first = on_sample(context, share)
    best = _search_wide(first) if is_wide(context) else multistart_east(first)[0]
    is_settled = False
    while share < 1:
        share *= settings.sample_growth
        share = 1 if is_settled or 2 * share > 1 else share
        own = context if share == 1 else on_sample(context, share)
        fit = own.checkpointed("carried", repair_and_refit, best.fit.tree, own)
        carried = best.then("more rows", f"{own.rows.total:,.0f}", fit)
        best = _refine(own, carried, is_carried=True)
        is_settled = _is_settled(own, carried, best)
    return best


def _is_settled(context: Context, before: Trajectory, after: Trajectory) -> bool:
    gain = after.fit.score - before.fit.score
    return gain < context.settings.settled_gain * context.rows.bic_penalty


def on_sample(context: Context, share: float) -> Context:
    rows = context.rows.subsample(share, context.rng(Purpose.SAMPLE))
    own = context.subsearch(rows, Purpose.SAMPLE, round(rows.total))
    return dataclasses.replace(own, quiet=context.quiet, sample_name=f"On {rows.total:,.0f} rows")


def _refine(context: Context, best: Trajectory, is_carried: bool = False) -> Trajectory:
    """Search region by region, then across the regions, and then again with perturbations.

    A tree that `is_carried` from a sample has withstood those there, so it is spared a round of
    them unless it gains much here.
    """
    settings, start = context.settings.hasty(), best
    context = dataclasses.replace(context, settings=settings)
    ledger = Ledger(is_calm=is_carried)
    if len(context.rows.states) > settings.whole_columns:
        ledger.budget = settings.round_work * (1 + settings.region_rounds)
    for turn in range(1 + settings.region_rounds):
        if is_carried and turn == 1 and _is_settled(context, start, best):
            continue
        own, before = context.subscope(("round", turn)), best
        ledger.searched.clear()
        best = refine_regions(own, best, turn > 0, ledger)
        for number in range(0 if is_long(context) else settings.distant_rounds):
            if turn and best is before:  # they have been tried on this very tree
                break
            moved = own.checkpointed(("distant", number), relocate_distant, own, best)
            ledger.charge(best.fit.tree, context.rows, passes=3)
            if moved.fit.score <= best.fit.score:
                break
            best = refine_regions(own.subscope(number), moved, False, ledger)
            if ledger.spent >= ledger.budget:
                break
    if fits_whole(context):
        best = context.checkpointed("whole", partial(run_east, settled={}), context, best, (0,))
    if fits_whole(context) and context.rows.codes.size <= settings.perturbed_cells:
        budget = settings.perturbation_work * best.work / 3
        best = context.checkpointed("perturbed", iterated_search, context, best, 0, budget)
    return best
