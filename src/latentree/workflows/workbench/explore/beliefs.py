"""How likely each answer and state is, for someone who gave certain answers."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from msgspec import Meta

from latentree.analysis.queries.query import Given
from latentree.data.limits import MAX_COLUMNS
from latentree.errors import collect_notices
from latentree.model.queries.mixture import Mixture
from latentree.report.asking import number_ranges
from latentree.workflows.workbench.drafts import OfVersion
from latentree.workflows.workbench.explore.subject import Reply, Subject, subject_of
from latentree.workflows.workbench.project import Project
from latentree.workflows.workbench.steps import Name


class Answers(OfVersion):
    given: Annotated[tuple[tuple[Name, Name | float], ...], Meta(max_length=MAX_COLUMNS)] = ()


def questions(project: Project, request: OfVersion) -> list[Reply]:
    """All that can be given, each with its `labels`, the `values` for them, and their `prior`."""
    return list(_questions(subject_of(project, request.version)))


@lru_cache(8)
def _questions(subject: Subject) -> list[Reply]:
    """The model's nodes in order, and then its predictors."""
    model, found = subject.model, list[Reply]()
    for node, own in enumerate(model.columns):
        entry = subject.column(own.name) | {"kind": "column", "labels": own.states}
        entry["values"] = own.states
        if own.measure or own.is_count:
            ranges = number_ranges(model, node)
            typical = ranges["typical"]
            entry |= ranges | {"values": [*typical, *ranges["labels"][len(typical) :]]}
            entry["numeric"] = True
        found.append(entry)
    for node in range(len(model.columns), len(model.nodes)):
        latent, states = subject.latent(node), model.nodes[node].states
        notes = [own["about"] for own in latent.pop("states")]
        latent |= {"kind": "latent", "label": latent["name"], "notes": notes}
        found.append(latent | {"labels": states, "values": states})
    nothing = Given(Mixture.of(model), None)
    for node, entry in enumerate(found):
        belief = _belief(nothing, node, entry)
        entry |= {"prior": belief["probabilities"], "priorMean": belief["mean"]}
    return found + [
        subject.column(own.name)
        | {"kind": "predictor", "labels": own.answers, "values": own.answers}
        | {"numeric": not own.answers}
        for own in model.predictors
    ]


def _belief(given: Given, node: int, question: Reply) -> Reply:
    shares, is_numeric = given.shares(node), "of" in question
    return {
        "probabilities": (np.bincount(question["of"], shares) if is_numeric else shares).tolist(),
        "mean": given.mean(node) if is_numeric else None,
    }


def beliefs(project: Project, request: Answers) -> Reply:
    """One for each node among the `questions`, or None where it is given."""
    subject = subject_of(project, request.version)
    model = subject.model
    with collect_notices() as notices:
        given = Given(Mixture.of(model), dict(request.given))
    nodes = enumerate(_questions(subject)[: len(model.nodes)])
    return {
        "version": request.version,
        "beliefs": [None if node in given else _belief(given, node, own) for node, own in nodes],
        "notices": notices,
    }
