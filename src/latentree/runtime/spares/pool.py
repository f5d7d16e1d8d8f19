"""Other Python processes for a fit's threads to hand tasks to, where Python's lock holds them up.

`multiprocessing` would run the user's script again in each, or fork a process that has threads.
"""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from latentree.runtime.release import release

FAILURES = OSError, EOFError, ValueError, pickle.PickleError  # of a pipe whose other end is gone


def has_interpreter() -> bool:
    """In a program that embeds Python, the executable is that program."""
    return Path(sys.executable or "").name.lower().startswith("python")


def start_python(module: str, function: str) -> "Popen[bytes]":
    """A process that imports as this one does, and calls the function. Pipes lead in and out."""
    paths = os.pathsep.join(os.path.abspath(own) for own in sys.path)  # noqa: PTH100
    job = sys.executable, "-P", "-B", "-c", f"from {module} import {function}; {function}()"
    settings = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
    return Popen(job, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=settings)


class _Spare:
    def __init__(self, warm_up: Callable[[], object]) -> None:
        self._process = start_python("latentree.runtime.spares.serving", "serve")
        self._talking = threading.Lock()
        _living.add(self)
        threading.Thread(target=self._attend, args=(warm_up,), daemon=True).start()

    def _attend(self, warm_up: Callable[[], object]) -> None:
        with suppress(*FAILURES):
            if self.ask(warm_up) == release():  # unless the package has been replaced meanwhile
                _ready.append(self)
            else:
                self.dismiss()
        self._process.wait()
        with suppress(ValueError):
            _ready.remove(self)
        _living.discard(self)
        with self._talking, suppress(OSError), self._process:
            pass  # closes its pipes

    def ask(self, task: Callable[..., object]) -> Any:
        assert self._process.stdin and self._process.stdout
        with self._talking:
            pickle.dump(pickle.dumps(task), self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)

    def dismiss(self) -> None:
        """It hands in the best that it has, and ends."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def disconnect(self) -> None:
        """Let go of a fork's copy of its input, which would hide the end of that from it."""
        assert self._process.stdin
        with suppress(OSError, ValueError), Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), self._process.stdin.fileno(), inheritable=False)


_living: set[_Spare] = set()
_ready: list[_Spare] = []  # the last to have worked is the first to be used, so that others can end


def _disown() -> None:
    """In a forked child, whose messages would mix with its parent's."""
    for spare in _living:
        spare.disconnect()
    _living.clear()
    _ready.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)


def start_spares(count: int, warm_up: Callable[[], object]) -> None:
    """Until there are so many. Each is ready once it has called `warm_up`."""
    with suppress(OSError):
        for _ in range(count * has_interpreter() - len(_living)):
            _Spare(warm_up)


class Spares:
    """One fit's use of them. The clock decides only where a task runs, which changes no outcome."""

    def __init__(self) -> None:
        self._busy: set[_Spare] = set()
        self._is_halted = False

    def run(self, task: Callable[[Any], Any], otherwise: Callable[[], Any]) -> Any:
        """`task` gets its process's `Workers`. If none is ready, or it fails, `otherwise` runs."""
        with suppress(IndexError, *FAILURES):
            self._busy.add(spare := _ready.pop())
            if self._is_halted:
                spare.dismiss()
            outcome = spare.ask(task)
            self._busy.discard(spare)
            if not self._is_halted:
                _ready.append(spare)
            return outcome
        return otherwise()

    def halt(self) -> None:
        self._is_halted = True
        for spare in list(self._busy):
            spare.dismiss()
