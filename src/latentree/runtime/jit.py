"""How every kernel is compiled."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering and fused multiply-add are allowed. NaN and infinity keep their meaning.
FASTMATH = {"contract", "reassoc", "nsz"}

# numba checks only the file that defines a cached function, not the files of those it calls.
# Cache entries are named after the function, so a digest of the whole folder goes in each name.
_SOURCES = hashlib.sha256(
    b"".join(
        path.read_bytes()
        for path in sorted(
            Path(__file__).parents[1].joinpath("model", "inference", "kernels").glob("*.py")
        )
    )
).hexdigest()[:8]

_OPTIONS = {"fastmath": FASTMATH, "error_model": "numpy", "no_cfunc_wrapper": True}

# numba compiles a routine anew for each literal that it is called with, unless the literal is cast.
plain = cast(Callable[[int], int], np.int64)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says why the first run is slow. numba sends this event only when its cache has no entry."""

    said = False

    def on_start(self, happening: Any) -> None:
        if not self.said and happening.data["dispatcher"].py_func.__module__.startswith(
            "latentree."
        ):
            self.said = True
            logging.getLogger("latentree").warning(
                "latentree is compiling its kernels for this machine. This happens once, and takes "
                "up to a minute."
            )

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """A routine that Python calls."""
    function.__qualname__ += f"_{_SOURCES}"
    return cast(Function, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))


def allocating(function: Function) -> Function:
    """A routine that only kernels call, and that makes arrays. Its code is cached within theirs."""
    return _private(function)


def inner(function: Function) -> Function:
    """One that makes none, so that it can skip the atomic reference counts on arrays and views."""
    return _private(function, _nrt=False)


def inlined(function: Function) -> Function:
    """An inner routine copied into each caller, where constant arguments unroll its loops."""
    return _private(function, _nrt=False, forceinline=True)


def _private(function: Function, **options: bool) -> Function:
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function))
