"""Read what the page sends, and refuse anything else."""

from typing import Annotated

import msgspec
from msgspec import Meta
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from latentree.errors import InputError
from latentree.workflows.interviews.questions import MAX_NAME

MAX_BYTES = 2**21  # room for 30 cards of 200 tags each
Atom = Annotated[tuple[str | int, ...], Meta(min_length=1)]


class Act(msgspec.Struct, tag_field="kind", tag=str.lower, forbid_unknown_fields=True):
    """One thing that the person did, and the state of the interview that they saw."""

    interview: str
    revision: Annotated[int, Meta(ge=0, lt=2**53)]


class Tell(Act):
    answers: list[tuple[Atom, str | bool | int | float]]


class Skip(Act):
    pass


class Undo(Act):
    pass


class Name(Act):
    group: int
    name: Annotated[str, Meta(max_length=MAX_NAME)]


async def read_act(request: Request) -> Act:
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "Send the request as application/json.")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise HTTPException(413, f"A request may have at most {MAX_BYTES:,} bytes.")
        act: Act = msgspec.json.decode(body, type=Tell | Skip | Undo | Name)
    except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect) as error:
        raise InputError(f"The request cannot be read: {error}.") from error
    return act
