"""What the report says of each latent."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from latentree.analysis.profiles import chosen_latents
from latentree.analysis.study import Study
from latentree.analysis.themes import node_themes, shown_themes, theme_title
from latentree.arrays import Floats
from latentree.model.information import edge_information, strongest_first
from latentree.model.model import Model
from latentree.report.charts import data
from latentree.report.charts.data import Grid, Intervals, Profile, Row

ENOUGH_COVERAGE = 0.75  # the columns that reach this define a latent
MAX_DEFINING = 3
MAX_MARKS = 3
MIN_EXCESS = 0.01  # an answer that is commoner by less would show as the same percentage


class Mark(NamedTuple):
    """An answer that is commoner in a state than among all rows."""

    column: str
    answer: str
    share: float
    excess: float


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
    theme: int  # 0 without themes
    own_columns: int
    strength: float  # the bits that its own columns tell of it, added up
    defining: list[str]
    sizes: list[Row]
    marks: list[list[Mark]]  # by state
    profiles: list[Profile]
    overall: list[Floats]  # for each profile, its answers' shares among all rows
    information: list[Row]
    assignment: Grid
    assigned: list[float]  # the share of rows assigned to each state
    links: list[Link]
    covariates: Intervals
    outcomes: Intervals


def sections(
    study: Study,
    support: dict[int, Row],
    covariates: pd.DataFrame | None,
    outcomes: pd.DataFrame | None,
) -> Iterator[Section]:
    """One for each latent that divides the rows, and for a model of one class, by theme."""
    model, tree = study.model, study.model.tree
    frames = study.sizes(), study.profiles(), study.information(), study.assignment()
    sizes, answers, curves, assignments, terms, estimates = (
        {} if frame is None else dict(iter(frame.groupby("latent", sort=False)))
        for frame in (*frames, covariates, outcomes)
    )
    shown = shown_themes(model)
    theme_of = node_themes(tree, shown) if shown else dict.fromkeys(tree.latents, 0)
    for node, (name, states) in sorted(chosen_latents(model, None), key=lambda n: theme_of[n[0]]):
        profiles, curve = data.profiles(answers[name]), data.information(curves[name])
        overall = [tree.marginal(node) @ profile.shares.values for profile in profiles]
        columns = strongest_first(tree, node)
        yield Section(
            number=node - tree.columns + 1,
            name=name,
            theme=theme_of[node],
            own_columns=len(columns),
            strength=sum(edge_information(tree, column) for column in columns),
            defining=_defining_columns(curve),
            sizes=data.sizes(sizes[name]),
            marks=[_marks(profiles, overall, state) for state in range(len(states))],
            profiles=profiles,
            overall=overall,
            information=curve,
            assignment=data.assignment(assignments[name]),
            assigned=assignments[name]["share"].tolist()[:: len(states)],
            links=sorted(_links(study, node, support), key=lambda link: -link.bits),
            covariates=data.covariates(terms[name]) if name in terms else {},
            outcomes=data.outcomes(estimates[name]) if name in estimates else {},
        )


def _defining_columns(curve: list[Row]) -> list[str]:
    short = sum(row.coverage < ENOUGH_COVERAGE for row in curve)
    return [row.column for row in curve[: min(short + 1, MAX_DEFINING)]]


def _marks(profiles: list[Profile], overall: list[Floats], state: int) -> list[Mark]:
    """A state's most telling answers, at most one to a column."""
    marks = []
    for (column, (_, answers, shares), _), mean in zip(profiles, overall, strict=True):
        excess = shares[state] - mean
        code = int(excess.argmax())
        if excess[code] >= MIN_EXCESS:
            marks.append(Mark(column, answers[code], shares[state, code], excess[code]))
    return sorted(marks, key=lambda mark: -mark.excess)[:MAX_MARKS]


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
