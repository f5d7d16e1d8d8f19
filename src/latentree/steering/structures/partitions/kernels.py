"""Compiled local searches for labels that keep the constraints between items."""

import numpy as np

from latentree.arrays import Floats1, Floats2, Ints1
from latentree.runtime.jit import kernel


@kernel
def sweep_until_still(
    scores: Floats2, labels: Ints1, starts: Ints1, others: Ints1, couplings: Floats1, order: Ints1
) -> None:
    """Move one node at a time to its best group, until none moves. A label of -1 is unassigned."""
    for _ in range(50):
        still = True
        for i in order:
            local = scores[i].copy()
            for edge in range(starts[i], starts[i + 1]):
                if others[edge] != i and labels[others[edge]] >= 0:
                    local[labels[others[edge]]] += couplings[edge]
            for c in range(len(local)):
                if labels[i] < 0 or local[c] > local[labels[i]] + 1e-9:
                    labels[i], still = c, False
        if still:
            return


@kernel
def min_conflicts(
    labels: Ints1, colours: int, starts: Ints1, others: Ints1, draws: Floats1, cost: float
) -> bool:
    """Colour a graph by recolouring nodes that conflict, with noise. Says whether it succeeded."""
    step, i, calm = 0, 0, 0
    while calm < len(labels) and step < len(draws):
        conflicts = np.zeros(colours)
        for edge in range(starts[i], starts[i + 1]):
            conflicts[labels[others[edge]]] += 1
        calm += 1
        if conflicts[labels[i]]:
            for c in range(colours):  # now the cumulative weight of each colour
                weight = np.exp(-cost * min(conflicts[c], 100))
                conflicts[c] = weight + (conflicts[c - 1] if c else 0)
            labels[i] = 0
            while conflicts[labels[i]] < draws[step] * conflicts[-1]:
                labels[i] += 1
            step, calm = step + 1, 0
        i = (i + 1) % len(labels)
    return calm == len(labels)
