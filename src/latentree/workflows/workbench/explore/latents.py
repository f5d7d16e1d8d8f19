"""A latent's states and profiles, and a column in each state."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Annotated

import numpy as np
from msgspec import Meta

from latentree.analysis.associations import associations
from latentree.analysis.descriptions import state_marks
from latentree.analysis.marks import answer_shares, family_name, levels, pouches
from latentree.analysis.moments import display_groups
from latentree.analysis.profiles import profile_columns
from latentree.errors import InputError, collect_notices
from latentree.model.information import edge_information
from latentree.model.naming import rename_latents
from latentree.report import look
from latentree.report.charts import data, leaf_pictures, leaves
from latentree.report.charts.predictors import curves, sizes_along
from latentree.report.charts.wording import worded_chart
from latentree.report.regression import MAX_CHARTS
from latentree.report.sections import DOTS, MAX_SCATTERS, pouch_pairs
from latentree.report.tables.table import decimals, number_text, p_text, ratio_text
from latentree.workflows.workbench.drafts import OfVersion
from latentree.workflows.workbench.explore.subject import (
    OfLatent,
    Reply,
    Subject,
    drawn,
    subject_of,
)
from latentree.workflows.workbench.project import Project, advance
from latentree.workflows.workbench.steps import Name, Number, Rename

PAGE, FEW_STATES = 24, 5  # columns. With more states, half as many keep a click quick
COLUMN_WIDTH = 28  # pixels along a profile plot, at least


class Profiles(OfLatent):
    page: Number = 0
    width: Annotated[int, Meta(ge=300, le=2_000)] = leaf_pictures.PAGE  # for the profile plot
    errors: bool = False  # which are slow to find


class OfColumn(OfVersion):
    column: Name


class Naming(OfLatent):
    draft: Number
    name: Name
    state: Number | None = None  # its place, or None to name the latent


class Shares(leaves.Means):
    """The profile plot of columns with two answers."""

    unit = "Probability of the answer"


def profiles(project: Project, request: Profiles) -> Reply:
    """Without `errors`, from the model alone."""
    subject = subject_of(project, request.version)
    model, tree = subject.model, subject.model.tree
    node = model.latent_node(request.latent)
    columns, reply = profile_columns(tree, node), subject.latent(node)
    size = PAGE if tree.states[node] <= FEW_STATES else PAGE // 2
    page = min(request.page, max(len(columns) - 1, 0) // size)
    shown = columns[size * page :][:size]
    with collect_notices() as notices:
        errors = _Errors(subject, node, request.errors)
    for state, marks in zip(reply["states"], state_marks(model, node), strict=True):
        state["marks"] = [
            subject.column(own.column) | {"answer": own.answer, "figure": own.figure}
            for own in marks
        ]
    for state, row in zip(reply["states"], errors.sizes, strict=False):
        state |= {"low": row.low, "high": row.high}
    plot = _profile_plot(subject, node, columns[: (request.width - 200) // COLUMN_WIDTH], errors)
    return reply | {
        "borrows": bool(columns) and tree.parent[columns[0]] != node,
        "count": len(columns),
        "page": page,
        "perPage": size,
        "plot": plot and drawn(leaf_pictures.profile_plot(plot, request.width)),
        "plotted": len(plot.columns) if plot else 0,
        "columns": [leaf(subject, node, own, errors) for own in shown],
        "together": list(_together(subject, node)),
        "links": [
            {"name": model.nodes[own].name, "bits": look.bits(_shared_bits(subject, node, own))}
            for own in tree.neighbours[node]
            if own >= tree.columns and min(tree.states[own], tree.states[node]) > 1
        ],
        "notices": notices and subject.reworded(node, notices),
    }


def _shared_bits(subject: Subject, first: int, second: int) -> float:
    tree = subject.model.tree
    return edge_information(tree, first if tree.parent[first] == second else second)


class _Errors:
    """The study's rows for each state: of the sizes, and by a column's name and answer."""

    def __init__(self, subject: Subject, latent: int, wanted: bool) -> None:
        self.sizes: list[data.Row] = []
        self.lines: dict[tuple[str, str], list[data.Row]] = {}
        if wanted:
            study, name = subject.study, subject.studied_name(latent)
            with study.lock:
                self.sizes = data.rows_of(study.sizes(name))
                shares, means = data.rows_of(study.profiles(name)), data.rows_of(study.means(name))
            self.lines |= data.group_by(shares, lambda row: (row.column, row.answer))
            self.lines |= data.group_by(means, lambda row: (row.column, ""))


def leaf(subject: Subject, latent: int, node: int, errors: _Errors | None = None) -> Reply:
    """A column in each state, as a chart and as the lines of a table."""
    model, column = subject.model, subject.model.columns[node]
    known, sizes, lines = errors.lines if errors else {}, model.tree.marginal(latent), []
    if level := levels(model, latent, node):
        spread = [level.text(row.se, 1) for row in known.get((column.name, ""), ())]
        for title, values, total, beside in (
            ("Mean", level.means, level.mean, spread),
            ("SD", level.deviations, level.deviation, []),
        ):
            texts = [look.minus(level.text(own, 1)) for own in (*values, total)]
            lines.append({"title": title, "texts": texts, "errors": beside})
    if not (level and len(column.states) == len(column.cuts) + 1):
        groups = display_groups(model, node)
        table = answer_shares(model.tree, latent, node) @ groups.membership
        for answer, shares in zip(groups.labels, table.T, strict=True):
            texts = [f"{own:.1%}" for own in (*shares, sizes @ shares)]
            spread = [number_text(100 * row.se, 1) for row in known.get((column.name, answer), ())]
            line = {"title": answer, "texts": texts, "errors": spread, "shares": shares.tolist()}
            lines.append(line)
    chart = leaves.distribution(model, latent, node)
    return subject.column(column.name) | {
        "chart": drawn(leaf_pictures.distribution(subject.labels[column.name], chart)),
        "remark": chart.ruler.remark if isinstance(chart, leaves.Densities) else "",
        "lines": lines,
    }


def _profile_plot(
    subject: Subject, latent: int, columns: list[int], errors: _Errors
) -> leaves.Means | None:
    """Of the means, or else of the second answer of columns that have two."""
    model, states = subject.model, subject.model.nodes[latent].states
    ordered = {n: own for n in sorted(columns) if (own := levels(model, latent, n))}
    binary = [n for n in sorted(columns) if len(model.columns[n].states) == 2 and n not in ordered]
    if min(len(states), max(len(ordered), len(binary))) < 2:
        return None
    if len(ordered) >= len(binary):
        unknown = [SimpleNamespace(mean=0, high=np.nan)] * len(states)
        names = [model.columns[own].name for own in ordered]
        rows = {name: errors.lines.get((name, ""), unknown) for name in names}
        chart = worded_chart(
            subject, leaves.means(model, latent, ordered, rows), model.nodes[latent].name
        )
        return chart._replace(states=list(states))
    values = np.array([answer_shares(model.tree, latent, own)[:, 1] for own in binary]).T
    names = [
        f"{subject.labels[c.name]}: {c.states[1]}" for c in map(model.columns.__getitem__, binary)
    ]
    sizes = model.tree.marginal(latent)
    return Shares(list(states), sizes, names, values, np.zeros_like(values), False, ())


def _together(subject: Subject, latent: int) -> Iterator[list[Reply]]:
    """The columns that go together even within a state."""
    model = subject.model
    for pouch in pouches(model.tree, latent):
        yield [subject.column(model.columns[own].name) for own in pouch]
    for pair in associations(model, latent):
        yield [subject.column(pair.first), subject.column(pair.second)]


def column(project: Project, request: OfColumn) -> Reply:
    subject = subject_of(project, request.version)
    model, node = subject.model, subject.column_node(request.column)
    latent = model.tree.parent[node]
    name = model.columns[node].name
    return leaf(subject, latent, node) | {
        "latent": subject.latent(latent),
        "family": family_name(model, node),
        "bits": look.bits(edge_information(model.tree, node)),
        "together": [own for own in _together(subject, latent) if subject.column(name) in own],
    }


def assignment(project: Project, request: OfLatent) -> Reply:
    """How surely the rows are assigned, and where they lie in the latent's pouches."""
    subject = subject_of(project, request.version)
    study, model = subject.study, subject.model
    node = model.latent_node(request.latent)
    table = study.assignment(subject.studied_name(node))
    means = data.assignment(table).values
    shares = table["share"].to_numpy()[:: len(means)]
    pairs = [pair for own in pouches(model.tree, node) for pair in pouch_pairs(own)][:MAX_SCATTERS]
    likeliest = leaves.likeliest_states(model.tree, study.rows, [node] * bool(pairs))
    scatters = (
        leaves.scatter(model, study.rows, likeliest[node], own, leaves.ROWS_PER_DOT, DOTS)
        for own in pairs
    )
    return {
        "shares": shares.tolist(),
        "means": means.tolist(),
        "right": float(np.nansum(shares * means.diagonal())),
        "scatters": [
            drawn(leaf_pictures.scatter(worded_chart(subject, own, model.nodes[node].name)))
            for own in scatters
        ],
    }


def predictors(project: Project, request: OfLatent) -> Reply:
    subject = subject_of(project, request.version)
    study, model = subject.study, subject.model
    node = model.latent_node(request.latent)
    name, states = subject.studied_name(node), list(model.nodes[node].states)
    named = dict(zip(study.model.nodes[node].states, states, strict=True))
    with study.lock, collect_notices() as notices:
        terms = data.covariates(study.predictors(name))
        charts = {own.predictor: own for own in curves(study.predicted_sizes(name))[:MAX_CHARTS]}
    found: dict[str, Reply] = {}
    for (term,), rows in terms.items():
        if not (own := rows[0].covariate):
            continue
        if own not in found:
            chart = charts.get(own)
            chart = chart and chart._replace(states=states, predictor=subject.labels[own])
            found[own] = subject.column(own) | verdict(rows[0].overall_p)
            found[own] |= {"chart": chart and drawn(sizes_along(chart)), "terms": []}
        places = decimals(rows, rows[0].unit, 2)
        found[own]["terms"] += [
            [
                subject.labels.term(term, own),
                named[row.state],
                *(ratio_text(n, places) for n in (row.odds_ratio, row.low, row.high)),
                p_text(row.p),
            ]
            for row in rows
        ]
    return {"predictors": list(found.values()), "notices": subject.reworded(node, notices)}


def verdict(p: float) -> Reply:
    """`differs` is None where there is no test."""
    text = p_text(p)
    words = f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"
    words = words.replace(" ", "\N{NO-BREAK SPACE}")
    return {"p": words, "differs": None if np.isnan(p) else bool(p < 0.05)}


def name(project: Project, request: Naming) -> str:
    """Gives the latent's name as it is now."""
    model = project.model(request.version)
    place = model.latent_node(request.latent) - len(model.columns)
    old, states = model.latents[place]
    if request.state is None:
        step = Rename(latents={old: request.name})
    elif request.name.strip() in states[: request.state] + states[request.state + 1 :]:
        raise InputError(f"Another is already called {request.name.strip()!r}. Choose a new name.")
    else:
        new = (request.name if n == request.state else own for n, own in enumerate(states))
        step = Rename(states={old: tuple(new)})
    named = rename_latents(model, step.latents, step.states)
    if named.latents != model.latents:
        version = project.store(
            named, step, project.version(request.version).setup, request.version
        )
        with project.change() as index:
            advance(index, request.draft, version)
    return named.latents[place].name
