"""A table is read by its codebook in Python too."""

import pandas as pd
import pytest

import latentree as lt


def test_a_codebook_gives_decimal_marks_and_keeps_listed_answers(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("size;reply\n1.234;NA\n2.500;yes\n3.125;no\n")
    book = pd.DataFrame(
        {"column": ["size", "reply"], "decimal": ["comma", ""], "order": ["", "no | yes | NA"]}
    )
    with pytest.warns(lt.Notice):
        assert lt.read_table(path)["reply"].isna().sum() == 1
    table = lt.read_table(path, codebook=book)
    assert table.to_dict("list") == {"size": [1234, 2500, 3125], "reply": ["NA", "yes", "no"]}
