"""The whole structure, thinned to what a panel can show, and the answers so far."""

import heapq
from functools import cached_property
from typing import Any

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.features.axes import principal_axes
from latentree.steering.features.neighbours import landmarks
from latentree.workflows.interviews.cards import shortened
from latentree.workflows.interviews.session import Moment
from latentree.workflows.interviews.stored import OF_TREES, Stored

POINTS = 1_200  # on a map
COMPONENTS = 40  # that a map's two axes are chosen among
WIDE = 300  # features, past which an exact decomposition is slow
REACH = 2.5  # standard deviations
NAMED = 40  # an embedding of no more rows than this has their names on it
PICTURES = 5  # of a group's typical rows
BRANCHES = 24  # of a dendrogram
LISTED = 100  # of the latest answers, and as many again of older, doubtful ones
SPREAD = 0.05  # the weight of the rows' own spread on a map, beside that of their groups


class Overview:
    def __init__(self, stored: Stored) -> None:
        self._stored, self._task = stored, stored.task
        self._structure: Any = stored.interview.structure
        self._sample = landmarks(self._structure.n_items, POINTS)

    def of(self, moment: Moment) -> dict[str, Any]:
        groups = self._stored.groups(moment.result)
        pictures = PICTURES * (self._stored.cards.image is not None)
        view: dict[str, Any] = {
            "revision": moment.revision,
            "items": self._structure.n_items,
            "groups": [own._asdict() | {"typical": own.typical[:pictures]} for own in groups],
            "remark": self._stored.remark(moment.result),
            "has_model": self._task in OF_TREES,
            **self._answers(moment),
        }
        if self._task == "hierarchy":
            view["dendrogram"] = self._dendrogram(moment)
        elif self._task != "themes":
            view["map"] = self._map(moment, len(groups))
        return view

    def _answers(self, moment: Moment) -> dict[str, Any]:
        told = moment.answers
        ours = moment.result.answers([atom for atom, _ in told]) if told else []
        doubtful = [n for n, (own, our) in enumerate(zip(told, ours, strict=True)) if own[1] != our]
        marked = set(doubtful)
        listed = sorted({*range(len(told))[-LISTED:], *doubtful[-LISTED:]}, reverse=True)
        return {
            "answers": [
                (n + 1, shortened(self._stored.describe(told[n]), 300), n in marked) for n in listed
            ],
            "told": len(told),
            "doubtful": len(doubtful),
        }

    def _features(self, items: Ints) -> Floats:
        if self._task != "segmentation":
            rows: Floats = self._structure.features.matrix[items]
            return rows
        coded = zip(self._structure._sites.codes, self._structure.fitted_model.columns, strict=True)
        answers = [own[items, None] == np.arange(len(column.states)) for own, column in coded]
        return np.hstack(answers, dtype=float)

    @cached_property
    def _scale(self) -> tuple[Floats, Floats]:
        rows = self._features(self._sample)
        return rows.mean(axis=0), REACH * rows.std(axis=0) + 1e-12

    def _tamed(self, items: Ints) -> Floats:
        """Centred, with far values drawn in, so that a few rows do not take up the whole map."""
        centre, reach = self._scale
        return reach * np.tanh((self._features(items) - centre) / reach)

    @cached_property
    def _axes(self) -> Floats:
        """The sample's principal axes, as [feature, axis]."""
        rows = self._tamed(self._sample)
        if rows.shape[1] > WIDE:
            return principal_axes(rows, COMPONENTS)
        return np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[2][:COMPONENTS].T

    def _membership(self, result: Any, items: Ints, count: int) -> Floats:
        """[item, group], of ones and zeros."""
        labels = result.labels[items]
        if self._task == "tagging":
            return np.array(labels, float)
        known = result.classes if self._task == "classification" else range(count)
        places = {label: place for place, label in enumerate(known)}
        codes = np.array([places.get(label, -1) for label in labels.tolist()])
        return np.array(codes[:, None] == np.arange(count), float)

    def _map(self, moment: Moment, count: int) -> dict[str, Any]:
        items = np.union1d(self._sample, np.array(moment.items, np.int64))
        members = np.zeros((len(items), 0))
        if self._task == "embedding":
            places = _padded(moment.result.coordinates[items])[:, :2]
        else:
            members = self._membership(moment.result, items, count)
            places = _separated(_padded(self._tamed(items) @ self._axes), members)
        few = len(items) <= NAMED and self._task == "embedding"
        return {
            "points": _in_unit_square(places).round(3).tolist(),
            "groups": [np.flatnonzero(own).tolist() for own in members],
            "asked": np.searchsorted(items, moment.items).tolist(),
            "titles": [self._title(item) for item in items.tolist()] if few else None,
        }

    def _title(self, item: int) -> str:
        cards = self._stored.cards
        return shortened(cards.text(item) or cards.title(item), 26)

    def _dendrogram(self, moment: Moment) -> dict[str, Any]:
        """The top of the tree. A tip stands for a whole branch, and is named for a row in it."""
        count, linkage = self._structure.n_items, moment.result.linkage
        below = linkage[:, :2].astype(int).tolist()
        sizes = [1] * count + linkage[:, 3].astype(int).tolist()
        tips, opened = [-(2 * count - 2)], set()
        while len(tips) < min(BRANCHES, count):  # later merges are higher, and open first
            opened.add(node := -heapq.heappop(tips))
            for child in below[node - count]:
                heapq.heappush(tips, -child)
        above = {child: count + merge for merge, pair in enumerate(below) for child in pair}
        asked: dict[int, list[int]] = {}
        for number, node in enumerate(moment.items, 1):
            while above[node] not in opened:
                node = above[node]
            asked.setdefault(node, []).append(number)

        def branch(node: int) -> dict[str, Any]:
            if node in opened:
                halves = [branch(child) for child in below[node - count]]
                return {"height": float(linkage[node - count, 2]), "halves": halves}
            row = node
            while row >= count:
                row = max(below[row - count], key=sizes.__getitem__)
            return {"title": self._title(row), "size": sizes[node], "asked": asked.get(node, [])}

        return branch(2 * count - 2)


def _padded(places: Floats) -> Floats:
    """With at least two columns."""
    return np.pad(places, ((0, 0), (0, max(2 - places.shape[1], 0))))


def _separated(rows: Floats, members: Floats) -> Floats:
    """The rows on the plane that best parts their groups.

    It is turned to match the first two principal axes, so that it moves little between answers.
    """
    rows = rows - rows.mean(axis=0)
    means = members.T @ rows / np.sqrt(members.sum(axis=0).clip(1))[:, None]
    places = rows @ np.linalg.eigh(means.T @ means + SPREAD * rows.T @ rows)[1][:, -2:]
    left, _, right = np.linalg.svd(places.T @ rows[:, :2])
    turned: Floats = places @ left @ right
    return turned


def _in_unit_square(places: Floats) -> Floats:
    """From -1 to 1, in proportion. The farthest hundredth are drawn at the edge."""
    trimmed = 0.005 if len(places) > 200 else 0
    low, high = np.quantile(places, [trimmed, 1 - trimmed], axis=0)
    scaled: Floats = (places - (low + high) / 2) / (0.55 * (high - low).max() or 1)
    return scaled.clip(-1, 1)
