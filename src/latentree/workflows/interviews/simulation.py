"""A simulated expert, who answers from true values."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import combinations, takewhile
from typing import Any, NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.steering.engine import Interview, Question
from latentree.steering.protocol import Atom

TEST_QUESTIONS = 3_000  # by which a result is scored, where it has no labels to compare


class Truth(ABC):
    measure = "Agreement with the truth"
    classes: Sequence[Any] = ()  # or tags, for a structure to start from

    @abstractmethod
    def answer(self, atom: Atom) -> Any:
        """The true answer, or None where the true values give none."""

    def mistake(self, atom: Atom, rng: np.random.Generator) -> Any:
        return not self.answer(atom)

    def score(self, interview: Interview) -> float:
        """The share of random atoms that the current structure gets right."""
        structure, rng = interview.structure, np.random.default_rng(0)
        drawn = (structure.draw(structure.arity, rng) for _ in range(TEST_QUESTIONS))
        truths = {atom: self.answer(atom) for items in drawn for atom in structure.atoms(items)}
        atoms = [atom for atom, truth in truths.items() if truth is not None]
        right = [truths[a] == ours for a, ours in zip(atoms, interview.predict(atoms), strict=True)]
        return float(np.mean(right)) if right else np.nan


class TrueClusters(Truth):
    measure = "Adjusted Rand index"

    def __init__(self, labels: Sequence[Any]) -> None:
        self.labels = labels

    def answer(self, atom: Atom) -> bool:
        return bool(self.labels[atom[0]] == self.labels[atom[1]])

    def score(self, interview: Interview) -> float:
        return _adjusted_rand(self.labels, interview.result().labels)


class TrueThemes(Truth):
    """By column name. A column that is left out has no true theme."""

    measure = TrueClusters.measure

    def __init__(self, themes: Mapping[str, Any]) -> None:
        self.themes = themes

    def answer(self, atom: Atom) -> bool | None:
        first, second = map(self.themes.get, atom)
        return None if first is None or second is None else bool(first == second)

    def score(self, interview: Interview) -> float:
        found = interview.result().themes
        return _adjusted_rand(list(self.themes.values()), [found[name] for name in self.themes])


def _adjusted_rand(true: Sequence[Any], found: Sequence[int]) -> float:
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(np.unique(true, return_inverse=True)[1], found))


class TrueClasses(Truth):
    measure = "Accuracy"

    def __init__(self, labels: Sequence[Any]) -> None:
        self.labels, self.classes = labels, sorted(set(labels))

    def answer(self, atom: Atom) -> Any:
        return self.labels[atom[0]]

    def mistake(self, atom: Atom, rng: np.random.Generator) -> Any:
        others = [label for label in self.classes if label != self.answer(atom)] or self.classes
        return others[int(rng.integers(len(others)))]

    def score(self, interview: Interview) -> float:
        return float(np.mean(np.array(self.labels, object) == interview.result().labels))


class TrueTags(Truth):
    def __init__(self, tags: Sequence[set[str]]) -> None:
        self.tags, self.classes = tags, sorted(set().union(*tags))

    def answer(self, atom: Atom) -> bool:
        return atom[1] in self.tags[atom[0]]


class TruePaths(Truth):
    """Each item's groups, from the widest to the narrowest."""

    def __init__(self, paths: Sequence[Sequence[Any]]) -> None:
        self.paths = paths

    def answer(self, atom: Atom) -> int | None:
        def shared(a: int, b: int) -> int:
            levels = zip(self.paths[a], self.paths[b], strict=False)
            return len(list(takewhile(lambda pair: pair[0] == pair[1], levels)))

        depths = [shared(a, b) for a, b in combinations(atom, 2)]
        return None if min(depths) == max(depths) else int(atom[2 - depths.index(max(depths))])

    def mistake(self, atom: Atom, rng: np.random.Generator) -> int:
        return int(rng.choice([item for item in atom if item != self.answer(atom)]))


class TrueCoordinates(Truth):
    def __init__(self, coordinates: Floats) -> None:
        self.coordinates = coordinates

    def answer(self, atom: Atom) -> bool | None:
        a, b, c, d = self.coordinates[list(atom)]
        first, second = np.square(a - b).sum(), np.square(c - d).sum()
        return None if first == second else bool(first < second)


class Expert(NamedTuple):
    truth: Truth
    noise: float = 0.0  # the chance that an answer is wrong
    corrections: int = 1  # the most atoms of a snapshot that are put right

    def reply(self, question: Question, rng: np.random.Generator) -> dict[Atom, Any]:
        """Accept the snapshot, or correct a part. Empty if the truth says nothing about it."""
        known = {a: told for a in question.proposal if (told := self.truth.answer(a)) is not None}
        wrong = [atom for atom in known if known[atom] != question.proposal[atom]]
        if known and rng.random() < self.noise:
            atom = list(known)[rng.integers(len(known))]
            return {atom: self.truth.mistake(atom, rng)}
        if not wrong:
            return known
        return {wrong[i]: known[wrong[i]] for i in rng.permutation(len(wrong))[: self.corrections]}


def learning_curve(
    interview: Interview, expert: Expert, points: Sequence[int], seed: int
) -> Floats:
    """The score after each of these numbers of rounds. A skipped question counts as one."""
    rng, scores, done = np.random.default_rng(seed), [], 0
    for point in points:
        while done < point and (question := interview.ask()):
            if reply := expert.reply(question, rng):
                interview.tell(reply)
            else:
                interview.skip()
            done += 1
        scores.append(expert.truth.score(interview))
    return np.array(scores)
