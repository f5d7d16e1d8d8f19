"""A text file, a line or a block of lines at a time."""

import gzip
import io
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from latentree.data.limits import LONGEST_LINE, MAX_ROWS
from latentree.errors import InputError
from latentree.runtime.files import PathLike


class Lines(Iterator[str]):
    def __init__(self, file: TextIO, limited: bool = True) -> None:
        self.number = 0  # of the last line that was taken
        self._file, self._limited = file, limited
        self._returned: deque[str] = deque()

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else self._rest_of_line()
        if not line:
            raise StopIteration
        self.skip(1)
        if len(line) >= LONGEST_LINE:
            raise InputError(
                f"line {self.number} is past the limit of {LONGEST_LINE:,} characters."
            )
        if "\0" in line:
            raise InputError(
                f"line {self.number} holds a NUL character, so this is not plain text. "
                "If it is UTF-16, say so with --encoding (encoding= in Python)."
            )
        return line.removeprefix("\ufeff") if self.number == 1 else line

    def _rest_of_line(self) -> str:
        return self._file.readline(LONGEST_LINE)

    @property
    def has_returned(self) -> bool:
        return bool(self._returned)

    def block(self, characters: int) -> bytes:
        """Whole lines, neither checked nor counted. The caller must `skip` or `give_back` them."""
        return (self._file.read(characters) + self._rest_of_line()).encode()

    def skip(self, lines: int) -> None:
        self.number += lines
        if self._limited and self.number > 2 * MAX_ROWS:
            raise InputError(f"the file is past the limit of {2 * MAX_ROWS:,} lines.")

    def give_back(self, block: bytes) -> None:
        self._returned.extend(io.StringIO(block.decode(), newline=""))


@contextmanager
def lines_of(path: PathLike, encoding: str, limited: bool = True) -> Iterator[Lines]:
    """The file may be gzipped. Unless it is `limited`, it may have any number of lines."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield Lines(file, limited)
    except UnicodeError as error:
        raise InputError(
            f"this is not {encoding} text. Name its encoding with --encoding (encoding= in "
            "Python), such as cp1252 or utf-16, or save it as UTF-8."
        ) from error
    except LookupError as error:
        raise InputError(
            f"Unknown text encoding {encoding!r}. Try utf-8, cp1252 or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"the file is damaged or is not gzip: {error}. Get a fresh copy."
        ) from error
