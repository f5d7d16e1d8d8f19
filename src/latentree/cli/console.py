"""Notices, progress and errors, all on standard error."""

import math
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from latentree.cli.remedies import REMEDIES
from latentree.errors import InputError, Notice, collect_notices

if TYPE_CHECKING:
    from rich.status import Status

    from latentree.runtime.threads import Progress

LOG_INTERVAL = 5.0  # seconds between lines of progress, where there is no terminal


def say(message: str) -> None:
    printable = "".join(character if character.isprintable() else " " for character in message)
    print(printable, file=sys.stderr, flush=True)


class ProgressLine:
    """A spinner on a terminal, and an occasional line in a log."""

    def __init__(self, notices: list[str]) -> None:
        self.notices = notices  # all that the command has given so far
        self._status: Status | None = None
        self._began: float | None = None
        self._logged = 0.0

    def __call__(self, progress: "Progress") -> None:
        best = f" Best BIC {progress.bic:.1f}." if math.isfinite(progress.bic) else ""
        self.note(progress.message, f"{best} Ctrl-C keeps it." if best else "")

    def note(self, message: str, detail: str = "") -> None:
        self._began = self._began or time.monotonic()
        elapsed = time.monotonic() - self._began
        text = f"{message} ({elapsed:.0f} s).{detail}"
        if sys.stderr.isatty():
            self._spinner().update(text)
        elif elapsed >= self._logged + LOG_INTERVAL:
            self._logged = elapsed
            say(text)

    def _spinner(self) -> "Status":
        from rich.console import Console

        if self._status is None:
            self._status = Console(stderr=True, markup=False, highlight=False).status("")
            self._status.start()
        return self._status

    def close(self) -> None:
        if self._status is not None:
            self._status.stop()
            self._status = None


@contextmanager
def reporting() -> Iterator[ProgressLine]:
    """Print notices as they come, and turn bad input into a message and exit code 2."""
    said: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        text = message.with_remedy(REMEDIES) if isinstance(message, Notice) else str(message)
        if text not in said:
            said.add(text)
            progress.close()
            say(f"{'Notice' if category is Notice else category.__name__}: {text}")

    with warnings.catch_warnings(), collect_notices() as notices:
        progress = ProgressLine(notices)
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show
        try:
            try:
                yield progress
            finally:
                progress.close()
        except InputError as error:
            say(f"Error: {error.with_remedy(REMEDIES)}")
            raise typer.Exit(2) from None
        except MemoryError:
            say("Error: out of memory. Use fewer rows, columns or threads.")
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            say("Interrupted.")
            raise typer.Exit(130) from None
