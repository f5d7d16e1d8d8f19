"""Columns of text become numbers where they are numbers, and missing where they say so."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from latentree.errors import listed, notify
from latentree.tables.cells import NUMBER
from latentree.tables.grid import Cells

# How statistics packages write a missing cell, and spreadsheets a formula that failed.
# "None" and "N/A" are answers that people give.
MISSING_MARKS = frozenset(
    {"NA", "NaN", "nan", "<NA>", "NULL", "."}
    | {"#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}
)
MANY_TEXTS = 1_000  # from here on, it pays to ask Arrow about a column's texts
LONG_COLUMN = 100_000

_DIGITS_AND_MARKS = re.compile(r"[+-]?[0-9][0-9.,]*")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}([\s'\u2019][0-9]{3})+([.,][0-9]+)?")
_DECIMAL_POINT = re.compile(r"[+-]?([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]*)?")
_DECIMAL_COMMA = re.compile(r"[+-]?([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]+)?")
_WHOLE = r"-?(0|[1-9][0-9]{0,14})"
_PLAIN = _WHOLE + r"(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?"


def typed_columns(
    columns: Mapping[str, Cells], pointed: Collection[str], keep_na: bool
) -> dict[str, Any]:
    marks = frozenset() if keep_na else MISSING_MARKS
    values = {
        name: plain
        for name, cells in columns.items()
        if (plain := _plain_values(cells, name in pointed)) is not None
    }
    distinct = {
        name: list(map(_unspaced, cells.texts.to_pylist()))
        for name, cells in columns.items()
        if name not in values
    }
    found = {name: marks.intersection(texts) for name, texts in distinct.items()}
    if marked := [name for name in found if found[name]]:
        notify(
            f"Read {listed(sorted(frozenset().union(*found.values())))} as missing in "
            f"{listed(marked)}. To keep as an answer, use --keep-na (keep_na=True in read_table)."
        )
    for name, mark in _decimal_marks(distinct, pointed).items():
        texts = [None if text in marks or not text else text for text in distinct.pop(name)]
        if mark:
            texts = [text and _plain_number(text, mark) for text in texts]
        values[name] = _typed(texts, len(columns[name]))
    if merged := [name for name in columns if _has_two_spellings(values[name])]:
        notify(
            f"Spellings such as 1.1 and 1.10 were read as one number in {listed(merged)}. If they "
            "are different answers, put a letter before each."
        )
    return {name: _spread(values.pop(name), cells.codes) for name, cells in columns.items()}


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """Integers, if all are whole and none is missing."""
    whole = np.all((np.abs(numbers) < 2**53) & (numbers == np.round(numbers)))
    return numbers.astype(np.int64) if whole else np.require(numbers, requirements="W")


def _plain_values(cells: Cells, pointed: bool) -> NDArray[Any] | None:
    """A shortcut for weights, measurements and identifiers that leave no doubt."""
    texts = cells.texts[1:]
    if len(texts) < MANY_TEXTS:
        return None
    if pc.all(pc.match_substring_regex(texts, f"^{_PLAIN if pointed else _WHOLE}$")).as_py():
        return np.concatenate([[np.nan], texts.cast(pa.float64()).to_numpy()])
    marked = pc.any(pc.is_in(texts, pa.array(MISSING_MARKS, texts.type))).as_py()
    if marked or not pc.all(pc.match_substring_regex(texts, r"[A-DF-Za-df-z_]")).as_py():
        return None
    return np.concatenate([[np.nan], texts.to_numpy(zero_copy_only=False)])  # none is a number


def _has_two_spellings(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f" and bool(np.any(np.diff(np.sort(values[values % 1 > 0])) == 0))


def _spread(values: NDArray[Any], codes: NDArray[Any]) -> Any:
    """Each row's value, from the distinct ones."""
    if values.dtype.kind == "f":
        if codes.all():  # no cell is empty, so the first value is not used
            values = narrowed(np.concatenate([[0], values[1:]]))
        return values[codes]
    kind = pd.Series([""]).dtype
    if isinstance(kind, pd.StringDtype) and len(codes) > LONG_COLUMN:
        # The same dtype, but rows share their answer's letters, where Arrow would copy them.
        kind = pd.StringDtype("python", na_value=np.nan)
    return pd.Series(values, dtype=kind).array.take(codes)


def _unspaced(text: str) -> str:
    return re.sub(r"[^-+0-9.,]", "", text) if _SPACED_THOUSANDS.fullmatch(text) else text


def _decimal_marks(distinct: Mapping[str, list[str]], pointed: Collection[str]) -> dict[str, str]:
    """Each column's decimal mark, or "". Where both fit, the other columns may settle it."""
    styles = {name: _number_styles(texts, name in pointed) for name, texts in distinct.items()}
    certain = {own[0] for name, own in styles.items() if len(own) == 1 and name not in pointed}
    marks, guessed = {}, []
    for name, options in styles.items():
        fitting = certain if len(options) > 1 and len(certain) == 1 else set(options)
        marks[name] = next((option for option in options if option in fitting), "")
        if len(fitting) > 1:
            guessed.append(name)
    if guessed:
        notify(
            f"Numbers such as 1.234 or 1,234 in {listed(guessed)} were read as decimals. "
            "If the mark separates thousands, save the file without it."
        )
    return marks


def _number_styles(texts: list[str], pointed: bool) -> list[str]:
    """The decimal marks that fit a column, the likelier first. None if it makes no difference."""
    marked = [t for t in texts if ("," in t or "." in t) and _DIGITS_AND_MARKS.fullmatch(t)]
    if not marked:
        return []
    options = ["."] if all(map(_DECIMAL_POINT.fullmatch, marked)) else []
    # Between commas, "1,5" is a list of ticked boxes more often than it is a number.
    if not pointed and all(map(_DECIMAL_COMMA.fullmatch, marked)):
        options.insert(0 if "," in marked[0] else 1, ",")
    if len(options) == 2 and any(t.endswith("0") for t in marked) and any(map(str.isdigit, texts)):
        return options[1:]  # a format that wrote 7.3 as 7.300 would have written 950 as 950.000
    return options


def _plain_number(text: str, decimal_mark: str) -> str:
    if not _DIGITS_AND_MARKS.fullmatch(text):
        return text
    return text.replace("." if decimal_mark == "," else ",", "").replace(",", ".")


def _typed(texts: list[str | None], rows: int) -> NDArray[Any]:
    """A column's distinct cells, as numbers if all are numbers and nothing is lost by it."""
    given = [text for text in texts if text is not None]
    if all(map(NUMBER.fullmatch, given)):
        digits = [text for text in given if text.isdigit()]
        too_long = any(len(text) > 15 for text in digits)
        padded_codes = 2 * len(given) > rows and any(t[0] == "0" and len(t) > 1 for t in digits)
        if not too_long and not padded_codes:
            return np.array(texts, float)
    return np.array([np.nan if text is None else text for text in texts], object)
