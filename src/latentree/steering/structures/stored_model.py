"""A fitted model as a structure takes it, and how an interview file holds it and its rows."""

import json
from typing import Any

import numpy as np

from latentree import estimators
from latentree.errors import InputError, quote_list
from latentree.model.model import Model
from latentree.model.rows import Rows
from latentree.model.storage import as_stored, document_of, model_from_document
from latentree.steering.protocol import Arrays


def checked_model(given: Any) -> Model:
    """The model of a fitted estimator, or the model itself."""
    if isinstance(given, Model):
        if joined := [given.columns[node].name for node in given.tree.joined]:
            raise InputError(
                f"The model has direct effects among {quote_list(joined)}, which steering cannot "
                "keep. Steer a model that is fitted without them."
            )
        if names := [own.name for own in given.predictors]:
            raise InputError(
                f"The model has {quote_list(names)} as predictors or groups, which steering cannot "
                "keep. Steer a model that is fitted without them."
            )
        return given
    if isinstance(given, estimators.ModelHolder):
        if given.__sklearn_is_fitted__():
            return as_stored(checked_model(estimators.model_of(given)))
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


def dump_rows(rows: Rows) -> Arrays:
    """Without their weights."""
    numbers = {"values": rows.values, "offsets": rows.offsets}
    return {"codes": rows.codes} | {name: own for name, own in numbers.items() if own.size}


def restore_rows(model: Model, arrays: Arrays) -> Rows:
    """They are checked against the model, since the kernels check no bounds."""
    codes, measured = np.array(arrays["codes"], order="C"), tuple(sorted(model.tree.lead))
    size, states = codes.shape[-1] if codes.ndim else 0, model.column_states
    shapes = {
        "weights": (size,),
        "values": (len(measured), size) if measured else (0, 0),
        "offsets": (size if "offsets" in arrays else 0,),
    }
    absent = {"weights": np.ones(size), "values": np.empty((0, 0)), "offsets": np.empty(0)}
    own = {name: np.array(arrays.get(name, absent[name]), float, order="C") for name in shapes}
    is_shaped = codes.dtype == np.uint8 and codes.shape == (len(states), size)
    is_shaped &= all(own[name].shape == shape for name, shape in shapes.items())
    if not is_shaped or np.any(states < codes.T):
        raise InputError("The interview's rows do not match its model. Restore it from a copy.")
    return Rows(codes, states=states, families=model.tree.families, measured=measured, **own)
