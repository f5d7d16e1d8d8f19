"""A model together with a table, and everything that an analyst reads off the two."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from latentree.analysis import bootstrap, information
from latentree.analysis.criteria import criteria
from latentree.analysis.curvature import Cells
from latentree.analysis.posteriors import chunks, posterior
from latentree.analysis.precision import MOST_CELLS, Precision, window
from latentree.analysis.residuals import bivariate_residuals
from latentree.analysis.summary import information as edge_bits
from latentree.analysis.summary import strongest_first
from latentree.analysis.three_step import ThreeStep
from latentree.arrays import Floats
from latentree.errors import InputError, listed, notify, several
from latentree.search.classes import class_counts, scan_classes
from latentree.search.context import Run
from latentree.search.effort import LEVELS
from latentree.tables.coding import Rules, missing_codes
from latentree.tables.columns import encode, find_columns
from latentree.tables.weights import as_counts, checked_weights
from latentree.tree.model import ClassCount, Latent, Model, bic
from latentree.tree.rows import Rows, distinct_rows
from latentree.workers import Progress, one_thread

CURVE, LONGEST_CURVE = 12, 30  # columns on an information curve: more where the latent has more
BORROWED = 5  # columns that describe a latent with none of its own
SCAN_CELLS = 2_000_000  # a larger table is not searched for latent classes just for a comparison

Arguments = ParamSpec("Arguments")
Method = Callable[Concatenate["Study", Arguments], pd.DataFrame]
Value = TypeVar("Value")


def _repeatable(method: Method[Arguments]) -> Method[Arguments]:
    @wraps(method)
    def held(self: "Study", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> pd.DataFrame:
        with one_thread():
            return method(self, *args, **kwargs)

    return held


def _stacked(parts: Iterable[dict[str, Any] | pd.DataFrame], columns: str) -> pd.DataFrame:
    frames = [pd.DataFrame(part)[columns.split()] for part in parts]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=columns.split())


class Study:
    """Each method returns a new tidy data frame. `latent` is a name, or None for every latent."""

    def __init__(
        self, model: Model, frame: pd.DataFrame, weights: Any = None, weight_kind: str = "frequency"
    ) -> None:
        if not len(frame):
            raise InputError("The table has no rows to analyse.")
        counts = as_counts(checked_weights(weights, len(frame)), weight_kind)
        self.model, self.weight_kind = model, weight_kind
        self._frame, self._counts = frame[counts > 0], counts[counts > 0]
        distinct, self._which = distinct_rows(encode(self._frame, model.columns))
        states = tuple(len(column.states) for column in model.columns)
        self.rows = Rows(distinct.T.copy(), self._merged(self._counts), states)
        self._sampled = weights is not None and weight_kind == "sampling"
        self._spread = self._counts**2 if self._sampled else self._counts
        self._memo: dict[tuple[str, int], Any] = {}

    def _merged(self, values: Floats) -> Floats:
        return np.bincount(self._which, values).astype(np.float64)

    def _once(self, kind: str, node: int, make: Callable[[], Value]) -> Value:
        if (kind, node) not in self._memo:
            self._memo[kind, node] = make()
        value: Value = self._memo[kind, node]
        return value

    def _latents(self, latent: str | None) -> list[tuple[int, Latent]]:
        model = self.model
        if latent is not None:
            return [(node := model.latent_node(latent), model.latents[node - len(model.columns)])]
        every = list(enumerate(model.latents, len(model.columns)))
        return [(node, own) for node, own in every if len(own.states) > 1 or model.is_classes]

    @cached_property
    def _criteria(self) -> dict[str, float]:
        return criteria(self.model.tree, self.rows)

    @property
    def own_rows(self) -> bool:
        """Whether these are the rows, and weights, that the model was fitted on."""
        record, own = self.model.record, (self.rows.total, self._criteria["log_likelihood"])
        return record is not None and np.allclose((record.rows, record.log_likelihood), own, 1e-8)

    @_repeatable
    def fit(self) -> pd.DataFrame:
        """One row of fit statistics."""
        return pd.DataFrame([self._criteria])

    @_repeatable
    def classes(self) -> pd.DataFrame:
        """The best latent class models found for the same rows, by their number of classes."""
        table = pd.DataFrame(list(self._class_counts), columns=ClassCount._fields)
        fits = [bic(*own[1:], self.rows.total) for own in self._class_counts]
        return table.assign(bic=np.array(fits, float))

    @cached_property
    def _class_counts(self) -> tuple[ClassCount, ...]:
        record = self.model.record
        if record is not None and record.class_counts and self.own_rows:
            return record.class_counts
        if self.rows.codes.size > SCAN_CELLS or self.rows.total < 2:
            return ()
        run = Run(record.seed if record else 0)
        return class_counts(run.supervised(self.rows, scan_classes)[0])

    @_repeatable
    def residuals(self) -> pd.DataFrame:
        """How badly the model explains each pair of columns, worst first."""
        effect = self._spread.sum() / self._counts.sum()
        return bivariate_residuals(self.model, self.rows, effect)

    def _precision(self, node: int) -> Precision | None:
        """Of the tables around a latent, with that latent as the root."""
        tree = self.model.tree
        cells = Cells(tree.rerooted(node), window(tree, node)[0])
        if cells.size > MOST_CELLS:
            name = self.model.nodes[node].name
            notify(f"{name!r} has no standard errors: it is past {MOST_CELLS:,} probabilities.")
            return None
        squares = self._merged(self._spread) if self._sampled else None
        precision = Precision(cells, self.rows, squares)
        if not precision.fitted:
            self._once("unfitted", 0, lambda: notify(_UNFITTED))
        return precision

    def _errors(self, node: int) -> dict[int, Floats]:
        """Of the latent's sizes, under its own number, and of its profile on each column."""
        if ("errors", node) not in self._memo:
            precision, tree = self._precision(node), self.model.tree
            for near in window(tree, node)[1]:
                self._memo.setdefault(
                    ("errors", near),
                    {
                        own: precision.errors(near, own) if precision else np.full(1, np.nan)
                        for own in (near, *self._described_by(near))
                    },
                )
        errors: dict[int, Floats] = self._memo["errors", node]
        return errors

    def _pairwise(self, node: int) -> Floats:
        return self._once("bits", node, lambda: information.pairwise_bits(self.model.tree, node))

    def _ranked(self, node: int) -> list[int]:
        ranked: list[int] = np.argsort(-self._pairwise(node).round(6), kind="stable").tolist()
        return ranked

    def _described_by(self, node: int) -> list[int]:
        own = strongest_first(self.model.tree, node)
        return own if own or self.model.tree.states[node] == 1 else self._ranked(node)[:BORROWED]

    @_repeatable
    def sizes(self, latent: str | None = None) -> pd.DataFrame:
        """Each state's share of the population, with its standard error."""
        parts = (
            {
                "latent": name,
                "state": states,
                "size": self.model.tree.marginal(node),
                "se": np.resize(self._errors(node)[node], len(states)),
            }
            for node, (name, states) in self._latents(latent)
        )
        return _stacked(parts, "latent state size se")

    @_repeatable
    def profiles(self, latent: str | None = None) -> pd.DataFrame:
        """Each answer's probability in each state, with its standard error."""
        parts = []
        for node, (name, states) in self._latents(latent):
            tables = information.implied(self.model.tree, node)
            for place in self._described_by(node):
                column, table = self.model.columns[place], tables[place]
                parts.append(
                    {
                        "latent": name,
                        "column": column.name,
                        "answer": np.repeat(np.array(column.states, object), len(states)),
                        "state": states * len(column.states),
                        "probability": table.T.ravel(),
                        "se": np.resize(self._errors(node)[place].T, table.size),
                    }
                )
        return _stacked(parts, "latent column answer state probability se")

    @_repeatable
    def information(self, latent: str | None = None) -> pd.DataFrame:
        """The columns that tell most about a latent, in bits: each alone, and with those before."""
        curves = (self._once("curve", n, partial(self._curve, n)) for n, _ in self._latents(latent))
        return _stacked(curves, "latent column pairwise cumulative coverage")

    def _curve(self, node: int) -> dict[str, Any]:
        tree = self.model.tree
        length = int(np.clip(len(strongest_first(tree, node)), CURVE, LONGEST_CURVE))
        columns = self._ranked(node)[:length]
        cumulative = information.cumulative_bits(tree, node, columns)
        total = cumulative[-1]
        if len(columns) < tree.columns:
            total = max(total, self._once("total", 0, lambda: information.total_bits(tree))[node])
        return {
            "latent": self.model.nodes[node].name,
            "column": [self.model.columns[column].name for column in columns],
            "pairwise": self._pairwise(node)[columns],
            "cumulative": cumulative,
            "coverage": cumulative / total if total > 1e-12 else np.nan,
        }

    @cached_property
    def _confusions(self) -> dict[int, Floats]:
        """For each latent, the weighted posteriors summed by likeliest state."""
        tree = self.model.tree
        sums = {node: np.zeros((tree.states[node],) * 2) for node in tree.latents}
        for part, beliefs in chunks(tree, self.rows):
            for node, total in sums.items():
                own = posterior(beliefs, node)
                assigned = np.eye(len(total))[own.argmax(axis=1)]
                total += (assigned.T * self.rows.weights[part]) @ own
        return sums

    @_repeatable
    def assignment(self, latent: str | None = None) -> pd.DataFrame:
        """The mean probability of each state, among the rows assigned to each."""
        parts = []
        for node, (name, states) in self._latents(latent):
            sums = self._confusions[node]
            rows = sums.sum(axis=1, keepdims=True)
            parts.append(
                {
                    "latent": name,
                    "assigned": np.repeat(np.array(states, object), len(states)),
                    "state": states * len(states),
                    "probability": (sums / np.where(rows > 0, rows, np.nan)).ravel(),
                    "share": np.repeat(rows / self.rows.total, len(states)),
                }
            )
        return _stacked(parts, "latent assigned state probability share")

    def links(self, latent: str | None = None, neighbour: str | None = None) -> pd.DataFrame:
        """How the states of neighbouring latents go together: by default, along every edge."""
        model, tree = self.model, self.model.tree
        edges = [(tree.parent[node], node) for node in sorted(tree.latents[1:])]
        if latent is not None:
            own = model.latent_node(latent)
            edges = [(own, node) for node in tree.neighbours[own] if node >= tree.columns]
        if neighbour is not None:
            edges = [edge for edge in edges if edge[1] == model.latent_node(neighbour)]
            if not edges:
                raise InputError(f"{latent!r} and {neighbour!r} are not neighbours in the tree.")
        parts = (
            {
                "latent": model.nodes[near].name,
                "neighbour": model.nodes[far].name,
                "state": np.repeat(np.array(model.nodes[near].states, object), tree.states[far]),
                "neighbour_state": model.nodes[far].states * tree.states[near],
                "probability": tree.conditional(near, far).ravel(),
                "bits": edge_bits(tree, far if tree.parent[far] == near else near),
            }
            for near, far in edges
            if min(tree.states[near], tree.states[far]) > 1
        )
        return _stacked(parts, "latent neighbour state neighbour_state probability bits")

    def support(
        self,
        replicates: int = 100,
        *,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        progress: Callable[[Progress], object] | None = None,
        scheduler: Any = None,
    ) -> pd.DataFrame:
        """How often each edge between latents returns when the search runs on resampled rows."""
        tree, nodes, record = self.model.tree, self.model.nodes, self.model.record
        seed = record.seed if record else 0
        run = Run.of(seed, n_jobs, time_limit, progress, scheduler=scheduler)
        method = record.method if record else None
        if record and record.effort in LEVELS:
            run = dataclasses.replace(run, effort=record.effort)
        rows = Rows.merged(self.rows.codes.T, self.rows.weights, self.rows.states)
        found = bootstrap.branch_support(tree, rows, method, replicates, run)
        edges = [(nodes[tree.parent[n]].name, nodes[n].name, *found[n]) for n in sorted(found)]
        return pd.DataFrame(edges, columns=["latent", "neighbour", *bootstrap.Support._fields])

    def _three_step(self, node: int) -> ThreeStep:
        tree = self.model.tree
        own = np.concatenate([posterior(beliefs, node) for _, beliefs in chunks(tree, self.rows)])
        precision = self._precision(node)
        influence = precision.influence(own.argmax(axis=1)) if precision else np.zeros(1)
        return ThreeStep(own, influence, self._which, self._counts, self._spread)

    def _related(
        self, columns: Any, latent: str | None, categorical: Any, missing: Any, tabulate: Any
    ) -> list[pd.DataFrame]:
        from latentree.analysis.relations import variable

        names = list(self._frame.columns)
        wanted = list(dict.fromkeys(find_columns(several(columns), names, "You named")))
        declared = find_columns(several(categorical), names, "The categorical columns include")
        used = find_columns([column.name for column in self.model.columns], names, "")
        if not wanted:
            raise InputError("Name at least one column that was left out of the fit.")
        if inside := [name for name in wanted if name in used]:
            raise InputError(
                f"The model was fitted on {listed(inside)}. The three-step method is for columns "
                "that were left out: fit again without them (--ignore)."
            )
        codes = missing_codes(missing_rules(missing), names)
        variables = [variable(self._frame[name], codes[name], name in declared) for name in wanted]
        tables = []
        for node, own in self._latents(latent):
            try:
                if len(own.states) == 1:
                    raise InputError("It has one state, so nothing can differ by it.")
                method = self._once("three-step", node, partial(self._three_step, node))
                tables += tabulate(method, own, variables)
            except InputError as error:
                if latent is not None or len(self._latents(None)) == 1:
                    raise InputError(f"Cannot relate {own.name!r}. {error}") from None
                notify(f"Left {own.name!r} out. {error}")
        return tables

    @_repeatable
    def outcomes(
        self,
        columns: Any,
        latent: str | None = None,
        *,
        categorical: Any = None,
        missing: Any = None,
    ) -> pd.DataFrame:
        """Each state's mean of a number, or share of each answer, corrected for misassignment."""
        from latentree.analysis.relations import outcome_tables

        tables = self._related(columns, latent, categorical, missing, outcome_tables)
        return _stacked(tables, "latent outcome answer state estimate se low high p")

    @_repeatable
    def covariates(
        self,
        columns: Any,
        latent: str | None = None,
        *,
        categorical: Any = None,
        missing: Any = None,
    ) -> pd.DataFrame:
        """The logistic regression of a latent on these columns, against its first state."""
        from latentree.analysis.relations import covariate_tables

        tables = self._related(columns, latent, categorical, missing, covariate_tables)
        return _stacked(tables, "latent state term coefficient se odds_ratio low high p")


def missing_rules(missing: Any) -> Rules:
    """From a `missing=` argument: codes for every column, or a mapping of them by column."""
    if isinstance(missing, Rules):
        return missing
    if isinstance(missing, Mapping):
        return Rules(missing_in={name: several(codes) for name, codes in missing.items()})
    return Rules(missing=several(missing))


_UNFITTED = (
    "The model is not the best fit to these rows, so its probabilities have no standard errors. "
    "Give the table, weights and missing codes that it was fitted on."
)
