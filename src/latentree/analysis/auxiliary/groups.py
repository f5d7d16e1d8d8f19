"""A latent's sizes in each group, by two-step maximum likelihood (Bakk and Kuha 2018).

What the states mean is held as the model has it, so they are the same states in every group. Unlike
assigned states, this allows for groups that were asked different questions.
"""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from latentree.analysis.auxiliary.bch import complete_rows
from latentree.analysis.auxiliary.first_step import FirstStep
from latentree.analysis.auxiliary.independence import table_test
from latentree.analysis.uncertainty.inference import share_interval
from latentree.arrays import Floats, Ints
from latentree.data.design import Design, multiplier

MIN_SIZE = 1e-7  # above 0, where the logarithm of a row's likelihood is finite
MAX_VARIANCE = 0.25  # no share can vary by more, so the group's answers leave its sizes open


class GroupSizes(NamedTuple):
    """Each is [group, state], and NaN where the group's answers do not determine it."""

    values: Floats
    errors: Floats
    low: Floats
    high: Floats
    p: float  # that all groups have the same sizes


def in_one_psu(members: Floats, design: Design) -> NDArray[np.bool_]:
    """Of each group. Its variance would come from the differences between its PSUs."""
    if design.psus is None:
        return np.zeros(members.shape[1], bool)
    return np.array([np.ptp(design.psus[own > 0]) == 0 for own in members.T])


def group_sizes(first: FirstStep, members: Floats) -> GroupSizes:
    """`members` is [row, group], with a 1 in each row, or NaN. Each group has some rows."""
    sample, count, states = first.sample, members.shape[1], len(first.sizes)
    known, design = complete_rows(members), sample.design
    groups = np.where(known, members.argmax(axis=1), -1)
    posterior = first.posterior[sample.pattern_of]
    likelihoods = posterior / np.maximum(first.sizes, 1e-300)
    sizes, effective = np.empty((count, states)), np.empty((count, 1))
    bread, direct = np.zeros((count, states, states)), np.zeros_like(posterior)
    is_open, limits = np.zeros(count, bool), np.zeros((count, states))
    freedom = [design.domain(groups == group).df for group in range(count)]
    for group in range(count):
        rows = np.flatnonzero(groups == group)
        weights = design.counts[rows] / (total := design.counts[rows].sum())
        effective[group] = size = 1 / (weights**2 / design.respondents[rows]).sum()
        sizes[group] = own = _likeliest_sizes(likelihoods[rows], weights, first.sizes)
        ratios = likelihoods[rows] / (likelihoods[rows] @ own + 1e-300)[:, None]
        shares, present = ratios * own, own > 0
        # How much of a change in the true sizes shows in the mean posterior.
        response = (shares.T * weights) @ (ratios * present) + np.diag(~present + 1e-12)
        inverse = np.linalg.inv(response)
        is_open[group] = (np.diag(inverse) * own - own**2).max() > MAX_VARIANCE * size
        bread[group], direct[rows] = inverse / total, (shares - own) @ inverse.T / total
        reach = multiplier(freedom[group]) ** 2 / size
        limits[group, ~present] = _upper_limits(ratios, weights, present, reach)
    moves, null_effects = (
        np.einsum("gst,rtg->rgs", bread, own)
        for own in first.influence(groups, count, sizes / np.maximum(first.sizes, 1e-300))
    )

    def influence(rows: Ints) -> Floats:
        whole = moves[sample.pattern_of[rows]]
        whole[np.arange(len(rows)), groups[rows]] += direct[rows]
        return np.asarray(whole.reshape(len(rows), -1))

    variances = np.diag(design.covariance(influence)).reshape(count, states).clip(0)
    is_identified = (null_effects**2).sum(axis=0) <= variances + 1e-20
    is_measured = ~(is_open | in_one_psu(members, design))
    errors = np.sqrt(np.where(is_identified & is_measured[:, None], variances, np.nan))
    sizes = np.where(is_open[:, None], np.nan, sizes)
    ends = [share_interval(*own) for own in zip(sizes, errors, effective, freedom, strict=True)]
    low, high = np.stack(ends, axis=1)
    high = np.maximum(high, limits)
    tested = known & is_measured[groups]
    p = np.nan
    if is_measured.sum() > 1:
        p = table_test(posterior[tested], members[tested], design.domain(tested)).p
    return GroupSizes(sizes, errors, low, high, p)


def _likeliest_sizes(likelihoods: Floats, weights: Floats, start: Floats) -> Floats:
    """With their sum as a penalty, the best sizes add up to 1 by themselves."""

    def loss(sizes: Floats) -> tuple[float, Floats]:
        fits = likelihoods @ sizes + 1e-300
        return float(sizes.sum() - weights @ np.log(fits)), 1 - (weights / fits) @ likelihoods

    bounds, options = [(MIN_SIZE, 1)] * len(start), {"ftol": 1e-15, "gtol": 1e-9}
    found = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    sizes: Floats = found.x * (found.x > 2 * MIN_SIZE)
    return sizes / float(sizes.sum())


def _upper_limits(
    ratios: Floats, weights: Floats, present: NDArray[np.bool_], reach: float
) -> Floats:
    """Of the sizes that are estimated as 0, which may be hidden among the other states' rows.

    The log-likelihood falls from there with a slope and a curvature, by `reach` at the limit.
    """
    scaled = ratios * np.sqrt(weights)[:, None]
    others, own = scaled[:, present], scaled[:, ~present]
    curvature = ((own - others @ np.linalg.lstsq(others, own)[0]) ** 2).sum(axis=0)
    slope = (1 - weights @ ratios[:, ~present]).clip(0)
    limits: Floats = 2 * reach / (slope + np.sqrt(slope**2 + 4 * curvature * reach) + 1e-12)
    return limits / (1 + limits)
