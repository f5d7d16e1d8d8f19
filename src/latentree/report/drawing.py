"""Draw pictures as SVG."""

from collections.abc import Mapping
from functools import cache

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from latentree.model.model import Model
from latentree.report.diagram.layout import tree_picture
from latentree.report.look import plain
from latentree.report.picture import Picture


def tree_svg(
    model: Model, support: pd.DataFrame | None = None, groups: Mapping[str, int] | None = None
) -> str:
    """The tree as one SVG element, with no style sheet, script or id to clash with a page's.

    `support` has a row for each edge between latents. `groups` maps columns to theme numbers.
    """
    return str(svg(tree_picture(model, support, groups)))


def svg(picture: Picture) -> Markup:
    return Markup(templates().get_template("picture.svg").render(picture=picture))


@cache
def templates() -> Environment:
    return Environment(
        loader=PackageLoader("latentree.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # folding constants takes longer than the one rendering that follows
    )


def _finalize(value: object) -> object:
    """Every value on its way into a template: coordinates are rounded and text is made plain."""
    if isinstance(value, float):
        return Markup(f"{value:z.1f}".removesuffix(".0"))
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value
