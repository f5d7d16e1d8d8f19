"""The files that a project has made to be downloaded."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from latentree.data.formats.detection import Format, format_of
from latentree.errors import InputError
from latentree.workflows.workbench.home import stem_of
from latentree.workflows.workbench.index import Handout, Index
from latentree.workflows.workbench.project import Conflict, Project
from latentree.workflows.workbench.replies import Download
from latentree.workflows.workbench.steps import Number

MAX_PART = 80  # bytes of each name in a file's, which may have 255
# The nearest format that can be written. Any other gives CSV.
_WRITTEN_AS = {
    **dict.fromkeys((Format.XLSX, Format.XLS, Format.ODS), ".xlsx"),
    **dict.fromkeys((Format.SAV, Format.POR), ".sav"),
    Format.DTA: ".dta",
    Format.PARQUET: ".parquet",
}


class Which(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    number: Number


def table_name(project: Project) -> str:
    return Path(project.index.table).name


def own_ending(project: Project) -> str:
    """The table's format, for rows that go back to the program that it came from."""
    path = project.table
    return _WRITTEN_AS.get(format_of(path), ".tsv" if ".tsv" in path.suffixes else ".csv")


def file_name(project: Project, subject: str, what: str, ending: str) -> str:
    """Such as "survey - Tree - report.html", without what any system would refuse or act on."""

    def plain(text: str) -> str:
        text = "".join(letter if letter.isprintable() else " " for letter in text)
        text = " ".join(re.sub(r'[/\\:*?"<>|]', " ", text).split())
        return text.encode()[:MAX_PART].decode(errors="ignore").strip(". ")

    stem = stem_of(table_name(project))
    return " - ".join(filter(None, map(plain, (stem, subject, what)))) + ending


@contextmanager
def new_file(project: Project, folder: str, ending: str) -> Iterator[str]:
    """For the block to write, and to name in the index. If it fails before that, none is left."""
    file = project.new_file(folder, ending)
    try:
        yield file
    except BaseException:
        index = project.index
        if file not in {own.file for own in index.handouts} | {o.file for o in index.interviews}:
            project.discard(file)
        raise


def shelve(project: Project, handout: Handout) -> int:
    """List it, under the number that is returned."""
    with project.change() as index:
        index.handouts.append(msgspec.structs.replace(handout, number=index.revision))
    return index.revision


def _find(index: Index, number: int) -> Handout:
    if (found := next((own for own in index.handouts if own.number == number), None)) is None:
        raise Conflict("That file has been removed.")
    return found


def download(project: Project, request: Which) -> Download:
    handout = _find(project.index, request.number)
    return _download(project, handout.file, handout.name)


def table(project: Project, request: dict[str, None]) -> Download:
    return _download(project, project.index.table, table_name(project))


def _download(project: Project, file: str, name: str) -> Download:
    if not (path := project.path(file)).is_file():
        raise InputError(f"{name} is no longer in the project's folder. Make it again.")
    return Download(path, name)


def remove(project: Project, request: Which) -> bool:
    with project.change() as index:
        index.handouts.remove(handout := _find(index, request.number))
    project.discard(handout.file)
    return True
