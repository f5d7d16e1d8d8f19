"""Which pair, or snapshot, would tell the most about the whole clustering."""

from collections.abc import Iterator

import numpy as np

from latentree.arrays import Bytes, Floats, Ints
from latentree.steering.structures.clustering.settings import Settings


def _centred_votes(labels: Bytes, pairs: Ints) -> Floats:
    """[pair, member]: whether the member joins the pair, less the committee's mean."""
    together = (labels[pairs[:, 0]] == labels[pairs[:, 1]]).astype(np.float32)
    centred: Floats = together - together.mean(axis=1, keepdims=True)
    return centred


def _probes(groups: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Random pairs, half of them within a cluster: of many clusters, few would be by chance."""
    first, sizes = np.arange(count) % len(groups), np.bincount(groups)
    ranks = (sizes.cumsum() - sizes)[groups[first]] + rng.integers(sizes[groups[first]])
    within = np.argsort(groups, kind="stable")[ranks]
    anywhere = rng.integers(len(groups), size=count)
    return np.column_stack([first, np.where(rng.random(count) < 0.5, within, anywhere)])


def _candidates(shares: Floats, settings: Settings, rng: np.random.Generator) -> Ints:
    """Doubtful items, random ones and exemplars, against exemplars of their likeliest clusters."""
    items, count, doubt = len(shares), settings.candidates, 1 - shares.max(axis=1)
    exemplars = np.argsort(-shares - 0.02 * rng.random(shares.shape), axis=0)[:3]  # [rank, cluster]
    doubtful = np.argsort(rng.exponential(size=items) / (doubt + 1e-3) ** 2)[:count]
    tried = np.concatenate([doubtful, rng.integers(items, size=count // 2), exemplars.ravel()])
    rivals = np.argsort(-shares[tried], axis=1)[:, : settings.rivals]
    partners = exemplars[rng.integers(len(exemplars), size=rivals.shape), rivals]
    pairs: Ints = np.column_stack([tried.repeat(rivals.shape[1]), partners.ravel()])
    return pairs.compress(pairs[:, 0] != pairs[:, 1], axis=0)


def best_questions(
    labels: Bytes,
    shares: Floats,
    sample: int,
    size: int,
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[list[int]]:
    """Sets of `size` items, by how much of the committee's variance over all pairs they explain.

    `labels` is [item, member], and the first `sample` items are a fair sample of all.
    """
    probes = _centred_votes(labels, _probes(shares[:sample].argmax(axis=1), settings.probes, rng))
    gram, noise = probes.T @ probes, settings.answer_variance
    pairs = _candidates(shares, settings, rng)
    votes = _centred_votes(labels, pairs)

    def explained_variance(votes: Floats) -> Floats:
        covariances: Floats = ((votes @ gram) * votes).sum(axis=1)
        return np.asarray(covariances / (np.square(votes).mean(axis=1) + noise))

    for lead in np.argsort(-explained_variance(votes), kind="stable"):
        chosen, residuals, last = pairs[lead].tolist(), votes, lead
        while len(chosen) < size:
            # What the pairs so far would reveal is regressed out, or the next would repeat it.
            known = residuals[last]
            slopes = residuals @ known / (known @ known + noise * len(known))
            residuals = residuals - np.outer(slopes, known)
            added = (~np.isin(pairs, chosen)).sum(axis=1)
            fits = (added > 0) & (added <= size - len(chosen))
            if not fits.any():
                rest = np.setdiff1d(np.arange(len(labels)), chosen)
                chosen += rng.permutation(rest)[: size - len(chosen)].tolist()
                break
            last = np.where(fits, explained_variance(residuals), -np.inf).argmax()
            chosen += [item for item in pairs[last].tolist() if item not in chosen]
        yield chosen
