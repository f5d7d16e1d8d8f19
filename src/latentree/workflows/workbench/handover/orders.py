"""What may be asked for."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from latentree.workflows.workbench.steps import Name, Number

Names = Annotated[tuple[Name, ...], Meta(max_length=1_000)]
RowsEnding = Literal[".sav", ".xlsx", ".csv", ".tsv", ".dta", ".parquet"]


class Order(
    msgspec.Struct, frozen=True, tag_field="kind", tag=str.lower, forbid_unknown_fields=True
):
    pass


class Contents(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The optional parts of a report."""

    title: Name = ""
    covariates: Names = ()
    outcomes: Names = ()
    group: Name | None = None
    banner: Names = ()
    support: Number | None = None


class Report(Order, frozen=True):
    ending: Literal[".html", ".xlsx", ".docx", ".zip"] = ".html"  # the last is of its figures
    contents: Contents = Contents()


class Rows(Order, frozen=True):
    ending: RowsEnding | None = None  # by default the table's own


class Imputation(Order, frozen=True):
    how: Literal["likeliest", "mean", "draw"] = "likeliest"
    draws: Number = 20
    ending: RowsEnding | None = None


class Form(Order, frozen=True):
    ending: Literal[".html", ".xlsx"] = ".html"
    latent: Name | None = None
    size: Number = 6


class Model(Order, frozen=True):
    ending: Literal[".json", ".bif", ".xml", ".dot", ".nwk"] = ".json"


class Codebook(Order, frozen=True):
    ending: Literal[".xlsx", ".csv"] = ".xlsx"


class Script(Order, frozen=True):
    contents: Contents = Contents()


AnyOrder = Report | Rows | Imputation | Form | Model | Codebook | Script
