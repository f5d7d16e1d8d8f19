"""A snapshot of a session, as the JSON that the page draws."""

from typing import Any

from latentree.report.look import percent
from latentree.steering.engine import Question
from latentree.text import shortened
from latentree.workflows.interviews.cards import Cards
from latentree.workflows.interviews.figures import Figure
from latentree.workflows.interviews.session import Session, Snapshot

MAX_QUESTION, MAX_CELL, MAX_TEXT = 93, 300, 5_000  # characters
MAX_PICTURES = 5  # of a group's typical rows
MAX_LISTED = 100  # of the latest answers, and as many again of older, doubtful ones


def _label(cards: Cards, name: str) -> str:
    """A column's question, if it has one. Those of one battery differ only at the end."""
    question = cards.questions.get(name)
    return shortened(question, MAX_QUESTION, tail=2 / 3) if question else name


def _card(cards: Cards, item: Any) -> dict[str, Any]:
    cells = cards.cells(item)
    return {
        "item": item,
        "title": shortened(cards.title(item), MAX_CELL),
        "picture": cards.image is not None,
        "texts": [shortened(text, MAX_TEXT) for n, text in cells if text and n in cards.texts],
        "cells": [
            (_label(cards, name), shortened(text, MAX_CELL), name)
            for name, text in cells
            if name not in cards.texts
        ],
    }


def _question(session: Session, question: Question, result: Any) -> dict[str, Any]:
    kind, cards = session.task.kind, session.task.cards_for(session.cards, result, question.items)
    return {
        "kind": kind.name,
        "cards": [_card(cards, item) for item in question.items],
        "proposal": list(question.proposal.items()),
    } | kind.layout(question, result)


def state_view(session: Session, now: Snapshot) -> dict[str, Any]:
    return {
        "revision": now.revision,
        "file": session.path.name,
        "task": session.task.name,
        "noun": session.task.noun,
        "item": session.cards.noun,
        "figure": session.task.figure_kind,
        "question": now.question and _question(session, now.question, now.result),
        "answers": len(now.answers),
        "settled": [now.settled, percent(now.settled)],
        "last": now.last and session.describe_entry(now.last),
    }


def overview(session: Session, now: Snapshot, figure: Figure) -> dict[str, Any]:
    task, told = session.task, now.answers
    pictures = MAX_PICTURES * (session.cards.image is not None)
    ours = now.result.answers([atom for atom, _ in told]) if told else []
    doubtful = {n for n, (own, our) in enumerate(zip(told, ours, strict=True)) if own.answer != our}
    listed = {*range(len(told))[-MAX_LISTED:], *sorted(doubtful)[-MAX_LISTED:]}
    return {
        "revision": now.revision,
        "items": session.interview.structure.n_items,
        "figure": figure(now.result, now.question.items if now.question else ()),
        "groups": [
            g._asdict() | {"typical": g.typical[:pictures]} for g in task.groups(now.result)
        ],
        "remark": task.remark(now.result),
        "has_model": task.has_model,
        "answers": [
            (n + 1, shortened(session.describe(told[n]), MAX_CELL), n in doubtful)
            for n in sorted(listed, reverse=True)
        ],
        "told": len(told),
        "doubtful": len(doubtful),
    }
