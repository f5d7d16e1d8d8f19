"""A shape of the user's own: its columns in a table, its tree, and the search's tree beside it."""

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.data.codebook.book import Codebook
from latentree.data.codebook.drafting import selector
from latentree.data.codebook.edits import Edits
from latentree.data.columns import Column
from latentree.data.table import Table
from latentree.errors import InputError, notify, quote_list
from latentree.model.model import Latent, Model, Searched, numbered_latents
from latentree.model.shapes.shape import Shape, read_shape, write_shape
from latentree.model.shapes.syntax import Script
from latentree.model.tree import NO_PARENT, Tree
from latentree.search.leaves.direct import Pairs

MAX_PROBABILITIES = 1_000_000  # in all the tables of a shape
_TAKEN = "{!r} is a column. Give the latent a name of its own."


class Skeleton(NamedTuple):
    """A shape on coded columns. Its tree's tables give only their sizes."""

    tree: Tree
    latents: tuple[Latent, ...]
    pairs: Pairs

    @property
    def digest(self) -> str:
        """Of all that decides its fit, for a checkpoint."""
        parts = sorted(self.tree.parent.items()), sorted(self.tree.states.items()), self.pairs
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def shape_for(given: Any, table: Table) -> Shape:
    """From its text or its file."""
    select = selector(table)

    def find(name: str) -> list[str]:
        try:
            return select([name], "it names")
        except InputError:
            words = name.replace(",", " ").split()
            if words[1:] and set(words) <= set(table.names):
                raise InputError(f"put a + between the names in {quote_list([name])}.") from None
            raise

    shape = read_shape(Script.of(given), find)
    for latent in (name for name in shape.states if name in table.names):
        raise shape.error(latent, _TAKEN.format(latent))
    return shape


def skeleton_of(shape: Shape, columns: Sequence[Column], book: Codebook, rows: float) -> Skeleton:
    nodes = _column_nodes(shape, columns, book)
    number = {name: node for node, name in enumerate(shape.states, len(columns))}
    states = {number[name]: own for name, own in shape.states.items()}
    states |= {node: len(column.states) for node, column in enumerate(columns)}
    parent = {n: number[shape.parents[name]] for name, own in nodes.items() for n in own}
    parent |= {
        node: number.get(shape.parents.get(name, ""), NO_PARENT) for name, node in number.items()
    }
    hub = next((node for node in number.values() if states[node] == 1), None)
    tops = [node for node, above in parent.items() if above == NO_PARENT]
    if hub is not None or tops[1:]:  # a latent with one state holds all that is independent
        hub = len(states) if hub is None else hub
        parent, states = parent | dict.fromkeys(tops, hub) | {hub: NO_PARENT}, states | {hub: 1}
    sizes = {node: (states.get(above, 1), states[node]) for node, above in parent.items()}
    _check_size(shape, sum(height * width for height, width in sizes.values()), rows)
    tree = Tree(len(columns), parent, {n: np.full(own, 1 / own[1]) for n, own in sizes.items()})
    tree = tree.reroot(len(columns)) if hub is None else tree
    pairs = {tuple(sorted((a, b))) for x, y in shape.pairs for a in nodes[x] for b in nodes[y]}
    for node in (node for pair in pairs for node in pair if states[node] < 2):
        name = columns[node].name
        raise shape.error(name, f"{name!r} has only one answer, so it cannot have a direct effect.")
    return Skeleton(tree, _named_latents(shape, tree, columns), sorted((a, b) for a, b in pairs))


def _column_nodes(shape: Shape, columns: Sequence[Column], book: Codebook) -> dict[str, list[int]]:
    """Those that each of the shape's columns has become, such as a question's options."""
    nodes: dict[str, list[int]] = {name: [] for name in shape.columns}
    for node, column in enumerate(columns):
        entry = book[column.name]
        name = next((n for n in (column.name, entry.question, *entry.sources) if n in nodes), None)
        if name is None:
            raise InputError(
                f"{column.name!r} is among the columns to use, but {shape.script.source} does not "
                "place it. Put it under a latent, or leave it out."
            )
        nodes[name].append(node)
    for name in (name for name, own in nodes.items() if not own):
        why = book[name].why or "It is ignored, or has another part in the job."
        raise shape.error(name, f"the model cannot use {name!r}, so take it out. {why}")
    return nodes


def _check_size(shape: Shape, probabilities: int, rows: float) -> None:
    largest, states = max(shape.states.items(), key=lambda own: own[1])
    if states > rows + 0.5:
        raise shape.error(largest, f"{states} states are more than the {rows:g} rows. Give fewer.")
    if probabilities > MAX_PROBABILITIES:
        raise shape.error(
            largest,
            f"the shape's tables need {probabilities:,} probabilities, and the limit is "
            f"{MAX_PROBABILITIES:,}. Give its latents fewer states.",
        )


def _named_latents(shape: Shape, tree: Tree, columns: Sequence[Column]) -> tuple[Latent, ...]:
    """`assign` writes a column for each latent and each state, so those names must all differ."""
    taken: dict[str, str] = {}
    latents = list(numbered_latents(tree, columns, "Y"))
    for place, name in enumerate(shape.states):
        latents[place] = latents[place]._replace(name=name)
        if any(column.name == name for column in columns):
            raise shape.error(name, _TAKEN.format(name))
        for own in (name, *(f"{name}_{state}" for state in latents[place].states)):
            if other := taken.get(own.casefold()):
                raise shape.error(name, f"{own!r} would be taken for {other!r}. Rename {name!r}.")
            taken[own.casefold()] = own
    for place in range(len(shape.states), len(latents)):
        while latents[place].name.casefold() in {*taken, *(c.name.casefold() for c in columns)}:
            latents[place] = latents[place]._replace(name="L" + latents[place].name)
    return tuple(latents)


def report_left_out(shape: Shape, table: Table, edits: Edits, book: Codebook) -> None:
    """Those that nothing else accounts for."""
    select = selector(table)
    spoken = {*shape.columns, *select([*edits.ignore, *edits.reserved], "You named")}
    spoken |= {source for own in book.used_as("answer") for source in own.sources}
    spoken |= {own.column for own in book if own.use not in ("answer", "ignore")}
    spoken |= {name for name, row in edits.rows.items() if row.get("use", "answer") != "answer"}
    offered = select(edits.columns, "The columns to use include") or table.names
    if others := [name for name in offered if name not in spoken]:
        notify(
            f"Left out {quote_list(others, 12)}, which the shape does not name.",
            code="not_in_shape",
            columns=others,
        )


def with_comparison(model: Model, searched: Model, is_same: bool) -> Model:
    """The shape's model, whose record says how the tree that the search found fits."""
    assert model.record is not None and searched.record is not None
    figures = searched.record.log_likelihood, searched.n_parameters, searched.bic
    found = Searched(write_shape(searched), *figures, is_same, searched.record.cut_short)
    return dataclasses.replace(model, record=dataclasses.replace(model.record, searched=found))


def shape_comparison(model: Model) -> pd.DataFrame:
    rows: list[tuple[Any, ...]] = []
    if (own := model.record) and (found := own.searched):
        rows = [
            ("given", own.log_likelihood, model.n_parameters, model.bic, write_shape(model)),
            ("searched", found.log_likelihood, found.parameters, found.bic, found.shape),
        ]
    return pd.DataFrame(rows, columns=["model", "log_likelihood", "parameters", "bic", "shape"])
