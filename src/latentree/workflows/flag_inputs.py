"""Turn flags into a table, its weights and the rules for its columns."""

import csv
import dataclasses
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from latentree.arrays import Floats
from latentree.cli.console import say
from latentree.data.codebook.rules import Rules, missing_codes
from latentree.data.codebook.weights import check_weights, evident_kind
from latentree.data.coding import find_columns
from latentree.data.reading import TextTable, read_table, read_text
from latentree.data.streaming import Stream, open_stream
from latentree.errors import InputError, quote_list
from latentree.estimators.fitting import Prepared, prepare
from latentree.model.model import Model
from latentree.runtime.files import check_writable

Flag = list[str] | None


class Source(NamedTuple):
    path: Path
    encoding: str
    keep_na: bool
    missing: Flag
    sheet: str | None
    weights: str | None = None
    weight_kind: str | None = None

    def read(self) -> pd.DataFrame:
        return read_table(self.path, sheet=self.sheet, encoding=self.encoding, keep_na=self.keep_na)

    def text(self, keep_empty: bool = False) -> TextTable:
        return read_text(self.path, self.encoding, keep_empty, self.sheet)

    def stream(self, keep_empty: bool = False) -> AbstractContextManager[Stream]:
        return open_stream(self.path, self.encoding, self.keep_na, keep_empty, self.sheet)


class Table(NamedTuple):
    frame: pd.DataFrame
    weights: Floats | None
    weight_kind: str


class Choice(NamedTuple):
    columns: Flag
    ignore: Flag
    keep: Flag
    categorical: Flag
    bins: int
    keep_case: bool
    recode: Flag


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


def recode_rules(
    values: Flag, names: Sequence[str], used: Sequence[str]
) -> dict[object, dict[object, object]]:
    """Read "1,2=low", or "q1,q2:1,2=low". Double quotes hide a comma, colon or equals sign."""
    rules: dict[object, dict[object, object]] = {}
    for value in values or ():
        rule = re.fullmatch(
            r'(?:((?:"[^"]*"|[^"=:])+):)?((?:"[^"]*"|[^"=])+)=("[^"]*"|[^"=]+)', value
        )
        if rule is None or not split(rule[2]) or not rule[3].strip('" '):
            raise InputError(
                f"--recode takes one rule at a time, such as 1,2=low or q1,q2:1,2=low, not "
                f"{value!r}. Put double quotes around a name that holds a comma, colon or =."
            )
        columns = named("--recode", [rule[1]], names) if rule[1] else []
        if unused := [name for name in columns if name not in used]:
            raise InputError(f"--recode names {quote_list(unused)}, which the model does not use.")
        new = rule[3].strip('" ')
        for column in columns or (None,):
            for old in split(rule[2]):
                if rules.setdefault(column, {}).setdefault(old.strip(), new) != new:
                    raise InputError(f"--recode gives {old!r} two new answers. Keep one.")
    return rules


def weight_column(source: Source, frame: pd.DataFrame | Stream) -> list[str]:
    if source.weights is None:
        if source.weight_kind:
            raise InputError("--weight-kind needs --weights, to name the column of weights.")
        return []
    return find_columns([source.weights], list(frame.columns), "--weights names")


def weighted(source: Source, usual_kind: str | None = None) -> Table:
    """The table with its weights. Says which kind it took."""
    frame = source.read()
    names = weight_column(source, frame)
    if not names:
        return Table(frame, None, "frequency")
    weights = check_weights(frame[names[0]], len(frame))
    kind = weight_kind(source, usual_kind, names[0], [weights], lambda: frame)
    return Table(frame, weights, kind)


def weight_kind(
    source: Source,
    usual_kind: str | None,
    name: str,
    parts: Iterable[Floats],
    table: Callable[[], pd.DataFrame],
) -> str:
    """For the weights in the column `name`, whose `parts` are gone through more than once."""
    kind = (
        source.weight_kind or usual_kind or evident_kind(parts, lambda: table().drop(columns=name))
    )
    total = sum(part.sum() for part in parts)
    if kind is None:
        raise InputError(
            f"The weights in {name!r} are whole numbers that add up to {total:,.0f}. "
            "If each counts identical respondents, add --weight-kind frequency. If they scale a "
            "sample to a population, add --weight-kind sampling."
        )
    size = total if kind == "frequency" else sum((part > 0).sum() for part in parts)
    say(f"Taking {name!r} as {kind} weights, so N is {size:,.0f} (see --weight-kind).")
    return kind


def prepared(
    source: Source, table: Table, choice: Choice, reserved: Sequence[str] = ()
) -> Prepared:
    """`reserved` columns are left out, like those of --ignore."""
    frame = table.frame
    names = list(frame.columns)
    chosen = named("--columns", choice.columns, names)
    left_out = {*named("--ignore", choice.ignore, names), *weight_column(source, frame), *reserved}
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
        recode=recode_rules(choice.recode, names, used),
    )
    return prepare(frame[used], table.weights, table.weight_kind, rules)


def with_missing(model: Model, source: Source, frame: pd.DataFrame | Stream) -> Model:
    """The model, with the codes of --missing added to those that it remembers."""
    names = list(frame.columns)
    codes = missing_codes(missing_rules(source.missing, names), names)
    matched = find_columns([c.name for c in model.columns], names, "The model needs the columns")
    columns = tuple(
        dataclasses.replace(column, missing=column.missing + codes[name])
        for column, name in zip(model.columns, matched, strict=True)
    )
    return dataclasses.replace(model, columns=columns)


def check_out(out: Path | None, *others: Path | None, flag: str = "--out") -> None:
    """Refuse a destination that cannot be written, or that is another of the command's files."""
    if out is None:
        return
    check_writable(out)
    if out.exists() and not out.is_file():
        return
    for other in filter(None, others):
        if (
            out.samefile(other)
            if out.exists() and other.exists()
            else out.resolve() == other.resolve()
        ):
            raise InputError(
                f"{flag} would overwrite the input or output {out}. Choose another name."
            )
