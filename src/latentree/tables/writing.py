"""Write rows as CSV."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from latentree.errors import listed, notify
from latentree.files import PathLike, writing
from latentree.tables.cells import guarded

ROWS_AT_ONCE = 50_000


def write_csv(path: PathLike, chunks: Iterable[pd.DataFrame]) -> None:
    """Write frames one after another, as one table."""
    with writing(path) as stream:
        for position, chunk in enumerate(chunks):
            safe = {guarded(str(name)): _safe(column) for name, column in chunk.items()}
            pd.DataFrame(safe).to_csv(
                stream,
                header=position == 0,
                index=False,
                float_format="%.6f",
                lineterminator="\r\n",
            )


def _safe(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    used = column.astype("category").cat.remove_unused_categories()
    return used.cat.rename_categories(lambda value: guarded(str(value)))


def beside(given: pd.DataFrame, added: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """Chunks of the user's columns with ours after them. Theirs give way where names clash."""
    taken, renamed = {*added, *given}, {}
    for name in added.keys() & set(given):
        renamed[name] = f"{name}_input"
        while renamed[name] in taken:
            renamed[name] += "_"
    if renamed:
        notify(f"The table's own {listed(sorted(renamed))} got the suffix _input, to make room.")
    given = given.rename(columns=renamed)
    for start in range(0, len(given), ROWS_AT_ONCE):
        part = given.iloc[start : start + ROWS_AT_ONCE]
        own = {name: values[start : start + ROWS_AT_ONCE] for name, values in added.items()}
        yield pd.concat([part, pd.DataFrame(own, part.index)], axis=1)
