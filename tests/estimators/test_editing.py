import numpy as np
import pandas as pd
import pytest

import latentree as lt

pytestmark = pytest.mark.filterwarnings("ignore::latentree.Notice")

SHAPE = "A[2] =~ a0 + a1 + a2 + a3 + B\nB[3] =~ b0 + b1 + b2 + b3"


def draw(rows=500):
    rng = np.random.default_rng(0)
    a = rng.integers(2, size=rows)
    b = np.where(rng.random(rows) < 0.3, a, rng.integers(3, size=rows))
    cells = {}
    for name, latent in ("a", a), ("b", b):
        for number in range(4):
            answer = np.where(rng.random(rows) < 0.8, latent, rng.integers(3, size=rows))
            cells[f"{name}{number}"] = np.array(["red", "green", "blue"])[answer]
    return pd.DataFrame(cells), a, b, rng


@pytest.fixture(scope="module")
def fitted():
    frame = draw()[0]
    tree = lt.LatentTree(shape=SHAPE, effort="quick", n_jobs=1).fit(frame)
    colours = [tree.query("b0", {"B": state}).idxmax() for state in "123"]
    return tree.rename(states={"B": colours}), frame


def assert_is_true(model, frame):
    """Its BIC is that of its tables on the rows."""
    assert lt.Analysis(model, frame).fit()["bic"].item() == pytest.approx(model.bic_)


def test_a_column_that_goes_away_and_back_costs_nothing(fitted):
    tree, frame = fitted
    away = tree.edit(frame, move="b0", to="A")
    assert (away.parents_["b0"], tree.parents_["b0"]) == ("A", "B")
    assert away.bic_ > tree.bic_ + 100
    assert away.comparison_.empty and not tree.comparison_.empty
    assert away.steps_.iloc[-1].gain == pytest.approx(tree.bic_ - away.bic_)
    assert "by hand, in 1 edit" in away.summary()
    assert_is_true(away, frame)
    for back in away.edit(frame, move="b0", to="B"), away.search(frame):
        assert back.bic_ == pytest.approx(tree.bic_, abs=0.15)
        assert back.parents_["b0"] == "B"
        assert back.query("b1", {"B": "blue"}).idxmax() == "blue"


def test_names_follow_their_states(fitted):
    tree, frame = fitted
    more = tree.edit(frame, add_state="B")
    assert len(more.query("B")) == 4
    for colour in "red", "green", "blue":
        assert more.query("b1", {"B": colour}).idxmax() == colour
    merged = tree.edit(frame, remove_state="B", merge=["red", "blue"])
    assert {frozenset(own.split(" + ")) for own in merged.query("B").index} == {
        frozenset(["red", "blue"]),
        frozenset(["green"]),
    }
    assert merged.query("b1", {"B": "green"}).idxmax() == "green"


def test_a_latent_that_is_removed_and_added_again_fits_as_before(fitted):
    tree, frame = fitted
    one = tree.edit(frame, remove_latent="A")
    assert set(one.parents_.values()) == {"B", None}
    two = one.edit(frame, add_latent=["a0", "a1", "a2", "a3"])
    assert two.parents_["a0"] == "Y2" and len(two.query("Y2")) == 2
    assert two.bic_ == pytest.approx(tree.bic_, abs=0.15)


def test_a_repair_is_told(fitted):
    tree, frame = fitted
    for name in "a0", "a1":
        tree = tree.edit(frame, move=name, to="B")
    tree = tree.edit(frame, add_state="A")
    with pytest.warns(lt.Notice, match="'A' was removed.* 'a3' went to 'B'"):
        tree = tree.edit(frame, move="a2", to="B")
    assert set(tree.parents_.values()) == {"B", None}


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({}, "one edit at a time"),
        ({"add_state": "A", "remove_latent": "B"}, "one edit at a time"),
        ({"move": "z", "to": "A"}, "no column or latent 'z'"),
        ({"move": "a0", "to": "A"}, "already has"),
        ({"remove_state": "B", "merge": ["red", "red"]}, "Choose two"),
        ({"add_latent": ["a0"]}, "two or more"),
        ({"add_latent": ["a0", "b0"]}, "not all hang on one"),
        ({"add_latent": ["a0", "a1", "a2", "a3"]}, "too little of its own"),
    ],
)
def test_refusals(fitted, edit, reason):
    with pytest.raises(lt.InputError, match=reason):
        fitted[0].edit(fitted[1], **edit)


def test_mixed_leaves_under_a_design_with_predictors(tmp_path):
    frame, a, b, rng = draw(400)
    frame["a2"] = rng.normal(2 * a)
    frame["a3"] = frame["a2"] / 2 + rng.normal(a)
    frame["b2"] = rng.poisson(1 + 3 * b)
    frame["b3"] = rng.binomial(4, 0.2 + 0.3 * b)
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    frame = frame.assign(age=rng.normal(b), site=np.arange(400) // 5)
    weights = rng.uniform(0.5, 2, 400)
    leaves = {"continuous": ["a2", "a3"], "counts": ["b2"], "ordinal": ["b3"]}
    more = {"direct": [("a2", "a3"), ("b0", "b1")], "psu": "site", "predictors": ["age"]}
    tree = lt.LatentClasses(3, n_starts=3, n_jobs=1, **leaves, **more)
    tree.fit(frame, sample_weight=weights)
    tree = tree.edit(frame, add_latent=["a0", "a1", "a2"], sample_weight=weights)
    tree.rename({"class": "B", "Y2": "A"})
    with pytest.raises(lt.InputError, match="fitted with weights"):
        tree.edit(frame, add_state="A")
    for name, mate, home, other in ("a3", "a2", "A", "B"), ("b1", "b0", "B", "A"):
        away = tree.edit(frame, move=name, to=other, sample_weight=weights)
        assert away.parents_[mate] == other
        away.save(tmp_path / "away.json")
        back, again = (
            own.edit(frame, move=name, to=home, sample_weight=weights)
            for own in (away, lt.load(tmp_path / "away.json"))
        )
        assert back.bic_ == again.bic_ == pytest.approx(tree.bic_, abs=0.2)
        assert back.n_parameters_ == tree.n_parameters_


def test_classes_stay_classes_until_they_get_a_latent(fitted):
    frame = fitted[1]
    three, four = (lt.LatentClasses(n, n_starts=10, n_jobs=1).fit(frame) for n in ([2, 3], 4))
    edited = three.edit(frame, add_state="class")
    assert isinstance(edited, lt.LatentClasses)
    assert (edited.n_classes, edited.fit_table_, edited.n_starts_at_best_) == (4, None, None)
    assert edited.bic_ < four.bic_ + 0.05
    tree = three.edit(frame, add_latent=["a0", "a1", "a2", "a3"])
    assert isinstance(tree, lt.LatentTree)
    assert_is_true(tree, frame)
