"""EAST: expansion, adjustment and simplification until termination."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from latentree.search.candidates import Candidate, Judge, Method, merit
from latentree.search.context import Context
from latentree.search.moves import Move, Operator, still_possible
from latentree.tree.circuit import Effort
from latentree.tree.em import Fit, Fitter, revived
from latentree.tree.regular import regularised
from latentree.tree.shape import Tree

FULL_EM = Effort(steps=150, tolerance=0.02)
LEAST_GAIN = 0.05  # in score; less may be only EM converging further
FINALISTS = 1  # candidates that compete after full EM
FAILURES = 3  # a phase ends after this many candidates in a row fail full EM

Proposer = Callable[[Judge, int], list[Move]]


class Step(NamedTuple):
    move: Move
    before: Fit
    after: Fit


def _surroundings(tree: Tree) -> dict[int, list[tuple[int, int]]]:
    return {
        latent: [(node, tree.states[node]) for node in (latent, *around)]
        for latent, around in tree.neighbours.items()
    }


class Search:
    """One run of EAST from one start. `fit` is the best model so far."""

    def __init__(self, start: Fit, context: Context, method: Method, identity: int) -> None:
        self.fit = start
        self.steps: list[Step] = []
        self.finished = False
        self._context = context
        self._method: Method = method
        self._identity = identity
        self._judge: Judge | None = None
        self._idle_phases = 0

    @property
    def judge(self) -> Judge:
        if self._judge is None:
            turn = self._identity, len(self.steps)
            self._judge = Judge(self.fit.tree, self._context, self._method, turn)
        return self._judge

    def round(self) -> None:
        """The three phases, once. The search is finished when each in turn has gained nothing."""
        for propose in (Judge.expansions, Judge.adjustments, Judge.simplifications):
            taken = len(self.steps)
            self._phase(propose)
            self._idle_phases = 0 if len(self.steps) > taken else self._idle_phases + 1
            if self._idle_phases == 3 or self._context.workers.stopped:
                self.finished = True
                return

    def _phase(self, propose: Proposer) -> None:
        """Take the best move again and again. Only the latents that it touches are looked at anew.

        Other candidates keep their old scores until they come to the top.
        """
        queue: list[Candidate] = []
        seen: dict[int, list[tuple[int, int]]] = {}
        while not self._context.workers.stopped:
            tree, judge = self.fit.tree, self.judge
            now = _surroundings(tree)
            changed = [site for site in now if seen.get(site) != now[site]]
            queue = [
                candidate
                for candidate in queue
                if candidate.move.site in now
                and candidate.move.site not in changed
                and still_possible(tree, candidate.move)
            ]
            seen = now
            queue += judge.score_all(move for site in changed for move in propose(judge, site))
            step = self._take_best(queue, FAILURES)
            if step is None:
                return
            if step.move.operator == Operator.NODE_INTRODUCTION:
                self._gather(step.move.site, tree.unused_node)

    def _gather(self, old: int, new: int) -> None:
        """Move the old latent's other neighbours to the new one, best first, until that fails."""
        queue: list[Candidate] | None = None
        while new in (around := self.fit.tree.neighbours.get(old, [])) and len(around) > 3:
            if queue is None:
                nodes = [n for n in around if n != new and self.fit.tree.states[n] > 1]
                queue = self.judge.score_all(Move(Operator.NODE_RELOCATION, old, n, new) for n in nodes)
            queue = [candidate for candidate in queue if candidate.move.first in around]
            if self._take_best(queue, 1) is None:
                return

    def _take_best(self, queue: list[Candidate], failures: int) -> Step | None:
        """Try the best candidates by full EM, using them up, and take one if the score rises."""
        workers = self._context.workers
        while queue and failures > 0 and not workers.stopped:
            finalists = self._pop_finalists(queue)
            cost = 50 * len(self._context.rows) * self.fit.tree.columns
            steps = workers.map(self._try, finalists, cost)
            gainful = [step for step in steps if step.after.score > self.fit.score + LEAST_GAIN]
            if gainful:
                step = max(gainful, key=_merit)
                self.steps.append(step)
                self.fit, self._judge = step.after, None
                return step
            failures -= len(finalists)
        return None

    def _pop_finalists(self, queue: list[Candidate]) -> list[Candidate]:
        finalists: list[Candidate] = []
        while queue and len(finalists) < FINALISTS:
            best = queue.pop(max(range(len(queue)), key=lambda place: queue[place].merit))
            if best.basis is self.fit.tree:
                finalists.append(best)
            else:
                queue.append(self.judge.score(best.move))
        return finalists

    def _try(self, candidate: Candidate) -> Step:
        rows, stop = self._context.rows, self._context.workers.stop
        patch = candidate.patch
        trees = [regularised(patch.applied(self.fit.tree, theta)).centred() for theta in patch.starts]
        fitter = Fitter(trees[0], rows)
        starts = revived(np.array([fitter.theta(tree) for tree in trees]), rows)
        return Step(candidate.move, self.fit, fitter.fit(starts, FULL_EM, stop, self.fit.score))


def _merit(step: Step) -> float:
    added = step.after.tree.n_parameters - step.before.tree.n_parameters
    return merit(step.after.score - step.before.score, step.move, added)
