"""The estimator of latent classes, and their fit table."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from latentree.arrays import Floats, Ints
from latentree.data.codebook.rules import Rules
from latentree.data.coding import as_frame
from latentree.errors import InputError, as_list
from latentree.estimators import fitting
from latentree.estimators.base import Estimator
from latentree.estimators.comparison import compare
from latentree.model.model import Model, Record
from latentree.runtime.files import PathLike
from latentree.runtime.threads import Progress
from latentree.search.classes import DEFAULT_STARTS
from latentree.search.context import Run


class LatentClasses(Estimator):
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
    if not (counts := as_list(n_classes)):
        raise InputError("Give at least one number of classes, such as range(1, 7).")
    table = compare(data, counts, estimator.n_starts, bootstrap, run)[1]
    run.finish()
    return table
