"""The paper's claims, on classes small enough to enumerate."""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from ranking import BETA, Ranking

import latentree as lt
from latentree.steering.posterior import LOSSES, disagreement, distance, log_weight_by_mistakes
from latentree.steering.selection import Pool, Settings, select_by_halving, select_by_rejection

rngs = st.integers(0, 10_000).map(np.random.default_rng)
SMALL_BATCHES = Settings(rejection_atoms=10)
FEW_BATCHES = Settings(rejection_atoms=10, rejection_batches=5)


def posterior(log_prior, votes, answers, loss, beta):
    """Equations (1) and (2) of the paper, for members that can be listed."""
    losses = LOSSES[loss](votes, np.asarray(answers)).sum(axis=1)
    if loss == "zero_one":
        logs = log_prior + log_weight_by_mistakes(votes.shape[1], beta)[losses.astype(int)]
    else:
        logs = log_prior - beta * losses
    return np.exp(logs - np.logaddexp.reduce(logs))


class Listed(lt.Structure):
    """Members given as a table of predictions, [member, item], with their exact posterior."""

    arity = 1

    def __init__(self, table, loss="zero_one", beta=1.0, prior=None):
        self.table, self.loss, self.beta = np.asarray(table), loss, beta
        self.n_items = self.table.shape[1]
        self.log_prior = np.zeros(len(table)) if prior is None else np.log(prior)
        if loss != "zero_one":
            self.diameter = float(np.ptp(self.table, axis=0).max() ** 2)

    def update(self, committee, answers, new, rng):
        votes = self.table[:, [atom[0] for atom, _ in answers]]
        told = [answer for _, answer in answers]
        return {"weights": posterior(self.log_prior, votes, told, self.loss, self.beta)}

    def votes(self, committee, atoms, rng):
        members = rng.choice(len(self.table), 500, p=committee["weights"])
        return self.table[:, [atom[0] for atom in atoms]][members]

    def result(self, committee, answers):
        raise NotImplementedError

    def choose(self, rule, committee, rng, size=1, settings=None):
        pool = Pool(self, committee, [], size, lambda items: True, rng, settings or Settings())
        return rule(pool)

    def spread(self, weights):
        """u(a) under 0-1 loss, and var(a) under the others, straight from their definitions."""
        a, b = self.table[:, None], self.table[None, :]
        apart = a != b if self.loss == "zero_one" else (a - b) ** 2 / 2
        return np.einsum("g,h,gha->a", weights, weights, apart)


@given(rngs, st.sampled_from(["zero_one", "squared", "logistic"]), st.floats(0.1, 3))
@pytest.mark.slow
def test_the_posterior_is_equations_1_and_2_applied_in_turn(rng, loss, beta):
    table = rng.choice([-1, 1], (8, 5)) if loss == "zero_one" else rng.uniform(-2, 2, (8, 5))
    weights = prior = rng.dirichlet(np.ones(8))
    told = rng.choice([-1, 1], 5)
    for z, y in zip(table.T, told, strict=True):
        own = {"zero_one": z != y, "squared": (y - z) ** 2, "logistic": np.log(1 + np.exp(-y * z))}
        weights = weights * np.exp(-beta * own[loss])
        weights /= weights.sum()
    assert_allclose(posterior(np.log(prior), table, told, loss, beta), weights, atol=1e-12)


def test_without_beta_a_mistake_costs_less_once_the_person_has_made_some():
    def odds(mistakes):
        votes = np.arange(40) >= np.array([[mistakes], [mistakes + 1]])
        first, second = posterior(np.zeros(2), votes, [True] * 40, "zero_one", None)
        return first / second

    assert odds(0) > 3 * odds(8) > 3


@pytest.mark.slow
def test_a_sampler_matches_the_enumerated_posterior():
    structure, rng = Ranking(4), np.random.default_rng(0)
    answers = [((0, 1), True), ((1, 2), True), ((0, 2), False), ((2, 3), True)]
    orders = np.array(list(permutations(range(4))))
    votes = np.array([orders[:, i] < orders[:, j] for (i, j), _ in answers]).T
    exact = posterior(np.zeros(24), votes, [told for _, told in answers], "zero_one", BETA)
    committee, seen = structure.update(None, [], 0, rng), Counter()
    for _ in range(30):
        committee = structure.update(committee, answers, 4, rng)
        seen.update(map(tuple, committee["scores"].argsort().argsort()))
    assert_allclose([seen[tuple(order)] / seen.total() for order in orders], exact, atol=0.02)


@given(rngs, st.sampled_from([(), (2,)]), st.sampled_from([None, 9.0]))
def test_disagreement_is_the_mean_distance_over_all_pairs(rng, shape, diameter):
    votes = rng.integers(0, 3, (6, 4, *shape))
    first, second = np.array(list(product(range(6), repeat=2))).T
    assert_allclose(
        disagreement(votes, diameter), distance(votes[first], votes[second], diameter).mean(0)
    )
    assert_allclose(disagreement(votes > 0, None), disagreement((votes > 0).astype(int), None))


@pytest.mark.parametrize(("loss", "size"), [("zero_one", 1), ("zero_one", 2), ("squared", 1)])
@pytest.mark.slow
def test_algorithm_1_asks_in_proportion_to_uncertainty_or_variance(loss, size):
    rng = np.random.default_rng(0)
    table = [[0, 0, 0, 2], [0, 0, 1, 0], [0, 0, 2, 0], [0, 1, 0, 0]]
    structure = Listed(table, loss, prior=[0.4, 0.3, 0.2, 0.1])
    committee = structure.update(None, [], 0, rng)
    seen = Counter(
        structure.choose(select_by_rejection, committee, rng, size, SMALL_BATCHES)
        for _ in range(2500)
    )
    spread, questions = structure.spread(committee["weights"]), list(combinations(range(4), size))
    expected = np.array([spread[list(items)].mean() for items in questions])
    assert_allclose(
        [seen[items] / 2500 for items in questions], expected / expected.sum(), atol=0.03
    )
    assert seen[0,] == 0


@pytest.mark.parametrize("rule", [select_by_rejection, select_by_halving])
@pytest.mark.slow
def test_a_committee_that_agrees_on_everything_still_yields_a_question(rule):
    structure, rng = Listed([[1, 0, 1]] * 2), np.random.default_rng(0)
    assert structure.choose(rule, structure.update(None, [], 0, rng), rng) in [(0,), (1,), (2,)]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_algorithm_2_is_within_a_constant_factor_of_the_best(seed):
    rng = np.random.default_rng(seed)
    rates = np.r_[np.full(27, 0.002), 0.01, 0.02, [0.05, 0.15, 0.5][seed % 3]]
    structure = Listed(rng.random((400, 30)) < rates)
    committee = structure.update(None, [], 0, rng)
    spread = structure.spread(committee["weights"])
    assert spread[structure.choose(select_by_halving, committee, rng)] >= spread.max() / 3


@given(rngs)
def test_lemma_1_any_answer_counts_against_half_the_uncertainty(rng):
    votes = rng.choice(3, (20, 6), p=rng.dirichlet(np.ones(3)))
    for answer in range(3):
        assert np.all((votes != answer).mean(axis=0) >= disagreement(votes, None) / 2 - 1e-12)


def target_masses(structure, respond, rounds):
    """The posterior mass of member 0 as the person answers, over several runs."""
    masses = []
    for seed in range(4):
        rng, answers, own = np.random.default_rng(seed), [], []
        for _ in range(rounds):
            committee = structure.update(None, answers, 1, rng)
            own.append(committee["weights"][0])
            atom = structure.choose(select_by_rejection, committee, rng, 1, FEW_BATCHES)
            answers.append((atom, respond(structure.table[0, atom[0]], rng)))
        masses.append(own)
    return np.array(masses)


@pytest.mark.slow
def test_theorem_6_the_target_wins_under_bounded_noise():
    margin = 0.6  # right with probability 0.8
    structure = Listed(list(product([0, 1], repeat=4)), beta=margin / 2)
    masses = target_masses(structure, lambda z, rng: z ^ (rng.random() < 0.2), 250)
    assert masses[:, 0].max() < 0.07 and masses[:, -1].min() > 0.99


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.slow
def test_theorem_7_the_target_wins_under_a_general_loss(loss):
    # Assumption 4: the target predicts E[y] under squared loss, and the log-odds under logistic.
    chance, level = {
        "squared": (lambda z: (1 + z) / 2, 0.6),
        "logistic": (lambda z: 1 / (1 + np.exp(-z)), 1.4),
    }[loss]
    structure = Listed(list(product([level, 0, -level], repeat=2)), loss, beta=0.5)
    masses = target_masses(structure, lambda z, rng: 1 if rng.random() < chance(z) else -1, 400)
    assert masses[:, 0].max() < 0.12 and masses[:, -1].min() > 0.99
