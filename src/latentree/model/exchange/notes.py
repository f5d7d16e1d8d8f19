"""What a model knows and a network format has no place for, as small JSON objects.

A note with a "node" belongs to the variable written under that name, and one without belongs to
the model. Labels are noted by what was written, so a state that someone renames stays renamed.
"""

import dataclasses
import json
import typing
from collections.abc import Sequence
from typing import Any

from latentree.data.coding import Column
from latentree.errors import quote_list
from latentree.model.exchange.network import Note, Unusable, require
from latentree.model.model import Latent, Model

COLUMN_FIELDS = {
    name: kind
    for name, kind in typing.get_type_hints(Column).items()
    if name not in ("name", "states")
}


def model_note(model: Model) -> Note:
    note = {"classes": model.is_classes, "inputs": model.inputs, "by_position": model.by_position}
    return {key: value for key, value in note.items() if value}


def node_note(node: Column | Latent, name: str, states: Sequence[str]) -> Note:
    """The note of a node that is written with this name and these states."""
    note: Note = {"node": name}
    if name != node.name:
        note["name"] = node.name
    if labels := {new: old for new, old in zip(states, node.states, strict=True) if new != old}:
        note["labels"] = labels
    if isinstance(node, Latent):
        return note | {"latent": True}
    plain = dataclasses.asdict(Column(node.name, node.states))
    return note | {
        key: value for key, value in dataclasses.asdict(node).items() if value != plain[key]
    }


def note_text(note: Note) -> str:
    """One line of ASCII. pgmpy allows a property no equals sign but its own."""
    return json.dumps(note).replace("=", "\\u003d").replace("\x7f", "\\u007f")


def read_note(text: str) -> Note:
    try:
        note = json.loads(text)
        json.dumps(note, ensure_ascii=False, allow_nan=False).encode()  # no NaN, no half character
    except (ValueError, RecursionError):
        note = None
    if not isinstance(note, dict):
        raise Unusable(f"the latentree note {quote_list([text])} is damaged")
    return note


def noted(note: Note, key: str, kind: Any, default: Any = None) -> Any:
    """A note's value, as the type `kind`."""
    return _as(note[key], kind, f"{key!r} in a latentree note") if key in note else default


def _as(value: Any, kind: Any, place: str) -> Any:
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    fault = f"{place} is damaged"
    if origin is tuple:
        require(isinstance(value, list), fault)
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        require(len(parts) == len(value), fault)
        return tuple(_as(item, part, place) for item, part in zip(value, parts, strict=True))
    if origin is float:
        require(type(value) in (int, float) and abs(value) < 1e300, fault)
        return float(value)
    require(isinstance(value, origin), fault)
    if origin is dict:
        return {key: _as(item, parts[1], place) for key, item in value.items()}
    return value
