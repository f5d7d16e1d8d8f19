"""How well a merging of a site's cells explains the answers, and Metropolis walks among mergings.

A merging gives each cell a segment, numbered in order of first appearance. `cells` is [cell, row].
`rates` holds the error rates that the person may have, and beneath them their prior.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Floats2, Floats3, Ints1, Ints2, Singles2
from latentree.runtime.jit import allocating, inner, kernel

Mergings = NDArray[np.int16]
Mergings1 = Annotated[Mergings, 1]
Mergings2 = Annotated[Mergings, 2]


@kernel
def filter_answers(
    merging: Mergings1, cells: Singles2, pairs: Ints2, rates: Floats2, rows: Floats2
) -> float:
    """The answers' log-likelihood. Leaves in `rows` [segment, row] where they put each row.

    By assumed density filtering: each answer updates the beliefs about its two rows, so that a row
    which the model misplaces is paid for once, however often it is asked about.
    """
    segments = 0
    for c in range(len(cells)):
        if merging[c] == segments:
            for i in range(cells.shape[1]):
                rows[segments, i] = 0.0
            segments += 1
        for i in range(cells.shape[1]):
            rows[merging[c], i] += cells[c, i]
    chances, total, product = rates[1].copy(), 0.0, 1.0
    for answer in range(len(pairs)):
        i, j, yes = pairs[answer, 0], pairs[answer, 1], pairs[answer, 2]
        same, error = 0.0, 0.0
        for k in range(segments):
            same += rows[k, i] * rows[k, j]
        right = min(max(same if yes else 1 - same, 0.0), 1.0)
        for r in range(len(chances)):
            error += chances[r] * rates[0, r]
        chance = error + (1 - 2 * error) * right
        inverse = 1 / chance
        for r in range(len(chances)):
            chances[r] = (
                chances[r] * (rates[0, r] + (1 - 2 * rates[0, r]) * right) * inverse + 1e-30
            )
        apart, together = (error, 1 - error) if yes else (1 - error, error)
        first, second = 0.0, 0.0
        for k in range(segments):
            a, b = rows[k, i], rows[k, j]
            rows[k, i] = a * (apart * max(1 - b, 0.0) + together * b) + 1e-60
            rows[k, j] = b * (apart * max(1 - a, 0.0) + together * a) + 1e-60
            first, second = first + rows[k, i], second + rows[k, j]
        first, second = 1 / first, 1 / second
        for k in range(segments):
            rows[k, i] *= first
            rows[k, j] *= second
        product *= chance
        if product < 1e-200:
            total, product = total + np.log(product), 1.0
    return float(total + np.log(product))


@allocating
def renumber(merging: Mergings, size: int) -> int:
    """Number the segments in order of first appearance, and count them."""
    numbers, segments = np.full(len(merging) + 1, -1), 0
    for c in range(size):
        if numbers[merging[c]] < 0:
            numbers[merging[c]], segments = segments, segments + 1
        merging[c] = numbers[merging[c]]
    return segments


@inner
def propose_merging(merging: Mergings, size: int, segments: int, draws: Floats) -> None:
    """Join two segments, or move a cell or two to another segment or a new one."""
    cell, other = int(draws[1] * size), int(draws[2] * size)
    if draws[0] < 0.15:
        old, new = merging[cell], merging[other]
        for c in range(size):
            if merging[c] == old:
                merging[c] = new
        return
    new = (merging[cell] + 1 + int(draws[3] * segments)) % (segments + 1)
    merging[cell] = new
    if draws[0] < 0.3:
        merging[other] = new


@kernel
def metropolis_walks(
    sites: Ints1,
    mergings: Mergings2,
    starts: Ints1,
    cells: Singles2,
    pairs: Ints2,
    rates: Floats2,
    log_prior: Floats2,
    draws: Floats3,
) -> tuple[Mergings, Floats]:
    """A walk from each member. Returns all that it tried, with scores.

    `log_prior` is [cells, segments], and `draws` is [member, step, 5]. Step 0 is the member itself.
    """
    members, steps = draws.shape[:2]
    tried = np.zeros((members, steps, mergings.shape[1]), np.int16)
    scores, rows = np.empty((members, steps)), np.empty((mergings.shape[1], cells.shape[1]))
    for m in range(members):
        own, at, segments = cells[starts[sites[m]] : starts[sites[m] + 1]], 0, 0
        for step in range(steps):
            merging = tried[m, step]
            for c in range(len(own)):
                merging[c] = tried[m, at, c] if step else mergings[m, c]
            if step:
                propose_merging(merging, len(own), segments, draws[m, step])
            count = renumber(merging, len(own))
            scores[m, step] = log_prior[len(own), count]
            if scores[m, step] > -np.inf:
                scores[m, step] += filter_answers(merging, own, pairs, rates, rows)
            if not step or scores[m, step] > scores[m, at] + np.log(draws[m, step, 4] + 1e-300):
                at, segments = step, count
    return tried, scores
