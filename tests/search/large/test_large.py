"""The courses for wide and long tables, on tables small enough to check."""

import numpy as np
import pytest

import latentree as lt
from latentree.model import pairs
from latentree.model.inference.em import FINAL, refit
from latentree.model.model import ancestral_sample
from latentree.model.rows import Rows
from latentree.model.tree import NO_PARENT, Tree
from latentree.runtime.threads import Workers
from latentree.search import discover
from latentree.search.classes import independent
from latentree.search.context import Context
from latentree.search.east import settle
from latentree.search.large import sharded
from latentree.search.large.distant import relocated
from latentree.search.large.islands import bridged_islands
from latentree.search.large.regions import refined
from latentree.search.perturb.bridges import Bridges
from latentree.search.perturb.iterated_search import shaken
from latentree.search.perturb.perturbations import _fused
from latentree.search.perturb.splits import cleavings
from latentree.search.scoring.completion import information
from latentree.search.settings import LEVELS
from latentree.search.steps import started
from tests import naive


def chain(latents, states=2, each=4):
    """Latents in a row, each with its own columns."""
    columns = latents * each

    def copy(strength):
        return strength * np.eye(states) + (1 - strength) / states

    parent = {column: columns + column // each for column in range(columns)}
    parent |= {columns + n: columns + n - 1 if n else NO_PARENT for n in range(latents)}
    tables = {node: copy(0.75 if node < columns else 0.5) for node in parent}
    return Tree(columns, parent, tables | {columns: np.full((1, states), 1 / states)})


def simulated(tree, size):
    cells = ancestral_sample(tree, size, np.random.default_rng(0)).T
    states = tuple(tree.states[column] for column in range(tree.columns))
    return cells, Context(Rows.from_codes(cells, np.ones(size), states), 0, Workers())


def shape(tree):
    return naive.splits(tree.parent, range(tree.columns))


def shape_of(model):
    number = {name: place for place, name in enumerate(model.columns_)}
    parents = {number.get(node, node): above for node, above in model.parents_.items()}
    return naive.splits(parents, range(len(number)))


def test_all_pairs_at_once_match_one_pair_at_a_time():
    rng = np.random.default_rng(0)
    rows = naive.random_rows(naive.random_tree(rng), rng)
    every = range(len(rows.states))
    found = pairs.dependences(pairs.two_way(rows, every, every), rows.states, rows.states)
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
    start = settle([_fused(_fused(truth, 41, 42), 47, 48)], context)
    assert shape(start.tree) != shape(truth)
    end = refined(context, "rl", started(start, "fused"), False, set()).fit
    assert shape(end.tree) == shape(truth)
    assert end.score == pytest.approx(settle([truth], context).score, abs=0.5)


def test_columns_come_back_from_the_far_end_together():
    truth = chain(8)
    context = simulated(truth, 2_000)[1]
    strayed = Tree(32, truth.parent | {0: 39, 20: 33}, truth.tables)
    end = relocated(context, "rl", started(settle([strayed], context), "strayed"))
    assert shape(end.fit.tree) == shape(truth) and len(end.steps) == 2


def test_a_latent_that_stands_for_two_is_cleft():
    truth = chain(2, states=3)
    context = simulated(truth, 5_000)[1]
    start = settle([_fused(truth, 8, 9, extra=6)], context)
    assert start.tree.states[8] == 9 and not cleavings(chain(1, states=4, each=8))
    end = shaken(context, "rl", started(start, "fused"), 0, 1)
    assert end.steps[1].wording.startswith("cleave") and shape(end.fit.tree) == shape(truth)


def test_misfit_is_what_a_direct_link_would_gain():
    truth = chain(2)
    context = simulated(truth, 2_000)[1]
    rows, bridges = context.rows, Bridges(context.rows, context.workers.stop)
    assert bridges.misfit(settle([truth], context).tree, np.inf) == 0
    apart = independent(rows)
    best = max(information(naive.counts(apart, rows, a, b)) for a in range(8) for b in range(a))
    assert bridges.misfit(apart, np.inf) == pytest.approx(best / rows.bic_penalty - 1)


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
        ({"WIDE": 10, "WHOLE_COLUMNS": 10}, "bridged islands"),
        ({"LONG": 1_000, "FIRST_SAMPLE": 200}, "4,000"),
    ],
)
def test_each_course_finds_the_true_tree_at_any_thread_count(monkeypatch, limits, step):
    for name, value in limits.items():
        monkeypatch.setattr(discover, name, value)
    monkeypatch.setattr("latentree.model.rows.SHARD_CELLS", 7_500)
    truth = chain(6)
    cells = simulated(truth, 4_000)[0]
    one, three = (lt.LatentTree(n_jobs=threads).fit(cells) for threads in (1, 3))
    assert step in list(one.steps_.detail) and shape_of(one) == shape(truth)
    assert one.bic_ == three.bic_ < one.classes_bic_ and "brief" in one.summary()
    assert one.score_samples(cells).sum() == pytest.approx(one.log_likelihood_)


def test_more_effort_escapes_a_local_optimum(shared, quietly, monkeypatch):
    monkeypatch.setitem(LEVELS, "thorough", LEVELS["normal"]._replace(restarts=2))
    votes = lt.read_table(shared / "data/surveys/house_votes84.csv").iloc[:, :13]
    efforts = "quick", "normal", "thorough"
    quick, normal, thorough = (lt.LatentTree(effort=effort).fit(votes) for effort in efforts)
    assert thorough.bic_ - 0.3 <= normal.bic_ <= quick.bic_ + 0.3 and thorough.bic_ < quick.bic_ - 1
    assert "shake" not in list(quick.steps_.action)
    with pytest.raises(lt.InputError, match="effort must be one of"):
        lt.LatentTree(effort="hard").fit(votes)
