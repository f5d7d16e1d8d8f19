"""From a committee to one segmentation: which member, and where its answered rows go."""

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.structures.clustering.committee import Told, linked
from latentree.steering.structures.partitions.assignment import (
    DOUBT,
    SPARE,
    answer_graph,
    kept_apart,
    net_answers,
    placed,
)
from latentree.steering.structures.segmentation.committee import Evidence, Members
from latentree.steering.structures.segmentation.kernels import Mergings
from latentree.steering.structures.segmentation.sites import Sites

ALIKE = 0.98  # of the rows in the same segments, and fewer latents are preferred


def plainest(evidence: Evidence, members: Members) -> tuple[int, Mergings]:
    """The likeliest member, or its likeness on fewer latents if no answered row would move."""
    sites, site = evidence.sites, int(members.sites[0])
    own, merging = sites.all[site], members.mergings[0, : sites.sizes[site]]
    plainer = [
        number
        for number, other in enumerate(sites.all)
        if 0 < other.kind < own.kind and {*other.path} <= {*own.path}
    ]
    for other in plainer:  # single latents come first
        likeness = sites.carried(merging, site, other)
        sampled, answered = (
            sites.shares_of(rows, site, merging).argmax(axis=1)
            == sites.shares_of(rows, other, likeness).argmax(axis=1)
            for rows in (sites.sample, evidence.told.items)
        )
        if sampled.mean() >= ALIKE and answered.all():
            return other, _filled(sites, other, likeness)
    return site, _filled(sites, site, merging)


def _filled(sites: Sites, site: int, merging: Mergings) -> Mergings:
    """A segment that is no row's likeliest joins the one where most of its rows are."""
    while True:
        merging = np.unique(merging, return_inverse=True)[1].astype(np.int16)
        shares = sites.shares_of(sites.sample, site, merging)
        winners = shares.argmax(axis=1)
        if not len(empty := np.setdiff1d(merging, winners)):
            return merging
        merging[merging == empty[0]] = np.bincount(winners, shares[:, empty[0]] + 1e-12).argmax()


def honoured(told: Told, shares: Floats, beta: float | None) -> Ints:
    """Segments for the answered rows, from their `shares` [row, segment], and new ones if need be.

    Answers that can all hold do. Where some clash, each is weighed against the model.
    """
    likeliest: Ints = shares.argmax(axis=1)
    first, second, net = net_answers(told)

    def broken(labels: Ints) -> float:
        return float(np.abs(net) @ ((labels[first] == labels[second]) != (net > 0)))

    if not broken(likeliest):
        return likeliest
    liking = np.log(np.c_[shares + DOUBT, np.full((len(shares), SPARE), DOUBT / 2)])
    groups = linked(len(shares), first[net > 0], second[net > 0])
    pooled = np.zeros((groups.max() + 1, liking.shape[1]))
    np.add.at(pooled, groups, liking)
    kept = kept_apart(pooled, groups[first[net < 0]], groups[second[net < 0]])[groups]
    if not broken(kept):
        return kept
    trust = beta or max(np.log((len(net) + 20) / (broken(likeliest) + 1)), 1.0)
    edges = answer_graph(len(shares), first, second, trust * net)
    return min(
        (placed(liking, edges, start) for start in (likeliest, kept)),
        key=lambda own: trust * broken(own) - np.take_along_axis(liking, own[:, None], 1).sum(),
    )
