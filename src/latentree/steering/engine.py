"""The interview: ask, tell, skip, undo."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np

from latentree.errors import InputError, check_seed, whole_number
from latentree.runtime.files import PathLike
from latentree.runtime.threads import one_thread
from latentree.steering.history import QUESTION, SETTLED, History
from latentree.steering.journal import Journal, RevisionConflict, StoredJournal
from latentree.steering.protocol import Answer, Arrays, Atom, Items, Result, Structure
from latentree.steering.selection import RULES, Chooser

LARGEST_SNAPSHOT = 30
MAX_ANSWERS = 100_000


@dataclass(frozen=True)
class Question:
    items: Items
    proposal: dict[Atom, Any]  # the current structure's answer to each atom of the snapshot


def _check_text(*values: Any) -> None:
    for value in values:
        if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
            raise InputError(f"{value!r} is not valid text. Check the encoding that it came in.")


def _kind(name: str) -> type[Structure]:
    """A structure is registered by the name of its class, as soon as that is defined."""
    built_in = getattr(import_module("latentree"), name, None)  # these load on first use
    if isinstance(built_in, type) and issubclass(built_in, Structure):
        return built_in
    kinds: list[type[Structure]] = [Structure]  # type: ignore[type-abstract]
    for kind in kinds:
        kinds += kind.__subclasses__()
    if found := [kind for kind in kinds if kind.__name__ == name]:
        return found[-1]  # in a notebook, a class may be defined again
    raise InputError(
        f"This interview is about a {name!r}, which is not defined here. Import its class, or "
        "open it with Interview.open(path, structure=...)."
    )


class Interview:
    """Learn a structure from a person's answers, by Structural Query-by-Committee.

    Parameters
    ----------
    structure : Structure
        Such as `Clustering(X)`.
    seed : int
        The same seed and answers give the same questions and result.
    path : path or None
        A new file, where each answer is stored before the next question.
    snapshot_size : int or None
        Items in a question. By default, as few as make one.
    selection : "auto", "rejection", "halving" or "random"
        The structure's own rule, the paper's Algorithm 1, its Algorithm 2, or no choice at all.
    """

    def __init__(
        self,
        structure: Structure,
        seed: int = 0,
        *,
        path: PathLike | None = None,
        snapshot_size: int | None = None,
        selection: str = "auto",
    ) -> None:
        self._configure(structure, seed, snapshot_size, selection)
        self._begin(Journal())
        if path is not None:
            if not isinstance(path, str | os.PathLike):
                raise InputError(f"path must be the name of a file, not {path!r}.")
            self._store(path, {}, {})

    def _configure(self, structure: Structure, seed: Any, size: Any, selection: Any) -> None:
        if not isinstance(structure, Structure):
            raise InputError("Give a structure to interview about, such as Clustering(X).")
        if not isinstance(selection, str) or selection not in RULES:
            raise InputError(f"selection must be one of {', '.join(RULES)}, not {selection!r}.")
        self.structure, self._seed, self._selection = structure, check_seed(seed), selection
        size = structure.arity if size is None else size
        self._size = whole_number(size, "The snapshot size", structure.arity, LARGEST_SNAPSHOT)

    def _store(self, path: PathLike, more_settings: dict[str, Any], more_arrays: Arrays) -> None:
        """Move from memory to a new file."""
        own, arrays = self.structure.dump()
        kind = type(self.structure)
        about = {
            "kind": kind.__name__,
            "version": kind.version,
            "items": int(self.structure.n_items),
        }
        interview = {"seed": self._seed, "snapshot_size": self._size, "selection": self._selection}
        settings = {"structure": about | {"settings": own}, "interview": interview} | more_settings
        entries = self._journal.after(0)
        self._begin(StoredJournal.create(path, settings, arrays | more_arrays, entries))

    def _begin(self, journal: Journal) -> None:
        self._journal = journal
        self._history = History(self.structure, journal, self._seed)
        self._known: dict[str, Any] = {}  # what has been worked out since the journal last grew
        self._shown: Question | None = None
        self._follows: int | None = None
        self._catch_up()
        self._own = {entry.id for entry in self._history.standing}  # the entries that it may undo

    @classmethod
    def open(cls, path: PathLike, structure: Structure | None = None) -> Self:
        """Go on with a stored interview. `structure` is for a kind that cannot rebuild itself."""
        return cls._reopened(StoredJournal(path), structure)[0]

    @classmethod
    def _reopened(
        cls, journal: StoredJournal, structure: Structure | None = None
    ) -> tuple[Self, dict[str, Any], Arrays]:
        settings, arrays = journal.contents()
        interview = cls.__new__(cls)
        try:
            about, own = settings["structure"], settings["interview"]
            kind = _kind(about["kind"]) if structure is None else type(structure)
            if about["version"] > kind.version:
                raise InputError(
                    f"This {about['kind']} is from a newer version. Upgrade to open it."
                )
            if structure is None:
                with one_thread():
                    structure = kind.restore(
                        about["settings"] | {"version": about["version"]}, arrays
                    )
            if (kind.__name__, getattr(structure, "n_items", None)) != (
                about["kind"],
                about["items"],
            ):
                raise InputError(
                    f"This interview is about a {about['kind']} of {about['items']:,} items. "
                    "Pass that same structure."
                )
            interview._configure(structure, own["seed"], own["snapshot_size"], own["selection"])
        except (KeyError, TypeError) as error:
            raise journal.damaged(f"its settings lack {error}") from error
        interview._begin(journal)
        return interview, settings, arrays

    def _catch_up(self) -> None:
        if self._history.catch_up():
            self._known = {}

    @property
    def _revision(self) -> int:
        """Names the state that was last read from the journal."""
        return self._history._read

    @contextmanager
    def _at(self, revision: int) -> Iterator[None]:
        """Within this, an entry is written only if it is the very next after that state."""
        self._catch_up()
        if revision != self._revision:
            raise RevisionConflict
        self._follows = revision
        try:
            yield
        finally:
            self._follows = None

    def _write(self, kind: str, body: Any) -> None:
        self._own.add(self._journal.append(kind, body, self._follows))
        self._shown = None
        self._catch_up()

    def _committee(self) -> Arrays:
        if "committee" not in self._known:
            self._known["committee"] = self._history.committee()
        committee: Arrays = self._known["committee"]
        return committee

    def _asker(self) -> Structure:
        if "asker" not in self._known:
            self._known["asker"] = self.structure.extended(self._history.answers)
        asker: Structure = self._known["asker"]
        return asker

    def _result(self) -> Result:
        if "result" not in self._known:
            result = self.structure.result(self._committee(), list(self._history.answers))
            result.given_names = dict(self._history.names)
            self._known["result"] = result
        known: Result = self._known["result"]
        return known

    def ask(self) -> Question | None:
        """The next question, the same until it is answered or skipped. None if none is left."""
        self._catch_up()
        if "items" not in self._known:
            with one_thread():
                self._known["items"] = self._choose()
        items = self._known["items"]
        if items is None:
            return None
        atoms = self._asker().atoms(items)
        with one_thread():
            self._shown = Question(
                items, dict(zip(atoms, self._result().answers(atoms), strict=True))
            )
        return self._shown

    def _choose(self) -> Items | None:
        structure, history = self._asker(), self._history
        if structure.n_items < structure.arity:
            return None

        def is_open(items: Items) -> bool:
            return any(structure.key(atom) not in history.closed for atom in structure.atoms(items))

        if (pending := history.pending()) and is_open(pending):
            return pending
        size = min(self._size, structure.n_items)
        rng = history.rng(QUESTION, sum(entry.kind != "name" for entry in history.standing))
        chooser = Chooser(structure, self._committee(), history.answers, size, is_open, rng)
        return RULES[self._selection](chooser)

    def tell(self, answers: Mapping[Atom, Any]) -> None:
        """Answer any atoms, asked or not. `tell(question.proposal)` accepts a snapshot."""
        if not isinstance(answers, Mapping) or not answers:
            raise InputError("Give answers as a dict with at least one item, {atom: answer}.")
        if len(answers) + len(self._history.answers) > MAX_ANSWERS:
            raise InputError(f"An interview holds at most {MAX_ANSWERS:,} answers. Give fewer.")
        checked = []
        for given, answer in answers.items():
            atom = self.structure.check_atom(given)
            checked.append(Answer(atom, self.structure.check_answer(atom, answer)))
            _check_text(*atom, checked[-1].answer)
        self.structure.check_together([*self._history.answers, *checked])
        body: dict[str, Any] = {"answers": checked}
        key = self.structure.key
        if self._shown and {key(a) for a, _ in checked}.isdisjoint(map(key, self._shown.proposal)):
            body["pending"] = [
                item.item() if isinstance(item, np.generic) else item for item in self._shown.items
            ]
        shown = self._shown if "pending" in body else None
        self._write("tell", body)
        self._shown = shown

    def skip(self) -> None:
        """Pass over the current question, for good."""
        question = self._shown or self.ask()
        if question is None:
            raise InputError("There is no question left to skip.")
        self._write("skip", self._asker().atoms(question.items))

    def undo(self) -> None:
        """Take back the last whole tell, skip or name."""
        self._catch_up()
        # What another process has added since this one opened the file is not this one's to undo.
        own = [entry.id for entry in self._history.standing if entry.id in self._own]
        if not own:
            raise InputError("There is nothing to undo.")
        self._write("undo", own[-1])

    def name(self, group: Any, name: str) -> None:
        """Name a cluster of the current result. The name follows its most typical item."""
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A name must be some text, not {name!r}.")
        _check_text(name)
        with one_thread():
            item = int(self._result().anchor(group))
        self._write("name", [item, name.strip()])

    def result(self) -> Any:
        """The current structure. It agrees with every answer that is not in `contradictions`."""
        self._catch_up()
        with one_thread():
            return self._result()

    def predict(self, atoms: Iterable[Atom]) -> list[Any]:
        """The current structure's answers."""
        checked = [self.structure.check_atom(atom) for atom in atoms]
        result = self.result()
        with one_thread():
            return list(result.answers(checked)) if checked else []

    @property
    def answers(self) -> list[Answer]:
        """Every (atom, answer) that stands, oldest first."""
        self._catch_up()
        return list(self._history.answers)

    @property
    def contradictions(self) -> list[Answer]:
        """The (atom, answer) pairs that the rest contradict, which the result goes against."""
        given = self.answers
        ours = self.predict(atom for atom, _ in given)
        return [told for told, answer in zip(given, ours, strict=True) if told.answer != answer]

    @property
    def settled(self) -> float:
        """How far the committee agrees, from 0 to 1."""
        self._catch_up()
        if "settled" not in self._known:
            history, structure = self._history, self._asker()
            share = 1.0
            if structure.n_items >= structure.arity:
                with one_thread():
                    share = structure.settled(
                        self._committee(), history.answers, history.rng(SETTLED, 0)
                    )
            self._known["settled"] = min(max(float(share), 0.0), 1.0)
        return float(self._known["settled"])
