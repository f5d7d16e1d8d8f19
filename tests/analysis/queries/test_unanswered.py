"""Infants never answer a question that children and adults do, and are most like children."""

import numpy as np
import pandas as pd
import pytest

import latentree as lt
from latentree.model import lending
from latentree.model.rows import Rows
from latentree.model.tree import NO_PARENT, Tree

pytestmark = pytest.mark.filterwarnings("ignore::latentree.Notice")

AGE = np.arange(450) // 150  # infants, children and adults
INFANT, CHILD, ADULT = (own == AGE for own in range(3))


def people(asked, infants_asked=0):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.normal(8 * AGE, 1) for name in ("a", "b", "c")})
    for name in asked:
        stage = rng.binomial(4, np.where(ADULT, 0.85, 0.15))
        frame[name] = pd.Series(stage).where(np.arange(450) >= 150 - infants_asked)
    return frame


def assert_like_children(filled):
    child, adult = filled[CHILD].mean(), filled[ADULT].mean()
    assert adult > child + 2 and abs(filled[INFANT].mean() - child) < 0.15 * (adult - child)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ordinal": ["x", "y"]},
        {"counts": ["x", "y"]},
        {"direct": [("x", "y"), ("x", "coin")]},
        {"continuous": ["x", "y"], "variances": "varying"},
        {"continuous": ["x", "y"], "variances": "varying", "covariances": "varying"},
        {"continuous": ["x", "y"], "variances": "equal", "covariances": "equal"},
    ],
    ids=str,
)
def test_each_kind_of_leaf_is_lent_by_the_most_similar_class_at_no_cost(settings, monkeypatch):
    frame = people("xy").assign(coin=np.tile(["heads", "tails"], 225))
    with pytest.warns(lt.Notice, match="In the fit of 3 classes, some class .* 'x', 'y'"):
        model = lt.LatentClasses(3, n_starts=4, **settings).fit(frame)
    assert_like_children(model.impute(frame, how="mean")["x"])
    monkeypatch.setattr(lending, "FEW", 0)
    bare = lt.LatentClasses(3, n_starts=4, **settings).fit(frame)
    assert model.log_likelihood_ == pytest.approx(bare.log_likelihood_, abs=1e-3)


@pytest.mark.parametrize("asked", ["xy", "uvwxyz"])
def test_a_branch_is_lent_whichever_side_the_root_is_on(asked):
    lines = ["Age[3] =~ a + b + c", f"Stage[2] =~ {' + '.join(asked)}"]
    lines = [lines[0] + " + Stage", lines[1]] if asked == "xy" else [lines[1] + " + Age", lines[0]]
    frame = people(asked)
    model = lt.LatentTree(shape="\n".join(lines), effort="quick").fit(frame)
    assert_like_children(model.impute(frame, how="mean")["x"])


def test_an_unrelated_column_is_no_answer_to_a_branch():
    coin = np.full((1, 2), 0.5)
    ages = np.array([[0.8, 0.2, 0], [0, 1, 0], [0, 0, 1]])
    stages = 1 - np.eye(2)
    link = np.array([[0, 1], [1, 0], [0, 1]], float)
    tables = {0: ages, 1: stages, 2: coin, 3: np.full((1, 3), 1 / 3), 4: link, 5: np.ones((2, 1))}
    tree = Tree(3, {0: 3, 1: 4, 2: 5, 3: NO_PARENT, 4: 3, 5: 4}, tables)
    rows = Rows(np.array([[0, 1, 2], [2, 1, 0], [0, 1, 0]], np.uint8), np.full(3, 100.0), (3, 2, 2))
    lent = lending.lend_tables(tree, rows)
    assert lent.columns == [1] and lent.tree.tables[4][0, 0] > 0.9


def test_a_forest_fills_them_from_similar_rows():
    frame = people("xy")
    assert_like_children(lt.LatentForest(8).fit(frame).impute(frame, how="mean")["x"])


def test_a_class_moves_to_its_own_answers_as_they_grow():
    shares = []
    for answers in 0, 1, 3, 8:
        frame = people("x", answers)
        frame.loc[INFANT & frame["x"].notna(), "x"] = 4
        model = lt.LatentClasses(3, n_starts=4).fit(frame)
        shares.append(model.query("x", dict(frame.iloc[0].dropna())).iloc[-1])
    assert (
        shares == sorted(shares) and shares[0] < 0.05 and 0.5 < shares[1] < 0.95 < 0.98 < shares[3]
    )
