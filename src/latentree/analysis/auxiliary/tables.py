"""Tables of three-step estimates: how latents relate to covariates and outcomes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from latentree.analysis.auxiliary.bch import Estimates, ThreeStep, assigned_states, complete
from latentree.analysis.auxiliary.variables import Variable, design_matrix, variables
from latentree.analysis.posteriors import chunks, posterior
from latentree.analysis.profiles import Portraits
from latentree.analysis.uncertainty.standard_errors import Influence
from latentree.arrays import Floats
from latentree.errors import InputError, count_noun, notify, quote_list
from latentree.model.model import Latent

Z = float(ndtri(0.975))


class Request(NamedTuple):
    columns: Any
    latent: str | None
    categorical: Any
    missing: Any


class _Job(NamedTuple):
    """One table for each latent."""

    subject: str
    tabulate: Callable[[ThreeStep, Latent], pd.DataFrame]
    rows: float


class Relations:
    def __init__(self, portraits: Portraits) -> None:
        self._portraits, self._model, self._sample = portraits, portraits.model, portraits.sample
        self._methods: dict[int, ThreeStep] = {}

    def outcomes(self, request: Request) -> list[pd.DataFrame]:
        jobs = [self._job([own], partial(_outcome_table, own)) for own in self._variables(request)]
        return self._tables(jobs, request.latent)

    def covariates(self, request: Request) -> list[pd.DataFrame]:
        given = self._variables(request)
        job = self._job(given, partial(_covariate_table, *design_matrix(given)))
        return self._tables([job], request.latent)

    def _variables(self, request: Request) -> list[Variable]:
        columns, _, categorical, missing = request
        return variables(self._sample.frame, columns, categorical, missing, self._model)

    def _job(
        self, given: Sequence[Variable], tabulate: Callable[[ThreeStep, Latent], pd.DataFrame]
    ) -> _Job:
        sample, subject = self._sample, quote_list(own.name for own in given)
        placed = sample.respondents * sample.answering[sample.which]
        rows = float(placed @ np.all([complete(own.values) for own in given], axis=0))
        if dropped := round(placed.sum() - rows):
            codes = sorted({code for own in given for code in own.codes})
            notify(
                f"The estimates for {subject} leave out {dropped:,} of "
                f"{count_noun(round(placed.sum()), 'row')}, where an answer is missing."
                + f" That includes {quote_list(codes)}, given as missing."
                * bool(codes)
            )
        return _Job(subject, tabulate, round(rows) if abs(rows - round(rows)) < 1e-6 else rows)

    def _method(self, node: int) -> ThreeStep:
        if node not in self._methods:
            tree, sample = self._model.tree, self._sample
            own = np.vstack([posterior(beliefs, node) for _, beliefs in chunks(tree, sample.rows)])
            influence = Influence.none(tree.states[node])
            if precision := self._portraits.precision(node):
                influence = precision.influence(assigned_states(own, sample))
            self._methods[node] = ThreeStep(own, influence, sample)
        return self._methods[node]

    def _tables(self, jobs: list[_Job], latent: str | None) -> list[pd.DataFrame]:
        """What cannot be estimated is left out with a notice, unless it was all that was asked."""
        chosen = self._portraits.latents(latent)
        real = [(node, own) for node, own in chosen if len(own.states) > 1]
        if not real and latent is not None:
            raise InputError(f"{chosen[0][1].name!r} has one state, so nothing can differ by it.")
        if not real:
            notify("The model finds no groups, so there is no latent to relate other columns to.")
        tables = []
        for (node, own), job in product(real, jobs):
            try:
                table = job.tabulate(self._method(node), own)
            except InputError as error:
                message = f"Cannot relate {own.name!r} to {job.subject}. {error}"
                if len(real) == len(jobs) == 1:
                    raise InputError(message) from None
                notify(message)
                continue
            if table["se"].isna().any():
                notify(
                    f"{own.name!r} is not identified: other models fit as well, and relate it to "
                    f"{job.subject} differently. Estimates without a standard error are arbitrary."
                )
            tables.append(table.assign(rows=job.rows))
        return tables


def _table(estimates: Estimates, name: str) -> dict[str, Floats]:
    values, errors = estimates.values.ravel(), estimates.errors.ravel()
    return {name: values, "se": errors, "low": values - Z * errors, "high": values + Z * errors}


def _outcome_table(outcome: Variable, method: ThreeStep, latent: Latent) -> pd.DataFrame:
    """Each state's mean or shares, and the Wald test that all states have the same."""
    estimates = method.means(outcome.values)
    states, width = estimates.values.shape
    # The last share follows from the others.
    contrast = np.kron(np.diff(np.eye(states), axis=0), np.eye(max(width - 1, 1), width))
    gaps, spread = contrast @ estimates.values.ravel(), contrast @ estimates.covariance @ contrast.T
    is_open = np.isnan(spread).any()
    wald = np.nan if is_open else gaps @ np.linalg.pinv(spread, hermitian=True) @ gaps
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


def _covariate_table(
    terms: list[str], design: Floats, method: ThreeStep, latent: Latent
) -> pd.DataFrame:
    estimates = method.logit(design)
    states = latent.states[1:]
    figures = _table(estimates, "coefficient")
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
