"""How far to trust the labels: the belief's own view, less what its answers cannot vouch for."""

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.features.neighbours import landmarks, nearest
from latentree.steering.structures.gaussian_process.classifier import Belief, Told
from latentree.steering.structures.gaussian_process.kernel import Space

ROWS = 500  # looked at
ANSWERED_ROWS = 2_000
EXPECTED_NEIGHBOURS = 4  # a region is unvisited if this many answers should have fallen in it
MIN_REGION = 0.05  # of the table
PATIENCE = 8  # tells, after which a region that no question went to was passed over on purpose


def _vouched(told: Told) -> float:
    """Answers that come only once show that the rows hold more than has been met (Good-Turing)."""
    once = np.count_nonzero(np.bincount(told.options) == 1)
    return float(1 - (once / 2 + 1) / (len(told.rows) + 1))


def _unvisited(space: Space, values: Floats, answered: Ints) -> float:
    """The share of these rows that lie in a sizeable region with no answer.

    The calibration learns only how well answers predict each other. When they all come from one
    part of the table, as known labels often do, that says nothing of the rest.
    """
    if len(answered) <= EXPECTED_NEIGHBOURS:
        return 0.0
    region = max(EXPECTED_NEIGHBOURS / len(answered), MIN_REGION)
    around = nearest(values, values, int(region * len(values)) + 1)[1][:, -1]
    visited = space.items(answered[landmarks(len(answered), ANSWERED_ROWS)]).values
    return float(np.mean(nearest(values, visited, 1)[1][:, 0] > around + 1e-9))


def settled(belief: Belief, space: Space, tells: int) -> float:
    """One less the expected share of wrong labels, over that of guessing the commonest."""
    items = len(space.features)
    rows = landmarks(items, ROWS)
    points = space.items(rows)
    chances = belief.of_items(rows, points)
    wrong = (1 - chances.max(axis=2)).mean()
    guessing = (1 - chances.mean(axis=0).max(axis=1)).mean()
    answered = np.unique(np.concatenate([told.rows for told in belief.told]))
    trust = np.mean([_vouched(told) for told in belief.told])
    trust *= 1 - _unvisited(space, points.values, answered) * max(1 - (tells - 1) / PATIENCE, 0)
    # Where one option takes every row, only the share of rows answered shows that it should.
    done = np.mean([len(told.rows) for told in belief.told]) / items
    return float(max(trust * (1 - wrong / guessing), done * (1 - wrong)))
