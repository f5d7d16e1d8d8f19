"""What the report says of each latent."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.study import Study
from latentree.analysis.themes import node_themes, shown_themes, theme_title
from latentree.arrays import Floats
from latentree.model.information import edge_information, strongest_first
from latentree.model.model import Model
from latentree.report.charts.data import Grid, Row, grid, grouped, outcome_name, rows_of

ENOUGH_COVERAGE = 0.75  # the columns that reach this define a latent
MAX_DEFINING = 3
MAX_MARKS = 3
MIN_EXCESS = 0.01


class Profile(NamedTuple):
    column: str
    question: str
    shares: Grid  # [state, answer]
    errors: Grid
    overall: Floats  # [answer]


class Mark(NamedTuple):
    """An answer that is commoner in a state than among all rows."""

    column: str
    answer: str
    share: float
    excess: float


class Link(NamedTuple):
    neighbour: str
    bits: float
    support: float | None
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
    information: list[Row]
    assignment: Grid
    assigned: list[float]  # the share of rows assigned to each state
    links: list[Link]
    covariates: list[Row]
    outcomes: dict[tuple[str, ...], list[Row]]


def sections(
    study: Study,
    support: dict[int, float],
    covariates: pd.DataFrame | None,
    outcomes: pd.DataFrame | None,
) -> Iterator[Section]:
    """One for each latent that divides the rows, and for a model of one class, by theme."""
    model, tree = study.model, study.model.tree
    frames = study.sizes(None), study.profiles(None), study.information(None)
    sizes, profiles, curves, assignments, terms, estimates = (
        grouped(rows_of(frame), "latent")
        for frame in (*frames, study.assignment(None), covariates, outcomes)
    )
    shown = shown_themes(model)
    theme_of = node_themes(tree, shown) if shown else dict.fromkeys(tree.latents, 0)
    for node in sorted(tree.latents, key=lambda node: (theme_of[node], node)):
        name, states = model.latents[node - tree.columns]
        if len(states) == 1 and not model.is_classes:
            continue
        own, columns = _profiles(model, sizes[name], profiles[name]), strongest_first(tree, node)
        by_outcome: dict[tuple[str, ...], list[Row]] = {}
        for row in estimates[name]:
            by_outcome.setdefault(outcome_name(row), []).append(row)
        yield Section(
            number=node - tree.columns + 1,
            name=name,
            theme=theme_of[node],
            own_columns=len(columns),
            strength=sum(edge_information(tree, column) for column in columns),
            defining=_defining(curves[name]),
            sizes=sizes[name],
            marks=[_marks(own, state) for state in range(len(states))],
            profiles=own,
            information=curves[name],
            assignment=grid(assignments[name], "assigned", "state", "probability"),
            assigned=[rows[0].share for rows in grouped(assignments[name], "assigned").values()],
            links=_links(study, node, support),
            covariates=terms[name],
            outcomes=by_outcome,
        )


def _profiles(model: Model, sizes: list[Row], rows: list[Row]) -> list[Profile]:
    questions = {column.name: column.question for column in model.columns}
    weights, profiles = np.array([row.size for row in sizes]), []
    for column, own in grouped(rows, "column").items():
        shares, errors = (grid(own, "state", "answer", value) for value in ("probability", "se"))
        profiles.append(Profile(column, questions[column], shares, errors, weights @ shares.values))
    return profiles


def _defining(curve: list[Row]) -> list[str]:
    short = sum(row.coverage < ENOUGH_COVERAGE for row in curve)
    return [row.column for row in curve[: min(short + 1, MAX_DEFINING)]]


def _marks(profiles: list[Profile], state: int) -> list[Mark]:
    """A state's most telling answers, at most one to a column."""
    marks = []
    for column, _, (_, answers, shares), _, overall in profiles:
        excess = shares[state] - overall
        code = int(excess.argmax())
        if excess[code] >= MIN_EXCESS:
            marks.append(Mark(column, answers[code], shares[state, code], excess[code]))
    return sorted(marks, key=lambda mark: -mark.excess)[:MAX_MARKS]


def _links(study: Study, node: int, support: dict[int, float]) -> list[Link]:
    model, links = study.model, []
    for name, rows in grouped(rows_of(study.links(model.nodes[node].name)), "neighbour").items():
        other = model.latent_node(name)
        child = other if model.tree.parent[other] == node else node
        table = grid(rows, "state", "neighbour_state", "probability")
        links.append(Link(name, rows[0].bits, support.get(child), table))
    return sorted(links, key=lambda link: -link.bits)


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
