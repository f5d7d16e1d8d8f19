"""The scikit-learn estimators."""

import copy
import dataclasses
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from latentree import fitting
from latentree.analysis.study import missing_rules
from latentree.analysis.summary import summary
from latentree.arrays import Floats, Ints
from latentree.comparison import compare
from latentree.errors import InputError, checked_seed, several, whole_number
from latentree.files import PathLike
from latentree.search.checkpoint import Checkpoint
from latentree.search.classes import DEFAULT_STARTS
from latentree.search.cluster import address_of, is_client
from latentree.search.context import Run
from latentree.tables.coding import Rules
from latentree.tables.columns import as_frame
from latentree.tables.limits import MOST_ROWS, check_size
from latentree.tree.exchange import export_model, open_model
from latentree.tree.model import LoggedStep, Model, Record
from latentree.tree.naming import renamed
from latentree.tree.storage import save_model
from latentree.workers import Progress

_UNRECORDED = Record(rows=np.nan, log_likelihood=np.nan, converged=False, seed=0)


def _seed(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    return checked_seed(random_state)


def _recoding(recode: Any) -> Mapping[object, Mapping[object, object]]:
    """A mapping of answers stands for every column, and a mapping of those for some."""
    if not isinstance(recode, Mapping | None):
        raise InputError("recode must map answers to new ones, such as {1: 'low', 2: 'low'}.")
    by_column = [isinstance(value, Mapping) for value in (recode or {}).values()]
    if any(by_column) and not all(by_column):
        raise InputError("In recode, map either answers to answers, or columns to such mappings.")
    return (recode or {}) if all(by_column) else {None: recode or {}}


class _Estimator(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """What both estimators do with a model."""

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
        model = self._fit(data, run)
        run.finish()
        inputs = tuple(frame.columns) if frame.shape[1] > len(model.columns) else ()
        by_position = hasattr(X, "tocsc") or not (hasattr(X, "columns") or isinstance(X, dict))
        return self._adopt(dataclasses.replace(model, inputs=inputs, by_position=by_position))

    def _job(self, frame: pd.DataFrame, weights: Any) -> tuple[fitting.Prepared, Run]:
        if self.checkpoint is not None and self.random_state is None:
            raise InputError("A checkpoint needs the same seed each time. Set random_state.")
        run = Run.of(
            _seed(self.random_state),
            self.n_jobs,
            self.time_limit,
            self.progress,
            scheduler=self.scheduler,
            checkpoint=None if self.checkpoint is None else Checkpoint(self.checkpoint),
        )
        rules = dataclasses.replace(
            missing_rules(self.missing),
            keep=several(self.keep),
            categorical=several(self.categorical),
            bins=self.bins,
            keep_case=self.keep_case,
            recode=_recoding(self.recode),
        )
        return fitting.prepare(frame, weights, self.weight_kind, rules), run

    def _fit(self, data: fitting.Prepared, run: Run) -> Model:
        raise NotImplementedError

    def _adopt(self, model: Model) -> Self:
        inputs = list(model.inputs or (column.name for column in model.columns))
        self._model, self._inputs = model, inputs
        self.n_features_in_ = len(inputs)
        if not model.by_position:
            self.feature_names_in_ = np.array(inputs, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        record = model.record or _UNRECORDED
        self.columns_ = [column.name for column in model.columns]
        self.log_likelihood_ = record.log_likelihood
        self.n_parameters_ = model.tree.n_parameters
        self.bic_ = model.bic
        self.converged_ = record.converged
        self._describe(record)
        return self

    def _describe(self, record: Record) -> None:
        raise NotImplementedError

    def _fitted(self) -> Model:
        check_is_fitted(self, "bic_")
        return self._model

    def _frame(self, X: Any) -> pd.DataFrame:
        by_position = self._fitted().by_position and isinstance(X, pd.DataFrame)
        if by_position and X.shape[1] == len(self._inputs) and set(X.columns) != set(self._inputs):
            X = X.set_axis(self._inputs, axis=1)
        return as_frame(X, self._inputs)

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
        rows = whole_number(n_samples, "The number of rows", 1, MOST_ROWS)
        check_size(rows, len(model.columns))
        seed = _seed(self.random_state if random_state is None else random_state)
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
        return self._adopt(renamed(self._fitted(), latents, states))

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


class LatentTree(_Estimator):
    """A latent tree model, learned by EAST search.

    Parameters
    ----------
    method : "rl" or "dc"
        Rank moves by restricted likelihood, or by data completion (quicker, and usually worse).
    effort : "quick", "normal" or "thorough"
        How much work goes into escaping local optima.
    random_state : int, generator or None
        The same data and seed give the same model at any `n_jobs`.
    n_jobs : int or None
        Threads. None and -1 use all cores.
    time_limit : float or None
        Seconds, after which the best model so far is kept.
    progress : callable or None
        Called in the caller's thread with an object that has `message` and `bic`.
    weight_kind : "frequency" or "sampling"
        Whether `sample_weight` counts rows, or is rescaled to add up to their number.
    missing : list, or dict of lists by column
        Answers that stand for no answer, such as [98, 99].
    keep : list of column names
        Use these even if they look like identifiers, free text or constants.
    categorical : list of column names
        Use these with every value as a category, never binned.
    bins : int
        Quantile bins for a numeric column with many values.
    keep_case : bool
        Keep "Yes" and "yes" apart.
    recode : dict, or dict of dicts by column
        New answers for old, such as {1: "low", 2: "low", 4: "high", 5: "high"}.
    scheduler : str, distributed.Client or None
        A dask scheduler's address, or a client. Its workers give the same model as one machine.
    checkpoint : path or None
        A file from which a fit that was killed or cut short goes on. A finished fit removes it.

    Attributes
    ----------
    log_likelihood_, n_parameters_, bic_, converged_
        The fit. BIC is -2 LL + d ln N, and lower is better.
    columns_ : list of str
        The columns that the model uses.
    parents_ : dict
        The name of each node's parent, and None for the root.
    steps_ : DataFrame
        The search's steps, with the BIC after each and its gain.
    classes_bic_ : float
        The BIC of the best latent class model, for comparison.
    """

    def __init__(
        self,
        *,
        method: str = "rl",
        effort: str = "normal",
        random_state: Any = 0,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        progress: Callable[[Progress], object] | None = None,
        weight_kind: str = "frequency",
        missing: Any = None,
        keep: Any = None,
        categorical: Any = None,
        bins: int = Rules.bins,
        keep_case: bool = False,
        recode: Any = None,
        scheduler: Any = None,
        checkpoint: PathLike | None = None,
    ) -> None:
        self.method, self.effort = method, effort
        self.random_state, self.n_jobs = random_state, n_jobs
        self.time_limit, self.progress, self.weight_kind = time_limit, progress, weight_kind
        self.missing, self.keep, self.categorical = missing, keep, categorical
        self.bins, self.keep_case, self.recode = bins, keep_case, recode
        self.scheduler, self.checkpoint = scheduler, checkpoint

    def _fit(self, data: fitting.Prepared, run: Run) -> Model:
        return fitting.fit_tree(data, self.method, dataclasses.replace(run, effort=self.effort))

    def _describe(self, record: Record) -> None:
        names = dict(enumerate(node.name for node in self._model.nodes))
        tree = self._model.tree
        self.parents_ = {names[node]: names.get(tree.parent[node]) for node in tree.order}
        self.classes_bic_ = np.nan if record.best_classes_bic is None else record.best_classes_bic
        self.steps_ = pd.DataFrame(list(record.steps), columns=LoggedStep._fields)
        self.steps_.insert(3, "gain", -self.steps_["bic"].astype(float).diff())

    def predict(self, X: Any) -> pd.DataFrame:
        """Each row's likeliest state of each latent, by name."""
        frame = self._frame(X)
        return pd.DataFrame(self._model.likeliest(self._model.posteriors(frame)), frame.index)

    def predict_proba(self, X: Any) -> pd.DataFrame:
        """Each row's probabilities, in columns (latent, state)."""
        frame = self._frame(X)
        pairs = [(name, state) for name, states in self._model.latents for state in states]
        columns = pd.MultiIndex.from_tuples(pairs, names=["latent", "state"])
        return pd.DataFrame(np.hstack(self._model.posteriors(frame)), frame.index, columns)


class LatentClasses(_Estimator):
    """Latent class analysis. Classes go from largest to smallest.

    Parameters
    ----------
    n_classes : int
    n_starts : int
        Random starts, each run to convergence.
    The others are as for `LatentTree`.

    Attributes
    ----------
    log_likelihood_, n_parameters_, bic_, converged_, columns_
        As for `LatentTree`.
    n_starts_at_best_ : int
        The starts that ended within 0.01 of the best log-likelihood.
    """

    def __init__(
        self,
        n_classes: int = 2,
        *,
        n_starts: int = DEFAULT_STARTS,
        random_state: Any = 0,
        n_jobs: int | None = None,
        time_limit: float | None = None,
        progress: Callable[[Progress], object] | None = None,
        weight_kind: str = "frequency",
        missing: Any = None,
        keep: Any = None,
        categorical: Any = None,
        bins: int = Rules.bins,
        keep_case: bool = False,
        recode: Any = None,
        scheduler: Any = None,
        checkpoint: PathLike | None = None,
    ) -> None:
        self.n_classes, self.n_starts = n_classes, n_starts
        self.random_state, self.n_jobs = random_state, n_jobs
        self.time_limit, self.progress, self.weight_kind = time_limit, progress, weight_kind
        self.missing, self.keep, self.categorical = missing, keep, categorical
        self.bins, self.keep_case, self.recode = bins, keep_case, recode
        self.scheduler, self.checkpoint = scheduler, checkpoint

    def _fit(self, data: fitting.Prepared, run: Run) -> Model:
        return fitting.fit_latent_classes(data, [self.n_classes], self.n_starts, run)[0]

    def _describe(self, record: Record) -> None:
        self.n_starts_at_best_ = record.starts_at_best

    def predict(self, X: Any) -> Ints:
        """Each row's likeliest class, as a column number of `predict_proba`."""
        classes: Ints = self.predict_proba(X).argmax(axis=1)
        return classes

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class."""
        return self._fitted().posteriors(self._frame(X))[0]


def compare_classes(
    X: Any,
    n_classes: Any = range(1, 7),
    *,
    sample_weight: Any = None,
    bootstrap: int | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """The fit table: one row for each number of classes.

    `bootstrap` is a number of replicates, to test each model against one class fewer. The other
    settings are those of `LatentClasses`, which with the same ones gives the same models.
    """
    estimator = LatentClasses(**settings)
    data, run = estimator._job(as_frame(X), sample_weight)
    if not (counts := several(n_classes)):
        raise InputError("Give at least one number of classes, such as range(1, 7).")
    table = compare(data, counts, estimator.n_starts, bootstrap, run)[1]
    run.finish()
    return table


def load(path: PathLike) -> LatentTree | LatentClasses:
    """Read a model file, BIF or XMLBIF, as a fitted estimator of the kind that it holds."""
    return estimator_of(open_model(path))


def estimator_of(model: Model) -> LatentTree | LatentClasses:
    record = model.record or _UNRECORDED
    estimator: LatentTree | LatentClasses
    if model.is_classes:
        classes, starts = len(model.latents[0].states), record.starts or DEFAULT_STARTS
        estimator = LatentClasses(classes, n_starts=starts, random_state=record.seed)
    else:
        estimator = LatentTree(
            method=record.method or "rl", effort=record.effort or "normal", random_state=record.seed
        )
    estimator.weight_kind = record.weight_kind or "frequency"
    return estimator._adopt(model)
