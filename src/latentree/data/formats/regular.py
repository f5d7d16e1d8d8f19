"""Split regular lines of CSV quickly.

The compiled scan can neither mend a row nor name the line of a fault. So it only takes blocks for
which it is sure to agree with the `csv` module, which reads the others.
"""

import codecs
import csv
import re
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from latentree.data.formats.grid import TEXT, Part, extent, filled
from latentree.data.limits import LONGEST_LINE

QUOTE, FEED, RETURN = b'"\n\r'
SHORT_BLOCK = 1_000_000  # bytes, up to which loading the compiled scan takes longer than it saves
_FIRST_ROW = re.compile(rb'(?>"[^"]*+"|[^"\r\n]++)++')


class Split(NamedTuple):
    columns: list[Part]
    lines: int


def split_regular(block: bytes, separator: str, header: list[str]) -> Split | None:
    """None unless the rows are all of one fitting length, and their quotes are in order."""
    first = _FIRST_ROW.search(block) if SHORT_BLOCK < len(block) < LONGEST_LINE else None
    odd = b"\0" in block or block.startswith(codecs.BOM_UTF8)
    if odd or first is None or not separator.isascii() or separator in ' "':
        return None
    try:
        count = len(next(csv.reader([first[0].decode()], delimiter=separator)))
    except csv.Error:
        return None
    if not max(2, extent(header)) <= count <= 2 * len(header):
        return None
    lines = _line_ends(block)
    columns = _parsed(block, separator, count, min(lines, len(block) // count) + 1)
    if not columns or any(filled(own.texts.to_pylist()) for own in columns[len(header) :]):
        return None
    empty = Part(np.full(len(columns[0].codes), -1, np.int8), pa.array([], TEXT))
    return Split((columns + [empty] * len(header))[: len(header)], lines)


def occurrences(byte: int, block: bytes) -> int:
    """Several times faster than bytes.count."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == byte)) if byte in block else 0


def _line_ends(block: bytes) -> int:
    if RETURN not in block:
        return occurrences(FEED, block)
    codes = np.frombuffer(block, np.uint8)
    after = codes.take(np.flatnonzero(codes == RETURN) + 1, mode="clip")
    return occurrences(FEED, block) + int(np.count_nonzero(after != FEED))


def _parsed(block: bytes, separator: str, count: int, most_rows: int) -> list[Part] | None:
    from latentree.data.formats.scanning import scanned

    if not (found := scanned(block, ord(separator), count, most_rows, csv.field_size_limit())):
        return None
    codes, sizes, offsets, letters = found
    texts = pa.LargeStringArray.from_buffers(
        len(offsets) - 1, *map(pa.py_buffer, (offsets, letters))
    )
    ends = pairwise(accumulate(sizes.tolist(), initial=0))
    return [
        Part(own.astype(np.min_scalar_type(start - end - 1)), texts.slice(start, end - start))
        for own, (start, end) in zip(codes, ends, strict=True)
    ]
