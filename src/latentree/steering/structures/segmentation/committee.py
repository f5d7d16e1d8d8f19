"""The likeliest segmentations that a search finds, each with its posterior weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from latentree.arrays import Floats, Ints, Singles
from latentree.model.resampling import systematic_resample
from latentree.steering.posterior import ERROR_PRIOR, ERROR_RATES
from latentree.steering.protocol import Answer
from latentree.steering.structures.partitions.constraints import Constraints
from latentree.steering.structures.segmentation import kernels
from latentree.steering.structures.segmentation.sites import Sites

MAX_WEIGHED = 2_000  # the latest answers


class Members(NamedTuple):
    """From the likeliest down. Interview files hold these arrays by name."""

    sites: Ints  # [member]
    mergings: kernels.Mergings  # [member, cell]: its segment, padded with zeros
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

    def subsample(self, count: int, rng: np.random.Generator) -> tuple["Members", Floats]:
        """The first and a resample of the others, with weights that stand for all."""
        weights = self.weights
        if len(weights) <= count:
            return self, weights
        others = systematic_resample(np.exp(self.scores[1:] - self.scores[1]), count - 1, rng)
        drawn, times = np.unique(others + 1, return_counts=True)
        shares = weights[1:].sum() * times / (count - 1)
        return self.take(np.r_[0, drawn]), np.r_[weights[0], shares]


@cache
def merging_prior(most: int, unmerged: float) -> Floats:
    """The log prior of one merging, as [cells, segments]. Few segments are likelier than many."""
    ways = np.full((most + 1, most + 1), -np.inf)  # logs of Stirling numbers of the second kind
    ways[0, 0] = 0
    prior, counts = ways.copy(), np.arange(1, most + 1)
    for cells in counts:
        ways[cells, 1:] = np.logaddexp(np.log(counts) + ways[cells - 1, 1:], ways[cells - 1, :-1])
        chances = 1 / np.arange(2, cells) ** 2
        prior[cells, 2:cells] = np.log((1 - unmerged) * chances / chances.sum())
        prior[cells, 2:cells] -= ways[cells, 2:cells]
        prior[cells, cells] = np.log(unmerged) if cells > 2 else 0
    return prior


@dataclass(frozen=True, eq=False)
class Evidence:
    """Some answers, as the members of a tree's sites see them."""

    sites: Sites
    answers: Sequence[Answer]
    beta: float | None

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints.of(self.answers[-MAX_WEIGHED:])

    @cached_property
    def _rates(self) -> Floats:
        if self.beta is None:
            return np.array([ERROR_RATES, ERROR_PRIOR])
        return np.array([[max(np.exp(-np.logaddexp(0, self.beta)), 1e-40)], [1.0]])

    def _beliefs(self, items: Ints) -> Singles:
        """[cell, item]: where the person may take each row to be."""
        stray = self.sites.settings.stray
        strays = (stray * self.sites.marginals).astype(np.float32)
        return np.ascontiguousarray(((1 - stray) * self.sites.posteriors(items) + strays).T)

    @cached_property
    def _cells(self) -> Singles:
        return self._beliefs(self.constraints.items)

    def shares(self, members: Members, items: Ints) -> list[Singles]:
        """For each member, P(segment | row, answers) as [segment, item]."""
        beliefs, (asked, positions) = self._beliefs(items), self.constraints.locate(items)
        shares, pairs = [], self.constraints.pairs
        for site, merging, _ in zip(*members, strict=True):
            cells, segments = self.sites.columns(site), merging.max() + 1
            membership = np.eye(segments, dtype=np.float32)[:, merging[: self.sites.sizes[site]]]
            shares.append(membership @ beliefs[cells])
            if len(asked):
                rows = np.empty((segments, len(self.constraints.items)))
                kernels.filter_answers(merging, self._cells[cells], pairs, self._rates, rows)
                shares[-1][:, asked] = rows[:, positions]
        return shares

    def _walk(self, start: Members, steps: int, rng: np.random.Generator) -> Members:
        tried, scores = kernels.metropolis_walks(
            start.sites,
            start.mergings,
            self.sites.starts,
            self._cells,
            self.constraints.pairs,
            self._rates,
            merging_prior(start.mergings.shape[1], self.sites.settings.unmerged),
            rng.random((len(start.sites), steps, 5)),
        )
        sites = start.sites.repeat(steps)
        scores = scores.ravel() + self.sites.log_prior[sites]
        return Members(sites, tried.reshape(len(sites), -1), scores)

    def _best(self, parts: Sequence[Members]) -> Members:
        """Each member once, from the likeliest down, within Occam's window."""
        settings = self.sites.settings
        found = Members(*map(np.concatenate, zip(*parts, strict=True)))
        keys = np.column_stack([found.sites.astype(np.int16), found.mergings])
        distinct = np.unique(keys.view(f"V{keys[0].nbytes}").ravel(), return_index=True)[1]
        distinct = distinct[np.isfinite(found.scores[distinct])]
        found = found.take(distinct[np.argsort(-found.scores[distinct], kind="stable")])
        near = np.flatnonzero(found.scores[: settings.members] > found.scores[0] - settings.window)
        return found.take(np.union1d(near, found.leaders))

    def search(self, known: Members | None, new: int, rng: np.random.Generator) -> Members:
        """Weigh the known members afresh, and look for more: near the best, and at every site."""
        settings, sizes = self.sites.settings, self.sites.sizes
        cells = np.arange(sizes.max(), dtype=np.int16)
        mergings = cells * (cells < sizes[:, None])
        unmerged = Members(np.arange(len(sizes)), mergings, np.zeros(len(sizes)))
        parts = [unmerged] if known is None else [unmerged, known]
        members = self._best([self._walk(part, 1, rng) for part in parts])
        walks = int(np.clip(settings.work // (len(self.constraints.pairs) + 1), 16, settings.walks))
        for _ in range(min(1 + new // 8, settings.batch_rounds)):
            likely = members.subsample(walks // 2, rng)[0]
            starts = likely, members.take(rng.permutation(members.leaders)[: walks // 2])
            members = self._best([members, *(self._walk(s, settings.steps, rng) for s in starts)])
        return members
