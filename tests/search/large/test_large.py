"""The courses for wide and long tables, on tables small enough to check."""

import numpy as np
import pytest

import latentree as lt
from latentree.model import pairs
from latentree.model.inference.em import FINAL, refit
from latentree.model.regularity import reduce_states
from latentree.model.tree import Tree
from latentree.search.east import full_em
from latentree.search.large import regions, sharded
from latentree.search.large.distant import relocate_distant
from latentree.search.large.islands import bridged_islands
from latentree.search.large.sweeps import Ledger, refine_regions
from latentree.search.perturb.perturbations import merge_latents
from latentree.search.scoring.completion import information
from latentree.search.steps import Trajectory
from tests import naive
from tests.scores import fitted_scores
from tests.search.tables import chain, shape, simulated, vary_effort


def shape_of(model):
    number = {name: place for place, name in enumerate(model.columns_)}
    parents = {number.get(node, node): above for node, above in model.parents_.items()}
    return naive.splits(parents, range(len(number)))


@pytest.mark.parametrize("share", [0, 1], ids=["dense", "sparse"])
def test_all_pairs_at_once_match_one_pair_at_a_time(monkeypatch, share):
    rng = np.random.default_rng(0)
    rows = naive.random_rows(naive.random_tree(rng), rng)
    monkeypatch.setattr(pairs, "SPARSE_SHARE", share)
    band = pairs.of_columns(rows, range(len(rows.states)))
    found = pairs.information(band, band, rows.weights)
    for a, b in np.ndindex(found.shape):
        counts = np.zeros((rows.states[a] + 1, rows.states[b] + 1))
        np.add.at(counts, (rows.codes[a], rows.codes[b]), rows.weights)
        chance = (rows.states[a] - 1) * (rows.states[b] - 1) / 2
        assert found[a, b] == pytest.approx(information(counts[:-1, :-1]) - chance, abs=1e-8)


def test_islands_alone_find_a_chain():
    truth = chain(8)
    assert shape(bridged_islands(simulated(truth, 2_000)[1]).tree) == shape(truth)


def test_regions_undo_fused_latents_in_a_tree_larger_than_one_region():
    truth = chain(10)
    context = simulated(truth, 2_000)[1]
    start = full_em([merge_latents(merge_latents(truth, 41, 42), 47, 48)], context)
    assert shape(start.tree) != shape(truth)
    end = refine_regions(context, Trajectory.start(start, "fused"), False, Ledger()).fit
    assert shape(end.tree) == shape(truth)
    assert end.score == pytest.approx(full_em([truth], context).score, abs=0.5)


def test_columns_come_back_from_the_far_end_together():
    truth = chain(8)
    context = simulated(truth, 2_000)[1]
    strayed = Tree(32, truth.parent | {0: 39, 20: 33}, truth.tables)
    end = relocate_distant(context, Trajectory.start(full_em([strayed], context), "strayed"))
    assert shape(end.fit.tree) == shape(truth) and len(end.steps) == 2


def test_em_over_shards_ends_where_em_over_all_rows_does(monkeypatch):
    monkeypatch.setattr("latentree.model.rows.SHARD_CELLS", 3_000)
    truth = chain(4)
    context = simulated(truth, 2_000)[1]
    assert len(context.rows.shards) > 4
    whole = refit(truth, context.rows, FINAL, context.workers.stop)
    parts = sharded.fit_tables(truth, context, FINAL)
    assert parts.converged and parts.score == pytest.approx(whole.score, abs=1e-4)
    assert parts.log_likelihood == pytest.approx(naive.log_likelihood(parts.tree, context.rows))


@pytest.mark.parametrize(
    ("limits", "step"),
    [
        ({"wide_columns": 10, "whole_columns": 10}, "bridged islands"),
        ({"long_rows": 1_000, "first_sample": 200}, "4,000"),
    ],
)
@pytest.mark.slow
def test_each_course_finds_the_true_tree_at_any_thread_count(monkeypatch, limits, step):
    vary_effort(monkeypatch, **limits)
    monkeypatch.setattr("latentree.model.rows.SHARD_CELLS", 7_500)
    truth = chain(6)
    cells = simulated(truth, 4_000)[0]
    one, three = (lt.LatentTree(n_jobs=threads).fit(cells) for threads in (1, 3))
    assert step in list(one.steps_.detail) and shape_of(one) == shape(truth)
    assert one.bic_ == three.bic_ < one.classes_bic_ and "brief" in one.summary()
    assert fitted_scores(one, cells).sum() == pytest.approx(one.log_likelihood_)


def test_overlapping_regions_hold_every_edge_of_a_hub_and_others_share_no_latent():
    twigs = chain(12)
    hub = Tree(48, twigs.parent | dict.fromkeys(range(49, 60), 48), twigs.tables)
    context, edges = simulated(hub, 100)[1], list(regions.signatures(hub, hub.latents))
    apart, overlapping = (
        regions.choose(hub, context, edges, overlap, np.random.default_rng(0))
        for overlap in (False, True)
    )
    held = {edge for own in overlapping for edge in regions.signatures(hub, own.latents)}
    assert held == set(edges)
    assert sorted(latent for own in apart for latent in own.latents) == hub.latents


def test_of_overlapping_regions_that_gain_each_has_its_turn():
    twigs = chain(10, states=3)
    truth = Tree(40, twigs.parent | dict.fromkeys(range(41, 50), 40), twigs.tables)
    context, start = simulated(truth, 3_000)[1], truth
    for latent in range(41, 50):
        start = reduce_states(start, latent, 2)
    start = Trajectory.start(full_em([start], context), "too few states")
    end = refine_regions(context, start, False, Ledger(is_calm=True)).fit
    assert shape(end.tree) == shape(truth)
    assert end.score == pytest.approx(full_em([truth], context).score, abs=0.5)
