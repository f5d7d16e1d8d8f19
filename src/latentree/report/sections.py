"""What the report says of each latent."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.study import Study
from latentree.analysis.summary import information, strongest_first
from latentree.report.blocks import Grid, Row, grid, grouped, outcome_name, rows_of
from latentree.tree.model import Model

ENOUGH_COVERAGE = 0.75  # the columns that reach this define a latent
MOST_DEFINING = 3
MOST_MARKS = 3


class Profile(NamedTuple):
    column: str
    question: str
    shares: Grid  # [state, answer]
    errors: Grid


class Mark(NamedTuple):
    """An answer that is commoner in a state than among all rows."""

    column: str
    answer: str
    share: float
    overall: float


class Link(NamedTuple):
    neighbour: str
    bits: float
    support: float | None
    given_own: Grid  # [own state, neighbour's state]


class Section(NamedTuple):
    number: int
    name: str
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
    """One for each latent that divides the rows, and for a model of one class."""
    model, tree = study.model, study.model.tree
    frames = study.sizes(None), study.profiles(None), study.information(None)
    sizes, profiles, curves, assignments, terms, estimates = (
        grouped(rows_of(frame), "latent")
        for frame in (*frames, study.assignment(None), covariates, outcomes)
    )
    questions = {column.name: column.question for column in model.columns}
    for node, (name, states) in enumerate(model.latents, tree.columns):
        if len(states) == 1 and not model.is_classes:
            continue
        own = [
            Profile(
                column,
                questions[column],
                *(grid(rows, "state", "answer", value) for value in ("probability", "se")),
            )
            for column, rows in grouped(profiles[name], "column").items()
        ]
        columns = strongest_first(tree, node)
        by_outcome: dict[tuple[str, ...], list[Row]] = {}
        for row in estimates[name]:
            by_outcome.setdefault(outcome_name(row), []).append(row)
        yield Section(
            node - tree.columns + 1,
            name,
            len(columns),
            sum(information(tree, column) for column in columns),
            _defining(curves[name]),
            sizes[name],
            _marks(sizes[name], own),
            own,
            curves[name],
            grid(assignments[name], "assigned", "state", "probability"),
            [rows[0].share for rows in grouped(assignments[name], "assigned").values()],
            _links(model, node, support),
            terms[name],
            by_outcome,
        )


def _defining(curve: list[Row]) -> list[str]:
    short = sum(row.coverage < ENOUGH_COVERAGE for row in curve)
    return [row.column for row in curve[: min(short + 1, MOST_DEFINING)]]


def _marks(sizes: list[Row], profiles: list[Profile]) -> list[list[Mark]]:
    """Each state's most telling answers, at most one to a column."""
    weights = np.array([row.size for row in sizes])
    marks: list[list[Mark]] = [[] for _ in sizes]
    for column, _, (_, answers, shares), _ in profiles:
        overall = weights @ shares
        for own, given in zip(marks, shares, strict=True):
            code = int((given - overall).argmax())
            if given[code] - overall[code] >= 0.01:
                own.append(Mark(column, answers[code], given[code], overall[code]))
    return [sorted(own, key=lambda mark: mark.overall - mark.share)[:MOST_MARKS] for own in marks]


def _links(model: Model, node: int, support: dict[int, float]) -> list[Link]:
    """Every table is given this latent's states, whichever end of the edge it is."""
    tree, nodes, links = model.tree, model.nodes, []
    for other in tree.neighbours[node]:
        if other >= tree.columns and tree.states[other] > 1:
            child = other if tree.parent[other] == node else node
            states = list(nodes[node].states), list(nodes[other].states)
            table = Grid(*states, tree.conditional(node, other))
            links.append(
                Link(nodes[other].name, information(tree, child), support.get(child), table)
            )
    return sorted(links, key=lambda link: -link.bits)


def unrelated_columns(model: Model) -> list[str]:
    tree = model.tree
    loose = [node for node in range(tree.columns) if tree.states[tree.parent[node]] == 1]
    return [model.columns[node].name for node in loose]


def independent_parts(model: Model) -> int:
    tree = model.tree
    real = {latent for latent in tree.latents if tree.states[latent] > 1}
    return sum(tree.parent[latent] not in real for latent in real)
