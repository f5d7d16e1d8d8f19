"""Which of a latent's states to split, and which way.

Two equal halves of a state are a saddle of the likelihood. Its curvature there is the dependence
that the state leaves between each two neighbours, so the steepest way out is the leading
eigenvector of those residuals.
"""

import numpy as np

from latentree.arrays import Floats, Floats2, Floats3, Ints1
from latentree.model.inference.kernels.rowwise import margins
from latentree.runtime.jit import kernel


@kernel
def add_residuals(
    counts: Floats3, starts: Ints1, gap: int, down: int, across: int, out: Floats3
) -> None:
    """Write [a, b, y] counts less those of independence given y, from `out[down, across]` on.

    The b of several nodes begin at `starts`, and each ends with a `gap` that is left out.
    """
    own, _, states = counts.shape
    left, right = np.empty(own, np.float64), np.empty(counts.shape[1], np.float64)
    for place in range(starts.size - 1):
        begin, end = starts[place], starts[place + 1] - gap
        for y in range(states):
            mass = margins(counts, begin, end, y, left, right) + 1e-100
            for a in range(own):
                for b in range(begin, end):
                    residual = counts[a, b, y] - left[a] * right[b] / mass
                    out[y, down + a, across + b - begin] = residual
                    out[y, across + b - begin, down + a] = residual
        across += end - begin


@kernel
def power_iteration(matrices: Floats3, scales: Floats2, vectors: Floats2, steps: int) -> Floats:
    """The largest eigenvalue of each symmetric matrix, once its rows and columns are scaled.

    `vectors` are the starts, and become the eigenvectors.
    """
    count, size = vectors.shape
    values, image = np.empty(count, np.float64), np.empty(size, np.float64)
    scaled = np.empty(size, np.float64)
    for y in range(count):
        for _ in range(steps):
            norm = 1e-300
            for i in range(size):
                norm += vectors[y, i] * vectors[y, i]
            for i in range(size):
                vectors[y, i] /= np.sqrt(norm)
                scaled[i] = vectors[y, i] * scales[y, i]
            values[y] = length = 0.0
            for i in range(size):
                own = 0.0
                for j in range(size):
                    own += matrices[y, i, j] * scaled[j]
                image[i] = own * scales[y, i]
                values[y] += image[i] * vectors[y, i]
                length += image[i] * image[i]
            # Without a shift, a negative eigenvalue that is as large would never fade.
            for i in range(size):
                vectors[y, i] = image[i] / np.sqrt(length + 1e-300) + vectors[y, i]
        for i in range(size):
            vectors[y, i] /= 2
    return values
