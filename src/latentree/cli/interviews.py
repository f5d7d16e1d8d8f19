"""What steer does."""

import shlex
import socket
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from latentree.cli.console import say
from latentree.cli.dialogues import DIALOGUES
from latentree.cli.terminal import converse
from latentree.data.coding import Column, find_columns
from latentree.data.reading import parse_values, read_text
from latentree.errors import InputError, count_noun, notify, whole_number
from latentree.steering.engine import LARGEST_SNAPSHOT, Interview
from latentree.steering.features.text import Text
from latentree.workflows.inputs import Flag, Source, check_out, named
from latentree.workflows.interviews import tasks
from latentree.workflows.interviews.cards import MAX_SHOWN, Cards, digest_of
from latentree.workflows.interviews.known import known_answers, tags_in
from latentree.workflows.interviews.pictures import check_pictures
from latentree.workflows.interviews.steered import steered
from latentree.workflows.interviews.stored import OF_TREES, Stored

BOARD = 6  # cards in a clustering's question on the page, where a pair would leave none to move
FULL_BOARD, FULL_CARD = 4, 8  # cards, when they have more than this many lines


class Look(NamedTuple):
    """What the cards should show."""

    show: Flag
    image: str | None
    folder: Path | None


class Start(NamedTuple):
    source: Source | None
    task: tasks.Task
    tree: tasks.Tree
    asking: tasks.Asking
    look: Look
    on_page: bool


class Sheet:
    """A table as written and as read, and the columns that the flags pick for its cards."""

    def __init__(self, source: Source, look: Look) -> None:
        table = source.text()
        self.path, self.written = source.path, table.frame
        self.frame = parse_values(table, source.keep_na)
        self.names = list(self.frame.columns)
        self.chosen = named("--show", look.show, self.names)
        wanted = [] if look.image is None else [look.image]
        self.images = find_columns(wanted, self.names, "--image names")
        self.folder = str((look.folder or source.path.parent).absolute()) if wanted else None
        if wanted:
            check_pictures(self.written[self.images[0]], Path(self.folder or ""))

    def names_alone(self, task: str) -> Cards:
        if task == "themes":
            return Cards.of_columns([Column(name, ()) for name in self.names])
        image = next(iter(self.images), None)
        return Cards.of(self.path, self.written, self.frame, [], [], [], image)

    def cards(self, structure: Any, task: str, used: list[str]) -> Cards:
        if task == "themes":
            return Cards.of_columns(structure.columns, digest_of(self.path))
        blocks = getattr(getattr(structure, "features", None), "blocks", ())
        texts = [b.name for b in blocks if isinstance(b, Text) and b.name in self.names]
        features = [block.name for block in blocks]
        if task == "segmentation":  # any of them may come to matter
            wanted = [column.name for column in structure.fitted_model.columns]
            shown = features = find_columns(wanted, self.names, "The model needs the columns")
        else:
            shown = list(dict.fromkeys(texts + ([] if self.images else used or self.names)))
            shown = shown[:MAX_SHOWN]
        shown, image = self.chosen or shown, next(iter(self.images), None)
        table = self.path, self.written, self.frame
        cards = Cards.of(*table, texts, shown, features, image, bool(self.chosen))
        return replace(cards, folder=self.folder)


def _tell_known(table: pd.DataFrame, stored: Stored) -> None:
    """Tell the file's answers, less those that stand already, so that a command can be repeated."""
    interview, task, cards, _ = stored
    structure: Any = interview.structure
    # Tags met midway are left out: the file does not say that its rows lack those.
    labels = structure.tags if task == "tagging" else getattr(interview.result(), "classes", [])
    answers, names = known_answers(table, task, cards, list(labels))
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
        result = interview.result()
        interview.name(int((result.themes if task == "themes" else result.labels)[item]), name)
    say(f"Took {count_noun(seen.total(), 'new answer')} from --known.")


def _start(start: Start, source: Source, known: pd.DataFrame | None) -> Stored:
    _, task, tree, (seed, size, selection), look, on_page = start
    sheet = Sheet(source, look)
    codes = {name: own for name, own in tasks.codes_in(source, sheet.frame).items() if own}
    used, texts = tasks.used_columns(task, sheet.frame, sheet.images)
    if task.name in OF_TREES:
        # A search may be long, so whatever can be refused is refused first.
        whole_number(2 if size is None else size, "The snapshot size", 2, LARGEST_SNAPSHOT)
        if known is not None and tree.model is None:
            known_answers(known, task.name, sheet.names_alone(task.name), [])
        structure = steered(source, sheet.frame, task, tree, seed, sheet.images)[0]
    else:
        tags = tags_in(known) if known is not None and task.name == "tagging" else []
        frame = tasks.blanked(sheet.frame[used], codes)
        structure = tasks.structure_for(task, frame, texts, task.given_labels or tags)
    cards = sheet.cards(structure, task.name, used)
    if size is None and on_page and task.name == "clustering":
        size = FULL_BOARD if len(cards.shown) > FULL_CARD else BOARD
    interview = Interview(structure, seed, snapshot_size=size, selection=selection)
    return Stored(interview, task.name, cards, codes)


def _resume(start: Start, path: Path) -> Stored:
    stored, source = Stored.open(path), start.source
    if stored.task not in DIALOGUES or start.task.name not in ("", stored.task):
        raise InputError(f"{path} is an interview about {stored.task}. Choose another --file.")
    if source and not source.path.exists():
        notify(f"There is no {source.path}. The interview has its own copy of the rows.")
        source = None
    if (
        source
        and source.path.is_file()
        and stored.cards.digest not in (None, digest_of(source.path))
    ):
        raise InputError(
            f"{path} is about another table than {source.path}. Leave the table out to go on with "
            "the stored rows, or choose another --file."
        )
    cards = _cards_again(stored, source, start.look)
    if cards.frame.columns.empty:
        notify("The interview began in Python, so its cards are bare. Give its table to fill them.")
    say(f"Going on with {path}. It keeps the rows, labels and settings that it started with.")
    return stored._replace(cards=cards)


def _cards_again(stored: Stored, source: Source | None, look: Look) -> Cards:
    """The stored cards, unless the flags ask for others, or Python left the interview with none."""
    cards, structure = stored.cards, stored.interview.structure
    _check_look(stored.task, look._replace(image=look.image or cards.image))
    if source is None and (look.show or look.image):
        raise InputError("--show and --image need the table. Give it before --file.")
    if source and not cards.are_columns and (look.show or look.image or cards.frame.columns.empty):
        folder = look.folder or (Path(cards.folder) if cards.folder and not look.image else None)
        sheet = Sheet(source, Look(look.show, look.image or cards.image, folder))
        if len(sheet.frame) != structure.n_items:
            raise InputError(
                f"{source.path} has {count_noun(len(sheet.frame), 'row')}, and the interview has "
                f"{structure.n_items:,}. Give the table that it began with, or leave it out."
            )
        return sheet.cards(structure, stored.task, cards.shown if cards.digest else [])
    if cards.image and look.folder:
        check_pictures(cards.frame[cards.image], look.folder)
        return replace(cards, folder=str(look.folder.absolute()))
    return cards


def _check_look(task: str, look: Look) -> None:
    if task == "themes" and (look.show or look.image):
        raise InputError("The cards for themes are columns, not rows. Drop --show and --image.")
    if look.folder and not look.image:
        raise InputError("--image-folder needs --image, to name the column of pictures.")


def begin(
    start: Start, path: Path | None, known: Path | None, encoding: str
) -> tuple[Path, Stored]:
    """Open the interview's file, or make it."""
    source, task = start.source, start.task
    if path is None and source is not None:
        path = Path(f"{source.path.name.partition('.')[0]}.interview")
    if path is None or not (path.exists() or (source and task.name)):
        raise InputError("To start, give a table and --task. To go on, give an existing --file.")
    table = None if known is None else read_text(known, encoding).frame
    if resuming := path.exists():
        stored = _resume(start, path)
    else:
        assert source is not None
        task.check(source, start.tree)
        _check_look(task.name, start.look)
        check_out(path)
        stored = _start(start, source, table)
    if table is not None:
        _tell_known(table, stored)
    if not resuming:  # only now, so that bad input leaves no file
        stored.save(path)
    return path, stored


def hold(stored: Stored, path: Path, listener: socket.socket | None, browse: bool) -> None:
    """Ask on the page if there is a socket for it, or else in the terminal."""

    def announce(address: str) -> None:
        say("Answer at this address, which is for you alone. Ctrl-C ends it, and loses nothing.")
        print(address, flush=True)

    if listener is None:
        converse(stored)
    else:
        from latentree.web.server import serve

        serve(stored, path, listener, announce, browse)
    held = count_noun(len(stored.interview.answers), "answer")
    out = "steered.json" if stored.task in OF_TREES else "rows.csv"
    command = shlex.join(["latentree", "result", str(path), "--out", out])
    say(f"{path} holds {held}. For the outcome: {command}")
