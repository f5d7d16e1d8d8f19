"""Go through a file of any length in bounded memory, and read it as `read_table` would."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd

from latentree.arrays import Ints
from latentree.data.cells import label_of
from latentree.data.codebook.values import TextSample, infer_formats
from latentree.data.coding import Coder, Column, distinct_answers
from latentree.data.formats.chunks import Chunk, Chunks, chunk_size, compact_chunk, spool
from latentree.data.formats.delimited import read_blocks
from latentree.data.formats.detection import Format, format_of
from latentree.data.formats.grid import Cells, Fragment, Pairs
from latentree.data.formats.lines import open_lines
from latentree.data.metadata import ALIASES
from latentree.data.reading import Layout, Sheet, errors_about, find_layout, read_grid
from latentree.runtime.files import PathLike

CHUNK_BYTES = 32_000_000  # of text, after which a chunk ends whatever its rows


class Stream:
    """A table in chunks. All that depends on the whole of it is settled, and said, beforehand."""

    def __init__(self, layout: Layout, keep_na: bool) -> None:
        self.columns, self.rows = layout.names, layout.rows
        self.chunks = layout.chunks.cut(chunk_size(len(self.columns)))
        self._places = {name: place for place, name in enumerate(self.columns)}
        self._aliases: dict[str, Pairs] = dict(layout.attrs.get(ALIASES, {}))
        samples = {name: TextSample(name in layout.decimal_point) for name in self.columns}
        for chunk in self.chunks.map(compact_chunk):
            for name, column in zip(self.columns, chunk, strict=True):
                if isinstance(column, Cells):
                    samples[name].add(column.texts)
        _, self._formats = infer_formats(samples, self.rows, layout.decimal_point, keep_na)

    def values(self, chunk: Chunk, name: str) -> Any:
        """A column of a chunk, with its numbers as numbers."""
        column = chunk[self._places[name]]
        if not isinstance(column, Cells):
            return column
        cells = column.compact()
        return self._formats[name].values(cells)[cells.codes]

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
        values = self._formats[name].values(cells).tolist()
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
        with errors_about(path):
            kind = format_of(path)
            if kind is Format.CSV and sheet is None:
                with open_lines(path, encoding, limited=False) as lines:
                    grid, blocks = read_blocks(lines)
                    body = stack.enter_context(spool(_group_blocks(blocks)))
            elif kind is Format.PARQUET and sheet is None:
                from latentree.data.formats.parquet import parquet_chunks

                with parquet_chunks(path) as (grid, chunks):
                    body = stack.enter_context(spool(chunks))
            else:
                grid = read_grid(path, kind, encoding, sheet)
                body = [grid.columns]
            layout = find_layout(grid, body, kind, keep_empty)
        yield Stream(layout, keep_na)


def _group_blocks(blocks: Iterable[list[Fragment]]) -> Iterator[Chunk]:
    """Blocks of text as they were read, joined into chunks."""
    held: list[list[Fragment]] = []
    rows = size = 0
    for block in blocks:
        held.append(block)
        rows += len(block[0].codes)
        size += sum(part.texts.nbytes for part in block)
        if rows >= chunk_size(len(block)) or size >= CHUNK_BYTES:
            yield [Cells.of(*parts) for parts in zip(*held, strict=True)]
            held, rows, size = [], 0, 0
    if held:
        yield [Cells.of(*parts) for parts in zip(*held, strict=True)]
