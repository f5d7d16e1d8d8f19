"""Resampling, for every weighted sample: committees, and patterns of answers."""

import numpy as np

from latentree.arrays import Floats, Ints


def systematic_resample(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`count` members in proportion to their weights, by evenly spaced marks from one draw."""
    ends = weights.cumsum()
    marks = (np.arange(count) + rng.random()) / count * ends[-1]
    drawn: Ints = np.searchsorted(ends, marks, "right")
    return drawn.clip(max=np.flatnonzero(weights)[-1])  # rounding can put a mark at the very end
