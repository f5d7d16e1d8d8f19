"""Slow work, in child processes. It saves its own results. This is quick to import."""

import dataclasses
import gc
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentree.errors import InputError, Notice
from latentree.runtime.interrupts import deferring_interrupt, interrupt_name
from latentree.runtime.processes import Child
from latentree.workflows.events import ColumnsChosen

if TYPE_CHECKING:
    from latentree.workflows.workbench.project import Project

MAX_RUNNING = 4
MAX_IDLE = 2  # children that stay ready, each with its libraries and a table in memory
MAX_ENDED = 20  # jobs whose outcome a page can still fetch
MAX_SKETCH = 400  # columns of a tree that is drawn as it grows


@dataclass
class Job:
    number: int
    folder: Path
    name: str
    request: Any
    child: Child
    began: float = field(default_factory=time.monotonic)
    running: bool = True
    stopping: bool = False
    message: str = ""
    bic: float | None = None
    columns: tuple[str, ...] = ()
    shape: Any = None
    result: Any = None
    error: InputError | None = None

    def hear(self, event: Any) -> None:
        if isinstance(event, ColumnsChosen):
            self.columns = event.names
        else:
            self.message, self.bic = event.message, event.bic
            self.shape = event.shape or self.shape

    @property
    def sketch(self) -> dict[str, Any] | None:
        if not (self.running and self.shape and 0 < len(self.columns) <= MAX_SKETCH):
            return None
        parent, states = self.shape
        latents = {int(n): int(own) for n, own in states.items() if n >= len(self.columns)}
        parent = {int(node): int(own) for node, own in parent.items()}
        return {"columns": self.columns, "parent": parent, "states": latents}


class Jobs:
    """It starts a child at once, so that the first job finds one ready."""

    def __init__(self) -> None:
        self._lock, self._numbers = threading.Lock(), count(1)
        self._jobs: list[Job] = []
        self._idle = [_new_child()]

    def of(self, folder: Path) -> list[Job]:
        """Copies, as they stand."""
        with self._lock:
            return [dataclasses.replace(own) for own in self._jobs if own.folder == folder]

    def start(self, name: str, work: Callable[..., Any], project: "Project", request: Any) -> int:
        """A request that is running already, as after a double click, is not run twice."""
        with self._lock:
            running = [own for own in self._jobs if own.running]
            for own in running:
                if (own.folder, own.name, own.request) == (project.folder, name, request):
                    return own.number
            if len(running) >= MAX_RUNNING:
                raise InputError(f"{MAX_RUNNING} things are running. Wait for one, or stop it.")
            self._idle = [own for own in self._idle if own.is_alive]
            child = self._idle.pop() if self._idle else _new_child()
            job = Job(next(self._numbers), project.folder, name, request, child)
            ended = [own for own in self._jobs if not own.running]
            self._jobs = [*ended[-MAX_ENDED:], *running, job]
            child.start(partial(_run, work, project, request))
        threading.Thread(target=self._follow, args=[job], daemon=True).start()
        return job.number

    def _follow(self, job: Job) -> None:
        ended = job.child.wait(job.hear)
        with self._lock:
            (job.result, job.error), job.running = ended, False
            # A stop may have left a search's threads running.
            if job.child.is_alive and not job.stopping and len(self._idle) < MAX_IDLE:
                self._idle.append(job.child)
            else:
                job.child.kill()
                self._idle = self._idle or [_new_child()]

    def stop(self, folder: Path, number: int) -> None:
        """A search keeps its best so far. Stopped again, it ends at once."""
        with self._lock:
            for job in self._jobs:
                if (job.folder, job.number) == (folder, number) and job.running:
                    job.child.kill() if job.stopping else job.child.interrupt()
                    job.stopping = True


def _new_child() -> Child:
    return Child((__name__, "warm_up"))


def warm_up() -> None:
    gc.set_threshold(100_000)  # as the command does
    warnings.simplefilter("ignore", Notice)  # they are kept with the results
    from latentree.search.warm_up import compile_ahead, load_kernels
    from latentree.workflows.workbench import fits  # noqa: F401

    compile_ahead()
    load_kernels()


def _run(work: Any, project: "Project", request: Any, tell: Callable[[Any], None]) -> Any:
    from latentree.runtime.threads import Progress

    def listener(event: object) -> None:
        if isinstance(event, Progress | ColumnsChosen):
            tell(event)

    result = None
    interrupt_name.set("the Stop button")
    with suppress(KeyboardInterrupt), deferring_interrupt():
        result = work(project, request, listener)
    return result
