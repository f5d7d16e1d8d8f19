"""What the reader of each format gives: a header, and columns of text, numbers or labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from latentree.data.cells import NUMBER, clean_text, unguarded
from latentree.data.limits import check_size
from latentree.errors import InputError, count_noun, notify, quote_list

OPENING_ROWS = 100  # the header is looked for among these
TEXT = pa.large_string()

Rows = slice | NDArray[Any]


class Part(NamedTuple):
    """Some rows of a column of text, as they were read."""

    codes: NDArray[Any]  # [row]: positions in `texts`, or -1 for an empty cell
    texts: Any  # an Arrow array

    @classmethod
    def of(cls, array: Any) -> "Part":
        """From an Arrow dictionary array."""
        codes = array.indices.fill_null(-1) if array.null_count else array.indices
        texts = array.dictionary
        return cls(codes.to_numpy().astype(np.min_scalar_type(-1 - len(texts))), texts)


@dataclass(frozen=True)
class Cells:
    """A column of text."""

    codes: NDArray[Any]  # [row]: positions in `texts`
    texts: Any  # an Arrow array of distinct cells, without outer spaces; the first is empty

    @classmethod
    def of(cls, *parts: Part) -> "Cells":
        """The parts go one below another. Their texts may repeat, and have outer spaces."""
        given = (part.texts if part.texts.type == TEXT else part.texts.cast(TEXT) for part in parts)
        texts = pc.utf8_trim_whitespace(pa.concat_arrays([pa.array([""], TEXT), *given]))
        if pc.any(pc.starts_with(texts, "'")).as_py():
            texts = pa.array(map(unguarded, texts.to_pylist()), TEXT)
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

    def at(self, row: int) -> str:
        return str(self.texts[int(self.codes[row])].as_py())

    def saying(self, text: str) -> NDArray[np.bool_]:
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
Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Grid:
    header: list[str]
    columns: list[Values]
    pointed: frozenset[int] | None = None  # the columns with no decimal commas; None for all
    questions: Mapping[int, str] = field(default_factory=dict)
    aliases: Mapping[int, Pairs] = field(default_factory=dict)  # see `notes.aliases_of`
    present: NDArray[np.bool_] | None = None  # rows that hold something, if only a missing code


def answered(column: Values) -> NDArray[np.bool_]:
    given: NDArray[np.bool_] = column.codes > 0 if isinstance(column, Cells) else pd.notna(column)
    return given


def written(value: object) -> str:
    """A typed cell as a CSV file would have it."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e21 else repr(float(value))
    text = str(value)
    return text.removesuffix(" 00:00:00") if hasattr(value, "year") else text


def as_cells(values: Any) -> Cells:
    codes, distinct = pd.factorize(values)
    return Cells.of(Part(codes, pa.array(map(written, distinct.tolist()), TEXT)))


def as_written(values: Values) -> Cells:
    return values if isinstance(values, Cells) else as_cells(values)


def widened(numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Single-precision numbers with the digits that they show: 1.1, not 1.100000023841858."""
    shown = pa.array(numbers.astype(np.float32)).cast(TEXT)
    wide: NDArray[np.float64] = shown.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return wide


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell]


def extent(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def find_header(opening: list[list[str]]) -> tuple[int, list[str]]:
    """The header's place among a table's first rows, and its names."""
    if not opening:
        raise InputError("the file is empty. It needs a header row, and rows of answers.")
    start = _header_position(opening)
    if start:
        titles = [" ".join(cells).strip() for cells in opening[:start] if filled(cells)]
        notify(
            f"Skipped {count_noun(len(titles), 'line')} above the header: {quote_list(titles, 2)}."
        )
    check_size(0, len(opening[start]))
    return start, [unguarded(clean_text(name)) for name in opening[start]]


def _header_position(records: list[list[str]]) -> int:
    """Skip rows that stop short of the table's width, if a fuller row of names follows them."""
    width = max(map(extent, records))
    for position, cells in enumerate(records):
        names = filled(cells)
        if extent(cells) == width and 2 * len(names) > width:
            below = {pair for row in records[position + 1 :] for pair in enumerate(row)}
            answers = [c for i, c in enumerate(cells) if (i, c) in below or NUMBER.fullmatch(c)]
            named = len(set(names)) == len(names) and 2 * len(filled(answers)) < len(names)
            lone = all(len(filled(row)) < 2 for row in records[:position])
            return position if named or lone else 0
    return 0


def by_column(rows: Sequence[Sequence[str | None]], width: int) -> list[Part]:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [Part.of(pa.array(cells, TEXT).dictionary_encode()) for cells in columns]


def gathered(chunks: Iterable[list[Part]], width: int) -> list[Cells]:
    parts: list[list[Part]] = [[] for _ in range(width)]
    rows = 0
    for chunk in chunks:
        rows += len(chunk[0].codes)
        check_size(rows, width)
        for own, part in zip(parts, chunk, strict=True):
            own.append(part)
    parts.reverse()  # each column's chunks are freed as soon as they are joined
    return [Cells.of(*parts.pop()) for _ in range(width)]
