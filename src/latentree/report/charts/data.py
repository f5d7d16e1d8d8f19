"""A study's tidy frames, regrouped as the report and the plots lay them out."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.arrays import Floats

Row = Any  # a named tuple, with a frame's columns as its fields


class Grid(NamedTuple):
    rows: list[str]
    columns: list[str]
    values: Floats  # [row, column]


def rows_of(frame: pd.DataFrame | None) -> list[Row]:
    return [] if frame is None else list(frame.itertuples(index=False))


def grouped(rows: Iterable[Row], key: str) -> dict[Any, list[Row]]:
    """In order of first appearance. An absent key has no rows."""
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, key)].append(row)
    return groups


def grid(rows: list[Row], down: str, across: str, value: str) -> Grid:
    """A pivot that keeps the natural order of both sides."""
    lines, fields = ({k: n for n, k in enumerate(grouped(rows, key))} for key in (down, across))
    values = np.full((len(lines), len(fields)), np.nan)
    for row in rows:
        values[lines[getattr(row, down)], fields[getattr(row, across)]] = getattr(row, value)
    return Grid(list(map(str, lines)), list(map(str, fields)), values)


def outcome_name(row: Row) -> tuple[str, ...]:
    """An outcome that is a number has no answer."""
    return (row.outcome,) if pd.isna(row.answer) or row.answer == "" else (row.outcome, row.answer)
