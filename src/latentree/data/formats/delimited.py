"""Split a delimited text file into a header and cells.

Arrow parses the body in blocks. It cannot pad a row or name the line of a fault, so the `csv`
module reads the opening rows, where titles are, and any block that is not regular.
"""

import csv
import dataclasses
import io
import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain, dropwhile, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow.csv import ConvertOptions, ParseOptions, read_csv
from pyarrow.csv import ReadOptions as ArrowOptions

from latentree.data.formats.freeform.dialects import SEPARATORS, SPACE, Dialect, find_dialect
from latentree.data.formats.freeform.footers import FOOTER_ROWS, Ending
from latentree.data.formats.freeform.titles import OPENING_ROWS, find_header
from latentree.data.formats.grid import (
    TEXT,
    Fragment,
    Grid,
    join_blocks,
    nonblank,
    to_fragments,
    used_width,
)
from latentree.data.formats.lines import Lines, open_lines
from latentree.data.formats.options import ReadOptions
from latentree.data.limits import MAX_LINE_LENGTH
from latentree.errors import InputError, count_noun, notify
from latentree.runtime.files import PathLike

BLOCK = 3_000_000  # characters; larger blocks fall out of the processor's cache
BLOCK_PER_COLUMN = 1_500  # without it, each column's fixed cost in a block slows a wide table
MAX_BLOCK = 9 * MAX_LINE_LENGTH // 10  # one that could hide too long a line is not for Arrow
BLOCKS_AT_ONCE = 4  # bounds the memory of reading ahead
THREADS = 2
MAX_BLANK_LINES = 4  # near the end of a file that is not double-spaced
_ENCODED = pa.dictionary(pa.int32(), TEXT)

Blocks = Generator[list[Fragment], None, None]  # to be closed, which ends its threads
Record = tuple[int, list[str]]  # the line on which it ends, and its cells


def read_delimited(path: PathLike, options: ReadOptions) -> tuple[Grid, Ending]:
    with open_lines(path, options.encoding) as lines:
        grid, blocks, ending = read_blocks(lines, options)
        with closing(blocks):
            columns = join_blocks(blocks, len(grid.header))
        return dataclasses.replace(grid, columns=list(columns)), ending


def read_blocks(lines: Lines, options: ReadOptions) -> tuple[Grid, Blocks, Ending]:
    """A grid without its columns, their cells a block of rows at a time, and what follows those."""
    sample = lines.peek(OPENING_ROWS)
    dialect, lines = take_dialect(lines, options.header_rows != 0)
    separator = dialect.separator
    records = filter(_is_row, _records(lines, separator, lines.number))
    records_from_first = dropwhile(lambda record: not nonblank(record[1]), records)
    opening = list(islice(records_from_first, OPENING_ROWS))
    if dialect.row_names:
        opening[0][1].insert(0, "")
        notify(
            "The header is one cell short, as R writes it, so the first column names the rows.",
            code="row_names",
        )
    start, header = find_header([cells for _, cells in opening], options.header_rows)
    body = _Body(lines, separator, header, max(options.footer_rows or 0, FOOTER_ROWS))
    # Rows may end in spare separators. With very many, Arrow would be slower than `csv`.
    width = min(max(len(opening[-1][1]), used_width(header), 2), 2 * len(header))
    has_points = separator == "," or (separator == SPACE and "," not in "".join(sample))
    grid = Grid(header, [], None if has_points else frozenset())
    return grid, body.blocks(opening[start:], width), body.ending


def take_dialect(lines: Lines, has_header: bool) -> tuple[Dialect, Lines]:
    """And the lines as the `csv` module can split them."""
    sample = lines.peek(OPENING_ROWS)
    if sample and sample[0].strip('"\r\n')[:-1].lower() == "sep=":  # Excel's own hint
        return Dialect(next(lines).strip('"\r\n')[-1], False), lines
    dialect = find_dialect(sample, has_header)
    return dialect, lines.rewritten(dialect.rewrite) if dialect.needs_rewriting else lines


def _is_row(record: Record) -> bool:
    """As against a blank line."""
    return len(record[1]) > 1 or bool(nonblank(record[1]))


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


class _Body:
    """The rows under the header."""

    def __init__(self, lines: Lines, separator: str, header: list[str], footer_rows: int) -> None:
        self.lines, self.separator, self.footer_rows = lines, separator, footer_rows
        self.width, self.named = len(header), used_width(header)
        self.ending = Ending()

    def blocks(self, opening: list[Record], width: int) -> Blocks:
        """`width` is that of a regular row, with any spare separators."""
        lines, size = self.lines, max(BLOCK, min(BLOCK_PER_COLUMN * self.width, MAX_BLOCK))
        self.named = self.named or min(self.width, used_width(opening[0][1]))
        yield self._align(iter(opening), _records(lines, self.separator, lines.number))
        with ThreadPoolExecutor(THREADS) as pool:
            jobs: deque[tuple[str, Future[tuple[list[Fragment], int] | None]]] = deque()
            while True:
                while len(jobs) < BLOCKS_AT_ONCE and (block := lines.rows(size)):
                    job = pool.submit(_parse_block, block, self.separator, width, self.width)
                    jobs.append((block, job))
                if not jobs:
                    break
                if parsed := jobs[0][1].result():
                    jobs.popleft()
                    lines.advance(parsed[1])
                    yield parsed[0]
                    continue
                while jobs:  # those after it too, since it may end within a cell
                    lines.push_back(jobs.popleft()[0])
                records = _records(lines, self.separator, lines.number)
                while lines.pushed_back:
                    rows = range(size // (4 * self.width) + 1)
                    yield self._align((next(records) for _ in rows if lines.pushed_back), records)
        self.ending.after_blank_line = _rows_after_blank_line(lines.ending, self.separator)

    def _align(self, records: Iterator[Record], later: Iterator[Record]) -> list[Fragment]:
        """Blank cells may be missing from the end of a row, or be too many. Others may not."""
        rows = []
        for line, cells in filter(_is_row, records):
            if len(cells) != self.width:
                if not nonblank(cells):
                    continue
                if len(cells) < self.named or used_width(cells) > self.width:
                    self._end_at((line, cells), chain(records, later))
                    break
                cells = (cells + [""] * self.width)[: self.width]
            rows.append(cells)
        return to_fragments(rows, self.width)

    def _end_at(self, record: Record, later: Iterator[Record]) -> None:
        """A row of another width is a fault, unless it turns out to be in a footer."""
        line, cells = record
        self.ending.fault = (
            f"line {line} has {count_noun(len(cells), 'cell')}, but the table has {self.named} "
            f"column{'s' * (self.named != 1)}. Give each row one cell per column, and quote any "
            "cell that holds the separator."
        )
        rest = (row for _, row in chain([record], later) if nonblank(row))
        try:
            self.ending.rows = [[*map(str.strip, r)] for r in islice(rest, self.footer_rows + 1)]
        except InputError as error:
            raise InputError(self.ending.fault) from error
        if len(self.ending.rows) > self.footer_rows:
            raise InputError(self.ending.fault)


def _rows_after_blank_line(ending: str, separator: str) -> int:
    """0 if there is none, or so many that they set nothing apart."""
    _, *parts = re.split(r"\n\s*\n", ending.rstrip().replace("\r\n", "\n").replace("\r", "\n"))
    counts = []
    for first in range(len(parts)) if len(parts) <= MAX_BLANK_LINES else ():
        text = "\n".join(parts[first:])
        if text.count('"') % 2 == 0:  # or the blank line is within a cell
            rows = csv.reader(io.StringIO(text), delimiter=separator)
            counts.append(sum(bool(nonblank(row)) for row in rows))
    return max((count for count in counts if count <= FOOTER_ROWS), default=0)


def _parse_block(
    block: str, separator: str, width: int, wanted: int
) -> tuple[list[Fragment], int] | None:
    """The first `wanted` columns, and the number of lines.

    None unless all rows have `width` cells, properly quoted.
    """
    if separator not in SEPARATORS + SPACE or len(block) >= MAX_LINE_LENGTH or "\0" in block:
        return None
    text = pa.array(["\n" + block], TEXT)  # at its very start, Arrow would drop a U+FEFF
    content = text[0].as_buffer()
    codes = np.frombuffer(content, np.uint8)
    if '"' in block and not _is_well_quoted(text, codes, separator):
        return None
    blank_row = rf'[\r\n][\s\pZ"]*[{separator}][\s\pZ"{separator}]*([\r\n]|$)'
    if width != wanted and pc.match_substring_regex(text, blank_row)[0].as_py():
        return None  # of another width than the header's, it is no row
    names = list(map(str, range(width)))
    try:
        table = read_csv(
            content,
            # In one piece: where Arrow cuts a quoted CRLF in two, it loses the LF.
            ArrowOptions(column_names=names, block_size=content.size + 1, use_threads=False),
            ParseOptions(delimiter=separator, newlines_in_values=True),
            ConvertOptions(column_types=dict.fromkeys(names, _ENCODED), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    columns = [Fragment.of(column.combine_chunks()) for column in table.columns]
    lengths = pc.binary_length(pa.chunked_array([column.texts for column in columns]))
    spare = [cell for column in columns[wanted:] for cell in column.texts.to_pylist()]
    if (pc.max(lengths).as_py() or 0) > csv.field_size_limit() or nonblank(spare):
        return None
    empty = Fragment.of(pa.nulls(len(table), TEXT).dictionary_encode())
    ends = codes == ord("\n")
    if "\r" in block:
        ends |= (codes == ord("\r")) & ~np.append(ends[1:], False)
    return (columns + [empty] * wanted)[:wanted], int(np.count_nonzero(ends)) - 1


def _is_well_quoted(text: Any, codes: NDArray[np.uint8], separator: str) -> bool:
    """Arrow takes stray and unclosed quotes without a word, and keeps those that follow a space.

    `codes` are the bytes of `text`, which starts with a line end.
    """
    quotes = np.flatnonzero(codes == ord('"'))
    is_edge = np.isin(np.arange(256), list(f'{separator}\r\n"'.encode()))
    outside = np.concatenate([quotes[::2] - 1, np.minimum(quotes[1::2] + 1, len(codes) - 1)])
    if len(quotes) % 2 == 0 and is_edge[codes[outside]].all():
        return True
    # The pattern takes five times as long, but allows a quote within a bare cell, as in 5" tall.
    end, padding = rf"{separator}\r\n", "" if separator == SPACE else " *"
    cell = rf'(?:"(?:[^"]|"")*"|{padding}(?:[^ "{end}][^{end}]*)?)'
    return bool(pc.match_substring_regex(text, f"^(?:[{end}]{cell})*$")[0].as_py())
