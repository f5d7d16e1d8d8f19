"""A predictor's whole effect on a latent of a tree, including what passes through its neighbours.

The model's slopes hold those neighbours fixed. The whole effect is the multinomial logit of the
latent alone that is nearest to the model's predictions for the rows. So it is what the three-step
regression estimates, and for a latent with no neighbours it is the model's own.
"""

from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import log_softmax

from latentree.analysis.auxiliary.bch import logit_information
from latentree.arrays import Floats
from latentree.model.inference.conditional import Terms, prior_counts
from latentree.model.tree import Tree

MAX_STEPS = 100  # of Newton's method; only an infinite effect takes them all


class WholeEffect(NamedTuple):
    """Flat arrays are by [state after the first, 1 + term], with the terms about their centre."""

    coefficients: Floats  # [state after the first, 1 + term]; the intercept is at the centre
    response: Floats  # of the flat coefficients, to the flat totals of each state times each term


def whole_effects(tree: Tree, terms: Terms, latents: list[int]) -> dict[int, WholeEffect]:
    counts = prior_counts(tree, terms.distinct, terms.weights)
    return {latent: _nearest_logit(counts[latent], terms) for latent in latents}


def _nearest_logit(counts: Floats, terms: Terms) -> WholeEffect:
    """`counts` is [pattern, state]."""
    x, weights = terms.values.T, terms.weights
    beta = np.zeros((counts.shape[1], x.shape[1]))
    sizes = counts.sum(axis=0) + 1e-12
    beta[:, 0] = np.log(sizes / sizes[0])
    for _ in range(MAX_STEPS):
        logs = log_softmax(x @ beta.T, axis=1)
        fitted, value = np.exp(logs), float((counts * logs).sum())
        inverse = np.linalg.pinv(logit_information(x, fitted[:, 1:], weights), hermitian=True)
        gradient = (counts - fitted * weights[:, None]).T[1:] @ x
        step = np.zeros_like(beta)
        step[1:] = (inverse @ gradient.ravel()).reshape(gradient.shape)
        if abs(step).max() < 1e-8:
            break
        step /= max(1, abs(step).max() / 2)
        while (counts * log_softmax(x @ (beta + step).T, axis=1)).sum() < value * (1 + 1e-9) - 1e-9:
            step /= 2
        beta += step
    to_units = scipy.linalg.block_diag(1, terms.basis)
    each = np.kron(np.eye(len(beta) - 1), to_units)
    return WholeEffect(beta[1:] @ to_units, each.T @ inverse @ each)
