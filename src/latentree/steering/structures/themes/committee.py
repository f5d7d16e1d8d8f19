"""Chains of forests that follow the posterior as answers come."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.model.resampling import systematic_resample
from latentree.steering.posterior import log_weight_by_mistakes
from latentree.steering.protocol import Arrays
from latentree.steering.structures.themes import kernels
from latentree.steering.structures.themes.prior import PriorGrid
from latentree.steering.structures.themes.settings import Settings


class PairAnswers(NamedTuple):
    """The answers, by pair of columns."""

    first: Ints
    second: Ints
    yes: Ints
    no: Ints
    latest: Ints  # the place of its last answer among all
    verdict: NDArray[np.bool_]  # the majority's, and the later answer's on a tie

    @classmethod
    def of(cls, answers: Sequence[tuple[int, int, bool]]) -> "PairAnswers":
        pairs: dict[tuple[int, int], list[int]] = {}
        for place, (a, b, same) in enumerate(answers):
            yes, no, *_ = pairs.get(key := (min(a, b), max(a, b)), (0, 0))
            pairs[key] = [yes + same, no + (not same), place, same]
        table = np.array([[*pair, *own] for pair, own in pairs.items()], np.int64).reshape(-1, 6)
        first, second, ayes, noes, latest, last = table.T
        return cls(first, second, ayes, noes, latest, np.where(ayes == noes, last > 0, ayes > noes))

    def mistakes(self, members: Ints) -> Ints:
        together = members[:, self.first] == members[:, self.second]
        counts: Ints = together @ (self.no - self.yes) + self.yes.sum()
        return counts

    def log_weights(self, beta: float | None) -> Floats:
        return log_weight_by_mistakes(int(self.yes.sum() + self.no.sum()), beta)


def _roots(parents: Ints) -> Ints:
    for _ in range(parents.shape[1].bit_length()):
        parents = np.take_along_axis(parents, parents, axis=1)
    return parents


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))


def smc_step(
    committee: Arrays | None,
    grid: PriorGrid,
    before: PairAnswers,
    pairs: PairAnswers,
    beta: float | None,
    rng: np.random.Generator,
    settings: Settings,
) -> Arrays:
    """Reweight the chains by the new answers, resample them, and move them."""
    size, draws = grid.cuts.shape[1], settings.draws
    chains = min(max(settings.work // (draws * size**2), settings.min_chains), settings.max_chains)
    if committee is None:
        drawn = rng.choice(len(grid.cuts), chains * draws, p=grid.probabilities)
        first = kernels.sample_prior(*grid[:3], drawn, _seed(rng))
        return {"forests": first.astype(np.int16), "members": _roots(first).astype(np.int16)}
    log_weights, mistakes = pairs.log_weights(beta), pairs.mistakes(committee["members"])
    logs = log_weights[mistakes] - before.log_weights(beta)[before.mistakes(committee["members"])]
    kept = systematic_resample(np.exp(logs - logs.max()), chains, rng)
    parents, mistakes = committee["forests"][kept].astype(np.int64), mistakes[kept]
    answers = _by_node(pairs, size)
    forests, members = [], []
    for _ in range(draws):
        roots = kernels.gibbs_sweep(parents, *grid[:4], *answers, mistakes, log_weights, _seed(rng))
        forests.append(parents.astype(np.int16))
        members.append(roots.astype(np.int16))
    return {"forests": np.vstack(forests), "members": np.vstack(members)}


def _by_node(pairs: PairAnswers, size: int) -> tuple[Ints, Ints, Ints]:
    """Where each node's answers start, their other columns, and what joining those costs."""
    own, partners = np.r_[pairs.first, pairs.second], np.r_[pairs.second, pairs.first]
    order = np.argsort(own, kind="stable")
    starts = np.searchsorted(own[order], np.arange(size + 1))
    return starts, partners[order], np.tile(pairs.no - pairs.yes, 2)[order]
