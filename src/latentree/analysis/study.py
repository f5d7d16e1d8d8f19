"""A model together with a table, and everything that an analyst reads off the two."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec

import numpy as np
import pandas as pd

from latentree.analysis.auxiliary.tables import Relations, Request
from latentree.analysis.criteria import criteria
from latentree.analysis.profiles import Portraits
from latentree.analysis.residuals import bivariate_residuals
from latentree.analysis.sample import Sample
from latentree.analysis.uncertainty import bootstrap
from latentree.model.model import ClassCount, Model, bic
from latentree.model.rows import Rows
from latentree.runtime.threads import Progress, one_thread
from latentree.search.classes import class_counts, scan_classes
from latentree.search.context import Run
from latentree.search.settings import LEVELS

SCAN_CELLS = 2_000_000  # a larger table is not searched for latent classes just for a comparison

Arguments = ParamSpec("Arguments")
Method = Callable[Concatenate["Study", Arguments], pd.DataFrame]


def _repeatable(method: Method[Arguments]) -> Method[Arguments]:
    @wraps(method)
    def held(self: "Study", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> pd.DataFrame:
        with one_thread():
            return method(self, *args, **kwargs)

    return held


def _stacked(parts: Sequence[dict[str, Any] | pd.DataFrame], columns: str) -> pd.DataFrame:
    """One frame in all, since making one for each part takes longer than the figures do."""
    names = columns.split()
    filled = (
        np.broadcast_arrays(*(np.array(part[name], object) for name in names)) for part in parts
    )
    cells = [np.concatenate(column).tolist() for column in zip(*filled, strict=True)]
    return pd.DataFrame(dict(zip(names, cells, strict=False)), columns=names)


class Study:
    """Each method returns a new tidy data frame. `latent` is a name, or None for every latent."""

    def __init__(
        self, model: Model, frame: pd.DataFrame, weights: Any = None, weight_kind: str = "frequency"
    ) -> None:
        self.model, self._sample = model, Sample(model, frame, weights, weight_kind)
        self.rows, self._portraits = self._sample.rows, Portraits(model, self._sample)

    @cached_property
    def _criteria(self) -> dict[str, float]:
        return criteria(self.model, self.rows)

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
        return class_counts(run.supervise(self.rows, scan_classes)[0])

    @_repeatable
    def residuals(self) -> pd.DataFrame:
        """How badly the model explains each pair of columns, worst first."""
        effect = self._sample.spread.sum() / self._sample.counts.sum()
        return bivariate_residuals(self.model, self.rows, effect)

    @_repeatable
    def sizes(self, latent: str | None = None) -> pd.DataFrame:
        """Each state's share of the population, with its standard error."""
        return _stacked(self._portraits.sizes(latent), "latent state size se")

    @_repeatable
    def profiles(self, latent: str | None = None) -> pd.DataFrame:
        """Each answer's probability in each state, with its standard error."""
        parts = self._portraits.profiles(latent)
        return _stacked(parts, "latent column answer state probability se")

    @_repeatable
    def information(self, latent: str | None = None) -> pd.DataFrame:
        """The columns that tell most about a latent, in bits: each alone, and with those before."""
        parts = self._portraits.information(latent)
        return _stacked(parts, "latent column pairwise cumulative coverage")

    @_repeatable
    def assignment(self, latent: str | None = None) -> pd.DataFrame:
        """The mean probability of each state, among the rows assigned to each."""
        parts = self._portraits.assignment(latent)
        return _stacked(parts, "latent assigned state probability share")

    def links(self, latent: str | None = None, neighbour: str | None = None) -> pd.DataFrame:
        """How the states of neighbouring latents go together: by default, along every edge."""
        parts = self._portraits.links(latent, neighbour)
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
        rows = Rows.from_codes(self.rows.codes.T, self.rows.weights, self.rows.states)
        found = bootstrap.branch_support(tree, rows, method, replicates, run)
        edges = [(nodes[tree.parent[n]].name, nodes[n].name, *found[n]) for n in sorted(found)]
        return pd.DataFrame(edges, columns=["latent", "neighbour", *bootstrap.Support._fields])

    @cached_property
    def _relations(self) -> Relations:
        return Relations(self._portraits)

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
        tables = self._relations.outcomes(Request(columns, latent, categorical, missing))
        return _stacked(tables, "latent outcome answer state estimate se low high p rows")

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
        tables = self._relations.covariates(Request(columns, latent, categorical, missing))
        return _stacked(tables, "latent state term coefficient se odds_ratio low high p rows")
