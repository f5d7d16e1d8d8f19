"""Which columns tell most of a latent, allowing for how many rows answer them."""

from weakref import WeakKeyDictionary

import numpy as np

from latentree.arrays import Floats
from latentree.model.information import edge_information
from latentree.model.model import Model

_EMPHASES = WeakKeyDictionary[Model, Floats]()  # each latent asks for them


def emphasis(model: Model) -> Floats:
    """By column, what its bits count for: less than all where most rows leave it blank."""
    if not (model.record and model.record.answered):
        return np.ones(len(model.columns))
    if model not in _EMPHASES:
        _EMPHASES[model] = np.minimum(2 * np.array(model.record.answered) / model.record.rows, 1)
    return _EMPHASES[model]


def most_telling_first(model: Model, latent: int) -> list[int]:
    """A latent's own columns."""
    tree, weights = model.tree, emphasis(model)
    own = [node for node in tree.children[latent] if node < tree.columns]
    return sorted(own, key=lambda n: -round(edge_information(tree, n) * float(weights[n]), 6))
