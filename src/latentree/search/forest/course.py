"""Grow a forest: settle how its numbers are held, try recipes, and then grow the members."""

from dataclasses import replace
from functools import partial
from itertools import count

from latentree.arrays import Floats
from latentree.data.columns import Column
from latentree.model.resampling import systematic_resample
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.runtime.threads import one_thread
from latentree.search.context import Context, Purpose
from latentree.search.forest.donors import Donors, find_donors
from latentree.search.forest.members import Recipe, grow
from latentree.search.forest.recipes import Trials
from latentree.search.forest.sampling import Units, at_most
from latentree.search.large.dependence import pairwise_information
from latentree.search.leaves.choice import Chooser, needs_settling, recode
from latentree.search.leaves.course import Settled, settle
from latentree.search.leaves.fitted import Guide, pilot_rows

DEFAULT_TREES = 40
# Recipes are judged by few trees. A mixture of many bears larger ones, whose noise averages out.
LARGER = 1.25
PAIR_ROWS = 20_000  # on which pairs of columns are compared


def settle_for_forest(context: Context, columns: tuple[Column, ...]) -> Settled:
    """Measurements are normal where they can be, with bends that suit one pouch of them all."""
    rows, rng, stop = context.rows, context.rng(Purpose.FIRST_START), context.workers.stop
    if not needs_settling(columns, rows):
        return Settled(columns, rows)
    dependence, recipe = _dependence(context), Recipe(len(columns))
    context.report("Choosing how to hold the numbers")

    def guide(own: Rows) -> Guide:
        return Guide(grow(own, dependence, recipe, rng, stop), own)

    with one_thread():
        coarse = guide(pilot_rows(rows, context.settings.pilot_steps))
        loose = recode(rows, columns, Chooser(context, columns, coarse).normal_where_possible())
        return settle(context, columns, guide(loose))


def grow_forest(context: Context, units: Units, size: int) -> list[Tree]:
    """So many trees, in random order. A run that is cut short has fewer, but at least one."""
    dependence = _dependence(context)
    trials = Trials(context, units, dependence)
    trials.search()
    donors = find_donors(context.rows, dependence)
    if not trials.tried:
        return [_member(units, donors, dependence, context, (0, Recipe(4)))]
    rng, recipes, done = context.rng(Purpose.PERTURBATION_ORDER), list(trials.tried), count(1)
    chosen = rng.permutation(systematic_resample(trials.shares(), size, rng))
    ends = context.map(
        "members",
        partial(_whole_member, units, donors, dependence),
        [(number, recipes[place]) for number, place in enumerate(chosen)],
        each=lambda _: context.report(f"Growing trees: {next(done)} of {size}"),
    )
    trees, spare = [tree for tree in ends if tree], trials.tried[trials.best].trees
    return (trees + spare)[: max(len(trees), min(len(spare), size))]


def _dependence(context: Context) -> Floats:
    """Of each pair of columns, in coarse bins."""
    context.report("Comparing all pairs of columns")
    rows = at_most(context.rows, PAIR_ROWS, context.rng(Purpose.SAMPLE))
    coarse = pilot_rows(rows, context.settings.pilot_steps)
    with one_thread():
        return pairwise_information(replace(context, rows=coarse)).astype(float)


def _member(
    units: Units, donors: Donors, dependence: Floats, context: Context, item: tuple[int, Recipe]
) -> Tree:
    number, recipe = item
    rng = context.rng(Purpose.REPLICATE, number)
    rows, recipe = units.bootstrap(context.rows, rng), recipe._replace(size=recipe.size * LARGER)
    return grow(donors.lend(rows, rng), dependence, recipe, rng, context.workers.stop)


def _whole_member(
    units: Units, donors: Donors, dependence: Floats, context: Context, item: tuple[int, Recipe]
) -> Tree | None:
    """None unless there was time to finish it."""
    tree = None if context.workers.stopped else _member(units, donors, dependence, context, item)
    return None if context.workers.stopped else tree
