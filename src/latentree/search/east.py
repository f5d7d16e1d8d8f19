"""EAST: expansion, adjustment and simplification until termination (Chen, Zhang and Wang)."""

from collections.abc import Callable, Iterable, Iterator
from itertools import cycle

import numpy as np

from latentree.model.inference.em import Fit, Fitter
from latentree.model.regularity import regularise
from latentree.model.tree import Tree
from latentree.search.context import Context
from latentree.search.moves import EXPANSIONS, Move, Operator, is_still_legal, wording
from latentree.search.scoring.candidates import Candidate, MoveScorer
from latentree.search.scoring.patches import Patch
from latentree.search.steps import Trajectory

CELLS_PER_CANDIDATE = 40_000  # arithmetic that takes about as long as setting up one candidate

Phase = Callable[[MoveScorer, int], list[Move]]
PHASES: tuple[Phase, ...] = (
    MoveScorer.expansions,
    MoveScorer.adjustments,
    MoveScorer.simplifications,
)


def run_east(
    context: Context,
    start: Trajectory,
    identity: tuple[int, ...],
    incumbent: float = -np.inf,
    searched: Tree | None = None,
) -> Trajectory:
    """`start`, with every move that `East` takes from there."""
    search, end = East(start.fit, context, identity, incumbent, searched), start
    is_trial = searched is not None and incumbent > -np.inf
    report = (lambda *said: None) if is_trial else context.report
    report("Searching", start.fit.bic, start.fit.tree)
    for move, fit in search.run():
        action = move.operator.name.lower().replace("_", " ")
        end = end.then(action, wording(move), fit, *move[1:])
        report(f"Searching: step {len(end.steps) - 1}", fit.bic, fit.tree)
    return end._replace(work=search.work)


def full_em(trees: Iterable[Tree], context: Context, to_beat: float = -np.inf) -> Fit:
    """Repair trees of one shape, and run EM on all the tables, from those of each."""
    # Rooted at the centre of the columns' entropy, branches have the fewest distinct patterns.
    regular = [regularise(tree) for tree in trees]
    regular = [tree.reroot(tree.centre(tree.root, context.rows.entropies)) for tree in regular]
    fitter = Fitter(regular[0], context.rows)
    alike = [t for t in regular if (t.parent, t.lead) == (fitter.shape.parent, fitter.shape.lead)]
    starts = np.array([fitter.theta(tree) for tree in alike if tree.states == fitter.shape.states])
    starts = fitter.circuit.lift(starts)
    return fitter.fit(starts, context.settings.full_em, context.workers.stop, to_beat)


def _neighbourhoods(tree: Tree) -> dict[int, list[tuple[int, int, int | None]]]:
    return {
        latent: [(node, tree.states[node], tree.lead.get(node)) for node in (latent, *around)]
        for latent, around in tree.neighbours.items()
    }


class East:
    """One hill climb from one start. `fit` is its best model so far.

    Given an `incumbent` score, it gives up once it has no prospect of reaching that, or arrives at
    that very optimum. Given a tree that is already `searched`, it looks only where its own tree
    differs from that.
    """

    def __init__(
        self,
        start: Fit,
        context: Context,
        identity: tuple[int, ...],
        incumbent: float = -np.inf,
        searched: Tree | None = None,
    ) -> None:
        self.fit = start
        self.work = 0.0  # candidates scored or fitted, the larger ones counting for more
        self._scores = [start.score]
        self._context, self._settings = context, context.settings
        self._identity = identity
        self._incumbent = incumbent
        self._local = searched is not None
        self._seen = dict.fromkeys(PHASES, _neighbourhoods(searched)) if searched else {}
        self._cached_scorer: MoveScorer | None = None
        self._fitted: dict[Move, Patch] = {}

    def run(self) -> Iterator[tuple[Move, Fit]]:
        """The moves taken, through the three phases until each in turn has gained nothing."""
        idle = 0
        for phase in cycle(PHASES):
            if idle == len(PHASES) or self._should_stop():
                return
            if not self._local:
                self._seen[phase] = {}
            idle += 1
            for move in self._run_phase(phase):
                idle = 0
                yield move, self.fit

    @property
    def _scorer(self) -> MoveScorer:
        if self._cached_scorer is None:
            context, turn = self._context, (*self._identity, len(self._scores))
            tree = self.fit.tree
            self._cached_scorer = MoveScorer(tree, context, context.method, turn, self._fitted)
        return self._cached_scorer

    def _should_stop(self) -> bool:
        settings, deficit = self._settings, self._incumbent - self.fit.score
        if self._context.workers.stopped or abs(deficit) < settings.same_optimum:
            return True
        if len(self._scores) <= settings.pace_moves:
            return False
        recent_gain = self.fit.score - self._scores[-1 - settings.pace_moves]
        return settings.catch_up * recent_gain < deficit

    def _run_phase(self, phase: Phase) -> Iterator[Move]:
        """Take the best move again and again. Only the latents that it touches are looked at anew.

        Other candidates keep their old scores until they come to the top.
        """
        queue: list[Candidate] = []
        while not self._should_stop():
            tree = self.fit.tree
            now = _neighbourhoods(tree)
            same = {site for site in now if self._seen[phase].get(site) == now[site]}
            self._seen[phase] = now
            queue = [c for c in queue if c.move.site in same and is_still_legal(tree, c.move)]
            for site in now:
                if site not in same and not self._should_stop():
                    queue += self._score(phase(self._scorer, site))
            failures = max(self._settings.max_failures, 0 if self._local else len(now) // 2)
            move = self._take_best(queue, failures)
            if move is None:
                return
            yield move
            if move.operator == Operator.NODE_INTRODUCTION:
                yield from self._enhance(move.site, tree.unused_node)

    def _enhance(self, old: int, new: int) -> Iterator[Move]:
        """Move the old latent's other neighbours to the new one, best first, until that fails."""
        while new in (around := self.fit.tree.neighbours.get(old, [])) and len(around) > 3:
            move = self._take_best(self._score(self._scorer.enhancements(old, new)), 1)
            if move is None:
                return
            yield move

    def _work_of(self, move: Move) -> float:
        states = self.fit.tree.states[move.site]
        return 1 + len(self._context.rows) * states * (states + 4) / CELLS_PER_CANDIDATE

    def _score(self, options: list[Move]) -> list[Candidate]:
        """Further node introductions are scored only if none of the likeliest gains."""
        pairs = [move for move in options if move.operator == Operator.NODE_INTRODUCTION]
        spare = pairs[self._settings.likely_pairs :]
        scored = self._scorer.score_all(move for move in options if move not in spare)
        if spare and not any(own.merit > 0 and own.move in pairs for own in scored):
            scored += self._scorer.score_all(spare)
        self.work += sum(self._work_of(own.move) for own in scored)
        return [own for own in scored if not self._scorer.is_hopeless(own)]

    def _take_best(self, queue: list[Candidate], failures: int) -> Move | None:
        """Try the best candidates by full EM, using them up, until one raises the score."""
        goal = self.fit.score + self._settings.min_gain

        def improvement_ratio(fit: Fit) -> float:
            return (fit.score - goal) / max(fit.tree.n_parameters - self.fit.tree.n_parameters, 1)

        while queue and failures and not self._context.workers.stopped:
            best = queue.pop(max(range(len(queue)), key=lambda place: queue[place].merit))
            if best.basis is not self.fit.tree:
                queue += self._score([best.move])
                continue
            move, fit = best.move, self._evaluate(best)
            if other := self._other_expansion(best, queue):
                other_fit = self._evaluate(other)
                if improvement_ratio(other_fit) > max(improvement_ratio(fit), 0):
                    move, fit = other.move, other_fit
                elif other_fit.score <= goal:
                    queue[:] = [own for own in queue if own.move != other.move]
            if fit.rank > (self.fit.is_sound, goal) and fit.score > goal:
                self._scores.append(fit.score)
                self.fit, self._cached_scorer = fit, None
                return move
            failures -= 1
        return None

    def _evaluate(self, candidate: Candidate) -> Fit:
        self.work += self._work_of(candidate.move)
        return full_em(candidate.patch.trees(self.fit.tree), self._context, self.fit.score)

    def _other_expansion(self, best: Candidate, queue: list[Candidate]) -> Candidate | None:
        """The best expansion of the other kind: data completion has no one scale for the two."""
        if self._context.method != "dc" or best.move.operator not in EXPANSIONS:
            return None
        others = [own for own in queue if own.move.operator != best.move.operator]
        return self._scorer.score(max(others, key=lambda own: own.merit).move) if others else None
