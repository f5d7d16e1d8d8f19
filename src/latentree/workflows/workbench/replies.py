"""Replies that are files, and not data."""

from pathlib import Path
from typing import NamedTuple


class Svg(NamedTuple):
    text: str


class Download(NamedTuple):
    path: Path
    name: str  # to save it under
