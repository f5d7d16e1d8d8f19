"""How every kernel is compiled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from latentree.runtime.compiling.linking import Pipeline
from latentree.runtime.compiling.store import KERNELS, Store, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering and fused multiply-add are allowed. NaN and infinity keep their meaning.
FASTMATH = {"contract", "reassoc", "nsz"}

_OPTIONS = {
    "fastmath": FASTMATH,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": Pipeline,
    # Left unsaid, these two would be those of whichever caller was compiled first.
    "_nrt": True,
    "forceinline": False,
}

# numba compiles a routine anew for each literal that it is called with, unless the literal is cast.
as_int = cast(Callable[[int], int], np.int64)


def kernel(function: Function, **options: bool) -> Function:
    """A routine that Python calls. It is built ahead of time, for the types that it annotates."""
    # Its symbol is named after it, and another version's may be in this process.
    function.__qualname__ += f"_{source_digest(Path(function.__code__.co_filename).parent)}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS | options)(function)
    dispatcher._cache = Store(function)
    KERNELS.setdefault(function.__module__, {})[function.__name__] = dispatcher
    return cast(Function, dispatcher)


def in_place(function: Function) -> Function:
    """A kernel that makes no arrays, so that other kernels call it as cheaply as an `inner` one."""
    return kernel(function, _nrt=False)


def allocating(function: Function) -> Function:
    """A routine that only kernels call, and that makes arrays. Its code is cached within theirs."""
    return _private(function)


def inner(function: Function) -> Function:
    """One that makes none, so that it can skip the atomic reference counts on arrays and views."""
    return _private(function, _nrt=False)


def inlined(function: Function) -> Function:
    """An inner routine copied into each caller, where constant arguments unroll its loops."""
    return _private(function, _nrt=False, forceinline=True)


def exact(function: Function) -> Function:
    """An inner routine whose arithmetic stays as written."""
    return _private(function, _nrt=False, fastmath=False)


def exact_allocating(function: Function) -> Function:
    """One that makes arrays."""
    return _private(function, fastmath=False)


def exact_inlined(function: Function) -> Function:
    return _private(function, _nrt=False, fastmath=False, forceinline=True)


def _private(function: Function, **options: bool) -> Function:
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS | options)(function))
