"""Read SPSS and Stata files, with their value labels, question texts and missing codes."""

import codecs
import math
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat

from latentree.data.cells import clean_text, label_of
from latentree.data.codebook.scales import is_continuous
from latentree.data.formats.detection import Format, damaged, refusing_damage
from latentree.data.formats.grid import (
    TEXT,
    Cells,
    Grid,
    Pairs,
    Part,
    Values,
    as_cells,
    widened,
    written,
)
from latentree.data.limits import check_size
from latentree.errors import InputError, notify, quote_list
from latentree.runtime.files import PathLike

# How questionnaires code a refusal or the like: -1, 77, 88, 98, 999 and so on.
_SPECIAL_CODE = re.compile(r"-[0-9]+|9+[4-9]|7{2,}|8{2,}")
NEAR = 0.1  # of a measurement's range: a labelled code further out is not on its scale
_TRIAL = (
    "import sys, pyreadstat; "
    "pyreadstat.read_sav(sys.argv[1], metadataonly=True, user_missing=True, output_format='dict')"
)

_NOTICES = {
    "missing": "Read the codes that the file declares as missing as missing cells, in {}.",
    "shared": "Codes that have the same label were read as one answer in {}.",
    "anchors": "Labelled values among the measurements were read as numbers in {}. If one stands "
    "for no answer, name it in --missing (missing= in Python).",
}
Events = dict[str, list[str]]


def read_labelled(path: PathLike, kind: Format, encoding: str) -> Grid:
    frame, meta = _load(path, kind, encoding)
    events: Events = defaultdict(list)
    present = np.zeros(len(frame), bool)
    header, columns, aliases = list(frame.columns), [], {}
    for place, name in enumerate(header):
        which, found = pd.factorize(frame.iloc[:, place])
        codes = found.tolist()
        present |= np.array([*(code != "" for code in codes), False])[which]
        absent = [_is_missing(code, name, meta) for code in codes]
        if any(absent):
            events["missing"].append(name)
        codes = [None if gone or c == "" else c for c, gone in zip(codes, absent, strict=True)]
        labels = {
            code: clean_text(label)
            for code, label in meta.variable_value_labels.get(name, {}).items()
            if not _is_missing(code, name, meta) and code != "" and label.strip(" .-_")
        }
        if meta.readstat_variable_types[name] == "float":
            codes = _single_precision(codes)
        column, aliases[place] = _column(name, which, codes, labels, events)
        columns.append(column)
    for event, message in _NOTICES.items():
        if events[event]:
            notify(message.format(quote_list(events[event], 12)))
    questions = {place: text or "" for place, text in enumerate(meta.column_labels)}
    return Grid(header, columns, None, questions, aliases, present)


def _load(path: PathLike, kind: Format, encoding: str) -> tuple[pd.DataFrame, Any]:
    read = getattr(pyreadstat, f"read_{kind.name.lower()}")
    options: dict[str, Any] = {} if kind is Format.POR else {"user_missing": True}
    try:  # these files name their encoding, so only another choice than the default overrules it
        if (name := codecs.lookup(encoding).name) != "utf-8" and kind is not Format.POR:
            options["encoding"] = name
    except LookupError as error:
        raise InputError(f"Unknown text encoding {encoding!r}. Try utf-8 or cp1252.") from error
    if kind is Format.SAV and _crashes_reader(path):
        raise damaged(kind, "its list of variables cannot be read")
    with refusing_damage(kind):
        try:
            declared = read(Path(path), metadataonly=True, **options)[1]
            check_size(declared.number_rows or 0, declared.number_columns)
            frame, meta = read(Path(path), **options)
            # Dates no longer compare with their missing codes, so the library applies those.
            if dated := [n for n in meta.missing_ranges if _holds_dates(frame[n], meta)]:
                options["user_missing"] = False
                frame[dated] = read(Path(path), usecols=dated, **options)[0][dated]
        except (pyreadstat.ReadstatError, UnicodeError) as error:
            if not re.search("encod|character set|codec", str(error)):
                raise
            raise InputError(
                f"its text cannot be decoded ({error}). Name its encoding with --encoding "
                "(encoding= in Python), such as cp1252."
            ) from error
    check_size(*frame.shape)
    if not all(isinstance(name, str) for name in frame.columns):
        raise damaged(kind, "a variable has no name")
    if len(frame) < (declared.number_rows or 0):
        raise damaged(kind, f"it has {len(frame):,} of its {declared.number_rows:,} rows")
    return frame, meta


def _crashes_reader(path: PathLike) -> bool:
    """A damaged list of variables can end the process that reads it, so another one goes first."""
    command = [sys.executable, "-P", "-c", _TRIAL, str(path)]
    trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return trial.returncode not in (0, 1)  # 1 is an exception, which the real reading explains


def _holds_dates(column: pd.Series, meta: Any) -> bool:
    return column.dtype.kind in "MO" and meta.readstat_variable_types[column.name] != "string"


def _is_missing(code: Any, name: str, meta: Any) -> bool:
    """SPSS declares values and ranges. Stata has .a to .z, which arrive as letters."""
    if isinstance(code, str) and meta.readstat_variable_types[name] != "string":
        return True
    return isinstance(code, str | int | float) and any(
        isinstance(span["lo"], str) == isinstance(code, str) and span["lo"] <= code <= span["hi"]
        for span in meta.missing_ranges.get(name, ())
    )


def _single_precision(codes: list[Any]) -> list[Any]:
    wide = widened(np.array([code if isinstance(code, float) else 0 for code in codes])).tolist()
    return [new if isinstance(old, float) else old for old, new in zip(codes, wide, strict=True)]


def _column(
    name: str, which: Any, codes: list[Any], labels: dict[Any, str], events: Events
) -> tuple[Values, Pairs]:
    """`which` is each row's place in `codes`, or -1. A code of None is missing too."""
    given = [code for code in codes if code is not None]
    is_numeric = all(isinstance(code, int | float) for code in given)
    if labels.keys().isdisjoint(given):
        if is_numeric:
            return np.array([*codes, None], float)[which], ()
        return as_cells(np.array([*codes, None], object)[which]), ()
    bare = np.array([code for code in given if code not in labels] if is_numeric else [], float)
    if not is_continuous(bare, len(labels)):
        names = {code: labels.get(code) or written(code) for code in sorted({*given, *labels})}
        if max(Counter(names[code] for code in given).values()) > 1:
            events["shared"].append(name)
        places = {text: place for place, text in enumerate(dict.fromkeys(names.values()))}
        lookup = np.array([-1 if code is None else places[names[code]] for code in [*codes, None]])
        answers = pd.Categorical.from_codes(lookup[which], pd.Index(list(places)), ordered=True)
        return answers, _pairs(labels, {})
    anchors = {code: text for code, text in labels.items() if _is_on_scale(code, bare)}
    if not anchors.keys().isdisjoint(given):
        events["anchors"].append(name)
    labels = {code: text for code, text in labels.items() if code not in anchors}
    texts = ["" if code is None else labels.get(code) or written(code) for code in codes]
    return Cells.of(Part(which, pa.array(texts, TEXT))), _pairs(labels, anchors)


def _is_on_scale(code: float, measured: Any) -> bool:
    """Such as 0 for "very cold" on a scale to 100, as against 999 for "refused"."""
    low, high = measured.min(), measured.max()
    if _SPECIAL_CODE.fullmatch(written(code)) and not (code < 0 and low < 0):
        return False
    return math.isfinite(code) and bool(
        low - NEAR * (high - low) <= code <= high + NEAR * (high - low)
    )


def _pairs(labels: Mapping[Any, str], anchors: Mapping[Any, str]) -> Pairs:
    """The name that each value does not go by, with the one that it does."""
    pairs = [(label_of(code), label_of(text)) for code, text in labels.items()]
    pairs += [(label_of(text), label_of(code)) for code, text in anchors.items()]
    pairs = [(other, answer) for other, answer in pairs if other != answer]
    # Where code 1 is labelled "0" and code 2 is labelled "1", only the labels can count.
    clear = {answer for _, answer in pairs}.isdisjoint(dict(pairs))
    return tuple(pairs) if clear else ()
