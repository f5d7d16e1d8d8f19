"""A model's row in the fit table, and which rows compare."""

import hashlib

import pandas as pd

from latentree.model.model import Model
from latentree.workflows.workbench.index import Figures


def figures_of(model: Model, frame: pd.DataFrame) -> Figures:
    record = model.record
    assert record is not None
    return Figures(
        model.is_classes,
        tuple(len(own.states) for own in model.latents),
        len(model.columns),
        float(record.rows),
        float(record.log_likelihood),
        int(model.n_parameters),
        model.bic,
        _basis(model, frame),
        bool(record.cut_short),
    )


def _basis(model: Model, frame: pd.DataFrame) -> str:
    return hashlib.sha256(repr([own.name for own in model.columns]).encode()).hexdigest()[:16]
