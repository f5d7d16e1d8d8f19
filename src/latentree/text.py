"""Fit users' text into the room that there is."""

from bisect import bisect_right
from collections.abc import Callable


def shortened(text: str, room: float, width: Callable[[str], float] = len, tail: float = 0) -> str:
    """The text, cut with an ellipsis if wider than `room`. `tail` is the share left for its end."""
    if width(text) <= room:
        return text
    spare, lengths = room - width("…"), range(1, len(text) + 1)
    head = bisect_right(lengths, (1 - tail) * spare, key=lambda count: width(text[:count]))
    end = bisect_right(lengths, tail * spare, key=lambda count: width(text[-count:]))
    return f"{text[:head].rstrip()}…{text[len(text) - end :].lstrip() if tail else ''}"
