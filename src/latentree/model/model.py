"""A tree together with the names of its nodes and states."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import Meta

from latentree.arrays import Bytes, Floats, Ints
from latentree.data.cells import label_of
from latentree.data.codebook.book import Codebook
from latentree.data.coding import Coder
from latentree.data.columns import Column
from latentree.data.labels import Labels
from latentree.data.predictors import Predictor
from latentree.data.table import Table
from latentree.errors import InputError, notify, quote_list
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.em import Fit
from latentree.model.leaves.categorical import Categorical
from latentree.model.leaves.family import COUNTS
from latentree.model.measured import drawn_numbers, is_whole, rows_of
from latentree.model.prediction import predictive_tree
from latentree.model.rows import Rows, has_answers
from latentree.model.tree import NO_PARENT, Tree

CHUNK_CELLS = 2_000_000  # inference and sampling hold this many cells at a time
MIN_ROWS = 2_000  # in inference, where each node of a wide tree has a fixed cost
BY_HAND = "by hand"  # the action of an edit, among a record's steps

# What a record read from a file may hold.
Finite = Annotated[float, Meta(gt=-1e300, lt=1e300)]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Latent(NamedTuple):
    name: str
    states: tuple[str, ...]


class LoggedStep(NamedTuple):
    action: str
    detail: str
    bic: Finite
    parameters: Count
    latents: Count


class ClassCount(NamedTuple):
    """The best fit that was found with one number of latent classes."""

    classes: Count
    log_likelihood: Finite
    parameters: Count


def class_counts(fits: Iterable[Fit]) -> tuple[ClassCount, ...]:
    """Of latent class models, from the fewest classes up."""
    counts = (
        ClassCount(own.tree.states[own.tree.root], own.log_likelihood, own.tree.n_parameters)
        for own in fits
    )
    return tuple(sorted(counts))


@dataclass(frozen=True)
class Searched:
    """The tree that a search finds on the columns of a given shape."""

    shape: str
    log_likelihood: Finite
    parameters: Count
    bic: Finite
    same: bool  # it has the given shape
    cut_short: str | None = None


@dataclass(frozen=True)
class Record:
    """How a model was fitted. One that was written by hand has none."""

    rows: Annotated[float, Meta(gt=0, lt=1e300)]  # the N of the BIC
    log_likelihood: Finite
    converged: bool
    seed: int
    parameters: Count | None = None  # the free ones, where the tables only restate a smaller model
    cut_short: str | None = None  # by what
    method: str | None = None  # of a tree search, as are the next three
    steps: tuple[LoggedStep, ...] = field(default=(), repr=False)
    best_classes: Count | None = None
    best_classes_bic: Finite | None = None
    starts: Count | None = None  # of a latent class analysis, as is the next
    starts_at_best: Count | None = None
    effort: str | None = None
    brief_classes: bool = False  # classes trailed the tree far, or the table was large
    class_counts: tuple[ClassCount, ...] = field(default=(), repr=False)  # for comparison
    weight_kind: str | None = None  # None where the rows had no weights
    # The mean design effect, by which BIC divides the log-likelihood and the rows.
    design_effect: Annotated[float, Meta(ge=1, lt=1e300)] = 1.0
    strata: Count | None = None  # how many the design has, if any
    psus: Count | None = None
    settings: tuple[str, ...] = ()  # the command's words, or the estimator's call as one text
    notices: tuple[str, ...] = field(default=(), repr=False)
    separated: tuple[tuple[Count, str], ...] = ()  # a latent's place, and a predictor of it
    # A linked latent's place, and its regression alone, as [state after the first, 1 + term].
    whole_effects: tuple[tuple[Count, tuple[tuple[Finite, ...], ...]], ...] = field(
        default=(), repr=False
    )
    software: str | None = None  # the version of latentree that fitted it
    # How many of the rows answered each column. Without it, rows are scored by the bare tables.
    answered: tuple[Annotated[float, Meta(ge=0, lt=1e300)], ...] = field(default=(), repr=False)
    searched: Searched | None = field(default=None, repr=False)  # where the shape was given
    table_notices: Count | None = None  # so many of the first are about the table, and not the fit

    @property
    def edits(self) -> int:
        """How many changes were made by hand."""
        return sum(step.action == BY_HAND for step in self.steps)


class Comparison(NamedTuple):
    """The range of latent classes that a model was chosen from."""

    table: tuple[dict[str, Any], ...]  # the fit table's rows
    notices: tuple[str, ...]  # of every fit, and of the choice
    others: tuple["Model", ...]


def bic(log_likelihood: float, parameters: int, rows: float, design_effect: float = 1) -> float:
    return float(-2 * log_likelihood / design_effect + parameters * np.log(rows / design_effect))


def chunk_slices(rows: int, width: int, least: int = 1) -> list[slice]:
    """Chunks of `CHUNK_CELLS` numbers at `width` to a row, but of at `least` so many rows."""
    size = max(CHUNK_CELLS // width, least)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


@dataclass(frozen=True, eq=False)
class Model:
    """Node `i` is `columns[i]`, and the latents follow them in order."""

    tree: Tree
    columns: tuple[Column, ...]
    latents: tuple[Latent, ...]
    is_classes: bool = False  # made by latent class analysis
    record: Record | None = None
    inputs: tuple[str, ...] = ()  # all the columns given to `fit`, where some were left out
    by_position: bool = False  # it was fitted on an array
    themes: tuple[int, ...] = ()  # each column's, from 1
    theme_names: tuple[str, ...] = ()  # where any was given; an empty one stands for none
    codebook: Codebook = field(default_factory=Codebook)  # that it was fitted with
    predictors: tuple[Predictor, ...] = ()  # of the tree's regression
    group: str | None = None  # the one among them that names groups
    comparison: Comparison | None = field(default=None, repr=False)

    @property
    def nodes(self) -> tuple[Column | Latent, ...]:
        return self.columns + self.latents

    @property
    def questions(self) -> dict[str, str]:
        """Of its columns, and of the others in the table that it was fitted on. Some are empty."""
        others = {entry.column: entry.label for entry in self.codebook}
        return others | {own.name: own.question or others.get(own.name, "") for own in self.columns}

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.questions)

    @property
    def column_states(self) -> tuple[int, ...]:
        return tuple(len(column.states) for column in self.columns)

    @property
    def dividing(self) -> list[int]:
        """The places of the latents that divide the rows. One with a single state only joins."""
        places = range(len(self.latents))
        return [place for place in places if len(self.latents[place].states) > 1] or list(places)

    @property
    def n_parameters(self) -> int:
        return (self.record and self.record.parameters) or self.tree.n_parameters

    @property
    def bic(self) -> float:
        if (record := self.record) is None:
            return np.nan
        return bic(record.log_likelihood, self.n_parameters, record.rows, record.design_effect)

    def design_effect(self, weight_kind: str | None) -> float:
        """The fit's, for later rows with the same kind of weights."""
        record = self.record
        return record.design_effect if record and record.weight_kind == weight_kind else 1.0

    def with_tree(self, tree: Tree, latents: tuple[Latent, ...], record: Record | None) -> "Model":
        """Another tree on its columns, which forget what they held of the old states."""
        columns = tuple(
            replace(own, measure=replace(own.measure, by_state=())) if own.measure else own
            for own in self.columns
        )
        record = record and replace(record, searched=None)  # no longer the shape that was compared
        plain = replace(self, is_classes=False, predictors=(), group=None, comparison=None)
        return replace(plain, tree=tree, columns=columns, latents=latents, record=record)

    def latent_node(self, name: object) -> int:
        """The latent of that name, exactly or else in another letter case."""
        names = [latent.name for latent in self.latents]
        alike = [own for own in names if own.casefold() == str(name).strip().casefold()]
        if name not in names and len(alike) != 1:
            raise InputError(f"The model has no latent {name!r}. It has {quote_list(names, 12)}.")
        return len(self.columns) + names.index(str(name) if name in names else alike[0])

    def coder(self, whole: bool = False) -> Coder:
        return Coder(self.columns, self.codebook, self.inputs, whole, self.predictors)

    def encode(self, frame: pd.DataFrame, whole: bool = False) -> Rows:
        """Unmerged. The frame may lack some of the columns, unless it must be `whole`."""
        coder = self.coder(whole)
        coded = coder.read(Table.of(frame))
        coder.report()
        return self.rows_of(*coded)

    def rows_of(self, codes: Bytes, numbers: Floats) -> Rows:
        """From what its `coder` reads."""
        rows = rows_of(self.columns, self.tree.families, codes, numbers, np.ones(len(codes)))
        terms = sum(len(own.terms) for own in self.predictors)
        return replace(rows, predictors=numbers.T[-terms:]) if terms else rows

    def score_rows(self, frame: pd.DataFrame) -> Floats:
        return self.scores(self.encode(frame))

    @cached_property
    def predictive(self) -> Tree:
        """The tree that scores new rows, which may give an answer that a state never gave."""
        if not (self.record and self.record.answered):
            return self.tree
        return predictive_tree(self.tree, self.record.rows, self.record.answered)

    def scores(self, rows: Rows, as_fitted: bool = False) -> Floats:
        scores = np.empty(len(rows))
        for part, beliefs, which in self._infer(self.tree if as_fitted else self.predictive, rows):
            scores[part] = beliefs.scores[which]
        return scores + (rows.offsets if rows.offsets.size else 0)

    def posteriors(self, frame: pd.DataFrame) -> list[Floats]:
        """For each latent, [row, state]."""
        return self.posteriors_of(self.encode(frame))

    def posteriors_of(self, rows: Rows) -> list[Floats]:
        out = [np.empty((len(rows), len(latent.states))) for latent in self.latents]
        for part, beliefs, which in self._infer(self.tree, rows):
            for node, posterior in enumerate(out, len(self.columns)):
                own = beliefs.posterior(node)[which, : posterior.shape[1]]
                posterior[part] = own / own.sum(axis=1, keepdims=True)
        return out

    def assignments(self, rows: Rows) -> Iterator[tuple[Latent, Ints, Floats]]:
        """Each latent that divides the rows, with their likeliest states and their posteriors.

        The state is -1, and the posterior NaN, where no answer of a row bears on the latent.
        """
        posteriors, states, codes = self.posteriors_of(rows), rows.states, rows.codes.T
        informed: dict[int, Any] = {}
        for place in self.dividing:
            if (node := len(states) + place) not in informed:
                part = self._connected(node)
                columns = [own for own in part if own < len(states)]
                own = codes if len(columns) == len(states) else codes[:, columns]
                found = has_answers(own, [states[column] for column in columns])
                informed |= dict.fromkeys(part, found)
            likeliest = np.where(informed[node], posteriors[place].argmax(axis=1), -1)
            posteriors[place][~informed[node]] = np.nan
            yield self.latents[place], likeliest, posteriors[place]

    def _connected(self, node: int) -> list[int]:
        """The nodes that it can depend on, in order: no latent with one state lies between."""
        tree, part, edge = self.tree, {node}, [node]
        while edge:
            near = {own for each in edge for own in tree.neighbours[each]} - part
            part |= near
            edge = [own for own in near if own >= tree.columns and tree.states[own] > 1]
        return sorted(part)

    def _infer(self, tree: Tree, rows: Rows) -> Iterator[tuple[Ints, Beliefs, Ints]]:
        """Each chunk, the beliefs of its distinct rows, and which of those each row is.

        Rows that lack a predictor start from the states' average sizes.
        """
        bare = replace(rows, offsets=np.empty(0))
        for part in chunk_slices(len(rows), len(self.columns), MIN_ROWS):
            chunk = bare[part]
            known = chunk.has_predictors
            for own, is_own in ((chunk, known), (chunk.without_predictors(), ~known)):
                if len(places := np.flatnonzero(is_own)):
                    distinct, which = (own if is_own.all() else own.take(places)).distinct()
                    yield part.start + places, Beliefs(tree, distinct), which

    def sample(self, rows: int, seed: int) -> Iterator[pd.DataFrame]:
        """Simulated rows, a chunk at a time."""
        if names := [own.name for own in self.predictors]:
            notify(
                f"Simulated rows have no {quote_list(names)}. Their states are drawn by the "
                "average sizes.",
                code="predictors_left_out",
                columns=names,
            )
        rng = np.random.default_rng(seed)
        for part in chunk_slices(rows, len(self.columns)):
            drawn = ancestral_sample(self.tree, part.stop - part.start, rng)
            cells = {own.name: self._cells(n, drawn, rng) for n, own in enumerate(self.columns)}
            yield pd.DataFrame(cells)

    def _cells(self, node: int, drawn: Rows, rng: np.random.Generator) -> Any:
        """Measurements and counts are numbers, and other answers are categories."""
        column, codes = self.columns[node], drawn.codes[node].astype(np.int64)
        if self.tree.family(node).kind in COUNTS:
            return codes
        if not column.measure:
            return pd.Categorical.from_codes(codes, pd.Index(column.states))
        numbers, last = drawn_numbers(column, drawn, node, rng), len(column.cuts)
        if len(column.states) == last + 1:
            return numbers.astype(np.int64) if is_whole(column) else numbers
        return np.where(codes > last, np.array(column.states)[codes], list(map(label_of, numbers)))


def ancestral_sample(
    tree: Tree, rows: int, rng: np.random.Generator, roots: Ints | None = None
) -> Rows:
    """Simulated rows, unmerged, with no offsets. `roots` are their states of the root, if known."""
    states, values = {NO_PARENT: np.zeros(rows, np.int64)}, dict[int, Floats]()
    for node in tree.order:
        above = states[tree.parent[node]]
        if node in tree.normals:
            values |= zip(tree.members(node), tree.normals[node].sample(above, rng), strict=True)
        if joint := tree.joints.get(node):
            cells = Categorical(joint.table).sample(above, rng)
            states |= zip(joint.columns, np.unravel_index(cells, joint.cube.shape[1:]), strict=True)
        if node in values:
            states[node] = np.searchsorted(tree.families[node].cuts, values[node])
        elif node == tree.root and roots is not None:
            states[node] = roots
        elif node not in tree.joined:
            states[node] = tree.distribution(node).sample(above, rng)
    columns, measured = range(tree.columns), tuple(sorted(values))
    codes = np.array([states[column] for column in columns], np.uint8)
    held = np.array([values[node] for node in measured]) if values else np.empty((0, 0))
    sizes = tuple(tree.states[column] for column in columns)
    return Rows(codes, np.ones(rows), sizes, tree.families, measured, held)


def numbered_latents(tree: Tree, columns: Sequence[Column], stem: str) -> tuple[Latent, ...]:
    """Y1, Y2 and so on, with a longer stem where a column has such a name."""
    taken = {column.name.casefold() for column in columns}
    nodes = sorted(tree.latents)
    while taken & {f"{stem}{number + 1}".casefold() for number in range(len(nodes))}:
        stem = "L" + stem
    return tuple(
        Latent(f"{stem}{number}", tuple(str(state + 1) for state in range(tree.states[node])))
        for number, node in enumerate(nodes, 1)
    )
