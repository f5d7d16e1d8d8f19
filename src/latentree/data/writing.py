"""Write rows as CSV.

The bytes are those of pandas' `to_csv`, which takes many times as long. Arrow's own writer cannot
quote only the cells that need it.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from latentree.arrays import Floats
from latentree.data.cells import FORMULA_SIGNS, guarded
from latentree.data.formats.grid import TEXT, Cells, Part
from latentree.errors import notify, quote_list
from latentree.runtime.files import PathLike, atomic_text

ROWS_AT_ONCE = 50_000
BYTES_AT_ONCE = 16_000_000

_RISKY = "^'*[" + "".join(f"\\x{ord(sign):02x}" for sign in FORMULA_SIGNS) + "]"
_NOTHING, _COMMA, _QUOTE, _LINE_END = (pa.scalar(text, TEXT) for text in ("", ",", '"', "\r\n"))
# A probability is eight bytes, such as 0.123456: five for its thousandths, and three more.
_THOUSANDTHS = np.array([f"{n / 1000:.3f}" for n in range(1001)], "S8").view(np.uint64)
_MILLIONTHS = np.array([f"\0\0\0\0\0{n:03}" for n in range(1000)], "S8").view(np.uint64)


def write_csv(path: PathLike, chunks: Iterable[pd.DataFrame | Mapping[str, Any]]) -> None:
    """Write frames, or columns by name, one chunk after another as one table."""
    with atomic_text(path) as stream:
        for position, chunk in enumerate(chunks):
            names, columns = zip(*chunk.items(), strict=True)
            if position == 0:
                header = _quoted(_guarded(pa.array(map(str, names), TEXT)))
                stream.write(",".join(header.to_pylist()) + "\r\n")
                stream.flush()
            for lines in _lines(list(map(_fields, columns))):
                stream.buffer.write(lines)


def _lines(columns: list[Part]) -> Iterator[Any]:
    longest = sum(1 + (pc.max(pc.binary_length(own.texts)).as_py() or 0) for own in columns)
    size = max(BYTES_AT_ONCE // longest, 1)
    for start in range(0, len(columns[0].codes), size):
        fields = [own.texts.take(own.codes[start : start + size]) for own in columns]
        if len(fields) == 1:  # a blank line would be no row
            fields = [pc.replace_substring_regex(fields[0], "^$", '""')]
        fields[-1] = pc.binary_join_element_wise(fields[-1], _LINE_END, _NOTHING)
        lines = pc.binary_join_element_wise(*fields, _COMMA)
        yield lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _fields(column: Any) -> Part:
    if isinstance(column, Cells):
        cells = column.compact()
        return Part(cells.codes, _quoted(_guarded(cells.texts)))
    if column.dtype == np.float64:
        numbers = np.asarray(column)
        if np.all((numbers <= 1) & ~np.signbit(numbers)):
            return Part(np.arange(len(numbers)), _probabilities(numbers))
    codes, values = pd.factorize(column)
    form = "{:.6f}".format if pd.api.types.is_float_dtype(column) else str
    texts = pa.array(["", *map(form, values)], TEXT)
    is_number = pd.api.types.is_numeric_dtype(column)
    return Part(codes + 1, texts if is_number else _quoted(_guarded(texts)))


def _probabilities(numbers: Floats) -> Any:
    millionths = np.rint(numbers * 1e6).astype(np.int32)
    high = millionths // 1000
    letters = _THOUSANDTHS.take(high) | _MILLIONTHS.take(millionths - 1000 * high)
    starts = np.arange(0, 8 * len(numbers) + 1, 8, dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(numbers), *map(pa.py_buffer, (starts, letters)))


def _guarded(texts: Any) -> Any:
    if not pc.any(pc.match_substring_regex(texts, _RISKY)).as_py():
        return texts
    return pa.array(map(guarded, texts.to_pylist()), TEXT)


def _quoted(texts: Any) -> Any:
    needed = pc.match_substring_regex(texts, r'[",\r\n]')
    if not pc.any(needed).as_py():
        return texts
    doubled = pc.replace_substring(texts, '"', '""')
    return pc.if_else(needed, pc.binary_join_element_wise(_QUOTE, doubled, _QUOTE, _NOTHING), texts)


def rename_clashes(given: Sequence[str], added: Collection[str]) -> list[str]:
    """The names of the user's columns. They give way where they clash with ours."""
    taken, renamed = {*added, *given}, {}
    for name in sorted(set(added).intersection(given)):
        renamed[name] = f"{name}_input"
        while renamed[name] in taken:
            renamed[name] += "_"
    if renamed:
        notify(f"The table's own {quote_list(renamed)} got the suffix _input, to make room.")
    return [renamed.get(name, name) for name in given]


def append_columns(given: pd.DataFrame, added: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """Chunks of the user's columns with ours after them."""
    given = given.set_axis(rename_clashes(list(given.columns), added), axis=1)
    for start in range(0, len(given), ROWS_AT_ONCE):
        part = given.iloc[start : start + ROWS_AT_ONCE]
        own = {name: values[start : start + ROWS_AT_ONCE] for name, values in added.items()}
        yield pd.concat([part, pd.DataFrame(own, part.index)], axis=1)
