"""What both estimators do with a model."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from latentree.analysis.auxiliary.variables import missing_rules
from latentree.analysis.summary import summary
from latentree.arrays import Floats
from latentree.data.coding import as_frame
from latentree.data.limits import MAX_ROWS, check_size
from latentree.errors import InputError, as_list, whole_number
from latentree.estimators import fitting
from latentree.estimators.arguments import call_text, recoding_of, seed_of
from latentree.estimators.fitted import ModelHolder, frame_for, input_names, model_of
from latentree.model.exchange import export_model
from latentree.model.model import Model, Record
from latentree.model.naming import rename_latents
from latentree.model.storage import save_model
from latentree.runtime.checkpoint import Checkpoint
from latentree.runtime.dask.connection import address_of, is_client
from latentree.runtime.files import PathLike
from latentree.runtime.threads import Progress
from latentree.search.context import Run

UNRECORDED = Record(rows=np.nan, log_likelihood=np.nan, converged=False, seed=0)


class Estimator(ModelHolder, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    random_state: Any
    n_jobs: int | None
    time_limit: float | None
    progress: Callable[[Progress], object] | None
    weight_kind: str
    missing: Any
    keep: Any
    categorical: Any
    bins: int
    keep_case: bool
    recode: Any
    scheduler: Any
    checkpoint: PathLike | None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to a data frame or 2-D array of answers. `y` is ignored.

        Ctrl-C or the time limit keeps the best model so far, with a notice.
        """
        frame = as_frame(X)
        data, run = self._job(frame, sample_weight)
        call = call_text(self, run.seed, sample_weight is not None)
        model = self._fit(data._replace(settings=call), run)
        run.finish()
        inputs = tuple(frame.columns) if frame.shape[1] > len(model.columns) else ()
        by_position = hasattr(X, "tocsc") or not (hasattr(X, "columns") or isinstance(X, dict))
        return self._adopt(dataclasses.replace(model, inputs=inputs, by_position=by_position))

    def _job(self, frame: pd.DataFrame, weights: Any) -> tuple[fitting.Prepared, Run]:
        if self.checkpoint is not None and self.random_state is None:
            raise InputError("A checkpoint needs the same seed each time. Set random_state.")
        run = Run.of(
            seed_of(self.random_state),
            self.n_jobs,
            self.time_limit,
            self.progress,
            scheduler=self.scheduler,
            checkpoint=None if self.checkpoint is None else Checkpoint(self.checkpoint),
        )
        rules = dataclasses.replace(
            missing_rules(self.missing),
            keep=as_list(self.keep),
            categorical=as_list(self.categorical),
            bins=self.bins,
            keep_case=self.keep_case,
            recode=recoding_of(self.recode),
        )
        return fitting.prepare(frame, weights, self.weight_kind, rules), run

    def _fit(self, data: fitting.Prepared, run: Run) -> Model:
        raise NotImplementedError

    def _adopt(self, model: Model) -> Self:
        inputs = input_names(model)
        self._model, self._inputs = model, inputs
        self.n_features_in_ = len(inputs)
        if not model.by_position:
            self.feature_names_in_ = np.array(inputs, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        record = model.record or UNRECORDED
        self.columns_ = [column.name for column in model.columns]
        self.log_likelihood_ = record.log_likelihood
        self.n_parameters_ = model.n_parameters
        self.bic_ = model.bic
        self.converged_ = record.converged
        self._describe(record)
        return self

    def _describe(self, record: Record) -> None:
        raise NotImplementedError

    def _fitted(self) -> Model:
        return model_of(self)

    def _frame(self, X: Any) -> pd.DataFrame:
        return frame_for(self, X)

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-likelihood. Missing cells and unseen answers are summed out."""
        return self._fitted().score_rows(self._frame(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        frame = self._frame(X)
        total, rows = fitting.total_log_likelihood(
            self._model, frame, sample_weight, self.weight_kind
        )
        return total / rows

    def transform(self, X: Any) -> Floats:
        """Each row's probability of each state of each latent, as one flat array."""
        return np.hstack(self._fitted().posteriors(self._frame(X)))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of `transform`'s columns, such as "Y1_2"."""
        latents = self._fitted().latents
        return np.array([f"{name}_{state}" for name, states in latents for state in states], object)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> pd.DataFrame:
        """Simulated rows. The seed is the estimator's own unless one is given."""
        model = self._fitted()
        rows = whole_number(n_samples, "The number of rows", 1, MAX_ROWS)
        check_size(rows, len(model.columns))
        seed = seed_of(self.random_state if random_state is None else random_state)
        return pd.concat(model.sample(rows, seed), ignore_index=True)

    def summary(self) -> str:
        """The model as text, as the command prints it."""
        return summary(self._fitted())

    def save(self, path: PathLike) -> None:
        """Write a model file, which `latentree.load` and the command read."""
        save_model(self._fitted(), path)

    def export(self, path: PathLike) -> None:
        """Write BIF (.bif), XMLBIF (.xml), Graphviz (.dot) or Newick (.nwk), by the ending."""
        export_model(self._fitted(), path)

    def rename(
        self,
        latents: Mapping[str, str] | None = None,
        *,
        states: Mapping[str, Sequence[str] | Mapping[str, str]] | None = None,
    ) -> Self:
        """Name latents and their states, in place: `{"Y1": "Trust"}`, `{"Y1": ["low", "high"]}`."""
        return self._adopt(rename_latents(self._fitted(), latents, states))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """In a notebook, a fitted model shows its tree."""
        if not hasattr(self, "_model"):
            bundle: dict[str, Any] = super()._repr_mimebundle_(**options)
            return bundle
        from latentree.report.drawing import tree_svg

        return {"text/plain": repr(self), "image/svg+xml": tree_svg(self._model)}

    def __getstate__(self) -> dict[str, Any]:
        """A dask client cannot be pickled, so its scheduler's address stands for it."""
        state = dict(super().__getstate__())
        if is_client(self.scheduler):
            state["scheduler"] = address_of(self.scheduler)
        return state

    def __sklearn_clone__(self) -> Any:
        """Clones share a dask client."""
        twin = BaseEstimator.__sklearn_clone__(copy.copy(self))
        twin.scheduler = self.scheduler
        return twin

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.sparse = True
        return tags
