"""How the user wants a job to be run, and running it so."""

import numbers
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from latentree.errors import InputError, check_seed, quote_list, whole_number
from latentree.model.rows import Rows
from latentree.runtime.checkpoint import Checkpoint
from latentree.runtime.dask.connection import is_client
from latentree.runtime.dask.dispatch import open_dispatcher
from latentree.runtime.threads import Progress, Workers, available_cores
from latentree.search.codec import TreeCodec
from latentree.search.context import Context, Outcome
from latentree.search.settings import LEVELS, Settings
from latentree.search.warm_up import compile_ahead, load_kernels, spares_ahead


@dataclass(frozen=True)
class Run:
    """How the user wants a job to be run."""

    seed: int = 0
    threads: int | None = None  # all cores
    time_limit: float | None = None
    progress: Callable[[Progress], object] | None = None
    effort: str = "normal"
    scheduler: Any = None  # an address, or a distributed.Client
    checkpoint: Checkpoint | None = None
    settings: Settings | None = None  # in place of the effort's

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if not isinstance(self.effort, str) or self.effort not in LEVELS:
            raise InputError(
                f"The effort must be one of {quote_list(LEVELS)}, not {self.effort!r}."
            )
        if self.threads is not None:
            whole_number(self.threads, "The number of threads", 1, 1024)
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, numbers.Real) and limit > 0):
            raise InputError(f"The time limit must be a positive number of seconds, not {limit!r}.")
        if self.progress is not None and not callable(self.progress):
            raise InputError("progress must be a function of one argument, such as print.")
        named = isinstance(self.scheduler, str) and self.scheduler.strip()
        if not (self.scheduler is None or named or is_client(self.scheduler)):
            raise InputError(
                "The scheduler must be an address, such as tcp://host:8786, or a "
                f"distributed.Client, not {self.scheduler!r}."
            )

    @classmethod
    def of(cls, seed: int, n_jobs: Any, time_limit: Any, progress: Any, **more: Any) -> "Run":
        """As in scikit-learn, `n_jobs` of -1 is all cores, -2 all but one, and so on."""
        if isinstance(n_jobs, numbers.Integral) and int(n_jobs) < 0:
            n_jobs = max(1, available_cores() + 1 + int(n_jobs))
        return cls(seed, n_jobs, time_limit, progress, **more)

    def resume(self, rows: Rows, job: str, **options: Any) -> None:
        """Open the checkpoint, if there is one. `options` are the others that decide a result."""
        if self.checkpoint:
            self.checkpoint.open(TreeCodec(rows), {"job": job, "seed": int(self.seed), **options})

    def expect_search(self, rows: int, columns: int) -> None:
        """So that processes can start while the table is being coded."""
        if self.scheduler is None:
            spares_ahead(rows, columns, self.threads or available_cores())

    def finish(self) -> None:
        """The results are safe, so a checkpoint that has no more to give can go."""
        if self.checkpoint:
            self.checkpoint.finish()

    def supervise(
        self, rows: Rows, job: Callable[[Context], Outcome]
    ) -> tuple[Outcome, str | None]:
        """The job's outcome, and what cut it short, if anything did."""
        compile_ahead(self.threads)
        workers, cluster = Workers(self.threads or available_cores()), None
        with ExitStack() as stack:
            if self.checkpoint:
                stack.enter_context(self.checkpoint.autosave(workers))
            if self.scheduler is not None:
                cluster = stack.enter_context(
                    open_dispatcher(self.scheduler, workers, load_kernels)
                )
            load_kernels()  # before the clock starts
            settings = self.settings or LEVELS[self.effort]
            context = Context(
                rows, self.seed, workers, settings, cluster=cluster, checkpoint=self.checkpoint
            )
            outcome = workers.supervise(lambda: job(context), self.time_limit, self.progress)
        return outcome, workers.stop_reason
