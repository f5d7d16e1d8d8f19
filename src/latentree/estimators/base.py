"""What the estimators do with a model."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from latentree.analysis.sample import weights_for
from latentree.analysis.summary import summary
from latentree.arrays import Floats
from latentree.data.codebook.sheet import as_sheet
from latentree.data.frames import as_frame
from latentree.data.limits import MAX_ROWS, check_size
from latentree.errors import InputError, whole_number
from latentree.estimators.arguments import call_text, seed_of
from latentree.estimators.codebooks import edits_of
from latentree.estimators.editing.methods import Editing
from latentree.estimators.families import Profile
from latentree.estimators.fitted import (
    check_array,
    distribution_of,
    frame_for,
    input_names,
    model_of,
)
from latentree.estimators.fitting.preparation import Prepared, prepare, with_direct
from latentree.estimators.queries import Queries
from latentree.model.exchange import export_model
from latentree.model.model import Model, Record
from latentree.model.naming import rename_latents
from latentree.model.stored_forest import save_distribution
from latentree.runtime.checkpoint import Checkpoint
from latentree.runtime.dask.connection import address_of, is_client
from latentree.runtime.files import PathLike
from latentree.runtime.threads import Progress
from latentree.search.run import Run

if TYPE_CHECKING:
    from latentree.report.forms.form import ShortForm

Kind = TypeVar("Kind", bound="TableEstimator")
UNRECORDED = Record(rows=np.nan, log_likelihood=np.nan, converged=False, seed=0)


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class TableEstimator(Queries, BaseEstimator):  # type: ignore[misc]
    """The settings and methods that all the estimators share."""

    random_state: Any = 0
    n_jobs: int | None = None
    time_limit: float | None = None
    progress: Callable[[Progress], object] | None = None
    weight_kind: str | None = None
    strata: str | None = None
    psu: str | None = None
    codebook: Any = None
    missing: Any = None
    keep: Any = None
    categorical: Any = None
    ordinal: Any = None
    continuous: Any = None
    counts: Any = None
    bins: int | None = None
    keep_case: bool = False
    keep_na: bool = False
    recode: Any = None
    scheduler: Any = None
    checkpoint: PathLike | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to a table. Ctrl-C or the time limit keeps the best model so far, with a notice.

        Parameters
        ----------
        X : data frame, 2-D array or sparse matrix
            Answers, a row for each respondent. Later frames are matched to it by column name, and
            arrays by position.
        y : None
            Ignored.
        sample_weight : array or None
            A number for each row, of the estimator's `weight_kind`. By default, those in the
            codebook's column of weights, if it has one.
        """
        frame = as_frame(check_array(self, X, least=2))
        data, run = prepare_fit(self, frame, sample_weight)
        shared = TableEstimator.__annotations__ | Estimator.__annotations__
        call = call_text(self, run.seed, sample_weight is not None, shared)
        model = self._fit(data._replace(settings=call), run)
        run.finish()
        inputs = () if list(frame) == [own.name for own in model.columns] else tuple(frame.columns)
        by_position = hasattr(X, "tocsc") or not (hasattr(X, "columns") or isinstance(X, dict))
        return self._adopt(dataclasses.replace(model, inputs=inputs, by_position=by_position))

    def _fit(self, data: Prepared, run: Run) -> Model:
        raise NotImplementedError

    def _profile(self) -> Profile | None:
        """None for a tree."""
        return None

    def _adopt(self, model: Model) -> Self:
        inputs = input_names(model)
        self._model = model
        self.n_features_in_ = len(inputs)
        if not model.by_position:
            self.feature_names_in_ = np.array(inputs, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        record = model.record or UNRECORDED
        self.columns_ = [column.name for column in model.columns]
        self.log_likelihood_ = record.log_likelihood
        self.converged_ = record.converged
        self._describe(model, record)
        return self

    def _describe(self, model: Model, record: Record) -> None:
        raise NotImplementedError

    @property
    def codebook_(self) -> pd.DataFrame:
        """The codebook that it was fitted with, and reads new rows by."""
        return as_sheet(distribution_of(self).codebook)

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-likelihood. Missing cells and unseen answers are summed out.

        An answer that a state never gave gets a small probability, so the fitted rows' scores may
        add up to less than `log_likelihood_`. A measurement counts by its density, so scores depend
        on its unit, and cannot be compared with those of a model that has it in `bins`.
        """
        return distribution_of(self).score_rows(frame_for(self, X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the rows with answers, so cross-validation needs no target.

        By default they are weighted by the model's column of weights, if `X` has it.
        """
        model, frame = distribution_of(self), frame_for(self, X)
        rows = model.encode(frame)
        if not rows.answered.any():
            raise InputError("The table has no rows to score: none answers the model's columns.")
        counts = weights_for(model, frame, sample_weight, "sampling").counts(rows.answered)
        return float(np.average(model.scores(rows), weights=counts))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> pd.DataFrame:
        """A data frame of simulated rows. The seed is the estimator's own unless one is given.

        Measurements and counts are numbers, and other columns are categoricals.
        """
        model = distribution_of(self)
        rows = whole_number(n_samples, "The number of rows", 1, MAX_ROWS)
        check_size(rows, len(model.columns))
        seed = seed_of(self.random_state if random_state is None else random_state)
        return pd.concat(model.sample(rows, seed), ignore_index=True)

    def save(self, path: PathLike) -> None:
        """Write a model file, which `latentree.load` and the command read.

        Later versions read it too, whereas a pickle is only for the version that made it.
        """
        save_distribution(distribution_of(self), path)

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


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Estimator(Editing, TransformerMixin, TableEstimator):  # type: ignore[misc]
    """What `LatentTree` and `LatentClasses` share: they have latents to read."""

    predictors: Any = None
    group: str | None = None

    def _adopt(self, model: Model) -> Self:
        self.n_parameters_ = model.n_parameters
        self.bic_ = model.bic
        return super()._adopt(model)

    def transform(self, X: Any) -> Floats:
        """Each row's probability of each state of each latent, as one flat array.

        `get_feature_names_out` names its columns. A latent with one state has none.
        """
        model = model_of(self)
        posteriors = model.posteriors(frame_for(self, X))
        return np.hstack([posteriors[place] for place in model.dividing])

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, and then `predict` for the same rows."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of `transform`'s columns, such as "Y1_2"."""
        latents = [model_of(self).latents[place] for place in model_of(self).dividing]
        return np.array([f"{name}_{state}" for name, states in latents for state in states], object)

    def short_form(
        self,
        X: Any,
        n_columns: int = 6,
        *,
        latent: str | None = None,
        columns: Any = None,
        ignore: Any = None,
        sure: float = 0.95,
        sample_weight: Any = None,
    ) -> "ShortForm":
        """The few questions that best recover a latent, as a `ShortForm`: a typing tool.

        Parameters
        ----------
        X : data frame or array
            Rows that were asked the whole questionnaire, as a rule the fitted ones.
        n_columns : int
            The number of questions, up to 40. The adaptive form may stop sooner.
        latent : str or None
            The latent to recover, if the model has several.
        columns, ignore : list or None
            The only columns that it may ask, and any that it may not.
        sure : float
            The adaptive form stops once a state is this probable.
        sample_weight : array or None
            By default, those in the model's column of weights, if `X` has it.
        """
        from latentree.analysis.forms.plan import plan_form
        from latentree.report.forms.form import ShortForm

        model, frame, seed = model_of(self), frame_for(self, X), seed_of(self.random_state)
        weights, choice = weights_for(model, frame, sample_weight), (columns, ignore)
        return ShortForm(plan_form(model, frame, weights, n_columns, latent, *choice, sure, seed))

    def summary(self) -> str:
        """The model as text, as the command prints it."""
        return summary(model_of(self))

    def export(self, path: PathLike) -> None:
        """Write BIF (.bif), XMLBIF (.xml, .bifxml), Graphviz (.dot) or Newick (.nwk).

        A notice says what the format cannot hold, such as a pouch's covariances.
        """
        export_model(model_of(self), path)

    def rename(
        self,
        latents: Mapping[str, str] | None = None,
        *,
        states: Mapping[str, Sequence[str] | Mapping[str, str]] | None = None,
    ) -> Self:
        """Name latents and their states, in place. Make any `Analysis` afterwards.

        Parameters
        ----------
        latents : dict or None
            New names by old, such as `{"Y1": "Trust"}`.
        states : dict or None
            For a latent, its states' names in order, such as `{"Trust": ["low", "high"]}`, or a
            mapping from their old names.
        """
        return self._adopt(rename_latents(model_of(self), latents, states))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """In a notebook, a fitted model shows its tree."""
        if not self.__sklearn_is_fitted__():
            bundle: dict[str, Any] = super()._repr_mimebundle_(**options)
            return bundle
        from latentree.report.drawing import tree_svg

        return {"text/plain": repr(self), "image/svg+xml": tree_svg(model_of(self))}


def prepare_fit(
    estimator: TableEstimator, frame: pd.DataFrame, weights: Any
) -> tuple[Prepared, Run]:
    """The rows and the run that the estimator's settings ask for."""
    if estimator.checkpoint is not None and estimator.random_state is None:
        raise InputError("A checkpoint needs the same seed each time. Set random_state.")
    run = Run.of(
        seed_of(estimator.random_state),
        estimator.n_jobs,
        estimator.time_limit,
        estimator.progress,
        scheduler=estimator.scheduler,
        checkpoint=None if estimator.checkpoint is None else Checkpoint(estimator.checkpoint),
    )
    edits, profile = edits_of(vars(estimator)), estimator._profile()
    if (shape := vars(estimator).get("shape")) is None and profile is None and not edits.columns:
        run.expect_search(*frame.shape)
    data = prepare(frame, weights, estimator.weight_kind, edits, profile, shape)
    return with_direct(data, vars(estimator).get("direct")), run


def adopt(estimator: Kind, model: Model) -> Kind:
    """Make the estimator a fitted one, of this model."""
    return estimator._adopt(model)
