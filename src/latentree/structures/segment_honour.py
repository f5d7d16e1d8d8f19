"""Moves answered rows out of their likeliest segments, so that the answers hold."""

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.structures.cluster_committee import Told, linked
from latentree.structures.cluster_honour import (
    DOUBT,
    SPARE,
    _edges,
    _kept_apart,
    _net_answers,
    _placed,
)


def honoured(told: Told, shares: Floats, beta: float | None) -> Ints:
    """Segments for the answered rows, from their `shares` [row, segment], and new ones if need be.

    Answers that can all hold do. Where some clash, each is weighed against the model.
    """
    likeliest: Ints = shares.argmax(axis=1)
    first, second, net = _net_answers(told)

    def broken(labels: Ints) -> float:
        return float(np.abs(net) @ ((labels[first] == labels[second]) != (net > 0)))

    if not broken(likeliest):
        return likeliest
    liking = np.log(np.c_[shares + DOUBT, np.full((len(shares), SPARE), DOUBT / 2)])
    groups = linked(len(shares), first[net > 0], second[net > 0])
    pooled = np.zeros((groups.max() + 1, liking.shape[1]))
    np.add.at(pooled, groups, liking)
    kept = _kept_apart(pooled, groups[first[net < 0]], groups[second[net < 0]])[groups]
    if not broken(kept):
        return kept
    trust = beta or max(np.log((len(net) + 20) / (broken(likeliest) + 1)), 1.0)
    edges = _edges(len(shares), first, second, trust * net)
    return min(
        (_placed(liking, edges, start) for start in (likeliest, kept)),
        key=lambda own: trust * broken(own) - np.take_along_axis(liking, own[:, None], 1).sum(),
    )
