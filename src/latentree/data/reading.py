"""Read a file into a data frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from latentree.data.formats.chunks import compact_chunk
from latentree.data.formats.grid import Cells, Values, as_text
from latentree.data.formats.layout import read_layout
from latentree.data.formats.options import ReadOptions
from latentree.data.metadata import KEPT, ColumnMetadata, Metadata
from latentree.data.table import merge_metadata
from latentree.data.values import Hints, downcast_integers, typed_columns
from latentree.runtime.files import PathLike


@dataclass(frozen=True)
class TextTable:
    columns: dict[str, Values]
    decimal_point: frozenset[str]  # the columns in which 1.234 is a decimal
    metadata: Metadata

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The cells as they were written, in categorical columns. A missing one is empty."""
        columns = {}
        for name, values in self.columns.items():
            cells = as_text(values)
            texts = pd.Index(cells.texts.to_pylist(), dtype=object)
            columns[name] = pd.Categorical.from_codes(cells.codes, texts).remove_unused_categories()
        return pd.DataFrame(columns)


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    header_rows: int | None = None,
    footer_rows: int | None = None,
    decimal: str | None = None,
    keep_na: bool = False,
    codebook: pd.DataFrame | PathLike | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, SPSS, Stata, SAS, Parquet or ARFF file as a frame.

    Parameters
    ----------
    path : str or path
        The end of its name gives the format. CSV and ARFF may be gzipped, as `.gz`.
    sheet : str or int, optional
        A sheet of a workbook: its name in any letter case, or its number among the visible tabs,
        from 1. By default, the first with two rows and two columns.
    encoding : str, optional
        By default, the one that the file names, or else UTF-8.
    header_rows : int, optional
        Rows of the header, from the row of names down. With 0, columns are V1, V2 and so on.
    footer_rows : int, optional
        Rows under the last respondent, such as totals.
    decimal : "." or ",", optional
        The decimal mark of columns whose cells leave it open, such as 1.234.
    keep_na : bool
        Keep `NA`, `NaN`, `NULL`, `.` and a spreadsheet's errors as answers, and in a fit also
        `N/A` and codes such as 99. An empty cell is always missing.
    codebook : data frame or path, optional
        Read the cells as the command does with this codebook: by its decimal marks, and keeping an
        answer such as `NA` that it lists. Give the fit the same one.

    Returns
    -------
    pandas.DataFrame
        Numbers as numbers, labelled answers as categoricals in their order, and others as text.
        Where the file has question texts, `attrs["questions"]` holds them by column.
        `attrs` also carries what else the file declares, for the codebook.
    """
    from latentree.data.codebook.hints import hints_of  # a codebook is itself read as a table
    from latentree.data.codebook.sheet import read_sheet

    rows = {} if codebook is None else read_sheet(codebook, encoding)
    options = ReadOptions(encoding, sheet, header_rows, footer_rows)
    return parse_values(read_text(path, options), hints_of(rows, keep_na, decimal))


def read_text(path: PathLike, options: ReadOptions) -> TextTable:
    layout = read_layout(path, options)
    (whole,) = layout.chunks
    columns = dict(zip(layout.names, compact_chunk(whole), strict=True))
    return TextTable(columns, layout.decimal_point, layout.metadata)


def parse_values(table: TextTable, hints: Hints) -> pd.DataFrame:
    """Turn numbers into numbers, and the marks for a missing cell into missing cells."""
    texts = {name: own for name, own in table.columns.items() if isinstance(own, Cells)}
    numbers = {
        n: downcast_integers(own) for n, own in table.columns.items() if isinstance(own, np.ndarray)
    }
    typed, decided = typed_columns(texts, table.decimal_point, hints)
    frame = pd.DataFrame(table.columns | numbers | typed, copy=False)
    kept = {KEPT: dict.fromkeys(table.columns if hints.keep_na else (), True)}
    metadata = merge_metadata(decided, table.metadata, kept)
    frame.attrs = {kind: ColumnMetadata(notes) for kind, notes in metadata.items() if notes}
    return frame
