"""The pictures that a table names. Nothing else on the disk is served."""

from pathlib import Path

import pandas as pd

from latentree.errors import InputError, notify, quote_list

# What browsers show. SVG is left out because it can hold scripts.
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
MAX_CHECKED = 50  # names tried at the start


def find_picture(name: str, folder: Path) -> tuple[Path, str] | None:
    """The file and its media type, if it is a picture in the folder once links are followed."""
    from PIL import Image

    try:
        path = (folder / name).resolve(strict=True)
        if not (path.is_relative_to(folder.resolve()) and path.is_file()):
            return None
        with Image.open(path, formats=FORMATS) as image:
            kind = "JPEG" if image.format == "MPO" else image.format  # as cameras write it
    except (OSError, ValueError, RuntimeError, Image.DecompressionBombError):
        return None
    return path, f"image/{str(kind).lower()}"


def check_pictures(column: pd.Series, folder: Path) -> None:
    """Try a spread of the names, so that a wrong column or folder is found at once."""
    names = [str(name) for name in column.unique() if name]
    tried = names[:: max(len(names) // MAX_CHECKED, 1)]
    absent = [name for name in tried if find_picture(name, folder) is None]
    rule = f"A picture must be a file inside {folder}, as {', '.join(FORMATS)}"
    if len(absent) == len(tried):
        named = quote_list(tried, 3) or "any row"
        raise InputError(f"Found no picture for {named}. {rule}.", code="no_pictures")
    if absent:
        notify(
            f"Some cards will have no picture, such as {quote_list(absent, 3)}. {rule}.",
            code="absent_pictures",
            columns=[str(column.name)],
        )
