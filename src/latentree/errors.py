"""What latentree raises and warns of."""

import numbers
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """The data, a file or a setting cannot be used. The message says what to do."""


class Notice(UserWarning):
    """Something was decided for you, or deserves a look. The work went on."""


def notify(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=3)


def listed(items: Iterable[object], most: int = 6) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(text if len(text := str(item)) <= 60 else text[:57] + "...") for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def whole_number(value: object, name: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if not least <= int(value) <= most:
        raise InputError(f"{name} must be from {least:,} to {most:,}, not {value}.")
    return int(value)


def checked_seed(seed: object) -> int:
    return whole_number(seed, "The seed", 0, 2**64 - 1)
