"""Turn flags into a table, its weights and the rules for its columns."""

import csv
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from latentree.arrays import Floats
from latentree.cli.console import say
from latentree.errors import InputError
from latentree.files import check_writable
from latentree.fitting import Prepared, prepare
from latentree.tables.coding import Rules, missing_codes
from latentree.tables.columns import find_columns
from latentree.tables.reading import read_table
from latentree.tables.weights import checked_weights, evident_kind
from latentree.tree.model import Model
from latentree.tree.regular import MOST_STATES

Flag = list[str] | None


class Source(NamedTuple):
    path: Path
    encoding: str
    keep_na: bool
    missing: Flag
    weights: str | None = None
    weight_kind: str | None = None

    def read(self) -> pd.DataFrame:
        return read_table(self.path, encoding=self.encoding, keep_na=self.keep_na)


class Choice(NamedTuple):
    columns: Flag
    ignore: Flag
    keep: Flag
    categorical: Flag
    bins: int
    keep_case: bool


def split(text: str) -> list[str]:
    cells = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [cell for cell in cells if cell.strip()]


def named(flag: str, values: Flag, names: Sequence[str]) -> list[str]:
    """A name that holds a comma may stand alone, or in double quotes within a list."""
    wanted = [
        name for value in values or () for name in ([value] if value in names else split(value))
    ]
    return list(dict.fromkeys(find_columns(wanted, names, f"{flag} names")))


def missing_rules(values: Flag, names: Sequence[str]) -> Rules:
    everywhere: list[str] = []
    by_column: dict[object, list[str]] = {}
    for value in values or ():
        if "=" in value:
            name, _, codes = value.rpartition("=")
            for column in named("--missing", [name], names):
                by_column.setdefault(column, []).extend(split(codes))
        else:
            everywhere += split(value)
    return Rules(missing=everywhere, missing_in=by_column)


def weight_column(source: Source, frame: pd.DataFrame) -> list[str]:
    if source.weights is None:
        if source.weight_kind:
            raise InputError("--weight-kind needs --weights, to name the column of weights.")
        return []
    return find_columns([source.weights], list(frame.columns), "--weights names")


def read_weights(source: Source, frame: pd.DataFrame) -> tuple[Floats | None, str]:
    """The weights and their kind. Says which kind it took."""
    names = weight_column(source, frame)
    if not names:
        return None, "frequency"
    weights = checked_weights(frame[names[0]], len(frame))
    kind = source.weight_kind or evident_kind(weights, frame.drop(columns=names))
    if kind is None:
        raise InputError(
            f"The weights in {names[0]!r} are whole numbers that add up to {weights.sum():,.0f}. "
            "If each counts identical respondents, add --weight-kind frequency. If they scale a "
            "sample to a population, add --weight-kind sampling."
        )
    size = weights.sum() if kind == "frequency" else (weights > 0).sum()
    say(f"Taking {names[0]!r} as {kind} weights, so N is {size:,.0f} (see --weight-kind).")
    return weights, kind


def prepared(source: Source, choice: Choice) -> Prepared:
    frame = source.read()
    names = list(frame.columns)
    chosen = named("--columns", choice.columns, names)
    left_out = {*named("--ignore", choice.ignore, names), *weight_column(source, frame)}
    keep, categorical = (
        named("--keep", choice.keep, names),
        named("--categorical", choice.categorical, names),
    )
    wanted = {*(chosen if choice.columns else names), *keep} - left_out
    used = [name for name in names if name in wanted]
    missing = missing_rules(source.missing, names)
    rules = Rules(
        keep=[name for name in chosen + keep if name in wanted],
        categorical=[name for name in categorical if name in wanted],
        bins=choice.bins,
        missing=missing.missing,
        missing_in={name: codes for name, codes in missing.missing_in.items() if name in wanted},
        keep_case=choice.keep_case,
    )
    return prepare(frame[used], *read_weights(source, frame), rules)


def with_missing(model: Model, source: Source, frame: pd.DataFrame) -> Model:
    """The model, with the codes of --missing added to those that it remembers."""
    names = list(frame.columns)
    codes = missing_codes(missing_rules(source.missing, names), names)
    matched = find_columns([c.name for c in model.columns], names, "The model needs the columns")
    columns = tuple(
        dataclasses.replace(column, missing=column.missing + codes[name])
        for column, name in zip(model.columns, matched, strict=True)
    )
    return dataclasses.replace(model, columns=columns)


def class_counts(text: str) -> list[int]:
    """Read "3", "1-6" or "2,4,6-8"."""
    counts: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-:\u2013]\s*([0-9]{1,9})\s*)?", part)
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= low <= high <= MOST_STATES:
            raise InputError(
                f"--classes takes a number or a range such as 1-6, from 1 to {MOST_STATES}, "
                f"not {text!r}."
            )
        counts.update(range(low, high + 1))
    return sorted(counts)


def check_out(out: Path | None, *sources: Path) -> None:
    if out is None:
        return
    check_writable(out)
    if out.is_file() and any(source.exists() and out.samefile(source) for source in sources):
        raise InputError(f"--out would overwrite the input {out}. Choose another name.")
