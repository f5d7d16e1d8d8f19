"""Where projects are kept: make one from a table, and find those that were used of late."""

import glob
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from latentree.errors import InputError
from latentree.runtime.files import atomic_bytes
from latentree.workflows.workbench.index import INDEX, Index, Stamp, read_index, write_index
from latentree.workflows.workbench.project import Project

MAX_BYTES = 4_000_000_000  # of a table's file
MAX_RECENT = 50
MAX_NAME_BYTES = 150
ENDING = ".latentree"  # of a project's folder
EXAMPLES = "anes96.csv", "penguins.csv"
_PACKAGE = Path(__file__).parents[2]
_EXAMPLES = _PACKAGE / "examples", _PACKAGE.parents[1] / "examples"  # in a wheel, and a clone


class _Recent(msgspec.Struct):
    """A later version's list is neither read nor replaced."""

    format: str = "latentree-recent"
    version: int = 1
    folders: list[str] = []


def usual_home() -> Path:
    return Path(os.environ.get("LATENTREE_HOME") or Path.home() / "latentree-projects").absolute()


class Home:
    """The page knows a project by a key, so that no request names a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder  # for new projects
        self._recent = usual_home() / "recent.json"
        self._known: dict[str, Project] = {}

    def project(self, key: str) -> Project:
        if key not in self._known:
            self.overview()
        if key not in self._known:
            raise InputError("That project has been moved or deleted. Open another.")
        return self._known[key]

    def overview(self) -> dict[str, Any]:
        """With its own projects and the recent ones, the last changed first."""
        own = (path.resolve() for path in self.folder.glob("*/"))
        projects: list[dict[str, Any]] = []
        for folder in dict.fromkeys([*map(Path, self._read_recent() or ()), *own]):
            with suppress(ValueError, InputError, OSError):
                index, changed = read_index(folder), (folder / INDEX).stat().st_mtime
                about = {"project": self._key(folder), "changed": changed}
                about |= {"models": len(index.drafts), "unused": _is_unused(index)}
                projects.append(about | describe(folder, index))
        projects.sort(key=lambda own: -own["changed"])
        about = {"folder": _printable(str(self.folder)), "examples": EXAMPLES, "limit": MAX_BYTES}
        return about | {"projects": projects}

    def open(self, folder: Path) -> str:
        read_index(folder := folder.resolve())
        if (recent := self._read_recent()) is not None:
            folders = list(dict.fromkeys([str(folder), *recent]))[:MAX_RECENT]
            with suppress(InputError, OSError, UnicodeError):  # the list is only a convenience
                self._recent.parent.mkdir(0o700, parents=True, exist_ok=True)
                with atomic_bytes(self._recent) as stream:
                    stream.write(msgspec.json.encode(_Recent(folders=folders)))
        return self._key(folder)

    def open_table(self, table: Path) -> str:
        """Its project lies beside it, so that its rows go to no other drive."""
        try:
            if not table.is_file():
                raise InputError(f"There is no file or folder {table}. Check its name.")
            check_size(table.stat().st_size)
            with table.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                place = table.parent if os.access(table.parent, os.W_OK) else self.folder
                name = file_name(table.name)
                for folder in sorted(place.glob(f"{glob.escape(stem_of(name))}*{ENDING}")):
                    with suppress(InputError):  # on a shared drive it may be someone else's
                        index = read_index(folder)
                        if (index.table, index.digest) == (f"data/{name}", digest):
                            return self.open(folder)
                file.seek(0)
                return self.add(table.name, _chunks(file), place)
        except OSError as error:
            raise InputError(f"Cannot read {table}: {error.strerror}.") from error

    def add_example(self, name: str) -> str:
        if name not in EXAMPLES:
            raise InputError("There is no such example.")
        return self.add(name, [(next(filter(Path.is_dir, _EXAMPLES)) / name).read_bytes()])

    def add(self, name: str, chunks: Iterable[bytes], place: Path | None = None) -> str:
        """A new project for the file with this name and content."""
        name, digest, size = file_name(name), hashlib.sha256(), 0
        with _new_folder(place or self.folder, name) as folder:
            with atomic_bytes(folder / "data" / name) as stream:
                for chunk in chunks:
                    check_size(size := size + len(chunk))
                    digest.update(chunk)
                    stream.write(chunk)
            if not size:
                raise InputError(f"{name} is empty. Choose a file that holds a table.")
            write_index(folder, Index(table=f"data/{name}", digest=digest.hexdigest()))
        return self.open(folder)

    def remove(self, key: str) -> None:
        """One that holds no work, as of a wrong file. Whatever else is in its folder stays."""
        project = self.project(key)
        with project.change() as index:
            if not _is_unused(index):
                raise InputError("That project holds work. To delete it, delete its folder.")
        for file in INDEX, index.table, ".lock":
            project.discard(file)
        for folder in project.folder / "data", project.folder:
            with suppress(OSError):
                folder.rmdir()
        self._known.pop(key, None)

    def _key(self, folder: Path) -> str:
        key = hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]
        self._known[key] = Project(folder)
        return key

    def _read_recent(self) -> list[str] | None:
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            text = self._recent.read_bytes()
            if msgspec.json.decode(text, type=Stamp).version > _Recent().version:
                return None
            return msgspec.json.decode(text, type=_Recent).folders
        return []


def open_home(given: Path | None) -> tuple[Home, str | None]:
    """And the key of the project to show. A folder that is no project holds the new ones."""
    home = Home(usual_home())
    if given is None:
        return home, None
    if given.name == INDEX and given.is_file():
        given = given.parent
    if not given.is_dir():
        return home, home.open_table(given)
    return (home, home.open(given)) if (given / INDEX).exists() else (Home(given.resolve()), None)


def _is_unused(index: Index) -> bool:
    codebooks = [own for own in (index.setup, *index.earlier, *index.later) if own.codebook]
    return not (codebooks or index.versions or index.pending or index.interviews or index.handouts)


def describe(folder: Path, index: Index) -> dict[str, Any]:
    name, table = _printable(folder.name.removesuffix(ENDING)), Path(index.table).name
    return {"name": name, "folder": _printable(str(folder)), "file": table}


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The file is past the limit of {MAX_BYTES // 10**9} GB. Keep only the rows and "
            "columns that you need."
        )


def file_name(given: str) -> str:
    """One that every system takes, and that keeps its ending."""
    last = re.split(r"[/\\]", given)[-1]
    name = re.sub(r'[<>:"|?*]', "_", _printable(last)).strip(". ") or "table"
    while len(name.encode()) > MAX_NAME_BYTES:
        name = name[: len(name) * 2 // 5] + name[len(name) * 3 // 5 :]
    return name


def _printable(text: str) -> str:
    return "".join(own if own.isprintable() else "_" for own in text)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(2**20), b"")


def stem_of(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem


@contextmanager
def _new_folder(place: Path, name: str) -> Iterator[Path]:
    """For its owner alone, since it holds rows. It is removed unless the block ends well."""
    try:
        place.mkdir(0o700, parents=True, exist_ok=True)
        for number in count(1):
            folder = place / f"{stem_of(name)}{f' {number}' * (number > 1)}{ENDING}"
            with suppress(FileExistsError):
                folder.mkdir(0o700)
                break
        (folder / "data").mkdir()
    except OSError as error:
        raise InputError(f"Cannot make a project in {place}: {error.strerror}.") from error
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
