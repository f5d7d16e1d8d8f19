"""One column or latent, given answers as people type them."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from latentree.analysis.moments import answer_values
from latentree.arrays import Bytes, Floats, Ints
from latentree.data.cells import clean_text, label_of
from latentree.data.codebook.reading import Reader
from latentree.data.columns import UNSEEN, Column
from latentree.data.names import match_columns
from latentree.data.predictors import term_spans
from latentree.data.table import Table
from latentree.errors import InputError, notify, quote_list
from latentree.model.inference.conditional import tree_at
from latentree.model.model import Latent, Model
from latentree.model.queries.conditionals import Conditionals, given_states
from latentree.model.queries.mixture import Mixture
from latentree.model.rows import Rows


def query(mixture: Mixture, target: object, given: Any = None) -> pd.Series:
    node, evidence = find_node(mixture, target), Given(mixture, given)
    name, answers = mixture.first.nodes[node].name, mixture.first.nodes[node].states
    if node in evidence:
        raise InputError(f"{name!r} is both asked about and given. Leave it out of what is given.")
    shares = pd.Series(evidence.shares(node), pd.Index(answers, name=name), name="probability")
    if (mean := evidence.mean(node)) is not None:
        shares.attrs["mean"] = mean
    return shares


class Given:
    """What follows from some answers for each node that is not among them.

    Among columns alone, by the tables that score new rows. With a latent, by those as fitted.
    """

    def __init__(self, mixture: Mixture, given: Any) -> None:
        self._mixture, self._model = mixture, mixture.first
        self._states, reader = _split(mixture, given)
        self._codes, self._numbers = _read(self._model, reader)
        self._terms, self._found = _terms(self._model, reader), dict[bool, Conditionals]()

    def __contains__(self, node: int) -> bool:
        if node >= len(self._codes):
            return node in self._states
        return bool(self._codes[node] < len(self._model.columns[node].states))

    def _conditionals(self, node: int) -> Conditionals:
        as_fitted = bool(self._states) or node >= len(self._codes)
        if as_fitted not in self._found:
            members = []
            for member in self._mixture.members:
                tree = member.tree if as_fitted else member.predictive
                if self._terms is not None:
                    tree = tree_at(tree, self._terms[:, None], np.ones(1))
                members.append(given_states(replace(member, tree=tree), self._states))
            mixture = self._mixture._replace(members=tuple(members))
            self._found[as_fitted] = Conditionals(mixture, self._codes[None], self._numbers[None])
        return self._found[as_fitted]

    def shares(self, node: int) -> Floats:
        return np.asarray(self._conditionals(node).shares(node)[0])

    def mean(self, node: int) -> float | None:
        if node >= len(self._codes):
            return None
        means = column_means(self._model, self._conditionals(node), node)
        return None if means is None else float(means[0])


def read_answers(model: Model, given: Any) -> Rows:
    """One row, from answers by name. The model has no predictors."""
    states, reader = _split(Mixture.of(model), given)
    if names := [model.nodes[node].name for node in states]:
        raise InputError(f"Give answers to columns, and no state of {quote_list(names)}.")
    codes, numbers = _read(model, reader)
    return model.rows_of(codes[None], numbers[None])


def column_means(
    model: Model, found: Conditionals, node: int, places: Ints | None = None
) -> Floats | None:
    """Among the answers that count in a mean, if it has one. A worded scale runs from 1."""
    if model.columns[node].measure:
        return found.means(node, places)
    if (values := answer_values(model, node)) is None:
        return None
    shares = found.shares(node, places)[:, : len(values)] + 1e-300
    return np.asarray(shares @ values / shares.sum(axis=1))


def _names(mixture: Mixture) -> list[str]:
    """The latents of a mixture's members have no meaning in common."""
    model = mixture.first
    return [own.name for own in (model.columns if len(mixture.members) > 1 else model.nodes)]


def find_node(mixture: Mixture, name: object) -> int:
    """The column or latent of that name."""
    names, model = _names(mixture), mixture.first
    if found := match_columns([name], names):
        return names.index(found.popitem()[1])
    if own := match_columns([name], [own.name for own in model.predictors]):
        raise InputError(
            f"The model takes {quote_list(own.values())} as given, and cannot predict it. For "
            "that, fit a model with it among the answers."
        )
    raise _unknown(name, names)


def _unknown(name: object, names: list[str]) -> InputError:
    close = difflib.get_close_matches(str(name), names, 1)
    hint = f"Did you mean {close[0]!r}?" if close else f"It has {quote_list(names, 12)}."
    return InputError(f"The model has nothing named {name!r}. {hint}", code="unknown_column")


def _split(mixture: Mixture, given: Any) -> tuple[dict[int, int], Reader]:
    """The states that are given of latents, by node, and a row of the other cells."""
    if not isinstance(given, Mapping | pd.Series | None):
        raise InputError('Give answers by name, such as given={"age": 30}.')
    model, book = mixture.first, mixture.first.codebook
    read = [own.name for own in model.columns] + [own.name for own in model.predictors]
    names = [*_names(mixture), *read, *(source for name in read for source in book[name].sources)]
    names, unused = list(dict.fromkeys(names)), list[str]()
    states, cells = dict[int, int](), dict[str, Any]()
    latents = {own.name: node for node, own in enumerate(model.latents, len(model.columns))}
    for key, value in {} if given is None else given.items():
        if not pd.api.types.is_scalar(value):
            raise InputError(f"Give one answer for {key!r}, not {value!r}.")
        name = next(iter(match_columns([key], names).values()), None)
        if name is None and not (book.get(str(key)) or clean_text(str(key)) in model.inputs):
            raise _unknown(key, names)
        if pd.isna(value):
            continue
        if name is None:
            unused.append(str(key))
        elif name in latents:
            states[latents[name]] = _state(model.latents[latents[name] - len(model.columns)], value)
        else:
            cells[name] = [value]
    if unused:
        message = f"The model does not use {quote_list(unused)}, which makes no difference here."
        notify(message, code="unused_given", columns=unused)
    return states, Reader(book, Table.of(pd.DataFrame(cells, [0], dtype=object)), read)


def _state(latent: Latent, value: object) -> int:
    if (state := Column(*latent).code(label_of(value))) in (None, len(latent.states)):
        known = quote_list(latent.states, 12)
        raise InputError(f"{latent.name!r} has no state {value!r}. It has {known}.")
    return int(state or 0)


def _read(model: Model, reader: Reader) -> tuple[Bytes, Floats]:
    """As a coder reads a row, but an answer that a column does not know is refused."""
    codes, numbers = np.array(model.column_states, np.uint8), []
    for node, column in enumerate(model.columns):
        number = np.nan
        if reader.has(column.name):
            codes[node], number = _cell(column, reader, takes_range=node not in model.tree.lead)
        numbers += [number] * bool(column.measure)
    return codes, np.array(numbers, float)


def _cell(column: Column, reader: Reader, takes_range: bool = True) -> tuple[int, float]:
    answers = reader.answers(column.name)
    place, codes = int(answers.which[0]), column.codes(answers)
    label = answers.label(place)
    if codes[place] == UNSEEN:
        if takes_range and label in column.states:
            return column.states.index(label), np.nan
        words = quote_list(column.states[len(column.cuts) + bool(column.cuts) :], 12)
        number = "a whole number" if column.is_count else "a number" if column.cuts else ""
        known = " or ".join(filter(None, [number, words]))
        raise InputError(
            f"The model knows no answer {label!r} to {column.name!r}. Give {known}.",
            columns=[column.name],
        )
    numbers = column.measurements(answers, column.place(codes, answers))[[place]]
    if column.cuts and column.is_far(numbers)[0]:
        message = f"{label} is far outside the range of {column.name!r} in fitting. Check its unit."
        notify(message, code="far_numbers", columns=[column.name])
    return int(codes[place]), float(numbers[0])


def _terms(model: Model, reader: Reader) -> Floats | None:
    """None where no predictor is given, which leaves the states their average sizes."""
    if not (regression := model.tree.regression):
        return None
    terms, absent = regression.centre.copy(), []
    for own, span in zip(model.predictors, term_spans(model.predictors), strict=True):
        if not reader.has(own.name):
            values = np.full(1, np.nan)
        elif own.answers:
            values = own.dummies[:, _cell(own.column(model.codebook), reader)[0]]
        elif np.isnan(values := own.numbers(reader)[0]).any():
            answers = reader.answers(own.name)
            if not answers.among(own.column(model.codebook).missing)[answers.which[0]]:
                raise InputError(f"Give a number for {own.name!r}, not {answers.label(0)!r}.")
        if np.isnan(values).any():
            absent.append(own.name)
        else:
            terms[span] = values
    if len(absent) == len(model.predictors):
        return None
    if absent:
        message = f"Predictors that are not given are held at their averages: {quote_list(absent)}."
        notify(message, code="absent_predictors", columns=absent)
    return terms
