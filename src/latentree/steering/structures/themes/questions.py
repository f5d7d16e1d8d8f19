"""Which columns to ask about."""

from collections.abc import Iterator

import numpy as np

from latentree.arrays import Floats
from latentree.steering.structures.themes.consensus import Consensus


def best_questions(
    consensus: Consensus, size: int, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Pairs by how much their answer would settle about all pairs, each grown to `size` columns."""
    pairs, themes, settings = consensus.pairs, np.array(consensus.themes), consensus.settings
    shown, most = settings.shown_weight, settings.max_pairs
    shares = (1 - shown) * consensus.coassignment + shown * (themes[:, None] == themes)
    # Where the committee has no doubt, columns that were seldom asked about are checked.
    mentions = np.bincount(np.r_[pairs.first, pairs.second], minlength=len(themes))
    fresh = 1 / (1 + mentions + rng.random(len(themes)))
    variance = shares * (1 - shares) + 1e-4 * (fresh[:, None] + fresh) * (0.1 + shares)
    variance[pairs.first, pairs.second] = variance[pairs.second, pairs.first] = 0
    first, second = np.triu_indices(len(themes), 1)
    order = np.argsort(-variance[first, second], kind="stable")
    if len(order) > most:  # a sample in proportion to variance
        order = np.argsort(rng.exponential(size=len(first)) / (variance[first, second] + 1e-12))
    top = order[:most]
    members = np.vstack([consensus.members, *[themes] * round(shown * len(consensus.members))])
    votes = (members[:, first[top]] == members[:, second[top]]).astype(np.float32)
    gains = _variance_reduction(votes, settings.error_rate)
    ranked = top[np.argsort(-gains - variance[first[top], second[top]] * 1e-2, kind="stable")]
    for pair in np.r_[ranked, order[most:]]:
        if variance[first[pair], second[pair]] > 0:
            yield _grow_snapshot([int(first[pair]), int(second[pair])], size, variance, shares)


def _variance_reduction(votes: Floats, error_rate: float) -> Floats:
    """The variance that an answer to each pair of `votes` [member, pair] removes from them all.

    Asking about the most doubtful pair instead takes more answers to find a tree's branches.
    """
    shares = votes.mean(axis=0)
    centred = votes - shares
    yes = error_rate + (1 - 2 * error_rate) * shares
    gains: Floats = np.square(centred.T @ centred / len(votes)).sum(axis=0) / (yes * (1 - yes))
    return gains


def _grow_snapshot(chosen: list[int], size: int, variance: Floats, shares: Floats) -> list[int]:
    """Add the columns most in dispute with those chosen, but not twins of them."""
    while len(chosen) < size:
        likeness = (2 * shares[chosen].max(axis=0) - 1).clip(min=0)
        gains = (variance[chosen].max(axis=0) + variance[chosen].mean(axis=0)) * (1.05 - likeness)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
    return sorted(chosen)
