"""A Bayesian network as a file states it, before it is known to be a latent tree."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from latentree.arrays import Floats
from latentree.data.limits import MAX_COLUMNS
from latentree.errors import quote_list
from latentree.model.regularity import MAX_STATES
from latentree.model.tree import normalise

MAX_NODES = 3 * MAX_COLUMNS
MAX_PROBABILITIES = 10_000_000
ROUNDING = 0.011  # how far from 1 a row may add up
NOT_A_TREE = "Only a tree or a forest can be read, where each node has at most one parent."
TOO_LARGE = "Use a smaller network."
_NUMERALS = re.compile(r"[-+.0-9eE,\s]*", re.ASCII)

Note = dict[str, Any]  # see notes.py


class Unusable(Exception):
    def __init__(self, fault: str, remedy: str = "Correct the file, or write it again.") -> None:
        super().__init__(fault)
        self.remedy = remedy


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Unusable(fault)


class Variable(NamedTuple):
    name: str
    states: tuple[str, ...]
    parent: str | None
    table: Floats  # [parent state, own state]


class Network(NamedTuple):
    variables: list[Variable]
    notes: list[Note]


@dataclass
class Outline:
    """The variables and links that a reader has met so far."""

    states: dict[str, tuple[str, ...]] = field(default_factory=dict)
    parents: dict[str, str | None] = field(default_factory=dict)
    numbers: int = 0

    def declare(self, name: str, states: list[str]) -> None:
        require(name.strip(), "a variable has no name")
        require(name not in self.states, f"two variables are named {quote_list([name])}")
        check_count(len(self.states) + 1, MAX_NODES, "variables")
        check_count(len(states), MAX_STATES, f"states in {quote_list([name])}")
        require(states, f"{quote_list([name])} has no states")
        require(len(set(states)) == len(states), f"{quote_list([name])} has a state twice")
        self.states[name] = tuple(states)

    def link(self, name: str, parents: list[str]) -> None:
        if len(parents) > 1:
            raise Unusable(
                f"it is not a tree, since {quote_list([name])} has the parents {quote_list(parents)}",
                NOT_A_TREE,
            )
        require(name not in self.parents, f"{quote_list([name])} has two tables")
        check_count(len(self.parents) + 1, MAX_NODES, "tables")
        self.parents[name] = parents[0] if parents else None

    def probabilities(self, name: str, text: str) -> Floats:
        values = _probabilities(name, text)
        self.numbers += len(values)
        check_count(self.numbers, MAX_PROBABILITIES, "probabilities")
        return values

    def shapes(self) -> dict[str, tuple[int, int]]:
        """Each table's rows and columns, once the whole file has been read."""
        require(self.states, "it has no variables")
        named = [*self.parents, *(name for name in self.parents.values() if name is not None)]
        unknown = dict.fromkeys(name for name in named if name not in self.states)
        require(not unknown, f"no variable is declared for {quote_list(unknown)}")
        bare = [name for name in self.states if name not in self.parents]
        require(not bare, f"it has no table for {quote_list(bare)}, so it may be cut short")
        shapes = {
            name: (1 if above is None else len(self.states[above]), len(self.states[name]))
            for name, above in self.parents.items()
        }
        check_count(sum(h * w for h, w in shapes.values()), MAX_PROBABILITIES, "probabilities")
        return shapes

    def filled(self, tables: dict[str, Floats]) -> list[Variable]:
        return [
            Variable(name, states, self.parents[name], _checked(name, tables[name]))
            for name, states in self.states.items()
        ]


def check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise Unusable(f"it is past the limit of {most:,} {things}", TOO_LARGE)


def _probabilities(name: str, text: str) -> Floats:
    """The numbers in `text`, which spaces or commas separate."""
    words = text.replace(",", " ").split(maxsplit=MAX_STATES**2)
    check_count(len(words), MAX_STATES**2, f"probabilities in the table of {quote_list([name])}")
    fault = f"the table of {quote_list([name])} holds something other than a probability"
    require(_NUMERALS.fullmatch(text), fault)
    try:
        values = np.array(words, float)
    except ValueError:
        raise Unusable(fault) from None
    require(((values >= 0) & (values < 1 + ROUNDING)).all(), fault)
    return values


def sized(name: str, values: Floats, size: int) -> Floats:
    if len(values) != size:
        raise Unusable(
            f"the table of {quote_list([name])} has {len(values):,} numbers where {size:,} belong"
        )
    return values


def shortfall(table: Floats) -> float:
    """How far the worst row is from adding up to 1."""
    return float(np.abs(table.sum(axis=1) - 1).max())


def _checked(name: str, table: Floats) -> Floats:
    error = shortfall(table)
    require(error < ROUNDING, f"a row in the table of {quote_list([name])} does not add up to 1")
    return np.ascontiguousarray(table if error < 1e-12 else normalise(table))
