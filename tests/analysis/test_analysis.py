"""The numbers that an analyst reads, against enumeration and published values."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest

import latentree as lt
from latentree.analysis import information
from latentree.analysis.study import Study
from latentree.analysis.uncertainty import bootstrap
from latentree.analysis.uncertainty import standard_errors as precision
from latentree.analysis.uncertainty.identification import dimension
from latentree.data.coding import Column
from latentree.model.inference.em import FINAL, refit
from latentree.model.model import Model, ancestral_sample, numbered_latents
from latentree.model.rows import Rows
from latentree.model.tree import NO_PARENT, Tree, normalise
from tests import naive


def model_of(tree):
    columns = tuple(
        Column(f"c{n}", tuple(map(str, range(tree.states[n])))) for n in range(tree.columns)
    )
    return Model(tree, columns, numbered_latents(tree, columns, "Y"))


def frame_of(tree, rows, rng, missing=0.0):
    codes = ancestral_sample(tree, rows, rng).T.astype(float)
    codes[rng.random(codes.shape) < missing] = np.nan
    return pd.DataFrame(codes).add_prefix("c")


def clear_tree(parent, columns, strength=0.8, states=2):
    table = normalise(
        np.eye(states) * (strength - (1 - strength) / (states - 1)) + (1 - strength) / (states - 1)
    )
    root = normalise(np.arange(states + 1, 1, -1.0))[None]
    return Tree(columns, parent, {n: root if p == NO_PARENT else table for n, p in parent.items()})


def chain(latents, each=3, **more):
    columns = latents * each
    parent = {column: columns + column // each for column in range(columns)}
    parent |= {columns + n: columns + n - 1 if n else NO_PARENT for n in range(latents)}
    return clear_tree(parent, columns, **more)


def fitted(truth, frame, weights=None, kind="frequency"):
    rows = Study(model_of(truth), frame, weights, kind).rows
    return Study(model_of(refit(truth, rows, FINAL, naive.GO).tree), frame, weights, kind)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        # poLCA's output: classes, log-likelihood, parameters, AIC, BIC, G^2, X^2, residual df
        (
            "carcinoma",
            [
                (2, -317.2568, 15, 664.514, 706.074, 62.365, 92.648, 103),
                (3, -293.7050, 23, 633.410, 697.136, 15.262, 20.503, 95),
                (4, -289.2858, 31, 640.572, 726.463, 6.423, 10.086, 87),
            ],
        ),
        # poLCA's log-likelihoods, with McCutcheon's (1987) table 3.2
        (
            "gss82",
            [
                (1, -2872.230, 6, 5756.459, 5787.010, 257.26, 368.67, 29),
                (2, -2783.268, 13, 5592.536, 5658.729, 79.34, 93.25, 22),
                (3, -2754.545, 20, 5549.091, 5650.926, 21.89, 23.53, 15),
            ],
        ),
    ],
)
def test_the_fit_table_matches_published_values(shared, name, published):
    frame = lt.read_table(shared / f"data/surveys/{name}.csv")
    table = lt.compare_classes(frame, [row[0] for row in published])
    names = "classes log_likelihood parameters aic bic g_squared chi_squared residual_df"
    np.testing.assert_allclose(table[names.split()], published, atol=0.006, rtol=0)
    np.testing.assert_allclose(table["caic"], table["bic"] + table["parameters"])
    if name == "gss82":
        assert table["adjusted_bic"][0] == pytest.approx(5767.951, abs=0.002)  # as Mplus gives
        assert table["smallest_class"][2] == pytest.approx(0.172, abs=0.001)


def test_entropy_and_assignment_follow_from_the_posteriors(survey):
    model = lt.LatentClasses(3).fit(survey)
    analysis, chances = lt.Analysis(model, survey), model.predict_proba(survey)
    entropy = 1 + (chances * np.log(chances + 1e-300)).sum() / (len(survey) * np.log(3))
    assert analysis.fit()["entropy"][0] == pytest.approx(entropy)
    means = pd.DataFrame(chances).groupby(model.predict(survey)).mean()
    np.testing.assert_allclose(analysis.assignment()["probability"], means.to_numpy().ravel())
    assert analysis.assignment()["share"][0] == pytest.approx(np.mean(model.predict(survey) == 0))


def numerical_errors(study, quantities, sandwich):
    """Differentiate the enumerated likelihood in each table's log-odds."""
    tree, rows = study.model.tree, study.rows

    def moved(step):
        tables, start = {}, 0
        for node, table in tree.tables.items():
            own = step[start : (start := start + table.size - len(table))].reshape(len(table), -1)
            tables[node] = normalise(table * np.exp(np.c_[np.zeros(len(table)), own]))
        return Tree(tree.columns, tree.parent, tables)

    def slopes(function, at, size=1e-3):
        steps = size * np.eye(tree.n_parameters)
        return np.array([function(at + s) - function(at - s) for s in steps]).T / (2 * size)

    def gradient(step):  # Fisher's identity
        own = moved(step)
        parts = []
        for node, table in own.tables.items():
            above = [] if node == own.root else [own.parent[node]]
            counts = np.atleast_2d(naive.counts(own, rows, *above, node))
            parts.append((counts - table * counts.sum(1, keepdims=True))[:, 1:].ravel())
        return np.concatenate(parts)

    zero = np.zeros(tree.n_parameters)
    covariance = np.linalg.inv(-slopes(gradient, zero))
    if sandwich:
        scores = slopes(lambda step: naive.scores(moved(step), rows), zero)[study._sample.which]
        covariance = covariance @ (scores.T * study._sample.counts**2) @ scores @ covariance
    jacobian = slopes(lambda step: quantities(moved(step)), zero)
    return np.sqrt(np.einsum("qa,ab,qb->q", jacobian, covariance, jacobian))


@pytest.mark.parametrize("sandwich", [False, True])
def test_standard_errors_match_the_numerical_information(sandwich):
    rng = np.random.default_rng(1)
    parent = {0: 7, 1: 7, 2: 8, 3: 8, 4: 9, 5: 9, 6: NO_PARENT, 7: 6, 8: 6, 9: 6}
    truth = clear_tree(parent, 6, 0.85)  # the root has no column of its own
    truth = Tree(6, parent, truth.tables | {0: np.array([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]])})
    weights = rng.uniform(0.2, 3, 4000) if sandwich else None
    study = fitted(truth, frame_of(truth, 4000, rng, 0.02), weights, "sampling")
    profiles = study.profiles()

    def quantities(tree):
        sizes = [tree.marginal(node) for node in sorted(tree.latents)]
        tables = {node: information.implied(tree, node) for node in tree.latents}
        answers = [
            tables[5 + int(row.latent[1])][int(row.column[1])][int(row.state) - 1, int(row.answer)]
            for row in profiles.itertuples()
        ]
        return np.concatenate([*sizes, answers])

    np.testing.assert_allclose(quantities(study.model.tree)[8:], profiles["probability"])
    ours = np.concatenate([study.sizes()["se"], profiles["se"]])
    np.testing.assert_allclose(ours, numerical_errors(study, quantities, sandwich), rtol=1e-4)


def test_standard_errors_match_mplus_at_a_boundary():
    """McCutcheon's (1987) artificial table, whose third item defines the classes exactly."""
    cells = list(product((1, 2), repeat=3))
    counts = [
        150 * [1 / 3, 2 / 3][a - 1] * [0.2, 0.8][b - 1] * (c == 2)
        + 150 * [2 / 3, 1 / 3][a - 1] * [0.7, 0.3][b - 1] * (c == 1)
        for a, b, c in cells
    ]
    frame = pd.DataFrame(cells, columns=list("abc"))
    model = lt.LatentClasses(2).fit(frame, sample_weight=counts)
    errors = lt.Analysis(model, frame, counts).profiles().groupby("column")["se"]
    assert errors.min().round(3)[["a", "b"]].tolist() == [0.038, 0.033]
    assert errors.count()["c"] == 0


def test_a_wide_tree_in_parts_has_nearly_the_errors_of_the_whole(monkeypatch):
    truth = chain(12)
    frame = frame_of(truth, 1500, np.random.default_rng(2))
    study = fitted(truth, frame)
    whole = study.profiles()["se"], study.sizes()["se"]
    monkeypatch.setattr(precision, "WINDOW", 100)
    parts = Study(study.model, frame)
    assert not np.array_equal(parts.profiles()["se"], whole[0])
    np.testing.assert_allclose(parts.profiles()["se"], whole[0], rtol=0.02)
    np.testing.assert_allclose(parts.sizes()["se"], whole[1], rtol=0.02)


def test_other_rows_give_no_standard_errors(tree_model, survey):
    other = lt.Analysis(tree_model, survey.head(100))
    with pytest.warns(lt.Notice, match="not the best fit to these rows"):
        assert other.profiles()["se"].isna().all()
    assert not other.own_rows and lt.Analysis(tree_model, survey).own_rows
    assert other.classes()["log_likelihood"][0] > -500  # fitted anew, on the 100 rows


def test_counts_stand_for_their_rows(tree_model, survey):
    counted = survey.value_counts().reset_index()
    short, long = (
        lt.Analysis(tree_model, counted, counted["count"]),
        lt.Analysis(tree_model, survey),
    )
    for table in ("fit", "profiles", "residuals", "assignment"):
        pd.testing.assert_frame_equal(getattr(short, table)(), getattr(long, table)())


def test_a_model_that_is_not_identified_says_so(shared):
    frame = lt.read_table(shared / "data/surveys/values.csv")
    # Goodman's (1974) case: three classes on four yes-or-no items have df to spare, yet rank 13.
    with pytest.warns(lt.Notice, match="determine only 13 of its 14 parameters"):
        model = lt.LatentClasses(3).fit(frame)
    assert "not identified" in model._model.record.notices[0]
    assert lt.Analysis(model, frame).sizes()["se"].isna().any()


def test_dimensions_of_known_shapes():
    assert dimension(chain(1, 2)) == 3  # of 5
    assert dimension(chain(1, 3)) == 7
    assert dimension(chain(8, 3, states=3)) == chain(8, 3, states=3).n_parameters
    assert dimension(chain(2, 2)) == 11
    assert dimension(chain(1, 40)) == 81


def test_a_fit_that_one_start_reached_says_so(survey):
    with pytest.warns(lt.Notice, match="only 1 of 1 start.*--starts"):
        lt.LatentClasses(2, n_starts=1).fit(survey)


def enumerated(tree):
    states = tuple(tree.states[column] for column in range(tree.columns))
    codes = np.array(list(product(*map(range, states))), np.uint8).T
    joint = np.exp(naive.log_joint(tree, Rows(codes, np.ones(codes.shape[1]), states)))
    return joint.reshape(*states, *joint.shape[1:])  # an axis for each node


def mutual(joint, latent, columns):
    table = np.einsum(joint, range(joint.ndim), [latent, *columns]).reshape(joint.shape[latent], -1)
    return (table * np.log2(table / table.sum(0) / table.sum(1, keepdims=True))).sum()


@pytest.mark.parametrize(("patterns", "tolerance"), [(6_000, 1e-9), (150, 0.02)])
def test_information_curves_match_enumeration(monkeypatch, patterns, tolerance):
    monkeypatch.setattr(information, "PATTERNS", patterns)
    tree = naive.random_tree(rng := np.random.default_rng(3), most_states=3)
    joint, curves = enumerated(tree), Study(model_of(tree), frame_of(tree, 9, rng)).information()
    for node in tree.latents:
        curve = curves[curves["latent"] == f"Y{node - 6}"]
        order = [int(name[1:]) for name in curve["column"]]
        pairwise = [mutual(joint, node, [column]) for column in order]
        assert pairwise == sorted(pairwise, reverse=True)
        np.testing.assert_allclose(curve["pairwise"], pairwise, atol=1e-9)
        cumulative = [mutual(joint, node, order[: n + 1]) for n in range(len(order))]
        np.testing.assert_allclose(curve["cumulative"], cumulative, atol=tolerance)
        assert curve["coverage"].iloc[-1] == 1
        assert information.total_bits(tree)[node] == pytest.approx(cumulative[-1], abs=0.02)


@pytest.mark.parametrize("band", [256, 5])
def test_residuals_match_each_two_way_table(monkeypatch, band):
    monkeypatch.setattr("latentree.model.pairs.BAND", band)
    tree = naive.random_tree(rng := np.random.default_rng(4), most_states=3)
    frame, joint = frame_of(tree, 500, rng, 0.1), enumerated(tree)
    frame["c5"] = frame["c0"] % 2  # a dependence that the tree lacks
    residuals = Study(model_of(tree), frame).residuals()
    assert len(residuals) == 21 and residuals.iloc[0, :2].tolist() == ["c0", "c5"]
    for row in residuals.itertuples():
        chances = np.einsum(joint, range(joint.ndim), [int(row.first[1]), int(row.second[1])])
        observed = np.zeros_like(chances)
        np.add.at(observed, tuple(frame[[row.first, row.second]].dropna().astype(int).values.T), 1)
        expected = chances * observed.sum()
        assert row.chi_squared == pytest.approx(((observed - expected) ** 2 / expected).sum())
        assert row.df == np.prod(np.array(chances.shape) - 1)


def test_links_go_either_way(tree_model, survey):
    analysis, tree = lt.Analysis(tree_model, survey), tree_model._model.tree
    down, up = analysis.links(), analysis.links("y2", "Y1")
    joint = tree.marginal(6)[:, None] * down["probability"].to_numpy().reshape(2, 2)
    np.testing.assert_allclose(up["probability"], normalise(joint.T).ravel())
    assert up["bits"][0] == pytest.approx(mutual(joint, 0, [1]))
    with pytest.raises(lt.InputError, match="not neighbours"):
        analysis.links("Y1", "Y1")
    with pytest.raises(lt.InputError, match="no latent 'Y9'"):
        analysis.profiles("Y9")


def test_the_bootstrap_test_finds_two_classes_at_any_thread_count(quietly):
    frame = frame_of(chain(1, 5), 300, np.random.default_rng(5), 0.05)
    tables = [
        lt.compare_classes(frame, [3, 2], bootstrap=19, n_starts=20, n_jobs=n) for n in (1, 2)
    ]
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert tables[0]["bootstrap_p"][0] == 0.05 and tables[0]["bootstrap_p"][1] > 0.1
    with pytest.raises(lt.InputError, match="sampling weights"):
        lt.compare_classes(
            frame, 2, bootstrap=9, sample_weight=np.ones(300), weight_kind="sampling"
        )


def test_support_counts_the_same_division_however_a_tree_is_rooted():
    tree = chain(3, 4)
    strayed = Tree(12, tree.parent | {0: 13}, tree.tables)
    found = bootstrap.compared(tree, [tree.reroot(14), strayed])
    assert found[14] == (1, 1, 2)
    assert found[13] == pytest.approx((0.5, 1 - 0.5 / 3, 2))


def test_a_clear_branch_has_support_and_a_made_up_one_has_none(tree_model, survey):
    support = lt.Analysis(tree_model, survey).support(4, n_jobs=2)
    assert support.to_numpy().tolist() == [["Y1", "Y2", 1, 1, 4]]
    swapped = survey.rename(columns={"a": "d", "d": "a"})
    assert lt.Analysis(tree_model, swapped).support(4)["support"][0] == 0


def test_the_kind_of_weights_can_be_given(tree_model, survey, tmp_path):
    weights = np.random.default_rng(6).uniform(50, 300, 400)
    with pytest.warns(lt.Notice, match="not whole numbers.*weight_kind='sampling'"):
        model = lt.LatentClasses().fit(survey, sample_weight=weights)
    with pytest.warns(lt.Notice, match="not whole numbers"):
        counted = lt.Analysis(model, survey, weights)
    sampled = lt.Analysis(model, survey, weights, weight_kind="sampling")
    assert (counted.rows.total, sampled.rows.total) == pytest.approx((weights.sum(), 400))
    assert (sampled.sizes()["se"] > 10 * counted.sizes()["se"]).all()
    with pytest.warns(lt.Notice, match="fitted with weights"):
        lt.Analysis(model, survey)
    with pytest.raises(lt.InputError, match="weight_kind must be"):
        lt.Analysis(model, survey, weights, weight_kind="design")


def test_the_name_of_a_column_is_no_weight(tree_model, survey):
    for call in (
        lt.LatentTree().fit,
        tree_model.score,
        lt.compare_classes,
        partial(lt.Analysis, tree_model),
    ):
        with pytest.raises(lt.InputError, match=r"Pass frame\['w'\]"):
            call(survey.assign(w=1), sample_weight="w")


def test_rows_with_no_answers_change_no_figure_of_assignment(tree_model, survey):
    frame = survey.reindex(range(600)).assign(age=np.arange(600.0))
    with pytest.warns(lt.Notice, match="In 200 rows, none"):
        fits = lt.compare_classes(frame[survey.columns], 2)
    assert fits["entropy"][0] == pytest.approx(lt.compare_classes(survey, 2)["entropy"][0], 1e-3)
    with pytest.warns(lt.Notice, match="In 200 rows, none"):
        padded = lt.Analysis(tree_model, frame)
    plain = lt.Analysis(tree_model, frame.head(400))
    assert padded.fit()["entropy"][0] == pytest.approx(plain.fit()["entropy"][0])
    pd.testing.assert_frame_equal(padded.assignment(), plain.assignment())
    pd.testing.assert_frame_equal(padded.outcomes("age"), plain.outcomes("age"))
    pd.testing.assert_frame_equal(padded.covariates("age"), plain.covariates("age"))


def test_a_model_of_an_array_takes_a_frame_with_more_columns(survey):
    array, age = survey.to_numpy(), np.arange(400) % 9
    model = lt.LatentClasses().fit(array)
    named = pd.DataFrame(array).add_prefix("x").assign(age=age)
    expected = lt.Analysis(model, named).outcomes("age")
    numbered = pd.DataFrame(array).assign(age=age).iloc[:, ::-1]
    pd.testing.assert_frame_equal(lt.Analysis(model, numbered).outcomes("age"), expected)
    with pytest.warns(lt.Notice, match="taken to be 'a', 'b'"):
        analysis = lt.Analysis(model, survey.assign(age=age))
    pd.testing.assert_frame_equal(analysis.outcomes("age"), expected)
    assert lt.Analysis(model, survey).own_rows
