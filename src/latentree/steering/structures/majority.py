"""Which answer stands, where one atom was answered more than once."""

import numpy as np

from latentree.arrays import Ints


def majority(atoms: Ints, answers: Ints) -> Ints:
    """For each atom, numbered from 0, the position of its commonest answer: the latest on a tie."""
    pairs = atoms * (answers.max(initial=0) + 1) + answers
    _, pair, counts = np.unique(pairs, return_inverse=True, return_counts=True)
    standing: Ints = np.lexsort((counts[pair], atoms))[np.bincount(atoms).cumsum() - 1]
    return standing
