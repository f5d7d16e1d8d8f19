"""From a data frame to a fitted model. The estimators and the command both come through here."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from latentree.errors import InputError, checked_seed, counted, notify, whole_number
from latentree.search.candidates import Method
from latentree.search.classes import ClassFit, class_count, fit_classes
from latentree.search.context import Context
from latentree.search.discover import discover
from latentree.search.steps import Place, Step
from latentree.search.warm_up import load_kernels
from latentree.tables.coding import Rules, learn_columns
from latentree.tables.columns import Column
from latentree.tables.limits import MOST_CATEGORIES
from latentree.tables.weights import as_counts, checked_weights
from latentree.tree.beliefs import Beliefs
from latentree.tree.model import Latent, LoggedStep, Model, Record, numbered_latents
from latentree.tree.regular import MOST_STATES
from latentree.tree.rows import Rows
from latentree.tree.tidy import smoothed, standard_form
from latentree.workers import Progress, Workers, available_cores

MOST_STARTS = 100_000
# Log-likelihood spent on smoothing a tree: at most this much, and this share of its lead over
# latent classes, so that it stays ahead of them.
SMOOTHING, SMOOTHING_SHARE = 0.05, 0.01


@dataclass(frozen=True)
class Run:
    seed: int = 0
    threads: int | None = None  # all cores
    time_limit: float | None = None
    progress: Callable[[Progress], object] | None = None

    def __post_init__(self) -> None:
        checked_seed(self.seed)
        if self.threads is not None:
            whole_number(self.threads, "The number of threads", 1, 1024)
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, numbers.Real) and limit > 0):
            raise InputError(f"The time limit must be a positive number of seconds, not {limit!r}.")
        if self.progress is not None and not callable(self.progress):
            raise InputError("progress must be a function of one argument, such as print.")

    def context(self, rows: Rows) -> Context:
        load_kernels()  # before the clock starts
        return Context(rows, self.seed, Workers(self.threads or available_cores()))


class Prepared(NamedTuple):
    columns: tuple[Column, ...]
    rows: Rows


def prepare(frame: pd.DataFrame, weights: Any, weight_kind: str, rules: Rules) -> Prepared:
    whole_number(rules.bins, "The number of bins", 2, MOST_CATEGORIES)
    if len(frame) < 2 and weights is None:
        raise InputError(f"The table has {counted(len(frame), 'row')}. A model needs at least two.")
    counts = as_counts(checked_weights(weights, len(frame)), weight_kind)
    if counts.sum() < 1.999:
        raise InputError(
            f"The weights add up to {counts.sum():g} rows, too few to fit. If they are not counts, "
            "use --weight-kind sampling (weight_kind='sampling' in Python)."
        )
    if not counts.all():
        frame, counts = frame[counts > 0], counts[counts > 0]
    columns, codes = learn_columns(frame, counts, rules)
    states = tuple(len(column.states) for column in columns)
    return Prepared(tuple(columns), Rows.merged(codes, counts, states))


def fit_tree(data: Prepared, method: Any, run: Run) -> Model:
    if method not in get_args(Method):
        raise InputError(f"The method must be 'rl' or 'dc', not {method!r}.")
    columns, rows = data
    context = run.context(rows)
    found = context.workers.supervise(
        lambda: discover(context, method), run.time_limit, run.progress
    )
    budget = min(SMOOTHING, SMOOTHING_SHARE * (found.fit.score - found.classes.score))
    tree = smoothed(standard_form(found.fit.tree), rows, budget)
    cut_short = context.workers.stop_reason
    record = Record(
        rows=round(rows.total, 6),
        log_likelihood=float((Beliefs(tree, rows).scores * rows.weights).sum()),
        converged=found.fit.converged and not cut_short,
        seed=run.seed,
        cut_short=cut_short,
        method=method,
        steps=tuple(_logged(step, columns) for step in found.steps),
        best_classes=class_count(found.classes),
        best_classes_bic=found.classes.bic,
    )
    _warn_if_unfinished(record, "The search")
    return Model(tree, columns, numbered_latents(tree, columns, "Y"), record=record)


def fit_latent_classes(data: Prepared, counts: Sequence[Any], starts: Any, run: Run) -> list[Model]:
    """One model for each number of classes, or for as many as there was time for."""
    sizes = [whole_number(count, "The number of classes", 1, MOST_STATES) for count in counts]
    starts = whole_number(starts, "The number of starts", 1, MOST_STARTS)
    columns, rows = data
    if max(sizes) > rows.total + 0.5:
        raise InputError(
            f"{max(sizes)} classes are more than the {rows.total:g} rows. Ask for fewer."
        )
    context = run.context(rows)
    workers = context.workers

    def fit_each() -> list[tuple[ClassFit, str | None]]:
        fits: list[tuple[ClassFit, str | None]] = []
        for size in sizes:
            if not (fits and workers.stopped):
                fits.append((fit_classes(context, size, starts), workers.stop_reason))
        return fits

    name = "class"
    while name in {column.name.casefold() for column in columns}:
        name = "latent_" + name
    models = []
    for (fit, tried, reached), cut_short in workers.supervise(
        fit_each, run.time_limit, run.progress
    ):
        record = Record(
            rows=round(rows.total, 6),
            log_likelihood=fit.log_likelihood,
            converged=fit.converged and not cut_short,
            seed=run.seed,
            cut_short=cut_short,
            starts=tried,
            starts_at_best=reached,
        )
        _warn_if_unfinished(record, f"The fit of {counted(class_count(fit), 'class')}")
        latent = Latent(name, tuple(str(state + 1) for state in range(class_count(fit))))
        models.append(Model(standard_form(fit.tree), columns, (latent,), True, record))
    if len(models) < len(sizes):
        notify(
            f"The run was cut short by {workers.stop_reason}, before {sizes[len(models)]} classes."
        )
    return models


def _warn_if_unfinished(record: Record, subject: str) -> None:
    if record.cut_short:
        notify(f"{subject} was cut short by {record.cut_short}. This is the best model so far.")
    elif not record.converged:
        notify(
            f"{subject} ended before EM converged. Try another seed, or fewer columns or classes."
        )


def _logged(step: Step, columns: Sequence[Column]) -> LoggedStep:
    def name(place: Place) -> str:
        if isinstance(place, int):
            return columns[place].name
        return f"[{', '.join(columns[column].name for column in place)}]"

    detail = step.wording.format(*map(name, step.places))
    return LoggedStep(step.action, detail, step.bic, step.parameters, step.latents)


def total_log_likelihood(
    model: Model, frame: pd.DataFrame, weights: Any, kind: str
) -> tuple[float, float]:
    """The weighted log-likelihood of a frame, and its N."""
    if not len(frame):
        raise InputError("The table has no rows to score.")
    counts = as_counts(checked_weights(weights, len(frame)), kind)
    return float(np.sum(model.score_rows(frame) * counts)), round(float(counts.sum()), 6)
