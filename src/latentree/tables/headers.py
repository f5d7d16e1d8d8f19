"""Rows that are neither the header nor respondents, in files that people lay out themselves."""

import dataclasses
import re

import numpy as np

from latentree.errors import InputError, counted, listed, notify
from latentree.tables import qualtrics
from latentree.tables.cells import folded
from latentree.tables.grid import Cells, Grid, Rows, filled

_TOTAL = re.compile(r"((grand )?totals?|sum):?")
_FIGURE = re.compile(r"[-+0-9.,%\s]+")


def without_header_rows(grid: Grid) -> tuple[Grid, bool]:
    """The grid with only its answers as rows, and whether it is an export from Qualtrics."""
    columns = [column for column in grid.columns if isinstance(column, Cells)]
    top = [[column.at(row) for column in columns] for row in range(min(2, len(columns[0])))]
    questions: list[str] = []
    if skipped := qualtrics.further_header_rows(grid.header, top):
        notify(f"Skipped {counted(skipped, 'further header row')} of a Qualtrics export.")
        columns = _rows(columns, slice(skipped, None))
        questions = [text if "ImportId" not in text else "" for text in top[0]]
    columns = _without_totals(_without_repeats(grid.header, columns))
    if not skipped and _starts_with_labels(columns):
        questions = [column.at(0) for column in columns]
        labels = listed(filter(None, questions))
        notify(f"Skipped a second header row, as no other row gives its answers: {labels}.")
        columns = _rows(columns, slice(1, None))
    # In an export, "1,5" is a list of ticked boxes whatever the separator.
    pointed = None if skipped else grid.pointed
    changes = dataclasses.replace(grid, pointed=pointed, questions=dict(enumerate(questions)))
    return dataclasses.replace(changes, columns=list(columns)), bool(skipped)


def _rows(columns: list[Cells], rows: Rows) -> list[Cells]:
    return [column[rows] for column in columns]


def _without_repeats(header: list[str], columns: list[Cells]) -> list[Cells]:
    """Rows that repeat the header go, unless its names are answers in other rows too."""
    again = np.ones(len(columns[0]), bool)
    anywhere = ~again
    for name, column in zip(header, columns, strict=True):
        same = column.saying(name)
        again &= same
        anywhere |= same & bool(name)
        if not again.any():
            return columns
    if anywhere[~again].any():
        return columns
    notify(f"Skipped {counted(again.sum(), 'row')} repeating the header.")
    return _rows(columns, ~again)


def _without_totals(columns: list[Cells]) -> list[Cells]:
    """A last row goes if it is the only one to start with "Total", and has just figures after."""
    if len(columns[0]) < 3 or not (last := filled([column.at(-1) for column in columns])):
        return columns
    if not _TOTAL.fullmatch(folded(last[0])) or not all(map(_FIGURE.fullmatch, last[1:])):
        return columns
    if sum(column.saying(last[0]).sum() for column in columns) > 1:
        return columns
    notify(f"Skipped the last row, which starts with {last[0]!r}.")
    return _rows(columns, slice(-1))


def _starts_with_labels(columns: list[Cells]) -> bool:
    """Whether, in nearly all columns whose answers repeat, the first row's never does."""
    if len(columns[0]) < 30:
        return False
    openings = (column.codes[:1000] for column in columns)
    repeating = [own for own in openings if 5 * len(np.unique(own[1:])) < len(own) and own[0]]
    alone = sum(own[0] not in own[1:] for own in repeating)
    return alone >= 3 and alone >= 0.8 * len(repeating)


def check_header(names: list[str], columns: list[Cells]) -> None:
    """Refuse a first row whose cells are all answers in their columns."""
    counting = names in ([str(first + n) for n in range(len(names))] for first in (0, 1))
    pairs = list(zip(names, columns, strict=True))
    if counting or not all(column.saying(name).any() for name, column in pairs):
        return
    boxes = len(set(names)) == len(names) and all(len(column.texts) == 2 for column in columns)
    if not boxes:
        raise InputError(
            f"the table seems to have no header: its first row ({listed(names, 4)}) looks like "
            "answers. Add a first row of column names."
        )
