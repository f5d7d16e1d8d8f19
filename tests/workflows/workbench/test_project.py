"""A project stays whole, and within its folder, whatever happens to it."""

import json
import os
import signal
from pathlib import Path

import msgspec
import pytest

from latentree import InputError
from latentree.runtime import drafts as draft_files
from latentree.runtime.interrupts import deferring_interrupt
from latentree.runtime.threads import Progress
from latentree.workflows.events import ColumnsChosen, Fitted
from latentree.workflows.workbench import drafts, fits, steps
from latentree.workflows.workbench.columns import changes, listing
from latentree.workflows.workbench.columns.requests import Seen, Sheet
from latentree.workflows.workbench.explore import findings, rows
from latentree.workflows.workbench.home import Home
from latentree.workflows.workbench.project import Project
from tests.workflows.workbench.handover.desk import Desk, deaf

TWO = steps.Classes(least=2, most=2, starts=2)


@pytest.fixture
def desk(tmp_path, monkeypatch, quietly, survey):
    monkeypatch.setenv("LATENTREE_HOME", str(tmp_path / "home"))
    survey.to_csv(tmp_path / "poll.csv", index=False)
    return Desk(tmp_path, tmp_path / "poll.csv")


def test_a_change_that_would_not_open_again_is_refused(desk):
    desk.fit(TWO)
    before = desk.project.index
    with pytest.raises(InputError, match="cannot hold that"):
        desk.rename({desk.model.latents[0].name: "Trust" + " " * 3_000}, {})
    assert desk.project.index == before


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        (["version"], 0),
        (["revision"], 0),
        (["versions", 0, "parent"], 0),
        (["versions", 0, "step"], {"kind": "search"}),
        (["handouts", 0, "version"], 1),
        (["handouts", 0, "file"], "data/poll.csv"),
        (["handouts", 0, "file"], "downloads/.."),
    ],
)
def test_an_index_that_contradicts_itself_is_refused(desk, keys, value):
    desk.fit(TWO)
    desk.order("model")
    path = desk.project.folder / "project.json"
    own = index = json.loads(path.read_bytes())
    for key in keys[:-1]:
        own = own[key]
    own[keys[-1]] = value
    path.write_text(json.dumps(index))
    with pytest.raises(InputError, match="not the index of a project"):
        Home(desk.folder).open(desk.project.folder)


@pytest.mark.parametrize("linked", ["data", "models", "downloads", "project.json"])
def test_no_link_is_followed_out_of_the_project(desk, linked):
    desk.fit(TWO)
    desk.order("model")
    own, away = desk.project.folder / linked, desk.folder / "away"
    own.rename(away)
    own.symlink_to(away)
    before = set(desk.folder.glob("away/*"))
    with pytest.raises(InputError, match="outside the project"):
        desk.order("rows")
    assert set(desk.folder.glob("away/*")) == before


def test_a_model_is_not_shown_with_a_table_that_has_been_changed(desk):
    desk.fit(TWO)
    project, asked = desk.project, rows.Rows(0, desk.model.latents[0].name)
    content = (copy := project.table).read_bytes()
    copy.write_bytes(content.replace(b"yes", b"no", 50))
    for part, request in (rows.rows, asked), (listing.columns, Seen(project.index.setup)):
        with pytest.raises(InputError, match="changed or removed"):
            part(project, request)
    copy.write_bytes(content)
    assert rows.rows(project, asked)["count"] == 400


def test_a_stop_while_a_fit_is_being_saved_does_not_lose_it(desk, monkeypatch):
    store = Project.store

    def stopped(*arguments):
        signal.raise_signal(signal.SIGINT)
        return store(*arguments)

    monkeypatch.setattr(Project, "store", stopped)
    with pytest.raises(KeyboardInterrupt), deferring_interrupt():
        desk.fit(TWO)
    assert (len(desk.project.index.drafts), desk.project.index.pending) == (1, [])


def test_a_stopped_search_claims_no_lead_over_latent_classes(desk):
    heard = []

    def stop(event):
        if isinstance(event, Progress) and not heard:
            heard.append(event)
            raise KeyboardInterrupt

    desk.fit(steps.Tree(effort="thorough"), stop)
    found = findings.findings(desk.project, drafts.OfVersion(0))
    assert found["cutShort"] and found["classes"] is None
    ((report, _),) = desk.order("report")
    assert "The tree fits" not in report.read_text(encoding="utf-8")


def test_only_a_project_with_no_work_is_removed(desk):
    home = Home(desk.folder)
    wrong = home.add("letter.docx", [b"no table"])
    folder = home.project(wrong).folder
    home.remove(wrong)
    assert not folder.exists()
    desk.fit(TWO)
    (own,) = home.overview()["projects"]
    with pytest.raises(InputError, match="holds work"):
        home.remove(own["project"])
    assert not own["unused"] and desk.model.is_classes


def test_a_fit_that_another_server_forgets_is_still_kept(desk):
    def forget(event):
        if isinstance(event, ColumnsChosen):
            fits.forget(desk.project, fits.Begun(desk.project.index.pending[0].number))

    desk.fit(TWO, forget)
    assert desk.model.is_classes


def test_a_fit_can_go_on_after_a_failure_and_after_an_early_stop(desk):
    def fail(event):
        if isinstance(event, Progress | Fitted) and getattr(event, "bic", 0) < float("inf"):
            raise MemoryError

    def stop(event):
        raise KeyboardInterrupt

    desk.fit(TWO, stop)
    assert desk.project.index.pending == []
    with pytest.raises(MemoryError):
        desk.fit(steps.Tree(), fail)
    (pending,) = desk.project.index.pending
    assert fits.resume(desk.project, fits.Begun(pending.number), stop) is None
    assert fits.resume(desk.project, fits.Begun(pending.number), deaf)
    assert desk.project.index.pending == list(desk.project.folder.glob("*.checkpoint")) == []


def test_a_model_that_is_put_back_has_a_name_of_its_own(desk):
    desk.fit(TWO)
    drafts.remove(desk.project, removal := drafts.Removal(**desk.seen))
    desk.fit(TWO)
    drafts.remove(desk.project, msgspec.structs.replace(removal, removed=False))
    assert [own.name for own in desk.project.index.drafts] == ["Class model 2", "Class model"]


def test_two_tabs_download_codebooks_of_their_own(desk):
    first, second = (changes.download(desk.project, Sheet(desk.project.index.setup)) for _ in "ab")
    assert first.path != second.path


def test_a_save_waits_for_a_reader_as_it_must_on_windows(desk, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(13, "In use")] * 2

    def held(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(draft_files, "RETRIES", 5)
    monkeypatch.setattr(Path, "replace", held)
    with desk.project.change():
        pass
    assert (refusals, desk.project.index.revision) == ([], 2)


def test_a_table_finds_its_project_past_one_that_cannot_be_read(desk):
    (other := desk.folder / "poll.latentree").mkdir()
    (other / "project.json").write_text("{")
    home = Home(desk.folder / "home")
    key = home.open_table(desk.table)
    assert home.project(key).folder.name == "poll 2.latentree"
    other.rename(desk.folder / "old")
    assert home.open_table(desk.table) == key


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        (b'{"format": "latentree-recent", "version": 2, "folders": {}}', True),
        (b'{"format": "\xff"}', False),
    ],
)
def test_a_later_list_of_recent_projects_stays_and_a_damaged_one_goes(desk, text, is_kept):
    (recent := Path(os.environ["LATENTREE_HOME"], "recent.json")).write_bytes(text)
    home = Home(desk.folder / "projects")
    key = home.open(desk.project.folder)
    assert [own["project"] for own in home.overview()["projects"]] == [key]
    assert (recent.read_bytes() == text) == is_kept
