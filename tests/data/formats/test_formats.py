import datetime
import gzip
import struct
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import latentree as lt
from latentree.data import limits
from latentree.data.codebook.rules import Rules, learn_columns
from latentree.data.coding import as_frame
from latentree.data.formats import cell_errors
from latentree.data.formats.detection import Format
from latentree.data.reading import read_text
from latentree.errors import collect_notices
from latentree.estimators.fitting import prepare
from latentree.steering.features.matrix import Features

LEVELS = ["low", "middle", "high"]
OLE = bytes.fromhex("d0cf11e0a1b11ae1")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def answers(survey):
    """The simulated survey with an identifier, gaps, a rating and a measurement."""
    rng = np.random.default_rng(1)
    yes = (survey == "yes").to_numpy()
    frame = survey.mask(rng.random(survey.shape) < 0.03)
    frame.insert(0, "id", np.arange(400) + 1)
    frame["rating"] = np.where(rng.random(400) < 0.05, np.nan, 8 + yes[:, :3].sum(axis=1))
    frame["size"] = (yes[:, 3:].sum(axis=1) + rng.normal(size=400)).round(2)
    return frame[:150]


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
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="S">'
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


FORMS = {
    "semicolons": lambda f: save("t.csv", f.to_csv(index=False, sep=";", decimal=",")),
    "tabs": lambda f: save("t.tsv", "\ufeffWave 1\r\r" + text_of(rows_of(f), "\t")),
    "xlsx": lambda f: workbook(data=rows_of(f)),
    "xlsm": lambda f: workbook("T.XLSM", data=rows_of(f)),
    "laid out": lambda f: workbook(
        cover=[["Our survey"]],
        data=[[], [None, "Wave 1"], [], *(r for row in rows_of(f) for r in ([None, *row], []))],
    ),
    "numbers as text": lambda f: workbook(
        data=[[c if c is None else f" {c}".replace(".", ",") for c in row] for row in rows_of(f)]
    ),
    "xls": lambda f: xls(rows_of(f)),
    "ods": lambda f: ods(rows_of(f)),
    "sav": lambda f: coded(f, "t.sav"),
    "zsav": lambda f: coded(f, "t.zsav"),
    "por": lambda f: labelled(f, "t.por"),
    "dta": lambda f: coded(f, "t.dta"),
    "old dta": lambda f: (
        f.astype({"size": "float32"}).to_stata("t.dta", write_index=False) or "t.dta"
    ),
    "parquet": lambda f: f.set_axis(f.index.astype(str)).to_parquet("t.parquet") or "t.parquet",
    "categorical parquet": lambda f: (
        f.astype({"a": "category", "rating": "Int8", "size": "float32"}).to_parquet(
            "t.parquet", row_group_size=7
        )
        or "t.parquet"
    ),
    "arff": arff,
    "sparse arff": lambda f: arff(f, sparse=True),
    "gzipped arff": lambda f: save("t.arff.gz", gzip.compress(content_of(arff(f)))),
    "qualtrics": lambda f: save("t.csv", text_of(qualtrics(f))),
    "qualtrics in two rows": lambda f: save("t.csv", text_of(qualtrics(f, 2))),
    "qualtrics in excel": lambda f: workbook(data=qualtrics(f, 2)),
    "qualtrics in utf-16": lambda f: save("t.tsv", text_of(qualtrics(f), "\t").encode("utf-16")),
}


def fitted(frame):
    """All that any search gets to see of the table, and a quick fit to it."""
    rows = prepare(as_frame(frame), None, "frequency", Rules(bins=2)).rows
    model = lt.LatentClasses(n_starts=2, bins=2, n_jobs=1).fit(frame)._model
    states = [(column.name.lower(), column.states) for column in model.columns]
    return rows.codes.tolist(), rows.weights.tolist(), states, model.record.log_likelihood


@pytest.fixture(scope="module")
def expected(answers, tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "t.csv"
    answers.to_csv(path, index=False)
    with pytest.warns(lt.Notice, match="identifiers: 'id'|bins: 'size'|only 1 of"):
        return fitted(lt.read_table(path))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_survey_gives_the_same_model(form, answers, expected, quietly):
    path, encoding = FORMS[form](answers), "utf-16" if "16" in form else "utf-8"
    assert fitted(lt.read_table(path, encoding=encoding)) == expected
    written = read_text(path, encoding).frame.rename(columns=str.lower)
    assert written.a.tolist() == answers.a.fillna("").tolist() and written.id[149] == "150"


def test_labels_and_words_give_the_same_tree(answers, quietly):
    paths = coded(answers, "t.sav"), save("t.csv", answers.to_csv(index=False))
    search = lt.LatentTree(method="dc", effort="quick", bins=2, n_jobs=1)
    first, second = (search.fit(lt.read_table(path))._model for path in paths)
    assert first.record.log_likelihood == second.record.log_likelihood
    assert (first.tree.parent, first.latents) == (second.tree.parent, second.latents)


def test_labels_and_codes_score_alike_whichever_was_fitted(answers, quietly):
    spss = lt.read_table(coded(answers, "t.sav"))
    words = lt.read_table(save("t.csv", answers.to_csv(index=False)))
    codes = words.assign(**{n: words[n].map({"no": 1, "yes": 2}) for n in "abcdef"})
    lt.LatentClasses().fit(spss).save("m.json")
    model, on_codes = lt.load("m.json"), lt.LatentClasses().fit(codes)
    for scorer, frame in [(model, spss), (model, words), (model, codes), (on_codes, spss)]:
        assert scorer.score_samples(frame).sum() == pytest.approx(model.log_likelihood_)


def test_assign_writes_the_labels(answers, run):
    run("classes", coded(answers, "t.sav"), "--classes", 2, "--starts", 2, "--out", "m.json")
    run("assign", "m.json", "t.sav", "--out", "rows.csv")
    pd.testing.assert_frame_equal(lt.read_table("rows.csv")[list(answers)], answers)


def test_a_choice_of_sheet():
    path = workbook(hidden=[["h"], [0]], One=[["a", "b"], [1, 2]], none=[], **{"1": [["c"], [3]]})
    for sheet, name in [("ONE", "a"), (1, "a"), ("3", "c"), ("1", "c"), ("hidden", "h")]:
        assert lt.read_table(path, sheet=sheet).columns[0] == name
    with pytest.warns(lt.Notice, match="Read the sheet 'One', and not '1'"):
        assert list(lt.read_table(path)) == ["a", "b"]
    for sheet, message in [(0, "no sheet 0. Give one of 'One'"), (4, "no sheet"), (2, "is empty")]:
        with pytest.raises(lt.InputError, match=message):
            lt.read_table(path, sheet=sheet)
    with pytest.raises(lt.InputError, match="only a workbook"):
        lt.read_table(save("t.csv", "a,b\n1,2\n"), sheet=1)


def test_the_kinds_of_cell_in_a_workbook():
    day, moment = datetime.date(2024, 5, 1), datetime.datetime(2024, 5, 1, 9, 30)
    rows = [[2024, "ticked", "when", "mixed", "grams"], [1.234, True, day, "01", "1,234"]]
    with pytest.warns(lt.Notice, match="in 'grams' were read as decimals|'#DIV/0!' as missing"):
        frame = lt.read_table(workbook(s=[*rows, [0.7 + 0.1, False, moment, "#DIV/0!", 950]]))
    assert frame.fillna({"mixed": -1}).to_dict("list") == {
        "2024": [1.234, 0.8],
        "ticked": ["True", "False"],
        "when": ["2024-05-01", "2024-05-01 09:30:00"],
        "mixed": [1, -1],
        "grams": [1.234, 950],
    }


def read_with_notices(path, **options):
    with collect_notices() as notices:
        return rows_of(lt.read_table(path, **options)), notices


@pytest.mark.parametrize("piece", [50, 4_000_000])
def test_errors_in_a_workbook_are_read_as_in_csv(monkeypatch, quietly, piece):
    monkeypatch.setattr(cell_errors, "PIECE", piece)
    rows = [["a", "b"], [1, "#N/A"], ["#DIV/0!", "#REF!"], [2, '<c t="e">'], ["#NUM!", "x"]]
    path = workbook(hidden=[["#NAME?"]], data=rows)
    for keep_na in (True, False):
        found, notices = read_with_notices(path, keep_na=keep_na)
        assert (found, notices) == read_with_notices(save("t.csv", text_of(rows)), keep_na=keep_na)
    assert found[1:] == [[1, None], [None, None], [2, '<c t="e">'], [None, "x"]]
    assert "'#DIV/0!', '#N/A', '#NUM!', '#REF!' as missing in 'a', 'b'" in notices[0]


def test_formulas_that_were_never_worked_out(quietly):
    found, (notice,) = read_with_notices(workbook(s=[["a", "b"], [1, "=A2+1"], [2, 3]]))
    assert found[1:] == [[1, None], [2, 3]] and "Formulas in 'b' have no saved value" in notice
    saved = b'<c r="A1" t="str"><f>""</f><v></v></c><c r="B1"><f t="shared" si="0"/><v>2</v></c>'
    assert cell_errors._excel_as_text(saved) == saved


def test_errors_in_an_open_document(quietly):
    zero = 'office:value-type="float" office:value="0"'
    error = 'office:value-type="string" office:string-value="" calcext:value-type="error"'
    rows = [["a", "b"], [(zero, "#DIV/0!"), (zero, "0.00")], [(error, "Err:502"), 1]]
    found, (notice,) = read_with_notices(ods(rows))
    assert (
        found[1:] == [[None, 0], [None, 1]] and "'#DIV/0!', '#ERROR!' as missing in 'a'" in notice
    )


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ((0x205, b"\x2a\x01"), None),
        ((6, b"\x02\0\x07\0\0\0\xff\xff" + bytes(6) + b"\x02\0\x1c\x07"), None),
        ((0x205, b"\0\0"), "False"),
    ],
)
def test_errors_in_the_old_format(quietly, cell, value):
    found, notices = read_with_notices(xls([["a", "b"], [1, cell]]))
    assert found[1] == [1, value]
    assert ["errors such as #N/A" in notice for notice in notices] == [True] * (value is None)


@pytest.mark.parametrize(("last", "count"), [(b"\x03", 1), (b"\x0b", 1), (b"\x04", 0)])
def test_errors_among_the_records_of_xlsb(quietly, last, count):
    records = b"\x91\x01\x82\x01" + b"\x03" * 130 + last + b"\x09" + bytes(9)
    with zipfile.ZipFile("t.xlsb", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.bin", records)
    with collect_notices() as notices:
        cell_errors.warn_of_binary_errors(Path("t.xlsb"), Format.XLSX)
    assert len(notices) == count


def test_the_public_samples(shared):
    folder = shared / "data/surveys"
    with pytest.warns(lt.Notice, match="missing cells, in 'mynum', 'mylabl', 'myord'"):
        spss = lt.read_table(folder / "sample_missing.sav")
    stata = lt.read_table(folder / "sample.dta")
    pd.testing.assert_frame_equal(spss[:5], stata)
    assert len(spss) == 7 and spss.iloc[5:, 1:].isna().all(axis=None)
    assert list(spss.myord.cat.categories) == ["low", "medium", "high"]
    assert spss.attrs["questions"]["myord"] == "ordinal" and stata.mydate[3] == "1583-01-01"
    with pytest.warns(lt.Notice, match="missing cells"):
        assert lt.read_table(folder / "missing_test.dta").count().tolist() == [0] * 8 + [1]
    weka, plain = (lt.read_table(shared / f"data/trees/spect_heart.{e}") for e in ("arff", "csv"))
    np.testing.assert_array_equal(weka.astype(int), plain)
    with pytest.warns(lt.Notice, match="Qualtrics"):
        export = lt.read_table(folder / "qualtrics_sample.csv")
    assert export.attrs["questions"]["Q1"] == "This is a multiple choice question."
    assert [n for n in export if n not in export.attrs["bookkeeping"]] == [
        "Q1",
        "Q2",
        "Q2 - Topics",
    ]


def column_of(codes, labels, name="t.sav", **rules):
    frame = {"x": codes, "y": np.arange(len(codes)) % 2, "z": np.arange(len(codes)) % 3}
    frame = lt.read_table(labelled(frame, name, variable_value_labels={"x": labels}))
    return learn_columns(frame, np.ones(len(frame)), Rules(**rules))[0][0]


@pytest.mark.parametrize("name", ["t.sav", "t.dta"])
def test_value_labels_keep_the_order_of_their_codes(name):
    scale = [10, 2, 1, 3] * 5
    assert column_of(scale, {10: "a", 1: "z", 2: "NA", 3: "m"}, name).states == (
        "z",
        "NA",
        "m",
        "a",
    )
    assert column_of(scale, {10: "high", 1: "low", 2: "."}, name).states == (
        "low",
        "2",
        "3",
        "high",
    )
    with pytest.warns(lt.Notice, match="same label were read as one answer in 'x'"):
        assert column_of(scale, {1: "no", 2: "no", 3: "yes"}, name).states == ("no", "yes", "10")


def test_rules_take_codes_as_well_as_labels():
    scale, labels = [1, 2, 3, 9] * 5, dict(enumerate(LEVELS, 1)) | {9: "refused"}
    assert column_of(scale, labels, missing_in={"x": [9]}).states == tuple(LEVELS)
    column = column_of(scale, labels, recode={"x": {1: "less", "Middle": "less", 9: 3}})
    assert column.states == ("less", "high")
    assert [column.code(answer) for answer in ("1", "low", "2", "refused", "9")] == [0, 0, 0, 1, 1]


def test_labels_that_are_numbers_outrank_the_codes():
    column = column_of([1, 2, 3] * 5, {1: "0", 2: "1", 3: "2 or more"}, missing_in={"x": [1]})
    assert column.states == ("0", "2 or more")


def test_a_measurement_with_a_few_labelled_codes(recwarn):
    labels = {0: "cold", 100: "warm", 98: "unsure", 500: "not asked"}
    column = column_of([*range(101), 500] * 2, labels, bins=2)
    assert column.states == ("up to 49", "over 49", "not asked", "unsure")
    assert [column.code(answer) for answer in ("cold", "warm", "500", "97")] == [0, 1, 2, 1]
    assert "read as numbers in 'x'" in str(recwarn.pop(lt.Notice).message)


def test_missing_codes_of_text_and_a_row_that_has_only_missing_codes():
    frame = {"t": ["b", "a", "", "X"], "n": [1, 2.5, np.nan, 97]}
    ranges = {"t": ["X"], "n": [{"lo": 90, "hi": 99}]}
    labels = {"t": {"a": "North", "b": "East"}}
    with pytest.warns(lt.Notice, match="declares as missing|1 row with nothing"):
        found = lt.read_table(
            labelled(frame, "t.sav", missing_ranges=ranges, variable_value_labels=labels)
        )
    assert rows_of(found)[1:] == [["East", 1], ["North", 2.5], [None, None]]


def test_a_missing_code_among_dates():
    days = [datetime.date(2024, 5, 1), datetime.date(1582, 10, 14)]  # the second is SPSS's 0
    frame = lt.read_table(
        labelled({"day": days, "n": [1, 2]}, "t.sav", missing_ranges={"day": [0]})
    )
    assert rows_of(frame)[1:] == [["2024-05-01", 1], [None, 2]]


def test_damage_to_the_variables_of_an_spss_file():
    whole = content_of(labelled({"a": [1, 2]}, "t.sav", variable_value_labels={"a": {1: "x"}}))
    for old, new in [(b"A       ", bytes(8)), (b"A=a", b"A=\0")]:
        with pytest.raises(lt.InputError, match="damaged"):
            lt.read_table(save("t.sav", whole.replace(old, new)))


def test_question_texts_reach_the_model_file(answers, quietly):
    frame = lt.read_table(coded(answers, "t.sav"))
    chosen = as_frame(frame[frame.id > 5][["a", "b", "c"]])
    chosen.attrs["questions"]["b"] = "Do you\ndrink?"
    assert frame.attrs["questions"] == {"a": "Do you smoke?"}
    lt.LatentClasses().fit(chosen, sample_weight=chosen.index % 2).save("m.json")
    questions = [column.question for column in lt.load("m.json")._model.columns]
    assert questions == ["Do you smoke?", "Do you drink?", ""]
    assert b'"question": "Do you smoke?"' in content_of("m.json")
    frame.to_parquet("t.parquet")
    assert lt.read_table("t.parquet").attrs == frame.attrs


def test_codes_are_forgotten_once_a_column_is_changed(answers, quietly):
    frame = lt.read_table(coded(answers, "t.sav"))[["a", "b"]]
    frame["a"] = frame.a.map({"no": 2, "yes": 1})
    assert learn_columns(frame, np.ones(len(frame)), Rules())[0][0].aliases == ()


def test_the_types_of_parquet():
    table = {
        "level": pd.Categorical(["high", None, "low"], LEVELS, ordered=True),
        "id": pa.array([2**60 + 1, None, 5]),
        "ticked": [True, None, False],
        "day": [datetime.date(2024, 5, 1), None, None],
        "price": [Decimal("1.50"), Decimal("2.00"), None],
        "nothing": pa.nulls(3),
        "tags": [["a"], [], None],
    }
    pq.write_table(pa.table(table), "t.parquet", row_group_size=1)
    with pytest.warns(lt.Notice, match="lists, records or bytes: 'tags'"):
        frame = lt.read_table("t.parquet")
    assert frame.level.cat.ordered and list(frame.level.cat.categories) == LEVELS
    assert rows_of(frame)[1] == ["high", str(2**60 + 1), "True", "2024-05-01", 1.5, None]


ARFF = r"""% A comment, isn't it
@RELATION 'a survey'
@attribute 'how much' {'very low', mid, "it's {high}", '?'} % another
@Attribute	n	REAL
@attribute note string
@attribute day date "yyyy-MM-dd"
@data
"it's {high}", 1.5, 'a, b % \'c\'', 2024-05-01
'?',?,?,?, {2.5}
{2 x}
{0 mid, 1 -2}, {3}
"""


def test_the_syntax_of_arff():
    frame = lt.read_table(save("t.arff", ARFF))
    assert list(frame["how much"].cat.categories) == ["very low", "mid", "it's {high}", "?"]
    assert rows_of(frame) == [
        ["how much", "n", "note", "day", "instance weight"],
        ["it's {high}", 1.5, "a, b % 'c'", "2024-05-01", 1],
        ["?", None, None, None, 2.5],
        ["very low", 0, "x", None, 1],
        ["mid", -2, None, None, 3],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "mid,1,x", "line 12 has 3 values"),
        (ARFF + "top,1,x,?", "line 12 .* not among its declared"),
        (ARFF + "mid,one,x,?", "line 12 .* not a number"),
        (ARFF + "mid,1,'x,?", "line 12 has a quote"),
        (ARFF + "{4 mid}", "line 12 is not a sparse row"),
        (ARFF + "{0 mid, 1", "line 12 is not a sparse row"),
        (ARFF.replace("REAL", "relational"), "line 4 gives 'n' a type"),
        (ARFF.partition("@data")[0], "no @data"),
        (ARFF.partition("@data")[0] + "@data\n", "no rows"),
        ("a,b\n1,2\n", "rename it"),
    ],
)
def test_bad_arff(text, message):
    with pytest.raises(lt.InputError, match=message):
        lt.read_table(save("t.arff", text))


def test_what_qualtrics_adds_stays_out_of_models_unless_kept(answers, recwarn):
    frame = lt.read_table(save("t.csv", text_of(qualtrics(answers))))
    assert frame.attrs["questions"]["a"] == "What about a?"
    columns, _ = learn_columns(frame, np.ones(len(frame)), Rules(keep=["Status"]))
    assert [column.name for column in columns][:2] == ["Status", "a"]
    assert Features.of(frame).blocks[0].name == "a"
    assert "own records, not answers: 'StartDate', 'Progress'" in str(recwarn[1].message)


def test_other_exports_of_qualtrics():
    old = "V1,V2,V10,Q1\nResponseID,ResponseSet,Finished,Why?\n{}R_1,Default,1,3\n"
    for ids in ("", "{'ImportId': 'responseId'},,,\n"):
        with pytest.warns(lt.Notice, match="Qualtrics"):
            frame = lt.read_table(save("t.csv", old.format(ids)))
        assert len(frame) == 1 and list(frame.attrs["bookkeeping"]) == ["V1", "V2", "V10"]
    names = ["Status", "IPAddress", "Duration__in_seconds_", "ResponseId", "Q1"]
    frame = lt.read_table(labelled({name: [1, 2] for name in names}, "t.sav"))
    assert list(frame.attrs["bookkeeping"]) == names[:-1]
    ordinary = lt.read_table(save("t.csv", "StartDate,Status,Progress\nMonday,single,slowly\n"))
    assert len(ordinary) == 1 and not ordinary.attrs


BINARY = ["xlsx", "xls", "ods", "sav", "zsav", "por", "dta", "old dta", "parquet"]


@pytest.mark.parametrize("form", BINARY)
def test_files_that_are_cut_short_or_misnamed(form, answers):
    path = FORMS[form](answers)
    whole, suffix = content_of(path), path[1:]
    for share in (0.02, 0.9):
        with pytest.raises(lt.InputError, match="damaged"):
            lt.read_table(save(path, whole[: int(share * len(whole))]))
    with pytest.raises(lt.InputError, match="is empty"):
        lt.read_table(save(path, ""))
    with pytest.raises(lt.InputError, match="not an SPSS" if form == "por" else "this is text"):
        lt.read_table(save(path, answers.to_csv()))
    for other in {".csv", ".xlsx", ".dta"} - {suffix}:
        with pytest.raises(lt.InputError, match=f"Rename it to end in {suffix.replace('z', '')}"):
            lt.read_table(save("u" + other, whole))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.xls", "<html><table><tr><td>a,b</td></tr></table></html>", "web page"),
        ("t.csv", "<!DOCTYPE html>\n<p>Sign in, please</p>\n", "web page"),
        ("t.csv", ARFF, r"Rename it to end in \.arff"),
        ("t.csv", gzip.compress(b"a,b\n1,2\n"), "Unpack"),
        ("t.sav.gz", gzip.compress(b"$FL2"), "Unpack"),
        ("t.xlsx", OLE + bytes(999) + "EncryptedPackage".encode("utf-16-le"), "password"),
        ("t.sav", b"\x1c" + bytes(7) + b"ENCRYPTEDSAV\x15" + bytes(99), "password"),
        ("t.parquet", b"PARE" + bytes(99) + b"PARE", "password"),
        ("t.xlsb", bytes(range(256)), "damaged"),
    ],
)
def test_files_that_are_locked_or_something_else(name, content, message):
    with pytest.raises(lt.InputError, match=message):
        lt.read_table(save(name, content))


@pytest.mark.parametrize("corner", ["XFD1048576", "XFD2"])
def test_a_stray_cell_far_away(corner):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[corner] = "x"
    book.save("t.xlsx")
    with pytest.raises(lt.InputError, match=r"past the limit .* stray cells"):
        lt.read_table("t.xlsx")


def test_small_files_that_hold_too_much(monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1_000_000)
    with zipfile.ZipFile(workbook(s=[["a"], [1]]), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 10_000_000)
    pq.write_table(pa.table({"a": ["x" * 10_000_000]}), "t.parquet", compression="zstd")
    for name in ("t.xlsx", "t.parquet"):
        with pytest.raises(lt.InputError, match="unpacks to 10,0"):
            lt.read_table(name)
    pq.write_table(pa.table({"a": pa.nulls(limits.MAX_ROWS + 1)}), "t.parquet")
    with pytest.raises(lt.InputError, match="limit of 10,000,000 rows"):
        lt.read_table("t.parquet")
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(lt.InputError, match="limit of 2 rows"):
        lt.read_table(labelled({"a": [1, 2, 3]}, "t.zsav"))
