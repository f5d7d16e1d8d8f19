"""Find the slopes that have no finite estimate (Albert and Anderson 1984)."""

import numpy as np
import scipy

from latentree.arrays import Floats
from latentree.data.predictors import term_spans
from latentree.errors import notify, quote_list
from latentree.model.inference.conditional import Terms, prior_counts
from latentree.model.model import Model, chunk_slices
from latentree.model.rows import Rows

# A combination of slopes is endless if the rows that it moves are all but sure of their states,
# and so leave it with a standard error of over 10 in log-odds for a typical step.
MAX_DOUBT, MAX_INFORMATION = 1e-3, 1e-2
MIN_LOADING = 0.01  # of a slope in such a combination
MAX_SLOPES = 3_000  # of one latent; the check takes their cube


def typical_steps(terms: Terms) -> Floats:
    """Each term's interquartile range, or else its whole range. A wild value decides neither."""
    low, high = np.quantile(
        terms.distinct, [0.25, 0.75], axis=1, weights=terms.weights, method="inverted_cdf"
    )
    steps: Floats = np.where(high > low, high - low, np.ptp(terms.distinct, axis=1))
    return steps


def endless_directions(model: Model, terms: Terms) -> dict[int, Floats]:
    """By latent, [direction, state after the first, 1 + term], of length 1 in typical steps.

    The first term is the intercept, at the centre.
    """
    found, steps = {}, np.append(1, typical_steps(terms))
    to_units = scipy.linalg.block_diag(1, terms.basis)
    for latent, counts in prior_counts(model.tree, terms.distinct, terms.weights).items():
        shares = counts / terms.weights[:, None]
        size = (shares.shape[1] - 1) * len(terms.values)
        if shares.min() > shares.shape[1] * MAX_DOUBT or size > MAX_SLOPES:
            continue
        information = scipy.linalg.block_diag(
            *((terms.values * own) @ terms.values.T for own in counts.T[1:])
        )
        for part in chunk_slices(len(shares), size):
            values = terms.values.T[part] * np.sqrt(terms.weights[part, None])
            each = (shares[part, 1:, None] * values[:, None]).reshape(len(values), -1)
            information -= each.T @ each
        amounts, axes = np.linalg.eigh(information)
        directions = axes.T.reshape(size, -1, len(terms.values)) @ to_units
        lengths = np.linalg.norm(directions * steps, axis=(1, 2))
        is_endless = amounts < np.minimum(
            MAX_DOUBT * terms.weights.sum(), MAX_INFORMATION * lengths**2
        )
        if is_endless.any():
            found[latent] = (directions / lengths[:, None, None])[is_endless]
    return found


def endless_terms(model: Model, rows: Rows) -> dict[int, list[str]]:
    """For each latent that has any, the predictors with an effect that is not finite."""
    terms, found = Terms.of(rows), {}
    for latent, directions in endless_directions(model, terms).items():
        loadings = abs(directions[:, :, 1:] * typical_steps(terms)).max(axis=(0, 1))
        spans = zip(model.predictors, term_spans(model.predictors), strict=True)
        if names := [own.name for own, span in spans if loadings[span].max() > MIN_LOADING]:
            found[latent] = names
    return found


def report_separation(latent: str, predictors: list[str]) -> None:
    notify(
        f"Some effects of {quote_list(predictors)} on {latent} are infinite: an answer or a range "
        "of values is all but absent from a state. Those coefficients are left out, and the other "
        "figures hold. Merge rare answers, or use fewer states.",
        code="separation",
        columns=predictors,
    )
