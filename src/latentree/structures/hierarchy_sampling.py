"""Compiled draws of trees given triplets. `hierarchy_trees` describes both."""

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.tree.kernels.jit import inlined, kernel

NEGLIGIBLE = 16.0  # a term this far below the largest, in logs, is left out of a sum


@inlined
def _pick(logs: Floats, count: int, uniform: float) -> tuple[int, float]:
    """A draw in proportion to exp(logs[:count]), and the log of their sum. Spoils `logs`."""
    top, total = -np.inf, 0.0
    for i in range(count):
        top = max(top, logs[i])
    for i in range(count):
        if logs[i] > top - NEGLIGIBLE:
            total += np.exp(logs[i] - top)
        logs[i] = total
    chosen = 0
    while logs[chosen] <= uniform * total and chosen < count - 1:
        chosen += 1
    return chosen, top + np.log(total)


@kernel
def redraw_top(
    guide: Ints, count: int, triplets: Ints, gain: float, foreign: float, uniforms: Floats
) -> tuple[Ints, float, NDArray[np.bool_]]:
    """Cut the guide into `count` branches and draw a tree over them, with a uniform per subset.

    A tree's log weight is `gain` for each triplet that holds, plus `foreign` for each clade that
    the guide lacks. A triplet is decided at one split, so the sum over trees is a recursion on
    subsets. Returns the tree, the log of that sum, and the triplets counted in it: those that
    are not inside one branch.
    """
    nodes = len(guide)
    cut, sets = nodes - count + 1, 1 << count
    branch, roots = np.zeros(nodes, np.int64), np.zeros(sets, np.int64)
    masks, logs = np.zeros(nodes, np.int64), np.full(sets, foreign)
    found = 0
    for node in range(cut - 1, -1, -1):
        if guide[node] >= cut:
            branch[node], roots[1 << found], logs[1 << found] = found, node, 0.0
            masks[guide[node]] |= 1 << found
            found += 1
        else:
            branch[node] = branch[guide[node]]
    for node in range(cut, nodes):
        logs[masks[node]] = 0.0
        masks[guide[node]] |= masks[node]
    odd = np.zeros((sets, count))  # the gain from pairs in a set, by the branch of their odd one
    across = np.empty(len(triplets), np.bool_)
    for row in range(len(triplets)):
        pair = 1 << branch[triplets[row, 0]] | 1 << branch[triplets[row, 1]]
        odd[pair, branch[triplets[row, 2]]] += gain
        across[row] = pair != 1 << branch[triplets[row, 2]]
    for bit in range(count):
        for inside in range(sets):
            if inside >> bit & 1:
                for other in range(count):
                    odd[inside, other] += odd[inside ^ 1 << bit, other]
    # The same summed over sets of odd ones, as two tables of half the bits each.
    half = (count + 1) // 2
    low = (1 << half) - 1
    sums = np.zeros((sets, 2, low + 1))
    for inside in range(sets):
        for bit in range(count):
            part, step = bit // half, 1 << bit % half
            for rest in range(step):
                sums[inside, part, step + rest] = sums[inside, part, rest] + odd[inside, bit]
    terms, parts, splits = np.empty(sets), np.empty(sets, np.int64), np.zeros(sets, np.int64)
    for whole in range(3, sets):
        rest = whole & (whole - 1)
        if not rest:
            continue
        b, ways = rest, 0
        while b:
            a = whole ^ b
            terms[ways] = logs[a] + sums[a, 0, b & low] + sums[a, 1, b >> half]
            terms[ways] += logs[b] + sums[b, 0, a & low] + sums[b, 1, a >> half]
            parts[ways], b, ways = b, (b - 1) & rest, ways + 1
        chosen, total = _pick(terms, ways, uniforms[whole])
        splits[whole], logs[whole] = parts[chosen], logs[whole] + total
    tree, made = guide.copy(), nodes - 1
    masks[made] = sets - 1
    for node in range(nodes - 1, cut - 1, -1):
        for part in (splits[masks[node]], masks[node] ^ splits[masks[node]]):
            if part & (part - 1):
                made -= 1
                masks[made], tree[made] = part, node
            else:
                tree[roots[part]] = node
    return tree, logs[sets - 1], across


@kernel
def regraft(tree: Ints, triplets: Ints, mistakes: int, weights: Floats, uniforms: Floats) -> Ints:
    """Gibbs steps that each prune a random branch and graft it anywhere, one for two uniforms.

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
        target = _pick(logs, nodes, uniforms[step, 1])[0]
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
