"""The search with nominal leaves, and how any search ends."""

import dataclasses
from typing import NamedTuple

from latentree.model.inference.em import FINAL, Fit
from latentree.model.tree import Tree
from latentree.search.context import Context
from latentree.search.large.course import is_long, is_wide, search_large
from latentree.search.large.sharded import fit_tables
from latentree.search.starts import ClassBaseline, multistart_east
from latentree.search.steps import Step, Trajectory


class Discovery(NamedTuple):
    fit: Fit
    steps: list[Step]
    classes: list[Fit]  # latent class models, best first
    brief: bool  # whether those had only a brief search


def search_nominal(context: Context, earlier: Tree | None) -> Discovery:
    if earlier or is_long(context) or is_wide(context):
        return finish(context, *search_large(context, earlier))
    return finish(context, *multistart_east(context))


def finish(context: Context, best: Trajectory, baseline: ClassBaseline) -> Discovery:
    context.report("Finishing", best.fit.bic, best.fit.tree)
    stopping = context.settings.full_em if context.sample_name else FINAL
    fit = fit_tables(best.fit.tree, context, stopping)
    if context.rows.families and fit.score < best.fit.score:  # EM finds their tilts again, roughly
        fit = dataclasses.replace(best.fit, converged=fit.converged)
    return Discovery(fit, best.steps, *baseline)
