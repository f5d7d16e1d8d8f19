"""Remember each finished stage of a job, so that running it again skips to where it stopped."""

import os
import threading
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from latentree.errors import InputError, count_noun, notify
from latentree.model.inference.em import Fit
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.runtime import checkpoint_file as stored
from latentree.runtime.checkpoint_file import Header, Key
from latentree.runtime.files import atomic_bytes, check_writable
from latentree.runtime.release import release
from latentree.runtime.threads import Workers

INTERVAL, SHARE = 1.0, 0.02  # writes are this many seconds apart, and take this share at most
UNASKED_AFTER = 10.0  # seconds that a run lasts before it gets a checkpoint that nobody asked for
NOTHING: Any = object()


class Checkpoint:
    """One that was not `asked` for never stops a run, and only a long run writes it."""

    def __init__(self, path: Any, asked: bool = True) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be the name of a file, not {path!r}.")
        self.path, self.asked = Path(path), asked
        self.start: Tree | None = None  # to go on from, where another version's stages are lost
        self._search = f"{release()} numpy {np.__version__}"
        self._stages: dict[Key, Any] = {}
        self._lines: dict[Key, bytes] = {}  # stages as they were last written
        self._uses: Counter[Key] = Counter()
        self._best: tuple[tuple[float, float], Tree | None] = (0, -np.inf), None
        self._lock = threading.Lock()
        self._ours = False  # whether the file is there, and about this job
        self._usable, self._changed, self._unfinished = True, False, False

    def open(self, rows: Rows, settings: dict[str, Any]) -> None:
        """`settings` are all that decide the result, besides the rows."""
        self._settings, self._digest = settings, cache(partial(stored.digest_of, rows))
        self._due = time.monotonic() + (0 if self.asked else UNASKED_AFTER)
        try:
            check_writable(self.path)
            if self.path.exists():
                self._resume(rows)
        except InputError as error:
            if self.asked:
                raise
            self._usable = False
            if os.path.lexists(self.path):
                notify(f"This run keeps no checkpoint. {error}")
        if self.asked and not self._ours:
            self._write()

    def _resume(self, rows: Rows) -> None:
        if not self.path.is_file():
            raise InputError(f"{self.path} is not a plain file. Choose another name.")
        header, stages = stored.read(self.path, self._search)
        if difference := self._difference(header):
            raise InputError(
                f"The checkpoint {self.path} is from a run with {difference}. Repeat that run, "
                "delete the file, or choose another name."
            )
        start, best = (
            None if nodes is None else stored.tree_from_nodes(nodes, rows, self.path)
            for nodes in (header.start, header.best)
        )
        same, name = header.search == self._search, self.path.name
        self._stages, self._ours, self._best = stages, True, (self._best[0], best)
        self.start = start if same else best
        if same:
            notify(
                f"Resuming from the checkpoint {name}, after {count_noun(len(stages), 'stage')}."
            )
        elif best:
            notify(
                f"Resuming from the best tree in the checkpoint {name}. Another version wrote it, "
                "so the model may differ from that of an uninterrupted run."
            )
        else:
            notify(f"Another version wrote the checkpoint {name}, so the fit starts again.")

    def _difference(self, header: Header) -> str:
        for name, theirs in header.settings.items():  # a later version may have more
            if (own := self._settings.get(name)) != theirs:
                return f"{name} {theirs}, not {own}"
        return "" if header.rows == self._digest() else "other rows, columns or weights"

    def claim(self, place: tuple[Hashable, ...]) -> Key:
        """A key that no other stage has: one thread works at a place, so a count tells apart."""
        key = tuple(part if isinstance(part, str) else repr(part) for part in place)
        with self._lock:
            self._uses[key] += 1
            return (*key[:-1], f"{key[-1]} #{self._uses[key]}") if self._uses[key] > 1 else key

    def recall(self, key: Key) -> Any:
        return self._stages.get(key, NOTHING)

    def remember(self, key: Key, outcome: Any) -> None:
        with self._lock:
            self._stages[key], self._changed = outcome, True

    def conclude(self, key: Key, outcome: Any) -> None:
        """Remember a stage in place of those within it."""
        with self._lock:
            self._stages = {k: v for k, v in self._stages.items() if k[: len(key)] != key}
            self._stages[key], self._changed = outcome, True

    def consider(self, outcome: Any, rows: Rows) -> None:
        """Keep the best tree of all the columns. One from more rows beats any from fewer."""
        fit = getattr(outcome, "fit", outcome)
        if isinstance(fit, Fit) and self._settings["job"] == "discover":
            with self._lock:
                if (rank := (rows.total, fit.score)) > self._best[0]:
                    self._best, self._changed = (rank, fit.tree), True

    @contextmanager
    def saving(self, workers: Workers) -> Iterator[None]:
        """Write the file now and then while the block runs, and once more however it ends."""
        ended, failures = threading.Event(), list[InputError]()

        def save() -> None:
            if self._changed and self._usable and (self._ours or time.monotonic() >= self._due):
                try:
                    self._write()
                    failures.clear()
                except InputError as error:  # a full disk is no reason to lose the search too
                    self._changed, failures[:] = True, [error]

        def keep_saving() -> None:
            pause = INTERVAL
            while not ended.wait(pause):
                began = time.monotonic()
                save()
                pause = max(INTERVAL, (time.monotonic() - began) / SHARE)

        saver = threading.Thread(target=keep_saving, name="latentree-checkpoint", daemon=True)
        saver.start()
        try:
            yield
        finally:
            ended.set()
            saver.join()
            save()
            self._unfinished |= workers.stopped
        if failures:
            notify(f"The checkpoint is out of date. {failures[0]}")
        elif workers.stopped and self._ours:
            notify(f"Run the same again to go on from the checkpoint {self.path.name}.")

    def _write(self) -> None:
        with self._lock:
            stages, best, self._changed = dict(self._stages), self._best[1], False
        self._lines = {
            key: self._lines.get(key) or stored.stage_bytes(key, outcome)
            for key, outcome in stages.items()
        }
        trees = (tree and stored.tree_as_nodes(tree) for tree in (self.start, best))
        header = Header(self._digest(), self._settings, self._search, len(stages), *trees)
        with atomic_bytes(self.path) as stream:
            stream.writelines([stored.header_bytes(header), *self._lines.values()])
        self._ours = True

    def finish(self) -> None:
        """Remove the file, unless the job was cut short. Call it once the results are safe."""
        if self._ours and not self._unfinished:
            with suppress(OSError):
                self.path.unlink()
