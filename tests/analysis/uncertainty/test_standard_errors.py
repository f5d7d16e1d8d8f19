from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import latentree as lt
from latentree.analysis import information
from latentree.analysis.moments import display_groups, state_moments
from latentree.analysis.profiles import StandardErrors, profile_columns
from latentree.analysis.sample import Sample
from latentree.analysis.study import Study
from latentree.data.codebook.weighting import Weights
from latentree.model.leaves.normal import Normal
from latentree.model.tree import NO_PARENT, Tree, normalise
from tests import naive
from tests.analysis import mixed
from tests.analysis.trees import chain, clear_tree, fitted, frame_of


def numerical_errors(study, quantities, sample):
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
    if sample.design.sampled:
        scores = slopes(lambda step: naive.scores(moved(step), rows), zero)[sample.pattern_of]
        covariance = covariance @ (scores.T * sample.counts**2) @ scores @ covariance
    jacobian = slopes(lambda step: quantities(moved(step)), zero)
    return np.sqrt(np.einsum("qa,ab,qb->q", jacobian, covariance, jacobian))


@pytest.mark.parametrize("sandwich", [False, True])
@pytest.mark.slow
def test_standard_errors_match_the_numerical_information(sandwich):
    rng = np.random.default_rng(1)
    parent = {0: 7, 1: 7, 2: 8, 3: 8, 4: 9, 5: 9, 6: NO_PARENT, 7: 6, 8: 6, 9: 6}
    truth = clear_tree(parent, 6, 0.85)  # the root has no column of its own
    truth = Tree(6, parent, truth.tables | {0: np.array([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]])})
    weights = rng.uniform(0.2, 3, 4000) if sandwich else None
    frame = frame_of(truth, 4000, rng, 0.02)
    study = fitted(truth, frame, weights, "sampling")
    sample = Sample(
        study.model, frame, Weights(pd.Series(weights), "sampling") if sandwich else Weights()
    )
    profiles = study.profiles()

    def quantities(tree):
        sizes = [tree.marginal(node) for node in sorted(tree.latents)]
        tables = {node: information.column_conditionals(tree, node) for node in tree.latents}
        answers = [
            tables[5 + int(row.latent[1])][int(row.column[1])][int(row.state) - 1, int(row.answer)]
            for row in profiles.itertuples()
        ]
        return np.concatenate([*sizes, answers])

    np.testing.assert_allclose(quantities(study.model.tree)[8:], profiles["probability"])
    ours = np.concatenate([study.sizes()["se"], profiles["se"]])
    np.testing.assert_allclose(ours, numerical_errors(study, quantities, sample), rtol=1e-4)


def moved_leaves(tree, dispersion, step):
    """In coordinates of its own, which the fit's are not."""
    steps = iter(step)

    def take(*shape):
        return np.array([next(steps) for _ in range(np.prod(shape))]).reshape(shape)

    tables, normals = {}, []
    for node, table in tree.tables.items():
        (states, answers), family = table.shape, tree.family(node)
        code = np.arange(answers)
        if node in tree.lead:
            continue
        if family.kind == "nominal":
            logs = np.c_[np.zeros(states), take(states, answers - 1)]
        elif family.kind == "ordinal":
            on = (code - (family.steps - 1) / 2) / 4 * (code < family.steps)
            tilts = np.array([on, *[on**2] * family.spread, *[code == 0] * family.zeros])
            logs = np.r_[[np.zeros(answers)], take(states - 1, len(tilts)) @ tilts]
            logs += np.r_[0, take(answers - 1)]
        else:
            tilts = np.array([code / 5, *[code == 0] * family.zeros])
            logs = take(states, len(tilts)) @ tilts
            if family.kind == "negative binomial":
                new = dispersion + take(1) / 10
                logs += np.log(
                    mixed.counts([3], new, answers) / mixed.counts([3], dispersion, answers)
                )
        tables[node] = normalise(table * np.exp(logs))
    for leaf in tree.normals.values():
        (states, size), covariances = leaf.means.shape, leaf.covariances.copy()
        i, j = np.triu_indices(size)
        covariances[:, i, j] += take(states if leaf.pouch.varying else 1, len(i)) / 3
        covariances[:, j, i] = covariances[:, i, j]
        normals.append(Normal.of(leaf.pouch, leaf.means + take(states, size), covariances))
    assert next(steps, None) is None
    return Tree(tree.columns, tree.parent, tables, tree.families, normals)


@pytest.mark.slow
def test_errors_of_every_family_match_the_numerical_information(quietly):
    rng = np.random.default_rng(1)
    frame, weights = mixed.frame_of(mixed.TRUTH, 500, rng, 0.15), rng.uniform(0.3, 2, 500)
    sandwich = mixed.fitted(mixed.TRUTH, frame, weights, "sampling")
    model, rows = sandwich.model, sandwich.rows
    tree, sample = model.tree, Sample(model, frame, Weights(pd.Series(weights), "sampling"))
    fit = least_squares(
        lambda x: np.diff(np.log(mixed.counts(x[:1], x[1]) / tree.tables[2][0])[0, 1:9]),
        [2, 0.3],
        bounds=(1e-3, 50),
    )
    size = tree.n_parameters - 1  # the bend is taken as given
    steps = 1e-3 * np.eye(size)

    def either_way(function, step):
        return np.array([function(moved_leaves(tree, fit.x[1], own)) for own in (step, -step)])

    def figures(own):
        moved, tables = replace(model, tree=own), own.tables
        pairs = [(y, n) for y in own.latents for n in profile_columns(tree, y)]
        shares = [(tables[n] @ display_groups(model, n).membership).T for _, n in pairs]
        means = [found.means for pair in pairs if (found := state_moments(moved, *pair))]
        return np.concatenate([*map(own.marginal, own.latents), *shares, *means], axis=None)

    scores = np.array([either_way(lambda own: naive.scores(own, rows), step) for step in steps])
    centre = either_way(lambda own: naive.log_likelihood(own, rows), np.zeros(size)).sum()
    along = scores.sum(axis=1) @ rows.weights - centre
    hessian = np.diag(along)
    for a, b in combinations(range(size), 2):
        both = either_way(lambda own: naive.log_likelihood(own, rows), steps[a] + steps[b]).sum()
        hessian[a, b] = hessian[b, a] = (both - centre - along[a] - along[b]) / 2
    slopes = np.array([np.subtract(*either_way(figures, step)) / 2 for step in steps]).T
    moves = slopes @ np.linalg.inv(-hessian)
    each = moves @ (scores[:, 0] - scores[:, 1])[:, sample.pattern_of] / 2
    plain = Study(model, frame, Weights(pd.Series(sample.counts), "frequency"))
    for study, variances in (
        (plain, (moves * slopes).sum(axis=1)),
        (sandwich, each**2 @ sample.counts**2),
    ):
        ours = np.concatenate([own()["se"] for own in (study.sizes, study.profiles, study.means)])
        np.testing.assert_allclose(ours, np.sqrt(variances), rtol=3e-4)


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


@pytest.mark.slow
def test_a_wide_tree_in_parts_has_nearly_the_errors_of_the_whole():
    truth = chain(12)
    frame = frame_of(truth, 1500, np.random.default_rng(2))
    model = fitted(truth, frame).model
    sample = Sample(model, frame, Weights())
    whole, parts = (
        np.concatenate([own for y in truth.latents for own in errors.of(y).values()], axis=None)
        for errors in (StandardErrors(model, sample), StandardErrors(model, sample, window=100))
    )
    assert not np.array_equal(parts, whole)
    np.testing.assert_allclose(parts, whole, rtol=0.02)


def test_other_rows_give_no_standard_errors(tree_model, survey):
    other = lt.Analysis(tree_model, survey.head(100))
    with pytest.warns(lt.Notice, match="not the best fit to these rows"):
        assert other.profiles()["se"].isna().all()
    assert not other.own_rows and lt.Analysis(tree_model, survey).own_rows
    assert other.classes()["log_likelihood"][0] > -500  # fitted anew, on the 100 rows


def long_tailed_counts(kind, rng, rows=800):
    high = rng.random(rows) < 0.4
    frame = pd.DataFrame({name: rng.poisson(np.where(high, 5, 1)) for name in "abc"})
    if kind == "logarithmic":  # with a tail too long for any dispersion
        return frame.assign(x=(rng.random(rows) < 0.85) * rng.zipf(2.2, rows).clip(max=40))
    if kind == "wild":  # too far for every state
        return frame.assign(x=np.r_[150, rng.poisson(np.where(high, 3, 1))[1:]])
    frame.loc[0] = 2  # too far for one state, which the rest of its row favours
    counts = rng.negative_binomial(0.5, np.where(high, 0.25, 0.9))
    return frame.assign(x=np.r_[85, counts[1:]])


@pytest.mark.parametrize("seed", [0, 4, 7])
@pytest.mark.parametrize("kind", ["logarithmic", "wild", "far"])
def test_counts_with_long_tails_have_errors(kind, seed, quietly):
    frame = long_tailed_counts(kind, np.random.default_rng(0))
    model = lt.LatentClasses(2, counts="*", n_starts=3, random_state=seed).fit(frame)
    means = lt.Analysis(model, frame).means().query("column == 'a'")
    plain = means["sd"] / np.sqrt(800 * np.array([0.6, 0.4]))
    assert ((0.9 * plain < means["se"]) & (means["se"] < 1.5 * plain)).all()
