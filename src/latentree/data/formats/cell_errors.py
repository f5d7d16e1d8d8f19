"""Workbook cells whose formula failed, or was never worked out.

Calamine gives them as empty cells. So in the XML formats they are first turned into text, and then
read as in the same sheet saved as CSV. In the binary formats they can only be noticed.
"""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from latentree.data.cells import ERRORS
from latentree.data.formats.detection import Format
from latentree.errors import notify

UNSAVED = "\ue000unsaved"  # the text of a formula that has no value
PIECE = 4_000_000  # bytes

_CELLS = re.compile(r"(?i).*worksheets/[^/]+\.xml|content\.xml")
_ROW_END = re.compile(rb".*</(?:\w+:)?(?:table-)?row>", re.DOTALL)
_ERROR_TYPE = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*\s)?t=)["']e["']""")
_NO_VALUE = re.compile(
    rb"<((?:\w+:)?)c((?:\s[^<>]*)?)>\s*<\1f\b(?:[^<>]*/>|[^<>]*>[^<]*</\1f>)\s*"
    rb"(?:<\1v\s*/>|<\1v></\1v>)?\s*</\1c>"
)
_FORMULA = re.compile(rb"[<:]f[\s>/]")
_TYPE = re.compile(rb"""\st=["']\w*["']""")
_OPEN_CELL = re.compile(
    rb'<table:table-cell(\s[^<>]*(?:table:formula=|value-type="error")[^<>]*)(?<!/)>\s*'
    rb"<text:p>([^<]*)</text:p>"
)
_OPEN_VALUE = re.compile(rb'\s(?:office|calcext):(?:[a-z]+-)?value(?:-type)?="[^"]*"')

_CODE = rb"[\x00\x07\x0f\x17\x1d\x24\x2a\x2b]"
# BIFF's BoolErr and Formula records, where they hold an error.
_XLS_ERROR = re.compile(
    rb"\x05\x02\x08\0...\0..%b\x01|\x06\0.....\0..\x02.%b...\xff\xff" % (_CODE, _CODE), re.DOTALL
)
_XLSB_ERRORS = (3, 11)  # BrtCellError and BrtFmlaError


@contextmanager
def with_failures_as_text(path: Path, kind: Format) -> Iterator[Path]:
    """The workbook itself if it has no such cells, and otherwise a temporary copy."""
    if kind is Format.XLS:
        yield path
        return
    with zipfile.ZipFile(path) as archive:
        sheets = set(filter(_CELLS.fullmatch, archive.namelist()))
        mended = _open_as_text if kind is Format.ODS else _excel_as_text
        if all(mended(xml) == xml for name in sheets for xml in _pieces(archive, name)):
            yield path
            return
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder) / f"copy{kind.suffixes[0]}"
            with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
                for name in dict.fromkeys(archive.namelist()):
                    with out.open(name, "w", force_zip64=True) as part:
                        for piece in _pieces(archive, name):
                            part.write(mended(piece) if name in sheets else piece)
            yield copy


def _pieces(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A part of the archive, cut between rows."""
    held: list[bytes] = []
    with archive.open(name) as part:
        while piece := part.read(PIECE):
            if rows := _ROW_END.match(piece):
                yield b"".join([*held, rows[0]])
                held, piece = [], piece[rows.end() :]
            held.append(piece)
    yield b"".join(held)


def _excel_as_text(xml: bytes) -> bytes:
    def marked(cell: re.Match[bytes]) -> bytes:
        prefix, attributes = cell.groups()
        if re.search(rb"""\st=["']str["']""", attributes):  # its value is the empty text
            return cell[0]
        parts = prefix, _TYPE.sub(b"", attributes), prefix, UNSAVED.encode(), prefix, prefix
        return b'<%bc%b t="str"><%bv>%b</%bv></%bc>' % parts

    if b'"e"' in xml or b"'e'" in xml:
        xml = _ERROR_TYPE.sub(rb'\1"str"', xml)
    return _NO_VALUE.sub(marked, xml) if _FORMULA.search(xml) else xml


def _open_as_text(xml: bytes) -> bytes:
    """Beside the text of its error, a cell has an empty value, or even 0."""

    def marked(cell: re.Match[bytes]) -> bytes:
        attributes, text = cell.groups()
        if text.decode(errors="replace") not in ERRORS:
            if b'value-type="error"' not in attributes:
                return cell[0]
            text = b"#ERROR!"  # for LibreOffice's own codes, and other languages' names
        parts = _OPEN_VALUE.sub(b"", attributes), text
        return b'<table:table-cell%b office:value-type="string"><text:p>%b</text:p>' % parts

    return _OPEN_CELL.sub(marked, xml) if b"formula=" in xml or b'"error"' in xml else xml


def warn_of_binary_errors(path: Path, kind: Format) -> None:
    if kind is Format.XLS:
        found = bool(_XLS_ERROR.search(path.read_bytes()))
    else:
        with zipfile.ZipFile(path) as archive:
            sheets = [n for n in archive.namelist() if re.search(r"worksheets/[^/]+\.bin$", n)]
            found = any(own in _XLSB_ERRORS for n in sheets for own in _records(archive.read(n)))
    if found:
        notify(
            "The workbook has errors such as #N/A or #DIV/0!, which are read as missing. To learn "
            "in which columns, save it as .xlsx."
        )


def _records(part: bytes) -> Iterator[int]:
    """The types of an .xlsb part's records. Types and lengths take seven bits of each byte."""
    at = 0
    while at < len(part):
        fields = []
        for most in (2, 4):
            number = 0
            for place, byte in enumerate(part[at : at + most]):
                number, at = number | (byte & 127) << 7 * place, at + 1
                if byte < 128:
                    break
            fields.append(number)
        yield fields[0]
        at += fields[1]
