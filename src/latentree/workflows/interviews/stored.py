"""An interview together with its cards, as the command keeps it in a file."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from latentree.data.writing import append_columns, write_csv
from latentree.errors import InputError, quote_list
from latentree.steering.engine import Interview
from latentree.steering.journal import StoredJournal
from latentree.steering.protocol import Answer, Items
from latentree.workflows.interviews.cards import MAX_SHOWN, Cards

GROUPS = {"clustering": "cluster", "themes": "theme", "segmentation": "segment"}
OF_TREES = ("themes", "segmentation")  # these steer a latent tree
TELLING = 8  # columns on a segmentation's cards


class Group(NamedTuple):
    """A cluster, theme, segment, class or tag."""

    name: str  # empty until it is given one
    size: int
    marks: list[str]  # what sets it apart
    typical: list[Any]


class Stored(NamedTuple):
    interview: Interview
    task: str
    cards: Cards
    missing: dict[str, tuple[str, ...]]  # the codes that stood for no answer, by column

    @classmethod
    def open(cls, path: Path) -> "Stored":
        journal = StoredJournal(path)
        interview, settings, arrays = Interview._reopened(journal)
        structure: Any = interview.structure
        task = type(structure).__name__.lower()
        try:
            cards = Cards.restore(settings, arrays, structure.n_items)
        except (TypeError, ValueError) as error:
            raise journal.damaged(error) from error
        if "cards" not in settings:
            cards = _own_cards(structure, task) or cards
        return cls(interview, task, cards, settings.get("missing", {}))

    def save(self, path: Path) -> None:
        settings, arrays = self.cards.dump()
        self.interview._store(path, settings | {"missing": self.missing}, arrays)

    def cards_for(self, items: Items) -> Cards:
        """A segmentation shows its rows by the answers that matter."""
        if self.task != "segmentation" or self.cards.chosen:
            return self.cards
        telling = self.interview.result().telling(items, TELLING)
        shown = [name for name in telling if name in self.cards.frame]
        return replace(self.cards, shown=shown or self.cards.shown[:MAX_SHOWN])

    def describe(self, told: Answer) -> str:
        title, (atom, answer) = self.cards.mention, told
        match self.task:
            case "classification":
                return f"{title(atom[0])} is {answer}"
            case "tagging":
                return f"{title(atom[0])} {'has' if answer else 'lacks'} {atom[1]}"
            case "hierarchy":
                a, b = (title(item) for item in atom if item != answer)
                return f"{title(answer)} is odd beside {a} and {b}"
            case "embedding":
                a, b, c, d = map(title, atom if answer else atom[2:] + atom[:2])
                return f"{a} is nearer to {b} than {'' if a == c else f'{c} is '}to {d}"
        a, b = map(title, atom)
        return f"{a} and {b} {'belong' if answer else 'do not belong'} together"

    def groups(self, result: Any) -> list[Group]:
        """In the order of their labels. A hierarchy and an embedding have none."""
        if self.task == "themes":
            return _themes(result)
        if self.task in GROUPS:
            rows = enumerate(result.clusters.to_dict("records"), 1)
            return [
                Group("" if r["name"] == str(n) else r["name"], r["size"], r["marks"], r["typical"])
                for n, r in rows
            ]
        if self.task == "classification":
            sizes = Counter(result.labels.tolist())
            return [Group(str(label), sizes[label], [], []) for label in result.classes]
        if self.task == "tagging":
            counts = zip(result.tags, result.labels.sum(axis=0).tolist(), strict=True)
            return [Group(str(tag), size, [], []) for tag, size in counts]
        return []

    def name(self, number: int, text: str) -> None:
        """Name a group, which people count from 1."""
        if self.task not in GROUPS:
            raise InputError(f"{self.task.capitalize()} has no groups to name.")
        noun, groups = GROUPS[self.task], self.groups(self.interview.result())
        if not 1 <= number <= len(groups):
            raise InputError(f"There is no {noun} {number}. They go from 1 to {len(groups)}.")
        if text.strip() in [group.name or str(n) for n, group in enumerate(groups, 1)]:
            raise InputError(f"A {noun} has that name already. Choose another.")
        self.interview.name(number - (self.task != "themes"), text)

    def remark(self, result: Any) -> str:
        """What the answers have made of the tree, where there is one."""
        if self.task == "segmentation":
            latents, columns = ", ".join(result.latents), quote_list(result.columns, 4)
            return f"The segments come from {latents}, and show most in {columns}." * bool(latents)
        if self.task != "themes":
            return ""
        if not (cost := round(result.bic_cost, 1)):
            return "The themes are branches of the tree as it was, at no cost in BIC."
        change = f"cost {cost:,} in BIC" if cost > 0 else f"improved BIC by {-cost:,}"
        return f"The tree was reshaped to fit your answers, which {change}."

    def write_table(self, result: Any, path: Path) -> None:
        if self.task == "themes":
            write_csv(path, [result.table()])
        else:
            cards = self.cards
            given = cards.frame[cards.identifiers + cards.texts or cards.shown]
            write_rows(path, given, result.table())


def write_rows(path: Path, given: pd.DataFrame, outcome: pd.DataFrame) -> None:
    added = {"row": pd.RangeIndex(1, len(given) + 1).to_numpy()}
    added |= {str(name): column.to_numpy() for name, column in outcome.items()}
    write_csv(path, append_columns(given, added))


def _themes(result: Any) -> list[Group]:
    members: dict[int, list[str]] = {}
    for column, theme in result.themes.items():
        members.setdefault(theme, []).append(column)
    names = result.group_names()
    return [Group(names[n - 1], len(own), own, []) for n, own in sorted(members.items())]


def _own_cards(structure: Any, task: str) -> Cards | None:
    """What a structure itself can show, where the interview was begun in Python."""
    if task == "themes":
        return Cards.of_columns(structure.columns)
    if task != "segmentation":
        return None
    answers = {
        column.name: pd.Categorical.from_codes(codes.astype(int), pd.Index([*column.states, ""]))
        for column, codes in zip(structure.fitted_model.columns, structure.sites.codes, strict=True)
    }
    questions = {own.name: own.question for own in structure.fitted_model.columns if own.question}
    return Cards(pd.DataFrame(answers), shown=list(answers), questions=questions)
