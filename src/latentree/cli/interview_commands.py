"""The flags of the commands for interviews."""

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
    known: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Answers that you know already, as CSV.")
    ] = None,
    show: o.Show = None,
    labels: o.Labels = None,
    clusters: o.Clusters = None,
    dimensions: o.Dimensions = None,
    text: o.Text = None,
    text_model: o.TextModel = None,
    snapshot_size: o.SnapshotSize = None,
    selection: o.Rule = o.Selection.auto,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    categorical: o.Categorical = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    seed: o.Seed = 0,
) -> None:
    """Start an interview, or go on with one."""
    with reporting():
        if not terminal:
            raise InputError("Add --terminal, to answer in this terminal.")
        from latentree.cli import inputs, interviews, tasks

        source = None if data is None else inputs.Source(data, encoding, keep_na, missing, sheet)
        name = task.value if task else ""
        wanted = tasks.Task(
            name, columns, ignore, categorical, text, text_model, labels, clusters, dimensions
        )
        asking = interviews.Asking(seed, snapshot_size, selection.value)
        interviews.steer(source, encoding, wanted, asking, file, show, known)


def result(
    file: Annotated[Path, typer.Argument(metavar="INTERVIEW", help="An interview's file.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The CSV file to write.")] = None,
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
        from latentree.cli import inputs, interviews

        new = None if apply is None else inputs.Source(apply, encoding, keep_na, missing, sheet)
        interviews.result(file, out, new)


def simulate(
    data: o.Data,
    task: Annotated[o.Task, typer.Option(help="What to learn.")],
    truth: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="The column, or columns, of true values.")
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
    labels: o.Labels = None,
    clusters: o.Clusters = None,
    dimensions: o.Dimensions = None,
    text: o.Text = None,
    text_model: o.TextModel = None,
    snapshot_size: o.SnapshotSize = None,
    selection: o.Rule = o.Selection.auto,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    categorical: o.Categorical = None,
    missing: o.Missing = None,
    keep_na: o.KeepNa = False,
    encoding: o.Encoding = "utf-8",
    sheet: o.Sheet = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Play a simulated expert, and compare with random questions."""
    with reporting() as progress:
        from latentree.cli import inputs, interviews, tasks

        source = inputs.Source(data, encoding, keep_na, missing, sheet)
        wanted = tasks.Task(
            task.value, columns, ignore, categorical, text, text_model, labels, clusters, dimensions
        )
        asking = interviews.Asking(seed, snapshot_size, selection.value)
        interviews.simulate(
            source,
            wanted,
            asking,
            truth,
            answers,
            noise,
            corrections,
            runs,
            plot,
            as_json,
            progress,
        )
