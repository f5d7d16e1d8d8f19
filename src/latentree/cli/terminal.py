"""Hold an interview in a terminal."""

import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from latentree.analysis.summary import align_columns, printable_text
from latentree.cli.dialogues import DIALOGUES, Dialogue
from latentree.errors import InputError, count_noun
from latentree.report.look import percent
from latentree.steering.journal import RevisionConflict
from latentree.steering.protocol import Items
from latentree.workflows.interviews.cards import Cards
from latentree.workflows.interviews.stored import GROUPS, Stored

ANSWERING = "Enter: accept   s: skip"
COMMANDS = "u: undo   v: view   q: quit"
LONGEST_CELL = 600


def show(lines: Iterable[str]) -> None:
    print("\n".join(printable_text(line, 10_000).rstrip() for line in lines), flush=True)


def card_lines(cards: Cards, items: Items) -> Iterator[str]:
    """Side by side where they fit, to be compared at a glance, or else one under another."""
    width = shutil.get_terminal_size().columns
    titles = [f"[{number}] {cards.title(item)}" for number, item in enumerate(items, 1)]
    cells = [
        [(n, printable_text(text, LONGEST_CELL)) for n, text in cards.cells(item)] for item in items
    ]
    rows = [[name, *(own[row][1] for own in cells)] for row, name in enumerate(cards.shown)]
    table = list(align_columns([["", *titles], *rows], "<" * (len(items) + 1)))
    if not cards.texts and cell_len(table[0]) <= width:
        yield from table
        return
    for title, own in zip(titles, cells, strict=True):
        text = "; ".join(
            text if [name] == cards.texts else f"{name}: {text}" for name, text in own if text
        )
        yield from textwrap.wrap(f"{title}  {text}", width, subsequent_indent="    ")


def overview(stored: Stored) -> Iterator[str]:
    """The structure as it stands, and the answers that the rest contradict."""
    interview, task, cards, _ = stored
    result = interview.result()
    yield f"{count_noun(len(interview.answers), 'answer')}, {percent(interview.settled)} settled."
    groups = stored.groups(result)
    if task in GROUPS:
        for number, group in enumerate(groups, 1):
            title = f"{GROUPS[task].capitalize()} {number} {group.name}".rstrip()
            size = count_noun(group.size, "column" if cards.are_columns else "row")
            yield f"{title}: {size}. {'; '.join(group.marks)}"
            for item in group.typical[:3]:
                yield f"    typical: {cards.title(item)}  {printable_text(cards.text(item), 70)}"
    else:
        for group in sorted(groups, key=lambda group: -group.size):
            yield f"{group.name}: {count_noun(group.size, 'row')}"
    if remark := stored.remark(result):
        yield remark
    if task in DIALOGUES and (doubtful := interview.contradictions):
        yield f"The rest contradict {count_noun(len(doubtful), 'answer')}:"
        yield from (f"    {stored.describe(told)}" for told in doubtful)


def converse(stored: Stored) -> None:
    """Until the person quits."""
    interview = stored.interview
    while True:
        question, revision = interview.ask(), interview._revision
        dialogue = None
        if question:
            dialogue = DIALOGUES[stored.task](question, interview.result())
            status = f"{count_noun(len(interview.answers), 'answer')} so far"
            show(["", f"--- {status}, {percent(interview.settled)} settled ---"])
            show(card_lines(stored.cards_for(question.items), question.items))
            show(["", *dialogue.prompt(), f"{ANSWERING}   {COMMANDS}"])
        else:
            show(["", "Nothing is left to ask.", COMMANDS])
        if not _listen(stored, dialogue, revision):
            return


def _listen(stored: Stored, dialogue: Dialogue | None, revision: int) -> bool:
    """Read lines until one can be carried out. Returns False to quit."""
    while True:
        try:
            text = input("> ").strip()
            # A leading slash forces a command.
            command = "answer" if dialogue and dialogue.claims(text) else text.removeprefix("/")
            if command.casefold() in ("q", "quit"):
                return False
            with stored.interview._at(revision):
                return _act(text, command.casefold(), stored, dialogue)
        except RevisionConflict as error:
            show([str(error)])
            return True
        except InputError as error:
            show([str(error)])
        except UnicodeError:
            show(["That was not text in this terminal's encoding. Type it again."])
        except (EOFError, KeyboardInterrupt):
            print()
            return False


def _act(text: str, command: str, stored: Stored, dialogue: Dialogue | None) -> bool:
    interview, noun = stored.interview, GROUPS.get(stored.task)
    if command in ("u", "undo"):
        _undo(stored)
    elif command in ("v", "view", "?", "help"):
        show(["", *overview(stored)])
        if noun:
            show([f"To name {noun} 2, type: name 2 Your words"])
    elif noun and (naming := re.fullmatch(r"(?i)name ([0-9]{1,6}) (.+)", text)):
        stored.name(int(naming[1]), naming[2])
    elif dialogue is None:
        return bool(text)
    elif command in ("s", "skip"):
        interview.skip()
    elif command in ("", "y", "yes"):
        if None in dialogue.proposal.values():
            raise InputError("There is no guess to accept yet. Type +name to add a class.")
        interview.tell(dialogue.proposal)
    else:
        interview.tell(dialogue.read(text))
    return True


def _undo(stored: Stored) -> None:
    before = Counter(stored.interview.answers)
    stored.interview.undo()
    gone = list((before - Counter(stored.interview.answers)).elements())
    what = count_noun(len(gone), "answer") if gone else "a skip or a name"
    show([f"Took back: {stored.describe(gone[0]) if len(gone) == 1 else what}."])
