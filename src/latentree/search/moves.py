"""EAST's operators: which moves a tree allows, and what each would add to its size."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import combinations
from typing import NamedTuple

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


EXPANSIONS = Operator.STATE_INTRODUCTION, Operator.NODE_INTRODUCTION
WORDING = {
    Operator.STATE_INTRODUCTION: "at {0}",
    Operator.NODE_INTRODUCTION: "over {1} and {2}",
    Operator.NODE_RELOCATION: "{1} to {2}",
    Operator.NODE_DELETION: "{0} into {1}",
    Operator.STATE_DELETION: "at {0}",
    Operator.DETACHMENT: "{1} from {0}",
}


class Move(NamedTuple):
    """An operator applied at the latent `site`.

    Node introduction puts a new latent between `site` and its neighbours `first` and `second`.
    Relocation moves the neighbour `first` to the latent `second`, and detachment cuts it loose.
    Node deletion joins the other neighbours to the latent neighbour `first`.
    """

    operator: Operator
    site: int
    first: int = NO_NODE
    second: int = NO_NODE


def linked(tree: Tree, site: int) -> list[int]:
    """A latent's neighbours, without those whose one state carries nothing."""
    return [node for node in tree.neighbours[site] if tree.states[node] > 1]


def linked_latents(tree: Tree, site: int) -> list[int]:
    return [node for node in linked(tree, site) if node >= tree.columns]


def state_introductions(tree: Tree, site: int) -> list[Move]:
    room = tree.states[site] < state_limit(tree, site)
    return [Move(Operator.STATE_INTRODUCTION, site)] if room else []


def can_branch(tree: Tree, site: int) -> bool:
    return len(tree.neighbours[site]) >= (4 if tree.states[site] > 1 else 3)


def node_introductions(tree: Tree, site: int) -> Iterator[Move]:
    pairs = combinations(linked(tree, site), 2) if can_branch(tree, site) else ()
    return (Move(Operator.NODE_INTRODUCTION, site, a, b) for a, b in pairs)


def relocations(tree: Tree, site: int, node: int) -> list[Move]:
    if tree.states[node] == 1:
        return []
    return [Move(Operator.NODE_RELOCATION, site, node, to) for _, to in tree.beyond(site, node)]


def simplifications(tree: Tree, site: int) -> list[Move]:
    if tree.states[site] == 1:
        return []
    return [
        Move(Operator.STATE_DELETION, site),
        *(Move(Operator.NODE_DELETION, site, node) for node in linked_latents(tree, site)),
        *(Move(Operator.DETACHMENT, site, node) for node in linked(tree, site) if node < site),
    ]


def is_still_legal(tree: Tree, move: Move) -> bool:
    """Whether a move outlived changes elsewhere, given that its own site is as it was."""
    if move.operator != Operator.NODE_RELOCATION:
        return True
    return move.second in tree.states and move.first not in tree.path(move.site, move.second)


def introduced_states(tree: Tree, move: Move) -> int:
    """A new latent has as many states as the old one, if its neighbours can carry them."""
    site, a, b = (tree.states[node] for node in move[1:])
    return 2 if site == 1 else min(site, max_states((site, a, b)))


def added_parameters(tree: Tree, move: Move) -> int:
    """The change in the number of parameters, before any repair of an irregular result."""
    states = tree.states
    own = states[move.site]

    def free() -> int:
        return sum(states[node] - 1 for node in tree.neighbours[move.site])

    match move.operator:
        case Operator.STATE_INTRODUCTION:
            return free() + 1
        case Operator.STATE_DELETION:
            return -free() - 1
        case Operator.NODE_INTRODUCTION:
            new = introduced_states(tree, move)
            return own * (new - 1) + (new - own) * (states[move.first] + states[move.second] - 2)
        case Operator.NODE_RELOCATION:
            return (states[move.second] - own) * (states[move.first] - 1)
        case Operator.DETACHMENT:
            return (1 - own) * (states[move.first] - 1)
        case Operator.NODE_DELETION:
            host = states[move.first]
            return (host - own) * (free() - host + 1) - host * (own - 1)
