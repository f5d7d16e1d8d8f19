"""A binary tree over the items, learnt from which of three is the odd one out."""

import numbers
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.errors import InputError, whole_number
from latentree.runtime.threads import one_thread
from latentree.steering.features.matrix import Features
from latentree.steering.posterior import check_beta
from latentree.steering.protocol import Answer, Arrays, Atom, Items, Structure
from latentree.steering.structures.hierarchy.result import HierarchyResult, triplets_of
from latentree.steering.structures.hierarchy.sampler import Sampler, places
from latentree.steering.structures.hierarchy.space import Space
from latentree.steering.structures.hierarchy.trees import layout, odd_places

MAX_ITEMS = 10_000_000
CANDIDATES = 800  # random triplets that `propose` compares
NEARBY = 200  # and triplets of close leaves, which chance seldom draws


def _any_triplets(leaves: int, count: int, rng: np.random.Generator) -> Ints:
    first, one, other = rng.integers([[leaves], [leaves - 1], [leaves - 2]], size=(3, count))
    other += other >= one
    triplets: Ints = np.column_stack([first, first + 1 + one, first + 1 + other]) % leaves
    return triplets


class Hierarchy(Structure):
    """A tree of groups within groups. An atom is (i, j, k); its answer is the odd one out.

    Parameters
    ----------
    X : array, data frame or int
        The items' features, which suggest trees but do not limit them; or the number of items.
    beta : float or None
        The weight of each mistake. By default, how often the person errs is inferred.
    text, text_model
        Columns of free text, and a sentence model for them.
    """

    arity = 3

    def __init__(
        self, X: Any, *, beta: float | None = None, text: Any = None, text_model: str | None = None
    ) -> None:
        self.beta = check_beta(beta)
        self.features = None if isinstance(X, numbers.Number) else Features.of(X, text, text_model)
        if self.features is None:
            self.n_items = whole_number(X, "The number of items", 1, MAX_ITEMS)
        else:
            self.n_items = len(self.features)

    @cached_property
    def _space(self) -> Space:
        with one_thread():
            return Space(self.n_items, self.features, {})

    def check_answer(self, atom: Atom, answer: Any) -> int:
        if (
            isinstance(answer, bool)
            or not isinstance(answer, numbers.Integral)
            or answer not in atom
        ):
            raise InputError(
                f"The answer to {atom!r} must be the odd one out of those three, not {answer!r}."
            )
        return int(answer)

    def update(
        self,
        committee: Arrays | None,
        answers: Sequence[Answer],
        new: int,
        rng: np.random.Generator,
    ) -> Arrays:
        if committee is None:
            committee = Sampler(self._space, triplets_of([]), self.beta, rng).from_prior()
        if not answers:
            return committee
        return Sampler(self._space, triplets_of(answers), self.beta, rng).absorb(committee, new)

    def votes(self, committee: Arrays, atoms: Sequence[Atom], rng: np.random.Generator) -> Ints:
        triplets = np.sort(np.array(atoms, np.int64).reshape(-1, 3), axis=1)
        odd = places(self._space, committee, committee["trees"], triplets)
        votes: Ints = triplets[np.arange(len(triplets)), odd]
        return votes

    def _ranked(self, trees: Ints, rng: np.random.Generator) -> Ints:
        """Disputed triplets of landmarks, first those whose answer would settle most others."""
        leaves = len(self._space.marks)
        order = np.argsort(layout(trees[rng.integers(len(trees))])[1][:leaves])
        window = min(leaves, 8)
        nearby = _any_triplets(window, NEARBY, rng) + rng.integers(leaves, size=(NEARBY, 1))
        triplets = np.vstack([_any_triplets(leaves, CANDIDATES, rng), order[nearby % leaves]])
        chosen = (odd_places(trees, triplets).T[:, None] == np.arange(3)[:, None]).astype(float)
        counts = chosen.sum(axis=2)  # [triplet, answer]
        typical = chosen[:CANDIDATES].reshape(-1, len(trees))
        typical = typical - typical.mean(axis=1, keepdims=True)
        alike = typical.T @ typical + 1e-3 * np.eye(len(trees))
        # How alike, on random triplets, are the members that would give the same answer.
        within = ((chosen.reshape(-1, len(trees)) @ alike).reshape(chosen.shape) * chosen).sum(2)
        doubt = 1 - np.square(counts / len(trees)).sum(axis=1)
        worth: Floats = (within / counts.clip(1)).sum(axis=1) ** 2 * doubt
        best = np.argsort(-worth, kind="stable")[: np.count_nonzero(doubt)]
        ranked: Ints = self._space.marks[triplets[best]]
        return ranked

    def propose(
        self, committee: Arrays, answers: Sequence[Answer], size: int, rng: np.random.Generator
    ) -> Iterable[Items]:
        ranked = self._ranked(committee["trees"], rng)
        for start in range(len(ranked)):
            items: dict[int, None] = {}
            for item in chain(ranked[start:].flat, self.draw(size, rng)):
                items[int(item)] = None
                if len(items) == size:
                    break
            yield tuple(sorted(items))

    def settled(
        self, committee: Arrays, answers: Sequence[Answer], rng: np.random.Generator
    ) -> float:
        """How far above chance two members agree on a random triplet."""
        trees, marks = committee["trees"], len(self._space.marks)
        odd = odd_places(trees, _any_triplets(marks, CANDIDATES, rng))
        shares = (odd[..., None] == np.arange(3)).mean(axis=0)
        # Without features, nothing is known of a triplet that has an item beyond the landmarks.
        known = 1.0 if self._space.n_columns else (marks / self.n_items) ** 3
        return float(known * (1.5 * np.square(shares).sum(axis=1).mean() - 0.5))

    def result(self, committee: Arrays, answers: Sequence[Answer]) -> HierarchyResult:
        return HierarchyResult(self._space, committee, answers)

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        described, arrays = ({}, {}) if self.features is None else self.features.dump()
        arrays |= {f"space.{name}": array for name, array in self._space.stored.items()}
        return described | {"n_items": self.n_items, "beta": self.beta}, arrays

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        items = (
            Features.restore(settings, arrays) if "features" in settings else settings["n_items"]
        )
        hierarchy = cls(items, beta=settings["beta"])
        stored = {n.removeprefix("space."): a for n, a in arrays.items() if n.startswith("space.")}
        hierarchy._space = Space(hierarchy.n_items, hierarchy.features, stored)
        return hierarchy
