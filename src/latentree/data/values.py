"""Columns of text become numbers where they are numbers, and missing where they say so."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from latentree.data.cells import MISSING_MARKS, NUMBER, fold_answer
from latentree.data.formats.grid import TEXT, Cells
from latentree.data.metadata import DECIMALS, JOINED, UNCLEAR, Metadata
from latentree.data.numbers import (
    DEBITS,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    DIGITS_AND_MARKS,
    EITHER,
    decimal_marks,
    has_debits,
    is_list_of_codes,
    order_depends_on_mark,
    plain_number,
    strip_spaces,
    with_minus,
)
from latentree.errors import InputError, notify, quote_list

MANY_TEXTS = 1_000  # from here on, it pays to ask Arrow about a column's texts
FIRST_TEXTS = 1_000  # of a column, among which two spellings of a number are noticed
LONG_COLUMN = 100_000  # rows, from which a copy of each row's text would take too much memory

_LETTER = r"[A-DF-Za-df-z_]"  # that no number has
_COUNT = r"(0|[1-9][0-9]{0,14})"
_WHOLE = "-?" + _COUNT
_PLAIN = _WHOLE + r"(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?"
MANY_CELLS = 50_000_000  # at eight bytes each, more would be most of a fit's memory
_PLACE = re.compile("countr|region|continent|nation|market|territor|geo|iso|land|pa[iy]s", re.I)
_REGIONS = frozenset({"EU", "EMEA", "APAC", "LATAM", "MENA", "ASIA", "ROW", "ANZ"})


class Hints(NamedTuple):
    """What the user or a model has said of how the cells are written."""

    keep_na: bool = False
    decimal: str | None = None
    decimals: Mapping[str, str] = {}  # by folded name, as is the next
    verbatim: Collection[str] = ()  # columns that stay text, with their marks for a missing cell
    large: Collection[str] = ()  # columns whose numbers are known to run into thousands
    used: Collection[str] | None = None  # if only some are, the others' marks go unmentioned
    compact: bool = False  # no user will do sums with the frame, so small integers may be bytes

    def uses(self, name: str) -> bool:
        return self.used is None or fold_answer(name) in self.used

    def mark(self, name: str) -> str:
        return self.decimal or self.decimals.get(fold_answer(name), "")


class ColumnFormat(NamedTuple):
    """How a column is written, as all its rows show."""

    decimal_point: bool  # 1.234 is a decimal
    missing_marks: frozenset[str]
    decimal_mark: str
    is_numeric: bool
    debits: bool  # (3.9) and 3.9- are negatives

    def values(self, cells: Cells) -> NDArray[Any]:
        """For each distinct text of some of the rows."""
        plain = _plain_values(cells.texts, self.decimal_point)
        if plain is not None and (plain.dtype.kind == "f") == self.is_numeric:
            return plain
        given = _normalise(cells.texts)
        given = list(map(with_minus, given)) if self.debits else given
        texts = _parseable(given, self.missing_marks, self.decimal_mark)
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
            if (kind := _signature(strip_spaces(text))) not in self._signatures:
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
    """All that `has_debits`, `decimal_marks` and `_is_numeric` ask of a text."""
    if (signed := with_minus(text)) != text:
        return text[-1], _signature(signed)
    if text in MISSING_MARKS or text in _REGIONS:
        return text
    forms = (NUMBER, DIGITS_AND_MARKS, DECIMAL_POINT, DECIMAL_COMMA)
    ends = text.endswith("0"), text.startswith("0") and len(text) > 1, len(text) > 15
    marks = "," in text, "." in text, text.isdigit()
    return *(bool(form.fullmatch(text)) for form in forms), *ends, *marks


def typed_columns(
    columns: Mapping[str, Cells], decimal_point: Collection[str], hints: Hints
) -> tuple[dict[str, Any], Metadata]:
    rows = max(map(len, columns.values()), default=0)
    values, _, metadata = infer_formats(columns, rows, decimal_point, hints)
    compact = hints.compact and rows * len(columns) > MANY_CELLS
    typed = {name: _expand(values.pop(name), own.codes, compact) for name, own in columns.items()}
    return typed, metadata


def infer_formats(
    columns: Mapping[str, Cells | TextSample],
    rows: int,
    decimal_point: Collection[str],
    hints: Hints,
) -> tuple[dict[str, NDArray[Any]], dict[str, ColumnFormat], Metadata]:
    """The value of each of the columns' distinct texts, their formats, and what to say of those.

    What may be read in two ways stays text, for the codebook to settle.
    """
    if hints.decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark must be '.' or ',', not {hints.decimal!r}.")
    values, distinct, formats = {}, {}, {}
    points = {name for name in columns if name in decimal_point and hints.decimal != ","}
    for name, column in columns.items():
        if (plain := _plain_values(column.texts, name in points)) is None:
            distinct[name] = _normalise(column.texts)
        else:
            values[name] = plain
    verbatim = {name for name in columns if fold_answer(name) in hints.verbatim}
    debits = [name for name in distinct if name not in verbatim and has_debits(distinct[name])]
    distinct |= {name: list(map(with_minus, distinct[name])) for name in debits}
    if signed := list(filter(hints.uses, debits)):
        notify(DEBITS.format(quote_list(signed)), code="debits", columns=signed)
    read = {name: texts for name, texts in distinct.items() if name not in verbatim}
    marks, unclear = ({}, {}) if hints.keep_na else _missing_marks(read, hints)
    decimals, metadata = _decimal_marks(read, points, hints)
    # With a mark, a model reads such negatives in new rows, however few those are.
    noted = {name: "." for name in debits if name not in metadata[UNCLEAR]}
    noted.update(metadata[DECIMALS])
    metadata = {**metadata, DECIMALS: noted, UNCLEAR: {**metadata[UNCLEAR], **unclear}}
    for name in columns:
        mark, own = decimals.get(name, ""), marks.get(name, frozenset())
        if name in distinct:
            texts = _parseable(distinct.pop(name), own, mark)
            is_open = name in verbatim or metadata[UNCLEAR].get(name) == "decimal"
            values[name] = _as_array(texts, not is_open and _is_numeric(texts, rows))
        formats[name] = ColumnFormat(
            name in points, own, mark, values[name].dtype.kind == "f", name in debits
        )
    if merged := [name for name in columns if _has_two_spellings(values[name][:FIRST_TEXTS])]:
        notify(
            f"Spellings such as 1.1 and 1.10 were read as one number in {quote_list(merged)}. "
            "If they are different answers, put a letter before each.",
            code="merged_numbers",
            columns=merged,
        )
    return values, formats, metadata


def _missing_marks(
    texts: Mapping[str, list[str]], hints: Hints
) -> tuple[dict[str, frozenset[str]], dict[str, str]]:
    """The marks for a missing cell that each column holds, and the columns where NA is unclear."""
    found = {name: MISSING_MARKS.intersection(own) for name, own in texts.items()}
    holding = [name for name in found if "NA" in found[name]]
    is_usual = not all(_may_hold_na(name, texts[name], False) for name in holding)
    unclear = {name: "NA" for name in holding if _may_hold_na(name, texts[name], is_usual)}
    found |= {name: found[name] - {"NA"} for name in unclear}
    if marked := [name for name in found if found[name] and hints.uses(name)]:
        marks = {mark for name in marked for mark in found[name]}
        notify(
            f"Read {quote_list(sorted(marks))} as missing in {quote_list(marked)}.",
            code="missing_marks",
            columns=marked,
        )
    return found, unclear


def _normalise(texts: Any) -> list[str]:
    return list(map(strip_spaces, texts.to_pylist()))


def _parseable(texts: list[str], missing: Collection[str], decimal_mark: str) -> list[str | None]:
    given = [None if text in missing or not text else text for text in texts]
    return [text and plain_number(text, decimal_mark) for text in given] if decimal_mark else given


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


def _expand(values: NDArray[Any], codes: NDArray[Any], compact: bool = False) -> Any:
    """Each row's value, from the distinct ones."""
    if values.dtype.kind == "f":
        if codes.all():  # no cell is empty, so the first value is not used
            values = downcast_integers(np.concatenate([[0], values[1:]]))
            values = values.astype(np.int8) if compact and _fit_a_byte(values) else values
        return values[codes]
    kind = pd.Series([""]).dtype
    if isinstance(kind, pd.StringDtype) and len(codes) > LONG_COLUMN:
        # The same dtype, but rows share their answer's letters, where Arrow would copy them.
        kind = pd.StringDtype("python", na_value=np.nan)
    return pd.Series(values, dtype=kind).array.take(codes)


def _fit_a_byte(values: NDArray[Any]) -> bool:
    return bool(values.dtype.kind == "i" and np.abs(values).max() < 128)


def _decimal_marks(
    texts: Mapping[str, list[str]], points: Collection[str], hints: Hints
) -> tuple[dict[str, str], Metadata]:
    """Each column's decimal mark, or "", and what to say of them. `points` prefer a point.

    A column's own cells come first, then the hints, and then the other columns.
    """
    fitting = {name: decimal_marks(own) for name, own in texts.items()}
    joined: dict[str, str] = {}
    unclear = {}
    for name, own in texts.items():
        is_list = bool(fitting[name]) and is_list_of_codes(own)
        if is_list or (is_list is None and hints.mark(name) != ","):
            fitting[name] = []
            joined |= {name: ","} if name in points else {}
    telling = (own for name, own in fitting.items() if name not in points or own != ["."])
    certain = {own[0] for own in telling if len(own) == 1} - {EITHER}
    marks = {}
    for name, options in fitting.items():
        if len(options) > 1:
            is_plain = name in points and options[0] == "."  # whatever the model's file was like
            is_small = fold_answer(name) not in hints.large
            told = hints.decimal if is_plain and is_small else hints.mark(name)
            usual = {"."} if name in points and certain != {","} else certain
            options = [told] if told else list(usual) if len(usual) == 1 else options
        if len(options) > 1:
            is_open = order_depends_on_mark(texts[name], options[0])
            unclear[name], options = ("decimal", []) if is_open else (options[0], options)
        marks[name] = options[0] if options else ""
    if guessed := [name for name in unclear if marks[name] and hints.uses(name)]:
        notify(
            f"Numbers such as 1.234 or 1,234 in {quote_list(guessed)} were read as decimals.",
            code="ambiguous_decimals",
            columns=guessed,
        )
    noted = {
        name: mark
        for name, mark in marks.items()
        if mark == "," or (mark == "." and (name not in points or "," in "".join(texts[name])))
    }
    return marks, {DECIMALS: noted, JOINED: joined, UNCLEAR: unclear}


def _may_hold_na(name: str, texts: Collection[str], is_usual: bool) -> bool:
    """Whether NA may be North America or Namibia. `is_usual`: other columns have it for missing."""
    codes = set(texts) - {"", "NA", "YES", "NO", "TRUE", "FALSE", "DK", "MALE", "LOW", "HIGH"}
    is_short = all(len(code) <= 5 and code.isalpha() and code.isupper() for code in codes)
    if "NA" not in texts or not is_short or not any(len(code) > 1 for code in codes):
        return False
    return not is_usual or bool(_PLACE.search(name)) or not _REGIONS.isdisjoint(codes)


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
