"""What latentree raises and warns of."""

import numbers
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class InputError(ValueError):
    """The data, a file or a setting cannot be used. The message says what to do."""


class Notice(UserWarning):
    """Something was decided for you, or deserves a look. The work went on."""


_listeners: ContextVar[tuple[list[str], ...]] = ContextVar("listeners", default=())


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """A list that gathers the notices given meanwhile. They are still warned of."""
    notices: list[str] = []
    token = _listeners.set((*_listeners.get(), notices))
    try:
        yield notices
    finally:
        _listeners.reset(token)


def notify(message: str) -> None:
    for notices in _listeners.get():
        notices.append(message)
    warnings.warn(message, Notice, stacklevel=3)


def quote_list(items: Iterable[object], most: int = 6) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(text if len(text := str(item)) <= 60 else text[:57] + "...") for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def count_noun(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def as_list(values: Any) -> list[Any]:
    """An argument that may be None, one value or many, as a list."""
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


def whole_number(value: object, name: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if not least <= int(value) <= most:
        raise InputError(f"{name} must be from {least:,} to {most:,}, not {value}.")
    return int(value)


def check_seed(seed: object) -> int:
    return whole_number(seed, "The seed", 0, 2**64 - 1)
