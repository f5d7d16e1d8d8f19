"""Code a table for a fit, with its weights, design, predictors and shape."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.goodness import Respondents
from latentree.analysis.uncertainty.design_effect import mean_design_effect
from latentree.data.codebook.book import Codebook
from latentree.data.codebook.drafting import draft, weight_column
from latentree.data.codebook.edits import Edits
from latentree.data.codebook.sampling import read_design
from latentree.data.codebook.weighting import Weights, report_blanks
from latentree.data.columns import Column
from latentree.data.design import Design
from latentree.data.learning import learn_columns
from latentree.data.limits import MAX_CATEGORIES
from latentree.data.table import Table
from latentree.data.weights import as_counts
from latentree.errors import (
    InputError,
    collect_notices,
    count_noun,
    whole_number,
)
from latentree.estimators.direct import direct_pairs
from latentree.estimators.families import Profile, first_families
from latentree.estimators.predictors import (
    Predicted,
    PredictorColumns,
)
from latentree.estimators.shapes import (
    Skeleton,
    report_left_out,
    shape_for,
    skeleton_of,
)
from latentree.model.measured import rows_of
from latentree.model.model import Record
from latentree.model.rows import Rows, has_answers
from latentree.search.leaves.direct import Pairs
from latentree.search.run import Run
from latentree.version import __version__


class Prepared(NamedTuple):
    """A table coded for a fit, with what the model's record will say of it."""

    columns: tuple[Column, ...]
    rows: Rows  # the effective ones: their weights are divided by the design effect
    weight_kind: str | None = None  # None where there are no weights
    settings: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    codebook: Codebook = Codebook()
    design: Design = Design(np.ones(0))  # of the table's rows that have answers and weight
    design_effect: float = 1.0
    respondents: Respondents | None = None  # under a design
    direct: Pairs = ()  # of columns, with direct effects
    skeleton: Skeleton | None = None  # of a tree whose shape is given
    predicted: Predicted | None = None

    @property
    def total(self) -> float:
        """The rows' number, before the design effect."""
        return self.rows.total * self.design_effect

    def record(self, run: Run, notices: Sequence[str], **fit: Any) -> Record:
        """The log-likelihoods in `fit` are those of the effective rows."""
        effect = self.design_effect
        fit["log_likelihood"] *= effect
        fit["class_counts"] = tuple(
            own._replace(log_likelihood=own.log_likelihood * effect)
            for own in fit.get("class_counts", ())
        )
        fit |= self.design.sizes
        return Record(
            rows=round(self.total, 6),
            design_effect=effect,
            seed=run.seed,
            weight_kind=self.weight_kind,
            settings=self.settings,
            notices=(*self.notices, *notices),
            table_notices=len(self.notices) or None,
            software=__version__,
            answered=tuple((self.rows.answers * effect).round(3).tolist()),
            **fit,
        )


def prepare(
    frame: pd.DataFrame,
    given: Any,
    weight_kind: str | None,
    edits: Edits,
    profile: Profile | None = None,
    shape: Any = None,
) -> Prepared:
    """Draft the frame's codebook, code its columns, and merge its identical rows.

    Weights that are `given` come before any column of them. `profile` is for latent classes, and
    `shape` the text or the path of a tree's, which then chooses the columns.
    """
    if edits.bins is not None:
        whole_number(edits.bins, "The number of bins", 2, MAX_CATEGORIES)
    table = Table.of(frame, is_reread=True)
    column = weight_column(table, edits) if given is None else None
    if len(frame) < 2 and given is None and column is None:
        raise InputError(
            f"The table has {count_noun(len(frame), 'row')}. A model needs at least two."
        )
    weights = Weights.of(frame, table, given, column, weight_kind)
    if given is not None:
        edits = dataclasses.replace(edits, weight=weights.column or "")
    respondents = weights.respondents(len(frame))
    if not respondents.any():
        weights.counts(np.ones(len(frame), bool))  # says what is wrong with them
    with collect_notices() as notices:
        predictors = PredictorColumns(frame, table, edits, respondents)
        respondents = respondents * predictors.is_complete
        edits = dataclasses.replace(edits, ignore=[*edits.ignore, *predictors.names])
        edits = dataclasses.replace(edits, all_normal=profile not in (None, Profile()))
        told, shape = edits, None if shape is None else shape_for(shape, table)
        if shape:
            edits = dataclasses.replace(edits, columns=shape.columns, only_columns=True)
        found = draft(table, edits, respondents)
        found.report()
        table.report_voids()
        rough = (
            respondents if weights.cells is None else as_counts(weights.rough, str(weights.kind))
        )
        rough = rough * predictors.is_complete
        is_sampled = weights.kind == "sampling"
        columns, levels, codes, numbers = learn_columns(found, table, rough, edits.bins, is_sampled)
        answered = has_answers(codes, [len(column.states) for column in columns])
        counts = weights.counts(answered & predictors.is_complete)
        report_blanks(int(np.count_nonzero(respondents * ~answered)))
        skeleton = shape and skeleton_of(shape, columns, found.book, counts.sum())
        if shape:
            report_left_out(shape, table, told, found.book)
        design = read_design(table, found.book, weights, counts)
    if counts.sum() < 1.999:
        raise InputError(
            f"The weights add up to {counts.sum():g} rows, too few to fit.",
            code="weights_as_counts",
        )
    families = first_families(columns, levels, profile)
    rows = rows_of(columns, families, codes, numbers, counts, undecided=True)
    effect = mean_design_effect(design, rows, np.flatnonzero(counts))
    predicted = predictors.of_rows(columns, rows.discount(effect))
    places = np.flatnonzero(counts)
    sampled = (
        None if design.is_simple else Respondents(rows.take(places), design, np.arange(len(places)))
    )
    rows, book = rows.merge().discount(effect), predictors.with_entries(found.stored())
    data = Prepared(columns, rows, weights.kind, (), tuple(notices), book, design, effect)
    data = data._replace(predicted=predicted, respondents=sampled)
    return data._replace(direct=skeleton.pairs, skeleton=skeleton) if skeleton else data


def with_direct(data: Prepared, direct: Any) -> Prepared:
    """With the direct effects that a setting names, if it names any."""
    pairs = direct_pairs(direct, data.columns, data.codebook)
    return data._replace(direct=pairs) if pairs else data
