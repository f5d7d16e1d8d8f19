"""Code new rows by a model's columns and codebook."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from latentree.arrays import Bytes, Floats, Ints
from latentree.data.answers import Answers
from latentree.data.codebook.book import Codebook
from latentree.data.codebook.reading import Reader
from latentree.data.codebook.rules.free_text import WRITE_IN, is_write_in
from latentree.data.codebook.rules.no_answer import is_mark, means_no_answer
from latentree.data.columns import UNSEEN, Column
from latentree.data.metadata import ALIASES, Pairs
from latentree.data.names import misspelling_of
from latentree.data.predictors import Predictor
from latentree.data.table import Table
from latentree.errors import InputError, count_noun, notify, quote_list

MAX_UNSEEN = 1_000  # answers that are counted for a notice, in one column
FEW_CELLS = 10  # fewer unseen ones are rare answers, whatever their share

Watch = Callable[[int, Answers, Ints], None]


def _labels_to_codes(answers: Answers, aliases: Pairs, column: Column) -> Answers:
    """Value labels turn back into codes, for a model that was fitted on the codes."""
    codes = {
        answer: other
        for other, answer in aliases
        if other in column.missing
        or (column.code(answer) is None and column.code(other) is not None)
    }
    return answers.relabel([codes.get(own, own) for own in answers.labels]) if codes else answers


def _answers(column: Column, reader: Reader) -> Answers:
    answers = reader.answers(column.name)
    if column.aliases:
        return answers
    pairs = reader.table.declared(ALIASES, reader.heading(column.name))
    return _labels_to_codes(answers, pairs or (), column)


class Coder:
    """Codes a table that may come in chunks. An answer that a column does not know is missing."""

    def __init__(
        self,
        columns: Sequence[Column],
        book: Codebook,
        inputs: Sequence[str],
        whole: bool = False,
        predictors: Sequence[Predictor] = (),
    ) -> None:
        """`inputs` are the headings of the fitted table. `whole`: no column may be absent."""
        self._whole, self._predictors = whole, predictors
        self._columns, self._book, self._inputs = columns, book, inputs
        self._absent: list[str] | None = None
        self._unseen: dict[str, dict[str, int]] = {column.name: {} for column in columns}
        self._known: Counter[str] = Counter()  # cells, by column, as are the next
        self._unknown: Counter[str] = Counter()
        self._far: Counter[str] = Counter()
        self._lacking: Counter[str] = Counter()  # by predictor

    def read(self, table: Table, watch: Watch | None = None) -> tuple[Bytes, Floats]:
        """The codes as [row, column], and the numbers as [row, column with a measure].

        The predictors' terms come last among the numbers. `watch` is shown the place of each
        column that the table has, its answers, and their `Column.codes`.
        """
        names = [own.name for own in self._columns] + [own.name for own in self._predictors]
        reader = Reader(self._book, table, names)
        if self._absent is None:
            self._absent = self._find_absent(reader)
        codes = np.empty((len(self._columns), table.rows), np.uint8)
        numbers = np.full((sum(bool(own.measure) for own in self._columns), table.rows), np.nan)
        measured = iter(numbers)
        for place, column in enumerate(self._columns):
            out, codes[place] = next(measured) if column.measure else None, len(column.states)
            if reader.has(column.name):
                lookup = column.codes(answers := _answers(column, reader))
                codes[place] = self._code(column, answers, lookup, out)
                if watch:
                    watch(place, answers, lookup)
        if self._predictors:
            numbers = np.vstack([numbers, *(self._terms(own, reader) for own in self._predictors)])
        return codes.T, numbers.T

    def _terms(self, predictor: Predictor, reader: Reader) -> Floats:
        if not reader.has(predictor.name):
            terms = np.full((len(predictor.terms), reader.table.rows), np.nan)
        elif predictor.answers:
            column = predictor.column(self._book)
            answers = _answers(column, reader)
            terms = predictor.dummies[
                :, column.place(column.codes(answers), answers)[answers.which]
            ]
        else:
            terms = predictor.numbers(reader)
        self._lacking[predictor.name] += int(np.isnan(terms[0]).sum())
        return terms

    def _code(
        self, column: Column, answers: Answers, lookup: Ints, numbers: Floats | None
    ) -> Bytes:
        name = column.name
        states, cells = column.place(lookup, answers), np.bincount(answers.which, None, len(lookup))
        self._known[name] += int(cells[(lookup != UNSEEN) & (states < len(column.states))].sum())
        unseen = self._unseen[name]
        for place in np.flatnonzero((lookup == UNSEEN) & (cells > 0)).tolist():
            label, count = answers.label(place), int(cells[place])
            is_listed = label in unseen or len(unseen) < MAX_UNSEEN
            if is_listed:
                unseen[label] = unseen.get(label, 0) + count
            if not (is_listed and (is_mark(label) or means_no_answer(label))):
                self._unknown[name] += count
        if column.cuts:
            held = column.measurements(answers, states)
            self._far[name] += int(cells[column.is_far(held)].sum())
            if numbers is not None:
                numbers[:] = held.take(answers.which)
        return states.take(answers.which)

    def _find_absent(self, reader: Reader) -> list[str]:
        names = [column.name for column in self._columns]
        absent = [name for name in names if not reader.has(name)]
        unpredicted = [own.name for own in self._predictors if not reader.has(own.name)]
        known = {*map(reader.heading, [*names, *(entry.column for entry in self._book)])}
        known.update(self._inputs)
        new = [name for name in reader.table.names if name not in known]
        needed = absent + unpredicted
        for name in dict.fromkeys(own for each in needed for own in self._book[each].sources):
            if close := misspelling_of(name, new):
                raise InputError(
                    f"The model needs the column {name!r}, which the table does not have. Did you "
                    f"mean {close!r}? Then correct that heading. If not, remove that column.",
                    code="misspelt_column",
                    columns=[name],
                )
        if needed and (self._whole or len(absent) == len(names)):
            raise InputError(
                f"The model needs the columns {quote_list(needed)}, which the table does not have. "
                f"The table has {quote_list(reader.table.names, 12)}.",
                code="unknown_column",
            )
        return absent

    def report(self) -> None:
        """Once all the rows are coded: refuse them, or say what could not be read."""
        open_ended = [column.name for column in self._columns if WRITE_IN in column.states]
        all_written = [
            n for n in open_ended if self._unknown[n] >= max(4 * self._known[n], FEW_CELLS)
        ]
        names = all_written + [n for n, own in self._unseen.items() if own and n not in open_ended]
        asked = {
            self._book[n].question if self._book[n].option else n: self._unseen[n] for n in names
        }
        listed = "; ".join(f"{_quote_unseen(asked[n])} in {n!r}" for n in list(asked)[:5])
        listed += f"; and more in {count_noun(len(asked) - 5, 'other column')}" * (len(asked) > 5)
        is_other = self._unknown.total() >= max(self._known.total(), FEW_CELLS)
        if all_written or (names and is_other):
            states = next(column.states for column in self._columns if column.name == names[0])
            raise InputError(
                f"The table's answers mostly do not match the model's: {listed}. In {names[0]!r} "
                f"the model has {quote_list(states)}. Spell the answers as in the fitted table.",
                code="other_answers",
                columns=names,
            )
        if self._absent:
            notify(
                f"The table lacks {quote_list(self._absent, 12)}, so rows are read by the model's "
                "other columns alone.",
                code="absent_columns",
                columns=self._absent,
            )
        if names:
            message = f"Answers unseen in fitting count as missing: {listed}."
            notify(message, code="unseen_answers", columns=names)
        if (lacking := +self._lacking) and not self._whole:
            cells = ", ".join(
                f"{n!r} in {count_noun(count, 'row')}" for n, count in lacking.items()
            )
            notify(
                f"A predictor is missing, or has an answer unseen in fitting: {cells}. Those rows "
                "are read by their answers alone, starting from the states' average sizes.",
                code="absent_predictors",
                columns=lacking,
            )
        if far := +self._far:
            notify(
                f"Far outside the fitted range, and taken as they are: "
                f"{count_noun(far.total(), 'number')} in {quote_list(far)}. Check their unit, and "
                "whether any stands for no answer.",
                code="far_numbers",
                columns=far,
            )


def _quote_unseen(cells: dict[str, int]) -> str:
    """What one respondent alone gave is quoted only if it is a single word or number."""
    answers = sorted(
        answer
        for answer, count in cells.items()
        if not (is_write_in(answer) and count < 3) and (count > 1 or " " not in answer)
    )
    if len(cells) >= MAX_UNSEEN:
        return "many answers"
    if len(answers) == len(cells):
        return quote_list(answers, 3)
    others = count_noun(len(cells) - len(answers[:3]), "rare answer")
    return f"{quote_list(answers[:3])} and {others}" if answers else others


def encode(frame: pd.DataFrame, columns: Sequence[Column]) -> Bytes:
    """The frame's codes, as [row, column], for columns that need no codebook."""
    coder = Coder(columns, Codebook(), (), whole=True)
    codes, _ = coder.read(Table.of(frame))
    coder.report()
    return codes
