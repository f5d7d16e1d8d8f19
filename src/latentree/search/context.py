"""What every part of one search shares."""

import hashlib
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from latentree.errors import InputError, checked_seed, whole_number
from latentree.search.warm_up import load_kernels
from latentree.tree.rows import Rows
from latentree.workers import Progress, Workers, available_cores

Outcome = TypeVar("Outcome")


class Purpose(IntEnum):
    RANDOM_CLASSES = 0
    SCAN = 1
    FIRST_START = 2
    MOVE = 3
    SHAKE = 4
    SHAKE_ORDER = 5
    SKETCH = 6
    REPLICATE = 7


@dataclass(frozen=True)
class Context:
    rows: Rows
    seed: int
    workers: Workers
    quiet: bool = False  # a search within a larger job, whose own progress would mislead

    def rng(self, purpose: Purpose, *identity: int) -> np.random.Generator:
        """Random numbers that depend on what they are for, not on when they are asked for."""
        key = repr([int(part) for part in (self.seed, purpose, *identity)]).encode()
        return np.random.default_rng(int.from_bytes(hashlib.sha256(key).digest()[:8]))

    def report(self, message: str, bic: float = np.inf) -> None:
        if not self.quiet:
            self.workers.report(message, bic)


@dataclass(frozen=True)
class Run:
    """How the user wants a job to be run."""

    seed: int = 0
    threads: int | None = None  # all cores
    time_limit: float | None = None
    progress: Callable[[Progress], object] | None = None

    def __post_init__(self) -> None:
        checked_seed(self.seed)
        if self.threads is not None:
            whole_number(self.threads, "The number of threads", 1, 1024)
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, numbers.Real) and limit > 0):
            raise InputError(f"The time limit must be a positive number of seconds, not {limit!r}.")
        if self.progress is not None and not callable(self.progress):
            raise InputError("progress must be a function of one argument, such as print.")

    @classmethod
    def of(cls, seed: int, n_jobs: Any, time_limit: Any, progress: Any) -> "Run":
        """As in scikit-learn, `n_jobs` of -1 is all cores, -2 all but one, and so on."""
        if isinstance(n_jobs, numbers.Integral) and int(n_jobs) < 0:
            n_jobs = max(1, available_cores() + 1 + int(n_jobs))
        return cls(seed, n_jobs, time_limit, progress)

    def supervised(
        self, rows: Rows, job: Callable[[Context], Outcome]
    ) -> tuple[Outcome, str | None]:
        """The job's outcome, and what cut it short, if anything did."""
        load_kernels()  # before the clock starts
        context = Context(rows, self.seed, Workers(self.threads or available_cores()))
        outcome = context.workers.supervise(lambda: job(context), self.time_limit, self.progress)
        return outcome, context.workers.stop_reason
