"""Replies that are files, and not data."""

from pathlib import Path
from typing import NamedTuple


class Download(NamedTuple):
    path: Path
    name: str  # to save it under


class Passing(Download):
    """A file that was made for this reply alone, and is removed once it has been sent."""
