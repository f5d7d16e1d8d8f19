"""The rows that a model is read against, and what each counts for."""

from typing import Any

import numpy as np
import pandas as pd

from latentree.arrays import Floats
from latentree.data.codebook.weights import as_counts, check_weights
from latentree.data.coding import encode
from latentree.errors import InputError, count_noun, notify
from latentree.model.model import Model
from latentree.model.rows import Rows, distinct_rows


def counts_of(frame: pd.DataFrame, weights: Any, kind: str) -> Floats:
    """What each row counts for in N."""
    if isinstance(weights, str):
        raise InputError(
            f"sample_weight takes a number for each row, not the name of a column. Pass "
            f"frame[{weights!r}], and leave that column out of the table that is fitted."
        )
    return as_counts(check_weights(weights, len(frame)), kind)


def warn_of_fractions(counts: Floats, kind: str) -> None:
    if kind == "frequency" and np.abs(counts - counts.round()).max(initial=0) > 1e-6:
        notify(
            "Some weights are not whole numbers, yet they are taken as counts of rows, so N is "
            f"{counts.sum():,.1f} in BIC and standard errors.",
            code="weights_as_counts",
        )


def has_answers(rows: Rows) -> np.ndarray:
    """Which rows answer at least one column."""
    found = np.zeros(len(rows), bool)
    for codes, states in zip(rows.codes, rows.states, strict=True):
        found |= codes < states
        if found.all():
            break
    return found


def warn_of_blanks(blanks: int) -> None:
    if blanks:
        notify(
            f"In {count_noun(blanks, 'row')}, none of the model's columns is answered. Such rows "
            "count in N, but not in entropy, assignment, covariates or outcomes.",
            code="blank_rows",
        )


class Sample:
    """A table's rows of positive weight. `pattern_of` gives each one's place in `rows`."""

    def __init__(self, model: Model, frame: pd.DataFrame, weights: Any, weight_kind: str) -> None:
        if not len(frame):
            raise InputError("The table has no rows to analyse.")
        if weights is None and model.record and model.record.weight_kind:
            notify(
                "The model was fitted with weights, but these rows have none.",
                code="weights_absent",
            )
        counts = counts_of(frame, weights, weight_kind)
        warn_of_fractions(counts, weight_kind)
        self.frame, self.counts = frame[counts > 0], counts[counts > 0]
        distinct, self.pattern_of = distinct_rows(encode(self.frame, model.columns))
        states = tuple(len(column.states) for column in model.columns)
        self.rows = Rows(distinct.T.copy(), self.by_pattern(self.counts), states)
        self.sampled = weights is not None and weight_kind == "sampling"
        # What a row's squared term counts for in a variance, and how many respondents it is.
        self.variance_weights = self.counts**2 if self.sampled else self.counts
        self.respondents = np.ones(len(self.counts)) if self.sampled else self.counts
        self.has_answers = has_answers(self.rows)  # by distinct row
        warn_of_blanks(int((~self.has_answers[self.pattern_of]).sum()))

    def by_pattern(self, values: Floats) -> Floats:
        """Summed by distinct row."""
        return np.bincount(self.pattern_of, values).astype(np.float64)
