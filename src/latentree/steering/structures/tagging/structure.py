"""Give each row a set of tags."""

import copy
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.errors import InputError
from latentree.steering.features.matrix import Features
from latentree.steering.protocol import Answer, Arrays, Atom, Items
from latentree.steering.structures.gaussian_process.classifier import Classifier
from latentree.steering.structures.gaussian_process.structure import (
    GaussianProcessResult,
    GaussianProcessStructure,
    Name,
    check_count,
    check_name,
    check_names,
    likeliest,
    read_only,
    table_like,
)
from latentree.steering.structures.tagging.thresholds import match_shares

MAX_TAGS = 200


def _positions(atoms: Sequence[Atom], tags: Sequence[Name]) -> tuple[Ints, Ints]:
    """Each atom's row, and its tag's position, which is -1 for a tag that nobody has given."""
    labels = {tag: label for label, tag in enumerate(tags)}
    pairs = np.array([(row, labels.get(tag, -1)) for row, tag in atoms], np.int64).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]


class TaggingResult(GaussianProcessResult):
    """A set of tags for each item. The arrays `labels` and `confidence` are read-only."""

    @property
    def tags(self) -> list[Name]:
        """Those given at the start, then those met since."""
        return list(self._names)

    @cached_property
    def labels(self) -> NDArray[np.bool_]:
        """[item, tag]: whether the item has the tag."""
        return read_only(self._decisions[0].astype(bool))

    @cached_property
    def confidence(self) -> Floats:
        """The probability that each item's whole set of tags is right."""
        whole: Floats = self._decisions[1].prod(axis=1)
        return read_only(whole)

    def answers(self, atoms: Sequence[Atom]) -> list[Any]:
        rows, labels = _positions(atoms, self.tags)
        options = self._decide(rows)[0][np.arange(len(rows)), labels]
        return list(((options == 1) & (labels >= 0)).tolist())

    def predict(self, new_rows: Any) -> NDArray[np.bool_]:
        """[row, tag]: whether each new row has each tag, by a probability over a half."""
        return likeliest(self._probabilities(new_rows)).astype(bool)

    def predict_proba(self, new_rows: Any) -> Floats:
        """[row, tag]: the probability of each tag, in the order of `tags`."""
        return self._probabilities(new_rows)[:, :, 1].copy()

    def table(self, new_rows: Any = None) -> pd.DataFrame:
        """The `tags`, joined by "; ", and `confidence` of each item, or of `new_rows`."""
        if new_rows is None:
            labels, confidence = self.labels, self.confidence
        else:
            probabilities = self._probabilities(new_rows)
            labels, confidence = (
                likeliest(probabilities).astype(bool),
                probabilities.max(axis=2).prod(axis=1),
            )
        names = [str(tag) for tag in self.tags]
        joined = ["; ".join(compress(names, row)) for row in labels.tolist()]
        return table_like(new_rows, {"tags": joined, "confidence": confidence})


class Tagging(GaussianProcessStructure):
    """Each row has a set of tags. The atom `(i, tag)` asks whether row i has the tag.

    Parameters
    ----------
    X : array or DataFrame
        One row for each item.
    tags : list of str or int
        Those known at the start, at least one. An answer can bring in another, up to 200, and
        every later snapshot includes it.
    kernel, loss, beta, text, text_model
        As for `Classification`.
    """

    def __init__(
        self,
        X: Any,
        tags: Iterable[Any],
        *,
        kernel: str = "rbf",
        loss: str = "squared",
        beta: float | None = None,
        text: Any = None,
        text_model: str | None = None,
    ) -> None:
        self._set_tags(tags)
        self._configure(Features.of(X, text, text_model), kernel, loss, beta)

    def _set_tags(self, tags: Any) -> None:
        self.tags = self._asked = check_names(tags, "tag", MAX_TAGS)
        if not self.tags:
            raise InputError("Give at least one tag to start with. Answers can add more.")

    def _names_in(self, answers: Sequence[Answer]) -> list[Name]:
        return list(dict.fromkeys([*self.tags, *(atom[1] for atom, _ in answers)]))

    def _encode(self, answers: Sequence[Answer]) -> tuple[list[tuple[int, int, int]], int, int]:
        labels = {tag: label for label, tag in enumerate(self._names_in(answers))}
        return [(row, labels[tag], int(has)) for (row, tag), has in answers], len(labels), 2

    def _fit(self, committee: Arrays) -> Classifier:
        return match_shares(super()._fit(committee), self._space, self.loss)

    def check_atom(self, atom: Any) -> Atom:
        if not isinstance(atom, tuple | list) or len(atom) != 2:
            raise InputError(f"An atom here is (row position, tag), not {atom!r}.")
        return *self.check_items(atom[:1], 1), check_name(atom[1], "tag")

    def check_together(self, answers: Sequence[Answer]) -> None:
        check_count(self._names_in(answers), "tag", MAX_TAGS)

    def key(self, atom: Atom) -> Hashable:
        return tuple(atom)

    def extended(self, answers: Sequence[Answer]) -> Self:
        wider = copy.copy(self)
        wider._asked = self._names_in(answers)
        return wider

    def atoms(self, items: Items) -> list[Atom]:
        return [(row, tag) for row in items for tag in self._asked]

    def votes(
        self, committee: Arrays, atoms: Sequence[Atom], rng: np.random.Generator
    ) -> NDArray[np.bool_]:
        rows, labels = _positions(atoms, self._asked)
        has: NDArray[np.bool_] = (self._sample_options(committee, rows, labels, rng) == 1) & (
            labels >= 0
        )
        return has

    def result(self, committee: Arrays, answers: Sequence[Answer]) -> TaggingResult:
        return TaggingResult(self._space, self._classifier(committee), self._names_in(answers))

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        return self._dump(tags=self.tags)

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        structure = cls._restore(settings, arrays)
        structure._set_tags(settings["tags"])
        return structure
