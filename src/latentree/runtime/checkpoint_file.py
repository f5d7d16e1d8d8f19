"""A checkpoint as bytes: gzipped lines of JSON, a header and then one line for each stage."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from latentree.errors import InputError

FORMAT, VERSION = "latentree-checkpoint", 1
OPENING = json.dumps({"format": FORMAT})[:-1].encode()

Key = tuple[str, ...]


class Header(msgspec.Struct):
    rows: str  # their digest
    settings: dict[str, Any]
    search: str  # which release wrote the stages
    stages: int
    start: Any  # the result that those stages went on from, if any
    best: Any  # the best result so far, if any


def encode_header(header: Header) -> bytes:
    return encode_line({"format": FORMAT, "version": VERSION, **msgspec.structs.asdict(header)})


def encode_line(value: Any) -> bytes:
    """A gzip member of its own, so that it is compressed once however often it is written."""
    return gzip.compress(json.dumps(value).encode() + b"\n", 1, mtime=0)


def read(path: Path, search: str) -> tuple[Header, dict[Key, Any]]:
    """The stages come back only if this same `search` wrote them."""
    with path.open("rb") as raw, gzip.open(path) as stream:
        if raw.read(2) != b"\x1f\x8b" or stream.read(len(OPENING)) != OPENING:
            raise InputError(f"{path} is not a latentree checkpoint. Choose another name.")
        fields = json.loads(OPENING + stream.readline())
        if fields["version"] > VERSION:
            raise InputError(
                f"{path} is a checkpoint of format {fields['version']}, and this latentree reads "
                f"up to {VERSION}. Upgrade latentree, or choose another name."
            )
        header, lines = msgspec.convert(fields, Header), stream.readlines()
    if len(lines) != header.stages:
        raise EOFError
    stages = [json.loads(line) for line in lines if header.search == search]
    return header, dict(msgspec.convert(stages, list[tuple[Key, Any]]))


@contextmanager
def explain_failures(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading or decoding the file becomes an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (
        *(gzip.BadGzipFile, zlib.error, EOFError, RecursionError),
        *(msgspec.ValidationError, ValueError, TypeError, LookupError),
    ) as error:
        raise InputError(f"The checkpoint {path} is damaged. Delete it to start again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
