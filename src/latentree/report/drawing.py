"""Draw pictures as SVG."""

import pickle
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import jinja2
import pandas as pd
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from latentree.model.model import Model
from latentree.report.diagram.layout import tree_picture
from latentree.report.look import plain
from latentree.report.picture import Picture
from latentree.version import __version__


def tree_svg(
    model: Model, support: pd.DataFrame | None = None, groups: Mapping[str, int] | None = None
) -> str:
    """The tree as one SVG element, with no style sheet, script or id to clash with a page's.

    `support` has a row for each edge between latents. `groups` maps columns to theme numbers.
    """
    return str(svg(tree_picture(model, support, groups)))


def svg(picture: Picture) -> Markup:
    return Markup(templates().get_template("picture.svg").render(picture=picture))


class _Compiled(FileSystemBytecodeCache):
    """Compiling the templates takes as long as the rest of a small report, so they are kept beside
    the package's own bytecode, where that can be written."""

    def __init__(self) -> None:
        folder = Path(__file__).with_name("__pycache__")
        super().__init__(str(folder), f"{__version__}-jinja{jinja2.__version__}-%s.template")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def templates() -> Environment:
    return Environment(
        loader=PackageLoader("latentree.report"),
        bytecode_cache=_Compiled(),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_written,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # folding constants takes longer than the one rendering that follows
    )


@lru_cache(4096)
def _coordinate(value: float) -> Markup:
    return Markup(f"{value + 0:g}")


def _written(value: object) -> object:
    """Every value on its way into a template: coordinates are rounded and text is made plain."""
    if isinstance(value, float):
        return _coordinate(round(value, 1))
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value
