"""Arguments and flags that several commands share.

Flags that go together are the fields of a `FlagGroup`, which turns them into typed settings.
A command takes a group as one parameter.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from latentree.cli import parsing
from latentree.errors import InputError
from latentree.workflows.settings import Coding, RunSpec, Source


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


@dataclass(frozen=True)
class FlagGroup:
    """Flags as they were typed."""


@dataclass(frozen=True)
class ColumnFlags(FlagGroup):
    columns: Columns = None
    ignore: Ignore = None
    keep: Keep = None
    categorical: Categorical = None
    bins: Bins = Coding.bins
    recode: Recode = None
    keep_case: KeepCase = False

    def coding(self) -> Coding:
        lists = self.columns, self.ignore, self.keep, self.categorical
        columns, ignore, keep, categorical = map(parsing.names, lists)
        recode = tuple(map(parsing.recode, self.recode or ()))
        return Coding(columns, ignore, keep, categorical, self.bins, recode, self.keep_case)


@dataclass(frozen=True)
class ReadingFlags(FlagGroup):
    missing: Missing = None
    keep_na: KeepNa = False
    encoding: Encoding = Source.encoding
    sheet: Sheet = None

    def source(self, path: Path) -> Source:
        missing = tuple(map(parsing.missing_codes, self.missing or ()))
        return Source(path, self.encoding, self.sheet, self.keep_na, missing)


@dataclass(frozen=True)
class _WeightFlags(FlagGroup):
    weights: Weights = None
    weight_kind: Kind = None


@dataclass(frozen=True)
class TableFlags(ReadingFlags, _WeightFlags):
    """For a table that may have weights."""

    def source(self, path: Path) -> Source:
        if self.weight_kind and self.weights is None:
            raise InputError("--weight-kind needs --weights, to name the column of weights.")
        return replace(super().source(path), weights=self.weights, weight_kind=self.weight_kind)


@dataclass(frozen=True)
class RunFlags(FlagGroup):
    seed: Seed = 0
    threads: Threads = None
    time_limit: TimeLimit = None

    def spec(self) -> RunSpec:
        return RunSpec(**vars(self))


@dataclass(frozen=True)
class LongRunFlags(RunFlags):
    scheduler: Scheduler = None
    checkpoint: Checkpoint = None


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer needs it, with a parameter for each flag of its groups."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, type[FlagGroup]] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if inspect.isclass(kind := parameter.annotation) and issubclass(kind, FlagGroup):
            groups[name] = kind
            parameters += inspect.signature(kind).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def expanded(**flags: Any) -> None:
        bundles = {
            name: group(**{field.name: flags.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**flags, **bundles)

    signature = inspect.Signature([own.replace(kind=own.KEYWORD_ONLY) for own in parameters])
    expanded.__signature__ = signature  # type: ignore[attr-defined]
    expanded.__annotations__ = {own.name: own.annotation for own in parameters}
    return expanded
