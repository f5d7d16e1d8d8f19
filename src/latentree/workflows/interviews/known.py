"""Answers that the person already knows, from a file."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentree.data.cells import fold_answer, label_of, number_in
from latentree.data.coding import find_columns
from latentree.errors import InputError, notify, quote_list
from latentree.steering.protocol import Atom
from latentree.workflows.interviews.cards import Cards
from latentree.workflows.interviews.stored import GROUPS
from latentree.workflows.interviews.tasks import split_tags

PER_GROUP = 5  # rows taken from each group of an earlier result
MAX_GROUPS = 200
YES, NO = {"yes", "y", "true", "same", "1"}, {"no", "n", "false", "different", "0"}
TUPLES = {
    **dict.fromkeys(GROUPS, ("first", "second", "same")),
    "hierarchy": ("first", "second", "odd"),
    "embedding": ("anchor", "near", "far"),
}
LABELS = ("class", "cluster", "segment", "theme", "label")


class Known(NamedTuple):
    answers: list[tuple[Atom, Any]]  # an atom may come more than once
    names: dict[Any, str]  # of groups, by one of their items


def known_answers(table: pd.DataFrame, task: str, cards: Cards, labels: list[Any]) -> Known:
    """`table` is the file as written. `labels` are the classes or tags that it may refer to."""
    table = table.astype(str).rename(columns=fold_answer)
    form = TUPLES.get(task, ())
    if form and set(form) <= set(table):
        return Known(_tuples(table, task, cards), {})
    usable = [name for name in cards.identifiers if not cards.frame[name].duplicated().any()]
    key = next((name for name in usable + cards.identifiers if fold_answer(name) in table), None)
    if task == "themes":
        key = "column"
    elif "row_input" in table or ("row" in table and key not in usable):
        key = None  # our own numbers
    item_column = fold_answer(key or "row")
    value_column = _value_column(table, item_column, task)
    if task in ("hierarchy", "embedding") or item_column not in table or value_column is None:
        naming = " or ".join(map(repr, cards.identifiers[:1] + ["row"] * (task != "themes")))
        outcome = "tags" if task == "tagging" else f"{GROUPS.get(task, 'class')} or label"
        by_row = f"{naming}, and {outcome}"
        forms = [quote_list(form)] * bool(form) + [by_row] * (
            task not in ("hierarchy", "embedding")
        )
        raise InputError(f"For {task}, --known needs the columns {'; or '.join(forms)}.")
    table = table if task == "tagging" else table[table[value_column] != ""]
    if "confidence" in table and task != "themes":
        table = _surest(table, value_column)
    items = cards.items(list(table[item_column]), key)
    spelled = {fold_answer(label_of(label)): label for label in labels}

    def spell(text: str) -> Any:
        return spelled.setdefault(fold_answer(label_of(text)), label_of(text))

    if task == "tagging":
        sets: dict[int, set[Any]] = {}
        for item, text in zip(items, table[value_column], strict=True):
            sets.setdefault(item, set()).update(map(spell, split_tags(text)))
        return Known([((i, tag), tag in sets[i]) for i in sets for tag in spelled.values()], {})
    values = list(map(spell, table[value_column]))
    if task == "classification":
        return Known([((item,), value) for item, value in zip(items, values, strict=True)], {})
    return _pairs(items, values)


def _value_column(table: pd.DataFrame, item_column: str, task: str) -> str | None:
    others = [str(name) for name in table if name not in (item_column, "row", "confidence")]
    if task == "tagging":  # a column of another name might hold 0 and 1 for the tag of that name
        return next((name for name in ("tags", "tag") if name in others), None)
    return next(
        (name for name in LABELS if name in others), others[0] if len(others) == 1 else None
    )


def tags_in(table: pd.DataFrame) -> list[str]:
    """The tags that a file names, each in its first spelling."""
    table = table.astype(str).rename(columns=fold_answer)
    spelled: dict[str, str] = {}
    for text in table.get(_value_column(table, "", "tagging") or "", ()):
        for tag in split_tags(text):
            spelled.setdefault(fold_answer(tag), tag)
    return list(spelled.values())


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


def _pairs(items: list[Any], groups: list[str]) -> Known:
    """Tie each row to the first of its group, and set the groups' first rows apart."""
    firsts: dict[str, Any] = {}
    answers: list[tuple[Atom, Any]] = []
    for item, group in zip(items, groups, strict=True):
        if firsts.setdefault(group, item) != item:
            answers.append(((firsts[group], item), True))
    if len(firsts) > MAX_GROUPS:
        raise InputError(f"--known has {len(firsts):,} groups, and the limit is {MAX_GROUPS}.")
    answers += [((a, b), False) for a, b in combinations(firsts.values(), 2) if a != b]
    return Known(answers, {item: name for name, item in firsts.items() if not name.isdigit()})


def _tuples(table: pd.DataFrame, task: str, cards: Cards) -> list[tuple[Atom, Any]]:
    key = cards.identifiers[0] if cards.identifiers else None
    names = TUPLES[task][: 2 if task in GROUPS else 3]
    rows = list(zip(*(cards.items(list(table[name]), key) for name in names), strict=True))
    if twice := [row[0] for row in rows if len(set(row)) < len(row)]:
        raise InputError(f"A line of --known, the one for {cards.title(twice[0])}, names it twice.")
    if task == "hierarchy":
        return [(row, row[2]) for row in rows]
    if task == "embedding":
        return [((anchor, near, anchor, far), True) for anchor, near, far in rows]
    words = [fold_answer(label_of(word)) for word in table["same"]]
    if unclear := set(words) - YES - NO:
        raise InputError(
            f"The column 'same' must say yes or no, not {quote_list(sorted(unclear))}."
        )
    return [(row, word in YES) for row, word in zip(rows, words, strict=True)]


def themes_in(table: pd.DataFrame, columns: list[str]) -> dict[str, str]:
    """The theme that a file gives to each of these columns, if any."""
    table = table.astype(str).rename(columns=fold_answer)
    if not {"column", "theme"} <= set(table):
        raise InputError("The file of themes needs the columns 'column' and 'theme'.")
    table = table[table["theme"] != ""]
    names = find_columns(list(table["column"]), columns, "The file of themes names")
    return {
        name: fold_answer(label_of(own)) for name, own in zip(names, table["theme"], strict=True)
    }
