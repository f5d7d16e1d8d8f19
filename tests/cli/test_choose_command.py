"""Choosing the number of classes, and the fuller three-step tables, through the command."""

import json
import re
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def table(run, survey):
    rng = np.random.default_rng(0)
    others = {"year": rng.choice([2016, 2020, 2024], 400), "y": rng.normal(size=400)}
    survey.assign(**others, sex=rng.choice(["f", "m"], 400)).to_csv("s.csv", index=False)
    return "s.csv", "--columns", "a:f", "--starts", 6


def part(path, name):
    return re.search(
        f'<section id="{name}">.*?</(section|ul)>', Path(path).read_text("utf-8"), re.S
    )[0]


@pytest.mark.parametrize("counts", ["1-2", "3"])
def test_a_later_report_has_the_same_fit_table_and_notices(run, table, counts):
    run("classes", *table, "--classes", counts, "--out", "m.json", "--report", "first.html")
    run("rename", "m.json", "class=Kind")
    run("report", "m.json", "s.csv", "--out", "later.html")
    assert part("first.html", "fit") == part("later.html", "fit")
    assert "Starts at best" in part("later.html", "fit")
    assert ("the most that were fitted" in part("later.html", "record")) == (counts == "1-2")


def test_a_range_with_more_parameters_than_cells_opens_again(run, table):
    run("classes", "s.csv", "--columns", "a:c", "--classes", "2-3", "--starts", 3, "--out", "m")
    assert json.loads(Path("m").read_bytes())["comparison"]["fit_table"][1]["residual_df"] < 0
    run("choose", "m", "--classes", 3)


def test_another_fit_can_be_used_or_saved(run, table):
    fits = json.loads(
        run("classes", *table, "--classes", "1-2", "--out", "m.json", "--json").stdout
    )
    assert json.loads(run("choose", "m.json", "--json").stdout) == fits
    once = json.loads(run("score", "m.json", "s.csv", "--classes", 1, "--json").stdout)
    assert once["bic"] == pytest.approx(fits["fits"][0]["bic"])
    assert "chosen" in run("choose", "m.json", "--classes", 1).stdout
    assert json.loads(run("score", "m.json", "s.csv", "--json").stdout) == once
    run("assign", "m.json", "s.csv", "--classes", 2, "--out", "rows.csv")
    assert "class_2" in Path("rows.csv").read_text("utf-8")
    assert "only of 1, 2" in run("choose", "m.json", "--classes", 5, code=2).output


def test_a_report_takes_groups_references_and_pairs(run, table, tree_model):
    tree_model.save("m.json")
    report = "report", "m.json", "s.csv", "--out", "r.html", "--covariates", "year,sex"
    more = "--outcomes", "y", "--adjust", "sex", "--pairwise", "--group", "year"
    done = run(*report, *more, "--reference-class", "Y2=2", "--reference-level", "sex=m")
    page = re.sub("<[^>]*>", "", Path("r.html").read_text("utf-8"))
    assert "straight line" in done.output and "e+" not in page
    for text in ("Sizes by year", "sex: f (against m)", "against state 2", "adjusted for sex"):
        assert text in page
    assert "The intercept is for year at 2020" in page and "pair by pair" in page
    assert "has no state '5'" in run(*report, "--reference-class", 5, code=2).output
