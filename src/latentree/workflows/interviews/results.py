"""Write an interview's outcome, for its own items or for new rows."""

from pathlib import Path
from typing import Any

from latentree.data.codebook.rules import identifiers_in
from latentree.data.reading import parse_values, read_text
from latentree.data.writing import write_csv
from latentree.errors import InputError, notify
from latentree.model.exchange import ENDINGS
from latentree.model.storage import save_model
from latentree.workflows.inputs import check_destination
from latentree.workflows.interviews.cards import digest_of
from latentree.workflows.interviews.columns import blank, missing_in
from latentree.workflows.interviews.session import Session
from latentree.workflows.interviews.tasks.base import number_rows
from latentree.workflows.settings import SettingError, Source


def open_result(path: Path, out: Path | None, new: Source | None) -> tuple[Session, int | None]:
    """The stored interview, and the number of rows written to `out`, if any were."""
    check_destination(out, path, new.path if new else None)
    session = Session.open(path)
    if not session.interview.answers:
        message = "The interview has no answers yet, so this is only the machine's first guess."
        notify(message, code="no_answers")
    if out is None:
        return session, None
    if session.cards.digest is not None and session.cards.digest == digest_of(out):
        raise InputError(f"{out} is the table that the interview is about. Choose another name.")
    if (ending := out.suffix.lower()) in (*ENDINGS, ".html"):
        raise SettingError(f"out writes CSV, or a model as .json, so {out} would be misnamed.")
    if ending == ".json" and (new or not session.task.has_model):
        subject = "Applying it" if new else session.task.name.capitalize()
        raise InputError(f"{subject} gives rows, not a model. End the file's name in .csv.")
    result = session.interview.result()
    return session, _apply(session, result, new, out) if new else write_result(session, result, out)


def write_result(session: Session, result: Any, out: Path) -> int | None:
    """As a model if `out` ends in .json, or else as rows, whose number is given."""
    if out.suffix.lower() == ".json":
        save_model(result.fitted_model, out)
        return None
    parts = list(session.task.table(session.cards, result))
    write_csv(out, parts)
    return sum(map(len, parts))


def _apply(session: Session, result: Any, new: Source, out: Path) -> int:
    table, cards = read_text(new.path, new.encoding, sheet=new.sheet), session.cards
    frame = parse_values(table, new.keep_na)
    frame = blank(blank(frame, session.missing), missing_in(new, frame))
    naming = {*cards.identifiers, *cards.texts, *identifiers_in(frame)}
    given = table.frame[[name for name in frame if name in naming]]
    write_csv(out, number_rows(given, session.task.apply(result, frame)))
    return len(frame)
