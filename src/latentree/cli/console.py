"""Notices, progress and errors, all on standard error."""

import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import typer

from latentree.cli.remedies import REMEDIES
from latentree.errors import InputError, Message, Notice, count_noun
from latentree.runtime.interrupts import deferring_interrupt
from latentree.workflows.events import (
    ColumnsChosen,
    Event,
    Fitted,
    ModelSaved,
    ReportSaved,
    WeightsChosen,
)
from latentree.workflows.settings import SettingError

if TYPE_CHECKING:
    from rich.status import Status

LOG_INTERVAL = 5.0  # seconds between lines of progress, where there is no terminal


def _wording(message: Message) -> str:
    """A notice or an error, in the command's terms."""
    text = message.with_remedy(REMEDIES)
    if isinstance(message, SettingError):
        return f"--{message.setting.replace('_', '-')}{text.removeprefix(message.setting)}"
    return text


class Console:
    """A job's listener. Progress is a spinner on a terminal, and an occasional line in a log."""

    def __init__(self) -> None:
        self.describe_fit: Callable[[Fitted], str] | None = None  # for standard output
        self._status: Status | None = None
        self._began: float | None = None
        self._logged = 0.0

    def __call__(self, event: Event) -> None:
        if isinstance(event, WeightsChosen):
            name, kind, size = event
            total = "" if size is None else f", so N is {size:,.0f}"
            self.say(f"Taking {name!r} as {kind} weights{total} (see --weight-kind).")
        elif isinstance(event, ModelSaved):
            self.say(f"Saved the model to {event.path}.")
        elif isinstance(event, ReportSaved):
            for part, path in zip(("report", "figures"), event, strict=True):
                if path:
                    self.say(f"Wrote the {part} to {path}.")
        elif isinstance(event, Fitted):
            self._show_fit(event)
        elif not isinstance(event, ColumnsChosen):
            best = f" Best BIC {event.bic:.1f}. Ctrl-C keeps it."
            self._show_progress(event.message, best if math.isfinite(event.bic) else "")

    def say(self, message: str) -> None:
        self.close()
        printable = "".join(character if character.isprintable() else " " for character in message)
        print(printable, file=sys.stderr, flush=True)

    def _show_fit(self, fitted: Fitted) -> None:
        if self.describe_fit:
            self.close()
            print(self.describe_fit(fitted), flush=True)
        else:  # standard output is for an interview, so its tree is only mentioned
            latents = count_noun(len(fitted.model.latents), "latent")
            self.say(f"Discovered a tree of {latents}, BIC {fitted.model.bic:.2f}.")

    def _show_progress(self, message: str, detail: str) -> None:
        self._began = self._began or time.monotonic()
        elapsed = time.monotonic() - self._began
        text = f"{message} ({elapsed:.0f} s).{detail}"
        if sys.stderr.isatty():
            self._spinner().update(text)
        elif elapsed >= self._logged + LOG_INTERVAL:
            self._logged = elapsed
            self.say(text)

    def _spinner(self) -> "Status":
        import rich.console

        if self._status is None:
            terminal = rich.console.Console(stderr=True, markup=False, highlight=False)
            self._status = terminal.status("")
            self._status.start()
        return self._status

    def close(self) -> None:
        if self._status is not None:
            self._status.stop()
            self._status = None


@contextmanager
def reporting() -> Iterator[Console]:
    """Print notices as they come, and turn bad input into a message and exit code 2.

    The code is 130 after Ctrl-C, even where the job went on to keep what it had.
    """
    console = Console()
    said: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        text = _wording(message) if isinstance(message, Notice) else str(message)
        if text not in said:
            said.add(text)
            console.say(f"{'Notice' if category is Notice else category.__name__}: {text}")

    with warnings.catch_warnings(), closing(console):
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show
        try:
            with deferring_interrupt():
                yield console
        except InputError as error:
            console.say(f"Error: {_wording(error)}")
            raise typer.Exit(2) from None
        except MemoryError:
            console.say("Error: out of memory. Use fewer rows, columns or threads.")
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            console.say("Interrupted.")
            raise typer.Exit(130) from None
