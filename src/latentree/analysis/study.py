"""A model together with a table, and everything that an analyst reads off the two."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from latentree.analysis import information
from latentree.analysis.criteria import criteria
from latentree.analysis.goodness import Respondents
from latentree.analysis.local_dependence import suggest_direct_effect
from latentree.analysis.moments import display_groups, state_moments
from latentree.analysis.posteriors import chunks, informed, posterior
from latentree.analysis.profiles import chosen_latents, profile_columns
from latentree.analysis.ranking import emphasis
from latentree.analysis.relations import Relations
from latentree.analysis.residuals.table import bivariate_residuals
from latentree.analysis.sample import Sample
from latentree.analysis.tidy import down, tidy
from latentree.analysis.topics import outline, topics
from latentree.analysis.uncertainty import bootstrap
from latentree.arrays import Floats
from latentree.data.codebook.weighting import Weights
from latentree.data.design import Design
from latentree.data.labels import Labels
from latentree.data.limits import MAX_PAIRED_COLUMNS
from latentree.data.metadata import QUESTIONS, metadata_of, question_of
from latentree.errors import InputError
from latentree.model.information import edge_information, strongest_first
from latentree.model.model import ClassCount, Model, bic, class_counts
from latentree.runtime.threads import Progress, one_thread
from latentree.search.classes import scan_classes
from latentree.search.run import Run
from latentree.search.settings import LEVELS

SCAN_CELLS = 2_000_000  # a larger table is not searched for latent classes just for a comparison
MIN_CURVE, MAX_CURVE = 12, 30  # columns on an information curve: more where the latent has more


class Study(Relations):
    """Each method returns a new tidy data frame. `latent` is a name, or None for every latent."""

    def __init__(self, model: Model, frame: pd.DataFrame, weights: Weights | None = None) -> None:
        super().__init__(model, Sample(model, frame, weights or Weights()))
        self.rows = self._sample.rows
        known = model.questions
        more = {n: question_of(frame, n) for n in metadata_of(frame, QUESTIONS) if not known.get(n)}
        self.labels = Labels(known | more) if more else model.labels

    @property
    def design(self) -> Design:
        return self._sample.design

    @property
    def design_effect(self) -> float:
        """The mean one, by which information criteria divide the log-likelihood and the rows."""
        return self._sample.design_effect

    @cached_property
    def _criteria(self) -> dict[str, float]:
        respondents = Respondents(self.rows, self.design, self._sample.pattern_of)
        return criteria(self.model, self._sample.effective_rows, self.design_effect, respondents)

    @property
    def own_rows(self) -> bool:
        """Whether these are the rows, and weights, that the model was fitted on."""
        record, own = self.model.record, (self.rows.total, self._criteria["log_likelihood"])
        return record is not None and np.allclose((record.rows, record.log_likelihood), own, 1e-8)

    @one_thread()
    def fit(self) -> pd.DataFrame:
        """One row of the table of `compare_classes`, for this model."""
        return pd.DataFrame([self._criteria])

    @one_thread()
    def classes(self) -> pd.DataFrame:
        """Latent class models of the same rows: `classes`, `log_likelihood`, `parameters`, `bic`.

        They are those that the search met. For other rows or an imported model they are fitted
        anew, up to 2 million cells. So are those that stand beside a single fit of classes.
        """
        table = pd.DataFrame(list(self._class_counts), columns=ClassCount._fields)
        fits = [bic(*own[1:], self.rows.total, self.design_effect) for own in self._class_counts]
        return table.assign(bic=np.array(fits, float))

    @cached_property
    def _class_counts(self) -> tuple[ClassCount, ...]:
        record = self.model.record
        # A search has none if it was cut short, or went block by block.
        has_none = record and record.method and record.best_classes is None
        if record is not None and (record.class_counts or has_none) and self.own_rows:
            return record.class_counts
        if self.model.predictors or self.rows.codes.size > SCAN_CELLS or self.rows.total < 2:
            return ()
        run = Run(record.seed if record else 0)
        found = class_counts(run.supervise(self._sample.effective_rows, scan_classes)[0])
        fits = [n._replace(log_likelihood=n.log_likelihood * self.design_effect) for n in found]
        if self.model.is_classes and self.own_rows:
            figures = self._criteria["log_likelihood"], self.model.n_parameters
            own = ClassCount(len(self.model.latents[0].states), *figures)
            fits = sorted([own, *(fit for fit in fits if fit.classes != own.classes)])
        return tuple(fits)

    def residuals(self) -> pd.DataFrame:
        """Bivariate residuals: `first`, `second`, `chi_squared`, `df`, `residual`, `p`.

        The worst pair comes first. A residual above about 4 deserves a look. `p` tests a direct
        effect between the two, and is 1 where the model has one, or the rows cannot show one.
        In latent classes, a notice suggests one for the worst pair, if that stands out.
        """
        suggest_direct_effect(self.model, self.pair_residuals)
        return self.pair_residuals.copy()

    @cached_property
    @one_thread()
    def pair_residuals(self) -> pd.DataFrame:
        if len(self.model.columns) > MAX_PAIRED_COLUMNS:
            raise InputError(f"Residuals are for models of up to {MAX_PAIRED_COLUMNS:,} columns.")
        sample = self._sample
        return bivariate_residuals(self.model, sample.rows, sample.design, sample.pattern_of)

    @one_thread()
    def sizes(self, latent: str | None = None) -> pd.DataFrame:
        """Each state's share of the population: `latent`, `state`, `size`, `se`, `low`, `high`.

        The last two are the ends of a 95% interval, here and in the next two tables.
        """
        parts = []
        for node, (name, states) in chosen_latents(self.model, latent):
            sizes, errors = self.model.tree.marginal(node), self._errors.of(node)[node]
            parts.append((name, states, sizes, *self._intervals.sizes(sizes, errors)))
        return tidy("latent state size se low high", parts)

    @one_thread()
    def profiles(self, latent: str | None = None) -> pd.DataFrame:
        """Answers in each state: `latent`, `column`, `answer`, `state`, `probability`, `se`.

        It has `low` and `high` too. The columns are the latent's own, or the five most telling if
        it has none. A measurement or a count is given in up to five ranges.
        """
        tree, parts = self.model.tree, []
        for node, (name, states) in chosen_latents(self.model, latent):
            tables, errors = information.column_conditionals(tree, node), self._errors.of(node)
            for n in profile_columns(tree, node):
                column, groups = self.model.columns[n].name, display_groups(self.model, n)
                shares = (tables[n] @ groups.membership).T
                bounds = self._intervals.shares(node, shares, errors[n].T, errors[node])
                parts.append((name, column, down(groups.labels), states, shares, *bounds))
        return tidy("latent column answer state probability se low high", parts)

    @one_thread()
    def means(self, latent: str | None = None) -> pd.DataFrame:
        """Ordered and numeric columns by state: `latent`, `column`, `state`, `mean`, `sd`, `se`.

        The columns are those of `profiles` that have a mean, in their own units. A worded scale
        counts from 1, and answers off it, such as "don't know", are left out. `se` is the mean's,
        as are `low` and `high`.
        """
        model, parts = self.model, []
        for node, (name, states) in chosen_latents(model, latent):
            for n in profile_columns(model.tree, node):
                if moments := state_moments(model, node, n):
                    errors = self._errors.of_means(node)[n]
                    bounds = self._intervals.means(node, moments.means, errors)
                    parts.append((name, model.columns[n].name, states, *moments, *bounds))
        return tidy("latent column state mean sd se low high", parts)

    @one_thread()
    def information(self, latent: str | None = None) -> pd.DataFrame:
        """The information curve: `latent`, `column`, `pairwise`, `cumulative`, `coverage`.

        It gives the bits that a column tells alone, and with those before it, and their share of
        what all columns tell. It has the 12 most telling, or up to 30 if the latent has as many.
        """
        tree, parts = self.model.tree, []
        for node, (name, _) in chosen_latents(self.model, latent):
            length = np.clip(len(strongest_first(tree, node)), MIN_CURVE, MAX_CURVE)
            pairwise = information.ranked_columns(tree, node, emphasis(self.model))
            columns = list(pairwise)[:length]
            cumulative = information.cumulative_bits(tree, node, columns)
            total = max(cumulative[-1], self._total_bits[node] if length < tree.columns else 0)
            names = [self.model.columns[column].name for column in columns]
            coverage = cumulative / total if total > 1e-12 else np.nan
            parts.append((name, names, [pairwise[n] for n in columns], cumulative, coverage))
        return tidy("latent column pairwise cumulative coverage", parts)

    @cached_property
    def _total_bits(self) -> dict[int, float]:
        return information.total_bits(self.model.tree)

    @one_thread()
    def assignment(self, latent: str | None = None) -> pd.DataFrame:
        """The classification table: `latent`, `assigned`, `state`, `probability`, `share`.

        `probability` is the mean posterior of a state, in the `share` of rows that are assigned so.
        """
        parts = []
        for node, (name, states) in chosen_latents(self.model, latent):
            sums = self._confusions[node]
            rows = sums.sum(axis=1, keepdims=True)
            means = sums / np.where(rows > 0, rows, np.nan)
            parts.append((name, down(states), states, means, rows / (rows.sum() or np.nan)))
        return tidy("latent assigned state probability share", parts)

    @cached_property
    def _confusions(self) -> dict[int, Floats]:
        """For each latent, the weighted posteriors, by likeliest state."""
        tree, weights = self.model.tree, self.rows.weights
        sums = {node: np.zeros((tree.states[node],) * 2) for node in tree.latents}
        for part, beliefs in chunks(tree, self.rows):
            asked = informed(tree, beliefs.rows)
            for node, total in sums.items():
                own = posterior(beliefs, node)
                assigned = np.eye(len(total))[own.argmax(axis=1)]
                total += (assigned.T * (weights[part] * asked[node])) @ own
        return sums

    def links(self, latent: str | None = None, neighbour: str | None = None) -> pd.DataFrame:
        """How the states of neighbouring latents go together: by default, along every edge.

        It has `latent`, `neighbour`, `state`, `neighbour_state`, `probability` (given `state`) and
        `bits`.
        """
        model, tree, parts = self.model, self.model.tree, []
        edges = [(tree.parent[node], node) for node in sorted(tree.latents[1:])]
        if latent is not None:
            own = model.latent_node(latent)
            edges = [(own, node) for node in tree.neighbours[own] if node >= tree.columns]
        if neighbour is not None:
            edges = [edge for edge in edges if edge[1] == model.latent_node(neighbour)]
            if not edges:
                raise InputError(f"{latent!r} and {neighbour!r} are not neighbours in the tree.")
        for near, far in edges:
            if min(tree.states[near], tree.states[far]) > 1:
                a, b, table = model.nodes[near], model.nodes[far], tree.conditional(near, far)
                bits = edge_information(tree, far if tree.parent[far] == near else near)
                parts.append((a.name, b.name, down(a.states), b.states, table, bits))
        return tidy("latent neighbour state neighbour_state probability bits", parts)

    def topics(self) -> pd.DataFrame:
        """The latents as a hierarchy of topics: `latent`, `level`, `beneath`, `size`, `words`.

        It is for wide tables, such as words in documents. `size` is the share of rows in the
        topic's `states`, and `beneath` the broader topic that it goes with, unless `level` is 1.
        """
        rows = [
            (own.latent, level, above and above.latent, own.size, own.states, own.title)
            for own, level, above in outline(topics(self.model))
        ]
        return pd.DataFrame(rows, columns=["latent", "level", "beneath", "size", "states", "words"])

    def support(
        self,
        replicates: int = 100,
        *,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        progress: Callable[[Progress], object] | None = None,
        scheduler: Any = None,
    ) -> pd.DataFrame:
        """Bootstrap support: `latent`, `neighbour`, `support`, `transfer`, `replicates`.

        Each replicate repeats the whole search on resampled rows or PSUs, and takes as long as the
        fit. `support` is the share that find the edge's division of the columns. `transfer`
        forgives a few stray columns, and is the better guide on wide tables. The keywords are the
        estimators'.
        """
        tree, nodes, record = self.model.tree, self.model.nodes, self.model.record
        seed = record.seed if record else 0
        run = Run.of(seed, n_jobs, time_limit, progress, scheduler=scheduler)
        method = record.method if record else None
        if record and record.effort in LEVELS:
            run = dataclasses.replace(run, effort=record.effort)
        found = bootstrap.branch_support(tree, self._sample, method, replicates, run)
        edges = [(nodes[tree.parent[n]].name, nodes[n].name, *found[n]) for n in sorted(found)]
        return pd.DataFrame(edges, columns=["latent", "neighbour", *bootstrap.Support._fields])
