"""Compiled counts over the members' labels."""

import numpy as np

from latentree.arrays import Bytes2, Floats, Floats3
from latentree.runtime.jit import kernel


@kernel
def hamming_distances(labels: Bytes2) -> Floats:
    """For labels [item, member], the share of members that part each pair, as SciPy's `pdist`."""
    items, members = labels.shape
    apart, at = np.empty(items * (items - 1) // 2), 0
    for i in range(items):
        for j in range(i + 1, items):
            count = np.int32(0)
            for m in range(members):
                count = np.int32(count + np.int32(labels[i, m] != labels[j, m]))
            apart[at] = count / members
            at += 1
    return apart


@kernel
def tally(labels: Bytes2, matching: Floats3) -> Floats:
    shares = np.zeros((labels.shape[1], matching.shape[2]))
    for m in range(len(labels)):
        for i in range(labels.shape[1]):
            for c in range(matching.shape[2]):
                shares[i, c] += matching[m, labels[m, i], c]
    return shares
