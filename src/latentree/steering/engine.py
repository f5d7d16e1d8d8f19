"""The interview: ask, tell, and correct what was told."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Self

import msgspec
import numpy as np

from latentree.errors import InputError, check_seed, whole_number
from latentree.runtime.files import PathLike
from latentree.runtime.threads import one_thread
from latentree.steering.history import MAX_SNAPSHOT_SIZE, History, Told
from latentree.steering.journal import Entry, Journal, RevisionConflict, StoredJournal
from latentree.steering.protocol import (
    Answer,
    Arrays,
    Atom,
    Implied,
    Items,
    Name,
    Result,
    Structure,
)
from latentree.steering.selection import RULES
from latentree.steering.state import Purpose, State

MAX_ANSWERS = 100_000
MAX_NAMED = 200  # items that the journal keeps of a named group
BUILT_IN = (
    "Classification",
    "Clustering",
    "Embedding",
    "Hierarchy",
    "Segmentation",
    "Tagging",
    "Themes",
)


@dataclass(frozen=True)
class Question:
    """A snapshot of the current structure, to accept or correct."""

    items: Items  # row positions from 0, or for themes the names of columns
    proposal: dict[Atom, Any]  # the current structure's answer to each of its atoms
    # "check" for a spot check of `settled`, and "confirm" for a missed one that is asked again
    purpose: Purpose = field(default="learn", compare=False)


class _StructureRecord(msgspec.Struct):
    kind: str
    version: int
    items: int
    settings: dict[str, Any]


def _check_text(*values: Any) -> None:
    for value in values:
        if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
            raise InputError(f"{value!r} is not valid text. Check the encoding that it came in.")


def _plain(value: Any) -> Any:
    """As it will be read from the journal."""

    def convert(own: Any) -> Any:
        if isinstance(own, np.generic | np.ndarray):
            return own.tolist()
        raise InputError(f"{own!r} cannot be stored. Give text, numbers or lists of them.")

    text = json.dumps(value, default=convert, ensure_ascii=False)
    _check_text(text)
    return json.loads(text)


def _naming(dropped: Iterable[Name], text: str = "", members: Sequence[int] = ()) -> dict[str, Any]:
    body = {"dropped": [(name.id, name.text) for name in dropped]}
    if not text:
        return body
    ranks = np.linspace(0, len(members) - 1, min(len(members), MAX_NAMED)).round().astype(int)
    return body | {"name": text, "items": [int(members[r]) for r in ranks], "size": len(members)}


def structure_class(name: str) -> Any:
    """The structure of that name. Ours load on first use, and no other is ever imported here."""
    if name in BUILT_IN:
        return getattr(import_module(f"{__package__}.structures.{name.lower()}.structure"), name)
    kinds: list[type[Structure]] = [Structure]  # type: ignore[type-abstract]
    for kind in kinds:
        kinds += kind.__subclasses__()
    if found := [kind for kind in kinds if kind.__name__ == name]:
        return found[-1]  # in a notebook, a class may be defined again
    raise InputError(
        f"This interview is about a {name!r}, which is not defined here.", code="unknown_structure"
    )


def doubts(result: Result, answers: Sequence[Answer]) -> list[bool]:
    """For each answer, whether the person should look at it again.

    One that they insist on is in doubt only if it cannot hold, and one that is implied never is.
    """
    insisted = [told for told in answers if told.insisted]
    with one_thread():
        doubted = result.doubts(answers) if answers else []
        lost = iter(Result.doubts(result, insisted))
    return [
        next(lost) if told.insisted else bool(doubt) and not isinstance(told, Implied)
        for told, doubt in zip(answers, doubted, strict=True)
    ]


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
        Items in a question. By default, as few as make one, and at most 30.
    selection : "auto", "rejection", "halving" or "random"
        The structure's own rule, the paper's Algorithm 1, its Algorithm 2, or no choice at all.
    log : list
        Another interview's `log`, to go on from. With its structure and seed, it has its result.
    """

    def __init__(
        self,
        structure: Structure,
        seed: int = 0,
        *,
        path: PathLike | None = None,
        snapshot_size: int | None = None,
        selection: str = "auto",
        log: Iterable[tuple[str, Any]] = (),
    ) -> None:
        self._configure(structure, seed, snapshot_size, selection)
        journal = Journal()
        try:
            for kind, body in log:
                journal.append(kind, _plain(body))
        except (TypeError, ValueError, msgspec.ValidationError) as error:
            raise InputError(f"log must be the log of an interview: {error}") from error
        self._begin(structure, journal)
        if path is not None:
            if not isinstance(path, str | os.PathLike):
                raise InputError(f"path must be the name of a file, not {path!r}.")
            self._store(path, {}, {})

    def _configure(self, structure: Structure, seed: Any, size: Any, selection: Any) -> None:
        if not isinstance(structure, Structure):
            raise InputError("Give a structure to interview about, such as Clustering(X).")
        if not isinstance(selection, str) or selection not in RULES:
            raise InputError(f"selection must be one of {', '.join(RULES)}, not {selection!r}.")
        self._seed, self._selection = check_seed(seed), selection
        size = structure.arity if size is None else size
        self._size = whole_number(size, "The snapshot size", structure.arity, MAX_SNAPSHOT_SIZE)

    @property
    def _settings(self) -> dict[str, Any]:
        return {"seed": self._seed, "snapshot_size": self._size, "selection": self._selection}

    def _store(self, path: PathLike, more_settings: dict[str, Any], more_arrays: Arrays) -> None:
        """Move from memory to a new file."""
        structure = self._history.first_structure
        (own, arrays), kind = structure.dump(), type(structure)
        record = _StructureRecord(kind.__name__, kind.version, int(structure.n_items), own)
        settings = {"structure": msgspec.structs.asdict(record), "interview": self._settings}
        contents = settings | more_settings, arrays | more_arrays, self._journal.after(0)
        self._begin(structure, StoredJournal.create(path, *contents))

    def _begin(self, structure: Structure, journal: Journal) -> None:
        self._journal = journal
        self._history = History(structure, journal, self._seed)
        self._state: State | None = None
        self._shown: Question | None = None
        self._follows: int | None = None
        self._catch_up()
        # The entries that it may undo and redo.
        self._own = {entry.id for entry in self._history.active + self._history.undone}

    @property
    def structure(self) -> Structure:
        """The structure that it was given, or a copy with the changes made since."""
        return self._history.structure

    @classmethod
    def open(cls, path: PathLike, structure: Structure | None = None) -> Self:
        """Go on with a stored interview. `structure` is for a kind that cannot rebuild itself."""
        journal = StoredJournal(path)
        return cls._restore(journal, *journal.read_settings(), structure)

    @classmethod
    def _restore(
        cls, journal: StoredJournal, settings: dict[str, Any], arrays: Arrays, structure: Any
    ) -> Self:
        interview = cls.__new__(cls)
        try:
            record = msgspec.convert(settings["structure"], _StructureRecord)
            kind = structure_class(record.kind) if structure is None else type(structure)
            if record.version > kind.version:
                raise InputError(f"This {record.kind} is from a newer version. Upgrade to open it.")
            if structure is None:
                with one_thread():
                    structure = kind.restore(record.settings | {"version": record.version}, arrays)
            if (kind.__name__, getattr(structure, "n_items", None)) != (record.kind, record.items):
                raise InputError(
                    f"This interview is about a {record.kind} of {record.items:,} items. "
                    "Pass that same structure."
                )
            own = settings["interview"]
            interview._configure(structure, own["seed"], own["snapshot_size"], own["selection"])
        except (KeyError, TypeError, msgspec.ValidationError) as error:
            raise journal.damage_error(f"in its settings: {error}") from error
        interview._begin(structure, journal)
        return interview

    def _catch_up(self) -> State:
        if self._history.catch_up() or self._state is None:
            self._state = State(self._history, self._size, self._selection)
        return self._state

    def _write(self, kind: str, body: Any) -> None:
        self._own.add(self._journal.append(kind, body, self._follows))
        self._shown = None
        self._catch_up()

    def ask(self) -> Question | None:
        """The next question, or None when every atom is answered or skipped.

        It has `items`, which are row positions from 0 or for themes the names of columns, and
        `proposal`, the current `{atom: answer}`. It stays the same until one of its atoms is
        answered, or it is skipped. Its `purpose` is "learn", "check" for a spot check of `settled`,
        or "confirm" for a check whose answer was a surprise, which alone is asked twice.
        """
        state = self._catch_up()
        if state.items is None:
            return None
        atoms = state.extended.atoms(state.items)
        with one_thread():
            proposal = dict(zip(atoms, state.result.answers(atoms), strict=True))
        self._shown = Question(state.items, proposal, state.purpose)
        return self._shown

    def tell(self, answers: Mapping[Atom, Any]) -> None:
        """Answer any atoms, asked or not. `tell(question.proposal)` accepts a snapshot.

        If one answer is malformed, none is taken. An interview holds up to 100,000.
        """
        state = self._catch_up()
        checked = self._check(answers)
        if len(checked) + len(self._history.told) > MAX_ANSWERS:
            raise InputError(f"An interview holds at most {MAX_ANSWERS:,} answers. Give fewer.")
        self.structure.check_together([*self._history.answers, *checked])
        body: dict[str, Any] = {"answers": checked, "items": []}
        key = self.structure.key
        if self._shown:
            is_aside = {key(a) for a, _ in checked}.isdisjoint(map(key, self._shown.proposal))
            if is_aside:
                body["pending"] = _plain(self._shown.items)
            if {*self._history.items_in(a for a, _ in checked)} <= {*self._shown.items}:
                body["items"] = _plain(self._shown.items)
            if len(guesses := {key(a): own for a, own in self._shown.proposal.items()}) > 1:
                differ = [guesses.get(key(atom), answer) != answer for atom, answer in checked]
                body["corrected"] = np.flatnonzero(differ).tolist()
        if check := state.check_of(checked):
            body["check"] = _plain(check)
        shown = self._shown if "pending" in body else None
        self._write("tell", body)
        self._shown = shown

    def _check(self, answers: Any) -> list[Answer]:
        if not isinstance(answers, Mapping) or not answers:
            raise InputError("Give answers as a dict with at least one item, {atom: answer}.")
        checked = []
        for given, answer in answers.items():
            atom = self.structure.check_atom(given)
            checked.append(Answer(atom, self.structure.check_answer(atom, answer)))
            _check_text(*atom, checked[-1].answer)
        return checked

    def _standing(self, atoms: Iterable[Any]) -> list[Answer]:
        """The latest answer to each of these atoms, which must all have one."""
        self._catch_up()
        key, checked = self.structure.key, list(map(self.structure.check_atom, atoms))
        latest = {key(answer.atom): answer for answer in self._history.answers}
        if absent := [atom for atom in checked if key(atom) not in latest]:
            raise InputError(f"No answer stands on {absent[0]!r}, so there is none to change.")
        return [latest[key(atom)] for atom in checked]

    def _correct(self, act: str, **body: Any) -> None:
        """The question on show stays, unless the groups or settings that it rests on change."""
        if self._shown and act in ("revise", "retract", "insist"):
            body["pending"] = _plain(self._shown.items)
        self._write("revise", {"act": act} | body)

    def _revise(self, answers: Mapping[Atom, Any]) -> None:
        self._catch_up()
        checked, key = self._check(answers), self.structure.key
        old = {key(atom) for atom, _ in self._standing(answers)}
        others = [told for told in self._history.answers if key(told.atom) not in old]
        self.structure.check_together(others + checked)
        self._correct("revise", answers=checked)

    def revise(self, atom: Atom, answer: Any) -> None:
        """Give another answer to an atom, in place of all that it has had."""
        self._revise({self.structure.check_atom(atom): answer})

    def retract(self, atom: Atom) -> None:
        """Remove every answer to an atom. It may then be asked again."""
        self._correct("retract", retracted=[told.atom for told in self._standing([atom])])

    def insist(self, atom: Atom) -> None:
        """Make an atom's latest answer hold against the rest. `revise` makes it ordinary again."""
        self._correct("insist", insisted=self._standing([atom]))

    def change(self, **settings: Any) -> None:
        """Change settings of the structure, such as `n_clusters`. The answers stay."""
        if not settings:
            raise InputError("Give a setting to change, such as n_clusters=3.")
        self._correct("change", change=self._checked_change(settings))

    def _checked_change(self, change: dict[str, Any]) -> Any:
        """Tried before it is written, since the journal cannot lose an entry."""
        plain, answers = _plain(change), self.answers
        with one_thread():
            self.structure.changed(plain, answers)
        return plain

    def relabel(self, old: Any, new: Any) -> None:
        """Rename a class or tag. It is merged with `new` if that exists, and removed if None."""
        self.change(relabel=[old, new])

    def move(self, item: int, group: int | None) -> None:
        """Put a row in the cluster or segment with that label, or with None in one of its own.

        The row stays there. Earlier answers that say otherwise are removed.
        """
        self._regroup("move", item, group)

    def split(self, group: int) -> None:
        """Split a cluster or segment in two, or along its names if it has several."""
        self._regroup("split", group)

    def merge(self, group: int, other: int) -> None:
        """Make one of two clusters or segments. Answers that held them apart are removed."""
        self._regroup("merge", group, other)

    def _regroup(self, act: str, *arguments: Any) -> None:
        with one_thread():
            parts = self.result().correction(act, arguments, self.answers)._asdict()
        added, renamed = parts.pop("added"), parts.pop("renamed")
        if added and (count := getattr(self.structure, "n_clusters", None)):
            parts["change"] = self._checked_change({"n_clusters": count + added})
        if renamed:
            parts["naming"] = _naming([renamed[0]], renamed[0].text, renamed[1])
        self._correct(act, **parts)

    def skip(self) -> None:
        """Pass over the current question, for good."""
        question = self._shown or self.ask()
        if question is None:
            raise InputError("There is no question left to skip.")
        self._write("skip", self.structure.extended(self._history.answers).atoms(question.items))

    def undo(self) -> None:
        """Take back the last act: a whole tell, a skip, a name or a correction."""
        self._catch_up()
        # What another process has added since this one opened the file is not this one's to undo.
        own = [entry.id for entry in self._history.active if entry.id in self._own]
        if not own:
            raise InputError("There is nothing to undo.")
        if any(e.kind == "revise" and e.id > own[-1] for e in self._history.active):
            raise InputError("Another window has corrected the interview since. Undo that first.")
        self._write("undo", own[-1])

    def redo(self) -> None:
        """Put back what `undo` last took back, if nothing else was done since."""
        self._catch_up()
        if not (undone := self._history.undone) or undone[-1].id not in self._own:
            raise InputError("There is nothing to redo.")
        self._write("redo", undone[-1].id)

    def name(self, group: Any, name: str | None) -> None:
        """Name a group of the current result, or with None clear its name.

        The name stays with those items as the groups change, and is set aside while they scatter.
        """
        if name is not None and (not isinstance(name, str) or not name.strip()):
            raise InputError(f"A name must be some text, not {name!r}.")
        _check_text(name)
        result, text = self.result(), (name or "").strip()
        with one_thread():
            result.anchor(group)
            dropped, members = result.names_on(group), result.group_items(group)
            aside = [own for own in getattr(result, "names_aside", ()) if own.text == text]
        if not (text or dropped):
            raise InputError("That group has no name to clear.")
        self._write("naming", _naming(dropped + aside, text, members))

    def drop_name(self, name: str) -> None:
        """Remove a name, whether it is on a group, shares one, or is set aside."""
        if not (dropped := [own for own in self.result().given_groups if own.text == name]):
            raise InputError(f"No group has had the name {name!r}.")
        self._write("naming", _naming(dropped))

    def result(self) -> Any:
        """The current structure. It agrees with every answer that is not in `contradictions`."""
        return self._catch_up().result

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
        return [told.answer for told in self._history.told]

    @property
    def log(self) -> list[tuple[str, Any]]:
        """Every act so far, undone or not, as its kind and its details in plain lists and dicts."""
        return [(entry.kind, _plain(entry.body)) for entry in self._journal.after(0)]

    @property
    def questions(self) -> int:
        """How many questions the answers belong to. A move, split or merge counts as one."""
        self._catch_up()
        return len({told.origin.number for told in self._history.told})

    @property
    def contradictions(self) -> list[Answer]:
        """The (atom, answer) pairs that the rest contradict, unless they are insisted on."""
        given = self.answers
        return [
            told for told, doubt in zip(given, doubts(self.result(), given), strict=True) if doubt
        ]

    @property
    def settled(self) -> float:
        """How far the committee agrees, from 0 (no more than by chance) to 1.

        It is never more than the spot checks vouch for, which before any is about 0.88.
        """
        return self._catch_up().settled


class SharedInterview(Interview):
    """An interview as a front end holds it, while other windows and processes may answer too."""

    @classmethod
    def restore(cls, journal: StoredJournal, settings: dict[str, Any], arrays: Arrays) -> Self:
        return cls._restore(journal, settings, arrays, None)

    def save(self, path: PathLike, settings: dict[str, Any], arrays: Arrays) -> None:
        """Move to a new file, which also keeps these settings and arrays."""
        self._store(path, settings, arrays)

    @property
    def journal(self) -> Journal:
        return self._journal

    @property
    def revision(self) -> int:
        """Names the state that was last read from the journal."""
        return self._history.revision

    @property
    def last_entry(self) -> Entry | None:
        """The latest that stands, whoever wrote it."""
        return next(reversed(self._history.active), None)

    @property
    def undone_entry(self) -> Entry | None:
        """The one that `redo` would put back."""
        return next(reversed(self._history.undone), None)

    @property
    def told(self) -> list[Told]:
        """`answers`, each with the question that it was given to."""
        return list(self._history.told)

    def revise_all(self, answers: Mapping[Atom, Any]) -> None:
        self._revise(answers)

    def retract_all(self, atoms: Iterable[Atom]) -> None:
        self._correct("retract", retracted=[told.atom for told in self._standing(atoms)])

    def insist_all(self, atoms: Iterable[Atom]) -> None:
        self._correct("insist", insisted=self._standing(atoms))

    def resize(self, snapshot_size: int) -> None:
        """From now on, and when the file is next opened."""
        self._configure(self.structure, self._seed, snapshot_size, self._selection)
        self._journal.write_setting("interview", self._settings)
        self._state = self._shown = None

    def adopt_entries(self) -> None:
        """Let `undo` and `redo` act on what other processes have written too."""
        self._own.update(entry.id for entry in self._history.active + self._history.undone)

    @contextmanager
    def at(self, revision: int) -> Iterator[None]:
        """Within this, an entry is written only if it is the very next after that state."""
        self._catch_up()
        if revision != self.revision:
            raise RevisionConflict
        self._follows = revision
        try:
            yield
        finally:
            self._follows = None
