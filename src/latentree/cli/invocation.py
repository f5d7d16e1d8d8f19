"""Write a command down, so that a reader of its report or model can repeat it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from latentree.cli.console import flag_name
from latentree.cli.options import FlagGroup, expand_groups

_ARGUMENTS, _SPELLINGS = ("model", "data"), {"counts": "classes"}
_WITHOUT_EFFECT = "as_json", "steps", "threads", "scheduler", "checkpoint"
_AFTER_THE_FIT = "out", "report", "support", "bootstrap", "covariates", "outcomes"


def _flatten(given: dict[str, Any]) -> dict[str, Any]:
    flags: dict[str, Any] = {}
    for name, value in given.items():
        flags |= vars(value) if isinstance(value, FlagGroup) else {name: value}
    return flags


def command_line(command: Callable[..., None], given: dict[str, Any]) -> tuple[str, ...]:
    """The command with those of the `given` arguments that are not at their defaults.

    Folders are left out, since reports get published. So is what cannot change a result.
    """
    from latentree.estimators.arguments import changed_arguments

    changed = changed_arguments(expand_groups(command), _flatten(given), _WITHOUT_EFFECT)
    words = ["latentree", command.__name__]
    for name, values in changed.items():
        for value in values if isinstance(values, list) else [values]:
            if name not in _ARGUMENTS:
                words.append(flag_name(_SPELLINGS.get(name, name)))
            if value is not True:
                words.append(value.name if isinstance(value, Path) else str(value))
    return tuple(words)


def fit_command_line(command: Callable[..., None], given: dict[str, Any]) -> tuple[str, ...]:
    """The command that repeats just the fit, for the model's record. It names no file.

    It is empty where every flag is at its default, so that Python writes the very same model file.
    """
    flags = _flatten(given)
    left_out = [
        own for name in ("ignore", "covariates", "outcomes") for own in flags.get(name) or ()
    ]
    kept = {name: value for name, value in flags.items() if name not in _AFTER_THE_FIT}
    words = command_line(command, kept | {"data": "DATA", "ignore": left_out})
    return () if words[2:] == ("DATA",) else words
