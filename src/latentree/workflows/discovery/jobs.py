"""What each command does."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.summary import fit_table, step_table, summary
from latentree.analysis.uncertainty.bootstrap import check_replicates
from latentree.cli.console import ProgressLine, say
from latentree.errors import InputError, quote_list
from latentree.estimators.comparison import compare
from latentree.estimators.fitting import Prepared, fit_tree
from latentree.model.exchange import ENDINGS, export_model, open_model
from latentree.model.model import Model
from latentree.model.naming import rename_latents
from latentree.model.storage import save_model
from latentree.runtime.checkpoint import Checkpoint
from latentree.search.context import Run as Run
from latentree.workflows import inputs
from latentree.workflows.discovery import reports
from latentree.workflows.discovery.rows import score_figures
from latentree.workflows.inputs import Choice, Flag, Source, Table


def _fit_figures(model: Model) -> dict[str, Any]:
    record = model.record
    assert record is not None
    figures = score_figures(record.rows, record.log_likelihood, model.n_parameters)
    figures |= {"converged": record.converged, "cut_short": record.cut_short is not None}
    if model.is_classes:
        starts = {"starts": record.starts, "starts_at_best": record.starts_at_best}
        return {"classes": len(model.latents[0].states), **figures, **starts}
    return figures | {
        "columns": [column.name for column in model.columns],
        "latents": {latent.name: len(latent.states) for latent in model.latents},
        "best_classes": record.best_classes,
        "best_classes_bic": record.best_classes_bic,
        "brief_classes": record.brief_classes,
        "steps": [step._asdict() for step in record.steps],
    }


def checkpoint_for(asked: Path | None, out: Path | None) -> Checkpoint | None:
    """A long run that saves a model gets a checkpoint beside it, unless that is a pipe."""
    if asked is not None:
        return Checkpoint(asked)
    if out is None or (os.path.exists(out) and not os.path.isfile(out)):  # noqa: PTH110, PTH113
        return None
    return Checkpoint(f"{os.path.realpath(out)}.checkpoint", asked=False)


class Fitting(NamedTuple):
    """What `discover` and `classes` do before and after their fits."""

    source: Source
    choice: Choice
    run: Run
    out: Path | None
    report: reports.Wanted
    progress: ProgressLine
    settings: tuple[str, ...]

    def read(self) -> tuple[Table, Prepared]:
        self.report.check()
        _check_model_out(self.out, self.source.path)
        inputs.check_out(self.report.path, self.source.path, self.out, flag="--report")
        if (checkpoint := self.run.checkpoint) and checkpoint.asked:
            others = self.source.path, self.out, self.report.path
            inputs.check_out(checkpoint.path, *others, flag="--checkpoint")
        table = inputs.weighted(self.source)
        outside = self.report.outside(self.source, table, self.choice.categorical)
        data = inputs.prepared(
            self.source, table, self.choice, outside.covariates + outside.outcomes
        )
        outside.check(table)
        if self.report.support:
            check_replicates(self.report.support, data.rows)
        return table, data._replace(settings=self.settings, rules=outside.rules)

    def deliver(
        self, model: Model, table: Table, text: str, fits: pd.DataFrame | None = None
    ) -> None:
        """Save first, in case nobody reads the output, and print even if saving fails."""
        self.progress.close()
        try:
            if self.out is not None:
                save_model(model, self.out)
        finally:
            print(text, flush=True)
        if self.out is not None:
            say(f"Saved the model to {self.out}.")
        assert model.record is not None
        record = dataclasses.replace(model.record, settings=tuple(self.report.command))
        model = dataclasses.replace(model, record=record)  # this command repeats fit and report
        outside = self.report.outside(self.source, table, self.choice.categorical)
        reports.write(self.report, model, table, outside, self.run, self.progress, fits)
        self.run.finish()


def _check_model_out(out: Path | None, *sources: Path) -> None:
    inputs.check_out(out, *sources)
    if out is not None and out.suffix.lower() in (*ENDINGS, ".html"):
        raise InputError(
            f"--out writes a model file, which is JSON, so {out} would be misnamed. End it in "
            ".json. For other formats see `latentree export`, and for HTML --report."
        )


def discover(job: Fitting, method: str, steps: bool, as_json: bool) -> None:
    table, data = job.read()
    model = fit_tree(data, method, job.run)
    text = summary(model) + (f"\n\n{step_table(model)}" if steps else "")
    job.deliver(model, table, json.dumps(_fit_figures(model)) if as_json else text)


def classes(job: Fitting, counts: str, starts: int, replicates: int | None, as_json: bool) -> None:
    sizes = inputs.class_counts(counts)
    table, data = job.read()
    models, fits = compare(data, sizes, starts, replicates, job.run)
    best = min(models, key=lambda model: model.bic)
    if as_json:
        rows = fits.astype(object).where(np.isfinite(fits), None).to_dict("records")
        text = json.dumps(
            {"fits": [r | _fit_figures(m) for r, m in zip(rows, models, strict=True)]}
        )
    else:
        text = f"{fit_table(fits, models)}\n\n{summary(best)}"
    job.deliver(best, table, text, fits)


def _with_table(path: Path, source: Source) -> tuple[Model, Table]:
    model = open_model(path)
    table = inputs.weighted(source, model.record.weight_kind if model.record else None)
    return inputs.with_missing(model, source, table.frame), table


def report(
    path: Path,
    source: Source,
    wanted: reports.Wanted,
    categorical: Flag,
    run: Run,
    progress: ProgressLine,
) -> None:
    wanted.check()
    inputs.check_out(wanted.path, path, source.path)
    model, table = _with_table(path, source)
    outside = wanted.outside(source, table, categorical)
    outside.check(table, model)
    reports.write(wanted, model, table, outside, run, progress)


def rename(path: Path, latents: list[str], states: list[str], out: Path | None) -> None:
    _check_model_out(out or path)
    if not latents and not states:
        raise InputError(
            "Give a name, such as Y1=Trust, or names for states: --states Y1=low,high."
        )
    lists = {latent: inputs.split(names) for latent, names in _pairs(states).items()}
    model = rename_latents(open_model(path), _pairs(latents), lists)
    save_model(model, out or path)
    print(summary(model), flush=True)
    say(f"Saved the model to {out or path}.")


def _pairs(values: list[str]) -> dict[str, str]:
    pairs = dict(value.split("=", 1) for value in values if "=" in value)
    if len(pairs) < len(values):
        raise InputError(f"Give each latent once, as LATENT=NAME, not {quote_list(values)}.")
    return pairs


def export(path: Path, out: Path) -> None:
    inputs.check_out(out, path)
    export_model(open_model(path), out)
    say(f"Wrote {out}.")
