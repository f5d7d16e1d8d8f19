"""The public face of a study: its tables, its plots and its report."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from latentree.analysis.study import Study
from latentree.data.coding import as_frame
from latentree.errors import InputError, notify, quote_list
from latentree.estimators import LatentClasses, LatentTree
from latentree.report.charts import plots
from latentree.report.page import write_report
from latentree.runtime.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _frame(estimator: LatentTree | LatentClasses, table: Any) -> pd.DataFrame:
    """An array's columns have no names, so they are found by number, or else taken to be first."""
    model, inputs = estimator._fitted(), estimator._inputs
    if not (model.by_position and isinstance(table, pd.DataFrame | dict)):
        return estimator._frame(table)
    frame = as_frame(table)
    if frame.shape[1] < len(inputs) or {own.name for own in model.columns} <= set(frame.columns):
        return frame
    own = [str(place) for place in range(len(inputs))]
    if frame.shape[1] == len(inputs) or not set(own) <= set(frame.columns):
        own = list(frame.columns[: len(inputs)])
        if frame.shape[1] > len(inputs):
            notify(
                f"The model was fitted on an array. Its columns are taken to be {quote_list(own)}."
            )
    return as_frame(frame.rename(columns=dict(zip(own, inputs, strict=True))))


class Analysis(Study):
    """A fitted model read against a table, usually the one that it was fitted on.

    Parameters
    ----------
    model : a fitted LatentTree or LatentClasses
    X : data frame or 2-D array
        A frame may hold further columns, for `covariates` and `outcomes`. If the model was fitted
        on an array, they come after the array's.
    sample_weight : array or None
    weight_kind : "frequency", "sampling" or None
        By default the model's. Sampling weights give sandwich standard errors.

    Tables come as tidy data frames. Plots draw on `ax`, or on a new figure, and return the axes.
    """

    def __init__(
        self,
        model: LatentTree | LatentClasses,
        X: Any,
        sample_weight: Any = None,
        *,
        weight_kind: str | None = None,
    ) -> None:
        if not isinstance(model, LatentTree | LatentClasses):
            raise InputError("Give a fitted LatentTree or LatentClasses, or latentree.load(path).")
        kind = model.weight_kind if weight_kind is None else weight_kind
        super().__init__(model._fitted(), _frame(model, X), sample_weight, kind)

    def _one(self, latent: str | None) -> str:
        names = [own.name for _, own in self._portraits.latents(latent)] or [
            self.model.latents[0].name
        ]
        if len(names) > 1:
            raise InputError(f"Name the latent to plot: {quote_list(names, 12)}.")
        return names[0]

    def plot_tree(self, ax: "Axes | None" = None, *, support: pd.DataFrame | None = None) -> "Axes":
        """The tree. `support` is a table from the method of that name."""
        return plots.plot_tree(self.model, ax, support)

    def plot_classes(self, ax: "Axes | None" = None, *, fits: pd.DataFrame | None = None) -> "Axes":
        """BIC by the number of latent classes. `fits` is a table from `compare_classes`."""
        return plots.plot_fits(self.classes() if fits is None else fits, ax)

    def plot_residuals(self, ax: "Axes | None" = None) -> "Axes":
        return plots.plot_residuals(self.residuals(), ax)

    def plot_sizes(self, latent: str | None = None, ax: "Axes | None" = None) -> "Axes":
        return plots.plot_sizes(self.sizes(self._one(latent)), ax)

    def plot_profiles(self, latent: str | None = None, ax: "Axes | None" = None) -> "Axes":
        return plots.plot_profiles(self.profiles(self._one(latent)), ax)

    def plot_information(self, latent: str | None = None, ax: "Axes | None" = None) -> "Axes":
        return plots.plot_information(self.information(self._one(latent)), ax)

    def plot_assignment(self, latent: str | None = None, ax: "Axes | None" = None) -> "Axes":
        return plots.plot_assignment(self.assignment(self._one(latent)), ax)

    def plot_links(self, latent: str, neighbour: str, ax: "Axes | None" = None) -> "Axes":
        """The states of `neighbour`, given each state of `latent`."""
        return plots.plot_links(self.links(latent, neighbour), ax)

    def plot_outcomes(self, outcomes: pd.DataFrame, ax: "Axes | None" = None) -> "Axes":
        """One latent's table from the method of that name."""
        return plots.plot_outcomes(outcomes, ax)

    def plot_covariates(self, covariates: pd.DataFrame, ax: "Axes | None" = None) -> "Axes":
        """One latent's table from the method of that name."""
        return plots.plot_covariates(covariates, ax)

    def write_report(
        self,
        path: PathLike,
        *,
        title: str | None = None,
        fits: pd.DataFrame | None = None,
        support: pd.DataFrame | None = None,
        covariates: pd.DataFrame | None = None,
        outcomes: pd.DataFrame | None = None,
    ) -> None:
        """Write one HTML file. The optional tables come from `compare_classes` and the methods."""
        kind = "Latent class analysis" if self.model.is_classes else "Latent tree analysis"
        write_report(
            self,
            path,
            title=title or kind,
            fits=fits,
            support=support,
            covariates=covariates,
            outcomes=outcomes,
        )
