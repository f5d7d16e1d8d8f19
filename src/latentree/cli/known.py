"""Answers that the person already knows, from a file."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from latentree.cli.cards import Cards
from latentree.cli.tasks import split_tags
from latentree.errors import InputError, listed, notify
from latentree.interview.protocol import Atom
from latentree.tables.cells import folded, label_of, number_in

PER_GROUP = 5  # rows taken from each group of an earlier result
MOST_GROUPS = 200
YES, NO = {"yes", "y", "true", "same", "1"}, {"no", "n", "false", "different", "0"}
TUPLES = {
    "clustering": ("first", "second", "same"),
    "hierarchy": ("first", "second", "odd"),
    "embedding": ("anchor", "near", "far"),
}
LABELS = ("class", "cluster", "label", "tags")


def known_answers(
    table: pd.DataFrame, task: str, cards: Cards, labels: list[str]
) -> dict[Atom, Any]:
    """`table` is the file as written. `labels` are the classes or tags that are known so far."""
    table = table.astype(str).rename(columns=folded)
    form = TUPLES.get(task, ())
    if form and set(form) <= set(table):
        return _tuples(table, task, cards)
    key = next((name for name in cards.identifiers if folded(name) in table), None)
    if "row" in table and (key is None or cards.frame[key].duplicated().any()):
        key = None
    item_column = folded(key or "row")
    others = [str(name) for name in table if name not in (item_column, "row", "confidence")]
    value_column = next((n for n in LABELS if n in others), others[0] if len(others) == 1 else None)
    if task in ("hierarchy", "embedding") or item_column not in table or value_column is None:
        naming = " or ".join(map(repr, [*cards.identifiers[:1], "row"]))
        by_row = f"{naming}, and one of {listed(LABELS)}"
        forms = [listed(form)] * bool(form) + [by_row] * (task not in ("hierarchy", "embedding"))
        raise InputError(f"For {task}, --known needs the columns {'; or '.join(forms)}.")
    table = table if task == "tagging" else table[table[value_column] != ""]
    if "confidence" in table:
        table = _surest(table, value_column)
    items, values = cards.items(list(table[item_column]), key), list(table[value_column])
    if task == "tagging":
        sets = list(map(split_tags, values))
        tags = dict.fromkeys([*labels, *(tag for own in sets for tag in own)])
        return {(i, tag): tag in own for i, own in zip(items, sets, strict=True) for tag in tags}
    spelled = {folded(label_of(label)): label for label in labels}
    values = [spelled.setdefault(folded(label_of(value)), label_of(value)) for value in values]
    if task == "classification":
        return {(item,): value for item, value in zip(items, values, strict=True)}
    return _pairs(items, values)


def _surest(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """An earlier result is the machine's guess. Only a few of its surest rows count as answers."""
    sure = table["confidence"].map(lambda text: number_in(text.replace(",", "."))).fillna(0)
    table = table[sure >= sure.groupby(table[column]).transform("median")]
    picks = [
        rows[np.unique(np.linspace(0, len(rows) - 1, PER_GROUP).astype(int))]
        for rows in table.groupby(column).indices.values()
    ]
    notify(
        f"--known has a confidence column, so up to {PER_GROUP} sure rows of each group were taken "
        "as answers. Remove that column to take every row."
    )
    return table.iloc[sorted(row for rows in picks for row in np.asarray(rows))]


def _pairs(items: list[int], groups: list[str]) -> dict[Atom, Any]:
    """Tie each row to the first of its group, and set the groups' first rows apart."""
    firsts: dict[str, int] = {}
    answers: dict[Atom, Any] = {}
    for item, group in zip(items, groups, strict=True):
        if firsts.setdefault(group, item) != item:
            answers[firsts[group], item] = True
    if len(firsts) > MOST_GROUPS:
        raise InputError(f"--known has {len(firsts):,} groups, and the limit is {MOST_GROUPS}.")
    return answers | {(a, b): False for a, b in combinations(firsts.values(), 2) if a != b}


def _tuples(table: pd.DataFrame, task: str, cards: Cards) -> dict[Atom, Any]:
    key = cards.identifiers[0] if cards.identifiers else None
    names = TUPLES[task][: 2 if task == "clustering" else 3]
    rows = list(zip(*(cards.items(list(table[name]), key) for name in names), strict=True))
    if task == "hierarchy":
        return {row: row[2] for row in rows}
    if task == "embedding":
        return {(anchor, near, anchor, far): True for anchor, near, far in rows}
    words = [folded(label_of(word)) for word in table["same"]]
    if unclear := set(words) - YES - NO:
        raise InputError(f"The column 'same' must say yes or no, not {listed(sorted(unclear))}.")
    return {row: word in YES for row, word in zip(rows, words, strict=True)}
