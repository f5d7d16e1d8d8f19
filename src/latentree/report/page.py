"""The report: one HTML file that needs no network, and no script but to ask the model."""

import base64
import hashlib
from functools import partial
from importlib import resources
from typing import Any

import pandas as pd
from markupsafe import Markup

from latentree.analysis.summary import PATTERN_FIGURES, row_count
from latentree.analysis.topics import has_many_topics, is_like_words, topics
from latentree.errors import count_noun
from latentree.report import look
from latentree.report.asking import asking, asking_style, topics_only
from latentree.report.charts import group_pictures, leaf_pictures, leaves, pictures
from latentree.report.charts.predictors import sizes_along
from latentree.report.charts.wording import worded_chart
from latentree.report.contents import FIT_COLUMNS, Contents
from latentree.report.drawing import svg, templates
from latentree.report.tables import table
from latentree.report.tables.banner import banner_table
from latentree.report.tables.words import Words
from latentree.runtime.files import PathLike, atomic_text
from latentree.version import __version__

HEATS = 10  # steps of shade in a table of probabilities


def write_page(contents: Contents, path: PathLike) -> None:
    style, model = _style(), contents.model
    is_words = is_like_words(model)
    context = {
        "style": Markup(style),
        "style_hash": base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        "asking": topics_only() if contents.is_overview else asking(model),
        "topics": topics(model) if is_words or has_many_topics(model) else [],
        "is_like_words": is_words,
        "banner_table": lambda section: banner_table(Words(contents, section)),
        "labels": contents.study.labels,
        "about": {own.name: own.description for own in contents.sections},
        "worded": partial(worded_chart, contents.study),
        "version": __version__,
    }
    text = templates().get_template("report.html").render(contents._asdict() | context | _TOOLS)
    with atomic_text(path) as stream:
        stream.write(text)


def _style() -> str:
    """Shades are classes, because the content security policy allows no style attribute."""
    sheet = resources.files("latentree.report").joinpath("templates/report.css").read_text("utf-8")
    names = "ink", "muted", "rule", "navy", "blue", "rust"
    colours = "".join(f"--{name}:{getattr(look, name.upper())};" for name in names)
    shades = (look.shade(look.HEAT_RAMP, step / HEATS) for step in range(HEATS + 1))
    heats = (f".h{n}{{background:{c};color:{look.ink_on(c)}}}" for n, c in enumerate(shades))
    return f":root{{{colours}}}{sheet}{asking_style()}{''.join(heats)}"


_TOOLS: dict[str, Any] = {
    "FIT_COLUMNS": FIT_COLUMNS,
    "HEATS": HEATS,
    "PATTERN_FIGURES": PATTERN_FIGURES,
    "ROWS_PER_DOT": leaves.ROWS_PER_DOT,
    "bits": look.bits,
    "cell_text": table.text,
    "charts": pictures,
    "group_chart": group_pictures.group_sizes,
    "count_noun": count_noun,
    "leaf_charts": leaf_pictures,
    "known": pd.notna,
    "number": table.number_text,
    "plain_number": lambda value: look.minus(f"{value:.10g}"),
    "p_value": table.p_text,
    "percent": look.percent,
    "places": table.decimals,
    "ratio": table.ratio_text,
    "row_count": row_count,
    "sizes_along": sizes_along,
    "svg": svg,
    "zip": zip,
}
