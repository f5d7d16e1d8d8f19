"""Rules that choose the next question."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from latentree.arrays import Floats
from latentree.steering.posterior import distance
from latentree.steering.protocol import Answer, Arrays, Items, Structure

BATCH_ATOMS = 250  # Algorithm 1 draws candidates about this many atoms at a time
MAX_BATCHES = 40  # and then takes the committee to agree on everything
HALVING_CANDIDATES = 200
MIN_UNCERTAINTY = 1 / 64  # Algorithm 2's floor, u0
DRY_DRAWS = 200  # random questions in a row that are closed, before the rest are listed


@dataclass(frozen=True)
class Chooser:
    structure: Structure
    committee: Arrays
    answers: Sequence[Answer]
    size: int
    is_open: Callable[[Items], bool]
    rng: np.random.Generator

    def stream(self) -> Iterator[Items]:
        """Open questions at random, for as long as there are any."""
        misses = 0
        while misses < DRY_DRAWS:
            items = self.structure.draw(self.size, self.rng)
            misses = 0 if self.is_open(items) else misses + 1
            if not misses:
                yield items
        left = list(islice(filter(self.is_open, self.structure.questions(self.size)), DRY_DRAWS))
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


def at_random(chooser: Chooser) -> Items | None:
    return next(chooser.stream(), None)


def by_rejection(chooser: Chooser) -> Items | None:
    """Algorithm 1: take a random question with probability d(g, g'; q), for random g and g'."""
    stream = chooser.stream()
    for _ in range(MAX_BATCHES):
        if not (questions := chooser.batch(stream, BATCH_ATOMS)):
            return None
        chances = chooser.distances(questions, len(questions)).diagonal()
        taken = np.flatnonzero(chooser.rng.random(len(questions)) < chances)
        if len(taken):
            return questions[int(taken[0])]
    return questions[0]


def by_halving(chooser: Chooser) -> Items | None:
    """Algorithm 2: halve the uncertainty asked for until a candidate reaches it."""
    if not (questions := chooser.batch(chooser.stream(), HALVING_CANDIDATES)):
        return None
    confidence = math.log(len(questions) * math.log(1 / MIN_UNCERTAINTY))
    wanted = 0.5
    while True:
        pairs = math.ceil(confidence / wanted**2)
        rounds = [min(pairs - done, 2_000) for done in range(0, pairs, 2_000)]  # to bound memory
        means = sum(chooser.distances(questions, count).sum(axis=0) for count in rounds) / pairs
        if np.max(means) >= wanted or wanted <= MIN_UNCERTAINTY:
            return questions[int(np.argmax(means))]
        wanted /= 2


def by_structure(chooser: Chooser) -> Items | None:
    """The structure's own first choice."""
    proposed = chooser.structure.propose(
        chooser.committee, chooser.answers, chooser.size, chooser.rng
    )
    return next(filter(chooser.is_open, proposed), None) or at_random(chooser)


RULES: dict[str, Callable[[Chooser], Items | None]] = {
    "auto": by_structure,
    "rejection": by_rejection,
    "halving": by_halving,
    "random": at_random,
}
