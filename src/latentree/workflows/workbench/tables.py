"""A project's table, which is read again only for a codebook that has its cells read otherwise."""

import threading
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from latentree.data.answers import Answers
from latentree.data.reading import parse_values, read_text
from latentree.data.table import Table
from latentree.data.values import Hints
from latentree.errors import Notice, listen_to_notices
from latentree.workflows import inputs
from latentree.workflows.settings import Coding, Source

_Marks = frozenset[tuple[str, str]]


class Parsed(NamedTuple):
    frame: pd.DataFrame
    notices: list[Notice]  # of reading it
    table: Table


def parsed(source: Source, coding: Coding, digest: str) -> Parsed:
    """As `inputs.read_frame`. It is shared with other callers, so not to be changed."""
    key = source, *_hints(source, coding), digest
    with _lock(key):  # the page asks for several things at once, and one reading serves all
        return _parsed(*key)


@lru_cache(16)
def _lock(key: object) -> threading.Lock:
    return threading.Lock()


@lru_cache(16)
def _hints(source: Source, coding: Coding) -> tuple[_Marks, frozenset[str]]:
    hints = inputs.hints(source, coding)
    return frozenset(own for own in hints.decimals.items() if own[1]), frozenset(hints.verbatim)


@lru_cache(2)
def _parsed(source: Source, marks: _Marks, verbatim: frozenset[str], digest: str) -> Parsed:
    hints, notices = Hints(source.keep_na, source.decimal, dict(marks), verbatim), list[Notice]()
    with listen_to_notices(notices.append):
        frame = parse_values(read_text(source.path, inputs.read_options(source)), hints)
    return Parsed(frame, notices, _remembering(Table.of(frame)))


def _remembering(table: Table) -> Table:
    """Each change of a codebook goes through all columns. One that is kept takes a byte a cell."""
    kept: dict[str, Answers] = {}

    def lookup(name: str) -> Answers:
        answers = kept.get(name) or table.lookup(name)
        if answers.which.itemsize == 1:
            kept[name] = answers
        return answers

    return replace(table, lookup=lookup)
