"""Rules that choose the next question."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from latentree.arrays import Floats
from latentree.steering.posterior import distance
from latentree.steering.protocol import Answer, Arrays, Items, Structure

MAX_PAIRS = 2_000  # of members compared at once, to bound memory


@dataclass(frozen=True)
class Settings:
    """The tuned numbers of question selection."""

    # Atoms' worth of candidates that are voted on at once. One at a time, Algorithm 1 would call
    # the committee for each question that it rejects.
    rejection_atoms: int = 250
    # After this many batches it takes the committee to agree on everything, or it would never end.
    rejection_batches: int = 40
    halving_atoms: int = 200  # Algorithm 2's candidates. With few, none may be uncertain
    min_uncertainty: float = 1 / 64  # its floor u0, without which it would halve for ever
    # Closed questions drawn in a row before the open ones are listed, which is slow but ends.
    max_misses: int = 200


@dataclass(frozen=True)
class Pool:
    """The questions that may be asked, and the committee that votes on them."""

    structure: Structure
    committee: Arrays
    answers: Sequence[Answer]
    size: int
    is_open: Callable[[Items], bool]
    rng: np.random.Generator
    settings: Settings

    def stream(self) -> Iterator[Items]:
        """Open questions at random, for as long as there are any."""
        misses, most = 0, self.settings.max_misses
        while misses < most:
            items = self.structure.draw(self.size, self.rng)
            misses = 0 if self.is_open(items) else misses + 1
            if not misses:
                yield items
        left = list(islice(filter(self.is_open, self.structure.questions(self.size)), most))
        while left:
            yield left[self.rng.integers(len(left))]

    def distances(self, questions: Sequence[Items], pairs: int) -> Floats:
        """[pair of members, question], for members drawn afresh."""
        atoms = [self.structure.atoms(items) for items in questions]
        flat = [atom for own in atoms for atom in own]
        votes = self.structure.votes(self.committee, flat, self.rng)
        first, second = votes[self.rng.integers(len(votes), size=(2, pairs))]
        sizes = np.array([len(own) for own in atoms])
        apart = distance(first, second, self.structure.diameter)
        means: Floats = np.add.reduceat(apart, sizes.cumsum() - sizes, axis=1) / sizes
        return means

    def batch(self, stream: Iterator[Items], atoms: int) -> list[Items]:
        first = next(stream, None)
        if first is None:
            return []
        return [first, *islice(stream, max(atoms // len(self.structure.atoms(first)), 10) - 1)]


def select_at_random(pool: Pool) -> Items | None:
    return next(pool.stream(), None)


def select_by_rejection(pool: Pool) -> Items | None:
    """Algorithm 1: take a random question with probability d(g, g'; q), for random g and g'."""
    stream = pool.stream()
    for _ in range(pool.settings.rejection_batches):
        if not (questions := pool.batch(stream, pool.settings.rejection_atoms)):
            return None
        chances = pool.distances(questions, len(questions)).diagonal()
        taken = np.flatnonzero(pool.rng.random(len(questions)) < chances)
        if len(taken):
            return questions[int(taken[0])]
    return questions[0]


def select_by_halving(pool: Pool) -> Items | None:
    """Algorithm 2: halve the uncertainty asked for until a candidate reaches it."""
    if not (questions := pool.batch(pool.stream(), pool.settings.halving_atoms)):
        return None
    floor = pool.settings.min_uncertainty
    confidence = math.log(len(questions) * math.log(1 / floor))
    threshold = 0.5
    while True:
        pairs = math.ceil(confidence / threshold**2)
        rounds = [min(pairs - done, MAX_PAIRS) for done in range(0, pairs, MAX_PAIRS)]
        means = sum(pool.distances(questions, count).sum(axis=0) for count in rounds) / pairs
        if np.max(means) >= threshold or threshold <= floor:
            return questions[int(np.argmax(means))]
        threshold /= 2


def select_by_structure(pool: Pool) -> Items | None:
    """The structure's own first choice."""
    proposed = pool.structure.propose(pool.committee, pool.answers, pool.size, pool.rng)
    return next(filter(pool.is_open, proposed), None) or select_at_random(pool)


RULES: dict[str, Callable[[Pool], Items | None]] = {
    "auto": select_by_structure,
    "rejection": select_by_rejection,
    "halving": select_by_halving,
    "random": select_at_random,
}
