"""The table's rows, by their likeliest state of a latent."""

from functools import lru_cache

import numpy as np
import pandas as pd

from latentree.analysis.profiles import profile_columns
from latentree.arrays import Floats, Ints
from latentree.data.cells import label_of
from latentree.text import shortened
from latentree.workflows.workbench.explore.subject import OfLatent, Reply, SharedStudy, subject_of
from latentree.workflows.workbench.project import Project
from latentree.workflows.workbench.steps import Number

PAGE, MAX_COLUMNS, MAX_IDENTIFIERS, MAX_CELL = 15, 30, 2, 80


class Rows(OfLatent):
    state: Number | None = None  # its place, or None for all
    doubtful: bool = False  # first, and not the typical ones
    page: Number = 0


def rows(project: Project, request: Rows) -> Reply:
    """A row's `number` counts the table's rows from 1. Its cells are as the table has them."""
    subject = subject_of(project, request.version)
    model, study, frame = subject.model, subject.study, project.frame(subject.setup)
    node = model.latent_node(request.latent)
    posteriors, order = _surest_first(study, node)
    likeliest = posteriors.argmax(axis=1)[order]
    chosen = order if request.state is None else order[likeliest == request.state]
    if request.state is None and not request.doubtful:  # the states take turns
        turns = pd.Series(likeliest).groupby(likeliest).cumcount().to_numpy()
        chosen = order[np.lexsort((likeliest, turns))]
    chosen = chosen[::-1] if request.doubtful else chosen
    page = min(request.page, max(len(chosen) - 1, 0) // PAGE)
    shown = chosen[PAGE * page :][:PAGE]
    book = model.codebook
    identifiers = [own.column for own in book.used_as("id") if own.column in frame]
    sources = (book[model.columns[own].name].sources for own in profile_columns(model.tree, node))
    names = list(dict.fromkeys(name for own in sources for name in own if name in frame))
    identifiers, names = identifiers[:MAX_IDENTIFIERS], names[:MAX_COLUMNS]
    places = frame.index.get_indexer(study.places[shown])
    cells = frame[identifiers + names].iloc[places].astype(object).to_numpy()
    return subject.latent(node) | {
        "counts": np.bincount(likeliest, minlength=posteriors.shape[1]).tolist(),
        "unplaced": len(frame) - len(order),
        "weighted": book.weight is not None,
        "count": len(chosen),
        "page": page,
        "perPage": PAGE,
        "identifiers": list(map(subject.column, identifiers)),
        "columns": list(map(subject.column, names)),
        "rows": [
            {
                "number": int(place) + 1,
                "probabilities": posteriors[row].tolist(),
                "cells": ["" if pd.isna(c) else shortened(label_of(c), MAX_CELL) for c in own],
            }
            for row, place, own in zip(shown, places, cells, strict=True)
        ],
    }


@lru_cache(2)
def _surest_first(study: SharedStudy, latent: int) -> tuple[Floats, Ints]:
    """The order leaves out the rows that no answer places."""
    posteriors = study.posteriors(latent)
    sureness = posteriors.max(axis=1)
    return posteriors, np.argsort(-sureness, kind="stable")[: np.isfinite(sureness).sum()]
