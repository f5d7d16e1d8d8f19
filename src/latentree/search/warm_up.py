"""Load the model's kernels ahead of a fit, or compile them where the package has none that fit."""

from functools import cache

from latentree.runtime.compiling import building

_KERNELS = "latentree.model.inference.kernels"


def compile_ahead(threads: int | None = None) -> None:
    """Start on any that need compiling, in so many other processes, while this one goes on."""
    building.compile_ahead(_KERNELS, threads)


@cache
def load_kernels() -> None:
    building.load(_KERNELS)


def load_kept_kernels() -> None:
    """For a process that leaves the compiling to another."""
    building.load(_KERNELS, compiling=False)
