"""A checkpoint as bytes: gzipped lines of JSON. `docs/scale.md` describes the format."""

import base64
import gzip
import hashlib
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from latentree.errors import InputError
from latentree.model.inference.em import Fit
from latentree.model.rows import Rows, distinct_rows
from latentree.model.tree import NO_PARENT, Tree

FORMAT, VERSION = "latentree-checkpoint", 1
OPENING = json.dumps({"format": FORMAT})[:-1].encode()

Key = tuple[str, ...]


class Header(NamedTuple):
    rows: str  # their digest
    settings: dict[str, Any]
    search: str  # which search wrote the stages
    stages: int
    start: Any  # the tree that those stages went on from, if any
    best: Any  # the best tree so far, if any


def digest_of(rows: Rows) -> str:
    """It does not depend on the rows' order, which another version may change."""
    distinct, which = distinct_rows(rows.codes.T)
    digest = hashlib.sha256(np.array(rows.states, "<i8").tobytes())
    digest.update(np.ascontiguousarray(distinct.T).data)
    digest.update(np.bincount(which, rows.weights).astype("<f8").tobytes())
    return digest.hexdigest()


def header_bytes(header: Header) -> bytes:
    return _line({"format": FORMAT, "version": VERSION, **header._asdict()})


def stage_bytes(key: Key, outcome: Any) -> bytes:
    return _line([key, _encoded(outcome)])


def _line(value: Any) -> bytes:
    """A gzip member of its own, so that it is compressed once however often it is written."""
    return gzip.compress(json.dumps(value).encode() + b"\n", 1, mtime=0)


def read(path: Path, search: str) -> tuple[Header, dict[Key, Any]]:
    """The stages come back only if this same `search` wrote them."""
    with _damage(path), gzip.open(path) as stream:
        with path.open("rb") as raw:
            zipped = raw.read(2) == b"\x1f\x8b"
        if not zipped or stream.read(len(OPENING)) != OPENING:
            raise InputError(f"{path} is not a latentree checkpoint. Choose another name.")
        fields = json.loads(OPENING + stream.readline())
        if fields["version"] > VERSION:
            raise InputError(
                f"{path} is a checkpoint of format {fields['version']}, and this latentree reads "
                f"up to {VERSION}. Upgrade latentree, or choose another name."
            )
        header, lines = Header(*(fields[name] for name in Header._fields)), stream.readlines()
        if len(lines) != header.stages or not isinstance(header.settings, dict):
            raise ValueError
        stages = map(json.loads, lines if header.search == search else [])
        return header, {tuple(key): _decoded(outcome) for key, outcome in stages}


@contextmanager
def _damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        *(gzip.BadGzipFile, zlib.error, EOFError, RecursionError),
        *(ValueError, TypeError, LookupError, AttributeError),
    ) as error:
        raise InputError(f"The checkpoint {path} is damaged. Delete it to start again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def tree_as_nodes(tree: Tree) -> list[dict[str, Any]]:
    """The lasting form of a tree, parents first."""
    return [
        {"node": int(node), "parent": int(tree.parent[node]), "table": tree.tables[node].tolist()}
        for node in tree.order
    ]


def tree_from_nodes(nodes: Any, rows: Rows, path: Path) -> Tree:
    columns, states, parent, tables = len(rows.states), {NO_PARENT: 1}, dict[int, int](), {}
    with _damage(path):
        for own in nodes:
            node, above, table = int(own["node"]), int(own["parent"]), np.array(own["table"], float)
            placed = above >= columns if parent else above == NO_PARENT and node >= columns
            sound = table.ndim == 2 and table.min() >= 0 and np.allclose(table.sum(axis=1), 1)
            if node in states or node < 0 or not (placed and sound) or len(table) != states[above]:
                raise ValueError
            states[node], parent[node], tables[node] = table.shape[1], above, table
        if tuple(states[column] for column in range(columns)) != rows.states:
            raise ValueError
        return Tree(columns, parent, tables)


def _encoded(value: Any) -> Any:
    """Exact to the bit, and to an array's order in memory, which decides how its sums round."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        order: Any = "F" if value.ndim > 1 and value.strides[0] < value.strides[-1] else "C"
        content = base64.b64encode(value.tobytes(order)).decode()
        return ["array", value.dtype.str, value.shape, order, content]
    kind = type(value)
    if kind is Tree:
        return ["Tree", *map(_encoded, (value.columns, value.parent, value.tables))]
    if kind is Fit:
        return ["Fit", *map(_encoded, vars(value).values())]
    if kind in (list, tuple, set, frozenset, dict):
        return [kind.__name__, *map(_encoded, value.items() if kind is dict else value)]
    if _record(name := f"{kind.__module__}:{kind.__name__}"):
        return [name, *map(_encoded, value)]
    raise TypeError(f"A checkpoint cannot hold a {name}.")


def _decoded(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    name, *parts = value
    if name == "array":
        dtype, shape, order, content = parts
        flat = np.frombuffer(base64.b64decode(content), dtype).copy()
        return flat.reshape(shape, order=order)
    parts = [_decoded(part) for part in parts]
    containers = {kind.__name__: kind for kind in (list, tuple, set, frozenset, dict)}
    if name in containers:
        return containers[name](parts)
    return ({"Tree": Tree, "Fit": Fit}.get(name) or _record(name))(*parts)


def _record(name: str) -> Any:
    """One of the search's named tuples, or None. A file can make nothing else be called."""
    module, _, title = name.partition(":")
    kind = getattr(sys.modules.get(module), title, None)
    named = isinstance(kind, type) and issubclass(kind, tuple)
    return kind if named and module.startswith(("latentree.search.", "latentree.model.")) else None
