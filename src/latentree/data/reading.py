"""Read a file into a data frame."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.data.cells import clean_text
from latentree.data.codebook.metadata import ALIASES, BOOKKEEPING, QUESTIONS, Notes
from latentree.data.codebook.values import narrowed, typed_columns
from latentree.data.formats.chunks import Chunk, Chunks, compacted, nonempty_rows
from latentree.data.formats.detection import LAID_OUT, Format, format_of
from latentree.data.formats.exports import qualtrics
from latentree.data.formats.grid import Cells, Grid, Values, answered, as_written
from latentree.data.formats.headers import check_header, without_header_rows
from latentree.errors import InputError, count_noun, notify, quote_list
from latentree.runtime.files import PathLike

Sheet = str | int | None


@dataclass(frozen=True)
class TextTable:
    columns: dict[str, Values]
    pointed: frozenset[str]  # the columns in which a comma is no decimal mark
    attrs: dict[Any, Notes]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The cells as they were written, in categorical columns. A missing one is empty."""
        columns = {}
        for name, values in self.columns.items():
            cells = as_written(values)
            texts = pd.Index(cells.texts.to_pylist(), dtype=object)
            columns[name] = pd.Categorical.from_codes(cells.codes, texts).remove_unused_categories()
        return pd.DataFrame(columns)


class Layout(NamedTuple):
    """A file's respondents, and its named columns."""

    names: list[str]
    chunks: Chunks
    rows: int
    pointed: frozenset[str]
    attrs: dict[Any, Notes]


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    keep_na: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, SPSS, Stata, Parquet or ARFF file into a data frame.

    The end of the file's name gives its format. `sheet` picks a sheet of a workbook, by its name
    or by its number from 1.

    Columns of numbers come back as numbers, labelled answers as categoricals in their order, and
    others as text. An empty cell is missing. So is one that says NA, NaN or the like, unless
    `keep_na` is set. Where the file has question texts, they are in `attrs["questions"]`.
    """
    return parse_values(read_text(path, encoding, sheet=sheet), keep_na)


def read_text(
    path: PathLike, encoding: str, keep_empty: bool = False, sheet: Sheet = None
) -> TextTable:
    """`keep_empty` keeps the rows of empty cells that come before the last row of answers."""
    with naming(path):
        kind = format_of(path)
        grid = whole_grid(path, kind, encoding, sheet)
        layout = laid_out(grid, Chunks(lambda: [grid.columns]), kind in LAID_OUT, keep_empty)
    (whole,) = layout.chunks
    columns = dict(zip(layout.names, compacted(whole), strict=True))
    return TextTable(columns, layout.pointed, layout.attrs)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Errors say which file they are about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def whole_grid(path: PathLike, kind: Format, encoding: str, sheet: Sheet) -> Grid:
    if kind in (Format.XLSX, Format.XLS, Format.ODS):
        from latentree.data.formats.workbooks import read_workbook

        return read_workbook(path, kind, sheet)
    if sheet is not None:
        raise InputError("only a workbook has sheets. Leave out --sheet (sheet= in Python).")
    if kind is Format.CSV:
        from latentree.data.formats.delimited import read_delimited

        return read_delimited(path, encoding)
    if kind is Format.ARFF:
        from latentree.data.formats.arff import read_arff

        return read_arff(path, encoding)
    if kind is Format.PARQUET:
        from latentree.data.formats.parquet import read_parquet

        return read_parquet(path)
    from latentree.data.formats.labelled import read_labelled

    return read_labelled(path, kind, encoding)


def laid_out(grid: Grid, chunks: Chunks, by_people: bool, keep_empty: bool) -> Layout:
    if not grid.header:
        raise InputError("the file has no columns of answers. Export the table again.")
    is_export = False
    if by_people:
        grid, chunks, is_export = without_header_rows(grid, chunks)
    chunks, rows = _respondents(grid, chunks, keep_empty)
    unused = {place for place, name in enumerate(grid.header) if not name}
    for chunk in chunks if unused else ():
        unused = {place for place in unused if not answered(chunk[place]).any()}
    names = {
        place: clean_text(name) or f"column {place + 1}"
        for place, name in enumerate(grid.header)
        if place not in unused
    }
    chunks = chunks.each(lambda chunk: [chunk[place] for place in names])
    if by_people:
        check_header(list(names.values()), chunks)
    check_names(names.values())
    pointed = (n for place, n in names.items() if grid.pointed is None or place in grid.pointed)
    attrs = _attrs(grid, names, is_export)
    return Layout(list(names.values()), chunks, rows, frozenset(pointed), attrs)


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
    notify(f"Skipped {count_noun(end - count, 'row')} with nothing in any column.")
    return chunks.where(present), count


def _attrs(grid: Grid, names: dict[int, str], is_export: bool) -> dict[Any, Notes]:
    questions = {name: " ".join(grid.questions.get(at, "").split()) for at, name in names.items()}
    own = qualtrics.bookkeeping(list(questions), list(questions.values()), is_export)
    attrs = {
        QUESTIONS: Notes({name: text for name, text in questions.items() if text}),
        ALIASES: Notes({names[place]: pairs for place, pairs in grid.aliases.items() if pairs}),
        BOOKKEEPING: Notes(dict.fromkeys(own, "Qualtrics")),
    }
    return {kind: notes for kind, notes in attrs.items() if notes}


def check_names(names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"Repeated column names: {quote_list(repeated)}. Give each column its own."
        )


def parse_values(table: TextTable, keep_na: bool) -> pd.DataFrame:
    """Turn numbers into numbers, and the marks for a missing cell into missing cells."""
    texts = {name: own for name, own in table.columns.items() if isinstance(own, Cells)}
    numbers = {n: narrowed(own) for n, own in table.columns.items() if isinstance(own, np.ndarray)}
    typed = typed_columns(texts, table.pointed, keep_na)
    frame = pd.DataFrame(table.columns | numbers | typed, copy=False)
    frame.attrs = table.attrs
    return frame
