import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentree.data.cells import escape_formula, unescape_formula
from latentree.data.writing import write_csv

TEXTS = st.text("a,\"\r\n=-1' é", max_size=3) | st.none()
NUMBERS = st.floats(-1e6, 1e6) | st.just(np.nan)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    path = tmp_path_factory.mktemp("written") / "t.csv"

    def text_of(*frames):
        write_csv(path, frames)
        return path.read_bytes().decode()

    return text_of


@given(st.lists(st.tuples(TEXTS, st.floats(0, 1), NUMBERS, st.integers(-5, 5)), min_size=1))
@pytest.mark.slow
def test_the_cells_are_those_that_pandas_writes(written, rows):
    frame = pd.DataFrame(rows, columns=["a,b", "p", "x", "n"]).assign(yes=lambda own: own.n > 0)
    frame["p"] = frame.p.round(7) * (1 - 1e-9)  # clear of ties
    frame["x"] = frame.x.round(6) + 0.0  # and of -0
    safe = frame.assign(**{"a,b": [text and escape_formula(text) for text, *_ in rows]})
    for columns in (list(frame), ["a,b"]):
        texts = (
            written(frame[columns][:1], frame[columns][1:]),
            safe[columns].to_csv(index=False, float_format="%.6f", lineterminator="\r\n"),
        )
        found, expected = (list(csv.reader(io.StringIO(text, newline=""))) for text in texts)
        assert found == expected


def test_nothing_is_quoted_where_no_text_needs_it(written):
    frame = pd.DataFrame({"=a": ["@b", None, "-1"], "p": [0.5, np.nan, 0], "n": [1, 2, -3]})
    assert written(frame) == "'=a,p,n\r\n'@b,0.500000,1\r\n,,2\r\n-1,0.000000,-3\r\n"


def test_only_the_ends_of_rows_become_crlf(written):
    frame = pd.DataFrame({"a": ['b\n"c"\n', "d\r\ne"] * 1500, "p": [1e-300, 1] * 1500})
    assert written(frame) == "a,p\r\n" + '"b\n""c""\n",0.000000\r\n"d\r\ne",1.000000\r\n' * 1500


def test_huge_numbers_are_written_as_numbers(written):
    frame = pd.DataFrame({"x": [-np.inf, 1e300, 0.25, np.nan]})
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(written(frame))), frame)


@given(st.text("'=+-@1a.", max_size=4))
def test_the_guard_against_formulas_is_undone_on_reading(text):
    assert unescape_formula(escape_formula(text)) == text
    assert not escape_formula(text).startswith(("=", "@"))
