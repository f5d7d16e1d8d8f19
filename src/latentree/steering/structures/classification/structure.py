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

MAX_CLASSES = 1_000


class ClassificationResult(GaussianProcessResult):
    """One class for each item. The arrays `labels` and `confidence` are read-only."""

    @property
    def classes(self) -> list[Name]:
        """Those given at the start, then those met since."""
        return list(self._names)

    def _names_of(self, options: Ints) -> NDArray[Any]:
        kinds = {type(name) for name in self.classes}
        known: list[Any] = list(self.classes) if self.classes else [None]
        names = np.array(known, None if kinds in ({int}, {bool}) else object)
        return names[np.minimum(options, len(names) - 1)]

    @cached_property
    def labels(self) -> NDArray[Any]:
        """Each item's class, or None while no class is known."""
        return read_only(self._names_of(self._decisions[0][:, 0]))

    @cached_property
    def confidence(self) -> Floats:
        """The probability that each item's class is right."""
        return read_only(self._decisions[1][:, 0] * bool(self.classes))

    def answers(self, atoms: Sequence[Atom]) -> list[Any]:
        rows = np.array([row for (row,) in atoms], np.int64)
        return list(self._names_of(self._decide(rows)[0][:, 0]).tolist())

    def predict(self, new_rows: Any) -> NDArray[Any]:
        """The class of each new row, from its features alone."""
        return self._names_of(likeliest(self._probabilities(new_rows)[:, 0]))

    def predict_proba(self, new_rows: Any) -> Floats:
        """Probabilities for new rows, as [row, class], in the order of `classes`."""
        probabilities = self._probabilities(new_rows)[:, 0]
        return (
            probabilities
            if len(self.classes) > 1
            else np.ones((len(probabilities), len(self.classes)))
        )

    def table(self, new_rows: Any = None) -> pd.DataFrame:
        """The `class` and `confidence` of each item, or of `new_rows` and on their index."""
        if new_rows is None:
            return pd.DataFrame({"class": self.labels, "confidence": self.confidence})
        probabilities = self._probabilities(new_rows)[:, 0]
        confidence = probabilities.max(axis=1) * bool(self.classes)
        labels = self._names_of(likeliest(probabilities))
        return table_like(new_rows, {"class": labels, "confidence": confidence})


class Classification(GaussianProcessStructure):
    """Each row has one class. The atom `(i,)` asks for the class of row i.

    Parameters
    ----------
    X : array or DataFrame
        One row for each item.
    classes : list of str, int or bool
        Those known at the start. An answer can bring in another, up to 1,000. While none is
        known, the proposal is None.
    kernel : "rbf" or "linear"
        Whether the borders between classes can bend.
    loss : "squared" or "logistic"
        Of each class's Gaussian process against -1 or 1. Logistic loss is slower.
    beta : float or None
        The weight of the loss. None infers it, and sets aside answers that the rest contradict.
    text : str or list of str
        Columns of free text.
    text_model : str
        A sentence embedding model for them.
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
        self.classes = check_names(() if classes is None else classes, "class", MAX_CLASSES)
        self._configure(Features.of(X, text, text_model), kernel, loss, beta)

    def _names_in(self, answers: Sequence[Answer]) -> list[Name]:
        return list(dict.fromkeys([*self.classes, *(answer for _, answer in answers)]))

    def _encode(self, answers: Sequence[Answer]) -> tuple[list[tuple[int, int, int]], int, int]:
        options = {name: option for option, name in enumerate(self._names_in(answers))}
        return [(row, 0, options[answer]) for (row,), answer in answers], 1, len(options)

    def check_answer(self, atom: Atom, answer: Any) -> Name:
        return check_name(answer, "class")

    def check_together(self, answers: Sequence[Answer]) -> None:
        check_count(self._names_in(answers), "class", MAX_CLASSES)

    def votes(self, committee: Arrays, atoms: Sequence[Atom], rng: np.random.Generator) -> Ints:
        """Each member's class, by its position in the result's `classes`."""
        rows = np.array([row for (row,) in atoms], np.int64)
        return self._sample_options(committee, rows, np.zeros_like(rows), rng)

    def result(self, committee: Arrays, answers: Sequence[Answer]) -> ClassificationResult:
        return ClassificationResult(
            self._space, self._classifier(committee), self._names_in(answers)
        )

    def dump(self) -> tuple[dict[str, Any], Arrays]:
        return self._dump(classes=self.classes)

    @classmethod
    def restore(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        structure = cls._restore(settings, arrays)
        structure.classes = check_names(settings["classes"], "class", MAX_CLASSES)
        return structure
