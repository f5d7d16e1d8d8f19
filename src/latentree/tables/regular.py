"""Split regular lines of CSV quickly, with Arrow.

Arrow lets a stray quote pass, and can neither mend a row nor name the line of a fault. So it only
gets blocks for which it is sure to agree with the `csv` module, which reads the others.
"""

import codecs
import csv
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from latentree.tables.grid import TEXT, Part, extent, filled
from latentree.tables.limits import LONGEST_LINE

QUOTE, FEED, RETURN = b'"\n\r'
_FIRST_ROW = re.compile(rb'(?:"[^"]*+"|[^"\r\n]++)++')


class Split(NamedTuple):
    columns: list[Part]
    lines: int


def split_regular(block: bytes, separator: str, header: list[str]) -> Split | None:
    """None unless the rows are all of one fitting length, and their quotes are in order."""
    first = _FIRST_ROW.search(block)
    odd = len(block) >= LONGEST_LINE or b"\0" in block or block.startswith(codecs.BOM_UTF8)
    if odd or first is None or not separator.isascii() or not _is_well_quoted(block, separator):
        return None
    try:
        count = len(next(csv.reader([first[0].decode()], delimiter=separator)))
        if not max(2, extent(header)) <= count <= 2 * len(header):
            return None
        columns = _parsed(block, separator, count)
    except (csv.Error, pa.ArrowInvalid):
        return None
    texts = pa.concat_arrays([column.texts for column in columns])
    beyond = (filled(column.texts.to_pylist()) for column in columns[len(header) :])
    if pc.max(pc.binary_length(texts)).as_py() > csv.field_size_limit() or any(beyond):
        return None
    empty = Part(np.full(len(columns[0].codes), -1, np.int8), pa.array([], TEXT))
    return Split((columns + [empty] * len(header))[: len(header)], _line_ends(block))


def occurrences(byte: int, block: bytes) -> int:
    """Several times faster than bytes.count."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == byte)) if byte in block else 0


def _line_ends(block: bytes) -> int:
    if RETURN not in block:
        return occurrences(FEED, block)
    codes = np.frombuffer(block, np.uint8)
    after = codes.take(np.flatnonzero(codes == RETURN) + 1, mode="clip")
    return occurrences(FEED, block) + int(np.count_nonzero(after != FEED))


def _parsed(block: bytes, separator: str, count: int) -> list[Part]:
    names = list(map(str, range(count)))
    table = arrow_csv.read_csv(
        pa.BufferReader(block),
        arrow_csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), TEXT)), check_utf8=False
        ),
    )
    return [
        Part.of(own.chunk(0) if own.num_chunks == 1 else own.combine_chunks())
        for own in table.columns
    ]


def _is_well_quoted(block: bytes, separator: str) -> bool:
    """Whether quotes open at a cell's start and close at its end. A doubled one does both."""
    if QUOTE not in block:
        return True
    codes = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(codes == QUOTE)
    border = np.zeros(256, bool)
    border[[QUOTE, FEED, RETURN, ord(separator)]] = True
    beside = [codes.take(places, mode="clip") for places in (quotes[::2] - 1, quotes[1::2] + 1)]
    return len(quotes) % 2 == 0 and all(border.take(own).all() for own in beside)
