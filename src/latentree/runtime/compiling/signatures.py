"""The types that a kernel is built for, read from its annotations."""

from collections.abc import Callable
from itertools import product
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numba
import numpy as np

Signature = tuple[Any, ...]  # numba's type for each argument


def declared_signatures(function: Callable[..., Any]) -> list[Signature]:
    """One, unless an argument is annotated with a union."""
    hints = get_type_hints(function, include_extras=True)
    hints.pop("return", None)
    try:
        return [tuple(map(numba.typeof, own)) for own in product(*map(_examples, hints.values()))]
    except TypeError as error:
        raise TypeError(f"The kernel {function.__name__} cannot be built: {error}") from None


def _examples(hint: Any) -> list[Any]:
    """A value of each type that the hint allows."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint in (int, float, bool):
        return [hint()]
    if isinstance(hint, type) and issubclass(hint, np.generic):
        return [np.zeros(1, hint)[0]]
    if origin is Union:
        return [value for part in parts for value in _examples(part)]
    if origin is tuple:
        return list(product(*map(_examples, parts)))
    if origin is Annotated and isinstance(parts[1], np.dtype):
        return [np.zeros(1, parts[1])[0]]
    if origin is Annotated:
        (element,) = get_args(get_args(parts[0])[-1]) or get_args(parts[0])[-1:]
        return [np.zeros((2,) * parts[1], element)]
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return [hint(*own) for own in product(*map(_examples, fields))]
    raise TypeError(f"{hint} is no exact type. Give an array's dimensions, as in Floats2.")
