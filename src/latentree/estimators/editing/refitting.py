"""Refit a changed tree to a model's rows, and make a model of it with a true record."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.lineage import Lineage, trace
from latentree.analysis.moments import with_binned_moments
from latentree.analysis.sample import Sample, absent_weights
from latentree.analysis.themes import are_branches, node_themes
from latentree.data.codebook.weighting import Weights
from latentree.errors import InputError, collect_notices
from latentree.estimators.direct import named_pairs
from latentree.estimators.editing.account import lost_names, repairs, resizing
from latentree.estimators.editing.requests import Request, plan_edit
from latentree.estimators.fitting.cautions import (
    warn_if_unfinished,
    warn_if_unidentified,
    warn_of_floors,
)
from latentree.estimators.fitting.trees import SHAPE_ADVICE, SMOOTHING, log_entry
from latentree.estimators.gaps import (
    report_gaps_in_classes,
    report_lent,
    report_separate_trees,
)
from latentree.estimators.predictors import Predicted, is_identified_by_predictors, with_predictors
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.em import Fit, lift_tables
from latentree.model.lending import lend_tables
from latentree.model.measured import rows_of
from latentree.model.model import BY_HAND, LoggedStep, Model, Record, bic
from latentree.model.rows import Rows
from latentree.model.standard_form import smooth_tables
from latentree.model.storage import document_of, model_from_document
from latentree.model.tree import Tree
from latentree.runtime.threads import one_thread
from latentree.search.by_hand import Change, Editor, search_from
from latentree.search.context import Context
from latentree.search.gaps.blocks import answered_together
from latentree.search.leaves.fitted import with_families_of
from latentree.search.regression import fit_any_classes, fit_with_predictors
from latentree.search.run import Run
from latentree.search.settings import LEVELS
from latentree.version import __version__

# Predictors can show classes that the answers alone do not, so those get random starts as well:
# as many as these cells, times the classes, allow.
CLASS_WORK, MAX_CLASS_STARTS = 1e6, 20
MIN_GAIN = 0.2  # in BIC. With less, a search has found only the model that it began from


class Outcome(NamedTuple):
    model: Model
    done: str
    notes: tuple[str, ...]  # what else changed
    cost: float  # the rise in BIC, on these rows


class Refitter:
    """A model, and the rows on which its changes are fitted and judged."""

    def __init__(self, model: Model, frame: pd.DataFrame, weights: Weights) -> None:
        if weights.cells is None and model.record and model.record.weight_kind:
            raise absent_weights(model)
        self._given, self._kind = model, weights.kind
        self.model = model = _as_saved(model)
        self._sample = sample = Sample(model, frame, weights)
        if sample.rows.total < 1.999:
            raise InputError("A refit needs at least two rows. Give those that were fitted.")
        self._effect, self._rows = sample.design_effect, sample.effective_rows.merge()
        self._plain = self._rows.without_predictors().merge() if model.predictors else self._rows

    def edit(self, request: Request, run: Run) -> Outcome:
        model, plan = self.model, plan_edit(self.model, request, self._sample.rows.total)

        def job(context: Context) -> tuple[Change, Fit]:
            editor = Editor(model.tree, replace(context, rows=self._plain), model.is_classes)
            change = plan.change(editor)
            fit = self._with_predictors(context, editor.fit(change))
            if model.predictors and model.is_classes and plan.resized and change.touched:
                fit = max(fit, _fresh_classes(context, fit.tree), key=lambda own: own.rank)
            return change, fit

        with one_thread():
            record = self._record(run)
            (change, fit), cut_short = run.supervise(self._rows, job)
            origins = {node: node for node in fit.tree.latents if node != change.added}
            new, lineage = self._model(fit, origins, record, cut_short, "The refit")
        notes = [*repairs(model, change.starts[0], fit.tree), *self._losses(new, lineage)]
        if plan.resized in lineage.heirs:
            old = model.latents[plan.resized - len(model.columns)]
            notes[:0] = resizing(model, old, lineage.heirs[plan.resized], plan.merged)
        if change.added is not None and len(new.latents) == len(lineage.heirs):
            raise InputError("A latent over these would not be identified. Choose more of them.")
        cost = new.bic - record.steps[-1].bic
        return Outcome(_logged(new, BY_HAND, plan.done), plan.done, tuple(notes), cost)

    def search(self, run: Run) -> Outcome:
        """Where it finds nothing better, its outcome has the model itself."""
        model, given = self.model, self.model.record
        method = given.method if given and given.method in ("rl", "dc") else "rl"
        run = replace(run, effort=given.effort) if given and given.effort in LEVELS else run

        with one_thread():
            record = replace(self._record(run), method=method, effort=run.effort)
            found, cut_short = run.supervise(
                self._plain, lambda own: search_from(model.tree, replace(own, method=method))
            )
            fit, steps = found.fit, [log_entry(step, model.columns) for step in found.steps[1:]]
            if model.predictors:  # the steps' BICs are without them, so they would not compare
                fit, stopped = run.supervise(self._rows, partial(self._with_predictors, fit=fit))
                steps, cut_short = [], cut_short or stopped
            before = record.steps[-1].bic
            if fit.bic > before - MIN_GAIN:
                why = " before it was stopped" * bool(cut_short)
                return Outcome(self._given, f"the search found no better model{why}", (), 0.0)
            record = replace(record, steps=(*record.steps, *steps))
            new, lineage = self._model(fit, None, record, cut_short, "The search")
        notes = list(self._losses(new, lineage))
        if named_pairs(model):
            notes.append("The search cannot keep direct effects as they were given.")
        done = "searched on from this model"
        new = _logged(new, "search on", "all tables")
        return Outcome(new, done, tuple(notes), new.bic - before)

    def _with_predictors(self, context: Context, fit: Fit) -> Fit:
        """As in a fit, they come after the shape."""
        if not self.model.predictors:
            return fit
        own = replace(context, rows=with_families_of(fit.tree, context.rows))
        return fit_with_predictors(own, lift_tables(fit.tree, own.rows))

    def _log_likelihood(self, tree: Tree) -> float:
        shards = self._rows.shards
        return self._effect * sum(float(Beliefs(tree, own).scores @ own.weights) for own in shards)

    @cached_property
    def _before(self) -> float:
        return self._log_likelihood(self.model.tree)

    def _record(self, run: Run) -> Record:
        """What stays true of any changed model. Its last step has this one's BIC on these rows."""
        model, old, total = self.model, self.model.record, round(self._sample.rows.total, 6)
        record = Record(
            total,
            self._before,
            True,
            run.seed,
            weight_kind=self._kind,
            design_effect=self._effect,
            software=__version__,
            answered=tuple((self._rows.answers * self._effect).round(3).tolist()),
        )
        record = replace(record, **self._sample.design.sizes)  # type: ignore[arg-type]
        if old and np.allclose((old.rows, old.log_likelihood), (total, self._before), 1e-8):
            keys = ["method", "effort", "steps", "table_notices"]
            if not model.is_classes:  # the classes that its search met
                keys += ["best_classes", "best_classes_bic", "class_counts", "brief_classes"]
            kept = {key: getattr(old, key) for key in keys}
            record = replace(record, notices=old.notices[: old.table_notices or 0], **kept)
        score = bic(self._before, model.n_parameters, total, self._effect)
        *earlier, last = record.steps or [LoggedStep("start", "the given model", 0, 0, 0)]
        last = last._replace(bic=score, parameters=model.n_parameters, latents=len(model.latents))
        return replace(record, steps=(*earlier, last))

    def _model(
        self,
        fit: Fit,
        origins: Mapping[int, int] | None,
        record: Record,
        cut_short: str | None,
        subject: str,
    ) -> tuple[Model, Lineage]:
        old, rows = self.model, with_families_of(fit.tree, self._rows)
        is_classes = old.is_classes and len(fit.tree.latents) == 1 and origins is not None
        lent = lend_tables(fit.tree, rows)
        tree = smooth_tables(lent.tree, rows, 0 if is_classes else SMOOTHING)
        lineage = trace(old, tree.with_regression(fit.tree.regression), self._plain, origins)
        tree = lineage.tree
        with collect_notices() as notices:
            warn_if_unfinished(subject, fit.converged, cut_short)
            _caution(replace(old, tree=tree, is_classes=is_classes), rows)
            where = "Some class" if is_classes else "Some state of a latent"
            report_lent(where, lent.columns, rows, old.columns)
        record = replace(
            record,
            log_likelihood=self._log_likelihood(tree),
            converged=fit.converged and not cut_short,
            cut_short=cut_short,
            notices=(*record.notices, *notices),
        )
        model = replace(old.with_tree(tree, lineage.latents, record), is_classes=is_classes)
        if old.predictors:
            predicted = Predicted(old.predictors, old.group, old.columns, rows)
            model = with_predictors(model, predicted, rows)
        if old.themes and not are_branches(tree, old.themes):
            themes = _moved_themes(old, lineage)
            model = replace(model, themes=themes, theme_names=old.theme_names if themes else ())
        if any(own.measure and n not in tree.lead for n, own in enumerate(old.columns)):
            model = with_binned_moments(model, model.columns, self._numbered)
        return model, lineage

    @cached_property
    def _numbered(self) -> Rows:
        """The rows with all their measurements' numbers, binned or not."""
        model, sample = self.model, self._sample
        codes, numbers = sample.rows.codes[:, sample.pattern_of].T, [*sample.numbers.values()]
        weights, families = sample.counts / self._effect, model.tree.families
        return rows_of(model.columns, families, codes, np.array(numbers).T, weights, undecided=True)

    def _losses(self, new: Model, lineage: Lineage) -> list[str]:
        notes = list(lost_names(self.model, lineage))
        if self.model.themes and not new.themes:
            notes.append("The themes were dropped, since they are no longer branches of the tree.")
        return notes


def _as_saved(model: Model) -> Model:
    """A tree can differ from its file in the last digit, and so lead to another optimum."""
    text = json.dumps(document_of(replace(model, record=None, comparison=None)))
    return replace(model, tree=model_from_document(json.loads(text), "The model").tree)


def _fresh_classes(context: Context, tree: Tree) -> Fit:
    classes = tree.states[tree.root]
    starts = np.clip(CLASS_WORK / (context.rows.codes.size * classes), 1, MAX_CLASS_STARTS)
    return fit_any_classes(context, classes, int(starts)).fit


def _caution(model: Model, rows: Rows) -> None:
    tree, subject = model.tree, "The model" if model.is_classes else "The tree"
    if not (model.predictors and is_identified_by_predictors(tree, rows)):
        advice = "Use fewer classes, or more columns." if model.is_classes else SHAPE_ADVICE
        warn_if_unidentified(subject, tree.with_regression(None), advice)
    warn_of_floors(subject, tree, model.columns)
    if model.is_classes:
        report_gaps_in_classes(tree, rows, model.columns)
    elif len(answered_together(rows)) > 1:
        report_separate_trees(tree, rows, model.columns)


def _moved_themes(old: Model, lineage: Lineage) -> tuple[int, ...]:
    """Each column takes its latent's old theme. None are left if they are then no branches."""
    tree, of_node = lineage.tree, node_themes(old.tree, old.themes)
    by_name = {heir.latent.name: of_node[node] for node, heir in lineage.heirs.items()}
    hosts = (lineage.latents[tree.parent[n] - tree.columns] for n in range(tree.columns))
    themes = tuple(
        by_name.get(host.name, own) if len(host.states) > 1 else own
        for host, own in zip(hosts, old.themes, strict=True)
    )
    return themes if {*themes} == {*old.themes} and are_branches(tree, themes) else ()


def _logged(model: Model, action: str, detail: str) -> Model:
    assert model.record is not None
    step = LoggedStep(action, detail, model.bic, model.n_parameters, len(model.latents))
    return replace(model, record=replace(model.record, steps=(*model.record.steps, step)))
