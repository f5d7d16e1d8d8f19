"""EAST on a whole tree, from several starts."""

import dataclasses
import operator
from typing import Any, NamedTuple

from latentree.model.inference.em import Fit
from latentree.search import classes as lca
from latentree.search.context import Context, Purpose
from latentree.search.east import full_em, run_east
from latentree.search.large.islands import bridged_islands
from latentree.search.perturb.iterated_search import iterated_search
from latentree.search.perturb.polish import polish
from latentree.search.perturb.regrowth import regrow
from latentree.search.perturb.splits import halve
from latentree.search.settings import LEVELS
from latentree.search.steps import Trajectory


class ClassBaseline(NamedTuple):
    fits: list[Fit]  # latent class models, best first
    brief: bool  # whether those had only a brief search

    def as_start(self) -> Trajectory:
        return Trajectory.start(self.fits[0], "the best latent class model")


def multistart_east(context: Context) -> tuple[Trajectory, ClassBaseline]:
    """From one two-state latent, from the best latent classes, and from others that may win."""
    settings, penalty = context.settings, lca.class_penalty(context.rows)
    openings = [east_from_two_states, lca.greedy_class_scan]
    first, greedy = context.map("openings", _call, openings, 50 * len(context.rows))
    budget = settings.perturbation_budget(first.work)
    ends = [_improve(context, first, greedy[0], budget) if budget else first]
    best = ends[0].fit.score
    baseline = class_baseline(context, greedy, best)
    if baseline.fits[0].score > best - settings.class_start_lead * penalty:
        second = baseline.as_start()
        ends.append(context.checkpointed("second", run_east, context, second, (1,), best))
    if settings.restarts:
        third = max(context.map("restarts", _restart, range(settings.restarts)), key=_score)
        ends.append(
            context.checkpointed(("perturbed", 2), iterated_search, context, third, 2, budget)
        )
    return max(ends, key=_score), baseline


def _improve(context: Context, first: Trajectory, classes: Fit, budget: float) -> Trajectory:
    """Other starts, where there are signs that they may do better, and then perturbations."""
    settings = context.settings
    best = context.checkpointed("regrown", regrow, context, first)
    spent, penalty = best.work, lca.class_penalty(context.rows) * lca.class_count(classes)
    if classes.score > best.fit.score - settings.halving_lead * penalty:
        other = context.checkpointed("halved", _east_from_halves, context, classes)
        best = other if other.fit.score > best.fit.score + settings.same_optimum else best
        spent += other.work
    budget = max(budget - spent, settings.perturbation_share * budget)
    best = context.checkpointed(("perturbed", 0), iterated_search, context, best, 0, budget)
    return context.checkpointed("polished", polish, context, best)


def _east_from_halves(context: Context, classes: Fit) -> Trajectory:
    """Growing from two states makes many small latents. This start finds a few large ones."""
    if (tree := halve(classes.tree)) is None:
        return Trajectory.start(classes, "the best latent class model")
    start = Trajectory.start(full_em([tree], context), "latent classes, cleft in two")
    return run_east(context, start, (3,))


def class_baseline(context: Context, greedy: list[Fit], tree_score: float) -> ClassBaseline:
    """Latent classes get the more search, the nearer they come to the tree."""
    settings, penalty = context.settings, lca.class_penalty(context.rows)
    if greedy[0].score < tree_score - settings.full_scan_lead * penalty and not settings.restarts:
        return ClassBaseline(greedy, brief=True)
    fits = context.checkpointed("scan", lca.scan_classes, context, greedy)
    if fits[0].score > tree_score - settings.contending_lead * penalty:
        fits = context.checkpointed("confirmed", lca.confirm_classes, context, fits)
    return ClassBaseline(fits, brief=False)


def east_from_two_states(context: Context) -> Trajectory:
    fit = full_em([lca.two_classes(context, context.rng(Purpose.FIRST_START)).tree], context)
    return run_east(context, Trajectory.start(fit, "one latent with two states"), (0,))


def _restart(context: Context, number: int) -> Trajectory:
    """A search at normal effort with other random numbers. The first starts from islands."""
    own = context.subsearch(context.rows, Purpose.RESTART, number)
    own = dataclasses.replace(own, settings=LEVELS["normal"])
    if number == 0:
        end = run_east(own, Trajectory.start(bridged_islands(own), "bridged islands"), (0,))
    else:
        end = east_from_two_states(own)
    return iterated_search(own, end, 0, own.settings.perturbation_budget(end.work))


def _call(context: Context, job: Any) -> Any:
    """For spreading tasks of different kinds."""
    return job(context)


_score = operator.attrgetter("fit.rank")
