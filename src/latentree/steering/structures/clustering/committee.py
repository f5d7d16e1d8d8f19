"""A committee of clusterings, kept up by sequential Monte Carlo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from latentree.arrays import Bytes, Floats, Ints
from latentree.steering.posterior import ERROR_PRIOR, ERROR_RATES, log_weight_by_mistakes
from latentree.steering.protocol import Answer
from latentree.steering.structures.clustering.kernels import glide, regroup, winners
from latentree.steering.structures.clustering.space import Singles

MEMBERS = 128
MAX_CLASSES = 40  # in a member, unless their number is given
LEAPS = 8
TRIES = 6  # births or deaths proposed in one move
WORK = 12_000_000  # items x classes x coordinates, summed over the moves after one answer
FLOOD = 64  # more new answers than this are taken in by a few long chains
CHAINS = 4
TRUSTING = 6.0  # beta, for a person who hardly ever errs
FLOOD_MOVES = 16  # for each chain, at each stage
REPULSION = 2.0  # the log prior that a member loses for each pair of anchors that it joins
BLOCK = 280


def linked(nodes: int, first: Ints, second: Ints) -> Ints:
    """Each node's connected component."""
    links = csr_array((np.ones(len(first)), (first, second)), (nodes, nodes))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


class Told(NamedTuple):
    items: Ints  # the anchors, then those answered about, in order of first mention
    pairs: Ints  # [answer, 3]: two positions in `items`, and 1 if they belong together

    @classmethod
    def of(cls, answers: Sequence[Answer], anchors: Ints) -> "Told":
        seen = {item: position for position, item in enumerate(anchors.tolist())}
        pairs = [
            (seen.setdefault(i, len(seen)), seen.setdefault(j, len(seen)), same)
            for (i, j), same in answers
        ]
        return cls(np.array(list(seen), np.int64), np.array(pairs, np.int64).reshape(-1, 3))

    def first(self, count: int, least_items: int) -> "Told":
        pairs = self.pairs[:count]
        return Told(self.items[: pairs[:, :2].max(initial=least_items - 1) + 1], pairs)

    def consistent(self) -> bool:
        """Whether some clustering agrees with every answer."""
        joined, parted = (self.pairs[self.pairs[:, 2] == same, :2].T for same in (1, 0))
        groups = linked(len(self.items), *joined)
        return not np.any(groups[parted[0]] == groups[parted[1]])

    def broken(self, labels: NDArray[Any]) -> NDArray[np.bool_]:
        """[..., answer], for labels [..., answered item]."""
        together = labels[..., self.pairs[:, 0]] == labels[..., self.pairs[:, 1]]
        wrong: NDArray[np.bool_] = together != self.pairs[:, 2].astype(bool)
        return wrong


@dataclass(frozen=True)
class Committee:
    weights: Singles  # [member, class, coordinate]
    hypers: Singles  # [member, hyperparameter]
    counts: Ints  # [member]: classes in use
    steps: Floats  # [member]: the length of a leap
    labels: Bytes  # [member, answered item]

    def take(self, members: Ints) -> "Committee":
        return Committee(*(array[members] for array in vars(self).values()))

    def classify(
        self, places: NDArray[Any], loadings: Singles, rng: np.random.Generator | None = None
    ) -> Bytes:
        """[member, row]: the likeliest class, or with `rng` one drawn. As precise as `places`."""
        labels = np.empty((len(self.counts), len(places)), np.uint8)
        used = np.arange(self.weights.shape[1]) < self.counts[:, None]
        scales = np.exp(self.hypers @ loadings).repeat(self.counts, axis=0)
        classes = (self.weights[used] * scales).astype(places.dtype, copy=False)
        for start in range(0, len(places), BLOCK):
            scores = classes @ places[start : start + BLOCK].T
            if rng is not None:
                scores -= np.log(rng.standard_exponential(scores.shape))  # Gumbel noise
            labels[:, start : start + BLOCK] = winners(scores, self.counts)
        return labels


@dataclass(frozen=True)
class Sampler:
    places: Singles  # [item, coordinate]
    loadings: Singles
    n_clusters: int | None
    beta: float | None
    anchors: Ints  # items that the prior would rather keep apart

    def count_prior(self) -> Floats:
        """The log prior of each number of classes, with an impossible one at either end."""
        least, most = (self.n_clusters,) * 2 if self.n_clusters else (2, MAX_CLASSES)
        prior = np.full(most + 2, -np.inf)
        prior[least:-1] = -np.log(np.arange(least, most + 1))
        return prior

    def prior(self, rng: np.random.Generator, members: int = MEMBERS) -> Committee:
        chances = np.exp(self.count_prior())
        counts = _systematic(chances, members, rng)
        drawn = Committee(
            rng.standard_normal((members, counts.max(), self.places.shape[1]), np.float32),
            rng.standard_normal((members, len(self.loadings)), np.float32),
            counts,
            np.full(members, 0.08),
            np.empty((members, 0), np.uint8),
        )
        if len(self.anchors) < 2:
            return self._covering(drawn, self.anchors, rng)
        told = Told.of([], self.anchors)
        return self.moved(self._covering(drawn, told.items, rng), told, 10 * members, rng)

    def absorb(
        self, committee: Committee, told: Told, new: int, rng: np.random.Generator
    ) -> Committee:
        """Take in the last `new` answers, in stages."""
        done, members = len(told.pairs) - new, len(committee.counts)
        # Each stage of a flood leaves few survivors, so there a few members get all the moves.
        flood = new > FLOOD and new > done // 4
        if flood:
            committee = committee.take(rng.permutation(members)[:CHAINS])
        # A batch that holds together is first taken on trust. Otherwise the chains would write off
        # as slips a division that they have not yet had the time to learn.
        trusted = self.beta is None and new > max(done // 4, 8) and told.consistent()
        mover = replace(self, beta=TRUSTING) if trusted else self
        while done < len(told.pairs):
            stride = max(done // 3, 8) if flood else 1 + new // 4
            so_far = told.first(done + stride, committee.labels.shape[1])
            committee = mover._reweighted(committee, so_far, done, rng)
            moves = FLOOD_MOVES * CHAINS if flood else self._affordable(committee)
            committee = mover.moved(committee, so_far, moves, rng)
            done = len(so_far.pairs)
        while len(committee.counts) < members:
            committee = committee.take(np.arange(len(committee.counts)).repeat(2)[:members])
            committee = self.moved(committee, told, members // 4, rng)
        return committee

    def _affordable(self, committee: Committee) -> int:
        cost = (committee.labels.shape[1] + 20) * (committee.counts.mean() + 2)
        moves = WORK / cost / (self.places.shape[1] + 40)
        return int(np.clip(moves, 4, len(committee.counts)))

    def _covering(self, committee: Committee, items: Ints, rng: np.random.Generator) -> Committee:
        """With labels drawn for those of the items that have none yet."""
        drawn = committee.classify(
            self.places[items[committee.labels.shape[1] :]], self.loadings, rng
        )
        return replace(committee, labels=np.hstack([committee.labels, drawn]))

    def _reweighted(
        self, committee: Committee, told: Told, done: int, rng: np.random.Generator
    ) -> Committee:
        committee = self._covering(committee, told.items, rng)
        broken = told.broken(committee.labels)
        logs = log_weight_by_mistakes(len(told.pairs), self.beta)[broken.sum(axis=1)]
        logs -= log_weight_by_mistakes(done, self.beta)[broken[:, :done].sum(axis=1)]
        return committee.take(_systematic(np.exp(logs - logs.max()), len(logs), rng))

    def _betas(self, committee: Committee, told: Told, rng: np.random.Generator) -> Floats:
        """For each member, beta at an error rate drawn given its mistakes."""
        if self.beta is not None:
            return np.full(len(committee.counts), self.beta)
        betas = np.log((1 - ERROR_RATES) / ERROR_RATES)
        logs = np.log(ERROR_PRIOR) + len(told.pairs) * np.log1p(-ERROR_RATES)
        logs = logs - told.broken(committee.labels).sum(axis=1)[:, None] * betas
        drawn: Floats = betas[np.argmax(logs + rng.gumbel(size=logs.shape), axis=1)]
        return drawn

    def moved(
        self, committee: Committee, told: Told, moves: int, rng: np.random.Generator
    ) -> Committee:
        """Make this many moves, on the members in turn."""
        places, prior = self.places[told.items], self.count_prior()
        members, _, width = committee.weights.shape
        own = Committee(*(array.copy() for array in vars(committee).values()))
        weights = [rows[:count] for rows, count in zip(own.weights, own.counts, strict=True)]
        apart = np.column_stack(np.triu_indices(len(self.anchors), 1))
        pairs = np.ascontiguousarray(np.vstack([told.pairs[:, :2], apart]))
        pulls, signs = np.full(len(pairs), -REPULSION), 2.0 * told.pairs[:, 2] - 1
        order = rng.permutation(members)
        for start in range(0, moves, members):
            betas = self._betas(own, told, rng)
            for m in order[: moves - start].tolist():
                rows = np.vstack([weights[m], np.zeros((TRIES, width), np.float32)])
                member = places, self.loadings, own.labels[m], rows, own.hypers[m]
                pulls[: len(signs)] = betas[m] * signs
                fresh = rng.standard_normal((TRIES, width), np.float32)
                seed = int(rng.integers(2**32))
                count = regroup(*member, own.counts[m], pairs, pulls, prior, fresh, seed)
                noise = rng.standard_normal(count * width + len(self.loadings), np.float32)
                taken = glide(*member, count, own.steps[m], LEAPS, noise, 1 - rng.random())
                weights[m], own.counts[m] = rows[:count], count
                own.steps[m] = min(own.steps[m] * (1.12 if taken else 0.7), 0.3)
        padded = np.zeros((members, own.counts.max(), width), np.float32)
        for m, rows in enumerate(weights):
            padded[m, : len(rows)] = rows
        return replace(own, weights=padded)


def _systematic(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Draw in proportion to the weights, with the least variance."""
    ends = weights.cumsum()
    drawn: Ints = np.searchsorted(ends, (np.arange(count) + 1 - rng.random()) / count * ends[-1])
    return drawn
