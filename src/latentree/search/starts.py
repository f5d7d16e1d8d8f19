"""EAST on a whole tree, from several starts."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from latentree.model.inference.em import Fit, Fitter
from latentree.search import classes as lca
from latentree.search.context import Context, Purpose
from latentree.search.east import FULL_EM, SAME, Search, settle
from latentree.search.large.islands import bridged_islands
from latentree.search.perturb.iterated_search import shaken
from latentree.search.scoring.candidates import Method
from latentree.search.settings import LEVELS
from latentree.search.steps import Route, started

FIRST_STARTS = 4  # for the tables of the tree with one two-state latent
# These three are leads of the tree, in units of what one latent class costs.
CONTENDING = 0.5  # within this, a start stays in the running
CLOSE = 2.5  # within this, a brief search of latent classes gives way to a full one
HOPELESS = 4  # beyond this, latent classes are no start


class Outcome(NamedTuple):
    route: Route
    classes: list[Fit]  # latent class models, best first
    brief: bool  # whether those had only a brief search


def from_several_starts(context: Context, method: Method) -> Outcome:
    """From one two-state latent, from the best latent classes, and at more effort from others."""
    jobs: list[Callable[[Context], Any]] = [
        partial(from_two_states, method=method),
        lca.rough_classes,
    ]
    first, rough = context.map("openings", call, jobs, 50 * len(context.rows))
    budget = context.level.budget(first.work)
    ends = [context.checkpointed(("shaken", 0), shaken, context, method, first, 0, budget)]
    classes, brief = rivals(context, rough, ends[0].fit)
    best, price = ends[0].fit.score, lca.class_price(context.rows)
    second = started(classes[0], "the best latent class model")
    if second.fit.score > best - HOPELESS * price:
        second = context.checkpointed("second", east, context, method, second, 1, best)
        is_new = all(abs(second.fit.score - own) > SAME for own in (first.fit.score, best))
        if is_new and second.fit.score > best - CONTENDING * price:
            share = budget if second.fit.score > best else budget / 2
            second = context.checkpointed(("shaken", 1), shaken, context, method, second, 1, share)
        ends.append(second)
    if context.level.restarts:
        restart = partial(_restarted, method=method)
        third = min(context.map("restarts", restart, range(context.level.restarts)), key=_loss)
        ends.append(context.checkpointed(("shaken", 2), shaken, context, method, third, 2, budget))
    return Outcome(min(ends, key=_loss), classes, brief)


def rivals(context: Context, rough: list[Fit], tree: Fit) -> tuple[list[Fit], bool]:
    """Latent classes get the more search, the nearer they come. Says if theirs stayed brief."""
    price = lca.class_price(context.rows)
    if rough[0].score < tree.score - CLOSE * price and not context.level.restarts:
        return rough, True
    classes = context.checkpointed("scan", lca.scan_classes, context, rough)
    if classes[0].score > tree.score - CONTENDING * price:
        classes = context.checkpointed("confirmed", lca.confirm_classes, context, classes)
    return classes, False


def _loss(route: Route) -> float:
    return -route.fit.score


def _restarted(context: Context, number: int, method: Method) -> Route:
    """A search at normal effort with other random numbers. The first starts from islands."""
    own = context.on(context.rows, Purpose.RESTART, number)
    own = dataclasses.replace(own, level=LEVELS["normal"])
    if number == 0:
        route = east(own, method, started(bridged_islands(own), "bridged islands"), 0)
    else:
        route = from_two_states(own, method)
    return shaken(own, method, route, 0, own.level.budget(route.work))


def call(context: Context, job: Callable[[Context], Any]) -> Any:
    """For spreading tasks of different kinds."""
    return job(context)


def from_two_states(context: Context, method: Method) -> Route:
    rows, rng = context.rows, context.rng(Purpose.FIRST_START)
    starts = np.array([lca.random_start(rows, 2, rng) for _ in range(FIRST_STARTS)])
    fit = Fitter(lca.independent(rows, 2), rows).fit(starts, FULL_EM, context.workers.stop)
    start = started(settle([fit.tree], context), "one latent with two states")
    return east(context, method, start, 0)


def east(
    context: Context, method: Method, route: Route, number: int, rival: float = -np.inf
) -> Route:
    steps, search = list(route.steps), Search(route.fit, context, method, (number,), rival=rival)
    context.report("Searching", route.fit.bic)
    for step in search.run():
        steps.append(step)
        context.report(f"Searching: step {len(steps) - 1}", step.bic)
    return Route(search.fit, steps, search.work)
