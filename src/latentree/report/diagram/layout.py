"""Place a tree's latents, columns and edges in a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from latentree.analysis.descriptions import describe_latent, shown_name
from latentree.analysis.themes import shown_themes, theme_title
from latentree.errors import InputError, count_noun, quote_list
from latentree.model.model import Model
from latentree.report import look
from latentree.report.diagram.bands import Band, arrange
from latentree.report.diagram.edges import LANE, PORT, Edges, Place, capsule, edge_support
from latentree.report.look import bits, elide, elide_apart, width_of
from latentree.report.picture import Anchor, Box, Label, Picture
from latentree.text import shortened

PILL = 22  # a latent's height; like all lengths here, in pixels
INDENT = 46
MARGIN = 8
HEADING = 24  # above a theme's first band
LINE = 14  # of a description, under a latent's name


class Spacing(NamedTuple):
    row: float
    gap: float  # between bands
    fan: float  # from a latent to its columns, at least
    font_size: float
    column_room: float
    latent_room: float
    description_room: float


ROOMY, TIGHT = Spacing(22, 16, 84, 13, 330, 190, 150), Spacing(16.5, 7, 56, 12, 190, 110, 110)


def tree_picture(
    model: Model, support: pd.DataFrame | None = None, groups: Mapping[str, int] | None = None
) -> Picture:
    themes, names = shown_themes(model), model.theme_names
    if groups is not None:
        if absent := [column.name for column in model.columns if column.name not in groups]:
            raise InputError(f"Give every column a theme. These have none: {quote_list(absent)}.")
        themes = tuple(groups[column.name] for column in model.columns)
        names = names if themes == model.themes else ()
        model = replace(model, themes=themes, theme_names=names)
    shares = {node: float(row.support) for node, row in edge_support(model, support).items()}
    return _Layout(model, shares, themes, names).draw()


def tree_with_spots(model: Model) -> tuple[Picture, dict[int, Box]]:
    """Also the room that each drawn node takes, in reading order."""
    layout = _Layout(model, {}, shown_themes(model), model.theme_names)
    return layout.draw(), layout.spots


class _Layout:
    def __init__(
        self, model: Model, support: dict[int, float], themes: Sequence[int], names: Sequence[str]
    ) -> None:
        self.theme_names = names
        self.model, self.tree, self.nodes, self.support = model, model.tree, model.nodes, support
        self.sides = arrange(self.tree, themes)
        self.roomy = len(self.sides) == 1
        self.spacing = ROOMY if self.roomy else TIGHT
        self.gutter = 14.0 if themes else 6.0
        self.edges = Edges(model, support, (band for side in self.sides for band in side))
        size, room = self.spacing.font_size, self.spacing.description_room
        width = partial(width_of, size=11)
        labels = (model.labels[column.name] for column in model.columns)
        self.names = elide_apart(labels, size, self.spacing.column_room)
        self.names += elide_apart(
            (shown_name(model, n) for n in sorted(self.tree.latents)),
            size,
            self.spacing.latent_room,
        )
        self.descriptions = {
            latent: shortened(describe_latent(model, latent, room, width), room, width)
            * (not model.is_classes)
            for latent in self.tree.latents
        }
        self.places: dict[tuple[int, int], Place] = {}  # by node and sign
        self.spots: dict[int, Box] = {}
        heads = [side[0].latent for side in self.sides]
        self.shared = heads[0] if not self.roomy and heads[0] == heads[1] else None
        real = sum(self.tree.states[latent] > 1 for latent in self.tree.latents)
        self.picture = Picture(
            f"A tree of {count_noun(real, 'latent')} and {count_noun(self.tree.columns, 'column')}"
        )

    def draw(self) -> Picture:
        """Nodes' heights settle how many lanes the gutter needs, so they are placed twice."""
        self._nodes()
        if lanes := self.edges.choose_lanes(
            {node: own.y for (node, _), own in self.places.items()}
        ):
            self.gutter += (lanes + 1) * LANE / len(self.sides)
            self.picture = Picture(self.picture.description)
            self._nodes()
        self.picture.lines += self.edges.lines(self.places, self.gutter - 15)
        self.edges.add_key(self.picture, self._pouches())
        return self.picture

    def _nodes(self) -> None:
        signs = (1,) if self.roomy else (-1, 1)
        reach = [self._side(bands, sign) for bands, sign in zip(self.sides, signs, strict=True)]
        self.picture.left, self.picture.width = 0 if self.roomy else -reach[0], sum(reach)

    def _side(self, bands: list[Band], sign: int) -> float:
        """Draw one side's nodes, and return its width."""
        spacing, y, spans = self.spacing, float(MARGIN), []
        fans = (max(spacing.fan, min(5 * len(band.columns), 170)) for band in bands)
        leaves = max(self._extent(band)[1] + fan for band, fan in zip(bands, fans, strict=True))
        names = (self.names[column] for band in bands for column in band.columns)
        widest = max((width_of(name, spacing.font_size) for name in names), default=0)
        reach = figures = leaves + 25 + widest
        for theme, own in groupby(bands, lambda band: band.theme):
            top, y = y, y + HEADING * bool(theme)
            for band in own:
                y += 10 * (band.latent in self.support)
                rows = self.sides[0][0].columns if self._is_shared(band) else band.columns
                height = max(
                    len(rows) * spacing.row, self._height(band) + 4 * (band.latent is not None)
                )
                y += self._stagger(band, sign, y + height / 2)
                self._latent(band, sign, y + height / 2)
                for row, column in enumerate(band.columns):
                    middle = y + height / 2 + (row - (len(band.columns) - 1) / 2) * spacing.row
                    place = self.places[column, sign] = Place(sign, leaves, figures, middle, band)
                    reach = max(reach, self._column(column, place))
                y += height + spacing.gap
            if theme:
                spans.append((theme, top, y - spacing.gap / 2 + 2))
                y += MARGIN
        for span in spans:
            self._theme(*span, sign, reach + MARGIN)
        self.picture.height = max(self.picture.height, y)
        return reach + 2 * MARGIN

    def _pouches(self) -> bool:
        """Draw a capsule round each pouch's dots, and say whether there are any."""
        tree, capsules = self.tree, dict[tuple[int, int, int], list[Place]]()
        for (node, sign), place in self.places.items():
            if len(tree.members(lead := tree.unit(node))) > 1:
                capsules.setdefault((lead, sign, id(place.band)), []).append(place)
        for (lead, sign, _), (first, *rest) in capsules.items():
            tip = "A pouch: " + ", ".join(self.names[node] for node in tree.members(lead))
            x, length = sign * first.near, (rest[-1].y if rest else first.y) - first.y
            self.picture.backgrounds.append(capsule(x, first.y, 0, length)._replace(tip=tip))
        return bool(capsules)

    def _is_shared(self, band: Band) -> bool:
        return band.latent is not None and band.latent == self.shared

    def _height(self, band: Band) -> float:
        if band.latent is None:
            return PILL
        ports = len(self.edges.lines_of[band.latent])
        return max(PILL + LINE * bool(self.descriptions[band.latent]), PORT * ports + 8)

    def _stagger(self, band: Band, sign: int, middle: float) -> float:
        """How far down it must go, for its ports to lie between those of the other side."""
        ports = len(self.edges.lines_of[band.columns[0] if band.latent is None else band.latent])
        if self.roomy or not (ports and band.theme):
            return 0
        return (PORT * (ports + (sign > 0)) / 2 - middle) % PORT

    def _states(self, latent: int) -> str:
        count = self.tree.states[latent]
        if count == 1 and not self.model.is_classes:
            return "unrelated"
        noun = "class" if self.model.is_classes else "state"
        return count_noun(count, noun) if self.roomy else f"({count})"

    def _label_width(self, latent: int) -> float:
        name = width_of(self.names[latent], self.spacing.font_size, bold=True)
        return name + 5 + width_of(self._states(latent), 11)

    def _extent(self, band: Band) -> tuple[float, float]:
        near = self.gutter + band.level * INDENT
        if band.latent is None:
            return near, near
        description = width_of(self.descriptions[band.latent], 11)
        width = max(self._label_width(band.latent), description) + 20
        half = max(width / 2, near + 48)  # both sides' edges leave from beneath it
        return (near, half) if self._is_shared(band) else (near, near + width)

    def _latent(self, band: Band, sign: int, y: float) -> None:
        if (latent := band.latent) is None:
            return
        near, far = self._extent(band)
        self.places[latent, sign] = Place(sign, near, far, y, band)
        if self._is_shared(band) and sign < 0:
            return
        left, right = sorted((-far if self._is_shared(band) else sign * near, sign * far))
        real = self.tree.states[latent] > 1
        fill, ink, edge = (
            (look.NAVY, look.PAPER, "") if real else (look.PAPER, look.MUTED, look.PALE)
        )
        name, states = self.names[latent], self._states(latent)
        tip = f"{self.nodes[latent].name}: {count_noun(self.tree.states[latent], 'state')}"
        height, description = self._height(band), self.descriptions[latent]
        top = y - height / 2
        self.spots[latent] = Box(left, top, right - left, height, fill, 11, edge, tip)
        self.picture.boxes.append(self.spots[latent])
        pad = (right - left - self._label_width(latent)) / 2
        if description:
            y -= LINE / 2
            middle = (left + right) / 2, y + LINE + 1
            self.picture.labels.append(Label(*middle, description, 11, look.TINTS[0], "middle"))
        self.picture.labels += [
            Label(left + pad, y, name, self.spacing.font_size, ink, bold=True, tip=tip),
            Label(right - pad, y, states, 11, ink, "end"),
        ]
        if latent in self.support:
            share, x = f"{self.support[latent]:.0%}", sign * (near + 20)
            self.picture.labels.append(Label(x, top - 7, share, 11, look.RUST, _outwards(sign)))

    def _column(self, node: int, place: Place) -> float:
        """Draw a column, and return how far it reaches."""
        sign, near, far, y, _ = place
        column, picture = self.model.columns[node], self.picture
        tip = f"{column.name}: {column.question}" if column.question else column.name
        picture.dot(sign * near, y, 3.5, look.PAPER, look.NAVY)
        name, size = self.names[node], self.spacing.font_size
        width, row = width_of(name, size) + 25, self.spacing.row
        left = near - 9 if sign > 0 else 9 - near - width
        self.spots[node] = Box(left, y - row / 2, width, row, "none", row / 2, tip=tip)
        picture.labels.append(
            Label(sign * (near + 11), y, name, size, anchor=_outwards(sign), tip=tip)
        )
        if not self.roomy:
            return far - 12
        if self.tree.states[self.tree.parent[node]] > 1:
            picture.labels.append(
                Label(far, y, f"{bits(self.edges.bits[node])} bits", 11, look.MUTED)
            )
        if not (key := elide(self.model.labels.key(column.name), 11, 220)):
            return far + 52
        picture.labels.append(Label(far + 64, y, key, 11, look.MUTED, tip=tip))
        return far + 64 + width_of(key, 11)

    def _theme(self, theme: int, top: float, bottom: float, sign: int, reach: float) -> None:
        near = self.gutter - 8
        tint = look.TINTS[(theme - 1) % len(look.TINTS)]
        left = min(sign * near, sign * reach)
        self.picture.backgrounds.append(Box(left, top, reach - near, bottom - top, tint, 8))
        title = theme_title(theme, self.theme_names)
        text = elide(title, 12 * look.BOLD, reach - self.gutter - MARGIN)
        self.picture.labels.append(
            Label(sign * self.gutter, top + 14, text, 12, look.INK, _outwards(sign), True, title)
        )


def _outwards(sign: int) -> Anchor:
    return "start" if sign > 0 else "end"
