"""Fit latent classes, and make a model of each fit."""

import dataclasses
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from latentree.analysis.moments import with_binned_moments
from latentree.errors import (
    InputError,
    collect_notices,
    count_noun,
    notify,
    whole_number,
)
from latentree.estimators.direct import report_pouches
from latentree.estimators.fitting.cautions import (
    warn_if_unfinished,
    warn_if_unidentified,
    warn_of_floors,
)
from latentree.estimators.fitting.preparation import Prepared
from latentree.estimators.gaps import report_gaps_in_classes, report_lent
from latentree.estimators.predictors import (
    is_identified_by_predictors,
    with_predictors,
)
from latentree.model.lending import lend_tables
from latentree.model.model import Latent, Model, class_counts
from latentree.model.regularity import MAX_STATES
from latentree.model.standard_form import standard_form
from latentree.search.classes import ClassFit, class_count
from latentree.search.context import Context
from latentree.search.leaves.course import Settled, settle_for_classes
from latentree.search.leaves.direct import with_direct_effects
from latentree.search.regression import fit_any_classes
from latentree.search.run import Run

MAX_STARTS = 100_000


def fit_latent_classes(
    data: Prepared, counts: Sequence[Any], starts: Any, run: Run
) -> tuple[list[Model], Prepared]:
    """One model for each number of classes, or for as many as there was time for.

    Also the data as they all hold them, which does not depend on the numbers asked for.
    """
    sizes = sorted({whole_number(n, "The number of classes", 1, MAX_STATES) for n in counts})
    starts = whole_number(starts, "The number of starts", 1, MAX_STARTS)
    if max(sizes) > data.total + 0.5:
        raise InputError(
            f"{max(sizes)} classes are more than the {data.total:g} rows. Ask for fewer."
        )

    unsettled = Settled(data.columns, data.rows)

    def fit_each(context: Context) -> list[tuple[ClassFit, str | None]]:
        nonlocal data
        settled = settle_for_classes(context, data.columns)
        columns, rows = with_direct_effects(unsettled, settled, data.direct)
        if data.predicted:
            rows = data.predicted.rows_as(columns, rows.families)
        data = data._replace(columns=columns, rows=rows)
        context = dataclasses.replace(context, rows=rows)

        def fit(size: int) -> tuple[ClassFit, str | None] | None:
            if context.workers.stopped and size != sizes[0]:
                return None
            return fit_any_classes(context, size, starts), context.workers.stop_reason

        return [own for own in takewhile(bool, context.map_stages(fit, sizes, starts)) if own]

    direct = {"direct": [*map(list, data.direct)]} if data.direct else {}
    predictors = {"predictors": data.predicted.digest} if data.predicted else {}
    run.resume(data.rows, "classes", classes=sizes, starts=starts, **direct, **predictors)
    fits, cut_short = run.supervise(data.rows, fit_each)
    with collect_notices() as notices:
        report_pouches(fits[0][0].fit.tree, data.columns, data.direct, unsettled.rows.families)
    data = data._replace(notices=(*data.notices, *notices))
    if len(fits) < len(sizes):
        notify(
            f"The run was cut short by {cut_short}, before {sizes[len(fits)]} classes.",
            code="cut_short",
        )
    compared = class_counts(own.fit for own, _ in fits) if len(fits) > 1 else ()
    models = (_class_model(data, run, *own, class_counts=compared) for own in fits)
    return [with_binned_moments(model, *unsettled) for model in models], data


def _class_model(
    data: Prepared, run: Run, found: ClassFit, cut_short: str | None, **more: Any
) -> Model:
    fit, classes = found.fit, class_count(found.fit)
    lent = lend_tables(fit.tree, data.rows)
    subject = f"The fit of {count_noun(classes, 'class')}"
    with collect_notices() as notices:
        warn_if_unfinished(subject, fit.converged, cut_short)
        plain = fit.tree.with_regression(None)
        if not (data.predicted and is_identified_by_predictors(fit.tree, data.rows)):
            warn_if_unidentified(subject, plain, "Use fewer classes, or more columns.")
        warn_of_floors(subject, fit.tree, data.columns)
        report_gaps_in_classes(fit.tree, data.rows, data.columns)
        where = f"In the fit of {classes} classes, some class"
        report_lent(where, lent.columns, data.rows, data.columns)
        if found.reached == 1 and classes > 1 and not cut_short:
            notify(
                f"{subject} was reached by only 1 of {count_noun(found.starts, 'start')}, so a "
                "better one may exist.",
                code="few_starts",
            )
    record = data.record(
        run,
        notices,
        log_likelihood=fit.log_likelihood - lent.cost,
        converged=fit.converged and not cut_short,
        cut_short=cut_short,
        starts=found.starts,
        starts_at_best=found.reached,
        **more,
    )
    name = "class"
    while name in {column.name.casefold() for column in data.columns}:
        name = "latent_" + name
    latent = Latent(name, tuple(str(state + 1) for state in range(classes)))
    tree = lent.tree if data.predicted else standard_form(lent.tree)
    model = Model(tree, data.columns, (latent,), True, record, codebook=data.codebook)
    return with_predictors(model, data.predicted, data.rows) if data.predicted else model
