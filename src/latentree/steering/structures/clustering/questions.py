"""Which pair, or snapshot, would tell the most about the whole clustering."""

from collections.abc import Iterator

import numpy as np

from latentree.arrays import Bytes, Floats, Ints

PROBES = 3_000  # pairs that stand for all pairs
DOUBTFUL = 200  # items that are tried against exemplars
RIVALS = 3  # clusters that each of them is tried against
NOISE = 0.03  # the variance of an answer about a pair that is certain


def _centred(labels: Bytes, pairs: Ints) -> Floats:
    """[pair, member]: whether the member joins the pair, less the committee's mean."""
    together = (labels[pairs[:, 0]] == labels[pairs[:, 1]]).astype(np.float32)
    centred: Floats = together - together.mean(axis=1, keepdims=True)
    return centred


def _fellows(groups: Ints, of: Ints, rng: np.random.Generator) -> Ints:
    """A random item from each of the clusters `of`."""
    sizes = np.bincount(groups, minlength=of.max() + 1)
    at = (sizes.cumsum() - sizes)[of] + (rng.random(len(of)) * sizes[of]).astype(int)
    fellows: Ints = np.argsort(groups, kind="stable")[at]
    return fellows


def _candidates(shares: Floats, mentions: Ints, rng: np.random.Generator) -> Ints:
    """Items against exemplars of their likeliest clusters, and exemplars against each other."""
    items, clusters = shares.shape
    groups, doubt = shares.argmax(axis=1), 1 - shares.max(axis=1)
    # An item that has been answered about is the better exemplar: answers then build on each other.
    merit = shares + 0.03 * np.minimum(mentions, 2)[:, None] + 0.02 * rng.random(shares.shape)
    exemplars = np.argsort(-merit, axis=0)[:3]  # [rank, cluster]
    tried = np.argsort(rng.exponential(size=items) / (doubt + 1e-3) ** 2)[:DOUBTFUL]
    tried = np.concatenate([tried, rng.integers(items, size=DOUBTFUL // 2), exemplars.ravel()])
    rivals = np.argsort(-shares[tried], axis=1)[:, :RIVALS]
    partners = exemplars[rng.integers(len(exemplars), size=rivals.shape), rivals]
    loose = rng.integers(items, size=DOUBTFUL)
    parts = [
        (np.repeat(tried, rivals.shape[1]), partners.ravel()),
        exemplars[0][np.array(np.triu_indices(clusters, 1))],
        (loose, _fellows(groups, groups[loose], rng)),
    ]
    pairs = np.hstack(parts).T
    distinct: Ints = pairs[pairs[:, 0] != pairs[:, 1]]
    return distinct


def best_questions(
    labels: Bytes, shares: Floats, mentions: Ints, sample: int, size: int, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Sets of `size` items, by how much of the committee's variance over all pairs they explain.

    `labels` is [item, member], and the first `sample` items are a fair sample of all.
    """
    groups = shares[:sample].argmax(axis=1)
    probed = np.arange(PROBES) % sample
    partners = np.where(
        rng.random(PROBES) < 0.5,
        _fellows(groups, groups[probed], rng),
        rng.integers(sample, size=PROBES),
    )
    probes = _centred(labels, np.column_stack([probed, partners]))
    likeness = probes.T @ probes  # [member, member]
    pairs = _candidates(shares, mentions, rng)
    votes = _centred(labels, pairs)

    def gains(votes: Floats) -> Floats:
        variances = np.square(votes).mean(axis=1) + NOISE
        explained: Floats = ((votes @ likeness) * votes).sum(axis=1) / variances
        return explained

    for lead in np.argsort(-gains(votes), kind="stable"):
        chosen, left, last = pairs[lead].tolist(), votes, lead
        while len(chosen) < size:
            # What the pairs so far would reveal is taken out, so that the next one adds to it.
            known = left[last]
            left = left - np.outer(left @ known, known / (known @ known + NOISE * len(known)))
            added = (~np.isin(pairs, chosen)).sum(axis=1)
            fits = (added > 0) & (added <= size - len(chosen))
            if not fits.any():
                rest = np.setdiff1d(np.arange(len(labels)), chosen)
                chosen += rng.permutation(rest)[: size - len(chosen)].tolist()
                break
            last = np.where(fits, gains(left), -np.inf).argmax()
            chosen += [item for item in pairs[last].tolist() if item not in chosen]
        yield chosen
