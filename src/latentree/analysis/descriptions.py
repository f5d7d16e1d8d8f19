"""Latents and their states in a few words, from the model alone, until the user names them."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from latentree.analysis.marks import Levels, answer_shares, levels
from latentree.analysis.ranking import emphasis, most_telling_first
from latentree.analysis.themes import node_themes, shown_themes
from latentree.arrays import Floats
from latentree.model.information import full_table
from latentree.model.leaves.categorical import Categorical
from latentree.model.model import Model
from latentree.model.tree import Tree
from latentree.text import minus, percent, sharing, shortened_apart

DEFINING = 3  # columns, at most
MIN_TELLING = 0.1  # of the strongest column's bits: a weaker one does not describe a latent
MARKS, PHRASES = 3, 2  # for each state, unless more are needed to tell it from another
MIN_EXCESS = 0.01  # an answer that is commoner by less would show as the same percentage
MAX_OWN, MAX_NEAR = 30, 12  # a latent's marks are of its own columns, and the tree's most telling
NEAR = 0.5  # of the strongest column's bits: another latent's column that tells less is no mark
MAX_WORDS, FEW_WORDS = 36, 18  # characters of a label or an answer, in a description
_OPENING = re.compile(r"^(how (often|much|many times) )?(do|did|have|are|were|would) you ", re.I)
_THEMES = WeakKeyDictionary[Model, dict[int, int]]()  # by node; each latent asks for them
_DEFINING = WeakKeyDictionary[Tree, dict[tuple[int, ...], dict[int, float]]]()
_UNNAMED_LATENT = re.compile(r"L*Y\d+|(latent_)*class|variable\d+")
_UNNAMED_STATE = re.compile(r"(state|s)?\d+")


class Mark(NamedTuple):
    """An answer that is commoner in a state than among all rows, or a level that differs there."""

    column: str
    answer: str
    figure: str
    excess: float  # in the share of that answer, or of all the values that are commoner there
    surprise: float  # their part in the state's divergence from all rows, high for rare answers
    phrase: str  # the answer, as far as it holds of the state without its figure


def defining_columns(model: Model, latent: int, most: int = DEFINING) -> dict[int, float]:
    """The columns of the whole tree that tell most of it, with their bits."""
    known, weights = _DEFINING.setdefault(model.tree, {}), emphasis(model)
    if (key := (latent, most, hash(tuple(weights)))) not in known:
        known[key] = _most_telling(model.tree, latent, most, weights)
    return dict(known[key])


def _most_telling(tree: Tree, latent: int, most: int, weights: Floats) -> dict[int, float]:
    """No column tells more than the latent that it hangs from, so most branches need no visit."""
    sizes, found = tree.marginal(latent), list[tuple[float, int]]()
    pending = [(-np.inf, latent, latent, np.eye(len(sizes)))]
    while pending and len(found) < most:
        bits, node, last, table = heapq.heappop(pending)
        if node < tree.columns:
            found.append((-bits, node))
            continue
        for near in set(tree.neighbours[node]) - {last}:
            is_column = near < tree.columns
            own = table @ (full_table(tree, near) if is_column else tree.conditional(node, near))
            told = Categorical(own).mutual_information(sizes) * (weights[near] if is_column else 1)
            heapq.heappush(pending, (-round(told, 6), near, node, own))
    return {node: bits for bits, node in found}


def shown_name(model: Model, latent: int) -> str:
    """Empty for one that holds unrelated columns: its number is the last, wherever it stands."""
    name, states = model.latents[latent - len(model.columns)]
    is_bare = len(states) == 1 and not model.is_classes and _UNNAMED_LATENT.fullmatch(name)
    return "" if is_bare else name


def describe_latent(
    model: Model, latent: int, room: float = 60, width: Callable[[str], float] = len
) -> str:
    """As many of its telling columns as fit. Empty if it has a name, or divides nothing."""
    name, states = model.latents[latent - len(model.columns)]
    if len(states) == 1 or not _UNNAMED_LATENT.fullmatch(name):
        return ""
    bits = defining_columns(model, latent, MAX_NEAR)
    own = _in_theme(model, latent, list(bits))[:DEFINING]
    telling = [node for node in own if bits[node] >= MIN_TELLING * bits[own[0]]]
    labels = _labels(model, telling)
    texts = [_joined(labels), *(_joined([*labels[:n], "…"]) for n in range(len(labels) - 1, 0, -1))]
    return next((text for text in texts if width(text) <= room), labels[0])


def describe_states(
    model: Model, latent: int, room: float = np.inf, width: Callable[[str], float] = len
) -> list[str]:
    """Given room, each differs from the others if the states do. One with a name gets none."""
    states = model.nodes[latent].states
    if len(states) == 1 or not any(map(_UNNAMED_STATE.fullmatch, states)):
        return [""] * len(states)
    texts = _Marks(model, latent).descriptions(lambda text: width(text) <= room)
    return [text * bool(_UNNAMED_STATE.fullmatch(s)) for s, text in zip(states, texts, strict=True)]


def state_marks(model: Model, latent: int) -> list[list[Mark]]:
    """By state, the most telling first. Each has one, and each defining column is in one."""
    return _Marks(model, latent).marks() if model.tree.states[latent] > 1 else [[]]


def described(name: str, description: str) -> str:
    return f"{name} · {description}" if description else name


def _in_theme(model: Model, latent: int, columns: list[int]) -> list[int]:
    """A latent is described by the columns that it is shown with, if there are any."""
    if model not in _THEMES:
        themes = shown_themes(model)
        _THEMES[model] = node_themes(model.tree, themes) if themes else {}
    theme = _THEMES[model].get
    return [node for node in columns if theme(node) == theme(latent)] or columns


def _labels(model: Model, columns: Iterable[int]) -> list[str]:
    """Without the words that only make a question of it, if those do not tell it from another."""
    labels = [model.labels[model.columns[node].name] for node in columns]
    gists = [_OPENING.sub("", label).removesuffix("?") or label for label in labels]
    return shortened_apart(gists if len(set(gists)) == len(gists) else labels, MAX_WORDS, tail=0)


def _joined(labels: Sequence[str]) -> str:
    return (" / " if any(" " in label for label in labels) else ", ").join(labels)


class _Marks:
    """Columns go by their places among those of the latent."""

    def __init__(self, model: Model, latent: int) -> None:
        bits = defining_columns(model, latent, MAX_NEAR)
        defining, own = list(bits)[:DEFINING], most_telling_first(model, latent)[:MAX_OWN]
        near = [node for node in bits if bits[node] >= NEAR * max(bits.values())]
        columns = list(dict.fromkeys([*defining, *own, *near]))
        self.defining, self.labels = len(defining), _labels(model, columns)
        self.own = [columns.index(node) for node in own]
        self.in_theme = [columns.index(node) for node in _in_theme(model, latent, columns)]
        self.shares = [answer_shares(model.tree, latent, node) for node in columns]
        self.of = list(zip(*(_column_marks(model, latent, n) for n in columns), strict=True))

    def _strongest(self, count: int, among: Sequence[int]) -> list[list[int]]:
        """A state that is like all rows gets the strongest column."""
        chosen = []
        for own in self.of:
            order = [n for _, n in sorted((-round(own[n].surprise, 9), n) for n in among)]
            chosen.append([n for n in order if own[n].excess >= MIN_EXCESS][:count] or [among[0]])
        return chosen

    def _parting(self, first: int, second: int, among: Iterable[int]) -> int | None:
        gaps = {n: abs(self.shares[n][first] - self.shares[n][second]).sum() / 2 for n in among}
        return max((n for n in gaps if gaps[n] >= MIN_EXCESS), key=gaps.__getitem__, default=None)

    def _set_apart(self, chosen: list[list[int]]) -> None:
        """Two states get the column that best parts them, unless their words already do."""
        for pair in combinations(range(len(chosen)), 2):
            first, second = (self.of[state] for state in pair)
            one, other = ({(n, self.of[s][n].phrase) for n in chosen[s]} for s in pair)
            worded = [n for n, own in enumerate(first) if own.phrase != second[n].phrase]
            if one <= other or other <= one or not any(n in worded for n, _ in one | other):
                if (column := self._parting(*pair, worded)) is None:
                    column = self._parting(*pair, range(len(first)))
                for state in pair:
                    if column is not None and column not in chosen[state]:
                        chosen[state].append(column)

    def marks(self) -> list[list[Mark]]:
        chosen = self._strongest(MARKS, range(len(self.labels)))
        for column in set(range(self.defining)).difference(*chosen):
            excess = [own[column].excess for own in self.of]
            chosen[excess.index(max(excess))].append(column)
        self._set_apart(chosen)
        return [[own[n] for n in places] for own, places in zip(self.of, chosen, strict=True)]

    def descriptions(self, fits: Callable[[str], bool]) -> list[str]:
        chosen = self._strongest(PHRASES, self.in_theme)
        self._set_apart(chosen)
        phrases = (
            frozenset((n, self.of[s][n].phrase) for n in own) for s, own in enumerate(chosen)
        )
        twins = {state for alike in sharing(dict(enumerate(phrases))) for state in alike}
        wholes, texts = list(map(self._throughout, range(len(chosen)))), []
        for state, (own, whole) in enumerate(zip(chosen, wholes, strict=True)):
            is_whole = whole and wholes.count(whole) == 1 and state not in twins and fits(whole)
            wordings = [whole] if is_whole else list(self._wordings(state, own, state in twins))
            texts.append(next(filter(fits, wordings), wordings[-1]))
        return texts

    def _throughout(self, state: int) -> str:
        phrases = {self.of[state][n].phrase for n in self.own}
        return f"{phrases.pop()} throughout" if len(phrases) == 1 and len(self.own) > 2 else ""

    def _wordings(self, state: int, columns: list[int], figures: bool) -> Iterator[str]:
        """Ever shorter. Cut like any text, one column could come to have another's answer."""
        places: dict[str, list[int]] = {}
        for column in columns:
            mark = self.of[state][column]
            words = f"{mark.answer} ({mark.figure})" if figures else mark.phrase
            places.setdefault(words, []).append(column)
        brief = shortened_apart(self.labels, FEW_WORDS, tail=0)
        for labels, most in ((self.labels, None), (self.labels, 1), (brief, 1)):
            clauses = [f"{_joined([labels[n] for n in places[w][:most]])}: {w}" for w in places]
            yield "; ".join(clauses)
        for count in range(len(clauses) - 1, 0, -1):
            yield "; ".join([*clauses[:count], "…"])


def _column_marks(model: Model, latent: int, column: int) -> list[Mark]:
    """One for each state."""
    own, level = model.columns[column], levels(model, latent, column)
    shares = answer_shares(model.tree, latent, column)
    answers = own.states[level.steps if level else 0 :]
    scale, marks = shares.shape[1] - len(answers), []
    words = shortened_apart(answers, MAX_WORDS, tail=0)
    overall = model.tree.marginal(latent) @ shares
    surprises = np.maximum(shares * np.log((shares + 1e-300) / (overall + 1e-300)), 0)
    for state, (excess, surprise) in enumerate(zip(shares - overall, surprises, strict=True)):
        found = []
        if answers:
            code = int(excess[scale:].argmax())
            share, more = shares[state, scale + code], excess[scale + code]
            phrase = words[code] if share >= 0.5 else f"more often {words[code]}"
            phrase = phrase if more >= MIN_EXCESS or share >= 0.5 else "as among all rows"
            found.append(
                Mark(own.name, answers[code], percent(share), more, surprise[scale + code], phrase)
            )
        if level:
            verdict, figure, phrase = _level_words(level, state)
            differs = bool(level.verdict(state))
            sums = (differs * part[:scale].clip(0).sum() for part in (excess, surprise))
            found.insert(0, Mark(own.name, verdict, figure, next(sums), next(sums), phrase))
        marks.append(max(found, key=lambda mark: mark.excess))
    return marks


def _level_words(level: Levels, state: int) -> tuple[str, str, str]:
    """A scale of words may run from "very well" to "badly", where "high" would mislead."""
    mean, verdict = level.means[state], level.verdict(state) or "about average"
    phrase = f"very {verdict}" if abs(mean - level.mean) > 1.5 * level.deviation else verdict
    if level.words and verdict != "spread out" and np.isfinite(mean):
        phrase = shortened_apart(level.words, MAX_WORDS)[round(mean) - 1]
        verdict = f"around {level.words[round(mean) - 1]}"
    return verdict, f"mean {minus(level.text(mean))}", phrase
