"""Go through a file of any length in bounded memory, and read it as `read_table` would."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd

from latentree.arrays import Ints
from latentree.data.cells import label_of
from latentree.data.codebook.metadata import ALIASES
from latentree.data.codebook.values import Witnesses, conventions
from latentree.data.coding import Coder, Column, distinct_answers
from latentree.data.formats.chunks import Chunk, Chunks, chunk_size, compacted, grouped, spool
from latentree.data.formats.delimited import blocks_of
from latentree.data.formats.detection import LAID_OUT, Format, format_of
from latentree.data.formats.grid import Cells, Grid, Pairs
from latentree.data.formats.lines import lines_of
from latentree.data.reading import Layout, Sheet, laid_out, naming, whole_grid
from latentree.runtime.files import PathLike


class Stream:
    """A table in chunks. All that depends on the whole of it is settled, and said, beforehand."""

    def __init__(self, layout: Layout, keep_na: bool) -> None:
        self.columns, self.rows = layout.names, layout.rows
        self.chunks = layout.chunks.cut(chunk_size(len(self.columns)))
        self._places = {name: place for place, name in enumerate(self.columns)}
        self._aliases: dict[str, Pairs] = dict(layout.attrs.get(ALIASES, {}))
        witnesses = {name: Witnesses(name in layout.pointed) for name in self.columns}
        for chunk in self.chunks.each(compacted):
            for name, column in zip(self.columns, chunk, strict=True):
                if isinstance(column, Cells):
                    witnesses[name].add(column.texts)
        self._conventions = conventions(witnesses, self.rows, keep_na)

    def values(self, chunk: Chunk, name: str) -> Any:
        """A column of a chunk, with its numbers as numbers."""
        column = chunk[self._places[name]]
        if not isinstance(column, Cells):
            return column
        cells = column.compact()
        return self._conventions[name].values(cells)[cells.codes]

    def frame(self, chunks: Chunks) -> pd.DataFrame:
        """Some of the rows, all at once."""
        parts = [{name: self.values(chunk, name) for name in self.columns} for chunk in chunks]
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True)

    def answers(self, chunk: Chunk, name: str) -> tuple[Ints, list[str]]:
        """As `distinct_answers`."""
        column = chunk[self._places[name]]
        if not isinstance(column, Cells):
            return distinct_answers(pd.Series(column))
        cells = column.compact()
        values = self._conventions[name].values(cells).tolist()
        return cells.codes, ["" if value != value else label_of(value) for value in values]

    def coder(self, columns: Sequence[Column]) -> Coder:
        # Aliases no longer fit a column that holds one of them as an answer (see `aliases_of`).
        aliases = dict(self._aliases)
        for chunk in self.chunks if aliases else ():
            for name, pairs in list(aliases.items()):
                if not dict(pairs).keys().isdisjoint(self.answers(chunk, name)[1]):
                    del aliases[name]
        return Coder(columns, self.columns, lambda name, _: aliases.get(name, ()))


@contextmanager
def open_stream(
    path: PathLike, encoding: str, keep_na: bool, keep_empty: bool = False, sheet: Sheet = None
) -> Iterator[Stream]:
    """`keep_empty` is as for `read_text`."""
    with ExitStack() as stack:
        with naming(path):
            kind = format_of(path)
            grid, chunks = _opened(path, kind, encoding, sheet, stack)
            layout = laid_out(grid, chunks, kind in LAID_OUT, keep_empty)
        yield Stream(layout, keep_na)


def _opened(
    path: PathLike, kind: Format, encoding: str, sheet: Sheet, stack: ExitStack
) -> tuple[Grid, Chunks]:
    if kind is Format.CSV and sheet is None:
        with lines_of(path, encoding, limited=False) as lines:
            grid, blocks = blocks_of(lines)
            saved = stack.enter_context(spool(grouped(blocks)))
    elif kind is Format.PARQUET and sheet is None:
        from latentree.data.formats.parquet import parquet_chunks

        with parquet_chunks(path) as (grid, chunks):
            saved = stack.enter_context(spool(chunks))
    else:
        grid = whole_grid(path, kind, encoding, sheet)
        return grid, Chunks(lambda: [grid.columns])
    return grid, Chunks(lambda: saved)
