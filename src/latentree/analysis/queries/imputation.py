"""Fill in a table's missing answers, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.analysis.moments import answer_values
from latentree.analysis.queries.doubt import draw_models
from latentree.analysis.queries.query import column_means
from latentree.analysis.queries.refitting import Coded, Sampler, table_weights
from latentree.analysis.queries.spelling import Spelling
from latentree.arrays import Flags, Floats, Ints
from latentree.data.answers import Answers
from latentree.data.cells import NUMBER
from latentree.data.codebook.reading import Reader
from latentree.data.metadata import DECIMALS
from latentree.data.names import match_columns
from latentree.data.table import Table
from latentree.data.writing.filling import Patch, patched
from latentree.errors import InputError, notify, quote_list, whole_number
from latentree.model.measured import as_recorded, within_range
from latentree.model.model import Model
from latentree.model.queries.conditionals import Conditionals
from latentree.model.queries.mixture import Mixture
from latentree.search.run import Run

HOWS = "likeliest", "mean", "draw"
MAX_DRAWS = 1_000
MARK = "{}_imputed"  # the name of a column that is 1 where a cell was filled


class Gaps(NamedTuple):
    """A chunk's coded rows, and the cells to fill. An answer that the model lacks is not one."""

    coded: Coded
    missing: Flags  # [column, row]


class Filling(NamedTuple):
    """One way to fill the whole table."""

    mixture: Mixture
    rng: np.random.Generator | None = None  # for a draw


def check_method(how: object, draws: object) -> int:
    """The number of filled tables."""
    if not isinstance(how, str) or how not in HOWS:
        raise InputError(f"how must be 'likeliest', 'mean' or 'draw', not {how!r}.")
    return whole_number(draws, "The number of draws", 1, MAX_DRAWS) if how == "draw" else 1


class Imputation:
    """It reads all the chunks of a table, and then fills them, as often as is wanted."""

    def __init__(self, mixture: Mixture, how: str, rows: int) -> None:
        self._mixture, self._model, self._how = mixture, mixture.first, how
        self._coder, self._sampler = self._model.coder(), Sampler(self._model, rows)
        self._spellings: dict[int, Spelling] = {}
        self._headings: dict[int, str | None] = {}  # None where it has no cell of its own
        self._cells: Counter[int] = Counter()
        self._names: list[str] = []  # the table's

    def read(self, table: Table, cells: Mapping[str, Any]) -> Gaps:
        """`cells` are the same rows as they are to be written, by heading."""
        model, self._names = self._model, table.names
        reader = Reader(model.codebook, table, (own.name for own in model.columns))
        missing = np.zeros((len(model.columns), table.rows), bool)
        usual = "," if "," in table.metadata.get(DECIMALS, {}).values() else ""

        def watch(node: int, answers: Answers, codes: Ints) -> None:
            column = model.columns[node]
            missing[node] = (codes == len(column.states))[answers.which]
            self._cells[node] += int(missing[node].sum())
            heading = reader.heading(column.name)
            self._headings[node] = heading if heading in cells else None
            if heading in cells:
                mark = table.declared(DECIMALS, heading) or model.codebook[column.name].decimal
                spelling = self._spellings.setdefault(node, Spelling(column, mark or usual))
                spelling.see(answers, codes, cells[heading])

        coded = Coded(*self._coder.read(table, watch), table_weights(model, table))
        if self._how == "draw":
            self._sampler.add(coded)
        return Gaps(coded, missing)

    @property
    def columns(self) -> dict[int, str]:
        """The headings of those with a cell to fill, by node."""
        return {node: own for node, own in self._headings.items() if own and self._cells[node]}

    @property
    def cells(self) -> int:
        return sum(self._cells[node] for node in self.columns)

    def answers(self, node: int) -> list[Any]:
        """A column's cell for each of its states."""
        return self._spellings[node].answers()

    def is_worded(self, node: int) -> bool:
        """Whether a column has cells of text that are no plain numbers, and "NA" is no answer."""
        texts = [own for own in self.answers(node) if isinstance(own, str)]
        return "NA" not in texts and not all(NUMBER.fullmatch(own) for own in texts if own)

    def fillings(self, draws: int, run: Run) -> Iterator[Filling]:
        """Once all the chunks are read. It says what could not be, or will not be filled."""
        self._coder.report()
        book, columns = self._model.codebook, self._model.columns
        unfilled = (columns[n] for n, own in self._headings.items() if self._cells[n] and not own)
        if names := list(
            dict.fromkeys(name for own in unfilled for name in book[own.name].sources)
        ):
            notify(
                f"Missing answers stay in {quote_list(names)}. A choice that is spread over "
                "columns cannot be filled, nor can options that share a cell.",
                code="not_filled",
                columns=names,
            )
        if self._how != "draw" or not self.columns:
            return iter([Filling(self._mixture)] * draws)
        _note_limits(self._model, sample := self._sampler.sample(), self._names)
        models = draw_models(self._mixture, sample, draws, run)
        return (
            Filling(Mixture.of(own), np.random.default_rng([run.seed, number]))
            for number, own in enumerate(models, 1)
        )

    def fill(self, gaps: Gaps, cells: Mapping[str, Any], filling: Filling) -> dict[str, Any]:
        """The columns that have cells to fill anywhere in the table, by heading."""
        nodes, (mixture, rng) = list(self.columns), filling
        states = np.zeros((len(nodes), len(gaps.coded.codes)), np.uint8)
        numbers = {
            node: np.full(states.shape[1], np.nan) for node in nodes if self._is_numeric(node)
        }
        measured = [node for node, own in enumerate(self._model.columns) if own.measure]
        open_rows = np.flatnonzero(gaps.missing[nodes].any(axis=0))
        for part in mixture.slices(len(open_rows)):
            rows = open_rows[part]
            found = Conditionals(mixture, *gaps.coded.take(rows)[:2])
            drawn = found.draw(rng) if rng else None
            for own, node in zip(states, nodes, strict=True):
                places = np.flatnonzero(gaps.missing[node, rows])
                if drawn:
                    own[rows] = drawn[0][:, node]
                    if node in numbers:
                        numbers[node][rows] = drawn[1][:, measured.index(node)]
                elif len(places):
                    own[rows[places]], means = self._estimate(found, node, places)
                    if node in numbers:
                        numbers[node][rows[places]] = means
        filled = {}
        for own, (node, heading) in zip(states, self.columns.items(), strict=True):
            places = np.flatnonzero(gaps.missing[node])
            values = numbers[node][places] if node in numbers else np.full(len(places), np.nan)
            has_fractions = node in numbers and self._how == "mean"
            patch = self._spellings[node].patch(
                places, own[places].astype(np.int64), values, has_fractions, rng
            )
            filled[heading] = patched(cells[heading], patch)
        return filled

    def blank(
        self, gaps: Gaps, cells: Mapping[str, Any], blanks: Mapping[int, Any]
    ) -> dict[str, Any]:
        """The same columns, in the same types, with `blanks` by node for their missing codes."""
        emptied = {}
        for node, heading in self.columns.items():
            places, values = (
                np.flatnonzero(gaps.missing[node]),
                [blanks.get(node), *self.answers(node)],
            )
            emptied[heading] = patched(cells[heading], Patch(places, 0 * places, values))
        return emptied

    def marks(self, gaps: Gaps) -> dict[str, Any]:
        return {MARK.format(own): gaps.missing[n].view(np.int8) for n, own in self.columns.items()}

    def _is_numeric(self, node: int) -> bool:
        """Whether its cells are filled with numbers of their own, and not with its answers."""
        column, values = self._model.columns[node], answer_values(self._model, node)
        if column.measure or self._how != "mean" or values is None:
            return bool(column.measure)
        return values[0] == column.numbers[0] and self._spellings[node].takes_numbers

    def _estimate(self, found: Conditionals, node: int, places: Ints) -> tuple[Ints, Floats]:
        """The cells' states, and their numbers, which are NaN where a state's answer is meant."""
        model, column = self._model, self._model.columns[node]
        is_mean = self._how == "mean"
        means = column_means(model, found, node, places) if is_mean or column.measure else None
        if means is None:
            return found.shares(node, places).argmax(axis=1), np.full(len(places), np.nan)
        values, measure = answer_values(model, node), column.measure
        assert values is not None
        states = abs(values - means[:, None]).argmin(axis=1)
        if not measure:
            return states, means
        means = within_range(column, means)
        if is_mean:
            return states, means
        is_exact = np.pad(
            np.array(measure.deviations) == 0,
            (0, len(column.states) - len(values)),
            constant_values=True,
        )
        if is_exact.any():  # a heap, or a worded answer, may be likelier than all else together
            shares = found.shares(node, places) * is_exact
            is_likely, likeliest = shares.max(axis=1) > 0.5, shares.argmax(axis=1)
            exact = np.append(values, np.nan)[likeliest.clip(max=len(values))]
            states, means = (
                np.where(is_likely, likeliest, states),
                np.where(is_likely, exact, means),
            )
        return states, as_recorded(column, means)


def _note_limits(model: Model, sample: Coded, names: list[str]) -> None:
    """What would make an analysis of the draws wrong."""
    book = model.codebook
    read = [own.name for own in model.columns] + [own.name for own in model.predictors]
    used = [name for own in read for name in book[own].sources]
    used += [entry.column for entry in book if entry.use not in ("answer", "ignore")]
    known = set(match_columns(used, names).values())
    if others := [name for name in names if name not in known]:
        notify(
            f"The draws take no account of {quote_list(others)}, and so weaken any relation with "
            "those. Fit the model to every column that your analysis will use.",
            code="outside_draws",
            columns=others,
        )
    if model.record and model.record.weight_kind == "frequency" and sample.weights.max() > 1:
        notify(
            "All the respondents that a row counts get the same draw, which makes intervals too "
            "wide. For multiple imputation, give each respondent a row.",
            code="shared_draws",
        )


def impute(
    mixture: Mixture, frame: pd.DataFrame, how: str, draws: int, run: Run, mark: bool
) -> list[pd.DataFrame]:
    """Copies of a frame, which has names of text, with its missing answers filled in."""
    imputation, cells = (
        Imputation(mixture, how, len(frame)),
        {own: frame[own] for own in frame.columns},
    )
    gaps = imputation.read(Table.of(frame), cells)
    marks = {name: own.astype(bool) for name, own in imputation.marks(gaps).items() if mark}
    if taken := [name for name in marks if name in cells]:
        raise InputError(f"The table has {quote_list(taken)} already. Remove or rename those.")
    copies = []
    for filling in imputation.fillings(draws, run):
        copies.append(copy := pd.DataFrame(cells | imputation.fill(gaps, cells, filling) | marks))
        copy.attrs = frame.attrs
    return copies
