"""Jobs that make a model's file: from a table by a fit, with its report, or from another file."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from latentree.analysis.uncertainty.bootstrap import check_replicates
from latentree.data.codebook.drafting import selector
from latentree.data.codebook.weighting import Weights
from latentree.data.table import Table
from latentree.data.writing import DOCUMENT_ENDINGS
from latentree.errors import InputError, collect_notices, notify
from latentree.estimators.comparison import fit_range
from latentree.estimators.families import Profile
from latentree.estimators.fitting.preparation import Prepared, with_direct
from latentree.estimators.fitting.trees import fit_tree
from latentree.estimators.growing import check_trees, fit_forest
from latentree.model.choice import choose_classes
from latentree.model.exchange import ENDINGS, export_model, open_model
from latentree.model.model import Model
from latentree.model.naming import rename_latents
from latentree.model.shapes.shape import write_shape
from latentree.model.storage import save_model
from latentree.model.stored_forest import save_distribution
from latentree.runtime.checkpoint import Checkpoint
from latentree.runtime.files import atomic_text
from latentree.runtime.interrupts import raise_if_interrupted, was_interrupted
from latentree.search.run import Run
from latentree.search.warm_up import compile_ahead
from latentree.workflows import inputs
from latentree.workflows.discovery import reports
from latentree.workflows.discovery.auxiliary import Auxiliary
from latentree.workflows.discovery.destinations import model_destination
from latentree.workflows.events import ColumnsChosen, Fitted, Listener, ModelSaved
from latentree.workflows.settings import FitSpec, SettingError


def discover(
    spec: FitSpec, listener: Listener, method: str = "rl", effort: str = "normal"
) -> Fitted:
    """Learn a latent tree."""
    run = inputs.search_run(spec.run, listener, effort=effort, checkpoint=_checkpoint(spec))
    return _fit_job(spec, run, listener, lambda data: Fitted(fit_tree(data, method, run)))


def classes(
    spec: FitSpec,
    listener: Listener,
    counts: Sequence[int],
    starts: int,
    bootstrap: int | None,
    variances: str | None = None,
    covariances: str | None = None,
) -> Fitted:
    """Fit a latent class model for each of the `counts`, and keep the one with the lowest BIC."""
    run = inputs.search_run(spec.run, listener, checkpoint=_checkpoint(spec))

    def fit(data: Prepared) -> Fitted:
        return Fitted(fit_range(data, counts, starts, bootstrap, run))

    return _fit_job(spec, run, listener, fit, Profile(variances, covariances))


def forest(spec: FitSpec, listener: Listener, trees: int) -> Fitted:
    """Grow a forest of so many trees."""
    check_trees(trees)
    run = inputs.search_run(spec.run, listener, checkpoint=_checkpoint(spec))
    return _fit_job(spec, run, listener, lambda data: Fitted(fit_forest(data, trees, run)))


def _checkpoint(spec: FitSpec) -> Checkpoint | None:
    """A long run that saves a model gets a checkpoint beside it, unless that is a pipe."""
    if spec.run.checkpoint is not None:
        return Checkpoint(spec.run.checkpoint)
    out = spec.out
    if out is None or (os.path.exists(out) and not os.path.isfile(out)):  # noqa: PTH110, PTH113
        return None
    path = f"{os.path.realpath(out)}.checkpoint"
    if spec.report and os.path.realpath(spec.report.path or "") == path:
        return None  # it is removed at the end
    return Checkpoint(path, asked=False)


def _fit_job(
    spec: FitSpec,
    run: Run,
    listener: Listener,
    fit: Callable[[Prepared], Fitted],
    profile: Profile | None = None,
) -> Fitted:
    """Whatever can be refused is refused before the fit, and the model is saved right after it."""
    report, files = spec.report, [spec.source.path, spec.coding.codebook, spec.out]
    _check_model_destination(spec.out, spec.source.path, spec.coding.codebook, spec.shape)
    inputs.check_destination(spec.shape_out, *files, spec.shape, setting="shape_out")
    files += [spec.shape, spec.shape_out]
    if report:
        reports.check_spec(report, *files, setting="report")
        files.append(report.path)
    inputs.check_destination(spec.run.checkpoint, *files, setting="checkpoint")

    compile_ahead(run.threads)
    with collect_notices() as notices:
        frame = inputs.read_frame(spec.source, spec.coding)
        auxiliary = Auxiliary.of(frame, report)
        told = inputs.edits(frame, spec.source, spec.coding)
        told = dataclasses.replace(told, ignore=[*told.ignore, *auxiliary.names])
        if spec.shape is None and profile is None and not told.columns:
            run.expect_search(*frame.shape)
        data = inputs.prepare_table(frame, spec.source, told, listener, profile, spec.shape)
        select = selector(Table.of(frame))
        data = with_direct(data, [inputs.find_named("direct", (n,), select) for n in spec.direct])
        weights = Weights.of(frame, Table.of(frame), None, data.codebook.weight, data.weight_kind)
        predictors = data.predicted.predictors if data.predicted else ()
        auxiliary.check(weights, data.codebook, data.columns, predictors)
        if report and report.support:
            check_replicates(report.support, data.rows)

        listener(ColumnsChosen(tuple(own.name for own in data.columns)))
        fitted = fit(data._replace(settings=spec.command))

        try:
            if out := spec.out and model_destination(spec.out):
                save_distribution(fitted.model, out)
            if spec.shape_out:
                with atomic_text(spec.shape_out) as stream:
                    stream.write(write_shape(fitted.model) + "\n")
        finally:
            listener(fitted)
        if out:
            listener(ModelSaved(out))
        if fitted.model.is_classes and not was_interrupted():
            _check_pairs(fitted.model, frame, weights)
        if report:
            if report.support and was_interrupted():
                notify("The run was cut short before the branches' support.", code="cut_short")
                report = dataclasses.replace(report, support=None)
            assert fitted.model.record is not None
            record = dataclasses.replace(fitted.model.record, settings=report.command)
            model = dataclasses.replace(fitted.model, record=record)  # one command made both
            listener(reports.write(report, model, auxiliary, weights, run, notices))
    raise_if_interrupted()  # which keeps the checkpoint
    run.finish()
    return fitted


def _check_pairs(model: Model, frame: pd.DataFrame, weights: Weights) -> None:
    """For the notice that suggests a direct effect."""
    from latentree.analysis.study import Study  # slow to import

    if model.record and not model.record.cut_short and len(model.latents[0].states) > 1:
        Study(model, frame, weights).residuals()


def _check_model_destination(out: Path | None, *others: Path | None) -> None:
    inputs.check_destination(out, *others)
    if out is not None and out.suffix.lower() in (*ENDINGS, *DOCUMENT_ENDINGS, ".html", ".htm"):
        raise SettingError(
            f"out writes a model file, which is JSON, so {out} would be misnamed. End it in .json.",
            code="model_file_misnamed",
        )


def rename(
    path: Path,
    latents: Mapping[str, str],
    states: Mapping[str, Sequence[str]],
    out: Path,
    classes: int | None = None,
) -> Model:
    """Name a model's latents and their states. `out` may be the model's own file."""
    _check_model_destination(out)
    model = rename_latents(choose_classes(open_model(path), classes), latents, states)
    save_model(model, out)
    return model


def choose(path: Path, classes: int | None, out: Path | None) -> Model:
    """Make another fit of a file's range its model. `out` may be that file, or None for none."""
    _check_model_destination(out)
    model = choose_classes(open_model(path), classes)
    if model.comparison is None:
        raise InputError(f"{path} holds one model, and no range of classes to choose from.")
    for notice in model.comparison.notices:
        notify(notice, code="of_the_fit")
    if out:
        save_model(model, out)
    return model


def export(path: Path, out: Path, classes: int | None = None) -> None:
    """Write a model in the format that the ending of `out` stands for."""
    inputs.check_destination(out, path)
    export_model(inputs.stored_model(path, classes), out)
