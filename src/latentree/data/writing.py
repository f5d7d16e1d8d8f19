"""Write rows as CSV, in which a spreadsheet runs no user's text as a formula."""

import io
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from latentree.data.cells import FORMULA_SIGNS, escape_formula
from latentree.data.formats.grid import TEXT, Cells
from latentree.errors import notify, quote_list
from latentree.runtime.files import PathLike, atomic_text

ROWS_AT_ONCE = 50_000  # bounds the memory of writing
BATCH_ROWS = 2_048  # held as text at a time

_RISKY = "^'*[" + "".join(f"\\x{ord(sign):02x}" for sign in FORMULA_SIGNS) + "]"


def write_csv(path: PathLike, chunks: Iterable[pd.DataFrame | Mapping[str, Any]]) -> None:
    """Write frames, or columns by name, one chunk after another as one table."""
    with atomic_text(path) as stream:
        for position, chunk in enumerate(chunks):
            names, columns = zip(*chunk.items(), strict=True)
            if position == 0:
                _write_rows(stream.buffer, [np.array([name], object) for name in names])
            _write_rows(stream.buffer, columns)


def _write_rows(stream: BinaryIO, columns: Sequence[Any]) -> None:
    """Arrow quotes all texts or none. So it is none, wherever that leaves no doubt."""
    arrays = list(map(_to_arrow, columns))
    texts = pa.chunked_array([a.dictionary for a in arrays if pa.types.is_dictionary(a.type)], TEXT)
    quote = pc.any(pc.match_substring_regex(texts, r'[",\r\n]')).as_py()
    if len(arrays) == 1 and arrays[0].null_count:  # a blank line would be no row
        arrays, quote = [arrays[0].cast(TEXT).fill_null("")], True
    style = "needed" if quote else "none"
    options = csv.WriteOptions(include_header=False, quoting_style=style)
    for batch in pa.table(arrays, [""] * len(arrays)).to_batches(BATCH_ROWS):
        csv.write_csv(batch, text := io.BytesIO(), options)
        stream.write(_with_crlf(text.getvalue(), len(batch)))


def _with_crlf(text: bytes, rows: int) -> bytes:
    """Line breaks within quotes stay as they are. The writer of pyarrow 17 has no `eol=`."""
    if len(plain := text.replace(b"\n", b"\r\n")) == len(text) + rows:  # no cell holds one
        return plain
    letters = np.frombuffer(text, np.uint8)
    feeds, quotes = (np.flatnonzero(letters == sign) for sign in b'\n"')
    return np.insert(letters, feeds[quotes.searchsorted(feeds) % 2 == 0], ord("\r")).tobytes()


def _to_arrow(column: Any) -> Any:
    """Fractions get six decimals. An empty cell is null."""
    if isinstance(column, Cells):
        cells = column.compact()
        codes, texts = cells.codes.astype(np.int32) - 1, cells.texts[1:]
    elif column.dtype.kind in "iuf":
        numbers = pa.array(column, from_pandas=True)
        fits = column.dtype.kind == "f" and not np.any(abs(column) >= 1e30)
        return numbers.cast(pa.decimal128(38, 6)) if fits else numbers
    else:
        codes, values = pd.factorize(column)
        texts = pa.array(map(str, values), TEXT)
    if pc.any(pc.match_substring_regex(texts, _RISKY)).as_py():
        texts = pa.array(map(escape_formula, texts.to_pylist()), TEXT)
    empty = (codes < 0) | (codes == pc.index(texts, "").as_py())
    return pa.DictionaryArray.from_arrays(codes, texts, empty)


def rename_clashes(given: Sequence[str], added: Collection[str]) -> list[str]:
    """The names of the user's columns. They give way where they clash with ours."""
    taken, renamed = {*added, *given}, {}
    for name in sorted(set(added).intersection(given)):
        renamed[name] = f"{name}_input"
        while renamed[name] in taken:
            renamed[name] += "_"
    if renamed:
        notify(
            f"The table's own {quote_list(renamed)} got the suffix _input, to make room.",
            code="renamed_columns",
            columns=renamed,
        )
    return [renamed.get(name, name) for name in given]


def append_columns(given: pd.DataFrame, added: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """Chunks of the user's columns with ours after them."""
    given = given.set_axis(rename_clashes(list(given.columns), added), axis=1)
    for start in range(0, len(given), ROWS_AT_ONCE):
        part = given.iloc[start : start + ROWS_AT_ONCE]
        own = {name: values[start : start + ROWS_AT_ONCE] for name, values in added.items()}
        yield pd.concat([part, pd.DataFrame(own, part.index)], axis=1)
