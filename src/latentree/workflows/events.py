"""What a job tells its listener as it goes. Notices go through `notify` instead."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from latentree.model.model import Model
    from latentree.runtime.threads import Progress


class WeightsChosen(NamedTuple):
    """The kind that a column's weights are taken as, and the N that follows."""

    column: str
    kind: str
    size: float | None  # None where it is not known yet


class ColumnsChosen(NamedTuple):
    """Those of a fit that is about to begin, in the order of its nodes."""

    names: tuple[str, ...]


class Fitted(NamedTuple):
    """The outcome of a fit. It is told before the report is made, and even if saving fails."""

    model: "Model"


class ModelSaved(NamedTuple):
    path: Path


class ReportSaved(NamedTuple):
    path: Path | None
    figures: Path | None = None  # their folder


Event: TypeAlias = "Progress | WeightsChosen | ColumnsChosen | Fitted | ModelSaved | ReportSaved"
Listener = Callable[[Event], object]
