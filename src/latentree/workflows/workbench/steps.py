"""What was done to make a model, as a project's index stores it and a script repeats it."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Name = Annotated[str, Meta(max_length=2_000)]
Number = Annotated[int, Meta(ge=0, lt=2**31)]


class Step(
    msgspec.Struct, frozen=True, tag_field="kind", tag=str.lower, forbid_unknown_fields=True
):
    pass


class Fit(Step, frozen=True):
    """From the table alone. Weights, strata and clusters are the codebook's."""

    predictors: tuple[Name, ...] = ()
    group: Name | None = None
    direct: tuple[tuple[Name, ...], ...] = ()
    seed: Number = 0


class Tree(Fit, frozen=True):
    effort: Literal["quick", "normal", "thorough"] = "normal"


class Classes(Fit, frozen=True):
    least: Number = 1
    most: Number = 6
    starts: Number | None = None
    bootstrap: Number | None = None
    variances: Literal["equal", "varying"] | None = None
    covariances: Literal["zero", "equal", "varying"] | None = None


# The others start from an earlier version.


class Choose(Step, frozen=True):
    """Another number of classes from a range."""

    classes: Number


class Rename(Step, frozen=True):
    latents: dict[Name, Name] = {}
    states: dict[Name, tuple[Name, ...]] = {}


class Edit(Step, frozen=True):
    """The keywords of an estimator's `edit`."""

    move: Name | None = None
    to: Name | None = None
    add_state: Name | None = None
    remove_state: Name | None = None
    merge: tuple[Name, ...] | None = None
    add_latent: tuple[Name, ...] | None = None
    remove_latent: Name | None = None


class Search(Step, frozen=True):
    """An estimator's `search`."""


class Steer(Step, frozen=True):
    """The result of themes or a segmentation, as it stood."""

    interview: Number
    revision: Number  # the last entry of its journal that counts


AnyStep = Tree | Classes | Choose | Rename | Edit | Search | Steer
