"""Hand tasks and tables to a cluster's workers, and collect the outcomes."""

import pickle
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from latentree.runtime.dask.connection import ANYWHERE, Cluster, connect
from latentree.runtime.dask.remote import pack, pack_tables
from latentree.runtime.threads import Workers

BATCH_SECONDS = 1.0  # seconds of work that make a task's trip worth while
GRACE_SECONDS = 2.0  # seconds after a stop, for workers to hand in the best that they have
FETCH_TIMEOUT = 10.0  # seconds for an outcome to arrive, before the wait for it starts over
PIECE_BYTES = 8_000_000  # dask warns of a task over 10 MB


class _Assignment(NamedTuple):
    start: int  # of a run of shards
    stop: int
    home: str


class _Pending:
    """Calls that are under way. Closing it calls off those that are left.

    It is given up when one of its `homes` is gone. If dask has no worker for a while, it never
    offers a new one the tasks that prefer an old one.
    """

    def __init__(self, cluster: Cluster, homes: Iterable[str] = ()) -> None:
        self._cluster, self._homes = cluster, set(homes) - {ANYWHERE}
        self._tags: dict[Any, Any] = {}
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._deadline = float("inf")

    def __len__(self) -> int:
        return len(self._tags)

    def add(self, tag: Any, submit: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        with self._translate_errors():
            future = submit(*arguments, **options)
            self._tags[future] = tag
            future.add_done_callback(self._done.put)

    def next_completed(self) -> tuple[Any, Any] | None:
        """The next call to end, as its tag and value. None if there is no more to wait for."""
        while self._tags and not self._cluster.abandoned:
            if self._homes.difference(self._cluster.threads):
                break
            if self._cluster.workers.stopped:
                self._deadline = min(self._deadline, time.monotonic() + GRACE_SECONDS)
                self._cluster.abandoned |= time.monotonic() > self._deadline
            try:
                future = self._done.get(timeout=0.05)
            except queue.Empty:
                continue
            with self._translate_errors():
                try:
                    value = pickle.loads(future.result(FETCH_TIMEOUT))
                except TimeoutError:  # lost with its worker, so dask is running it again
                    self._done.put(future)
                    continue
                future.release()
                return self._tags.pop(future), value
        return None

    def close(self) -> None:
        for future in self._tags:
            future.release()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except ImportError as error:
            self._cluster.fail_on_worker("A dask worker", error)
        except KilledWorker:
            self._cluster.fail(
                "One dask worker after another died on the same task. See their logs, and give "
                "them more memory."
            )
        except (CancelledError, OSError):
            self._cluster.fail_on_scheduler()
        except Exception:
            if self._cluster.client.status == "running":
                raise
            self._cluster.fail_on_scheduler()


class Dispatcher:
    """The clock decides only where and in what batches tasks run, which changes no outcome.

    A table is any dataclass that can be weakly referred to. It is sent to the workers once.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._datasets: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    @property
    def slots(self) -> int:
        return max(sum(self._cluster.threads.values()), 1)

    def outcomes(
        self, task: Callable[..., Any], table: Any, items: dict[int, Any], batched: bool = True
    ) -> Generator[tuple[int, Any], None, None]:
        """Each item's number and outcome, as they end. After a stop, some are left out.

        `task` gets `Workers` of one thread, the table, which may be None, and an item.
        """
        cluster, waiting, size = self._cluster, deque(items), 1

        def submit(numbers: list[int]) -> Any:
            dataset = None if table is None else self._dataset(table, "whole", [table])
            work = pack((task, [items[number] for number in numbers]))
            arguments = cluster.job, dataset, work
            return cluster.submit("run_batch", *arguments, label="task", priority=-numbers[0])

        with closing(_Pending(cluster)) as pending:
            while True:
                # Two for each thread: one to run, and one to start while the first is on its way.
                while waiting and len(pending) < 2 * self.slots and not cluster.workers.stopped:
                    share = max(min(size, len(waiting) // (2 * self.slots)), 1)
                    numbers = [waiting.popleft() for _ in range(share)]
                    pending.add(numbers, submit, numbers)
                if (completed := pending.next_completed()) is None:
                    return
                numbers, batch = completed
                if not batch.complete and not cluster.workers.stopped:
                    waiting.extendleft(reversed(numbers))  # dask called it off, then relented
                    continue
                if batched:
                    affordable = int(BATCH_SECONDS * len(numbers) / max(batch.seconds, 1e-6))
                    size = min(affordable, 8 * size) or 1
                yield from zip(numbers, batch.outcomes, strict=True)

    def on_shards(
        self, table: Any, shards: Sequence[Any], make: Callable[..., Any], use: Callable[..., Any]
    ) -> Callable[[Any], list[Any] | None]:
        """Each worker's thread holds a run of shards. None comes back if they are given up on."""
        cluster, recipe = self._cluster, pack(make)

        def submit(share: _Assignment, work: bytes) -> Any:
            dataset = self._dataset(table, share, shards[share.start : share.stop], share.home)
            return cluster.submit("use_shards", dataset, recipe, work, label="em", home=share.home)

        def step(argument: Any) -> list[Any] | None:
            work = pack((use, argument))
            while not cluster.abandoned:
                shares = self._assign_shards(table, len(shards))
                with closing(_Pending(cluster, (share.home for share in shares))) as pending:
                    for share in shares:
                        pending.add(share, submit, share, work)
                    parts = dict(iter(pending.next_completed, None))
                if len(parts) == len(shares):
                    return [part for share in shares for part in parts[share]]
            return None

        return step

    def _assign_shards(self, table: Any, count: int) -> list[_Assignment]:
        """Shares for the workers that are there now. Shards that were dealt otherwise can go."""
        threads = self._cluster.threads
        most = max(threads.values(), default=0)
        homes = [worker for n in range(most) for worker in sorted(threads) if n < threads[worker]]
        homes = homes[:count] or [ANYWHERE]
        spans = pairwise(count * n // len(homes) for n in range(len(homes) + 1))
        shares = [_Assignment(*span, home) for span, home in zip(spans, homes, strict=True)]
        with self._lock:
            own = self._datasets.get(table, {})
            self._datasets[table] = {key: own[key] for key in ("whole", *shares) if key in own}
        return shares

    def _dataset(
        self, table: Any, key: Hashable, parts: Sequence[Any], home: str = ANYWHERE
    ) -> Any:
        """Sent once, as tasks and not by scattering, so dask can restore what a worker loses."""
        with self._lock:
            own = self._datasets.setdefault(table, {})
            if key not in own:
                cluster, content = self._cluster, pack_tables(parts)
                pieces = [
                    cluster.call(bytes, content[at : at + PIECE_BYTES], label="piece", home=home)
                    for at in range(0, len(content), PIECE_BYTES)
                ]
                own[key] = cluster.submit("Dataset", *pieces, label="rows", home=home)
            return own[key]

    def close(self) -> None:
        for datasets in self._datasets.values():
            for dataset in datasets.values():
                dataset.release()


@contextmanager
def open_dispatcher(
    scheduler: Any, workers: Workers, prepare: Callable[[], None]
) -> Iterator[Dispatcher]:
    """Calls `prepare` on every worker, and waits for the first, to keep it off the clock."""
    with connect(scheduler, workers) as cluster, closing(Dispatcher(cluster)) as dispatcher:
        homes = list(cluster.threads)
        with closing(_Pending(cluster, homes)) as pending:
            for home in homes:
                pending.add(None, cluster.submit, "call", pack(prepare), label="warm_up", home=home)
            pending.next_completed()
        cluster.raise_failure()
        yield dispatcher
