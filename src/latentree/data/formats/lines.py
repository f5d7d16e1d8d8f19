"""A text file, a line or a block of lines at a time."""

import gzip
import io
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from latentree.data.limits import MAX_LINE_LENGTH, MAX_ROWS
from latentree.errors import InputError
from latentree.runtime.files import PathLike


class Lines(Iterator[str]):
    """Lines that are counted, and held to the limits."""

    def __init__(self, file: TextIO, limited: bool) -> None:
        self.number = 0  # of the last line that was taken
        self.pushed_back: deque[str] = deque()
        self._file, self._limited = file, limited

    def __next__(self) -> str:
        line = self.pushed_back.popleft() if self.pushed_back else self.block(0)
        if not line:
            raise StopIteration
        self.advance(1)
        if len(line) >= MAX_LINE_LENGTH:
            raise InputError(
                f"line {self.number} is past the limit of {MAX_LINE_LENGTH:,} characters."
            )
        if "\0" in line:
            raise InputError(
                f"line {self.number} holds a NUL character, so this is UTF-16 or not plain text.",
                code="encoding",
            )
        return line.removeprefix("\ufeff") if self.number == 1 else line

    def block(self, characters: int) -> str:
        """Whole lines, neither checked nor counted. The caller must `advance` or `push_back`."""
        return self._file.read(characters) + self._file.readline(MAX_LINE_LENGTH)

    def advance(self, lines: int) -> None:
        self.number += lines
        if self._limited and self.number > 2 * MAX_ROWS:
            raise InputError(f"the file is past the limit of {2 * MAX_ROWS:,} lines.")

    def push_back(self, block: str) -> None:
        self.pushed_back.extend(io.StringIO(block, newline=""))


@contextmanager
def open_lines(path: PathLike, encoding: str, limited: bool = True) -> Iterator[Lines]:
    """The file may be gzipped. Unless it is `limited`, it may have any number of lines."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield Lines(file, limited)
    except UnicodeError as error:
        raise InputError(f"this is not {encoding} text.", code="encoding") from error
    except LookupError as error:
        raise InputError(
            f"Unknown text encoding {encoding!r}. Try utf-8, cp1252 or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"the file is damaged or is not gzip: {error}. Get a fresh copy."
        ) from error
