"""The flags of the commands for interviews."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from latentree.cli import options as o
from latentree.cli.console import reporting
from latentree.errors import InputError


def steer(
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A table. Not needed to go on.")
    ] = None,
    task: Annotated[o.Task | None, typer.Option(help="What to learn.")] = None,
    file: Annotated[
        Path | None,
        typer.Option(
            "--file", metavar="FILE", help="Where answers are kept. If it exists, go on with it."
        ),
    ] = None,
    terminal: Annotated[bool, typer.Option("--terminal", help="Ask in this terminal.")] = False,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="The page's port. [default: a free one]")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
    known: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Answers that you know already, as CSV.")
    ] = None,
    show: o.Show = None,
    image: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that names each row's picture.")
    ] = None,
    image_folder: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Where the pictures are. [default: the table's]"),
    ] = None,
    model: o.Steered = None,
    labels: o.Labels = None,
    clusters: o.Clusters = None,
    dimensions: o.Dimensions = None,
    text: o.Text = None,
    text_model: o.TextModel = None,
    snapshot_size: o.SnapshotSize = None,
    selection: o.Rule = o.Selection.auto,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    bins: o.Bins = 5,
    recode: o.Recode = None,
    keep_case: o.KeepCase = False,
    weights: o.Weights = None,
    weight_kind: o.Kind = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    seed: o.Seed = 0,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = None,
) -> None:
    """Start an interview, or go on with one, in the browser or the terminal."""
    with reporting() as progress:
        from latentree.web.listening import listening

        if terminal and (port is not None or no_browser):
            raise InputError("--port and --no-browser are for the page. Drop them, or --terminal.")
        with nullcontext() if terminal else listening(port) as listener:
            from latentree.cli import interviews
            from latentree.workflows import inputs
            from latentree.workflows.interviews import tasks

            reading = encoding, keep_na, missing, sheet, weights, weight_kind
            source = None if data is None else inputs.Source(data, *reading)
            name = task.value if task else ""
            wanted = tasks.Task(
                name, columns, ignore, categorical, text, text_model, labels, clusters, dimensions
            )
            tree = tasks.Tree(model, threads, time_limit, keep, bins, keep_case, recode, progress)
            asking = tasks.Asking(seed, snapshot_size, selection.value)
            look = interviews.Look(show, image, image_folder)
            start = interviews.Start(source, wanted, tree, asking, look, not terminal)
            path, stored = interviews.begin(start, file, known, encoding)
            interviews.hold(stored, path, listener, not no_browser)


def result(
    file: Annotated[Path, typer.Argument(metavar="INTERVIEW", help="An interview's file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The CSV file to write, or .json for a steered model."),
    ] = None,
    apply: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Write the outcome for these new rows.")
    ] = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
) -> None:
    """Describe an interview's outcome, and write it for each row."""
    with reporting():
        from latentree.workflows import inputs
        from latentree.workflows.interviews import results as outcomes

        new = None if apply is None else inputs.Source(apply, encoding, keep_na, missing, sheet)
        outcomes.result(file, out, new)


def simulate(
    data: o.Data,
    task: Annotated[o.Task, typer.Option(help="What to learn.")],
    truth: Annotated[
        list[str],
        typer.Option(
            metavar="COLUMN", help="The columns of true values. For themes, a CSV file of them."
        ),
    ],
    answers: Annotated[int, typer.Option(metavar="N", help="Questions in each run.")] = 50,
    noise: Annotated[float, typer.Option(metavar="P", help="The share of wrong answers.")] = 0.0,
    corrections: Annotated[
        int, typer.Option(metavar="N", help="Faults put right in each snapshot.")
    ] = 1,
    runs: Annotated[int, typer.Option(metavar="N", help="Runs, with successive seeds.")] = 3,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the curves as PNG, SVG or PDF too.")
    ] = None,
    model: o.Steered = None,
    labels: o.Labels = None,
    clusters: o.Clusters = None,
    dimensions: o.Dimensions = None,
    text: o.Text = None,
    text_model: o.TextModel = None,
    snapshot_size: o.SnapshotSize = None,
    selection: o.Rule = o.Selection.auto,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    keep: o.Keep = None,
    categorical: o.Categorical = None,
    bins: o.Bins = 5,
    recode: o.Recode = None,
    keep_case: o.KeepCase = False,
    weights: o.Weights = None,
    weight_kind: o.Kind = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    seed: o.Seed = 0,
    threads: o.Threads = None,
    time_limit: o.TimeLimit = None,
    as_json: o.Json = False,
) -> None:
    """Play a simulated expert, and compare with random questions."""
    with reporting() as progress:
        from latentree.workflows import inputs
        from latentree.workflows.interviews import results as outcomes
        from latentree.workflows.interviews import tasks

        source = inputs.Source(data, encoding, keep_na, missing, sheet, weights, weight_kind)
        wanted = tasks.Task(
            task.value, columns, ignore, categorical, text, text_model, labels, clusters, dimensions
        )
        tree = tasks.Tree(model, threads, time_limit, keep, bins, keep_case, recode, progress)
        asking = tasks.Asking(seed, snapshot_size, selection.value)
        trial = outcomes.Trial(truth, answers, noise, corrections, runs)
        outcomes.simulate(source, wanted, tree, asking, trial, plot, as_json)
