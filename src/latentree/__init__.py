"""Find the structure hidden in a table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from latentree.errors import InputError, Notice
    from latentree.estimators import LatentClasses, LatentTree, load
    from latentree.tables.reading import read_table

__version__ = "0.1.0"
__all__ = ["InputError", "LatentClasses", "LatentTree", "Notice", "load", "read_table"]

# Names load on first use, so that the command starts without numba or scikit-learn.
_HOMES = {
    "InputError": "errors",
    "Notice": "errors",
    "LatentClasses": "estimators",
    "LatentTree": "estimators",
    "load": "estimators",
    "read_table": "tables.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'latentree' has no attribute {name!r}")
    return getattr(import_module(f"latentree.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
