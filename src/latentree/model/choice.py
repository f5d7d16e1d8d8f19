"""The fits of a range of latent classes, kept together so that any one of them can be chosen."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from latentree.errors import InputError, count_noun, whole_number
from latentree.model.model import Comparison, Count, Finite, Model
from latentree.model.naming import rename_latents
from latentree.model.regularity import MAX_STATES
from latentree.model.validation import convert, require

Document = dict[str, Any]
Whole = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]  # degrees of freedom may be negative
Figure = Whole | float | Literal["inf"] | None


class _Row(Struct):
    """What every row of a fit table has."""

    classes: Count
    log_likelihood: Finite
    parameters: Count
    aic: Finite
    bic: Finite
    adjusted_bic: Finite
    caic: Finite
    g_squared: Figure
    chi_squared: Figure
    residual_df: Figure
    entropy: Figure
    smallest_class: Finite
    starts: Count
    starts_at_best: Count


class _Stored(Struct):
    fit_table: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=MAX_STATES)]
    notices: tuple[str, ...] = ()
    others: tuple[Document, ...] = ()


def n_classes(model: Model) -> int:
    return len(model.latents[0].states)


def fits_of(model: Model) -> list[Model]:
    """It and the other fits of its range, from the fewest classes."""
    return sorted([model, *(model.comparison.others if model.comparison else ())], key=n_classes)


def best_of(models: Sequence[Model], table: Sequence[Document], notices: Sequence[str]) -> Model:
    """The one with the lowest BIC, which holds the rest."""
    best = min(models, key=lambda model: model.bic)
    others = tuple(model for model in models if model is not best)
    return replace(best, comparison=Comparison(tuple(table), tuple(notices), others))


def choose_classes(model: Model, classes: Any) -> Model:
    """Another fit of its range, which holds the rest in turn. None stands for the model itself."""
    if classes is None:
        return model
    classes = whole_number(classes, "The number of classes", 1, MAX_STATES)
    if not model.is_classes:
        raise InputError("The model is a latent tree, so it has no number of classes to choose.")
    fits = {n_classes(own): own for own in fits_of(model)}
    if classes not in fits:
        raise InputError(
            f"The model holds no fit of {count_noun(classes, 'class')}, only of "
            f"{', '.join(map(str, fits))}. Fit a range that has it."
        )
    if (chosen := fits.pop(classes)) is model or model.comparison is None:
        return model
    others = tuple(replace(own, comparison=None) for own in fits.values())
    with suppress(InputError):  # the name of one of its further states may be a column's
        chosen = rename_latents(chosen, {chosen.latents[0].name: model.latents[0].name}, None)
    return replace(_on_table_of(model, chosen), comparison=model.comparison._replace(others=others))


def _on_table_of(model: Model, other: Model) -> Model:
    return replace(other, inputs=model.inputs, by_position=model.by_position)


def comparison_document(model: Model, main: Document, write: Callable[[Model], Document]) -> Any:
    """Each other fit is written as the model is, less what it has in common with it."""
    assert model.comparison is not None
    table, notices, others = model.comparison
    return {
        "fit_table": [{key: _written(value) for key, value in row.items()} for row in table],
        "notices": notices,
        "others": [_difference(main, write(_on_table_of(model, own))) for own in others],
    }


def with_stored_comparison(model: Model, document: Document, read: Callable[[Any], Model]) -> Model:
    stored = convert(document["comparison"], _Stored, "'comparison'")
    counts = [convert(row, _Row, "a row of 'fit_table'").classes for row in stored.fit_table]
    rows = convert(stored.fit_table, list[dict[str, Figure]], "'fit_table'")
    keys = rows[0].keys()
    is_whole = all(row.keys() == keys for row in rows)
    is_whole &= ("bootstrap_p" in keys) == ("replicates" in keys)
    require(is_whole, "a row of 'fit_table' lacks a figure")
    main, fits = document | {"comparison": None}, {n_classes(model): model}
    for difference in stored.others:
        own = read(_merge(main, difference) | {"comparison": None})
        require(n_classes(own) not in fits, "two fits have the same number of classes")
        fits[n_classes(own)] = own
    names = [column.name for column in model.columns]
    for own in fits.values():
        is_alike = own.is_classes and own.record and [c.name for c in own.columns] == names
        require(is_alike, "the compared fits must be fitted classes of the same columns")
    require(counts == sorted(fits), "'fit_table' must have a row for each fit, in order")
    table = tuple({key: _read(value) for key, value in row.items()} for row in rows)
    others = tuple(own for own in fits.values() if own is not model)
    return replace(model, comparison=Comparison(table, stored.notices, others))


def _written(figure: float) -> Any:
    return figure if math.isfinite(figure) else None if math.isnan(figure) else "inf"


def _read(figure: Any) -> Any:
    return math.nan if figure is None else math.inf if figure == "inf" else figure


def _are_parallel(first: Any, second: Any) -> bool:
    """Whether both are as many objects."""
    if not (isinstance(first, list | tuple) and isinstance(second, list | tuple)):
        return False
    return len(first) == len(second) and all(isinstance(own, dict) for own in (*first, *second))


def _difference(base: Any, own: Any) -> Any:
    """A JSON merge patch (RFC 7386), which also goes into lists of as many objects."""
    if _are_parallel(base, own):
        return list(map(_difference, base, own))
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    changed = (key for key in own | base if base.get(key) != own.get(key))
    return {key: _difference(base.get(key), own.get(key)) for key in changed}


def _merge(base: Any, patch: Any) -> Any:
    if _are_parallel(base, patch):
        return list(map(_merge, base, patch))
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return patch
    kept = {key: value for key, value in base.items() if key not in patch}
    return kept | {key: _merge(base.get(key), own) for key, own in patch.items() if own is not None}
