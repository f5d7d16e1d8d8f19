"""Turn flags and a table into a structure, and columns of true values into a truth."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import latentree
from latentree.cli.console import ProgressLine
from latentree.data.cells import fold_answer, label_of, number_in
from latentree.data.codebook.rules import Rules, missing_codes
from latentree.data.coding import distinct_answers
from latentree.errors import InputError, notify, whole_number
from latentree.steering.features.matrix import Features, NoFeatures
from latentree.steering.protocol import Structure
from latentree.workflows.inputs import Flag, Source, missing_rules, named, split
from latentree.workflows.interviews import simulation
from latentree.workflows.interviews.stored import OF_TREES

OF_FEATURES = ("clustering", "classification", "tagging", "hierarchy", "embedding")


class Asking(NamedTuple):
    seed: int
    snapshot_size: int | None
    selection: str


class Tree(NamedTuple):
    """The tree to steer, or how to discover one."""

    model: Path | None
    threads: int | None
    time_limit: float | None
    keep: Flag
    bins: int
    keep_case: bool
    recode: Flag
    progress: ProgressLine


class Task(NamedTuple):
    name: str
    columns: Flag
    ignore: Flag
    categorical: Flag
    text: Flag
    text_model: str | None
    labels: Flag
    clusters: int | None
    dimensions: int | None

    def check(self, source: Source, tree: Tree) -> None:
        coding = {
            "--keep": tree.keep,
            "--bins": None if tree.bins == Rules().bins else tree.bins,
            "--keep-case": tree.keep_case or None,
            "--recode": tree.recode,
        }
        for flag, given, tasks in (
            ("--labels", self.labels, ("classification", "tagging")),
            ("--clusters", self.clusters, ("clustering",)),
            ("--dimensions", self.dimensions, ("embedding",)),
            ("--text", self.text, OF_FEATURES),
            ("--text-model", self.text_model, OF_FEATURES),
            ("--model", tree.model, OF_TREES),
            ("--weights", source.weights, OF_TREES),
            ("--weight-kind", source.weight_kind, OF_TREES),
            ("--time-limit", tree.time_limit, OF_TREES),
            *((flag, given, OF_TREES) for flag, given in coding.items()),
        ):
            if given is not None and self.name not in tasks:
                raise InputError(f"{flag} is for {', '.join(tasks)}, not {self.name}. Drop it.")
        coding |= {"--columns": self.columns, "--ignore": self.ignore}
        coding |= {"--categorical": self.categorical}
        if tree.model and (flags := [flag for flag, given in coding.items() if given is not None]):
            raise InputError(f"--model has its own columns and answers. Drop {', '.join(flags)}.")

    @property
    def given_labels(self) -> list[str]:
        return [label_of(label) for value in self.labels or () for label in split(value)]


def blanked(frame: pd.DataFrame, codes: dict[str, tuple[str, ...]]) -> pd.DataFrame:
    """The frame with these answers made missing."""
    frame = frame.copy(deep=False)
    for name in frame.columns:
        if absent := set(map(fold_answer, codes.get(name, ()))):
            which, labels = distinct_answers(frame[name])
            frame[name] = frame[name].mask(
                np.array([fold_answer(a) in absent for a in labels])[which]
            )
    return frame


def codes_in(source: Source, frame: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    names = list(frame.columns)
    return missing_codes(missing_rules(source.missing, names), names)


def used_columns(task: Task, frame: pd.DataFrame, hidden: list[str]) -> tuple[list[str], list[str]]:
    """The columns for features, and those of them that were named as text."""
    names = list(frame.columns)
    texts = named("--text", task.text, names)
    wanted = {*(named("--columns", task.columns, names) or names), *texts}
    wanted -= {*named("--ignore", task.ignore, names), *hidden}
    return [name for name in names if name in wanted], [name for name in texts if name in wanted]


def structure_for(
    task: Task, frame: pd.DataFrame, texts: list[str], labels: list[str]
) -> Structure:
    """`frame` holds just the columns for features. Without any, two tasks still work."""
    names = list(frame.columns)
    categorical = named("--categorical", task.categorical, names)
    frame = frame.astype(dict.fromkeys(categorical, "category"))
    items: Any
    try:
        items = Features.of(frame, texts, task.text_model, names if task.columns else categorical)
    except NoFeatures:
        if task.name not in ("hierarchy", "embedding"):
            raise
        notify("No column describes the rows, so your answers alone will place them.")
        items = len(frame)
    match task.name:
        case "clustering":
            return latentree.Clustering(items, task.clusters)
        case "classification":
            return latentree.Classification(items, labels)
        case "tagging":
            if not labels:
                raise InputError("Tagging needs at least one tag to start from: add --labels A,B.")
            return latentree.Tagging(items, labels)
        case "hierarchy":
            return latentree.Hierarchy(items)
        case _:
            return latentree.Embedding(
                items,
                2
                if task.dimensions is None
                else whole_number(task.dimensions, "--dimensions", 1, 1000),
            )


def split_tags(text: str) -> list[str]:
    return [label_of(tag) for tag in re.split("[;,|]", text) if tag.strip()]


def truth_for(task: str, frame: pd.DataFrame) -> tuple[simulation.Truth, list[str]]:
    """The truth in these columns, and its classes or tags."""
    columns = {}
    for name in frame.columns:
        which, labels = distinct_answers(frame[name])
        spelled: dict[str, str] = {}
        labels = [spelled.setdefault(fold_answer(label), label) for label in labels]
        columns[name] = [labels[place] for place in which]
        if task != "tagging" and "" in columns[name]:
            row = columns[name].index("") + 1
            raise InputError(f"Row {row:,} has no true value in {name!r}. Fill it in, or drop it.")
    rows = list(zip(*columns.values(), strict=True))
    if task == "tagging":
        if len(columns) == 1:
            sets = [set(split_tags(row[0])) for row in rows]
        else:  # a column for each tag
            ticked = {"1", "yes", "y", "true", "x"}
            sets = [
                {n for n, cell in zip(columns, row, strict=True) if fold_answer(cell) in ticked}
                for row in rows
            ]
        return simulation.TrueTags(sets), sorted(set().union(*sets))
    if task == "hierarchy":
        return simulation.TruePaths([re.split(r"\s*[/>]\s*", "/".join(row)) for row in rows]), []
    if task == "embedding":
        places = np.array([[number_in(cell) for cell in row] for row in rows])
        if np.isnan(places).any():
            raise InputError("For an embedding, --truth must name columns of numbers.")
        return simulation.TruePlaces(places), []
    joined = [" / ".join(row) for row in rows]
    if task in ("clustering", "segmentation"):
        return simulation.TrueClusters(joined), []
    return simulation.TrueClasses(joined), sorted(set(joined))
