"""Subtree prune and regraft, as Gibbs steps over all trees. `trees.py` describes the arrays."""

import numpy as np

from latentree.arrays import Floats, Floats1, Floats2, Ints, Ints1, Ints2
from latentree.runtime.jit import inlined, kernel

NEGLIGIBLE = 16.0  # a term this far below the largest, in logs, is left out of a sum


@inlined
def _sample_index(logs: Floats, uniform: float) -> int:
    """A draw in proportion to exp(logs). Spoils `logs`."""
    top, total = -np.inf, 0.0
    for i in range(len(logs)):
        top = max(top, logs[i])
    for i in range(len(logs)):
        if logs[i] > top - NEGLIGIBLE:
            total += np.exp(logs[i] - top)
        logs[i] = total
    chosen = 0
    while logs[chosen] <= uniform * total and chosen < len(logs) - 1:
        chosen += 1
    return chosen


@kernel
def regraft(
    tree: Ints1, triplets: Ints2, mistakes: int, weights: Floats1, uniforms: Floats2
) -> Ints:
    """Gibbs steps that each prune a random subtree and regraft it anywhere, one for two uniforms.

    They keep the distribution where a tree's log weight is `weights[its mistakes]`.
    """
    nodes = len(tree)
    leaves, tree, spare = (nodes + 1) // 2, tree.copy(), tree.copy()
    inside, bonus = np.zeros(nodes, np.bool_), np.zeros(nodes, np.int64)
    logs, number = np.empty(nodes), np.empty(nodes, np.int64)
    for step in range(len(uniforms)):
        moved = int(uniforms[step, 0] * (nodes - 1))
        joint, sibling = tree[moved], 0
        for node in range(nodes - 1, -1, -1):
            inside[node] = node == moved or (node < moved and inside[tree[node]])
            bonus[node] = 0
            if tree[node] == joint and node != moved and node != joint:
                sibling = node
        tree[sibling] = sibling if joint == nodes - 1 else tree[joint]
        for row in range(len(triplets)):
            a, b, c = triplets[row, 0], triplets[row, 1], triplets[row, 2]
            if int(inside[a]) + int(inside[b]) + int(inside[c]) != 1:
                continue
            one, other = b if inside[a] else a, b if inside[c] else c
            if one == other:
                continue
            while tree[one] != tree[other]:
                if tree[one] < tree[other]:
                    one = tree[one]
                else:
                    other = tree[other]
            if inside[c]:
                bonus[one] -= 1
                bonus[other] -= 1
            else:
                bonus[one] += 1
        for node in range(nodes - 1, -1, -1):
            if tree[node] != node:
                bonus[node] += bonus[tree[node]]
        mistakes += bonus[sibling]
        for node in range(nodes):
            free = not inside[node] and node != joint
            logs[node] = weights[mistakes - bonus[node]] if free else -np.inf
        target = _sample_index(logs, uniforms[step, 1])
        mistakes -= bonus[target]
        tree[joint] = joint if tree[target] == target else tree[target]
        tree[target] = joint
        # Number the nodes afresh, each as soon as both of its children are.
        for node in range(nodes):
            bonus[node] = 0
        made = leaves
        for leaf in range(leaves):
            number[leaf], node = leaf, tree[leaf]
            bonus[node] += 1
            while bonus[node] == 2:
                number[node], made, node = made, made + 1, tree[node]
                bonus[node] += 1
        for node in range(nodes):
            spare[number[node]] = number[tree[node]]
        tree, spare = spare, tree
    return tree
