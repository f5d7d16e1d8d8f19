"""A project's index, which names its other files. Only interviews change once it names them.

These structs and the steps are a released format. A new key, or a new value of one, needs a higher
`VERSION`, since an earlier release would drop it or misread it.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from latentree.errors import InputError
from latentree.runtime.drafts import patiently
from latentree.runtime.files import atomic_bytes
from latentree.workflows.workbench.steps import AnyStep, Classes, Fit, Name, Number, Tree

INDEX, FORMAT, VERSION = "project.json", "latentree-project", 1
MAX_BYTES = 2**26


def _within(folder: str) -> Meta:
    """An index from someone else can name no file outside the folder that is meant for it."""
    return Meta(pattern=rf"\A{folder}/[^/\\:\x00]*[^/\\:\x00. ]\Z", max_length=255)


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
    codebook: Annotated[str, _within("codebooks")] | None = None  # None: the cells decide all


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
    design: str = ""  # its weights and design in words, with what they do to BIC


class Version(msgspec.Struct, frozen=True):
    """A model's file, and the step that made it from its parent."""

    file: Annotated[str, _within("models")]
    step: AnyStep
    setup: Setup
    parent: Number | None
    figures: Figures
    codes: tuple[tuple[str, str], ...] = ()  # a fit's notices, each with the code of its remedy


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
    file: Annotated[str, _within("interviews")]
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
    file: Annotated[str, _within("downloads")]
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
    table: Annotated[str, _within("data")]  # the copy of the user's file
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


class Stamp(msgspec.Struct):
    format: str
    version: int


def inside(folder: Path, file: str) -> Path:
    """A project from someone else may hold links, which must not lead to other files."""
    real = Path(os.path.realpath(path := folder / file))
    if not real.is_relative_to(os.path.realpath(folder)):
        raise InputError(f"{path} leads to a place outside the project's folder.")
    if os.path.lexists(real) and not real.is_file():
        raise InputError(f"{path} is not a plain file.")
    return path


def read_index(folder: Path) -> Index:
    try:
        with patiently(lambda: inside(folder, INDEX).open("rb")) as file:
            return _decode(file.read(MAX_BYTES + 1), folder / INDEX)
    except OSError as error:
        raise InputError(f"Cannot read {folder / INDEX}: {error.strerror}.") from error
    except msgspec.DecodeError as error:
        raise InputError(
            f"{folder / INDEX} is not the index of a project: {error}. Any files in the folder's "
            "models and interviews still open by themselves."
        ) from error


def write_index(folder: Path, index: Index) -> None:
    """One that would not open again is refused."""
    text = msgspec.json.format(msgspec.json.encode(index), indent=1)
    try:
        _decode(text, folder / INDEX)
    except msgspec.DecodeError as error:
        raise InputError(f"The project cannot hold that, so it is as it was: {error}.") from error
    with atomic_bytes(inside(folder, INDEX)) as stream:
        stream.write(text)


def _decode(text: bytes, path: Path) -> Index:
    if len(text) > MAX_BYTES:
        raise msgspec.DecodeError(f"an index has at most {MAX_BYTES:,} bytes")
    try:
        stamp = msgspec.json.decode(text, type=Stamp)
        if stamp.format != FORMAT or stamp.version < 1:
            raise msgspec.DecodeError(f"its format is {stamp.format!r}, version {stamp.version}")
        if stamp.version > VERSION:
            raise InputError(f"{path} is from a later version of latentree. Upgrade to open it.")
        index = msgspec.json.decode(text, type=Index)
    except (UnicodeError, RecursionError) as error:
        raise msgspec.DecodeError(str(error)) from error
    for fault in _faults(index):
        raise msgspec.DecodeError(fault)
    return index


def _faults(index: Index) -> Iterator[str]:
    drafts = index.drafts + index.removed
    named = [number for own in drafts for number in (own.version, *own.undone)]
    named += [own.version for own in index.interviews if own.version is not None]
    named += [own.version for own in index.handouts if own.version is not None]
    if max(named, default=-1) >= len(index.versions):
        yield "it names a version that it lacks"
    for place, own in enumerate(index.versions):
        is_derived = own.parent is not None and own.parent < place
        if not (own.parent is None if isinstance(own.step, Fit) else is_derived):
            yield f"version {place} must be a fit, or come from an earlier version"
    for items in (drafts, index.pending, index.interviews, index.handouts):
        numbers = {own.number for own in items}
        if len(numbers) < len(items) or max(numbers, default=0) > index.revision:
            yield "a number is used twice, or is past the revision"
