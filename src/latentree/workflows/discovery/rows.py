"""Jobs that go through rows a chunk at a time: score, assign and sample."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentree.analysis.themes import lead_latents
from latentree.arrays import Floats
from latentree.data.codebook.rules import find_identifiers
from latentree.data.codebook.weights import check_weight_chunks, chunk_counts, exact_sum
from latentree.data.formats.chunks import Chunks, chunk_size, nonempty_rows, spool
from latentree.data.formats.grid import as_text
from latentree.data.limits import MAX_ROWS, check_size
from latentree.data.streaming import Stream
from latentree.data.writing import rename_clashes, write_csv
from latentree.errors import check_seed, whole_number
from latentree.model.exchange import open_model
from latentree.model.model import CHUNK_CELLS, Model, bic
from latentree.workflows import inputs
from latentree.workflows.events import Listener
from latentree.workflows.settings import SettingError, Source

IDENTIFYING_ROWS = 10_000  # an identifier is looked for among these


class Score(NamedTuple):
    rows: float  # the N of the BIC
    log_likelihood: float
    parameters: int

    @property
    def bic(self) -> float:
        return bic(self.log_likelihood, self.parameters, self.rows)


def score(path: Path, source: Source, listener: Listener) -> Score:
    """The fit of a table to the model in a file."""
    model = open_model(path)
    with inputs.stream(source) as table, _counts(model, source, table, listener) as (counts, rows):
        model = inputs.with_missing_codes(model, source, table.columns)
        coder = table.coder(model.columns)
        codes = (coder.codes(len(own[0]), partial(table.answers, own)) for own in table.chunks)
        size = CHUNK_CELLS // len(model.columns)
        batches = zip(_rebatch(codes, size), _rebatch(counts, size), strict=True)
        total = exact_sum(model.score_codes(batch) * weights for batch, weights in batches)
        coder.report()
    return Score(rows, total, model.n_parameters)


def _rebatch(parts: Iterator[NDArray[Any]], size: int) -> Iterator[NDArray[Any]]:
    """The same rows, `size` at a time. A score's last bit depends on the rows scored with it."""
    held = None
    for part in parts:
        held = part if held is None else np.concatenate([held, part])
        while len(held) > size:
            yield held[:size]
            held = held[size:]
    if held is not None:
        yield held


@contextmanager
def _counts(
    model: Model, source: Source, table: Stream, listener: Listener
) -> Iterator[tuple[Iterator[Floats], float]]:
    """What each chunk's rows count for, and the N of the BIC."""
    if (name := inputs.weight_column(source, table.columns)) is None:
        yield (np.ones(len(chunk[0])) for chunk in table.chunks), float(table.rows)
        return
    with spool(check_weight_chunks(table.values(chunk, name) for chunk in table.chunks)) as parts:
        whole = partial(table.frame, table.chunks)
        kind = inputs.choose_weight_kind(source, model, name, parts, whole, listener)
        counts = chunk_counts(parts, kind)
        yield map(counts, parts), round(exact_sum(map(counts, parts)), 6)


def assign(path: Path, source: Source, out: Path) -> int:
    """Write the rows again with their states and probabilities, and return their number."""
    inputs.check_destination(out, path, source.path)
    model = open_model(path)
    with inputs.stream(source, keep_empty=True) as table:
        chunks, rows = _rows_to_write(table)
        model = inputs.with_missing_codes(model, source, table.columns)
        write_csv(out, _assignments(model, table, chunks))
    return rows


def _rows_to_write(table: Stream) -> tuple[Chunks, int]:
    """Without an identifier, its place is all that ties a row to the input, so empty rows stay."""
    rows = sum(int(nonempty_rows(chunk).sum()) for chunk in table.chunks)
    others = table.chunks.where(nonempty_rows)
    if 0 < rows < table.rows and find_identifiers(table.frame(others.between(0, IDENTIFYING_ROWS))):
        return others, rows
    return table.chunks, table.rows


def _assignments(model: Model, table: Stream, chunks: Chunks) -> Iterator[dict[str, Any]]:
    states = [f"{name}_{state}" for name, own in model.latents for state in own]
    latents = [latent.name for latent in model.latents]
    themes = _theme_columns(model, {*latents, *states})
    added = [*themes, *latents, *states]
    given = rename_clashes(table.columns, added)
    coder = table.coder(model.columns)
    for chunk in chunks.cut(chunk_size(len(given) + len(added))):
        codes = coder.codes(len(chunk[0]), partial(table.answers, chunk))
        posteriors = model.posteriors_of_codes(codes)
        likeliest = model.likeliest(posteriors)
        yield {
            **dict(zip(given, map(as_text, chunk), strict=True)),
            **{theme: likeliest[latent] for theme, latent in themes.items()},
            **likeliest,
            **dict(zip(states, (own for each in posteriors for own in each.T), strict=True)),
        }
    coder.report()


def _theme_columns(model: Model, taken: set[str]) -> dict[str, str]:
    """The name of each theme's column, and that of its lead latent."""
    columns: dict[str, str] = {}
    for number, node in enumerate(lead_latents(model) if model.themes else (), 1):
        latent = model.nodes[node].name
        name = (model.theme_names and model.theme_names[number - 1]) or f"Theme {number}"
        if name != latent:  # or else the latent's own column is the theme's
            while name in taken or name in columns or name in {own.name for own in model.columns}:
                name += "_theme"
            columns[name] = latent
    return columns


def sample(path: Path, rows: int, out: Path, seed: int) -> None:
    """Write simulated rows."""
    inputs.check_destination(out, path)
    model = open_model(path)
    with SettingError.wrapping():
        whole_number(rows, "rows", 1, MAX_ROWS)
    check_size(rows, len(model.columns))
    write_csv(out, model.sample(rows, check_seed(seed)))
