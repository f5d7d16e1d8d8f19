"""The structures that steer a latent tree: from --model, or from a tree discovered first."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

import latentree
from latentree.cli import options
from latentree.cli.console import say
from latentree.cli.model_commands import discover
from latentree.data.codebook.weights import as_counts
from latentree.errors import InputError, count_noun, notify, quote_list
from latentree.estimators.fitting import fit_tree
from latentree.model.exchange import open_model
from latentree.model.model import Model
from latentree.search.context import Run
from latentree.workflows import inputs
from latentree.workflows.inputs import Choice, Source, Table
from latentree.workflows.interviews.tasks import Task, Tree


class _Read(Source):
    """A source whose table is at hand. A pipe could not be read again."""

    frame: pd.DataFrame

    def read(self) -> pd.DataFrame:
        return self.frame


def _given(source: Source, tree: Tree, hidden: Sequence[str]) -> tuple[Model, Table]:
    assert tree.model is not None
    model = open_model(tree.model)
    kind = model.record.weight_kind if model.record else None
    if kind and source.weight_kind not in (None, kind):
        raise InputError(f"The model was fitted with {kind} weights. Drop --weight-kind.")
    table = inputs.weighted(source, kind)
    if kind and table.weights is None:
        notify("The model was fitted with weights. To steer it with them too, add --weights.")
    if seen := [column.name for column in model.columns if column.name in hidden]:
        notify(f"The model uses {quote_list(seen)}, so the truth is not hidden from it.")
    return inputs.with_missing(model, source, table.frame), table


def _discovered(
    source: Source, task: Task, tree: Tree, seed: int, hidden: Sequence[str]
) -> tuple[Model, Table]:
    run = Run(seed, tree.threads, tree.time_limit, tree.progress)
    table = inputs.weighted(source)
    choice = Choice(
        task.columns,
        task.ignore,
        tree.keep,
        task.categorical,
        tree.bins,
        tree.keep_case,
        tree.recode,
    )
    flags = source._asdict() | choice._asdict() | {"seed": seed, "time_limit": tree.time_limit}
    settings = options.as_fitted(discover, flags | {"ignore": [*(task.ignore or ()), *hidden]})
    prepared = inputs.prepared(source, table, choice, hidden)._replace(settings=settings)
    model = fit_tree(prepared, "rl", run)
    tree.progress.close()
    say(f"Discovered a tree of {count_noun(len(model.latents), 'latent')}, BIC {model.bic:.2f}.")
    return model, table


def steered(
    source: Source,
    frame: pd.DataFrame,
    task: Task,
    tree: Tree,
    seed: int,
    hidden: Sequence[str] = (),
) -> tuple[Any, Model]:
    """The structure, and the model that it starts from. A new tree leaves `hidden` columns out."""
    source = _Read(*source)
    source.frame = frame
    model, (_, weights, kind) = (
        _given(source, tree, hidden)
        if tree.model
        else _discovered(source, task, tree, seed, hidden)
    )
    if task.name == "segmentation":
        return latentree.Segmentation(model, frame), model
    counts = None if weights is None else as_counts(weights, kind)
    return latentree.Themes(model, frame, sample_weight=counts), model
