"""How a hierarchy's committee follows the answers.

With features, a member starts from a guide: a tree by one linkage method under weights of the
columns, with its top redrawn. With none, it is a chain over all trees. A committee holds:

    trees       [member, node]      over the landmarks; these vote
    guides      [member, node]      the trees before they are mended
    tastes      [member, column]    standard normal a priori; times `spread`, the log weights
    logs        [member, column]    those log weights
    spread, method, freedom, lapse      [member]
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.interview.posterior import ERROR_PRIOR, ERROR_RATES, log_weight_by_mistakes
from latentree.interview.protocol import Arrays
from latentree.structures.hierarchy_build import honour
from latentree.structures.hierarchy_sampling import redraw_top, regraft
from latentree.structures.hierarchy_space import WALK, Space
from latentree.structures.hierarchy_trees import by_height, odd_places

MEMBERS = 32
BRANCHES = 9  # at the top of a guide, which may be joined in any way
FOREIGN = np.log([0.01, 0.1, 1.0])  # the prior weight of each clade there that the guide lacks
METHOD_PRIOR = (0.45, 0.2, 0.05, 0.3)  # Ward, average, complete, walks
WIDEST_SPREAD = 4.0
# Work after one answer, in about microseconds. It is counted, not timed, so that it repeats.
GUIDE_WORK, CHAIN_WORK, MENDING_WORK = 22_000, 20_000, 5_000
MOST_WORTH = 60  # many answers at once get the work of at most this many
LOOSE = 6.0


class Taste(NamedTuple):
    """What makes a guide."""

    tastes: Floats
    spread: float
    method: int
    freedom: int  # in FOREIGN

    @property
    def logs(self) -> Floats:
        # Walks are taken with all columns equal, so their weights serve only to vary the guide.
        return self.tastes * self.spread * (0.15 if self.method == WALK else 1)


@cache
def _prior_total(branches: int, freedom: int) -> float:
    """The log of the summed weights of all tops, so that no freedom is favoured for having more.

    It is exact for a balanced guide, and near enough for the others.
    """
    balanced = np.minimum(branches + np.arange(2 * branches - 1) // 2, 2 * branches - 2)
    none, uniforms = np.empty((0, 3), np.int64), np.zeros(1 << branches)
    return redraw_top(balanced, branches, none, 0.0, FOREIGN[freedom], uniforms)[1]


def _any_taste(columns: int, rng: np.random.Generator) -> Taste:
    method = int(np.searchsorted(np.cumsum(METHOD_PRIOR[:-1]), rng.random()))
    spread, freedom = rng.uniform(0, WIDEST_SPREAD), int(rng.integers(len(FOREIGN)))
    return Taste(rng.standard_normal(columns), spread, method, freedom)


def _nudged(taste: Taste, rng: np.random.Generator) -> Taste:
    """A proposal that is reversible under the prior, so that the likelihood alone decides it."""
    columns, kind = len(taste.tastes), rng.random()
    if kind < 0.25:
        fresh = _any_taste(0, rng)
        name = "method" if kind < 0.1 else "spread" if kind < 0.17 else "freedom"
        return taste._replace(**{name: getattr(fresh, name)})
    normals = rng.standard_normal(columns)
    if kind < 0.6:
        changed = rng.random(columns) < (0, 0.1, 0.3)[rng.integers(3)]
        changed[rng.integers(columns)] = True
        return taste._replace(tastes=np.where(changed, normals, taste.tastes))
    step = (0.05, 0.15, 0.4, 0.8)[rng.integers(4)]
    return taste._replace(tastes=np.sqrt(1 - step**2) * taste.tastes + step * normals)


def _any_tree(leaves: int, rng: np.random.Generator) -> Ints:
    """A tree with every shape as likely, by Rémy's insertion of each leaf above a random node."""
    tree = np.arange(2 * leaves - 1)
    for leaf, place in enumerate(rng.integers(2 * np.arange(1, leaves) - 1).tolist(), 1):
        node, joint = place if place < leaf else leaves + place - leaf, leaves + leaf - 1
        tree[joint] = joint if tree[node] == node else tree[node]
        tree[node] = tree[leaf] = joint
    depths, above = np.zeros(len(tree)), np.arange(len(tree))
    while (climbing := tree[above] != above).any():
        depths, above = depths + climbing, tree[above]
    depths[:leaves] = np.inf
    return by_height(tree, -depths)


def places(space: Space, committee: Arrays, trees: Ints, triplets: Ints) -> Ints:
    """[member, triplet]: the place of the odd one among three items."""
    if (leaves := space.leaf[triplets]).min(initial=0) >= 0:
        return odd_places(trees, leaves)
    items, rows = np.unique(triplets, return_inverse=True)
    rows, found = rows.reshape(-1, 3), []
    for tree, logs in zip(trees, committee["logs"], strict=True):
        hosts, apart = (own[rows] for own in space.hosts(items, space.weights(logs)))
        together = np.ptp(hosts, axis=1) == 0
        found.append(np.where(together, apart.argmax(axis=1), odd_places(tree[None], hosts)[0]))
    return np.array(found)


class Sampler:
    """The moves for one set of answers, which are rows of items with the odd one last."""

    def __init__(
        self, space: Space, triplets: Ints, beta: float | None, rng: np.random.Generator
    ) -> None:
        self.space, self.triplets, self.beta, self.rng = space, triplets, beta, rng
        self.items, rows = np.unique(triplets, return_inverse=True)
        self.rows, self.leaves = rows.reshape(-1, 3), len(space.marks)
        self.outside = int((space.leaf[self.items] < 0).sum())
        self.by_mistakes = log_weight_by_mistakes(len(triplets), beta, 3)
        # The log-likelihood of a right answer and of a wrong one, at each error rate.
        self.right, self.wrong = np.log1p(-ERROR_RATES), np.log(ERROR_RATES / 2)
        if beta is not None:
            self.right, self.wrong = 0 * self.right, 0 * self.wrong - beta
        self.step_work = (3 * self.leaves + len(triplets)) / 120

    def from_prior(self) -> Arrays:
        drawn = [_any_taste(self.space.n_columns, self.rng) for _ in range(MEMBERS)]
        committee = dict(zip(Taste._fields, map(np.array, zip(*drawn, strict=True)), strict=True))
        committee["logs"] = np.array([taste.logs for taste in drawn])
        committee["lapse"] = self.rng.choice(len(ERROR_RATES), MEMBERS, p=ERROR_PRIOR)
        if self.space.n_columns and self.leaves > 2:
            trees = np.array([self._guide(taste, 0)[0] for taste in drawn])
        else:
            trees = np.array([_any_tree(self.leaves, self.rng) for _ in drawn])
        return committee | {"trees": trees, "guides": trees}

    def absorb(self, committee: Arrays, new: int) -> Arrays:
        committee = self._resampled(committee, new)
        worth = min(1 + (new - 1) / 4, MOST_WORTH)
        if not self.space.n_columns:
            leaves = self._hosts(np.empty(0))
            steps = min(CHAIN_WORK * worth / MEMBERS / self.step_work, 8 * self.leaves * worth)
            start = committee["guides"]
            if new > self.leaves:  # small steps would take long to find what so many answers say
                start = [honour(tree, _distinct(self.rng.permutation(leaves))) for tree in start]
            trees = np.array([self._regrafted(tree, leaves, steps) for tree in start])
            return committee | {"trees": trees, "guides": trees}
        self._move_guides(committee, worth)
        steps = MENDING_WORK * worth / MEMBERS / self.step_work
        return committee | {"trees": np.array([self._mend(g, steps) for g in committee["guides"]])}

    def _resampled(self, committee: Arrays, new: int) -> Arrays:
        """Copies of the members, in proportion to how well each foresaw the new answers."""
        told = self.triplets[len(self.triplets) - new :]
        right = (places(self.space, committee, committee["guides"], told) == 2).sum(axis=1)
        lapse = committee["lapse"]
        logs = right * self.right[lapse] + (new - right) * self.wrong[lapse]
        # A few moves cannot undo a collapse onto one member, so most are kept and moved instead.
        while (weights := np.exp(logs - logs.max())).sum() < MEMBERS / 4:
            logs = logs * 0.7
        marks = (np.arange(MEMBERS) + self.rng.random()) / MEMBERS * weights.sum()
        chosen = np.searchsorted(weights.cumsum()[:-1], marks)
        return {name: array[chosen] for name, array in committee.items()}

    def _hosts(self, logs: Floats) -> Ints:
        if not self.outside:
            return self.space.leaf[self.triplets]
        hosts: Ints = self.space.hosts(self.items, self.space.weights(logs))[0][self.rows]
        return hosts

    def _guide(self, taste: Taste, lapse: int) -> tuple[Ints, float, int]:
        """A guide, the log-likelihood summed over all its tops, and its mistakes."""
        logs = taste.logs
        plain, leaves = self.space.guide(logs, taste.method), self._hosts(logs)
        count, gain = min(BRANCHES, self.leaves), self.right[lapse] - self.wrong[lapse]
        guide, total, across = redraw_top(
            plain, count, leaves, gain, FOREIGN[taste.freedom], self.rng.random(1 << count)
        )
        total -= _prior_total(count, taste.freedom)
        right = odd_places(guide[None], leaves)[0] == 2
        return guide, total + gain * right[~across].sum(), len(leaves) - int(right.sum())

    def _move_guides(self, committee: Arrays, worth: float) -> None:
        """Metropolis steps on the tastes, in place, for as many members as the work allows."""
        rng, width = self.rng, self.space.points.shape[1]
        work = (
            220
            + self.leaves * (self.leaves * (6 + width / 25) + self.outside * (1 + width / 8)) / 1e3
        )
        guides = max(int(GUIDE_WORK * worth / work), 4)
        steps = max(3, guides // MEMBERS - 1)
        for member in rng.permutation(MEMBERS)[: guides // (steps + 1)]:
            taste = Taste(*(committee[name][member].copy() for name in Taste._fields))
            lapse = committee["lapse"][member]
            guide, fit, mistakes = self._guide(taste, lapse)
            for _ in range(steps):
                tried = _nudged(taste, rng)
                outcome = self._guide(tried, lapse)
                if outcome[1] - fit + rng.standard_exponential() > 0:
                    taste, (guide, fit, mistakes) = tried, outcome
            logs = (len(self.rows) - mistakes) * self.right + mistakes * self.wrong
            lapse = np.argmax(logs + np.log(ERROR_PRIOR) + rng.gumbel(size=len(logs)))
            for name, value in (
                taste._asdict() | {"logs": taste.logs, "guides": guide, "lapse": lapse}
            ).items():
                committee[name][member] = value

    def _regrafted(self, tree: Ints, leaves: Ints, steps: float) -> Ints:
        leaves = _distinct(leaves)
        mistakes = int((odd_places(tree[None], leaves) != 2).sum())
        uniforms = self.rng.random((int(steps), 2))
        return regraft(tree, leaves, mistakes, self.by_mistakes, uniforms)

    def _mend(self, guide: Ints, most_steps: float) -> Ints:
        """Bend a guide to the answers that it misses, and loosen it the more, the more they are."""
        leaves = self.space.leaf[self.triplets]
        leaves = leaves[leaves.min(axis=1) >= 0]
        right = odd_places(guide[None], leaves)[0] == 2
        if right.all() or self.leaves <= BRANCHES:
            return guide
        odds = self.rng.standard_exponential(len(leaves))
        order = np.argsort(odds - 100 * right)
        tree = honour(guide, leaves[order[(right | (odds < (self.beta or np.inf)))[order]]])
        steps = LOOSE * (~right).sum() ** 2 / len(right)
        return self._regrafted(tree, leaves, min(steps, most_steps))


def _distinct(leaves: Ints) -> Ints:
    """Without the triplets that have two items at one landmark, which no tree can change."""
    distinct: Ints = leaves[(leaves != leaves[:, [1, 2, 0]]).all(axis=1)]
    return distinct
