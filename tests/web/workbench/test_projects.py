"""Projects, fits and their table, through the routes of real servers."""

import json
import signal
import socket
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentree as lt
from tests.web.firefox import eventually
from tests.web.workbench.driving import Project, Refused, Workbench


@pytest.fixture(scope="module")
def slow():
    """Its thorough search lasts until a test stops it."""
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(3_000, 6)) @ rng.normal(size=(6, 40))
    return pd.DataFrame(np.where(traits + rng.normal(size=traits.shape) > 0, "y", "n")).add_prefix(
        "q"
    )


def begin(project):
    step = {"kind": "tree", "effort": "thorough"}
    number = project.start("fit", step=step, setup=project.state()["setup"])
    return number, project.watch(number, until=lambda job: job["sketch"])["sketch"]


def test_a_fit_is_the_one_that_python_makes(workbench, survey, tree_model):
    project = workbench.upload(survey)
    model = lt.load(project.model_file(project.fit()["version"]))
    assert model.parents_ == tree_model.parents_
    assert project.state()["versions"][0]["figures"]["bic"] == model.bic_ == tree_model.bic_


def test_only_models_of_the_same_columns_and_coding_compare(workbench, survey):
    project = workbench.upload(survey.assign(g=["low", "mid", "high", "mid"] * 100))

    def basis(kind="classes", **step):
        version = project.fit(kind, **step)["version"]
        return project.state()["versions"][version]["figures"]["basis"]

    def edit(**change):
        project.act("edit-columns", setup=project.state()["setup"], columns=["g"], **change)

    first = basis("tree")
    assert basis(most=2) == first
    edit(scale="nominal")
    assert basis(most=2) == first
    predicted = basis(most=2, predictors=["g"])
    edit(use="ignore")
    assert basis(most=2) == predicted != first


def test_choosing_undoing_and_removing_lose_nothing(workbench, survey):
    project = workbench.upload(survey)
    fitted = project.fit("classes", most=3)
    number = fitted["draft"]
    project.act("choose", **fitted, classes=2)
    chosen = project.seen(number)
    assert project.view("class-range", version=chosen["version"])["chosen"] == 2
    with pytest.raises(Refused, match="409 That was changed in another tab"):
        project.act("choose", **fitted, classes=1)
    assert project.act("undo", **chosen) == fitted["version"]
    with pytest.raises(Refused, match="nothing to undo"):
        project.act("undo", **fitted)
    assert project.act("redo", **fitted) == chosen["version"]
    project.act("name-draft", **chosen, name=" <b>Two</b> ")
    project.act("remove-draft", **chosen)
    assert project.state()["drafts"] == []
    project.act("remove-draft", **chosen, removed=False)
    assert [own["name"] for own in project.state()["drafts"]] == ["<b>Two</b>"]


def test_a_fit_says_what_to_do_about_its_notices(workbench, survey):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(survey))
    project = workbench.upload(survey.assign(weight=weights))
    seen = project.fit("classes", least=1, most=2, starts=2)
    chosen = project.act("choose", classes=1, **seen)
    for part in "findings", "class-range":
        said = " ".join(project.view(part, version=chosen)["notices"])
        assert "choose them in Weights and design" in said and "Fit a wider range" in said


def test_a_refused_fit_says_why_and_leaves_nothing(workbench, survey):
    project = workbench.upload(survey)
    with pytest.raises(Refused, match="from 4 to 2"):
        project.fit("classes", least=4, most=2)
    with pytest.raises(Refused, match="'nobody'"):
        project.fit(predictors=["nobody"])
    assert project.state()["pending"] == project.state()["versions"] == []


@pytest.mark.slow
def test_a_search_outlasts_a_kill_and_a_stop_keeps_its_best(tmp_path, slow):
    slow.to_csv(table := tmp_path / "my data.csv", index=False)
    content, first = table.read_bytes(), Workbench(tmp_path / "home", table)
    key = first.address.partition("#project=")[2]
    _, sketch = begin(Project(first, key))
    assert sketch["columns"] == list(slow)
    assert set(map(int, sketch["parent"])) == set(range(40)) | set(map(int, sketch["states"]))
    first.stop()  # which returns only once its children have ended too

    second = Workbench(tmp_path / "home", table)
    try:
        assert second.address.endswith(key)
        project = Project(second, key)
        number = project.start("resume-fit", number=project.state()["pending"][0]["number"])
        project.watch(number, until=lambda job: job["sketch"])
        second.call(f"/projects/{key}/stop/{number}", {})
        seen = project.seen(project.watch(number)["result"])
        state = project.state()
        assert state["pending"] == []
        assert state["versions"][seen["version"]]["figures"]["cut_short"]
        (said,) = project.view("findings", version=seen["version"])["notices"]
        assert "cut short by the Stop button" in said
        assert lt.load(project.model_file(seen["version"])).columns_ == list(slow)
    finally:
        said = second.stop(signal.SIGINT)
    assert second.process.returncode == 0
    assert said.count("\n") == 1  # so the address was all its standard output
    assert table.read_bytes() == content
    assert state["folder"] == str(tmp_path / "my data.latentree")
    assert stat.S_IMODE(Path(state["folder"]).stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("../../out.csv", "out.csv"),
        ("C:\\Users\\me\\a.csv", "a.csv"),
        ("..", "table"),
        ('<b>"x"\n.csv', "_b__x__.csv"),
        ("données 2.csv", "données 2.csv"),
    ],
)
def test_an_upload_lands_only_in_its_project(workbench, given, kept):
    state = workbench.upload(b"a,b\n1,2\n", given).state()
    assert Path(state["folder"]).parent == workbench.home
    assert [own.name for own in Path(state["folder"], "data").iterdir()] == [kept]


def test_a_long_name_keeps_its_ending(workbench):
    name = workbench.upload(b"a,b\n1,2\n", "é" * 400 + ".csv.gz").state()["file"]
    assert name.endswith("é.csv.gz")
    assert len(name.encode()) <= 150


def test_a_bad_upload_is_refused_and_leaves_nothing(workbench):
    before = set(workbench.home.iterdir())
    with pytest.raises(Refused, match="is empty"):
        workbench.upload(b"")
    reply = workbench.send("/upload", b"", **{"Content-Length": str(5 * 10**9)})
    assert (reply.status, b"limit of 4 GB" in reply.body) == (413, True)
    with socket.create_connection(("127.0.0.1", workbench.port)) as cut:
        head = f"POST /upload?{workbench.query} HTTP/1.1\r\nHost: 127.0.0.1:{workbench.port}\r\n"
        cut.sendall(f"{head}Content-Length: 99\r\n\r\na,b\n".encode())
        eventually(lambda: set(workbench.home.glob("*/data")) - {own / "data" for own in before})
    eventually(lambda: set(workbench.home.iterdir()) == before)


def test_a_codebooks_download_leaves_nothing_and_a_blocked_folder_is_named(workbench, survey):
    project = workbench.upload(survey)
    folder = Path(project.state()["folder"], "downloads")
    assert b"answer" in project.view("codebook", setup={}, ending=".csv")
    eventually(lambda: not any(folder.iterdir()))
    folder.rmdir()
    folder.touch()
    with pytest.raises(Refused, match=r"400 Cannot use .*downloads"):
        project.view("codebook", setup={})


def test_the_guards_cover_every_route(workbench, survey):
    own = f"/projects/{workbench.upload(survey).key}"
    posted = "/upload", "/example", f"{own}/act/undo", f"{own}/job/fit", f"{own}/stop/1"
    posted += (f"{own}/remove",)
    for path in ("/", "/home", f"{own}/state", f"{own}/view/class-range", *posted):
        body = "{}" if path in posted else None
        assert workbench.send(path, body, query="token=wrong").status == 403
        assert workbench.send(path, body, Host="elsewhere.example").status == 403
        assert workbench.send(path, body, Origin="http://elsewhere.example").status == 403
        assert "default-src 'none'" in workbench.send(path, body).headers["Content-Security-Policy"]
    own = f"/projects/{workbench.upload(survey).key}"
    assert workbench.send(f"{own}/act/undo").status == 405
    assert workbench.send(f"{own}/view/undo").status == 404
    assert workbench.send(f"{own}/act/undo", "{}", **{"Content-Type": "text/plain"}).status == 415
    assert workbench.send("/projects/0/state").status == 400
    with pytest.raises(Refused, match="no such example"):
        workbench.call("/example", {"name": "../pyproject.toml"})


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"version": 99}, "later version"),
        ({"table": "data/../../recent.json"}, "not the index of a project"),
        ({"table": "/etc/hostname"}, "not the index of a project"),
        ({"drafts": [{"number": 1, "name": "A", "version": 0}]}, "a version that it lacks"),
    ],
)
def test_a_faulty_index_is_refused_and_left_alone(workbench, change, said):
    project = workbench.upload(b"a,b\n1,2\n")
    index = Path(project.state()["folder"], "project.json")
    index.write_text(text := json.dumps(json.loads(index.read_text()) | change))
    with pytest.raises(Refused, match=said):
        project.act("forget-fit", number=1)
    assert index.read_text() == text
