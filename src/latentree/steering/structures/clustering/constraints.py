"""Moves answered items away from the committee's vote, so that the answers hold."""

import numpy as np
from scipy import sparse

from latentree.arrays import Ints
from latentree.steering.structures.clustering.committee import linked
from latentree.steering.structures.clustering.vote import Vote
from latentree.steering.structures.partitions.assignment import (
    DOUBT,
    SPARE,
    answer_graph,
    kept_apart,
    net_answers,
    placed,
)

FEW = 5  # mistakes that may yet be the members' and not the person's
MINORITY = 0.2  # with more of the answers unexplained, the features are taken to be at fault
CLASHES = 3  # this many, expected and not seen, clear the person


def _unexplained(vote: Vote) -> float:
    """The share of the answers that members go against by the features alone."""
    some = vote.committee.take(np.arange(0, len(vote.committee.counts), 4))
    labels = some.classify(vote.places[vote.told.items], vote.space.loadings)
    return float(vote.told.broken(labels).mean())


def honoured(vote: Vote, beta: float | None) -> Ints:
    """Clusters for the answered items, near the vote, and new ones where their number is free.

    Answers that can all hold do, unless the person plainly slips. Otherwise each is weighed against
    the vote.
    """
    told, shares = vote.told, vote.shares(vote.told.items)
    spare = SPARE if vote.n_clusters is None else vote.n_clusters - shares.shape[1]
    voted: Ints = shares.argmax(axis=1)
    if not len(told.pairs):
        return voted
    first, second, net = net_answers(told)

    def against(labels: Ints) -> float:
        return float(np.abs(net)[(labels[first] == labels[second]) != (net > 0)].sum())

    if not against(voted):
        return voted
    liking = np.log(np.pad(shares, ((0, 0), (0, spare)), constant_values=-DOUBT / 2) + DOUBT)
    groups = linked(len(voted), first[net > 0], second[net > 0])
    count = groups.max() + 1
    pooled = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ liking
    whole = kept_apart(pooled, groups[first[net < 0]], groups[second[net < 0]])[groups]
    mistakes = told.broken(vote.committee.labels).sum(axis=1).mean()
    if not against(whole):
        # An answer that follows from the others could have clashed with them, and did not.
        apart = np.unique(np.sort([groups[first], groups[second]], axis=0)[:, net < 0], axis=1)
        implied = len(net) - (len(voted) - count) - apart.shape[1]
        cleared = mistakes <= FEW or implied * mistakes / len(net) >= CLASHES
        if cleared or _unexplained(vote) > MINORITY:
            return whole
    # The log odds that an answer is right, less a little since the vote has heard it already.
    trust = beta or max(np.log((len(told.pairs) + 20) / (mistakes + 0.2)) - 1, 0.5)
    edges = answer_graph(len(voted), first, second, trust * net)
    found = [placed(liking, edges, start) for start in (voted, whole)]
    rows = np.arange(len(voted))
    return max(found, key=lambda labels: liking[rows, labels].sum() - trust * against(labels))
