"""Row weights."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.arrays import Floats
from latentree.data.formats.grid import cell_text
from latentree.data.table import Table
from latentree.errors import InputError

WeightKind = Literal["frequency", "sampling"]
MAX_TOTAL_WEIGHT = 1e15
SMALL_COUNT = 10  # whole weights with a greater median may as well scale to a population
MAX_CROSSTAB_ROWS = 100_000  # a longer table is none
_ROW_NUMBERS = re.compile(r"column 1|Unnamed: 0|X|\.\.\.1")  # as R and pandas add to any table


def as_series(given: Any, rows: int) -> pd.Series:
    if isinstance(given, str):
        raise InputError(
            f"sample_weight takes a number for each row, not the name of a column. Pass "
            f"frame[{given!r}]."
        )
    if not hasattr(given, "shape") and hasattr(given, "__array__"):  # all that some offer
        given = np.asarray(given)
    if np.shape(given) != (rows,):
        raise InputError(f"Give one weight for each of the {rows:,} rows, not {np.shape(given)}.")
    return pd.Series(given).reset_index(drop=True)


def check_weights(given: pd.Series, answered: NDArray[np.bool_]) -> Floats:
    (weights,) = check_weight_chunks([(given, answered)])
    return weights


def check_weight_chunks(parts: Iterable[tuple[Any, NDArray[np.bool_]]]) -> Iterator[Floats]:
    """Parts of a column of weights, each with its rows that have answers. The others weigh 0."""
    before, positive = 0, False
    for given, answered in parts:
        weights = np.where(answered, as_numbers(series := pd.Series(given)), 0)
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


def as_numbers(given: pd.Series) -> Floats:
    """With NaN for what is no number."""
    cells = given.astype(object) if isinstance(given.dtype, pd.CategoricalDtype) else given
    numbers: Floats = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    return numbers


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
    parts: Iterable[Floats],
    table: Table,
    others: Sequence[str],
    identifiers: Callable[[], list[str]],
) -> WeightKind:
    """The kind of weights that these plainly are. `others` are the table's further columns.

    The table may be only the start of a long one.
    """
    total = sum(part.sum() for part in parts)
    if any(np.any(part % 1) for part in parts) or not 0 < total <= MAX_TOTAL_WEIGHT:
        return "sampling"
    found, rows = identifiers(), sum(map(len, parts))
    answers = [name for name in others if name not in found]
    if rows == table.rows and is_crosstab(table, answers):
        return "frequency"
    is_named = not all(map(_ROW_NUMBERS.fullmatch, found))
    if found and (is_named or _count_patterns(table, answers)[0] < table.rows):
        return "sampling"  # each row is one respondent
    if not found and _are_small_counts(parts):
        return "frequency"
    raise InputError(
        f"The weights are whole numbers that add up to {total:,.0f}.", code="weight_kind_unclear"
    )


def is_crosstab(table: Table, names: Sequence[str]) -> bool:
    """Whether no two rows are alike, though they have half of all possible patterns."""
    if table.rows > MAX_CROSSTAB_ROWS or not names:
        return False
    sizes = (max(len(table.lookup(name).values), 1) for name in names)
    if any(possible > 2 * table.rows for possible in accumulate(sizes, operator.mul)):
        return False  # which a wide table shows in its first columns
    distinct, possible = _count_patterns(table, names)
    return distinct == table.rows and 2 * distinct >= possible


def _count_patterns(table: Table, names: Sequence[str]) -> tuple[int, int]:
    """Those that the rows have, and those that they could."""
    patterns, possible = np.zeros(table.rows, np.int64), 1
    for answers in map(table.lookup, names):
        patterns = pd.factorize(patterns * (len(answers.values) + 1) + answers.which)[0]
        possible *= max(len(answers.values), 1)
    return int(patterns.max(initial=-1)) + 1, possible


def _are_small_counts(parts: Iterable[Floats]) -> bool:
    """Whether the median is at most SMALL_COUNT, and the least weight 1, or all are alike."""
    if min(part.min() for part in parts) == max(part.max() for part in parts) <= SMALL_COUNT:
        return True
    ones = lead = 0
    below, above = 0.0, np.inf  # the middle two, if as many are small as are large
    for part in parts:
        small, large = part[(part > 0) & (part <= SMALL_COUNT)], part[part > SMALL_COUNT]
        ones, lead = ones + int(np.count_nonzero(part == 1)), lead + len(small) - len(large)
        below, above = small.max(initial=below), large.min(initial=above)
    return bool(ones and (lead > 0 or (lead == 0 and below + above <= 2 * SMALL_COUNT)))
