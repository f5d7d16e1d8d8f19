"""The fit table: latent class models side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from latentree.analysis.criteria import criteria
from latentree.analysis.uncertainty.bootstrap import check_replicates, null_likelihood_gains
from latentree.errors import InputError, Notice, listen_to_notices, notify
from latentree.estimators.fitting.classes import fit_latent_classes
from latentree.estimators.fitting.preparation import Prepared
from latentree.model.choice import best_of, n_classes
from latentree.model.model import Model
from latentree.runtime.threads import one_thread
from latentree.search.context import Context
from latentree.search.regression import fit_any_classes
from latentree.search.run import Run

# A replicate that gains no less than this below the real table counts as reaching it. Otherwise
# the point at which EM stopped would decide ties.
TIE = 0.01


def fit_range(
    data: Prepared, counts: Sequence[Any], starts: Any, replicates: Any, run: Run
) -> Model:
    """The model with the lowest BIC, which holds the others and their fit table."""
    if not counts:
        raise InputError("Give at least one number of classes, such as range(1, 7).")
    heard: list[Notice] = []
    with listen_to_notices(heard.append):
        models, table = compare(data, counts, starts, replicates, run)
        if len(models) == len(set(counts)):  # or else a notice says that it was cut short
            _warn_of_edge(models)
    rows = [{str(key): own for key, own in row.items()} for row in table.to_dict("records")]
    # Advice to run it again is for now, and not for whoever reads the model or its report.
    return best_of(models, rows, [own.message for own in heard if own.code != "checkpoint_kept"])


def _warn_of_edge(models: Sequence[Model]) -> None:
    best = min(models, key=lambda model: model.bic)
    if len(models) > 1 and n_classes(best) > 1 and best in (models[0], models[-1]):
        end, way = ("fewest", "fewer") if best is models[0] else ("most", "more")
        notify(
            f"The lowest BIC is at {n_classes(best)} classes, the {end} that were fitted, so {way} "
            "may be better still.",
            code="edge_of_range",
        )


def compare(
    data: Prepared, counts: Sequence[Any], starts: Any, replicates: Any, run: Run
) -> tuple[list[Model], pd.DataFrame]:
    """The models, and a row for each. `replicates` of None leaves out the bootstrap test."""
    if replicates is not None:
        check_replicates(replicates, data.rows)
        if not data.design.is_simple:
            raise InputError(
                "The bootstrap likelihood ratio test does not hold under sampling weights, strata "
                "or clusters. Leave out the test, and go by BIC, which allows for them."
            )
    models, data = fit_latent_classes(data, counts, starts, run)
    with one_thread():
        table = pd.DataFrame([_table_row(model, data) for model in models])
    if replicates is not None:
        tests, cut_short = [(np.nan, 0)] * len(models), None
        if not any(model.record and model.record.cut_short for model in models):
            tests, cut_short = run.supervise(
                data.rows,
                lambda context: _likelihood_ratio_tests(context, models, starts, replicates),
            )
        if cut_short:
            notify(
                f"The bootstrap was cut short by {cut_short}. Its table counts the replicates.",
                code="cut_short",
            )
        table["bootstrap_p"], table["replicates"] = zip(*tests, strict=True)
    return models, table


def _table_row(model: Model, data: Prepared) -> dict[str, Any]:
    assert model.record is not None
    starts = {"starts": model.record.starts, "starts_at_best": model.record.starts_at_best}
    return {
        "classes": len(model.latents[0].states),
        **criteria(model, data.rows, data.design_effect, data.respondents),
        **starts,
    }


def _likelihood_ratio_tests(
    context: Context, models: list[Model], starts: int, replicates: int
) -> list[tuple[float, int]]:
    """Each model against the one with a class fewer (McLachlan 1987): p, and its replicates."""
    fits = {len(m.latents[0].states): (m.tree, m.record.log_likelihood) for m in models if m.record}
    tests = []
    for classes in list(fits):
        gains = np.empty(0)
        if classes > 1 and not context.workers.stopped:
            if classes - 1 not in fits:
                fit = fit_any_classes(context, classes - 1, starts).fit
                fits[classes - 1] = fit.tree, fit.log_likelihood
            gains = null_likelihood_gains(context, fits[classes - 1][0], replicates, starts)
            reached = np.sum(gains > fits[classes][1] - fits[classes - 1][1] - TIE)
        tests.append(((1 + reached) / (1 + len(gains)) if len(gains) else np.nan, len(gains)))
    return tests
