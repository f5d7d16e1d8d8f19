"""How every kernel is compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering and fused multiply-add are allowed. NaN and infinity keep their meaning.
FASTMATH = {"contract", "reassoc", "nsz"}

# numba checks only the file that defines a cached function, not the files of those it calls.
# Cache entries are named after the function, so a digest of the whole folder goes in each name.
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:8]

_OPTIONS = {"fastmath": FASTMATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """A routine that Python calls."""
    function.__qualname__ += f"_{_SOURCES}"
    return cast(Function, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """A routine that only kernels call. Its code is cached within theirs."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """An inner routine copied into each caller, where constant arguments unroll its loops."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))
