"""The report's picture of a tree, with what the page needs to pick and move its nodes."""

from functools import lru_cache

import msgspec

from latentree.model.model import Model
from latentree.report.diagram.layout import tree_with_spots
from latentree.report.look import STATE_COLOURS, answer_colours
from latentree.report.picture import Box, Picture
from latentree.workflows.workbench.drafts import OfVersion
from latentree.workflows.workbench.project import Project

MAX_SHADED = 12  # answers. The page spreads more than these along the longest ramp
LARGE = 4_000_000  # cells. An edit then takes long enough to want a way to stop it


class Node(msgspec.Struct, frozen=True):
    name: str
    label: str
    is_latent: bool
    parent: str | None
    states: tuple[str, ...]  # of a latent
    pouch: tuple[str, ...]  # the columns that move with it, itself among them
    spot: Box | None  # None for a latent that only joins separate trees


class Drawing(msgspec.Struct, frozen=True):
    version: int
    picture: Picture
    nodes: list[Node]  # in reading order
    state_colours: tuple[str, ...]
    answer_colours: list[list[str]]  # by the number of answers
    is_large: bool


def tree_drawing(project: Project, asked: OfVersion) -> Drawing:
    return _drawing(project.model(asked.version), asked.version)


@lru_cache(16)
def _drawing(model: Model, version: int) -> Drawing:
    (picture, spots), tree = tree_with_spots(model), model.tree
    names = dict(enumerate(own.name for own in model.nodes))

    def describe(node: int) -> Node:
        is_latent, name = node >= tree.columns, names[node]
        return Node(
            name,
            name if is_latent else model.labels[name],
            is_latent,
            names.get(tree.parent[node]),
            model.latents[node - tree.columns].states if is_latent else (),
            tuple(names[own] for own in tree.members(tree.unit(node))),
            spots.get(node),
        )

    nodes = [describe(node) for node in dict.fromkeys([*spots, *tree.order])]
    ramps = [answer_colours(count) for count in range(MAX_SHADED + 1)]
    is_large = bool(model.record and model.record.rows * tree.columns > LARGE)
    return Drawing(version, picture, nodes, STATE_COLOURS, ramps, is_large)
