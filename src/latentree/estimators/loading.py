"""From a model, or its file, to a fitted estimator."""

from latentree.estimators.base import UNRECORDED, adopt
from latentree.estimators.classes import LatentClasses
from latentree.estimators.direct import named_pairs
from latentree.estimators.forest import LatentForest
from latentree.estimators.tree import LatentTree
from latentree.model.exchange import open_distribution
from latentree.model.forest import Forest
from latentree.model.model import Model
from latentree.model.shapes.shape import write_shape
from latentree.runtime.files import PathLike
from latentree.search.classes import DEFAULT_STARTS


def load(path: PathLike) -> LatentTree | LatentClasses | LatentForest:
    """Read a model or forest file, BIF or XMLBIF, as a fitted estimator of its kind."""
    model = open_distribution(path)
    if isinstance(model, Forest):
        record = model.record or UNRECORDED
        trees, seed, kind = len(model.trees), record.seed, record.weight_kind
        forest = LatentForest(trees, random_state=seed, weight_kind=kind)
        forest.strata, forest.psu = _design_columns(model)
        return adopt(forest, model)
    return estimator_of(model)


def estimator_of(model: Model) -> LatentTree | LatentClasses:
    record = model.record or UNRECORDED
    estimator: LatentTree | LatentClasses
    if model.is_classes:
        classes, starts = len(model.latents[0].states), record.starts or DEFAULT_STARTS
        estimator = LatentClasses(classes, n_starts=starts, random_state=record.seed)
        estimator.direct = named_pairs(model) or None
    else:
        estimator = LatentTree(
            method=record.method or "rl", effort=record.effort or "normal", random_state=record.seed
        )
        estimator.shape = write_shape(model) if record.searched else None
    estimator.weight_kind, estimator.group = record.weight_kind, model.group
    estimator.strata, estimator.psu = _design_columns(model)
    estimator.predictors = [own.name for own in model.predictors if own.name != model.group] or None
    return adopt(estimator, model)


def _design_columns(model: Model) -> tuple[str | None, str | None]:
    """Without them, a new fit would take the strata and PSUs for answers."""
    columns = {entry.use: entry.column for entry in model.codebook}
    return columns.get("stratum"), columns.get("psu")
