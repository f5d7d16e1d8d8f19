"""EAST: expansion, adjustment and simplification until termination (Chen, Zhang and Wang)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, cycle

import numpy as np

from latentree.model.inference.circuit import Stopping
from latentree.model.inference.em import Fit, Fitter, refit
from latentree.model.regularity import regularise
from latentree.model.tree import Tree
from latentree.runtime.threads import Workers
from latentree.search.context import Context
from latentree.search.moves import EXPANSIONS, Move, Operator, is_still_legal, shape_at, wording
from latentree.search.scoring.candidates import Candidate, MoveScorer
from latentree.search.scoring.patches import Patch
from latentree.search.steps import Trajectory

CELLS_PER_CANDIDATE = 40_000  # arithmetic that takes about as long as setting up one candidate

Phase = Callable[[MoveScorer, int], list[Move]]
Neighbourhoods = dict[int, list[tuple[int, int, int | None]]]
Settled = dict[Phase, Neighbourhoods]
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
    settled: Settled | None = None,
    budget: float = np.inf,
) -> Trajectory:
    """`start`, with the moves that `East` takes from there, until it has done `budget` of work."""
    search, end = East(start.fit, context, identity, incumbent, settled), start
    context.report("Searching", start.fit.bic, start.fit.tree)
    for move, fit in search.run():
        action = move.operator.name.lower().replace("_", " ")
        end = end.then(action, wording(move), fit, *move[1:])
        context.report(f"Searching: step {len(end.steps) - 1}", fit.bic, fit.tree)
        if search.work > budget:
            break
    return end.ending_at(search.converge(), search.work)


def full_em(
    trees: Iterable[Tree],
    context: Context,
    to_beat: float = -np.inf,
    stopping: Stopping | None = None,
) -> Fit:
    """Repair trees of one shape, and run EM on all the tables, from those of each."""
    # Rooted at the centre of the columns' entropy, branches have the fewest distinct patterns.
    regular = [regularise(tree) for tree in trees]
    regular = [tree.reroot(tree.centre(tree.root, context.rows.entropies)) for tree in regular]
    fitter = Fitter(regular[0], context.rows)
    alike = [t for t in regular if (t.parent, t.lead) == (fitter.shape.parent, fitter.shape.lead)]
    starts = np.array([fitter.theta(tree) for tree in alike if tree.states == fitter.shape.states])
    stopping = stopping or context.settings.full_em
    return fitter.fit(fitter.circuit.lift(starts), stopping, context.workers.stop, to_beat)


def settled_in(
    tree: Tree, sites: Iterable[int] | None = None, phases: Iterable[Phase] = PHASES
) -> Settled:
    """These phases have nothing to find at these latents, by default all, while they stay so."""
    around = _neighbourhoods(tree)
    return dict.fromkeys(phases, around if sites is None else {n: around[n] for n in sites})


def _neighbourhoods(tree: Tree) -> Neighbourhoods:
    return {
        latent: [(node, tree.states[node], tree.lead.get(node)) for node in (latent, *around)]
        for latent, around in tree.neighbours.items()
    }


class East:
    """One hill climb from one start. `fit` is its best model so far.

    Given an `incumbent` score, it gives up once it has no prospect of reaching that, or arrives at
    that very optimum. Given what is `settled`, it looks only elsewhere, and at what then changes.
    """

    def __init__(
        self,
        start: Fit,
        context: Context,
        identity: tuple[int, ...],
        incumbent: float = -np.inf,
        settled: Settled | None = None,
    ) -> None:
        self.fit = start
        self.work = 0.0  # candidates scored or fitted, the larger ones counting for more
        self._scores = [start.score]
        self._context, self._settings = context, context.settings
        self._identity = identity
        self._incumbent = incumbent
        self._local = settled is not None
        self._seen = dict.fromkeys(PHASES, Neighbourhoods()) | (settled or {})
        self._is_rough = False  # EM has stopped at a clear gain
        self._cached_scorer: MoveScorer | None = None
        self._fitted: dict[Move, Patch] = {}

    def run(self) -> Iterator[tuple[Move, Fit]]:
        """The moves taken, through the three phases until each in turn has gained nothing.

        Unless it was told what is settled, it then looks everywhere once more.
        """
        while True:
            moves, idle = len(self._scores), 0
            for phase in cycle(PHASES):
                if idle == len(PHASES) or self._should_stop():
                    break
                idle += 1
                for move in self._run_phase(phase):
                    idle = 0
                    yield move, self.fit
            if self._local or moves == len(self._scores):
                return
            self._seen = dict.fromkeys(PHASES, Neighbourhoods())

    def converge(self) -> Fit:
        """Finish the last move's EM. The scorer keeps its tree, which has the same states."""
        if self._is_rough:
            context, self._is_rough = self._context, False
            fit = refit(self.fit.tree, context.rows, self._settings.full_em, context.workers.stop)
            self.fit = max(self.fit, fit, key=lambda own: own.rank)
            self._scores[-1] = self.fit.score
        return self.fit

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

        Other candidates keep their old scores until they come to the top. While any of them is
        expected to gain, that look waits, but for expansions at a latent that has itself changed.
        """
        queue: list[Candidate] = []
        shapes: dict[int, object] = {}
        while not self._should_stop():
            tree, seen = self.fit.tree, self._seen[phase]
            now = _neighbourhoods(tree)
            queue = [own for own in queue if is_still_legal(tree, own.basis, own.move)]
            changed = due = [site for site in now if seen.get(site) != now[site]]
            if any(own.merit > 0 for own in queue):
                is_growing = phase is MoveScorer.expansions
                due = [n for n in changed if is_growing and shapes.get(n) != shape_at(tree, n)]
            shapes |= {site: shape_at(tree, site) for site in due}
            self._seen[phase] = seen | {site: now[site] for site in due}
            queue = [own for own in queue if own.move.site not in due] + self._score(phase, due)
            failures = max(self._settings.max_failures, 0 if self._local else len(now) // 2)
            move = self._take_best(queue, failures, tries_doubtful=due == changed)
            if move is None:
                if due == changed:
                    return
                continue
            yield move
            if move.operator == Operator.NODE_INTRODUCTION:
                yield from self._enhance(move.site, tree.unused_node)

    def _enhance(self, old: int, new: int) -> Iterator[Move]:
        """Move the old latent's other neighbours to the new one, best first, until that fails."""
        while new in (around := self.fit.tree.neighbours.get(old, [])) and len(around) > 3:
            move = self._take_best(self._score(lambda own, at: own.enhancements(at, new), [old]), 1)
            if move is None:
                return
            yield move

    def _work_of(self, move: Move) -> float:
        states = self.fit.tree.states[move.site]
        return 1 + len(self._context.rows) * states * (states + 4) / CELLS_PER_CANDIDATE

    def _score(self, phase: Phase, sites: list[int]) -> list[Candidate]:
        if not sites:
            return []
        scorer, workers = self._scorer, self._context.workers

        def at(site: int) -> list[Candidate]:
            """Further node introductions are scored only if none of the likeliest gains."""
            options = [] if workers.stopped else phase(scorer, site)
            pairs = [move for move in options if move.operator == Operator.NODE_INTRODUCTION]
            spare = pairs[self._settings.likely_pairs :]
            scored = scorer.score_all(move for move in options if move not in spare)
            if spare and not any(own.merit > 0 and own.move in pairs for own in scored):
                scored += scorer.score_all(spare)
            return scored

        return self._hopeful(list(chain.from_iterable(workers.map(at, sites, scorer.cost))))

    def _hopeful(self, scored: list[Candidate]) -> list[Candidate]:
        self.work += sum(self._work_of(own.move) for own in scored)
        return [own for own in scored if not self._scorer.is_hopeless(own)]

    def _take_best(
        self, queue: list[Candidate], failures: int, tries_doubtful: bool = True
    ) -> Move | None:
        """Try the best candidates by full EM, using them up, until one raises the score.

        Those that are not expected to gain seldom do, so spare threads try the next ones.
        """
        while queue and failures and not self._context.workers.stopped:
            queue.sort(key=lambda own: -own.merit)
            if queue[0].merit <= 0 and not tries_doubtful:
                break
            is_doubtful = queue[0].merit <= 0 and self._context.method == "rl"
            best = queue[: failures if is_doubtful else 1]
            del queue[: len(best)]
            if stale := [own.move for own in best if own.basis is not self._scorer.tree]:
                queue += [own for own in best if own.move not in stale]
                queue += self._hopeful(self._scorer.score_all(stale))
                continue
            if is_doubtful or self._context.method != "rl":
                self.converge()
            goal = self.fit.score + self._settings.min_gain
            cost = self._scorer.cost * (len(best) > 1)
            evaluate = partial(self._evaluate, self.fit)
            with self._context.workers.prefetch(evaluate, best, cost) as fits:
                for tried, (candidate, fit) in enumerate(zip(best, fits, strict=True), 1):
                    self.work += self._work_of(candidate.move)
                    move, fit = self._or_other_expansion(candidate, fit, queue, goal)
                    if fit.rank > (self.fit.is_sound, goal) and fit.score > goal:
                        queue += best[tried:]
                        self._scores.append(fit.score)
                        self.fit, self._cached_scorer, self._is_rough = fit, None, not fit.converged
                        return move
            failures -= len(best)
        return None

    def _evaluate(self, old: Fit, workers: Workers, candidate: Candidate) -> Fit:
        context = replace(self._context, workers=workers)
        stopping = self._settings.full_em._replace(haste=self._settings.haste)
        return full_em(candidate.patch.trees(old.tree), context, old.score, stopping)

    def _or_other_expansion(
        self, best: Candidate, fit: Fit, queue: list[Candidate], goal: float
    ) -> tuple[Move, Fit]:
        """Or the best expansion of the other kind: data completion has no one scale for the two."""
        if self._context.method != "dc" or best.move.operator not in EXPANSIONS:
            return best.move, fit
        if not (others := [own for own in queue if own.move.operator != best.move.operator]):
            return best.move, fit

        def improvement_ratio(fit: Fit) -> float:
            return (fit.score - goal) / max(fit.tree.n_parameters - self.fit.tree.n_parameters, 1)

        other = self._scorer.score(max(others, key=lambda own: own.merit).move)
        other_fit = self._evaluate(self.fit, self._context.workers, other)
        self.work += self._work_of(other.move)
        if improvement_ratio(other_fit) > max(improvement_ratio(fit), 0):
            return other.move, other_fit
        if other_fit.score <= goal:
            queue[:] = [own for own in queue if own.move != other.move]
        return best.move, fit
