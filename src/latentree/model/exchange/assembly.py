"""From a network to a latent tree: leaves are columns, and inner nodes are latents."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from latentree.arrays import Floats
from latentree.data.cells import clean_text, label_of
from latentree.data.coding import Column
from latentree.data.limits import MAX_CATEGORIES, MAX_COLUMNS
from latentree.errors import notify, quote_list
from latentree.model.exchange.names import Spelling
from latentree.model.exchange.network import (
    NOT_A_TREE,
    Network,
    Note,
    Unusable,
    Variable,
    check_count,
    require,
)
from latentree.model.exchange.notes import COLUMN_FIELDS, noted
from latentree.model.model import Latent, Model
from latentree.model.tree import NO_PARENT, Tree, normalise


@dataclass(eq=False)
class _Node:
    name: str
    states: tuple[str, ...]
    table: Floats
    note: Note = field(default_factory=dict)
    parent: "_Node | None" = None
    children: "list[_Node]" = field(default_factory=list)

    def adopt(self, child: "_Node") -> None:
        child.parent = self
        self.children.append(child)


def assemble(network: Network) -> Model:
    notes = {noted(note, "node", str): note for note in network.notes}
    nodes = _linked(network.variables, notes)
    _check_distinct([node.name for node in nodes], "the variables", clean_text)
    roots = [node for node in nodes if node.parent is None]
    _check_no_cycle(nodes, roots)
    for node in nodes:
        _drop_padding(node)
    names = _unused_names(node.name for node in nodes)
    leaves = [root.name for root in roots if _is_leaf(root)]
    tops = [_turned(root, names) if _is_leaf(root) else root for root in roots]
    if len(tops) > 1 or not tops[0].children:
        tops.append(_hub(tops, names))
    model = _model(list(dict.fromkeys(nodes + tops)), notes.get(None, {}))
    if leaves:
        notify(
            f"A root with one child is a leaf of the tree, and is read as a column: "
            f"{quote_list(leaves)}. If it is a latent, give the data an empty column of that name."
        )
    return model


def _linked(variables: list[Variable], notes: dict[str, Note]) -> list[_Node]:
    nodes = {}
    for name, states, _, table in variables:
        note = notes.get(name, {})
        labels = noted(note, "labels", dict[str, str], {})
        real = tuple(labels.get(state, state) for state in states)
        nodes[name] = _Node(noted(note, "name", str, name), real, table, note)
    for variable in variables:
        if variable.parent is not None:
            nodes[variable.parent].adopt(nodes[variable.name])
    if strays := [name for name in notes if name is not None and name not in nodes]:
        raise Unusable(
            f"it has a latentree note for {quote_list(strays)}, but no such variable",
            'If you renamed the variable, give its note\'s "node" the new name too.',
        )
    return list(nodes.values())


def _check_distinct(texts: Iterable[str], owner: str, spell: Spelling) -> None:
    spellings = [(spell(text), text) for text in texts]
    counts = Counter(spelling for spelling, _ in spellings)
    if alike := [text for spelling, text in spellings if counts[spelling] > 1]:
        raise Unusable(
            f"{owner} {quote_list(alike)} would be the same in a table", "Rename them in the file."
        )


def _check_no_cycle(nodes: list[_Node], roots: list[_Node]) -> None:
    reached = list(roots)
    for node in reached:
        reached.extend(node.children)
    if len(reached) < len(nodes):
        rooted = set(reached)
        node, seen = next(node for node in nodes if node not in rooted), set()
        while node.parent and node not in seen:
            seen.add(node)
            node = node.parent
        raise Unusable(
            f"it is not a tree, since {quote_list([node.name])} is its own ancestor", NOT_A_TREE
        )


def _drop_padding(node: _Node) -> None:
    """Remove the impossible second state that BIF gives to a node with one."""
    if node.states[1:] == (noted(node.note, "padding", str),) and not node.table[:, 1].any():
        node.states, node.table = node.states[:1], node.table[:, :1].copy()
        for child in node.children:
            child.table = child.table[:1]


def _unused_names(taken: Iterable[str]) -> Iterator[str]:
    spellings = {clean_text(name).casefold() for name in taken}
    return (f"Y{number}" for number in count(1) if f"y{number}" not in spellings)


def _is_leaf(root: _Node) -> bool:
    latent = noted(root.note, "latent", bool) or len(root.states) == 1
    return len(root.children) == 1 and not latent


def _turned(root: _Node, names: Iterator[str]) -> _Node:
    """Hang a root beneath its only child, or beneath a latent copy if that child is a leaf too."""
    top = child = root.children.pop()
    if child.children:
        joint = root.table.T * child.table
        child.parent, child.table = None, joint.sum(axis=0)[None, :]
        root.table = np.ascontiguousarray(normalise(joint.T))
    else:
        top = _Node(next(names), root.states, root.table)
        top.adopt(child)
        root.table = np.eye(len(root.states))
    top.adopt(root)
    return top


def _hub(tops: list[_Node], names: Iterator[str]) -> _Node:
    """A latent with one state, which joins independent parts."""
    hubs = (top for top in tops if top.children and len(top.states) == 1)
    hub = next(hubs, None) or _Node(next(names), ("1",), np.ones((1, 1)))
    for top in tops:
        if top is not hub:
            hub.adopt(top)
    return hub


def _model(nodes: list[_Node], note: Note) -> Model:
    leaves = [node for node in nodes if not node.children]
    inner = [node for node in nodes if node.children]
    check_count(len(leaves), MAX_COLUMNS, "columns")
    number = {node: place for place, node in enumerate(leaves + inner)}
    tree = Tree(
        len(leaves),
        {
            place: number[node.parent] if node.parent else NO_PARENT
            for node, place in number.items()
        },
        {place: node.table for node, place in number.items()},
    )
    return Model(
        tree,
        tuple(map(_column, leaves)),
        tuple(map(_latent, inner)),
        is_classes=noted(note, "classes", bool, False) and len(inner) == 1,
        inputs=noted(note, "inputs", tuple[str, ...], ()),
        by_position=noted(note, "by_position", bool, False),
    )


def _latent(node: _Node) -> Latent:
    _check_distinct(node.states, f"in {quote_list([node.name])}, the states", str)
    return Latent(clean_text(node.name), node.states)


def _column(node: _Node) -> Column:
    name = quote_list([node.name])
    check_count(len(node.states), MAX_CATEGORIES, f"states in the column {name}")
    _check_distinct(node.states, f"in {name}, the states", label_of)
    fields = {
        key: noted(node.note, key, kind) for key, kind in COLUMN_FIELDS.items() if key in node.note
    }
    column = Column(clean_text(node.name), node.states, **fields)
    in_order = list(column.cuts) == sorted(set(column.cuts))
    require(
        in_order and len(column.cuts) < len(column.states),
        f"the cuts of {name} do not match its states",
    )
    return column
