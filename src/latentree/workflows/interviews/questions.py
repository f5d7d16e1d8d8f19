"""A question's proposal in the shape that a person sees, and typed labels as answers."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from latentree.data.cells import fold_answer, label_of
from latentree.steering.engine import Question
from latentree.steering.protocol import Items


def groups(question: Question) -> list[list[Any]]:
    """The items, divided as the proposal has them."""
    together = {frozenset(atom) for atom, same in question.proposal.items() if same}
    found: list[list[Any]] = []
    for item in question.items:
        if own := next((group for group in found if {group[0], item} in together), None):
            own.append(item)
        else:
            found.append([item])
    return found


def nested(question: Question) -> Any:
    """The proposed tree of the items, as lists of two."""

    def branch(items: list[int]) -> Any:
        if len(items) < 3:
            return items if len(items) == 2 else items[0]
        # Two items are on one side of the top split if some third is the odd one among them.
        pairs = [{*atom} - {odd} for atom, odd in question.proposal.items() if {*atom} <= {*items}]
        side = [item for item in items if item == items[0] or {items[0], item} in pairs]
        side = items[:1] if len(side) == len(items) else side
        return [branch(side), branch([item for item in items if item not in side])]

    return branch(list(question.items))


def compared(question: Question) -> list[Items]:
    """The pairs whose distances an embedding's question compares."""
    return list(dict.fromkeys(pair for a in question.proposal for pair in (a[:2], a[2:])))


def ranked(question: Question) -> list[Items]:
    """Those pairs, from the nearest to the farthest."""
    wins = Counter(atom[:2] if nearer else atom[2:] for atom, nearer in question.proposal.items())
    return sorted(compared(question), key=lambda pair: -wins[pair])


def spelled(text: str, labels: Sequence[Any]) -> Any:
    """The class or tag that the text spells, in any letter case, or else a new one."""
    name = label_of(text)
    exact = [label for label in labels if str(label) == text]
    if known := exact or [
        label for label in labels if fold_answer(label_of(label)) == fold_answer(name)
    ]:
        return known[0]
    numbered = {type(label) for label in labels} == {int}
    return int(name) if numbered and re.fullmatch("-?[0-9]{1,18}", name) else name
