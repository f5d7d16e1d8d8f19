"""Write the report that a command was asked for."""

import dataclasses
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from latentree.analysis.auxiliary.variables import design_matrix, variables
from latentree.analysis.uncertainty.bootstrap import MAX_REPLICATES
from latentree.cli.console import ProgressLine, say
from latentree.data.codebook.rules import Rules
from latentree.errors import InputError, notify, whole_number
from latentree.model.model import Model
from latentree.search.context import Run
from latentree.workflows import inputs
from latentree.workflows.inputs import Flag, Source, Table


class Outside(NamedTuple):
    """The columns that a report relates the latents to, and how to read them."""

    covariates: list[str]
    outcomes: list[str]
    rules: Rules

    def check(self, table: Table, model: Model | None = None) -> None:
        """Refuse, before any long work, what no fit could be related to."""
        if not (self.covariates or self.outcomes):
            return
        frame = table.frame if table.weights is None else table.frame[table.weights > 0]
        if self.covariates:
            design_matrix(
                variables(frame, self.covariates, self.rules.categorical, self.rules, model)
            )
        if self.outcomes:
            variables(frame, self.outcomes, self.rules.categorical, self.rules, model)


class Wanted(NamedTuple):
    path: Path | None
    command: list[str]  # as typed, for the report to show
    title: str
    support: int | None = None
    covariates: Flag = None
    outcomes: Flag = None

    def check(self) -> None:
        given = {"--support": self.support, "--covariates": self.covariates}
        for flag, value in (given | {"--outcomes": self.outcomes}).items():
            if value is not None and self.path is None:
                raise InputError(f"{flag} adds to the report. Add --report FILE.")
        if self.support is not None:
            whole_number(self.support, "--support", 1, MAX_REPLICATES)

    def outside(self, source: Source, table: Table, categorical: Flag) -> Outside:
        names = list(table.frame.columns)
        declared = inputs.named("--categorical", categorical, names)
        return Outside(
            inputs.named("--covariates", self.covariates, names),
            inputs.named("--outcomes", self.outcomes, names),
            dataclasses.replace(inputs.missing_rules(source.missing, names), categorical=declared),
        )


def write(
    wanted: Wanted,
    model: Model,
    table: Table,
    outside: Outside,
    run: Run,
    progress: ProgressLine,
    fits: pd.DataFrame | None = None,
) -> None:
    if wanted.path is None:
        return
    from latentree.analysis.study import Study
    from latentree.report.page import write_report

    study, extras = Study(model, *table), {}
    for name, columns in (("covariates", outside.covariates), ("outcomes", outside.outcomes)):
        if columns:
            reading = {"categorical": outside.rules.categorical, "missing": outside.rules}
            extras[name] = _optional(name, partial(getattr(study, name), columns, **reading))
    if wanted.support:
        search = partial(
            study.support,
            wanted.support,
            n_jobs=run.threads,
            time_limit=run.time_limit,
            progress=progress,
            scheduler=run.scheduler,
        )
        extras["support"] = _optional("branch support", search)
    progress.close()
    write_report(
        study,
        wanted.path,
        title=wanted.title,
        notices=[_publishable(notice, run) for notice in progress.notices],
        settings=wanted.command,
        fits=fits,
        **extras,
    )
    say(f"Wrote the report to {wanted.path}.")


def _optional(name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame | None:
    """A part that fails does not cost the rest of the report."""
    try:
        return make()
    except InputError as error:
        notify(f"The report has no {name}. {error}")
        return None


def _publishable(notice: str, run: Run) -> str:
    """Without the checkpoint's folder, or the scheduler's address."""
    if run.checkpoint and (path := run.checkpoint.path).parent.name:
        notice = notice.replace(os.fspath(path), path.name)
        if path.is_absolute():
            notice = notice.replace(os.fspath(path.parent), path.parent.name)
    return notice.replace(run.scheduler, "ADDRESS") if run.scheduler else notice
