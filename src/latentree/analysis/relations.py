"""Covariates and outcomes: from a table's columns to tables of three-step estimates."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from latentree.analysis.three_step import Estimates, ThreeStep
from latentree.arrays import Floats
from latentree.errors import InputError, listed, notify
from latentree.tables.cells import number_in
from latentree.tables.coding import Answers, Rules
from latentree.tables.columns import distinct_answers
from latentree.tree.model import Latent

MOST_ANSWERS = 50
MOST_TERMS = 200
Z = float(ndtri(0.975))


class Variable(NamedTuple):
    name: str
    answers: tuple[str, ...]  # none for a number
    values: Floats  # [row, answer], or [row, 1]; NaN where the cell is missing


def variable(series: pd.Series, missing: tuple[str, ...], categorical: bool) -> Variable:
    """Numbers are taken as numbers, unless they are said to be categories."""
    name, (which, labels) = str(series.name), distinct_answers(series)
    found = Answers(name, which, labels, np.ones(len(series)), missing, Rules())
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    column = found.categories(in_order=declared)
    if len(column.states) < 2:
        raise InputError(f"Column {name!r} has fewer than two different answers. Leave it out.")
    codes = np.array([column.code(label) for label in labels])[which]
    if not (categorical or declared):
        if not found.texts:
            numbers = np.array([*map(number_in, column.states), np.nan])
            return Variable(name, (), numbers[codes, None])
        if len(found.numbers) > max(2, len(found.texts)):
            raise InputError(
                f"Column {name!r} has text among its numbers: {listed(found.texts)}. Name that in "
                "--missing, or the column in --categorical (missing= and categorical= in Python)."
            )
    if len(column.states) > MOST_ANSWERS:
        raise InputError(
            f"Column {name!r} has {len(column.states):,} different answers, and the limit for a "
            f"covariate or outcome is {MOST_ANSWERS}. Merge some of them, or leave it out."
        )
    rows = np.vstack([np.eye(len(column.states)), np.full(len(column.states), np.nan)])
    return Variable(name, column.states, rows[codes])


def _table(estimates: Estimates, name: str) -> dict[str, Floats]:
    values, errors = estimates.values.ravel(), estimates.errors.ravel()
    return {name: values, "se": errors, "low": values - Z * errors, "high": values + Z * errors}


def outcome_tables(
    method: ThreeStep, latent: Latent, outcomes: list[Variable]
) -> list[pd.DataFrame]:
    return [_outcome_table(method, latent, outcome) for outcome in outcomes]


def _outcome_table(method: ThreeStep, latent: Latent, outcome: Variable) -> pd.DataFrame:
    """Each state's mean or shares, and the Wald test that all states have the same."""
    try:
        estimates = method.means(outcome.values)
    except InputError as error:
        raise InputError(f"Cannot use {outcome.name!r}: {error}. Leave it out.") from None
    states, width = estimates.values.shape
    # The last share follows from the others.
    contrast = np.kron(np.diff(np.eye(states), axis=0), np.eye(max(width - 1, 1), width))
    gaps, spread = contrast @ estimates.values.ravel(), contrast @ estimates.covariance @ contrast.T
    wald = gaps @ np.linalg.pinv(spread, hermitian=True) @ gaps
    table = pd.DataFrame(
        {
            "latent": latent.name,
            "outcome": outcome.name,
            "answer": np.tile(outcome.answers or ("",), states),
            "state": np.repeat(latent.states, width),
            **_table(estimates, "estimate"),
            "p": chdtrc(len(gaps), wald),
        }
    )
    if outcome.answers and estimates.values.min() < -1e-9:
        notify(
            f"The correction for misassigned rows gives {outcome.name!r} a share below 0 in a "
            f"state of {latent.name!r}. Read it as about 0."
        )
    return table.iloc[np.arange(len(table)).reshape(states, width).T.ravel()]


def covariate_tables(
    method: ThreeStep, latent: Latent, covariates: list[Variable]
) -> list[pd.DataFrame]:
    """A category enters as one term for each answer but its first."""
    terms = ["(intercept)"]
    for name, answers, _ in covariates:
        terms += [f"{name}: {answer} (against {answers[0]})" for answer in answers[1:]] or [name]
    if len(terms) > MOST_TERMS:
        raise InputError(f"The covariates make more than {MOST_TERMS} terms. Use fewer.")
    design = np.hstack([own.values[:, bool(own.answers) :] for own in covariates])
    estimates = method.logit(design)
    states = latent.states[1:]
    figures = _table(estimates, "coefficient")
    with np.errstate(over="ignore"):  # a covariate in tiny units has a huge effect for each unit
        ratios = {"odds_ratio": np.exp(figures["coefficient"])}
        ratios |= {end: np.exp(figures.pop(end)) for end in ("low", "high")}
    table = pd.DataFrame(
        {
            "latent": latent.name,
            "state": np.repeat(states, len(terms)),
            "term": terms * len(states),
            **figures,
            **ratios,
            "p": 2 * ndtr(-np.abs(figures["coefficient"] / figures["se"])),
        }
    )
    return [table]
