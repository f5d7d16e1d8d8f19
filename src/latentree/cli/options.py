"""Arguments and flags that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Method(StrEnum):
    rl = "rl"
    dc = "dc"


class Effort(StrEnum):
    quick = "quick"
    normal = "normal"
    thorough = "thorough"


class WeightKind(StrEnum):
    frequency = "frequency"
    sampling = "sampling"


class Task(StrEnum):
    clustering = "clustering"
    classification = "classification"
    tagging = "tagging"
    hierarchy = "hierarchy"
    embedding = "embedding"
    themes = "themes"
    segmentation = "segmentation"


class Selection(StrEnum):
    auto = "auto"
    rejection = "rejection"
    halving = "halving"
    random = "random"


def _names(text: str) -> Any:
    return typer.Option(metavar="A,B", help=text)


_ARGUMENTS, _FLAGS = ("model", "data"), {"counts": "--classes"}
_WITHOUT_EFFECT = "as_json", "steps", "threads", "scheduler", "checkpoint"
_AFTER_THE_FIT = "out", "report", "support", "bootstrap", "covariates", "outcomes"


def as_typed(command: Callable[..., None], given: dict[str, Any]) -> list[str]:
    """A command with the flags that are not at their defaults, for a report to show.

    Folders are left out, since reports get published. So is what cannot change a result.
    """
    words = ["latentree", command.__name__]
    for name, parameter in inspect.signature(command).parameters.items():
        values = given.get(name, parameter.default)
        if values == parameter.default or name in _WITHOUT_EFFECT:
            continue
        for value in values if isinstance(values, list) else [values]:
            if name not in _ARGUMENTS:
                words.append(_FLAGS.get(name, "--" + name.replace("_", "-")))
            if value is not True:
                words.append(value.name if isinstance(value, Path) else str(value))
    return words


def as_fitted(command: Callable[..., None], given: dict[str, Any]) -> tuple[str, ...]:
    """The command that repeats just the fit, for the model's record. It names no file.

    It is empty where every flag is at its default, so that Python writes the very same model file.
    """
    flags = {name: value for name, value in given.items() if name not in _AFTER_THE_FIT}
    left_out = [
        own for name in ("ignore", "covariates", "outcomes") for own in given.get(name) or ()
    ]
    words = as_typed(command, flags | {"data": "DATA", "ignore": left_out})
    return () if words[2:] == ["DATA"] else tuple(words)


Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table: CSV, Excel, SPSS, Stata, Parquet or ARFF.")
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, BIF or XMLBIF.")]
ModelOut = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the model here.")]
RowsOut = Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")]

Columns = Annotated[list[str] | None, _names("Use just these columns.")]
Ignore = Annotated[list[str] | None, _names("Leave these columns out.")]
Keep = Annotated[
    list[str] | None, _names("Use these even if they look like identifiers, text or constants.")
]
Categorical = Annotated[list[str] | None, _names("Take each value of these as a category.")]
Bins = Annotated[
    int, typer.Option(metavar="N", help="Quantile bins for a numeric column with many values.")
]
Weights = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of row weights.")]
Kind = Annotated[
    WeightKind | None,
    typer.Option(help="Whether weights count rows, or come from a sampling design."),
]
Missing = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[COLUMN=]98,99", help="Answers that stand for no answer. May be repeated."
    ),
]
KeepNa = Annotated[bool, typer.Option("--keep-na", help="Read NA, NULL and the like as answers.")]
KeepCase = Annotated[bool, typer.Option("--keep-case", help="Keep Yes and yes apart.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The file's text encoding.")]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="A workbook's sheet, by name or number.")
]
Recode = Annotated[
    list[str] | None,
    typer.Option(metavar="[COLUMNS:]1,2=low", help="Merge or rename answers. May be repeated."),
]

Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML report too.")]
Support = Annotated[
    int | None,
    typer.Option(metavar="N", help="Report each branch's support, from N bootstrap searches."),
]
Covariates = Annotated[list[str] | None, _names("Report how these columns predict each latent.")]
Outcomes = Annotated[list[str] | None, _names("Report how these columns differ between states.")]

Show = Annotated[list[str] | None, _names("The columns to show of each row.")]
Labels = Annotated[list[str] | None, _names("The classes or tags to start from.")]
Clusters = Annotated[
    int | None, typer.Option(metavar="N", help="The number of clusters, if known.")
]
Dimensions = Annotated[int | None, typer.Option(metavar="N", help="Of an embedding. [default: 2]")]
Text = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column of free text.")]
TextModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="A sentence embedding model: Hub name or folder.")
]
SnapshotSize = Annotated[int | None, typer.Option(metavar="N", help="Cards shown in a question.")]
Steered = Annotated[
    Path | None,
    typer.Option("--model", metavar="FILE", help="The tree to steer. [default: discover one]"),
]
Rule = Annotated[Selection, typer.Option(help="How questions are chosen.")]

Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Threads. [default: all cores]")]
TimeLimit = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Then stop, and keep the best model so far.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")
]
Checkpoint = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Save progress here, and go on from it. [default: beside --out]"
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
