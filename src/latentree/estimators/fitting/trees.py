"""Search for a tree, or fit a given shape, and make a model of it."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from latentree.analysis.moments import with_binned_moments
from latentree.analysis.numbering import number_as_shown
from latentree.data.columns import Column
from latentree.errors import (
    InputError,
    collect_notices,
    notify,
)
from latentree.estimators.direct import report_pouches
from latentree.estimators.fitting.cautions import (
    warn_if_unfinished,
    warn_if_unidentified,
    warn_of_floors,
)
from latentree.estimators.fitting.preparation import Prepared
from latentree.estimators.gaps import report_lent, report_separate_trees
from latentree.estimators.predictors import (
    refit_with_predictors,
)
from latentree.estimators.shapes import (
    Skeleton,
    with_comparison,
)
from latentree.model.inference.beliefs import Beliefs
from latentree.model.lending import lend_tables
from latentree.model.model import Latent, LoggedStep, Model, class_counts, numbered_latents
from latentree.model.standard_form import order_states, smooth_tables, standard_form
from latentree.search.classes import class_count
from latentree.search.discover import settle_and_discover
from latentree.search.leaves.course import Settled
from latentree.search.nominal import Discovery
from latentree.search.run import Run
from latentree.search.scoring.candidates import Method
from latentree.search.shaped import fit_and_search
from latentree.search.steps import Place, Step

# Without smoothing, a new row may be impossible. The log-likelihood that a tree spends on it:
# at most this much, and this share of its lead over latent classes, so that it stays ahead of them.
SMOOTHING, SMOOTHING_SHARE = 0.05, 0.01
SHAPE_ADVICE = "Give its latents fewer states, or more columns."


def fit_tree(data: Prepared, method: Any, run: Run) -> Model:
    """Search for a latent tree, and give it standard form, smooth tables and a record."""
    if method not in get_args(Method):
        raise InputError(f"The method must be 'rl' or 'dc', not {method!r}.")
    if data.skeleton:
        return _fit_shaped(data, data.skeleton, method, run)
    run.resume(data.rows, "discover", method=method, effort=run.effort)
    earlier = run.checkpoint.start if run.checkpoint else None

    (found, settled), cut_short = run.supervise(
        data.rows, lambda context: settle_and_discover(context, data.columns, method, earlier)
    )
    return _tree_model(data, run, method, found, settled, cut_short)


def _fit_shaped(data: Prepared, skeleton: Skeleton, method: Any, run: Run) -> Model:
    run.resume(data.rows, "shape", method=method, effort=run.effort, shape=skeleton.digest)
    (fit, settled, stopped, found, theirs, is_same), cut_short = run.supervise(
        data.rows,
        lambda context: fit_and_search(context, data.columns, skeleton.tree, data.direct, method),
    )
    if cut_short and not stopped:
        notify(
            f"The shape is fitted, but the search that it is compared with was cut short by "
            f"{cut_short}.",
            code="cut_short",
        )
    own = found._replace(fit=fit, steps=[])
    model = _tree_model(
        data, run, method, own, settled, stopped, skeleton.latents, is_rivalled=not cut_short
    )
    searched = _tree_model(data, run, method, found, theirs, cut_short, quiet=True)
    return with_comparison(model, searched, is_same)


def _tree_model(
    data: Prepared,
    run: Run,
    method: str,
    found: Discovery,
    settled: Settled,
    cut_short: str | None,
    named: tuple[Latent, ...] = (),
    quiet: bool = False,
    is_rivalled: bool = True,
) -> Model:
    """A tree whose latents are `named` keeps its root and their order.

    Latent classes from a search that was cut short had no fair try, so they are not recorded.
    """
    (columns, rows), baseline = settled, next(iter(found.classes), None)
    lead = found.fit.score - baseline.score if baseline else np.inf
    budget = min(SMOOTHING, SMOOTHING_SHARE * lead)
    lent = lend_tables(found.fit.tree, rows)
    tree = smooth_tables((order_states if named else standard_form)(lent.tree), rows, budget)
    tree = tree if named else number_as_shown(tree)
    with collect_notices() as notices:
        if not quiet:
            advice = "Read its shape, but not its probabilities."
            warn_if_unfinished("The fit" if named else "The search", found.fit.converged, cut_short)
            warn_if_unidentified("The tree", tree, SHAPE_ADVICE if named else advice)
            warn_of_floors("The tree", tree, columns)
            if not baseline:
                report_separate_trees(tree, rows, columns)
            report_lent("Some state of a latent", lent.columns, rows, columns)
            report_pouches(tree, columns, data.direct, data.rows.families)
    rivals = found.classes if is_rivalled and not cut_short else []
    record = data.record(
        run,
        notices,
        log_likelihood=sum(
            float((Beliefs(tree, own).scores * own.weights).sum()) for own in rows.shards
        ),
        converged=found.fit.converged and not cut_short,
        cut_short=cut_short,
        method=method,
        steps=tuple(log_entry(step, columns) for step in found.steps),
        best_classes=class_count(rivals[0]) if rivals else None,
        best_classes_bic=rivals[0].bic if rivals else None,
        class_counts=class_counts(rivals),
        brief_classes=found.brief and bool(rivals),
        effort=run.effort,
    )
    latents = named or numbered_latents(tree, columns, "Y")
    model = Model(tree, columns, latents, record=record, codebook=data.codebook)
    if data.predicted:
        model = refit_with_predictors(model, data.predicted, run, budget, quiet)
    return with_binned_moments(model, data.columns, data.rows)


def log_entry(step: Step, columns: Sequence[Column]) -> LoggedStep:
    def name(place: Place) -> str:
        if isinstance(place, int):
            return columns[place].name
        return f"[{', '.join(columns[column].name for column in place)}]"

    detail = step.wording.format(*map(name, step.places))
    return LoggedStep(step.action, detail, step.bic, step.parameters, step.latents)
