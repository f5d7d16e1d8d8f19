"""Model files: the JSON that holds a model whole."""

import dataclasses
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from latentree.data.codebook.book import Codebook, Entry
from latentree.data.columns import Column
from latentree.data.limits import MAX_CATEGORIES
from latentree.data.measures import Measure
from latentree.errors import InputError
from latentree.model.choice import comparison_document, with_stored_comparison
from latentree.model.leaves.stored import (
    StoredFamily,
    StoredJoint,
    StoredNormal,
    leaf_fields,
    with_stored_leaves,
)
from latentree.model.model import ClassCount, Latent, LoggedStep, Model, Record
from latentree.model.regularity import MAX_STATES
from latentree.model.stored_regression import (
    StoredRegression,
    regression_document,
    with_stored_regression,
)
from latentree.model.tree import NO_PARENT, Tree
from latentree.model.validation import (
    MAX_NODES,
    FormatError,
    check_cuts,
    check_probabilities,
    convert,
    correct_rounding,
    require,
)
from latentree.runtime.files import PathLike, atomic_text

FORMAT = "latentree-model"
VERSION = 2
MAX_BYTES = 200_000_000

# A record's named tuples, which a file holds as objects.
_ROWS: dict[str, Any] = {"steps": LoggedStep, "class_counts": ClassCount}
_IN_NODES = "label", "order", "missing", "recode"  # fields of an entry
_OF_FIT = (
    "design_effect",
    "strata",
    "psus",
    "searched",
    "table_notices",
)  # from version 2
_OF_LEAVES = "measure", "family", "normal", "joint"  # unknown in version 1, so free for others


class _Node(Struct):
    name: str
    latent: bool
    states: tuple[str, ...]
    table: list[list[float]]
    parent: str | None = None


class _Leaf(_Node):
    question: str = ""
    cuts: tuple[float, ...] = ()
    missing: tuple[str, ...] = ()
    recode: dict[str, str] = {}
    aliases: dict[str, str] = {}
    plausible: tuple[float, float] | None = None
    theme: int | None = None
    measure: Measure | None = None
    family: StoredFamily | None = None
    normal: StoredNormal | None = None
    joint: StoredJoint | None = None


class _File(Struct):
    nodes: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=MAX_NODES)]
    kind: Any = "tree"  # anything but "classes" is a tree
    latents: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    by_position: Any = False  # anything but true is false
    theme_names: tuple[str, ...] = ()
    codebook: Codebook | None = None
    fit: dict[str, Any] | None = None
    regression: StoredRegression | None = None


class _MissingCode(Struct):
    column: str
    answer: str


class _FitOfVersion1(Struct):
    """What it says of the columns that were left out."""

    missing: tuple[str, ...] = ()
    missing_in: tuple[_MissingCode, ...] = ()
    categorical: tuple[str, ...] = ()


def save_model(model: Model, path: PathLike) -> None:
    document, dumps = document_of(model), partial(json.dumps, ensure_ascii=False, allow_nan=False)
    comparison = document.pop("comparison", None)
    text = dumps(document, indent=1).removesuffix("\n}")
    if comparison:  # on one line: with a line for each number, it would be half as large again
        text += f',\n "comparison": {dumps(comparison, separators=(",", ":"))}'
    with atomic_text(path) as stream:
        stream.write(text + "\n}\n")


def as_stored(model: Model) -> Model:
    """As its file would give it. How arrays lie in memory decides a refit's last bits."""
    return model_from_document(json.loads(json.dumps(document_of(model))), "The model")


def document_of(model: Model) -> dict[str, Any]:
    """What a model file holds, ready to be written as JSON."""
    tree, nodes = model.tree, model.nodes
    tables = tree.with_leaves(tree.families, tree.normals.values()).tables
    entries = []
    for number in [*tree.latents, *range(tree.columns)]:
        node, above = nodes[number], tree.parent[number]
        entry: dict[str, Any] = {
            "name": node.name,
            "parent": None if above == NO_PARENT else nodes[above].name,
            "latent": isinstance(node, Latent),
            "states": node.states,
            "table": tables[number].tolist(),
        }
        if isinstance(node, Column):
            extras: dict[str, Any] = {
                "question": node.question,
                "cuts": node.cuts,
                "missing": node.missing,
                "recode": dict(node.recode),
                "aliases": dict(node.aliases),
                "plausible": node.plausible,
                "theme": model.themes and model.themes[number],
                "measure": node.measure
                and {k: v for k, v in vars(node.measure).items() if v != ()},
                **leaf_fields(tree, model.columns, number),
            }
            entry |= {key: value for key, value in extras.items() if value}
        entries.append(entry)
    is_new = model.codebook != Codebook() or tree.families or tree.regression
    document: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION if is_new or (model.record and model.record.answered) else 1,
        "kind": "classes" if model.is_classes else "tree",
        "latents": [latent.name for latent in model.latents],
        "nodes": entries,
    }
    extras = {
        "inputs": model.inputs,
        "by_position": model.by_position,
        "theme_names": model.theme_names,
        "codebook": codebook_document(model),
        "regression": regression_document(model),
    }
    document |= {key: value for key, value in extras.items() if value}
    if model.record:
        fit = vars(model.record)
        fit = fit | {key: tuple(item._asdict() for item in fit[key]) for key in _ROWS}
        if searched := model.record.searched:
            fit["searched"] = {
                k: v for k, v in dataclasses.asdict(searched).items() if v is not None
            }
        if fit["design_effect"] == 1:
            del fit["design_effect"]
        if any(fit.get(key) for key in _OF_FIT):
            document["version"] = VERSION
        document["fit"] = {key: value for key, value in fit.items() if value not in (None, ())}
    if model.comparison:
        document["version"] = VERSION
        document["comparison"] = comparison_document(model, document, document_of)
    return document


def codebook_document(model: Model) -> dict[str, Any]:
    """Without what is at its default, or is said by the model's columns."""
    columns, book = {column.name for column in model.columns}, model.codebook
    entries = [
        {
            key: value
            for key, value in vars(entry).items()
            if key == "column" or value != getattr(Entry, key)
            if key not in _IN_NODES or entry.column not in columns
        }
        for entry in book
    ]
    document = {"entries": entries, "missing": book.missing, "keep_na": book.keep_na}
    return {key: value for key, value in document.items() if value}


def complete_codebook(book: Codebook, columns: tuple[Column, ...]) -> Codebook:
    """With what `codebook_document` leaves to the columns."""
    own: dict[str, dict[str, Any]] = {
        name: dict(zip(_IN_NODES, (question, () if cuts else states, missing, recode), strict=True))
        for name, states, cuts, missing, question, recode, *_ in map(dataclasses.astuple, columns)
    }
    for entry in book:
        is_whole = not entry.option or (entry.question and entry.separator)
        require(is_whole, f"the option {entry.column!r} needs a question and a separator")
    return book.with_entries(dataclasses.replace(e, **own.get(e.column, {})) for e in book)


def _codebook_of_version_1(fit: dict[str, Any]) -> Codebook:
    old = convert(fit, _FitOfVersion1, "'fit'")
    entries = [
        Entry(
            name,
            use="ignore",
            scale="nominal" if name in old.categorical else "",
            missing=(*old.missing, *(own.answer for own in old.missing_in if own.column == name)),
            examined=False,
        )
        for name in dict.fromkeys([*(own.column for own in old.missing_in), *old.categorical])
    ]
    return Codebook(tuple(entries), old.missing)


def parse_document(content: bytes, path: PathLike) -> Any:
    """The JSON in a file's bytes. Messages name `path` as their source."""
    try:
        return json.loads(content)  # unlike msgspec, it reads the encodings of Windows editors
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged or is not a model file: it is not valid JSON.", code="not_a_model"
        ) from error


@contextmanager
def reading(document: dict[str, Any], path: PathLike, newest: int) -> Iterator[int]:
    """The document's version, unless it is past the `newest`. A fault within is damage."""
    try:
        version = convert(document.get("version"), Annotated[int, Meta(ge=1)], "'version'")
        if version > newest:
            raise InputError(
                f"{path} has format version {version}, from a newer latentree. This one reads "
                f"up to version {newest}. Upgrade latentree to open it."
            )
        yield version
    except FormatError as fault:
        raise InputError(f"{path} is damaged: {fault}. Restore it, or fit it again.") from None


def model_from_document(document: Any, path: PathLike) -> Model:
    """The model that parsed JSON holds. Messages name `path` as its source."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a latentree model file.", code="not_a_model")
    with reading(document, path, VERSION) as version:
        file = convert(document | {"regression": None} if version == 1 else document, _File, "it")
        if version == 1:
            file.fit = file.fit and {k: v for k, v in file.fit.items() if k not in _OF_FIT}
            file.fit = file.fit and file.fit | {"answered": ()}
            file.nodes = [{k: v for k, v in n.items() if k not in _OF_LEAVES} for n in file.nodes]
        model = with_stored_regression(_model(file), file.regression)
        if version == 1 or document.get("comparison") is None:
            return model
        return with_stored_comparison(model, document, partial(model_from_document, path=path))


def _model(file: _File) -> Model:
    nodes = [
        convert(own, _Node if own.get("latent") else _Leaf, f"the node {own.get('name', number)!r}")
        for number, own in enumerate(file.nodes, 1)
    ]
    require(len({node.name for node in nodes}) == len(nodes), "two nodes have the same name")
    leaves = [node for node in nodes if not node.latent]
    hidden = {node.name: node for node in nodes if node.latent}
    order = file.latents or tuple(hidden)
    require(sorted(order) == sorted(hidden), "'latents' does not list the latent nodes")
    require(file.kind != "classes" or len(order) == 1, "latent classes must have one latent")
    columns = tuple(map(_column, leaves))
    latents = tuple(Latent(name, _states(hidden[name], MAX_STATES)) for name in order)
    stored = [n.family for n in leaves], [n.normal for n in leaves], [n.joint for n in leaves]
    tree = _tree(leaves + [hidden[name] for name in order], len(leaves))
    record = None if file.fit is None else _record(file.fit)
    answered = len(record.answered) if record else 0
    require(answered in (0, len(leaves)), "'answered' must have a number for each column")
    return Model(
        with_stored_leaves(tree, columns, *stored),
        columns,
        latents,
        file.kind == "classes",
        record,
        file.inputs,
        file.by_position is True,
        _themes(leaves, file.theme_names),
        file.theme_names,
        complete_codebook(file.codebook or _codebook_of_version_1(file.fit or {}), columns),
    )


def _tree(nodes: list[_Node], columns: int) -> Tree:
    hosts = {node.name: (n, len(node.states)) for n, node in enumerate(nodes) if node.latent}
    parent, tables = {}, {}
    for place, node in enumerate(nodes):
        is_root = node.latent and node.parent is None
        require(is_root or node.parent in hosts, f"{node.name!r} needs a latent parent")
        parent[place], height = (NO_PARENT, 1) if node.parent is None else hosts[node.parent]
        require(
            [len(row) for row in node.table] == [len(node.states)] * height,
            f"the table of {node.name!r} must have {height} rows of {len(node.states)}",
        )
        check_probabilities(table := np.array(node.table), node.name)
        tables[place] = correct_rounding(table, node.name)
    require(list(parent.values()).count(NO_PARENT) == 1, "it must have exactly one root")
    tree = Tree(columns, parent, tables)
    require(len(tree.order) == len(parent), "its nodes do not form a tree")
    require(all(tree.children[latent] for latent in tree.latents), "a latent has no children")
    return tree


def _themes(leaves: list[_Leaf], names: tuple[str, ...]) -> tuple[int, ...]:
    themes = tuple(node.theme for node in leaves if node.theme is not None)
    count = len(set(themes))
    require(len(themes) in (0, len(leaves)), "every column must have a theme, or none")
    require(set(themes) == set(range(1, count + 1)), "themes must count from 1, with no gaps")
    require(len(names) in (0, count), "'theme_names' must have one name for each theme")
    return themes


def _states(node: _Node, most: int) -> tuple[str, ...]:
    distinct = 0 < len(set(node.states)) == len(node.states) <= most
    require(distinct, f"{node.name!r} must have 1 to {most} different states")
    return node.states


def _column(node: _Leaf) -> Column:
    pairs = tuple(node.recode.items()), tuple(node.aliases.items())
    states = _states(node, MAX_CATEGORIES)
    more = node.plausible or (), node.measure
    column = Column(node.name, states, node.cuts, node.missing, node.question, *pairs, *more)
    check_cuts(column)
    return column


def _record(fit: dict[str, Any]) -> Record:
    for key, row in _ROWS.items():
        schema = msgspec.defstruct(key, row.__annotations__.items())
        items = convert(fit.get(key, ()), list[schema], f"{key!r} of 'fit'")  # type: ignore[valid-type]
        fit = fit | {key: [msgspec.structs.astuple(item) for item in items]}
    record: Record = convert(fit, Record, "'fit'")
    return dataclasses.replace(record)  # msgspec leaves defaults on the class, out of `vars`
