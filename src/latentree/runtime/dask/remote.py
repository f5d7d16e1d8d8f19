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

from latentree.runtime.threads import Progress, Workers

CANCEL_POLL = 0.02  # seconds between looks at whether a task is still wanted

_running: dict[Workers, str] = {}  # each task's job
_halted: deque[str] = deque(maxlen=1_000)  # jobs, for their tasks that are yet to start


def pack(value: object) -> bytes:
    return pickle.dumps(value, protocol=4)


def pack_tables(tables: Sequence[Any]) -> bytes:
    """Dataclasses, without what they have cached, which can be a whole copy."""
    return pack([dataclasses.replace(table) for table in tables])


class Dataset:
    """Tables that stay on a worker for as long as the client wants them."""

    def __init__(self, *pieces: bytes) -> None:
        self.tables: list[Any] = pickle.loads(b"".join(pieces))
        self.made: tuple[bytes, list[Any]] = b"", []  # the last recipe, and what it made of each
        self._size = sum(map(len, pieces))

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (pack_tables(self.tables),)

    def __sizeof__(self) -> int:  # dask weighs this before it moves a task away from its tables
        return self._size


class Batch(NamedTuple):
    outcomes: list[Any]
    seconds: float
    complete: bool  # false if it was cut short


def call(work: bytes) -> bytes:
    return pack(pickle.loads(work)())


def run_batch(job: str, dataset: Dataset | None, work: bytes) -> bytes:
    """Each task has one thread, and so does the work within it."""
    task, items = pickle.loads(work)
    began, table = time.monotonic(), dataset.tables[0] if dataset else None
    with _cancellable(job) as workers:
        outcomes = [task(workers, table, item) for item in items]
        return pack(Batch(outcomes, time.monotonic() - began, not workers.stopped))


def use_shards(dataset: Dataset, recipe: bytes, work: bytes) -> bytes:
    made = dataset.made
    if made[0] != recipe:
        make = pickle.loads(recipe)
        dataset.made = made = recipe, [make(shard) for shard in dataset.tables]
    use, argument = pickle.loads(work)
    return pack([use(own, argument) for own in made[1]])


def check_in(job: str, halt: bool) -> bytes:
    """What the job's tasks here have reported since the last call."""
    if halt and job not in _halted:
        _halted.append(job)
    reports: list[Progress] = []
    for workers, owner in _running.copy().items():
        reports += workers.take_reports() if owner == job else []
    return pack(reports)


@contextmanager
def _cancellable(job: str) -> Iterator[Workers]:
    """Threads that stop when the job is halted, or the client drops the task or dies.

    dask cannot end a task that has started. It only marks it as cancelled.
    """
    from distributed import get_worker

    host, workers, ended = get_worker(), Workers(), threading.Event()
    task = host.state.tasks[host.get_current_task()]

    def watch() -> None:
        while job not in _halted and task.state != "cancelled":
            if ended.wait(CANCEL_POLL):
                return
        workers.halt("the client")

    threading.Thread(target=watch, name="latentree-watch", daemon=True).start()
    _running[workers] = job
    try:
        yield workers
    finally:
        ended.set()
        del _running[workers]
