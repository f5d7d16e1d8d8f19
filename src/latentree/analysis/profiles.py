"""The tables that describe each latent: sizes, profiles, information, assignment and links."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from latentree.analysis import information
from latentree.analysis.posteriors import chunks, posterior
from latentree.analysis.sample import Sample
from latentree.analysis.uncertainty.observed_information import Cells
from latentree.analysis.uncertainty.standard_errors import MAX_CELLS, Precision, window
from latentree.arrays import Floats
from latentree.errors import InputError, notify
from latentree.model.information import edge_information, strongest_first
from latentree.model.model import Latent, Model

CURVE, LONGEST_CURVE = 12, 30  # columns on an information curve: more where the latent has more
BORROWED = 5  # columns that describe a latent with none of its own
_UNFITTED = (
    "The model is not the best fit to these rows, so its probabilities have no standard errors. "
    "Give the table, weights and missing codes that it was fitted on."
)
_RESTATED = (
    "The segments restate a smaller model in larger tables, whose probabilities have no standard "
    "errors. For those, report on the model that was steered."
)

Parts = list[dict[str, Any]]  # of a table, each by column
Value = TypeVar("Value")


class Portraits:
    """`latent` is a name, or None for every latent. `Study` says what the tables hold."""

    def __init__(self, model: Model, sample: Sample) -> None:
        self.model, self.sample, self.rows = model, sample, sample.rows
        self._memo: dict[tuple[str, int], Any] = {}

    def _once(self, kind: str, node: int, make: Callable[[], Value]) -> Value:
        if (kind, node) not in self._memo:
            self._memo[kind, node] = make()
        value: Value = self._memo[kind, node]
        return value

    def latents(self, latent: str | None) -> list[tuple[int, Latent]]:
        model = self.model
        if latent is not None:
            return [(node := model.latent_node(latent), model.latents[node - len(model.columns)])]
        every = list(enumerate(model.latents, len(model.columns)))
        return [(node, own) for node, own in every if len(own.states) > 1 or model.is_classes]

    def precision(self, node: int) -> Precision | None:
        """Of the tables around a latent, with that latent as the root."""
        tree = self.model.tree
        cells = Cells(tree.reroot(node), window(tree, node)[0])
        if cells.size > MAX_CELLS:
            name = self.model.nodes[node].name
            notify(f"{name!r} has no standard errors: it is past {MAX_CELLS:,} probabilities.")
            return None
        squares = self.sample.merged(self.sample.spread) if self.sample.sampled else None
        precision = Precision(cells, self.rows, squares)
        if not precision.fitted:
            restated = self.model.n_parameters < tree.n_parameters
            self._once("unfitted", 0, lambda: notify(_RESTATED if restated else _UNFITTED))
        return precision

    def _errors(self, node: int) -> dict[int, Floats]:
        """Of the latent's sizes, under its own number, and of its profile on each column."""
        if ("errors", node) not in self._memo:
            precision, tree = self.precision(node), self.model.tree
            for near in window(tree, node)[1]:
                self._memo.setdefault(
                    ("errors", near),
                    {
                        own: precision.errors(near, own) if precision else np.full(1, np.nan)
                        for own in (near, *self._described_by(near))
                    },
                )
        errors: dict[int, Floats] = self._memo["errors", node]
        return errors

    def _pairwise(self, node: int) -> Floats:
        return self._once(
            "bits", node, lambda: information.column_information(self.model.tree, node)
        )

    def _ranked(self, node: int) -> list[int]:
        ranked: list[int] = np.argsort(-self._pairwise(node).round(6), kind="stable").tolist()
        return ranked

    def _described_by(self, node: int) -> list[int]:
        own = strongest_first(self.model.tree, node)
        return own if own or self.model.tree.states[node] == 1 else self._ranked(node)[:BORROWED]

    def sizes(self, latent: str | None) -> Parts:
        return [
            {
                "latent": name,
                "state": states,
                "size": self.model.tree.marginal(node),
                "se": np.resize(self._errors(node)[node], len(states)),
            }
            for node, (name, states) in self.latents(latent)
        ]

    def profiles(self, latent: str | None) -> Parts:
        parts = []
        for node, (name, states) in self.latents(latent):
            tables = information.implied(self.model.tree, node)
            for place in self._described_by(node):
                column, table = self.model.columns[place], tables[place]
                parts.append(
                    {
                        "latent": name,
                        "column": column.name,
                        "answer": np.repeat(np.array(column.states, object), len(states)),
                        "state": states * len(column.states),
                        "probability": table.T.ravel(),
                        "se": np.resize(self._errors(node)[place].T, table.size),
                    }
                )
        return parts

    def information(self, latent: str | None) -> Parts:
        return [self._once("curve", n, partial(self._curve, n)) for n, _ in self.latents(latent)]

    def _curve(self, node: int) -> dict[str, Any]:
        tree = self.model.tree
        length = int(np.clip(len(strongest_first(tree, node)), CURVE, LONGEST_CURVE))
        columns = self._ranked(node)[:length]
        cumulative = information.cumulative_bits(tree, node, columns)
        total = cumulative[-1]
        if len(columns) < tree.columns:
            total = max(total, self._once("total", 0, lambda: information.total_bits(tree))[node])
        return {
            "latent": self.model.nodes[node].name,
            "column": [self.model.columns[column].name for column in columns],
            "pairwise": self._pairwise(node)[columns],
            "cumulative": cumulative,
            "coverage": cumulative / total if total > 1e-12 else np.nan,
        }

    @cached_property
    def _confusions(self) -> dict[int, Floats]:
        """For each latent, the weighted posteriors of rows with answers, by likeliest state."""
        tree = self.model.tree
        weights = self.rows.weights * self.sample.answering
        sums = {node: np.zeros((tree.states[node],) * 2) for node in tree.latents}
        for part, beliefs in chunks(tree, self.rows):
            for node, total in sums.items():
                own = posterior(beliefs, node)
                assigned = np.eye(len(total))[own.argmax(axis=1)]
                total += (assigned.T * weights[part]) @ own
        return sums

    def assignment(self, latent: str | None) -> Parts:
        parts = []
        for node, (name, states) in self.latents(latent):
            sums = self._confusions[node]
            rows = sums.sum(axis=1, keepdims=True)
            parts.append(
                {
                    "latent": name,
                    "assigned": np.repeat(np.array(states, object), len(states)),
                    "state": states * len(states),
                    "probability": (sums / np.where(rows > 0, rows, np.nan)).ravel(),
                    "share": np.repeat(rows / (rows.sum() or np.nan), len(states)),
                }
            )
        return parts

    def links(self, latent: str | None, neighbour: str | None) -> Parts:
        model, tree = self.model, self.model.tree
        edges = [(tree.parent[node], node) for node in sorted(tree.latents[1:])]
        if latent is not None:
            own = model.latent_node(latent)
            edges = [(own, node) for node in tree.neighbours[own] if node >= tree.columns]
        if neighbour is not None:
            edges = [edge for edge in edges if edge[1] == model.latent_node(neighbour)]
            if not edges:
                raise InputError(f"{latent!r} and {neighbour!r} are not neighbours in the tree.")
        return [
            {
                "latent": model.nodes[near].name,
                "neighbour": model.nodes[far].name,
                "state": np.repeat(np.array(model.nodes[near].states, object), tree.states[far]),
                "neighbour_state": model.nodes[far].states * tree.states[near],
                "probability": tree.conditional(near, far).ravel(),
                "bits": edge_information(tree, far if tree.parent[far] == near else near),
            }
            for near, far in edges
            if min(tree.states[near], tree.states[far]) > 1
        ]
