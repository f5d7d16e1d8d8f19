"""Write a table in each format."""

import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat

LEVELS = ["low", "middle", "high"]
NAMESPACES = (
    " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    + ' xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"'
)
OLE = bytes.fromhex("d0cf11e0a1b11ae1")


def rows_of(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def save(name, content):
    with open(name, "wb") as file:  # noqa: PTH123
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def content_of(name):
    with open(name, "rb") as file:  # noqa: PTH123
        return file.read()


def workbook(name="t.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def ods(rows, name="t.ods"):
    def cell(value):
        if isinstance(value, tuple):
            return '<table:table-cell table:formula="of:=A1" {}><text:p>{}</text:p>'.format(*value)
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>'
        typed = "" if value is None else f' office:value-type="float" office:value="{value}"'
        return f"<table:table-cell{typed}>"

    body = "".join(
        "<table:table-row>"
        + "".join(cell(value) + "</table:table-cell>" for value in row)
        + "</table:table-row>"
        for row in rows
    )
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {NAMESPACES}>"
            '<office:body><office:spreadsheet><table:table table:name="S">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return name


def xls(rows, name="t.xls"):
    """BIFF8 records, in a compound file of one stream."""

    def record(kind, body):
        return struct.pack("<HH", kind, len(body)) + body

    def cell(row, column, value):
        place = struct.pack("<HHH", row, column, 0)
        if isinstance(value, tuple):
            return record(value[0], place + value[1])
        if isinstance(value, str):
            return record(0x204, place + struct.pack("<HB", len(value), 0) + value.encode())
        return b"" if value is None else record(0x203, place + struct.pack("<d", value))

    def entry(title, kind, child, start, size):
        text = title.encode("utf-16-le")
        return struct.pack(
            "<64sHBBiii36xiQ", text, len(text) + 2, kind, 1, -1, -1, child, start, size
        )

    book, sheet = (record(0x809, struct.pack("<HH12x", 0x600, kind)) for kind in (5, 16))
    book += record(0x85, struct.pack("<IHBB", 37, 0, 1, 0) + b"S") + record(10, b"")
    sheet += b"".join(cell(r, c, v) for r, row in enumerate(rows) for c, v in enumerate(row))
    stream = book + sheet + record(10, b"")
    sectors = max(8, -(-len(stream) // 512))
    assert sectors < 126
    chain = [-3, -2, *range(3, sectors + 2), -2, *[-1] * (126 - sectors)]
    header = struct.pack("<16x5H6x9i", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0)
    folder = entry("Root Entry", 5, 1, -2, 0) + entry("Workbook", 2, -1, 2, 512 * sectors)
    tables = struct.pack("<237i", 0, *[-1] * 108, *chain) + folder.ljust(512, b"\0")
    return save(name, OLE + header + tables + stream.ljust(512 * sectors, b"\0"))


def labelled(frame, name, **options):
    suffix = name.rpartition(".")[2]
    options |= {"compress": True} if suffix == "zsav" else {}
    getattr(pyreadstat, f"write_{suffix.removeprefix('z')}")(pd.DataFrame(frame), name, **options)
    return name


def coded(frame, name):
    """With 1 and 2 behind no and yes. SPSS's gaps are the user-missing code 9."""
    gap = np.nan if name.endswith("dta") else 9
    codes = frame.assign(**{n: frame[n].map({"no": 1, "yes": 2}).fillna(gap) for n in "abcdef"})
    options = {"variable_value_labels": {n: {1: "no", 2: "yes", 9: "refused"} for n in "abcdef"}}
    options |= {} if name.endswith("dta") else {"missing_ranges": {n: [9] for n in "abcdef"}}
    return labelled(codes, name, column_labels={"a": "Do you smoke?"}, **options)


def arff(frame, sparse=False):
    kinds = {name: "{no, yes}" if name in list("abcdef") else "numeric" for name in frame}
    text = "@relation r\n" + "".join(f"@attribute {n} {kind}\n" for n, kind in kinds.items())
    rows = [["?" if cell is None else str(cell) for cell in row] for row in rows_of(frame)[1:]]
    if sparse:
        rows = [[f"{at} {v}" for at, v in enumerate(row) if v not in ("no", "0.0")] for row in rows]
    form = "{{{}}}\n" if sparse else "{}\n"
    return save("t.arff", text + "@data\n" + "".join(form.format(",".join(row)) for row in rows))


def qualtrics(frame, header_rows=3):
    """Its rows, with some of the columns that Qualtrics adds."""
    count = np.arange(len(frame))
    own = {"StartDate": "2024-05-01 10:00:00", "Status": count % 2, "Progress": 50 + count % 3}
    own |= {"Duration (in seconds)": 30 + count % 90, "a_First Click": count % 7}
    names, *rows = rows_of(pd.concat([pd.DataFrame(own), frame], axis=1))
    questions = ["Anfangsdatum", "Antworttyp", "Aktueller Stand", "Dauer", "Zeit"]
    questions += [f"What about\n{name}?" for name in frame]
    ids = [f'{{"ImportId":"QID{n}"}}' for n in range(len(names))]
    return [*[names, questions, ids][:header_rows], *rows]


def text_of(rows, separator=","):
    return pd.DataFrame(rows).to_csv(index=False, header=False, sep=separator)
