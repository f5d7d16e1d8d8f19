"""The report's charts of a model's leaves, as pictures."""

import math

import numpy as np

from latentree.report import look
from latentree.report.charts.data import Grid
from latentree.report.charts.leaves import Bars, Densities, Means, Scatter, commonest_answers
from latentree.report.charts.pictures import PANEL, ROW
from latentree.report.charts.rulers import Ruler, mark_text, ticks
from latentree.report.look import elide, elide_apart, percent, width_of
from latentree.report.picture import Box, Label, Line, Picture

BAR, RIDGE, LISTED = 17, 30, 16
PAGE = 880
SLANT = 35  # degrees


def distribution(column: str, chart: Bars | Densities) -> Picture:
    """One column, down the states."""
    picture = Picture(f"{column} in each state", PANEL)
    states = chart.shares.rows if isinstance(chart, Bars) else chart.states
    if isinstance(chart, Bars) and not chart.is_stacked:
        return _listed_bars(picture, chart.shares)
    names = elide_apart(states, 11, 110)
    left = max(width_of(name, 11) for name in names) + 8
    row = ROW if isinstance(chart, Bars) else RIDGE
    for place, (state, name) in enumerate(zip(states, names, strict=True)):
        y = (place + 0.5) * row
        picture.labels.append(Label(left - 7, y, name, 11, look.MUTED, "end", tip=state))
    picture.height = row * len(names)
    if isinstance(chart, Densities):
        _ridges(picture, chart, left)
    else:
        _stacks(picture, chart, left)
    return picture


def _stacks(picture: Picture, bars: Bars, left: float) -> None:
    (_, answers, shares), colours, starts = bars.shares, bars.colours, bars.starts
    scale = (PANEL - left) / ((starts + shares).max() - starts.min())
    zero = left - scale * starts.min()
    if bars.steps:
        picture.lines.append(Line(((zero, 0), (zero, picture.height + 2)), look.INK))
    for (state, code), share in np.ndenumerate(shares):
        x, y, width = zero + scale * starts[state, code], (state + 0.5) * ROW, scale * share
        answer, colour = answers[code], colours[code]
        if width > 1:
            tip = f"{answer}: {percent(share)}"
            picture.boxes.append(Box(x, y - BAR / 2, width - 0.8, BAR, colour, tip=tip))
        texts = f"{answer} · {percent(share)}", percent(share)
        if text := next((text for text in texts if width_of(text, 11) < width - 3), ""):
            picture.labels.append(Label(x + width / 2, y, text, 11, look.ink_on(colour), "middle"))
    _key(picture, answers, colours, left)


def _key(picture: Picture, names: list[str], colours: list[str], left: float) -> None:
    x, y = left, picture.height + 11
    cuts = elide_apart(names, 11, PANEL - left - 14)
    for whole, name, colour in zip(names, cuts, colours, strict=True):
        if x > left and x + 13 + width_of(name, 11) > PANEL:
            x, y = left, y + 16
        picture.boxes.append(Box(x, y - 4.5, 9, 9, colour, 2))
        picture.labels.append(Label(x + 13, y, name, 11, look.MUTED, tip=whole))
        x += 21 + width_of(name, 11)
    picture.height = y + 9


def _listed_bars(picture: Picture, whole: Grid) -> Picture:
    """A line for each answer, with its name, and along it a bar for each state."""
    states, answers, shares = commonest_answers(whole)
    names = elide_apart(answers, 11, 150)
    left = max(width_of(name, 11) for name in names) + 8
    step, longest = (PANEL - left) / len(states), float(shares.max())
    room = step - (34 if step > 60 else 2)  # a wide one has its figure beside it
    for place, name in enumerate(elide_apart(states, 11, max(step - 2, 13))):
        x = left + place * step
        picture.labels.append(Label(x, 7, name, 11, look.MUTED, tip=states[place]))
        picture.lines.append(Line(((x, LISTED), (x, LISTED * (len(names) + 1))), look.RULE))
    for code, (answer, name) in enumerate(zip(answers, names, strict=True)):
        y = LISTED * (code + 1.5)
        picture.labels.append(Label(left - 7, y, name, 11, anchor="end", tip=answer))
        for state, share in enumerate(shares[:, code].tolist()):
            x, width, tip = left + state * step, room * share / longest, percent(share)
            picture.boxes.append(Box(x, y - 5, width, 10, look.BLUE, tip=f"{answer}: {tip}"))
            if step > 60:
                picture.labels.append(Label(x + width + 3, y, tip, 11, look.MUTED))
    picture.height = LISTED * (len(names) + 1)
    notes = [f"longest bar {percent(longest)}"] * (step <= 60)
    if len(answers) < len(whole.columns):
        notes.append(f"the {len(answers)} commonest of {len(whole.columns)} answers")
    if notes:
        picture.labels.append(Label(0, picture.height + 9, "; ".join(notes), 11, look.MUTED))
        picture.height += 18
    return picture


def _ridges(picture: Picture, chart: Densities, left: float) -> None:
    """Each state's mean is a dot on its floor, and is written on the right."""
    ruler, level = chart.ruler, chart.levels
    texts = [look.minus(level.text(mean)) for mean in level.means]
    right = PANEL - 14 - max(width_of(text, 11) for text in (*texts, "mean"))
    _across(picture, ruler, left, right, 0)
    picture.labels.append(Label(PANEL, picture.height - 9, "mean", 11, look.MUTED, "end"))

    def at(number: float) -> float:
        return float(left + (right - left) * np.clip(ruler.place(number), 0, 1))

    xs = list(map(at, chart.numbers))
    for state, (heights, mean) in enumerate(zip(chart.heights, level.means, strict=True)):
        floor, colour = (state + 1) * RIDGE - 3, look.state_colour(state)
        top = zip(xs, (floor - (RIDGE - 6) * heights).tolist(), strict=True)
        tip = f"mean {level.text(mean, 1)}, SD {level.text(level.deviations[state], 1)}"
        points = (xs[0], floor), *top, (xs[-1], floor)
        picture.lines.append(Line(points, colour, tip=tip, fill=look.lighter(colour, 0.7)))
        for number, shares in chart.spikes.items():
            height, tip = (RIDGE - 6) * float(shares[state]), percent(shares[state])
            picture.boxes.append(
                Box(at(number) - 1.5, floor - height, 3, height, look.INK, tip=tip)
            )
        for number, text, leftwards in chart.named_spikes(state):
            label = Label(at(number) + (-4 if leftwards else 4), floor - 19, text, 11)
            picture.labels.append(label._replace(anchor="end" if leftwards else "start"))
        if ruler.holds(mean):
            picture.dot(at(mean), floor, 2.5, look.PAPER, look.INK)
        picture.labels.append(Label(PANEL, floor - 12, texts[state], 11, anchor="end"))


def _across(
    picture: Picture, ruler: Ruler, left: float, right: float, top: float, free: float = 0
) -> None:
    """Upright rules down to the picture's foot, and their numbers under it, from `free` on."""
    bottom = picture.height
    for number, text in ruler.marks().items():
        x, half = left + (right - left) * float(ruler.place(number)), width_of(text, 11) / 2
        picture.lines.append(Line(((x, top), (x, bottom + 1)), look.RULE, 0.7))
        if x - half >= free and x + half < right + 12:
            picture.labels.append(Label(x, bottom + 9, text, 11, look.MUTED, "middle"))
            free = x + half + 6
    picture.height += 18


def scatter(chart: Scatter) -> Picture:
    (first, second), (across, upward) = chart.columns, chart.rulers
    top, bottom, marks = 22.0, 280.0, upward.marks()
    picture = Picture(f"{second} against {first}", PANEL, bottom)
    left, right = max((width_of(text, 11) for text in marks.values()), default=0) + 8, PANEL - 14
    in_corner = any((bottom - top) * upward.place(number) < 6 for number in marks)
    _across(picture, across, left, right, top, (left - 4) * in_corner)
    for number, text in marks.items():
        y = bottom - (bottom - top) * float(upward.place(number))
        picture.lines.append(Line(((left, y), (right, y)), look.RULE, 0.7))
        picture.labels.append(Label(left - 6, y, text, 11, look.MUTED, "end"))

    def at(points: np.ndarray) -> list[tuple[float, float]]:
        xs = left + (right - left) * across.place(points[:, 0])
        ys = bottom - (bottom - top) * upward.place(points[:, 1])
        return list(zip(xs.tolist(), ys.tolist(), strict=True))

    colours = list(map(look.state_colour, range(len(chart.states))))
    for state, (colour, dots) in enumerate(zip(colours, chart.dots, strict=True)):
        tip = f"{chart.states[state]}: correlation {chart.correlations[state]:z.2f}"
        ring = tuple(at(chart.ellipses[state]))
        picture.lines.append(Line(ring, colour, 1.5, look.is_dashed(state), tip=tip))
        for (x, y), weight in zip(at(dots), dots[:, 2].tolist(), strict=True):
            picture.dot(x, y, min(2.6 * math.sqrt(weight), 7), look.lighter(colour, 0.2))
    picture.labels += [
        Label(0, 7, f"↑ {elide(second, 12, 280)}{upward.remark}", tip=second),
        Label(
            right, bottom + 26, f"{elide(first, 12, 280)}{across.remark} →", anchor="end", tip=first
        ),
    ]
    picture.height += 16
    states = zip(chart.states, chart.correlations, strict=True)
    _key(picture, [f"{name} (r = {look.minus(f'{r:z.2f}')})" for name, r in states], colours, left)
    return picture


def profile_plot(chart: Means, width: float = PAGE) -> Picture:
    """A line for each state, named at its end, with whiskers for the 95% intervals."""
    margins = np.nan_to_num(chart.margins, posinf=0)
    low, high = float(np.nanmin(chart.values)), float(np.nanmax(chart.values))
    room = max(high - low, 0.1)  # an interval that is wider than all the means' range is cut
    low = max(np.nanmin(chart.values - margins), low - room / 2)
    high = min(np.nanmax(chart.values + margins), high + room / 2)
    marks = {n: mark_text(n) for n in ticks(low, high, max(high - low, room) / 6)}
    if chart.words:
        marks = dict(enumerate(elide_apart(chart.words, 11, 150), 1))
    low, high = min(marks), max(marks)
    key_room = min(230, max(110, width - 240 - 21 * len(chart.columns)))
    keys = [
        f"{state} ({percent(size)})"
        for state, size in zip(
            elide_apart(chart.states, 12, key_room, tail=0), chart.sizes, strict=True
        )
    ]
    names = elide_apart(chart.columns, 11, 170)
    left = max(width_of(text, 11) for text in marks.values()) + 8
    beside = 26 + max(width_of(key, 12) for key in keys)
    step = min((width - left - beside) / len(names), 170)
    slant = SLANT * (max(width_of(name, 11) for name in names) > step - 8)
    cos, sin = math.cos(math.radians(slant)), math.sin(math.radians(slant))
    if slant:  # the first names must not run off the left edge
        reaches = (cos * width_of(name, 11) - 20 * place for place, name in enumerate(names))
        left = max(left, *reaches)
        step = min((width - left - beside) / len(names), 170)
    top, right = 28.0, left + step * len(names)
    bottom = top + max(230, 15 * len(keys), 15 * len(marks))
    depth = 24 + sin * max(width_of(name, 11) for name in names)
    picture = Picture("Each state's means", right + beside, bottom + depth)
    picture.labels.append(Label(left, 7, chart.unit, 11, look.MUTED))

    def height(value: float) -> float:
        return float(bottom - (bottom - top) * (np.clip(value, low, high) - low) / (high - low))

    for mark, text in marks.items():
        y, colour = height(mark), look.MUTED if chart.standardised and not mark else look.RULE
        picture.lines.append(Line(((left, y), (right, y)), colour, 0.7))
        picture.labels.append(Label(left - 6, y, text, 11, look.MUTED, "end"))
    for place, (column, name) in enumerate(zip(chart.columns, names, strict=True)):
        label = Label(left + step * (place + 0.5), bottom + 13, name, 11, tip=column, slant=slant)
        picture.labels.append(label._replace(anchor="end" if slant else "middle"))
    ends = _apart([height(own) for own in np.nan_to_num(chart.values[:, -1])], 15, bottom)
    for state, (key, end) in enumerate(zip(keys, ends, strict=True)):
        colour, points = look.state_colour(state), []
        shift = min(4, step / 2 / len(keys)) * (state - (len(keys) - 1) / 2)
        for place in np.flatnonzero(np.isfinite(chart.values[state])).tolist():
            x, value = left + step * (place + 0.5) + shift, chart.values[state, place]
            points.append((x, height(value)))
            whisker = (height(value + sign * margins[state, place]) for sign in (-1, 1))
            picture.lines.append(Line(tuple((x, y) for y in whisker), colour, 1.2))
            tip = f"{chart.states[state]}, {chart.columns[place]}: {value:z.2f}"
            picture.boxes.append(_marker(state, *points[-1], tip))
        if points:
            picture.lines.append(Line(tuple(points), colour, 1.8, look.is_dashed(state)))
        picture.boxes.append(_marker(state, right + 12, end))
        picture.labels.append(Label(right + 22, end, key, tip=chart.states[state]))
    return picture


def _marker(state: int, x: float, y: float, tip: str = "") -> Box:
    """Round or square, and full or hollow, so that states differ in grey print too."""
    colour = look.state_colour(state)
    fill = look.PAPER if state % 4 > 1 else colour
    return Box(x - 3.5, y - 3.5, 7, 7, fill, 0 if state % 2 else 3.5, colour, tip)


def _apart(heights: list[float], gap: float, bottom: float) -> list[float]:
    """Near these heights and in their order, but a `gap` apart and none past the bottom."""
    order, moved, free = np.argsort(heights, kind="stable").tolist(), list(heights), -math.inf
    for rank, place in enumerate(order):
        moved[place] = min(max(heights[place], free), bottom - gap * (len(order) - 1 - rank))
        free = moved[place] + gap
    return moved
