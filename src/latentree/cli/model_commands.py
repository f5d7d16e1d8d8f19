"""The flags of the commands that fit and use models."""

from pathlib import Path
from typing import Annotated

import typer

from latentree.cli import options as o
from latentree.cli.console import reporting


def discover(
    data: o.Data,
    out: o.ModelOut = None,
    report: o.Report = None,
    support: o.Support = None,
    covariates: o.Covariates = None,
    outcomes: o.Outcomes = None,
    method: Annotated[
        o.Method,
        typer.Option(help="Rank moves by restricted likelihood (rl) or data completion (dc)."),
    ] = o.Method.rl,
    effort: Annotated[
        o.Effort, typer.Option(help="How hard to look for a better tree.")
    ] = o.Effort.normal,
    steps: Annotated[bool, typer.Option("--steps", help="Print the search's steps too.")] = False,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    bins: o.Bins = 5,
    recode: o.Recode = None,
    weights: o.Weights = None,
    weight_kind: o.Kind = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    keep_case: o.KeepCase = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    seed: o.Seed = 0,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = None,
    scheduler: o.Scheduler = None,
    checkpoint: o.Checkpoint = None,
    as_json: o.Json = False,
) -> None:
    """Learn a latent tree from a table, and print it."""
    with reporting() as progress:
        from latentree.workflows import inputs
        from latentree.workflows.discovery import jobs, reports

        source = inputs.Source(data, encoding, keep_na, missing, sheet, weights, weight_kind)
        choice = inputs.Choice(columns, ignore, keep, categorical, bins, keep_case, recode)
        saved = jobs.checkpoint_for(checkpoint, out)
        run = jobs.Run(seed, threads, time_limit, progress, effort.value, scheduler, saved)
        wanted = reports.Wanted(
            report, o.as_typed(discover, locals()), data.name, support, covariates, outcomes
        )
        settings = o.as_fitted(discover, locals())
        job = jobs.Fitting(source, choice, run, out, wanted, progress, settings)
        jobs.discover(job, method.value, steps, as_json)


def classes(
    data: o.Data,
    counts: Annotated[
        str,
        typer.Option(
            "--classes", metavar="N|A-B", help="A number of classes, or a range such as 1-6."
        ),
    ] = "1-6",
    starts: Annotated[int, typer.Option(metavar="N", help="Random starts for each model.")] = 100,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model with the lowest BIC.")
    ] = None,
    bootstrap: Annotated[
        int | None,
        typer.Option(metavar="N", help="Test each against one class fewer, with N replicates."),
    ] = None,
    report: o.Report = None,
    covariates: o.Covariates = None,
    outcomes: o.Outcomes = None,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    bins: o.Bins = 5,
    recode: o.Recode = None,
    weights: o.Weights = None,
    weight_kind: o.Kind = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    keep_case: o.KeepCase = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    seed: o.Seed = 0,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = None,
    scheduler: o.Scheduler = None,
    checkpoint: o.Checkpoint = None,
    as_json: o.Json = False,
) -> None:
    """Fit latent class models, and compare them."""
    with reporting() as progress:
        from latentree.workflows import inputs
        from latentree.workflows.discovery import jobs, reports

        source = inputs.Source(data, encoding, keep_na, missing, sheet, weights, weight_kind)
        choice = inputs.Choice(columns, ignore, keep, categorical, bins, keep_case, recode)
        saved = jobs.checkpoint_for(checkpoint, out)
        run = jobs.Run(seed, threads, time_limit, progress, scheduler=scheduler, checkpoint=saved)
        wanted = reports.Wanted(
            report, o.as_typed(classes, locals()), data.name, None, covariates, outcomes
        )
        settings = o.as_fitted(classes, locals())
        job = jobs.Fitting(source, choice, run, out, wanted, progress, settings)
        jobs.classes(job, counts, starts, bootstrap, as_json)


def score(
    model: o.ModelFile,
    data: o.Data,
    weights: o.Weights = None,
    weight_kind: o.Kind = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    as_json: o.Json = False,
) -> None:
    """Print the log-likelihood and BIC of a table under a model."""
    with reporting():
        from latentree.workflows import inputs
        from latentree.workflows.discovery import rows as row_jobs

        source = inputs.Source(data, encoding, keep_na, missing, sheet, weights, weight_kind)
        row_jobs.score(model, source, as_json)


def assign(
    model: o.ModelFile,
    data: o.Data,
    out: o.RowsOut,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
) -> None:
    """Write the rows again, with their states and probabilities."""
    with reporting():
        from latentree.workflows import inputs
        from latentree.workflows.discovery import rows as row_jobs

        row_jobs.assign(model, inputs.Source(data, encoding, keep_na, missing, sheet), out)


def sample(
    model: o.ModelFile,
    rows: Annotated[int, typer.Option(metavar="N", help="How many rows to simulate.")],
    out: o.RowsOut,
    seed: o.Seed = 0,
) -> None:
    """Write simulated rows from a model."""
    with reporting():
        from latentree.workflows.discovery import rows as row_jobs

        row_jobs.sample(model, rows, out, seed)


def report(
    model: o.ModelFile,
    data: o.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The report's title.")] = None,
    support: o.Support = None,
    covariates: o.Covariates = None,
    outcomes: o.Outcomes = None,
    categorical: o.Categorical = None,
    weights: o.Weights = None,
    weight_kind: o.Kind = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Write a report on a model and its table, as one HTML file."""
    with reporting() as progress:
        from latentree.workflows import inputs
        from latentree.workflows.discovery import jobs, reports

        source = inputs.Source(data, encoding, keep_na, missing, sheet, weights, weight_kind)
        wanted = reports.Wanted(
            out, o.as_typed(report, locals()), title or data.name, support, covariates, outcomes
        )
        run = jobs.Run(0, threads, time_limit, scheduler=scheduler)
        jobs.report(model, source, wanted, categorical, run, progress)


def rename(
    model: o.ModelFile,
    latents: Annotated[
        list[str] | None, typer.Argument(metavar="[LATENT=NAME]...", help="Such as Y1=Trust.")
    ] = None,
    states: Annotated[
        list[str] | None,
        typer.Option(metavar="LATENT=A,B", help="A latent's states, in order. May be repeated."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model here, not over MODEL.")
    ] = None,
) -> None:
    """Give latents and their states names."""
    with reporting():
        from latentree.workflows.discovery import jobs

        jobs.rename(model, latents or [], states or [], out)


def export(
    model: o.ModelFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .bif, .xml, .dot or .nwk.")],
) -> None:
    """Write a model as BIF, XMLBIF, Graphviz or Newick."""
    with reporting():
        from latentree.workflows.discovery import jobs

        jobs.export(model, out)
