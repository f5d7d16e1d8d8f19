"""What runs on a dask worker.

Arguments and outcomes travel as plain pickles. dask's own packing can hand back arrays that are
read-only or unaligned, for which numba would compile every kernel again.
"""

import dataclasses
import pickle
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from latentree.model.rows import Rows
from latentree.runtime.threads import Progress, Workers

GLANCE = 0.02  # seconds between looks at whether a task is still wanted

_running: dict[Workers, str] = {}  # each task's job
_halted: deque[str] = deque(maxlen=1_000)  # jobs, for their tasks that are yet to start


def packed(value: object) -> bytes:
    return pickle.dumps(value, protocol=4)


def packed_rows(tables: Sequence[Rows]) -> bytes:
    """Without what they have cached, which includes a copy in shards."""
    return packed([dataclasses.replace(rows) for rows in tables])


class Parcel:
    """Rows that stay on a worker for as long as the client wants them."""

    def __init__(self, *pieces: bytes) -> None:
        self.tables: list[Rows] = pickle.loads(b"".join(pieces))
        self.made: tuple[bytes, list[Any]] = b"", []  # the last recipe, and what it made of each

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (packed_rows(self.tables),)

    def __sizeof__(self) -> int:  # dask weighs this before it moves a task away from its rows
        return sum(rows.codes.nbytes + rows.weights.nbytes for rows in self.tables)


class Batch(NamedTuple):
    outcomes: list[Any]
    seconds: float
    whole: bool  # false if it was cut short


def warm_up() -> bytes:
    from latentree.search.warm_up import load_kernels

    load_kernels()
    return packed(None)


def run_batch(job: str, parcel: Parcel | None, work: bytes) -> bytes:
    """Each task has one thread, and so does the work within it."""
    warm_up()
    context, task, items = pickle.loads(work)
    began, rows = time.monotonic(), parcel.tables[0] if parcel else None
    with _watched(job) as workers:
        own = dataclasses.replace(context, rows=rows, workers=workers)
        outcomes = [task(own, item) for item in items]
        return packed(Batch(outcomes, time.monotonic() - began, not workers.stopped))


def use_shards(parcel: Parcel, recipe: bytes, work: bytes) -> bytes:
    made = parcel.made
    if made[0] != recipe:
        make = pickle.loads(recipe)
        parcel.made = made = recipe, [make(rows) for rows in parcel.tables]
    use, theta = pickle.loads(work)
    return packed([use(own, theta) for own in made[1]])


def check_in(job: str, halt: bool) -> bytes:
    """What the job's tasks here have reported since the last call."""
    if halt and job not in _halted:
        _halted.append(job)
    reports: list[Progress] = []
    for workers, owner in _running.copy().items():
        reports += workers.unread() if owner == job else []
    return packed(reports)


@contextmanager
def _watched(job: str) -> Iterator[Workers]:
    """Threads that stop when the job is halted, or the client drops the task or dies.

    dask cannot end a task that has started. It only marks it as cancelled.
    """
    from distributed import get_worker

    host, workers, ended = get_worker(), Workers(), threading.Event()
    task = host.state.tasks[host.get_current_task()]

    def watch() -> None:
        while job not in _halted and task.state != "cancelled":
            if ended.wait(GLANCE):
                return
        workers.halt("the client")

    threading.Thread(target=watch, name="latentree-watch", daemon=True).start()
    _running[workers] = job
    try:
        yield workers
    finally:
        ended.set()
        del _running[workers]
