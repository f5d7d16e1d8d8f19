"""The segmentation that a person sees."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from latentree.analysis.information import column_information
from latentree.arrays import Floats, Ints
from latentree.data.limits import MAX_COLUMNS
from latentree.errors import InputError, as_list, whole_number
from latentree.model.model import Model
from latentree.runtime.threads import one_thread
from latentree.steering.structures.clustering.committee import Told
from latentree.steering.structures.clustering.result import TYPICAL, Clusters
from latentree.steering.structures.segmentation.committee import Evidence, Members
from latentree.steering.structures.segmentation.model import (
    Definition,
    segmented,
    unique_names,
    with_segments,
)
from latentree.steering.structures.segmentation.parsimony import honoured, plainest
from latentree.steering.structures.segmentation.rows import coded, marks, telling_columns
from latentree.steering.structures.segmentation.sites import joint, merged

DEFINING = 0.2  # a column defines the segments if it tells this share of what the best one does


class Segments(Clusters):
    """`labels` and `confidence` for each row, and the `latents` and `columns` behind them."""

    def __init__(self, model: Model, evidence: Evidence, members: Members) -> None:
        self._fitted, self._evidence, self._members = model, evidence, members
        self._sites, self._told = evidence.sites, Told.of(evidence.answers, np.empty(0, np.int64))
        self._site, self._merging = plainest(evidence, members)

    @cached_property
    def _answered(self) -> Ints:
        shares = self._sites.shares_of(self._told.items, self._site, self._merging)
        return honoured(self._told, shares, self._evidence.beta)

    def _settle(self, items: Ints, shares: Floats) -> tuple[Ints, Floats]:
        groups = shares.argmax(axis=1)
        confidence = np.clip(shares.max(axis=1), 0, 1)
        _, asked, places = np.intersect1d(items, self._told.items, return_indices=True)
        if len(asked):
            confidence[asked[groups[asked] != self._answered[places]]] = 0.5  # an open dispute
            groups[asked] = self._answered[places]
        return groups, confidence

    def _assign(self, items: Ints) -> tuple[Ints, Floats]:
        with one_thread():
            return self._settle(items, self._sites.shares_of(items, self._site, self._merging))

    @cached_property
    def _everything(self) -> tuple[Ints, Floats]:
        with one_thread():
            shares = merged(self._sites.everyone(self._site), self._merging)
            return self._settle(np.arange(len(shares)), shares)

    @cached_property
    def _by_size(self) -> Ints:
        """The model's segments by size, and then those that only the answers make."""
        own = int(self._merging.max()) + 1
        sizes = np.bincount(self._everything[0], minlength=own)
        groups = np.flatnonzero((sizes > 0) | (np.arange(len(sizes)) < own))
        return groups[np.lexsort((-sizes[groups], groups >= own))]

    def _apply(self, new_rows: Any) -> tuple[Ints, Floats]:
        codes = coded(self._fitted, new_rows)
        with one_thread():
            shares = merged(self._sites.beliefs(codes, self._site), self._merging)
        return self._numbered(shares.argmax(axis=1)), np.clip(shares.max(axis=1), 0, 1)

    def table(self, new_rows: Any = None) -> pd.DataFrame:
        """The name of each row's segment, or each new row's, and the confidence in it."""
        return super().table(new_rows).rename(columns={"cluster": "segment"})

    def group_names(self) -> list[str]:
        return unique_names(super().group_names())  # they are the states of a latent

    def _typical(self, label: int) -> list[int]:
        """Of the segment's surer half, the rows that most often give its usual telling answers."""
        items = np.flatnonzero(self.labels == label)
        if not len(items):
            return []
        usual, confidence = np.zeros(len(items)), self.confidence[items]
        for column in self._defining:
            codes = self._sites.codes[column, items]
            answered = codes < self._sites.tree.states[column]
            usual += self._bits[column] * np.bincount(codes)[codes] * answered
        order = np.lexsort((-confidence, -usual, confidence < np.median(confidence)))
        return list(items[order[:TYPICAL]].tolist())

    def anchor(self, group: Any) -> int:
        typical = self._typical(whole_number(group, "A segment's label", 0, len(self._by_size) - 1))
        if not typical:
            raise InputError("The answers leave no row in this segment. Name another.")
        return typical[0]

    @cached_property
    def _definition(self) -> Definition:
        return Definition.of(self._sites.all[self._site], self._merging).trimmed()

    @cached_property
    def _labelled(self) -> Definition:
        return self._definition._replace(segments=self._numbered(self._definition.segments))

    @cached_property
    def _bits(self) -> Floats:
        with one_thread():
            tree = segmented(self._sites.tree, self._definition)
            return column_information(tree, tree.root)

    @cached_property
    def _defining(self) -> list[int]:
        order = np.argsort(-self._bits, kind="stable")
        return list(order[self._bits[order] > DEFINING * self._bits.max() + 1e-9].tolist())

    @property
    def columns(self) -> list[str]:
        """The columns that tell the segments apart, most telling first."""
        return [self._fitted.columns[column].name for column in self._defining]

    @property
    def latents(self) -> list[str]:
        """The fitted model's latents that define the segments."""
        own, nodes = self._definition, self._fitted.nodes
        return [nodes[node].name for axis, node in enumerate(own.path) if own.matters(axis)]

    def _states(self, label: int) -> list[dict[str, str]]:
        path, segments = self._labelled
        axes = [axis for axis in range(len(path)) if self._labelled.matters(axis)]
        latents = [self._fitted.nodes[path[axis]] for axis in axes]
        commonest = np.argsort(-joint(self._sites.tree, path)[segments == label], kind="stable")
        states = np.argwhere(segments == label)[commonest][:, axes]
        found = dict.fromkeys(map(tuple, states.tolist()))
        return [{y.name: y.states[s] for y, s in zip(latents, own, strict=True)} for own in found]

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """By label: `name`, `size`, `typical` rows, `marks`, and the `states` that make it."""
        labels = pd.RangeIndex(len(self._by_size), name="label")
        described = {
            "name": self.group_names(),
            "size": np.bincount(self.labels, minlength=len(labels)),
            "typical": [self._typical(label) for label in labels],
            "marks": marks(
                self._fitted, self._sites.codes, self.labels, len(labels), self._defining
            ),
            "states": [self._states(label) for label in labels],
        }
        return pd.DataFrame(described, labels)

    def telling(self, items: Any, count: int) -> list[str]:
        """The `count` columns most worth showing for these rows, given the answers so far."""
        last = self._sites.codes.shape[1] - 1
        rows = [whole_number(item, "A row's position", 0, last) for item in as_list(items)]
        count = whole_number(count, "The number of columns", 1, MAX_COLUMNS)
        with one_thread():
            chosen = telling_columns(self._sites, self._members, rows, count)
        return [self._fitted.columns[column].name for column in chosen]

    @cached_property
    def fitted_model(self) -> Model:
        names = self.group_names()[: self._merging.max() + 1]
        with one_thread():
            return with_segments(self._fitted, self._labelled, names)

    @cached_property
    def model(self) -> Any:
        """A fitted `LatentTree` whose first latent, "segment", is this segmentation."""
        from latentree.estimators import estimator_of

        return estimator_of(self.fitted_model)
