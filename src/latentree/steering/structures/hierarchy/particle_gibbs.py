"""Particle Gibbs on the top splits of a guide tree, so that a few answers can move whole groups.

The prior replays the guide's splits from the root down. At each, by some chance, one of the two
new branches leaves the other, for any place in the tree so far. A path is the choice at each split.

A top is a row of clades in preorder, each a bit mask of the guide's last branches, with a row of
spans: the nodes in each clade.
"""

import numpy as np

from latentree.arrays import Floats1, Floats2, Ints, Ints1, Ints2
from latentree.runtime.jit import allocating, inlined, kernel

CLADES, SPANS = range(2)


@allocating
def _masks(guide: Ints, cut: int) -> tuple[Ints, Ints]:
    """The branches of each node, and the two children of each node from `cut` up."""
    masks, halves = np.zeros(len(guide), np.int64), np.full((len(guide) - cut, 2), -1)
    found = 0
    for node in range(len(guide) - 2, -1, -1):
        parent = guide[node]
        if parent < cut:
            masks[node] = masks[parent]
            continue
        halves[parent - cut, int(halves[parent - cut, 0] >= 0)] = node
        if node < cut:
            masks[node], found = 1 << found, found + 1
    for node in range(cut, len(guide)):
        masks[node] = masks[halves[node - cut, 0]] | masks[halves[node - cut, 1]]
    return masks, halves


@inlined
def _affected_triplets(branch: int, masks: Ints, triplets: Ints, affected: Ints) -> int:
    """List the triplets with one item in a branch: the other two, and whether it is the odd one."""
    count = 0
    for row in range(len(triplets)):
        a, b, c = masks[triplets[row, 0]], masks[triplets[row, 1]], masks[triplets[row, 2]]
        if int(a & branch > 0) + int(b & branch > 0) + int(c & branch > 0) == 1:
            affected[count, 0] = b if a & branch else a
            affected[count, 1] = b if c & branch else c
            affected[count, 2] = c & branch
            count += affected[count, 0] != affected[count, 1]
    return count


@inlined
def _count_right(tops: Ints, own: int, nodes: int, affected: Ints, count: int, right: Ints) -> None:
    """For each place, the triplets that hold with the branch above it, less some constant."""
    for place in range(nodes + 1):
        right[place] = 0
    for row in range(count):
        both, place = affected[row, 0] | affected[row, 1], 0
        while tops[own, SPANS, place] > 1:
            left = place + 1
            other = left + tops[own, SPANS, left]
            inside = tops[own, CLADES, left] & both
            if inside and inside != both:
                if affected[row, 2]:
                    start, end, change = left, place + tops[own, SPANS, place], -1
                else:
                    start = left if inside == affected[row, 0] else other
                    end, change = start + tops[own, SPANS, start], 1
                right[start] += change
                right[end] -= change
                break
            place = left if inside else other
    for place in range(1, nodes):
        right[place] += right[place - 1]


@inlined
def _graft(old: Ints, own: int, nodes: int, branch: int, target: int, new: Ints, to: int) -> None:
    for place in range(nodes):
        clade, span = old[own, CLADES, place] & ~branch, old[own, SPANS, place]
        if place <= target < place + span:
            new[to, CLADES, place], new[to, SPANS, place] = clade | branch, span + 2
        elif place < target:
            new[to, CLADES, place], new[to, SPANS, place] = clade, span
        if place >= target:
            new[to, CLADES, place + 2], new[to, SPANS, place + 2] = clade, span
    new[to, CLADES, target + 1], new[to, SPANS, target + 1] = branch, 1


@allocating
def _with_top(guide: Ints, masks: Ints, halves: Ints, top: Ints) -> Ints:
    tree, made = guide.copy(), len(guide)
    number = np.empty(top.shape[1], np.int64)
    for place in range(len(number)):
        if top[SPANS, place] > 1:
            made -= 1
            number[place] = made
            continue
        for node in halves.ravel():
            if masks[node] == top[CLADES, place]:
                number[place] = node
    for place in range(len(number)):
        if top[SPANS, place] > 1:
            tree[number[place + 1]] = number[place]
            tree[number[place + 1 + top[SPANS, place + 1]]] = number[place]
    return tree


@kernel
def sample_top(
    guide: Ints1, triplets: Ints2, gain: float, chances: Floats1, kept: Ints1, uniforms: Floats2
) -> tuple[Ints, Ints, float]:
    """Draw a top, with uniforms as [split, particle]. A path is as long as `chances`.

    Each triplet that holds adds `gain` to a tree's log weight. Returns the tree, its path, and
    the log of an unbiased estimate of the prior mean of the weight, over the guide's own.
    If a path is `kept`, one particle follows it, which makes the draw a Gibbs step: the
    conditional SMC of Andrieu, Doucet and Holenstein (2010).
    """
    splits, particles = uniforms.shape
    masks, halves = _masks(guide, len(guide) - splits)
    tops = np.ones((particles, 2, 2 * splits + 1), np.int64)
    tops[:, CLADES, 0] = masks[-1]
    paths = np.zeros((particles, len(chances)), np.int64)
    grown, longer = tops.copy(), paths.copy()
    affected = np.empty((len(triplets), 3), np.int64)
    right = np.empty(2 * splits + 2, np.int64)
    scores = np.empty((particles, 2, 2 * splits), np.int64)
    homes, sums = np.empty(particles, np.int64), np.empty(4 * splits * particles)
    odds, total = np.exp(-gain * np.arange(min(2 * len(triplets), 40 / gain) + 2)), 0.0
    for split in range(splits):
        nodes, whole, best = 2 * split + 1, masks[len(guide) - 1 - split], 0
        for own in range(particles):
            for place in range(nodes):
                if tops[own, CLADES, place] == whole:
                    homes[own] = place
        for half in range(2):
            count = _affected_triplets(
                masks[halves[splits - 1 - split, half]], masks, triplets, affected
            )
            for own in range(particles):
                _count_right(tops, own, nodes, affected, count, right)
                for place in range(nodes):
                    scores[own, half, place] = right[place] - right[homes[own]]
                    best = max(best, scores[own, half, place])
        running, away, stay = 0.0, chances[split] / (2 * nodes), (1 - chances[split]) / 2
        for own in range(particles):
            for half in range(2):
                for place in range(nodes):
                    behind = min(best - scores[own, half, place], len(odds) - 1)
                    running += odds[behind] * (away + stay * (place == homes[own]))
                    sums[(2 * own + half) * nodes + place] = running
        total += np.log(running / particles) + gain * best
        picks = np.searchsorted(sums[: 2 * nodes * particles - 1], uniforms[split] * running)
        if len(kept):
            picks[-1] = (particles - 1) * 2 * nodes + kept[split]
        for to in range(particles):
            own, choice = divmod(picks[to], 2 * nodes)
            branch = masks[halves[splits - 1 - split, choice // nodes]]
            _graft(tops, own, nodes, branch, choice % nodes, grown, to)
            for earlier in range(split):
                longer[to, earlier] = paths[own, earlier]
            longer[to, split] = choice
        tops, grown, paths, longer = grown, tops, longer, paths
    # All particles are equally good, and the first is never the kept one.
    return _with_top(guide, masks, halves, tops[0]), paths[0], total
