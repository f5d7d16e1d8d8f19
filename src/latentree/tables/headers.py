"""Rows that are neither the header nor respondents, in files that people lay out themselves."""

import dataclasses
import re

import numpy as np
from numpy.typing import NDArray

from latentree.errors import InputError, counted, listed, notify
from latentree.tables import qualtrics
from latentree.tables.cells import folded
from latentree.tables.chunks import Chunk, Chunks
from latentree.tables.grid import Cells, Grid, filled

LABEL_ROWS = 1_000  # a second header row is told from this many

_TOTAL = re.compile(r"((grand )?totals?|sum):?")
_FIGURE = re.compile(r"[-+0-9.,%\s]+")


def without_header_rows(grid: Grid, chunks: Chunks) -> tuple[Grid, Chunks, bool]:
    """The grid with its questions, its rows of answers, and whether Qualtrics exported it."""
    top = [_row(chunk, row) for chunk in chunks.between(0, 2) for row in range(len(chunk[0]))]
    questions: list[str] = []
    if skipped := qualtrics.further_header_rows(grid.header, top):
        notify(f"Skipped {counted(skipped, 'further header row')} of a Qualtrics export.")
        chunks = chunks.between(skipped)
        questions = [text if "ImportId" not in text else "" for text in top[0]]
    chunks = _without_totals(_without_repeats(grid.header, chunks))
    if not skipped and _starts_with_labels(opening := chunks.head(LABEL_ROWS)):
        questions = _row(opening, 0)
        labels = listed(filter(None, questions))
        notify(f"Skipped a second header row, as no other row gives its answers: {labels}.")
        chunks = chunks.between(1)
    # In an export, "1,5" is a list of ticked boxes whatever the separator.
    pointed = None if skipped else grid.pointed
    grid = dataclasses.replace(grid, pointed=pointed, questions=dict(enumerate(questions)))
    return grid, chunks, bool(skipped)


def _row(columns: list[Cells], row: int) -> list[str]:
    return [column.at(row) for column in columns]


def _without_repeats(header: list[str], chunks: Chunks) -> Chunks:
    """Rows that repeat the header go, unless its names are answers in other rows too."""

    def repeating(chunk: Chunk) -> NDArray[np.bool_]:
        again = np.ones(len(chunk[0]), bool)
        for name, column in zip(header, chunk, strict=True):
            again &= column.saying(name)
            if not again.any():
                break
        return again

    if not (repeats := sum(int(repeating(chunk).sum()) for chunk in chunks)):
        return chunks
    others = chunks.where(lambda chunk: ~repeating(chunk))
    for chunk in others:
        if any(name and own.saying(name).any() for name, own in zip(header, chunk, strict=True)):
            return chunks
    notify(f"Skipped {counted(repeats, 'row')} repeating the header.")
    return others


def _without_totals(chunks: Chunks) -> Chunks:
    """A last row goes if it is the only one to start with "Total", and has just figures after."""
    rows, final = 0, []
    for final in chunks:
        rows += len(final[0])
    if rows < 3 or not (last := filled(_row(final, -1))):
        return chunks
    if not _TOTAL.fullmatch(folded(last[0])) or not all(map(_FIGURE.fullmatch, last[1:])):
        return chunks
    if sum(column.saying(last[0]).sum() for chunk in chunks for column in chunk) > 1:
        return chunks
    notify(f"Skipped the last row, which starts with {last[0]!r}.")
    return chunks.between(0, rows - 1)


def _starts_with_labels(columns: list[Cells]) -> bool:
    """Whether, in nearly all columns whose answers repeat, the first row's never does."""
    if not columns or len(columns[0]) < 30:
        return False
    openings = (column.codes for column in columns)
    repeating = [own for own in openings if 5 * len(np.unique(own[1:])) < len(own) and own[0]]
    alone = sum(own[0] not in own[1:] for own in repeating)
    return alone >= 3 and alone >= 0.8 * len(repeating)


def check_header(names: list[str], chunks: Chunks) -> None:
    """Refuse a first row whose cells are all answers in their columns."""
    counting = names in ([str(first + n) for n in range(len(names))] for first in (0, 1))
    unmet = dict(enumerate(names))
    for chunk in chunks:
        unmet = {at: name for at, name in unmet.items() if not chunk[at].saying(name).any()}
    if counting or unmet:
        return
    boxes = len(set(names)) == len(names) and all(
        np.all(column.saying(name) | (column.codes == 0))
        for chunk in chunks
        for name, column in zip(names, chunk, strict=True)
    )
    if not boxes:
        raise InputError(
            f"the table seems to have no header: its first row ({listed(names, 4)}) looks like "
            "answers. Add a first row of column names."
        )
