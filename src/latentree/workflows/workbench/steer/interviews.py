"""Start an interview in a project, note how far it has come, and take its result."""

import math
from dataclasses import replace
from typing import Any, Literal

import msgspec

from latentree.errors import InputError, collect_notices, count_noun
from latentree.runtime.threads import Progress
from latentree.steering.structures.stored_model import checked_model
from latentree.workflows.events import Listener
from latentree.workflows.interviews import jobs
from latentree.workflows.interviews.session import Session, Snapshot
from latentree.workflows.interviews.tasks import TASKS
from latentree.workflows.settings import CardSpec, InterviewSpec, RunSpec
from latentree.workflows.workbench.handover import shelf
from latentree.workflows.workbench.handover.orders import Names, RowsEnding
from latentree.workflows.workbench.handover.shelf import Which
from latentree.workflows.workbench.index import Handout, Index, Interview, Setup
from latentree.workflows.workbench.project import (
    Conflict,
    Project,
    add_draft,
    find_draft,
    free_name,
)
from latentree.workflows.workbench.steps import Name, Number, Steer

SEED = 0
TaskName = Literal[
    "themes", "segmentation", "clustering", "classification", "tagging", "hierarchy", "embedding"
]


class Start(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Themes and a segmentation start from a model, and the others from the table's `setup`."""

    task: TaskName
    draft: Number | None = None
    version: Number | None = None
    setup: Setup | None = None
    text: Name | None = None  # a column of free text
    text_alone: bool = False
    labels: Names = ()
    groups: Number | None = None


class Take(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    number: Number
    ending: RowsEnding | None = None  # of a download. By default the table's own


class Of(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    setup: Setup
    version: Number | None = None


def choices(project: Project, request: Of) -> dict[str, Any]:
    """The columns that may be read as free text, the wordiest first, and any bar to steering."""
    frame = project.frame(request.setup)
    words = {}
    for name, column in frame.head(500).select_dtypes(exclude="number").items():
        if texts := [str(own) for own in column.dropna().unique()]:
            words[name] = sum(len(own.split()) for own in texts)
    obstacle = None
    try:
        if request.version is not None:
            checked_model(project.model(request.version))
    except InputError as error:
        obstacle = error
    return {
        "obstacle": obstacle,
        "texts": sorted(words, key=lambda name: -words[name]),
        "ending": shelf.own_ending(project),
    }


def find_interview(index: Index, number: int, even_removed: bool = False) -> Interview:
    found = next((own for own in index.interviews if own.number == number), None)
    if found is None or (found.removed and not even_removed):
        raise Conflict("That interview has been removed.")
    return found


def start(project: Project, request: Start, listener: Listener) -> int:
    """The new interview's number."""
    spec, version, name = _spec(project, request)
    listener(Progress("Preparing the interview", math.inf))
    with shelf.new_file(project, "interviews", ".interview") as file, collect_notices() as notices:
        session, _ = jobs.start(project.path(file), spec, CardSpec(), None, listener, board=True)
        listener(Progress("Choosing the first question", math.inf))
        settled = session.snapshot().settled  # the file keeps the work, so the page opens quickly
        said = project.worded(notices)
        with project.change() as index:
            taken = (own.name for own in index.interviews if not own.removed)
            name = free_name(name, taken, "{} ({})")
            own = Interview(index.revision, file, spec.task, name, version, request.groups)
            own.settled, own.notices = float(settled), said
            index.interviews.append(own)
    return own.number


def _spec(project: Project, request: Start) -> tuple[InterviewSpec, int | None, str]:
    """With the version that is steered, if any, and a name for the interview."""
    index, name = project.index, request.task.capitalize()
    texts = (request.text,) if request.text else ()
    spec = InterviewSpec(
        request.task,
        project.source(index.setup),
        run=RunSpec(SEED),
        labels=tuple(filter(None, map(str.strip, request.labels))),
        clusters=request.groups,
        text=texts,
    )
    if TASKS[request.task].has_model:
        if request.draft is None or request.version is None:
            raise InputError(f"{name} starts from a model. Fit one first.")
        draft = find_draft(index, request.draft, request.version)
        version = index.versions[draft.version]
        source, model = project.source(version.setup), project.path(version.file)
        name = f"{name} of {draft.name[:200]}"
        return replace(spec, source=source, model=model), draft.version, name
    if request.setup not in (None, index.setup):
        raise Conflict
    if request.task == "tagging" and not spec.labels:
        raise InputError("Give at least one tag to start from.")
    coding = replace(project.coding(index.setup), columns=texts * request.text_alone)
    spec = replace(spec, source=replace(spec.source, weight_kind=None), coding=coding)
    return spec, None, f"{name} of {texts[0][:200]}" if texts else name


def open_session(project: Project, number: int) -> Session:
    return Session.open(project.path(find_interview(project.index, number).file))


def note_progress(project: Project, number: int, now: Snapshot) -> None:
    """The answers are in the interview's own file. This only keeps the list up to date."""
    progress, own = (now.questions, float(now.settled)), find_interview(project.index, number)
    if progress != (own.questions, own.settled):
        with project.change() as index:
            own = find_interview(index, number)
            own.questions, own.settled = progress


def take_model(project: Project, request: Which, listener: Listener) -> int:
    """The steered model joins the fit table, and stays as it is now. Returns its draft."""
    own = find_interview(project.index, request.number)
    if own.version is None:
        raise InputError(f"{own.name} gives a table of rows, and no model.")
    listener(Progress("Working out the steered model", math.inf))
    now = open_session(project, own.number).snapshot()
    step, setup = Steer(own.number, now.revision), project.version(own.version).setup
    for draft in (index := project.index).drafts:
        if index.versions[draft.version].step == step:
            return draft.number
    version = project.store(now.result.fitted_model, step, setup, own.version)
    with project.change() as index:
        find_interview(index, own.number)
        return add_draft(index, own.name, version).number


def take_table(project: Project, request: Take, listener: Listener) -> list[int]:
    """As `making.make`, for the interview's result."""
    own = find_interview(project.index, request.number)
    ending = request.ending or shelf.own_ending(project)
    listener(Progress("Writing the result", math.inf))
    with shelf.new_file(project, "downloads", ending) as file, collect_notices() as notices:
        session, rows = jobs.open_result(project.path(own.file), project.path(file), None)
        about = (
            f"The result for {count_noun(rows or 0, session.cards.noun)}, after "
            f"{count_noun(session.interview.questions, 'question')}"
        )
        name, said = shelf.file_name(project, own.name, "", ending), project.worded(notices)
        return [
            shelf.shelve(project, Handout(0, file, name, about, own.name, None, own.number, said))
        ]


def remove(project: Project, request: Which) -> bool:
    """Its file goes too, unless a script needs it to repeat a model."""
    with project.change() as index:
        own = find_interview(index, request.number)
        steered = (version.step for version in index.versions if isinstance(version.step, Steer))
        own.removed = any(step.interview == own.number for step in steered)
        if not own.removed:
            index.interviews.remove(own)
    if not own.removed:
        project.discard(own.file)
    return True
