"""What latentree raises and warns of."""

import numbers
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from latentree.remedies import REMEDIES, Remedy
from latentree.text import shortened


class Message(Exception):
    """What happened, apart from its remedy, which each front end words in its own terms.

    `message` names no flag or argument. `code` says which kind of thing happened, and `columns`
    to which columns. As a string, it ends with the remedy for Python.
    """

    def __init__(self, message: str, *, code: str = "", columns: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.message, self.code, self.columns = message, code, tuple(columns)

    def with_remedy(self, remedies: Mapping[str, Remedy]) -> str:
        if (remedy := remedies.get(self.code)) is None:
            return self.message
        return f"{self.message} {remedy if isinstance(remedy, str) else remedy(self.columns)}"

    def __str__(self) -> str:
        return self.with_remedy(REMEDIES)


class InputError(Message, ValueError):
    """The data, a file or a setting cannot be used. The message says what to do."""

    def about(self, subject: object) -> "InputError":
        """The same error, after the name of the file or thing that it is about."""
        return InputError(f"{subject}: {self.message}", code=self.code, columns=self.columns)


class Notice(Message, UserWarning):
    """Something was decided for you, or deserves a look. The work went on.

    Attributes
    ----------
    code : str
        The kind of notice, such as `"binned"`.
    columns : tuple of str
        The columns that it is about, if any.
    message : str
        What happened. `str(notice)` adds the remedy.
    """


_Listener = Callable[[Notice], object]
_listeners: ContextVar[tuple[_Listener, ...]] = ContextVar("listeners", default=())


@contextmanager
def listen_to_notices(listener: _Listener) -> Iterator[None]:
    """It is told each notice that this thread gives meanwhile. They are still warned of."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """A list that gathers their messages."""
    messages: list[str] = []
    with listen_to_notices(lambda notice: messages.append(notice.message)):
        yield messages


def notify(message: str, *, code: str, columns: Iterable[str] = ()) -> None:
    notice = Notice(message, code=code, columns=columns)
    for listener in _listeners.get():
        listener(notice)
    warnings.warn(notice, stacklevel=3)


def quote_list(items: Iterable[object], most: int = 6) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(shortened(str(item), 60)) for item in items]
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
