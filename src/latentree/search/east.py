"""EAST: expansion, adjustment and simplification until termination."""

from collections.abc import Callable, Iterable, Iterator
from itertools import cycle

import numpy as np

from latentree.model.inference.circuit import Stopping
from latentree.model.inference.em import Fit, Fitter, floor_probabilities
from latentree.model.regularity import regularise
from latentree.model.tree import Tree
from latentree.search.context import Context
from latentree.search.moves import WORDING, Move, Operator, still_possible
from latentree.search.scoring.candidates import EXPANSIONS, Candidate, Method, MoveScorer
from latentree.search.steps import Step, record

FULL_EM = Stopping(steps=150, tolerance=0.02)
MIN_GAIN = 0.05  # in score; less may be only EM converging further
FAILURES = 6  # a phase ends when this many candidates in a row fail full EM, or one per latent
# A run that is behind is dropped when repeating its last PACE steps CATCH_UP times falls short.
PACE, CATCH_UP = 4, 4
CELLS_PER_CALL = 40_000  # arithmetic that takes about as long as setting up one candidate
LIKELY = 2  # node introductions at one latent
SAME = 0.15  # optima whose scores differ by less count as one

Proposer = Callable[[MoveScorer, int], list[Move]]
PHASES: tuple[Proposer, ...] = (
    MoveScorer.expansions,
    MoveScorer.adjustments,
    MoveScorer.simplifications,
)
Surroundings = dict[int, list[tuple[int, int]]]


def _surroundings(tree: Tree) -> Surroundings:
    return {
        latent: [(node, tree.states[node]) for node in (latent, *around)]
        for latent, around in tree.neighbours.items()
    }


def settle(trees: Iterable[Tree], context: Context, to_beat: float = -np.inf) -> Fit:
    """Repair trees of one shape, and run full EM from the tables of each."""
    # Rooted at the centre of the columns' entropy, branches have the fewest distinct patterns.
    regular = [regularise(tree) for tree in trees]
    regular = [tree.reroot(tree.centre(tree.root, context.rows.entropies)) for tree in regular]
    fitter = Fitter(regular[0], context.rows)
    alike = [tree for tree in regular if tree.parent == fitter.shape.parent]
    starts = np.array([fitter.theta(tree) for tree in alike if tree.states == fitter.shape.states])
    return fitter.fit(
        floor_probabilities(starts, context.rows), FULL_EM, context.workers.stop, to_beat
    )


def _unit_gain(before: Fit, after: Fit) -> float:
    added = after.tree.n_parameters - before.tree.n_parameters
    return (after.score - before.score - MIN_GAIN) / max(added, 1)


class Search:
    """One run of EAST from one start. `fit` is its best model so far.

    Given a tree that is already `searched`, it looks only where its own tree differs from that.
    Given a `rival` score, it gives up once it has no prospect of reaching that, or arrives at
    that very optimum.
    """

    def __init__(
        self,
        start: Fit,
        context: Context,
        method: Method,
        identity: tuple[int, ...],
        searched: Tree | None = None,
        rival: float = -np.inf,
    ) -> None:
        self.fit = start
        self.work = 0.0  # candidates scored or fitted, the larger ones counting for more
        self._scores = [start.score]
        self._context = context
        self._method: Method = method
        self._identity = identity
        self._rival = rival
        self._local = searched is not None
        self._seen = dict.fromkeys(PHASES, _surroundings(searched)) if searched else {}
        self._judge: MoveScorer | None = None

    def run(self) -> Iterator[Step]:
        """Cycle through the three phases until each in turn has gained nothing."""
        idle = 0
        for propose in cycle(PHASES):
            if idle == len(PHASES) or self._over():
                return
            if not self._local:
                self._seen[propose] = {}
            idle += 1
            for step in self._phase(propose):
                idle = 0
                yield step

    @property
    def judge(self) -> MoveScorer:
        if self._judge is None:
            turn = *self._identity, len(self._scores)
            self._judge = MoveScorer(self.fit.tree, self._context, self._method, turn, self._local)
        return self._judge

    def _over(self) -> bool:
        if self._context.workers.stopped or abs(self.fit.score - self._rival) < SAME:
            return True
        if len(self._scores) <= PACE:
            return False
        pace = self.fit.score - self._scores[-1 - PACE]
        return self.fit.score + CATCH_UP * pace < self._rival

    def _phase(self, propose: Proposer) -> Iterator[Step]:
        """Take the best move again and again. Only the latents that it touches are looked at anew.

        Other candidates keep their old scores until they come to the top.
        """
        queue: list[Candidate] = []
        while not self._over():
            tree = self.fit.tree
            now = _surroundings(tree)
            same = {site for site in now if self._seen[propose].get(site) == now[site]}
            self._seen[propose] = now
            queue = [c for c in queue if c.move.site in same and still_possible(tree, c.move)]
            for site in now:
                if site not in same and not self._over():
                    queue += self._score(propose(self.judge, site))
            taken = self._take_best(queue, max(FAILURES, 0 if self._local else len(now)))
            if taken is None:
                return
            move, step = taken
            yield step
            if move.operator == Operator.NODE_INTRODUCTION:
                yield from self._gather(move.site, tree.unused_node)

    def _gather(self, old: int, new: int) -> Iterator[Step]:
        """Move the old latent's other neighbours to the new one, best first, until that fails."""
        while new in (around := self.fit.tree.neighbours.get(old, [])) and len(around) > 3:
            taken = self._take_best(self._score(self.judge.followers(old, new)), 1)
            if taken is None:
                return
            yield taken[1]

    def _work_of(self, move: Move) -> float:
        states = self.fit.tree.states[move.site]
        return 1 + len(self._context.rows) * states * (states + 4) / CELLS_PER_CALL

    def _score(self, options: list[Move]) -> list[Candidate]:
        """Further node introductions are scored only if none of the likeliest gains."""
        spare = [move for move in options if move.operator == Operator.NODE_INTRODUCTION][LIKELY:]
        scored = self.judge.score_all(move for move in options if move not in spare)
        if spare and not any(c.merit > 0 and c.move.operator == spare[0].operator for c in scored):
            scored += self.judge.score_all(spare)
        self.work += sum(self._work_of(own.move) for own in scored)
        return [own for own in scored if not self.judge.hopeless(own)]

    def _take_best(self, queue: list[Candidate], failures: int) -> tuple[Move, Step] | None:
        """Try the best candidates by full EM, using them up, until one raises the score."""
        while queue and failures and not self._context.workers.stopped:
            best = queue.pop(max(range(len(queue)), key=lambda place: queue[place].merit))
            before, move = self.fit, best.move
            if best.basis is not before.tree:
                queue += self._score([move])
                continue
            after = self._settled(best)
            if rival := self._rival_of(best, queue):
                other = self._settled(rival)
                if _unit_gain(before, other) > max(_unit_gain(before, after), 0):
                    move, after = rival.move, other
                elif other.score <= before.score + MIN_GAIN:
                    queue[:] = [own for own in queue if own.move != rival.move]
            if after.score > before.score + MIN_GAIN:
                action = move.operator.name.lower().replace("_", " ")
                self._scores.append(after.score)
                self.fit, self._judge = after, None
                return move, record(action, WORDING[move.operator], before.tree, move[1:], after)
            failures -= 1
        return None

    def _settled(self, candidate: Candidate) -> Fit:
        self.work += self._work_of(candidate.move)
        trees = (candidate.patch.applied(self.fit.tree, theta) for theta in candidate.patch.starts)
        return settle(trees, self._context, self.fit.score)

    def _rival_of(self, best: Candidate, queue: list[Candidate]) -> Candidate | None:
        """The best expansion of the other kind: data completion has no one scale for the two."""
        if self._method != "dc" or best.move.operator not in EXPANSIONS:
            return None
        others = [own for own in queue if own.move.operator != best.move.operator]
        return self.judge.score(max(others, key=lambda own: own.merit).move) if others else None
