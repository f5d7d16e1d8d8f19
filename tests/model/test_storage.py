import gzip
import json

import numpy as np
import pandas as pd
import pytest

import latentree as lt
from latentree.runtime.files import atomic_text
from tests import FIXTURES, ROOT

FIT = {"rows": 10, "log_likelihood": -5, "converged": True, "seed": 0}


def minimal():
    return {
        "format": "latentree-model",
        "version": 1,
        "nodes": [
            {
                "name": "Y1",
                "parent": None,
                "latent": True,
                "states": ["1", "2"],
                "table": [[0.4, 0.6]],
            },
            {
                "name": "smokes",
                "parent": "Y1",
                "latent": False,
                "states": ["no", "yes"],
                "table": [[1, 0], [0.3, 0.7]],
            },
        ],
    }


@pytest.mark.parametrize("kind", [lt.LatentTree, lt.LatentClasses])
@pytest.mark.parametrize("name", ["model.json", "model.json.gz"])
def test_a_saved_model_comes_back_whole(kind, name, survey, tmp_path, quietly):
    frame = survey.assign(age=np.arange(400) % 100)
    model = kind(missing=[99]).fit(frame)
    model.save(tmp_path / name)
    loaded = lt.load(tmp_path / name)
    assert type(loaded) is kind and loaded.summary() == model.summary()
    assert (loaded.bic_, loaded.converged_) == (model.bic_, True)
    np.testing.assert_array_equal(loaded.transform(frame), model.transform(frame))
    loaded.save(tmp_path / f"again-{name}")
    assert (tmp_path / f"again-{name}").read_bytes() == (tmp_path / name).read_bytes()


def test_a_model_of_an_array_remembers_the_columns_that_it_left_out(survey, tmp_path, quietly):
    cells = np.column_stack([np.zeros(400), survey == "yes"])
    model = lt.LatentClasses().fit(cells)
    model.save(tmp_path / "m.json")
    assert lt.load(tmp_path / "m.json").score(pd.DataFrame(cells)) == model.score(cells)


def test_version_1_still_opens():
    model = lt.load(FIXTURES / "model-v1.json")
    frame = lt.read_table(ROOT / "examples/anes96.csv")
    frame = frame.replace(r"^\d ", "", regex=True)  # it was fitted on scales without numbers
    assert model.score_samples(frame).sum() == pytest.approx(model.log_likelihood_, abs=1e-6)
    assert model.steps_.action[0] == "start" and model.bic_ < model.classes_bic_


def test_version_1_is_written_as_it_was_read(tmp_path):
    lt.load(FIXTURES / "model-v1.json").save(tmp_path / "m.json")
    old, new = (
        json.loads(p.read_text()) for p in (FIXTURES / "model-v1.json", tmp_path / "m.json")
    )
    assert new == old | {"fit": old["fit"] | {"brief_classes": False}}


def test_version_2_keeps_a_shapes_comparison_and_whole_effects(tmp_path):
    model = lt.load(path := FIXTURES / "model-v2-shape.json")
    assert model.comparison_["bic"].tolist() == pytest.approx([model.bic_, 682.176937])
    model.save(tmp_path / "m.json")
    old, new = (json.loads(own.read_bytes())["fit"] for own in (path, tmp_path / "m.json"))
    assert new == old
    assert {"searched", "table_notices", "whole_effects"} <= old.keys()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_written_by_hand(tmp_path, encoding):
    (tmp_path / "m.json").write_text(json.dumps(minimal() | {"unknown": 1}), encoding)
    model = lt.load(tmp_path / "m.json")
    frame = pd.DataFrame({"smokes": ["no", "yes"]})
    np.testing.assert_allclose(np.exp(model.score_samples(frame)), [0.58, 0.42])
    assert model.n_parameters_ == 3 and "smokes" in model.summary()


@pytest.mark.parametrize("value", [None, 1, ["classes"]])
def test_values_that_mean_nothing_where_they_stand_are_ignored(tmp_path, value):
    document = minimal() | {"kind": value, "by_position": value}
    column_keys = "question", "cuts", "missing", "recode", "aliases", "theme"
    document["nodes"][0] |= dict.fromkeys(column_keys, value)
    for name, own in ("odd.json", document), ("plain.json", minimal()):
        (tmp_path / name).write_text(json.dumps(own))
        lt.load(tmp_path / name).save(tmp_path / name)
    assert (tmp_path / "odd.json").read_text() == (tmp_path / "plain.json").read_text()


def test_a_record_may_hold_the_largest_seed_and_nulls(tmp_path):
    fit = FIT | {"seed": 2**64 - 1, "brief_classes": False}
    document = minimal() | {"fit": fit | {"cut_short": None, "best_classes_bic": None}}
    (tmp_path / "m.json").write_text(json.dumps(document))
    lt.load(tmp_path / "m.json").save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["fit"] == fit


@pytest.mark.parametrize(
    ("node", "change", "message"),
    [
        (None, {"version": 3}, "newer latentree"),
        (None, {"version": "1"}, "damaged"),
        (None, {"format": "other"}, "not a latentree model"),
        (None, {"nodes": []}, "damaged"),
        (None, {"nodes": [1]}, "damaged"),
        (None, {"latents": ["Z"]}, "damaged"),
        (None, {"fit": {"rows": "many"}}, "damaged"),
        (0, {"parent": "Y1", "table": [[1, 0], [0, 1]]}, "one root"),
        (0, {"parent": "smokes"}, "latent parent"),
        (1, {"parent": None}, "latent parent"),
        (1, {"parent": ["Y1"]}, "'smokes' .*got `array`.*parent"),
        (1, {"name": "Y1"}, "same name"),
        (1, {"latent": True}, "no children"),
        (1, {"states": ["no", "no"]}, "different states"),
        (1, {"cuts": [1, 2]}, "cuts"),
        (1, {"table": [[0.5, 0.5]]}, "2 rows of 2"),
        (1, {"table": [[0.5, 0.6], [0.5, 0.5]]}, "add up to 1"),
        (1, {"table": [[1.5, -0.5], [0.5, 0.5]]}, "probability"),
        (1, {"table": [[float("nan"), 1], [0.5, 0.5]]}, "probability"),
        (1, {"table": [[10**400, 1], [0.5, 0.5]]}, r"'smokes' .*out of range.*table\[0\]\[0\]"),
        (1, {"table": [[True, 0], [0.5, 0.5]]}, "'smokes' .*got `bool`"),
        (1, {"cuts": [float("nan")]}, "cuts"),
        (1, {"\ud800": 1}, "damaged"),
        (None, {"version": 0}, "'version'"),
        (None, {"nodes": [{}] * 36_001}, "36000"),
        (None, {"nodes": [{}]}, "node 1 .*`name`"),
        (None, {"fit": FIT | {"rows": 0}}, "'fit' .*rows"),
        (None, {"fit": FIT | {"log_likelihood": float("inf")}}, "'fit' .*log_likelihood"),
        (None, {"fit": FIT | {"parameters": -1}}, "'fit' .*parameters"),
        (None, {"fit": FIT | {"steps": [{"action": "start"}]}}, "'steps' of 'fit' .*`detail`"),
    ],
)
def test_damaged_and_newer_files(tmp_path, node, change, message):
    document = minimal()
    (document if node is None else document["nodes"][node]).update(change)
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(lt.InputError, match=message):
        lt.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    "content", [b"", b'{"format": "lat', b"\xff\xfe\x00", b"[" * 100_000, b"[]"], ids=len
)
def test_files_that_are_no_model(tmp_path, content):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(lt.InputError, match="model file"):
        lt.load(tmp_path / "m.json")


@pytest.mark.parametrize("content", [b"{}", gzip.compress(b"{}")[:-5]], ids=len)
def test_a_damaged_archive(tmp_path, content):
    (tmp_path / "m.json.gz").write_bytes(content)
    with pytest.raises(lt.InputError, match="model file") as caught:
        lt.load(tmp_path / "m.json.gz")
    assert caught.value.code == "not_a_model"


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, fault):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises((KeyboardInterrupt, lt.InputError)), atomic_text(path) as stream:
        stream.write("new" * 10_000)
        raise fault
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_column_keeps_its_question_recoding_and_codes(tmp_path):
    document = minimal()
    extras = {"question": "Do you?", "recode": {"daily": "yes"}, "aliases": {"3": "daily"}}
    document["nodes"][1] |= extras
    (tmp_path / "m.json").write_text(json.dumps(document))
    model = lt.load(tmp_path / "m.json")
    frame = pd.DataFrame({"smokes": ["Daily", 3, "yes"]})
    np.testing.assert_allclose(np.exp(model.score_samples(frame)), 0.42)
    model.save(tmp_path / "m.json")
    assert extras.items() <= json.loads((tmp_path / "m.json").read_text())["nodes"][1].items()
    for key in extras:
        document["nodes"][1] |= extras | {key: {"a": 1}}
        (tmp_path / "m.json").write_text(json.dumps(document))
        with pytest.raises(lt.InputError, match=f"node 'smokes' .*Expected `str`.*{key}"):
            lt.load(tmp_path / "m.json")
