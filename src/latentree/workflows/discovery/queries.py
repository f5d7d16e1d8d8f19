"""Jobs that ask a model about each row of a file: predict and impute."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from latentree.analysis.queries.imputation import MARK, Filling, Gaps, Imputation, check_method
from latentree.analysis.queries.prediction import Accuracy, Prediction
from latentree.analysis.queries.query import find_node
from latentree.data.answers import Answers
from latentree.data.formats.arrow import is_text
from latentree.data.formats.chunks import Chunk, Chunks, chunk_size, spool, take_rows
from latentree.data.formats.grid import TEXT, Cells
from latentree.data.streaming import Stream
from latentree.data.table import Table
from latentree.data.writing import TEXT_ENDINGS, check_ending, write_table
from latentree.data.writing.appending import rename_clashes
from latentree.data.writing.columns import to_arrow
from latentree.model.model import Model
from latentree.model.queries.mixture import Mixture
from latentree.workflows import inputs
from latentree.workflows.discovery.outputs import append, open_originals, written_metadata
from latentree.workflows.events import Listener
from latentree.workflows.settings import RunSpec, Source

# What the number of the copy, and that of the row within it, are called in each package.
INDEX_NAMES = {".dta": ("_mj", "_mi"), ".sav": ("Imputation_", "Row_")}
MICE_NAMES = ".imp", ".id"
READ_DRAWS = {
    ".dta": "In Stata: mi import ice, automatic",
    ".sav": "In SPSS: SPLIT FILE LAYERED BY Imputation_.",
    ".csv": 'In R: mice::as.mids(read.csv({}, stringsAsFactors = TRUE, na.strings = c("", "NA"))). '
    "For Stata, write .dta.",
}


class Predicted(NamedTuple):
    name: str
    rows: int
    accuracy: Accuracy | None


class Imputed(NamedTuple):
    rows: int  # of one copy, as are the cells
    cells: int
    columns: list[str]
    ending: str

    def how_to_read(self, name: str) -> str:
        """For draws, in a file of that name."""
        return READ_DRAWS.get(self.ending, "").format(json.dumps(name, ensure_ascii=False))


def stored_mixture(path: Path, classes: int | None) -> Mixture:
    return Mixture.of(inputs.stored_distribution(path, classes))


def _read_by(mixture: Mixture, first: Model) -> Mixture:
    """With a first member whose codebook has been added to."""
    return mixture._replace(members=(first, *mixture.members[1:]))


class _Predictions:
    def __init__(self, prediction: Prediction, table: Stream) -> None:
        self.prediction, self._table = prediction, table
        self.names, self.probabilities = prediction.names, prediction.probabilities

    def columns(self, chunk: Chunk) -> dict[str, Any]:
        return self.prediction.columns(self._table.table(chunk))

    def report(self) -> None:
        self.prediction.report()


def predict(
    path: Path, source: Source, column: str, out: Path, classes: int | None = None
) -> Predicted:
    """Write the rows again, each with what its other answers say of one column or latent."""
    inputs.check_destination(out, path, source.path)
    check_ending(out)
    mixture = stored_mixture(path, classes)
    node = find_node(mixture, column)

    def adder(model: Model, table: Stream) -> _Predictions:
        return _Predictions(Prediction(_read_by(mixture, model), node, table.rows), table)

    rows, added = append(mixture.first, source, out, adder)
    return Predicted(mixture.first.nodes[node].name, rows, added.prediction.accuracy())


def impute(
    path: Path,
    source: Source,
    out: Path,
    how: str,
    draws: int,
    spec: RunSpec,
    listener: Listener,
    classes: int | None = None,
) -> Imputed:
    """Write the rows again with their gaps filled. Draws follow the unfilled rows, copy by copy."""
    inputs.check_destination(out, path, source.path)
    ending, draws = check_ending(out), check_method(how, draws)
    run = inputs.search_run(spec, listener)
    mixture = stored_mixture(path, classes)
    plain_numbers = how == "draw" or ending not in TEXT_ENDINGS  # which a program is to read
    with (
        inputs.stream(source, mixture.first, keep_empty=True) as table,
        open_originals(source, table, ending, plain_numbers) as (given, chunks),
    ):
        model = inputs.with_missing_codes(mixture.first, source, table.columns)
        imputation = Imputation(_read_by(mixture, model), how, table.rows)
        parts = (
            (cells, imputation.read(rows, cells))
            for own, rows in _aligned(given.chunks, chunks, table)
            for cells in [dict(zip(given.names, own, strict=True))]
        )
        with spool(parts) as read:
            fillings, filled = imputation.fillings(draws, run), list(imputation.columns.values())
            index = INDEX_NAMES.get(ending, MICE_NAMES) if how == "draw" else ()
            renamed = rename_clashes(given.names, [*index, *map(MARK.format, filled)])
            copies = _copies(imputation, read, [None, *fillings] if index else fillings, ending)
            rows = (
                dict(zip(index, numbers, strict=False))
                | dict(zip(renamed, cells.values(), strict=True))
                | marks
                for numbers, cells, marks in copies
            )
            names = dict(zip(given.names, renamed, strict=True))
            written = write_table(
                out, rows, source.path, written_metadata(model, table, given, names)
            )
    return Imputed(written // (draws + bool(index)), imputation.cells, filled, ending)


def _aligned(
    given: Iterator[Chunk], chunks: Chunks, table: Stream
) -> Iterator[tuple[Chunk, Table]]:
    """The same rows to write and to read. `given` may be cut elsewhere, and end in empty rows."""
    coming, held = iter(chunks), None
    for chunk in Chunks(lambda: given).cut(chunk_size(len(table.columns))):
        while rows := len(chunk[0]):
            if (held := held if held and len(held[0]) else next(coming, None)) is None:
                blank = Answers(np.zeros(rows, np.int64), [])
                yield (
                    chunk,
                    Table(
                        table.columns,
                        rows,
                        dict.fromkeys(table.columns, blank).__getitem__,
                        table.metadata,
                    ),
                )
                break
            both, rest = slice(size := min(rows, len(held[0]))), slice(size, None)
            own = [c.compact() if isinstance(c, Cells) else c for c in take_rows(chunk, both)]
            yield own, table.table(take_rows(held, both))
            chunk, held = take_rows(chunk, rest), take_rows(held, rest)


def _copies(
    imputation: Imputation,
    read: Iterable[tuple[dict[str, Any], Gaps]],
    fillings: Iterable[Filling | None],
    ending: str,
) -> Iterator[tuple[tuple[Any, Any], dict[str, Any], dict[str, Any]]]:
    """Each chunk of each copy: its numbers, its cells and its marks. None leaves one unfilled."""
    answers = {node: imputation.answers(node) for node in imputation.columns}
    # R reads an empty cell as missing only among numbers.
    blanks = {
        node: "NA" for node in answers if ending in TEXT_ENDINGS and imputation.is_worded(node)
    }
    is_labelled = False
    for number, filling in enumerate(fillings):
        is_labelled, start = is_labelled or (ending == ".dta" and not filling), 1
        for cells, gaps in read:
            rows = gaps.missing.shape[1]
            new = (
                imputation.fill(gaps, cells, filling)
                if filling
                else imputation.blank(gaps, cells, blanks)
            )
            for node, heading in imputation.columns.items() if is_labelled else ():
                new[heading] = _labelled(new[heading], answers[node])
            yield (
                (np.full(rows, number), np.arange(start, start := start + rows)),
                cells | new,
                imputation.marks(gaps),
            )


def _labelled(column: Any, answers: list[Any]) -> Any:
    """Stata imputes only numbers, so text becomes labelled codes, in the order of its answers."""
    if not (isinstance(column, Cells) or (isinstance(column, pa.Array) and is_text(column.type))):
        return column
    known = pa.array([str(own) for own in answers if own is not None], TEXT)
    return pa.concat_arrays([known, to_arrow(column).cast(TEXT)]).dictionary_encode()[len(known) :]
