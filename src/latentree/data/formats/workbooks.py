"""Read a sheet of an Excel or OpenDocument workbook."""

import numbers
import zipfile
from collections.abc import Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path

import python_calamine as calamine

from latentree.data.cells import fold_answer
from latentree.data.formats.cell_errors import UNSAVED, warn_of_binary_errors, with_failures_as_text
from latentree.data.formats.detection import PASSWORD, Format, refusing_damage
from latentree.data.formats.grid import (
    OPENING_ROWS,
    Grid,
    by_column,
    filled,
    find_header,
    gathered,
    written,
)
from latentree.data.limits import MAX_COLUMNS, MAX_SHEET_CELLS, check_unpacked
from latentree.errors import InputError, notify, quote_list
from latentree.runtime.files import PathLike

CHUNK_CELLS = 200_000
MAX_DEFLATION = 300  # sheets of answers shrink far less than this
_TOO_LARGE = (
    f"is past the limit of {MAX_SHEET_CELLS:,} cells or {MAX_COLUMNS:,} columns. Delete any "
    "stray cells far below or to the right of the table (Ctrl-End goes there), or save it as CSV."
)


def read_workbook(path: PathLike, kind: Format, sheet: object) -> Grid:
    with refusing_damage(kind):
        if kind is not Format.XLS:
            _check_archive(path)
        try:
            with (
                with_failures_as_text(Path(path), kind) as readable,
                calamine.CalamineWorkbook.from_path(readable) as book,
            ):
                chosen = _first_table(book) if sheet is None else _load(book, _name(book, sheet))
        except calamine.PasswordError as error:
            raise InputError(PASSWORD) from error
        except calamine.CalamineError as error:
            if "limit" not in str(error):
                raise
            raise InputError(f"a sheet {_TOO_LARGE}") from error
        warn_of_binary_errors(Path(path), kind)
        return _grid(chosen)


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


def _name(book: calamine.CalamineWorkbook, wanted: object) -> str:
    """Text is a name before it is a number. Numbers count the tabs that a spreadsheet shows."""
    tabs, text = [tab.name for tab in _tabs(book)], str(wanted).strip()
    by_number = [name for number, name in enumerate(tabs, 1) if str(number) == text]
    by_name = [name for name in book.sheet_names if name == wanted]
    by_name += [name for name in book.sheet_names if fold_answer(name) == fold_answer(text)]
    found = by_number + by_name if isinstance(wanted, numbers.Integral) else by_name + by_number
    if not found:
        raise InputError(
            f"there is no sheet {wanted!r}. Give one of {quote_list(tabs, 12)}, or its number from 1."
        )
    return found[0]


def _load(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    sheet = book.get_sheet_by_name(name)
    if not sheet.height:
        raise InputError(f"the sheet {name!r} is empty. Choose another with --sheet (sheet=).")
    return sheet


def _first_table(book: calamine.CalamineWorkbook) -> calamine.CalamineSheet:
    """The first sheet with two rows and two columns, which passes over most cover sheets."""
    names = [tab.name for tab in _tabs(book) if tab.typ == calamine.SheetTypeEnum.WorkSheet]
    chosen, used = None, []
    for name in names:
        has_table = chosen is not None and min(chosen.height, chosen.width) > 1
        try:
            sheet = book.get_sheet_by_name(name)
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
        notify(
            f"Read the sheet {chosen.name!r}, and not {quote_list(others)}. To choose, use --sheet "
            "(sheet= in Python)."
        )
    return chosen


def _grid(sheet: calamine.CalamineSheet) -> Grid:
    if sheet.width > MAX_COLUMNS or sheet.width * sheet.height > MAX_SHEET_CELLS:
        raise InputError(f"the sheet {sheet.name!r} {_TOO_LARGE}")
    pointed: set[int] = set()
    unsaved: set[int] = set()
    rows = dropwhile(lambda cells: not filled(cells), _rows(sheet, pointed, unsaved))
    opening = list(islice(rows, OPENING_ROWS))
    start, header = find_header(opening)
    body, width = chain(opening[start + 1 :], rows), len(header)
    blocks = iter(lambda: list(islice(body, CHUNK_CELLS // width)), [])
    columns = gathered((by_column(block, width) for block in blocks), width)
    if unsaved:
        notify(
            f"Formulas in {quote_list(header[at] or f'column {at + 1}' for at in sorted(unsaved))} "
            "have no saved value, so they are read as missing. Open the workbook in a "
            "spreadsheet, and save it again."
        )
    return Grid(header, list(columns), frozenset(pointed))


def _rows(
    sheet: calamine.CalamineSheet, pointed: set[int], unsaved: set[int]
) -> Iterator[list[str]]:
    """The cells as text. `pointed` gains the columns in which we write a decimal point, and
    `unsaved` those in which a formula has no value."""
    blank = [""] * sheet.width
    for row in sheet.iter_rows():
        if row == blank or not row:
            yield blank
            continue
        cells = []
        for place, cell in enumerate(row[-sheet.width :]):
            if isinstance(cell, float) and not cell.is_integer():
                pointed.add(place)
                # A spreadsheet shows 15 digits, which hides that 0.1 + 0.2 is not quite 0.3.
                if f"{cell:.15g}" == f"{cell:.12g}":
                    cell = float(f"{cell:.12g}")
            elif cell == UNSAVED:
                unsaved.add(place)
                cell = ""
            cells.append(cell if isinstance(cell, str) else written(cell))
        yield cells
