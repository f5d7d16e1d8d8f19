"""Measurement invariance: whether a model's states mean the same in every group.

The models are those of Clogg and Goodman (1984), and the tests of columns follow the purification
that is usual for differential item functioning (Lord 1980).
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from latentree.analysis.auxiliary.bch import complete_rows
from latentree.analysis.auxiliary.variables import Variable
from latentree.analysis.information import column_conditionals
from latentree.analysis.moments import display_groups
from latentree.analysis.posteriors import chunks, posterior
from latentree.analysis.profiles import chosen_latents, profile_columns
from latentree.analysis.regression.copies import answering_groups, with_copies
from latentree.analysis.regression.hypotheses import NEVER, REFIT, Comparison, ScoreTests, refit
from latentree.analysis.sample import Sample, report_incomplete
from latentree.analysis.tidy import tidy
from latentree.arrays import Floats
from latentree.data.predictors import term_spans
from latentree.errors import InputError, notify, quote_list
from latentree.model.inference.circuit import links_of
from latentree.model.inference.conditional import Terms, reorder_states
from latentree.model.inference.em import Fit, Fitter
from latentree.model.model import Model, bic
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.search.classes import SAME_OPTIMUM, independent, random_start

MODELS = "pooled", "sizes free", "everything free"
LEVEL = 0.05
STARTS = 32  # random ones, for the latent classes of one group
MIN_ROWS = 10  # of a group, for each state; with fewer, chi-squared is a poor guide


class _Base(NamedTuple):
    """A fit in which some columns may already differ, against which others are tested."""

    fit: Fit
    rows: Rows
    tests: ScoreTests


class _ColumnTest(NamedTuple):
    comparison: Comparison
    p: float
    gap: float


class Invariance:
    """Every model keeps the shape, the families of leaf and any other predictors."""

    def __init__(self, model: Model, sample: Sample, given: Variable) -> None:
        self._model, self._design_effect = model, sample.design_effect
        known = complete_rows(given.values)
        report_incomplete([given.name], sample.design.respondents, known, "The comparison")
        used, groups = np.unique(given.values[known].argmax(axis=1), return_inverse=True)
        if len(used) < 2:
            raise InputError(f"The rows have only one group in {given.name!r}. A test needs two.")
        self._labels, self._design = [given.answers[n] for n in used], sample.design.domain(known)
        rows = sample.rows.take(sample.pattern_of[known], sample.counts[known])
        spans = zip(model.predictors, term_spans(model.predictors), strict=True)
        others = [rows.predictors[span] for own, span in spans if own.name != given.name]
        dummies = np.eye(len(used))[1:, groups]
        rows = replace(rows, predictors=np.vstack([*others, dummies]))
        self._rows, self._pattern_of = rows.distinct()
        self._others = len(rows.predictors) - len(dummies)
        self._groups = np.empty(len(self._rows), np.int64)
        self._groups[self._pattern_of] = groups
        self._dummies = self._rows.predictors[self._others :]
        self._terms = Terms.of(self._rows)
        if len(self._terms.basis) < len(rows.predictors):
            raise InputError(
                f"The groups in {given.name!r} follow from the model's predictors, or some of "
                "those from them. Fit the model without those predictors.",
                columns=[given.name],
            )
        least = MIN_ROWS * max(len(latent.states) for latent in model.latents)
        sizes = zip(self._labels, np.bincount(groups, self._design.respondents), strict=True)
        if small := [label for label, size in sizes if size < least]:
            notify(
                f"In {given.name!r}, {quote_list(small)} {'has' if len(small) == 1 else 'have'} "
                f"under {least} rows, too few to trust the tests. Merge small groups.",
                code="small_groups",
                columns=[given.name],
            )

    @cached_property
    def _sizes_free(self) -> _Base:
        start = self._model.tree.with_regression(None)
        fit = refit(start, self._rows, self._terms)
        return self._base(fit, self._rows)

    @cached_property
    def _pooled(self) -> _Base:
        rows = replace(self._rows, predictors=self._rows.predictors[: self._others])
        starts = self._model.tree, self._sizes_free.fit.tree
        fits = (refit(start.with_regression(None), rows) for start in starts)
        return self._base(max(fits, key=lambda fit: fit.rank), rows)

    @cached_property
    def _separate(self) -> list[tuple[Fit, Rows]]:
        """Each group's own fit, with its states in the order of the shared one."""
        shared, fits = self._sizes_free.fit.tree, []
        for group in range(len(self._labels)):
            rows = self._rows.take(np.flatnonzero(self._groups == group))
            fit = refit(shared, rows)
            classes = shared.states[shared.root]
            if len(shared.latents) == 1 < classes:
                fitter = Fitter(independent(rows, classes), rows)
                if links_of(fitter.shape) == links_of(shared):
                    rng = np.random.default_rng(group)
                    starts = np.array([random_start(rows, classes, rng) for _ in range(STARTS)])
                    other = refit(fitter.fit(starts, REFIT, NEVER).tree, rows)
                    fit = other if other.rank > (fit.is_sound, fit.score + SAME_OPTIMUM) else fit
            fits.append((replace(fit, tree=_align(fit.tree, shared, rows)), rows))
        return fits

    def _separate_parameters(self) -> int:
        """A group has none for a column that it was not asked, or a term that is constant in it."""
        tree = self._sizes_free.fit.tree.with_regression(None)
        slopes = sum(tree.states[latent] - 1 for latent in tree.latents)
        tables = sum((tree.states[n] - 1) * len(tree.tables[n]) for n in tree.latents)
        total = tree.n_parameters + tables * (len(self._labels) - 1)
        total += sum(slopes * len(Terms.of(rows).basis) for _, rows in self._separate)
        for unit in _column_units(tree):
            copies = len(answering_groups(tree, self._rows, self._groups, unit)) - 1
            total += max(copies, 0) * _unit_parameters(tree, unit)
        return total

    def _base(self, fit: Fit, rows: Rows) -> _Base:
        return _Base(fit, rows, ScoreTests(fit.tree, rows, self._design, self._pattern_of))

    def _test_sizes(self) -> float | None:
        tree = self._pooled.fit.tree
        latents = [node for node in tree.latents if tree.states[node] > 1]
        return self._pooled.tests.of_sizes(latents, self._dummies)

    def fits(self) -> pd.DataFrame:
        shared, total = self._sizes_free, self._rows.total
        fits = np.array([self._pooled.fit.log_likelihood, shared.fit.log_likelihood, 0.0])
        fits[2] = sum(fit.log_likelihood for fit, _ in self._separate)
        sizes = self._pooled.fit.tree.n_parameters, shared.fit.tree.n_parameters
        parameters = np.array([*sizes, self._separate_parameters()])
        first, second = map(Comparison, np.maximum(2 * np.diff(fits), 0), np.diff(parameters))
        tests = (
            (np.nan,) * 3,
            (*first, first.p(self._test_sizes(), self._design)),
            (*second, second.p(shared.tests.by_group(self._dummies, None), self._design)),
        )
        effect = self._design_effect
        parts = [
            (name, fit, size, -2 * fit / effect + 2 * size, bic(fit, size, total, effect))
            for name, fit, size in zip(MODELS, fits, parameters.tolist(), strict=True)
        ]
        rows = ((*part, *test) for part, test in zip(parts, tests, strict=True))
        return tidy("model log_likelihood parameters aic bic chi_squared df p", rows)

    def _free(self, base: _Base, units: Iterable[int]) -> _Base:
        tree, rows = base.fit.tree, base.rows
        for unit in units:
            tree, rows = with_copies(tree, rows, self._groups, unit)
        return base if rows is base.rows else self._base(refit(tree, rows, self._terms), rows)

    def _test_column(self, base: _Base, unit: int) -> _ColumnTest:
        null, fit = base.fit, self._free(base, [unit]).fit
        comparison = Comparison(
            max(2 * (fit.log_likelihood - null.log_likelihood), 0),
            fit.tree.n_parameters - null.tree.n_parameters,
        )
        p = comparison.p(base.tests.by_group(self._dummies, unit), self._design)
        members, gap = null.tree.members(unit), 0.0
        for place, column in enumerate(members):
            copies = [column, *range(null.tree.columns + place, fit.tree.columns, len(members))]
            tables = np.array([fit.tree.tables[copy] for copy in copies])
            tables = tables @ display_groups(self._model, column).membership
            gap = max(gap, float(np.ptp(tables, axis=0).max()))
        return _ColumnTest(comparison, p, gap)

    def _clearest(self, base: _Base, units: list[int]) -> list[int]:
        """Of those that differ, the ones with at least half of the greatest evidence, in -log p."""
        p = {unit: base.tests.by_group(self._dummies, unit) for unit in units}
        known = {n: self._test_column(base, n).p if own is None else own for n, own in p.items()}
        least = min((own for own in known.values() if own >= 0), default=1)
        return [n for n, own in known.items() if own <= min(LEVEL / len(units), least**0.5)]

    @cached_property
    def _column_tests(self) -> dict[int, _ColumnTest]:
        """A column that differs drags others along, so each is tested with all such set free."""
        base, tree, freed = self._sizes_free, self._model.tree, list[int]()
        units = [
            unit
            for unit in _column_units(tree)
            if len(answering_groups(tree, self._rows, self._groups, unit)) > 1
        ]
        while new := self._clearest(base, [unit for unit in units if unit not in freed]):
            base, freed = self._free(base, new), freed + new
        tests = {unit: self._test_column(base, unit) for unit in units if unit not in freed}
        for unit in freed:
            others = self._free(self._sizes_free, (own for own in freed if own != unit))
            tests[unit] = self._test_column(others, unit)
        return tests

    def columns(self) -> pd.DataFrame:
        model, tests = self._model, self._column_tests
        order = sorted(tests, key=lambda n: (np.nan_to_num(tests[n].p, nan=2), n))
        p = np.array([tests[unit].p for unit in order])
        holm = np.minimum(np.maximum.accumulate(p * np.arange(len(p), 0, -1)), 1)
        parts = []
        for unit, adjusted in zip(order, holm.tolist(), strict=True):
            names = [model.columns[node].name for node in model.tree.members(unit)]
            comparison, own, gap = tests[unit]
            latent = model.nodes[model.tree.parent[unit]].name
            parts.append((latent, names, *comparison, own, adjusted, adjusted <= LEVEL, gap))
        return tidy("latent column chi_squared df p adjusted_p differs gap", parts)

    def states(self) -> pd.DataFrame:
        model, parts = self._model, []
        for node, (name, states) in chosen_latents(model, None):
            for label, (fit, rows) in zip(self._labels, self._separate, strict=True):
                tables, sizes = column_conditionals(fit.tree, node), fit.tree.marginal(node)
                for n in profile_columns(model.tree, node):
                    if (rows.codes[n] < rows.states[n]).any():
                        shown = display_groups(model, n)
                        answers = [[answer] for answer in shown.labels]
                        shares = (tables[n] @ shown.membership).T
                        column = model.columns[n].name
                        parts.append((name, label, states, sizes, column, answers, shares))
        return tidy("latent group state size column answer probability", parts)


def _column_units(tree: Tree) -> list[int]:
    return [node for node in range(tree.columns) if tree.unit(node) == node]


def _unit_parameters(tree: Tree, unit: int) -> int:
    states = tree.states[tree.parent[unit]]
    if unit in tree.normals:
        return tree.normals[unit].pouch.parameters(states)
    if unit in tree.joints:
        return tree.joints[unit].parameters(tree.families, states)
    return tree.family(unit).parameters(states, tree.states[unit])


def _align(tree: Tree, shared: Tree, rows: Rows) -> Tree:
    """With each state in the place of the shared state that holds most of the same rows."""
    overlaps: dict[int, Floats] = {n: np.zeros((tree.states[n],) * 2) for n in tree.latents}
    for (part, ours), (_, theirs) in zip(chunks(tree, rows), chunks(shared, rows), strict=True):
        for node, total in overlaps.items():
            total += (posterior(theirs, node).T * rows.weights[part]) @ posterior(ours, node)
    for node, total in overlaps.items():
        tree = reorder_states(
            tree, node, list(scipy.optimize.linear_sum_assignment(total, maximize=True)[1])
        )
    return tree
