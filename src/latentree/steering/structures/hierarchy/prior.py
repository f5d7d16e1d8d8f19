"""The prior over what makes a guide tree, and proposals for it. Arrays are by member first.

tastes      [member, column]    standard normal a priori
spread      [member]            times the tastes, the columns' log weights
method      [member]            of linkage
freedom     [member]            how freely the top of the guide is grown again
"""

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.protocol import Arrays
from latentree.steering.structures.hierarchy.space import WALK, Space

# [method, freedom], for Ward, average, complete and walks. Walks find groups well, but say little
# of how far apart those lie.
KIND_PRIOR = np.array([[0.3, 0.1, 0.1], [0.12, 0.04, 0.04], [0.03, 0.01, 0.01], [0.03, 0.04, 0.18]])
WIDEST_SPREAD = 4.0
HINTS = 200  # the first so many answers serve as hints
HINT_FLOOR = 0.03  # so that a wrong answer cannot rule out any weights


def any_traits(members: int, columns: int, rng: np.random.Generator) -> Arrays:
    kinds = np.searchsorted(KIND_PRIOR.cumsum()[:-1], rng.random(members))
    method, freedom = np.divmod(kinds, KIND_PRIOR.shape[1])
    return {
        "tastes": rng.standard_normal((members, columns)),
        "spread": rng.uniform(0, WIDEST_SPREAD, members),
        "method": method,
        "freedom": freedom,
    }


def log_weights(traits: Arrays) -> Floats:
    # Walks are taken with all columns equal, so their weights serve only to vary the guide.
    spread = traits["spread"] * np.where(traits["method"] == WALK, 0.15, 1)
    logs: Floats = traits["tastes"] * spread[:, None]
    return logs


class Hints:
    """A smooth factor of the likelihood: an answer's pair tends to be near, under the weights.

    A tree jumps about as its weights change, so mistakes alone give a chain no slope to climb.
    """

    def __init__(self, space: Space, triplets: Ints) -> None:
        points = space.points[triplets[:HINTS].T]
        squares = np.square(points - points[[1, 2, 0]])  # the pair comes first
        self._squares = squares @ np.eye(space.n_columns, dtype=np.float32)[space.columns]

    def fit(self, traits: Arrays, since: int = 0) -> Floats:
        logs = traits["tastes"].T * traits["spread"]
        weights = np.exp(logs - logs.max(axis=0, initial=0), dtype=np.float32)
        pulls = 1 / np.square(self._squares[:, since:] @ weights + np.float32(1e-12))
        chances = pulls[0] / pulls.sum(axis=0) + np.float32(HINT_FLOOR)
        fits: Floats = np.log(chances).sum(axis=0).astype(float)
        return fits

    def proposed(self, traits: Arrays, rng: np.random.Generator) -> Arrays:
        """Steps that are reversible under the prior and the hints, so mistakes alone judge them."""
        members, columns = traits["tastes"].shape
        tried, fit = dict(traits), self.fit(traits)
        lengths = rng.choice([0, 1, 1, 3, 8, 8], members)
        for turn in range(lengths.max()):
            # A Crank-Nicolson step on all columns, or a fresh draw of a few.
            steps = np.exp(rng.uniform(-3, 0, (members, 1)))
            few = rng.random((members, columns)) < np.maximum(steps / 4, 1 / columns)
            steps = np.where(rng.random((members, 1)) < 0.5, steps, few)
            normals = rng.standard_normal((members, columns))
            spread = tried["spread"] + rng.normal(0, 0.5, members) * (rng.random(members) < 0.4)
            step = {
                "tastes": np.sqrt(1 - steps**2) * tried["tastes"] + steps * normals,
                "spread": WIDEST_SPREAD - np.abs(WIDEST_SPREAD - np.abs(spread)),
            }
            new = self.fit(step)
            taken = (new - fit + rng.standard_exponential(members) > 0) & (turn < lengths)
            fit = np.where(taken, new, fit)
            for name, array in step.items():
                tried[name] = np.where(taken, array.T, tried[name].T).T
        fresh = any_traits(members, 0, rng)
        redrawn = rng.random(members) < np.where(lengths, 0.15, 1)
        for name in "method", "freedom":
            tried[name] = np.where(redrawn, fresh[name], traits[name])
        return tried
