"""Which rows would tell the most about the segmentation that the person has in mind."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from latentree.arrays import Floats, Ints
from latentree.steering.structures.clustering.committee import linked
from latentree.steering.structures.clustering.consensus import adjusted_rand
from latentree.steering.structures.clustering.space import Singles
from latentree.steering.structures.segmentation.committee import Evidence, Members

PANEL = 128  # members that a question is chosen for
NEGLIGIBLE = 1e-6  # a member's weight
CANDIDATES = 500  # rows
REVISITED = 100  # of them have been answered about
STARTS = 3
SWAPS = 4  # times that one row of a pair makes way for the best partner of the other
PROBES = 2_000  # pairs on which members are compared
TRIFLE = 0.05  # the stake in a rival that differs on none of them
SLIP = 0.02  # the error rate that a question is chosen for


def _doubt(chances: Singles) -> Singles:
    nats: Singles = -chances * np.log(chances) - (1 - chances) * np.log(1 - chances)
    return nats


def shares_of(evidence: Evidence, members: Members, items: Ints) -> list[Singles]:
    """For each member, P(segment | row, answers) as [segment, item]."""
    sites, told = evidence.sites, evidence.told.items
    beliefs = evidence.beliefs(items)
    _, asked, places = np.intersect1d(items, told, return_indices=True)
    shares = []
    for site, merging, _ in zip(*members, strict=True):
        membership = np.eye(merging.max() + 1, dtype=np.float32)[:, merging[: sites.sizes[site]]]
        shares.append(membership @ beliefs[sites.columns(site)])
        if len(asked):
            shares[-1][:, asked] = evidence.placed(site, merging)[:, places]
    return shares


def likeliest(shares: list[Singles]) -> Ints:
    """[member, item]."""
    return np.array([own.argmax(axis=0) for own in shares])


def agreement(labels: Ints, rng: np.random.Generator) -> Floats:
    """Each member's adjusted Rand index with the first, on random pairs of different rows."""
    first, second = rng.integers(labels.shape[1], size=(2, PROBES))
    first, second = first[first != second], second[first != second]
    by_item = np.ascontiguousarray(labels.T, np.int16)
    joined = by_item[first] == by_item[second]
    counts, both = joined.sum(axis=0), joined[joined[:, 0]].sum(axis=0)
    return np.asarray(adjusted_rand(both, counts, counts[0], len(first)))


class Panel:
    """Some members and some rows. Within it, a row is known by its place in `items`."""

    def __init__(self, evidence: Evidence, members: Members, rng: np.random.Generator) -> None:
        self._told, sample = evidence.told, evidence.sites.sample
        revisited = rng.permutation(np.intersect1d(self._told.items, sample))[:REVISITED]
        self.items = np.union1d(revisited, rng.permutation(sample)[: CANDIDATES - len(revisited)])
        few, weights = members.thinned(PANEL, rng)
        heard = np.flatnonzero(weights > NEGLIGIBLE)
        shares, weights = shares_of(evidence, few.take(heard), self.items), weights[heard]
        if len(heard) > 1:
            # A rival is the more worth ruling out, the more it would change the result.
            stakes = weights[1:] * (1 + TRIFLE - agreement(likeliest(shares), rng)[1:])
            weights[1:] = stakes * weights[1:].sum() / stakes.sum()
        self._weights, self._shares = weights.astype(np.float32), np.vstack(shares)
        self._starts = np.cumsum([0, *map(len, shares)])

    @cached_property
    def _groups(self) -> tuple[Ints, Ints]:
        """Each row's group by the yeses so far, and the pairs of groups that a no has parted."""
        told, pairs = self._told.items, self._told.pairs
        joined = linked(len(told), *pairs[pairs[:, 2] == 1, :2].T) if len(told) else told
        groups = len(told) + np.arange(len(self.items))
        _, asked, places = np.intersect1d(self.items, told, return_indices=True)
        groups[asked] = joined[places]
        return groups, joined[pairs[pairs[:, 2] == 0, :2]]

    def _implied(self, row: int) -> NDArray[np.bool_]:
        groups, parted = self._groups
        closed = np.zeros(len(self._told.items) + len(groups), bool)
        closed[groups[row]] = closed[parted[(parted == groups[row]).any(axis=1)]] = True
        implied: NDArray[np.bool_] = closed[groups]
        return implied

    def _yeses(self, row: int) -> Singles:
        """[member, row]: the chance that the person puts it with this one."""
        own = csr_array((self._shares[:, row], np.arange(len(self._shares)), self._starts))
        chances: Singles = SLIP + (1 - 2 * SLIP) * (own @ self._shares)
        return chances

    @staticmethod
    def _gains(yeses: Singles, weights: Singles) -> Singles:
        """The information in an answer. Doubt about a row's own states tells nothing."""
        gains: Singles = _doubt(weights @ yeses) - weights @ _doubt(yeses)
        return gains

    def pairs(self, rng: np.random.Generator) -> list[tuple[int, int]]:
        """Good pairs, best first."""
        found: dict[tuple[int, int], float] = {}
        for row in rng.permutation(len(self.items))[:STARTS].tolist():
            seen = [row]
            for _ in range(SWAPS):
                gains = self._gains(self._yeses(row), self._weights)
                gains[self._implied(row)] = -1
                best = np.argsort(-gains, kind="stable")[:3].tolist()
                found |= {(row, other): float(gains[other]) for other in best if other != row}
                if (row := best[0]) in seen:
                    break
                seen.append(row)
        return sorted(found, key=found.__getitem__, reverse=True)

    def questions(self, size: int, rng: np.random.Generator) -> Iterator[list[int]]:
        """A snapshot grows by the row that would tell most, were its likeliest answers known."""
        for pair in self.pairs(rng):
            chosen, weights = list(pair), self._weights
            yeses = [self._yeses(chosen[0])] if size > 2 else []
            while len(chosen) < size:
                for earlier in yeses:
                    said = earlier[:, chosen[-1]]
                    weights = weights * (said if weights @ said > 0.5 else 1 - said) ** (
                        1 / len(yeses)
                    )
                    weights /= weights.sum()
                yeses.append(self._yeses(chosen[-1]))
                gains = np.sum([self._gains(own, weights) for own in yeses], axis=0)
                gains[chosen] = -np.inf
                chosen.append(int(gains.argmax()))
            yield self.items[chosen].tolist()
