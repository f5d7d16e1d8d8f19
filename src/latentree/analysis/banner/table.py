"""Each state's shares and means, beside those of all rows.

A cross-table by likeliest state would mislead twice. The columns that did the assigning would
differ by more than they do, even pure noise, and all others by less. So the first get the model's
own estimates, and the others the three-step method's.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.auxiliary.outcomes import Outcome
from latentree.analysis.auxiliary.tables import AuxiliaryTables
from latentree.analysis.auxiliary.variables import Variable, variables
from latentree.analysis.banner.letters import letters, pair_tests, pairs_of, state_letter
from latentree.analysis.information import column_conditionals
from latentree.analysis.marks import levels
from latentree.analysis.moments import answer_values, display_groups
from latentree.analysis.posteriors import chunks, posterior
from latentree.analysis.profiles import StandardErrors, chosen_latents, profile_columns
from latentree.analysis.tidy import down, tidy
from latentree.analysis.uncertainty.intervals import Intervals
from latentree.arrays import Bytes, Floats
from latentree.data.codebook.book import Codebook
from latentree.data.codebook.drafting import selector
from latentree.data.columns import Column
from latentree.data.names import match_columns
from latentree.data.table import Table
from latentree.errors import InputError, as_list, notify

COLUMNS = (
    "latent column answer state letter estimate se low high p total index letters base "
    "weighted_base method"
)
MODEL, THREE_STEP = "model", "three-step"
MIN_TOTAL = 1e-6  # a rarer answer is one that nobody gave, and has no index


class Lines(NamedTuple):
    """Of one column. The arrays are [line, state]."""

    answers: tuple[str, ...]  # empty for the line of a mean
    values: Floats
    errors: Floats
    ends: Sequence[Floats]  # of the 95% intervals
    totals: Floats  # [line]
    p: Floats  # [line, pair]
    bases: Floats  # [respondents or weight, state]
    overall_p: float = np.nan  # there is no test of a column that defines the states


def banner_columns(
    frame: pd.DataFrame,
    columns: Any,
    categorical: Any,
    missing: Any,
    book: Codebook,
    fitted: tuple[Column, ...],
) -> list[int | Variable]:
    """In the order given: the nodes of the model's own columns, and the values of the others."""
    found: list[int | Variable] = []
    if not (wanted := selector(Table.of(frame))(as_list(columns), "You named")):
        raise InputError("Name at least one column for the banner.")
    nodes: dict[str, list[int]] = {}
    for node, column in enumerate(fitted):
        for name in dict.fromkeys((column.name, *book[column.name].sources)):
            nodes.setdefault(name, []).append(node)
    own = {theirs: nodes[name] for name, theirs in match_columns(nodes, wanted).items()}
    for name in wanted:
        if name in own:
            found += [node for node in own[name] if node not in found]
        else:
            found += variables(frame, name, categorical, missing, book, fitted)
    return found


class Banner:
    def __init__(
        self, errors: StandardErrors, intervals: Intervals, auxiliary: AuxiliaryTables
    ) -> None:
        self._errors, self._intervals, self._auxiliary = errors, intervals, auxiliary
        self._model, self._sample = errors.model, errors.sample

    def table(self, given: list[int | Variable] | None, latent: str | None) -> pd.DataFrame:
        """With no columns `given`, each latent has its own."""
        model, parts = self._model, list[tuple[Any, ...]]()
        chosen = dict(chosen_latents(model, latent))
        columns = {node: given or profile_columns(model.tree, node) for node in chosen}
        modelled = {node: self._modelled(node, own) for node, own in columns.items()}
        bases = self._bases(modelled)
        for node, (name, states) in chosen.items():
            tables = column_conditionals(model.tree, node)
            self._errors.include(node, modelled[node])
            for own in columns[node]:
                title = own.name if isinstance(own, Variable) else model.columns[own].name
                if isinstance(own, int) and own in bases[node]:
                    method, found = MODEL, self._from_model(node, own, tables, bases[node][own])
                else:
                    method, found = THREE_STEP, self._from_rows(node, own)
                try:
                    parts += [(name, title, *_cells(states, lines), method) for lines in found]
                except InputError as error:
                    message = f"The banner of {name!r} has no {title!r}. {error.message}"
                    notify(message, code="not_estimable", columns=[title])
        return tidy(COLUMNS, parts)

    def _modelled(self, latent: int, columns: list[Any]) -> list[int]:
        """Those whose answers decide which state a row is assigned to."""
        nodes = [own for own in columns if isinstance(own, int)]
        own = set(profile_columns(self._model.tree, latent))
        if own.issuperset(nodes) or self._auxiliary.first_step(latent).borrows:
            return nodes
        return [node for node in nodes if node in own]

    def _bases(self, columns: dict[int, list[int]]) -> dict[int, dict[int, Floats]]:
        """By latent and column, the respondents and the weight that are expected in each state."""
        tree, rows = self._model.tree, self._sample.rows
        counts = np.array([self._sample.by_pattern(self._sample.respondents), rows.weights])
        sums = {n: np.zeros((2, len(own), tree.states[n])) for n, own in columns.items() if own}
        for part, beliefs in chunks(tree, rows) if sums else ():
            answered = rows.codes[:, part] < np.array(rows.states)[:, None]
            for node, own in sums.items():
                own += answered[columns[node]] @ (counts[:, part, None] * posterior(beliefs, node))
        return {n: {c: sums[n][:, at] for at, c in enumerate(own)} for n, own in columns.items()}

    def _has_shares(self, node: int) -> bool:
        """A measurement or a count has just its mean, unless some of its answers are no numbers."""
        column, above = self._model.columns[node], self._model.tree.parent[node]
        return len(column.states) > len(column.cuts) + 1 or not levels(self._model, above, node)

    def _from_model(self, latent: int, node: int, tables: Any, bases: Floats) -> Iterator[Lines]:
        model, errors, df = self._model, self._errors.of(latent), self._sample.design.df
        correlations = self._errors.correlations[latent][node]
        if self._has_shares(node):
            groups = display_groups(model, node)
            shares = (tables[node] @ groups.membership).T
            se, *ends = self._intervals.shares(latent, shares, errors[node].T, errors[latent])
            p = pair_tests(shares, ends[0], ends[1], correlations[:-1], df)
            totals = shares @ model.tree.marginal(latent)
            yield Lines(groups.labels, shares, se, ends, totals, p, bases)
        if own := levels(model, latent, node):
            means = own.means[None]
            se, *ends = self._intervals.means(latent, means, self._errors.of_means(latent)[node])
            p = pair_tests(means, ends[0], ends[1], correlations[-1:], df)
            yield Lines(("",), means, se, ends, np.array([own.mean]), p, bases)

    def _from_rows(self, latent: int, column: int | Variable) -> Iterator[Lines]:
        sample, steps = self._sample, self._auxiliary.three_step(latent)
        pairs, bases = pairs_of(steps.weights.shape[1]), None
        for own in [column] if isinstance(column, Variable) else self._as_variables(column):
            found = Outcome(steps, own, np.empty((len(sample.counts), 0)))
            counts = np.array([sample.respondents, sample.counts]) * ~np.isnan(own.values[:, 0])
            totals = counts[1] @ np.nan_to_num(own.values) / counts[1].sum()
            p = found.differences(pairs)[4] if pairs else np.empty((len(totals), 0))
            bases = counts @ steps.posterior if bases is None else bases
            figures = found.values.T, found.errors.T, (found.low.T, found.high.T), totals
            yield Lines(own.answers or ("",), *figures, p, bases, found.p if pairs else np.nan)

    @cached_property
    def _codes(self) -> Bytes:
        """[row, column]."""
        return self._model.coder().read(Table.of(self._sample.frame))[0]

    def _as_variables(self, node: int) -> Iterator[Variable]:
        """Another latent's column, as the model reads it."""
        model, codes = self._model, self._codes[:, node]
        name, groups = model.columns[node].name, display_groups(model, node)
        if self._has_shares(node):
            rows = np.vstack([groups.membership, np.full(len(groups.labels), np.nan)])
            yield Variable(name, groups.labels, rows[codes], ())
        values = answer_values(model, node)
        if values is not None and levels(model, model.tree.parent[node], node):
            on_scale = np.append(values, np.nan)[np.minimum(codes, len(values))]
            yield Variable(name, (), self._sample.numbers.get(node, on_scale)[:, None], ())


def _cells(states: tuple[str, ...], lines: Lines) -> tuple[Any, ...]:
    """A mean has an index only where none is negative."""
    answers, values, errors, ends, totals, p, bases, overall_p = lines
    has_index = (totals > (MIN_TOTAL if answers[0] else 0)) & ~(values < 0).any(axis=1)
    index = 100 * values / np.where(has_index, totals, np.nan)[:, None]
    marks = [letters(*line) for line in zip(values, p, strict=True)]
    heads = down(answers), states, [state_letter(state) for state in range(len(states))]
    return *heads, values, errors, *ends, overall_p, totals[:, None], index, marks, *bases
