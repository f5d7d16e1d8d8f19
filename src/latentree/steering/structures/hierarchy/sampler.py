"""How a hierarchy's committee follows the answers.

With features, a member starts from a guide: a tree by one linkage method under weights of the
columns, with its top grown again. With none, it is a chain over all trees. A committee holds:

    trees       [member, node]      over the landmarks; these vote
    guides      [member, node]      the chains' own trees, which are not mended
    plains      [member, node]      the guides before their tops are grown again
    paths       [member, split]     from those to the guides
    logs        [member, column]    the columns' log weights
    lapse       [member]            the person's rate of wrong answers, in ERROR_RATES

and the traits that `hierarchy_tastes` describes.
"""

from functools import cached_property

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.posterior import ERROR_PRIOR, ERROR_RATES, log_weight_by_mistakes
from latentree.steering.protocol import Arrays
from latentree.steering.structures.hierarchy.build import honour
from latentree.steering.structures.hierarchy.particle_gibbs import regrow
from latentree.steering.structures.hierarchy.prior import Hints, any_traits, log_weights
from latentree.steering.structures.hierarchy.regraft import regraft
from latentree.steering.structures.hierarchy.space import Space
from latentree.steering.structures.hierarchy.trees import by_height, odd_places

MEMBERS = 32
# For each freedom of a guide: the splits that are grown again, the particles that this takes, and
# the chance that a branch moves at each split, which is a half at the 1st, the 5th or the 12th.
SPLITS, PARTICLES = np.array([16, 24, 24]), np.array([2, 8, 24])
CHANCES = (1 / (1 + (np.arange(24) / np.array([[1], [5], [12]])) ** 3)).clip(0.04)
EXACT = 7  # with no more items than this, a top needs no mending, given enough particles
# The share of chosen triplets that even a good guide misses, beyond the person's errors. Without
# it the members collapse onto one guide, and no longer show which items are in doubt.
MISFIT = 0.2
# Where a guide fits e**10 times better than its chain's runner-up, that still votes in its place
# one time in e. Linkage is chaotic, so chains seldom move, and alone they would hide their doubt.
RIVALRY = 10.0
# Work after one answer, in about microseconds. It is counted, not timed, so that it repeats.
GUIDE_WORK, CHAIN_WORK, LOOSENING_WORK = 27_000, 20_000, 3_000
MAX_WORTH = 60  # many answers at once get the work of at most this many
LOOSE = 1.5  # Gibbs steps for each answer that a guide misses, times the share that it misses


def _any_tree(leaves: int, rng: np.random.Generator) -> Ints:
    """A tree with all as likely, by Rémy's insertion of each leaf above a random node."""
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
        hosts, apart = space.hosts(items, space.weights(logs))
        hosts, apart = hosts[rows], apart[rows]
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
        rates = ERROR_RATES + MISFIT
        self.right, self.wrong = np.log1p(-rates), np.log(rates / 2)
        if beta is not None:
            self.right, self.wrong = 0 * self.right, 0 * self.wrong - beta
        self.step_work = (3 * self.leaves + len(triplets)) / 120

    @cached_property
    def hints(self) -> Hints:
        # A given beta weighs mistakes and nothing else.
        return Hints(self.space, self.triplets[: None if self.beta is None else 0])

    def from_prior(self) -> Arrays:
        committee = any_traits(MEMBERS, self.space.n_columns, self.rng)
        committee["logs"] = log_weights(committee)
        committee["lapse"] = self.rng.choice(len(ERROR_RATES), MEMBERS, p=ERROR_PRIOR)
        if self.space.n_columns and self.leaves > 2:
            grown = self._grown(committee)
            committee |= {name: grown[name] for name in ("plains", "paths")}
            trees = grown["guides"]
        else:
            trees = np.array([_any_tree(self.leaves, self.rng) for _ in range(MEMBERS)])
        return committee | {"trees": trees, "guides": trees}

    def absorb(self, committee: Arrays, new: int) -> Arrays:
        committee = self._resampled(committee, new)
        worth = min(1 + (new - 1) / 4, MAX_WORTH)
        if not self.space.n_columns:
            leaves = self._hosts(np.empty(0))
            steps = min(CHAIN_WORK * worth / MEMBERS / self.step_work, 8 * self.leaves * worth)
            start = list(committee["guides"])
            if new > self.leaves:  # small steps would take long to find what so many answers say
                start = [honour(tree, _distinct(self.rng.permutation(leaves))) for tree in start]
            trees = np.array([self._regrafted(tree, leaves, steps) for tree in start])
            return committee | {"trees": trees, "guides": trees}
        voters = self._move_guides(committee, worth, new > max(len(self.triplets) // 2, 10))
        steps = LOOSENING_WORK * worth / MEMBERS / self.step_work
        return committee | {"trees": np.array([self._mend(voter, steps) for voter in voters])}

    def _resampled(self, committee: Arrays, new: int) -> Arrays:
        """Copies of the members, in proportion to how well each foresaw the new answers."""
        told = self.triplets[len(self.triplets) - new :]
        right = (places(self.space, committee, committee["guides"], told) == 2).sum(axis=1)
        lapse = committee["lapse"]
        logs = right * self.right[lapse] + (new - right) * self.wrong[lapse]
        if self.space.n_columns:
            logs += self.hints.fit(committee, len(self.triplets) - new)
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

    def _topped(
        self, plain: Ints, logs: Floats, freedom: int, lapse: int, kept: Ints
    ) -> tuple[Ints, Ints, float, int]:
        """A guide, its path, the log-likelihood summed over all its tops, and its mistakes."""
        leaves, splits = self._hosts(logs), min(SPLITS[freedom], self.leaves - 1)
        particles = PARTICLES[freedom] if self.leaves > EXACT else 64
        gain, uniforms = self.right[lapse] - self.wrong[lapse], self.rng.random((splits, particles))
        guide, path, total = regrow(plain, leaves, gain, CHANCES[freedom], kept, uniforms)
        before, after = (odd_places(np.array([plain, guide]), leaves) != 2).sum(axis=1)
        return guide, path, total - gain * before, after

    def _grown(self, members: Arrays, same_traits: bool = False) -> Arrays:
        """The members with guides for their traits, and those guides' `fits` and `mistakes`."""
        logs = log_weights(members)
        if same_traits:
            plains, kept = members["plains"], members["paths"]
        else:
            plains = np.array([*map(self.space.guide, logs, members["method"])])
            kept = np.empty((len(logs), 0), np.int64)
        made = map(self._topped, plains, logs, members["freedom"], members["lapse"], kept)
        columns = map(np.array, zip(*made, strict=True))
        grown = dict(zip(("guides", "paths", "fits", "mistakes"), columns, strict=True))
        return members | grown | {"logs": logs, "plains": plains}

    def _affordable(self, freedoms: Ints, worth: float) -> tuple[int, int]:
        """How many members can move, and by how many steps, with the work that mending leaves."""
        told, width = len(self.triplets), self.space.points.shape[1]
        growth = np.mean(SPLITS[freedoms].clip(max=self.leaves) * PARTICLES[freedoms])
        top = 50 + growth * (0.7 + told / 200) + told / 5
        top += self.outside * self.leaves * (1 + width / 8) / 1e3
        guide = top + 30 + self.leaves**2 * (3 + width / 50) / 1e3
        mending = MEMBERS * (50 + self.leaves / 2 + told)
        work = max(GUIDE_WORK - mending, GUIDE_WORK / 3) * worth
        # Members that have far to go gain more from a few steps each than from one for all.
        count = int(np.clip(work / (top + min(worth, 3) * guide), 2, MEMBERS))
        return count, max(round((work - count * top) / (count * guide + 1_000)), 1)

    def _move_guides(self, committee: Arrays, worth: float, afresh: bool) -> Ints:
        """Particle Metropolis steps on the traits, in place. Returns the guides that will vote."""
        rng, (count, steps) = self.rng, self._affordable(committee["freedom"], worth)
        moved = rng.permutation(MEMBERS)[:count]
        now = {name: array[moved] for name, array in committee.items()}
        if afresh:  # the weights have far to go, and the hints alone take them most of the way
            for _ in range(min(len(self.triplets) // 2, 100)):
                now = self.hints.proposed(now, rng)
        now = self._grown(now, same_traits=not afresh)
        rivals, rival_fits = now["guides"].copy(), np.full(count, -np.inf)
        for _ in range(steps):
            tried = self._grown(self.hints.proposed(now, rng))
            taken = tried["fits"] - now["fits"] + rng.standard_exponential(count) > 0
            for name, array in now.items():  # which leaves the losers in `tried`
                array[taken], tried[name][taken] = tried[name][taken], array[taken]
            better = tried["fits"] > rival_fits
            rivals[better], rival_fits[better] = tried["guides"][better], tried["fits"][better]
        logs = len(self.rows) * self.right + np.outer(now["mistakes"], self.wrong - self.right)
        now["lapse"] = np.argmax(logs + np.log(ERROR_PRIOR) + rng.gumbel(size=logs.shape), axis=1)
        for name, array in committee.items():
            array[moved] = now[name]
        voters: Ints = committee["guides"].copy()
        if self.beta is None:
            close = now["fits"] - rival_fits < RIVALRY * rng.standard_exponential(count)
            voters[moved[close]] = rivals[close]
        return voters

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
        if right.all() or (self.beta and self.leaves <= EXACT):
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
