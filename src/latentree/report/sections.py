"""What the report says of each latent."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.associations import Association, associations
from latentree.analysis.descriptions import (
    DEFINING,
    Mark,
    describe_latent,
    describe_states,
    state_marks,
)
from latentree.analysis.marks import (
    Levels,
    family_name,
    levels,
    pouches,
    scale_ends,
)
from latentree.analysis.profiles import chosen_latents, profile_columns
from latentree.analysis.study import Study
from latentree.analysis.themes import node_themes, shown_themes, theme_title
from latentree.model.information import edge_information, strongest_first
from latentree.model.model import Model
from latentree.report import look
from latentree.report.charts import data
from latentree.report.charts import leaves as charts
from latentree.report.charts.data import Grid, Intervals, Profile, Row
from latentree.report.charts.leaves import Bars, Densities, Means, Scatter

ENOUGH_COVERAGE = 0.75  # the columns that reach this define a latent
MAX_PANELS, MAX_SCATTERS = 12, 4  # for each latent
DOTS = 300  # in a scatter, at most
# The tables that relate a latent to other columns, and what their charts show.
RELATED: dict[str, Callable[[pd.DataFrame], Any]] = {
    "covariates": data.covariates,
    "outcomes": data.outcomes,
    "pairwise": data.outcomes,
    "groups": data.groups,
    "banner": data.banner,
}


class Figures(NamedTuple):
    mean: str
    se: str
    sd: str


class Leaf(NamedTuple):
    name: str
    family: str  # empty in a model where all are nominal
    chart: Bars | Densities | None  # only the strongest are drawn
    levels: Levels | None
    means: list[Row]  # by state, where it has levels
    figures: list[Figures]  # by state, and last among all rows
    answers: list[tuple[str, list[Row], float]]  # each with a row for each state, and its share

    @property
    def digits(self) -> int:
        """The characters in its widest cell of the table of means."""
        return max(max(len(mean), len(sd)) + len(se) + 3 for mean, se, sd in self.figures)


class Link(NamedTuple):
    neighbour: str
    bits: float
    branch: Row | None  # its row of the table of support
    given_own: Grid  # [own state, neighbour's state]


class Theme(NamedTuple):
    number: int
    title: str
    columns: list[str]


class Section(NamedTuple):
    number: int
    name: str
    description: str  # empty once it has a name
    theme: int  # 0 without themes
    own_columns: int
    strength: float  # the bits that its own columns tell of it, added up
    defining: list[str]
    sizes: list[Row]
    marks: list[list[Mark]]  # by state
    descriptions: list[str]  # of the states that have no names
    leaves: list[Leaf]  # strongest first
    profile_plot: Means | None
    scale_ends: dict[tuple[str, ...], list[str]]
    pouches: list[list[str]]
    scatters: list[Scatter]
    direct: list[Association]
    information: list[Row]
    assignment: Grid
    assigned: list[float]  # the share of rows assigned to each state
    links: list[Link]
    covariates: Intervals
    outcomes: Intervals
    pairwise: Intervals  # of the outcomes
    groups: Intervals
    banner: dict[str, dict[str, list[Row]]]  # by column and answer


def sections(
    study: Study, support: dict[int, Row], related: Mapping[str, pd.DataFrame | None]
) -> Iterator[Section]:
    """One for each latent that divides the rows, and for a model of one class, by theme."""
    model, tree = study.model, study.model.tree
    frames = study.sizes(), study.profiles(), study.information(), study.assignment()
    sizes, answers, curves, assignments, means = map(_by_latent, (*frames, study.means()))
    tables = {key: _by_latent(related.get(key)) for key in RELATED}
    shown = shown_themes(model)
    theme_of = node_themes(tree, shown) if shown else dict.fromkeys(tree.latents, 0)
    chosen = sorted(chosen_latents(model, None), key=lambda own: theme_of[own[0]])
    joint = {node: pouches(tree, node) for node, _ in chosen}
    likeliest = charts.likeliest_states(tree, study.rows, [n for n, own in joint.items() if own])
    for node, (name, states) in chosen:
        curve, columns = data.information(curves[name]), strongest_first(tree, node)
        rows = data.group_by(data.rows_of(means.get(name)), lambda row: row.column)
        leaves = dict(_leaves(model, node, data.profiles(answers[name]), rows))
        ordered = [(n, leaf.levels) for n, leaf in leaves.items() if leaf.levels]
        profiled = dict(sorted(ordered[: charts.MAX_PROFILED], key=lambda own: own[0]))
        is_profiled = min(len(profiled), len(states)) > 1
        pairs = [pair for pouch in joint[node] for pair in pouch_pairs(pouch)][:MAX_SCATTERS]
        yield Section(
            number=node - tree.columns + 1,
            name=name,
            description=describe_latent(model, node),
            theme=theme_of[node],
            own_columns=len(columns),
            strength=sum(edge_information(tree, column) for column in columns),
            defining=_defining_columns(curve),
            sizes=data.sizes(sizes[name]),
            marks=state_marks(model, node),
            descriptions=describe_states(model, node),
            leaves=list(leaves.values()),
            profile_plot=charts.means(model, node, profiled, rows) if is_profiled else None,
            scale_ends=scale_ends((leaves[n].name, own) for n, own in ordered),
            pouches=[[model.columns[n].name for n in pouch] for pouch in joint[node]],
            scatters=[
                charts.scatter(model, study.rows, likeliest[node], own, charts.ROWS_PER_DOT, DOTS)
                for own in pairs
            ],
            direct=list(associations(model, node)),
            information=curve,
            assignment=data.assignment(assignments[name]),
            assigned=assignments[name]["share"].tolist()[:: len(states)],
            links=sorted(_links(study, node, support), key=lambda link: -link.bits),
            **{key: RELATED[key](own[name]) if name in own else {} for key, own in tables.items()},
        )


def _by_latent(frame: pd.DataFrame | None) -> dict[Any, pd.DataFrame]:
    return {} if frame is None else dict(iter(frame.groupby("latent", sort=False)))


def _defining_columns(curve: list[Row]) -> list[str]:
    short = sum(row.coverage < ENOUGH_COVERAGE for row in curve)
    return [row.column for row in curve[: min(short + 1, DEFINING)]]


def _leaves(
    model: Model, latent: int, profiles: list[Profile], means: dict[str, list[Row]]
) -> Iterator[tuple[int, Leaf]]:
    """A measurement or a count has no table of answers, unless some of them are no numbers."""
    tree, by_name = model.tree, {profile.column: profile for profile in profiles}
    for place, node in enumerate(profile_columns(tree, latent)):
        column, own = model.columns[node], levels(model, latent, node)
        profile, answers = by_name[column.name], []
        if not (own and len(column.states) == len(column.cuts) + 1):
            overall = (tree.marginal(latent) @ profile.shares.values).tolist()
            answers = list(
                zip(profile.shares.columns, profile.answers.values(), overall, strict=True)
            )
        chart = charts.distribution(model, latent, node) if place < MAX_PANELS else None
        rows = means[column.name] if own else []
        figures = _figures(own, rows) if own else []
        family = family_name(model, node) if tree.families else ""
        yield node, Leaf(column.name, family, chart, own, rows, figures, answers)


def _figures(own: Levels, rows: list[Row]) -> list[Figures]:
    finer = own.finer_for(row.se for row in rows)

    def text(value: float) -> str:
        return look.minus(own.text(value, finer)) if np.isfinite(value) else look.NOT_DEFINED

    lines = [*((row.mean, row.se, row.sd) for row in rows), (own.mean, np.nan, own.deviation)]
    return [Figures(*map(text, line)) for line in lines]


def pouch_pairs(pouch: list[int]) -> list[tuple[int, int]]:
    """Each of its columns is in one, from the strongest on."""
    return list(zip(pouch[::2], [*pouch[1::2], pouch[0]], strict=False))


def _links(study: Study, node: int, support: dict[int, Row]) -> Iterator[Link]:
    model = study.model
    for name, frame in study.links(model.nodes[node].name).groupby("neighbour", sort=False):
        other = model.latent_node(name)
        child = other if model.tree.parent[other] == node else node
        yield Link(str(name), frame["bits"].iloc[0], support.get(child), data.links(frame))


def themes(model: Model) -> dict[int, Theme]:
    shown = shown_themes(model)
    found = {n: Theme(n, theme_title(n, model.theme_names), []) for n in sorted(set(shown))}
    for column, number in zip(model.columns, shown, strict=False):
        found[number].columns.append(column.name)
    return found


def unrelated_columns(model: Model) -> list[str]:
    tree = model.tree
    loose = [node for node in range(tree.columns) if tree.states[tree.parent[node]] == 1]
    return [model.columns[node].name for node in loose]


def independent_parts(model: Model) -> int:
    tree = model.tree
    real = {latent for latent in tree.latents if tree.states[latent] > 1}
    return sum(tree.parent[latent] not in real for latent in real)
