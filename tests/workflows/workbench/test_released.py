"""A project of each released format opens whole, and work goes on in it."""

import json
import shutil
from typing import get_args

import msgspec
import pytest

import latentree as lt
from latentree.workflows.workbench import drafts, fits, steps
from latentree.workflows.workbench.columns import changes, listing
from latentree.workflows.workbench.columns.requests import Seen
from latentree.workflows.workbench.edit import picture, refits
from latentree.workflows.workbench.explore import findings, latents, rows
from latentree.workflows.workbench.figures import basis_of, figures_of
from latentree.workflows.workbench.handover import orders, script, shelf
from latentree.workflows.workbench.home import open_home
from latentree.workflows.workbench.steer import interviews
from tests import FIXTURES
from tests.workflows.workbench.handover.desk import deaf

SCORES = -315.3665, -315.3665, -333.8213, -315.3665, -315.3665, -346.8462, -495.5428


@pytest.fixture
def project(tmp_path, monkeypatch, quietly):
    monkeypatch.setenv("LATENTREE_HOME", str(tmp_path / "home"))
    home, key = open_home(shutil.copytree(FIXTURES / "project-v1", tmp_path / "copy"))
    return home.project(key)


def test_version_1_is_written_as_it_was_read(project):
    """A key or a kind of step that is added or renamed needs a new version, and its fixture."""
    path = project.folder / "project.json"
    old = json.loads(path.read_bytes())
    with project.change() as index:
        assert {type(own.step) for own in index.versions} == set(get_args(steps.AnyStep))
    assert json.loads(path.read_bytes()) == old | {"revision": old["revision"] + 1}


def test_each_model_of_version_1_is_shown_and_scores_as_it_did(project):
    for number, version in enumerate(project.index.versions):
        model, frame, figures = project.model(number), project.frame(version.setup), version.figures
        scores = lt.load(project.path(version.file)).score_samples(frame)
        assert scores.sum() == pytest.approx(SCORES[number], abs=1e-4)
        assert model.bic == pytest.approx(figures.bic)
        now = figures_of(model, basis_of(model, frame))
        assert msgspec.structs.replace(now, bic=figures.bic) == figures

        asked = drafts.OfVersion(number)
        name = findings.findings(project, asked)["latents"][0]["name"]
        assert name in {own.name for own in picture.tree_drawing(project, asked).nodes}
        assert latents.profiles(project, latents.Profiles(number, name))["states"]
        assert rows.rows(project, rows.Rows(number, name))["count"] == 120
        compile(script.write_script(project, number, "Model", orders.Contents()), "script", "exec")
    assert project.model(2).record.edits == 1


def test_work_goes_on_in_version_1(project):
    index = project.index
    tree, _, classes = (
        {"draft": own.number, "version": own.version} for own in project.index.drafts
    )
    assert project.model(drafts.redo(project, drafts.Seen(**classes))).latents[0].states == ("1",)
    drafts.remove(project, drafts.Removal(index.removed[0].version, index.removed[0].number, False))
    refits.edit(project, refits.Asked(**tree, step=steps.Edit(add_state="Trust")))
    fits.resume(project, fits.Begun(index.pending[0].number), deaf)

    session = interviews.open_session(project, number := index.interviews[0].number)
    assert len(session.interview.answers) == 2
    session.interview.tell({("d", "e"): True})
    interviews.take_model(project, shelf.Which(number), deaf)

    columns = listing.columns(project, Seen(changes.redo(project, Seen(index.setup))))["columns"]
    assert (columns[0]["codes"], columns[1]["label"]) == (("später",), "Second")
    assert shelf.download(project, shelf.Which(index.handouts[0].number)).path.stat().st_size
    after = project.index
    assert (len(after.drafts), after.removed, after.pending) == (7, [], [])
    assert len({own.figures.basis for own in after.versions}) == 1
