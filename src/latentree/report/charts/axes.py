"""What the matplotlib plots have in common: their axes, and lettering that stays text."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pandas as pd
from matplotlib import font_manager, pyplot, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from latentree.errors import InputError, quote_list
from latentree.report import look
from latentree.report.charts.data import Row, rows_of

# Tried in turn, where installed, for letters that the usual font lacks. The last comes with
# matplotlib and shows the script's sign; naming it is what stops the warning about missing glyphs.
FALLBACK_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Last Resort High-Efficiency",
)
LONGEST_LABEL = 22  # ems
TALLEST = 160  # inches


def new_axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is None:
        ax = pyplot.subplots(figsize=(width, min(height, TALLEST)), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def checked(frame: pd.DataFrame, needs: str, single: str = "latent") -> list[Row]:
    """The rows of a frame that has the columns in `needs`, and one value of each in `single`."""
    if absent := [name for name in needs.split() if name not in frame.columns]:
        raise InputError(f"This plot needs a frame with the columns {quote_list(absent)}.")
    if frame.empty:
        raise InputError("The frame has no rows, so there is nothing to plot.")
    for name in single.split():
        if name in frame.columns and len(values := frame[name].unique()) > 1:
            raise InputError(f"Plot one {name} at a time. This frame has {quote_list(values)}.")
    return rows_of(frame)


def literal() -> dict[str, Any]:
    """Text properties under which users' text is neither mathematics nor TeX."""
    family = [*rcParams["font.family"], *_installed_fallbacks()]
    return {"parse_math": False, "usetex": False, "fontfamily": family}


@cache
def _installed_fallbacks() -> list[str]:
    installed = set(font_manager.fontManager.get_font_names())
    return [name for name in FALLBACK_FONTS if name in installed]


def short(name: object) -> str:
    return look.clipped(str(name), 1, LONGEST_LABEL)


def inches(labels: Sequence[str]) -> float:
    """The room that the widest of some labels takes."""
    return max(look.width_of(label, 11) for label in labels) / 72


def name_ticks(axis: Axis, labels: Sequence[str], **style: Any) -> None:
    axis.set_ticks(range(len(labels)), labels, **literal(), **style)
    axis.set_tick_params(length=0)


def name_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Label rows 0, 1, 2 and so on, from the top down."""
    name_ticks(ax.yaxis, labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)


def title(ax: Axes, row: Row, text: str) -> None:
    lead = f"{short(row.latent)}: " if hasattr(row, "latent") else ""
    ax.set_title(lead + text if lead else text.capitalize(), loc="left", **literal())


def legend(ax: Axes, handles: Sequence[Artist], names: Sequence[object], heading: str) -> None:
    """Names go in afterwards, since a legend may drop those that begin with an underscore."""
    box = ax.legend(
        handles,
        ["-"] * len(names),
        title=heading,
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=short(name), **literal())
