"""Embeddings from simulated answers and from a crowd's votes, beside cblearn."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

import latentree as lt
from benchmarks.common import SHARED, Result

SEEDS = range(5)
POINTS, TRIPLETS, TEST_TRIPLETS, VOTES = 50, 400, 10_000, 2_000


def random_triplets(items: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.array([rng.choice(items, 3, replace=False) for _ in range(count)])


def nearer(points: np.ndarray, triplets: np.ndarray) -> np.ndarray:
    anchor, one, other = points[triplets.T]
    return np.linalg.norm(anchor - one, axis=-1) < np.linalg.norm(anchor - other, axis=-1)


def from_interview(points: np.ndarray, noise: float, seed: int) -> np.ndarray:
    rng = np.random.default_rng([seed, 1])
    interview = lt.Interview(lt.Embedding(len(points)), seed)
    for _ in range(TRIPLETS):
        question = interview.ask()
        (atom,) = question.proposal
        interview.tell({atom: nearer(points, np.array(question.items)) ^ (rng.random() < noise)})
    return interview.result().coordinates


def peers(triplets: np.ndarray, items: int, dimensions: int, seed: int) -> list[np.ndarray]:
    """SOE and t-STE, from rows of (anchor, near, far)."""
    from cblearn.embedding import SOE, TSTE

    with warnings.catch_warnings(action="ignore"):
        return [
            peer(dimensions, random_state=seed).fit(triplets, n_objects=items).embedding_
            for peer in (SOE, TSTE)
        ]


def _row(measure: str, scores: list[list[float]], target: float) -> Result:
    ours, soe, tste = np.mean(scores, axis=0)
    figure = f"{ours:.3f} (cblearn SOE {soe:.3f}, t-STE {tste:.3f})"
    return Result(measure, figure, f"{target:.2f}", bool(ours >= target))


def uniform_points() -> Iterator[Result]:
    for noise, target in (0.0, 0.93), (0.1, 0.85):
        scores = []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            points = rng.random((POINTS, 2))
            test = random_triplets(POINTS, TEST_TRIPLETS, rng)
            asked = random_triplets(POINTS, TRIPLETS, rng)
            said = nearer(points, asked) ^ (rng.random(TRIPLETS) < noise)
            told = np.where(said[:, None], asked, asked[:, [0, 2, 1]])
            fits = [from_interview(points, noise, seed), *peers(told, POINTS, 2, seed)]
            scores.append([np.mean(nearer(fit, test) == nearer(points, test)) for fit in fits])
        name = f"Embedding of {POINTS} points, {TRIPLETS} simulated triplets, {noise:.0%} flipped"
        yield _row(f"{name}: triplet accuracy", scores, target)


def material_votes() -> tuple[np.ndarray, np.ndarray]:
    """Each single training vote, and each test triplet with a majority, as (anchor, near, far)."""
    folder, columns = SHARED / "data/interactive", ["anchor", "near", "far"]
    train = pd.read_csv(folder / "material_triplets_train.csv.gz")
    test = pd.read_csv(folder / "material_triplets_test.csv")
    rows = train[columns].to_numpy()
    votes = [rows.repeat(train.votes_near, axis=0), rows[:, [0, 2, 1]].repeat(train.votes_far, 0)]
    return np.vstack(votes), test[test.votes_near > test.votes_far][columns].to_numpy()


def from_votes(votes: np.ndarray, items: int, dimensions: int, seed: int) -> np.ndarray:
    interview = lt.Interview(lt.Embedding(items, dimensions), seed)
    left = [(anchor, near, anchor, far) for anchor, near, far in votes.tolist()]
    while left:  # one tell holds an atom once, so a repeated vote waits for the next
        batch = dict.fromkeys(left, True)
        interview.tell(batch)
        for atom in batch:
            left.remove(atom)
    return interview.result().coordinates


def crowd() -> Iterator[Result]:
    votes, test = material_votes()
    items = int(votes.max()) + 1
    for dimensions in 2, 4:
        scores = []
        for seed in SEEDS:
            told = np.random.default_rng(seed).choice(votes, VOTES, replace=False)
            fits = [
                from_votes(told, items, dimensions, seed),
                *peers(told, items, dimensions, seed),
            ]
            scores.append([nearer(fit, test).mean() for fit in fits])
        name = f"Embedding of materials in {dimensions} dimensions, {VOTES:,} crowd votes"
        yield _row(f"{name}: agreement with the test majority", scores, 0.80)
