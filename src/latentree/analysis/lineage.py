"""Which latents and states of a changed tree are the old ones, and so keep their names.

States are alike as far as the rows' probabilities of them are correlated.
"""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from latentree.arrays import Floats
from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.conditional import reorder_states
from latentree.model.model import Latent, Model
from latentree.model.naming import MAX_NAME_LENGTH
from latentree.model.regression import Regression
from latentree.model.rows import Rows
from latentree.model.standard_form import renumber_latents, state_order
from latentree.model.tree import NO_PARENT, Tree

MAX_ROWS = 5_000  # that are compared
MIN_LIKENESS = 0.5  # a correlation. Each half of a state that was split has about 0.65


class Heir(NamedTuple):
    """What became of an old latent. Its old states go by their places."""

    latent: Latent
    sources: list[int]  # for each state, the old one that it is most like
    kept: list[tuple[int, ...]]  # for each state, the old ones that it stands for: none if new


class Lineage(NamedTuple):
    tree: Tree  # old latents keep their order, and new ones follow
    latents: tuple[Latent, ...]
    heirs: dict[int, Heir]  # by old node


def trace(model: Model, tree: Tree, rows: Rows, origins: Mapping[int, int] | None) -> Lineage:
    """`origins` has the old node of each latent that survives. If None, they go by likeness."""
    if len(rows) > MAX_ROWS:
        rows = rows.resample(MAX_ROWS, np.random.default_rng(0))
    before, after = (_deviations(own, rows.without_predictors()) for own in (model.tree, tree))
    origins = _match_latents(model.tree, tree, before, after) if origins is None else origins
    order = sorted(tree.latents, key=lambda n: (tree.states[n] == 1, origins.get(n, np.inf), n))
    fresh, latents, heirs = _fresh_names(model), [], {}
    for node in order:
        places = state_order(tree, node)
        if (old := origins.get(node)) is None:
            latents.append(Latent(next(fresh), _state_names([""] * len(places))))
        else:
            places, heirs[old] = _inherit(
                model.latents[old - tree.columns], before[old], after[node], places
            )
            latents.append(heirs[old].latent)
        if places != sorted(places):
            tree = reorder_states(tree, node, places)
    root = next((node for node, old in origins.items() if old == model.tree.root), None)
    if tree.states[order[-1]] == 1:
        root = order[-1]
    tree = tree.reroot(tree.centre(tree.root, [1] * tree.columns) if root is None else root)
    return Lineage(_renumber(tree, order), tuple(latents), heirs)


def _deviations(tree: Tree, rows: Rows) -> dict[int, Floats]:
    """Of each latent's posteriors, as [row, state], so that products add up to covariances."""
    beliefs, shares = Beliefs(tree.with_regression(None), rows), rows.weights / rows.total
    posteriors = {n: beliefs.posterior(n)[:, : tree.states[n]] for n in tree.latents}
    return {n: (own - shares @ own) * np.sqrt(shares)[:, None] for n, own in posteriors.items()}


def _likeness(first: Floats, second: Floats) -> Floats:
    scales = np.outer(np.linalg.norm(first, axis=0), np.linalg.norm(second, axis=0))
    return np.asarray(first.T @ second / (scales + 1e-12))


def _match_latents(
    old: Tree, new: Tree, before: dict[int, Floats], after: dict[int, Floats]
) -> dict[int, int]:
    """Neighbours can be much alike, so a latent must also keep some of its columns, if any."""
    likeness = _likeness(np.hstack([*before.values()]), np.hstack([*after.values()]))
    sizes = [np.array([tree.states[n] for n in tree.latents]) for tree in (old, new)]
    starts = [own.cumsum() - own for own in sizes]
    best = np.add.reduceat(np.maximum.reduceat(likeness, starts[1], axis=1), starts[0])
    best = best / sizes[0][:, None] + np.outer(sizes[0] == 1, sizes[1] == 1)
    ours, theirs = (
        1.0 * np.equal.outer(tree.latents, [tree.parent[n] for n in range(tree.columns)])
        for tree in (old, new)
    )
    shared, counts = ours @ theirs.T, (ours.sum(axis=1)[:, None], theirs.sum(axis=1))
    is_fit = (best >= MIN_LIKENESS) & ((shared > 0) | (counts[0] + counts[1] == 0))
    scores = is_fit * (best + shared / np.maximum(counts[0] + counts[1] - shared, 1))
    pairs = zip(*linear_sum_assignment(scores, maximize=True), strict=True)
    return {new.latents[b]: old.latents[a] for a, b in pairs if is_fit[a, b]}


def _inherit(
    old: Latent, before: Floats, after: Floats, ranked: list[int]
) -> tuple[list[int], Heir]:
    """Also the order of its states: the old one, with a new state beside the one it came from."""
    likeness = _likeness(before, after) + (before.shape[1] == after.shape[1] == 1)
    pairs = zip(*(own.tolist() for own in linear_sum_assignment(-likeness)), strict=True)
    paired = {new: own for own, new in pairs}
    kept: dict[int, tuple[int, ...]] = {
        new: (own,) for new, own in paired.items() if likeness[own, new] >= MIN_LIKENESS
    }
    for lost in sorted(set(range(len(old.states))).difference(*kept.values())):
        new = int(likeness[lost].argmax())
        both = *kept.get(new, ()), lost
        sums = np.array([before[:, list(own)].sum(axis=1) for own in (both, both[:-1])]).T
        together, alone = _likeness(sums, after[:, [new]])[:, 0]
        if together > max(alone, MIN_LIKENESS):
            kept[new] = tuple(sorted(both))
    sources = [paired.get(new, int(own.argmax())) for new, own in enumerate(likeness.T)]
    places = sorted(map(int, ranked), key=sources.__getitem__)
    given = [name * (name != str(place)) for place, name in enumerate(old.states, 1)]
    names = [" + ".join(filter(None, (given[n] for n in kept.get(new, ())))) for new in places]
    latent = Latent(old.name, _state_names([own[:MAX_NAME_LENGTH] for own in names]))
    return places, Heir(latent, [sources[n] for n in places], [kept.get(n, ()) for n in places])


def _state_names(given: list[str]) -> tuple[str, ...]:
    """One that has no name of its own goes by its place, or by the next number that is free."""
    names: list[str] = []
    for place, name in enumerate(given, 1):
        free = (own for own in map(str, count(place)) if own not in given and own not in names)
        names.append(name if name and name not in names else next(free))
    return tuple(names)


def _fresh_names(model: Model) -> Iterator[str]:
    """Nor may a state's column in `assign`, such as Y4_1, have the name of another."""
    taken = {own.name.casefold().partition("_")[0] for own in model.nodes}
    return (f"Y{n}" for n in count(len(model.latents) + 1) if f"y{n}" not in taken)


def _renumber(tree: Tree, order: list[int]) -> Tree:
    """With its regression."""
    if own := tree.regression:
        number = {NO_PARENT: NO_PARENT} | dict(zip(order, count(tree.columns)))
        own = Regression(
            {number[node]: number[above] for node, above in own.parent.items()},
            {number[node]: table for node, table in own.tables.items()},
            own.centre,
            {number[node]: slopes for node, slopes in own.slopes.items()},
        )
    return renumber_latents(tree, order).with_regression(own)
