"""A project's index, which names its other files. Those never change once it names them."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from latentree.errors import InputError
from latentree.runtime.files import atomic_bytes
from latentree.workflows.workbench.steps import AnyStep, Classes, Name, Number, Tree

INDEX, FORMAT, VERSION = "project.json", "latentree project", 1
MAX_BYTES = 2**26

# A file in one of the project's folders: an index from someone else can name no other.
Inside = Annotated[str, Meta(pattern=r"\A[a-z]+/(?!\.\.?\Z)[^/\\:\x00]+\Z")]


class Reading(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Answers to what the file left open. The fields are those of `Source`."""

    encoding: Name | None = None
    sheet: Name | None = None
    header_rows: Number | None = None
    footer_rows: Number | None = None
    decimal: Literal[".", ","] | None = None
    keep_na: bool = False
    weight_kind: Literal["frequency", "sampling"] | None = None


class Setup(msgspec.Struct, frozen=True):
    """How the table is read, and what its columns mean."""

    reading: Reading = Reading()
    codebook: Inside | None = None  # None: all is decided from the cells


class Figures(msgspec.Struct, frozen=True):
    """A model's row in the fit table."""

    is_classes: bool
    states: tuple[int, ...]  # of each latent
    columns: int
    rows: float
    log_likelihood: float
    parameters: int
    bic: float
    basis: str  # equal for models whose BICs compare
    cut_short: bool = False


class Version(msgspec.Struct, frozen=True):
    """A model's file, and the step that made it from its parent."""

    file: Inside
    step: AnyStep
    setup: Setup
    parent: Number | None
    figures: Figures


class Draft(msgspec.Struct):
    """One of the models that stand side by side, as far as it has been worked on."""

    number: Number
    name: Name
    version: Number
    undone: list[Number] = []  # the next to redo is last


class Pending(msgspec.Struct, frozen=True):
    """A fit that has begun. If its process has died, it can go on from its checkpoint."""

    number: Number
    step: Tree | Classes
    setup: Setup


class Interview(msgspec.Struct):
    """An interview's file, which grows with each answer, and how far it has come."""

    number: Number
    file: Inside
    task: Name
    name: Name
    version: Number | None = None  # of the model that it steers
    groups: Number | None = None  # as many as were asked for at the start
    questions: Number = 0
    settled: float | None = None
    notices: tuple[str, ...] = ()
    removed: bool = False  # from the list. A model was taken from it, so its file stays


class Handout(msgspec.Struct, frozen=True):
    """A file that was made to be downloaded."""

    number: Number
    file: Inside
    name: Name  # to save it under
    about: str
    made_from: Name  # what the model or interview was called
    version: Number | None = None
    interview: Number | None = None
    notices: tuple[str, ...] = ()


class Index(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    revision: Number = 0  # counts changes, and numbers whatever one adds
    table: Inside  # the copy of the user's file
    digest: str  # its SHA-256
    setup: Setup = Setup()
    earlier: list[Setup] = []  # the next to go back to is last
    later: list[Setup] = []  # those that were undone, likewise
    versions: list[Version] = []  # a version's number is its place here
    drafts: list[Draft] = []
    removed: list[Draft] = []  # from the fit table
    pending: list[Pending] = []
    interviews: list[Interview] = []
    handouts: list[Handout] = []


class _Stamp(msgspec.Struct):
    format: str
    version: int


def read_index(folder: Path) -> Index:
    path = folder / INDEX
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES)
        stamp = msgspec.json.decode(text, type=_Stamp)
        if stamp.format == FORMAT and stamp.version > VERSION:
            raise InputError(f"{path} is from a later version of latentree. Upgrade to open it.")
        index = msgspec.json.decode(text, type=Index)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _damaged(path, str(error)) from error
    named = [
        number for own in index.drafts + index.removed for number in (own.version, *own.undone)
    ]
    if index.format != FORMAT:
        raise _damaged(path, f"its format is {index.format!r}")
    if max(named, default=-1) >= len(index.versions) or any(
        own.parent is not None and own.parent >= place for place, own in enumerate(index.versions)
    ):
        raise _damaged(path, "it names a version that it lacks")
    return index


def _damaged(path: Path, fault: str) -> InputError:
    return InputError(
        f"{path} is not the index of a project: {fault}. Any files in the folder's models and "
        "interviews still open by themselves."
    )


def write_index(folder: Path, index: Index) -> None:
    with atomic_bytes(folder / INDEX) as stream:
        stream.write(msgspec.json.format(msgspec.json.encode(index), indent=1))
