"""Split ballots, and columns that few rows answer."""

import numpy as np
import pandas as pd
import pytest

import latentree as lt

A, B = ([f"{block}{n}" for n in range(4)] for block in "ab")


def answers(rng, state, names):
    flips = rng.random((len(state), len(names))) < 0.12
    return pd.DataFrame(1.0 * (state[:, None] ^ flips), columns=names)


def ballot(shared=0, first=A, second=B):
    rng = np.random.default_rng(0)
    frame = answers(rng, state := rng.random(500) < 0.45, first + second)
    frame.loc[shared:249, second] = frame.loc[250:, first] = np.nan
    return frame, state, rng


def parts(model):
    """The columns of each independent tree."""
    found = {}
    for column in model.columns_:
        top = column
        while f"{model.parents_[top]}_1" in model.get_feature_names_out():
            top = model.parents_[top]
        found.setdefault(top, []).append(column)
    return list(found.values())


@pytest.mark.parametrize("shared", [0, 2])
def test_blocks_get_separate_trees(shared):
    frame, *_ = ballot(shared)
    with pytest.warns(lt.Notice, match="each has a tree of its own"):
        model = lt.LatentTree().fit(frame)
    assert parts(model) == [A, B] and np.isnan(model.classes_bic_)
    analysis = lt.Analysis(model, frame)
    assert analysis.classes().empty and analysis.fit()["entropy"][0] > 0.8
    assert analysis.assignment().query("assigned == state")["probability"].min() > 0.9
    assert model.predict(frame[300:]).notna().sum().tolist() == [0, 200]


def test_blocks_of_any_leaves_are_fitted_as_they_would_be_alone(quietly, tmp_path):
    frame, state, rng = ballot()
    frame["a1"] = rng.normal(3 * state) + 0 * frame["a1"]
    frame["a2"] = frame["a1"] + rng.normal(size=500)
    frame["b0"] = rng.binomial(6, 0.3 + 0.4 * state) + 0 * frame["b0"]
    frame["b3"] = np.exp(rng.normal(2 * state, 0.6)) + 0 * frame["b3"]
    frame = frame.sort_index(axis=1, key=lambda names: names.str[1])  # so that they alternate
    model = lt.LatentTree(effort="quick", checkpoint=tmp_path / "run").fit(frame)
    assert sorted(map(sorted, parts(model))) == [A, B]
    alone = (lt.LatentTree(effort="quick").fit(frame[own].dropna()) for own in (A, B))
    assert model.log_likelihood_ == pytest.approx(sum(m.log_likelihood_ for m in alone), abs=0.1)
    model.save(tmp_path / "model.json")
    assert lt.load(tmp_path / "model.json").score(frame) == pytest.approx(model.score(frame))


def test_wide_blocks_get_separate_trees(quietly):
    first, second = ([f"{block}{n}" for n in range(26)] for block in "ab")
    frame, *_ = ballot(1, first, second)
    assert parts(lt.LatentTree(effort="quick").fit(frame)) == [first, second]


def test_only_a_core_that_carries_the_link_joins_them(quietly):
    frame, state, rng = ballot()
    frame["coin"] = rng.integers(2, size=500)
    assert parts(lt.LatentTree().fit(frame)) == [A, B, ["coin"]]
    frame = frame.join(answers(rng, state, ["core"]))
    assert parts(lt.LatentTree().fit(frame)) == [[*A, *B, "core"], ["coin"]]
    assert parts(lt.LatentTree().fit(ballot(shared=40)[0])) == [A + B]


def test_rows_that_each_answer_a_few_of_many_columns_are_one_block(quietly):
    rng = np.random.default_rng(0)
    frame = answers(rng, rng.random(400) < 0.5, [f"q{n}" for n in range(24)])
    frame = frame.where(rng.random(frame.shape).argsort(axis=1) < 3)
    assert np.isfinite(lt.LatentTree(effort="quick").fit(frame).classes_bic_)


@pytest.mark.parametrize(
    "model",
    [lt.LatentClasses(2, n_starts=5), lt.LatentTree(shape="Y[2] =~ " + " + ".join(A + B))],
)
def test_a_model_that_must_join_them_says_so(model):
    with pytest.warns(lt.Notice) as notices:
        model.fit(ballot()[0])
    assert "unlinked_blocks" in [own.message.code for own in notices]


@pytest.fixture(scope="module")
def thin():
    """Six answers that happen to follow the state exactly, and 25 that really do."""
    rng = np.random.default_rng(1)
    frame = answers(rng, state := np.arange(240) % 2 == 0, [*A, "a4"])
    return frame.assign(
        chance=pd.Series(1 * state[:6]), real=pd.Series(1 * state[100:125], range(100, 125))
    )


def test_six_answers_show_no_link_and_more_do(thin, quietly):
    model = lt.LatentTree().fit(thin)
    assert parts(model) == [[*A, "a4", "real"], ["chance"]]
    assert model.converged_ and model.steps_["action"].iloc[-1] == "detachment"


def test_thin_columns_define_no_latent(thin):
    with pytest.warns(lt.Notice, match="Few rows answer 'chance', 'real'"):
        model = lt.LatentClasses(2, n_starts=5).fit(thin)
    curve, text = lt.Analysis(model, thin).information(), model.summary()
    assert curve["column"].tolist()[-2:] == ["real", "chance"]
    assert curve["pairwise"].idxmax() >= 5 and max(map(text.index, A)) < text.index("real")


@pytest.mark.parametrize("is_skipped", [True, False])
def test_a_branch_that_a_state_never_answers_is_pointed_out_once(is_skipped, recwarn):
    rng = np.random.default_rng(0)
    is_adult = np.arange(400) < 200
    frame = pd.concat([answers(rng, is_adult, A), answers(rng, rng.random(400) < 0.5, B)], axis=1)
    frame[["x", "y", "z"]] = answers(rng, is_adult, list("xyz"))
    frame.loc[~is_adult if is_skipped else rng.random(400) < 0.5, B] = np.nan
    shape = f"Age[2] =~ {' + '.join(A)} + x + y + z + Work\nWork[2] =~ {' + '.join(B)}"
    model = lt.LatentTree(shape=shape, effort="quick").fit(frame)
    model.impute(frame)
    said = [str(own.message) for own in recwarn if "hardly any row" in str(own.message)]
    assert len(said) == is_skipped
    assert all("answers 'b0', 'b1', 'b2', 'b3'." in own for own in said)


def test_a_class_that_never_answers_a_column_is_pointed_out():
    rng = np.random.default_rng(0)
    is_adult = np.arange(300) < 150
    frame = pd.DataFrame(is_adult[:, None] ^ (rng.random((300, 5)) < 0.05), columns=list("abcde"))
    frame["job"] = pd.Series(rng.choice(["desk", "field"], 300)).where(is_adult)
    with pytest.warns(lt.Notice, match="hardly any row that answers 'job'"):
        lt.LatentClasses(2).fit(frame)
