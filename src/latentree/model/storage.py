"""Model files. `docs/model-files.md` describes the format."""

import dataclasses
import gzip
import json
import math
import zlib
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from latentree.arrays import Floats
from latentree.data.coding import Column
from latentree.data.limits import MAX_CATEGORIES, MAX_COLUMNS
from latentree.errors import InputError
from latentree.model.model import ClassCount, Latent, LoggedStep, MissingCode, Model, Record
from latentree.model.regularity import MAX_STATES
from latentree.model.tree import NO_PARENT, Tree, normalise
from latentree.runtime.files import PathLike, atomic_text

FORMAT = "latentree-model"
VERSION = 1
LARGEST_FILE = 200_000_000  # bytes

_KINDS: dict[Any, str] = {
    str: "text in quotes",
    str | None: "text in quotes",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}

# A record's lists: of texts, and of rows.
_TEXTS = "settings", "notices", "missing", "categorical"
_TABLES: dict[str, Any] = {
    "steps": LoggedStep,
    "class_counts": ClassCount,
    "missing_in": MissingCode,
}

Value = TypeVar("Value")


class _Damage(Exception):
    pass


def save_model(model: Model, path: PathLike) -> None:
    with atomic_text(path) as stream:
        json.dump(document_of(model), stream, indent=1, ensure_ascii=False, allow_nan=False)
        stream.write("\n")


def document_of(model: Model) -> dict[str, Any]:
    """What a model file holds, ready to be written as JSON."""
    tree, nodes = model.tree, model.nodes
    entries = []
    for number in [*tree.latents, *range(tree.columns)]:
        node, above = nodes[number], tree.parent[number]
        entry: dict[str, Any] = {
            "name": node.name,
            "parent": None if above == NO_PARENT else nodes[above].name,
            "latent": isinstance(node, Latent),
            "states": node.states,
            "table": tree.tables[number].tolist(),
        }
        if isinstance(node, Column):
            extras: dict[str, Any] = {
                "question": node.question,
                "cuts": node.cuts,
                "missing": node.missing,
                "recode": dict(node.recode),
                "aliases": dict(node.aliases),
                "theme": model.themes and model.themes[number],
            }
            entry |= {key: value for key, value in extras.items() if value}
        entries.append(entry)
    document: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "kind": "classes" if model.is_classes else "tree",
        "latents": [latent.name for latent in model.latents],
        "nodes": entries,
    }
    extras = {
        "inputs": model.inputs,
        "by_position": model.by_position,
        "theme_names": model.theme_names,
    }
    document |= {key: value for key, value in extras.items() if value}
    if model.record:
        fit = vars(model.record)
        fit = fit | {key: tuple(item._asdict() for item in fit[key]) for key in _TABLES}
        document["fit"] = {key: value for key, value in fit.items() if value not in (None, ())}
    return document


def load_model(path: PathLike) -> Model:
    try:
        with (gzip.open if Path(path).suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise InputError(f"{path} is past the limit of {LARGEST_FILE:,} bytes for a model.")
        document = json.loads(content)
    except InputError:
        raise
    except (ValueError, RecursionError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is damaged or is not a model file: it is not valid JSON. "
            "Give a file that discover --out or classes --out wrote."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return model_in(document, path)


def model_in(document: Any, path: PathLike) -> Model:
    """The model that parsed JSON holds. Messages name `path` as its source."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a latentree model file. Give one that --out wrote.")
    try:
        version = _field(document, "version", int)
        if version > VERSION:
            raise InputError(
                f"{path} has format version {version}, from a newer latentree. This one reads "
                f"up to version {VERSION}. Upgrade latentree to open it."
            )
        _require(version >= 1, f"there is no version {version}")
        return _model(document)
    except _Damage as damage:
        raise InputError(f"{path} is damaged: {damage}. Restore it, or fit it again.") from None


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise _Damage(fault)


def _is(value: Any, kind: Any) -> bool:
    if isinstance(value, bool):
        return kind is bool
    if isinstance(value, int | float):
        fits = isinstance(value, kind) or isinstance(0.0, kind)
        return fits and abs(value) < 1e300 and math.isfinite(value)
    return isinstance(value, kind)


def _label(entry: dict[str, Any], key: str) -> str:
    return f"{key!r} of {entry['name']!r}" if "name" in entry else repr(key)


def _field(entry: dict[str, Any], key: str, kind: type[Value]) -> Value:
    _require(
        _is(entry.get(key), kind), f"{_label(entry, key)} must be {_KINDS.get(kind, 'a number')}"
    )
    value: Value = entry[key]
    return value


def _items(entry: dict[str, Any], key: str, kind: type[Value]) -> tuple[Value, ...]:
    """An optional list."""
    items = _field(entry, key, list) if key in entry else []
    _require(
        all(_is(item, kind) for item in items),
        f"each of {_label(entry, key)} must be {_KINDS.get(kind, 'a number')}",
    )
    return tuple(items)


def _model(document: dict[str, Any]) -> Model:
    entries = _items(document, "nodes", dict)
    _require(0 < len(entries) <= 3 * MAX_COLUMNS, f"it must have 2 to {3 * MAX_COLUMNS:,} nodes")
    by_name = {_field(entry, "name", str): entry for entry in entries}
    _require(len(by_name) == len(entries), "two nodes have the same name")
    columns = tuple(_column(entry) for entry in entries if not _field(entry, "latent", bool))
    hidden = [name for name, entry in by_name.items() if entry["latent"]]
    order = _items(document, "latents", str) or hidden
    _require(sorted(order) == sorted(hidden), "'latents' does not list the latent nodes")
    latents = tuple(Latent(name, _states(by_name[name], MAX_STATES)) for name in order)
    nodes = columns + latents
    number = {node.name: place for place, node in enumerate(nodes)}
    parent, tables = {}, {}
    for place, node in enumerate(nodes):
        above = by_name[node.name].get("parent")
        known = isinstance(above, str) and number.get(above, -1) >= len(columns)
        _require(
            known or (above is None and place >= len(columns)),
            f"{node.name!r} needs a latent parent",
        )
        parent[place] = NO_PARENT if above is None else number[above]
        height = 1 if above is None else len(nodes[parent[place]].states)
        tables[place] = _table(by_name[node.name], height, len(node.states))
    _require(list(parent.values()).count(NO_PARENT) == 1, "it must have exactly one root")
    tree = Tree(len(columns), parent, tables)
    _require(len(tree.order) == len(nodes), "its nodes do not form a tree")
    _require(all(tree.children[latent] for latent in tree.latents), "a latent has no children")
    is_classes = document.get("kind") == "classes"
    _require(not is_classes or len(latents) == 1, "latent classes must have one latent")
    record = _record(_field(document, "fit", dict)) if "fit" in document else None
    return Model(
        tree,
        columns,
        latents,
        is_classes,
        record,
        _items(document, "inputs", str),
        document.get("by_position") is True,
        *_themes(document, [by_name[column.name] for column in columns]),
    )


def _themes(
    document: dict[str, Any], columns: list[dict[str, Any]]
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    given = any("theme" in entry for entry in columns)
    themes = tuple(_field(entry, "theme", int) for entry in columns) if given else ()
    count, names = len(set(themes)), _items(document, "theme_names", str)
    _require(set(themes) == set(range(1, count + 1)), "themes must count from 1, with no gaps")
    _require(len(names) in (0, count), "'theme_names' must have one name for each theme")
    return themes, names


def _states(entry: dict[str, Any], most: int) -> tuple[str, ...]:
    states = _items(entry, "states", str)
    distinct = 0 < len(set(states)) == len(states) <= most
    _require(distinct, f"{entry['name']!r} must have 1 to {most} different states")
    return states


def _column(entry: dict[str, Any]) -> Column:
    states, cuts = _states(entry, MAX_CATEGORIES), _items(entry, "cuts", float)
    in_order = list(cuts) == sorted(set(cuts)) and len(cuts) < len(states)
    _require(in_order, f"the cuts of {entry['name']!r} do not match its states")
    question = _field(entry, "question", str) if "question" in entry else ""
    recode, aliases = _pairs(entry, "recode"), _pairs(entry, "aliases")
    missing = _items(entry, "missing", str)
    return Column(entry["name"], states, cuts, missing, question, recode, aliases)


def _pairs(entry: dict[str, Any], key: str) -> tuple[tuple[str, str], ...]:
    """An optional object of texts."""
    pairs = _field(entry, key, dict) if key in entry else {}
    texts = all(isinstance(value, str) for value in pairs.values())
    _require(texts, f"each of {_label(entry, key)} must be {_KINDS[str]}")
    return tuple(pairs.items())


def _table(entry: dict[str, Any], height: int, width: int) -> Floats:
    rows, name = _items(entry, "table", list), entry["name"]
    shaped = len(rows) == height and all(len(row) == width for row in rows)
    _require(shaped, f"the table of {name!r} must have {height} rows of {width}")
    _require(
        all(_is(p, float) and p >= 0 for row in rows for p in row),
        f"the table of {name!r} holds something other than a probability",
    )
    table = np.array(rows, float)
    error = np.abs(table.sum(axis=1) - 1).max()
    _require(error < 0.011, f"a row in the table of {name!r} does not add up to 1")
    return table if error < 1e-12 else normalise(table)  # tables typed by hand are rounded


def _record(fit: dict[str, Any]) -> Record:
    lists: dict[str, Any] = {key: _items(fit, key, str) for key in _TEXTS}
    for name, row in _TABLES.items():
        lists[name] = tuple(
            row(*(_field(item, key, kind) for key, kind in row.__annotations__.items()))
            for item in _items(fit, name, dict)
        )
    values: dict[str, Any] = {
        field.name: _field(fit, field.name, field.type)  # type: ignore[arg-type]
        for field in dataclasses.fields(Record)
        if field.name not in lists and (field.name in fit or field.default is dataclasses.MISSING)
    }
    _require(values["rows"] > 0, "'rows' must be positive")
    _require(values.get("parameters", 0) >= 0, "'parameters' must not be negative")
    return Record(**values, **lists)
