"""Where a job writes once Ctrl-C has cut it short: never over finished work."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path

from latentree.errors import InputError, notify
from latentree.model.exchange import open_distribution
from latentree.runtime.interrupts import CTRL_C, was_interrupted


def model_destination(path: Path) -> Path:
    """A model that Ctrl-C cut short may be replaced. One that ran to its time limit is finished."""
    return _destination(path, _holds_interrupted_model)


def report_destination(path: Path) -> Path:
    return _destination(path, lambda _: False)


def figures_destination(folder: Path) -> Path:
    if not (was_interrupted() and folder.is_dir() and any(folder.iterdir())):
        return folder
    others = (folder / f"cut-short{f'-{n}' * (n > 1)}" for n in count(1))
    return next(own for own in others if not os.path.lexists(own))


def _destination(path: Path, is_unfinished: Callable[[Path], bool]) -> Path:
    if not was_interrupted() or not path.is_file() or not path.stat().st_size:
        return path
    if is_unfinished(path):
        return path
    ending = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    stem = f"{path.name.removesuffix(ending)}.cut-short"
    others = (path.with_name(f"{stem}{f'-{n}' * (n > 1)}{ending}") for n in count(1))
    other = next(own for own in others if not os.path.lexists(own) or is_unfinished(own))
    notify(
        f"The run was cut short, so {path.name} stays as it was. Writing {other.name} beside it.",
        code="earlier_file_kept",
    )
    return other


def _holds_interrupted_model(path: Path) -> bool:
    try:
        record = open_distribution(path).record if path.is_file() else None
    except InputError:
        return False
    return record is not None and record.cut_short == CTRL_C
