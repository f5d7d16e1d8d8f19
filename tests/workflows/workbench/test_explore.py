"""What the workbench shows of a model, against the library's own tables and queries."""

from hashlib import sha256

import msgspec
import numpy as np
import pytest

import latentree as lt
from latentree.workflows.inputs import stored_model
from latentree.workflows.workbench.drafts import OfVersion
from latentree.workflows.workbench.explore import beliefs, crossing, findings, latents, rows
from latentree.workflows.workbench.explore.subject import OfLatent
from latentree.workflows.workbench.index import Index, write_index
from latentree.workflows.workbench.project import Conflict, Project, add_draft
from latentree.workflows.workbench.steps import Tree

pytestmark = pytest.mark.usefixtures("quietly")

SHAPE = "A[2] =~ a + b + c + size + B\nB[2] =~ d + e + f + U\nU[1] =~ noise"


@pytest.fixture(scope="module")
def frame(survey):
    rng, says = np.random.default_rng(1), survey["a"] == "yes"
    frame = survey.assign(
        size=rng.normal(50 + 12 * says, 6).round(2),
        noise=rng.choice(["x", "y"], 400),
        spend=rng.gamma(2, 5 + 9 * says).round(2),
        region=rng.choice([1, 2, 3], 400),
        weight=rng.lognormal(0, 0.4, 400).round(3),
        site=np.arange(400) // 10,
        id=[f"r{n}" for n in range(400)],
    )
    frame.loc[0, [*"abcdef", "size", "noise"]] = None
    return frame


def project_of(folder, frame, estimator):
    (folder / "data").mkdir()
    (folder / "data" / "table.csv").write_bytes(content := frame.to_csv(index=False).encode())
    write_index(folder, Index(table="data/table.csv", digest=sha256(content).hexdigest()))
    estimator.save(folder / "fitted.json")
    project = Project(folder)
    version = project.store(stored_model(folder / "fitted.json"), Tree(), project.index.setup, None)
    with project.change() as index:
        add_draft(index, "Model", version)
    return project


@pytest.fixture(scope="module")
def fitted(frame):
    book = lt.codebook(frame).set_index("column")
    book.loc[["spend", "region"], ["use", "scale"]] = "ignore", ""
    book.loc[["weight", "site", "id"], "use"] = "weight", "psu", "id"
    settings = {"codebook": book.reset_index(), "continuous": ["size"], "effort": "quick"}
    with pytest.warns(lt.Notice):
        return lt.LatentTree(shape=SHAPE, weight_kind="sampling", **settings).fit(frame)


@pytest.fixture(scope="module")
def project(tmp_path_factory, frame, fitted):
    return project_of(tmp_path_factory.mktemp("project"), frame, fitted)


def test_profiles_are_those_of_the_analysis(project, frame, fitted):
    analysis = lt.Analysis(fitted, frame)
    quick, full = (latents.profiles(project, latents.Profiles(0, "A", errors=n)) for n in (0, 1))
    assert np.allclose([own["low"] for own in full["states"]], analysis.sizes("A")["low"])
    assert np.allclose([own["size"] for own in quick["states"]], analysis.sizes("A")["size"])
    columns = {own["name"]: own["lines"] for own in quick["columns"]}
    expected = analysis.profiles("A").query("column == 'b'")["probability"]
    assert np.allclose(np.ravel([own["shares"] for own in columns["b"]]), expected)
    means = list(map(float, columns["size"][0]["texts"][:2]))
    assert np.allclose(means, analysis.means("A")["mean"], atol=0.01)
    placed = latents.assignment(project, OfLatent(0, "A"))
    assert np.allclose(np.ravel(placed["means"]), analysis.assignment("A")["probability"])
    assert findings.pairs(project, OfVersion(0))["pairs"] == len(analysis.residuals())


def test_a_latent_of_one_state_has_columns_and_nothing_to_cross(project):
    found = findings.findings(project, OfVersion(0))
    assert [own["name"] for own in found["unrelated"]] == ["noise"]
    assert latents.profiles(project, latents.Profiles(0, "U", errors=True))["count"] == 1
    assert latents.column(project, latents.OfColumn(0, "noise"))["latent"]["name"] == "U"
    with pytest.raises(lt.InputError, match="one state"):
        crossing.cross(project, crossing.Crossing(0, "U", "spend"))


def test_rows_are_the_tables_own(project, frame, fitted):
    second = fitted.transform(frame)[1:, list(fitted.get_feature_names_out()).index("B_2")]
    found = rows.rows(project, rows.Rows(0, "B", state=1, doubtful=True))
    assert (found["unplaced"], found["count"]) == (1, (second > 0.5).sum())
    places = [own["number"] - 1 for own in found["rows"]]
    assert [own["cells"][0] for own in found["rows"]] == list(frame["id"][places])
    least = np.sort(second[second > 0.5])[: rows.PAGE]
    assert np.allclose([own["probabilities"][1] for own in found["rows"]], least)
    assert len(rows.rows(project, rows.Rows(0, "B", page=999))["rows"]) == 399 % rows.PAGE


def test_a_crossing_allows_for_the_design(project, frame, fitted):
    analysis = lt.Analysis(fitted, frame)

    def crossed(column, **more):
        return crossing.cross(project, crossing.Crossing(0, "A", column, **more))["blocks"][0]

    spend = crossed("spend")
    means = list(map(float, spend["lines"][0]["texts"][:2]))
    assert np.allclose(means, analysis.outcomes("spend", "A")["estimate"], atol=0.01)
    assert spend["differs"]
    region, expected = crossed("region"), analysis.outcomes("region", "A", categorical="region")
    assert np.allclose(np.ravel([own["shares"] for own in region["lines"]]), expected["estimate"])
    assert region["p"].endswith(f"{expected['p'][0]:.3f}")
    assert [own["title"] for own in crossed("region", as_categories=False)["lines"]] == ["Mean"]
    assert [(crossed(n)["defines"], crossed(n)["differs"]) for n in "ad"] == [
        (True, None),
        (False, True),
    ]


@pytest.mark.parametrize("given", [{"a": "yes", "size": 61.5}, {"B": "2"}])
def test_beliefs_are_the_models_queries(project, fitted, given):
    names = [own["name"] for own in beliefs.questions(project, OfVersion(0))]
    found = beliefs.beliefs(project, beliefs.Answers(0, tuple(given.items())))["beliefs"]
    for name, belief in zip(names, found, strict=True):
        if name in given:
            assert belief is None
        elif name == "size":
            assert belief["mean"] == pytest.approx(fitted.query(name, given).attrs["mean"])
        else:
            assert np.allclose(belief["probabilities"], fitted.query(name, given))


def test_names_are_steps_that_keep_the_figures(tmp_path, frame):
    table = frame[[*"abc", "spend"]]
    model = lt.LatentClasses(2, n_starts=2, predictors=["spend"]).fit(table)
    project = project_of(tmp_path, table, model)
    draft = project.index.drafts[0].number
    before = latents.predictors(project, OfLatent(0, "class"))["predictors"][0]
    for bad in ({"name": " "}, {"name": "a"}, {"name": "1", "state": 1}):
        with pytest.raises(lt.InputError):
            latents.name(project, latents.Naming(0, "class", draft, **bad))
    assert latents.name(project, latents.Naming(0, "class", draft, " Kind ")) == "Kind"
    latents.name(project, latents.Naming(1, "Kind", draft, "keen", 1))
    assert project.model(project.index.drafts[0].version).latents == (("Kind", ("1", "keen")),)
    after = latents.predictors(project, OfLatent(2, "Kind"))["predictors"][0]
    assert after["terms"] == [[own[0], "keen", *own[2:]] for own in before["terms"]]
    assert b"keen" in msgspec.json.encode(after["chart"])
    with pytest.raises(Conflict):
        latents.name(project, latents.Naming(0, "class", draft, "Stale"))
