"""Simulated documents: which of many words each holds, given a hierarchy of topics."""

import numpy as np
from scipy import sparse


def documents(words: int, rows: int, rng: np.random.Generator) -> tuple[sparse.csr_array, list]:
    """The table of 0 and 1, and each narrowest topic's words. A fifth of the words have no topic.

    A field has five subjects, and a subject five topics of 4 to 12 words. Each is likelier in a
    document that is about the one above it.
    """
    order, topics, start = rng.permutation(words), [], 0
    while start < 0.8 * words:
        topics.append(order[start : (start := start + int(rng.integers(4, 13)))])
    chances = np.exp(rng.normal(np.log(0.002), 0.8, words))
    holders = [rng.choice(rows, rng.binomial(rows, chance), replace=False) for chance in chances]

    def present(above: np.ndarray, within: float, without: float) -> np.ndarray:
        return rng.random(rows) < np.where(above, within, without)

    for number, topic in enumerate(topics):
        if number % 25 == 0:
            field = rng.random(rows) < rng.uniform(0.03, 0.1)
        if number % 5 == 0:
            subject = present(field, rng.uniform(0.2, 0.4), 0.003)
        about = np.flatnonzero(present(subject, rng.uniform(0.2, 0.5), 0.002))
        for word in topic:
            used = about[rng.random(len(about)) < rng.uniform(0.15, 0.6)]
            holders[word] = np.union1d(holders[word], used)
    ends = np.cumsum([0, *map(len, holders)])
    cells = np.ones(ends[-1], np.int8), np.concatenate(holders), ends
    return sparse.csc_array(cells, (rows, words)).tocsr(), [own.tolist() for own in topics]
