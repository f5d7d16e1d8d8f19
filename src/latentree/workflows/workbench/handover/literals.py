"""Values and calls as Python source. Text only ever becomes a string literal."""

import math
from typing import Any, NamedTuple

WIDTH, INDENT = 100, "    "
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", dict: "{}"}


class Code(str):
    """Source that is written as it is. It never holds a user's text, but as a literal."""


class Call(NamedTuple):
    function: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def call(function: str, *arguments: Any, **keywords: Any) -> Call:
    """A keyword that is None, False or empty is left to its default."""
    given = {
        name: list(value) if isinstance(value, tuple) and not isinstance(value, Call) else value
        for name, value in keywords.items()
        if value or (value == 0 and value is not False)
    }
    return Call(function, arguments, given)


def source(value: Any, before: str = "", depth: int = 0) -> str:
    """On one line after `before` if it fits, and otherwise broken at its brackets."""
    if len(line := before + one_line(value)) + len(INDENT) * depth < WIDTH or not _brackets(value):
        return line
    (opening, closing), margin = _brackets(value), "\n" + INDENT * (depth + 1)
    lines: list[str] = []
    is_run = isinstance(value, list) and not any(isinstance(own, dict | tuple) for own in value)
    for label, own in _parts(value):
        text = source(own, label, depth + 1) + ","
        if is_run and lines and len(f"{margin}{lines[-1]} {text}") <= WIDTH:
            lines[-1] += f" {text}"
        else:
            lines.append(text)
    return f"{before}{opening}{margin}{margin.join(lines)}\n{INDENT * depth}{closing}"


def _brackets(value: Any) -> tuple[str, ...]:
    if isinstance(value, Call):
        return f"{value.function}(", ")"
    return tuple(_BRACKETS.get(type(value), ""))


def _parts(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Call):
        named = [(f"{name}=", own) for name, own in value.keywords.items()]
        return [("", own) for own in value.arguments] + named
    if isinstance(value, dict):
        return [(f"{one_line(key)}: ", own) for key, own in value.items()]
    return [("", own) for own in value]


def one_line(value: Any) -> str:
    if brackets := _brackets(value):
        inner = ", ".join(label + one_line(own) for label, own in _parts(value))
        comma = "," * (type(value) is tuple and len(value) == 1)
        return f"{brackets[0]}{inner}{comma}{brackets[1]}"
    if isinstance(value, Code):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in value else text
