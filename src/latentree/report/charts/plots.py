"""matplotlib plots of a model and of a study's frames. Each takes axes, or makes its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from latentree.model.model import Model
from latentree.report import look
from latentree.report.charts.axes import (
    checked,
    inches,
    legend,
    literal,
    name_rows,
    name_ticks,
    new_axes,
    short,
    title,
)
from latentree.report.charts.data import Grid, Row, grid, grouped, outcome_name, rows_of
from latentree.report.diagram.layout import tree_picture

HEAT = LinearSegmentedColormap.from_list("latentree", look.HEAT_RAMP)
STATE_COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
)  # Okabe and Ito's
STATE_MARKERS = "osD^vP"  # 6 shapes and 7 colours: no pair comes twice in 42 states
MAX_RESIDUALS = 15
CRITERIA = {"bic": "BIC", "aic": "AIC", "adjusted_bic": "Adjusted BIC", "caic": "CAIC"}
ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def plot_tree(model: Model, ax: Axes | None = None, support: pd.DataFrame | None = None) -> Axes:
    """The report's tree. Its lettering is sized to the axes as they are now."""
    picture = tree_picture(model, support)
    if ax is None:
        ax = new_axes(None, picture.width / 80, picture.height / 80)
        ax.figure.figure.set_layout_engine("none")
        ax.set_position((0, 0, 1, 1))
    ax.set(xlim=(picture.left, picture.left + picture.width), ylim=(picture.height, 0), aspect=1)
    ax.set_axis_off()
    points = (
        72 / ax.figure.dpi * min(ax.bbox.width / picture.width, ax.bbox.height / picture.height)
    )
    for layer, boxes in ((1, picture.grounds), (3, picture.boxes)):
        for x, y, width, height, fill, radius, outline, _ in boxes:
            rounded = f"round,pad=0,rounding_size={radius}"
            style: dict[str, Any] = {
                "fc": fill,
                "ec": outline or "none",
                "lw": 1.3 * points,
                "zorder": layer,
            }
            ax.add_artist(FancyBboxPatch((x, y), width, height, rounded, **style))
    for line in picture.lines:
        codes = [Path.MOVETO] + [Path.CURVE4 if line.curved else Path.LINETO] * len(line.points[1:])
        dashes = (0, (4 / line.width, 3 / line.width)) if line.dashed else "-"
        style = {"ec": line.colour, "lw": line.width * points, "ls": dashes}
        ax.add_artist(PathPatch(Path(line.points, codes), fill=False, zorder=2, **style))
    for x, y, text, size, colour, anchor, bold, _ in picture.labels:
        label = ax.text(x, y + 0.32 * size, text, color=colour, ha=ALIGNMENTS[anchor], **literal())
        # matplotlib's own font is wider than the one that the layout allows for.
        label.set(size=0.86 * size * points, zorder=4)
        if bold and text.isascii():  # the fallback fonts may have no bold
            label.set(weight="bold", family=rcParams["font.family"])
    return ax


def plot_sizes(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each state's share of the rows, with its 95% interval."""
    rows = checked(frame, "state size se")
    states = [short(row.state) for row in rows]
    ax = new_axes(ax, 4.5 + inches(states), 1.1 + 0.35 * len(rows))
    sizes, margins = frame["size"].to_numpy(float), 1.96 * frame["se"].to_numpy(float)
    ax.barh(range(len(rows)), sizes, 0.65, color=look.PALE)
    reach = np.minimum(margins, [sizes, 1 - sizes]).clip(0)
    ax.errorbar(sizes, range(len(rows)), xerr=reach, fmt="o", color=look.NAVY, markersize=4)
    name_rows(ax, states)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Share of rows, with 95% interval", ylabel="State")
    title(ax, rows[0], "sizes")
    return ax


def plot_profiles(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each answer's probability in each state, with its 95% interval.

    Of two answers only the second is drawn. If all columns have two, a state's dots are joined.
    """
    checked(frame, "column answer state probability se")
    share, margin = frame["probability"], 1.96 * frame["se"]
    spans = frame.assign(low=(share - margin).clip(0, 1), high=(share + margin).clip(0, 1))
    columns, rows = grouped(rows_of(spans), "column"), []
    for own in columns.values():
        answers = list(grouped(own, "answer").values())
        rows += answers[1] if len(answers) == 2 else own
    joined = len(rows) == len(columns) * len(grouped(rows, "state"))
    ax = _intervals(rows, lambda row: (row.column, row.answer), "probability", ax, joined=joined)
    ax.set(xlim=(-0.02, 1.02), xlabel="Probability, with 95% interval")
    title(ax, rows[0], "answers in each state")
    return ax


def plot_information(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """What each column tells of a latent, alone and together with the stronger ones."""
    rows = checked(frame, "column pairwise cumulative")
    columns = [short(row.column) for row in rows]
    ax = new_axes(ax, 6 + inches(columns), 1.3 + 0.28 * len(rows))
    bars = ax.barh(range(len(rows)), frame["pairwise"], 0.65, color=look.PALE)
    (curve,) = ax.plot(frame["cumulative"], range(len(rows)), "o-", color=look.NAVY, ms=4)
    name_rows(ax, columns)
    ax.set_xlabel("Mutual information (bits)")
    legend(ax, [bars[0], curve], ["Alone", "Together"], "")
    title(ax, rows[0], "information curve")
    return ax


def plot_assignment(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The mean posterior of each state, among the rows assigned to each."""
    rows = checked(frame, "assigned state probability")
    ax = _heat(grid(rows, "assigned", "state", "probability"), "Assigned state", "State", ax)
    title(ax, rows[0], "mean posterior")
    return ax


def plot_links(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The probability of a neighbour's states, in each state of a latent."""
    rows = checked(frame, "latent neighbour state neighbour_state probability", "latent neighbour")
    latent, neighbour = short(rows[0].latent), short(rows[0].neighbour)
    ax = _heat(grid(rows, "state", "neighbour_state", "probability"), latent, neighbour, ax)
    ax.set_title("Probability in each row", loc="left")
    return ax


def _heat(table: Grid, down: str, across: str, ax: Axes | None) -> Axes:
    table = Grid(list(map(short, table.rows)), list(map(short, table.columns)), table.values)
    slanted = inches(table.columns) > 0.5
    width = max(1 + inches(table.rows) + 0.55 * len(table.columns), 3.6, 1 + inches([across]))
    height = 1.2 + 0.42 * len(table.rows) + slanted * 0.6 * inches(table.columns)
    ax = new_axes(ax, width, max(height, 1 + inches([down])))
    ax.imshow(table.values, HEAT, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    for (y, x), value in np.ndenumerate(table.values):
        if not np.isnan(value):
            ink = look.ink_on(look.shade(look.HEAT_RAMP, float(value)))
            ax.text(x, y, f"{value:.2f}", color=ink, ha="center", va="center", size="small")
    name_rows(ax, table.rows)
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    name_ticks(ax.xaxis, table.columns, **slant)
    ax.set_xlabel(across, **literal())
    ax.set_ylabel(down, **literal())
    ax.spines[:].set_visible(False)
    return ax


def plot_residuals(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The largest bivariate residuals."""
    checked(frame.head(1), "first second residual")
    largest = frame.nlargest(MAX_RESIDUALS, "residual")
    pairs = [f"{short(row.first)} & {short(row.second)}" for row in rows_of(largest)]
    ax = new_axes(ax, 4.5 + inches(pairs), 1.1 + 0.28 * len(pairs))
    ax.barh(range(len(pairs)), largest["residual"], 0.65, color=look.BLUE)
    name_rows(ax, pairs)
    ax.set_xlabel("χ² / df")
    ax.set_title("Largest bivariate residuals", loc="left")
    return ax


def plot_fits(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """BIC, and any other criteria in the frame, against the number of classes."""
    checked(frame, "classes bic")
    fits, ax = frame.sort_values("classes"), new_axes(ax, 6.4, 3.8)
    for number, key in enumerate(key for key in CRITERIA if key in fits):
        (line,) = ax.plot(fits["classes"], fits[key], label=CRITERIA[key], lw=1 if number else 2)
        line.set(color=STATE_COLOURS[number], marker=STATE_MARKERS[number], markersize=4.5)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    ax.set(xlabel="Classes", ylabel="Lower is better")
    ax.legend(frameon=False)
    return ax


def plot_outcomes(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each outcome's estimate in each state, with its 95% interval. They share one scale."""
    rows = checked(frame, "outcome answer state estimate low high")
    ax = _intervals(rows, outcome_name, "estimate", ax)
    ax.set_xlabel("Mean or share, with 95% interval")
    title(ax, rows[0], "outcomes")
    return ax


def plot_covariates(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each term's odds ratio against the first state, with its 95% interval."""
    rows = checked(frame, "term state odds_ratio low high")
    rows = [row for row in rows if row.term != "(intercept)"] or rows  # it is no odds ratio
    ax = _intervals(rows, lambda row: (row.term,), "odds_ratio", ax)
    ax.axvline(1, color=look.MUTED, lw=0.8)
    ends = np.nan_to_num([(r.low, r.odds_ratio, r.high) for r in rows], nan=1).clip(0.001, 1000)
    low, high = min(ends.min(), 0.9) / 1.1, max(ends.max(), 1.1) * 1.1
    ax.set(
        xlim=(low, high),
        xscale="log",
        xlabel="Odds ratio against the first state, with 95% interval",
    )
    marks = LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,))
    ax.xaxis.set_major_locator(marks if high / low > 4 else MaxNLocator(6))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    title(ax, rows[0], "covariates")
    return ax


def _intervals(
    rows: list[Row],
    name: Callable[[Row], tuple[str, ...]],
    estimate: str,
    ax: Axes | None,
    joined: bool = False,
) -> Axes:
    """A line of the plot for each name, and within it a dot with whiskers for each state."""
    lines = {key: line for line, key in enumerate(dict.fromkeys(map(name, rows)))}
    names, states = list(lines), grouped(rows, "state")
    labels = [": ".join(map(short, parts)) for parts in names]
    height = max(len(names) * (0.18 + 0.06 * len(states)), 0.24 * len(states))
    ax = new_axes(ax, 5.5 + inches(labels) + inches(list(map(short, states))), 1.3 + height)
    ratios, handles = estimate == "odds_ratio", []
    for place, own in enumerate(states.values()):
        y = [lines[name(row)] + 0.7 * ((place + 0.5) / len(states) - 0.5) for row in own]
        spans = np.array([(row.low, getattr(row, estimate), row.high) for row in own], float)
        low, middle, high = (spans.clip(1e-6, 1e6) if ratios else spans).T
        number = place + ratios  # ratios have no first state, and the others keep their marks
        colour, marker = STATE_COLOURS[number % 7], STATE_MARKERS[number % 6]
        ax.hlines(y, low, high, colour, lw=1.2)
        handles += ax.plot(middle, y, marker=marker, color=colour, ms=4.5, lw=0.7 * joined)
    for line in range(1, len(names)):
        if line % 2:
            ax.axhspan(line - 0.5, line + 0.5, color=look.RULE, alpha=0.25, lw=0, zorder=0)
        if names[line][0] != names[line - 1][0]:
            ax.axhline(line - 0.5, color=look.RULE, lw=0.8, zorder=0)
    name_rows(ax, labels)
    legend(ax, handles, list(states), "State")
    return ax
