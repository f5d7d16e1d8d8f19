"""The likeliest segmentations that a search finds, each with its posterior weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats, Ints
from latentree.steering.posterior import ERROR_PRIOR, ERROR_RATES
from latentree.steering.protocol import Answer
from latentree.steering.structures.clustering.committee import Told
from latentree.steering.structures.clustering.space import Singles
from latentree.steering.structures.segmentation.kernels import Mergings, walk, weigh
from latentree.steering.structures.segmentation.sites import Sites

MEMBERS = 3_000  # and beyond them, the best of each site
BEHIND = 25  # in log weight, past which a member is dropped unless it is its site's best
UNMERGED = 0.5  # the prior chance that each cell is a segment
STRAY = 0.02  # the chance that the person places a row without regard to its states
MAX_WEIGHED = 2_000  # the latest answers
STEPS = 40  # of a walk
WALKS = 300  # after one answer, while the answers are few
WORK = 8_000  # walks x answers, beyond that
LEAPS = 24  # good members that are carried over to another site
FLOOD_ROUNDS = 6  # of search, where many answers come at once


class Members(NamedTuple):
    sites: Ints  # [member]
    mergings: Mergings  # [member, cell]: its segment, padded with zeros
    scores: Floats  # [member]: the log posterior, less a constant

    def take(self, which: Ints) -> "Members":
        return Members(self.sites[which], self.mergings[which], self.scores[which])

    @property
    def weights(self) -> Floats:
        weights: Floats = np.exp(self.scores - np.logaddexp.reduce(self.scores))
        return weights

    @property
    def leaders(self) -> Ints:
        """The first member of each site."""
        return np.sort(np.unique(self.sites, return_index=True)[1])

    def thinned(self, count: int, rng: np.random.Generator) -> tuple["Members", Floats]:
        """The first and a few others, with weights that stand for all, by priority sampling."""
        priorities = self.scores - np.log(1 - rng.random(len(self.scores)))
        priorities[0] = np.inf
        order = np.argsort(-priorities, kind="stable")
        floor = priorities[order[count]] if len(order) > count else -np.inf
        few = self.take(np.sort(order[:count]))
        scores = np.r_[few.scores[0], np.maximum(few.scores[1:], floor)]
        return few, few._replace(scores=scores).weights


@cache
def merging_prior(most: int) -> Floats:
    """The log prior of one merging, as [cells, segments]. Few segments are likelier than many."""
    ways = np.full((most + 1, most + 1), -np.inf)  # logs of Stirling numbers of the second kind
    ways[0, 0] = 0
    prior, counts = ways.copy(), np.arange(1, most + 1)
    for cells in counts:
        ways[cells, 1:] = np.logaddexp(np.log(counts) + ways[cells - 1, 1:], ways[cells - 1, :-1])
        chances = 1 / np.arange(2, cells) ** 2
        prior[cells, 2:cells] = np.log((1 - UNMERGED) * chances / chances.sum())
        prior[cells, 2:cells] -= ways[cells, 2:cells]
        prior[cells, cells] = np.log(UNMERGED) if cells > 2 else 0
    return prior


def _best(parts: Sequence[Members]) -> Members:
    """Each member once, from the likeliest down."""
    found = Members(*map(np.concatenate, zip(*parts, strict=True)))
    keys = np.column_stack([found.sites.astype(np.int16), found.mergings])
    distinct = np.unique(keys.view(f"V{keys[0].nbytes}").ravel(), return_index=True)[1]
    distinct = distinct[np.isfinite(found.scores[distinct])]
    found = found.take(distinct[np.argsort(-found.scores[distinct], kind="stable")])
    near = np.flatnonzero(found.scores[:MEMBERS] > found.scores[0] - BEHIND)
    return found.take(np.union1d(near, found.leaders))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Some answers, as the members of a tree's sites see them."""

    sites: Sites
    answers: Sequence[Answer]
    beta: float | None

    @cached_property
    def told(self) -> Told:
        return Told.of(self.answers[-MAX_WEIGHED:], np.empty(0, np.int64))

    @cached_property
    def rates(self) -> Floats:
        if self.beta is None:
            return np.array([ERROR_RATES, ERROR_PRIOR])
        return np.array([[max(np.exp(-np.logaddexp(0, self.beta)), 1e-40)], [1.0]])

    def beliefs(self, items: Ints) -> Singles:
        """[cell, item]: where the person may take each row to be."""
        strays = (STRAY * self.sites.marginals).astype(np.float32)
        return np.ascontiguousarray(((1 - STRAY) * self.sites.of(items) + strays).T, np.float32)

    @cached_property
    def _cells(self) -> Singles:
        return self.beliefs(self.told.items)

    def placed(self, site: int, merging: Mergings) -> Floats:
        """[segment, answered row]: where this member puts them, having heard the answers."""
        rows = np.empty((merging.max() + 1, len(self.told.items)))
        weigh(merging, self._cells[self.sites.columns(site)], self.told.pairs, self.rates, rows)
        return rows

    def _walked(self, start: Members, steps: int, rng: np.random.Generator) -> Members:
        tried, scores = walk(
            start.sites,
            start.mergings,
            self.sites.starts,
            self._cells,
            self.told.pairs,
            self.rates,
            merging_prior(start.mergings.shape[1]),
            rng.random((len(start.sites), steps, 5)),
        )
        sites = start.sites.repeat(steps)
        scores = scores.ravel() + self.sites.log_prior[sites]
        return Members(sites, tried.reshape(len(sites), -1), scores)

    def _unmerged(self) -> Members:
        sizes = self.sites.sizes
        cells = np.arange(sizes.max(), dtype=np.int16)
        return Members(
            np.arange(len(sizes)), cells * (cells < sizes[:, None]), np.zeros(len(sizes))
        )

    def _carried(self, members: Members, rng: np.random.Generator) -> Members:
        """Their likenesses at sites that share a latent with their own."""
        sites, mergings = members.sites.copy(), np.zeros_like(members.mergings)
        for m, (site, merging, _) in enumerate(zip(*members, strict=True)):
            latents = set(self.sites.all[site].path)
            near = [s for s, other in enumerate(self.sites.all) if latents & {*other.path}]
            sites[m] = other = near[rng.integers(len(near))]
            mergings[m, : self.sites.sizes[other]] = self.sites.carried(merging, site, other)
        return Members(sites, mergings, members.scores)

    def searched(self, known: Members | None, new: int, rng: np.random.Generator) -> Members:
        """Weigh the known members afresh, and look for more: near the best, and at every site."""
        parts = [self._unmerged()] if known is None else [self._unmerged(), known]
        members = _best([self._walked(part, 1, rng) for part in parts])
        walks = int(np.clip(WORK // (len(self.told.pairs) + 1), LEAPS, WALKS))
        for _ in range(min(1 + new // 8, FLOOD_ROUNDS)):
            leaders = members.take(members.leaders)
            cooled = leaders._replace(scores=leaders.scores / 4)
            starts = [
                members.thinned(walks // 3, rng)[0],
                cooled.thinned(walks // 3, rng)[0],
                leaders.take(rng.permutation(len(leaders.sites))[: walks // 3]),
                self._carried(
                    members.take(rng.choice(len(members.sites), LEAPS, p=members.weights)), rng
                ),
            ]
            members = _best([members, *(self._walked(start, STEPS, rng) for start in starts)])
        return members
