"""Segments that merge a latent's states have no column of their own."""

import numpy as np
import pytest

import latentree as lt
from latentree.estimators import estimator_of, model_of
from latentree.steering.structures.segmentation.model import Definition, with_segments

pytestmark = pytest.mark.usefixtures("quietly")


def test_they_change_no_query_or_standard_error_of_another_latent(survey):
    fitted = model_of(lt.LatentClasses(3, n_starts=3).fit(survey))
    merged = with_segments(fitted, Definition((6,), np.array([0, 1, 1])), ["v", "w"])
    both = list(map(estimator_of, (merged, fitted)))
    np.testing.assert_allclose(*(own.query("a", {"class": 2}) for own in both), atol=1e-6)
    errors = (lt.Analysis(own, survey).sizes("class")["se"] for own in both)
    np.testing.assert_allclose(*errors, rtol=1e-3)
