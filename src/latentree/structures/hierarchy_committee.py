"""How a hierarchy's committee follows the answers.

With features, a member starts from a guide: a tree by one linkage method under weights of the
columns, with its top redrawn. With none, it is a chain over all trees. A committee holds:

    trees       [member, node]      over the landmarks; these vote
    guides      [member, node]      the trees before they are mended
    logs        [member, column]    the columns' log weights
    lapse       [member]            the person's rate of wrong answers, in ERROR_RATES

and the traits that `hierarchy_tastes` describes.
"""

from functools import cache, cached_property

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.interview.posterior import ERROR_PRIOR, ERROR_RATES, log_weight_by_mistakes
from latentree.interview.protocol import Arrays
from latentree.structures.hierarchy_build import honour
from latentree.structures.hierarchy_sampling import redraw_top, regraft
from latentree.structures.hierarchy_space import Space
from latentree.structures.hierarchy_tastes import TRAITS, Hints, any_traits, log_weights
from latentree.structures.hierarchy_trees import by_height, odd_places

MEMBERS = 32
# A guide's freedom: the branches at its top that may be joined in any way, and the prior weight
# of each clade there that the guide lacks.
BRANCHES, FOREIGN = (5, 8, 10), np.log([0.02, 0.15, 1.0])
EXACT = 7  # with no more items than this, the top is the whole tree
# The share of chosen triplets that even a good guide misses, beyond the person's errors. Without
# it the members collapse onto one guide, and no longer show which items are in doubt.
MISFIT = 0.2
# Work after one answer, in about microseconds. It is counted, not timed, so that it repeats.
GUIDE_WORK, CHAIN_WORK, MENDING_WORK = 22_000, 20_000, 5_000
MOST_WORTH = 60  # many answers at once get the work of at most this many
STEPS = 3  # the fewest Metropolis steps for a member that moves
LOOSE = 1.5  # Gibbs steps for each answer that a guide misses, times the share that it misses


@cache
def _prior_total(branches: int, freedom: int) -> float:
    """The log of the summed weights of all tops, so that no freedom is favoured for having more.

    It is exact for a balanced guide, and near enough for the others.
    """
    balanced = np.minimum(branches + np.arange(2 * branches - 1) // 2, 2 * branches - 2)
    none, uniforms = np.empty((0, 3), np.int64), np.zeros(1 << branches)
    return redraw_top(balanced, branches, none, 0.0, FOREIGN[freedom], uniforms)[1]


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
            trees, _, _ = self._guides(committee, committee["lapse"])
        else:
            trees = np.array([_any_tree(self.leaves, self.rng) for _ in range(MEMBERS)])
        return committee | {"trees": trees, "guides": trees}

    def absorb(self, committee: Arrays, new: int) -> Arrays:
        committee = self._resampled(committee, new)
        worth = min(1 + (new - 1) / 4, MOST_WORTH)
        if not self.space.n_columns:
            leaves = self._hosts(np.empty(0))
            steps = min(CHAIN_WORK * worth / MEMBERS / self.step_work, 8 * self.leaves * worth)
            start = list(committee["guides"])
            if new > self.leaves:  # small steps would take long to find what so many answers say
                start = [honour(tree, _distinct(self.rng.permutation(leaves))) for tree in start]
            trees = np.array([self._regrafted(tree, leaves, steps) for tree in start])
            return committee | {"trees": trees, "guides": trees}
        self._move_guides(committee, worth, new > max(len(self.triplets) // 2, 10))
        steps = MENDING_WORK * worth / MEMBERS / self.step_work
        return committee | {"trees": np.array([self._mend(g, steps) for g in committee["guides"]])}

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

    def _guide(
        self, logs: Floats, method: int, freedom: int, lapse: int
    ) -> tuple[Ints, float, int]:
        """A guide, the log-likelihood summed over all its tops, and its mistakes."""
        count = self.leaves if self.leaves <= EXACT else min(BRANCHES[freedom], self.leaves)
        plain, leaves = self.space.guide(logs, method), self._hosts(logs)
        gain, uniforms = self.right[lapse] - self.wrong[lapse], self.rng.random(1 << count)
        guide, total, across = redraw_top(plain, count, leaves, gain, FOREIGN[freedom], uniforms)
        right = odd_places(guide[None], leaves)[0] == 2
        total += gain * right[~across].sum() - _prior_total(count, freedom)
        return guide, total, len(leaves) - int(right.sum())

    def _guides(self, traits: Arrays, lapse: Ints) -> tuple[Ints, Floats, Ints]:
        made = map(self._guide, log_weights(traits), traits["method"], traits["freedom"], lapse)
        guides, fits, mistakes = map(np.array, zip(*made, strict=True))
        return guides, fits, mistakes

    def _move_guides(self, committee: Arrays, worth: float, afresh: bool) -> None:
        """Metropolis steps on the tastes, in place, for as many members as the work allows."""
        rng, width = self.rng, self.space.points.shape[1]
        outside = self.outside * (1 + width / 8)
        work = 100 + self.leaves * (self.leaves * (5 + width / 25) + outside) / 1e3
        work += np.mean([3.0 ** min(BRANCHES[f], self.leaves) for f in committee["freedom"]]) / 120
        work += len(self.triplets) / 8
        guides = max(int(GUIDE_WORK * worth / work), 4)
        steps = max(STEPS, guides // MEMBERS - 1)
        moved = rng.permutation(MEMBERS)[: max(guides // (steps + 1), 1)]
        traits, lapse = {name: committee[name][moved] for name in TRAITS}, committee["lapse"][moved]
        if afresh:  # the weights have far to go, and the hints alone take them most of the way
            for _ in range(min(len(self.triplets) // 2, 100)):
                traits = self.hints.proposed(traits, rng)
        trees, fits, mistakes = self._guides(traits, lapse)
        for _ in range(steps):
            tried = self.hints.proposed(traits, rng)
            made = self._guides(tried, lapse)
            taken = made[1] - fits + rng.standard_exponential(len(moved)) > 0
            olds, news = (trees, fits, mistakes, *traits.values()), (*made, *tried.values())
            for old, new in zip(olds, news, strict=True):
                old[taken] = new[taken]
        logs = len(self.rows) * self.right + np.outer(mistakes, self.wrong - self.right)
        lapse = np.argmax(logs + np.log(ERROR_PRIOR) + rng.gumbel(size=logs.shape), axis=1)
        traits |= {"logs": log_weights(traits), "guides": trees, "lapse": lapse}
        for name, array in traits.items():
            committee[name][moved] = array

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
