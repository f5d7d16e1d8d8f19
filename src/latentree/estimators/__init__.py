"""The scikit-learn estimators."""

from latentree.estimators.classes import LatentClasses, compare_classes
from latentree.estimators.loading import estimator_of, load
from latentree.estimators.tree import LatentTree

__all__ = ["LatentClasses", "LatentTree", "compare_classes", "estimator_of", "load"]
