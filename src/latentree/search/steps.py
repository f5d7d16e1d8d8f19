"""The record of a search."""

from typing import NamedTuple

from latentree.model.inference.em import Fit
from latentree.model.tree import Tree

NAMING_COLUMNS = 2

# A column, or a latent as its nearest columns: latents get their names only at the end.
Place = int | tuple[int, ...]


class Step(NamedTuple):
    action: str
    wording: str  # with a {} for each place
    places: tuple[Place, ...]
    bic: float  # after the step
    parameters: int
    latents: int


class Trajectory(NamedTuple):
    fit: Fit
    steps: list[Step]  # from the start that led to it
    work: float = 0  # of its last run of EAST

    @classmethod
    def start(cls, fit: Fit, name: str) -> "Trajectory":
        return cls(fit, []).then("start", name, fit)

    def then(self, action: str, wording: str, fit: Fit, *nodes: int) -> "Trajectory":
        """One step further, to `fit`. The wording's places are `nodes` of the tree before it."""
        before, after = self.fit.tree, fit.tree
        places = tuple(_place(before, node) for node in nodes if node in before.states)
        step = Step(action, wording, places, fit.bic, after.n_parameters, len(after.latents))
        return Trajectory(fit, [*self.steps, step], self.work)

    def ending_at(self, fit: Fit, work: float) -> "Trajectory":
        """Where further EM has led from its last step."""
        last = [own._replace(bic=fit.bic) for own in self.steps[-1:]]
        return Trajectory(fit, self.steps[:-1] + last, work)


def _place(tree: Tree, node: int) -> Place:
    if node < tree.columns:
        return node
    columns = [n for n in tree.neighbours[node] if n < tree.columns]
    if not columns:
        latents = [far for _, far in tree.beyond(node, node)]
        columns = [n for latent in latents for n in tree.neighbours[latent] if n < tree.columns]
    return tuple(columns[:NAMING_COLUMNS])
