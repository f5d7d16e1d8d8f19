"""Models in other tools' formats. `docs/other-formats.md` describes them."""

import codecs
import re
from pathlib import Path

from latentree.errors import InputError
from latentree.model.exchange.assembly import assemble
from latentree.model.exchange.bif import read_bif, write_bif
from latentree.model.exchange.drawings import write_dot, write_newick
from latentree.model.exchange.network import Unusable
from latentree.model.exchange.xmlbif import read_xmlbif, write_xmlbif
from latentree.model.model import Model
from latentree.model.storage import LARGEST_FILE, load_model
from latentree.runtime.files import PathLike, atomic_text

_WRITERS = {
    ".bif": write_bif,
    ".xml": write_xmlbif,
    ".xmlbif": write_xmlbif,
    ".dot": write_dot,
    ".gv": write_dot,
    ".nwk": write_newick,
}
ENDINGS = tuple(_WRITERS)
_READERS = {".bif": read_bif, ".xml": read_xmlbif, ".xmlbif": read_xmlbif}
_BIF_START = re.compile(rb"network\b|variable\b|//|/\*")


def open_model(path: PathLike) -> Model:
    """Read a model file, BIF or XMLBIF. How the file starts counts for more than its ending."""
    start, ending = _start(path), Path(path).suffix.lower()
    read = _READERS.get(ending)
    if start.startswith(b"<"):
        read = read_xmlbif
    elif _BIF_START.match(start):
        read = read_bif
    if start.startswith(b"{"):
        return load_model(path)
    if read is None and ending in _WRITERS:
        raise InputError(
            f"{path} is a drawing of a tree, with no probabilities. "
            "Give a model file, or a .bif or .xml file."
        )
    if read is None:
        return load_model(path)
    try:
        return assemble(read(_content(path)))
    except Unusable as fault:
        raise InputError(f"Cannot use {path} as a model: {fault}. {fault.remedy}") from None


def export_model(model: Model, path: PathLike) -> None:
    """Write the format that the file's ending names."""
    write = _WRITERS.get(Path(path).suffix.lower())
    if write is None:
        raise InputError(
            f"Cannot tell a format from the name {path}. End it in .bif (BIF), "
            ".xml or .xmlbif (XMLBIF), .dot or .gv (Graphviz), or .nwk (Newick)."
        )
    with atomic_text(path) as stream:
        stream.writelines(f"{line}\n" for line in write(model))


def _start(path: PathLike) -> bytes:
    try:
        if not Path(path).is_file():  # a pipe can be read only once
            return b""
        with Path(path).open("rb") as file:
            return file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    except OSError:
        return b""  # the full reading says why


def _content(path: PathLike) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > LARGEST_FILE:
        raise InputError(f"{path} is past the limit of {LARGEST_FILE:,} bytes for a model.")
    return content
