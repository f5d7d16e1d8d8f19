"""Which columns to ask about."""

from collections.abc import Iterator

import numpy as np

from latentree.arrays import Floats
from latentree.steering.structures.themes.consensus import Consensus

MAX_PAIRS = 500  # candidates, and pairs on which their effect is measured
SLIP = 0.03  # the chance of a wrong answer that questions are chosen for
SHOWN = 0.05  # the weight of the themes on show, so that a doubtful answer behind them is checked


def best_questions(
    consensus: Consensus, size: int, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Pairs by how much their answer would settle about all pairs, each grown to `size` columns."""
    told, themes = consensus.told, np.array(consensus.themes)
    shares = (1 - SHOWN) * consensus.together + SHOWN * (themes[:, None] == themes)
    # Where the committee has no doubt, columns that were seldom asked about are checked.
    mentions = np.bincount(np.r_[told.first, told.second], minlength=len(themes))
    fresh = 1 / (1 + mentions + rng.random(len(themes)))
    doubt = shares * (1 - shares) + 1e-4 * (fresh[:, None] + fresh) * (0.1 + shares)
    doubt[told.first, told.second] = doubt[told.second, told.first] = 0
    first, second = np.triu_indices(len(themes), 1)
    order = np.argsort(-doubt[first, second], kind="stable")
    if len(order) > MAX_PAIRS:  # a sample in proportion to doubt
        order = np.argsort(rng.exponential(size=len(first)) / (doubt[first, second] + 1e-12))
    top = order[:MAX_PAIRS]
    members = np.vstack([consensus.members, *[themes] * round(SHOWN * len(consensus.members))])
    worth = _worth((members[:, first[top]] == members[:, second[top]]).astype(np.float32))
    ranked = top[np.argsort(-worth - doubt[first[top], second[top]] * 1e-2, kind="stable")]
    for pair in np.r_[ranked, order[MAX_PAIRS:]]:
        if doubt[first[pair], second[pair]] > 0:
            yield _grown([int(first[pair]), int(second[pair])], size, doubt, shares)


def _worth(votes: Floats) -> Floats:
    """The variance that an answer to each pair of `votes` [member, pair] removes from them all."""
    shares = votes.mean(axis=0)
    centred = votes - shares
    heard = SLIP + (1 - 2 * SLIP) * shares
    worth: Floats = np.square(centred.T @ centred / len(votes)).sum(axis=0) / (heard * (1 - heard))
    return worth


def _grown(chosen: list[int], size: int, doubt: Floats, shares: Floats) -> list[int]:
    """Add the columns most in dispute with those chosen, but not twins of them."""
    while len(chosen) < size:
        likeness = (2 * shares[chosen].max(axis=0) - 1).clip(min=0)
        worth = (doubt[chosen].max(axis=0) + doubt[chosen].mean(axis=0)) * (1.05 - likeness)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
    return sorted(chosen)
