"""What the reader of each format gives: a header, and columns of text, numbers or labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import accumulate, islice, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from latentree.data.cells import unescape_formula
from latentree.data.limits import check_size

BLOCK_CELLS = 200_000  # held as Python strings at a time
MIN_BLOCK_ROWS = 400  # each column of a block has a fixed cost
TEXT = pa.large_string()

Rows = slice | NDArray[Any]


class Fragment(NamedTuple):
    """Some rows of a column of text as they were read, dictionary-encoded."""

    codes: NDArray[Any]  # [row]: positions in `texts`, or -1 for an empty cell
    texts: Any  # an Arrow array

    @classmethod
    def of(cls, array: Any) -> "Fragment":
        """From an Arrow dictionary array."""
        codes = array.indices.fill_null(-1) if array.null_count else array.indices
        texts = array.dictionary
        return cls(codes.to_numpy().astype(np.min_scalar_type(-1 - len(texts))), texts)


@dataclass(frozen=True)
class Cells:
    """A column of text, dictionary-encoded."""

    codes: NDArray[Any]  # [row]: positions in `texts`
    texts: Any  # an Arrow array of distinct cells, without outer spaces; the first is empty

    @classmethod
    def of(cls, *parts: "Fragment | Cells") -> "Cells":
        """The parts go one below another. Their texts may repeat, and have outer spaces."""
        given = (part.texts if part.texts.type == TEXT else part.texts.cast(TEXT) for part in parts)
        texts = pc.utf8_trim_whitespace(pa.concat_arrays([pa.array([""], TEXT), *given]))
        if pc.any(pc.starts_with(texts, "'")).as_py():
            texts = pa.array(map(unescape_formula, texts.to_pylist()), TEXT)
        distinct = texts.dictionary_encode()
        places = distinct.indices.to_numpy().astype(np.min_scalar_type(len(distinct.dictionary)))
        ends = pairwise(accumulate((len(part.texts) for part in parts), initial=1))
        lookups = (np.concatenate([places[start:end], places[:1]]) for start, end in ends)
        codes = [lookup.take(part.codes) for lookup, part in zip(lookups, parts, strict=True)]
        return cls(np.concatenate([places[:0], *codes]), distinct.dictionary)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> "Cells":
        return Cells(self.codes[rows], self.texts)

    def text_at(self, row: int) -> str:
        return str(self.texts[int(self.codes[row])].as_py())

    def equals(self, text: str) -> NDArray[np.bool_]:
        same: NDArray[np.bool_] = self.codes == pc.index(self.texts, text).as_py()
        return same

    def compact(self) -> "Cells":
        """Without the texts that no row has any longer."""
        used = np.bincount(self.codes, minlength=len(self.texts)) > 0
        used[0] = True
        if used.all():
            return self
        places = (used.cumsum() - 1).astype(self.codes.dtype)
        return Cells(places[self.codes], self.texts.filter(used))


# Only text is open to interpretation. Numbers and labelled answers are as their file declares.
Values: TypeAlias = "Cells | NDArray[Any] | pd.Categorical[Any]"


@dataclass(frozen=True)
class Grid:
    header: list[str]
    columns: list[Values]
    decimal_point: frozenset[int] | None = None  # columns with no decimal commas; None: all
    metadata: Mapping[str, Mapping[int, Any]] = field(default_factory=dict)  # by kind and place
    present: NDArray[np.bool_] | None = None  # rows that hold something, if only a missing code


def is_answered(column: Values) -> NDArray[np.bool_]:
    given: NDArray[np.bool_] = column.codes > 0 if isinstance(column, Cells) else pd.notna(column)
    return given


def cell_text(value: object) -> str:
    """A typed cell as a CSV file would have it."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e21 else repr(float(value))
    if isinstance(value, timedelta):
        return _duration_text(value)
    text = str(value)
    return text.removesuffix(" 00:00:00") if hasattr(value, "year") else text


def _duration_text(length: timedelta) -> str:
    """The hours go on past 24."""
    minutes, rest = divmod(abs(length), timedelta(minutes=1))
    fraction = f".{rest.microseconds:06}".rstrip(".0")
    sign = "-" if length < timedelta() else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}{fraction}"


def as_cells(values: Any) -> Cells:
    codes, distinct = pd.factorize(values)
    return Cells.of(Fragment(codes, pa.array(map(cell_text, distinct.tolist()), TEXT)))


def as_text(values: Values) -> Cells:
    return values if isinstance(values, Cells) else as_cells(values)


def widen_float32(numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Single-precision numbers with the digits that they show: 1.1, not 1.100000023841858."""
    shown = pa.array(numbers.astype(np.float32)).cast(TEXT)
    wide: NDArray[np.float64] = shown.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return wide


def nonblank(cells: Sequence[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell]


def used_width(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def to_fragments(rows: Sequence[Sequence[str | None]], width: int) -> list[Fragment]:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [Fragment.of(pa.array(cells, TEXT).dictionary_encode()) for cells in columns]


def join_blocks(blocks: Iterable[list[Fragment]], width: int) -> list[Cells]:
    parts: list[list[Fragment]] = [[] for _ in range(width)]
    rows = 0
    for block in blocks:
        rows += len(block[0].codes)
        check_size(rows, width)
        for own, part in zip(parts, block, strict=True):
            own.append(part)
    parts.reverse()  # each column's fragments are freed as soon as they are joined
    joined = [Cells.of(*parts.pop()) for _ in range(width)]
    pa.default_memory_pool().release_unused()  # or Arrow keeps the fragments' memory
    return joined


def join_rows(rows: Iterator[Sequence[str | None]], width: int) -> list[Cells]:
    blocks = iter(lambda: list(islice(rows, max(BLOCK_CELLS // width, MIN_BLOCK_ROWS))), [])
    return join_blocks((to_fragments(block, width) for block in blocks), width)
