"""How each kind of question is put in a terminal, and how a typed reply is read.

Items are numbered from 1 within the question. A reply that cannot be read raises `InputError`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from latentree.data.cells import fold_answer, label_of
from latentree.errors import InputError, quote_list
from latentree.steering.engine import Question
from latentree.steering.protocol import Atom
from latentree.workflows.interviews import questions as snapshots

Reply = dict[Atom, Any]


class Dialogue(ABC):
    def __init__(self, question: Question, result: Any) -> None:
        self.question, self.result = question, result
        self.items, self.proposal = question.items, question.proposal
        self.number = {item: place for place, item in enumerate(self.items, 1)}

    @abstractmethod
    def prompt(self) -> list[str]:
        """The question, the machine's answer, and how to correct it."""

    @abstractmethod
    def read(self, text: str) -> Reply:
        """Only what the person asserted."""

    def claims(self, text: str) -> bool:
        """Whether the text is an answer here, even if it looks like a command."""
        return False

    def item(self, number: str) -> Any:
        if not re.fullmatch("[0-9]{1,3}", number) or not 1 <= int(number) <= len(self.items):
            raise InputError(f"Type a number from 1 to {len(self.items)}, not {number!r}.")
        return self.items[int(number) - 1]

    def addressed(self, text: str) -> tuple[int, str]:
        """Split "2: cat" into an item and the rest. A lone item needs no number."""
        if len(self.items) == 1:
            return self.items[0], text
        number, colon, rest = text.partition(":")
        if not colon:
            raise InputError("Start with the item's number and a colon, as in 2: ...")
        if re.search(r"[,;\s][0-9]+\s*:", rest):
            raise InputError("Correct one item at a time.")
        return self.item(number.strip()), rest.strip()

    def different(self, *numbers: str) -> Atom:
        items = tuple(map(self.item, numbers))
        if len(set(items)) < len(items):
            raise InputError("Name each item only once.")
        return items


def _matching(text: str, labels: Sequence[Any]) -> list[Any]:
    """The label that the text spells, or else those that it begins."""
    spelled = {label: fold_answer(label_of(label)) for label in labels}
    wanted = fold_answer(label_of(text))
    exact = [label for label in labels if str(label) == text]
    same = exact or [label for label in labels if spelled[label] == wanted]
    return same or [label for label in labels if wanted and spelled[label].startswith(wanted)]


class Clusters(Dialogue):
    noun = "cluster"

    def prompt(self) -> list[str]:
        if len(self.items) == 2:
            guess = "yes" if all(self.proposal.values()) else "no"
            return [f"Do these belong in one {self.noun}? My guess: {guess}.", "y: yes   n: no"]
        groups = [[str(self.number[i]) for i in own] for own in snapshots.groups(self.question)]
        shown = "  ".join("{" + ", ".join(group) + "}" for group in groups)
        return [f"My {self.noun}s: {shown}", "1=2: these belong together   1/2: these do not"]

    def claims(self, text: str) -> bool:
        return len(self.items) == 2 and text.casefold() in ("y", "yes", "n", "no")

    def read(self, text: str) -> Reply:
        if self.claims(text):
            return dict.fromkeys(self.proposal, text[0] in "yY")
        pattern = r"([0-9]+)\s*([=/])\s*([0-9]+)"
        if re.sub(pattern, "", text).strip(" ,") or not re.search(pattern, text):
            raise InputError(
                "Type y or n." if len(self.items) == 2 else "Type pairs, as in 1=2 3/4."
            )
        return {self.different(a, b): sign == "=" for a, sign, b in re.findall(pattern, text)}


class Themes(Clusters):
    noun = "theme"


class Segments(Clusters):
    noun = "segment"


class Classes(Dialogue):
    def prompt(self) -> list[str]:
        lead = "" if len(self.items) == 1 else "2: "
        if not len(self.result.classes):
            return ["Which class?", f"{lead}+name: a new class"]
        guesses = [
            f"{self.number[i]}: {label}" if lead else str(label)
            for (i,), label in self.proposal.items()
        ]
        return [
            f"Which class? My guess: {', '.join(guesses)}.",
            f"Classes: {quote_list(self.result.classes, 20)}",
            f"{lead}name, or its start: that class   {lead}+name: a new class",
        ]

    def claims(self, text: str) -> bool:
        if len(self.items) > 1:
            return False
        found = _matching(text, list(self.result.classes))
        if (
            found
            and text.casefold() in ("s", "u", "v", "q")
            and fold_answer(str(found[0])) != fold_answer(text)
        ):
            raise InputError(
                f"Type more of {found[0]!r} for that class, or /{text} for the command."
            )
        return bool(found)

    def read(self, text: str) -> Reply:
        item, name = self.addressed(text)
        found = _matching(name, list(self.result.classes))
        if not found and name.startswith("+"):
            return {(item,): snapshots.spelled(name[1:], self.result.classes)}
        if len(found) != 1:
            hint = f"It could be {quote_list(found)}." if found else f"To add it, type +{name}."
            raise InputError(f"{name!r} is not a class. {hint}")
        return {(item,): found[0]}


class Tags(Dialogue):
    def prompt(self) -> list[str]:
        lead, lines = "" if len(self.items) == 1 else "2: ", []
        for item, number in self.number.items():
            own = [str(tag) for (i, tag), has in self.proposal.items() if i == item and has]
            lines.append(f"My tags{f' for {number}' if lead else ''}: {', '.join(own) or 'none'}.")
        return [
            *lines,
            f"Tags: {quote_list(self.result.tags, 20)}",
            f"{lead}+a, -b: add a (new or not), remove b   {lead}= a, b: exactly these",
        ]

    def read(self, text: str) -> Reply:
        item, text = self.addressed(text)
        if text.startswith("="):
            own = [self._tag(name) for name in re.split("[,;|]", text[1:]) if name.strip()]
            return {(item, tag): tag in own for tag in (*self.result.tags, *own)}
        parts = [part.strip() for part in re.split(r"[,;|]|\s(?=[+-])|(?<=\w)(?=\+\w)", text)]
        if not any(parts) or any(part[0] not in "+-" for part in parts if part):
            raise InputError("Start each tag with + or -, or the whole list with =.")
        return {(item, self._tag(part.removeprefix("-"))): part[0] == "+" for part in parts if part}

    def _tag(self, text: str) -> Any:
        """Only a plus makes a new tag, so that a slip of the finger does not."""
        text = text.strip()
        name = label_of(text.removeprefix("+"))
        tag = snapshots.spelled(name, self.result.tags)
        if tag not in self.result.tags and not (name and text.startswith("+")):
            raise InputError(
                f"{name!r} is not a tag. Put commas between tags, and + before a new one."
            )
        return tag


class OddOneOut(Dialogue):
    def prompt(self) -> list[str]:
        if len(self.items) == 3:
            guess = self.number[next(iter(self.proposal.values()))]
            return [f"Which is the odd one out? My guess: {guess}.", "1, 2 or 3"]
        return [
            f"My tree: {self._written(snapshots.nested(self.question))}",
            "1 2 3: of these three, the last is odd",
        ]

    def _written(self, branch: Any) -> str:
        if isinstance(branch, list):
            return f"({' '.join(map(self._written, branch))})"
        return str(self.number[branch])

    def read(self, text: str) -> Reply:
        items = self.different(*text.replace(",", " ").split())
        if len(self.items) == 3 and len(items) == 1:
            return dict.fromkeys(self.proposal, items[0])
        if len(items) != 3:
            raise InputError("Type three numbers, with the odd one out last.")
        return {items: items[2]}


class Nearer(Dialogue):
    def prompt(self) -> list[str]:
        pairs = snapshots.ranked(self.question)
        if self._is_quadruplet():
            guess = self.number[pairs[0][1]]
            return [
                f"Which pair is closer? My guess: {guess - 1} and {guess}.",
                "1: 1 and 2   3: 3 and 4",
            ]
        order = [str(self.number[other]) for _, other in pairs]
        if len(self.items) == 3:
            return [f"Which is nearer to 1? My guess: {order[0]}.", "2 or 3"]
        return [f"From nearest to 1 to farthest: {', '.join(order)}.", "3 2: 3 is nearer than 2"]

    def _is_quadruplet(self) -> bool:
        return len(self.items) == 4 and len(self.proposal) == 1

    def read(self, text: str) -> Reply:
        items, anchor = self.different(*text.replace(",", " ").split()), self.items[0]
        if (
            len(self.proposal) == 1
            and len(items) == 1
            and (self._is_quadruplet() or items[0] != anchor)
        ):
            return {atom: items[0] in atom[:2] for atom in self.proposal}
        if len(items) != 2 or anchor in items or self._is_quadruplet():
            raise InputError(f"Type as shown: {self.prompt()[-1]}")
        return {(anchor, items[0], anchor, items[1]): True}


DIALOGUES: dict[str, type[Dialogue]] = {
    "clustering": Clusters,
    "classification": Classes,
    "tagging": Tags,
    "hierarchy": OddOneOut,
    "embedding": Nearer,
    "themes": Themes,
    "segmentation": Segments,
}
