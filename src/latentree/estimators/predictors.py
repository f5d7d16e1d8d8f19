"""Read a fit's predictors and its column of groups, and say what is wrong with their effects."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.auxiliary.bch import complete_rows
from latentree.analysis.auxiliary.variables import (
    Variable,
    design_matrix,
    grouping,
    note_straight_lines,
    variables,
)
from latentree.analysis.regression.estimates import from_centre, is_linked
from latentree.analysis.regression.hypotheses import row_scores
from latentree.analysis.regression.score_test import orthonormal
from latentree.analysis.regression.separation import endless_terms, report_separation
from latentree.analysis.regression.whole import whole_effects
from latentree.analysis.sample import report_incomplete
from latentree.analysis.uncertainty.identification import MAX_PARAMETERS, dimension
from latentree.analysis.uncertainty.observed_information import Cells
from latentree.arrays import Flags, Floats
from latentree.data.codebook.book import Codebook
from latentree.data.codebook.drafting import Draft, draft, selector
from latentree.data.codebook.edits import Edits
from latentree.data.columns import Column
from latentree.data.predictors import Predictor
from latentree.data.table import Table
from latentree.errors import InputError, as_list, collect_notices, count_noun, notify, quote_list
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.conditional import Terms
from latentree.model.inference.em import lift_tables
from latentree.model.leaves.family import Family
from latentree.model.lending import lend_tables
from latentree.model.model import LoggedStep, Model
from latentree.model.rows import Rows
from latentree.model.standard_form import smooth_tables
from latentree.model.tree import Tree
from latentree.search.leaves.candidates import Choice
from latentree.search.leaves.choice import recode
from latentree.search.regression import fit_with_predictors
from latentree.search.run import Run

RANK_ROWS = 20_000  # on which the rank of the scores is found


class Predicted(NamedTuple):
    """A fit's predictors, and its rows with their terms."""

    predictors: tuple[Predictor, ...]
    group: str | None
    columns: tuple[Column, ...]  # as the fit began, and as `rows` hold them
    rows: Rows

    def rows_as(self, columns: tuple[Column, ...], families: Sequence[Family]) -> Rows:
        """As the leaves that were settled on hold them."""
        rows = replace(self.rows, families=tuple(families))
        if columns == self.columns and not rows.measured:
            return rows
        rows = recode(self.rows, self.columns, list(map(Choice, columns, families)))
        return replace(rows, predictors=self.rows.predictors).merge()

    @property
    def digest(self) -> str:
        """By which a checkpoint knows them."""
        rows = self.rows.distinct()[0]
        return hashlib.sha256(rows.predictors.tobytes() + rows.weights.tobytes()).hexdigest()


class PredictorColumns:
    """They are read before the answers, since rows that lack one have no part in the fit."""

    def __init__(
        self, frame: pd.DataFrame, table: Table, edits: Edits, respondents: Floats
    ) -> None:
        select = selector(table)
        names = select(edits.predictors, "The predictors include")
        groups = select(as_list(edits.group), "The column of groups is")
        if len(groups) > 1:
            raise InputError(f"Name one column of groups, not {quote_list(groups)}.")
        self.names = list(dict.fromkeys([*names, *groups]))
        self.is_complete: Flags = np.ones(len(frame), bool)
        self._given: list[Variable] = []
        if not self.names:
            return
        told = replace(edits, columns=self.names, reserved=self.names, ignore=self.names, keep=())
        self._draft: Draft = draft(table, told, respondents)
        book = self._draft.stored()
        for name in self.names:
            if (use := book[name].use) in ("weight", "psu"):
                noun = "weights" if use == "weight" else "clusters"
                raise InputError(
                    f"{name!r} holds the {noun}, so it cannot be a predictor or group."
                )
        if others := [name for name in names if name not in groups]:
            self._given += variables(frame, others, None, None, book, ())
            note_straight_lines(self._given)
        self._given += [grouping(frame, groups, None, book, ())] if groups else []
        self._group = groups[0] if groups else None
        self.is_complete = complete_rows(*(own.values for own in self._given))
        lacking = [own.name for own in self._given if np.isnan(own.values[respondents > 0]).any()]
        report_incomplete(lacking, respondents, self.is_complete, "The fit")

    def with_entries(self, book: Codebook) -> Codebook:
        """With theirs, which hold the missing codes that they were read by."""
        if not self.names:
            return book
        entries = {
            own.column: own for own in self._draft.stored() if own.column in self._draft.needed
        }
        for own in self._given:
            entry = entries[own.name]
            missing = tuple(dict.fromkeys(entry.missing + own.codes))
            why = "It names the groups." if own.name == self._group else "It is a predictor."
            if own.name == self._group and entry.scale != "ordinal":
                entry = replace(entry, scale="nominal")  # in the three-step tables too
            entries[own.name] = replace(entry, missing=missing, why=why)
        return book.with_entries(({own.column: own for own in book} | entries).values())

    def of_rows(self, columns: tuple[Column, ...], rows: Rows) -> Predicted | None:
        """For the table's effective rows, unmerged."""
        if not self.names:
            return None
        covariates, terms = design_matrix(self._given, rows.weights)
        predictors = tuple(
            Predictor(name, answers, reference, self._draft.findings[name].aliases, mean, sd)
            for name, answers, reference, mean, sd in covariates
        )
        rows = replace(rows, predictors=terms.T).take(np.flatnonzero(rows.weights))
        return Predicted(predictors, self._group, columns, rows.merge())


def is_identified_by_predictors(tree: Tree, rows: Rows) -> bool:
    """Whether they determine parameters that the columns alone leave open.

    Then the rows' scores have full rank (Huang and Bandeen-Roche 2004).
    """
    plain = tree.with_regression(None)
    if tree.n_parameters > MAX_PARAMETERS or dimension(plain) >= plain.n_parameters:
        return False
    if len(rows) > RANK_ROWS:
        rows = rows.resample(RANK_ROWS, np.random.default_rng(0))
    scores = row_scores(Cells(tree, tree.latents, rows), rows)[0]
    return orthonormal(scores, rows.weights).shape == scores.shape


def with_predictors(model: Model, predicted: Predicted, rows: Rows) -> Model:
    """A model whose tree was fitted to these rows, with their predictors, and any separation."""
    model = replace(model, predictors=predicted.predictors, group=predicted.group)
    separated, classes = [], count_noun(len(model.latents[0].states), "class")
    with collect_notices() as notices:
        for node, names in endless_terms(model, rows).items():
            latent = f"the {classes}" if model.is_classes else repr(model.nodes[node].name)
            report_separation(latent, names)
            separated += [(node - len(model.columns), name) for name in names]
    record = model.record
    assert record is not None
    record = replace(record, notices=(*record.notices, *notices), separated=tuple(separated))
    return replace(model, record=replace(record, whole_effects=_whole_effects(model, rows)))


def _whole_effects(model: Model, rows: Rows) -> tuple[tuple[int, Any], ...]:
    """For a summary, which has no rows to find them from."""
    tree = model.tree
    assert tree.regression is not None
    if not (linked := [node for node in sorted(tree.regression.slopes) if is_linked(model, node)]):
        return ()
    to_origin = from_centre(tree.regression.centre).T
    return tuple(
        (node - tree.columns, tuple(map(tuple, (own.coefficients @ to_origin).tolist())))
        for node, own in whole_effects(tree, Terms.of(rows), linked).items()
    )


def refit_with_predictors(
    model: Model, predicted: Predicted, run: Run, budget: float, quiet: bool
) -> Model:
    """A tree's shape, fitted again with the predictors on every latent.

    `budget` is for smoothing. Latent classes that were fitted without them are no rivals to it.
    A `quiet` one is only for comparison, and gives no notices.
    """
    rows, record = predicted.rows_as(model.columns, model.tree.families), model.record
    assert record is not None
    start = lift_tables(model.tree, rows)
    fit, cut_short = run.supervise(rows, lambda context: fit_with_predictors(context, start))
    tree = smooth_tables(lend_tables(fit.tree, rows).tree, rows, budget).with_regression(
        fit.tree.regression
    )
    effective = sum(float((Beliefs(tree, own).scores * own.weights).sum()) for own in rows.shards)
    with collect_notices() as notices:
        if (cut_short or not fit.converged) and not (record.cut_short or quiet):
            why = f"was cut short by {cut_short}" if cut_short else "ended before EM converged"
            notify(
                f"The fit of the predictors {why}.",
                code="cut_short" if cut_short else "not_converged",
            )
    record = replace(
        record,
        log_likelihood=effective * record.design_effect,
        converged=record.converged and fit.converged and not cut_short,
        cut_short=record.cut_short or cut_short,
        notices=(*record.notices, *notices),
        best_classes=None,
        best_classes_bic=None,
        class_counts=(),
        brief_classes=False,
    )
    model = replace(model, tree=tree, record=record)
    if record.steps:
        names = ", ".join(own.name for own in predicted.predictors)
        step = LoggedStep("add predictors", names, model.bic, tree.n_parameters, len(tree.latents))
        model = replace(model, record=replace(record, steps=(*record.steps, step)))
    return model if quiet else with_predictors(model, predicted, rows)
