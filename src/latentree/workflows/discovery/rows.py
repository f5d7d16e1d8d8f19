"""The commands that go through rows: score, assign and sample."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from latentree.analysis.summary import row_count
from latentree.analysis.themes import lead_latents
from latentree.arrays import Floats
from latentree.cli.console import say
from latentree.data.codebook.rules import identifiers_in
from latentree.data.codebook.weights import check_weight_chunks, chunk_counts, exact_sum
from latentree.data.formats.chunks import Chunks, chunk_size, nonempty_rows, spool
from latentree.data.formats.grid import as_written
from latentree.data.limits import MAX_ROWS, check_size
from latentree.data.streaming import Stream
from latentree.data.writing import rename_clashes, write_csv
from latentree.errors import check_seed, count_noun, whole_number
from latentree.model.exchange import open_model
from latentree.model.model import Model, bic
from latentree.workflows import inputs
from latentree.workflows.inputs import Source

IDENTIFYING_ROWS = 10_000  # an identifier is looked for among these


def score_figures(rows: float, log_likelihood: float, parameters: int) -> dict[str, Any]:
    return {
        "rows": int(rows) if float(rows).is_integer() else rows,
        "log_likelihood": log_likelihood,
        "parameters": parameters,
        "bic": bic(log_likelihood, parameters, rows),
    }


def score(path: Path, source: Source, as_json: bool) -> None:
    model = open_model(path)
    with source.stream() as table, _counts(model, source, table) as (counts, rows):
        model = inputs.with_missing(model, source, table)
        coder = table.coder(model.columns)
        total = exact_sum(
            model.score_codes(coder.codes(len(own), partial(table.answers, chunk))) * own
            for chunk, own in zip(table.chunks, counts, strict=True)
        )
        coder.report()
    figures = score_figures(rows, total, model.n_parameters)
    if as_json:
        print(json.dumps(figures))
        return
    print(f"{row_count(rows)}, {count_noun(figures['parameters'], 'parameter')}")
    print(f"Log-likelihood {total:.3f} ({total / rows:.4f} per row)")
    print(f"BIC {figures['bic']:.2f}")


@contextmanager
def _counts(
    model: Model, source: Source, table: Stream
) -> Iterator[tuple[Iterator[Floats], float]]:
    """What each chunk's rows count for, and the N of the BIC."""
    names = inputs.weight_column(source, table)
    if not names:
        yield (np.ones(len(chunk[0])) for chunk in table.chunks), float(table.rows)
        return
    with spool(
        check_weight_chunks(table.values(chunk, names[0]) for chunk in table.chunks)
    ) as parts:
        usual = model.record.weight_kind if model.record else None
        kind = inputs.weight_kind(source, usual, names[0], parts, lambda: table.frame(table.chunks))
        counts = chunk_counts(parts, kind)
        yield map(counts, parts), round(exact_sum(map(counts, parts)), 6)


def assign(path: Path, source: Source, out: Path) -> None:
    inputs.check_out(out, path, source.path)
    model = open_model(path)
    with source.stream(keep_empty=True) as table:
        chunks, rows = _written_rows(table)
        write_csv(out, _assigned(inputs.with_missing(model, source, table), table, chunks))
    say(f"Wrote {count_noun(rows, 'row')} to {out}.")


def _written_rows(table: Stream) -> tuple[Chunks, int]:
    """Without an identifier, its place is all that ties a row to the input, so empty rows stay."""
    rows = sum(int(nonempty_rows(chunk).sum()) for chunk in table.chunks)
    others = table.chunks.where(nonempty_rows)
    if 0 < rows < table.rows and identifiers_in(table.frame(others.between(0, IDENTIFYING_ROWS))):
        return others, rows
    return table.chunks, table.rows


def _assigned(model: Model, table: Stream, chunks: Chunks) -> Iterator[dict[str, Any]]:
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
            **dict(zip(given, map(as_written, chunk), strict=True)),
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
    inputs.check_out(out, path)
    model = open_model(path)
    check_size(whole_number(rows, "--rows", 1, MAX_ROWS), len(model.columns))
    write_csv(out, model.sample(rows, check_seed(seed)))
    say(f"Wrote {count_noun(rows, 'simulated row')} to {out}.")
