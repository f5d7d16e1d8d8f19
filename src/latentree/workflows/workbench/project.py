"""A project: a folder with a copy of a table, and the codebooks, models and interviews of it.

The index on disk is the only state. A change writes its new files first and the index last, under
a lock, so threads, jobs and other servers may share a project, and a kill leaves it whole.
"""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import msgspec
import pandas as pd
from filelock import FileLock, Timeout

from latentree.errors import InputError
from latentree.model.model import Model
from latentree.model.storage import save_model
from latentree.workflows import inputs
from latentree.workflows.settings import Coding, Source
from latentree.workflows.workbench.figures import basis_of, figures_of
from latentree.workflows.workbench.index import (
    Draft,
    Index,
    Setup,
    Version,
    inside,
    read_index,
    write_index,
)
from latentree.workflows.workbench.steps import AnyStep, Rename
from latentree.workflows.workbench.tables import Parsed, parsed

LOCK_WAIT = 30  # seconds


class Conflict(InputError):
    def __init__(self, message: str = "") -> None:
        super().__init__(message or "That was changed in another tab. This is how it stands now.")


@dataclass(frozen=True)
class Project:
    folder: Path

    @property
    def index(self) -> Index:
        """As it is now."""
        return read_index(self.folder)

    @contextmanager
    def change(self) -> Iterator[Index]:
        """The index, which is saved if the block ends well. Keep slow work outside the block."""
        try:
            lock = FileLock(self.path(".lock")).acquire(LOCK_WAIT, poll_interval=0.005)
        except Timeout as error:
            raise InputError(f"Another program is writing to {self.folder}. Try again.") from error
        except OSError as error:
            raise InputError(f"Cannot write to {self.folder}: {error.strerror}.") from error
        with lock:
            index = self.index
            index.revision += 1
            yield index
            write_index(self.folder, index)

    def path(self, file: str) -> Path:
        return inside(self.folder, file)

    def discard(self, file: str) -> None:
        """One that the index no longer names. If it is in use, it does no harm by staying."""
        with suppress(InputError, OSError):
            self.path(file).unlink()

    def new_file(self, folder: str, ending: str) -> str:
        """A name that nothing has had, so that what a name holds may be cached for good."""
        file = f"{folder}/{self.index.revision + 1}-{secrets.token_hex(3)}{ending}"
        self.path(file).parent.mkdir(exist_ok=True)
        return file

    @property
    def table(self) -> Path:
        """Its models say nothing of other rows, so a copy that has been changed is refused."""
        index = self.index
        path = self.path(index.table)
        with suppress(FileNotFoundError):
            status = path.stat()
            if _digest(path, status.st_size, status.st_mtime_ns) == index.digest:
                return path
        raise InputError(
            f"The project's copy of its table, {path}, has been changed or removed. Put the "
            "original back there, or open the changed table as a new project."
        )

    def worded(self, notices: Iterable[str]) -> tuple[str, ...]:
        """Each once, and with the table under the name that the person knows."""
        path = self.folder / self.index.table
        return tuple(dict.fromkeys(own.replace(str(path), path.name) for own in notices))

    def source(self, setup: Setup) -> Source:
        return Source(self.table, **msgspec.structs.asdict(setup.reading))

    def coding(self, setup: Setup) -> Coding:
        return Coding(codebook=self.path(setup.codebook) if setup.codebook else None)

    def frame(self, setup: Setup) -> pd.DataFrame:
        """Shared with other callers, so not to be changed."""
        return self.parsed(setup).frame

    def parsed(self, setup: Setup) -> Parsed:
        return parsed(self.source(setup), self.coding(setup), self.index.digest)

    def version(self, number: int) -> Version:
        if number >= len(versions := self.index.versions):
            raise InputError(f"The project has no version {number} of a model.")
        return versions[number]

    def model(self, version: int) -> Model:
        """Versions that differ only in names share one tree, and so what is known of it."""
        chain = self.lineage(version)
        unnamed = next(own for own in reversed(chain) if not isinstance(own.step, Rename))
        return _model(self.path(chain[-1].file), self.path(unnamed.file))

    def lineage(self, version: int) -> list[Version]:
        """From its fit to itself."""
        chain, versions = [self.version(version)], self.index.versions
        while (parent := chain[-1].parent) is not None:
            chain.append(versions[parent])
        return chain[::-1]

    def store(self, model: Model, step: AnyStep, setup: Setup, parent: int | None) -> Version:
        """Write its file. It joins the project through `add_draft` or `advance`."""
        file = self.new_file("models", ".json")
        save_model(model, self.path(file))
        if parent is not None and isinstance(step, Rename):
            return Version(file, step, setup, parent, self.version(parent).figures)
        figures = figures_of(model, basis_of(model, self.frame(setup)))
        return Version(file, step, setup, parent, figures)


@lru_cache(16)
def _model(path: Path, unnamed: Path) -> Model:
    if (model := inputs.stored_model(path)).record is None:
        raise InputError(f"{path} has no record of its fit, so it is not the project's model.")
    return model if path == unnamed else replace(model, tree=_model(unnamed, unnamed).tree)


@lru_cache(16)
def _digest(path: Path, size: int, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def free_name(name: str, others: Iterable[str], numbered: str = "{} {}") -> str:
    """A name that is taken gets a number."""
    taken = set(others)
    names = (numbered.format(name, n) if n > 1 else name for n in range(1, len(taken) + 2))
    return next(own for own in names if own not in taken)


def find_draft(index: Index, number: int, seen: int | None) -> Draft:
    """`seen` is the version that the person was looking at, where that matters."""
    draft = next((own for own in index.drafts if own.number == number), None)
    if draft is None or seen not in (None, draft.version):
        raise Conflict
    return draft


def add_draft(index: Index, name: str, version: Version) -> Draft:
    """A new row of the fit table."""
    index.versions.append(version)
    name = free_name(name, (own.name for own in index.drafts))
    index.drafts.append(Draft(index.revision, name, len(index.versions) - 1))
    return index.drafts[-1]


def advance(index: Index, number: int, version: Version) -> Draft:
    """Take a draft one step on, unless it has left the version that the step began from."""
    draft = find_draft(index, number, version.parent)
    index.versions.append(version)
    draft.version, draft.undone = len(index.versions) - 1, []
    return draft
