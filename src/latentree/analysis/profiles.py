"""What describes each latent: its telling columns, and the standard errors of its tables."""

import numpy as np

from latentree.analysis.information import ranked_columns
from latentree.analysis.moments import answer_values, display_groups, mean_errors
from latentree.analysis.regression.covariance import RegressionCovariance
from latentree.analysis.sample import Sample
from latentree.analysis.uncertainty.binned_means import binned_variances
from latentree.analysis.uncertainty.correlations import state_correlations
from latentree.analysis.uncertainty.observed_information import Cells
from latentree.analysis.uncertainty.standard_errors import MAX_CELLS, WINDOW, Covariance, window
from latentree.arrays import Floats
from latentree.errors import notify
from latentree.model.information import strongest_first
from latentree.model.model import Latent, Model
from latentree.model.tree import Tree

MAX_BORROWED = 5  # columns that describe a latent with none of its own
NEAR = 600  # cells around a latent, for a figure that the others only move through its posteriors
_UNFITTED = (
    "The model is not the best fit to these rows, so its probabilities have no standard errors. "
    "Give the table, weights and missing codes that it was fitted on."
)
_RESTATED = (
    "The segments were shaped by your answers, and not fitted freely, so the probabilities have no "
    "standard errors. For those, report on the model that was steered."
)


def chosen_latents(model: Model, latent: str | None) -> list[tuple[int, Latent]]:
    """The latent of that name, or with None all that divide the rows, each after its node."""
    if latent is not None:
        return [(node := model.latent_node(latent), model.latents[node - len(model.columns)])]
    every = enumerate(model.latents, len(model.columns))
    return [(node, own) for node, own in every if len(own.states) > 1 or model.is_classes]


def profile_columns(tree: Tree, latent: int) -> list[int]:
    if (own := strongest_first(tree, latent)) or tree.states[latent] == 1:
        return own
    return list(ranked_columns(tree, latent))[:MAX_BORROWED]


class StandardErrors:
    """Of sizes, profiles and means. Each `window` of cells serves the latents well inside it."""

    def __init__(self, model: Model, sample: Sample, window: int = WINDOW) -> None:
        self.model, self.sample, self._window = model, sample, window
        self._binned: dict[int, Floats] = {}
        self._errors: dict[int, dict[int, Floats]] = {}
        self._means: dict[int, dict[int, Floats]] = {}
        self.correlations: dict[int, dict[int, Floats]] = {}  # for the columns that have errors
        self._warned = False
        self._latest: dict[int, Covariance | None] = {}  # one alone, since they are large

    def covariance(self, latent: int, size: int | None = None) -> Covariance | None:
        """Of the tables around a latent, with that latent as the root."""
        if size:
            return self._covariance(latent, size)
        if latent not in self._latest:
            self._latest.clear()
            self._latest[latent] = self._covariance(latent, self._window)
        return self._latest[latent]

    def _covariance(self, latent: int, size: int) -> Covariance | None:
        tree, sample = self.model.tree, self.sample
        cells = Cells(tree.reroot(latent), window(tree, latent, size)[0], sample.rows)
        if cells.size > MAX_CELLS:
            name = self.model.nodes[latent].name
            message = f"{name!r} has no standard errors: it is past {MAX_CELLS:,} probabilities."
            notify(message, code="no_standard_errors")
            return None
        kind = RegressionCovariance if tree.regression else Covariance
        covariance = kind(cells, sample.rows, sample.design, sample.pattern_of)
        if not covariance.at_maximum and not self._warned:
            restated, self._warned = self.model.n_parameters < tree.n_parameters, True
            notify(_RESTATED if restated else _UNFITTED, code="no_standard_errors")
        return covariance

    def of(self, latent: int) -> dict[int, Floats]:
        """Of the latent's sizes, under its own node, and of each column's `display_groups`."""
        if latent not in self._errors:
            covariance, tree = self.covariance(latent), self.model.tree
            for near in window(tree, latent, self._window)[1] - self._errors.keys():
                self._fill(near, covariance, profile_columns(tree, near))
        return self._errors[latent]

    def of_means(self, latent: int) -> dict[int, Floats]:
        """For those of its `profile_columns` that have means."""
        self.of(latent)
        return self._means[latent]

    def include(self, latent: int, columns: list[int]) -> None:
        """Let these have errors too, beside its `profile_columns`."""
        if further := [column for column in columns if column not in self.of(latent)]:
            self._fill(latent, self.covariance(latent), [*self.correlations[latent], *further])

    def _fill(self, latent: int, covariance: Covariance | None, columns: list[int]) -> None:
        model, states = self.model, self.model.tree.states[latent]
        numeric = [column for column in columns if answer_values(model, column) is not None]
        self._errors[latent] = dict.fromkeys((latent, *columns), np.full(1, np.nan))
        self._means[latent] = dict.fromkeys(numeric, np.full(1, np.nan))
        self.correlations[latent] = {
            n: state_correlations(model, latent, n, covariance)
            if covariance
            else np.zeros((2, states, states))
            for n in columns
        }
        if covariance:
            self._errors[latent] = {latent: covariance.errors(latent, latent)} | {
                n: covariance.errors(latent, n, display_groups(model, n).membership)
                for n in columns
            }
            self._means[latent] = {
                n: mean_errors(model, latent, n, covariance, self._binned_variances(n, covariance))
                for n in numeric
            }

    def _binned_variances(self, column: int, nearby: Covariance) -> Floats | None:
        """None unless it is a measurement in bins. They need its parent as the root."""
        model, tree = self.model, self.model.tree
        if not model.columns[column].measure or column in tree.lead:
            return None
        if column not in self._binned:
            above = tree.parent[column]
            own = [n for n in tree.children[above] if n < tree.columns and n not in tree.lead]
            own = [n for n in own if model.columns[n].measure]
            rooted = nearby if nearby.cells.tree.root == above else self.covariance(above, NEAR)
            unknown = np.full((len(own), tree.states[above]), np.nan)
            found = binned_variances(rooted, self.sample, own) if rooted else unknown
            self._binned |= zip(own, found, strict=True)
        return self._binned[column]
