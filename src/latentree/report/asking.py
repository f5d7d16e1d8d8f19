"""The part of the report in which a reader gives answers, and sees what follows from them."""

import base64
import hashlib
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from latentree.analysis.descriptions import describe_latent, describe_states
from latentree.analysis.moments import answer_values, display_groups
from latentree.model.measured import as_recorded
from latentree.model.model import Model
from latentree.report.evaluator import as_script_text, model_data, script


class Asking(NamedTuple):
    data: Markup
    script: Markup
    script_hash: str  # for the content security policy


def asking(model: Model) -> Asking:
    data, code = model_data(model), script("ask.js", "topics.js")
    labels = model.labels
    data["dividing"] = [len(model.columns) + place for place in model.dividing]
    for node in data["dividing"]:
        about = {"about": describe_latent(model, node), "notes": describe_states(model, node)}
        data["nodes"][node] |= about
    for own in (*data["nodes"][: len(model.columns)], *data["predictors"]):
        name = own["name"]
        own |= {"title": labels[name], "about": labels.key(name)} if labels[name] != name else {}
    for node, column in enumerate(model.columns):
        if column.measure or column.is_count:
            data["nodes"][node]["ranges"] = number_ranges(model, node)
    return _with_script(data, code)


def topics_only() -> Asking:
    """For a page with nothing to ask."""
    return _with_script({}, _template("topics.js"))


def _with_script(data: dict[str, Any], code: str) -> Asking:
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return Asking(Markup(as_script_text(data)), Markup(code), digest)


def asking_style() -> str:
    return _template("ask.css") + _template("topics.css")


def _template(name: str) -> str:
    return resources.files("latentree.report").joinpath(f"templates/{name}").read_text("utf-8")


def number_ranges(model: Model, node: int) -> dict[str, Any]:
    """A few to show, the range of each state, and the typical number that a click on each gives."""
    column, groups, values = (
        model.columns[node],
        display_groups(model, node),
        answer_values(model, node),
    )
    values = np.arange(len(column.cuts) + 1.0) if values is None else values
    shares, of = model.tree.marginal(node)[: len(values)] + 1e-12, groups.of[: len(values)]
    means = np.bincount(of, shares * values) / np.bincount(of, shares)
    means = as_recorded(column, means) if column.measure else means.round()
    short = np.array([float(f"{mean:.3g}") for mean in means])
    is_within = of[np.searchsorted(column.cuts, short)] == np.arange(len(means))
    typical = np.where(is_within, short, means).tolist()
    labels = [own.replace("up to", "≤").replace("over", ">") for own in groups.labels[: len(means)]]
    return {
        "labels": [*labels, *groups.labels[len(means) :]],
        "of": groups.of.tolist(),
        "typical": typical,
        "whole": column.is_count,
    }
