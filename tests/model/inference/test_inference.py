import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.circuit import Stopping
from latentree.model.inference.em import FINAL, refit
from latentree.model.model import ancestral_sample
from latentree.model.rows import Rows
from latentree.model.standard_form import smooth_tables, standard_form
from latentree.model.tree import NO_PARENT, Tree
from tests import naive
from tests.naive import GO, random_rows, random_tree

rngs = st.integers(0, 10_000).map(np.random.default_rng)


def check_inference(tree, rows):
    beliefs = Beliefs(tree, rows)
    assert_allclose(beliefs.scores, naive.scores(tree, rows), rtol=1e-11, atol=1e-11)
    for latent in tree.latents:
        found = beliefs.posterior(latent)
        assert_allclose(
            found[:, : tree.states[latent]], naive.posterior(tree, rows, latent), atol=1e-9
        )
        assert not found[:, tree.states[latent] :].any()


def check_em_step(tree, rows):
    fit, expected = refit(tree, rows, Stopping(1, 0.0), GO), naive.em_step(tree, rows)
    for node in tree.parent:
        assert_allclose(fit.tree.tables[node], expected.tables[node], atol=1e-5)
    assert fit.log_likelihood == pytest.approx(naive.log_likelihood(fit.tree, rows), rel=1e-11)


@given(rngs, st.integers(1, 4), st.integers(4, 12), st.sampled_from([1, 7, 300]))
def test_likelihoods_and_posteriors_equal_the_enumerated_joint(rng, latents, columns, count):
    tree = random_tree(rng, latents, columns, most_states=4)
    check_inference(tree, random_rows(tree, rng, count))


@given(rngs, st.integers(1, 2), st.integers(2, 12))
def test_latents_wider_than_a_register(rng, latents, columns):
    tree = random_tree(rng, latents, columns, most_states=14)
    rows = random_rows(tree, rng, 500)
    check_inference(tree, rows)
    check_em_step(tree, rows)


@given(rngs, st.integers(1, 3), st.integers(3, 16))
def test_the_first_step_is_a_plain_em_step(rng, latents, columns):
    tree = random_tree(rng, latents, columns, most_states=3)
    check_em_step(tree, random_rows(tree, rng, 2000))


@pytest.mark.parametrize("latents", [1, 3])
def test_rows_far_below_the_smallest_double(latents):
    rng = np.random.default_rng(1)
    tree = random_tree(rng, latents, 1500, most_states=3, sharpness=5)
    states = tuple(tree.states[column] for column in range(1500))
    rows = Rows.from_codes(rng.integers(0, 2, (20, 1500), np.uint8), np.ones(20), states)
    assert naive.scores(tree, rows).max() < -1000
    check_inference(tree, rows)
    fit = refit(tree, rows, Stopping(3, 0.0), GO)
    assert fit.log_likelihood == pytest.approx(naive.log_likelihood(fit.tree, rows), rel=1e-9)


def test_evidence_that_is_overwhelming_one_way_and_then_the_other():
    sure = np.array([[1 - 1e-9, 1e-9], [1e-9, 1 - 1e-9]])
    tree = Tree.star(np.array([0.5, 0.5]), [sure] * 201)
    rows = Rows(np.repeat([0, 1], [100, 101]).astype(np.uint8)[:, None], np.ones(1), (2,) * 201)
    check_inference(tree, rows)
    assert Beliefs(tree, rows).posterior(201)[0, 1] > 0.999


@given(rngs)
def test_em_never_lowers_the_likelihood(rng):
    tree = random_tree(rng)
    rows = random_rows(tree, rng, 100)
    trace = [refit(tree, rows, Stopping(steps, 0.0), GO).log_likelihood for steps in range(40)]
    assert np.all(np.diff(trace) >= 0)
    assert trace[-1] > trace[0]


def test_em_ends_at_a_fixed_point_and_a_cap_is_not_convergence():
    rng = np.random.default_rng(3)
    tree = random_tree(rng, most_states=3, sharpness=3)
    rows = random_rows(tree, rng, 1000)
    fit = refit(tree, rows, FINAL, GO)
    assert fit.converged
    assert naive.log_likelihood(naive.em_step(fit.tree, rows), rows) < fit.log_likelihood + 1e-5
    assert not refit(tree, rows, Stopping(5, 1e-7), GO).converged


def test_acceleration_beats_plain_em_with_five_times_the_steps():
    rng = np.random.default_rng(5)
    plain = tree = random_tree(rng, 2, 6, most_states=3)
    rows = random_rows(tree, rng, 2000)
    for _ in range(200):
        plain = naive.em_step(plain, rows)
    assert refit(tree, rows, Stopping(40, 0.0), GO).log_likelihood > naive.log_likelihood(
        plain, rows
    )


@given(rngs)
def test_rerooting_changes_nothing(rng):
    tree = random_tree(rng, 4, 8, most_states=3)
    rows = random_rows(tree, rng, 50)
    beliefs, standard = Beliefs(tree, rows), standard_form(tree)
    for root in tree.latents:
        turned = tree.reroot(root)
        other = Beliefs(turned, rows)
        assert turned.root == root and turned.n_parameters == tree.n_parameters
        assert_allclose(other.scores, beliefs.scores, atol=1e-10)
        for latent in tree.latents:
            assert_allclose(other.posterior(latent), beliefs.posterior(latent), atol=1e-10)
        assert standard_form(turned).parent == standard.parent


@given(rngs)
def test_the_standard_form_is_the_same_distribution_in_one_order(rng):
    tree = shuffled = random_tree(rng, 3, 7, most_states=4)
    for latent in tree.latents:
        shuffled = shuffled.regroup(latent, rng.permutation(np.eye(tree.states[latent])))
    first, second = standard_form(tree), standard_form(shuffled)
    rows = random_rows(tree, rng, 50)
    assert_allclose(naive.scores(first, rows), naive.scores(tree, rows), atol=1e-10)
    for node in first.parent:
        assert_allclose(first.tables[node], second.tables[node], atol=1e-10)
    assert all(np.all(np.diff(first.marginal(latent)) <= 1e-5) for latent in first.latents)


@given(rngs)
def test_the_standard_form_hangs_independent_parts_from_the_one_state_latent(rng):
    tree = random_tree(rng, 5, 10, most_states=3)
    hub = int(rng.choice(tree.latents))
    tree = tree.regroup(hub, np.ones((tree.states[hub], 1)))
    standard, rows = standard_form(tree), random_rows(tree, rng, 50)
    assert standard.states[standard.root] == 1 and standard.parent[14] == NO_PARENT
    assert_allclose(naive.scores(standard, rows), naive.scores(tree, rows), atol=1e-10)


def test_smoothing_keeps_to_its_budget():
    rng = np.random.default_rng(2)
    tree = random_tree(rng, sharpness=4)
    rows = random_rows(tree, rng, 80)
    fit = refit(tree, rows, FINAL, GO)
    smooth = smooth_tables(fit.tree, rows, 0.05)
    assert min(table.min() for table in fit.tree.tables.values()) < 1e-9
    assert min(table.min() for table in smooth.tables.values()) > 1e-6
    assert 0 < fit.log_likelihood - naive.log_likelihood(smooth, rows) <= 0.051


def test_samples_follow_the_joint():
    rng = np.random.default_rng(0)
    tree = random_tree(rng, 2, 4, most_states=3)
    states = tuple(tree.states[column] for column in range(4))
    rows = Rows.from_codes(ancestral_sample(tree, 200_000, rng).T, np.ones(200_000), states)
    assert_allclose(rows.weights / 200_000, np.exp(naive.scores(tree, rows)), atol=0.003)
