"""The flags of the commands that fit and use models."""

from pathlib import Path
from typing import Annotated

import typer

from latentree.cli import options as o
from latentree.cli.console import reporting


def discover(
    data: o.Data,
    out: o.ModelOut = None,
    method: Annotated[
        o.Method,
        typer.Option(help="Rank moves by restricted likelihood (rl) or data completion (dc)."),
    ] = o.Method.rl,
    steps: Annotated[bool, typer.Option("--steps", help="Print the search's steps too.")] = False,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    bins: o.Bins = 5,
    weights: o.Weights = None,
    weight_kind: o.Kind = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    keep_case: o.KeepCase = False,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = None,
    as_json: o.Json = False,
) -> None:
    """Learn a latent tree from a table, and print it."""
    with reporting() as progress:
        from latentree.cli import inputs, jobs

        source = inputs.Source(data, encoding, keep_na, missing, weights, weight_kind)
        choice = inputs.Choice(columns, ignore, keep, categorical, bins, keep_case)
        run = jobs.Run(seed, threads, time_limit, progress)
        jobs.discover(source, choice, run, method.value, out, steps, as_json, progress)


def classes(
    data: o.Data,
    classes: Annotated[
        str, typer.Option(metavar="N|A-B", help="A number of classes, or a range such as 1-6.")
    ] = "1-6",
    starts: Annotated[int, typer.Option(metavar="N", help="Random starts for each model.")] = 100,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the model with the lowest BIC.")
    ] = None,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    bins: o.Bins = 5,
    weights: o.Weights = None,
    weight_kind: o.Kind = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    keep_case: o.KeepCase = False,
    encoding: o.Encoding = "utf-8",
    seed: o.Seed = 0,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = None,
    as_json: o.Json = False,
) -> None:
    """Fit latent class models, and compare them."""
    with reporting() as progress:
        from latentree.cli import inputs, jobs

        source = inputs.Source(data, encoding, keep_na, missing, weights, weight_kind)
        choice = inputs.Choice(columns, ignore, keep, categorical, bins, keep_case)
        run = jobs.Run(seed, threads, time_limit, progress)
        jobs.classes(source, choice, run, classes, starts, out, as_json, progress)


def score(
    model: o.ModelFile,
    data: o.Data,
    weights: o.Weights = None,
    weight_kind: o.Kind = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
    as_json: o.Json = False,
) -> None:
    """Print the log-likelihood and BIC of a table under a model."""
    with reporting():
        from latentree.cli import inputs, jobs

        source = inputs.Source(data, encoding, keep_na, missing, weights, weight_kind)
        jobs.score(model, source, as_json)


def assign(
    model: o.ModelFile,
    data: o.Data,
    out: o.RowsOut,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
) -> None:
    """Write the rows again, with their states and probabilities."""
    with reporting():
        from latentree.cli import inputs, jobs

        jobs.assign(model, inputs.Source(data, encoding, keep_na, missing), out)


def sample(
    model: o.ModelFile,
    rows: Annotated[int, typer.Option(metavar="N", help="How many rows to simulate.")],
    out: o.RowsOut,
    seed: o.Seed = 0,
) -> None:
    """Write simulated rows from a model."""
    with reporting():
        from latentree.cli import jobs

        jobs.sample(model, rows, out, seed)
