"""Other Python processes for a fit's threads to hand tasks to, where Python's lock holds them up.

`multiprocessing` would run the user's script again in each, or fork a process that has threads.
"""

import os
import pickle
import queue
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


class Spares:
    """The clock decides only where a task runs, which changes no outcome."""

    def __init__(self) -> None:
        self._processes: list[Popen[bytes]] = []
        self._ready: queue.SimpleQueue[Popen[bytes]] = queue.SimpleQueue()

    def start(self, count: int, warm_up: Callable[[], object]) -> None:
        """Until there are so many. Each is ready once it has called `warm_up`."""
        with suppress(OSError):
            while len(self._processes) < count * has_interpreter():
                self._processes.append(
                    process := start_python("latentree.runtime.spares.serving", "serve")
                )
                threading.Thread(target=self._greet, args=(process, warm_up), daemon=True).start()

    def _greet(self, process: "Popen[bytes]", warm_up: Callable[[], object]) -> None:
        with suppress(*FAILURES):
            if _ask(process, warm_up) == release():  # or the package has been replaced meanwhile
                self._ready.put(process)

    def run(self, task: Callable[[Any], Any], otherwise: Callable[[], Any]) -> Any:
        """`task` gets its process's `Workers`. If none is ready, or it fails, `otherwise` runs."""
        with suppress(queue.Empty, *FAILURES):
            outcome = _ask(process := self._ready.get_nowait(), task)
            self._ready.put(process)
            return outcome
        return otherwise()

    def halt(self) -> None:
        """Each hands in the best that it has, and ends."""
        for process in self._processes:
            assert process.stdin
            with suppress(OSError):
                process.stdin.close()

    def close(self) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            with suppress(OSError), process:
                pass


def _ask(process: "Popen[bytes]", task: Callable[..., object]) -> Any:
    assert process.stdin and process.stdout
    pickle.dump(pickle.dumps(task), process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)
