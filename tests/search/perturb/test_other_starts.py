"""Other starts, and mergers and splits, by which seeds come to agree."""

import dataclasses

import numpy as np
import pytest

import latentree as lt
from latentree.model.tree import NO_PARENT, Tree
from latentree.search.classes import greedy_class_scan
from latentree.search.east import full_em
from latentree.search.perturb.polish import polish
from latentree.search.perturb.regrowth import regrow
from latentree.search.perturb.splits import halve
from latentree.search.steps import Trajectory
from tests.search.tables import chain, shape, simulated, vary_effort


def test_moves_take_few_starts_to_the_optimum_of_very_many(monkeypatch, quietly):
    rng = np.random.default_rng(2)
    members = rng.choice(2, 500, p=rng.dirichlet([3, 3]))
    shares = rng.beta(0.7, 0.9, (2, 7))
    cells = rng.random((500, 7)) < shares[members]

    def fit(starts, seed=0, n_jobs=1):
        return lt.LatentClasses(4, n_starts=starts, random_state=seed, n_jobs=n_jobs).fit(cells)

    moved = [fit(12, seed) for seed in range(4)]
    assert fit(12, n_jobs=2).log_likelihood_ == moved[0].log_likelihood_
    assert all(1 <= model.n_starts_at_best_ <= 12 for model in moved)
    vary_effort(monkeypatch, class_move_cells=0)
    best = fit(400).log_likelihood_
    assert min(fit(12, seed).log_likelihood_ for seed in range(4)) < best - 0.05
    assert [model.log_likelihood_ for model in moved] == pytest.approx([best] * 4, abs=0.01)


def test_regrowth_keeps_the_groups_and_finds_how_they_are_related():
    truth = chain(10, each=3)
    context = simulated(truth, 2_000)[1]
    centre = dict.fromkeys(truth.latents[1:], truth.root)
    star = full_em([Tree(truth.columns, truth.parent | centre, truth.tables)], context)
    end = regrow(context, Trajectory.start(star, "a star"))
    assert end.steps[1].wording.startswith("regrow") and shape(end.fit.tree) == shape(truth)
    assert regrow(context, end).work == 0  # a chain shows no sign of needing it


def test_latent_classes_are_halved_between_two_groups_of_columns():
    truth = chain(2, states=3)
    context = simulated(truth, 5_000)[1]
    assert shape(halve(greedy_class_scan(context)[0].tree)) == shape(truth)


def test_a_merger_and_a_split_move_a_state_to_where_it_is_needed():
    table = 0.1 + 0.8 * (np.random.default_rng(0).random((10, 6)) < 0.5)
    truth = Tree.star(np.full(6, 1 / 6), np.stack([table, 1 - table], axis=2))
    context = simulated(truth, 3_000)[1]
    # The first state is there twice, and the last two are one.
    mixture = np.eye(6)[[0, 0, 1, 2, 3, 4]]
    mixture[5, 4:] = 0.5
    tables = {n: mixture @ truth.tables[n] for n in range(10)} | {10: truth.tables[10]}
    stuck = full_em([Tree(10, dict.fromkeys(range(10), 10) | {10: NO_PARENT}, tables)], context)
    best = full_em([truth], context).score
    end = polish(context, Trajectory.start(stuck, "stuck"))
    assert stuck.score < best - 10 and end.fit.score > best - 1
    assert end.steps[1].wording.startswith("resplit")
    plain = dataclasses.replace(context.settings, plain_states=6)
    assert (
        polish(dataclasses.replace(context, settings=plain), end._replace(fit=stuck)).fit is stuck
    )
