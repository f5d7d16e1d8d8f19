"""The script makes the project's model again, to the last bit."""

import ast

import numpy as np
import pandas as pd
import pytest

import latentree as lt
from latentree.workflows.workbench import steps
from latentree.workflows.workbench.handover.literals import source
from tests.workflows.workbench.handover.desk import Desk

AWKWARD = 'A "b" \'c\' \\ """\nraise SystemExit #'


def test_weighted_classes_with_a_predictor_a_choice_and_names(spss):
    spss.fit(steps.Classes(predictors=("age",), least=2, most=3, starts=3, seed=5))
    spss.choose(3)
    spss.rename({}, {"class": ("superseded", "2", "3")})
    spss.rename({}, {"class": ("first", "second", "3")})
    spss.rename({"class": AWKWARD}, {"class": (AWKWARD, "é", "{x}")})
    assert "superseded" not in spss.order("script")[0][0].read_text(encoding="utf-8")
    away, _ = spss.run_script(title=AWKWARD, outcomes=["wave"])
    ours, theirs = spss.both_models(away)
    assert ours == theirs

    text = next(away.glob("*.py")).read_text("utf-8")
    assert str(spss.folder) not in text
    nodes = list(ast.walk(ast.parse(text)))
    modules = {own.module for own in nodes if isinstance(own, ast.ImportFrom)}
    assert modules == {"pathlib"}
    assert not [own for own in nodes if isinstance(own, ast.Attribute) and own.attr[0] == "_"]
    assert "wave" in next(away.glob("*report.html")).read_text("utf-8")
    assigned = pd.read_csv(spss.order("rows", ending=".csv")[0].path).iloc[:, -4:]
    repeated = pd.read_csv(next(away.glob("*rows.csv"))).iloc[:, -4:]
    pd.testing.assert_frame_equal(assigned, repeated, atol=1e-6)


def test_a_tree_that_was_edited_searched_and_steered(spss, capsys):
    spss.fit(steps.Tree(effort="quick"))
    spss.edit(add_state="Y1")
    spss.search()
    number, session = spss.start("themes")
    session.interview.tell({("a", "d"): True, ("a", "b"): False, ("b", "c"): True})
    session.interview.name(1, AWKWARD)
    spss.take(number)
    taken = spss.draft
    spss.take(number)
    assert spss.draft == taken
    session.interview.undo()  # the model stays as it was taken

    number, session = spss.start("segmentation", groups=2)
    session.interview.tell({(0, 1): False, (1, 2): True})
    session.interview.move(5, 0)
    spss.take(number)
    ours, theirs = spss.both_models(spss.run_script()[0])
    assert ours == theirs
    assert AWKWARD in spss.model.theme_names
    assert "Not the workbench's" not in capsys.readouterr().out


def test_the_table_is_read_as_the_project_reads_it(tmp_path, survey):
    frame = survey.iloc[:, :3].replace("no", "NA").assign(größe=np.tile(["1.000", "2.500"], 200))
    frame.to_csv(path := tmp_path / "t.csv", sep=";", index=False, encoding="utf-16")
    book = pd.DataFrame({"column": ["a", "größe"], "order": ["NA | yes", ""]})
    desk = Desk(tmp_path, path, book.assign(decimal=["", "comma"]), encoding="utf-16")
    desk.fit(steps.Classes(least=2, most=2, starts=2))
    away, variables = desk.run_script()
    assert set(variables["table"]["größe"]) == {1000, 2500}
    assert desk.model.columns[0].states == ("NA", "yes")
    ours, theirs = desk.both_models(away)
    assert ours == theirs


def test_no_answer_becomes_a_formula_in_the_rows_that_it_writes(tmp_path, survey):
    frame = survey.replace("yes", "=1+1").rename(columns={"a": "@a"}).assign(n=[-1, 2] * 200)
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    desk = Desk(tmp_path, path)
    desk.fit(steps.Classes(least=2, most=2, starts=2))
    rows = pd.read_csv(next(desk.run_script()[0].glob("*rows.csv")))
    assert (set(rows["'@a"]), set(rows["n"])) == ({"'=1+1", "no"}, {-1, 2})


def test_a_stopped_search_is_loaded(spss):
    heard = []

    def stop(event):
        if getattr(event, "shape", None) and not heard:
            heard.append(event)
            raise KeyboardInterrupt

    spss.fit(steps.Tree(), stop)
    assert spss.model.record.cut_short
    away, variables = spss.run_script()
    assert variables["model"].bic_ == lt.load(next(away.glob("* - model.json"))).bic_
    assert variables["model"].bic_ == spss.model.bic
    assert "stopped early" in spss.project.index.handouts[-1].notices[0]


def test_a_range_that_was_stopped_after_its_best_fit_is_not_repeated(spss):
    heard = []

    def stop(event):
        if "3 classes" in getattr(event, "message", "") and not heard:
            heard.append(event)
            raise KeyboardInterrupt

    spss.fit(steps.Classes(least=2, most=40, starts=2), stop)
    spss.choose(2)
    assert not spss.model.record.cut_short
    assert [name[-4:] for _, name in spss.order("script")] == ["json", "t.py"]


@pytest.mark.parametrize("value", [AWKWARD, "it's", "\u2028\0\\", [("a",)] * 40, {"a" * 99: [1.5]}])
def test_a_value_is_written_as_itself(value):
    assert ast.literal_eval(source(value)) == value
