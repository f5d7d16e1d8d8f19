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
from latentree.model.inference.kernels.layout import END, FAMILY, FLOOR, FREE_TABLE, START, STRIDE
from latentree.model.inference.kernels.simd import at
from latentree.runtime.jit import inlined, inner

# Rows of a point: the position, and what one E step tells about it.
X, THETA, COUNTS, GRADIENT, SCALE, POINT = range(6)


# The loops use `while`, since a `range` with a stride costs an integer division for each few cells.
@inlined
def _sum(values: Floats, i: int, end: int, stride: int) -> float:
    result = 0.0
    while i < end:
        result, i = result + at(values, i), i + stride
    return result


@inlined
def _norm(x: Floats, i: int, end: int, stride: int) -> float:
    result = 0.0
    while i < end:
        result, i = result + at(x, i) * at(x, i) + FLOOR, i + stride
    return result


@inner
def expand(blocks: Ints, point: Floats) -> None:
    """Write the point's `theta` from its `x`."""
    x, theta = point[X], point[THETA]
    for number in range(len(blocks)):
        block = blocks[number]
        if block[FAMILY] == FREE_TABLE:
            end, stride = block[END], block[STRIDE]
            for first in range(block[START], block[START] + stride):
                norm, i = _norm(x, first, end, stride), first
                while i < end:
                    theta[np.uint64(i)] = (at(x, i) * at(x, i) + FLOOR) / norm
                    i += stride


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
            end, stride = block[END], block[STRIDE]
            for first in range(block[START], block[START] + stride):
                norm, mass = _norm(x, first, end, stride), _sum(counts, first, end, stride)
                i = first
                while i < end:
                    ratio = at(counts, i) / at(theta, i)
                    gradient[np.uint64(i)] = at(x, i) * (ratio - mass) * (2 / norm)
                    scale[np.uint64(i)] = norm / (2 * (mass + np.sqrt(ratio * mass)) + 1e-30)
                    i += stride


@inner
def m_step(blocks: Ints, counts: Floats, x: Floats) -> None:
    """Write the `x` that fits these statistics best. Mean parameters serve as statistics too."""
    for number in range(len(blocks)):
        block = blocks[number]
        if block[FAMILY] == FREE_TABLE:
            end, stride = block[END], block[STRIDE]
            for first in range(block[START], block[START] + stride):
                mass, i = _sum(counts, first, end, stride) + 1e-300, first
                while i < end:
                    x[np.uint64(i)] = np.sqrt(max(at(counts, i) / mass, FLOOR))
                    i += stride
