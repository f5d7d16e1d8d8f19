"""Columns of text become numbers where they are numbers, and missing where they say so."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from latentree.data.cells import MISSING_MARKS, NUMBER, ascii_number
from latentree.data.formats.grid import TEXT, Cells
from latentree.errors import notify, quote_list

MANY_TEXTS = 1_000  # from here on, it pays to ask Arrow about a column's texts
FIRST_TEXTS = 1_000  # of a column, among which two spellings of a number are noticed
LONG_COLUMN = 100_000  # rows, from which a copy of each row's text would take too much memory

_DIGITS_AND_MARKS = re.compile(r"[+-]?[0-9][0-9.,]*")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}([\s'\u2019][0-9]{3})+([.,][0-9]+)?")
_DECIMAL_POINT = re.compile(r"[+-]?([0-9]+|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]*)?")
_DECIMAL_COMMA = re.compile(r"[+-]?([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]+)?")
_LETTER = r"[A-DF-Za-df-z_]"  # that no number has
_COUNT = r"(0|[1-9][0-9]{0,14})"
_WHOLE = "-?" + _COUNT
_PLAIN = _WHOLE + r"(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?"


class ColumnFormat(NamedTuple):
    """How a column is written, as all its rows show."""

    decimal_point: bool  # a comma is no decimal mark
    missing_marks: frozenset[str]
    decimal_mark: str
    is_numeric: bool

    def values(self, cells: Cells) -> NDArray[Any]:
        """For each distinct text of some of the rows."""
        plain = _plain_values(cells.texts, self.decimal_point)
        if plain is not None and (plain.dtype.kind == "f") == self.is_numeric:
            return plain
        texts = _parseable(_normalise(cells.texts), self.missing_marks, self.decimal_mark)
        return _as_array(texts, self.is_numeric)


class TextSample:
    """A few of a column's texts that lead to the same format, and notices, as all of them:
    the first ones, and then one of each kind."""

    def __init__(self, decimal_point: bool) -> None:
        self.decimal_point = decimal_point
        self.texts = pa.array([""], TEXT)
        self._signatures: set[object] = set()

    def add(self, texts: Any) -> None:
        fresh = texts.filter(pc.invert(pc.is_in(texts, self.texts)))
        room = max(FIRST_TEXTS - len(self.texts), 0)
        novel = []
        for text in self._thin(fresh[room:]).to_pylist() if len(fresh) > room else ():
            if (kind := _signature(_strip_thousands_spaces(text))) not in self._signatures:
                self._signatures.add(kind)
                novel.append(text)
        if len(fresh):
            self.texts = pa.concat_arrays([self.texts, fresh[:room], pa.array(novel, TEXT)])

    def _thin(self, texts: Any) -> Any:
        """Of the many that leave no doubt, the first of each sort says as much as all."""
        for pattern in (_LETTER, f"^{_COUNT}$", f"^{_PLAIN if self.decimal_point else _WHOLE}$"):
            alike = pc.and_not(pc.match_substring_regex(texts, pattern), _are_marks(texts))
            kept = ~alike.to_numpy(zero_copy_only=False)
            kept[kept.argmin()] = True
            texts = texts.filter(kept)
        return texts


def _signature(text: str) -> object:
    """All that `_candidate_marks` and `_is_numeric` ask of a text."""
    if text in MISSING_MARKS:
        return text
    forms = (NUMBER, _DIGITS_AND_MARKS, _DECIMAL_POINT, _DECIMAL_COMMA)
    ends = text.endswith("0"), text.startswith("0") and len(text) > 1, len(text) > 15
    marks = "," in text, "." in text, text.isdigit()
    return *(bool(form.fullmatch(text)) for form in forms), *ends, *marks


def typed_columns(
    columns: Mapping[str, Cells], decimal_point: Collection[str], keep_na: bool
) -> dict[str, Any]:
    rows = max(map(len, columns.values()), default=0)
    values, _ = infer_formats(columns, rows, decimal_point, keep_na)
    return {name: _expand(values.pop(name), cells.codes) for name, cells in columns.items()}


def infer_formats(
    columns: Mapping[str, Cells | TextSample],
    rows: int,
    decimal_point: Collection[str],
    keep_na: bool,
) -> tuple[dict[str, NDArray[Any]], dict[str, ColumnFormat]]:
    """The value of each of the columns' distinct texts, and the columns' formats."""
    marks = frozenset() if keep_na else MISSING_MARKS
    values, distinct, formats = {}, {}, {}
    for name, column in columns.items():
        if (plain := _plain_values(column.texts, name in decimal_point)) is None:
            distinct[name] = _normalise(column.texts)
        else:
            values[name] = plain
    found = {name: marks.intersection(texts) for name, texts in distinct.items()}
    if marked := [name for name in found if found[name]]:
        notify(
            f"Read {quote_list(sorted(frozenset().union(*found.values())))} as missing in "
            f"{quote_list(marked)}.",
            code="missing_marks",
            columns=marked,
        )
    decimal_marks = _decimal_marks(distinct, decimal_point)
    for name in columns:
        mark = decimal_marks.get(name, "")
        if name in distinct:
            texts = _parseable(distinct.pop(name), marks, mark)
            values[name] = _as_array(texts, _is_numeric(texts, rows))
        is_numeric = values[name].dtype.kind == "f"
        formats[name] = ColumnFormat(name in decimal_point, marks, mark, is_numeric)
    if merged := [name for name in columns if _has_two_spellings(values[name][:FIRST_TEXTS])]:
        notify(
            f"Spellings such as 1.1 and 1.10 were read as one number in {quote_list(merged)}. "
            "If they are different answers, put a letter before each.",
            code="merged_numbers",
            columns=merged,
        )
    return values, formats


def _normalise(texts: Any) -> list[str]:
    return list(map(_strip_thousands_spaces, texts.to_pylist()))


def _parseable(texts: list[str], missing: Collection[str], decimal_mark: str) -> list[str | None]:
    given = [None if text in missing or not text else text for text in texts]
    return [text and _plain_number(text, decimal_mark) for text in given] if decimal_mark else given


def _are_marks(texts: Any) -> Any:
    return pc.is_in(texts, pa.array(MISSING_MARKS, texts.type))


def downcast_integers(numbers: NDArray[Any]) -> NDArray[Any]:
    """Integers, if all are whole and none is missing."""
    whole = np.all((np.abs(numbers) < 2**53) & (numbers == np.round(numbers)))
    return numbers.astype(np.int64) if whole else np.require(numbers, requirements="W")


def _plain_values(distinct: Any, decimal_point: bool) -> NDArray[Any] | None:
    """A shortcut for weights, measurements and identifiers that leave no doubt."""
    texts = distinct[1:]
    if len(texts) < MANY_TEXTS:
        return None
    if pc.all(pc.match_substring_regex(texts, f"^{_PLAIN if decimal_point else _WHOLE}$")).as_py():
        return np.concatenate([[np.nan], texts.cast(pa.float64()).to_numpy()])
    marked = pc.any(_are_marks(texts)).as_py()
    if marked or not pc.all(pc.match_substring_regex(texts, _LETTER)).as_py():
        return None
    return np.concatenate([[np.nan], texts.to_numpy(zero_copy_only=False)])  # none is a number


def _has_two_spellings(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f" and bool(np.any(np.diff(np.sort(values[values % 1 > 0])) == 0))


def _expand(values: NDArray[Any], codes: NDArray[Any]) -> Any:
    """Each row's value, from the distinct ones."""
    if values.dtype.kind == "f":
        if codes.all():  # no cell is empty, so the first value is not used
            values = downcast_integers(np.concatenate([[0], values[1:]]))
        return values[codes]
    kind = pd.Series([""]).dtype
    if isinstance(kind, pd.StringDtype) and len(codes) > LONG_COLUMN:
        # The same dtype, but rows share their answer's letters, where Arrow would copy them.
        kind = pd.StringDtype("python", na_value=np.nan)
    return pd.Series(values, dtype=kind).array.take(codes)


def _strip_thousands_spaces(text: str) -> str:
    text = ascii_number(text)
    return re.sub(r"[^-+0-9.,]", "", text) if _SPACED_THOUSANDS.fullmatch(text) else text


def _decimal_marks(texts: Mapping[str, list[str]], no_comma: Collection[str]) -> dict[str, str]:
    """Each column's decimal mark, or "". Where both fit, the other columns may settle it."""
    styles = {name: _candidate_marks(own, name in no_comma) for name, own in texts.items()}
    certain = {own[0] for name, own in styles.items() if len(own) == 1 and name not in no_comma}
    marks, guessed = {}, []
    for name, options in styles.items():
        fitting = certain if len(options) > 1 and len(certain) == 1 else set(options)
        marks[name] = next((option for option in options if option in fitting), "")
        if len(fitting) > 1:
            guessed.append(name)
    if guessed:
        notify(
            f"Numbers such as 1.234 or 1,234 in {quote_list(guessed)} were read as decimals. "
            "If the mark separates thousands, save the file without it.",
            code="ambiguous_decimals",
            columns=guessed,
        )
    return marks


def _candidate_marks(texts: list[str], decimal_point: bool) -> list[str]:
    """The decimal marks that fit a column, the likelier first. None if it makes no difference."""
    marked = [t for t in texts if ("," in t or "." in t) and _DIGITS_AND_MARKS.fullmatch(t)]
    if not marked:
        return []
    options = ["."] if all(map(_DECIMAL_POINT.fullmatch, marked)) else []
    # Between commas, "1,5" is a list of ticked boxes more often than it is a number.
    if not decimal_point and all(map(_DECIMAL_COMMA.fullmatch, marked)):
        options.insert(0 if "," in marked[0] else 1, ",")
    if len(options) == 2 and any(t.endswith("0") for t in marked) and any(map(str.isdigit, texts)):
        return options[1:]  # a format that wrote 7.3 as 7.300 would have written 950 as 950.000
    return options


def _plain_number(text: str, decimal_mark: str) -> str:
    if not _DIGITS_AND_MARKS.fullmatch(text):
        return text
    return text.replace("." if decimal_mark == "," else ",", "").replace(",", ".")


def _is_numeric(texts: list[str | None], rows: int) -> bool:
    """Whether a column's distinct cells are all numbers, and nothing is lost by taking them so."""
    given = [text for text in texts if text is not None]
    if not all(map(NUMBER.fullmatch, given)):
        return False
    digits = [text for text in given if text.isdigit()]
    too_long = any(len(text) > 15 for text in digits)
    padded_codes = 2 * len(given) > rows and any(t[0] == "0" and len(t) > 1 for t in digits)
    return not too_long and not padded_codes


def _as_array(texts: list[str | None], is_numeric: bool) -> NDArray[Any]:
    if is_numeric:
        return np.array(texts, float)
    return np.array([np.nan if text is None else text for text in texts], object)
