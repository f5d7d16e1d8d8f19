"""EAST's operators: which moves a tree allows, and what each would add to its size."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import combinations
from typing import NamedTuple

from latentree.model.leaves.normal import Normal, Pouch
from latentree.model.regularity import max_states, state_limit
from latentree.model.tree import Tree

NO_NODE = -1


class Operator(IntEnum):
    STATE_INTRODUCTION = 0
    NODE_INTRODUCTION = 1
    NODE_RELOCATION = 2
    NODE_DELETION = 3
    STATE_DELETION = 4
    DETACHMENT = 5  # a relocation to a new latent with one state, which ends all dependence
    POUCH_MERGE = 6
    POUCH_SPLIT = 7


EXPANSIONS = Operator.STATE_INTRODUCTION, Operator.NODE_INTRODUCTION, Operator.POUCH_MERGE
WORDING = {
    Operator.STATE_INTRODUCTION: "at {0}",
    Operator.NODE_INTRODUCTION: "over {1} and {2}",
    Operator.NODE_RELOCATION: "{1} to {2}",
    Operator.NODE_DELETION: "{0} into {1}",
    Operator.STATE_DELETION: "at {0}",
    Operator.DETACHMENT: "{1} from {0}",
    Operator.POUCH_MERGE: "{1} with {2}",
    Operator.POUCH_SPLIT: "{2} from its pouch",
}


class Move(NamedTuple):
    """An operator applied at the latent `site`.

    Node introduction puts a new latent between `site` and its neighbours `first` and `second`.
    Relocation moves the neighbour `first` to the latent `second`, and detachment cuts it loose.
    Node deletion joins the other neighbours to the latent neighbour `first`. A pouch is one
    neighbour, which goes by its lead. A merge joins two, and a split takes `second` out of `first`.
    """

    operator: Operator
    site: int
    first: int = NO_NODE
    second: int = NO_NODE


def wording(move: Move) -> str:
    is_alone = move.operator == Operator.NODE_INTRODUCTION and move.second == NO_NODE
    return "over the pouch of {1}" if is_alone else WORDING[move.operator]


def linked(tree: Tree, site: int) -> list[int]:
    """A latent's neighbours, without those whose one state carries nothing, and a pouch as one."""
    return [node for node in tree.units(site) if tree.states[node] > 1]


def linked_latents(tree: Tree, site: int) -> list[int]:
    return [node for node in linked(tree, site) if node >= tree.columns]


def state_introductions(tree: Tree, site: int) -> list[Move]:
    room = tree.states[site] < state_limit(tree, site)
    return [Move(Operator.STATE_INTRODUCTION, site)] if room else []


def can_branch(tree: Tree, site: int) -> bool:
    return len(tree.neighbours[site]) >= (4 if tree.states[site] > 1 else 3)


def node_introductions(tree: Tree, site: int) -> Iterator[Move]:
    """Each leaves the site two neighbours. A pouch may get a latent to itself, as `first` alone."""
    around = linked(tree, site) if can_branch(tree, site) else []
    room = len(tree.neighbours[site]) - (2 if tree.states[site] > 1 else 1)
    size = {node: len(tree.members(node)) for node in around}
    pairs = [(a, b) for a, b in combinations(around, 2) if size[a] + size[b] <= room]
    pairs += [(node, NO_NODE) for node in around if 1 < size[node] <= room]
    return (Move(Operator.NODE_INTRODUCTION, site, a, b) for a, b in pairs)


def pouch_merges(tree: Tree, site: int) -> Iterator[Move]:
    pairs = combinations((node for node in tree.units(site) if node in tree.normals), 2)
    return (Move(Operator.POUCH_MERGE, site, a, b) for a, b in pairs)


def pouch_splits(tree: Tree, site: int) -> list[Move]:
    pouches = ((lead, tree.members(lead)) for lead in tree.units(site) if lead in tree.normals)
    return [
        Move(Operator.POUCH_SPLIT, site, lead, column)
        for lead, columns in pouches
        for column in (columns if len(columns) > 2 else columns[1:])
    ]


def new_leaves(tree: Tree, move: Move) -> list[Normal]:
    """What a merge or a split makes of the pouches, before they are fitted."""
    first = tree.normals[move.first]
    if move.operator == Operator.POUCH_MERGE:
        return [first.join(tree.normals[move.second])]
    return [
        first.part([n for n in first.pouch.columns if n != move.second]),
        first.part([move.second]),
    ]


def moved(move: Move) -> list[int]:
    """The units that an introduction, a relocation, a merge or a split takes away."""
    is_pair = move.operator in (Operator.NODE_INTRODUCTION, Operator.POUCH_MERGE)
    return [move.first, move.second] if is_pair and move.second != NO_NODE else [move.first]


def relocations(tree: Tree, site: int, node: int) -> list[Move]:
    if tree.states[node] == 1:
        return []
    return [Move(Operator.NODE_RELOCATION, site, node, to) for _, to in tree.beyond(site, node)]


def simplifications(tree: Tree, site: int) -> list[Move]:
    if tree.states[site] == 1:
        return pouch_splits(tree, site)
    return [
        *pouch_splits(tree, site),
        Move(Operator.STATE_DELETION, site),
        *(Move(Operator.NODE_DELETION, site, node) for node in linked_latents(tree, site)),
        *(Move(Operator.DETACHMENT, site, node) for node in linked(tree, site) if node < site),
    ]


def shape_at(tree: Tree, site: int) -> object:
    """What decides which moves there are at a latent, but for its neighbours' numbers of states."""
    around = tree.neighbours[site]
    return tree.states[site], around, linked(tree, site), [tree.lead.get(node) for node in around]


def is_still_legal(tree: Tree, before: Tree, move: Move) -> bool:
    """Whether a move on the tree `before` has outlived the changes since."""
    operator, site, node, target = move
    if site not in tree.neighbours:
        return False
    if operator != Operator.NODE_RELOCATION:
        return shape_at(tree, site) == shape_at(before, site)
    is_there = node in linked(tree, site) and target in tree.neighbours
    return is_there and node not in tree.path(site, target)


def introduced_states(tree: Tree, move: Move) -> int:
    """A new latent has as many states as the old one, if its neighbours can carry them."""
    site = tree.states[move.site]
    below = (tree.states[column] for node in moved(move) for column in tree.members(node))
    return 2 if site == 1 else min(site, max_states((site, *below)))


def added_parameters(tree: Tree, move: Move) -> int:
    """The change in the number of parameters, before any repair of an irregular result."""
    states = tree.states
    own = states[move.site]

    def free() -> int:
        return sum(map(tree.per_state, tree.units(move.site)))

    match move.operator:
        case Operator.STATE_INTRODUCTION:
            return free() + 1
        case Operator.STATE_DELETION:
            return -free() - 1
        case Operator.NODE_INTRODUCTION:
            new = introduced_states(tree, move)
            return own * (new - 1) + (new - own) * sum(map(tree.per_state, moved(move)))
        case Operator.NODE_RELOCATION:
            return (states[move.second] - own) * tree.per_state(move.first)
        case Operator.DETACHMENT:
            return (1 - own) * tree.per_state(move.first)
        case Operator.NODE_DELETION:
            host = states[move.first]
            return (host - own) * (free() - host + 1) - host * (own - 1)
        case Operator.POUCH_MERGE | Operator.POUCH_SPLIT:
            old = sum(tree.normals[node].pouch.parameters(own) for node in moved(move))
            return sum(pouch.parameters(own) for pouch in _new_pouches(tree, move)) - old


def _new_pouches(tree: Tree, move: Move) -> list[Pouch]:
    """Those of `new_leaves`, though with their columns in any order."""
    columns, varying = tree.normals[move.first].pouch
    if move.operator == Operator.POUCH_SPLIT:
        return [Pouch(columns[1:], varying), Pouch(columns[:1], varying)]
    other = tree.normals[move.second].pouch
    return [Pouch(columns + other.columns, varying or other.varying)]
