"""Row weights."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, Literal

import numpy as np
import pandas as pd

from latentree.arrays import Floats
from latentree.data.formats.grid import cell_text
from latentree.errors import InputError

WeightKind = Literal["frequency", "sampling"]
MAX_TOTAL_WEIGHT = 1e15
SMALL_COUNT = 10  # whole weights with a greater median may as well scale to a population
MAX_CROSSTAB_ROWS = 100_000  # a longer table is not loaded whole to see whether it is one


def check_weights(given: Any, rows: int) -> Floats:
    if given is None:
        return np.ones(rows)
    if np.shape(given) != (rows,):
        raise InputError(f"Give one weight for each of the {rows:,} rows, not {np.shape(given)}.")
    (weights,) = check_weight_chunks([given])
    return weights


def check_weight_chunks(parts: Iterable[Any]) -> Iterator[Floats]:
    """A column of weights that comes in parts."""
    before, positive = 0, False
    for series in map(pd.Series, parts):
        weights: Floats = pd.to_numeric(series, errors="coerce").to_numpy(float, na_value=np.nan)
        bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
        if len(bad):
            value = series.iloc[bad[0]]
            fault = "negative" if weights[bad[0]] < 0 else "not a finite number"
            fault = "missing" if pd.isna(value) else f"{fault} ({cell_text(value)})"
            raise InputError(
                f"The weight of row {before + bad[0] + 1:,} is {fault}. Give every row a weight "
                "of 0 or more."
            )
        before, positive = before + len(weights), positive or bool(weights.any())
        yield weights
    if not positive:
        raise InputError("Every weight is 0. Give at least some rows a weight above zero.")


def exact_sum(parts: Iterable[Floats]) -> float:
    """The same, wherever the parts are cut."""
    return math.fsum(chain.from_iterable(np.ascontiguousarray(part).data for part in parts))


def as_counts(weights: Floats, kind: str) -> Floats:
    """Weights that add up to the N of the BIC."""
    return chunk_counts([weights], kind)(weights)


def chunk_counts(parts: Iterable[Floats], kind: str) -> Callable[[Floats], Floats]:
    """`as_counts` for each of the parts, which are gone through more than once."""
    largest = max(part.max() for part in parts)
    if kind == "sampling":
        total = exact_sum(part / largest for part in parts)
        scale = sum(np.count_nonzero(part) for part in parts) / total
        return lambda part: _round_mantissa(part / largest * scale)
    if kind != "frequency":
        raise InputError(f"weight_kind must be 'frequency' or 'sampling', not {kind!r}.")
    if largest > MAX_TOTAL_WEIGHT or sum(part.sum() for part in parts) > MAX_TOTAL_WEIGHT:
        raise InputError(
            f"The weights add up to more than the limit of {MAX_TOTAL_WEIGHT:.0e} rows."
        )
    return lambda part: part


def _round_mantissa(weights: Floats) -> Floats:
    """Rounded to 30 bits, weights in any unit are the same numbers, and give the same search."""
    fraction, power = np.frexp(weights)
    counts: Floats = np.ldexp(np.round(fraction * 2**30), power - 30)
    return counts


def infer_weight_kind(
    parts: Iterable[Floats], answers: Callable[[], pd.DataFrame]
) -> WeightKind | None:
    """The kind of weights that these plainly are, or None where they leave doubt."""
    if any(np.any(part % 1) for part in parts):
        return "sampling"
    if _are_small_counts(parts):
        return "frequency"
    if sum(map(len, parts)) > MAX_CROSSTAB_ROWS:
        return None
    table = answers()
    patterns = math.prod(table.nunique().clip(lower=1).tolist())
    return "frequency" if 2 * len(table) >= patterns and not table.duplicated().any() else None


def _are_small_counts(parts: Iterable[Floats]) -> bool:
    """Whether the least positive weight is 1, and their median at most SMALL_COUNT."""
    ones = lead = 0
    below, above = 0.0, np.inf  # the middle two, if as many are small as are large
    for part in parts:
        small, large = part[(part > 0) & (part <= SMALL_COUNT)], part[part > SMALL_COUNT]
        ones, lead = ones + int(np.count_nonzero(part == 1)), lead + len(small) - len(large)
        below, above = small.max(initial=below), large.min(initial=above)
    return bool(ones and (lead > 0 or (lead == 0 and below + above <= 2 * SMALL_COUNT)))
