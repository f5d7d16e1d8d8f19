"""The whole search: EAST from several starts, then shakes of the best trees."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from latentree.search import classes as lca
from latentree.search.bridges import Bridges
from latentree.search.candidates import Method
from latentree.search.context import Context, Purpose
from latentree.search.east import FULL_EM, SAME, Search, settle
from latentree.search.shakes import Shake, shakes_for
from latentree.search.steps import Step, record
from latentree.tree.em import FINAL, Fit, Fitter, refit

FIRST_STARTS = 4  # for the tables of the tree with one two-state latent
BATCH = 2  # shakes tried at once; fixed, so that the thread count changes nothing
PATIENCE = 20  # shakes in a row that may fail
# Shakes may do three times the work of the first search: on small tables at least LEAST_WORK, and
# on large ones at most EXTRA_WORK more than that search.
LEAST_WORK, EXTRA_WORK = 1_500, 6_000
CONTENDING = 0.5  # a start stays in the running within this share of a latent class's price


class Route(NamedTuple):
    fit: Fit
    steps: list[Step]  # from the start that led to it
    work: float = 0


class Discovery(NamedTuple):
    fit: Fit
    steps: list[Step]
    classes: list[Fit]  # latent class models, best first


def discover(context: Context, method: Method) -> Discovery:
    """The result is never worse than the latent class model that comes with it."""
    rows, workers = context.rows, context.workers
    openings: list[Callable[[], Any]] = [
        lambda: _search(context, method, _two_states(context), "one latent with two states", 0),
        lambda: lca.scan_classes(context),
    ]
    first, classes = workers.map(lambda opening: opening(), openings)
    margin = CONTENDING * lca.class_price(rows)
    if classes[0].score > first.fit.score - margin:
        classes = lca.confirm_classes(context, classes)
    second = _search(context, method, classes[0], "the best latent class model", 1, first.fit.score)
    routes = sorted([first, second], key=lambda route: -route.fit.score)
    if not SAME < routes[0].fit.score - routes[1].fit.score < margin:
        del routes[1]
    budget = max(min(3 * first.work, first.work + EXTRA_WORK) / len(routes), LEAST_WORK)
    shaken = [_shake(context, method, route, number, budget) for number, route in enumerate(routes)]
    best = max(shaken, key=lambda route: route.fit.score)
    return Discovery(refit(best.fit.tree, rows, FINAL, workers.stop), best.steps, classes)


def _two_states(context: Context) -> Fit:
    rows, rng = context.rows, context.rng(Purpose.FIRST_START)
    starts = np.array([lca.random_start(rows, 2, rng) for _ in range(FIRST_STARTS)])
    fit = Fitter(lca.independent(rows, 2), rows).fit(starts, FULL_EM, context.workers.stop)
    return settle([fit.tree], context)


def _search(
    context: Context, method: Method, start: Fit, name: str, number: int, rival: float = -np.inf
) -> Route:
    steps = [record("start", name, start.tree, (), start)]
    search = Search(start, context, method, (number,), rival=rival)
    context.report(f"Start {number + 1}", start.bic)
    for step in search.run():
        steps.append(step)
        context.report(f"Start {number + 1}: step {len(steps) - 1}", step.bic)
    return Route(search.fit, steps, search.work)


def _shake(context: Context, method: Method, best: Route, number: int, budget: float) -> Route:
    """Shake the tree and search again near the damage, over and over, keeping what gains."""
    workers = context.workers
    if workers.stopped:
        return best

    def attempt(job: tuple[int, Shake]) -> Route | None:
        turn, shake = job
        before = best.fit
        tree = shake.change(before.tree, shake.site, context.rng(Purpose.SHAKE, number, turn))
        if tree is None or workers.stopped:
            return None
        start = settle([tree], context)
        search = Search(start, context, method, (number, turn), before.tree, before.score)
        steps = [
            record("shake", shake.name + " at {}", before.tree, (shake.site,), start),
            *search.run(),
        ]
        return Route(search.fit, best.steps + steps, search.work)

    bridges = Bridges(context.rows, workers.stop)
    waiting: list[Shake] = []
    failures = turn = 0
    while failures < PATIENCE and budget > 0 and not workers.stopped:
        if not waiting:
            rng = context.rng(Purpose.SHAKE_ORDER, number, turn)
            waiting = bridges.shakes_for(best.fit.tree) + shakes_for(best.fit.tree, rng)
        if not waiting:
            break
        jobs = list(enumerate(waiting[:BATCH], turn))
        del waiting[:BATCH]
        turn += BATCH
        routes = [route for route in workers.map(attempt, jobs, 50 * len(context.rows)) if route]
        budget -= BATCH + sum(route.work for route in routes)
        failures += len(routes)
        winner = max(routes, key=lambda route: route.fit.score, default=best)
        if winner.fit.score > best.fit.score + SAME:
            best, failures, waiting = winner, 0, []
        context.report(f"Shaking the tree: try {turn}", best.fit.bic)
    return best
