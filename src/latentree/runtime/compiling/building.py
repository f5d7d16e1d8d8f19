"""Compile the kernels of a package side by side, a module at a time in each of a few processes."""

import gc
import os
import re
import sys
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

from latentree.runtime.compiling import folders
from latentree.runtime.compiling.signatures import Signature, declared_signatures
from latentree.runtime.compiling.store import KERNELS, UNDER_WAY
from latentree.runtime.spares.pool import has_interpreter, start_python
from latentree.runtime.threads import available_cores

MAX_PROCESSES = 4  # each takes about 400 MB, and more would only wait for the largest module

_KERNEL = re.compile(rb"^@(kernel|in_place)\b", re.MULTILINE)

if hasattr(os, "register_at_fork"):  # a child has none of the threads that would end its wait
    os.register_at_fork(after_in_child=UNDER_WAY.clear)


@cache
def kernel_modules(package: str) -> list[str]:
    """Those that take longest to compile come first, as far as the size of their source tells."""
    root = Path(import_module(package).__path__[0])
    texts = {path: path.read_bytes() for path in sorted(root.rglob("*.py"))}
    sizes: Counter[Path] = Counter()
    for path, text in texts.items():
        if b"runtime.jit" in text:
            sizes.update({path: len(text), path.parent: len(text)})
    paths = [path for path, text in texts.items() if _KERNEL.search(text)]
    paths.sort(key=lambda path: (-sizes[path.parent], -sizes[path]))
    return [".".join((package, *path.relative_to(root).with_suffix("").parts)) for path in paths]


@cache
def declared(module: str) -> list[tuple[Any, Signature]]:
    """Each kernel of a module, with each signature that it is built for."""
    import_module(module)
    kernels = KERNELS[module].values()
    return [(kernel, own) for kernel in kernels for own in declared_signatures(kernel.py_func)]


def _lacks_code(module: str) -> bool:
    return not all(
        signature in kernel.overloads or kernel._cache.files(signature)
        for kernel, signature in declared(module)
    )


def _compile(module: str) -> None:
    for kernel, signature in declared(module):
        kernel.compile(signature)


def load(package: str, *, compiling: bool = True) -> None:
    """Make a package's kernels ready to call, or only those that need no `compiling`."""
    for module in kernel_modules(package):
        if compiling or not _lacks_code(module):
            _compile(module)


def compile_ahead(package: str, processes: int | None = None) -> None:
    """Start on the kernels that have no code yet, and return. A call to one then waits for it.

    Whatever the other processes fail to do is done by the caller, when it needs the kernel.
    """
    processes = min(processes or available_cores(), available_cores(), MAX_PROCESSES)
    if processes == 1 or not has_interpreter():
        return
    queue = deque(
        (module, Event())
        for module in kernel_modules(package)
        if module not in UNDER_WAY
        and _lacks_code(module)
        and folders.writable(declared(module)[0][0]._cache.source)
    )
    UNDER_WAY.update(queue)
    for _ in range(min(processes, len(queue))):
        Thread(target=_feed, args=(queue,), daemon=True).start()


def build(package: str) -> bool:
    """Compile and keep all of a package's kernels, and say whether that worked."""
    compile_ahead(package)
    for end in UNDER_WAY.values():
        end.wait()
    for module in filter(_lacks_code, kernel_modules(package)):
        _compile(module)
    return is_built(package)


def is_built(package: str) -> bool:
    """Whether another process would find the code of all its kernels."""
    pairs = (pair for module in kernel_modules(package) for pair in declared(module))
    return all(kernel._cache.files(signature) for kernel, signature in pairs)


def _feed(queue: deque[tuple[str, Event]]) -> None:
    """Hand one process module after module. If it fails, nobody is left waiting."""
    with suppress(OSError), start_python(__name__, "serve") as process:
        assert process.stdin and process.stdout
        for module, end in _drain(queue):
            with suppress(OSError):
                process.stdin.write(f"{module}\n".encode())
                process.stdin.flush()
                process.stdout.readline()
            end.set()
    for _, end in _drain(queue):
        end.set()


def _drain(queue: deque[tuple[str, Event]]) -> Iterator[tuple[str, Event]]:
    with suppress(IndexError):
        while True:
            yield queue.popleft()


def serve() -> None:
    """Compile the modules that are named on the input, and end as soon as it does."""
    asked: SimpleQueue[str] = SimpleQueue()
    replies, sys.stdout = sys.stdout, sys.stderr

    def listen() -> None:
        for line in sys.stdin:
            asked.put(line.strip())
        os._exit(0)

    gc.set_threshold(100_000)  # the compiler makes many lasting objects
    Thread(target=listen, daemon=True).start()
    while True:
        _compile(asked.get())
        print(file=replies, flush=True)
