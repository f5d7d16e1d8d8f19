"""A file of machine code for each kernel and signature, named by all that the code depends on.

It stands in for numba's cache, which is tied to one writable folder, whose index loses entries
when processes write together, and which sets up the whole compiler before it loads anything.
"""

import hashlib
import logging
import os
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

import llvmlite
import numba
import numpy as np
from llvmlite import binding
from numba.core import caching, serialize, sigutils
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from latentree.errors import InputError
from latentree.runtime.compiling import folders
from latentree.runtime.compiling.signatures import Signature
from latentree.runtime.files import atomic_bytes

KERNELS: dict[str, dict[str, Any]] = {}  # numba's dispatchers, by module and name
UNDER_WAY: dict[str, Event] = {}  # the modules that other processes are compiling, and their ends

_COMPILED = re.compile(rb"numba|runtime\.jit")  # marks the files that hold compiled code
_SETTINGS = (  # those of numba that change the code
    *("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "ENABLE_AVX", "USING_SVML"),
    *("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "DEBUG_NRT"),
)
_COMPILING_ONCE = (
    "latentree is compiling its kernels for this machine. This happens once, and takes up to a "
    "minute."
)
_COMPILING_ALWAYS = (
    "latentree is compiling its kernels, which takes up to a minute. It has nowhere safe to keep "
    "them, so every run does. To keep them, set NUMBA_CACHE_DIR to a folder that only you can "
    "write to."
)


@cache
def source_digest(folder: Path) -> str:
    """Of the compiled code in a folder, and of how it is compiled.

    A kernel therefore calls only routines of its own folder.
    """
    here = Path(__file__)
    ways = here.parent.with_name("jit.py"), here.with_name("linking.py"), here
    texts = (path.read_bytes() for path in (*ways, *sorted(folder.glob("*.py"))))
    compiled = b"".join(text for text in texts if _COMPILED.search(text))
    return hashlib.sha256(compiled).hexdigest()[:12]


@cache
def _platform() -> str:
    """The system, the processor with its every feature, and the compiler."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    python = sys.implementation.cache_tag, getattr(sys, "abiflags", "")
    versions = numba.__version__, llvmlite.__version__, np.__version__.split(".")[:2]
    return repr((processor, python, versions, [getattr(numba.config, n, None) for n in _SETTINGS]))


@cache
def _announce(is_kept: bool) -> None:
    logging.getLogger("latentree").warning(_COMPILING_ONCE if is_kept else _COMPILING_ALWAYS)


class Callee(NamedTuple):
    """A kernel, as the code of another refers to it."""

    module: str
    name: str
    signature: Signature
    symbol: str  # which differs from one compilation to the next

    def load(self) -> None:
        import_module(self.module)
        kernel = KERNELS[self.module][self.name]
        kernel.compile(self.signature)
        result = kernel.overloads[self.signature]
        address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        binding.add_symbol(self.symbol, address)


class Store(caching.NullCache):  # type: ignore[misc]
    """One kernel's files. numba asks it before compiling, and tells it afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__name__
        self.source = Path(function.__code__.co_filename).parent
        self._digest = source_digest(self.source)

    def _file_name(self, signature: Signature) -> str:
        key = repr((self._module, self._digest, _platform(), list(map(str, signature))))
        return f"{self._name}.{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"

    def files(self, signature: Signature) -> list[Path]:
        paths = (folder / self._file_name(signature) for folder in folders.readable(self.source))
        return list(filter(os.path.isfile, paths))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        signature = tuple(sigutils.normalize_signature(sig)[0])
        if (result := self._load(signature, target_context)) is not None:
            return result
        _announce(folders.writable(self.source) is not None)
        end = UNDER_WAY.get(self._module)
        while end and not end.wait(0.05) and not self.files(signature):
            pass
        return self._load(signature, target_context)

    def _load(self, signature: Signature, context: Any) -> Any:
        for path in self.files(signature):
            try:
                calls, parts = pickle.loads(zlib.decompress(path.read_bytes()))
            except (OSError, zlib.error):  # which has a checksum, so damaged code never runs
                continue
            rtsys.initialize(context)
            for callee in calls:
                callee.load()
            return self._mark(CompileResult._rebuild(context, *parts), signature)
        return None

    def _mark(self, result: Any, signature: Signature) -> Any:
        symbol = result.fndesc.llvm_func_name
        result.library.kernel = Callee(self._module, self._name, signature, symbol)
        return result

    def save_overload(self, sig: Any, cres: Any) -> None:
        signature = tuple(sigutils.normalize_signature(sig)[0])
        self._mark(cres, signature)
        folder = folders.writable(self.source)
        if folder and not cres.library.has_dynamic_globals:  # addresses that hold in one process
            content = serialize.dumps((cres.library.calls, cres._reduce()))
            with suppress(InputError), atomic_bytes(folder / self._file_name(signature)) as stream:
                stream.write(zlib.compress(content))
