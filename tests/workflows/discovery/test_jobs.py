"""The jobs, called as any front end would call them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import latentree as lt
from latentree.runtime.threads import Progress
from latentree.workflows import inputs
from latentree.workflows.discovery import jobs, outputs, reports, rows
from latentree.workflows.events import ColumnsChosen, Fitted, ModelSaved, ReportSaved, WeightsChosen
from latentree.workflows.settings import (
    Coding,
    FitSpec,
    MissingCodes,
    Recode,
    ReportSpec,
    RunSpec,
    SettingError,
    Source,
)


class Events(list):
    """A listener that keeps all but progress."""

    def __call__(self, event):
        if not isinstance(event, Progress):
            self.append(event)


@pytest.fixture
def source(tmp_path, survey, capsys):
    """The survey's file. No job on it may print."""
    survey.to_csv(tmp_path / "survey.csv", index=False)
    yield Source(tmp_path / "survey.csv")
    assert capsys.readouterr() == ("", "")


@pytest.fixture
def saved(tmp_path, tree_model):
    tree_model.save(tmp_path / "saved.json")
    return tmp_path / "saved.json"


def test_a_fit_is_told_and_saved_before_its_report_is_made(source, saved, tmp_path):
    out, report = tmp_path / "m.json", ReportSpec(tmp_path / "r.html", "Wave 2")
    seen = []

    def listen(event):
        if not isinstance(event, Progress):
            seen.append((type(event), out.exists(), report.path.exists()))

    fitted = jobs.discover(FitSpec(source, out=out, report=report), listen)
    assert seen[0] == (ColumnsChosen, False, False)
    assert seen[1:] == [(Fitted, True, False), (ModelSaved, True, False), (ReportSaved, True, True)]
    assert out.read_bytes() == saved.read_bytes() and fitted.model.bic == lt.load(out).bic_
    assert "Wave 2" in report.path.read_text("utf-8")


def test_a_fit_is_told_even_if_it_cannot_be_saved(source, tmp_path):
    folder, events = tmp_path / "out", Events()
    folder.mkdir()

    def listen(event):
        if isinstance(event, WeightsChosen):  # the destination has been checked by now
            folder.rmdir()
        events(event)

    pd.read_csv(source.path).assign(w=1).to_csv(source.path, index=False)
    run = RunSpec(checkpoint=tmp_path / "checkpoint")
    spec = FitSpec(replace(source, weights="w"), run=run, out=folder / "m.json")
    with pytest.raises(lt.InputError, match="create the folder"):
        jobs.classes(spec, listen, [1], 1, None)
    assert [type(event) for event in events] == [WeightsChosen, ColumnsChosen, Fitted]


def test_classes_returns_every_model_and_their_table(source, quietly):
    (model,) = jobs.classes(FitSpec(source), Events(), [1, 2], 10, None)
    table, _, (other,) = model.comparison
    assert [row["bic"] for row in table] == pytest.approx([other.bic, model.bic])


def test_names_and_answers_are_taken_as_they_are(source, survey):
    frame = survey.rename(columns={"a": "x, y"}).replace("no", "no, never")
    frame.loc[:9, "b"] = "a=b"
    frame.to_csv(source.path, index=False)
    coding = Coding(columns=("x, y", "b"), recode=(Recode(((("x, y",), ("no, never",)),), "no"),))
    source = replace(source, missing=(MissingCodes(("a=b",), ("b",)),))
    read = inputs.read_frame(source, coding)
    data = inputs.prepare_table(read, source, inputs.edits(read, source, coding), Events())
    states = {column.name: set(column.states) for column in data.columns}
    assert states == {"x, y": {"no", "yes"}, "b": {"no, never", "yes"}}


@pytest.mark.parametrize(
    ("setting", "changes"),
    [
        ("ignore", lambda path: {"coding": Coding(ignore=("z",))}),
        ("out", lambda path: {"out": path}),
        ("report", lambda path: {"report": ReportSpec(path, "")}),
        ("support", lambda path: {"report": ReportSpec(path.with_name("r.html"), "", support=0)}),
        ("checkpoint", lambda path: {"run": RunSpec(checkpoint=path)}),
    ],
)
def test_an_error_names_its_setting_and_no_flag(source, setting, changes):
    with pytest.raises(SettingError) as caught:
        jobs.discover(FitSpec(source, **changes(source.path)), Events())
    assert caught.value.setting == setting and "--" not in caught.value.message


def test_score_tells_the_kind_of_weights(source, saved, survey, tree_model):
    survey.value_counts().reset_index().to_csv(source.path, index=False)
    score = rows.score(saved, replace(source, weights="count"), events := Events())
    assert score.bic == pytest.approx(tree_model.bic_)
    assert events == [WeightsChosen("count", "frequency", 400)]


def test_a_model_s_file_serves_the_other_jobs(source, saved, tmp_path):
    jobs.rename(saved, {"Y1": "Trust"}, {"Trust": ["low", "high"]}, saved)
    jobs.export(saved, tmp_path / "m.bif")
    outputs.sample(tmp_path / "m.bif", 30, source.path, seed=0)
    assert outputs.assign(saved, source, tmp_path / "rows.csv") == 30
    assert set(pd.read_csv(tmp_path / "rows.csv")["Trust"]) == {"low", "high"}


@pytest.mark.slow
def test_a_report_holds_the_notices_of_its_job(source, saved, survey, tmp_path):
    survey.assign(a=np.where(survey.index == 0, "maybe", survey["a"])).to_csv(
        source.path, index=False
    )
    spec = ReportSpec(tmp_path / "r.html", "")
    with pytest.warns(lt.Notice, match="unseen in fitting"):
        reports.report(saved, source, spec, Coding(), RunSpec(), Events())
    assert "unseen in fitting" in spec.path.read_text("utf-8")
