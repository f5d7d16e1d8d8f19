"""A column as its distinct answers, and which of them each row gives."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.data import sparse
from latentree.data.cells import fold_answer, label_of, parse_number
from latentree.data.formats.grid import widen_float32
from latentree.errors import InputError

EXACT_DIGITS = 15  # longer whole numbers may share a float
PROBE = 1_000  # cells
MAX_CODE = 99


@dataclass(frozen=True, eq=False)
class Answers:
    """The place after the last of the `values` stands for a blank."""

    which: Ints  # [row]
    values: Sequence[Any] | NDArray[Any]  # as the table holds them
    is_duration: bool = False

    @classmethod
    def of(cls, column: pd.Series) -> "Answers":
        """A categorical's answers are in its order, and a long measurement's ascend.

        Durations are hours.
        """
        values: Any
        if coded := _small_codes(column):
            return cls(*coded)
        try:
            if isinstance(column.dtype, pd.SparseDtype) and column.dtype.subtype.kind in "biuf":
                which, values = sparse.factorize(column)
            elif _is_measured(column):
                which, values = _by_size(column.to_numpy())
            else:
                in_order = isinstance(column.dtype, pd.CategoricalDtype)
                which, values = pd.factorize(column, sort=in_order)
        except TypeError as error:
            raise InputError(
                f"Column {column.name!r} holds lists or other containers. Give each cell one "
                "answer."
            ) from error
        if is_duration := values.dtype.kind == "m":
            values = values / pd.Timedelta(hours=1)
        values = values.tolist() if values.dtype.kind in "MO" else np.asarray(values)
        small = np.min_scalar_type(len(values) + 2)  # with room for the answers that ticks add
        return cls(np.where(which < 0, len(values), which).astype(small), values, is_duration)

    @property
    def is_numeric(self) -> bool:
        return isinstance(self.values, np.ndarray) and self.values.dtype.kind in "iuf"

    def label(self, place: int) -> str:
        return label_of(self.values[place]) if place < len(self.values) else ""

    @cached_property
    def labels(self) -> list[str]:
        """By place. Slow for a measurement, whose `numbers` say as much."""
        return [*map(label_of, self.values), ""]

    @cached_property
    def numbers(self) -> Floats:
        """By place, with NaN for text and blanks."""
        if not self.is_numeric:
            return np.array(list(map(_number, self.labels)))
        values = np.asarray(self.values)
        numbers = widen_float32(values) if values.dtype == np.float32 else values.astype(float)
        most = 10.0**EXACT_DIGITS if values.dtype.kind in "iu" else 1e100
        return np.append(np.where(np.abs(numbers) < most, numbers, np.nan), np.nan)

    @cached_property
    def texts(self) -> dict[int, str]:
        """The labels that are no numbers, by place. A blank's is empty."""
        places = np.flatnonzero(np.isnan(self.numbers)).tolist()
        label = self.label if self.is_numeric else self.labels.__getitem__
        return {place: label(place) for place in places}

    def among(self, labels: Iterable[str], keep_case: bool = False) -> NDArray[np.bool_]:
        """By place, whether it is blank or one of the `labels`."""
        fold = str if keep_case else fold_answer
        wanted = {"", *map(fold, labels)}
        found = np.zeros(len(self.numbers), bool)
        for number in filter(math.isfinite, map(parse_number, wanted)):
            found |= self.numbers == number
        for place, text in self.texts.items():
            found[place] = not text or (len(wanted) > 1 and fold(text) in wanted)
        return found

    def head(self, rows: int) -> "Answers":
        held, which = np.unique(np.append(self.which[:rows], len(self.values)), return_inverse=True)
        return Answers(which[:-1], [self.values[place] for place in held[:-1].tolist()])

    def relabel(self, labels: Sequence[str]) -> "Answers":
        """With a new label for each place, the blank's too."""
        return Answers(self.which, list(labels))

    def blank(self, rows: NDArray[np.bool_]) -> "Answers":
        return Answers(np.where(rows, len(self.values), self.which), self.values)


def _small_codes(column: pd.Series) -> tuple[Ints, NDArray[Any]] | None:
    """As `pd.factorize` but far quicker, for a long column whose first cells show all its codes."""
    if (
        len(column) < PROBE
        or not isinstance(column.dtype, np.dtype)
        or column.dtype.kind not in "iu"
    ):
        return None
    cells, unseen = np.ascontiguousarray(column), MAX_CODE + 1
    if cells.min() < 0 or cells.max() > MAX_CODE:
        return None
    values, places = pd.unique(cells[:PROBE]), np.full(unseen, unseen, np.uint8)
    places[values] = np.arange(len(values))
    which: Any = places.take(cells.astype(np.intp, copy=False))
    return None if which.max() == unseen else (which, values)


def _is_measured(column: pd.Series) -> bool:
    """Its first cells are fractions that mostly differ, which are quicker sorted than hashed."""
    if column.dtype != np.float64 or len(column) < 10 * PROBE:
        return False
    first = column.to_numpy()[:PROBE]
    return 2 * len(np.unique(first[np.floor(first) < first])) > PROBE


def _by_size(numbers: Floats) -> tuple[Ints, Floats]:
    """As `pd.factorize`, in ascending order."""
    given = np.flatnonzero(~np.isnan(numbers))  # a NaN makes the sort many times slower
    if len(given) == len(numbers):
        return np.unique(numbers, return_inverse=True)[::-1]
    which = np.full(len(numbers), -1)
    values, which[given] = np.unique(numbers[given], return_inverse=True)
    return which, values


def _number(label: str) -> float:
    if len(label) > EXACT_DIGITS:
        return np.nan if label.isdigit() else parse_number(label)
    return parse_number(label if label.isascii() else fold_answer(label))


def distinct_answers(column: pd.Series) -> tuple[Ints, list[str]]:
    """Each row's place in a list of labels. A missing cell's label is empty."""
    answers = Answers.of(column)
    return answers.which, answers.labels
