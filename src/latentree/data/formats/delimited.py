"""Split a delimited text file into a header and cells.

Arrow parses the body in blocks. It cannot pad a row or name the line of a fault, so the `csv`
module reads the opening rows, where titles are, and any block that is not regular.
"""

import csv
import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, dropwhile, islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from latentree.data.formats.grid import (
    TEXT,
    Fragment,
    Grid,
    join_blocks,
    nonblank,
    to_fragments,
    used_width,
)
from latentree.data.formats.headers import OPENING_ROWS, find_header
from latentree.data.formats.lines import Lines, open_lines
from latentree.data.limits import MAX_LINE_LENGTH
from latentree.errors import InputError, count_noun
from latentree.runtime.files import PathLike

SEPARATORS = ",;\t|"
BLOCK = 3_000_000  # characters; larger blocks fall out of the processor's cache
BLOCK_PER_COLUMN = 1_500  # without it, each column's fixed cost in a block slows a wide table
BLOCKS_AT_ONCE = 8  # bounds the memory of reading ahead
THREADS = 2
_ENCODED = pa.dictionary(pa.int32(), TEXT)

Record = tuple[int, list[str]]  # the line on which it ends, and its cells


def read_delimited(path: PathLike, encoding: str) -> Grid:
    with open_lines(path, encoding) as lines:
        grid, blocks = read_blocks(lines)
        return dataclasses.replace(grid, columns=list(join_blocks(blocks, len(grid.header))))


def read_blocks(lines: Lines) -> tuple[Grid, Iterator[list[Fragment]]]:
    """A grid without its columns, and their cells a block of rows at a time."""
    sample = list(islice(lines, OPENING_ROWS))
    if sample and sample[0].strip('"\r\n')[:-1].lower() == "sep=":  # Excel's own hint
        separator, sample[0] = sample[0].strip('"\r\n')[-1], "\n"
    else:
        fits = {option: _regularity(sample, option) for option in SEPARATORS}
        # Commas also turn up in names and numbers, so they lose a tie.
        separator = max(
            fits, key=lambda option: (fits[option], (option != ",") == (fits[option] > 0))
        )
    records = filter(_is_row, _records(chain(sample, lines), separator, 0))
    records_from_first = dropwhile(lambda record: not nonblank(record[1]), records)
    opening = list(islice(records_from_first, OPENING_ROWS))
    start, header = find_header([cells for _, cells in opening])
    first = _align(opening[start + 1 :], header)
    # Rows may end in spare separators. With very many, Arrow would be slower than `csv`.
    width = min(max(len(opening[-1][1]), used_width(header), 2), 2 * len(header))
    grid = Grid(header, [], None if separator == "," else frozenset())
    return grid, chain([first], _body(lines, separator, header, width))


def _regularity(sample: list[str], separator: str) -> float:
    """How nearly the separator splits all the lines, and splits them alike."""
    try:
        records = list(filter(nonblank, csv.reader(sample, delimiter=separator)))
    except csv.Error:
        return 0
    split = Counter(len(cells) for cells in records if len(cells) > 1)
    return (split.total() + max(split.values())) / len(records) if split else 0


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


def _align(records: Iterable[Record], header: list[str]) -> list[Fragment]:
    """Blank cells may be missing from the end of a row, or be too many. Others may not."""
    width, named, rows = len(header), used_width(header), []
    for line, cells in filter(_is_row, records):
        if len(cells) != width:
            if not nonblank(cells):
                continue
            if len(cells) < named or used_width(cells) > width:
                raise InputError(
                    f"line {line} has {count_noun(len(cells), 'cell')}, but the header has "
                    f"{named}. Give each row one cell per column, quote any cell that holds the "
                    "separator, and remove notes below the table."
                )
            cells = (cells + [""] * width)[:width]
        rows.append(cells)
    return to_fragments(rows, width)


def _body(lines: Lines, separator: str, header: list[str], width: int) -> Iterator[list[Fragment]]:
    size = max(BLOCK, BLOCK_PER_COLUMN * len(header))
    with ThreadPoolExecutor(THREADS) as pool:
        while jobs := [
            (block, pool.submit(_parse_block, block, separator, width, len(header)))
            for block in islice(iter(lambda: _next_block(lines, size), ""), BLOCKS_AT_ONCE)
        ]:
            for block, job in jobs:
                if not lines.pushed_back and (columns := job.result()):
                    returns = block.count("\r") - block.count("\r\n") if "\r" in block else 0
                    lines.advance(block.count("\n") + returns)
                    yield columns
                else:  # and those after it too, since it may end within a cell
                    lines.push_back(block)
            records = _records(lines, separator, lines.number)
            while lines.pushed_back:
                rows = range(size // (4 * len(header)) + 1)
                yield _align((next(records) for _ in rows if lines.pushed_back), header)


def _next_block(lines: Lines, size: int) -> str:
    """Where it can, it goes on to the end of a cell that holds line breaks."""
    parts = [lines.block(size)]
    quotes = parts[0].count('"')
    while quotes % 2 and len(parts) < OPENING_ROWS and len(parts[-1]) < 2 * size:
        parts.append(lines.block(0))
        quotes += parts[-1].count('"')
    return "".join(parts)


def _parse_block(block: str, separator: str, width: int, wanted: int) -> list[Fragment] | None:
    """The first `wanted` columns. None unless all rows have `width` cells, properly quoted."""
    if separator not in SEPARATORS or len(block) >= MAX_LINE_LENGTH or "\0" in block:
        return None
    text = pa.array(["\n" + block], TEXT)  # at its very start, Arrow would drop a U+FEFF
    # Arrow takes stray and unclosed quotes without a word, and keeps those that follow a space.
    end = rf"{separator}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^ "{end}][^{end}]*)?)'
    if '"' in block and not pc.match_substring_regex(text, f"^(?:[{end}]{cell})*$")[0].as_py():
        return None
    blank_row = rf'[\r\n][\s\pZ"]*[{separator}][\s\pZ"{separator}]*([\r\n]|$)'
    if width != wanted and pc.match_substring_regex(text, blank_row)[0].as_py():
        return None  # of another width than the header's, it is no row
    names, content = list(map(str, range(width))), text[0].as_buffer()
    try:
        table = read_csv(
            content,
            # In one piece: where Arrow cuts a quoted CRLF in two, it loses the LF.
            ReadOptions(column_names=names, block_size=content.size + 1, use_threads=False),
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
    return (columns + [empty] * wanted)[:wanted]
