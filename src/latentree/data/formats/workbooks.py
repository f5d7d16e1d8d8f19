"""Read a sheet of an Excel or OpenDocument workbook."""

import numbers
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path

import python_calamine as calamine

from latentree.data.cells import fold_answer
from latentree.data.formats.cell_errors import TABLE, Errors, find_cell_errors, mentions, ods_rows
from latentree.data.formats.detection import PASSWORD, Format, reject_damage
from latentree.data.formats.freeform.merges import Merge, fill_merges, header_height
from latentree.data.formats.freeform.titles import OPENING_ROWS, find_header
from latentree.data.formats.grid import Grid, cell_text, join_rows, nonblank
from latentree.data.formats.options import ReadOptions, Sheet
from latentree.data.limits import MAX_COLUMNS, MAX_SHEET_CELLS, check_unpacked
from latentree.errors import InputError, notify, quote_list
from latentree.runtime.files import PathLike

MAX_DEFLATION = 300  # sheets of answers shrink far less than this
_TOO_LARGE = (
    f"is past the limit of {MAX_SHEET_CELLS:,} cells or {MAX_COLUMNS:,} columns. Delete any "
    "stray cells far below or to the right of the table (Ctrl-End goes there), or save it as CSV."
)
_ISO_DURATION = re.compile(r"(-?)PT([0-9]{1,9})H([0-9]{1,2})M([0-9]{1,2}(?:\.[0-9]+)?)S")


def read_workbook(path: PathLike, kind: Format, options: ReadOptions) -> tuple[Grid, int | None]:
    """The sheet, and the rows of its header if the user or its merged cells give them."""
    with reject_damage(kind):
        _, chosen = _open_sheet(path, kind, options.sheet)
        if not chosen.height:
            raise InputError(f"the sheet {chosen.name!r} is empty.", code="sheet")
        errors = find_cell_errors(Path(path), kind, chosen.name, chosen.end or (0, 0))
        merges = _merges(Path(path), kind, chosen)
        return _grid(chosen, kind, errors, merges, options.header_rows)


def sheet_rows(
    path: PathLike, kind: Format, sheet: Sheet
) -> tuple[list[str], str, Iterator[list[str]]]:
    """For a preview: the names of the sheets, that of the one which is read, and its cells."""
    with reject_damage(kind):
        names, chosen = _open_sheet(path, kind, sheet)
        return names, chosen.name, _rows(chosen, kind, {}, set()) if chosen.height else iter(())


def _open_sheet(
    path: PathLike, kind: Format, sheet: Sheet
) -> tuple[list[str], calamine.CalamineSheet]:
    if kind is not Format.XLS:
        _check_archive(path)
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            load = partial(book.get_sheet_by_name, load_merged_cells=kind is not Format.ODS)
            chosen = _first_table(book, load) if sheet is None else load(_name(book, sheet))
            names = _worksheets(book)
    except calamine.PasswordError as error:
        raise InputError(PASSWORD) from error
    except calamine.CalamineError as error:
        if "limit" not in str(error):
            raise
        raise InputError(f"a sheet {_TOO_LARGE}") from error
    if chosen.width > MAX_COLUMNS or chosen.width * chosen.height > MAX_SHEET_CELLS:
        raise InputError(f"the sheet {chosen.name!r} {_TOO_LARGE}")
    return names, chosen


def _check_archive(path: PathLike) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        if any(part.flag_bits & 1 for part in parts) or "encrypted-package" in archive.namelist():
            raise InputError(PASSWORD)
        size = sum(part.file_size for part in parts)
        check_unpacked(size, MAX_DEFLATION * Path(path).stat().st_size)
        if broken := archive.testzip():  # this also holds the parts to the sizes that they declare
            raise zipfile.BadZipFile(f"a wrong checksum in {broken}")


def _tabs(book: calamine.CalamineWorkbook) -> list[calamine.SheetMetadata]:
    return [s for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]


def _worksheets(book: calamine.CalamineWorkbook) -> list[str]:
    return [tab.name for tab in _tabs(book) if tab.typ == calamine.SheetTypeEnum.WorkSheet]


def _name(book: calamine.CalamineWorkbook, wanted: object) -> str:
    """Text is a name before it is a number. Numbers count the tabs that a spreadsheet shows."""
    tabs, text = [tab.name for tab in _tabs(book)], str(wanted).strip()
    by_number = [name for number, name in enumerate(tabs, 1) if str(number) == text]
    by_name = [name for name in book.sheet_names if name == wanted]
    by_name += [name for name in book.sheet_names if fold_answer(name) == fold_answer(text)]
    found = by_number + by_name if isinstance(wanted, numbers.Integral) else by_name + by_number
    if not found:
        raise InputError(
            f"there is no sheet {wanted!r}. Give one of {quote_list(tabs, 12)}, or its number "
            "from 1."
        )
    return found[0]


def _first_table(
    book: calamine.CalamineWorkbook, load: Callable[[str], calamine.CalamineSheet]
) -> calamine.CalamineSheet:
    """The first sheet with two rows and two columns, which passes over most cover sheets."""
    chosen, used = None, []
    for name in _worksheets(book):
        has_table = chosen is not None and min(chosen.height, chosen.width) > 1
        try:
            sheet = load(name)
        except calamine.CalamineError:
            if not has_table:
                raise
            used.append(name)
            continue
        if sheet.height:
            used.append(name)
            if chosen is None or (not has_table and min(sheet.height, sheet.width) > 1):
                chosen = sheet
    if chosen is None:
        raise InputError("the workbook is empty. It needs a header row, and rows of answers.")
    if others := [name for name in used if name != chosen.name]:
        notify(f"Read the sheet {chosen.name!r}, and not {quote_list(others)}.", code="sheet")
    return chosen


def _merges(path: Path, kind: Format, sheet: calamine.CalamineSheet) -> list[Merge]:
    """With columns counted from the sheet's first. Calamine gives none for OpenDocument."""
    left = (sheet.start or (0, 0))[1]
    ranges = None if kind is Format.ODS else sheet.merged_cell_ranges
    merges = [
        Merge(range(top, bottom + 1), range(first - left, last + 1 - left))
        for (top, first), (bottom, last) in ranges or ()
    ]
    if kind is Format.ODS and mentions(path, "covered-table-cell"):
        for rows, cells in ods_rows(path, sheet.name, sheet.end or (0, 0)):
            for columns, cell in cells:
                down, across = (
                    int(cell.get(f"{TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns")
                )
                if down * across > 1:
                    place = columns.start - left
                    merges += [
                        Merge(range(r, r + down), range(place, place + across)) for r in rows
                    ]
    return merges


def _grid(
    sheet: calamine.CalamineSheet,
    kind: Format,
    errors: Errors,
    merges: list[Merge],
    header_rows: int | None,
) -> tuple[Grid, int | None]:
    decimal_point: set[int] = set()
    rows = enumerate(_rows(sheet, kind, errors, decimal_point))
    rows_from_first = dropwhile(lambda row: not nonblank(row[1]), rows)
    numbered = list(islice(rows_from_first, OPENING_ROWS))
    opening = [cells for _, cells in numbered]
    start, header = find_header(opening, header_rows)
    first = numbered[0][0] + start
    body: Iterator[list[str]] = chain(opening[start:], (cells for _, cells in rows))
    filled: set[int] = set()
    if merges:
        header_rows = header_height(merges, first - 1) if header_rows is None else header_rows
        top = [header, *opening[start : start + 1]]
        named = {place for row in top for place, cell in enumerate(row) if cell}
        body = fill_merges(body, first, merges, named, filled)
    columns = join_rows(body, len(header))
    if filled:
        found = [header[place] or f"column {place + 1}" for place in sorted(filled)]
        notify(
            f"Merged cells in {quote_list(found)} give their value to each cell that they cover.",
            code="merged_cells",
            columns=found,
        )
    unsaved = {column for row in errors.values() for column, text in row.items() if text is None}
    if unsaved:
        names = dict(enumerate(header, (sheet.start or (0, 0))[1]))
        found = [names.get(column) or f"column {column + 1}" for column in sorted(unsaved)]
        notify(
            f"Formulas in {quote_list(found)} have no saved value, so they are read as missing. "
            "Open the workbook in a spreadsheet, and save it again.",
            code="unsaved_formulas",
            columns=found,
        )
    return Grid(header, list(columns), frozenset(decimal_point)), header_rows


def _rows(
    sheet: calamine.CalamineSheet, kind: Format, errors: Errors, decimal_point: set[int]
) -> Iterator[list[str]]:
    """The cells as text, from row 0. `decimal_point` gains the columns in which we write one."""
    blank, left = [""] * sheet.width, (sheet.start or (0, 0))[1]
    for number, stored in enumerate(sheet.iter_rows()):
        row: Sequence[object] = stored[-sheet.width :] or blank
        if number in errors:
            # A number stays: openpyxl calls it an error if it is too large for its date format.
            row = [
                cell if isinstance(cell, int | float) and cell else errors[number].get(at) or cell
                for at, cell in enumerate(row, left)
            ]
        if row == blank:
            yield blank
            continue
        cells = []
        for place, cell in enumerate(row):
            if isinstance(cell, float) and not cell.is_integer():
                decimal_point.add(place)
                # A spreadsheet shows 15 digits, which hides that 0.1 + 0.2 is not quite 0.3.
                if f"{cell:.15g}" == f"{cell:.12g}":
                    cell = float(f"{cell:.12g}")
            elif isinstance(cell, timedelta):
                cell = _duration_text(cell.total_seconds())
            elif kind is Format.ODS and (iso := _ISO_DURATION.fullmatch(str(cell))):
                seconds = 3600 * int(iso[2]) + 60 * int(iso[3]) + float(iso[4])
                cell = _duration_text(-seconds if iso[1] else seconds)
            cells.append(cell if isinstance(cell, str) else cell_text(cell))
        yield cells


def _duration_text(seconds: float) -> str:
    """As a spreadsheet shows it, with hours past 24, and any milliseconds."""
    minutes, rest = divmod(round(abs(seconds) * 1000), 60_000)
    text = f"{minutes // 60}:{minutes % 60:02}:{rest / 1000:06.3f}".rstrip("0").rstrip(".")
    return f"-{text}" if seconds < 0 else text
