"""The task for a structure of the user's own, made from the protocol alone."""

import inspect
from collections.abc import Iterable
from itertools import islice
from typing import Any

import pandas as pd

from latentree.errors import InputError
from latentree.steering.engine import Interview
from latentree.steering.protocol import Answer, Structure
from latentree.workflows.interviews import known
from latentree.workflows.interviews.cards import Cards
from latentree.workflows.interviews.questions import Atoms, answer_text
from latentree.workflows.interviews.tasks.base import Task

MAX_ATOMS = 1_000_000  # in a table of them


class CustomTask(Task):
    def __init__(self, structure: Structure) -> None:
        self.name, self.kind = type(structure).__name__.lower(), Atoms(structure)
        self._structure = structure

    def known_answers(self, table: pd.DataFrame, cards: Cards, interview: Interview) -> known.Known:
        names = [f"item_{n + 1}" for n in range(self._structure.arity)]
        told = map(Answer, known.read_tuples(table, cards, names, "answer"), table["answer"])
        return known.Known([self.kind.parse(own, interview.result()) for own in told])

    def table(self, cards: Cards, result: Any) -> Iterable[pd.DataFrame]:
        """The result's own `table()` of items if it has one, or else its answer to every atom."""
        if hasattr(result, "table"):
            return super().table(cards, result)
        structure = self._structure
        every = (
            a for items in structure.questions(structure.arity) for a in structure.atoms(items)
        )
        if len(atoms := list(islice(every, MAX_ATOMS + 1))) > MAX_ATOMS:
            raise InputError(
                f"There are over {MAX_ATOMS:,} atoms to write. Give {type(result).__name__} a "
                "method table(), with a row for each item."
            )
        rows = [[part + 1 if cards.is_row(part) else part for part in atom] for atom in atoms]
        table = pd.DataFrame(rows).rename(columns=lambda n: f"item_{n + 1}")
        return [table.assign(answer=list(map(answer_text, result.answers(atoms) if atoms else [])))]

    def apply(self, result: Any, frame: pd.DataFrame) -> pd.DataFrame:
        if not (hasattr(result, "table") and inspect.signature(result.table).parameters):
            raise InputError(
                f"{type(result).__name__} has no method table(new_rows) to place rows."
            )
        return super().apply(result, frame)
