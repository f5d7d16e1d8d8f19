"""Where compiled code is kept. Loading it runs it, so its folder must be safe."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numba
from numba.misc.appdirs import user_cache_dir

BUILT = Path(__file__).with_name("built")  # comes with a wheel, and is only ever read


def readable(source: Path) -> Iterator[Path]:
    """The folders that may hold the code of the kernels in a folder of `source` files."""
    yield BUILT
    yield from (own for own in _caches(source) if _is_trusted(own, source))


@cache
def writable(source: Path) -> Path | None:
    """The folder that takes their new code, if there is one."""
    for folder in _caches(source):
        with suppress(OSError):
            folder.mkdir(0o755, parents=True, exist_ok=True)
            if _is_trusted(folder, source):
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


def _caches(source: Path) -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "latentree").absolute()]
    users = Path(user_cache_dir("latentree", appauthor=False), "kernels")
    # For a user with no home, that is a folder named `~` in the working folder.
    return [source / "__pycache__", *([users] if users.is_absolute() else [])]


def _is_trusted(folder: Path, source: Path) -> bool:
    """Python itself runs whatever is in `__pycache__`, so that is trusted as the package is."""
    try:
        return folder == source / "__pycache__" or is_protected(folder)
    except OSError:
        return False


def is_protected(folder: Path) -> bool:
    """Whether no other user, root aside, can change what is in a folder, or swap it for another."""
    if os.name != "posix":  # Windows has no such bits, and keeps each user's folders apart
        return True
    return _is_protected_path(folder) and _is_protected_path(folder.resolve())


def _is_protected_path(folder: Path) -> bool:
    for own in (*reversed(folder.parents), folder):
        status = own.stat()
        if status.st_uid not in (0, os.geteuid()):
            return False
        if not status.st_mode & (stat.S_IXGRP | stat.S_IXOTH):  # nobody else gets any further
            break
        keeps_entries = own != folder and status.st_mode & stat.S_ISVTX  # as /tmp does
        if _others_can_write(status) and not keeps_entries:
            return False
    return True


def _others_can_write(status: os.stat_result) -> bool:
    if status.st_mode & stat.S_IWOTH:
        return True
    return bool(status.st_mode & stat.S_IWGRP) and not _is_own_group(status.st_gid)


def _is_own_group(number: int) -> bool:
    """Many systems give each user a group of the same name, and let it write by default."""
    import grp  # not on Windows
    import pwd

    try:
        user, group = pwd.getpwuid(os.geteuid()).pw_name, grp.getgrgid(number)
    except KeyError:
        return False
    return group.gr_name == user and set(group.gr_mem) <= {user}
