"""Split a delimited text file into a header and cells."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from latentree.errors import InputError, counted
from latentree.files import PathLike
from latentree.tables.grid import (
    OPENING_ROWS,
    TEXT,
    Grid,
    by_column,
    encoded,
    extent,
    filled,
    find_header,
    gathered,
)
from latentree.tables.limits import LONGEST_LINE, MOST_ROWS

SEPARATORS = ",;\t|"
CHUNK_CELLS = 1_000_000
CHUNK_CHARACTERS = 20_000_000

Record = tuple[int, list[str]]  # the line on which it ends, and its cells


def read_delimited(path: PathLike, encoding: str) -> Grid:
    with lines_of(path, encoding) as lines:
        return _parse(lines)


@contextmanager
def lines_of(path: PathLike, encoding: str) -> Iterator[Iterator[str]]:
    """The lines of a text file, which may be gzipped."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield _lines(file)
    except UnicodeError as error:
        raise InputError(
            f"this is not {encoding} text. Name its encoding with --encoding (encoding= in "
            "Python), such as cp1252 or utf-16, or save it as UTF-8."
        ) from error
    except LookupError as error:
        raise InputError(
            f"Unknown text encoding {encoding!r}. Try utf-8, cp1252 or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"the file is damaged or is not gzip: {error}. Get a fresh copy."
        ) from error


def _lines(file: TextIO) -> Iterator[str]:
    for number in range(2 * MOST_ROWS):
        line = file.readline(LONGEST_LINE)
        if not line:
            return
        if len(line) == LONGEST_LINE:
            raise InputError(f"line {number + 1} is past the limit of {LONGEST_LINE:,} characters.")
        if "\0" in line:
            raise InputError(
                f"line {number + 1} holds a NUL character, so this is not plain text. "
                "If it is UTF-16, say so with --encoding (encoding= in Python)."
            )
        yield line if number else line.removeprefix("\ufeff")
    raise InputError(f"the file is past the limit of {2 * MOST_ROWS:,} lines.")


def _parse(lines: Iterator[str]) -> Grid:
    sample = list(islice(lines, OPENING_ROWS))
    if sample and sample[0].strip('"\r\n')[:-1].lower() == "sep=":  # Excel's own hint
        separator, sample[0] = sample[0].strip('"\r\n')[-1], "\n"
    else:
        fits = {option: _regularity(sample, option) for option in SEPARATORS}
        # Commas also turn up in names and numbers, so they lose a tie.
        separator = max(
            fits, key=lambda option: (fits[option], (option != ",") == (fits[option] > 0))
        )
    lines = chain(sample, lines)
    records = filter(_is_row, _records(lines, separator, 0))
    opening = list(islice(dropwhile(lambda record: not filled(record[1]), records), OPENING_ROWS))
    start, header = find_header([cells for _, cells in opening])
    first = by_column(list(_aligned(opening[start + 1 :], header)), len(header))
    rest = _chunks(lines, separator, header, opening[-1][0])
    columns = gathered(chain([first], rest), len(header))
    return Grid(header, list(columns), None if separator == "," else frozenset())


def _regularity(sample: list[str], separator: str) -> float:
    """How nearly the separator splits all the lines, and splits them alike."""
    try:
        records = list(filter(filled, csv.reader(sample, delimiter=separator)))
    except csv.Error:
        return 0
    split = Counter(len(cells) for cells in records if len(cells) > 1)
    return (split.total() + max(split.values())) / len(records) if split else 0


def _is_row(record: Record) -> bool:
    """As against a blank line."""
    return len(record[1]) > 1 or bool(filled(record[1]))


def _records(lines: Iterable[str], separator: str, before: int) -> Iterator[Record]:
    """Strict, or a stray quote would swallow later rows. `before` lines were read already."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = before
    try:
        for cells in reader:
            line = before + reader.line_num
            yield line, cells
    except csv.Error as error:
        raise InputError(
            f"cannot read the row that starts on line {line + 1} ({error}). Look there for a "
            "stray or unclosed quote."
        ) from error


def _aligned(records: Iterable[Record], header: list[str]) -> Iterator[list[str]]:
    width, named = len(header), extent(header)
    for line, cells in records:
        if len(cells) != width:
            if not filled(cells):
                continue
            if len(cells) < named or extent(cells) > width:
                raise InputError(
                    f"line {line} has {counted(len(cells), 'cell')}, but the header has {named}. "
                    "Give each row one cell per column, quote any cell that holds the separator, "
                    "and remove notes below the table."
                )
            cells = (cells + [""] * width)[:width]
        yield cells


def _chunks(
    lines: Iterator[str], separator: str, header: list[str], read: int
) -> Iterator[list[Any]]:
    """Arrow splits regular lines. It can neither mend others nor name the line of a fault."""
    while block := _block(lines, max(1, CHUNK_CELLS // len(header))):
        end = read + len(block)
        if regular := _split_regular(block, separator, header):
            read = end
            yield regular
            continue
        records = []
        for record in _records(chain(block, lines), separator, read):
            records.append(record)
            if (read := record[0]) >= end:
                break
        yield by_column(list(_aligned(filter(_is_row, records), header)), len(header))


def _block(lines: Iterator[str], most: int) -> list[str]:
    block, size = [], 0
    for line in islice(lines, most):
        block.append(line)
        if (size := size + len(line)) > CHUNK_CHARACTERS:
            break
    return block


def _split_regular(block: list[str], separator: str, header: list[str]) -> list[Any] | None:
    """The columns, if the rows are all of one fitting length and their quotes are in order."""
    from pyarrow import csv as arrow_csv

    text = "".join(["\n", *block])  # Arrow would drop a byte-order mark at the very start
    if separator not in SEPARATORS or ('"' in text and not _is_well_quoted(text, separator)):
        return None
    try:
        count = len(next(filter(None, csv.reader(block, delimiter=separator)), []))
        if count < max(2, extent(header)):
            return None
        content, names = text.encode(), list(map(str, range(count)))
        columns = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(content), column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), TEXT))
            ),
        ).columns
    except (csv.Error, pa.ArrowInvalid):
        return None
    columns = [column.combine_chunks() for column in columns]
    texts = pa.chunked_array([column.dictionary for column in columns])
    beyond = (filled(column.dictionary.to_pylist()) for column in columns[len(header) :])
    if pc.max(pc.utf8_length(texts)).as_py() > csv.field_size_limit() or any(beyond):
        return None
    padding = [encoded([""] * len(columns[0])) for _ in header[count:]]
    return (columns + padding)[: len(header)]


def _is_well_quoted(text: str, separator: str) -> bool:
    """Whether each cell is wholly in quotes or does not start with one, and none is left open."""
    ends = re.escape(separator) + r"\r\n"
    cell = f'(?:"(?:[^"]|"")*"| *(?:[^" {ends}][^{ends}]*)?)'
    pattern = rf"\A{cell}(?:[{ends}]{cell})*\z"
    return bool(pc.match_substring_regex(pa.scalar(text, TEXT), pattern).as_py())
