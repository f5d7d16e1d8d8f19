"""The estimator of latent trees."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from latentree.estimators.base import Estimator
from latentree.estimators.fitted import frame_for, model_of
from latentree.estimators.fitting.preparation import Prepared
from latentree.estimators.fitting.trees import fit_tree
from latentree.estimators.shapes import shape_comparison
from latentree.model.model import LoggedStep, Model, Record
from latentree.model.shapes.shape import write_shape
from latentree.search.run import Run


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class LatentTree(Estimator):
    """A latent tree model, learned by EAST search. In a notebook, a fitted one shows its tree.

    Parameters
    ----------
    shape : text, path or None
        A tree of your own, such as `"A[2] =~ x0 + x1 + x2 + B\\nB[3] =~ x3 + x4 + x5"`. It is
        fitted to the columns that it names, and compared with the tree that the search finds.
    method : "rl" or "dc"
        Rank moves by restricted likelihood, or by data completion (quicker, and usually worse).
    effort : "quick", "normal" or "thorough"
        How much work goes into escaping local optima.
    random_state : int, generator or None
        The same data and seed give the same model at any `n_jobs`. None takes a fresh seed.
    n_jobs : int or None
        Threads. None and -1 use all cores.
    time_limit : float or None
        Seconds, after which the best model so far is kept.
    progress : callable or None
        Called in the caller's thread with an object that has `message` and `bic`.
    weight_kind : "frequency", "sampling" or None
        Whether weights count rows, or are rescaled to add up to their number. By default they are
        sampling weights if they are fractional or beside an identifier, and frequencies if they are
        small counts or a cross-tabulation. Others are an error.
    strata, psu : column name or None
        A sampling design's strata, and its primary sampling units (clusters) within them. BIC and
        every later `Analysis` allow for them. By default, those in the codebook.
    predictors : list of column names
        They predict the states, by a logistic regression that is fitted with the model, and are
        no answers. The fit leaves out rows that lack one. In new rows that do, the states start
        from their average sizes. A tree's shape is found first, without them.
    group : column name or None
        Each of its values, such as a survey's waves, gets sizes of its own. The states mean the
        same in all. It is a categorical predictor.
    codebook : data frame, path or None
        What the columns mean, as from `codebook`. The settings below overrule it. In their lists
        of columns, "A*" is a pattern, and "A1:A5" runs along the table.
    missing : list, or dict of lists by column
        Answers that stand for no answer, such as [98, 99].
    keep : list of column names
        Use these even if they look like identifiers, free text or constants.
    categorical : list of column names
        Use these with every value as a category, never binned.
    ordinal : list of column names
        Their answers are in order, and states differ in where they lie on it.
    continuous : list of column names
        Plain normal within a state. By default a measurement may also be bent, or binned.
    counts : list of column names
        Poisson or negative binomial within a state, perhaps with extra zeros.
    bins : int or None
        Cut measurements into so many quantile bins, and take those as categories.
    keep_case : bool
        Keep "Yes" and "yes" apart.
    keep_na : bool
        Keep `N/A`, and codes such as 99 or -9, as answers.
    recode : dict, or dict of dicts by column
        New answers for old, such as {1: "low", 2: "low", "4-10": "high"}.
    scheduler : str, distributed.Client or None
        A dask scheduler's address, or a client. Its workers give the same model as one machine.
    checkpoint : path or None
        A file from which a fit that was killed or cut short goes on. A finished fit removes it.
        It needs a fixed `random_state`.

    Attributes
    ----------
    log_likelihood_ : float
    n_parameters_ : int
    bic_ : float
        -2 LL + d ln N. Lower is better. Under a sampling design, LL and N are first divided by
        its mean design effect.
    converged_ : bool
        False if EM hit its cap, or the fit was cut short.
    columns_ : list of str
        The columns that the model uses.
    codebook_ : DataFrame
        The codebook that it was fitted with, and reads new rows by.
    parents_ : dict
        The name of each node's parent, and None for the root.
    shape_ : str
        The tree's shape, as `shape` takes it.
    comparison_ : DataFrame
        `model`, `log_likelihood`, `parameters`, `bic` and `shape` of the given shape, and of the
        tree that the search finds. It is empty without a `shape`.
    steps_ : DataFrame
        The steps that led to the model, with the BIC after each, and its fall as `gain`. A shake's
        own gain is often negative, and the steps after it recover more.
    classes_bic_ : float
        The BIC of the best latent class model found. They get only a brief search where they
        trail the tree far, or the table is large, which `summary()` says. NaN if it was cut short.
    """

    shape: Any = None
    method: str = "rl"
    effort: str = "normal"

    def _fit(self, data: Prepared, run: Run) -> Model:
        return fit_tree(data, self.method, dataclasses.replace(run, effort=self.effort))

    def _describe(self, model: Model, record: Record) -> None:
        names, tree = dict(enumerate(node.name for node in model.nodes)), model.tree
        self.parents_ = {names[node]: names.get(tree.parent[node]) for node in tree.order}
        self.shape_, self.comparison_ = write_shape(model), shape_comparison(model)
        self.classes_bic_ = np.nan if record.best_classes_bic is None else record.best_classes_bic
        self.steps_ = pd.DataFrame(list(record.steps), columns=LoggedStep._fields)
        self.steps_.insert(3, "gain", -self.steps_["bic"].astype(float).diff())

    def predict(self, X: Any) -> pd.DataFrame:
        """Each row's likeliest states, by name: a frame on `X`'s index, a column per latent.

        A state is missing where the row has no usable answer. A latent with one state is left out.
        """
        model, frame = model_of(self), frame_for(self, X)
        states = {
            latent.name: pd.Categorical.from_codes(likeliest, pd.Index(latent.states))
            for latent, likeliest, _ in model.assignments(model.encode(frame))
        }
        return pd.DataFrame(states, frame.index)

    def predict_proba(self, X: Any) -> pd.DataFrame:
        """Each row's probabilities: a frame on `X`'s index, with the columns (latent, state).

        A row with no usable answer gets the states' sizes.
        """
        model, frame = model_of(self), frame_for(self, X)
        posteriors, latents = model.posteriors(frame), model.latents
        pairs = [(latents[n].name, state) for n in model.dividing for state in latents[n].states]
        columns = pd.MultiIndex.from_tuples(pairs, names=["latent", "state"])
        return pd.DataFrame(
            np.hstack([posteriors[n] for n in model.dividing]), frame.index, columns
        )
