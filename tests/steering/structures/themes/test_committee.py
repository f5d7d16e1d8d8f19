from itertools import product

import numpy as np
import pytest

from latentree.analysis.themes import (
    renumber,
)
from latentree.steering.posterior import log_weight_by_mistakes
from latentree.steering.structures.themes import prior as theme_prior
from latentree.steering.structures.themes.committee import PairAnswers, smc_step
from latentree.steering.structures.themes.settings import Settings


def enumerated(grid, pairs, beta):
    """The posterior over partitions of 3 columns, from every forest on 5 nodes."""
    probabilities = {}
    for parent in map(np.array, product(range(5), repeat=5)):
        top = parent[parent[parent[parent]]]
        if (parent[top] == top).all():
            links = grid.links[grid.freedom][:, range(5), parent]
            weights = np.where(parent == range(5), grid.cuts, links).prod(axis=1, dtype=float)
            fit = log_weight_by_mistakes(len(pairs), beta)[
                sum((top[a] == top[b]) != same for a, b, same in pairs)
            ]
            key = renumber(top[:3])
            probabilities[key] = probabilities.get(key, 0) + weights @ np.exp(grid.offsets + fit)
    return probabilities


@pytest.mark.parametrize("beta", [None, 1.0])
@pytest.mark.slow
def test_members_follow_the_enumerated_posterior(beta):
    rng = np.random.default_rng(1)
    off = (1 - np.eye(5)).astype(np.float32)
    near, far = (rng.random((5, 5), np.float32) ** 4 * off for _ in range(2))
    grid = theme_prior.Prior(near, far, rng.random(5)).grid(Settings())
    assert sum(enumerated(grid, [], 1.0).values()) == pytest.approx(1, abs=1e-4)
    answers = [(0, 1, True), (1, 2, False), (0, 2, True)]
    committees = [None] * 6
    for count in range(len(answers) + 1):
        pairs = PairAnswers.of(answers[: max(count - 1, 0)]), PairAnswers.of(answers[:count])
        committees = [smc_step(own, grid, *pairs, beta, rng, Settings()) for own in committees]
        drawn = [renumber(member[:3]) for own in committees for member in own["members"]]
        exact = enumerated(grid, answers[:count], beta)
        for key, chance in exact.items():
            share = drawn.count(key) / len(drawn)
            assert share == pytest.approx(chance / sum(exact.values()), abs=0.035)
