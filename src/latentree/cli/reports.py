"""Write the report that a command was asked for."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from latentree.analysis.bootstrap import MOST_REPLICATES
from latentree.analysis.study import Study
from latentree.cli import inputs
from latentree.cli.console import ProgressLine, say
from latentree.cli.inputs import Flag, Source, Table
from latentree.errors import InputError, notify, whole_number
from latentree.report.page import write_report
from latentree.search.context import Run
from latentree.tree.model import Model


class Wanted(NamedTuple):
    path: Path | None
    command: list[str]  # as typed, for the report to show
    title: str | None = None
    support: int | None = None
    covariates: Flag = None
    outcomes: Flag = None

    def check(self) -> None:
        given = {"--support": self.support, "--covariates": self.covariates}
        for flag, value in (given | {"--outcomes": self.outcomes}).items():
            if value is not None and self.path is None:
                raise InputError(f"{flag} adds to the report. Add --report FILE.")
        if self.support is not None:
            whole_number(self.support, "--support", 1, MOST_REPLICATES)

    def left_out(self, names: list[str]) -> tuple[list[str], list[str]]:
        """The covariates and the outcomes."""
        covariates = inputs.named("--covariates", self.covariates, names)
        return covariates, inputs.named("--outcomes", self.outcomes, names)


def write(
    wanted: Wanted,
    model: Model,
    source: Source,
    table: Table,
    categorical: Flag,
    run: Run,
    progress: ProgressLine,
    fits: pd.DataFrame | None = None,
) -> None:
    if wanted.path is None:
        return
    study, names = Study(model, *table), list(table.frame.columns)
    if model.record and model.record.weight_kind and table.weights is None:
        notify("The model was fitted with weights, and this report has none. See --weights.")
    covariates, outcomes = wanted.left_out(names)
    reading: dict[str, Any] = {
        "categorical": inputs.named("--categorical", categorical, names),
        "missing": inputs.missing_rules(source.missing, names),
    }
    extras = {
        "covariates": study.covariates(covariates, **reading) if covariates else None,
        "outcomes": study.outcomes(outcomes, **reading) if outcomes else None,
    }
    if wanted.support:
        extras["support"] = study.support(
            wanted.support,
            n_jobs=run.threads,
            time_limit=run.time_limit,
            progress=progress,
            scheduler=run.scheduler,
        )
    progress.close()
    title = wanted.title or source.path.name
    notices, settings = progress.notices, wanted.command
    write_report(
        study, wanted.path, title=title, notices=notices, settings=settings, fits=fits, **extras
    )
    say(f"Wrote the report to {wanted.path}.")
