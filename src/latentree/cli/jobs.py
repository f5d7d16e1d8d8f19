"""What each command does."""

import json
from pathlib import Path
from typing import Any

from latentree.analysis.summary import fit_table, row_count, step_table, summary
from latentree.cli import inputs
from latentree.cli.console import ProgressLine, say
from latentree.cli.inputs import Choice, Source
from latentree.errors import checked_seed, counted, whole_number
from latentree.fitting import Run as Run
from latentree.fitting import (
    fit_latent_classes,
    fit_tree,
    total_log_likelihood,
)
from latentree.tables.coding import identifiers_in
from latentree.tables.limits import MOST_ROWS, check_size
from latentree.tables.reading import interpreted, read_text
from latentree.tables.writing import beside, write_csv
from latentree.tree.model import Model, bic
from latentree.tree.storage import load_model, save_model


def _figures(rows: float, log_likelihood: float, parameters: int) -> dict[str, Any]:
    return {
        "rows": int(rows) if float(rows).is_integer() else rows,
        "log_likelihood": log_likelihood,
        "parameters": parameters,
        "bic": bic(log_likelihood, parameters, rows),
    }


def _fit_figures(model: Model) -> dict[str, Any]:
    record = model.record
    assert record is not None
    figures = _figures(record.rows, record.log_likelihood, model.tree.n_parameters)
    figures |= {"converged": record.converged, "cut_short": record.cut_short is not None}
    if model.is_classes:
        starts = {"starts": record.starts, "starts_at_best": record.starts_at_best}
        return {"classes": len(model.latents[0].states), **figures, **starts}
    return figures | {
        "columns": [column.name for column in model.columns],
        "latents": {latent.name: len(latent.states) for latent in model.latents},
        "best_classes": record.best_classes,
        "best_classes_bic": record.best_classes_bic,
        "steps": [step._asdict() for step in record.steps],
    }


def _deliver(model: Model, out: Path | None, text: str) -> None:
    """Save first, in case nobody reads the output, and print even if saving fails."""
    try:
        if out is not None:
            save_model(model, out)
    finally:
        print(text, flush=True)
    if out is not None:
        say(f"Saved the model to {out}.")


def discover(
    source: Source,
    choice: Choice,
    run: Run,
    method: str,
    out: Path | None,
    steps: bool,
    as_json: bool,
    progress: ProgressLine,
) -> None:
    inputs.check_out(out, source.path)
    model = fit_tree(inputs.prepared(source, choice), method, run)
    progress.close()
    text = summary(model) + (f"\n\n{step_table(model)}" if steps else "")
    _deliver(model, out, json.dumps(_fit_figures(model)) if as_json else text)


def classes(
    source: Source,
    choice: Choice,
    run: Run,
    counts: str,
    starts: int,
    out: Path | None,
    as_json: bool,
    progress: ProgressLine,
) -> None:
    inputs.check_out(out, source.path)
    sizes = inputs.class_counts(counts)
    models = fit_latent_classes(inputs.prepared(source, choice), sizes, starts, run)
    progress.close()
    best = min(models, key=lambda model: model.bic)
    figures = {"fits": [_fit_figures(model) for model in models]}
    _deliver(
        best, out, json.dumps(figures) if as_json else f"{fit_table(models)}\n\n{summary(best)}"
    )


def score(path: Path, source: Source, as_json: bool) -> None:
    model, frame = load_model(path), source.read()
    model = inputs.with_missing(model, source, frame)
    total, rows = total_log_likelihood(model, frame, *inputs.read_weights(source, frame))
    figures = _figures(rows, total, model.tree.n_parameters)
    if as_json:
        print(json.dumps(figures))
        return
    print(f"{row_count(rows)}, {counted(figures['parameters'], 'parameter')}")
    print(f"Log-likelihood {total:.3f} ({total / rows:.4f} per row)")
    print(f"BIC {figures['bic']:.2f}")


def assign(path: Path, source: Source, out: Path) -> None:
    inputs.check_out(out, path, source.path)
    model, table = load_model(path), read_text(source.path, source.encoding, keep_empty=True)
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
    model = load_model(path)
    check_size(whole_number(rows, "--rows", 1, MOST_ROWS), len(model.columns))
    write_csv(out, model.sample(rows, checked_seed(seed)))
    say(f"Wrote {counted(rows, 'simulated row')} to {out}.")
