import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import latentree as lt

both = pytest.mark.parametrize("kind", [lt.LatentTree, lt.LatentClasses])


def test_the_shapes_of_the_outputs(survey, tree_model):
    frame = survey.set_axis(range(1000, 600, -1))
    states, chances = tree_model.predict(frame), tree_model.predict_proba(frame)
    assert list(states.columns) == ["Y1", "Y2"] and states.index.equals(frame.index)
    assert list(chances.columns) == [("Y1", "1"), ("Y1", "2"), ("Y2", "1"), ("Y2", "2")]
    assert (chances["Y2"].idxmax(axis=1) == states["Y2"]).all()
    assert_array_equal(tree_model.transform(frame), chances)
    assert tree_model.score(frame) * 400 == pytest.approx(tree_model.log_likelihood_)
    classes = lt.LatentClasses(3).fit(frame)
    assert_array_equal(classes.predict(frame), classes.predict_proba(frame).argmax(axis=1))
    assert np.all(np.diff(classes.predict_proba(frame).mean(axis=0)) < 0)
    assert tree_model.predict(frame[:0]).shape == (0, 2)


@both
def test_clone_and_pickle(kind, survey):
    model = kind(random_state=3, missing=["?"]).fit(survey)
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(survey)
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(survey), model.transform(survey))


@both
@pytest.mark.slow
def test_pipelines_and_cross_validation(kind, survey):
    pipeline = make_pipeline(kind(4) if kind is lt.LatentClasses else kind(), LogisticRegression())
    assert cross_val_score(pipeline, survey.drop(columns="a"), survey.a, cv=2).mean() > 0.75
    assert kind().set_output(transform="pandas").fit_transform(survey).columns[1].endswith("_2")


def test_a_grid_search_picks_by_held_out_likelihood(survey):
    search = GridSearchCV(lt.LatentClasses(n_starts=5), {"n_classes": [1, 4]}, cv=3).fit(survey)
    assert search.best_params_ == {"n_classes": 4}


def test_arrays_are_taken_by_position(survey, tree_model):
    assert_array_equal(tree_model.transform(survey.to_numpy()), tree_model.transform(survey))
    from_array = lt.LatentTree().fit(survey.to_numpy())
    assert_array_equal(from_array.transform(survey), tree_model.transform(survey))
    with pytest.raises(lt.InputError, match=r"expecting 6 features.*data frame with their names"):
        tree_model.predict(survey.to_numpy()[:, :5])


def test_an_array_s_masked_cells_are_missing(survey, tree_model):
    holes = np.arange(400)[:, None] % 7 == np.arange(6)
    masked = np.ma.masked_array(survey.to_numpy(object), holes)
    assert_array_equal(tree_model.transform(masked), tree_model.transform(survey.mask(holes)))


@both
def test_codes_make_no_difference(kind, survey):
    three = (survey == "yes").astype(int) + (survey.shift(1) == "yes")
    fits = [
        kind().fit(coded) for coded in (three, three + 1, (three + 1).replace(3, 17), three * 1.0)
    ]
    assert len({(fit.log_likelihood_, fit.n_parameters_) for fit in fits}) == 1


def test_row_order_makes_no_difference(survey, tree_model):
    assert lt.LatentTree().fit(survey[::-1]).log_likelihood_ == tree_model.log_likelihood_


def test_column_order_and_extra_columns_make_no_difference(survey, tree_model):
    other = survey[list("fdbace")].assign(note="x").rename(columns={"a": " A"})
    pd.testing.assert_frame_equal(tree_model.predict_proba(other), tree_model.predict_proba(survey))


def test_an_unseen_answer_counts_as_missing(survey, tree_model):
    with pytest.warns(lt.Notice, match="'maybe' in 'a'"):
        unseen = tree_model.score_samples(survey.assign(a="maybe"))
    assert_array_equal(unseen, tree_model.score_samples(survey.assign(a=None)))


@both
def test_no_held_out_row_is_impossible(kind, quietly):
    model = kind().fit(np.repeat([[0] * 40, [1] * 40], 30, axis=0))
    assert np.isfinite(model.score_samples([[0, 1] * 20])).all()
    assert_allclose(model.transform([[0, 1] * 20]).sum() % 1, 0, atol=1e-9)


@pytest.mark.slow
def test_sixty_rows_of_1200_columns():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [30, 20, 10])
    cells = (rng.random((60, 1200)) < rng.uniform(0.2, 0.8, (3, 1200))[truth]).astype(int)
    model = lt.LatentClasses(3).fit(cells)
    assert_array_equal(model.predict(cells), truth)
    means = np.array([cells[truth == k].mean(axis=0) for k in range(3)]).clip(1e-12, 1 - 1e-12)
    joint = (
        cells @ np.log(means.T) + (1 - cells) @ np.log(1 - means.T) + np.log([3 / 6, 2 / 6, 1 / 6])
    )
    assert model.log_likelihood_ == pytest.approx(logsumexp(joint, axis=1).sum(), abs=1e-3)


@both
@pytest.mark.parametrize("complete", [0, 1])
def test_one_complete_row_or_none(kind, complete, survey):
    holes = np.arange(400)[:, None] % 6 == np.arange(6)
    holes[:complete] = False
    frame = survey.mask(holes)
    model = kind().fit(frame)
    assert model.converged_ and model.score(frame) > -5 * np.log(2) + 0.3


def test_an_empty_row_gets_the_state_sizes(survey, tree_model):
    empty = pd.DataFrame([[None] * 6], columns=survey.columns)
    assert tree_model.score_samples(empty) == pytest.approx([0], abs=1e-9)
    assert_allclose(tree_model.transform(empty)[0], tree_model.transform(survey).mean(0), atol=1e-3)


@both
def test_frequency_weights_equal_repeated_rows(kind, survey):
    table = survey.value_counts().reset_index()
    table.loc[len(table)] = ["never"] * 6 + [0]
    weighted = kind().fit(table[survey.columns], sample_weight=table["count"])
    repeated = kind().fit(survey)
    assert (weighted.log_likelihood_, weighted.bic_) == (repeated.log_likelihood_, repeated.bic_)


@both
def test_sampling_weights_have_no_unit(kind, survey):
    weights = np.random.default_rng(0).lognormal(size=400)
    one, other = (
        kind(weight_kind="sampling").fit(survey, sample_weight=weights * k) for k in (1, 1000)
    )
    assert_array_equal(one.transform(survey), other.transform(survey))
    effect = lt.Analysis(one, survey, sample_weight=weights).design_effect
    assert effect == pytest.approx((weights**2).mean() / weights.mean() ** 2, rel=0.25)  # Kish's
    bic = -2 * one.log_likelihood_ / effect + one.n_parameters_ * np.log(400 / effect)
    assert [one.bic_, other.bic_] == pytest.approx([bic, bic])


def test_samples_are_seeded_and_fit_the_model(survey, tree_model):
    rows = tree_model.sample(5000, random_state=1)
    assert rows.equals(tree_model.sample(5000, random_state=1))
    assert not rows.equals(tree_model.sample(5000, random_state=2))
    assert tree_model.score(rows) == pytest.approx(tree_model.score(survey), abs=0.06)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([-1] + [1] * 399, "row 1 is negative"),
        ([1, np.nan] + [1] * 398, "row 2 is missing"),
        ([np.inf] * 400, "not a finite number"),
        (["x"] * 400, "not a finite number"),
        ([0] * 400, "Every weight is 0"),
        ([1] * 3, "one weight for each"),
        ([1 / 400] * 400, "sampling"),
        ([1e300] * 400, "limit"),
    ],
)
def test_bad_weights(survey, weights, message, quietly):
    with pytest.raises(lt.InputError, match=message):
        lt.LatentClasses(weight_kind="frequency").fit(survey, sample_weight=weights)


@pytest.mark.parametrize(
    "model",
    [
        lt.LatentTree(method="best"),
        lt.LatentTree(n_jobs=0),
        lt.LatentTree(time_limit=0),
        lt.LatentTree(random_state=-1),
        lt.LatentTree(weight_kind="survey"),
        lt.LatentTree(bins=1),
        lt.LatentTree(progress=True),
        lt.LatentTree(keep=["nobody"]),
        lt.LatentClasses(0),
        lt.LatentClasses(2.5),
        lt.LatentClasses(401),
        lt.LatentClasses(n_starts=0),
    ],
    ids=repr,
)
def test_bad_settings(survey, model):
    with pytest.raises(lt.InputError):
        model.fit(survey)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("survey.csv", "read_table"),
        ([1, 2, 3], "2-D"),
        ([[1, 2], [3]], "2-D"),
        (pd.DataFrame(columns=["a", "b"]), "0 rows"),
        (pd.DataFrame([[1, 2], [2, 1]], columns=["a", "a"]), "Repeated"),
        (pd.DataFrame({"a": [[1], [2]], "b": [1, 2]}), "containers"),
        (np.zeros(3), "Reshape your data"),
        (np.eye(3) * 1j, "Complex"),
        (np.zeros((2, 12_001)), "limit is 12,000"),
        (np.broadcast_to(0, (10_000_001, 2)), "limit of 10,000,000 rows"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(lt.InputError, match=message):
        lt.LatentTree().fit(table)


@pytest.mark.slow
def test_every_public_name_loads():
    assert all(getattr(lt, name).__name__ == name for name in lt.__all__)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("cli", {"numba", "sklearn", "pandas", "numpy"}),
        ("workflows.discovery.jobs", {"sklearn", "typer", "scipy.optimize"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(module, heavy):
    check = f"import sys, latentree.{module}; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
