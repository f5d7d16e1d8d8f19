"""Split a delimited text file into a header and cells."""

import csv
import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, dropwhile, islice

from latentree.data.formats.grid import (
    OPENING_ROWS,
    Grid,
    Part,
    by_column,
    extent,
    filled,
    find_header,
    gathered,
)
from latentree.data.formats.lines import Lines, lines_of
from latentree.data.formats.regular import QUOTE, occurrences, split_regular
from latentree.errors import InputError, count_noun
from latentree.runtime.files import PathLike

SEPARATORS = ",;\t|"
BLOCK = 3_000_000  # characters, few enough to stay in the processor's cache
BLOCK_PER_COLUMN = 1_500  # each column of each block has a fixed cost
BLOCKS_AT_ONCE = 8
THREADS = 2

Record = tuple[int, list[str]]  # the line on which it ends, and its cells


def read_delimited(path: PathLike, encoding: str) -> Grid:
    with lines_of(path, encoding) as lines:
        return _parse(lines)


def _parse(lines: Lines) -> Grid:
    grid, blocks = blocks_of(lines)
    return dataclasses.replace(grid, columns=list(gathered(blocks, len(grid.header))))


def blocks_of(lines: Lines) -> tuple[Grid, Iterator[list[Part]]]:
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
    opening = list(islice(dropwhile(lambda record: not filled(record[1]), records), OPENING_ROWS))
    start, header = find_header([cells for _, cells in opening])
    first = by_column(list(_aligned(opening[start + 1 :], header)), len(header))
    grid = Grid(header, [], None if separator == "," else frozenset())
    return grid, chain([first], _chunks(lines, separator, header))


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
                    f"line {line} has {count_noun(len(cells), 'cell')}, but the header has {named}. "
                    "Give each row one cell per column, quote any cell that holds the separator, "
                    "and remove notes below the table."
                )
            cells = (cells + [""] * width)[:width]
        yield cells


def _chunks(lines: Lines, separator: str, header: list[str]) -> Iterator[list[Part]]:
    size = max(BLOCK, BLOCK_PER_COLUMN * len(header))
    with ThreadPoolExecutor(THREADS) as pool:
        while jobs := [
            (block, pool.submit(split_regular, block, separator, header))
            for block in islice(iter(lambda: _block(lines, size), b""), BLOCKS_AT_ONCE)
        ]:
            for block, job in jobs:
                if not lines.has_returned and (split := job.result()):
                    lines.skip(split.lines)
                    yield split.columns
                else:  # and those after it too, since it may end within a cell
                    lines.give_back(block)
            records = _records(lines, separator, lines.number)
            while lines.has_returned:
                rows = islice(_while_returned(records, lines), size // (4 * len(header)) + 1)
                yield by_column(list(_aligned(filter(_is_row, rows), header)), len(header))


def _block(lines: Lines, size: int) -> bytes:
    """In UTF-8. Where it can, it goes on to the end of a cell that holds line breaks."""
    parts = [lines.block(size)]
    quotes = occurrences(QUOTE, parts[0])
    while quotes % 2 and len(parts) < OPENING_ROWS and len(parts[-1]) < 2 * size:
        parts.append(lines.block(0))
        quotes += occurrences(QUOTE, parts[-1])
    return b"".join(parts)


def _while_returned(records: Iterator[Record], lines: Lines) -> Iterator[Record]:
    while lines.has_returned:
        yield next(records)
