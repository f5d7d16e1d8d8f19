"""Read a file into a data frame."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.errors import InputError, counted, listed, notify
from latentree.files import PathLike
from latentree.tables.cells import NUMBER
from latentree.tables.delimited import Grid, read_grid

# How statistics packages write a missing cell. "None" and "N/A" are answers that people give.
MISSING_MARKS = frozenset({"NA", "NaN", "nan", "<NA>", "#N/A", "#NULL!", "NULL", "."})

_DIGITS_AND_MARKS = re.compile(r"[+-]?[0-9][0-9.,]*")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}([\s'\u2019][0-9]{3})+([.,][0-9]+)?")
_DECIMAL_POINT = re.compile(r"[+-]?([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]*)?")
_DECIMAL_COMMA = re.compile(r"[+-]?([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]+)?")


class TextTable(NamedTuple):
    """A file's cells as they were written, in categorical columns."""

    frame: pd.DataFrame
    separator: str


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    keep_na: bool = False,
) -> pd.DataFrame:
    """Read a CSV file, which may be gzipped, into a data frame.

    Columns of numbers come back as numbers, and others as text. An empty cell is missing. So is
    one that says NA, NaN or the like, unless `keep_na` is set.
    """
    return interpreted(read_text(path, encoding, sheet=sheet), keep_na)


def read_text(
    path: PathLike, encoding: str, keep_empty: bool = False, sheet: str | int | None = None
) -> TextTable:
    """`keep_empty` keeps the rows of empty cells that come before the last row of answers."""
    grid = read_grid(path, encoding)
    cells = _answers(grid)
    filled = np.flatnonzero(cells.any(axis=1))
    cells = cells[: filled[-1] + 1 if len(filled) else 0]
    if len(filled) < len(cells) and not keep_empty:
        notify(f"Skipped {counted(len(cells) - len(filled), 'row')} with nothing in any column.")
        cells = cells[filled]
    if not len(cells):
        raise InputError(f"{path} has a header but no rows. Add the answers below the header.")
    kept = [place for place, name in enumerate(grid.header) if name or cells[:, place].any()]
    names = [grid.header[place] or f"column {place + 1}" for place in kept]
    texts = np.array(grid.texts, object)
    columns = []
    for place in kept:
        which, distinct = pd.factorize(cells[:, place])
        columns.append(pd.Categorical.from_codes(which, pd.Index(texts[distinct], dtype=object)))
    counting = names in ([str(first + n) for n in range(len(names))] for first in (0, 1))
    among = all(name in own.categories for name, own in zip(names, columns, strict=True))
    boxes = len(set(names)) == len(names) and all(
        {n, ""} >= set(c.categories) for n, c in zip(names, columns, strict=True)
    )
    if among and not counting and not boxes:
        raise InputError(
            f"{path} seems to have no header: its first row ({listed(names, 4)}) looks like "
            "answers. Add a first row of column names."
        )
    check_names(names)
    return TextTable(pd.DataFrame(dict(zip(names, columns, strict=True))), grid.separator)


def check_names(names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"Repeated column names: {listed(repeated)}. Give each column its own.")


def _answers(grid: Grid) -> NDArray[np.int32]:
    """The rows, less further header rows."""
    cells = grid.cells
    if len(cells) > 1 and grid.texts[cells[1, 0]].startswith('{"ImportId"'):
        notify("Skipped the two further header rows of a Qualtrics export.")
        cells = cells[2:]
    names = set(grid.header)
    position = {text: place for place, text in enumerate(grid.texts) if text in names}
    like_header = cells == [position.get(name, -1) for name in grid.header]
    again = like_header.all(axis=1)
    named = [bool(name) for name in grid.header]
    if again.any() and not like_header[~again][:, named].any():
        notify(f"Skipped {counted(again.sum(), 'row')} repeating the header.")
        cells = cells[~again]
    if _starts_with_labels(cells[:1000]):
        labels = listed(grid.texts[cell] for cell in cells[0] if cell)
        notify(f"Skipped a second header row, as no other row gives its answers: {labels}.")
        cells = cells[1:]
    return cells


def _starts_with_labels(cells: NDArray[np.int32]) -> bool:
    """Whether, in nearly all columns whose answers repeat, the first row's never does."""
    if len(cells) < 30:
        return False
    repeating = [own for own in cells.T if 5 * len(np.unique(own[1:])) < len(own) and own[0]]
    alone = sum(own[0] not in own[1:] for own in repeating)
    return alone >= 3 and alone >= 0.8 * len(repeating)


def interpreted(table: TextTable, keep_na: bool) -> pd.DataFrame:
    """Turn numbers into numbers, and the marks for a missing cell into missing cells."""
    marks = frozenset() if keep_na else MISSING_MARKS
    distinct = {
        name: list(map(_unspaced, column.cat.categories)) for name, column in table.frame.items()
    }
    found = {name: marks.intersection(texts) for name, texts in distinct.items()}
    if marked := [name for name in found if found[name]]:
        notify(
            f"Read {listed(sorted(frozenset().union(*found.values())))} as missing in "
            f"{listed(marked)}. To keep as an answer, use --keep-na (keep_na=True in read_table)."
        )
    styles = {name: _number_styles(texts, table.separator) for name, texts in distinct.items()}
    certain = {options[0] for options in styles.values() if len(options) == 1}
    columns, guessed, merged = {}, [], []
    for name, column in table.frame.items():
        texts = [None if text in marks or not text else text for text in distinct[name]]
        if options := styles[name]:
            fitting = certain if len(options) > 1 and len(certain) == 1 else set(options)
            mark = next(option for option in options if option in fitting)
            texts = [text and _plain_number(text, mark) for text in texts]
            if len(fitting) > 1:
                guessed.append(name)
        values = _typed(texts, len(column))
        if values.dtype.kind == "f" and pd.Index(values[values % 1 > 0]).has_duplicates:
            merged.append(name)
        columns[name] = values[column.cat.codes.to_numpy()]
    if merged:
        notify(
            f"Spellings such as 1.1 and 1.10 were read as one number in {listed(merged)}. If they "
            "are different answers, put a letter before each."
        )
    if guessed:
        notify(
            f"Numbers such as 1.234 or 1,234 in {listed(guessed)} were read as decimals. "
            "If the mark separates thousands, save the file without it."
        )
    return pd.DataFrame(columns, copy=False)


def _unspaced(text: str) -> str:
    return re.sub(r"[^-+0-9.,]", "", text) if _SPACED_THOUSANDS.fullmatch(text) else text


def _number_styles(texts: list[str], separator: str) -> list[str]:
    """The decimal marks that fit a column, the likelier first. None if it makes no difference."""
    marked = [t for t in texts if ("," in t or "." in t) and _DIGITS_AND_MARKS.fullmatch(t)]
    if not marked:
        return []
    options = ["."] if all(map(_DECIMAL_POINT.fullmatch, marked)) else []
    # Between commas, "1,5" is a list of ticked boxes more often than it is a number.
    if separator != "," and all(map(_DECIMAL_COMMA.fullmatch, marked)):
        options.insert(0 if "," in marked[0] else 1, ",")
    if len(options) == 2 and any(t.endswith("0") for t in marked) and any(map(str.isdigit, texts)):
        return options[1:]  # a format that wrote 7.3 as 7.300 would have written 950 as 950.000
    return options


def _plain_number(text: str, decimal_mark: str) -> str:
    if not _DIGITS_AND_MARKS.fullmatch(text):
        return text
    return text.replace("." if decimal_mark == "," else ",", "").replace(",", ".")


def _typed(texts: list[str | None], rows: int) -> NDArray[Any]:
    """A column's distinct cells, as numbers if all are numbers and nothing is lost by it."""
    given = [text for text in texts if text is not None]
    if all(map(NUMBER.fullmatch, given)):
        digits = [text for text in given if text.isdigit()]
        too_long = any(len(text) > 15 for text in digits)
        padded_codes = 2 * len(given) > rows and any(t[0] == "0" and len(t) > 1 for t in digits)
        if not too_long and not padded_codes:
            numbers = np.array(texts, float)
            whole = np.all((np.abs(numbers) < 2**53) & (numbers == np.round(numbers)))
            return numbers.astype(np.int64) if whole else numbers
    return np.array([np.nan if text is None else text for text in texts], object)
