"""An edit as it is asked for, by names: check it, and turn it into a change of the tree."""

from collections.abc import Callable
from typing import Any, NamedTuple

from latentree.errors import InputError, as_list, count_noun, quote_list
from latentree.model.information import edge_information
from latentree.model.model import Model
from latentree.model.regularity import MAX_STATES, state_limit
from latentree.search.by_hand import Change, Editor
from latentree.search.moves import linked


class Request(NamedTuple):
    """The keywords of an estimator's `edit`."""

    move: Any = None
    to: Any = None
    add_state: Any = None
    remove_state: Any = None
    merge: Any = None
    add_latent: Any = None
    remove_latent: Any = None


class Plan(NamedTuple):
    change: Callable[[Editor], Change]
    done: str  # in words, as a record's step has it
    resized: int | None = None  # the latent whose states it is about
    merged: tuple[int, ...] = ()


def plan_edit(model: Model, request: Request, rows: float) -> Plan:
    given = {key for key, value in request._asdict().items() if value is not None}
    if given == {"move", "to"}:
        return _move(model, _node(model, request.move), model.latent_node(request.to))
    if given == {"add_state"}:
        return _add_state(model, model.latent_node(request.add_state), rows)
    if given - {"merge"} == {"remove_state"}:
        return _remove_state(model, model.latent_node(request.remove_state), request.merge)
    if given == {"add_latent"}:
        return _add_latent(model, [_node(model, name) for name in as_list(request.add_latent)])
    if given - {"to"} == {"remove_latent"}:
        return _remove_latent(model, model.latent_node(request.remove_latent), request.to)
    raise InputError(
        "Ask for one edit at a time: move with to, add_state, remove_state with or without merge, "
        "add_latent, or remove_latent with or without to."
    )


def state_noun(model: Model) -> str:
    return "class" if model.is_classes else "state"


def _node(model: Model, name: object) -> int:
    """By its exact name, or else in another letter case."""
    names = [own.name for own in model.nodes]
    alike = [own for own in names if own.casefold() == str(name).strip().casefold()]
    if name not in names and len(alike) != 1:
        raise InputError(f"The model has no column or latent {name!r}. It has {quote_list(names)}.")
    return names.index(str(name) if name in names else alike[0])


def _quote(model: Model, *nodes: int) -> str:
    """With the other columns of their pouches."""
    tree = model.tree
    members = (own for node in nodes for own in tree.members(tree.unit(node)))
    return quote_list(model.nodes[own].name for own in dict.fromkeys(members))


def _move(model: Model, node: int, target: int) -> Plan:
    moved, host = _quote(model, node), _quote(model, target)
    if node == target:
        raise InputError(f"{host} cannot hang on itself. Choose another latent.")
    if node in model.tree.neighbours[target]:
        raise InputError(f"{host} already has {moved}. Choose another latent.")
    if node >= model.tree.columns and model.tree.states[node] == 1:
        raise InputError(f"{moved} has one state, so it links nothing. Move its columns instead.")
    branch = "the branch of " * (node >= model.tree.columns)
    return Plan(lambda editor: editor.move(node, target), f"moved {branch}{moved} to {host}")


def _add_state(model: Model, site: int, rows: float) -> Plan:
    name, states, noun = _quote(model, site), model.tree.states[site], state_noun(model)
    if states >= min(MAX_STATES, round(rows)):
        raise InputError(f"A latent has at most {MAX_STATES} states, and no more than the rows.")
    if states >= state_limit(model.tree, site) and not model.is_classes:
        raise InputError(
            f"What hangs on {name} cannot tell more than {count_noun(states, 'state')} apart, so "
            "another would not be identified. Move more columns to it first."
        )
    where = f" to {name}" * (not model.is_classes)
    return Plan(lambda editor: editor.add_state(site), f"added a {noun}{where}", site)


def _remove_state(model: Model, site: int, merge: Any) -> Plan:
    (name, states), noun = model.latents[site - model.tree.columns], state_noun(model)
    where = f" of {name!r}" * (not model.is_classes)
    if len(states) == 1:
        raise InputError(f"{name!r} has only one {noun}.")
    if merge is None:
        return Plan(lambda editor: editor.remove_state(site), f"removed a {noun}{where}", site)
    asked = [str(own) for own in as_list(merge)]
    if not len(asked) == len({*asked} & {*states}) == 2:
        raise InputError(
            f"Choose two of {quote_list(states, 12)} to merge, not {quote_list(asked)}."
        )
    first, second = sorted(map(states.index, asked))
    pair = first, second
    done = f"merged {noun} {states[second]!r}{where} with {states[first]!r}"
    return Plan(lambda editor: editor.merge_states(site, pair), done, site, pair)


def _add_latent(model: Model, nodes: list[int]) -> Plan:
    tree = model.tree
    units = list(dict.fromkeys(map(tree.unit, nodes)))
    below = {own for unit in units for own in tree.members(unit)}
    if len(below) < 2 or any(tree.states[own] == 1 for own in below):
        raise InputError("A new latent needs two or more columns or latents that vary.")
    site = next((own for own in tree.latents if below <= {*tree.neighbours[own]}), None)
    if site is None:
        raise InputError(
            f"{_quote(model, *units)} do not all hang on one latent. Move them to one first."
        )
    rest = {own for unit in linked(tree, site) for own in tree.members(unit)} - below
    if len(rest) < 2 and tree.states[site] > 1:
        raise InputError(
            f"That would leave {_quote(model, site)} too little of its own to be identified. Leave "
            "it at least two columns or latents."
        )
    done = f"added a latent over {_quote(model, *units)}"
    return Plan(lambda editor: editor.add_latent(site, units), done)


def _remove_latent(model: Model, site: int, to: Any) -> Plan:
    tree, name = model.tree, _quote(model, site)
    if not (hosts := [own for own in tree.neighbours[site] if own >= tree.columns]):
        raise InputError(f"{name} is the only latent, so its columns would have nowhere to go.")
    if to is None:
        bits = {n: edge_information(tree, n if tree.parent[n] == site else site) for n in hosts}
        host = max(hosts, key=bits.__getitem__)
    elif (host := model.latent_node(to)) not in hosts:
        raise InputError(f"{name} can go only into a latent beside it: {_quote(model, *hosts)}.")
    done = f"removed {name}, and gave what hung on it to {_quote(model, host)}"
    return Plan(lambda editor: editor.remove_latent(site, host), done)
