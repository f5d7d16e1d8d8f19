"""What the page asks about the columns. Each request names the setup that the person saw."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from latentree.data.codebook.book import Scale, Use
from latentree.data.codebook.examining import Finding
from latentree.errors import InputError, quote_list
from latentree.workflows.workbench.columns.checking import Checked
from latentree.workflows.workbench.index import Reading, Setup
from latentree.workflows.workbench.steps import Name, Number

MAX_CODEBOOK_BYTES = 5_000_000

Names = Annotated[tuple[Name, ...], Meta(max_length=20_000)]


class Seen(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    setup: Setup


class Chosen(Seen, frozen=True):
    places: tuple[Number, ...]  # in the codebook. So many names would not fit in an address


class Edit(Seen, frozen=True):
    """None leaves a matter as it is. An answer concerns only those columns that hold it."""

    columns: Names
    use: Use | Literal["auto"] | None = None  # with no columns, a role is taken from its holder
    weight_kind: Literal["frequency", "sampling"] | None = None
    label: Name | None = None
    scale: Scale | None = None
    order: Names | None = None
    reference: Name | None = None
    missing: Names = ()  # more answers that stand for none
    not_missing: Names = ()
    merge: Names = ()  # answers that become one, which is called `into`
    into: Name = ""
    unmerge: Name | None = None
    rules: Name | None = None  # in place of all merges, as a codebook's `recode` has them
    decimal: Literal[".", ","] | None = None
    split: bool | None = None  # into a column for each option that its cells list
    reset: bool = False  # forget all that was said of the columns


class Reread(Seen, frozen=True):
    reading: Reading


class Load(Seen, frozen=True):
    name: Name
    content: Annotated[bytes, Meta(max_length=MAX_CODEBOOK_BYTES)]


class Sheet(Seen, frozen=True):
    ending: Literal[".xlsx", ".csv"] = ".xlsx"


def findings_of(checked: Checked, names: Iterable[str]) -> list[Finding]:
    found = checked.findings
    if absent := [name for name in names if name not in found]:
        raise InputError(f"The table has no column {quote_list(absent)}.")
    return [found[name] for name in dict.fromkeys(names)]
