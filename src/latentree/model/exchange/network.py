"""A Bayesian network as a file states it, before it is known to be a latent tree."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

import numpy as np

from latentree.arrays import Floats
from latentree.errors import quote_list
from latentree.model.exchange.notes import Note
from latentree.model.regularity import MAX_STATES
from latentree.model.validation import (
    MAX_NODES,
    FormatError,
    check_count,
    check_probabilities,
    require,
)

MAX_PROBABILITIES = 10_000_000
NOT_A_TREE = "Only a tree or a forest can be read, where each node has at most one parent."
_NUMERALS = re.compile(r"[-+.0-9eE,\s]*", re.ASCII)


@dataclass(eq=False)
class Variable:
    name: str
    states: tuple[str, ...]
    table: Floats = field(default_factory=lambda: np.empty(0))  # [parent state, own state]
    note: Note = field(default_factory=dict)
    parent: "Variable | None" = None
    children: "list[Variable]" = field(default_factory=list)

    @property
    def height(self) -> int:
        """The rows that its table must have."""
        return len(self.parent.states) if self.parent else 1

    def adopt(self, child: "Variable") -> None:
        child.parent = self
        self.children.append(child)

    def check_size(self, values: Floats, rows: int) -> Floats:
        size, table = rows * len(self.states), f"the table of {quote_list([self.name])}"
        require(len(values) == size, f"{table} has {len(values):,} numbers where {size:,} belong")
        return values


@dataclass
class Network:
    """What a reader has met so far."""

    variables: dict[str, Variable] = field(default_factory=dict)
    parents: dict[str, str | None] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    numbers: int = 0

    def declare(self, name: str, states: list[str]) -> None:
        require(name.strip(), "a variable has no name")
        require(name not in self.variables, f"two variables are named {quote_list([name])}")
        check_count(len(self.variables) + 1, MAX_NODES, "variables")
        check_count(len(states), MAX_STATES, f"states in {quote_list([name])}")
        require(states, f"{quote_list([name])} has no states")
        require(len(set(states)) == len(states), f"{quote_list([name])} has a state twice")
        self.variables[name] = Variable(name, tuple(states))

    def link(self, name: str, parents: list[str]) -> None:
        if len(parents) > 1:
            fault = f"{quote_list([name])} has the parents {quote_list(parents)}"
            raise FormatError(f"it is not a tree, since {fault}", NOT_A_TREE)
        require(name not in self.parents, f"{quote_list([name])} has two tables")
        check_count(len(self.parents) + 1, MAX_NODES, "tables")
        self.parents[name] = parents[0] if parents else None

    def probabilities(self, name: str, text: str) -> Floats:
        """The numbers in `text`, which spaces or commas separate."""
        words = text.replace(",", " ").split(maxsplit=MAX_STATES**2)
        check_count(len(words), MAX_STATES**2, f"probabilities for {quote_list([name])}")
        values = np.array([np.nan])
        if _NUMERALS.fullmatch(text):
            with suppress(ValueError):
                values = np.array(words, float)
        check_probabilities(values, name)
        self.numbers += len(values)
        check_count(self.numbers, MAX_PROBABILITIES, "probabilities")
        return values

    def connect(self) -> None:
        """Join the variables as a forest, once the whole file has been read."""
        require(self.variables, "it has no variables")
        named = [*self.parents, *(name for name in self.parents.values() if name is not None)]
        unknown = dict.fromkeys(name for name in named if name not in self.variables)
        require(not unknown, f"no variable is declared for {quote_list(unknown)}")
        bare = [name for name in self.variables if name not in self.parents]
        require(not bare, f"it has no table for {quote_list(bare)}, so it may be cut short")
        for name, variable in self.variables.items():
            if (above := self.parents[name]) is not None:
                self.variables[above].adopt(variable)
        cells = sum(variable.height * len(variable.states) for variable in self.variables.values())
        check_count(cells, MAX_PROBABILITIES, "probabilities")
        try:
            TopologicalSorter({name: [above] for name, above in self.parents.items()}).prepare()
        except CycleError as cycle:
            fault = f"{quote_list(cycle.args[1][:1])} is its own ancestor"
            raise FormatError(f"it is not a tree, since {fault}", NOT_A_TREE) from None
