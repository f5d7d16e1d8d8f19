"""The manual's examples run, and its reference is that of today's code."""

import re
import runpy
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import latentree as lt
from tests import ROOT

pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


GUIDE = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "page", [page for page in GUIDE if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_python_examples_run(page, clone, quietly):
    names = {}  # a page's later examples build on its earlier ones
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    assert names["lt"] is lt


def test_the_tutorial_runs(run, clone):
    lines = "".join(blocks(ROOT / "docs/command-line.md", "sh")).replace("\\\n", "")
    for line in lines.replace("--support 20", "--support 1").splitlines():
        run(*shlex.split(line)[1:])
    rows = pd.read_csv("rows.csv")
    shares = (rows["vote"] == "Dole").groupby(rows["Outlook"]).mean()
    assert shares.min() < 0.15 and shares.max() > 0.85
    assert "go together even within a state" in Path("penguins.html").read_text("utf-8")
    assert "Voters in 1996" in Path("report.html").read_text("utf-8")


def test_the_reference_is_current_and_has_every_public_name():
    maker = runpy.run_path(ROOT / "docs/make_reference.py")
    assert sorted(maker["NAMES"]) == sorted(lt.__all__)
    for path, text in maker["pages"]().items():
        assert path.read_text("utf-8") == text, "Run `make docs`."
