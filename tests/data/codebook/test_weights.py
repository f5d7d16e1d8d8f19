import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from latentree.data.codebook.weights import infer_weight_kind


@given(st.lists(st.sampled_from([0, 1, 1, 9, 10, 11, 12, 40]), min_size=1), st.integers(1, 4))
def test_small_counts_are_those_with_a_small_median(numbers, parts):
    weights = np.array([*numbers, 9], float)
    positive = weights[weights > 0]
    small = positive.min() == 1 and np.median(positive) <= 10
    kind = infer_weight_kind(np.array_split(weights, parts), lambda: pd.DataFrame({"a": [1, 1]}))
    assert kind == ("frequency" if small else None)
