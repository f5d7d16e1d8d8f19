"""Choose rows by their doubt, times the variance that their answers would remove from other
doubtful rows: "active learning Cohn" (ALC), weighted by the margin.
"""

from collections.abc import Iterator

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.protocol import Items
from latentree.steering.structures.gaussian_process.classifier import Classifier
from latentree.steering.structures.gaussian_process.kernel import InputSpace

POOL_CELLS = 500_000  # rows looked at, times answered rows
MIN_POOL, MAX_POOL = 800, 2_000


def _pool(classifier: Classifier, items: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Rows with a label still to be answered, and [row, label]: 1 where it is."""
    answered = [own.rows for own in classifier.observations]
    rows = np.flatnonzero(np.bincount(np.concatenate(answered), minlength=items) < len(answered))
    work = sum(len(group.posterior.inducing) for group in classifier.groups)
    size = min(max(POOL_CELLS // (work + 1), MIN_POOL), MAX_POOL, len(rows))
    rows = rng.choice(rows, size, replace=False)
    return rows, np.column_stack([~np.isin(rows, own) for own in answered]).astype(int)


def rank_questions(
    classifier: Classifier, space: InputSpace, size: int, rng: np.random.Generator
) -> Iterator[Items]:
    """Snapshots of `size` rows, best first. Each row is chosen as if those before were answered."""
    settings = space.settings
    rows, unanswered = _pool(classifier, len(space.features), rng)
    if not len(rows):
        return
    points = space.items(rows).astype(np.float32)  # twice as fast, and only a ranking is wanted
    moments = [group.posterior.moments(points) for group in classifier.groups]
    doubts = np.empty(unanswered.shape)
    for group, (means, variances, _) in zip(classifier.groups, moments, strict=True):
        scores = np.sort(group.by_option(group.posterior.scores(means, variances)), axis=2)
        doubts[:, group.labels] = np.exp(-np.square(scores[..., -1] - scores[..., -2]) / 2)
    doubts = (doubts + 1e-12) * unanswered
    references = np.argsort(-doubts.sum(axis=1), kind="stable")[: settings.reference_rows]
    asked = references[: settings.candidates]
    stakes = doubts[references] ** (settings.binary_doubt_power if classifier.options == 2 else 1)
    priors: dict[int, Floats] = {}
    parts = []
    for group, (_, variances, explained) in zip(classifier.groups, moments, strict=True):
        posterior = group.posterior
        if id(posterior.kernel) not in priors:
            priors[id(posterior.kernel)] = posterior.kernel(points[asked], points[references])
        covariance = priors[id(posterior.kernel)] - explained[asked] @ explained[references].T
        # Noise below the covariance's rounding error would let the updates diverge.
        noise = max(posterior.noise, 1e-3 * float(priors[id(posterior.kernel)].max()))
        scaled = stakes[:, group.labels] / (variances[references] + noise)[:, None]
        parts.append((covariance, noise, doubts[asked][:, group.labels], scaled.astype(np.float32)))

    left = np.ones(len(asked), bool)
    while left.any():
        chosen: list[int] = []
        while len(chosen) < size and left.any():
            gains = np.zeros(len(asked))
            for covariance, noise, doubt, own in parts:
                spread = np.maximum(covariance.diagonal(), 0) + noise
                gains += (doubt * (np.square(covariance) @ own)).sum(axis=1) / spread
            if size == 1:
                yield from ((int(row),) for row in rows[asked[np.argsort(-gains, kind="stable")]])
                return
            best = int(np.argmax(np.where(left, gains, -1)))
            left[best] = False
            chosen.append(int(rows[asked[best]]))
            for covariance, noise, _, _ in parts:
                column = covariance[:, best]
                covariance -= np.outer(column / (max(column[best], 0) + noise), covariance[best])
        while len(chosen) < size:  # the last snapshot is filled up with any other rows
            chosen = list({*chosen, int(rng.integers(len(space.features)))})
        yield tuple(sorted(chosen))
