"""The operators, and the two ways to score them."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2_contingency

from latentree.model.inference.beliefs import Beliefs
from latentree.model.inference.circuit import Stopping
from latentree.model.inference.em import refit
from latentree.model.regularity import absorb_latent, merge_matrix, regularise, state_limit
from latentree.search import moves
from latentree.search.moves import Operator
from latentree.search.scoring import completion
from latentree.search.scoring.completion import DataCompletion
from latentree.search.scoring.patches import patch_for, split_along
from latentree.search.scoring.restricted import RestrictedLikelihood
from latentree.search.settings import Settings
from tests import naive
from tests.naive import GO, random_rows, random_tree
from tests.naive_leaves import LEAVES, Measured, Shape, nominal, random_mixed_tree
from tests.search.tables import chain, simulated

INTRODUCTIONS = Operator.STATE_INTRODUCTION, Operator.NODE_INTRODUCTION
OF_POUCHES = Operator.POUCH_MERGE, Operator.POUCH_SPLIT
NOMINAL, MIXED = ("nominal 0", "nominal 1", "nominal 2"), ("mixed 1", "mixed 2", "pouches 0")


@cache
def fitted_tree(name):
    kind, seed = name.split()
    rng = np.random.default_rng(seed := int(seed))
    if kind == "nominal":
        tree = random_tree(rng, 3, 9, most_states=3 + seed, sharpness=2)
    elif kind == "mixed":
        tree = random_mixed_tree(rng, 1 + seed)
    else:  # the last latent has one state
        leaves = [Measured(size, varying) for size in (1, 2, 3) for varying in (False, True)]
        shape = Shape(
            [*leaves, nominal(2), LEAVES["poisson"], Measured(2, True)], (3, 2, 1), (0, 1)
        )
        tree = shape.tree(rng.uniform(-2, 2, shape.size))
    rows = random_rows(tree, rng, 300)
    return refit(tree, rows, Stopping(20, 0.0), GO), rows


@pytest.fixture(params=NOMINAL)
def fitted(request):
    return fitted_tree(request.param)


def on_every_tree(operators):
    cases = [
        pytest.param(name, operator, id=f"{name}, {operator.name}")
        for operator in operators
        for name in MIXED + NOMINAL * (operator not in OF_POUCHES)
    ]
    return pytest.mark.parametrize(("name", "operator"), cases)


def candidates(tree, operator):
    found = []
    for site in tree.latents:
        found += [*moves.state_introductions(tree, site), *moves.node_introductions(tree, site)]
        found += [*moves.simplifications(tree, site), *moves.pouch_merges(tree, site)]
        found += [m for node in tree.units(site) for m in moves.relocations(tree, site, node)]
    chosen = [move for move in found if move.operator == operator]
    assert chosen
    return [(move, patch_for(tree, move, lambda: np.random.default_rng(0))) for move in chosen]


@on_every_tree(Operator)
def test_proposition_1_restricted_likelihood_is_a_lower_bound(name, operator):
    fit, rows = fitted_tree(name)
    scorer = RestrictedLikelihood(Beliefs(fit.tree, rows), Settings().restricted_em, GO)
    for move, patch in candidates(fit.tree, operator):
        gain, theta = scorer.gain(move, patch)
        candidate = patch.apply(fit.tree, theta)
        restricted = fit.log_likelihood + gain
        assert restricted == pytest.approx(naive.log_likelihood(candidate, rows), abs=1e-6)
        if all(candidate.children[latent] for latent in candidate.latents):
            in_families = refit(candidate, rows, Stopping(0, 0.0), GO).log_likelihood
            assert restricted == pytest.approx(in_families, abs=0.1)
            assert restricted <= refit(candidate, rows, Stopping(30, 0.0), GO).log_likelihood + 1e-6


@on_every_tree(op for op in Operator if op not in INTRODUCTIONS)
def test_proposition_2_data_completion_is_a_lower_bound(name, operator):
    fit, rows = fitted_tree(name)
    scorer = DataCompletion(Beliefs(fit.tree, rows))
    for move, patch in candidates(fit.tree, operator):
        gain, theta = scorer.gain(move)
        candidate = patch.apply(fit.tree, theta)
        own = naive.log_likelihood(candidate, rows)
        assert fit.log_likelihood + gain <= own + 1e-6
        assert own <= refit(candidate, rows, Stopping(30, 0.0), GO).log_likelihood


@on_every_tree(Operator)
def test_moves_add_the_parameters_that_they_claim(name, operator):
    tree = fitted_tree(name)[0].tree
    for move, patch in candidates(tree, operator):
        added = patch.apply(tree, patch.starts[0]).n_parameters - tree.n_parameters
        assert moves.added_parameters(tree, move) == added


def test_completed_counts_equal_the_enumerated_ones(fitted):
    fit, rows = fitted
    scorer = DataCompletion(Beliefs(fit.tree, rows))
    for latent in fit.tree.latents:
        for node in set(fit.tree.parent) - {latent}:
            expected = naive.counts(fit.tree, rows, latent, node)
            assert_allclose(scorer.counts(latent, node), expected, atol=1e-7)


def test_g_squared_equals_scipys_on_the_completed_data(fitted):
    fit, rows = fitted
    scorer = DataCompletion(Beliefs(fit.tree, rows))
    for site, around in fit.tree.neighbours.items():
        for a, b in combinations(around, 2):
            layers = naive.counts(fit.tree, rows, site, a, b) + 1e-30
            expected = sum(chi2_contingency(t, False, "log-likelihood").statistic for t in layers)
            assert scorer.dependence(site)[a, b][0] == pytest.approx(expected, abs=1e-6)


def test_a_relocation_never_enters_its_own_branch(fitted):
    tree = fitted[0].tree
    for move, patch in candidates(tree, Operator.NODE_RELOCATION):
        moved = patch.apply(tree, patch.starts[0])
        assert len(moved.order) == len(tree.order)
        assert move.first in moved.neighbours[move.second]


@pytest.mark.parametrize("seed", range(30))
def test_repair_gives_a_regular_tree_that_is_no_larger(seed):
    rng = np.random.default_rng(seed)
    tree = random_tree(rng, 5, int(rng.integers(5, 9)), most_states=6)
    repaired = regularise(tree)
    assert repaired.n_parameters <= tree.n_parameters
    for latent, around in repaired.neighbours.items():
        sizes = sorted(repaired.states[node] for node in around)
        assert repaired.states[latent] <= np.prod(sizes[:-1])
        if len(around) == 2:
            assert repaired.states[latent] < sizes[0] and max(around) >= tree.columns


def test_removing_a_latent_that_is_no_bottleneck_loses_nothing():
    rng = np.random.default_rng(0)
    tree = random_tree(rng, 2, 3, most_states=2)
    assert tree.neighbours[4] == [1, 3] and state_limit(tree, 4) == 1
    rows = random_rows(tree, rng)
    assert regularise(tree).latents == [3]
    assert_allclose(naive.scores(absorb_latent(tree, 4, 3), rows), naive.scores(tree, rows))


def test_steepest_splits_are_the_leading_eigenvectors_of_the_enumerated_residuals(
    fitted, monkeypatch
):
    monkeypatch.setattr(completion, "POWER_STEPS", 3_000)
    tree, rows = fitted[0].tree, fitted[1]
    scorer = DataCompletion(Beliefs(tree, rows))

    def residuals(site, a, b):
        if a == b:
            return np.zeros((tree.states[site], tree.states[a], tree.states[a]))
        counts = naive.counts(tree, rows, site, a, b) + 1e-30
        margins = counts.sum(2, keepdims=True) * counts.sum(1, keepdims=True)
        return counts - margins / counts.sum((1, 2), keepdims=True)

    for site, around in tree.neighbours.items():
        sizes = rows.total * tree.marginal(site)
        expected = sizes[:, None] * np.hstack([tree.conditional(site, n) for n in around])
        scales = (expected + completion.RARE_COUNT) ** -0.5
        matrices = np.block([[residuals(site, a, b) for b in around] for a in around])
        values, vectors = np.linalg.eigh(matrices * scales[:, :, None] * scales[:, None, :])
        order, ways = scorer.steepest_splits(site, np.random.default_rng(0))
        assert list(order) == list(np.argsort(-sizes * values[:, -1] ** 2))
        wanted = np.sqrt(sizes * values[:, -1])[:, None] * scales * vectors[:, :, -1]
        assert_allclose(np.abs(ways), np.abs(wanted[order]), atol=1e-4)


def test_the_steepest_split_takes_two_merged_states_apart():
    truth = chain(1, states=8, each=6)
    rows = simulated(truth, 4_000)[1].rows
    merged = truth.regroup(truth.root, merge_matrix(8, (5, 6)))
    fit = refit(merged, rows, Stopping(50, 0.01), GO)
    scorer = DataCompletion(Beliefs(fit.tree, rows))
    order, ways = scorer.steepest_splits(truth.root, np.random.default_rng(0))
    start = next(split_along(fit.tree, truth.root, order, ways).trees(fit.tree))
    best = refit(truth, rows, Stopping(50, 0.01), GO).log_likelihood
    assert order[0] == 5
    assert refit(start, rows, Stopping(2, 0.0), GO).log_likelihood > best - 5 > fit.log_likelihood


def test_a_move_that_outlives_another_is_one_that_the_new_tree_allows(fitted):
    tree, outlived = fitted[0].tree, []
    every = [Operator(number) for number in range(Operator.POUCH_MERGE)]
    before = [own for operator in every for own in candidates(tree, operator)]
    for _, patch in before[::3]:
        after = regularise(patch.apply(tree, patch.starts[0]))
        for move, _ in before:
            outlived.append(moves.is_still_legal(after, tree, move))
            if outlived[-1]:
                again = patch_for(after, move, lambda: np.random.default_rng(0))
                changed = again.apply(after, again.starts[0])
                assert sorted(changed.order) == sorted(changed.parent)
                added = changed.n_parameters - after.n_parameters
                assert added == moves.added_parameters(after, move)
    assert any(outlived) and not all(outlived)
