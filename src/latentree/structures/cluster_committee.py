"""A committee of clusterings, kept up by sequential Monte Carlo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Bytes, Floats, Ints
from latentree.interview.posterior import ERROR_PRIOR, ERROR_RATES, log_weight_by_mistakes
from latentree.interview.protocol import Answer
from latentree.structures.cluster_moves import glide, regroup
from latentree.structures.cluster_space import Singles

MEMBERS = 128
MOST_CLASSES = 40  # in a member, unless their number is given
LEAPS = 8
TRIES = 6  # births or deaths proposed in one move
WORK = 20_000_000  # items x classes x coordinates, summed over the moves after one answer
MOST_ROUNDS = 3
BLOCK = 2_000


class Told(NamedTuple):
    items: Ints  # those answered about, in order of first mention
    pairs: Ints  # [answer, 3]: two positions in `items`, and 1 if they belong together

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> "Told":
        seen: dict[int, int] = {}
        pairs = [
            (seen.setdefault(i, len(seen)), seen.setdefault(j, len(seen)), same)
            for (i, j), same in answers
        ]
        return cls(np.array(list(seen), np.int64), np.array(pairs, np.int64).reshape(-1, 3))

    def first(self, count: int) -> "Told":
        pairs = self.pairs[:count]
        return Told(self.items[: pairs[:, :2].max(initial=-1) + 1], pairs)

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
        scales = np.exp(self.hypers @ loadings)
        for count in np.unique(self.counts):
            members = np.flatnonzero(self.counts == count)
            own = (self.weights[members, :count] * scales[members, None]).astype(places.dtype)
            for start in range(0, len(places), BLOCK):
                scores = places[start : start + BLOCK] @ own.reshape(-1, places.shape[1]).T
                if rng is not None:
                    scores += rng.gumbel(size=scores.shape)
                best = scores.reshape(-1, len(members), count).argmax(axis=2)
                labels[members, start : start + BLOCK] = best.T
        return labels


@dataclass(frozen=True)
class Sampler:
    places: Singles  # [item, coordinate]
    loadings: Singles
    n_clusters: int | None
    beta: float | None

    def count_prior(self) -> Floats:
        """The log prior of each number of classes, with an impossible one at either end."""
        least, most = (self.n_clusters,) * 2 if self.n_clusters else (2, MOST_CLASSES)
        prior = np.full(most + 2, -np.inf)
        prior[least:-1] = -np.log(np.arange(least, most + 1))
        return prior

    def prior(self, rng: np.random.Generator, members: int = MEMBERS) -> Committee:
        chances = np.exp(self.count_prior())
        counts = _systematic(chances, members, rng)
        return Committee(
            rng.standard_normal((members, counts.max(), self.places.shape[1]), np.float32),
            rng.standard_normal((members, len(self.loadings)), np.float32),
            counts,
            np.full(members, 0.08),
            np.empty((members, 0), np.uint8),
        )

    def absorb(
        self, committee: Committee, told: Told, new: int, rng: np.random.Generator
    ) -> Committee:
        """Take in the last `new` answers. Many are taken in stages, each a fraction of those before."""
        done = len(told.pairs) - new
        while done < len(told.pairs):
            reach = min(done + max(done // 6, 1 + new // 8 if new < 64 else 2), len(told.pairs))
            so_far = told.first(reach)
            committee = self._reweighted(committee, so_far, done, rng)
            effort = 1.0 if new < 64 else max(2.0, len(so_far.items) / 100)
            committee = self.moved(committee, so_far, effort, rng)
            done = reach
        return committee

    def _reweighted(
        self, committee: Committee, told: Told, done: int, rng: np.random.Generator
    ) -> Committee:
        unseen = self.places[told.items[committee.labels.shape[1] :]]
        labels = np.hstack([committee.labels, committee.classify(unseen, self.loadings, rng)])
        broken = told.broken(labels)
        logs = log_weight_by_mistakes(len(told.pairs), self.beta)[broken.sum(axis=1)]
        logs -= log_weight_by_mistakes(done, self.beta)[broken[:, :done].sum(axis=1)]
        kept = _systematic(np.exp(logs - logs.max()), len(logs), rng)
        return replace(committee, labels=labels).take(kept)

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
        self, committee: Committee, told: Told, effort: float, rng: np.random.Generator
    ) -> Committee:
        """Move the members in turn, for a bounded amount of work."""
        places, prior = self.places[told.items], self.count_prior()
        members, room, width = committee.weights.shape
        weights = np.zeros(
            (members, min(room + MOST_ROUNDS * TRIES, len(prior)), width), np.float32
        )
        weights[:, :room] = committee.weights
        own = Committee(weights, *(array.copy() for array in list(vars(committee).values())[1:]))
        cost = (len(places) + 20) * (own.counts.mean() + 2) * (width + 40)
        moves = int(np.clip(effort * WORK / cost, 4, MOST_ROUNDS * members))
        order = rng.permutation(members)
        for start in range(0, moves, members):
            betas = self._betas(own, told, rng)
            for m in order[: moves - start].tolist():
                member = places, self.loadings, own.labels[m], weights[m], own.hypers[m]
                fresh = rng.standard_normal((TRIES, width), np.float32)
                seed = int(rng.integers(2**32))
                count = regroup(*member, own.counts[m], told.pairs, betas[m], prior, fresh, seed)
                noise = rng.standard_normal(count * width + len(self.loadings), np.float32)
                taken = glide(*member, count, own.steps[m], LEAPS, noise, 1 - rng.random())
                own.counts[m] = count
                own.steps[m] = min(own.steps[m] * (1.12 if taken else 0.7), 0.3)
        return replace(own, weights=weights[:, : own.counts.max()].copy())


def _systematic(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Draw in proportion to the weights, with the least variance."""
    ends = weights.cumsum()
    return np.searchsorted(ends, (np.arange(count) + 1 - rng.random()) / count * ends[-1])
