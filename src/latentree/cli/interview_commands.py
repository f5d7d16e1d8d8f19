"""The commands for interviews. Each imports its job only once it runs."""

import json
import os
import shlex
import socket
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from latentree.cli import flags, parsing
from latentree.cli.console import Console
from latentree.cli.flags import DATA, REQUIRED, Flag
from latentree.cli.invocation import Arguments, command
from latentree.errors import InputError, count_noun
from latentree.runtime.interrupts import was_interrupted
from latentree.workflows import settings
from latentree.workflows.events import ModelSaved

if TYPE_CHECKING:
    from latentree.workflows.interviews.session import Session

TASK = Flag(
    "--task",
    ("clustering", "classification", "tagging", "hierarchy", "embedding", "themes", "segmentation"),
    "What to learn.",
)
INTERVIEW = (
    Flag("--model FILE", Path, "The tree for themes or a segmentation. [default: discover one]"),
    Flag("--labels A,B", parsing.split, "The classes or tags to start from."),
    Flag("--clusters N", int, "The number of clusters or segments, if known."),
    Flag("--dimensions N", int, "Of an embedding, up to 10. [default: 2]"),
    Flag("--text COLUMN", parsing.names, "A column of free text."),
    Flag(
        "--text-model NAME",
        str,
        "A sentence embedding model: Hub name, folder or none. [default: the best installed]",
    ),
    Flag(
        "--image COLUMN",
        str,
        "The column that names each row's picture. Cards then show only it, any free text, and "
        "the --show columns. With no table: a folder of pictures, or a file that lists them.",
    ),
    Flag("--image-folder FOLDER", Path, "Where the pictures are. [default: the table's]"),
    Flag("--image-model NAME", str, "As --text-model, for a DINOv2 vision model."),
    Flag(
        "--snapshot-size N",
        int,
        "Cards in a question, up to 30. Begun on the page, themes have 6. So has a clustering, or "
        "4 if they have over 8 lines. [default: as few as make one]",
    ),
    Flag(
        "--selection", ("auto", "rejection", "halving", "random"), "The rule for questions.", "auto"
    ),
    *flags.FIT,
)


def _interview_spec(args: Arguments) -> settings.InterviewSpec:
    return args.spec(
        settings.InterviewSpec,
        source=args.source(args.data),
        coding=args.spec(settings.Coding),
        run=args.spec(settings.RunSpec),
        labels=tuple(chain(*args.labels)),
        command=Arguments("discover", (DATA, *flags.FIT), args.typed).fit_command_line(),
    )


@command(
    Flag(
        "[DATA]",
        Path,
        "A table, or a folder or list of pictures. To go on, it is needed only with --show or "
        "--image.",
    ),
    TASK,
    Flag(
        "--file FILE",
        Path,
        "Where answers are kept. If it exists, go on with it: --show, --image and --image-folder "
        "then change its cards for this run. [default: the table's name, ending in .interview]",
    ),
    Flag("--terminal", bool, "Ask in this terminal.", False),
    flags.PORT,
    flags.NO_BROWSER,
    Flag("--known FILE", Path, "Answers that you know already, as CSV."),
    Flag(
        "--show A,B",
        parsing.names,
        "The columns on each card. [default: the first 20 that are used, or for a segmentation "
        "the 8 that matter most just then]",
    ),
    *INTERVIEW,
)
def steer(args: Arguments, console: Console) -> None:
    """Start an interview, or go on with one, in the browser or the terminal."""
    from latentree.web.listening import listen

    if args.terminal and (args.port is not None or args.no_browser):
        raise InputError("--port and --no-browser are for the page. Drop them, or --terminal.")
    with nullcontext() if args.terminal else listen(args.port) as page:
        session = _open_session(args, console)
        if was_interrupted():
            console.say(
                f"{session.path} holds the best tree so far. Run the same again to steer that, or "
                "delete the file to search anew."
            )
        else:
            _hold(session, page, not args.no_browser, console)


def _open_session(args: Arguments, console: Console) -> "Session":
    from latentree.workflows.interviews import jobs

    if args.image and (args.data is None or args.data.is_dir()) and os.path.exists(args.image):  # noqa: PTH110
        args.data, args.image = args.data or Path(args.image), None
    data, display = args.data, args.spec(settings.CardSpec)
    name = data and (data.resolve() if data.is_dir() else data).name
    path = args.file or (data and Path(f"{name.partition('.')[0]}.interview"))
    known = settings.Source(args.known, args.encoding) if args.known else None
    if path and path.exists():
        source = data and args.source(data)
        session, taken = jobs.resume(
            path, args.task, source, display, known, args.ignore, args.snapshot_size
        )
        console.say(
            f"Going on with {path}. It keeps the rows, labels and settings that it started with."
        )
    elif data and args.task:
        spec = _interview_spec(args)
        session, taken = jobs.start(path, spec, display, known, console, board=not args.terminal)
    else:
        raise InputError("To start, give a table and --task. To go on, give an existing --file.")
    if known:
        console.say(f"Took {count_noun(taken, 'new answer')} from --known.")
    return session


def _hold(session: "Session", page: socket.socket | None, browse: bool, console: Console) -> None:
    """Ask on the page if there is a socket for it, or else in the terminal."""
    from latentree.cli.terminal import ask_in_terminal, tally

    def announce(address: str) -> None:
        console.say(
            "Answer at this address, which is for you alone. Ctrl-C ends it, and loses nothing."
        )
        print(address, flush=True)

    if page is None:
        ask_in_terminal(session)
    else:
        from latentree.runtime.threads import one_thread
        from latentree.web.server import Site
        from latentree.web.serving import serve

        with one_thread():
            session.snapshot()  # so that the first question is ready at the address
        serve(Site(session).app(), page, announce, browse)
    out = "steered.json" if session.task.has_model else "rows.csv"
    words = shlex.join(["latentree", "result", str(session.path), "--out", out])
    console.say(f"{session.path} holds {tally(session.interview)}. For the outcome: {words}")


@command(
    Flag("INTERVIEW", Path, "An interview's file.", REQUIRED),
    Flag("--out FILE", Path, "Rows as .csv, .xlsx, .sav, .dta or .parquet, or a model as .json."),
    Flag("--apply DATA", Path, "Write the outcome for new rows. Not for a hierarchy or themes."),
    *flags.READING,
)
def result(args: Arguments, console: Console) -> None:
    """Describe an interview's outcome, and write it for each row."""
    from latentree.cli.terminal import overview, show
    from latentree.workflows.interviews import jobs

    if args.apply and args.out is None:
        raise InputError("--apply needs --out, to name the file to write.")
    new = args.apply and args.source(args.apply)
    session, rows = jobs.open_result(args.interview, args.out, new)
    if rows is not None:
        console.say(f"Wrote {count_noun(rows, 'row')} to {args.out}.")
    elif args.out:
        console(ModelSaved(args.out))
    if summary := session.task.summary(session.interview.result()):
        print(summary, end="\n\n")
    show(overview(session))


@command(
    DATA,
    TASK._replace(default=REQUIRED),
    Flag("--truth COLUMN", parsing.names, "The true values. For themes, their CSV file.", REQUIRED),
    Flag("--answers N", int, "Questions in each run.", 50),
    Flag("--noise P", float, "The chance, up to 0.5, that a reply is one wrong answer.", 0.0),
    Flag("--corrections N", int, "Faults put right in each snapshot.", 1),
    Flag("--runs N", int, "Runs, with successive seeds.", 3),
    Flag("--plot FILE", Path, "Draw the curves as PNG, SVG or PDF too."),
    *INTERVIEW,
    flags.JSON,
)
def simulate(args: Arguments, console: Console) -> None:
    """Play a simulated expert, and compare with random questions."""
    from latentree.cli.terminal import curve_lines, show
    from latentree.report.curves import check_plot, plot_curves
    from latentree.workflows.inputs import check_destination
    from latentree.workflows.interviews import jobs

    if args.plot:
        truth = map(Path, args.typed["truth"]) if args.task == "themes" else ()
        check_destination(args.plot, args.data, args.model, args.codebook, *truth, setting="plot")
        check_plot(args.plot)
    curves = jobs.simulate(_interview_spec(args), args.spec(settings.SimulationSpec), console)
    console.close()
    if args.json:
        print(json.dumps(curves._asdict() | curves.means()))
    else:
        show(curve_lines(curves, args.noise))
    if args.plot:
        plot_curves(curves, args.plot)
        console.say(f"Drew the curves in {args.plot}.")


COMMANDS = steer, result, simulate
