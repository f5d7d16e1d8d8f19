"""EAST's moves as a person chooses them, and the search that goes on from their tree.

Moves know nothing of direct effects between categorical columns. So they are made on a bare tree,
which gets its joint tables back before it is fitted.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from latentree.model.inference.circuit import Stopping
from latentree.model.inference.em import FINAL, Fit, Fitter, lift_tables
from latentree.model.leaves.joint import independent_joints, with_partners
from latentree.model.regularity import closest_states, merge_matrix, regularise
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.search.context import Context, Purpose
from latentree.search.east import run_east
from latentree.search.gaps.thin import detach_chance_links
from latentree.search.large.course import fits_whole
from latentree.search.large.sharded import fit_tables, repair_and_refit
from latentree.search.leaves.fitted import choose_families, with_families_of
from latentree.search.moves import NO_NODE, Move, Operator
from latentree.search.nominal import Discovery, finish, search_nominal
from latentree.search.perturb.iterated_search import iterated_search
from latentree.search.scoring.patches import patch_for, split_state
from latentree.search.starts import ClassBaseline
from latentree.search.steps import Trajectory

RACE = Stopping(300, 0.01, 8)
STARTS = 8  # in one race
RACE_ROWS = 8_000  # a table of over twice as many has its races on a sample
# Races of restarts: as many as these cells, times the states, allow. It keeps an edit to a moment.
RESTART_WORK, MAX_RESTARTS = 2e6, 12
MIN_GAIN = 0.02  # in score. Less is the same optimum, with its states in another order


class Change(NamedTuple):
    starts: list[Tree]  # bare, of one shape, and not yet repaired
    touched: tuple[int, ...] = ()  # the latents whose states may now be better put otherwise
    added: int | None = None  # a new latent, whose number of states is open


class Editor:
    """Changes to one tree, and their fits to the context's rows."""

    def __init__(self, tree: Tree, context: Context, is_classes: bool = False) -> None:
        self._tree, self._context, self._is_classes = tree, context, is_classes
        self._bare, self._rng = _bare(tree), context.rng(Purpose.MOVE)

    def move(self, node: int, target: int) -> Change:
        """A latent takes with it all that lies beyond it, as seen from the target."""
        site = self._tree.path(node, target)[1]
        return Change([self._relocate(self._bare, [node], target)], (site, target))

    def add_state(self, site: int) -> Change:
        return Change(
            [*split_state(self._bare, site, self._rng, STARTS).trees(self._bare)], (site,)
        )

    def remove_state(self, site: int) -> Change:
        return Change(_mergers(self._bare, site), (site,))

    def merge_states(self, site: int, pair: tuple[int, int]) -> Change:
        """It has no restarts, which would merge whichever states they liked."""
        return Change([self._bare.regroup(site, merge_matrix(self._bare.states[site], pair))])

    def add_latent(self, site: int, nodes: Sequence[int]) -> Change:
        bare, new = self._bare, self._bare.unused_node
        first, *rest = self._units(nodes)
        move = Move(Operator.NODE_INTRODUCTION, site, first, rest[0] if rest else NO_NODE)
        starts = [self._relocate(own, rest[1:], new) for own in self._apply(bare, move)]
        while starts[0].states[new] < bare.states[site] and rest[1:]:  # it was sized for two
            starts = [self._split(own, new) for own in starts]
        return Change(starts, (new, site), new)

    def remove_latent(self, site: int, host: int) -> Change:
        return Change(self._apply(self._bare, Move(Operator.NODE_DELETION, site, host)), (host,))

    def fit(self, change: Change) -> Fit:
        """Repaired, if it must be, and run to convergence from the best of its starts."""
        best, new = self._race(change.starts), change.added
        while new is not None and best.tree.states.get(new, 0) > 2:
            fewer = self._race(_mergers(_bare(best.tree), new), best.score)
            if fewer.rank <= best.rank or new not in fewer.tree.states:
                break
            best = fewer
        best = self._restart(best, change.touched)
        return fit_tables(best.tree, self._context, FINAL)

    def _units(self, nodes: Sequence[int]) -> list[int]:
        """Those of the bare tree, where a joint table's columns stand apart."""
        members = (own for node in nodes for own in self._tree.members(self._tree.unit(node)))
        return list(dict.fromkeys(map(self._bare.unit, members)))

    def _apply(self, tree: Tree, move: Move) -> list[Tree]:
        return list(patch_for(tree, move, lambda: self._rng).trees(tree))

    def _relocate(self, tree: Tree, nodes: Sequence[int], target: int) -> Tree:
        for unit in self._units(nodes):
            if (site := tree.path(unit, target)[1]) != target:
                (tree,) = self._apply(tree, Move(Operator.NODE_RELOCATION, site, unit, target))
        return tree

    def _split(self, tree: Tree, site: int) -> Tree:
        return next(split_state(tree, site, self._rng, 1).trees(tree))

    def _restart(self, best: Fit, touched: Sequence[int]) -> Fit:
        """Merge some of a latent's states at random and split them again, for each in turn."""
        if not (sites := [own for own in touched if best.tree.states.get(own, 0) > 1]):
            return best
        work = self._sample.codes.size * max(best.tree.states[own] for own in sites)
        for turn in range(int(np.clip(RESTART_WORK / work, 1, MAX_RESTARTS))):
            if self._context.workers.stopped:
                break
            bare, site = _bare(best.tree), sites[turn % len(sites)]
            fit = self._race([self._shake(bare, site) for _ in range(STARTS)], best.score)
            best = fit if fit.rank > (best.is_sound, best.score + MIN_GAIN) else best
        return best

    def _shake(self, tree: Tree, site: int) -> Tree:
        states = tree.states[site]
        for now in range(states, states - min(self._rng.choice([1, 1, 2, 3]), states - 1), -1):
            first, second = self._rng.choice(now, 2, replace=False).tolist()
            tree = tree.regroup(site, merge_matrix(now, (first, second)))
        while tree.states[site] < states:
            tree = self._split(tree, site)
        return tree

    @cached_property
    def _sample(self) -> Rows:
        rows = self._context.rows
        if len(rows) <= 2 * RACE_ROWS:
            return rows
        return rows.resample(RACE_ROWS, self._context.rng(Purpose.SAMPLE))

    def _race(self, starts: list[Tree], to_beat: float = -np.inf) -> Fit:
        """The worse half of the starts drop out, again and again."""
        context, rows = self._context, self._sample
        trees = (
            starts if self._is_classes and len(starts[0].latents) == 1 else map(regularise, starts)
        )
        trees = [self._with_joints(own) for own in trees]
        # Rooted at the centre of the columns' entropy, branches have the fewest distinct patterns.
        root = trees[0].centre(trees[0].root, context.rows.entropies)
        shape, *others = (own.reroot(root) for own in trees)
        alike = [own for own in others if (own.parent, own.states) == (shape.parent, shape.states)]
        fitter = Fitter(shape, rows)
        thetas = fitter.circuit.lift(np.array([fitter.theta(own) for own in (shape, *alike)]))
        if rows is context.rows:
            return fitter.fit(thetas, RACE, context.workers.stop, to_beat)
        tree = fitter.fit(thetas, RACE, context.workers.stop).tree if alike else shape
        return fit_tables(lift_tables(tree, rows), context, RACE, to_beat)

    def _with_joints(self, bare: Tree) -> Tree:
        """One whose columns' own tables have not changed keeps its associations."""
        if not (old := self._tree).joints:
            return bare
        joints = (
            old.joints[own.columns[0]]
            if all(np.array_equal(bare.tables[n], old.tables[n]) for n in own.columns)
            else own
            for own in independent_joints(bare.families, bare.tables)
        )
        return bare.with_leaves(bare.families, bare.normals.values(), joints)


def _bare(tree: Tree) -> Tree:
    return Tree(tree.columns, tree.parent, tree.tables, tree.families, tree.normals.values())


def _mergers(tree: Tree, site: int) -> list[Tree]:
    pairs = closest_states(tree, site)[:STARTS]
    return [tree.regroup(site, merge_matrix(tree.states[site], pair)) for pair in pairs]


def search_from(tree: Tree, context: Context) -> Discovery:
    """EAST and its perturbations. The result has no direct effect that was asked for."""
    families = tuple(own._replace(joint=0) for own in with_partners(tree.families, ()))
    tree = _bare(tree).with_leaves(families, tree.normals.values())
    context = replace(context, rows=with_families_of(tree, context.rows))
    if not (families or fits_whole(context)):
        found = search_nominal(context, tree)
        best = Trajectory(found.fit, found.steps)
    else:
        best = run_east(context, Trajectory.start(repair_and_refit(tree, context), ""), (0,))
        budget = context.settings.perturbation_budget(best.work)
        if families and (own := choose_families(best.fit.tree, context.rows)) is not best.fit.tree:
            fit = repair_and_refit(own, context)
            best = best.then("choose leaves", "by BIC", fit) if fit.rank > best.fit.rank else best
        best = iterated_search(context, best, 0, budget)
    return finish(context, detach_chance_links(context, best), ClassBaseline([], brief=False))
