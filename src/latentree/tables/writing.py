"""Write rows as CSV."""

from collections.abc import Iterable

import pandas as pd

from latentree.files import PathLike, writing
from latentree.tables.cells import guarded


def write_csv(path: PathLike, chunks: Iterable[pd.DataFrame]) -> None:
    """Write frames of categorical and numeric columns one after another, as one table."""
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
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    return column.cat.remove_unused_categories().cat.rename_categories(guarded)
