"""The commands that go through rows: score, assign and sample."""

import json
from pathlib import Path
from typing import Any

from latentree.analysis.summary import row_count
from latentree.cli import inputs
from latentree.cli.console import say
from latentree.cli.inputs import Source
from latentree.errors import checked_seed, counted, whole_number
from latentree.fitting import total_log_likelihood
from latentree.tables.coding import identifiers_in
from latentree.tables.limits import MOST_ROWS, check_size
from latentree.tables.reading import interpreted
from latentree.tables.writing import beside, write_csv
from latentree.tree.exchange import open_model
from latentree.tree.model import bic


def score_figures(rows: float, log_likelihood: float, parameters: int) -> dict[str, Any]:
    return {
        "rows": int(rows) if float(rows).is_integer() else rows,
        "log_likelihood": log_likelihood,
        "parameters": parameters,
        "bic": bic(log_likelihood, parameters, rows),
    }


def score(path: Path, source: Source, as_json: bool) -> None:
    model = open_model(path)
    table = inputs.weighted(source, model.record.weight_kind if model.record else None)
    model = inputs.with_missing(model, source, table.frame)
    total, rows = total_log_likelihood(model, *table)
    figures = score_figures(rows, total, model.tree.n_parameters)
    if as_json:
        print(json.dumps(figures))
        return
    print(f"{row_count(rows)}, {counted(figures['parameters'], 'parameter')}")
    print(f"Log-likelihood {total:.3f} ({total / rows:.4f} per row)")
    print(f"BIC {figures['bic']:.2f}")


def assign(path: Path, source: Source, out: Path) -> None:
    inputs.check_out(out, path, source.path)
    model, table = open_model(path), source.text(keep_empty=True)
    written, frame = table.frame, interpreted(table, source.keep_na)
    # Without an identifier, its place is all that ties a row to the input, so empty rows stay.
    if (empty := (written == "").all(axis=1)).any() and identifiers_in(frame):
        written, frame = written[~empty], frame[~empty]
    model = inputs.with_missing(model, source, frame)
    posteriors = model.posteriors(frame)
    added: dict[str, Any] = model.likeliest(posteriors)
    for (name, states), posterior in zip(model.latents, posteriors, strict=True):
        added |= {f"{name}_{state}": own for state, own in zip(states, posterior.T, strict=True)}
    write_csv(out, beside(written, added))
    say(f"Wrote {counted(len(frame), 'row')} to {out}.")


def sample(path: Path, rows: int, out: Path, seed: int) -> None:
    inputs.check_out(out, path)
    model = open_model(path)
    check_size(whole_number(rows, "--rows", 1, MOST_ROWS), len(model.columns))
    write_csv(out, model.sample(rows, checked_seed(seed)))
    say(f"Wrote {counted(rows, 'simulated row')} to {out}.")
