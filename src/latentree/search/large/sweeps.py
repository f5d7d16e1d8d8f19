"""Refine a large tree a sweep of regions at a time.

The regions of a sweep are searched at once, and the tree is put together again and refitted. While
most of them gain they share no latent. After that they overlap, so that one sweep covers all that
is left, and of two that share a latent the one that gains more is taken.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.search.context import Context, Purpose
from latentree.search.east import PHASES, Settled, full_em, run_east, settled_in
from latentree.search.large import regions
from latentree.search.large.regions import Edge, Region, signatures
from latentree.search.large.sharded import repair_and_refit
from latentree.search.perturb.iterated_search import iterated_search
from latentree.search.steps import Trajectory

MAX_SWEEPS = 30
WORK_PER_LATENT = 80  # of a search that finds nothing
BELIEFS_PER_WORK = 500  # latents times rows: their exits and refit take as long as a unit of work


class _Job(NamedTuple):
    rows: Rows
    tree: Tree  # the region's columns, then its exits, then its latents
    identity: tuple[int, ...]
    changed: list[int]  # its latents that have not been searched as they are
    joined: list[int]  # those, and the ones at an edge that has not
    perturb: bool
    is_sparing: bool  # it is only perturbed, and only on signs of misfit
    budget: float  # of work, after which it takes no further move


class _Outcome(NamedTuple):
    tree: Tree
    gain: float
    work: float


@dataclass
class Ledger:
    """What sweeps have done so far."""

    budget: float = np.inf  # of work, as `East.work` counts it
    spent: float = 0
    is_calm: bool = False  # few regions are expected to gain
    searched: set[Hashable] = field(default_factory=set)  # the signatures of edges

    def charge(self, tree: Tree, rows: Rows, passes: int = 1) -> None:
        """For work on the whole tree, such as a refit."""
        self.spent += passes * len(tree.latents) * len(rows) / BELIEFS_PER_WORK


def refine_regions(context: Context, best: Trajectory, perturb: bool, ledger: Ledger) -> Trajectory:
    """Sweep until each edge has been inside a region since it last changed.

    It also stops once half of the work is spent, which leaves some for the relocations' aftermath.
    """
    settings, searched = context.settings, ledger.searched
    limit = (ledger.spent + ledger.budget) / 2
    for sweep in range(MAX_SWEEPS):
        tree, identity = best.fit.tree, (len(best.steps), sweep)
        perturb &= sweep < settings.perturbed_sweeps
        waiting = [e for e, own in signatures(tree, tree.latents).items() if own not in searched]
        overlap, rng = ledger.is_calm and not perturb, context.rng(Purpose.REGION, *identity)
        chosen = regions.choose(tree, context, waiting, overlap, rng)
        if not chosen or ledger.spent >= limit or context.workers.stopped:
            break
        context.report(f"Refining {len(chosen):,} regions of the tree", best.fit.bic, tree)
        context.expect_parts()
        share = (ledger.budget - ledger.spent) / len(chosen)
        jobs = _jobs(context, tree, chosen, {*waiting}, identity, perturb, share)
        found = context.map(("regions", *identity), _search_region, jobs, needs_rows=False)
        ledger.spent += sum(own.work for own in found)
        ledger.charge(tree, context.rows)
        gaining = sum(own.gain > settings.min_local_gain for own in found)
        ledger.is_calm = gaining <= settings.calm_share * len(found)
        changed, taken = [], set[int]()
        for own, end in sorted(zip(chosen, found, strict=True), key=lambda pair: -pair[1].gain):
            if end.gain > settings.min_local_gain:
                if not taken.isdisjoint(own.latents):
                    continue
                changed.append((own, end))
                taken.update(own.latents)
            searched.update(signatures(tree, own.latents).values())
        if changed:
            trees = [(own, end.tree) for own, end in changed]
            spliced, insides = regions.splice(tree, trees, context.rows)
            key = "spliced", *identity
            fit = context.checkpointed(key, repair_and_refit, spliced, context, best.fit.score)
            if fit.score > best.fit.score + settings.min_gain:
                for latents, (_, end) in zip(insides, changed, strict=True):
                    searched.update(signatures(fit.tree, latents * (end.work <= share)).values())
                best = best.then("refinement", f"in {len(changed)} of {len(jobs)} regions", fit)
    return best


def _jobs(
    context: Context,
    tree: Tree,
    chosen: list[Region],
    waiting: set[Edge],
    identity: tuple[int, ...],
    perturb: bool,
    budget: float,
) -> list[_Job]:
    settings, jobs = context.settings, []
    # Among many regions, each of them searched already, only those with signs of misfit repay more.
    is_sparing = perturb and tree.columns > settings.whole_columns and not settings.restarts
    exits = regions.exit_columns(tree, sorted({e for own in chosen for e in own.exits}), context)
    parts = context.workers.map(partial(regions.extract, tree, exits, context), chosen)
    for number, (own, (rows, small)) in enumerate(zip(chosen, parts, strict=True)):
        place = {latent: n for n, latent in enumerate(own.latents, small.columns)}
        edges = waiting.intersection(signatures(tree, own.latents))
        changed = [place[near] for near, far in edges if near == far]
        joined = [place[latent] for edge in edges for latent in edge]
        told = (*identity, number), changed, joined, perturb, is_sparing, budget
        jobs.append(_Job(rows, small, *told))
    return jobs


def _search_region(context: Context, job: _Job) -> _Outcome:
    own, settings = context.subsearch(job.rows, Purpose.REGION, *job.identity), context.settings
    end = start = Trajectory(full_em([job.tree], own), [])
    if job.is_sparing:
        own = replace(own, settings=replace(settings, min_patience=0))
    else:
        tree, settled = start.fit.tree, Settled()
        for phase, sites in zip(PHASES, (job.changed, job.joined, job.joined), strict=True):
            settled |= settled_in(tree, set(tree.latents).difference(sites), [phase])
        end = run_east(own, start, (0,), settled=settled, budget=job.budget)
    fit, work = end.fit, end.work
    if job.perturb:
        usual = work or WORK_PER_LATENT * len(job.tree.latents)
        budget = min(settings.region_perturbation_work * usual, job.budget - work)
        fit = iterated_search(own, Trajectory(fit, []), 0, budget).fit
        work += max(budget, 0) / 2  # about what they use
    return _Outcome(fit.tree, fit.score - start.fit.score, work)
