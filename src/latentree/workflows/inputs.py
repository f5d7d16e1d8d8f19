"""Resolve typed settings into a job's inputs: its table, weights, columns, run and files."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import pandas as pd

from latentree.analysis.sample import absent_weights, weight_column
from latentree.data.cells import fold_answer, label_of, parse_number
from latentree.data.codebook.book import Codebook
from latentree.data.codebook.drafting import selector
from latentree.data.codebook.edits import Edits, Row, Selector
from latentree.data.codebook.hints import hints_of
from latentree.data.codebook.sheet import read_sheet
from latentree.data.codebook.weighting import Weights
from latentree.data.columns import Column
from latentree.data.formats.options import ReadOptions
from latentree.data.names import find_columns, match_columns, select_columns
from latentree.data.reading import parse_values, read_text
from latentree.data.streaming import Stream, open_stream
from latentree.data.table import Table
from latentree.data.values import Hints
from latentree.estimators.families import Profile
from latentree.estimators.fitting.preparation import Prepared, prepare
from latentree.model.choice import choose_classes
from latentree.model.exchange import open_distribution
from latentree.model.forest import one_tree
from latentree.model.model import Model
from latentree.runtime.checkpoint import Checkpoint
from latentree.runtime.files import check_writable
from latentree.search.run import Run
from latentree.workflows.events import Listener, WeightsChosen
from latentree.workflows.settings import (
    NO_WEIGHTS,
    Coding,
    Names,
    Recode,
    RunSpec,
    SettingError,
    Source,
)

SQLITE = b"SQLite format 3\0"  # how an interview's file begins


def stored_model(path: Path, classes: int | None = None) -> Model:
    """As `stored_distribution`, for a job that needs latents."""
    return one_tree(stored_distribution(path, classes), path)


def stored_distribution(path: Path, classes: int | None = None) -> Model:
    """That in a model or forest file, or the steered one in an interview's.

    `classes` chooses another fit of its range.
    """
    with suppress(OSError):
        if path.is_file():  # a pipe can be read only once
            with path.open("rb") as file:
                is_interview = file.read(len(SQLITE)) == SQLITE
            if is_interview:
                from latentree.workflows.interviews.jobs import steered_model  # slow to import

                return choose_classes(steered_model(path), classes)
    return choose_classes(open_distribution(path), classes)


def read_options(source: Source) -> ReadOptions:
    return ReadOptions(source.encoding, source.sheet, source.header_rows, source.footer_rows)


def codebook_rows(source: Source, coding: Coding) -> dict[str, Row]:
    """A file of text that a spreadsheet saved is taken to have the table's encoding."""
    return {} if coding.codebook is None else read_sheet(coding.codebook, source.encoding)


def hints(source: Source, by: Coding | Codebook | Model) -> Hints:
    """How to read the cells, by the user's codebook or a stored one."""
    book = by.codebook if isinstance(by, Model) else by if isinstance(by, Codebook) else Codebook()
    rows = (
        codebook_rows(source, by) if isinstance(by, Coding) else {e.column: vars(e) for e in book}
    )
    columns = by.columns if isinstance(by, Model) else ()
    predictors = by.predictors if isinstance(by, Model) else ()
    columns += tuple(own.column(book) for own in predictors)
    for column in columns:
        answers = *column.states, *dict(column.recode)
        rows[column.name] = {**rows.get(column.name, {}), "order": answers}
    large = {fold_answer(own.name) for own in columns if _runs_into_thousands(own)}
    large |= {fold_answer(own.name) for own in predictors if abs(own.mean) + own.sd >= 1000}
    return hints_of(rows, source.keep_na or book.keep_na, source.decimal)._replace(large=large)


def _runs_into_thousands(column: Column) -> bool:
    return any(abs(number) >= 1000 for number in column.cuts or map(parse_number, column.states))


def read_frame(source: Source, by: Coding | Model) -> pd.DataFrame:
    told = hints(source, by)  # before a long read, since a codebook may be faulty
    return parse_values(read_text(source.path, read_options(source)), told._replace(compact=True))


def stream(
    source: Source, model: Model, keep_empty: bool = False
) -> AbstractContextManager[Stream]:
    book = model.codebook
    names = [own.name for own in model.columns] + [own.name for own in model.predictors]
    used = [name for own in names for name in (own, *book[own].sources)]
    used.append(source.weights or book.weight or "")
    told = hints(source, model)._replace(used=set(map(fold_answer, used)))
    return open_stream(source.path, read_options(source), told, keep_empty)


def _listed(wanted: Names, names: Sequence[str]) -> list[str]:
    """A name that holds a comma stays whole, as does that of an option of such a column."""
    listed: list[str] = []
    for own in wanted:
        if isinstance(own, str):
            listed.append(own)
        else:
            is_option = re.fullmatch(r"(.*) \[[^][]*\]", own.name)
            is_one = own.name in names or (is_option and is_option[1] in names)
            listed += [own.name] if is_one else own.parts
    return listed


def find_named(setting: str, wanted: Names, names: Sequence[str] | Selector) -> list[str]:
    """The columns among `names` that a setting names, each once."""
    with SettingError.wrapping():
        if isinstance(names, Selector):
            return names(_listed(wanted, names.names), f"{setting} names")
        return select_columns(_listed(wanted, names), names, f"{setting} names")


def missing_edits(source: Source, names: Sequence[str] | Selector) -> Edits:
    """The source's missing codes, for a table with these columns."""
    everywhere = [code for own in source.missing if not own.columns for code in own.codes]
    by_column: dict[object, list[str]] = {}
    for codes, columns in source.missing:
        for column in find_named("missing", columns, names):
            by_column.setdefault(column, []).extend(codes)
    return Edits(missing=everywhere, missing_in=by_column, keep_na=source.keep_na)


def edits(frame: pd.DataFrame, source: Source, coding: Coding) -> Edits:
    """All that the settings say of the frame's columns."""
    select = selector(Table.of(frame))
    return dataclasses.replace(
        missing_edits(source, select),
        rows=codebook_rows(source, coding),
        columns=_as_asked("columns", coding.columns, select),
        ignore=find_named("ignore", coding.ignore, select),
        keep=find_named("keep", coding.keep, select),
        categorical=_as_asked("categorical", coding.categorical, select),
        ordinal=_as_asked("ordinal", coding.ordinal, select),
        continuous=_as_asked("continuous", coding.continuous, select),
        counts=_as_asked("counts", coding.counts, select),
        weight=_named_weights(source, list(frame.columns)),
        strata=coding.strata,
        psu=coding.psu,
        predictors=find_named("predictors", coding.predictors, select),
        group=coding.group,
        bins=coding.bins,
        keep_case=coding.keep_case,
        recode=_recoding(coding.recode, lambda columns: find_named("recode", columns, select)),
    )


def _as_asked(setting: str, names: Names, select: Selector) -> list[str]:
    """Checked, but with its patterns still, since one keeps less than a name does."""
    find_named(setting, names, select)
    return _listed(names, select.names)


def _recoding(
    recodes: Iterable[Recode], find: Callable[[Names], list[str]]
) -> dict[object, dict[object, object]]:
    by_column: dict[object, dict[object, object]] = {}
    for readings, new in recodes:
        named, old = readings[-1]
        for reading in reversed(readings[:-1]):
            with suppress(SettingError):
                named, old = reading if find(reading[0]) else (named, old)
        for column in find(named) or (None,):
            for answer in old:
                if by_column.setdefault(column, {}).setdefault(answer.strip(), new) != new:
                    raise SettingError(f"recode gives {answer!r} two new answers. Keep one.")
    return by_column


def with_missing_codes(model: Model, source: Source, names: Sequence[str]) -> Model:
    """The model, with the source's missing codes added to those that it remembers."""
    told, book = missing_edits(source, names), model.codebook
    if not source.missing and not source.keep_na:
        return model

    def codes(name: str) -> tuple[str, ...]:
        own = match_columns(book[name].sources, [str(key) for key in told.missing_in]).values()
        return tuple(map(label_of, [*told.missing, *(c for n in own for c in told.missing_in[n])]))

    unlisted = (book[str(name)] for name in told.missing_in if book.get(str(name)) is None)
    entries = [
        dataclasses.replace(own, missing=own.missing + codes(own.column))
        for own in (*book, *(dataclasses.replace(own, use="ignore") for own in unlisted))
    ]
    return dataclasses.replace(
        model,
        columns=tuple(
            dataclasses.replace(own, missing=own.missing + codes(own.name)) for own in model.columns
        ),
        codebook=Codebook(tuple(entries), book.missing + codes(""), book.keep_na or source.keep_na),
    )


def _named_weights(source: Source, names: Sequence[str]) -> str | None:
    """The column that the source names. It is empty for none, and None where nothing is said."""
    if source.weights is None:
        return None
    if source.weights.casefold() == NO_WEIGHTS and not match_columns([source.weights], names):
        return ""
    with SettingError.wrapping():
        return find_columns([source.weights], names, "weights names")[0]


def model_weights(source: Source, model: Model, names: list[str], needed: bool) -> str | None:
    """The column of weights for a fitted model's rows. If they are `needed`, it must be there."""
    named = _named_weights(source, names)
    column = weight_column(model, names) if named is None else named or None
    if needed and column is None and named is None and model.record and model.record.weight_kind:
        raise absent_weights(model)
    if column is None and source.weight_kind:
        raise SettingError("weight_kind needs a column of weights.", code="no_weights")
    return column


def weights_for(
    frame: pd.DataFrame, source: Source, model: Model, listener: Listener, needed: bool = True
) -> Weights:
    """By default, those in the model's column of weights, and of the model's kind."""
    column = model_weights(source, model, list(frame.columns), needed)
    kind = source.weight_kind or (model.record.weight_kind if model.record else None)
    weights = Weights.of(frame, Table.of(frame), None, column, kind)
    if column:
        listener(WeightsChosen(column, str(weights.kind), None))
    return weights


def prepare_table(
    frame: pd.DataFrame,
    source: Source,
    told: Edits,
    listener: Listener,
    profile: Profile | None = None,
    shape: Path | None = None,
) -> Prepared:
    """The rows for a fit."""
    data = prepare(frame, None, source.weight_kind, told, profile, shape)
    if column := data.codebook.weight:
        listener(WeightsChosen(column, str(data.weight_kind), data.total))
    elif source.weight_kind:
        raise SettingError("weight_kind needs a column of weights.", code="no_weights")
    return data


def search_run(
    spec: RunSpec, listener: Listener, effort: str = "normal", checkpoint: Checkpoint | None = None
) -> Run:
    """Checks the settings, so a job calls it first."""
    return Run(
        spec.seed, spec.threads, spec.time_limit, listener, effort, spec.scheduler, checkpoint
    )


def check_destination(out: Path | None, *others: Path | None, setting: str = "out") -> None:
    """Refuse a destination that cannot be written, or that is another of the job's files."""
    if out is None:
        return
    check_writable(out)
    if out.exists() and not out.is_file():
        return
    for other in filter(None, others):
        both_exist = out.exists() and other.exists()
        if out.samefile(other) if both_exist else os.path.realpath(out) == os.path.realpath(other):
            raise SettingError(
                f"{setting} would overwrite the input or output {out}. Choose another name."
            )
