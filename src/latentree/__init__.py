"""Find the structure hidden in a table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from latentree.version import __version__ as __version__

if TYPE_CHECKING:
    from latentree.data.reading import read_table
    from latentree.errors import InputError, Notice
    from latentree.estimators import LatentClasses, LatentTree, compare_classes, load
    from latentree.interview.engine import Interview
    from latentree.interview.protocol import Result, Structure
    from latentree.report.analysis import Analysis
    from latentree.structures.classification import Classification
    from latentree.structures.clustering import Clustering
    from latentree.structures.embedding import Embedding
    from latentree.structures.hierarchy import Hierarchy
    from latentree.structures.segmentation import Segmentation
    from latentree.structures.tagging import Tagging
    from latentree.structures.themes import Themes

__all__ = [
    "Analysis",
    "Classification",
    "Clustering",
    "Embedding",
    "Hierarchy",
    "InputError",
    "Interview",
    "LatentClasses",
    "LatentTree",
    "Notice",
    "Result",
    "Segmentation",
    "Structure",
    "Tagging",
    "Themes",
    "compare_classes",
    "load",
    "read_table",
]

# Names load on first use, so that the command starts without numba or scikit-learn.
_HOMES = {
    "InputError": "errors",
    "Notice": "errors",
    "LatentClasses": "estimators",
    "LatentTree": "estimators",
    "Interview": "interview.engine",
    "Result": "interview.protocol",
    "Structure": "interview.protocol",
    "Classification": "structures.classification",
    "Clustering": "structures.clustering",
    "Embedding": "structures.embedding",
    "Hierarchy": "structures.hierarchy",
    "Segmentation": "structures.segmentation",
    "Tagging": "structures.tagging",
    "Themes": "structures.themes",
    "Analysis": "report.analysis",
    "compare_classes": "estimators",
    "load": "estimators",
    "read_table": "data.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'latentree' has no attribute {name!r}")
    return getattr(import_module(f"latentree.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
