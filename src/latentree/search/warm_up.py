"""Load the model's kernels ahead of a fit, or compile them where the package has none that fit."""

from functools import cache
from importlib import import_module

from latentree.runtime.compiling import building
from latentree.runtime.spares.pool import start_spares

_KERNELS = "latentree.model.inference.kernels"
# A spare process takes most of a second to start, and finds work only among several regions.
SPARE_CELLS, COLUMNS_PER_SPARE = 250_000, 25
MAX_SHARERS = 12  # processes, with this one: each takes about 200 MB


def compile_ahead(threads: int | None = None) -> None:
    """Start on any that need compiling, in so many other processes, while this one goes on."""
    building.compile_ahead(_KERNELS, threads)


@cache
def load_kernels() -> None:
    building.load(_KERNELS)


def load_kept_kernels() -> None:
    """For a process that leaves the compiling to another."""
    building.load(_KERNELS, compiling=False)


def spares_ahead(rows: int, columns: int, threads: int) -> None:
    """Start the processes that a search on so large a table can use, unless each would compile."""
    sharers = min(columns // COLUMNS_PER_SPARE, threads, MAX_SHARERS)
    if sharers > 1 and rows * columns >= SPARE_CELLS and building.is_built(_KERNELS):
        import joblib  # its count heeds a container's quota, which is often far below its cores

        start_spares(min(sharers, joblib.cpu_count()) - 1, _load_search)


def _load_search() -> None:
    import_module("latentree.search.large.course")
    load_kept_kernels()
