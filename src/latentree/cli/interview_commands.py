"""The commands for interviews. Each imports its job only once it runs."""

import json
import shlex
import socket
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from latentree.cli import options as o
from latentree.cli import parsing
from latentree.cli.console import Console, reporting, say
from latentree.cli.model_commands import discover_command_line
from latentree.errors import InputError, count_noun
from latentree.workflows.events import Event, Fitted, Listener, ModelSaved
from latentree.workflows.settings import CardSpec, InterviewSpec, SimulationSpec, Source

if TYPE_CHECKING:
    from latentree.workflows.interviews.session import Session


@dataclass(frozen=True)
class TaskFlags(o.FlagGroup):
    model: o.Steered = None
    labels: o.Labels = None
    clusters: o.Clusters = None
    dimensions: o.Dimensions = None
    text: o.Text = None
    text_model: o.TextModel = None
    snapshot_size: o.SnapshotSize = None
    selection: o.Rule = o.Selection.auto

    def spec(
        self, task: o.Task, data: Path, columns: o.ColumnFlags, table: o.TableFlags, run: o.RunFlags
    ) -> InterviewSpec:
        labels = tuple(label for value in self.labels or () for label in parsing.split(value))
        spec = InterviewSpec(task, table.source(data), columns.coding(), run.spec(), **vars(self))
        return replace(spec, labels=labels, text=parsing.names(self.text))


def _listener(console: Console) -> Listener:
    """Standard output is for the interview, so a tree that is found first is only mentioned."""

    def listen(event: Event) -> None:
        if isinstance(event, Fitted):
            latents = count_noun(len(event.model.latents), "latent")
            console.say(f"Discovered a tree of {latents}, BIC {event.model.bic:.2f}.")
        else:
            console(event)

    return listen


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
    *,
    task_flags: TaskFlags,
    column_flags: o.ColumnFlags,
    table_flags: o.TableFlags,
    run_flags: o.RunFlags,
) -> None:
    """Start an interview, or go on with one, in the browser or the terminal."""
    with reporting() as console:
        from latentree.web.listening import listen

        if terminal and (port is not None or no_browser):
            raise InputError("--port and --no-browser are for the page. Drop them, or --terminal.")
        with nullcontext() if terminal else listen(port) as page:
            from latentree.workflows.interviews.jobs import resume, start

            path = file or (data and Path(f"{data.name.partition('.')[0]}.interview"))
            display = CardSpec(parsing.names(show), image, image_folder)
            answers = Source(known, table_flags.encoding) if known else None
            if path and path.exists():
                source = table_flags.source(data) if data else None
                session, taken = resume(path, task, source, display, answers)
                say(
                    f"Going on with {path}. "
                    "It keeps the rows, labels and settings that it started with."
                )
            elif path and data and task:
                flags = column_flags, table_flags, run_flags
                command = discover_command_line(*flags, hidden=[image] if image else [])
                spec = replace(task_flags.spec(task, data, *flags), command=command)
                listener = _listener(console)
                session, taken = start(path, spec, display, answers, listener, board=not terminal)
            else:
                raise InputError(
                    "To start, give a table and --task. To go on, give an existing --file."
                )
            if known:
                say(f"Took {count_noun(taken, 'new answer')} from --known.")
            _hold(session, page, not no_browser)


def _hold(session: "Session", page: socket.socket | None, browse: bool) -> None:
    """Ask on the page if there is a socket for it, or else in the terminal."""

    def announce(address: str) -> None:
        say("Answer at this address, which is for you alone. Ctrl-C ends it, and loses nothing.")
        print(address, flush=True)

    if page is None:
        from latentree.cli.terminal import ask_in_terminal

        ask_in_terminal(session)
    else:
        from latentree.web.server import serve

        serve(session, page, announce, browse)
    held = count_noun(len(session.interview.answers), "answer")
    out = "steered.json" if session.task.has_model else "rows.csv"
    command = shlex.join(["latentree", "result", str(session.path), "--out", out])
    say(f"{session.path} holds {held}. For the outcome: {command}")


def result(
    file: Annotated[Path, typer.Argument(metavar="INTERVIEW", help="An interview's file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The CSV file to write, or .json for a steered model."),
    ] = None,
    apply: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Write the outcome for these new rows.")
    ] = None,
    *,
    reading_flags: o.ReadingFlags,
) -> None:
    """Describe an interview's outcome, and write it for each row."""
    with reporting() as console:
        from latentree.cli.terminal import overview, show
        from latentree.workflows.interviews.jobs import open_result

        if apply and out is None:
            raise InputError("--apply needs --out, to name the file to write.")
        session, rows = open_result(file, out, reading_flags.source(apply) if apply else None)
        if rows is not None:
            say(f"Wrote {count_noun(rows, 'row')} to {out}.")
        elif out:
            console(ModelSaved(out))
        if summary := session.task.summary(session.interview.result()):
            print(summary, end="\n\n")
        show(overview(session))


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
    *,
    task_flags: TaskFlags,
    column_flags: o.ColumnFlags,
    table_flags: o.TableFlags,
    run_flags: o.RunFlags,
    as_json: o.Json = False,
) -> None:
    """Play a simulated expert, and compare with random questions."""
    with reporting() as console:
        from latentree.cli.terminal import curve_lines, show
        from latentree.report.curves import check_plot, plot_curves
        from latentree.workflows.interviews import jobs

        if plot:
            check_plot(plot)
        spec = task_flags.spec(task, data, column_flags, table_flags, run_flags)
        play = SimulationSpec(parsing.names(truth), answers, noise, corrections, runs)
        curves = jobs.simulate(spec, play, _listener(console))
        console.close()
        if as_json:
            print(json.dumps(curves._asdict() | curves.means()))
        else:
            show(curve_lines(curves, noise))
        if plot:
            plot_curves(curves, plot)
            say(f"Drew the curves in {plot}.")
