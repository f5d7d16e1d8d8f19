"""What a person sees of each item. An interview's file keeps it, so the data file may move."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentree.data.cells import fold_answer, label_of
from latentree.data.codebook.metadata import question_of
from latentree.data.codebook.rules import identifiers_in
from latentree.data.coding import Column
from latentree.errors import InputError, quote_list
from latentree.steering.protocol import Arrays

MAX_SHOWN = 20  # columns on a card, unless they are named
SAMPLED = 200  # rows by which names are told from numbers


@dataclass(frozen=True, eq=False)
class Cards:
    frame: pd.DataFrame  # categorical columns of text, as the file had them
    identifiers: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    digest: str | None = None  # of the table's file
    image: str | None = None  # the column that names each row's picture
    folder: str | None = None  # of the pictures
    are_columns: bool = False  # the items are a model's columns, and go by name
    chosen: bool = False  # the person named the columns to show
    questions: dict[str, str] = field(default_factory=dict)  # of the shown columns that have one

    @classmethod
    def of(
        cls,
        path: Path,
        written: pd.DataFrame,
        typed: pd.DataFrame,
        texts: list[str],
        shown: list[str],
        features: list[str],
        image: str | None = None,
        chosen: bool = False,
    ) -> "Cards":
        images = [] if image is None else [image]
        identifiers = [n for n in identifiers_in(typed) if n not in features + images] + images
        kept = list(dict.fromkeys(identifiers + texts + shown))
        cards = cls(written[kept], identifiers, texts, [], digest_of(path), image, chosen=chosen)
        shown = [n for n in shown if n != cards._titles and (chosen or n not in identifiers)]
        questions = {name: text for name in shown if (text := question_of(typed, name))}
        return replace(cards, shown=shown, questions=questions)

    @classmethod
    def of_columns(cls, columns: Sequence[Column], digest: str | None = None) -> "Cards":
        cells = [(column.name, column.question, " · ".join(column.states)) for column in columns]
        frame = pd.DataFrame(cells, columns=["column", "question", "answers"], dtype="category")
        shown = ["question", "answers"]
        return cls(frame, ["column"], ["question"], shown, digest, are_columns=True)

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        values = {name: list(column.cat.categories) for name, column in self.frame.items()}
        settings = {own.name: getattr(self, own.name) for own in fields(self)[1:]}
        codes = np.array([column.cat.codes for _, column in self.frame.items()], np.int32)
        return {"cards": settings | {"values": values}}, {"cards": codes}

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays, rows: int) -> "Cards":
        """An interview that was started from Python has only its row numbers to show."""
        own = dict(settings.get("cards", {}))
        columns = {
            name: pd.Categorical.from_codes(codes, pd.Index(values, dtype=object))
            for (name, values), codes in zip(
                own.pop("values", {}).items(), arrays.get("cards", ()), strict=True
            )
        }
        return cls(pd.DataFrame(columns, pd.RangeIndex(rows)), **own)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.frame["column"])}

    @cached_property
    def _titles(self) -> str | None:
        """The identifier to know a row by: a name sooner than a number, and its picture's last."""

        def digits(name: str) -> float:
            text = "".join(map(str, self.frame[name].iloc[:SAMPLED]))
            return round(sum(map(str.isdigit, text)) / max(len(text), 1), 1)

        return min(self.identifiers, key=lambda n: (n == self.image, digits(n)), default=None)

    def cell(self, item: Any, name: str) -> str:
        return str(self.frame[name].iloc[self._places[item] if self.are_columns else item])

    def title(self, item: Any) -> str:
        if self.are_columns:
            return str(item)
        name = self._titles
        if name is None or not (value := self.cell(item, name)):
            return f"row {item + 1}"
        return value if any(map(str.isalpha, value)) else f"{name} {value}"

    def mention(self, item: Any) -> str:
        """Enough to know the item by, once its card is gone."""
        text = "" if self.are_columns else " ".join(self.text(item).split())
        return f"{self.title(item)} “{shortened(text, 40)}”" if text else self.title(item)

    def cells(self, item: Any) -> list[tuple[str, str]]:
        return [(name, self.cell(item, name)) for name in self.shown]

    def text(self, item: Any) -> str:
        return " ".join(self.cell(item, name) for name in self.shown if name in self.texts)

    def items(self, values: Sequence[str], column: str | None) -> list[Any]:
        """The items with these values of an identifier column, or with these numbers."""
        if self.are_columns:
            names = {fold_answer(name): name for name in self._places}
            if absent := [value for value in values if fold_answer(value) not in names]:
                raise InputError(
                    f"--known names {quote_list(absent)}, which the tree does not have. It has "
                    f"{quote_list(self._places, 12)}."
                )
            return [
                value if value in self._places else names[fold_answer(value)] for value in values
            ]
        own = range(1, len(self.frame) + 1) if column is None else self.frame[column]
        places: dict[str, list[int]] = {}
        for place, value in enumerate(own):
            places.setdefault(label_of(value), []).append(place)
        found = [places.get(label_of(value), []) for value in values]
        for value, rows in zip(values, found, strict=True):
            if len(rows) != 1:
                raise InputError(
                    f"--known names {column or 'row'} {value!r}, which matches {len(rows)} rows of "
                    "the table. It must match exactly one."
                )
        return [rows[0] for rows in found]


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def digest_of(path: Path) -> str | None:
    """None for a pipe, which can be read only once."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
