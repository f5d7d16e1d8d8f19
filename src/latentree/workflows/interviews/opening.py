"""Start an interview, or go on with one. Both jobs also give how many known answers were new."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from latentree.errors import InputError, count_noun, notify
from latentree.steering.engine import SharedInterview
from latentree.workflows.events import Listener
from latentree.workflows.inputs import check_destination
from latentree.workflows.interviews import columns
from latentree.workflows.interviews.cards import Cards, CardTable, digest_of
from latentree.workflows.interviews.known import read_known
from latentree.workflows.interviews.pictures import check_pictures
from latentree.workflows.interviews.session import Session
from latentree.workflows.interviews.settings import CardSpec, InterviewSpec
from latentree.workflows.interviews.tasks import select_task
from latentree.workflows.interviews.tasks.base import Task
from latentree.workflows.settings import SettingError, Source


def start(
    path: Path,
    spec: InterviewSpec,
    display: CardSpec,
    known: Source | None,
    listener: Listener,
    *,
    board: bool,
) -> tuple[Session, int]:
    """`board` says that the front end lets cards be moved about."""
    answers = read_known(known.path, known.encoding) if known else None
    task = select_task(spec)
    _check_display(task, display)
    check_destination(path, setting="file")
    table = CardTable(spec.source, display)
    missing = columns.missing_in(spec.source, table.frame)
    used, _ = columns.feature_columns(spec, table.frame, table.images)
    if answers is not None:
        spec = task.preview_known(spec, answers, table)
    structure = task.build(spec, table.frame, table.images, listener)
    cards, size = task.cards(table, structure, used), spec.snapshot_size
    if size is None and board:
        size = task.board_size(cards)
    interview = SharedInterview(
        structure, spec.run.seed, snapshot_size=size, selection=spec.selection
    )
    session = Session(path, interview, cards, missing)
    taken = 0 if answers is None else _tell_known(session, answers)
    session.save()  # only now, so that bad input leaves no file
    return session, taken


def resume(
    path: Path, task: str | None, source: Source | None, display: CardSpec, known: Source | None
) -> tuple[Session, int]:
    """`task` and `source`, if given, must be those that it began with."""
    answers = read_known(known.path, known.encoding) if known else None
    session = Session.open(path)
    if task not in (None, session.task.name):
        raise InputError(f"{path} is an interview about {session.task.name}.", code="other_file")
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
        table = CardTable(source, display)
        if len(table.frame) != structure.n_items:
            raise InputError(
                f"{source.path} has {count_noun(len(table.frame), 'row')}, and the interview has "
                f"{structure.n_items:,}. Give the table that it began with, or leave it out."
            )
        return session.task.cards(table, structure, cards.shown if cards.digest else [])
    if cards.image and display.image_folder:
        check_pictures(cards.frame[cards.image], display.image_folder)
        return replace(cards, folder=str(display.image_folder.absolute()))
    return cards


def _check_display(task: Task, display: CardSpec) -> None:
    if task.of_columns and (display.show or display.image):
        setting = "show" if display.show else "image"
        raise SettingError(f"{setting} is not for {task.name}, whose cards are columns, not rows.")
    if display.image_folder and not display.image:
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
