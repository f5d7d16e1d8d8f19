import numpy as np
import pandas as pd

from latentree.data.codebook.rules import Rules, learn_columns
from latentree.data.coding import encode


def learn(values, name="x", **rules):
    """The column learned for these values, or None if it was left out."""
    frame = pd.DataFrame({name: values})
    frame = frame.assign(a=frame.index % 2, b=frame.index % 3)
    columns, codes = learn_columns(frame, np.ones(len(frame)), Rules(**rules))
    np.testing.assert_array_equal(encode(frame, columns), codes)
    return columns[0] if columns[0].name == name else None
