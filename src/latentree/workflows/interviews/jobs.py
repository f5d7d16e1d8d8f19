"""Start an interview, go on with one, write its outcome, or simulate one."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentree.data.codebook.drafting import find_identifiers
from latentree.data.names import match_columns
from latentree.data.table import Table
from latentree.data.writing import check_ending, write_table
from latentree.errors import InputError, check_seed, count_noun, notify, quote_list, whole_number
from latentree.model.exchange import open_model
from latentree.model.model import Model
from latentree.model.storage import save_model
from latentree.report.curves import Curves
from latentree.runtime.compiling.building import compile_ahead
from latentree.runtime.interrupts import raise_if_interrupted
from latentree.runtime.threads import Progress
from latentree.steering.engine import MAX_ANSWERS, Interview, SharedInterview
from latentree.steering.features.matrix import Features
from latentree.steering.features.pictures import Picture
from latentree.workflows.events import Listener
from latentree.workflows.inputs import (
    check_destination,
    find_named,
    hints,
)
from latentree.workflows.interviews import columns
from latentree.workflows.interviews.cards import Cards, CardTable, digest_of
from latentree.workflows.interviews.known import read_known
from latentree.workflows.interviews.pictures import (
    check_pictures,
    folder_with,
    is_listing,
    read_rows,
    with_paths,
    with_subfolders,
)
from latentree.workflows.interviews.session import Session
from latentree.workflows.interviews.simulation import Expert, learning_curve
from latentree.workflows.interviews.tasks import select_task
from latentree.workflows.interviews.tasks.base import Task, number_rows
from latentree.workflows.settings import (
    CardSpec,
    Coding,
    InterviewSpec,
    Names,
    SettingError,
    SimulationSpec,
    Source,
)

CURVE_POINTS = 10  # on a learning curve, after its start


def start(
    path: Path,
    spec: InterviewSpec,
    display: CardSpec,
    known: Source | None,
    listener: Listener,
    *,
    board: bool,
) -> tuple[Session, int]:
    """A new interview, and the number of known answers that it took.

    `board` says that the front end lets cards be moved about.
    """
    answers = read_known(known.path, known.encoding) if known else None
    task = select_task(spec)
    _check_display(task, display, spec.source)
    check_destination(path, setting="file")
    compile_ahead(f"latentree.steering.structures.{task.name}", spec.run.threads)
    table = CardTable(spec.source, display, spec.coding, _given_model(spec))
    if answers is not None:
        spec = task.preview_known(spec, answers, table)
    spec = replace(spec, image=table.image, image_folder=table.folder)
    structure = task.build(spec, table.frame, table.images, listener)
    cards, size = task.cards(table, structure), spec.snapshot_size
    if size is None and board:
        size = task.board_size(cards)
    interview = SharedInterview(
        structure, spec.run.seed, snapshot_size=size, selection=spec.selection
    )
    session = Session(path, interview, cards)
    taken = 0 if answers is None else _tell_known(session, answers)
    session.save()  # only now, so that bad input leaves no file
    return session, taken


def steered_model(path: Path) -> Model:
    """The tree of a stored interview, as its answers have left it."""
    session = Session.open(path)
    if not session.task.has_model:
        raise InputError(
            f"{path} is an interview about {session.task.name}, which gives rows and no tree.",
            code="no_steered_tree",
        )
    model: Model = session.interview.result().fitted_model
    return model


def _given_model(spec: InterviewSpec) -> Model | None:
    return open_model(spec.model) if spec.model else None


def resume(
    path: Path,
    task: str | None,
    source: Source | None,
    display: CardSpec,
    known: Source | None,
    ignore: Names = (),
    snapshot_size: int | None = None,
) -> tuple[Session, int]:
    """As `start`, from a file. `task` and `source`, if given, must be those that it began with."""
    answers = read_known(known.path, known.encoding) if known else None
    session = Session.open(path)
    if task not in (None, session.task.name):
        raise InputError(f"{path} is an interview about {session.task.name}.", code="other_file")
    for own in ignore:
        for name in [own] if isinstance(own, str) else [own.name, *own.parts]:
            with suppress(SettingError):
                held = find_named("ignore", (name,), list(session.cards.frame.columns))
                raise InputError(f"{path} holds {quote_list(held)} already.", code="other_file")
    if source and not source.path.exists():
        message = f"There is no {source.path}. The interview has its own copy of the rows."
        notify(message, code="table_absent")
        source = None
    digest = source and digest_of(source.path)
    if source and digest and session.cards.digest not in (None, digest):
        raise InputError(
            f"{path} is about another table than {source.path}. Leave the table out to go on with "
            "the stored rows.",
            code="other_file",
        )
    session.cards = _revised_cards(session, source, display)
    if session.cards.frame.columns.empty:
        message = (
            "The interview began in Python, so its cards are bare. Give its table to fill them."
        )
        notify(message, code="bare_cards")
    if snapshot_size is not None:
        session.interview.resize(snapshot_size)
    return session, 0 if answers is None else _tell_known(session, answers)


def _revised_cards(session: Session, source: Source | None, display: CardSpec) -> Cards:
    """The stored cards, unless others are asked for, or Python left the interview with none."""
    cards, structure = session.cards, session.interview.structure
    _check_display(session.task, replace(display, image=display.image or cards.image))
    if source is None and (display.show or display.image):
        raise SettingError(f"{'show' if display.show else 'image'} needs the table. Give that too.")
    if (
        source
        and not cards.are_columns
        and (display.show or display.image or cards.frame.columns.empty)
    ):
        stored = Path(cards.folder) if cards.folder and not display.image else None
        display = CardSpec(
            display.show, display.image or cards.image, display.image_folder or stored
        )
        table = CardTable(source, display, Coding())
        table.hide(cards.ignores)
        if len(table.frame) != structure.n_items:
            raise InputError(
                f"{source.path} has {count_noun(len(table.frame), 'row')}, and the interview has "
                f"{structure.n_items:,}. Give the table that it began with, or leave it out."
            )
        return session.task.cards(table, structure)
    if cards.image and display.image_folder:
        check_pictures(cards.frame[cards.image], display.image_folder)
        return replace(cards, folder=str(display.image_folder.absolute()))
    return cards


def _check_display(task: Task, display: CardSpec, source: Source | None = None) -> None:
    if source and task.has_model and is_listing(source, display):
        raise InputError(
            f"The task {task.name} needs a table of columns, and {source.path} has only pictures. "
            "To put them in groups, use clustering."
        )
    if task.of_columns and (display.show or display.image):
        setting = "show" if display.show else "image"
        raise SettingError(f"{setting} is not for {task.name}, whose cards are columns, not rows.")
    if display.image_folder and not (display.image or (source and is_listing(source, display))):
        raise SettingError("image_folder needs a column of pictures.", code="no_image_column")


def _tell_known(session: Session, table: pd.DataFrame) -> int:
    """Tell the file's answers, less those that stand already, so that a job can be repeated."""
    interview, task = session.interview, session.task
    answers, names = task.known_answers(table, session.cards, interview)
    latest, final = dict(interview.answers), dict(answers)
    rounds: list[dict[Any, Any]] = []  # one tell holds one answer for each atom
    seen: Counter[Any] = Counter()
    for atom, answer in dict.fromkeys(answers):
        if latest.get(atom) != final[atom]:
            rounds += [{}] * (seen[atom] == len(rounds))
            rounds[seen[atom]][atom] = answer
            seen[atom] += 1
    for told in rounds:
        interview.tell(told)
    for item, name in names.items() if rounds else ():
        interview.name(task.group_label(interview.result(), item), name)
    return seen.total()


def open_result(path: Path, out: Path | None, new: Source | None) -> tuple[Session, int | None]:
    """The stored interview, and the number of rows written to `out`, if any were."""
    check_destination(out, path, new.path if new else None)
    session = Session.open(path)
    if not session.interview.answers:
        message = "The interview has no answers yet, so this is only the machine's first guess."
        notify(message, code="no_answers")
    if out is None:
        return session, None
    if session.cards.digest is not None and session.cards.digest == digest_of(out):
        raise InputError(f"{out} is the table that the interview is about. Choose another name.")
    if (ending := out.suffix.lower()) != ".json":
        check_ending(out)
    if ending == ".json" and (new or not session.task.has_model):
        subject = "Applying it" if new else session.task.name.capitalize()
        raise InputError(f"{subject} gives rows, not a model. End the file's name in .csv.")
    result = session.interview.result()
    return session, _apply(session, result, new, out) if new else write_result(session, result, out)


def write_result(session: Session, result: Any, out: Path) -> int | None:
    """As a model if `out` ends in .json, or else as rows, whose number is given."""
    if out.suffix.lower() == ".json":
        save_model(result.fitted_model, out)
        return None
    parts = list(session.task.table(session.cards, result))
    return write_table(out, parts, session.path)


def _apply(session: Session, result: Any, new: Source, out: Path) -> int:
    cards, structure = session.cards, session.interview.structure
    features, model = (getattr(structure, name, None) for name in ("features", "fitted_model"))
    pictures = [own.name for own in getattr(features, "blocks", ()) if isinstance(own, Picture)]
    folders = [None, *map(Path, filter(None, [cards.folder]))]
    displays = (CardSpec((), name, folder) for name in pictures[:1] for folder in folders)
    display = next((own for own in displays if is_listing(new, own)), CardSpec())
    told = hints(new, model or getattr(features, "codebook", Coding()))
    written, frame, _, folder = read_rows(new, display, told)
    frame = columns.blank(columns.blank(frame, session.missing), columns.missing_in(new, frame))
    unignored = [name for name in frame.columns if not cards.ignores(name)]
    naming = {*cards.identifiers, *cards.texts, *find_identifiers(Table.of(frame), unignored)}
    for name in match_columns(pictures, list(frame.columns)).values():
        frame[name], naming = written[name], naming | {name}
        frame = with_paths(
            frame, name, folder_with(written[name], [folder, *filter(None, folders)])
        )
    outcome = session.task.apply(result, frame)
    if isinstance(features, Features) and (blank := features.are_blank(frame)).any():
        outcome = outcome.astype(object).mask(pd.Series(blank, outcome.index), axis=0)
    given = written[[name for name in frame if name in naming]]
    return write_table(out, number_rows(given, outcome), new.path)


def simulate(spec: InterviewSpec, play: SimulationSpec, listener: Listener) -> Curves:
    """Play a simulated expert, with chosen questions and with random ones."""
    task, source = select_task(spec), spec.source
    with SettingError.wrapping():
        whole_number(play.answers, "answers", 1, MAX_ANSWERS // 10)
        whole_number(play.corrections, "corrections", 1, MAX_ANSWERS)
        whole_number(play.runs, "runs", 1, 100)
    if not 0 <= play.noise <= 0.5:
        raise SettingError(f"noise is the share of wrong answers, from 0 to 0.5, not {play.noise}.")
    seeds = range(check_seed(spec.run.seed), spec.run.seed + play.runs)
    _check_display(task, display := CardSpec((), spec.image, spec.image_folder), source)
    _, frame, image, folder = read_rows(
        source, display, hints(source, _given_model(spec) or spec.coding)
    )
    if image:
        check_pictures(frame[image], folder)
        if source.path.is_dir():
            frame = with_subfolders(frame, image)
            spec = replace(spec, coding=replace(spec.coding, columns=(image,)))
    spec = replace(spec, image=image, image_folder=folder)
    structure, truth = task.problem(spec, frame, play.truth, listener)
    raise_if_interrupted()
    if structure.n_items < structure.arity:
        raise InputError(f"The table needs at least {structure.arity} rows to ask anything about.")
    expert, runs = Expert(truth, play.noise, play.corrections), []
    points = np.unique(np.linspace(0, play.answers, CURVE_POINTS + 1).round()).astype(int).tolist()
    for run, (rule, seed) in enumerate(product((spec.selection, "random"), seeds), 1):
        listener(Progress(f"Simulating run {run} of {2 * play.runs}", np.inf))
        interview = Interview(structure, seed, snapshot_size=spec.snapshot_size, selection=rule)
        runs.append(learning_curve(interview, expert, points, seed))
        if np.isnan(runs[-1][0]):
            raise SettingError("truth has values that are all alike, so they answer nothing.")
    return Curves(truth.measure, points, *np.array(runs).reshape(2, play.runs, -1))
