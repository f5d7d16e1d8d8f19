"""Reshape a tree until its themes are branches, then improve it by EAST's moves that keep them."""

import dataclasses
from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from latentree.analysis.themes import are_branches
from latentree.search.candidates import Candidate, Judge
from latentree.search.moves import WORDING, Move, Operator
from latentree.structures.theme_source import THOROUGH, Source, fitted, log_likelihood
from latentree.structures.theme_surgery import Surgery
from latentree.tree.circuit import Effort
from latentree.tree.em import Fit
from latentree.tree.model import Latent, LoggedStep, Model, Record
from latentree.tree.regular import regularised
from latentree.tree.shape import NO_PARENT, Tree
from latentree.tree.tidy import smoothed
from latentree.version import __version__

MOST_ROWS = 5_000  # that the moves are judged on
BRIEF, TRIAL = Effort(steps=4, tolerance=0.1), Effort(steps=40, tolerance=0.1)
LEAST_GAIN = 0.5  # in score
SMOOTHING = 0.05  # log-likelihood spent on giving empty cells a sliver of a row
# A person is waiting, so the search ends after this many rows times parameters, over all its fits.
BUDGET = 40_000_000
SETUP = 600  # rows that take as long as setting up a fit


class Reshaping:
    def __init__(self, source: Source, themes: Sequence[int]) -> None:
        self._source, self._themes = source, themes
        self._context = source.context(MOST_ROWS)
        self._fit = source.fit
        self._named = set(self._fit.tree.latents)  # the model's own latents that are still there
        self._steps: list[LoggedStep] = []
        self._work = 0.0

    def model(self) -> Model:
        self._separate()
        self._improve()
        rows = self._source.rows
        fit = fitted(self._fit.tree, rows, THOROUGH)
        tree, latents = self._labelled(smoothed(fit.tree, rows, SMOOTHING))
        record = self._record(tree, fit.converged)
        changes = {"tree": tree, "latents": latents, "is_classes": False, "record": record}
        return dataclasses.replace(self._source.model, **changes)

    def _separate(self) -> None:
        surgery = Surgery(self._fit.tree, self._themes)
        for moves in surgery.moves():
            self._take(moves, fitted(surgery.tree, self._context.rows, BRIEF), " for a theme")
        tree = regularised(surgery.tree)
        if not are_branches(tree, self._themes):
            tree = _without_dead_ends(surgery.tree)
        self._fit = fitted(tree, self._context.rows, TRIAL)
        self._named &= set(tree.latents)

    def _improve(self) -> None:
        """Look where the tree differs from the one that was searched, best moves first."""
        seen = _surroundings(self._source.fit.tree)
        for turn in count():
            now = _surroundings(self._fit.tree)
            sites = [site for site in now if seen.get(site) != now[site]]
            if not sites or self._work > BUDGET:
                return
            seen = now
            candidates = sorted(self._candidates(sites, turn), key=lambda own: -own.merit)
            for candidate in candidates:
                self._attempt(candidate, now, turn)

    def _candidates(self, sites: list[int], turn: int) -> Iterator[Candidate]:
        tree = self._fit.tree
        judge = Judge(tree, self._context, "rl", (turn,))
        for propose in (judge.simplifications, judge.adjustments, judge.expansions):
            for site in sites:
                for move in propose(site) if self._work < BUDGET else ():
                    if _keeps(tree, move, self._themes):
                        self._spend(
                            tree.states[site]
                            * sum(map(tree.states.__getitem__, tree.neighbours[site]))
                        )
                        if (candidate := judge.score(move)).merit > -self._context.rows.price:
                            yield candidate

    def _attempt(
        self, candidate: Candidate, then: dict[int, list[tuple[int, int]]], turn: int
    ) -> None:
        tree, move = self._fit.tree, candidate.move
        now = _surroundings(tree)
        if self._work > 1.5 * BUDGET or any(now.get(node) != then.get(node) for node in move[1:]):
            return
        if candidate.basis is not tree:
            if move.operator == Operator.NODE_RELOCATION and move.first in tree.path(
                move.site, move.second
            ):
                return
            candidate = Judge(tree, self._context, "rl", (turn,)).score(move)
        changed = regularised(candidate.patch.applied(tree, candidate.patch.starts[0]))
        if are_branches(changed, self._themes):
            self._spend(changed.n_parameters)
            fit = fitted(changed, self._context.rows, TRIAL)
            if fit.score > self._fit.score + LEAST_GAIN:
                self._take([move], fit)

    def _spend(self, parameters: int) -> None:
        self._work += (len(self._context.rows) + SETUP) * parameters

    def _take(self, moves: list[Move], fit: Fit, why: str = "") -> None:
        """Log the moves, with the BIC that they give on all the rows."""
        tree, rows = fit.tree, self._source.rows
        sampled = rows is not self._context.rows
        total = log_likelihood(tree, rows) if sampled else fit.log_likelihood
        bic = -2 * (total - tree.n_parameters * rows.price)
        details = [
            WORDING[move.operator].format(*(self._place(node, tree) for node in move[1:]))
            for move in moves
        ]
        action = moves[0].operator.name.lower().replace("_", " ")
        detail = "; ".join(details) + why
        self._steps.append(LoggedStep(action, detail, bic, tree.n_parameters, len(tree.latents)))
        self._fit = fit
        self._named &= set(tree.latents)

    def _place(self, node: int, after: Tree) -> str:
        """A column by its name, and a latent by its nearest columns, as in a search's steps."""
        tree = self._fit.tree if node in self._fit.tree.states else after
        names = [column.name for column in self._source.model.columns]
        if node < tree.columns:
            return names[node] if node >= 0 else ""
        latents = [node, *(far for _, far in tree.beyond(node, node))]
        near = [names[n] for latent in latents for n in tree.neighbours[latent] if n < tree.columns]
        return f"[{', '.join(near[:2])}]"

    def _labelled(self, tree: Tree) -> tuple[Tree, tuple[Latent, ...]]:
        """Old latents keep their names and order, and new ones follow."""
        model = self._source.model
        hubs = [latent for latent in tree.latents if tree.states[latent] == 1]
        tree = tree.rerooted(hubs[0] if hubs else tree.centre(tree.root, [1] * tree.columns))
        taken = {node.name.casefold() for node in model.nodes}
        fresh = (f"Y{number}" for number in count(1) if f"y{number}" not in taken)
        order = sorted(tree.latents, key=lambda latent: (latent not in self._named, latent))
        latents = []
        for node in order:
            old = model.latents[node - tree.columns] if node in self._named else None
            if old and len(old.states) == tree.states[node]:
                latents.append(old)
                continue
            by_size = np.argsort(-tree.marginal(node), kind="stable")
            tree = tree.regrouped(node, np.eye(len(by_size))[:, by_size])
            states = tuple(str(state + 1) for state in range(len(by_size)))
            latents.append(Latent(old.name if old else next(fresh), states))
        number = {
            node: place for place, node in enumerate([NO_PARENT, *range(tree.columns), *order], -1)
        }
        parent = {number[node]: number[above] for node, above in tree.parent.items()}
        tables = {number[node]: table for node, table in tree.tables.items()}
        return Tree(tree.columns, parent, tables), tuple(latents)

    def _record(self, tree: Tree, converged: bool) -> Record:
        source, start = self._source, self._source.fit
        total, old = log_likelihood(tree, source.rows), source.model.record
        if old is None or not source.is_own:
            old = Record(round(source.rows.total, 6), total, converged, old.seed if old else 0)
        size = start.tree.n_parameters, len(start.tree.latents)
        steps = old.steps or (LoggedStep("start", "the given model", start.bic, *size),)
        bic = -2 * (total - tree.n_parameters * source.rows.price)
        last = LoggedStep("refit", "all tables", bic, tree.n_parameters, len(tree.latents))
        return dataclasses.replace(
            old,
            log_likelihood=total,
            converged=converged,
            steps=(*steps, *self._steps, last),
            starts=None,
            starts_at_best=None,
            weight_kind=source.weight_kind,
            software=__version__,
        )


def _surroundings(tree: Tree) -> dict[int, list[tuple[int, int]]]:
    return {
        latent: [(node, tree.states[node]) for node in (latent, *around)]
        for latent, around in tree.neighbours.items()
    }


def _keeps(tree: Tree, move: Move, themes: Sequence[int]) -> bool:
    """Whether the themes stay branches, judged from the shape alone."""
    operator, site, first, second = move
    if operator == Operator.NODE_RELOCATION:
        moved = {first: second}
    elif operator == Operator.NODE_DELETION:
        moved = dict.fromkeys(set(tree.neighbours[site]) - {first}, first)
    else:
        return True
    root = second if operator == Operator.NODE_RELOCATION else first
    links = {
        node: (to, np.ones((tree.states[to], tree.states[node]))) for node, to in moved.items()
    }
    return are_branches(tree.edited(root, links), themes)


def _without_dead_ends(tree: Tree) -> Tree:
    while ends := [
        n for n, around in tree.neighbours.items() if len(around) == 1 and around[0] >= tree.columns
    ]:
        tree = tree.edited(tree.neighbours[ends[0]][0], {}, ends[:1])
    return tree
