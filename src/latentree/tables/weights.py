"""Row weights."""

import math
from typing import Any, Literal

import numpy as np
import pandas as pd

from latentree.arrays import Floats
from latentree.errors import InputError

WeightKind = Literal["frequency", "sampling"]
LARGEST_TOTAL = 1e15


def checked_weights(given: Any, rows: int) -> Floats:
    if given is None:
        return np.ones(rows)
    if np.shape(given) != (rows,):
        raise InputError(f"Give one weight for each of the {rows:,} rows, not {np.shape(given)}.")
    series = pd.Series(given)
    weights: Floats = pd.to_numeric(series, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(bad):
        value = series.iloc[bad[0]]
        fault = "negative" if weights[bad[0]] < 0 else "not a finite number"
        fault = "missing" if pd.isna(value) else f"{fault} ({value})"
        raise InputError(
            f"The weight of row {bad[0] + 1:,} is {fault}. Give every row a weight of 0 or more."
        )
    if not weights.any():
        raise InputError("Every weight is 0. Give at least some rows a positive weight.")
    return weights


def as_counts(weights: Floats, kind: str) -> Floats:
    """Weights that add up to the N of the BIC."""
    if kind == "sampling":
        relative = weights / weights.max()
        fraction, power = np.frexp(relative * (np.count_nonzero(weights) / relative.sum()))
        # Rounded to 30 bits, weights in any unit are the same numbers, and give the same search.
        counts: Floats = np.ldexp(np.round(fraction * 2**30), power - 30)
        return counts
    if kind != "frequency":
        raise InputError(f"weight_kind must be 'frequency' or 'sampling', not {kind!r}.")
    if weights.max() > LARGEST_TOTAL or weights.sum() > LARGEST_TOTAL:
        raise InputError(f"The weights add up to more than the limit of {LARGEST_TOTAL:.0e} rows.")
    return weights


def evident_kind(weights: Floats, answers: pd.DataFrame) -> WeightKind | None:
    """The kind of weights that these plainly are, or None where they leave doubt."""
    if np.any(weights % 1):
        return "sampling"
    positive = weights[weights > 0]
    if positive.min() == 1 and np.median(positive) <= 10:
        return "frequency"
    patterns = math.prod(answers.nunique().clip(lower=1).tolist())
    crosstab = 2 * len(answers) >= patterns and not answers.duplicated().any()
    return "frequency" if crosstab else None
