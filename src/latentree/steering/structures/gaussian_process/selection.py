"""Ask about the disputed row whose answer would remove most doubt from other disputed rows."""

from collections.abc import Iterator

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.protocol import Items
from latentree.steering.structures.gaussian_process.classifier import Belief
from latentree.steering.structures.gaussian_process.kernel import Space

POOL_CELLS = 500_000  # rows looked at, times answered rows
MIN_POOL, MAX_POOL = 800, 2_000
WITNESSES = 500  # rows whose doubt is counted
CANDIDATES = 300
# With two options, a rare one hides among rows that seem settled, so their doubt counts for more.
TWO_OPTION_POWER = 0.5


def _pool(belief: Belief, items: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Rows with a label still to be answered, and [row, label]: 1 where it is."""
    answered = np.bincount(np.concatenate([told.rows for told in belief.told]), minlength=items)
    rows = np.flatnonzero(answered < len(belief.told))
    work = sum(len(group.process.basis) for group in belief.groups)
    size = min(max(POOL_CELLS // (work + 1), MIN_POOL), MAX_POOL, len(rows))
    rows = rng.choice(rows, size, replace=False)
    return rows, np.column_stack([~np.isin(rows, told.rows) for told in belief.told]).astype(int)


def questions(belief: Belief, space: Space, size: int, rng: np.random.Generator) -> Iterator[Items]:
    """Snapshots of `size` rows, best first. Each row is chosen as if those before were answered."""
    rows, unanswered = _pool(belief, len(space.features), rng)
    if not len(rows):
        return
    points = space.items(rows).like(np.float32)  # twice as fast, and only a ranking is wanted
    moments = [group.process.moments(points) for group in belief.groups]
    doubts = np.empty(unanswered.shape)
    for group, (means, variances, _) in zip(belief.groups, moments, strict=True):
        scores = np.sort(group.by_option(group.process.scores(means, variances)), axis=2)
        doubts[:, group.labels] = np.exp(-np.square(scores[..., -1] - scores[..., -2]) / 2)
    doubts = (doubts + 1e-12) * unanswered
    stakes = doubts ** (TWO_OPTION_POWER if belief.options == 2 else 1)
    # Witnesses are drawn in proportion to their stakes, and weighted to stand for those left out.
    total = stakes.sum(axis=1)
    priority = total / (1 - rng.random(len(rows)))
    order = np.argsort(-priority, kind="stable")
    witnesses = order[:WITNESSES]
    threshold = priority[order[WITNESSES]] if len(order) > WITNESSES else 0.0
    stakes = stakes[witnesses] * np.maximum(threshold / total[witnesses], 1)[:, None]
    candidates = np.argsort(-doubts[witnesses].sum(axis=1), kind="stable")[:CANDIDATES]
    asked = witnesses[candidates]
    priors: dict[int, Floats] = {}
    parts = []
    for group, (_, variances, explained) in zip(belief.groups, moments, strict=True):
        process = group.process
        if id(process.kernel) not in priors:
            priors[id(process.kernel)] = process.kernel(points[asked], points[witnesses])
        covariance = priors[id(process.kernel)] - explained[asked] @ explained[witnesses].T
        # Noise below the covariance's rounding error would let the updates diverge.
        noise = max(process.noise, 1e-3 * float(priors[id(process.kernel)].max()))
        own = stakes[:, group.labels] / (variances[witnesses] + noise)[:, None]
        parts.append((covariance, noise, doubts[asked][:, group.labels], own.astype(np.float32)))

    left = np.ones(len(asked), bool)
    while left.any():
        chosen: list[int] = []
        while len(chosen) < size and left.any():
            gains = np.zeros(len(asked))
            for covariance, noise, doubt, own in parts:
                spread = np.maximum(covariance[np.arange(len(asked)), candidates], 0) + noise
                gains += (doubt * (np.square(covariance) @ own)).sum(axis=1) / spread
            if size == 1:
                yield from ((int(row),) for row in rows[asked[np.argsort(-gains, kind="stable")]])
                return
            best = int(np.argmax(np.where(left, gains, -1)))
            left[best] = False
            chosen.append(int(rows[asked[best]]))
            for covariance, noise, _, _ in parts:
                column = covariance[:, candidates[best]]
                covariance -= np.outer(column / (max(column[best], 0) + noise), covariance[best])
        while len(chosen) < size:  # the last snapshot is filled up with any other rows
            chosen = list({*chosen, int(rng.integers(len(space.features)))})
        yield tuple(sorted(chosen))
