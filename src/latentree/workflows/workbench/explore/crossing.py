"""A latent against any column of the table."""

import numpy as np

from latentree.analysis.auxiliary.variables import MAX_ANSWERS, MAX_CODES
from latentree.analysis.banner.table import MODEL
from latentree.data.answers import Answers
from latentree.errors import InputError, collect_notices
from latentree.report.charts import data, leaf_pictures, leaves, pictures
from latentree.report.tables.table import decimals, number_text
from latentree.workflows.workbench.drafts import OfVersion
from latentree.workflows.workbench.explore.latents import verdict
from latentree.workflows.workbench.explore.subject import (
    OfLatent,
    Reply,
    Subject,
    drawn,
    fitted_names,
    subject_of,
)
from latentree.workflows.workbench.project import Project
from latentree.workflows.workbench.steps import Name


class Crossing(OfLatent):
    column: Name
    as_categories: bool | None = None  # for a column that is not in the model


def choices(project: Project, request: OfVersion) -> Reply:
    subject = subject_of(project, request.version)
    model, names = subject.model, project.frame(subject.setup).columns
    barred = {*fitted_names(model), *(own.column for own in model.codebook.used_as("id"))}
    return {
        "outside": [subject.column(name) for name in names if name not in barred],
        "inside": [subject.column(own.name) for own in model.columns],
    }


def prepare(project: Project, request: OfLatent) -> bool:
    """Do the part that all columns share, while the person is still choosing one."""
    subject = subject_of(project, request.version)
    return subject.study.prepare_three_step(subject.model.latent_node(request.latent))


def cross(project: Project, request: Crossing) -> Reply:
    """A block for the column, or for each option that it has ticked."""
    subject = subject_of(project, request.version)
    model, study = subject.model, subject.study
    node = model.latent_node(request.latent)
    if model.tree.states[node] == 1:
        raise InputError(f"{request.latent!r} has one state, so nothing can differ by it.")
    is_coded = _is_coded(subject, request.column)
    as_categories = is_coded if request.as_categories is None else request.as_categories
    categorical = (
        [request.column]
        if as_categories and request.column not in fitted_names(subject.model)
        else None
    )
    with study.lock, collect_notices() as notices:
        table = study.banner([request.column], subject.studied_name(node), categorical=categorical)
    columns = data.banner(table.assign(value=table["estimate"]))
    return subject.latent(node) | {
        "blocks": [_block(subject, node, *own) for own in columns.items()],
        "asCategories": None if is_coded is None else bool(as_categories),
        "weighted": model.codebook.weight is not None,
        "design": study.design.is_complex,
        "notices": subject.reworded(node, notices),
    }


def _is_coded(subject: Subject, name: str) -> bool | None:
    """Whether its numbers look like codes for answers. None if they can be read in one way only."""
    frame, entry = subject.project.frame(subject.setup), subject.model.codebook[name]
    if (
        name not in frame
        or name in fitted_names(subject.model)
        or entry.scale in ("nominal", "ordinal")
    ):
        return None
    answers = Answers.of(frame[name])
    is_given = ~answers.among(entry.missing)
    numbers = answers.numbers[is_given]
    if len(numbers) > MAX_ANSWERS or np.isnan(numbers).any():
        return None
    return not entry.scale and len(numbers) <= MAX_CODES and not (numbers % 1).any()


def _block(subject: Subject, latent: int, name: str, lines: dict[str, list[data.Row]]) -> Reply:
    """Its test is that of its answers, where it has a mean too."""
    model, first = subject.model, next(iter(lines.values()))
    states, label = list(model.nodes[latent].states), subject.labels[name]
    answers, means, chart = [own for own in lines if own], lines.get("", []), None
    if first[0].method == MODEL:
        chart = leaves.distribution(model, latent, subject.column_node(name))
    elif answers:
        shares = np.array([[row.estimate for row in lines[own]] for own in answers]).T
        chart = leaves.Bars(data.Grid(states, answers, shares), 0)
    return {
        **subject.column(name),
        **verdict(first[0].p),
        "defines": first[0].method == MODEL,
        "chart": chart and drawn(leaf_pictures.distribution(label, chart)),
        "intervals": list(map(drawn, pictures.intervals(means))) if means else [],
        "letters": [row.letter for row in first],
        "bases": [*(row.base for row in first), sum(row.base for row in first)],
        "lines": [_line(*own) for own in lines.items()],
    }


def _line(answer: str, rows: list[data.Row]) -> Reply:
    """`texts` end with the total. `gap` is that between the highest and the lowest state."""

    def text(value: float) -> str:
        if answer and np.isfinite(value):
            return f"{value:.1%}"
        return number_text(value, decimals(rows, least=2))

    values = np.nan_to_num([row.estimate for row in rows])
    return {
        "title": answer or "Mean",
        "texts": [*(text(row.estimate) for row in rows), text(rows[0].total)],
        "ranges": [f"{text(r.low)} to {text(r.high)}" * bool(np.isfinite(r.low)) for r in rows],
        "above": [row.letters for row in rows],
        "shares": values.tolist() if answer else None,
        "highest": int(values.argmax()),
        "lowest": int(values.argmin()),
        "gap": float(np.ptp(values)),
    }
