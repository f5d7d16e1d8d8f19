"""The tables that relate a model's latents to other columns: outcomes, predictors and groups."""

from typing import Any

import pandas as pd

from latentree.analysis.auxiliary.tables import AuxiliaryTables
from latentree.analysis.auxiliary.variables import Variable, grouping, variables
from latentree.analysis.banner.table import Banner, banner_columns
from latentree.analysis.profiles import StandardErrors
from latentree.analysis.regression.invariance import Invariance
from latentree.analysis.regression.tables import RegressionTables
from latentree.analysis.sample import Sample
from latentree.analysis.uncertainty.intervals import Intervals
from latentree.errors import InputError, as_list
from latentree.model.model import Model
from latentree.runtime.threads import one_thread


class Relations:
    """The part of a `Study` that looks beyond the model's answers."""

    def __init__(self, model: Model, sample: Sample) -> None:
        self.model, self._sample, self._errors = model, sample, StandardErrors(model, sample)
        self._intervals = Intervals(model.tree, sample)
        self._auxiliary = AuxiliaryTables(self._errors)
        self._regression = RegressionTables(self._errors, self._auxiliary)
        self._invariances: dict[str, Invariance] = {}

    def _variables(self, columns: Any, categorical: Any, missing: Any) -> list[Variable]:
        frame, model = self._sample.frame, self.model
        return variables(frame, columns, categorical, missing, model.codebook, model.columns)

    @one_thread()
    def outcomes(
        self,
        columns: Any,
        latent: str | None = None,
        *,
        adjust: Any = None,
        pairwise: bool = False,
        categorical: Any = None,
        missing: Any = None,
    ) -> pd.DataFrame:
        """Each state's mean of a number, or share of each answer, by the three-step method (BCH).

        Each outcome is taken alone, on the rows that answer it, and a notice counts the others.
        Where a state has under 5 such rows, the estimate is left out with a notice, or is an error
        if nothing else was asked for. Where the model is not identified, `se`, the interval and `p`
        are NaN. With no latent of two or more states the table is empty.

        Parameters
        ----------
        columns : name or list of names
            They must have been left out of the fit.
        adjust : name, list of names or None
            Covariates to hold at their means, as in an analysis of covariance.
        pairwise : bool
            Give the difference between each two states instead: `state` less `reference`. `p` is
            then that difference's, and `holm_p` allows for the number of pairs.
        categorical, missing
            As for the estimators. The model's codebook holds too. Numbers are taken as numbers,
            unless they have value labels or are named in `categorical`. Dates and free text are
            refused, unless they are named there.

        Returns
        -------
        DataFrame
            `latent`, `outcome`, `answer` (empty for a number), `state`, `estimate`, `se`, `low` and
            `high` (95%), `p` (that all states are alike), `rows` (the respondents used) and
            `adjusted_for`.
        """
        given = self._variables(columns, categorical, missing)
        others = self._variables(names, categorical, missing) if (names := as_list(adjust)) else []
        return self._auxiliary.outcomes(given, others, latent, pairwise)

    @one_thread()
    def banner(
        self,
        columns: Any = None,
        latent: str | None = None,
        *,
        categorical: Any = None,
        missing: Any = None,
    ) -> pd.DataFrame:
        """The banner table: answers by state, with a total, an index and significance letters.

        Its figures allow for misassigned rows, so they are not those of a cross-table by likeliest
        state. They are those of `profiles` and `means` for the columns that define the latent, and
        those of `outcomes` for any others. What cannot be estimated is left out with a notice.

        Parameters
        ----------
        columns : name, list of names or None
            Any of the table's, in the model or not. By default each latent's own.
        categorical, missing
            As for `outcomes`, and only for columns that are not in the model.

        Returns
        -------
        DataFrame
            - `latent`, `column`, `answer` (empty for a mean), `state`, and the state's `letter`.
            - `estimate`, `se`, `low` and `high` (95%), and for a three-step figure `p`, as in
              `outcomes`.
            - `total` (among all rows), and `index`, where that total is 100.
            - `letters`: the states that this one is above, at 5% for all the pairs of its line.
            - `base`, `weighted_base`: the state's expected respondents who answer the column.
            - `method`: "model" or "three-step".
        """
        frame, model, given = self._sample.frame, self.model, None
        if columns is not None:
            given = banner_columns(
                frame, columns, categorical, missing, model.codebook, model.columns
            )
        return Banner(self._errors, self._intervals, self._auxiliary).table(given, latent)

    @one_thread()
    def covariates(
        self,
        columns: Any,
        latent: str | None = None,
        *,
        reference_class: Any = None,
        reference_level: Any = None,
        pairwise: bool = False,
        categorical: Any = None,
        missing: Any = None,
    ) -> pd.DataFrame:
        """The multinomial logistic regression of a latent on these columns together.

        It uses the rows that answer them all. The method and the other arguments are those of
        `outcomes`.

        Parameters
        ----------
        reference_class : state, dict from latents to states, or None
            The state that the others are compared with. By default it is the first.
        reference_level : dict from columns to answers, or None
            By default the codebook's `reference`, or else the commonest answer.
        pairwise : bool
            Compare each two states.

        Returns
        -------
        DataFrame
            - `latent`, `state`, `reference`: the odds are of `state` against `reference`.
            - `term`, `covariate`: a category has a term for each answer but its reference level.
            - `coefficient`, `se`, `p`: in log-odds, for a step of 1.
            - `odds_ratio`, `low`, `high`, `unit`: for a step of `unit`, which is 1 unless the
              column's standard deviation is under 0.1 or from 100.
            - `origin`: the value at which the intercept holds a number. It is 0, or near the mean
              where 0 is over 8 standard deviations away, as for a year.
            - `wald`, `df`, `overall_p`: the test that the covariate has no effect on any state.
              One with a rare answer gets a score test, and no `wald`.
            - `rows`: the respondents used.
        """
        given = self._variables(columns, categorical, missing)
        return self._auxiliary.covariates(given, latent, reference_class, reference_level, pairwise)

    @one_thread()
    def groups(
        self, column: str, latent: str | None = None, *, missing: Any = None
    ) -> pd.DataFrame:
        """Each state's size in each group or wave, with the states meaning the same in all.

        `column` must not be one of the model's answers. Each of its values is a group.

        Returns
        -------
        DataFrame
            `latent`, `group`, `state`, `size`, `se`, `low` and `high` (95%), `p` (that all groups
            have the same sizes), `rows` (the group's respondents) and `column`.
        """
        frame, model = self._sample.frame, self.model
        given = grouping(frame, column, missing, model.codebook, model.columns)
        return self._auxiliary.groups(given, latent)

    @one_thread()
    def predictors(
        self,
        latent: str | None = None,
        *,
        reference_class: Any = None,
        reference_level: Any = None,
        pairwise: bool = False,
        given_neighbours: bool = False,
    ) -> pd.DataFrame:
        """The regression that a model with `predictors` or a `group` was fitted with.

        It has the arguments and the columns of `covariates`. Standard errors come from the whole
        model's information. An infinite coefficient is NaN, with a notice. Its predictor, like one
        with a rare answer, gets a score test, and no `wald`.

        In a tree, each is the whole effect on a latent. `given_neighbours` holds the states of the
        latents beside it fixed instead, to show where a predictor acts, and gives no intercept.
        """
        references = reference_class, reference_level, pairwise
        return self._regression.predictors(latent, *references, given_neighbours)

    @one_thread()
    def predicted_sizes(self, latent: str | None = None) -> pd.DataFrame:
        """Sizes along each predictor: `latent`, `predictor`, `answer`, `value`, `state`, `size`.

        Each is the mean over the rows, were all to have that `answer` of a category or that
        `value` of a number, and their own values of the other predictors.
        """
        return self._regression.sizes(latent)

    @one_thread()
    def invariance(self, column: str, by: str = "model", *, missing: Any = None) -> pd.DataFrame:
        """Whether the states mean the same in each group or wave (measurement invariance).

        The model's shape is fitted again three times: "pooled", with no groups; "sizes free", with
        sizes for each group; and "everything free", with a model for each. `chi_squared` is the
        likelihood ratio. `p` is from the score test of the same hypothesis, which agrees with it in
        large samples, holds its size in small ones, and allows for any sampling design.

        Parameters
        ----------
        column : column name
            Each of its values is a group. It may be the model's `group`, but none of its answers.
        by : "model", "column" or "state"
            Which table to give. That by column takes about one more fit for each.
        missing
            As for `outcomes`.

        Returns
        -------
        DataFrame
            - By model: `model`, `log_likelihood`, `parameters`, `aic`, `bic`, and against the row
              above, `chi_squared`, `df` and `p`.
            - By column, clearest first: `latent`, `column`, `chi_squared`, `df`, `p`, Holm's
              `adjusted_p`, `differs` (at 5%), and `gap`, the most that two groups differ in an
              answer's probability in a state. The columns of a pouch share one test.
            - By state, with everything free and each state matched across the groups: `latent`,
              `group`, `state`, `size`, `column`, `answer`, `probability`.
        """
        tables = {
            "model": Invariance.fits,
            "column": Invariance.columns,
            "state": Invariance.states,
        }
        if not isinstance(by, str) or by not in tables:
            raise InputError(f"by must be 'model', 'column' or 'state', not {by!r}.")
        if (key := repr((column, missing))) not in self._invariances:
            frame, model = self._sample.frame, self.model
            given = grouping(frame, column, missing, model.codebook, model.columns)
            self._invariances[key] = Invariance(model, self._sample, given)
        return tables[by](self._invariances[key])
