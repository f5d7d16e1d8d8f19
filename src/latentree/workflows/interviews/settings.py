"""What a front end asks of an interview's jobs. Nothing here is slow to import."""

from dataclasses import dataclass, field
from pathlib import Path

from latentree.workflows.settings import Coding, Names, RunSpec, Source


@dataclass(frozen=True)
class InterviewSpec:
    """What to learn from which table, and how to ask. A task heeds only some of these."""

    task: str
    source: Source
    coding: Coding = field(default_factory=Coding)
    run: RunSpec = field(default_factory=RunSpec)
    model: Path | None = None  # the tree to steer. None: discover one
    labels: tuple[str, ...] = ()  # the classes or tags to start from
    clusters: int | None = None
    dimensions: int | None = None
    text: Names = ()
    text_model: str | None = None
    snapshot_size: int | None = None
    selection: str = "auto"
    command: tuple[str, ...] = ()  # the words that discover the same tree, for its record


@dataclass(frozen=True)
class CardSpec:
    """What the cards should show."""

    show: Names = ()
    image: str | None = None  # the column that names each row's picture
    image_folder: Path | None = None  # None: the table's


@dataclass(frozen=True)
class SimulationSpec:
    """A simulated expert, and how long to play."""

    truth: Names  # the columns of true values, or for themes their file
    answers: int
    noise: float
    corrections: int
    runs: int
