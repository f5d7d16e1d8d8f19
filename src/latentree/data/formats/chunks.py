"""A table's rows in chunks, which can be gone through again and again.

What depends on all the rows is decided by passes over these. So a file that is read whole, as one
chunk, and one that is streamed share their code, and come out alike.
"""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from latentree.data.formats.grid import Cells, Rows, is_answered
from latentree.errors import InputError

CHUNK_CELLS = 2_000_000  # bounds the memory of streaming
MIN_CHUNK_ROWS, MAX_CHUNK_ROWS = 2_000, 50_000  # each column of a chunk has a fixed cost
SPOOL_MEMORY = 8_000_000  # bytes of a spool, before it goes to disk

Chunk = list[Any]  # its columns: all `Cells` in a file of text, and otherwise any `Values`
Item = TypeVar("Item")


def chunk_size(width: int) -> int:
    return min(max(CHUNK_CELLS // max(width, 1), MIN_CHUNK_ROWS), MAX_CHUNK_ROWS)


def take_rows(chunk: Chunk, rows: Rows) -> Chunk:
    return [column[rows] for column in chunk]


def compact_chunk(chunk: Chunk) -> Chunk:
    return [column.compact() if isinstance(column, Cells) else column for column in chunk]


def nonempty_rows(chunk: Chunk) -> NDArray[np.bool_]:
    """The rows that hold something."""
    return reduce(np.logical_or, map(is_answered, chunk))


@dataclass(frozen=True)
class Replay(Generic[Item]):
    """An iterable that starts afresh each time."""

    source: Callable[[], Iterable[Item]]

    def __iter__(self) -> Iterator[Item]:
        return iter(self.source())


class Chunks(Replay[Chunk]):
    def __iter__(self) -> Iterator[Chunk]:
        return (chunk for chunk in self.source() if len(chunk[0]))

    def map(self, change: Callable[[Chunk], Chunk]) -> "Chunks":
        return Chunks(lambda: map(change, self))

    def where(self, kept: Callable[[Chunk], NDArray[np.bool_]]) -> "Chunks":
        return self.map(lambda chunk: take_rows(chunk, kept(chunk)))

    def between(self, start: int, stop: int | None = None) -> "Chunks":
        def source() -> Iterator[Chunk]:
            before = 0
            for chunk in self:
                end = None if stop is None else stop - before
                yield take_rows(chunk, slice(max(start - before, 0), end))
                before += len(chunk[0])
                if stop is not None and before >= stop:
                    return

        return Chunks(source)

    def cut(self, rows: int) -> "Chunks":
        """With no chunk longer than `rows`."""

        def source() -> Iterator[Chunk]:
            for chunk in self:
                for start in range(0, len(chunk[0]), rows):
                    yield take_rows(chunk, slice(start, start + rows))

        return Chunks(source)


@contextmanager
def spool(items: Iterable[Item]) -> Iterator[Iterable[Item]]:
    """Items kept in a temporary file, so that a source is parsed once, and may be a pipe."""

    def load(start: int) -> Any:
        file.seek(start)
        return pickle.load(file)

    file, starts = tempfile.SpooledTemporaryFile(SPOOL_MEMORY), []  # noqa: SIM115
    try:
        for item in items:
            try:
                starts.append(file.tell())
                pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
                file.flush()
            except OSError as error:
                raise InputError(
                    f"cannot keep the rows in a temporary file ({error.strerror}). Set TMPDIR to "
                    "a folder with more room."
                ) from error
        yield Replay(lambda: map(load, starts))
    finally:
        with suppress(OSError):  # on a full disk, closing fails as the write did
            file.close()
