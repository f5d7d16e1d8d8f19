"""The public face of a study: its tables, its plots and its report."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from latentree.analysis.study import Study
from latentree.errors import InputError, listed
from latentree.estimators import LatentClasses, LatentTree
from latentree.files import PathLike
from latentree.report import plots
from latentree.report.page import write_report

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Analysis(Study):
    """A fitted model read against a table, usually the one that it was fitted on.

    Parameters
    ----------
    model : a fitted LatentTree or LatentClasses
    X : data frame or 2-D array
        It may hold further columns, for `covariates` and `outcomes`.
    sample_weight : array or None
        Of the model's `weight_kind`. Sampling weights give sandwich standard errors.

    Tables come as tidy data frames. Plots draw on `ax`, or on a new figure, and return the axes.
    """

    def __init__(self, model: LatentTree | LatentClasses, X: Any, sample_weight: Any = None):
        if not isinstance(model, LatentTree | LatentClasses):
            raise InputError("Give a fitted LatentTree or LatentClasses, or latentree.load(path).")
        super().__init__(model._fitted(), model._frame(X), sample_weight, model.weight_kind)

    def _one(self, latent: str | None) -> str:
        names = [own.name for _, own in self._latents(latent)] or [self.model.latents[0].name]
        if len(names) > 1:
            raise InputError(f"Name the latent to plot: {listed(names, 12)}.")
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
