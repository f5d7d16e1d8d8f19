import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.circuit import (
    Circuit,
    Stopping,
    flatten,
    links_of,
    theta_of,
    unflatten,
)
from latentree.model.inference.em import FINAL, optimise, refit
from latentree.model.inference.kernels import blocks
from latentree.model.rows import Rows
from latentree.model.tree import Tree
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
@pytest.mark.slow
def test_latents_wider_than_a_register(rng, latents, columns):
    tree = random_tree(rng, latents, columns, most_states=14)
    rows = random_rows(tree, rng, 500)
    check_inference(tree, rows)
    check_em_step(tree, rows)


@given(rngs, st.integers(1, 3), st.integers(3, 16))
@pytest.mark.slow
def test_the_first_step_is_a_plain_em_step(rng, latents, columns):
    tree = random_tree(rng, latents, columns, most_states=3)
    check_em_step(tree, random_rows(tree, rng, 2000))


@pytest.mark.parametrize("latents", [1, 3])
@pytest.mark.slow
def test_rows_far_below_the_smallest_double(latents):
    rng = np.random.default_rng(1)
    tree = random_tree(rng, latents, 1500, most_states=3, sharpness=5)
    states = tuple(tree.states[column] for column in range(1500))
    rows = Rows.from_codes(rng.integers(0, 2, (20, 1500), np.uint8), np.ones(20), states)
    assert naive.scores(tree, rows).max() < -1000
    check_inference(tree, rows)
    fit = refit(tree, rows, Stopping(3, 0.0), GO)
    assert fit.log_likelihood == pytest.approx(naive.log_likelihood(fit.tree, rows), rel=1e-9)


@pytest.mark.parametrize("columns", [30, 700])  # the latter's likelihoods need rescaling
def test_counts_add_up_over_batches_of_equal_and_of_unequal_weights(columns):
    rng = np.random.default_rng(2)
    tree = random_tree(rng, 4, columns, most_states=6)
    states = tuple(tree.states[column] for column in range(columns))
    weights = np.concatenate([np.full(200, 2.5), rng.uniform(0.5, 3, 103)])
    rows = Rows(rng.integers(0, 2, (columns, len(weights)), np.uint8), weights, states)
    links, theta = links_of(tree), flatten(tree.tables[node] for node in tree.order)
    log_likelihood, counts = Circuit(links, rows).e_step(theta)
    assert log_likelihood == pytest.approx(naive.log_likelihood(tree, rows), rel=1e-11)
    parts = [Circuit(links, rows[first : first + 7]).e_step(theta) for first in range(0, 303, 7)]
    assert_allclose(counts, sum(own for _, own in parts), rtol=1e-9, atol=1e-12)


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


@pytest.mark.slow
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
def test_the_compiled_loop_and_an_outside_e_step_take_the_same_steps(rng):
    tree = random_tree(rng)
    rows = random_rows(tree, rng, 100)
    circuit, stopping = Circuit(links_of(tree), rows), Stopping(12, 1e-3)
    inside = circuit.maximise(flatten(tree.tables[node] for node in tree.order), stopping, GO)
    outside = optimise(tree, rows, circuit.e_step, stopping, GO)
    assert (outside.steps, outside.converged) == (inside.steps, inside.converged)
    assert_allclose(outside.theta, inside.theta, atol=1e-9)


def test_a_failed_unit_step_gives_way_to_an_m_step():
    tree = Tree.star(np.ones(1), [np.array([[0.5, 0.5]])])
    rows = random_rows(tree, np.random.default_rng(0))
    values, seen = iter([-10.0, -11.0, -9.0]), []

    def e_step(theta):
        seen.append(theta)
        return next(values), np.array([4.0, 3.0, 1.0] if len(seen) == 1 else [4.0, 1.0, 3.0])

    best = optimise(tree, rows, e_step, Stopping(2, 0.0), GO)
    assert_allclose(seen[2], [1, 0.75, 0.25])
    assert (best.log_likelihood, best.converged) == (-9.0, False)
    values = iter([-10.0, -11.0, -11.0])
    best = optimise(tree, rows, e_step, Stopping(50, 0.0), GO)
    assert (best.log_likelihood, best.converged) == (-10.0, True)
    assert_allclose(best.theta, [1, 0.5, 0.5])


@pytest.mark.slow
def test_the_gradient_of_the_blocks_is_that_of_the_likelihood():
    expand = numba.njit(lambda layout, point: blocks.expand(layout, point))
    pull_back = numba.njit(lambda layout, point: blocks.pull_back(layout, point))
    rng = np.random.default_rng(4)
    tree = random_tree(rng, 2, 4, most_states=3)
    rows, links = random_rows(tree, rng, 60), links_of(tree)
    circuit = Circuit(links, rows)
    layout, size = circuit.arrays[3], sum(table.size for table in tree.tables.values())
    point = rng.uniform(0.2, 2, (blocks.USED, size))

    def log_likelihood(x):
        point[blocks.X] = x
        expand(layout, point)
        tables = unflatten(point[blocks.THETA].copy(), links)
        return naive.log_likelihood(Tree(tree.columns, tree.parent, tables), rows)

    x = point[blocks.X].copy()
    expected = approx_fprime(x, log_likelihood, 1e-7)
    log_likelihood(x)
    point[blocks.COUNTS] = circuit.e_step(point[blocks.THETA])[1]
    pull_back(layout, point)
    assert_allclose(point[blocks.GRADIENT], expected, atol=1e-4)


def test_haste_ends_em_sooner_and_on_the_same_side_of_its_goal():
    rng = np.random.default_rng(0)
    tree = random_tree(rng)
    circuit = Circuit(links_of(tree), random_rows(tree, rng, 500))
    start, thorough = theta_of(tree, links_of(tree)), Stopping(500, 1e-6)
    best, hasty = circuit.maximise(start, thorough, GO), thorough._replace(haste=0.1)
    assert circuit.maximise(start, hasty, GO).steps == best.steps  # it has no goal
    for goal in (best.log_likelihood - 20, best.log_likelihood + 20):
        end = circuit.maximise(start, hasty, GO, goal)
        assert end.steps < circuit.maximise(start, thorough, GO, goal).steps and not end.converged
        assert (end.log_likelihood > goal) == (best.log_likelihood > goal)
