"""What every part of one search shares."""

import dataclasses
import hashlib
import numbers
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, TypeVar

import numpy as np

from latentree.arrays import Floats
from latentree.errors import InputError, checked_seed, listed, whole_number
from latentree.search.effort import LEVELS, Level
from latentree.search.warm_up import load_kernels
from latentree.tree.rows import Rows
from latentree.workers import Progress, Workers, available_cores

Held = TypeVar("Held")
Item = TypeVar("Item")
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
    ISLAND = 8
    REGION = 9
    SAMPLE = 10
    RESTART = 11


@dataclass(frozen=True)
class Context:
    rows: Rows
    seed: int
    workers: Workers
    quiet: bool = False  # a search within a larger job, whose own progress would mislead
    aside: str = ""  # what sample it works on, if not all the rows
    place: tuple[Hashable, ...] = ()  # where it stands in the job: stages' keys go after this
    level: Level = LEVELS["normal"]

    def rng(self, purpose: Purpose, *identity: int) -> np.random.Generator:
        """Random numbers that depend on what they are for, not on when they are asked for."""
        key = repr([int(part) for part in (self.seed, purpose, *identity)]).encode()
        return np.random.default_rng(int.from_bytes(hashlib.sha256(key).digest()[:8]))

    def report(self, message: str, bic: float = np.inf) -> None:
        if not self.quiet:
            told = f"{self.aside}: {message[:1].lower()}{message[1:]}" if self.aside else message
            self.workers.report(told, np.inf if self.aside else bic)

    def within(self, key: Hashable) -> "Context":
        """For a stage whose own stages may have the keys of others."""
        return dataclasses.replace(self, place=(*self.place, key))

    def on(self, rows: Rows, purpose: Purpose, *identity: int) -> "Context":
        """For a search of its own, on other rows."""
        seed = int(self.rng(purpose, *identity).integers(2**63))
        return dataclasses.replace(self.within(seed), rows=rows, seed=seed, quiet=True)

    def kept(self, key: Hashable, stage: Callable[..., Outcome], *arguments: Any) -> Outcome:
        """One stage of a search. `key` names it within this context."""
        return stage(*arguments)

    def spread(
        self,
        key: Hashable,
        task: Callable[["Context", Item], Outcome],
        items: Sequence[Item],
        cost: float = np.inf,
        needs_rows: bool = True,
    ) -> list[Outcome]:
        """Independent stages. `task` depends on nothing but its arguments, and can be pickled."""
        return self.workers.map(partial(task, self), items, cost)

    def in_turn(
        self,
        key: Hashable,
        task: Callable[["Context", Item], Outcome],
        items: Sequence[Item],
        cost: float,
    ) -> AbstractContextManager[Iterator[Outcome]]:
        """As `spread`, for a caller who may want only the first few outcomes."""

        def run(workers: Workers, item: Item) -> Outcome:
            return task(dataclasses.replace(self, workers=workers), item)

        return self.workers.ahead(run, items, 0 if self.quiet else cost)

    def on_shards(
        self, make: Callable[[Rows], Held], use: Callable[[Held, Floats], Outcome]
    ) -> Callable[[Floats], list[Outcome]]:
        """Make something of each shard of the rows once, and use them all again and again."""
        held = self.workers.map(make, self.rows.shards)
        return lambda theta: self.workers.map(lambda own: use(own, theta), held)


@dataclass(frozen=True)
class Run:
    """How the user wants a job to be run."""

    seed: int = 0
    threads: int | None = None  # all cores
    time_limit: float | None = None
    progress: Callable[[Progress], object] | None = None
    effort: str = "normal"

    def __post_init__(self) -> None:
        checked_seed(self.seed)
        if not isinstance(self.effort, str) or self.effort not in LEVELS:
            raise InputError(f"The effort must be one of {listed(LEVELS)}, not {self.effort!r}.")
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
        workers = Workers(self.threads or available_cores())
        context = Context(rows, self.seed, workers, level=LEVELS[self.effort])
        outcome = context.workers.supervise(lambda: job(context), self.time_limit, self.progress)
        return outcome, context.workers.stop_reason
