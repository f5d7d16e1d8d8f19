"""Threads for one fit: a parallel map that nests, a stop flag, and progress reports."""

import copy
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import numpy as np

from latentree.runtime.interrupts import defer_interrupt, interrupt_name, was_interrupted
from latentree.runtime.spares.pool import Spares

Item = TypeVar("Item")
Result = TypeVar("Result")
Shape = tuple[Mapping[int, int], Mapping[int, int]]

# Below this many cell updates in a task, handing it to another thread costs more than it saves.
MIN_TASK_COST = 100_000
RELAY_INTERVAL = 0.05  # seconds between looks at the reports: waking for each slows the workers


@dataclass(frozen=True)
class Progress:
    """What a fit is doing now.

    Attributes
    ----------
    message : str
        The stage, in words.
    bic : float
        The best so far, which is infinite until there is one.
    """

    message: str
    bic: float
    # Where it is that of the best tree so far: each node's parent, and each one's states.
    shape: Shape | None = field(default=None, repr=False, compare=False)


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


_holders = 0
_holding, _held = threading.Lock(), ExitStack()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread: how they split a sum changes its last digits.

    BLAS has one limit for the process, so that lasts until the last thread that wants it is done.
    """
    global _holders
    with _holding:
        if not _holders:
            _held.enter_context(_thread_pools().select(user_api="blas").limit(limits=1))
        _holders += 1
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        with _holding:
            _holders -= 1
            if not _holders:
                _held.close()


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  # SciPy has its own BLAS, which must be loaded to be found
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class Workers:
    """Runs tasks on at most `threads` threads. Results never depend on how many."""

    def __init__(self, threads: int = 1) -> None:
        self.stop = np.zeros(1, np.uint8)  # kernels read it between iterations
        self.stop_reason: str | None = None
        self._parent: Workers | None = None  # of one whose task may be called off by itself
        self.threads, self.spares = threads, Spares()
        self._idle = threading.Semaphore(threads - 1)
        # Callers that wait for their helpers hold a thread but no core, so threads outnumber cores.
        self._pool = ThreadPoolExecutor(16 * threads, "latentree")
        self._reports: queue.SimpleQueue[Progress] = queue.SimpleQueue()

    @property
    def stopped(self) -> bool:
        return self.stop_reason is not None or (self._parent is not None and self._parent.stopped)

    def halt(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        self.stop[0] = 1
        if self._parent is None:
            self.spares.halt()

    def report(self, message: str, bic: float, shape: Shape | None = None) -> None:
        self._reports.put(Progress(message, bic, shape))

    def take_reports(self) -> list[Progress]:
        return [self._reports.get() for _ in range(self._reports.qsize())]

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], cost: float = np.inf
    ) -> list[Result]:
        """Apply `task` to each item, in order. `cost` is roughly one task's cell updates."""
        if self.threads == 1 or len(items) < 2 or cost < MIN_TASK_COST:
            return [task(item) for item in items]
        results: dict[int, Result] = {}
        waiting = list(reversed(range(len(items))))
        lock = threading.Lock()

        def drain(after_taking: Callable[[], None]) -> None:
            try:
                while True:
                    with lock:
                        if not waiting:
                            return
                        position = waiting.pop()
                    after_taking()
                    results[position] = task(items[position])
            finally:
                with lock:
                    waiting.clear()  # after a failure, the others need not go on

        def help_out() -> None:
            try:
                drain(lambda: None)
            finally:
                self._idle.release()

        helpers = []

        def recruit() -> None:
            for _ in range(len(waiting)):
                if not self._idle.acquire(blocking=False):
                    return
                helpers.append(self._pool.submit(help_out))

        drain(recruit)
        if helpers:
            self._idle.release()  # lend this core to the helpers' own maps while waiting
            try:
                for helper in helpers:
                    if helper.cancel():
                        self._idle.release()
                    else:
                        helper.result()
            finally:
                self._idle.acquire()
        return [results[position] for position in range(len(items))]

    @contextmanager
    def prefetch(
        self, task: Callable[["Workers", Item], Result], items: Sequence[Item], cost: float
    ) -> Iterator[Iterator[Result]]:
        """The tasks' results in order, one at a time, while idle threads run the next ones.

        Those that still run when the block ends are stopped, through the workers that they got.
        """
        if self.threads == 1 or cost < MIN_TASK_COST:
            yield (task(self, item) for item in items)
            return
        own = copy.copy(self)
        own._parent, own.stop = self, np.zeros(1, np.uint8)
        results: list[Future[Result]] = [Future() for _ in items]
        waiting = iter(range(len(items)))  # taking from it is atomic

        def take() -> bool:
            position = next(waiting, None)
            if position is not None:
                try:
                    results[position].set_result(task(own, items[position]))
                except BaseException as error:
                    results[position].set_exception(error)
            return position is not None

        def help_out() -> None:
            try:
                while not own.stopped and take():
                    pass
            finally:
                self._idle.release()

        def in_order() -> Iterator[Result]:
            for result in results:
                for _ in range(self.threads):
                    if not result.done() and self._idle.acquire(blocking=False):
                        self._pool.submit(help_out)
                if not result.done() and not lent:
                    lent.append(self._pool.submit(help_out))  # on this thread's core
                while not result.done():
                    wait([result], 0.05)
                    if self.stopped:
                        own.halt("its parent")
                        take()
                yield result.result()

        lent: list[Future[None]] = []
        try:
            yield in_order()
        finally:
            own.halt("not being needed")
            if lent:
                self._idle.acquire()

    def supervise(
        self,
        job: Callable[[], Result],
        time_limit: float | None = None,
        progress: Callable[[Progress], object] | None = None,
    ) -> Result:
        """Run `job` aside, so that this thread can relay progress and hear Ctrl-C or the clock.

        Either one sets the stop flag, and the job returns the best that it has.
        """
        deadline = time.monotonic() + (np.inf if time_limit is None else time_limit)
        running, best = self._pool.submit(job), np.inf
        try:
            while not (running.done() and self._reports.empty()):
                try:
                    left = np.inf if self.stopped else max(deadline - time.monotonic(), 0)
                    wait([running], min(left, RELAY_INTERVAL))
                    for report in self.take_reports():
                        if progress is not None:
                            best = min(best, report.bic)
                            shape = report.shape if report.bic == best else None
                            progress(Progress(report.message, best, shape))
                    if time.monotonic() >= deadline and not running.done():
                        self.halt("the time limit")
                except KeyboardInterrupt:
                    if self.stop_reason == interrupt_name.get() or was_interrupted():
                        raise
                    self.halt(interrupt_name.get())
                    defer_interrupt()
            return running.result()
        except BaseException:
            self.halt("an error")
            raise
        finally:
            self._pool.shutdown(wait=False)
