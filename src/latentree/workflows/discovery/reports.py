"""The job of reporting on a model, alone or at the end of a fit."""

import dataclasses
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from latentree.analysis.auxiliary.variables import design_matrix, variables
from latentree.analysis.uncertainty.bootstrap import MAX_REPLICATES
from latentree.data.codebook.rules import Rules
from latentree.errors import InputError, collect_notices, notify, whole_number
from latentree.model.exchange import open_model
from latentree.model.model import Model
from latentree.search.run import Run
from latentree.workflows import inputs
from latentree.workflows.events import Listener
from latentree.workflows.settings import Names, ReportSpec, RunSpec, SettingError, Source


def report(
    path: Path,
    source: Source,
    spec: ReportSpec,
    categorical: Names,
    run: RunSpec,
    listener: Listener,
) -> None:
    """Report on the model in a file. `categorical` is about the covariates and outcomes."""
    search = inputs.search_run(run, listener)
    check_spec(spec, path, source.path, setting="out")
    with collect_notices() as notices:
        model = open_model(path)
        table = inputs.read_weighted(source, listener, model)
        model = inputs.with_missing_codes(model, source, list(table.frame.columns))
        auxiliary = Auxiliary.of(table, spec, categorical)
        auxiliary.check(model)
        write(spec, model, auxiliary, search, notices)


def check_spec(spec: ReportSpec, *other_files: Path | None, setting: str) -> None:
    if spec.support is not None:
        with SettingError.wrapping():
            whole_number(spec.support, "support", 1, MAX_REPLICATES)
    inputs.check_destination(spec.path, *other_files, setting=setting)


class Auxiliary(NamedTuple):
    """A table's auxiliary variables, which a report relates the latents to, and their rules."""

    table: inputs.WeightedTable
    covariates: list[str]
    outcomes: list[str]
    rules: Rules

    @classmethod
    def of(
        cls, table: inputs.WeightedTable, spec: ReportSpec | None, categorical: Names
    ) -> "Auxiliary":
        names = list(table.frame.columns)
        declared = inputs.find_named("categorical", categorical, names)
        return cls(
            table,
            inputs.find_named("covariates", spec.covariates if spec else (), names),
            inputs.find_named("outcomes", spec.outcomes if spec else (), names),
            dataclasses.replace(inputs.source_rules(table.source, names), categorical=declared),
        )

    def check(self, model: Model | None = None) -> None:
        """Refuse, before any long work, what no fit could be related to."""
        table, covariates, outcomes, rules = self
        if covariates or outcomes:
            frame = table.frame if table.weights is None else table.frame[table.weights > 0]
            if covariates:
                design_matrix(variables(frame, covariates, rules.categorical, rules, model))
            if outcomes:
                variables(frame, outcomes, rules.categorical, rules, model)


def write(
    spec: ReportSpec,
    model: Model,
    auxiliary: Auxiliary,
    run: Run,
    notices: list[str],
    fits: pd.DataFrame | None = None,
) -> None:
    """`notices` are the job's, and grow meanwhile."""
    from latentree.analysis.study import Study  # slow to import, and most fits need no report
    from latentree.report.page import write_report

    table, covariates, outcomes, rules = auxiliary
    study, parts = Study(model, table.frame, table.weights, table.weight_kind), {}
    for name, columns in (("covariates", covariates), ("outcomes", outcomes)):
        if columns:
            relate = partial(getattr(study, name), categorical=rules.categorical, missing=rules)
            parts[name] = _optional_part(name, partial(relate, columns))
    if spec.support:
        search = partial(
            study.support,
            spec.support,
            n_jobs=run.threads,
            time_limit=run.time_limit,
            progress=run.progress,
            scheduler=run.scheduler,
        )
        parts["support"] = _optional_part("branch support", search)
    write_report(
        study,
        spec.path,
        title=spec.title,
        notices=[_redact(notice, run) for notice in notices],
        settings=spec.command,
        fits=fits,
        **parts,
    )


def _optional_part(name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame | None:
    """A part that fails does not cost the rest of the report."""
    try:
        return make()
    except InputError as error:
        code = error.code or "report_part_failed"
        notify(f"The report has no {name}. {error.message}", code=code, columns=error.columns)
        return None


def _redact(notice: str, run: Run) -> str:
    """Reports get published, so they show no checkpoint's folder and no scheduler's address."""
    if run.checkpoint and (path := run.checkpoint.path).parent.name:
        notice = notice.replace(os.fspath(path), path.name)
        if path.is_absolute():
            notice = notice.replace(os.fspath(path.parent), path.parent.name)
    return notice.replace(run.scheduler, "ADDRESS") if run.scheduler else notice
