"""What every part of one search shares."""

import dataclasses
import hashlib
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from latentree.arrays import Floats
from latentree.model.inference.em import Fit
from latentree.model.rows import Rows
from latentree.model.tree import Tree
from latentree.runtime.checkpoint import MISSING, Checkpoint, Key
from latentree.runtime.dask.dispatch import Dispatcher
from latentree.runtime.threads import MIN_TASK_COST, Workers
from latentree.search.settings import LEVELS, Settings
from latentree.search.warm_up import spares_ahead

Held = TypeVar("Held")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Task = Callable[["Context", Item], Outcome]


class Purpose(IntEnum):
    """What a stream of random numbers is for."""

    RANDOM_CLASSES = 0
    SCAN = 1
    FIRST_START = 2
    MOVE = 3
    PERTURBATION = 4
    PERTURBATION_ORDER = 5
    SKETCH = 6
    REPLICATE = 7
    ISLAND = 8
    REGION = 9
    SAMPLE = 10
    RESTART = 11


@dataclass(frozen=True)
class Context:
    rows: Rows
    seed: int
    workers: Workers
    settings: Settings = LEVELS["normal"]
    method: str = "rl"  # how EAST scores moves
    quiet: bool = False  # a search within a larger job, whose own progress would mislead
    sample_name: str = ""  # what sample it works on, if not all the rows
    is_part: bool = False  # it has only some of the job's columns
    scope: tuple[Hashable, ...] = ()  # where it stands in the job: stages' keys go after this
    cluster: Dispatcher | None = None
    checkpoint: Checkpoint | None = None

    def rng(self, purpose: Purpose, *identity: int) -> np.random.Generator:
        """Random numbers that depend on what they are for, not on when they are asked for."""
        key = repr([int(part) for part in (self.seed, purpose, *identity)]).encode()
        return np.random.default_rng(int.from_bytes(hashlib.sha256(key).digest()[:8]))

    def report(self, message: str, bic: float = np.inf, tree: Tree | None = None) -> None:
        if self.sample_name:
            message, bic = f"{self.sample_name}: {message[:1].lower()}{message[1:]}", np.inf
        if not self.quiet:
            shape = None if tree is None or self.is_part else (tree.parent, tree.states)
            self.workers.report(message, bic, shape)

    def expect_parts(self) -> None:
        """Tasks on parts of the table are coming."""
        if self.cluster is None and not self.quiet:
            spares_ahead(len(self.rows), len(self.rows.states), self.workers.threads)

    def subscope(self, key: Hashable) -> "Context":
        """For a stage whose own stages may have the keys of others."""
        return dataclasses.replace(self, scope=(*self.scope, key))

    def subsearch(self, rows: Rows, purpose: Purpose, *identity: int) -> "Context":
        """For a search of its own, on other rows."""
        seed = int(self.rng(purpose, *identity).integers(2**63))
        return dataclasses.replace(self.subscope(seed), rows=rows, seed=seed, quiet=True)

    def checkpointed(
        self, key: Hashable, stage: Callable[..., Outcome], *arguments: Any
    ) -> Outcome:
        """One stage of a search. `key` names it within this context.

        A checkpoint may skip it, so it changes none of its arguments. It gets its context as one
        of them, and returns what `TreeCodec` can hold.
        """
        if self.checkpoint is None:
            return stage(*arguments)
        scope = self.checkpoint.claim((*self.scope, key))
        outcome: Outcome = self.checkpoint.recall(scope)
        if outcome is MISSING:
            inner = [
                dataclasses.replace(own, scope=scope) if isinstance(own, Context) else own
                for own in arguments
            ]
            outcome = stage(*inner)
            if not self.workers.stopped:
                self.checkpoint.conclude(scope, outcome)
        self._offer(outcome)
        return outcome

    def map(
        self,
        key: Hashable,
        task: Task[Item, Outcome],
        items: Sequence[Item],
        cost: float = np.inf,
        needs_rows: bool = True,
        each: Callable[[Outcome], object] = lambda outcome: None,
    ) -> list[Outcome]:
        """Independent stages. `task` depends on nothing but its arguments, and can be pickled.

        `each` hears of every outcome as it comes, in no fixed order. A task that `needs_rows` is
        given the context's, and others may run in a spare process.
        """
        scope, found = self._recall(key, len(items))
        for outcome in found.values():
            each(outcome)

        def note(number: int, outcome: Outcome) -> None:
            found[number] = outcome
            self._remember(scope, number, outcome)
            each(outcome)

        if self.cluster:
            rows, left = self.rows if needs_rows else None, _unfinished(items, found)
            with closing(self.cluster.outcomes(self._portable(task), rows, left)) as ends:
                for number, outcome in ends:
                    note(number, outcome)
        own, numbers = self._for_task(), list(_unfinished(items, found))

        caller = threading.get_ident()

        def run(number: int) -> None:
            here = partial(task, own, items[number])
            there = partial(_without_rows, self._portable(task), items[number])
            stays = needs_rows or threading.get_ident() == caller  # where idle threads can help
            note(number, here() if stays else self.workers.spares.run(there, here))

        self.workers.map(run, numbers, cost)
        return [found[number] for number in range(len(items))]

    @contextmanager
    def imap(
        self, key: Hashable, task: Task[Item, Outcome], items: Sequence[Item], cost: float
    ) -> Iterator[Iterator[Outcome]]:
        """As `map`, for a caller who may want only the first few outcomes."""
        scope, found = self._recall(key, len(items))
        own, cost = self._for_task(), 0 if self.quiet else cost

        def run(workers: Workers, item: Item) -> Outcome:
            return task(dataclasses.replace(own, workers=workers), item)

        def from_cluster(ends: Iterator[tuple[int, Outcome]]) -> Iterator[Outcome]:
            early: dict[int, Outcome] = {}
            for number in left:
                while number not in early and (end := next(ends, None)):
                    early[end[0]] = end[1]
                yield early.pop(number) if number in early else task(own, items[number])

        def in_order(fresh: Iterator[Outcome]) -> Iterator[Outcome]:
            for number in range(len(items)):
                if number in found:
                    yield found[number]
                else:
                    self._remember(scope, number, outcome := next(fresh))
                    yield outcome

        left = _unfinished(items, found)
        if self.cluster and cost >= MIN_TASK_COST:
            ends = self.cluster.outcomes(self._portable(task), self.rows, left, batched=False)
            with closing(ends):
                yield in_order(from_cluster(ends))
        else:
            with self.workers.prefetch(run, list(left.values()), cost) as fresh:
                yield in_order(fresh)

    def map_stages(
        self, stage: Callable[[Item], Outcome], items: Sequence[Item], tasks: int
    ) -> list[Outcome]:
        """Stages that each spread about `tasks` tasks: in order, but enough to fill a cluster."""
        if self.cluster is None:
            return [stage(item) for item in items]
        with ThreadPoolExecutor(2 + self.cluster.slots // tasks, "latentree") as lanes:
            return list(lanes.map(stage, items))

    def on_shards(
        self, make: Callable[[Rows], Held], use: Callable[[Held, Floats], Outcome]
    ) -> Callable[[Floats], list[Outcome]]:
        """Make something of each shard of the rows once, and use them all again and again."""
        held = cache(partial(self.workers.map, make, self.rows.shards))

        def here(theta: Floats) -> list[Outcome]:
            return self.workers.map(lambda own: use(own, theta), held())

        if self.cluster is None or len(self.rows.shards) < self.settings.min_remote_shards:
            return here
        there = self.cluster.on_shards(self.rows, self.rows.shards, make, use)
        return lambda theta: there(theta) or here(theta)

    def _for_task(self) -> "Context":
        """A task is one piece: it runs in one place, and is remembered whole or not at all."""
        return dataclasses.replace(self, cluster=None, checkpoint=None)

    def _portable(self, task: Task[Item, Outcome]) -> Callable[[Workers, Rows, Item], Outcome]:
        """The task with its context, for another process, which brings threads and rows."""
        absent: Any = None
        bare = dataclasses.replace(self._for_task(), rows=absent, workers=absent)
        return partial(bare._run_remotely, task)

    def _run_remotely(self, task: Task[Any, Any], workers: Workers, rows: Rows, item: Any) -> Any:
        return task(dataclasses.replace(self, rows=rows, workers=workers), item)

    def _recall(self, key: Hashable, tasks: int) -> tuple[Key, dict[int, Any]]:
        """Where these tasks' outcomes are remembered, and those that are there already."""
        if self.checkpoint is None:
            return (), {}
        scope = self.checkpoint.claim((*self.scope, key, f"{tasks} tasks"))
        known = {number: self.checkpoint.recall((*scope, str(number))) for number in range(tasks)}
        for outcome in known.values():
            self._offer(outcome)
        return scope, {number: own for number, own in known.items() if own is not MISSING}

    def _remember(self, scope: Key, number: int, outcome: object) -> None:
        if self.checkpoint and not self.workers.stopped:
            self.checkpoint.remember((*scope, str(number)), outcome)
        self._offer(outcome)

    def _offer(self, outcome: object) -> None:
        """Keep the best tree of all the columns. One from more rows beats any from fewer.

        A tree with families is passed over: its score is not comparable with a pilot's.
        """
        fit = getattr(outcome, "fit", outcome)
        is_search = self.checkpoint and self.checkpoint.settings["job"] == "discover"
        is_whole = is_search and not (self.quiet or self.is_part)
        if self.checkpoint and is_whole and isinstance(fit, Fit) and not fit.tree.families:
            self.checkpoint.offer(fit.tree, (self.rows.total, fit.score))


def _without_rows(
    task: Callable[[Workers, Any, Item], Outcome], item: Item, own: Workers
) -> Outcome:
    return task(own, None, item)


def _unfinished(items: Sequence[Item], found: dict[int, Any]) -> dict[int, Item]:
    return {number: item for number, item in enumerate(items) if number not in found}
