"""Hold an interview in a terminal."""

import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from latentree.analysis.summary import aligned, shown
from latentree.cli.cards import Cards
from latentree.cli.dialogues import DIALOGUES, Dialogue
from latentree.errors import InputError, counted
from latentree.interview.engine import Interview

ANSWERING = "Enter: accept   s: skip"
COMMANDS = "u: undo   v: view   q: quit"
LONGEST_CELL = 600


def show(lines: Iterable[str]) -> None:
    print("\n".join(shown(line, 10_000).rstrip() for line in lines), flush=True)


def card_lines(cards: Cards, items: tuple[int, ...]) -> Iterator[str]:
    """Side by side where they fit, to be compared at a glance, or else one under another."""
    width = shutil.get_terminal_size().columns
    titles = [f"[{number}] {cards.title(item)}" for number, item in enumerate(items, 1)]
    cells = [[(n, shown(text, LONGEST_CELL)) for n, text in cards.cells(item)] for item in items]
    rows = [[name, *(own[row][1] for own in cells)] for row, name in enumerate(cards.shown)]
    table = list(aligned([["", *titles], *rows], "<" * (len(items) + 1)))
    if not cards.texts and cell_len(table[0]) <= width:
        yield from table
        return
    for title, own in zip(titles, cells, strict=True):
        text = "; ".join(
            text if [name] == cards.texts else f"{name}: {text}" for name, text in own if text
        )
        yield from textwrap.wrap(f"{title}  {text}", width, subsequent_indent="    ")


def overview(interview: Interview, task: str, cards: Cards) -> Iterator[str]:
    """The structure as it stands, and the answers that the rest contradict."""
    result = interview.result()
    yield f"{counted(len(interview.answers), 'answer')}, {interview.settled:.0%} settled."
    if task == "clustering":
        for label, own in enumerate(result.clusters.to_dict("records"), 1):
            name = "" if own["name"] == str(label) else f" {own['name']}"
            yield f"Cluster {label}{name}: {counted(own['size'], 'row')}. {'; '.join(own['marks'])}"
            for item in own["typical"][:3]:
                texts = [text for column, text in cards.cells(item) if column in cards.texts]
                yield f"    typical: {cards.title(item)}  {shown(' '.join(texts), 70)}"
    elif task in ("classification", "tagging"):
        sizes = (
            Counter(label for label in result.labels.tolist() if label is not None)
            if task == "classification"
            else Counter(dict(zip(result.tags, result.labels.sum(axis=0).tolist(), strict=True)))
        )
        yield from (f"{label}: {counted(size, 'row')}" for label, size in sizes.most_common())
    if task in DIALOGUES and (doubtful := interview.contradictions):
        yield f"The rest contradict {counted(len(doubtful), 'answer')}:"
        yield from (f"    {DIALOGUES[task].describe(told, cards)}" for told in doubtful)


def converse(interview: Interview, task: str, cards: Cards) -> None:
    """Until the person quits."""
    while True:
        dialogue = None
        if question := interview.ask():
            dialogue = DIALOGUES[task](question, interview.result())
            status = f"{counted(len(interview.answers), 'answer')} so far"
            show(["", f"--- {status}, {interview.settled:.0%} settled ---"])
            show(
                [
                    *card_lines(cards, question.items),
                    "",
                    *dialogue.prompt(),
                    f"{ANSWERING}   {COMMANDS}",
                ]
            )
        else:
            show(["", "Nothing is left to ask.", COMMANDS])
        while True:
            try:
                if not _act(input("> ").strip(), interview, dialogue, task, cards):
                    return
                break
            except InputError as error:
                show([str(error)])
            except UnicodeError:
                show(["That was not text in this terminal's encoding. Type it again."])
            except (EOFError, KeyboardInterrupt):
                print()
                return


def _act(
    text: str, interview: Interview, dialogue: Dialogue | None, task: str, cards: Cards
) -> bool:
    """Carry out one line. Returns False to quit. A leading slash forces a command."""
    command = "answer" if dialogue and dialogue.claims(text) else text.removeprefix("/").casefold()
    if command in ("q", "quit"):
        return False
    if command in ("u", "undo"):
        _undo(interview, task, cards)
    elif command in ("v", "view", "?", "help"):
        show(["", *overview(interview, task, cards)])
        if task == "clustering":
            show(["To name cluster 2, type: name 2 Your words"])
    elif task == "clustering" and (naming := re.fullmatch(r"(?i)name ([0-9]{1,6}) (.+)", text)):
        names = list(interview.result().clusters["name"])
        if not 1 <= int(naming[1]) <= len(names):
            raise InputError(f"There is no cluster {naming[1]}. Type v to see them.")
        if naming[2].strip() in names:
            raise InputError("A cluster has that name already. Choose another.")
        interview.name(int(naming[1]) - 1, naming[2])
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


def _undo(interview: Interview, task: str, cards: Cards) -> None:
    before = Counter(interview.answers)
    interview.undo()
    gone = list((before - Counter(interview.answers)).elements())
    what = counted(len(gone), "answer") if gone else "a skip or a name"
    show([f"Took back: {DIALOGUES[task].describe(gone[0], cards) if len(gone) == 1 else what}."])
