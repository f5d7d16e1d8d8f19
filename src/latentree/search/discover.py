"""The whole search. The table's shape picks its course."""

import dataclasses
from collections.abc import Hashable
from typing import NamedTuple

from latentree.model.inference.em import FINAL, Fit
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.search import classes as lca
from latentree.search.context import Context, Purpose
from latentree.search.east import FULL_EM
from latentree.search.large.distant import relocated
from latentree.search.large.islands import bridged_islands
from latentree.search.large.regions import refined
from latentree.search.large.sharded import fit_tables, resettle
from latentree.search.perturb.iterated_search import shaken
from latentree.search.scoring.candidates import Method
from latentree.search.starts import east, from_several_starts, rivals
from latentree.search.steps import Route, Step, record, started

WIDE = 48  # more columns than this start from islands
LONG, FIRST_SAMPLE, GROWTH = 30_000, 12_000, 5  # more distinct rows than LONG start on a sample
# EAST sees a whole tree at once up to this many columns and cells. Past them it sees only regions.
WHOLE_COLUMNS, WHOLE_CELLS = 128, 2_000_000
DISTANT_ROUNDS = 3


class Discovery(NamedTuple):
    fit: Fit
    steps: list[Step]
    classes: list[Fit]  # latent class models, best first
    brief: bool  # whether those had only a brief search


def discover(context: Context, method: Method, earlier: Tree | None = None) -> Discovery:
    """The result is never worse than the latent class models that come with it."""
    rows = context.rows
    if earlier is None and len(rows) <= LONG and len(rows.states) <= WIDE:
        route, classes, brief = from_several_starts(context, method)
    else:
        course = _long if len(rows) > LONG else _wide
        route = _resumed(context, method, earlier) if earlier else course(context, method)
        if len(rows) > LONG or not _fits_whole(rows):
            classes, brief = context.checkpointed("classes", lca.glance, context), True
        else:
            rough = context.checkpointed("classes", lca.rough_classes, context)
            classes, brief = rivals(context, rough, route.fit)
        if classes[0].score > route.fit.score:
            start = started(classes[0], "the best latent class model")
            route = _improved(context.within("from classes"), method, start)
    context.report("Finishing", route.fit.bic)
    return Discovery(fit_tables(route.fit.tree, context, FINAL), route.steps, classes, brief)


def _fits_whole(rows: Rows) -> bool:
    return len(rows.states) <= WHOLE_COLUMNS and rows.codes.size <= WHOLE_CELLS


def _resumed(context: Context, method: Method, earlier: Tree) -> Route:
    """From the best tree in a checkpoint that another version wrote."""
    fit = context.checkpointed("earlier", resettle, earlier, context, FULL_EM)
    return _improved(context, method, started(fit, "a checkpoint's best tree"))


def _wide(context: Context, method: Method) -> Route:
    start = started(context.checkpointed("bridged", bridged_islands, context), "bridged islands")
    return _improved(context, method, start)


def _improved(context: Context, method: Method, route: Route) -> Route:
    """Search region by region, then across the regions, and then again with shakes."""
    rows = context.rows
    for turn in range(1 + context.level.rounds):
        own, searched = context.within(("round", turn)), set[Hashable]()
        route = refined(own, method, route, turn > 0, searched)
        for number in range(DISTANT_ROUNDS if len(rows) <= LONG else 0):
            moved = own.checkpointed(("distant", number), relocated, own, method, route)
            if moved.fit.score <= route.fit.score:
                break
            route = refined(own.within(number), method, moved, False, searched)
    if _fits_whole(rows):
        route = context.checkpointed("whole", east, context, method, route, 0)
        budget = context.level.times * route.work / 3
        route = context.checkpointed("shaken", shaken, context, method, route, 0, budget)
    return route


def _long(context: Context, method: Method) -> Route:
    """Search a sample, and carry its tree to ever larger ones, up to all the rows."""
    share = min(FIRST_SAMPLE / context.rows.total, 1)
    first = _sample(context, share)
    wide = len(context.rows.states) > WIDE
    route = _wide(first, method) if wide else from_several_starts(first, method).route
    while share < 1:
        share = 1 if 2 * share * GROWTH > 1 else share * GROWTH
        own = context if share == 1 else _sample(context, share)
        fit = own.checkpointed("carried", resettle, route.fit.tree, own, FULL_EM)
        step = record("more rows", f"{own.rows.total:,.0f}", fit.tree, (), fit)
        route = _improved(own, method, Route(fit, [*route.steps, step]))
    return route


def _sample(context: Context, share: float) -> Context:
    rows = context.rows.subsample(share, context.rng(Purpose.SAMPLE))
    own = context.on(rows, Purpose.SAMPLE, round(rows.total))
    return dataclasses.replace(own, quiet=context.quiet, aside=f"On {rows.total:,.0f} rows")
