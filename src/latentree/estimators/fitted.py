"""A fitted estimator's model and input columns, for code that need not import scikit-learn."""

from typing import Any

import pandas as pd

from latentree.data.coding import as_frame
from latentree.model.model import Model


class ModelHolder:
    """The part of an estimator that holds its model."""

    _model: Model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")


def model_of(estimator: ModelHolder) -> Model:
    """The estimator's model. Raises scikit-learn's `NotFittedError` if it has none."""
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(estimator)
    return estimator._model


def input_names(model: Model) -> list[str]:
    """The columns of the table that the model was fitted on, with those that it left out."""
    return list(model.inputs or (column.name for column in model.columns))


def frame_for(estimator: ModelHolder, X: Any) -> pd.DataFrame:
    """`X` as a frame with the fit's names. Columns go by position if either table has no names."""
    model = model_of(estimator)
    names = input_names(model)
    by_position = model.by_position and isinstance(X, pd.DataFrame)
    if by_position and X.shape[1] == len(names) and set(X.columns) != set(names):
        X = X.set_axis(names, axis=1)
    return as_frame(X, names)
