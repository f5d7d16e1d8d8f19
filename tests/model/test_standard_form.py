import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.em import FINAL, refit
from latentree.model.standard_form import smooth_tables, standard_form
from latentree.model.tree import NO_PARENT
from tests import naive
from tests.naive import GO, random_rows, random_tree

rngs = st.integers(0, 10_000).map(np.random.default_rng)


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
@pytest.mark.slow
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
