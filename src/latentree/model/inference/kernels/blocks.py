"""Blocks of parameters: all that the optimiser knows of a family of distributions.

A block is one node's distribution given its parent. `theta` holds the blocks' mean parameters one
after another, as the E step reads them, and `counts` their expected sufficient statistics. The
optimiser moves `x`, which has no constraints. A block has the same places in all three, so a family
with fewer coordinates than parameters gives the spare ones a gradient and a scale of zero.

A free table writes each probability as (x^2 + FLOOR) / sum, which makes an optimum on the boundary
an ordinary one.
"""

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.model.inference.kernels.layout import FLOOR
from latentree.model.inference.kernels.simd import at
from latentree.runtime.jit import inner

# Fields of a block. Its [own state, parent state] table lies from START up to END.
FAMILY, START, END, PARENT_STATES = range(4)
# Families.
FREE_TABLE = 0
# Rows of a point: the position, and what one E step tells about it.
X, THETA, COUNTS, GRADIENT, SCALE, POINT = range(6)


@inner
def expand(blocks: Ints, point: Floats) -> None:
    """Write the point's `theta` from its `x`."""
    x, theta = point[X], point[THETA]
    for number in range(len(blocks)):
        block = blocks[number]
        if block[FAMILY] == FREE_TABLE:
            end, stride = block[END], block[PARENT_STATES]
            for first in range(block[START], block[START] + stride):
                norm = 0.0
                for i in range(first, end, stride):
                    norm += at(x, i) * at(x, i) + FLOOR
                for i in range(first, end, stride):
                    theta[np.uint64(i)] = (at(x, i) * at(x, i) + FLOOR) / norm


@inner
def pull_back(blocks: Ints, point: Floats) -> None:
    """From the point's counts, write the log-likelihood's gradient in `x`, and a diagonal scale.

    The gradient times the scale is about an EM step, and for a free table it is exactly that.
    """
    x, theta, counts = point[X], point[THETA], point[COUNTS]
    gradient, scale = point[GRADIENT], point[SCALE]
    for number in range(len(blocks)):
        block = blocks[number]
        if block[FAMILY] == FREE_TABLE:
            end, stride = block[END], block[PARENT_STATES]
            for first in range(block[START], block[START] + stride):
                norm = mass = 0.0
                for i in range(first, end, stride):
                    norm += at(x, i) * at(x, i) + FLOOR
                    mass += at(counts, i)
                for i in range(first, end, stride):
                    ratio = at(counts, i) / at(theta, i)
                    gradient[np.uint64(i)] = at(x, i) * (ratio - mass) * (2 / norm)
                    scale[np.uint64(i)] = norm / (2 * (mass + np.sqrt(ratio * mass)) + 1e-30)


@inner
def m_step(blocks: Ints, counts: Floats, x: Floats) -> None:
    """Write the `x` that fits these statistics best. Mean parameters serve as statistics too."""
    for number in range(len(blocks)):
        block = blocks[number]
        if block[FAMILY] == FREE_TABLE:
            end, stride = block[END], block[PARENT_STATES]
            for first in range(block[START], block[START] + stride):
                mass = 1e-300  # a row with no counts becomes uniform
                for i in range(first, end, stride):
                    mass += at(counts, i)
                for i in range(first, end, stride):
                    x[np.uint64(i)] = np.sqrt(max(at(counts, i) / mass, FLOOR))
