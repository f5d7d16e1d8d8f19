import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.workflows.workbench.handover.desk import Desk


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, quietly):
    monkeypatch.setenv("LATENTREE_HOME", str(tmp_path / "home"))


@pytest.fixture
def spss(tmp_path, survey):
    """A project of a labelled file, with weights, a missing code, and two further columns."""
    rng = np.random.default_rng(1)
    frame = (survey == "yes").astype(float)
    frame.loc[:19, "a"] = 7
    frame = frame.assign(
        w=rng.integers(1, 4, 400), age=rng.normal(40, 9, 400).round(), wave=rng.integers(1, 3, 400)
    )
    labels = {name: {0: "no", 1: "yes", 7: 'Won\'t "say"'} for name in survey}
    pyreadstat.write_sav(frame, tmp_path / "my poll.sav", variable_value_labels=labels)
    book = pd.DataFrame(
        {
            "column": ["a", "w", "age", "wave"],
            "use": ["answer", "weight", "ignore", "ignore"],
            "missing": ['Won\'t "say"', *["(auto)"] * 3],
        }
    )
    return Desk(tmp_path, tmp_path / "my poll.sav", book, weight_kind="sampling")
