"""All that a report holds, prepared once for the page, the workbook, the document and figures."""

import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from latentree.analysis.study import Study
from latentree.errors import collect_notices
from latentree.estimators.shapes import shape_comparison
from latentree.model.model import Model, Record
from latentree.report.charts import data
from latentree.report.charts.data import Row, rows_of
from latentree.report.diagram.edges import edge_support
from latentree.report.diagram.layout import tree_picture
from latentree.report.picture import Picture
from latentree.report.regression import invariance_part, regression_parts
from latentree.report.sections import (
    Section,
    Theme,
    independent_parts,
    sections,
    themes,
    unrelated_columns,
)

ALPHA = 0.05  # shared among all the pairs of columns
MAX_RESIDUALS = 10
NO_PAIRS = pd.DataFrame(columns=["first", "second", "p"])

FIT_COLUMNS = {  # the heading and the decimal places
    "log_likelihood": ("Log-likelihood", 2),
    "parameters": ("Parameters", 0),
    "bic": ("BIC", 2),
    "aic": ("AIC", 2),
    "adjusted_bic": ("Adjusted BIC", 2),
    "caic": ("CAIC", 2),
    "g_squared": ("G²", 2),
    "chi_squared": ("χ²", 2),
    "residual_df": ("Residual df", 0),
    "entropy": ("Relative entropy", 3),
    "smallest_class": ("Smallest class", 3),
}


class Contents(NamedTuple):
    """The page's templates know its fields by these names."""

    title: str
    study: Study
    model: Model
    record: Record | None
    noun: str  # for a latent's state
    is_overview: bool  # it has no diagram, sections or residuals
    tree: Picture
    fit: Row
    classes: list[Row]
    brief: bool  # those had only a brief search
    shapes: list[Row]
    support: list[Row]
    themes: dict[int, Theme]
    sections: list[Section]
    is_banner_chosen: bool  # or else each latent has its own columns there
    regression: dict[str, Any]  # by latent
    invariance: tuple[Any, ...] | None
    parts: int  # that are independent of each other
    unrelated: list[str]
    unlinked: dict[str, str]  # those of them that should not be, each with a partner
    pairs: int
    level: float  # below which a pair's p is a misfit
    misfits: int
    worst: list[str]
    residuals: list[Row]  # the largest
    notices: list[str]
    fit_settings: str
    settings: str


def prepare(
    study: Study,
    *,
    title: str,
    notices: Sequence[str] = (),
    settings: Sequence[str] = (),
    fits: pd.DataFrame | None = None,
    support: pd.DataFrame | None = None,
    predictors: pd.DataFrame | None = None,
    invariance: str | None = None,
    overview: bool = False,
    **related: pd.DataFrame | None,
) -> Contents:
    """`notices` and `settings` are of the report's own run. The fit's come from its record.

    `related` are those of `sections.RELATED`.
    """
    model, record = study.model, study.model.record
    branches, unrelated = edge_support(model, support), unrelated_columns(model)
    if fits is None and model.comparison and study.own_rows:
        fits = pd.DataFrame(model.comparison.table)
    said = [
        *(record.notices if record else ()),
        *(model.comparison.notices if model.comparison else ()),
    ]
    with collect_notices() as raised:
        if not (is_banner_chosen := related.get("banner") is not None) and not overview:
            related["banner"] = study.banner()
        classes = study.classes() if fits is None else fits
        numbers = {
            "fit": rows_of(study.fit())[0],
            "classes": data.fits(classes) if len(classes) else [],
            "sections": [] if overview else list(sections(study, branches, related)),
            "regression": {} if overview else regression_parts(study, predictors),
            "invariance": None if overview else invariance_part(study, invariance),
            **unexplained_pairs(NO_PAIRS if overview else study.pair_residuals, unrelated),
        }
    return Contents(
        title=title,
        study=study,
        model=model,
        record=record,
        noun="class" if model.is_classes else "state",
        is_overview=overview,
        tree=Picture("") if overview else tree_picture(model, support),
        support=list(branches.values()),
        themes={} if overview else themes(model),
        brief=bool(fits is None and record and record.brief_classes and study.own_rows),
        shapes=rows_of(shape_comparison(model)),
        is_banner_chosen=is_banner_chosen,
        unrelated=unrelated,
        parts=independent_parts(model),
        notices=list(dict.fromkeys([*said, *notices, *raised])),
        fit_settings=_command_line(record.settings if record else ()),
        settings=_command_line(settings),
        **numbers,
    )


def unexplained_pairs(pairs: pd.DataFrame, unrelated: list[str]) -> dict[str, Any]:
    """Among thousands of pairs some pass 5% by chance, so the level is Bonferroni's."""
    level = ALPHA / max(len(pairs), 1)
    misfits = pairs[pairs["p"] < level]
    partners: dict[str, str] = {}  # of those that the model leaves unlinked, and should not
    for first, second in zip(misfits["first"], misfits["second"], strict=True):
        partners.setdefault(first, second)
        partners.setdefault(second, first)
    return {
        "unlinked": {name: partners[name] for name in unrelated if name in partners},
        "pairs": len(pairs),
        "level": level,
        "misfits": len(misfits),
        "worst": misfits[["first", "second"]].head(1).to_numpy().ravel().tolist(),
        "residuals": data.residuals(pairs, MAX_RESIDUALS) if len(pairs) else [],
    }


def _command_line(settings: Sequence[str]) -> str:
    """Words as a shell would take them. An estimator's call is one text, and stays as it is."""
    return settings[0] if len(settings) == 1 else shlex.join(settings)
