"""A model's row in the fit table, and which rows compare."""

import hashlib

import numpy as np
import pandas as pd

from latentree.analysis.summary import design_text
from latentree.data.table import Table
from latentree.model.model import Model
from latentree.workflows.workbench.index import Figures


def figures_of(model: Model, basis: str) -> Figures:
    record, weight = model.record, model.codebook.weight
    assert record is not None
    return Figures(
        model.is_classes,
        tuple(len(own.states) for own in model.latents),
        len(model.columns),
        float(record.rows),
        float(record.log_likelihood),
        int(model.n_parameters),
        model.bic,
        basis,
        bool(record.cut_short),
        ". ".join(filter(None, [weight and f"Weighted by {weight}", design_text(record)])),
    )


def basis_of(model: Model, frame: pd.DataFrame) -> str:
    """A digest of what its likelihood is a likelihood of, and of what its BIC divides by.

    That is which rows each column tells apart, whatever its answers' names and order, or else its
    numbers, whatever their family. Rows that lack a predictor are left out of a fit.
    """
    record, book = model.record, model.codebook
    assert record is not None
    codes, numbers = model.coder().read(Table.of(frame))
    measured, cells = iter(numbers.T), {}
    for column, own in zip(model.columns, codes.T, strict=True):
        is_missing = own == len(column.states)
        if column.measure:
            cells[column.name] = next(measured)
        elif column.is_count:
            cells[column.name] = np.where(is_missing, np.nan, own)
        else:
            cells[column.name] = np.where(is_missing, 255, pd.factorize(own)[0]).astype(np.uint8)
    lacking = np.isnan(numbers[:, sum(bool(own.measure) for own in model.columns) :]).any(axis=1)
    sample = book.weight, record.weight_kind, round(record.rows, 3), round(record.design_effect, 6)
    digest = hashlib.sha256(repr((*sample[:2], *map(float, sample[2:]))).encode())
    digest.update(lacking.tobytes())
    for name in sorted(cells):
        digest.update(name.encode() + np.nan_to_num(cells[name], nan=np.inf).tobytes())
    return digest.hexdigest()[:16]
