import gzip

import numpy as np
import pandas as pd
import pytest

import latentree as lt
from latentree.data import limits

CLEAN = "name,pet,age,score\nAnn,None,31,1.5\nBob,cat,,2.25\nCy,dog,45,3\n"
EXPECTED = pd.DataFrame(
    {
        "name": ["Ann", "Bob", "Cy"],
        "pet": ["None", "cat", "dog"],
        "age": [31, np.nan, 45],
        "score": [1.5, 2.25, 3],
    }
)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",,\n").replace("score,,", "score"),
        "\n,,,\n" + CLEAN.replace("\n", "\n\n") + ",,,\n",
        CLEAN.replace("cat", '"cat"').replace("45", "45.0"),
    ],
)
def test_forms_of_one_table(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("Pet survey\n\n" + CLEAN, "above the header"),
        ("Pet survey,,,\nWave 2, May\n" + CLEAN, "2 lines above the header"),
        ("Pets, 2024\n" + CLEAN.replace(",", ";"), "above the header"),
        (CLEAN.replace("Cy", "name,pet,age,score\nCy"), "repeating the header"),
        ("Exported,2024-01-01,by Ann,\n" + CLEAN, "above the header"),
        (CLEAN.replace("Cy", ",,,\nCy"), "1 row with nothing"),
        (CLEAN + "Total,,76,6.75\n", "last row, which starts with 'Total'"),
        (CLEAN.replace(",,", ",NA,"), "'NA' as missing in 'age'"),
    ],
)
def test_forms_that_get_a_notice(read, text, notice):
    with pytest.warns(lt.Notice, match=notice):
        pd.testing.assert_frame_equal(read(text), EXPECTED)


def test_gzip_and_other_encodings(read):
    pd.testing.assert_frame_equal(read(gzip.compress(CLEAN.encode()), "t.csv.gz"), EXPECTED)
    pd.testing.assert_frame_equal(read(CLEAN.encode("utf-16"), encoding="utf-16"), EXPECTED)


def test_na_can_be_an_answer(read):
    assert list(read("country,x\nNA,1\nZA,N/A\n", keep_na=True).country) == ["NA", "ZA"]


def test_identifiers_keep_their_digits(read):
    frame = read("a,b\n007,12345678901234567890\n008,12345678901234567891\n")
    assert frame.iloc[1].tolist() == ["008", "12345678901234567891"]


def test_thousands_and_decimal_marks(read):
    assert list(read('a,b\n"1,200",x\n950,y\n').a) == [1200, 950]
    assert list(read("a;b\n1.200;0,5\n950;2\n").a) == [1200, 950]
    assert list(read('a,b\n"1,2",x\n3,y\n').a) == [1.2, 3]
    with pytest.warns(lt.Notice, match="read as decimals"):
        assert list(read("a;b\n1,234;x\n2;y\n").a) == [1.234, 2]
    assert list(read("a;b\n1,234;x\n950;y\n").a) == ["1,234", "950"]
    assert list(read("a;b\n1,234;x\n950;y\n", decimal=",").a) == [1.234, 950]
    assert list(read("a;b\n1,234;x\n950;y\n", decimal=".").a) == [1234, 950]
    for thousands in ("7.300", "7,300", "7 300", "7\u202f300", "7'300"):
        assert list(read(f"a;b\n{thousands};x\n950;y\n").a) == [7300, 950]


def test_headers_of_sparse_tables(read):
    with pytest.warns(lt.Notice, match="above the header"):
        assert list(read("Survey,,,\na,b,c,d\n" + "1,,,\n" * 9 + "1,2,3,4\n").columns) == list(
            "abcd"
        )
    with pytest.warns(lt.Notice, match="no heading"):
        assert list(read("id,Fruit,,\n1,x,x,x\n2,x,,x\n").columns)[:2] == ["id", "Fruit"]
    assert read("Apple,Pear\nApple,\n,Pear\nApple,Pear\n").shape == (3, 2)


def test_a_second_header_row(read):
    with pytest.warns(lt.Notice, match="second header row"):
        assert len(read("Q1,Q2,Q3\nApple,Pear,Plum\n" + "1,2,1\n2,1,1\n" * 20)) == 40


NUMBERS = "170,65.5\n181,NA\n165,58\n158,51\n190,88\n175,70\n"


@pytest.mark.parametrize(
    ("above", "body"),
    [
        ("cm,kg\n", NUMBERS),
        (",(kg/m2)\n", NUMBERS),
        ("-,%\n", NUMBERS),
        ("-,-\n", NUMBERS),
        ("How tall?,How heavy?\ncm,kg\n", NUMBERS),
        ("Do you smoke?,Do you drink?\n", "yes,no\nno,yes\n" * 15),
        ("Sex,years\n", "".join(f"{'fm'[n % 2]},{n}\n" for n in range(30))),
    ],
)
def test_units_or_questions_above_a_narrow_table(read, above, body):
    with pytest.warns(lt.Notice, match="header row|'NA' as missing") as notices:
        pd.testing.assert_frame_equal(read("a,b\n" + above + body), read("a,b\n" + body))
    assert sum("header row" in str(own.message) for own in notices) == above.count("\n")


@pytest.mark.parametrize(
    ("first", "body"),
    [
        ("tall,70", NUMBERS),
        ("Refused,don't know", NUMBERS),
        ("<150,100+", NUMBERS),
        ("NA,", NUMBERS),
        ("-,-", NUMBERS + "-,-\n"),
        ("tall,heavy", NUMBERS * 9 + "Tall,60\n"),
        ("R0,heavy", "".join(f"R{n},{n}\n" for n in range(1, 40))),
        ("Ann,heavy", "Bo,1\nCy,2\nDi,3\nEd,4\nFlo,5\n"),
        ("maybe,", "yes,no\nno,yes\n" * 15),
    ],
)
def test_an_unusual_first_respondent_is_kept(read, quietly, first, body):
    assert len(read(f"a,b\n{first}\n{body}")) == 1 + body.count("\n")


def test_full_width_figures_and_the_typeset_minus(read):
    frame = read("x,y\n\uff15\uff17\uff0e\uff11,\u22122\n3,\uff11\n")
    assert frame.to_dict("list") == {"x": [57.1, 3], "y": [-2, 1]}


def test_semicolons_win_over_commas_that_split_as_evenly(read):
    assert read("Height, cm;Weight, kg\n1,5;2,5\n").to_dict("list") == {
        "Height, cm": [1.5],
        "Weight, kg": [2.5],
    }
    with pytest.warns(lt.Notice, match="as one number"):
        read("a;b\n1,1;x\n1,10;y\n")


def test_an_unnamed_column_is_kept(read):
    assert list(read(",a,b\n0,x,y\n1,y,x\n").columns) == ["column 1", "a", "b"]


def test_a_qualtrics_export(shared):
    with pytest.warns(lt.Notice, match="Qualtrics"):
        assert lt.read_table(shared / "data/surveys/qualtrics_sample.csv").shape == (1, 20)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n , ,\n", "is empty"),
        ("a,b\n", "no rows"),
        ("yes,no\nno,no\nyes,yes\n", "no header"),
        (CLEAN + "Di,cat\n", "line 5 has 2 cells"),
        (CLEAN + "Di,cat,1,2,3\n", "line 5 has 5 cells"),
        (CLEAN.replace("cat", '"cat'), "line 3.*quote"),
        ("a,b\né,1\n".encode("cp1252"), "not utf-8 text.* encoding="),
        (CLEAN.encode("utf-16-le"), "NUL.* encoding="),
        (",".join(map(str, range(12_001))) + "\n", "limit is 12,000"),
    ],
)
def test_bad_files(read, content, message):
    with pytest.raises(lt.InputError, match=message):
        read(content)


def test_bad_paths_and_containers(read, tmp_path):
    for action, message in [
        (lambda: lt.read_table(tmp_path / "absent.csv"), "Cannot read"),
        (lambda: lt.read_table(tmp_path), "Cannot read"),
        (lambda: read(CLEAN, "t.csv.gz"), "not gzip"),
        (lambda: read(gzip.compress(CLEAN.encode())[:-12], "t.csv.gz"), "damaged"),
        (lambda: read(CLEAN, encoding="klingon"), "Unknown text encoding"),
        (lambda: read("{}", "t.json"), "does not read .json files"),
    ]:
        with pytest.raises(lt.InputError, match=message):
            action()


def test_files_past_the_limits(read, monkeypatch):
    with pytest.raises(lt.InputError, match="line 1 is past the limit"):
        read(gzip.compress(b"x" * (limits.MAX_LINE_LENGTH + 1)), "t.csv.gz")
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    with pytest.raises(lt.InputError, match="limit of 2 rows"):
        read(CLEAN)
