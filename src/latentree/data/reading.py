"""Read a file into a data frame."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.data.cells import clean_text
from latentree.data.codebook.labels import apply_value_labels
from latentree.data.codebook.values import downcast_integers, typed_columns
from latentree.data.formats.arff import read_arff
from latentree.data.formats.chunks import Chunk, Chunks, compact_chunk, nonempty_rows
from latentree.data.formats.delimited import read_delimited
from latentree.data.formats.detection import FREE_FORM, Format, format_of
from latentree.data.formats.exports import qualtrics
from latentree.data.formats.grid import Cells, Grid, Values, as_text, is_answered
from latentree.data.formats.headers import check_header, skip_extra_rows
from latentree.data.limits import check_names
from latentree.data.metadata import ALIASES, BOOKKEEPING, QUESTIONS, ColumnMetadata
from latentree.errors import InputError, count_noun, notify
from latentree.runtime.files import PathLike

Sheet = str | int | None


@dataclass(frozen=True)
class TextTable:
    columns: dict[str, Values]
    decimal_point: frozenset[str]  # the columns in which a comma is no decimal mark
    attrs: dict[Any, ColumnMetadata]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The cells as they were written, in categorical columns. A missing one is empty."""
        columns = {}
        for name, values in self.columns.items():
            cells = as_text(values)
            texts = pd.Index(cells.texts.to_pylist(), dtype=object)
            columns[name] = pd.Categorical.from_codes(cells.codes, texts).remove_unused_categories()
        return pd.DataFrame(columns)


class Layout(NamedTuple):
    """A file's respondents, and its named columns."""

    names: list[str]
    chunks: Chunks
    rows: int
    decimal_point: frozenset[str]
    attrs: dict[Any, ColumnMetadata]


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    keep_na: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, SPSS, Stata, Parquet or ARFF file into a data frame.

    Parameters
    ----------
    path : str or path
        The end of its name gives the format. CSV and ARFF may be gzipped, as `.gz`.
    sheet : str or int, optional
        A sheet of a workbook: its name in any letter case, or its number among the visible tabs,
        from 1. By default, the first with two rows and two columns.
    encoding : str
        Of a text file. SPSS and Stata files name their own, which any other than UTF-8 overrules.
    keep_na : bool
        Keep `NA`, `NaN`, `NULL`, `.` and a spreadsheet's errors as answers. An empty cell is always
        missing.

    Returns
    -------
    pandas.DataFrame
        Numbers as numbers, labelled answers as categoricals in their order, and others as text.
        Where the file has question texts, `attrs["questions"]` holds them by column.
    """
    return parse_values(read_text(path, encoding, sheet=sheet), keep_na)


def read_text(
    path: PathLike, encoding: str, keep_empty: bool = False, sheet: Sheet = None
) -> TextTable:
    """`keep_empty` keeps the rows of empty cells that come before the last row of answers."""
    with errors_about(path):
        kind = format_of(path)
        grid = read_grid(path, kind, encoding, sheet)
        layout = find_layout(grid, [grid.columns], kind, keep_empty)
    (whole,) = layout.chunks
    columns = dict(zip(layout.names, compact_chunk(whole), strict=True))
    return TextTable(columns, layout.decimal_point, layout.attrs)


@contextmanager
def errors_about(path: PathLike) -> Iterator[None]:
    """Errors say which file they are about."""
    try:
        yield
    except InputError as error:
        raise error.about(path) from error.__cause__
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_grid(path: PathLike, kind: Format, encoding: str, sheet: Sheet) -> Grid:
    if kind in (Format.XLSX, Format.XLS, Format.ODS):
        from latentree.data.formats.workbooks import read_workbook

        return read_workbook(path, kind, sheet)
    if sheet is not None:
        raise InputError("only a workbook has sheets.", code="no_sheets")
    if kind is Format.CSV:
        return read_delimited(path, encoding)
    if kind is Format.ARFF:
        return read_arff(path, encoding)
    if kind is Format.PARQUET:
        from latentree.data.formats.parquet import read_parquet

        return read_parquet(path)
    from latentree.data.formats.labelled import read_labelled

    return apply_value_labels(read_labelled(path, kind, encoding))


def find_layout(grid: Grid, body: Iterable[Chunk], kind: Format, keep_empty: bool) -> Layout:
    """`body` is gone through several times."""
    if not grid.header:
        raise InputError("the file has no columns of answers. Export the table again.")
    chunks, is_export = Chunks(lambda: body), False
    if kind in FREE_FORM:
        grid, chunks, is_export = skip_extra_rows(grid, chunks)
    chunks, rows = _respondents(grid, chunks, keep_empty)
    unused = {place for place, name in enumerate(grid.header) if not name}
    for chunk in chunks if unused else ():
        unused = {place for place in unused if not is_answered(chunk[place]).any()}
    names = {
        place: clean_text(name) or f"column {place + 1}"
        for place, name in enumerate(grid.header)
        if place not in unused
    }
    chunks = chunks.map(lambda chunk: [chunk[place] for place in names])
    if kind in FREE_FORM:
        check_header(list(names.values()), chunks)
    check_names(names.values())
    decimal_point = (
        n for place, n in names.items() if grid.decimal_point is None or place in grid.decimal_point
    )
    attrs = _attrs(grid, names, is_export)
    return Layout(list(names.values()), chunks, rows, frozenset(decimal_point), attrs)


def _respondents(grid: Grid, chunks: Chunks, keep_empty: bool) -> tuple[Chunks, int]:
    def present(chunk: Chunk) -> NDArray[np.bool_]:
        return nonempty_rows(chunk) if grid.present is None else grid.present  # which is one chunk

    passed = count = end = 0
    for chunk in chunks:
        if len(rows := np.flatnonzero(present(chunk))):
            count, end = count + len(rows), passed + int(rows[-1]) + 1
        passed += len(chunk[0])
    if not count:
        raise InputError("the table has a header but no rows. Add the answers below the header.")
    if keep_empty or count == end:
        return chunks.between(0, end), end
    notify(
        f"Skipped {count_noun(end - count, 'row')} with nothing in any column.", code="empty_rows"
    )
    return chunks.where(present), count


def _attrs(grid: Grid, names: dict[int, str], is_export: bool) -> dict[Any, ColumnMetadata]:
    questions = {name: " ".join(grid.questions.get(at, "").split()) for at, name in names.items()}
    own = qualtrics.bookkeeping(list(questions), list(questions.values()), is_export)
    attrs = {
        QUESTIONS: ColumnMetadata({name: text for name, text in questions.items() if text}),
        ALIASES: ColumnMetadata(
            {names[place]: pairs for place, pairs in grid.aliases.items() if pairs}
        ),
        BOOKKEEPING: ColumnMetadata(dict.fromkeys(own, "Qualtrics")),
    }
    return {kind: notes for kind, notes in attrs.items() if notes}


def parse_values(table: TextTable, keep_na: bool) -> pd.DataFrame:
    """Turn numbers into numbers, and the marks for a missing cell into missing cells."""
    texts = {name: own for name, own in table.columns.items() if isinstance(own, Cells)}
    numbers = {
        n: downcast_integers(own) for n, own in table.columns.items() if isinstance(own, np.ndarray)
    }
    typed = typed_columns(texts, table.decimal_point, keep_na)
    frame = pd.DataFrame(table.columns | numbers | typed, copy=False)
    frame.attrs = table.attrs
    return frame
