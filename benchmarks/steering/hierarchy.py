"""Hierarchies from simulated answers: chosen triplets against twice as many random ones."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform
from sklearn import datasets
from sklearn.preprocessing import scale

import latentree as lt
from benchmarks.common import Result

SEEDS = range(5)
CHOSEN, RANDOM, TEST_TRIPLETS = 50, 100, 5_000

# The items, and the height at which each two meet in the person's tree.
Target = tuple[np.ndarray | int, np.ndarray]


def heights(points: np.ndarray, method: str = "ward") -> np.ndarray:
    return squareform(cophenet(linkage(points, method)))


def hidden_weights(table: np.ndarray, rng: np.random.Generator) -> Target:
    return table, heights(table * np.sqrt(rng.dirichlet(np.full(table.shape[1], 0.3))))


def taxonomy(table: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> Target:
    """A random tree over the classes, and within each class the tree that the features give."""
    between = heights(rng.normal(size=(classes.max() + 1, 5)))[np.ix_(classes, classes)] * 1e6
    for label in np.unique(classes):
        between[np.ix_(classes == label, classes == label)] = heights(table[classes == label])
    return table, between


def unrelated_tree(items: int, features: bool, rng: np.random.Generator) -> Target:
    return rng.normal(size=(items, 5)) if features else items, heights(rng.normal(size=(items, 5)))


def odd_ones(apart: np.ndarray, triplets: np.ndarray) -> np.ndarray:
    opposite = apart[triplets[:, [1, 0, 0]], triplets[:, [2, 2, 1]]]
    return triplets[np.arange(len(triplets)), opposite.argmin(axis=1)]


def accuracy(target: Target, answers: int, selection: str, seed: int, noise: float = 0) -> float:
    items, apart = target
    rng = np.random.default_rng([seed, 1])
    test = np.array([rng.choice(len(apart), 3, replace=False) for _ in range(TEST_TRIPLETS)])
    interview = lt.Interview(lt.Hierarchy(items), seed, selection=selection)
    for _ in range(answers):
        atom = interview.ask().items
        odd = int(odd_ones(apart, np.array([atom]))[0])
        if rng.random() < noise:
            odd = rng.choice([item for item in atom if item != odd])
        interview.tell({atom: odd})
    return float(np.mean(interview.predict(test.tolist()) == odd_ones(apart, test)))


def targets() -> dict[str, Callable[[np.random.Generator], Target]]:
    iris, wine = (scale(load().data) for load in (datasets.load_iris, datasets.load_wine))
    digits, digit = datasets.load_digits(return_X_y=True)
    return {
        "iris under hidden weights": lambda rng: hidden_weights(iris, rng),
        "wine under hidden weights": lambda rng: hidden_weights(wine, rng),
        "a taxonomy of the digits": lambda rng: taxonomy(digits / 16, digit, rng),
        "20 items with unrelated features": lambda rng: unrelated_tree(20, True, rng),
        "20 items with no features": lambda rng: unrelated_tree(20, False, rng),
    }


def against_random() -> Iterator[Result]:
    for name, make in targets().items():
        made = [make(np.random.default_rng(seed)) for seed in SEEDS]
        start, chosen, random = (
            np.mean([accuracy(made[seed], answers, selection, seed) for seed in SEEDS])
            for answers, selection in ((0, "auto"), (CHOSEN, "auto"), (RANDOM, "random"))
        )
        yield Result(
            f"Hierarchy, {name}: triplet accuracy at {CHOSEN} simulated answers",
            f"{chosen:.3f} (from {start:.3f})",
            f"{random:.3f}, that of {RANDOM} random triplets",
            bool(chosen >= random),
        )
