"""The largest tables that are accepted."""

from latentree.errors import InputError

MOST_ROWS = 10_000_000
MOST_COLUMNS = 5_000
MOST_CELLS = 500_000_000
MOST_CATEGORIES = 255  # a cell is one byte, and one value marks it missing
MOST_FEATURE_CELLS = 100_000_000  # in an interview
LONGEST_LINE = 10_000_000


def check_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep only the columns that you need."
        )
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise InputError(
            f"The table is past the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells. "
            "Take a sample of the rows, or merge equal rows and give their counts as weights."
        )
