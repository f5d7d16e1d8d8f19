"""A wide tree's latents as a hierarchy of topics, to be read as in Chen, Zhang et al. (2017).

A topic is a latent, and its rows are those in the states where its columns' rarer answers, such as
a word's presence, are commoner than usual. The hierarchy only arranges the tree's own latents.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from latentree.analysis.descriptions import defining_columns
from latentree.analysis.ranking import most_telling_first
from latentree.arrays import Floats
from latentree.model.information import edge_information
from latentree.model.model import Model
from latentree.model.tree import Tree

MIN_WORDS, MAX_WORDS = 3, 6  # that name a topic. One with fewer borrows from those beneath
MIN_CORRELATION = 0.05  # with a broader topic, to stand beneath it
MAX_LEVELS = 5  # a longer chain of topics is laid side by side on the last
MANY_LATENTS, MANY_WORDS = 100, 300  # more cannot be read one by one
WORDS_COLUMNS, WORDS_LATENTS = 80, 10  # the least for which a table of words is shown by topics
USUAL_SHARE = 0.8  # in such a table, so many of the cells hold their column's commonest answer


class Word(NamedTuple):
    column: str
    inside: float  # the share of the topic's rows that give any but its commonest answer
    outside: float


class Kind(NamedTuple):
    state: str
    size: float
    columns: list[str]  # that mark it most


@dataclass
class Topic:
    node: int
    latent: str
    size: float
    states: list[str]  # that make it up
    words: list[Word]  # its own columns, the most telling first
    kinds: list[Kind]  # its states, if it has several
    beneath: list["Topic"] = field(default_factory=list)  # the largest branch first
    count: int = 0  # of all the topics beneath it

    @property
    def title(self) -> list[str]:
        """Its most telling columns, without any that its rows tend to lack."""
        marking = [word for word in self.words if word.inside > word.outside] or self.words
        own = [word.column for word in marking[:MAX_WORDS]]
        borrowed = (topic.words[0].column for topic in self.beneath[:MIN_WORDS])
        return list(dict.fromkeys([*own, *borrowed]))[: max(len(own), MIN_WORDS)]


def has_many_topics(model: Model) -> bool:
    is_wide = len(model.columns) > MANY_WORDS and is_like_words(model)
    return is_wide or len(model.dividing) > MANY_LATENTS


def is_like_words(model: Model) -> bool:
    """Whether it is wide, and most of its cells are alike, as with words in documents."""
    tree = model.tree
    if tree.columns < WORDS_COLUMNS or len(model.dividing) < WORDS_LATENTS:
        return False
    return bool(np.mean([tree.marginal(n).max() for n in range(tree.columns)]) > USUAL_SHARE)


def topics(model: Model) -> list[Topic]:
    """The broadest ones. Each other is beneath the broader one that it goes with most."""
    tree = model.tree
    if not (latents := [n for n in tree.latents if tree.states[n] > 1]):
        return []
    found, members = zip(*(_topic(model, latent) for latent in latents), strict=True)
    correlation = _correlations(tree, dict(zip(latents, members, strict=True)))
    own = (
        sum(edge_information(tree, n) for n in tree.children[y] if n < tree.columns)
        for y in latents
    )
    bits = np.fromiter(own, float)
    order = np.argsort(-(correlation.clip(0) ** 2 @ bits).round(9), kind="stable")
    above = {n: order[correlation[n, order[:at]].argmax()] for at, n in enumerate(order) if at}
    above = {n: top for n, top in above.items() if correlation[n, top] > MIN_CORRELATION}
    # Were all beneath the very broadest, the first level would say nothing. So large branches that
    # are loosely tied stand alone, as the peaks of Rodriguez and Laio (2014) do.
    for _ in range(round(len(latents) ** 0.5)):
        sizes = np.ones(len(latents))
        for n in (n for n in order[::-1] if n in above):
            sizes[above[n]] += sizes[n]
        top = dict[int, int]()
        for n in order:
            top[n] = top[above[n]] if n in above else n
        apart = {
            n: -sizes[n] * (1 - sizes[n] / sizes[top[n]]) * np.log(correlation[n, above[n]])
            for n in above
            if sizes[n] > 1
        }
        if apart:
            del above[max(apart, key=apart.__getitem__)]
    level = dict[int, int]()
    for n in order:
        if n in above and level[above[n]] == MAX_LEVELS:
            above[n] = above[above[n]]
        level[n] = level[above[n]] + 1 if n in above else 1
    for n in order[::-1]:
        found[n].beneath.sort(key=_largest_first)
        if n in above:
            found[above[n]].beneath.append(found[n])
            found[above[n]].count += 1 + found[n].count
    return sorted((found[n] for n in order if n not in above), key=_largest_first)


def outline(tops: list[Topic]) -> Iterator[tuple[Topic, int, Topic | None]]:
    """Each topic before those beneath it, with its level from 1, and the one that it is beneath."""
    pending: list[tuple[Topic, int, Topic | None]] = [(own, 1, None) for own in reversed(tops)]
    while pending:
        yield (entry := pending.pop())
        pending += [(own, entry[1] + 1, entry[0]) for own in reversed(entry[0].beneath)]


def _largest_first(topic: Topic) -> tuple[int, float]:
    return -topic.count, -round(topic.size, 9)


def _topic(model: Model, latent: int) -> tuple[Topic, Floats]:
    """Also which states make it up, as 0 or 1."""
    tree, (name, states) = model.tree, model.latents[latent - model.tree.columns]
    columns, sizes = most_telling_first(model, latent), tree.marginal(latent) + 1e-300
    columns = columns or _borrowed(model, latent)
    rates = np.array([_unusual(tree, latent, column) for column in columns])  # [column, state]
    excess = rates - (rates @ sizes)[:, None]
    member = np.asarray(excess.sum(axis=0) >= min(1e-12, excess.sum(axis=0).max()), float)
    inside, outside = (
        rates @ own / (own.sum() + 1e-300) for own in (sizes * member, sizes * (1 - member))
    )
    names, chosen = [model.columns[n].name for n in columns], np.flatnonzero(member).tolist()
    words = list(map(Word, names, inside.tolist(), outside.tolist()))
    kinds = [
        Kind(states[n], sizes[n], [names[at] for at in marks[:MAX_WORDS] if excess[at, n] > least])
        for n in sorted(chosen, key=lambda n: -sizes[n])
        for marks, least in [(np.argsort(-excess[:, n], kind="stable"), excess[:, n].max() / 4)]
    ]
    size, own = float(sizes @ member), [states[n] for n in chosen]
    return Topic(latent, name, size, own, words, kinds * (len(kinds) > 1)), member


def _borrowed(model: Model, latent: int) -> list[int]:
    """For a latent with no columns: the most telling one of each of the nearest that have any."""
    best: dict[int, int] = {}
    for column in defining_columns(model, latent, MAX_WORDS**2):
        best.setdefault(model.tree.parent[column], column)
    return list(best.values())[:MAX_WORDS]


def _unusual(tree: Tree, latent: int, column: int) -> Floats:
    """In each state, the probability of any answer but the column's commonest."""
    usual, path = tree.tables[column][:, tree.marginal(column).argmax()], [latent]
    if tree.parent[column] != latent:
        path = tree.path(tree.parent[column], latent)
    for near, far in pairwise(path):
        usual = tree.conditional(far, near) @ usual
    return (1 - usual).clip(0)


def _correlations(tree: Tree, members: dict[int, Floats]) -> Floats:
    """Of being in one topic with being in another, as the model has it."""
    place = {latent: number for number, latent in enumerate(members)}
    given = {n: np.full((tree.states[n], len(place)), np.nan) for n in tree.latents}
    for latent, member in members.items():  # [state, topic]: the probability of the topic
        given[latent][:, place[latent]] = member
    edges = [(tree.parent[node], node) for node in tree.latents[1:]]
    for near, far in [*reversed(edges), *(edge[::-1] for edge in edges)]:
        np.copyto(
            given[near], tree.conditional(near, far) @ given[far], where=np.isnan(given[near])
        )
    both = np.array([(tree.marginal(n) * member) @ given[n] for n, member in members.items()])
    sizes = both.diagonal().clip(0, 1)
    spread = np.sqrt(sizes * (1 - sizes)) + 1e-12
    return np.asarray(((both - np.outer(sizes, sizes)) / np.outer(spread, spread)).round(9))
