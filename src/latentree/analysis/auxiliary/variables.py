"""Read the columns that were left out of a fit, as covariates and outcomes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.auxiliary.bch import complete_rows, standardise
from latentree.arrays import Floats
from latentree.data.cells import fold_answer, parse_number
from latentree.data.codebook.rules import FrequencyTable, Rules, missing_codes
from latentree.data.coding import distinct_answers, find_columns, with_aliases
from latentree.data.metadata import aliases_of
from latentree.errors import InputError, as_list, quote_list
from latentree.model.model import Model

MAX_ANSWERS = 50
MAX_TERMS = 200
DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?([-/.])\d\d?\2(\d\d){1,2})([ T]\d\d?:\d\d.*)?")


class Variable(NamedTuple):
    name: str
    answers: tuple[str, ...]  # none for a number
    values: Floats  # [row, answer], or [row, 1]; NaN where the cell is missing
    codes: tuple[str, ...]  # the missing codes that its cells hold


def missing_rules(missing: Any) -> Rules:
    """From a `missing=` argument: codes for every column, or a mapping of them by column."""
    if isinstance(missing, Rules):
        return missing
    if isinstance(missing, Mapping):
        return Rules(missing_in={name: as_list(codes) for name, codes in missing.items()})
    return Rules(missing=as_list(missing))


def variables(
    frame: pd.DataFrame, columns: Any, categorical: Any, missing: Any, model: Model | None = None
) -> list[Variable]:
    """What the model's fit was told of missing codes and categories holds too."""
    names = list(frame.columns)
    wanted = list(dict.fromkeys(find_columns(as_list(columns), names, "You named")))
    if not wanted:
        raise InputError("Name at least one column that was left out of the fit.")
    if model is not None:
        used = find_columns([own.name for own in model.columns], names, "The model needs")
        if inside := [name for name in wanted if name in used]:
            raise InputError(
                f"The model was fitted on {quote_list(inside)}. The three-step method is for "
                "columns that were left out.",
                code="auxiliary_in_model",
                columns=inside,
            )
    declared = set(find_columns(as_list(categorical), names, "The categorical columns include"))
    codes = missing_codes(missing_rules(missing), names)
    if model is not None and (record := model.record):
        for name in wanted:
            key = fold_answer(name)
            own = (code for column, code in record.missing_in if fold_answer(column) == key)
            codes[name] += (*record.missing, *own)
            if key in map(fold_answer, record.categorical):
                declared.add(name)
    return [_variable(frame, name, codes[name], name in declared) for name in wanted]


def _variable(
    frame: pd.DataFrame, name: str, missing: tuple[str, ...], categorical: bool
) -> Variable:
    """Numbers are taken as numbers, unless they are said to be categories."""
    series = frame[name]
    which, labels = distinct_answers(series)
    missing = with_aliases(missing, aliases_of(frame, name, labels))
    absent = {*map(fold_answer, missing)}
    held = tuple(label for label in labels if label and fold_answer(label) in absent)
    found = FrequencyTable(name, which, labels, np.ones(len(series)), missing, Rules())
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    column = found.categories(in_order=declared)
    if len(column.states) < 2:
        raise InputError(f"Column {name!r} has fewer than two different answers. Leave it out.")
    codes = np.array([column.code(label) for label in labels])[which]
    if not (categorical or declared):
        is_time = series.dtype.kind in "mM" or isinstance(series.dtype, pd.PeriodDtype)
        if is_time or all(map(DATE.fullmatch, column.states)):
            raise InputError(f"Column {name!r} holds dates or times.", code="dates", columns=[name])
        if not found.texts:
            numbers = np.array([*map(parse_number, column.states), np.nan])
            return Variable(name, (), numbers[codes, None], held)
        if len(found.numbers) > max(2, len(found.texts)):
            raise InputError(
                f"Column {name!r} has text among its numbers: {quote_list(found.texts)}.",
                code="text_among_numbers",
                columns=[name],
            )
    if len(column.states) > MAX_ANSWERS:
        raise InputError(
            f"Column {name!r} has {len(column.states):,} different answers, and the limit for a "
            f"covariate or outcome is {MAX_ANSWERS}. Merge some of them, or leave it out."
        )
    rows = np.vstack([np.eye(len(column.states)), np.full(len(column.states), np.nan)])
    return Variable(name, column.states, rows[codes], held)


def design_matrix(covariates: Sequence[Variable]) -> tuple[list[str], Floats]:
    """The terms, and their values. A category enters as one term for each answer but its first."""
    terms = ["(intercept)"]
    for name, answers, *_ in covariates:
        terms += [f"{name}: {answer} (against {answers[0]})" for answer in answers[1:]] or [name]
    if len(terms) > MAX_TERMS:
        raise InputError(f"The covariates make more than {MAX_TERMS} terms. Use fewer.")
    design = np.hstack([own.values[:, bool(own.answers) :] for own in covariates])
    standardise(design, complete_rows(design).astype(float))  # refuses terms that are redundant
    return terms, design
