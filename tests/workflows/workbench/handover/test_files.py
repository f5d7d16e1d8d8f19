"""The files that a project hands over, and its interviews."""

import zipfile

import pyreadstat
import pytest

import latentree as lt
from latentree.workflows.workbench import drafts, steps
from latentree.workflows.workbench.handover import shelf
from latentree.workflows.workbench.project import Conflict
from latentree.workflows.workbench.steer import interviews
from tests.workflows.workbench.handover.desk import Desk, deaf


@pytest.fixture
def fitted(spss):
    spss.fit(steps.Classes(least=2, most=2, starts=2))
    return spss


def test_rows_go_back_to_spss_with_their_labels(fitted):
    drafts.name(fitted.project, drafts.Naming(**fitted.seen, name='../a"b\n<i>: é'))
    ((path, name),) = fitted.order("rows")
    assert name == "my poll - a b i é - assigned rows.sav"
    rows, about = pyreadstat.read_sav(path)
    assert (len(rows), about.variable_value_labels["b"][1]) == (400, "yes")
    assert list(rows)[-3:] == ["class", "class_1", "class_2"]
    assert pyreadstat.read_sav(fitted.order("imputation")[0].path)[0]["a_imputed"].sum() == 20


def test_each_file_is_kept_with_its_model_and_notices(fitted):
    assert lt.load(fitted.order("model", ending=".bif")[0].path).columns_ == list("abcdef")
    assert lt.read_table(fitted.order("codebook")[0].path)["use"].tolist().count("weight") == 1
    assert zipfile.is_zipfile(fitted.order("form", ending=".xlsx", size=9)[0].path)
    page = fitted.order("report", contents={"group": "wave", "covariates": ["age"]})[0].path
    assert "invariance" in page.read_text("utf-8")
    kept = fitted.project.index.handouts
    name = fitted.project.index.drafts[0].name
    assert [(own.made_from, own.version) for own in kept] == [(name, 0)] * 4
    assert any("just 6 questions" in notice for notice in kept[2].notices)

    shelf.remove(fitted.project, which := shelf.Which(kept[-1].number))
    assert not page.exists()
    with pytest.raises(Conflict):
        shelf.download(fitted.project, which)


def test_a_refused_or_stopped_job_leaves_nothing(fitted, monkeypatch):
    with pytest.raises(lt.InputError, match="left out"):
        fitted.order("report", ending=".zip", contents={"covariates": ["a"]})

    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(shelf, "shelve", stop)
    with pytest.raises(KeyboardInterrupt):
        fitted.order("model")
    assert list((fitted.project.folder / "downloads").iterdir()) == []


def test_a_link_leads_to_no_file_outside_the_project(fitted):
    ((path, _),) = fitted.order("model")
    path.unlink()
    path.symlink_to(fitted.table)
    with pytest.raises(lt.InputError, match="outside"):
        shelf.download(fitted.project, shelf.Which(fitted.project.index.handouts[0].number))


def test_an_interview_about_a_text_gives_its_rows(tmp_path, survey):
    said = [f"the {what} was {how}" for what in ["tea", "bus", "room", "cake"] for how in range(5)]
    survey.head(20).assign(said=said).to_csv(path := tmp_path / "t.tsv", sep="\t", index=False)
    desk = Desk(tmp_path, path)
    assert (
        interviews.choices(desk.project, interviews.Of(desk.project.index.setup))["texts"][0]
        == "said"
    )
    for task, fault in [("tagging", "one tag"), ("themes", "Fit one first")]:
        with pytest.raises(lt.InputError, match=fault):
            desk.start(task)
    number, session = desk.start("classification", text="said", text_alone=True, labels=(" x", "y"))
    assert session.cards.shown == ["said"]
    session.interview.tell({(0,): "x", (19,): "y"})
    (made,) = interviews.take_table(desk.project, interviews.Take(number), deaf)
    path, name = shelf.download(desk.project, shelf.Which(made))
    assert name == "t - Classification of said.tsv"
    assert lt.read_table(path)["class"].iloc[[0, 19]].tolist() == ["x", "y"]
    interviews.remove(desk.project, shelf.Which(number))
    assert list((desk.project.folder / "interviews").iterdir()) == []


def test_a_removed_interview_still_serves_the_script(fitted):
    number, _ = fitted.start("themes")
    fitted.take(number)
    interviews.remove(fitted.project, shelf.Which(number))
    with pytest.raises(Conflict):
        interviews.open_session(fitted.project, number)
    assert "lt.Themes" in fitted.order("script")[0].path.read_text("utf-8")
