"""The `latentree` command. Heavy libraries are imported only once a command runs."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

import latentree
from latentree.cli.interview_commands import result, simulate, steer
from latentree.cli.model_commands import (
    assign,
    classes,
    discover,
    export,
    rename,
    report,
    sample,
    score,
)
from latentree.cli.options import expand_groups

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"latentree {latentree.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Find the structure hidden in a table, and steer it with a few answers."""


_FOR_MODELS = discover, classes, report, rename, score, assign, sample, export
for _command in (*_FOR_MODELS, steer, result, simulate):
    app.command()(expand_groups(_command))


def main() -> None:
    # No large matrix is multiplied here, and starting BLAS's threads takes longer than a small fit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # The imports make many lasting objects, and sweeping them again and again is slow.
    gc.set_threshold(100_000)
    try:
        app(prog_name="latentree")
    finally:
        gc.freeze()
