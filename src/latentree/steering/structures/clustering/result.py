"""The clustering that a person sees."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from latentree.arrays import Floats, Ints
from latentree.errors import whole_number
from latentree.runtime.threads import one_thread
from latentree.steering.protocol import Atom, Result
from latentree.steering.structures.clustering.constraints import honoured
from latentree.steering.structures.clustering.vote import Vote

TYPICAL = 5


class Clusters(Result):
    """`labels` and `confidence` for each item, and `clusters` to describe each label."""

    def __init__(self, vote: Vote, beta: float | None) -> None:
        self._vote, self._features, self._beta = vote, vote.features, beta

    @cached_property
    def _answered(self) -> Ints:
        return honoured(self._vote, self._beta)

    def _assign(self, items: Ints) -> tuple[Ints, Floats]:
        """Clusters in the vote's own numbering, and their shares of it."""
        with one_thread():
            shares, positions = self._vote.shares(items), self._vote.positions(items)
            groups = shares.argmax(axis=1)
            groups[positions >= 0] = self._answered[positions[positions >= 0]]
        voted = groups < shares.shape[1]
        confidence = np.where(voted, shares[np.arange(len(items)), groups * voted], 0)
        # An item that answers hold against the vote is an open dispute, not a sure mistake.
        overruled = groups != shares.argmax(axis=1)
        return groups, np.clip(np.where(overruled, 0.5, confidence), 0, 1)

    @cached_property
    def _everything(self) -> tuple[Ints, Floats]:
        return self._assign(np.arange(len(self._features)))

    @cached_property
    def _by_size(self) -> Ints:
        """The vote's number for each label."""
        groups, firsts, sizes = np.unique(
            self._everything[0], return_index=True, return_counts=True
        )
        return groups[np.lexsort((firsts, -sizes))]

    def _numbered(self, groups: Ints) -> Ints:
        labels = np.zeros(self._by_size.max() + 1, np.int64)
        labels[self._by_size] = np.arange(len(self._by_size))
        return labels[groups]

    @cached_property
    def labels(self) -> Ints:
        """Each item's cluster, from 0 for the largest."""
        return self._numbered(self._everything[0])

    @property
    def confidence(self) -> Floats:
        """The share of the committee's vote that each item's cluster has."""
        return self._everything[1]

    def answers(self, atoms: Sequence[Atom]) -> list[Any]:
        items, where = np.unique(np.array(atoms, np.int64).ravel(), return_inverse=True)
        groups = self._assign(items)[0][where]
        return list((groups[::2] == groups[1::2]).tolist())

    def _apply(self, new_rows: Any) -> tuple[Ints, Floats]:
        rows = self._features.transform(new_rows)
        with one_thread():
            shares = self._vote.shares_of_rows(rows)
        shares[:, np.setdiff1d(np.arange(shares.shape[1]), self._by_size)] = -1  # left empty
        groups = shares.argmax(axis=1)
        labels = self._numbered(np.where(np.isin(groups, self._by_size), groups, self._by_size[0]))
        confidence = np.clip(shares.max(axis=1), 0, 1)
        # A copy of an answered row goes where the answers put that row.
        known = {self._features.matrix[i].tobytes(): i for i in self._vote.told.items}
        for position, row in enumerate(rows):
            if (item := known.get(row.tobytes())) is not None:
                labels[position], confidence[position] = self.labels[item], self.confidence[item]
        return labels, confidence

    def predict(self, new_rows: Any) -> Ints:
        """The label of each new row."""
        return self._apply(new_rows)[0]

    def table(self, new_rows: Any = None) -> pd.DataFrame:
        """The name of each item's cluster, or each new row's, and the confidence in it."""
        own = self.labels, self.confidence
        labels, confidence = own if new_rows is None else self._apply(new_rows)
        return pd.DataFrame(
            {"cluster": np.array(self.group_names())[labels], "confidence": confidence}
        )

    def group_names(self) -> list[str]:
        given = {int(self.labels[item]): name for item, name in self.given_names.items()}
        return [given.get(label, str(label + 1)) for label in range(len(self._by_size))]

    def _typical(self, label: int) -> list[int]:
        """Of the cluster's surer half, the items nearest its mean."""
        items = np.flatnonzero(self.labels == label)
        rows, confidence = self._features.matrix[items], self.confidence[items]
        distances = np.square(rows - rows.mean(axis=0)).sum(axis=1)
        order = np.lexsort((distances, confidence < np.median(confidence)))
        return list(items[order[:TYPICAL]].tolist())

    def anchor(self, group: Any) -> int:
        return self._typical(whole_number(group, "A cluster's label", 0, len(self._by_size) - 1))[0]

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """By label: `name`, `size`, the `typical` items, and the `marks` that set it apart."""
        labels = pd.RangeIndex(len(self._by_size), name="label")
        described = {
            "name": self.group_names(),
            "size": np.bincount(self.labels),
            "typical": [self._typical(label) for label in labels],
            "marks": [self._features.marks(self.labels == label) for label in labels],
        }
        return pd.DataFrame(described, labels)
