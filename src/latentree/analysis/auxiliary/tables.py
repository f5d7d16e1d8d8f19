"""Tables of three-step estimates: how latents relate to covariates and outcomes."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from latentree.analysis.auxiliary.bch import Estimates, ThreeStep, assigned_states, complete_rows
from latentree.analysis.auxiliary.variables import Variable, design_matrix
from latentree.analysis.posteriors import chunks, posterior
from latentree.analysis.profiles import StandardErrors, chosen_latents
from latentree.analysis.uncertainty.standard_errors import Influence
from latentree.arrays import Floats
from latentree.errors import InputError, count_noun, notify, quote_list
from latentree.model.model import Latent

Z = float(ndtri(0.975))


Tabulate = Callable[[ThreeStep, Latent], pd.DataFrame]


class AuxiliaryTables:
    """Tables for one latent, or with None for each. Steps one and two are done once for each."""

    def __init__(self, errors: StandardErrors) -> None:
        self._errors, self._model, self._sample = errors, errors.model, errors.sample
        self._three_steps: dict[int, ThreeStep] = {}

    def outcomes(self, given: list[Variable], latent: str | None) -> list[pd.DataFrame]:
        return self._tables([([own], partial(_outcome_table, own)) for own in given], latent)

    def covariates(self, given: list[Variable], latent: str | None) -> list[pd.DataFrame]:
        return self._tables([(given, partial(_covariate_table, *design_matrix(given)))], latent)

    def _count_rows(self, given: list[Variable]) -> float:
        """The respondents who answer them all."""
        sample, names = self._sample, [own.name for own in given]
        assigned = sample.respondents * sample.has_answers[sample.pattern_of]
        rows = float(assigned @ np.all([complete_rows(own.values) for own in given], axis=0))
        if dropped := round(assigned.sum() - rows):
            codes = sorted({code for own in given for code in own.codes})
            notify(
                f"The estimates for {quote_list(names)} leave out {dropped:,} of "
                f"{count_noun(round(assigned.sum()), 'row')}, where an answer is missing."
                + f" That includes {quote_list(codes)}, given as missing."
                * bool(codes),
                code="incomplete_rows",
                columns=names,
            )
        return round(rows) if abs(rows - round(rows)) < 1e-6 else rows

    def _three_step(self, node: int) -> ThreeStep:
        if node in self._three_steps:
            return self._three_steps[node]
        tree, sample = self._model.tree, self._sample
        own = np.vstack([posterior(beliefs, node) for _, beliefs in chunks(tree, sample.rows)])
        influence = Influence.none(tree.states[node])
        if covariance := self._errors.covariance(node):
            influence = covariance.influence(assigned_states(own, sample))
        return self._three_steps.setdefault(node, ThreeStep(own, influence, sample))

    def _tables(
        self, jobs: list[tuple[list[Variable], Tabulate]], latent: str | None
    ) -> list[pd.DataFrame]:
        """What cannot be estimated is left out with a notice, unless it was all that was asked."""
        counted = [(given, tabulate, self._count_rows(given)) for given, tabulate in jobs]
        chosen = chosen_latents(self._model, latent)
        real = [(node, own) for node, own in chosen if len(own.states) > 1]
        if not real and latent is not None:
            raise InputError(f"{chosen[0][1].name!r} has one state, so nothing can differ by it.")
        if not real:
            message = "The model finds no groups, so there is no latent to relate other columns to."
            notify(message, code="no_groups")
        tables = []
        for (node, own), (given, tabulate, rows) in product(real, counted):
            names = [variable.name for variable in given]
            try:
                table = tabulate(self._three_step(node), own)
            except InputError as error:
                message = f"Cannot relate {own.name!r} to {quote_list(names)}. {error.message}"
                if len(real) == len(jobs) == 1:
                    raise InputError(message, columns=names) from None
                notify(message, code="not_estimable", columns=names)
                continue
            if table["se"].isna().any():
                notify(
                    f"{own.name!r} is not identified: other models fit as well, and relate it to "
                    f"{quote_list(names)} differently. Estimates without a standard error are "
                    "arbitrary.",
                    code="not_identified",
                    columns=names,
                )
            tables.append(table.assign(rows=rows))
        return tables


def _intervals(estimates: Estimates, name: str) -> dict[str, Floats]:
    values, errors = estimates.values.ravel(), estimates.errors.ravel()
    return {name: values, "se": errors, "low": values - Z * errors, "high": values + Z * errors}


def _outcome_table(outcome: Variable, method: ThreeStep, latent: Latent) -> pd.DataFrame:
    """Each state's mean or shares, and the Wald test that all states have the same."""
    estimates = method.means(outcome.values)
    states, width = estimates.values.shape
    # The last share follows from the others.
    contrast = np.kron(np.diff(np.eye(states), axis=0), np.eye(max(width - 1, 1), width))
    contrasts, covariance = (
        contrast @ estimates.values.ravel(),
        contrast @ estimates.covariance @ contrast.T,
    )
    unidentified = np.isnan(covariance).any()
    wald = (
        np.nan
        if unidentified
        else contrasts @ np.linalg.pinv(covariance, hermitian=True) @ contrasts
    )
    table = pd.DataFrame(
        {
            "latent": latent.name,
            "outcome": outcome.name,
            "answer": np.tile(outcome.answers or ("",), states),
            "state": np.repeat(latent.states, width),
            **_intervals(estimates, "estimate"),
            "p": chdtrc(len(contrasts), wald),
        }
    )
    if outcome.answers and estimates.values.min() < -1e-9:
        notify(
            f"The correction for misassigned rows gives {outcome.name!r} a share below 0 in a "
            f"state of {latent.name!r}. Read it as about 0.",
            code="negative_share",
            columns=[outcome.name],
        )
    return table.iloc[np.arange(len(table)).reshape(states, width).T.ravel()]


def _covariate_table(
    terms: list[str], design: Floats, method: ThreeStep, latent: Latent
) -> pd.DataFrame:
    estimates = method.logit(design)
    states = latent.states[1:]
    figures = _intervals(estimates, "coefficient")
    with np.errstate(over="ignore"):  # a covariate in tiny units has a huge effect for each unit
        ratios = {"odds_ratio": np.exp(figures["coefficient"])}
        ratios |= {end: np.exp(figures.pop(end)) for end in ("low", "high")}
    return pd.DataFrame(
        {
            "latent": latent.name,
            "state": np.repeat(states, len(terms)),
            "term": terms * len(states),
            **figures,
            **ratios,
            "p": 2 * ndtr(-np.abs(figures["coefficient"] / figures["se"])),
        }
    )
