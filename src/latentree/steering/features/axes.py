"""Principal axes, for tables too wide to give each feature a weight of its own."""

from latentree.arrays import Floats
from latentree.steering.features.neighbours import landmarks

SAMPLE = 5_000


def principal_axes(matrix: Floats, count: int) -> Floats:
    """[feature, axis], from a sample of the rows."""
    from sklearn.utils.extmath import randomized_svd

    sample = matrix[landmarks(len(matrix), SAMPLE)]
    axes: Floats = randomized_svd(sample - sample.mean(axis=0), count, random_state=0)[2].T.copy()
    return axes
