"""Resample-move sequential Monte Carlo on the posterior over trees.

With features, a member starts from a guide: a tree by one linkage method under weights of the
columns, with its top sampled again. With none, it is a chain over all trees. A committee holds:

    trees       [member, node]      over the landmarks; these vote
    guides      [member, node]      the chains' own trees, which are never repaired
    linkages    [member, node]      the guides before their tops are sampled again
    paths       [member, split]     from those to the guides
    logs        [member, column]    the columns' log weights
    lapse       [member]            the person's rate of wrong answers, in ERROR_RATES

and the parameters that `prior.py` describes.
"""

from functools import cached_property

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.posterior import ERROR_PRIOR, ERROR_RATES, log_weight_by_mistakes
from latentree.steering.protocol import Arrays
from latentree.steering.structures.comparisons import tempered_resample
from latentree.steering.structures.hierarchy import prior
from latentree.steering.structures.hierarchy.build import build_tree
from latentree.steering.structures.hierarchy.particle_gibbs import sample_top
from latentree.steering.structures.hierarchy.regraft import regraft
from latentree.steering.structures.hierarchy.space import LandmarkSpace
from latentree.steering.structures.hierarchy.trees import attached_outgroups, outgroups

MAX_EXACT_ITEMS = 7  # with no more items than this, enough particles leave a top nothing to repair
MAX_EFFORT = 60  # many answers at once get the work of at most this many


def item_outgroups(space: LandmarkSpace, committee: Arrays, trees: Ints, triplets: Ints) -> Ints:
    """[member, triplet]: the place of the odd one among three items."""
    if (leaves := space.leaf[triplets]).min(initial=0) >= 0:
        return outgroups(trees, leaves)
    items, rows = np.unique(triplets, return_inverse=True)
    rows, found = rows.reshape(-1, 3), []
    for tree, logs in zip(trees, committee["logs"], strict=True):
        leaves, distances = space.nearest_leaves(items, space.weights(logs))
        found.append(attached_outgroups(tree, leaves[rows], distances[rows]))
    return np.array(found)


class Sampler:
    """The moves for one set of answers, which are rows of items with the odd one last."""

    def __init__(
        self, space: LandmarkSpace, triplets: Ints, beta: float | None, rng: np.random.Generator
    ) -> None:
        self.space, self.triplets, self.beta, self.rng = space, triplets, beta, rng
        self.settings, self.members = space.settings, space.settings.members
        self.items, rows = np.unique(triplets, return_inverse=True)
        self.rows, self.leaves = rows.reshape(-1, 3), len(space.landmarks)
        self.outside = int((space.leaf[self.items] < 0).sum())
        self.by_mistakes = log_weight_by_mistakes(len(triplets), beta, 3)
        self.step_work = (3 * self.leaves + len(triplets)) / 120  # of one regrafting
        # The log-likelihood of a right answer and of a wrong one, at each error rate.
        rates = ERROR_RATES + self.settings.misfit
        self.right, self.wrong = np.log1p(-rates), np.log(rates / 2)
        if beta is not None:
            self.right, self.wrong = 0 * self.right, 0 * self.wrong - beta

    @cached_property
    def surrogate(self) -> prior.Surrogate:
        # A given beta weighs mistakes and nothing else.
        return prior.Surrogate(self.space, self.triplets[: None if self.beta is None else 0])

    def sample_prior(self) -> Arrays:
        rng = self.rng
        committee = prior.sample_parameters(self.members, self.space.n_columns, self.settings, rng)
        committee["logs"] = prior.log_weights(committee)
        committee["lapse"] = rng.choice(len(ERROR_RATES), self.members, p=ERROR_PRIOR)
        if self.space.n_columns and self.leaves > 2:
            grown = self._with_guides(committee)
            committee |= {name: grown[name] for name in ("linkages", "paths")}
            trees = grown["guides"]
        else:
            trees = np.array([prior.uniform_tree(self.leaves, rng) for _ in range(self.members)])
        return committee | {"trees": trees, "guides": trees}

    def absorb(self, committee: Arrays, new: int) -> Arrays:
        committee = self._resample(committee, new)
        effort = min(1 + (new - 1) / 4, MAX_EFFORT)
        if not self.space.n_columns:
            leaves, trees = self._leaves_under(np.empty(0)), committee["guides"]
            if new > self.leaves:  # small steps would take long to find what so many answers say
                orders = (_distinct_leaves(self.rng.permutation(leaves)) for _ in trees)
                trees = np.array([*map(build_tree, trees, orders)])
            steps = self.settings.regraft_work * effort / self.members / self.step_work
            steps = min(steps, 8 * self.leaves * effort)
            trees = np.array([self._regraft(tree, leaves, steps) for tree in trees])
            return committee | {"trees": trees, "guides": trees}
        voters = self._move_guides(committee, effort, new > max(len(self.triplets) // 2, 10))
        steps = self.settings.loosening_work * effort / self.members / self.step_work
        return committee | {"trees": np.array([self._repair(voter, steps) for voter in voters])}

    def _resample(self, committee: Arrays, new: int) -> Arrays:
        """Copies of the members, in proportion to how well each foresaw the new answers."""
        told = self.triplets[len(self.triplets) - new :]
        right = (item_outgroups(self.space, committee, committee["guides"], told) == 2).sum(axis=1)
        lapse = committee["lapse"]
        logs = right * self.right[lapse] + (new - right) * self.wrong[lapse]
        if self.space.n_columns:
            logs += self.surrogate.log_likelihood(committee, len(self.triplets) - new)
        chosen = tempered_resample(logs, self.settings.survivors, self.rng)
        return {name: array[chosen] for name, array in committee.items()}

    def _leaves_under(self, logs: Floats) -> Ints:
        if not self.outside:
            return self.space.leaf[self.triplets]
        leaves: Ints = self.space.nearest_leaves(self.items, self.space.weights(logs))[0][self.rows]
        return leaves

    def _sample_top(
        self, linkage: Ints, logs: Floats, mobility: int, lapse: int, kept: Ints
    ) -> tuple[Ints, Ints, float, int]:
        """A guide, its path, the log-likelihood summed over all its tops, and its mistakes."""
        settings, leaves = self.settings, self._leaves_under(logs)
        splits = min(settings.top_splits[mobility], self.leaves - 1)
        order = np.arange(max(settings.top_splits)) / settings.even_split[mobility]
        chances = np.maximum(1 / (1 + order**3), 0.04)  # that a branch moves at each split
        particles = settings.particles[mobility] if self.leaves > MAX_EXACT_ITEMS else 64
        gain, uniforms = self.right[lapse] - self.wrong[lapse], self.rng.random((splits, particles))
        guide, path, total = sample_top(linkage, leaves, gain, chances, kept, uniforms)
        before, after = (outgroups(np.array([linkage, guide]), leaves) != 2).sum(axis=1)
        return guide, path, total - gain * before, after

    def _with_guides(self, members: Arrays, same_parameters: bool = False) -> Arrays:
        """The members with guides for their parameters, and those guides' `fits` and `mistakes`."""
        logs = prior.log_weights(members)
        if same_parameters:
            linkages, kept = members["linkages"], members["paths"]
        else:
            linkages = np.array([*map(self.space.guide, logs, members["method"])])
            kept = np.empty((len(logs), 0), np.int64)
        made = map(self._sample_top, linkages, logs, members["mobility"], members["lapse"], kept)
        columns = map(np.array, zip(*made, strict=True))
        grown = dict(zip(("guides", "paths", "fits", "mistakes"), columns, strict=True))
        return members | grown | {"logs": logs, "linkages": linkages}

    def _budget(self, mobilities: Ints, effort: float) -> tuple[int, int]:
        """How many members can move, and by how many steps, with the work that repairs leave."""
        told, width = len(self.triplets), self.space.points.shape[1]
        splits = np.minimum(self.settings.top_splits, self.leaves)
        growth = np.mean((splits * self.settings.particles)[mobilities])
        top = 50 + growth * (0.7 + told / 200) + told / 5
        top += self.outside * self.leaves * (1 + width / 8) / 1e3
        guide = top + 30 + self.leaves**2 * (3 + width / 50) / 1e3
        repairs = self.members * (50 + self.leaves / 2 + told)
        work = max(self.settings.guide_work - repairs, self.settings.guide_work / 3) * effort
        # Members that have far to go gain more from a few steps each than from one for all.
        count = int(np.clip(work / (top + min(effort, 3) * guide), 2, self.members))
        return count, max(round((work - count * top) / (count * guide + 1_000)), 1)

    def _move_guides(self, committee: Arrays, effort: float, afresh: bool) -> Ints:
        """Particle marginal Metropolis-Hastings steps, in place. Returns the guides that vote."""
        rng, (count, steps) = self.rng, self._budget(committee["mobility"], effort)
        moved = rng.permutation(self.members)[:count]
        now = {name: array[moved] for name, array in committee.items()}
        if afresh:  # the weights have far to go, and the surrogate alone takes them most of the way
            for _ in range(min(len(self.triplets) // 2, 100)):
                now = self.surrogate.propose(now, rng)
        now = self._with_guides(now, same_parameters=not afresh)
        runners_up, their_fits = now["guides"].copy(), np.full(count, -np.inf)
        for _ in range(steps):
            tried = self._with_guides(self.surrogate.propose(now, rng))
            taken = tried["fits"] - now["fits"] + rng.standard_exponential(count) > 0
            for name, array in now.items():  # which leaves the losers in `tried`
                array[taken], tried[name][taken] = tried[name][taken], array[taken]
            better = tried["fits"] > their_fits
            runners_up[better], their_fits[better] = tried["guides"][better], tried["fits"][better]
        logs = len(self.rows) * self.right + np.outer(now["mistakes"], self.wrong - self.right)
        now["lapse"] = np.argmax(logs + np.log(ERROR_PRIOR) + rng.gumbel(size=logs.shape), axis=1)
        for name, array in committee.items():
            array[moved] = now[name]
        voters: Ints = committee["guides"].copy()
        if self.beta is None:
            margins = self.settings.runner_up_scale * rng.standard_exponential(count)
            close = now["fits"] - their_fits < margins
            voters[moved[close]] = runners_up[close]
        return voters

    def _regraft(self, tree: Ints, leaves: Ints, steps: float) -> Ints:
        leaves = _distinct_leaves(leaves)
        mistakes = int((outgroups(tree[None], leaves) != 2).sum())
        return regraft(tree, leaves, mistakes, self.by_mistakes, self.rng.random((int(steps), 2)))

    def _repair(self, guide: Ints, max_steps: float) -> Ints:
        """Bend a guide to the answers that it misses, and loosen it the more, the more they are."""
        leaves = self.space.leaf[self.triplets]
        leaves = leaves[leaves.min(axis=1) >= 0]
        right = outgroups(guide[None], leaves)[0] == 2
        if right.all() or (self.beta and self.leaves <= MAX_EXACT_ITEMS):
            return guide
        odds = self.rng.standard_exponential(len(leaves))
        order = np.argsort(odds - 100 * right)
        tree = build_tree(guide, leaves[order[(right | (odds < (self.beta or np.inf)))[order]]])
        steps = self.settings.loosening_steps * (~right).sum() ** 2 / len(right)
        return self._regraft(tree, leaves, min(steps, max_steps))


def _distinct_leaves(leaves: Ints) -> Ints:
    """Without the triplets that have two items at one landmark, which no tree can change."""
    distinct: Ints = leaves[(leaves != leaves[:, [1, 2, 0]]).all(axis=1)]
    return distinct
