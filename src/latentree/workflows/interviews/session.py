"""One interview behind the page. Each act names the state that it answers, and counts only once."""

import hashlib
import json
import threading
from pathlib import Path
from typing import Any, NamedTuple

from latentree.errors import InputError, count_noun
from latentree.report.look import percent
from latentree.steering.journal import Entry, RevisionConflict
from latentree.steering.protocol import Answer, Atom, Items
from latentree.web.requests import Act, check_length
from latentree.web.views import question_view
from latentree.workflows.interviews.questions import spelled
from latentree.workflows.interviews.stored import GROUPS, Stored


class Moment(NamedTuple):
    """The interview as it stood. It can be drawn at leisure, while further answers come in."""

    revision: int
    result: Any
    answers: list[Answer]
    items: Items


class Sitting:
    def __init__(self, stored: Stored, path: Path) -> None:
        self.stored, self._interview, self._name = stored, stored.interview, path.name
        self._lock = threading.RLock()
        # The same after a restart, so that an answer kept by the browser finds its own interview.
        about = [str(path.resolve()), stored.task, stored.cards.digest, len(stored.cards.frame)]
        self._identity = hashlib.sha256(json.dumps(about).encode()).hexdigest()[:16]

    def latest(self) -> int:
        """The file's revision. This never waits for the next question to be chosen."""
        return self._interview._journal.last()

    def moment(self) -> Moment:
        interview = self._interview
        with self._lock:
            while True:
                question, revision = interview.ask(), interview._revision
                items = question.items if question else ()
                moment = Moment(revision, interview.result(), interview.answers, items)
                if revision == interview._revision:  # or else another process wrote meanwhile
                    return moment

    def state(self) -> dict[str, Any]:
        interview = self._interview
        with self._lock:
            question, revision = interview.ask(), interview._revision
            settled, standing = interview.settled, interview._history.standing
            return {
                "interview": self._identity,
                "revision": revision,
                "file": self._name,
                "task": self.stored.task,
                "noun": GROUPS.get(self.stored.task),
                "question": question and question_view(self.stored, question),
                "answers": len(interview.answers),
                "settled": [settled, percent(settled)],
                "last": self._wording(standing[-1]) if standing else None,
            }

    def _wording(self, entry: Entry) -> str:
        if entry.kind == "tell":
            (atom, answer), *more = entry.body["answers"]
            rest = f", and {count_noun(len(more), 'more answer')}" if more else ""
            return self.stored.describe(Answer(tuple(atom), answer)) + rest
        return "a skip" if entry.kind == "skip" else f"the name {entry.body[1]}"

    def carry_out(self, act: Act) -> None:
        """Raises `RevisionConflict` if something else was done first. A repeat does nothing."""
        if act.interview != self._identity:
            raise RevisionConflict
        with self._lock:
            answers = self._answers(act)
            try:
                self._write(act, answers)
            except RevisionConflict:
                if not any(_is_same(act, answers, entry) for entry in self._since(act)[:1]):
                    raise

    def _since(self, act: Act) -> list[Entry]:
        """The entries that have overtaken the act. A name given meanwhile changes no question."""
        entries = self._interview._journal.after(act.revision)
        return [e for e in entries if e.kind != "name" or act.kind in ("name", "undo")]

    def _write(self, act: Act, answers: dict[Atom, Any]) -> None:
        interview = self._interview
        question, revision = interview.ask(), interview._revision
        if act.revision > revision or self._since(act):
            raise RevisionConflict
        with interview._at(revision):
            if act.kind == "tell":
                width = 1 if self.stored.task == "tagging" else None
                named = {item for atom in answers for item in atom[:width]}
                if question is None or not named <= set(question.items):
                    raise InputError("That answer is about other cards than those on show.")
                interview.tell(answers)
            elif act.kind == "skip":
                interview.skip()
            elif act.kind == "name":
                self.stored.name(act.group, act.name)
            else:
                # The page shows what will be taken back, so it may be another process's entry.
                interview._own.update(entry.id for entry in interview._history.standing)
                interview.undo()

    def _answers(self, act: Act) -> dict[Atom, Any]:
        structure, answers = self._interview.structure, {}
        result = self._interview.result()
        for atom, answer in act.answers:
            if self.stored.task == "classification":
                answer = _label(answer, result.classes)
            elif self.stored.task == "tagging":
                atom = (*atom[:-1], _label(atom[-1], result.tags))
            checked = structure.check_atom(atom)
            answers[checked] = structure.check_answer(checked, answer)
        if len(set(map(structure.key, answers))) < len(act.answers):
            raise InputError("The request answers one thing twice. Give each answer once.")
        return answers


def _label(text: Any, labels: list[Any]) -> Any:
    """Classes and tags travel as text, since a browser would round a long number."""
    if not isinstance(text, str):
        raise InputError("Send a class or a tag as text.")
    label = spelled(text, labels)
    if label not in labels:
        check_length(text)
    return label


def _is_same(act: Act, answers: dict[Atom, Any], entry: Entry) -> bool:
    """Whether the entry is this very act, from an earlier try whose reply was lost."""
    if entry.kind != act.kind:
        return False
    if act.kind == "tell":
        return answers == {tuple(atom): answer for atom, answer in entry.body["answers"]}
    return act.kind != "name" or entry.body[1] == act.name.strip()
