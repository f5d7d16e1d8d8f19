"""Split a delimited text file into a header and cells."""

import csv
import gzip
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.errors import InputError, counted, listed, notify
from latentree.files import PathLike
from latentree.tables.cells import NUMBER, tidy, unguarded
from latentree.tables.limits import LONGEST_LINE, MOST_ROWS, check_size

SEPARATORS = ",;\t|"
SAMPLE_LINES = 100
CHUNK_CELLS = 200_000
OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".sav", ".dta", ".parquet", ".arff", ".json", ".zip"}

Record = tuple[int, list[str]]  # the line on which it ends, and its cells


class Grid(NamedTuple):
    header: list[str]
    cells: NDArray[np.int32]  # [row, column]: positions in `texts`
    texts: list[str]  # the distinct cells, without the spaces around them; the first is empty
    separator: str


def read_grid(path: PathLike, encoding: str) -> Grid:
    suffix = Path(path).suffix.lower()
    if suffix in OTHER_FORMATS:
        raise InputError(f"{path} is not a CSV file. Save the table as CSV, and give that file.")
    try:
        with (gzip.open if suffix == ".gz" else open)(
            path, "rt", encoding=encoding, newline=""
        ) as file:
            return _parse(_lines(file))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding (encoding= in "
            "Python), such as cp1252 or utf-16, or save it as CSV UTF-8."
        ) from error
    except LookupError as error:
        raise InputError(
            f"Unknown text encoding {encoding!r}. Try utf-8, cp1252 or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged or is not gzip: {error}. Get a fresh copy.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _lines(file: TextIO) -> Iterator[str]:
    for number in range(2 * MOST_ROWS):
        line = file.readline(LONGEST_LINE)
        if not line:
            return
        if len(line) == LONGEST_LINE:
            raise InputError(f"line {number + 1} is past the limit of {LONGEST_LINE:,} characters.")
        if "\0" in line:
            raise InputError(
                f"line {number + 1} holds a NUL character, so this is not CSV text. "
                "If it is UTF-16, say so with --encoding (encoding= in Python)."
            )
        yield line if number else line.removeprefix("\ufeff")
    raise InputError(f"the file is past the limit of {2 * MOST_ROWS:,} lines.")


def _parse(lines: Iterator[str]) -> Grid:
    sample = list(islice(lines, SAMPLE_LINES))
    if sample and sample[0].strip('"\r\n')[:-1].lower() == "sep=":  # Excel's own hint
        separator, sample[0] = sample[0].strip('"\r\n')[-1], "\n"
    else:
        fits = {option: _regularity(sample, option) for option in SEPARATORS}
        # Commas also turn up in names and numbers, so they lose a tie.
        separator = max(
            fits, key=lambda option: (fits[option], (option != ",") == (fits[option] > 0))
        )
    records = _records(chain(sample, lines), separator)
    opening = list(islice(dropwhile(lambda record: not _filled(record[1]), records), SAMPLE_LINES))
    if not opening:
        raise InputError("the file is empty. It needs a header row, and rows of answers.")
    start = _header_position([cells for _, cells in opening])
    if start:
        titles = [" ".join(cells).strip() for _, cells in opening[:start] if _filled(cells)]
        notify(f"Skipped {counted(len(titles), 'line')} above the header: {listed(titles, 2)}.")
    header = [unguarded(tidy(name)) for name in opening[start][1]]
    check_size(0, len(header))
    cells, texts = _gather(_aligned(chain(opening[start + 1 :], records), header), len(header))
    return Grid(header, cells, texts, separator)


def _regularity(sample: list[str], separator: str) -> float:
    """How nearly the separator splits all the lines, and splits them alike."""
    try:
        records = list(filter(_filled, csv.reader(sample, delimiter=separator)))
    except csv.Error:
        return 0
    split = Counter(len(cells) for cells in records if len(cells) > 1)
    return (split.total() + max(split.values())) / len(records) if split else 0


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell]


def _records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    """All but blank lines. Strict, or a stray quote would swallow later rows."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 0
    try:
        for cells in reader:
            line = reader.line_num
            if len(cells) > 1 or _filled(cells):
                yield line, cells
    except csv.Error as error:
        raise InputError(
            f"cannot read the row that starts on line {line + 1} ({error}). Look there for a "
            "stray or unclosed quote."
        ) from error


def _extent(cells: list[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _header_position(records: list[list[str]]) -> int:
    """Skip rows that stop short of the table's width, if a fuller row of names follows them."""
    width = max(map(_extent, records))
    for position, cells in enumerate(records):
        names = _filled(cells)
        if _extent(cells) == width and 2 * len(names) > width:
            below = {pair for row in records[position + 1 :] for pair in enumerate(row)}
            answers = [c for i, c in enumerate(cells) if (i, c) in below or NUMBER.fullmatch(c)]
            named = len(set(names)) == len(names) and 2 * len(_filled(answers)) < len(names)
            lone = all(len(_filled(row)) < 2 for row in records[:position])
            return position if named or lone else 0
    return 0


def _aligned(records: Iterable[Record], header: list[str]) -> Iterator[list[str]]:
    width, named = len(header), _extent(header)
    for line, cells in records:
        if len(cells) != width:
            if not _filled(cells):
                continue
            if len(cells) < named or _extent(cells) > width:
                raise InputError(
                    f"line {line} has {counted(len(cells), 'cell')}, but the header has {named}. "
                    "Give each row one cell per column, quote any cell that holds the separator, "
                    "and remove notes below the table."
                )
            cells = (cells + [""] * width)[:width]
        yield cells


def _gather(rows: Iterator[list[str]], width: int) -> tuple[NDArray[np.int32], list[str]]:
    positions = {"": 0}
    chunks = [np.empty((0, width), np.int32)]
    count = 0
    while flat := list(chain.from_iterable(islice(rows, CHUNK_CELLS // width))):
        count += len(flat) // width
        check_size(count, width)
        which, distinct = pd.factorize(np.fromiter(flat, object, len(flat)))
        known = [positions.setdefault(unguarded(text.strip()), len(positions)) for text in distinct]
        chunks.append(np.array(known, np.int32)[which].reshape(-1, width))
    return np.concatenate(chunks), list(positions)
