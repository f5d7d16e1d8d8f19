"""A file's cells as they are written, for whoever must say how to read it."""

import codecs
import csv
import gzip
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from latentree.data.formats.delimited import take_dialect
from latentree.data.formats.detection import FREE_FORM, Format, format_of
from latentree.data.formats.freeform.titles import OPENING_ROWS, find_header
from latentree.data.formats.grid import Cells, as_text, nonblank
from latentree.data.formats.lines import open_lines
from latentree.data.formats.options import ReadOptions
from latentree.data.metadata import QUESTIONS
from latentree.data.reading import read_text
from latentree.errors import InputError
from latentree.text import shortened
from latentree.workflows.workbench.columns.requests import Seen
from latentree.workflows.workbench.project import Project

ROWS, COLUMNS, CHARACTERS = 8, 30, 60  # of a preview, at each end of the file
SAMPLES, SAMPLED_BYTES = 4, 50_000_000
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "cp1252": "Western European (Windows)",
    "mac_roman": "Western European (Mac)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp949": "Korean",
}
WIDE_ENCODINGS = {"utf-16-le": "Unicode (UTF-16)", "utf-16-be": "Unicode (UTF-16, big-endian)"}
_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_CELL_END = re.compile(rb'[,;\t"\r\n]')

Row = list[str]


def cells(project: Project, request: Seen) -> dict[str, Any]:
    """`top` starts at the row of names. `bottom` has the last rows that hold something."""
    source = project.source(request.setup)
    reply: dict[str, Any] = {"sheets": [], "sheet": None, "top": [], "bottom": []}
    try:
        kind = format_of(source.path)
    except InputError:
        return reply
    reply |= {
        "has_margins": kind in FREE_FORM,
        "has_encoding": kind is not Format.PARQUET and kind not in FREE_FORM - {Format.CSV},
    }
    with suppress(InputError, csv.Error):  # the check says what is wrong
        if kind is Format.CSV:
            rows = _text_rows(source.path, source.encoding, source.header_rows != 0)
        elif kind in FREE_FORM:
            from latentree.data.formats.workbooks import sheet_rows  # slow to import

            reply["sheets"], reply["sheet"], rows = sheet_rows(source.path, kind, source.sheet)
        else:
            frame = project.frame(request.setup).iloc[: ROWS - 1, :COLUMNS]
            texts = (as_text(own.to_numpy()) for _, own in frame.items())
            body = [[own.text_at(row) for row in range(len(own))] for own in texts]
            return reply | {"top": _clipped([list(frame), *map(list, zip(*body, strict=True))])}
        filled = filter(nonblank, rows)
        opening = list(islice(filled, OPENING_ROWS))
        start = find_header(opening, source.header_rows)[0] - (source.header_rows != 0)
        reply["top"] = _clipped(opening[start : start + ROWS])
        last = deque(opening[start + 1 :], max(ROWS, min((source.footer_rows or 0) + 3, 40)))
        last.extend(filled)
        reply["bottom"] = _clipped(last)
    return reply


def _clipped(rows: Iterable[Row]) -> list[Row]:
    return [[shortened(cell, CHARACTERS) for cell in row[:COLUMNS]] for row in rows]


def _text_rows(path: Path, encoding: str | None, has_header: bool) -> Iterator[Row]:
    with open_lines(path, encoding) as opened:
        dialect, lines = take_dialect(opened, has_header)
        rows = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True)
        if dialect.row_names:
            yield ["", *next(rows)]
        yield from rows


def encodings(project: Project, request: Seen) -> list[dict[str, Any]]:
    """Those that could be the file's, each with its reading of some cells that tell them apart."""
    path = project.source(request.setup).path
    samples, names = _samples(path), ENCODINGS
    if any(b"\0" in own for own in samples):
        names = WIDE_ENCODINGS
    readings: dict[tuple[str, ...], dict[str, Any]] = {}
    for encoding, name in names.items():
        with suppress(UnicodeError):
            texts = tuple(" ".join(own.decode(encoding).split()) for own in samples)
            shown = [shortened(own, CHARACTERS) for own in texts[:SAMPLES]]
            readings.setdefault(texts, {"encoding": encoding, "name": name, "samples": shown})
    return list(readings.values())


def _samples(path: Path) -> list[bytes]:
    """Cells that are not plain ASCII."""
    if format_of(path) in (Format.CSV, Format.ARFF):
        with (
            suppress(OSError, EOFError),
            (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file,
        ):
            text = file.read(SAMPLED_BYTES)
            if text.startswith(_MARKS):  # which settle it
                return []
            if b"\0" in text[:200]:
                return [text[: min(len(text), 200) // 2 * 2]]
            return _foreign(text.splitlines()[: -1 if len(text) == SAMPLED_BYTES else None])
        return []
    table = read_text(path, ReadOptions("iso-8859-1"))  # which gives each byte a letter
    texts = [*table.columns, *table.metadata.get(QUESTIONS, {}).values()]
    for own in table.columns.values():
        texts += (
            own.texts.to_pylist()
            if isinstance(own, Cells)
            else list(getattr(own, "categories", ()))
        )
    return _foreign(str(own).encode("iso-8859-1", "ignore") for own in texts)


def _foreign(lines: Iterable[bytes]) -> list[bytes]:
    found = (
        cell
        for line in islice((own for own in lines if not own.isascii()), 1000)
        for cell in _CELL_END.split(line)
    )
    return list(dict.fromkeys(cell for cell in found if not cell.isascii()))[:200]
