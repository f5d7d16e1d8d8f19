"""Shortlist moves by data completion, and score the shortlist."""

from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from latentree.arrays import Floats
from latentree.model.inference.beliefs import Beliefs
from latentree.model.regularity import closest_states, merge_matrix
from latentree.model.tree import Tree
from latentree.search import moves
from latentree.search.context import Context, Purpose
from latentree.search.moves import EXPANSIONS, Move, Operator
from latentree.search.scoring.completion import DataCompletion, information
from latentree.search.scoring.patches import Patch, patch_for, resumed, split_along
from latentree.search.scoring.restricted import RestrictedLikelihood

Method = Literal["rl", "dc"]
Option = TypeVar("Option")


class Candidate(NamedTuple):
    move: Move
    merit: float  # its estimated gain in score; for an expansion, per added parameter
    basis: Tree  # the tree that it was scored on
    patch: Patch  # with its best parameters as the only start, where the scorer finds any


class MoveScorer:
    """Proposes and scores moves for one fitted tree. `turn` identifies it within the search.

    `fitted` holds the patches that have been fitted in this search. It is added to.
    """

    def __init__(
        self,
        tree: Tree,
        context: Context,
        method: str,
        turn: tuple[int, ...],
        fitted: dict[Move, Patch] | None = None,
    ) -> None:
        self._fitted = {} if fitted is None else fitted
        self.tree = tree
        self._context, self._settings = context, context.settings
        self._method = method
        self._turn = turn
        self.cost = 50 * len(context.rows)  # of scoring a move, as `Workers.map` counts it
        self.beliefs, stop = Beliefs(tree, context.rows), context.workers.stop
        self._completion = DataCompletion(self.beliefs, stop)
        stopping = self._settings.restricted_em._replace(haste=self._settings.haste)
        self._restricted = RestrictedLikelihood(self.beliefs, stopping, stop)

    def expansions(self, site: int) -> list[Move]:
        grown = moves.state_introductions(self.tree, site)
        merges = list(moves.pouch_merges(self.tree, site))
        if not grown and not merges and not moves.can_branch(self.tree, site):
            return []
        dependence = self._completion.dependence(site)
        if self._context.workers.stopped:
            return []
        left = sum(max(statistic - freedom, 0) for statistic, freedom in dependence.values()) / 2
        grown = [move for move in grown if left > self._settings.state_share * self._penalty(move)]
        introductions = self._most_dependent(moves.node_introductions(self.tree, site))
        return grown + introductions + self._most_dependent(merges)

    def _most_dependent(self, options: Iterable[Move]) -> list[Move]:
        ranked = []
        for move in options:
            statistic, freedom = self._completion.between(*move[1:])
            excess = (statistic - freedom) / 2
            if excess > self._settings.node_share * self._penalty(move):
                ranked.append(((freedom - statistic) / (2 * freedom + 1) ** 0.5, move))
        return _best(ranked, self._settings.pairs)

    def adjustments(self, site: int) -> list[Move]:
        around = self.tree.units(site)
        return [move for node in around for move in self._relocations(site, node)]

    def _relocations(self, site: int, node: int) -> list[Move]:
        """Where a node might go: to latents that know much of it, or more than the tree implies."""
        tree, penalty = self.tree, self._context.rows.bic_penalty
        if tree.states[node] == 1 or self._context.workers.stopped:
            return []
        completion, states, settings = self._completion, tree.states, self._settings
        present = completion.mutual_information(site, node)
        tables, towards = {site: tree.conditional(site, node)}, dict[int, int]()

        def implied_table(target: int) -> Floats:
            pending = [target]
            while pending[-1] not in tables:
                pending.append(towards[pending[-1]])
            for near, far in pairwise(reversed(pending)):
                tables[far] = tree.conditional(far, near) @ tables[near]
            return tables[target]

        informed, surprising = [], []
        for near, target in tree.beyond(site, node):
            known = completion.mutual_information(target, node, near != site)
            kept = known - (states[target] - states[site]) * tree.per_state(node) * penalty
            towards[target] = near
            if kept > settings.target_share * present:
                informed.append((-kept, target))
            within_slack = kept > present - settings.surprise_slack * penalty
            if near != site and within_slack and known > penalty:
                sizes = completion.factorised_counts(target, node).sum(1, keepdims=True)
                unexplained = known - information(sizes * implied_table(target))
                if unexplained > penalty / 2:
                    surprising.append((-unexplained, target))
        targets = sorted({*_best(informed, settings.targets), *_best(surprising, settings.targets)})
        return [Move(Operator.NODE_RELOCATION, site, node, target) for target in targets]

    def enhancements(self, site: int, new: int) -> list[Move]:
        """The neighbours of `site` that might do better at its neighbour `new`."""
        ranked = []
        for node in moves.linked(self.tree, site):
            if node != new:
                move = Move(Operator.NODE_RELOCATION, site, node, new)
                present, there = (self._completion.mutual_information(n, node) for n in (site, new))
                share = (there - self._penalty(move)) / (present + 1e-9)
                if share > self._settings.target_share:
                    ranked.append((-share, move))
        return _best(ranked, self._settings.enhancements)

    def simplifications(self, site: int) -> list[Move]:
        return list(filter(self._is_affordable, moves.simplifications(self.tree, site)))

    def _is_affordable(self, move: Move) -> bool:
        """Judged by the information about its neighbours that the latent would lose."""
        tree, site, rows = self.tree, move.site, self._context.rows
        sizes, saved = rows.total * tree.marginal(site), max(-self._penalty(move), rows.bic_penalty)
        if move.operator == Operator.POUCH_SPLIT:
            leaf = tree.normals[move.first]
            at = leaf.pouch.columns.index(move.second)
            inflation = leaf.covariances[:, at, at] * np.linalg.inv(leaf.covariances)[:, at, at]
            return bool(self._settings.split_share * sizes @ np.log(inflation) / 2 < saved)
        joints = {n: sizes[:, None] * tree.conditional(site, n) for n in tree.neighbours[site]}
        if move.operator == Operator.DETACHMENT:
            lost = information(joints[move.first])
            if move.first < tree.columns:  # only the rows that answer it lose anything
                lost *= rows.answers[move.first] / rows.total
            return -self._penalty(move) > self._settings.relocation_share * lost
        if move.operator == Operator.STATE_DELETION:
            merged = merge_matrix(len(sizes), closest_states(tree, site)[0])
            most = self._settings.state_loss
        else:
            merged, most = tree.conditional(site, move.first), self._settings.node_loss
            del joints[move.first]
        losses = [information(own) - information(merged.T @ own) for own in joints.values()]
        # What is lost about one neighbour alone only returns to that neighbour's own doubt.
        return sum(losses) - max(losses, default=0) < most * saved

    def is_hopeless(self, candidate: Candidate) -> bool:
        move, merit = candidate[:2]
        # The bound is nearly tight but for relocations and node deletions, which often recover.
        if self._method != "rl" or move.operator == Operator.NODE_RELOCATION:
            return False
        penalty = self._context.rows.bic_penalty
        if move.operator == Operator.NODE_DELETION:
            return merit < -self._settings.deletion_shortfall * penalty
        added = moves.added_parameters(self.tree, move)
        net = merit * max(added, 1) if move.operator in EXPANSIONS else merit
        settings = self._settings
        is_merger = move.operator == Operator.STATE_DELETION
        shortfall = settings.merger_shortfall if is_merger else settings.shortfall
        return net < -shortfall * penalty * max(abs(added), 2)

    def _penalty(self, move: Move) -> float:
        return moves.added_parameters(self.tree, move) * self._context.rows.bic_penalty

    def score(self, move: Move) -> Candidate:
        context, added = self._context, moves.added_parameters(self.tree, move)
        cost, earlier = added * context.rows.bic_penalty, self._fitted.get(move)
        patch = (earlier and resumed(self.tree, move, earlier)) or self._new_patch(move)
        theta: Floats | None
        if self._method == "rl":
            gain, theta = self._restricted.gain(move, patch, cost)
        else:
            gain, theta = self._completion.gain(move)
        if theta is not None:
            patch = self._fitted[move] = Patch(patch.links, theta[None, :], *patch[2:])
        merit = gain - cost
        if move.operator in EXPANSIONS:
            merit /= max(added, 1)
        return Candidate(move, merit, self.tree, patch)

    def _new_patch(self, move: Move) -> Patch:
        rng = partial(self._context.rng, Purpose.MOVE, *self._turn, *move)
        is_split = move.operator == Operator.STATE_INTRODUCTION
        if is_split and (steepest := self._completion.steepest_splits(move.site, rng())):
            return split_along(self.tree, move.site, *steepest)
        return patch_for(self.tree, move, rng)

    def score_all(self, options: Iterable[Move]) -> list[Candidate]:
        workers = self._context.workers

        def score(move: Move) -> Candidate | None:
            return None if workers.stopped else self.score(move)

        scored = workers.map(score, list(options), self.cost)
        return [candidate for candidate in scored if candidate is not None]


def _best(ranked: list[tuple[float, Option]], count: int) -> list[Option]:
    return [option for _, option in sorted(ranked)[:count]]
