"""Give each row one class."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.features.matrix import Features
from latentree.steering.protocol import Answer, Arrays, Atom
from latentree.steering.structures.gaussian_process.classifier import Belief
from latentree.steering.structures.gaussian_process.kernel import Space
from latentree.steering.structures.gaussian_process.structure import (
    GaussianResult,
    GaussianStructure,
    Name,
    beside,
    check_count,
    checked_name,
    checked_names,
    frozen,
    likeliest,
)

MAX_CLASSES = 1_000


class ClassificationResult(GaussianResult):
    def __init__(self, space: Space, belief: Belief, classes: list[Name]) -> None:
        super().__init__(space, belief)
        self._classes = classes

    @property
    def classes(self) -> list[Name]:
        """Those given at the start, then those met since."""
        return list(self._classes)

    def _named(self, options: Ints) -> NDArray[Any]:
        kinds = {type(name) for name in self.classes}
        known: list[Any] = list(self.classes) if self.classes else [None]
        names = np.array(known, None if kinds in ({int}, {bool}) else object)
        return names[np.minimum(options, len(names) - 1)]

    @cached_property
    def _decided(self) -> tuple[Ints, Floats]:
        return self._decide(np.arange(len(self._space.features)))

    @cached_property
    def labels(self) -> NDArray[Any]:
        """Each item's class, or None while no class is known."""
        return frozen(self._named(self._decided[0][:, 0]))

    @cached_property
    def confidence(self) -> Floats:
        """The probability that each item's class is right."""
        return frozen(self._decided[1][:, 0] * bool(self.classes))

    def answers(self, atoms: Sequence[Atom]) -> list[Any]:
        rows = np.array([row for (row,) in atoms], np.int64)
        return list(self._named(self._decide(rows)[0][:, 0]).tolist())

    def predict(self, new_rows: Any) -> NDArray[Any]:
        """The class of each new row."""
        return self._named(likeliest(self._chances(new_rows)[:, 0]))

    def predict_proba(self, new_rows: Any) -> Floats:
        """[row, class], in the order of `classes`."""
        chances = self._chances(new_rows)[:, 0]
        return chances if len(self.classes) > 1 else np.ones((len(chances), len(self.classes)))

    def table(self, new_rows: Any = None) -> pd.DataFrame:
        """The class and confidence of each item, or of each new row."""
        if new_rows is None:
            return pd.DataFrame({"class": self.labels, "confidence": self.confidence})
        chances = self._chances(new_rows)[:, 0]
        confidence = chances.max(axis=1) * bool(self.classes)
        labels = self._named(likeliest(chances))
        return beside(new_rows, {"class": labels, "confidence": confidence})


class Classification(GaussianStructure):
    """Each row has one class. The atom `(i,)` asks for the class of row i.

    Parameters
    ----------
    X : array or data frame
        One row for each item.
    classes : list of str, int or bool
        Those known at the start. An answer can bring in another.
    kernel : "rbf" or "linear"
        Whether the borders between classes can bend.
    loss : "squared" or "logistic"
        Of each class's function against -1 or 1.
    beta : float or None
        The weight of the loss. None infers it, and sets aside answers that the rest contradict.
    text, text_model
        Columns of free text, and a sentence embedding model for them.
    """

    def __init__(
        self,
        X: Any,
        classes: Iterable[Any] | None = None,
        *,
        kernel: str = "rbf",
        loss: str = "squared",
        beta: float | None = None,
        text: Any = None,
        text_model: str | None = None,
    ) -> None:
        self.classes = checked_names(() if classes is None else classes, "class", MAX_CLASSES)
        self._configure(Features.of(X, text, text_model), kernel, loss, beta)
        self._prepare()

    def _known(self, answers: Sequence[Answer]) -> list[Name]:
        return list(dict.fromkeys([*self.classes, *(answer for _, answer in answers)]))

    def _coded(self, answers: Sequence[Answer]) -> tuple[list[tuple[int, int, int]], int, int]:
        options = {name: option for option, name in enumerate(self._known(answers))}
        return [(row, 0, options[answer]) for (row,), answer in answers], 1, len(options)

    def check_answer(self, atom: Atom, answer: Any) -> Name:
        return checked_name(answer, "class")

    def check_together(self, answers: Sequence[Answer]) -> None:
        check_count(self._known(answers), "class", MAX_CLASSES)

    def votes(self, committee: Arrays, atoms: Sequence[Atom], rng: np.random.Generator) -> Ints:
        """Each member's class, by its position in the result's `classes`."""
        rows = np.array([row for (row,) in atoms], np.int64)
        return self._options(committee, rows, np.zeros_like(rows), rng)

    def result(self, committee: Arrays, answers: Sequence[Answer]) -> ClassificationResult:
        return ClassificationResult(self._space, self._belief(committee), self._known(answers))

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        return self._dumped(classes=self.classes)

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        structure = cls._restored(settings, arrays)
        structure.classes = checked_names(settings["classes"], "class", MAX_CLASSES)
        return structure
