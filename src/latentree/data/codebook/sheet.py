"""A codebook as a table of text, which people edit in a spreadsheet."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, get_args

import pandas as pd

from latentree.data.cells import MISSING_MARKS, NUMBER, clean_text, fold_answer, label_of
from latentree.data.codebook.book import Codebook, Entry, Scale, Use
from latentree.data.codebook.edits import Row
from latentree.data.formats.grid import cell_text
from latentree.data.formats.options import ReadOptions
from latentree.data.limits import check_names
from latentree.data.names import misspelling_of
from latentree.data.reading import read_text
from latentree.errors import InputError, quote_list
from latentree.runtime.files import PathLike

VERSION = 1
FIELDS = "column", "label", "use", "scale", "order", "missing", "reference", "recode"
FIELDS += "decimal", "separator", "why", "version"  # type: ignore[assignment]
BLANK = "(blank)"  # as an old answer in a rule
AUTO = "(auto)"  # a cell that is decided as if the sheet lacked its field

_SIGNS = {"point": ".", "comma": ",", "semicolon": ";", "bar": "|", "space": " ", "line": "\n"}
_READ_AS_BLANK = MISSING_MARKS | {
    "N/A",
    "n/a",
    "None",
    "null",
}  # by pandas and R, unless a bar follows
_CHOICES = {"use": get_args(Use), "scale": get_args(Scale), "decimal": ("", ".", ",")}


def as_sheet(book: Codebook) -> pd.DataFrame:
    return sheet_of(vars(own) | ({"separator": ""} if own.option else {}) for own in book)


def sheet_of(rows: Iterable[Row]) -> pd.DataFrame:
    """It has the fields that any of the rows has."""
    cells = [
        {field: as_cell(field, row[field]) for field in FIELDS if field in row} for row in rows
    ]
    fields = [field for field in FIELDS[:-1] if not cells or any(field in own for own in cells)]
    filled = [[own.get(field, AUTO) for field in fields] for own in cells]
    # As objects, so that a cell can be set to a number or a list.
    return pd.DataFrame(filled, columns=fields, dtype=object).assign(version=VERSION)


def as_cell(field: str, value: Any) -> str:
    if field in ("decimal", "separator"):
        return next((name for name, sign in _SIGNS.items() if sign == value), str(value))
    if isinstance(value, str):
        return value
    if field == "recode":
        return _join(f"{old or BLANK}={new.replace('=', chr(0xFF1D))}" for old, new in value)
    return _join(value)


def _join(items: Iterable[str]) -> str:
    cell = " | ".join(item.replace("|", "\\|") for item in items)
    return f"{cell} |" if cell in _READ_AS_BLANK else cell


def split_list(cell: Any, answers: Iterable[str]) -> list[str]:
    """Bars separate. So do semicolons or commas, between `answers` or numbers."""
    if not isinstance(cell, str):
        return list(cell)
    parts = [part.replace("\\|", "|").strip() for part in re.split(r"(?<!\\)\|", cell)]
    known = set(map(fold_answer, answers)) if len(parts) == 1 and cell else set()
    if len(parts) == 1 and fold_answer(parts[0]) not in known:
        for separator in (";", ",", " "):
            own = [part.strip() for part in cell.split(separator) if part.strip()]
            if all(NUMBER.fullmatch(part) or fold_answer(part) in known for part in own):
                return own
    return list(filter(None, parts))


def split_rules(cell: Any, answers: Collection[str]) -> dict[str, str]:
    """Read "1,2=low | 3-5=high"."""
    if not isinstance(cell, str):
        return dict(cell)
    rules: dict[str, str] = {}
    if not any("=" in answer for answer in answers):  # a comma or semicolon may end a rule
        cell = re.sub(r"(?<![<>])(=[^=;,|]*)[;,](?=[^|]*=)", r"\1|", cell)
    for rule in split_list(cell, [cell]):
        olds, equals, new = rule.rpartition("=")
        if not equals:
            raise InputError(f"In the codebook, write a rule as 1,2=low, not {rule!r}.")
        for old in split_list(olds.replace("|", "\\|"), answers) or [BLANK]:
            rules["" if old == BLANK else old] = new.strip().replace(chr(0xFF1D), "=")
    return rules


def read_sheet(given: pd.DataFrame | PathLike, encoding: str | None = None) -> dict[str, Row]:
    """Its rows by column. A field that the sheet lacks is left out, and so is an empty use."""
    if isinstance(given, pd.DataFrame):
        sheet = given if "column" in given or given.index.name != "column" else given.reset_index()
    elif isinstance(given, str) or hasattr(given, "__fspath__"):
        sheet = read_text(given, ReadOptions(encoding, header_rows=1)).frame
    else:
        raise InputError("A codebook is a data frame from latentree.codebook, or its file's path.")
    sheet = sheet.rename(columns=lambda field: fold_answer(str(field)))
    check_names(sheet.columns)
    if "column" not in sheet:
        raise InputError("The codebook has no field 'column'.", code="not_a_codebook")
    for field in set(FIELDS) - set(sheet):
        if close := misspelling_of(field, set(sheet.columns) - set(FIELDS)):
            raise InputError(f"The codebook has the field {close!r}. Call it {field!r}.")
    fields = [field for field in FIELDS if field in sheet]
    rows = [_row(record) for record in sheet[fields].astype(object).to_dict("records")]
    rows = [row for row in rows if row["column"]]
    try:
        check_names(row["column"] for row in rows)
    except InputError as error:
        raise error.about("The codebook") from None
    return {row["column"]: row for row in rows}


def _row(record: Mapping[Any, Any]) -> Row:
    row: dict[str, Any] = {field: _cell(value) for field, value in record.items()}
    row = {field: value for field, value in row.items() if value != AUTO or field == "column"}
    if row.pop("version", "") not in ("", str(VERSION)):
        raise InputError(
            f"The codebook has format version {record['version']}, and this latentree reads "
            f"version {VERSION}. Upgrade latentree, or correct that cell."
        )
    for field in row.keys() & {*_CHOICES, "separator"}:
        word = fold_answer(str(row[field]))
        row[field] = _SIGNS.get(word, word)
        if word and row[field] not in _CHOICES.get(field, [row[field]]):
            choices = ("point", "comma") if field == "decimal" else filter(None, _CHOICES[field])
            raise InputError(
                f"In the codebook, the {field} of {row['column']!r} is {word!r}. Make it one of "
                f"{quote_list(choices)}."
            )
    return {field: value for field, value in row.items() if value or field != "use"}


def _cell(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {label_of(old): label_of(new) for old, new in value.items()}
    if not pd.api.types.is_scalar(value):
        return tuple(map(label_of, value))
    return "" if pd.isna(value) else clean_text(cell_text(value))


def as_row(entry: Entry) -> Row:
    """What a stored entry tells a new draft."""
    fields = ["label", "scale", "order", "reference", "recode", "decimal", "why"]
    row = {field: getattr(entry, field) for field in fields if getattr(entry, field)}
    return row | ({"missing": entry.missing} if entry.examined else {})
