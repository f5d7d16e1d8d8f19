"""The themes that a person sees."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from latentree import estimators
from latentree.analysis.themes import edge_correlations
from latentree.arrays import Ints
from latentree.errors import InputError, whole_number
from latentree.model.model import Model
from latentree.runtime.threads import one_thread
from latentree.steering.protocol import Answer, Atom, Corrected
from latentree.steering.structures.partitions.names import NamedGroups
from latentree.steering.structures.themes.consensus import Consensus
from latentree.steering.structures.themes.source import Source


class ThemedTree(NamedGroups):
    """`themes` and `confidence` by column, the `model` that has them, and its `bic_cost`."""

    def __init__(
        self, source: Source, consensus: Consensus, model_with: Callable[[tuple[int, ...]], Model]
    ) -> None:
        self._source, self._consensus, self._model_with = source, consensus, model_with
        self._columns = [column.name for column in source.model.columns]
        self._themes = consensus.themes

    @property
    def themes(self) -> dict[str, int]:
        """Each column's theme, from 1 in the order of their first columns."""
        return dict(zip(self._columns, self._themes, strict=True))

    @property
    def confidence(self) -> dict[str, float]:
        """How far the committee agrees on each column's companions, from 0 to 1."""
        return dict(zip(self._columns, self._consensus.confidence.tolist(), strict=True))

    def answers(self, atoms: Sequence[Atom]) -> list[Any]:
        themes = self.themes
        return [themes[a] == themes[b] for a, b in atoms]

    def doubts(self, answers: Sequence[Answer]) -> list[bool]:
        """Those that the themes go against, and corrections that stand against the committee."""
        place = {name: number for number, name in enumerate(self._columns)}
        shares = (self._consensus.coassignment[place[a], place[b]] for (a, b), _ in answers)
        return [
            doubt or (isinstance(told, Corrected) and bool(share > 0.5) != told.answer)
            for told, share, doubt in zip(answers, shares, super().doubts(answers), strict=True)
        ]

    @cached_property
    def fitted_model(self) -> Model:
        with one_thread():
            model, names = self._model_with(self._themes), self.group_names()
        tree = dataclasses.replace(model, is_classes=False, comparison=None)
        return dataclasses.replace(
            tree, themes=self._themes, theme_names=names if any(names) else ()
        )

    @cached_property
    def model(self) -> "estimators.LatentTree":
        """A fitted estimator that carries the themes, each as a branch of its tree.

        If it was reshaped, `steps_` goes on with the moves that made it. Latents that survive keep
        their names, and their states' names if the number of states is the same.
        """
        return cast("estimators.LatentTree", estimators.estimator_of(self.fitted_model))

    @property
    def bic_cost(self) -> float:
        """How far reshaping raised BIC: 0 if the tree is only cut, below 0 if it fits better.

        A model from other rows, or with no record of its fit, is first refitted to these.
        """
        is_reshaped = self.fitted_model.tree is not self._source.model.tree
        return self.fitted_model.bic - self._source.fit.bic if is_reshaped else 0.0

    @property
    def _item_labels(self) -> Ints:
        return np.array(self._themes)

    def members(self, group: Any) -> list[int]:
        """A theme's columns, by position: the surer half first, each half by tie to its latent."""
        theme = whole_number(group, "A theme", 1, max(self._themes))
        columns = np.flatnonzero(self._item_labels == theme)
        sure = self._consensus.confidence[columns]
        ties = edge_correlations(self._source.model.tree)
        strength = np.array([ties[column] for column in columns.tolist()])
        return list(columns[np.lexsort((-strength, sure < np.median(sure)))].tolist())

    def anchor(self, group: Any) -> int:
        return self.members(group)[0]

    def group_names(self) -> tuple[str, ...]:
        """Those that the model came with, and those given since. An unnamed theme has ""."""
        return tuple(map(self._name_of, range(1, max(self._themes) + 1)))

    def table(self, new_rows: Any = None) -> pd.DataFrame:
        """`column`, `question`, `theme` (its name, or else its number as text), `confidence`."""
        if new_rows is not None:
            raise InputError(
                "Themes group columns, so they cannot be applied to new rows. Use the result's "
                "model on them.",
                code="themes_on_new_rows",
            )
        names = self.group_names()
        return pd.DataFrame(
            {
                "column": self._columns,
                "question": [column.question for column in self._source.model.columns],
                "theme": [names[theme - 1] or str(theme) for theme in self._themes],
                "confidence": self._consensus.confidence,
            }
        )
