"""The `latentree` command. Heavy libraries are imported only once a command runs."""

import codecs
import gc
import io
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

import latentree
from latentree.cli import (
    form_command,
    interview_commands,
    model_commands,
    open_command,
    query_commands,
)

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


for _command in (
    open_command.open,
    *model_commands.COMMANDS,
    *query_commands.COMMANDS,
    form_command.shorten,
    *interview_commands.COMMANDS,
):
    app.command()(_command)


def _set_encodings() -> None:
    """Files and pipes are UTF-8, whatever the locale. A terminal keeps its own, unless ASCII."""
    for stream, encoding, errors in (
        (sys.stdin, "utf-8-sig", "surrogateescape"),  # so that a bad line spoils no other
        (sys.stdout, "utf-8", "replace"),
        (sys.stderr, "utf-8", "backslashreplace"),
    ):
        if isinstance(stream, io.TextIOWrapper):
            is_own = stream.isatty() and codecs.lookup(stream.encoding).name != "ascii"
            with suppress(io.UnsupportedOperation):  # a calling script has read from it
                stream.reconfigure(encoding=None if is_own else encoding, errors=errors)


def main() -> None:
    # No large matrix is multiplied here, and starting BLAS's threads takes longer than a small fit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _set_encodings()
    # The imports make many lasting objects, and sweeping them again and again is slow.
    gc.set_threshold(100_000)
    try:
        app(prog_name="latentree")
    finally:
        gc.freeze()
