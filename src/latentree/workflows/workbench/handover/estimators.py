"""A fit of the workbench, as the estimator that does the same."""

from typing import Any

from latentree.workflows.workbench.handover.literals import Call, Code, call, one_line
from latentree.workflows.workbench.index import Setup
from latentree.workflows.workbench.steps import Classes, Fit, Tree


def settings_of(step: Fit, setup: Setup) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "codebook": setup.codebook and Code("codebook"),
        "keep_na": setup.reading.keep_na,
        "weight_kind": setup.reading.weight_kind,
        "predictors": step.predictors,
        "group": step.group,
    }
    if isinstance(step, Classes):
        settings |= {"n_starts": step.starts, "direct": step.direct}
        settings |= {"variances": step.variances, "covariances": step.covariances}
    if isinstance(step, Tree):
        settings["effort"] = step.effort
    return settings | {"random_state": step.seed}


def range_of(step: Classes) -> Call:
    return call("range", step.least, step.most + 1)


def estimator_of(step: Fit, setup: Setup) -> Call:
    if isinstance(step, Classes):
        return call("lt.LatentClasses", range_of(step), **settings_of(step, setup))
    return call("lt.LatentTree", **settings_of(step, setup))


def fit_text(step: Fit, setup: Setup) -> str:
    """For the model's record, and so its report."""
    return f"{one_line(estimator_of(step, setup))}.fit(table)"
