"""Shake a tree and search again near the damage, over and over, keeping what gains."""

from typing import NamedTuple

from latentree.model.inference.em import Fit
from latentree.search.context import Context, Purpose
from latentree.search.east import SAME, Search, settle
from latentree.search.perturb.bridges import Bridges
from latentree.search.perturb.perturbations import Shake, shakes_for
from latentree.search.perturb.splits import cleavings
from latentree.search.scoring.candidates import Method
from latentree.search.steps import Route, record

PER_MISFIT = 1.5  # further shakes that may fail, for each parameter's price that a link would gain


class _Attempt(NamedTuple):
    before: Fit
    shake: Shake
    method: Method
    identity: tuple[int, int]


def shaken(context: Context, method: Method, best: Route, number: int, budget: float) -> Route:
    """Ends when the budget of work is spent, or too many shakes in a row have failed.

    How many depends on the signs of a better tree: pairs of columns that this one leaves
    unexplained, latents that may be two, or a shake that has gained. The first shake in the order
    that gains is taken, so spare workers can try those after it.
    """
    if budget <= 0 or context.workers.stopped:
        return best
    bridges = Bridges(context.rows, context.workers.stop)
    level, failures, turn, cleft = context.level, 0, 0, set()
    signs = PER_MISFIT * bridges.misfit(best.fit.tree, level.patience / PER_MISFIT)
    patience = min(level.tries + int(signs) + len(cleavings(best.fit.tree)), level.patience)
    while failures < patience and budget > 0 and not context.workers.stopped:
        tree = best.fit.tree
        order = context.rng(Purpose.SHAKE_ORDER, number, turn)
        splits = [own for own in cleavings(tree) if (own.site, tree.states[own.site]) not in cleft]
        shakes = splits + bridges.shakes_for(tree) + shakes_for(tree, order)
        attempts = [
            _Attempt(best.fit, own, method, (number, turn + n)) for n, own in enumerate(shakes)
        ]
        if not attempts:
            break
        with context.imap(
            ("shakes", number, turn), _attempt, attempts, 50 * len(context.rows)
        ) as routes:
            for shake, route in zip(shakes, routes, strict=False):
                bridges.note(shake)
                if shake in splits:
                    cleft.add((shake.site, tree.states[shake.site]))
                turn += 1
                if route and route.fit.score > best.fit.score + SAME:
                    best = Route(route.fit, best.steps + route.steps, best.work)
                    failures, patience, budget = 0, level.patience, budget - route.work / 2
                    break
                budget -= 1 + (route.work if route else 0)
                failures += route is not None
                context.report(f"Shaking the tree: try {turn}", best.fit.bic)
                if failures >= patience or budget <= 0 or context.workers.stopped:
                    break
    return best


def _attempt(context: Context, attempt: _Attempt) -> Route | None:
    before, shake, method, identity = attempt
    tree = shake.change(before.tree, shake.site, context.rng(Purpose.SHAKE, *identity))
    if tree is None or context.workers.stopped:
        return None
    start = settle([tree], context)
    search = Search(start, context, method, identity, before.tree, before.score)
    first = record("shake", shake.name + " at {}", before.tree, (shake.site,), start)
    steps = [first, *search.run()]
    return Route(search.fit, steps, search.work)
