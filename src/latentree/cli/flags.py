"""Flags, and those that several commands share. A flag has the name of the setting that it sets."""

import inspect
import re
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, cast

import typer

from latentree.cli.parsing import missing_codes, names, recode

REQUIRED = ...


class Flag(NamedTuple):
    """A flag or a positional argument."""

    usage: str  # such as "--bins N", "--json" or "DATA"
    kind: Any  # a type, a tuple of choices, or a function that reads each of a repeated flag
    help: str
    default: Any = None

    @property
    def option(self) -> str | None:
        """Such as "--bins", or None for an argument."""
        return self.usage.split()[0] if self.usage.startswith("--") else None

    @property
    def name(self) -> str:
        return str(re.findall(r"\w[\w-]*", self.usage)[0]).lower().replace("-", "_")

    def parameter(self) -> inspect.Parameter:
        """As typer takes it."""
        kind, default = self.kind, self.default
        if inspect.isfunction(self.kind):
            kind = list[str]
        elif isinstance(self.kind, tuple):
            kind = cast(Any, StrEnum)("Choice", self.kind)
            default = kind(default) if isinstance(default, str) else default
        if self.option:
            metavar = self.usage.partition(" ")[2] or None
            declared = typer.Option(default, self.option, metavar=metavar, help=self.help)
        else:
            declared = typer.Argument(default, metavar=self.usage, help=self.help)
        annotation = kind | None if default is None else kind
        keyword = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(self.name, keyword, default=declared, annotation=annotation)

    def read(self, typed: Any) -> Any:
        """The setting's value."""
        if inspect.isfunction(self.kind):
            return tuple(map(self.kind, typed or ()))
        return typed.value if isinstance(typed, StrEnum) else typed


DATA = Flag("DATA", Path, "A table: CSV, Excel, SPSS, Stata, SAS, Parquet or ARFF.", REQUIRED)
JSON = Flag("--json", bool, "Print one JSON object instead of text.", False)

CATEGORICAL = Flag("--categorical A,B", names, "Take each value of these as a category.")
CODEBOOK = Flag("--codebook FILE", Path, "What the columns mean. Other flags overrule it.")
DESIGN = (
    Flag("--strata COLUMN", str, "The sampling design's strata, or none."),
    Flag("--psu COLUMN", str, "Its primary sampling units, such as schools or sites, or none."),
)
CODING = (
    CODEBOOK,
    Flag("--columns A,B", names, "Use just these columns. Any list takes A* and A1:A5."),
    Flag("--ignore A,B", names, "Leave these columns out."),
    Flag("--keep A,B", names, "Use these even if they look like identifiers, text or constants."),
    CATEGORICAL,
    Flag("--ordinal A,B", names, "Take the answers to these as ordered."),
    Flag("--continuous A,B", names, "Take these as plain normal within a state."),
    Flag("--counts A,B", names, "Take these as Poisson or negative binomial counts."),
    Flag("--bins N", int, "Cut measurements into N quantile bins, and take those as categories."),
    Flag(
        "--recode [COLUMNS:]1,2=low",
        recode,
        "Merge or rename answers, or a range such as 0-4, everywhere or in some columns. Repeat "
        "it for each rule.",
    ),
    Flag("--keep-case", bool, "Keep Yes and yes apart.", False),
    *DESIGN,
)

READING = (
    Flag(
        "--missing [COLUMN=]98,99",
        missing_codes,
        "Answers that stand for no answer, everywhere or in one column. May be repeated.",
    ),
    Flag("--keep-na", bool, "Read NA, N/A and codes such as 99 or -9 as answers.", False),
    Flag("--encoding NAME", str, "The file's text encoding. [default: as it says, or UTF-8]"),
    Flag("--decimal MARK", str, "point or comma, for numbers such as 1.234 that leave it open."),
    Flag("--no-header", bool, "The first row is answers. Columns are V1, V2 and so on.", False),
    Flag("--header-rows N", int, "Rows of the header, from the row of names down."),
    Flag("--footer-rows N", int, "Rows under the last respondent, such as totals."),
    Flag(
        "--sheet NAME",
        str,
        "A workbook's sheet: its name in any letter case, or its number among the visible tabs, "
        "from 1. [default: the first with two rows and two columns]",
    ),
)
WEIGHTS = Flag(
    "--weights COLUMN",
    str,
    "The column of row weights, or none. [default: the one that the model, codebook or file names]",
)
TABLE = (
    WEIGHTS,
    Flag(
        "--weight-kind",
        ("frequency", "sampling"),
        "Whether weights count rows, or come from a sampling design.",
    ),
    *READING,
)

SEED = Flag("--seed N", int, "The same seed gives the same result.", 0)
LIMITS = (
    Flag("--threads N", int, "Threads. [default: all cores]"),
    Flag(
        "--time-limit SECONDS",
        float,
        "Stop fitting then, and keep the best model so far. Reading and compiling do not count, "
        "and a bootstrap gets as long again.",
    ),
)
# All that a fit to a table takes.
FIT = (*CODING, *TABLE, SEED, *LIMITS)
PORT = Flag("--port N", int, "The page's port. 0 takes any. [default: 8642 to 8651, or else any]")
NO_BROWSER = Flag("--no-browser", bool, "Only print the page's address, on standard output.", False)
