"""Chains of forests that follow the posterior as answers come."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentree.arrays import Floats, Ints
from latentree.steering.posterior import log_weight_by_mistakes
from latentree.steering.protocol import Arrays
from latentree.steering.structures.themes import kernels as theme_kernels
from latentree.steering.structures.themes.prior import Levels

MAX_CHAINS, MIN_CHAINS = 256, 24
DRAWS = 4  # members kept from each chain
WORK = 2_000_000  # pairs of nodes looked at for one answer, where that allows a sweep for each draw
MAX_SWEEPS = 3  # between draws
HEATS = (0.03, 0.1, 0.2, 0.4, 0.7)  # a surprise is let in by these steps
SURVIVORS = 0.1  # it is a surprise if a smaller share of the chains would outlive it


class Told(NamedTuple):
    """The answers, by pair of columns."""

    first: Ints
    second: Ints
    yes: Ints
    no: Ints
    latest: Ints  # the place of its last answer among all
    verdict: NDArray[np.bool_]  # the majority's, and the later answer's on a tie

    @classmethod
    def of(cls, answers: Sequence[tuple[int, int, bool]]) -> "Told":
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


def _tops(parents: Ints) -> Ints:
    for _ in range(parents.shape[1].bit_length()):
        parents = np.take_along_axis(parents, parents, axis=1)
    return parents


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))


def advanced(
    committee: Arrays | None,
    levels: Levels,
    before: Told,
    told: Told,
    beta: float | None,
    rng: np.random.Generator,
) -> Arrays:
    """Reweight the chains by the new answers, resample them, and move them."""
    size = levels.cuts.shape[1]
    chains = int(np.clip(WORK // (DRAWS * size**2), MIN_CHAINS, MAX_CHAINS))
    sweeps = int(np.clip(WORK // (DRAWS * size**2 * chains), 1, MAX_SWEEPS))
    if committee is None:
        drawn = rng.choice(len(levels.chances), chains * DRAWS, p=levels.chances)
        first = theme_kernels.from_prior(*levels[:3], drawn, _seed(rng))
        return {"forests": first.astype(np.int16), "members": _tops(first).astype(np.int16)}
    log_weights, mistakes = told.log_weights(beta), told.mistakes(committee["members"])
    logs = log_weights[mistakes] - before.log_weights(beta)[before.mistakes(committee["members"])]
    weights = np.exp(logs - logs.max())
    surprised = weights.sum() ** 2 < SURVIVORS * chains * np.square(weights).sum()
    marks = (rng.random() + np.arange(chains)) / chains * weights.sum()
    kept = np.minimum(np.searchsorted(weights.cumsum(), marks), len(weights) - 1)
    parents, mistakes = committee["forests"][kept].astype(np.int64), mistakes[kept]
    answers = _by_node(told, size)
    forests, members = [], []
    for heat in [*(HEATS if surprised else ()), *[1.0] * DRAWS]:
        tops = theme_kernels.sweep(
            parents, *levels[:4], *answers, mistakes, heat * log_weights, sweeps, _seed(rng)
        )
        forests.append(parents.astype(np.int16))
        members.append(tops.astype(np.int16))
    return {"forests": np.vstack(forests[-DRAWS:]), "members": np.vstack(members[-DRAWS:])}


def _by_node(told: Told, size: int) -> tuple[Ints, Ints, Ints]:
    """Where each node's answers start, their other columns, and what joining those costs."""
    own, partners = np.r_[told.first, told.second], np.r_[told.second, told.first]
    order = np.argsort(own, kind="stable")
    starts = np.searchsorted(own[order], np.arange(size + 1))
    return starts, partners[order], np.tile(told.no - told.yes, 2)[order]
