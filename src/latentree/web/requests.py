"""Read what the page sends, and refuse anything else."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from latentree.errors import InputError
from latentree.workflows.interviews.questions import MAX_NAME

MAX_BYTES = 2**23  # room for a codebook
MAX_ACT_BYTES = 2**21  # in an interview: room for 30 cards of 200 tags each
Atom = Annotated[tuple[str | int, ...], Meta(min_length=1)]
Answers = list[tuple[Atom, str | bool | int | float]]
Words = Annotated[str, Meta(max_length=MAX_NAME)]


class Act(msgspec.Struct, tag_field="kind", tag=str.lower, forbid_unknown_fields=True):
    """One thing that the person did, and the state of the interview that they saw."""

    interview: str
    revision: Annotated[int, Meta(ge=0, lt=2**53)]


class Tell(Act):
    answers: Answers


class Skip(Act):
    pass


class Undo(Act):
    pass


class Redo(Act):
    pass


class Revise(Act):
    answers: Answers


class Retract(Act):
    atoms: list[Atom]


class Insist(Act):
    atoms: list[Atom]


class Name(Act):
    group: int
    name: Words


class Drop(Act):
    name: str


class Relabel(Act):
    old: str
    new: Words | None


class Move(Act):
    item: int
    group: int | None


class Split(Act):
    group: int


class Merge(Act):
    group: int
    other: int


class Ignore(Act):
    columns: list[str]


AnyAct = (
    (Tell | Skip | Undo | Redo)
    | (Revise | Retract | Insist)
    | (Name | Drop | Relabel)
    | (Move | Split | Merge | Ignore)
)


class Query(msgspec.Struct):
    """What an address asks for."""

    search: Words = ""
    doubtful: bool = False
    start: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    number: int = 1  # of a group


def read_query(request: Request) -> Query:
    try:
        return msgspec.convert(dict(request.query_params), Query, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The address cannot be read: {error}.") from error


async def read_act(request: Request) -> Act:
    act: Act = await read_json(request, AnyAct, MAX_ACT_BYTES)
    return act


async def read_json(request: Request, kind: Any, limit: int = MAX_BYTES) -> Any:
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "Send the request as application/json.")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"A request may have at most {limit:,} bytes.")
    except ClientDisconnect as error:
        raise InputError("The request did not arrive whole.") from error
    return decode(body, kind)


def decode(text: str | bytearray, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"The request cannot be read: {error}.") from error
