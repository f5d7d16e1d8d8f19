"""Covariates and outcomes, against StepMix and the jackknife."""

import warnings

import numpy as np
import pandas as pd
import pytest
from test_analysis import chain, fitted

import latentree as lt
from latentree.tree.shape import normalised


def simulated(rows, classes, rng, strength=0.75):
    age = rng.normal(size=rows)
    chances = normalised(np.exp(np.outer(age, np.linspace(0, 1, classes))))
    state = (rng.random(rows)[:, None] > chances.cumsum(axis=1)).sum(axis=1)
    other = (state[:, None] + rng.integers(1, classes, (rows, 5))) % classes
    answers = np.where(rng.random((rows, 5)) < strength, state[:, None], other)
    frame = pd.DataFrame(answers).add_prefix("c")
    ill = np.where(rng.random(rows) < 0.2 + 0.25 * state, "yes", "no")
    return frame.assign(age=50 + 10 * age, score=state + rng.normal(size=rows), ill=ill)


@pytest.fixture(scope="module")
def frame():
    return simulated(1500, 3, np.random.default_rng(0))


@pytest.fixture(scope="module")
def model(frame):
    return lt.LatentClasses(3, n_starts=10).fit(frame.iloc[:, :5])


def stepmix(frame, column, structural, **settings):
    from stepmix import StepMix

    peer = StepMix(
        3,
        n_steps=3,
        correction="BCH",
        assignment="modal",
        measurement="categorical",
        structural=structural,
        structural_params=settings,
        abs_tol=1e-13,
        random_state=0,
        progress_bar=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = peer.fit(
            frame.iloc[:, :5].to_numpy(), column.to_numpy(float)[:, None]
        ).get_parameters()
    return np.argsort(-found["weights"]), found["structural"]


def test_outcomes_match_stepmix(model, frame):
    table = lt.Analysis(model, frame).outcomes(["score", "ill"])
    order, peer = stepmix(frame, frame["score"], "gaussian_unit")
    np.testing.assert_allclose(table["estimate"][:3], peer["means"][order, 0], atol=1e-4)
    order, peer = stepmix(frame, frame["ill"] == "yes", "binary")
    np.testing.assert_allclose(table["estimate"][6:], peer["pis"][order, 0], atol=1e-4)
    assert table["answer"].tolist() == [""] * 3 + ["no"] * 3 + ["yes"] * 3
    assert (table["p"] < 1e-6).all()


def test_covariates_match_stepmix(model, frame):
    table = lt.Analysis(model, frame.assign(age=frame["age"] / 50)).covariates("age")
    settings = {"method": "newton-raphson", "lr": 1.0, "max_iter": 50}
    order, peer = stepmix(frame, frame["age"] / 50, "covariate", **settings)
    beta = peer["beta"][order]
    np.testing.assert_allclose(table["coefficient"], (beta[1:] - beta[0]).ravel(), atol=1e-3)
    assert table["term"].tolist() == ["(intercept)", "age"] * 2


def test_errors_include_the_first_step_as_the_jackknife_does():
    """The infinitesimal jackknife: how each estimate moves with each row's count, refitting."""
    frame = simulated(4000, 2, np.random.default_rng(1), 0.72).drop(columns=["age", "score", "c4"])
    frame.loc[::7, "ill"] = None
    frame = frame.value_counts(dropna=False).reset_index()
    counts = frame["count"].to_numpy(float)

    def estimates(counts, column=None):
        study = fitted(chain(1, 4), frame, counts)
        parts = study.outcomes("ill"), study.covariates("ill")
        return np.r_[parts[0][column or "estimate"], parts[1][column or "coefficient"]]

    steps = np.eye(len(counts)) / 2
    slopes = np.array([estimates(counts + step) - estimates(counts - step) for step in steps])
    np.testing.assert_allclose(estimates(counts, "se"), np.sqrt(counts @ slopes**2), rtol=0.01)


def test_any_latent_of_a_tree_can_be_related(tree_model, survey):
    rng = np.random.default_rng(2)
    truth = tree_model.predict_proba(survey)["Y2"]["2"].to_numpy()
    frame = survey.assign(score=5 * (rng.random(400) < truth) + rng.normal(size=400))
    table = lt.Analysis(tree_model, frame).outcomes("SCORE")
    assert table["latent"].tolist() == ["Y1", "Y1", "Y2", "Y2"]
    np.testing.assert_allclose(table["estimate"][2:], [0, 5], atol=0.3)


def test_missing_codes_and_categories_are_honoured(model, frame):
    coded = frame.assign(score=frame["score"].mask(frame.index < 99, 999), band=frame["age"] // 25)
    blank = frame.assign(score=frame["score"].mask(frame.index < 99))
    analysis = lt.Analysis(model, coded)
    pd.testing.assert_frame_equal(
        analysis.outcomes("score", missing=[999]), lt.Analysis(model, blank).outcomes("score")
    )
    terms = lt.Analysis(model, coded.assign(band=coded["band"].clip(1, 2))).covariates(
        "band", categorical="band"
    )
    assert terms["term"][1] == "band: 2 (against 1)"


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("c0", "was fitted on 'c0'"),
        ("agee", "Did you mean 'age'"),
        ([], "at least one column"),
        (["age", "months"], "follows from the others"),
        ("same", "fewer than two different answers"),
        ("refusals", "text among its numbers: 'refused'"),
        ("name", "the limit for a covariate"),
        ("assigned", "no finite estimate"),
    ],
)
def test_unusable_covariates_say_why(model, frame, columns, message):
    frame = frame.assign(
        months=12 * frame["age"],
        same=1,
        refusals=frame["age"].astype(object).mask(frame.index < 5, "refused"),
        name=[f"person {n}" for n in frame.index],
        assigned=model.predict(frame).astype(str),
    )
    with pytest.raises(lt.InputError, match=message):
        lt.Analysis(model, frame).covariates(columns, categorical="assigned")
