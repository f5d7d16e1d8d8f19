"""Sparse matrices become frames of sparse columns, so that none is ever dense as a whole."""

from typing import Any

import numpy as np
import pandas as pd

from latentree.arrays import Ints
from latentree.errors import InputError, notify


def to_frame(matrix: Any) -> pd.DataFrame:
    """The cells of a SciPy matrix or array, as `toarray` would give them."""
    if matrix.dtype.kind == "c":
        raise InputError("The matrix holds complex numbers. Pass real ones, such as X.real.")
    own = matrix.tocsc(copy=True)
    own.sum_duplicates()
    if own.dtype == np.longdouble:
        own = own.astype(float)
    return _with_zeros(pd.DataFrame.sparse.from_spmatrix(own))  # type: ignore[attr-defined]


def _with_zeros(frame: pd.DataFrame) -> pd.DataFrame:
    """The same stored cells, with 0 between them where pandas had NaN."""
    columns = [own.copy() if _has_nan_gaps(own.dtype) else own for own in _arrays(frame)]
    for own in columns:
        if _has_nan_gaps(own.dtype):
            own.fill_value = 0.0
    filled = pd.DataFrame(dict(enumerate(columns)), frame.index, copy=False)
    filled.attrs = frame.attrs
    return filled.set_axis(frame.columns, axis=1)


def _arrays(frame: pd.DataFrame) -> list[Any]:
    return [column.array for _, column in frame.items()]


def _has_nan_gaps(kind: Any) -> bool:
    is_float = isinstance(kind, pd.SparseDtype) and kind.subtype.kind == "f"
    return is_float and bool(pd.isna(kind.fill_value))


def resolve_fill_values(frame: pd.DataFrame) -> pd.DataFrame:
    """The gaps of sparse floats are NaN by default in pandas, even where 0 is meant."""
    if not any(map(_has_nan_gaps, frame.dtypes)):
        return frame
    columns = [own.sp_values for own in _arrays(frame) if _has_nan_gaps(own.dtype)]
    stored = np.concatenate(columns)
    if len(stored) == len(columns) * len(frame) or not stored.all():
        return frame
    if np.all(stored == 1):
        notify(
            "The sparse columns hold only 1s, so their gaps count as 0, though they show NaN.",
            code="sparse_gaps",
        )
        return _with_zeros(frame)
    notify(
        "The sparse columns' gaps are NaN, so they count as missing. For 0, pass X.fillna(0).",
        code="sparse_gaps",
    )
    return frame


def warn_of_fractions(matrix: Any) -> None:
    values = matrix.tocsr().data
    values = values[np.isfinite(values)]
    if np.any(values != np.round(values)):
        notify(
            "The sparse matrix holds fractions, so each becomes an answer or falls in a bin. If "
            "they are weights such as TF-IDF, pass X > 0, to model which cells are present.",
            code="sparse_fractions",
        )


def factorize(column: pd.Series) -> tuple[Ints, Any]:
    """What `pd.factorize` gives for the dense column, from the stored cells alone."""
    array: Any = column.array
    stored, places = array.sp_values, array.sp_index.to_int_index().indices
    if len(stored) == len(array):
        return pd.factorize(stored)
    if pd.isna(array.fill_value):
        own, values = pd.factorize(stored)
        which = np.full(len(array), -1)
    else:
        gap = np.count_nonzero(places == np.arange(len(places)))  # the first row without a cell
        own, values = pd.factorize(np.insert(stored, gap, array.fill_value))
        which, own = np.full(len(array), own[gap]), np.delete(own, gap)
    which[places] = own
    return which, values
