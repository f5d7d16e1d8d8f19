"""The tree that follows a guide as far as triplets allow: BUILD, of Aho and others (1981)."""

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Ints, Ints1, Ints2
from latentree.runtime.jit import inlined, kernel
from latentree.steering.structures.hierarchy.trees import children, layout, outgroups

MAX_SPLITS_TRIED = 8  # of the guide's splits, before any split that the triplets allow will do


def build_tree(guide: Ints, triplets: Ints) -> Ints:
    """A tree in which all the triplets hold, if there is one. If not, later ones give way."""
    if (outgroups(guide[None], triplets) == 2).all():
        return guide
    leaves = (len(guide) + 1) // 2
    _, starts = layout(guide)
    order, gaps = np.argsort(starts[:leaves]), np.zeros(leaves, np.int64)
    gaps[starts[children(guide)[:, 1]]] = np.arange(leaves, len(guide))
    tree, dropped = _build(order.copy(), gaps.copy(), triplets)
    # A conflict bends the splits above the one where it comes to light, so start again without it.
    return _build(order, gaps, triplets[~dropped])[0] if dropped.any() else tree


@inlined
def _find(roots: Ints, leaf: int) -> int:
    while roots[leaf] != leaf:
        roots[leaf] = roots[roots[leaf]]
        leaf = roots[leaf]
    return leaf


@inlined
def _join_pairs(
    own: Ints, rows: Ints, triplets: Ints, roots: Ints, dropped: NDArray[np.bool_]
) -> None:
    """Union-find on each triplet's pair, unless that would leave no way to split these leaves."""
    for leaf in own:
        roots[leaf] = leaf
    parts = len(own)
    for row in rows:
        one, other = _find(roots, triplets[row, 0]), _find(roots, triplets[row, 1])
        if one != other and parts == 2:
            dropped[row] = True
        elif one != other:
            roots[one], parts = other, parts - 1
    for leaf in own:
        roots[leaf] = _find(roots, leaf)


@inlined
def _split(own: Ints, gaps: Ints, rows: Ints, triplets: Ints, roots: Ints, lean: Ints) -> None:
    """Send each component to the side where the guide has most of it: left if its `lean` > 0."""
    for _ in range(min(MAX_SPLITS_TRIED, len(own) - 1)):
        widest, left = 1, 0
        for place in range(len(own)):
            lean[own[place]] = 0
            if place and gaps[place] > gaps[widest]:
                widest = place
        for place in range(len(own)):
            lean[roots[own[place]]] += 2 if place < widest else -2
        for row in rows:  # an even split goes away from the odd one, which settles the triplet
            if not lean[roots[triplets[row, 0]]]:
                lean[roots[triplets[row, 0]]] = -1 if lean[roots[triplets[row, 2]]] > 0 else 1
        for leaf in own:
            left += lean[roots[leaf]] > 0
        if 0 < left < len(own):
            return
        gaps[widest] = 0
    for leaf in own:
        lean[roots[leaf]] = roots[leaf] == roots[own[0]]


@kernel
def _build(order: Ints1, gaps: Ints1, triplets: Ints2) -> tuple[Ints, NDArray[np.bool_]]:
    """The guide is its leaves in order, and the node where each meets the one before it."""
    leaves = len(order)
    tree, made = np.empty(2 * leaves - 1, np.int64), 2 * leaves - 2
    rows, dropped = np.arange(len(triplets)), np.zeros(len(triplets), np.bool_)
    roots, lean = np.empty(leaves, np.int64), np.empty(leaves, np.int64)
    held = np.empty((2, max(leaves, len(triplets))), np.int64)
    tree[made] = made
    tasks = [(0, leaves, 0, len(rows), made)]
    while tasks:
        start, end, first, last, parent = tasks.pop()
        if end - start == 1:
            tree[order[start]] = parent
            continue
        node, made = made, made - 1
        tree[node] = parent
        _join_pairs(order[start:end], rows[first:last], triplets, roots, dropped)
        _split(order[start:end], gaps[start:end], rows[first:last], triplets, roots, lean)
        middle, right, left_gap, right_gap = start, 0, 0, 0
        for place in range(start, end):
            leaf = order[place]
            left_gap, right_gap = max(left_gap, gaps[place]), max(right_gap, gaps[place])
            if lean[roots[leaf]] > 0:
                order[middle], gaps[middle], middle, left_gap = leaf, left_gap, middle + 1, 0
            else:
                held[0, right], held[1, right], right, right_gap = leaf, right_gap, right + 1, 0
        for place in range(right):
            order[middle + place], gaps[middle + place] = held[0, place], held[1, place]
        between, right = first, 0
        for place in range(first, last):
            row = rows[place]
            side = lean[roots[triplets[row, 0]]] > 0
            if dropped[row] or side != (lean[roots[triplets[row, 2]]] > 0):
                continue
            if side:
                rows[between], between = row, between + 1
            else:
                held[0, right], right = row, right + 1
        for place in range(right):
            rows[between + place] = held[0, place]
        tasks.append((start, middle, first, between, node))
        tasks.append((middle, end, between, between + right, node))
    return tree, dropped
