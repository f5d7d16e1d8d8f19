"""The prior over trees and over the parameters of a guide, with proposals. Those parameters are:

normals     [member, column]    standard normal a priori
scale       [member]            times the normals, the columns' log weights
method      [member]            of linkage, or DIFFUSION
mobility    [member]            how freely the top of the guide is sampled again
"""

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.protocol import Arrays
from latentree.steering.structures.hierarchy.settings import Settings
from latentree.steering.structures.hierarchy.space import DIFFUSION, LandmarkSpace
from latentree.steering.structures.hierarchy.trees import sort_by_height

MAX_SURROGATE_ANSWERS = 200
SURROGATE_FLOOR = 0.03  # so that a wrong answer cannot rule out any weights


def sample_parameters(
    members: int, columns: int, settings: Settings, rng: np.random.Generator
) -> Arrays:
    prior = np.array(settings.guide_prior)
    method, mobility = np.divmod(rng.choice(prior.size, members, p=prior.ravel()), prior.shape[1])
    return {
        "normals": rng.standard_normal((members, columns)),
        "scale": rng.uniform(0, settings.max_weight_scale, members),
        "method": method,
        "mobility": mobility,
    }


def uniform_tree(leaves: int, rng: np.random.Generator) -> Ints:
    """A tree with all as likely, by Rémy's insertion of each leaf above a random node."""
    tree = np.arange(2 * leaves - 1)
    for leaf, place in enumerate(rng.integers(2 * np.arange(1, leaves) - 1).tolist(), 1):
        node, joint = place if place < leaf else leaves + place - leaf, leaves + leaf - 1
        tree[joint] = joint if tree[node] == node else tree[node]
        tree[node] = tree[leaf] = joint
    depths, above = np.zeros(len(tree)), np.arange(len(tree))
    while (climbing := tree[above] != above).any():
        depths, above = depths + climbing, tree[above]
    depths[:leaves] = np.inf
    return sort_by_height(tree, -depths)


def log_weights(parameters: Arrays) -> Floats:
    # Walks are taken with all columns equal, so their weights serve only to vary the guide.
    scale = parameters["scale"] * np.where(parameters["method"] == DIFFUSION, 0.15, 1)
    logs: Floats = parameters["normals"] * scale[:, None]
    return logs


class Surrogate:
    """A smooth factor of the likelihood: an answer's pair tends to be near, under the weights.

    A tree jumps about as its weights change, so mistakes alone give a chain no slope to climb.
    Steps under this factor make the proposals, as in the surrogate transition method.
    """

    def __init__(self, space: LandmarkSpace, triplets: Ints) -> None:
        self._settings, points = space.settings, space.points[triplets[:MAX_SURROGATE_ANSWERS].T]
        squares = np.square(points - points[[1, 2, 0]])  # the pair comes first
        self._squares = squares @ np.eye(space.n_columns, dtype=np.float32)[space.columns]

    def log_likelihood(self, parameters: Arrays, since: int = 0) -> Floats:
        logs = parameters["normals"].T * parameters["scale"]
        weights = np.exp(logs - logs.max(axis=0, initial=0), dtype=np.float32)
        affinities = 1 / np.square(self._squares[:, since:] @ weights + np.float32(1e-12))
        chances = affinities[0] / affinities.sum(axis=0) + np.float32(SURROGATE_FLOOR)
        fits: Floats = np.log(chances).sum(axis=0).astype(float)
        return fits

    def propose(self, parameters: Arrays, rng: np.random.Generator) -> Arrays:
        """Steps reversible under the prior and this factor, so mistakes alone judge them."""
        members, columns = parameters["normals"].shape
        widest = self._settings.max_weight_scale
        tried, fit = dict(parameters), self.log_likelihood(parameters)
        lengths = rng.choice([0, 1, 1, 3, 8, 8], members)
        for turn in range(lengths.max()):
            # A Crank-Nicolson step on all columns, or a fresh draw of a few.
            steps = np.exp(rng.uniform(-3, 0, (members, 1)))
            few = rng.random((members, columns)) < np.maximum(steps / 4, 1 / columns)
            steps = np.where(rng.random((members, 1)) < 0.5, steps, few)
            normals = rng.standard_normal((members, columns))
            scale = tried["scale"] + rng.normal(0, 0.5, members) * (rng.random(members) < 0.4)
            step = {
                "normals": np.sqrt(1 - steps**2) * tried["normals"] + steps * normals,
                "scale": widest - np.abs(widest - np.abs(scale)),
            }
            new = self.log_likelihood(step)
            taken = (new - fit + rng.standard_exponential(members) > 0) & (turn < lengths)
            fit = np.where(taken, new, fit)
            for name, array in step.items():
                tried[name] = np.where(taken, array.T, tried[name].T).T
        fresh = sample_parameters(members, 0, self._settings, rng)
        redrawn = rng.random(members) < np.where(lengths, 0.15, 1)
        for name in "method", "mobility":
            tried[name] = np.where(redrawn, fresh[name], parameters[name])
        return tried
