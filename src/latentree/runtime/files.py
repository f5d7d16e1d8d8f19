"""Write a file whole or not at all."""

import gzip
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from latentree.errors import InputError
from latentree.runtime.drafts import open_draft
from latentree.runtime.permissions import PRIVATE, set_permissions

PathLike = str | os.PathLike[str]


def file_error(error: OSError) -> InputError:
    return InputError(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.")


def check_writable(path: PathLike) -> None:
    """Refuse a destination before the work that would fill it."""
    target = Path(path)
    try:
        if target.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: create the folder {target.parent} first.")
        if not os.access(target if target.exists() else target.parent, os.W_OK):
            raise InputError(f"Cannot write {path}: permission denied. Choose another place.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def atomic_text(path: PathLike, source: PathLike | None = None) -> Iterator[TextIO]:
    """A UTF-8 stream that replaces `path` only if the block ends well. `.gz` is compressed."""
    with atomic_bytes(path, source) as raw:
        zipped = Path(path).suffix.lower() == ".gz"
        binary = gzip.GzipFile("", "wb", 6, raw, mtime=0) if zipped else raw
        with io.TextIOWrapper(binary, "utf-8", newline="") as text:
            yield text


@contextmanager
def atomic_bytes(path: PathLike, source: PathLike | None = None) -> Iterator[BinaryIO]:
    """`source` is the file whose rows it will hold, if any. It is made no more readable."""
    check_writable(path)
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # a device or a pipe
            with target.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(target))
        with open_draft(target, PRIVATE) as draft:
            with draft.open() as stream:
                yield stream
            set_permissions(draft.descriptor, target, source)
            draft.publish()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. It is unchanged.") from error
