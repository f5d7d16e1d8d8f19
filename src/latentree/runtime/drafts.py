"""Files in the making, which a killed process does not leave behind.

On Linux a draft has no name until it is whole. Elsewhere, and on file systems that cannot do that,
it has a hidden name, and is removed however the process ends, short of a signal that cannot be
caught.
"""

import os
import secrets
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

Result = TypeVar("Result")

# Windows refuses to replace a file while it is being read, and to open it while it is replaced.
RETRIES = 200 * (os.name == "nt")
_DESCRIPTORS = Path("/proc/self/fd")
_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_names_in_use: set[Path] = set()


class Draft:
    """An open file that may become `target`. It is at `path` meanwhile only if it needs a name."""

    def __init__(self, target: Path, path: Path, mode: int) -> None:
        self._target, self._path = target, path
        unnamed = _open_unnamed(target.parent, mode)
        self._named, self._closed = unnamed is None, False
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        self.descriptor = os.open(path, flags, mode) if unnamed is None else unnamed

    def open(self) -> BinaryIO:
        """Closing the stream leaves the draft open."""
        return open(self.descriptor, "wb", closefd=False)

    def publish(self, *, replace: bool = True) -> None:
        """Give it the target's name. Without `replace`, that may raise `FileExistsError`."""
        os.fsync(self.descriptor)
        if not self._named:
            try:
                return self._link(self._target)
            except FileExistsError:
                if not replace:
                    raise
            self._link(self._path)  # no system call links over another file
        elif not replace:
            self._target.touch(exist_ok=False)  # claim the name
        self.close()  # Windows renames no open file
        patiently(lambda: self._path.replace(self._target))

    def _link(self, name: Path) -> None:
        # Given a folder's descriptor, which an absolute path ignores, Python follows the link.
        os.link(_DESCRIPTORS / str(self.descriptor), name, src_dir_fd=self.descriptor)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            os.close(self.descriptor)


def patiently(action: Callable[[], Result]) -> Result:
    """For a file that another thread or process may have for a moment."""
    for _ in range(RETRIES):
        with suppress(PermissionError):
            return action()
        time.sleep(0.01)
    return action()


def _open_unnamed(folder: Path, mode: int) -> int | None:
    if hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


@contextmanager
def open_draft(target: Path, mode: int) -> Iterator[Draft]:
    """Unless it is published, nothing is left of it."""
    with temporary_name(target.parent) as path:
        draft = Draft(target, path, mode)
        try:
            yield draft
        finally:
            draft.close()


@contextmanager
def temporary_name(folder: Path) -> Iterator[Path]:
    """An unused name. Whatever has it is removed afterwards, or when the process is told to end."""
    path = folder / f".latentree-{secrets.token_hex(6)}.tmp"
    with ExitStack() as stack:
        _names_in_use.add(path)
        stack.callback(_names_in_use.discard, path)
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for number in _TERMINATIONS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    stack.callback(signal.signal, number, signal.signal(number, _terminate))
        stack.callback(path.unlink, missing_ok=True)
        yield path


def _terminate(number: int, frame: object) -> None:
    for path in list(_names_in_use):
        with suppress(OSError):
            path.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
