"""EAST on a whole tree, from several starts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from latentree.search import classes as lca
from latentree.search.candidates import Method
from latentree.search.context import Context, Purpose
from latentree.search.east import FULL_EM, SAME, Search, settle
from latentree.search.shaking import shaken
from latentree.search.steps import Route, started
from latentree.tree.em import Fit, Fitter

FIRST_STARTS = 4  # for the tables of the tree with one two-state latent
CONTENDING = 0.5  # a start stays in the running within this share of a latent class's price


def from_two_starts(context: Context, method: Method) -> tuple[Route, list[Fit]]:
    """From one two-state latent, and from the best latent classes, which are returned too."""
    jobs: list[Callable[[Context], Any]] = [
        partial(from_two_states, method=method),
        lca.scan_classes,
    ]
    first, classes = context.spread("openings", call, jobs, 50 * len(context.rows))
    margin = CONTENDING * lca.class_price(context.rows)
    if classes[0].score > first.fit.score - margin:
        classes = context.kept("classes", lca.confirm_classes, context, classes)
    start = started(classes[0], "the best latent class model")
    second = context.kept("second", east, context, method, start, 1, first.fit.score)
    routes = sorted([first, second], key=lambda route: -route.fit.score)
    if not SAME < routes[0].fit.score - routes[1].fit.score < margin:
        del routes[1]
    budget = context.level.budget(first.work, len(routes))
    ends = [
        context.kept(("shaken", number), shaken, context, method, route, number, budget)
        for number, route in enumerate(routes)
    ]
    return max(ends, key=lambda route: route.fit.score), classes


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
