"""One job's link to a dask scheduler: who is there, what they report, and what has gone wrong."""

import logging
import pickle
import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from latentree.errors import InputError
from latentree.runtime.release import release
from latentree.runtime.threads import Workers

# All in seconds.
CONNECT_TIMEOUT = 5.0  # for the scheduler to answer, and then for its first worker
IMPORT_TIMEOUT = 120.0  # for the workers' first answer, which follows their imports
SILENCE_TIMEOUT = 60.0  # midway, for a silent scheduler, or for a worker when all are gone
POLL_INTERVAL = 0.5
POLL_TIMEOUT = 2.0

ANYWHERE = ""  # in place of a worker's address


def is_client(scheduler: object) -> bool:
    distributed = sys.modules.get("distributed")
    return distributed is not None and isinstance(scheduler, distributed.Client)


def address_of(client: Any) -> str | None:
    """None once it is closed."""
    return str(client.scheduler.address) if client.scheduler else None


def _entry_point() -> Callable[..., Any]:
    """A local function is sent whole, so it runs, and can complain, where latentree is missing."""

    def enter(wanted: str, name: str, *arguments: Any) -> Any:
        from latentree.runtime.release import release

        if release() != wanted:
            raise ImportError(f"it has version {release()}")
        from latentree.runtime.dask import remote

        return getattr(remote, name)(*arguments)

    return enter


class Cluster:
    """A failure halts the job like a time limit, so that it unwinds in good order."""

    def __init__(self, client: Any, workers: Workers) -> None:
        self.client, self.workers = client, workers
        self.job = secrets.token_hex(8)
        self.threads: dict[str, int] = {}  # by worker's address
        self.failure: InputError | None = None
        self.abandoned = False  # the job has stopped, and waits for the workers no longer
        self._address, self._enter = address_of(client), _entry_point()
        self._ended = threading.Event()

    def submit(self, name: str, *arguments: Any, **options: Any) -> Any:
        """`call` a function of `remote`."""
        return self.call(self._enter, release(), name, *arguments, **options)

    def call(self, *call: Any, label: str, home: str = ANYWHERE, **options: Any) -> Any:
        """Runs on the worker `home`, or on any if it is gone. dask's dashboard shows `label`."""
        if home:
            options |= {"workers": [home], "allow_other_workers": True}
        key = f"latentree_{label}-{secrets.token_hex(16)}"
        return self.client.submit(*call, key=key, **options)

    def fail(self, message: str, code: str = "") -> None:
        self.failure, self.abandoned = self.failure or InputError(message, code=code), True
        self.workers.halt("the cluster's failure")

    def fail_on_worker(self, worker: str, error: BaseException) -> None:
        self.fail(
            f"{worker} cannot run latentree {release()}: {error}. Install the same latentree on "
            "every worker as here, and start them again."
        )

    def fail_on_scheduler(self) -> None:
        message = f"Lost the dask scheduler at {self._address}. Start it and run this again."
        self.fail(message, "lost_scheduler")

    @contextmanager
    def monitor(self) -> Iterator["Cluster"]:
        self._await_workers()
        watcher = threading.Thread(target=self._watch, name="latentree-cluster", daemon=True)
        watcher.start()
        try:
            yield self
        finally:
            self._ended.set()
            watcher.join(POLL_TIMEOUT)
        self.raise_failure()

    def raise_failure(self) -> None:
        if self.failure:
            raise self.failure

    def _await_workers(self) -> None:
        deadline = time.monotonic() + CONNECT_TIMEOUT
        while not self._poll(IMPORT_TIMEOUT) or not self.threads:
            if self.failure or time.monotonic() > deadline:
                self._fail_without_workers()
                break
            time.sleep(0.1)
        self.raise_failure()

    def _fail_without_workers(self) -> None:
        self.fail(
            f"The dask scheduler at {self._address} has no workers that answer. Start some with "
            f"`dask worker {self._address}`."
        )

    def _watch(self) -> None:
        heard = staffed = last = time.monotonic()
        told = False
        while not self._ended.wait(0.05) and not self.failure:
            if time.monotonic() - last < POLL_INTERVAL and told == self.workers.stopped:
                continue
            told = self.workers.stopped
            answered, last = self._poll(POLL_TIMEOUT), time.monotonic()
            heard, staffed = last if answered else heard, last if self.threads else staffed
            if last - heard > SILENCE_TIMEOUT:
                self.fail_on_scheduler()
            elif last - staffed > SILENCE_TIMEOUT:
                self._fail_without_workers()
            elif not self.threads:
                self.workers.report("Waiting for a dask worker", float("inf"))

    def _poll(self, timeout: float) -> bool:
        """Count the workers, tell them of a stop and hear their progress, if the scheduler can."""
        if self.client.status != "running":
            self.fail_on_scheduler()
            return False
        try:
            self.threads = self.client.nthreads(callback_timeout=POLL_TIMEOUT)
        except (OSError, RuntimeError, AttributeError):  # the last two: closed meanwhile
            return False
        answers = {}
        with suppress(OSError, RuntimeError, AttributeError):  # a dying worker is dask's affair
            call = self._enter, release(), "check_in", self.job, self.workers.stopped
            answers = self.client.run(*call, on_error="return", callback_timeout=timeout)
        for worker, answer in answers.items():
            if isinstance(answer, ImportError):
                self.fail_on_worker(f"The dask worker at {worker}", answer)
            elif isinstance(answer, bytes):
                for report in pickle.loads(answer):
                    self.workers.report(report.message, report.bic)
        return True


@contextmanager
def connect(scheduler: Any, workers: Workers) -> Iterator[Cluster]:
    """`scheduler` is an address, or the user's own client, which stays open."""
    with ExitStack() as stack:
        client = scheduler if is_client(scheduler) else stack.enter_context(_client(scheduler))
        if client.asynchronous or client.status != "running":
            raise InputError("The dask client is closed or asynchronous. Give a plain, open one.")
        yield stack.enter_context(Cluster(client, workers).monitor())


@contextmanager
def _client(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError as error:
        raise InputError("A scheduler needs dask: pip install 'latentree[dask]'.") from error
    # dask logs a traceback for each failure that is told here in a sentence.
    logger = logging.getLogger("distributed")
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        open_client: Any = distributed.Client
        try:
            client = open_client(
                address, timeout=CONNECT_TIMEOUT, set_as_default=False, name="latentree"
            )
        except (OSError, ValueError, TypeError, RuntimeError, ImportError) as error:
            raise InputError(
                f"Cannot reach a dask scheduler at {address}: {str(error).rstrip('. ')}. Give the "
                "address that `dask scheduler` prints, such as tcp://host:8786."
            ) from error
        try:
            yield client
        finally:
            with suppress(OSError):
                client.close(timeout=POLL_TIMEOUT)
