"""The compiled pass over a block of CSV, which numbers each column's distinct cells as it goes.

Arrow's reader copies every cell before it looks it up, and takes about three times as long.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

QUOTE, FEED, RETURN = b'"\n\r'
PADDING = bytes(16)  # it stops every scan, and lets a word be read at any place

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MASKS = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


def scanned(
    block: bytes, separator: int, width: int, most_rows: int, longest: int
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]] | None:
    """Codes [column, row], each column's number of texts, and all the texts' offsets and letters.

    None if a row has not `width` cells, a cell is past `longest`, or a quote is out of place.
    The block must hold no NUL.
    """
    padded = block + PADDING
    letters = np.frombuffer(padded, np.uint8)
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))  # one starts at every byte
    codes, starts, lengths = np.empty((3, width, most_rows), np.int32)
    slots = np.zeros((width, 2 ** (2 * most_rows).bit_length()), np.int32)
    sizes = np.zeros(width, np.int64)
    rows = _scan(letters, words, separator, longest, slots, codes, starts, lengths, sizes)
    if rows <= 0:
        return None
    offsets, texts = np.zeros(sizes.sum() + 1, np.int64), np.empty(len(block), np.uint8)
    _unquote(letters, starts, lengths, sizes, offsets, texts)
    return codes[:, :rows], sizes, offsets, texts[: offsets[-1]].copy()


@numba.njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _scan(
    letters: Any,
    words: Any,
    separator: int,
    longest: int,
    slots: Any,
    codes: Any,
    starts: Any,
    lengths: Any,
    sizes: Any,
) -> int:
    """The number of rows, or -1. `slots` is a hash table for each column, at most half full."""
    stops = np.zeros(256, np.bool_)
    for letter in (0, QUOTE, FEED, RETURN, separator):
        stops[letter] = True
    width, last_slot = len(sizes), slots.shape[1] - 1
    at = row = 0
    while True:
        while letters[at] == FEED or letters[at] == RETURN:
            at += 1
        if letters[at] == 0:
            return row
        if row == codes.shape[1]:
            return -1
        for column in range(width):
            if letters[at] == QUOTE:
                start = at + 1
                while letters[at] == QUOTE:  # again after a doubled one
                    at += 1
                    while letters[np.uint64(at)] != QUOTE:
                        if letters[np.uint64(at)] == 0:
                            return -1
                        at += 1
                    at += 1
                length = at - 1 - start
            else:
                start = at
                while not stops[letters[np.uint64(at)]]:
                    at += 1
                length = at - start
            after = letters[at]
            if column < width - 1:
                if after != separator:
                    return -1
                at += 1
            elif after != FEED and after != RETURN and after != 0:
                return -1
            if length > longest:
                return -1

            key = np.uint64(column + 1) * _MIXER
            for step in range(0, length, 8):
                key = (key ^ (words[start + step] & _MASKS[min(length - step, 8)])) * _MIXER
                key ^= key >> np.uint64(32)
            slot = np.int64((key * _MIXER) >> np.uint64(33)) & last_slot
            while True:
                code = slots[column, slot] - 1
                if code < 0:
                    code = sizes[column]
                    starts[column, code], lengths[column, code] = start, length
                    slots[column, slot] = sizes[column] = code + 1
                    break
                if lengths[column, code] == length:
                    other, differing = starts[column, code], np.uint64(0)
                    for step in range(0, length, 8):
                        mask = _MASKS[min(length - step, 8)]
                        differing |= (words[start + step] ^ words[other + step]) & mask
                    if not differing:
                        break
                slot = (slot + 1) & last_slot
            codes[column, row] = code
        row += 1


@numba.njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def _unquote(letters: Any, starts: Any, lengths: Any, sizes: Any, offsets: Any, texts: Any) -> None:
    """Copy the distinct cells one after another. Any quote within them is a doubled one."""
    used = count = 0
    for column in range(len(sizes)):
        for code in range(sizes[column]):
            at = np.int64(starts[column, code])
            end = at + lengths[column, code]
            while at < end:
                texts[used] = letters[at]
                used += 1
                at += 2 if letters[at] == QUOTE else 1
            count += 1
            offsets[count] = used
