"""Give a project another setup, or go back to an earlier one. A refused change leaves no trace."""

import csv
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from latentree.data.cells import escape_formula
from latentree.data.codebook.edits import Row
from latentree.data.codebook.sheet import read_sheet, sheet_of
from latentree.data.writing import write_table
from latentree.errors import InputError
from latentree.estimators.codebooks import draft_sheet
from latentree.runtime.files import atomic_text
from latentree.workflows import inputs
from latentree.workflows.workbench.columns.checking import Checked, check, check_plain
from latentree.workflows.workbench.columns.editing import Editor
from latentree.workflows.workbench.columns.requests import Edit, Load, Reread, Seen, Sheet
from latentree.workflows.workbench.home import stem_of
from latentree.workflows.workbench.index import Reading, Setup
from latentree.workflows.workbench.project import Conflict, Project
from latentree.workflows.workbench.replies import Passing

MAX_UNDO = 100


class _Trial:
    """Setups that are tried in turn. At most the last one's codebook is kept."""

    def __init__(self, project: Project, seen: Setup) -> None:
        self._project, self._seen, self.setup = project, seen, seen
        self.files: list[str] = []

    def of(self, reading: Reading, rows: Mapping[str, Row]) -> Checked:
        said: list[Row] = [
            {**row, "column": name} for name, row in rows.items() if row.keys() - {"column"}
        ]
        self.setup = Setup(reading, self._written(said) if said else None)
        checked = check(self._project, self.setup)
        if checked.found and reading.weight_kind and not checked.found.book.weight:
            self.setup = replace(self.setup, reading=replace(reading, weight_kind=None))
            return check(self._project, self.setup)
        return checked

    def _written(self, rows: list[Row]) -> str:
        """With a byte-order mark, or it would be read in the table's encoding."""
        path, sheet = self._project.path, sheet_of(rows).astype(str)
        self.files.append(file := self._project.new_file("codebooks", ".csv"))
        with atomic_text(path(file)) as stream:
            stream.write("\ufeff")
            writer = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
            writer.writerows(map(escape_formula, row) for row in [sheet.columns, *sheet.to_numpy()])
        seen = self._seen.codebook
        return seen if seen and path(seen).read_bytes() == path(file).read_bytes() else file


@contextmanager
def _trying(project: Project, seen: Setup) -> Iterator[_Trial]:
    """The last setup that is tried becomes the project's, if the block ends well."""
    if project.index.setup != seen:
        raise Conflict
    trial, kept = _Trial(project, seen), None
    try:
        yield trial
        if trial.setup != seen:
            with project.change() as index:
                if index.setup != seen:
                    raise Conflict
                index.earlier, index.later = [*index.earlier, seen][-MAX_UNDO:], []
                index.setup, kept = trial.setup, trial.setup.codebook
    finally:
        for file in set(trial.files) - {kept}:
            project.discard(file)


def edit(project: Project, request: Edit) -> Setup:
    with _trying(project, request.setup) as trial:
        before, reading = check(project, request.setup), request.setup.reading
        editor = Editor(before, check_plain(project, request.setup))
        editor.apply(request)
        if request.weight_kind or (
            request.use == "weight" and before.weights.column not in request.columns
        ):
            reading = replace(reading, weight_kind=request.weight_kind)
        after = trial.of(reading, editor.rows)
        while (
            after.found
            and (rows := _mended(editor.rows, editor.touched, before, after)) != editor.rows
        ):
            editor.rows, after = rows, trial.of(trial.setup.reading, rows)
        _refuse_fault(before, after, editor.touched)
    return trial.setup


def _mended(
    rows: Mapping[str, Row], touched: Collection[str], before: Checked, after: Checked
) -> dict[str, dict[str, object]]:
    """Without columns that are no more. Others keep any codes that they took from the touched."""
    found = after.findings
    mended = {name: dict(row) for name, row in rows.items() if name in found}
    for name, own in before.findings.items():
        is_apart = name in found and name not in touched and not own.entry.option
        if is_apart and found[name].entry.missing != own.entry.missing:
            mended[name] = {"missing": own.entry.missing} | mended.get(name, {})
    return mended


def _refuse_fault(before: Checked, after: Checked, touched: Collection[str]) -> None:
    """Faults are mended one at a time, and all columns may be left out before a few are chosen."""
    if after.fault is None or (after.found and after.has_too_few):
        return
    is_own = any(name in touched for name in after.fault.columns)
    is_new = before.fault is None or (is_own and after.fault.message != before.fault.message)
    if after.found is None or is_new:
        raise after.fault


def reread(project: Project, request: Reread) -> Setup:
    """What was said of columns that the table then lacks is dropped."""
    with _trying(project, request.setup) as trial:
        before, reading = check(project, request.setup), request.reading
        rows = inputs.codebook_rows(project.source(request.setup), project.coding(request.setup))
        if (plain := check_plain(project, Setup(reading))).found:
            rows = {name: row for name, row in rows.items() if name in plain.findings}
        after = trial.of(reading, rows)
        if after.fault and after.found is None and before.found:
            raise after.fault
    return trial.setup


def load(project: Project, request: Load) -> Setup:
    """An edited codebook, in place of all that was said of the columns."""
    ending = Path(request.name).suffix.lower()
    if ending not in (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"):
        raise InputError(
            "A codebook is a spreadsheet or CSV file. Download this one to start from."
        )
    with _trying(project, request.setup) as trial:
        before, reading = check(project, request.setup), request.setup.reading
        before.reader()  # which needs a table
        with tempfile.TemporaryDirectory(dir=project.folder) as folder:
            (path := Path(folder) / f"codebook{ending}").write_bytes(request.content)
            rows = _read_loaded(path, reading.encoding)
        after = trial.of(reading, rows)
        if after.found and reading.weight_kind and after.weights.column != before.weights.column:
            after = trial.of(replace(reading, weight_kind=None), rows)
        if after.fault:
            raise after.fault
    return trial.setup


def _read_loaded(path: Path, encoding: str | None) -> dict[str, Row]:
    """Text that is not UTF-8 is taken to have the table's `encoding`."""
    for own in (None, encoding):
        try:
            return read_sheet(path, own)
        except InputError as error:
            if error.code != "encoding":
                message = error.message.replace(str(path), "The codebook")
                raise InputError(message, code=error.code) from None
    raise InputError("The codebook is not UTF-8 text. Save it as an Excel workbook.")


def download(project: Project, request: Sheet) -> Passing:
    """The whole codebook, to edit in a spreadsheet."""
    setup = request.setup
    frame, source = project.frame(setup), project.source(setup)
    sheet = draft_sheet(frame, inputs.edits(frame, source, project.coding(setup)))
    write_table(path := project.path(project.new_file("downloads", request.ending)), [sheet])
    return Passing(path, f"{stem_of(source.path.name)} codebook{request.ending}")


def undo(project: Project, request: Seen) -> Setup:
    return _step(project, request.setup, back=True)


def redo(project: Project, request: Seen) -> Setup:
    return _step(project, request.setup, back=False)


def _step(project: Project, seen: Setup, back: bool) -> Setup:
    with project.change() as index:
        ahead, behind = (index.earlier, index.later) if back else (index.later, index.earlier)
        if index.setup != seen or not ahead:
            raise Conflict
        behind.append(seen)
        index.setup = ahead.pop()
    return index.setup
