"""Say what else an edit or a search has changed."""

from collections.abc import Iterator

from latentree.analysis.lineage import Heir, Lineage
from latentree.errors import count_noun, quote_list
from latentree.estimators.editing.requests import state_noun
from latentree.model.model import Latent, Model
from latentree.model.tree import Tree


def repairs(model: Model, asked: Tree, found: Tree) -> Iterator[str]:
    """From the tree that was asked for to the regular one. Both have the model's numbers."""
    names = {node: repr(own.name) for node, own in enumerate(model.nodes)}
    for node, (name, _) in enumerate(model.latents, asked.columns):
        wanted, states = asked.states.get(node), found.states.get(node)
        if wanted and not states:
            left = [n for n in asked.neighbours[node] if n < asked.columns]
            columns = quote_list(model.columns[n].name for n in left)
            if not left:
                fate = ""
            elif found.states[host := found.parent[left[0]]] == 1:
                fate = f"That leaves {columns} unrelated to the other columns."
            else:
                fate = f"{columns} went to {names.get(host, 'the new latent')}."
            why = "it linked nothing" if wanted == 1 else "too little was left to identify it"
            yield f"{name!r} was removed, since {why}. {fate}".strip()
        elif wanted and states and states < wanted:
            yield (
                f"{name!r} now has {count_noun(states, 'state')} in place of {wanted}, since what "
                "hangs on it cannot tell more apart."
            )


def lost_names(model: Model, lineage: Lineage) -> Iterator[str]:
    for node, heir in lineage.heirs.items():
        name, states = model.latents[node - model.tree.columns]
        gone = set(range(len(states))).difference(*heir.kept)
        if lost := [states[n] for n in sorted(gone) if states[n] != str(n + 1)]:
            yield f"No {state_noun(model)} of {name!r} is now like {quote_list(lost)}."


def resizing(model: Model, old: Latent, heir: Heir, merged: tuple[int, ...]) -> Iterator[str]:
    """Where a state came from, or went."""
    noun, states = state_noun(model), heir.latent.states
    if len(states) == 1 and not model.is_classes:
        yield f"With one state, {old.name!r} links nothing: what hangs on it is now unrelated."
    if len(states) == 1 or len(old.states) == 1:
        return
    if merged and not any({*merged} <= {*kept} for kept in heir.kept):
        yield "The two did not stay together in the refit."
    split = {source for source, kept in zip(heir.sources, heir.kept, strict=True) if not kept}
    for place, name in enumerate(old.states):
        parts = [new for new, own in zip(states, heir.sources, strict=True) if own == place]
        if place in split and parts[1:]:
            yield f"The old {noun} {name!r} is now split into {_both(parts)}."
        elif not parts and not any(place in kept for kept in heir.kept):
            yield f"The old {noun} {name!r} is now shared among the others."
    for name, kept in zip(states, heir.kept, strict=True):
        if kept[1:]:
            yield f"The old {_both([old.states[n] for n in kept])} are now one {noun}, {name!r}."
    pairs = zip(states, heir.kept, strict=True)
    if any(len(own) == 1 and own[0] not in split and old.states[own[0]] != n for n, own in pairs):
        yield "The numbers after it have moved along."


def _both(names: list[str]) -> str:
    return " and ".join(map(repr, names))
