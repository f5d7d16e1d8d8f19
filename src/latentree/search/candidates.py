"""Shortlist moves by data completion, and score the shortlist."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.search import moves
from latentree.search.completion import DataCompletion
from latentree.search.context import Context
from latentree.search.moves import Move, Operator
from latentree.search.patches import Patch, patch_for
from latentree.search.restricted import RestrictedLikelihood
from latentree.tree.beliefs import Beliefs
from latentree.tree.shape import Tree

Method = Literal["rl", "dc"]

PAIRS = 4  # node introductions kept for each latent
TARGETS = 2  # relocations kept for each node


class Candidate(NamedTuple):
    move: Move
    gain: float  # estimated, in score
    merit: float  # what candidates are ranked by
    basis: Tree  # the tree that it was scored on
    patch: Patch | None  # with its best parameters as the only start, where the scorer has them


def merit(gain: float, move: Move, added: int) -> float:
    """Expansions compete by gain per added parameter, or large ones would always go first."""
    return gain / max(added, 1) if move.operator <= Operator.NODE_INTRODUCTION else gain


class Judge:
    """Proposes and scores moves for one fitted tree."""

    def __init__(self, tree: Tree, context: Context, method: Method, turn: tuple[int, ...]) -> None:
        self.tree = tree
        self._context = context
        self._method = method
        self._turn = turn
        beliefs = Beliefs(tree, context.rows)
        self._completion = DataCompletion(beliefs)
        self._restricted = RestrictedLikelihood(beliefs, context.workers.stop)

    def expansions(self, site: int) -> list[Move]:
        pairs = moves.node_introductions(self.tree, site)
        if len(pairs) > PAIRS:
            dependence = self._completion.dependence(site)

            def excess(move: Move) -> float:
                statistic, freedom = dependence[move.first, move.second]
                return (freedom - statistic) / (2 * freedom + 1) ** 0.5

            pairs = sorted(pairs, key=excess)[:PAIRS]
        return moves.state_introductions(self.tree, site) + pairs

    def adjustments(self, site: int) -> list[Move]:
        return [
            move
            for node in self.tree.neighbours[site]
            for move in self._most_promising(moves.relocations(self.tree, site, node), TARGETS)
        ]

    def simplifications(self, site: int) -> list[Move]:
        options = moves.simplifications(self.tree, site)
        cuts = [move for move in options if move.operator == Operator.DETACHMENT]
        return options[: len(options) - len(cuts)] + self._most_promising(cuts, 1)

    def _most_promising(self, options: list[Move], count: int) -> list[Move]:
        if len(options) <= count:
            return options
        return sorted(options, key=lambda m: self._cost(m) - self._completion.gain(m)[0])[:count]

    def _cost(self, move: Move) -> float:
        return moves.added_parameters(self.tree, move) * self._context.rows.price

    def patch(self, move: Move) -> Patch:
        return patch_for(self.tree, move, self._context.rng(*self._turn, *move))

    def score(self, move: Move) -> Candidate:
        added = moves.added_parameters(self.tree, move)
        cost = added * self._context.rows.price
        patch = self.patch(move)
        theta: Floats | None
        if self._method == "rl":
            gain, theta = self._restricted.gain(move, patch, cost)
        else:
            gain, theta = self._completion.gain(move)
        if theta is not None:
            patch = patch._replace(starts=theta[None, :])
        return Candidate(move, gain - cost, merit(gain - cost, move, added), self.tree, patch)

    def score_all(self, options: Iterable[Move]) -> list[Candidate]:
        workers = self._context.workers
        cost = 100 * len(self._context.rows)
        scored = workers.map(lambda m: None if workers.stopped else self.score(m), list(options), cost)
        return [candidate for candidate in scored if candidate is not None]
