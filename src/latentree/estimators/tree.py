"""The estimator of latent trees."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from latentree.data.codebook.rules import Rules
from latentree.estimators import fitting
from latentree.estimators.base import Estimator
from latentree.model.model import LoggedStep, Model, Record
from latentree.runtime.files import PathLike
from latentree.runtime.threads import Progress
from latentree.search.context import Run


class LatentTree(Estimator):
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
        The BIC of the best latent class model found. A large table gets only a brief search.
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
