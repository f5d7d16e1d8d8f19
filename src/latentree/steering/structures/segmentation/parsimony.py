"""From a committee to one segmentation, on as few latents as will do."""

import numpy as np

from latentree.steering.structures.segmentation.committee import Evidence, Members
from latentree.steering.structures.segmentation.kernels import Mergings
from latentree.steering.structures.segmentation.sites import Sites


def simplest(evidence: Evidence, members: Members) -> tuple[int, Mergings]:
    """The likeliest member, or its projection on fewer latents if no answered row would move."""
    sites, site = evidence.sites, int(members.sites[0])
    own, merging = sites.all[site], members.mergings[0, : sites.sizes[site]]
    simpler = [
        number
        for number, other in enumerate(sites.all)
        if 0 < other.kind < own.kind and {*other.path} <= {*own.path}
    ]
    for other in simpler:  # single latents come first
        projection = _project(sites, merging, site, other)
        sampled, answered = (
            sites.shares(rows, site, merging).argmax(axis=1)
            == sites.shares(rows, other, projection).argmax(axis=1)
            for rows in (sites.sample, evidence.constraints.items)
        )
        if sampled.mean() >= sites.settings.alike and answered.all():
            return other, _without_empty(sites, other, projection)
    return site, _without_empty(sites, site, merging)


def _project(sites: Sites, merging: Mergings, site: int, other: int) -> Mergings:
    """The nearest merging at another site: each cell goes where most of its rows went."""
    votes = sites.posteriors(sites.sample, other).T @ sites.shares(sites.sample, site, merging)
    return np.asarray(votes.argmax(axis=1), np.int16)


def _without_empty(sites: Sites, site: int, merging: Mergings) -> Mergings:
    """A segment that is no row's likeliest joins the one where most of its rows are."""
    while True:
        merging = np.unique(merging, return_inverse=True)[1].astype(np.int16)
        shares = sites.shares(sites.sample, site, merging)
        winners = shares.argmax(axis=1)
        if not len(empty := np.setdiff1d(merging, winners)):
            return merging
        merging[merging == empty[0]] = np.bincount(winners, shares[:, empty[0]] + 1e-12).argmax()
