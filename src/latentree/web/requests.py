"""Read what the page sends, and refuse anything else."""

import json
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from latentree.errors import InputError

MAX_BYTES = 2**21  # room for 30 cards of 200 tags each
LONGEST_TEXT = 200  # of a new class, tag or name
FIELDS: dict[str, dict[str, type]] = {
    "tell": {"answers": list},
    "skip": {},
    "undo": {},
    "name": {"group": int, "name": str},
}


class Act(NamedTuple):
    """One thing that the person did, and the state of the interview that they saw."""

    interview: str
    revision: int
    kind: str  # as in the journal
    answers: tuple[tuple[tuple[Any, ...], Any], ...] = ()
    group: int = 0
    name: str = ""


async def read_act(request: Request) -> Act:
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "Send the request as application/json.")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise HTTPException(413, f"A request may have at most {MAX_BYTES:,} bytes.")
        return _act(json.loads(body))
    except InputError:
        raise
    except (ValueError, RecursionError, ClientDisconnect) as error:
        raise InputError("The request is not valid JSON, or is nested too deeply.") from error


def _act(sent: Any) -> Act:
    if type(sent) is not dict or type(sent.get("kind")) is not str or sent["kind"] not in FIELDS:
        raise InputError(f"Send an object whose kind is one of {', '.join(FIELDS)}.")
    fields = {"interview": str, "revision": int, "kind": str} | FIELDS[sent["kind"]]
    if {name: type(value) for name, value in sent.items()} != fields:
        wanted = ", ".join(f"{name} ({kind.__name__})" for name, kind in fields.items())
        raise InputError(f"A request to {sent['kind']} has just these fields: {wanted}.")
    if not 0 <= sent["revision"] < 2**53:
        raise InputError("That is not a revision of this interview.")
    check_length(sent.get("name", ""))
    return Act(**sent)._replace(answers=tuple(map(_answer, sent.get("answers", ()))))


def _answer(told: Any) -> tuple[tuple[Any, ...], Any]:
    match told:
        case [[_, *_] as atom, str() | int() as answer] if all(type(x) in (str, int) for x in atom):
            return tuple(atom), answer
    raise InputError("Each answer is [atom, answer], of texts and whole numbers.")


def check_length(text: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise InputError(f"A name may have at most {LONGEST_TEXT} characters. Shorten it.")
