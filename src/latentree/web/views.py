"""A question as the page shows it."""

from typing import Any

from latentree.steering.engine import Question
from latentree.workflows.interviews import questions as snapshots
from latentree.workflows.interviews.cards import Cards, shortened
from latentree.workflows.interviews.stored import GROUPS, Stored

LONGEST_CELL, LONGEST_TEXT = 300, 5_000
OPENING, ENDING = 30, 60  # characters kept of a long question


def _label(cards: Cards, name: str) -> str:
    """A column's question, if it has one. Those of one battery differ only at the end."""
    text = cards.questions.get(name, name)
    if name not in cards.questions or len(text) <= OPENING + ENDING + 3:
        return text
    return f"{text[:OPENING].rstrip()} … {text[-ENDING:].lstrip()}"


def _card(cards: Cards, item: Any) -> dict[str, Any]:
    cells = cards.cells(item)
    return {
        "item": item,
        "title": shortened(cards.title(item), LONGEST_CELL),
        "picture": cards.image is not None,
        "texts": [shortened(text, LONGEST_TEXT) for n, text in cells if text and n in cards.texts],
        "cells": [
            (_label(cards, name), shortened(text, LONGEST_CELL), name)
            for name, text in cells
            if name not in cards.texts
        ],
    }


def question_view(stored: Stored, question: Question) -> dict[str, Any]:
    cards, task = stored.cards_for(question.items), stored.task
    proposal: list[Any] = list(question.proposal.items())
    view: dict[str, Any] = {"cards": [_card(cards, item) for item in question.items]}
    if task in GROUPS:
        view["groups"] = snapshots.groups(question)
    elif task == "classification":
        view["labels"] = list(map(str, stored.interview.result().classes))
        proposal = [(atom, str(label)) for atom, label in proposal if label is not None]
    elif task == "tagging":
        view["labels"] = list(map(str, stored.interview.result().tags))
        proposal = [((item, str(tag)), has) for (item, tag), has in proposal]
    elif task == "hierarchy":
        view["tree"] = snapshots.nested(question)
    else:
        view |= {"pairs": snapshots.compared(question), "ranked": snapshots.ranked(question)}
    return view | {"proposal": proposal}
