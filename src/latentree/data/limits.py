"""What any table must keep to: limits of size, and a name of its own for each column."""

from collections import Counter
from collections.abc import Iterable

from latentree.errors import InputError, quote_list

MAX_ROWS = 10_000_000
MAX_COLUMNS = 12_000
MAX_PAIRED_COLUMNS = 5_000  # for a table with a row for each pair
MAX_CELLS = 500_000_000
MAX_CATEGORIES = 255  # a cell is one byte, and one value marks it missing
MAX_FEATURE_CELLS = 100_000_000  # in an interview
MAX_LINE_LENGTH = 10_000_000
MAX_SHEET_CELLS = 100_000_000  # from its first cell to its last, empty or not
MAX_UNPACKED_BYTES = 4_000_000_000  # bytes of a workbook or Parquet file
SAFE_UNPACKED_BYTES = 100_000_000  # up to this many bytes, however small the file


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only the columns that you need."
        )
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"The table is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. "
            "Take a sample of the rows, or merge equal rows and give their counts as weights."
        )


def check_names(names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"Repeated column names: {quote_list(repeated)}. Give each column its own."
        )


def check_unpacked(size: int, plausible: int) -> None:
    """Refuse a compressed file by the bytes that it says it holds, before it is unpacked."""
    if size > min(MAX_UNPACKED_BYTES, max(plausible, SAFE_UNPACKED_BYTES)):
        raise InputError(
            f"the file unpacks to {size:,} bytes, which is past the limit for a file of its size. "
            "Keep only the rows and columns that you need, or save the table as CSV."
        )
