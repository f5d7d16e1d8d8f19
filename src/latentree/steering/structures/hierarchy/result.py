"""The one tree that stands for a committee."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from latentree.arrays import Floats, Ints
from latentree.errors import InputError
from latentree.steering.protocol import Answer, Arrays, Atom, Result
from latentree.steering.structures.hierarchy.build import honour
from latentree.steering.structures.hierarchy.space import Space, linked
from latentree.steering.structures.hierarchy.trees import (
    AVERAGE,
    WARD,
    Singles,
    add_clade_sizes,
    by_height,
    children,
    layout,
    odd_places,
    ward_heights,
)

CUTS = (2, 4, 8, 16)
PROBES = 64  # random triplets behind each landmark's confidence


def triplets_of(answers: Sequence[Answer]) -> Ints:
    """[answer, 3]: the pair in order, and then the odd one."""
    atoms = np.array([atom for atom, _ in answers], np.int64).reshape(-1, 3)
    odd = np.array([answer for _, answer in answers], np.int64)[:, None]
    return np.hstack([np.sort(atoms[atoms != odd].reshape(-1, 2), axis=1), odd])


def _verdicts(triplets: Ints) -> tuple[Ints, Ints]:
    """Each atom's commonest answer, the latest on a tie, and how often the atom was told."""
    rows = list(map(tuple, triplets.tolist()))
    counts = Counter(rows)
    standing = {frozenset(row): row for row in sorted(rows, key=counts.__getitem__)}
    told = Counter(map(frozenset, rows))
    return np.array([*standing.values()], np.int64).reshape(-1, 3), np.array(
        [told[atom] for atom in standing], np.int64
    )


def _hang(tree: Ints, hosts: Ints, apart: Singles) -> Ints:
    """The tree with a new leaf for each host given, after the old ones. The nearest joins first."""
    leaves, count = (len(tree) + 1) // 2, len(hosts)
    order = np.lexsort((apart, hosts))
    hosts, joints = hosts[order], leaves + count + np.arange(count)
    first, last = np.diff(hosts, prepend=-1) > 0, np.diff(hosts, append=leaves) > 0
    old = tree + 2 * count
    grown = np.concatenate([old[:leaves], np.empty(count, np.int64), joints + 1, old[leaves:]])
    grown[leaves + order], grown[hosts[first]] = joints, joints[first]
    grown[joints[last]] = old[hosts[last]]
    return grown


class HierarchyResult(Result):
    """The members' consensus over the landmarks and the answered items, bent to fit the answers.

    Every other item hangs beside its nearest landmark.
    """

    def __init__(self, space: Space, committee: Arrays, told: Sequence[Answer]) -> None:
        self._space, self._committee, self._told = space, committee, told

    @cached_property
    def _weights(self) -> Singles:
        logs = self._committee["logs"]
        # With no answers the posterior mean is that of the prior, where all columns are equal.
        return self._space.weights(logs.mean(axis=0) * bool(self._told))

    def _consensus(self) -> Ints:
        """Average linkage on the size of two landmarks' smallest clade, over the members."""
        if self._space.n_columns and not self._told:
            return self._space.guide(np.zeros(self._space.n_columns), WARD)
        totals = np.zeros((len(self._space.marks),) * 2, np.float32)
        for tree in self._committee["trees"]:
            add_clade_sizes(tree, *layout(tree), totals)
        return linked(totals + totals.T, AVERAGE)

    @cached_property
    def _core(self) -> tuple[Ints, Ints]:
        """A tree, and each item's leaf in it, or -1."""
        space = self._space
        triplets, told = _verdicts(triplets_of(self._told))
        others = np.setdiff1d(triplets, space.marks)
        leaf = space.leaf.copy()
        leaf[others] = len(space.marks) + np.arange(len(others))
        guide = _hang(self._consensus(), *space.hosts(others, self._weights))
        rows = leaf[triplets]
        support = (odd_places(guide[None], rows)[0] == 2).astype(float)
        marked = rows.max(axis=1, initial=0) < len(space.marks)
        support[marked] += (odd_places(self._committee["trees"], rows[marked]) == 2).mean(axis=0)
        # Where answers conflict, the one told more often wins, then the likelier, then the later.
        return honour(guide, rows[np.lexsort((support, told))[::-1]]), leaf

    def _hosts(self, items: Ints) -> tuple[Ints, Singles]:
        hosts, apart = self._core[1][items], np.full(len(items), -1, np.float32)
        others = hosts < 0
        hosts[others], apart[others] = self._space.hosts(items[others], self._weights)
        return hosts, apart

    def answers(self, atoms: Sequence[Atom]) -> list[Any]:
        triplets = np.sort(np.array(atoms, np.int64).reshape(-1, 3), axis=1)[:, ::-1]
        items, rows = np.unique(triplets, return_inverse=True)
        hosts, apart = self._hosts(items)
        hosts, apart = hosts[rows].reshape(-1, 3), apart[rows].reshape(-1, 3)
        odd = odd_places(self._core[0][None], hosts)[0]
        odd = np.where(np.ptp(hosts, axis=1) == 0, apart.argmax(axis=1), odd)
        return list(triplets[np.arange(len(odd)), odd].tolist())

    @cached_property
    def _whole(self) -> tuple[Ints, Floats]:
        """The tree whose leaves are all the items, numbered by height, and those heights."""
        core, leaf = self._core
        count, others = len(leaf), np.flatnonzero(leaf < 0)
        tree = _hang(core, *self._hosts(others))
        leaf = leaf.copy()
        leaf[others] = np.arange(count - len(others), count)
        tree[:count] = tree[leaf]
        sizes, _ = layout(tree)
        heights = sizes - 1.0
        if self._space.n_columns:
            points = self._space.points * np.sqrt(self._weights)
            heights = ward_heights(children(tree), sizes, points)
        return by_height(tree, heights), np.sort(heights)

    @property
    def linkage(self) -> Floats:
        """[merge, 4], as `scipy.cluster.hierarchy.linkage` gives it."""
        tree, heights = self._whole
        count = len(self._space.leaf)
        return np.column_stack([children(tree), heights[count:], layout(tree)[0][count:]])

    @property
    def confidence(self) -> Floats:
        """For each item, how far above chance the members agree with this tree on its triplets."""
        return self._confidence.copy()

    @cached_property
    def _confidence(self) -> Floats:
        marks = self._space.marks
        if len(marks) < 3:
            return np.ones(len(marks))
        rng, leaves = np.random.default_rng(0), np.repeat(np.arange(len(marks)), PROBES)
        one, other = rng.integers(1, [[len(marks)], [len(marks) - 1]], (2, len(leaves)))
        rows = np.column_stack([0 * one, one, other + (other >= one)]) + leaves[:, None]
        rows %= len(marks)
        agreed = odd_places(self._committee["trees"], rows) == odd_places(self._core[0][None], rows)
        shares = agreed.mean(axis=0).reshape(-1, PROBES).mean(axis=1)
        hosts, _ = self._space.hosts(np.arange(len(self._space.leaf)), self._weights)
        confidence: Floats = (1.5 * shares - 0.5).clip(0, 1)[hosts]
        if not self._space.n_columns:
            confidence[self._space.leaf < 0] = 0
        return confidence

    def table(self, new_rows: Any = None) -> pd.DataFrame:
        """Each item's place in the dendrogram, its group at a few cuts, and its confidence."""
        if new_rows is not None:
            raise InputError(
                "A hierarchy cannot be applied to new rows. Add them to the table and start again, "
                "with the answers so far told up front."
            )
        tree, _ = self._whole
        count, (_, starts) = len(self._space.leaf), layout(tree)
        borders = starts[children(tree)[::-1, 1]]  # where each merge divides the leaves, top first
        order = starts[:count]
        cuts = {
            f"groups_{groups}": 1 + np.searchsorted(np.sort(borders[: groups - 1]), order, "right")
            for groups in CUTS
            if groups <= count
        }
        return pd.DataFrame({"order": order} | cuts | {"confidence": self.confidence})
