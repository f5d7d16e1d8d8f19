"""A fitted model as a structure takes it, and as an interview file holds it."""

import json
from typing import Any

from latentree import estimators
from latentree.errors import InputError
from latentree.model.model import Model
from latentree.model.storage import document_of, model_from_document


def checked_model(given: Any) -> Model:
    """The model of a fitted estimator, or the model itself."""
    if isinstance(given, Model):
        return given
    if isinstance(given, estimators.ModelHolder):
        if given.__sklearn_is_fitted__():
            return estimators.model_of(given)
        raise InputError(f"This {type(given).__name__} is not fitted. Call its fit(frame) first.")
    raise InputError(
        "Give a fitted model first, such as LatentTree().fit(frame) or latentree.load(path), "
        f"not a {type(given).__name__}."
    )


def dump_model(model: Model) -> dict[str, Any]:
    """Plain JSON values, as in a model file."""
    document: dict[str, Any] = json.loads(json.dumps(document_of(model)))  # tuples become lists
    return document


def restore_model(document: Any) -> Model:
    return model_from_document(document, "The interview's model")
