"""Escapes from local optima."""

import numpy as np
import pytest

import latentree as lt
from latentree.model.tree import Tree
from latentree.search.classes import independent
from latentree.search.east import full_em
from latentree.search.perturb.bridges import Bridges
from latentree.search.perturb.iterated_search import iterated_search
from latentree.search.perturb.splits import cleavings
from latentree.search.scoring.completion import information
from latentree.search.settings import LEVELS, Settings
from latentree.search.steps import Trajectory
from tests import naive
from tests.search.tables import chain, shape, simulated


def test_a_latent_that_stands_for_two_is_cleft():
    truth = chain(2, states=3)
    context = simulated(truth, 5_000)[1]
    tables = {n: np.repeat(truth.tables[n], 3, 0) for n in range(4)}
    tables |= {n: np.tile(truth.tables[n], (3, 1)) for n in range(4, 8)}
    joint = Tree.star((truth.tables[8].T * truth.tables[9]).ravel(), tables.values())
    start = full_em([joint], context)
    assert start.tree.states[8] == 9
    assert not cleavings(chain(1, states=4, each=8), context.settings.cleave_ratio)
    end = iterated_search(context, Trajectory.start(start, "fused"), 0, 1)
    assert end.steps[1].wording.startswith("cleave") and shape(end.fit.tree) == shape(truth)


@pytest.mark.slow
@pytest.mark.usefixtures("quietly")
def test_a_bridge_finds_a_link_that_plain_east_misses(shared):
    frame = lt.read_table(shared / "data/trees/alarm.csv")
    steps = lt.LatentTree().fit(frame).steps_
    first = list(steps.detail.str.startswith("bridge at")).index(True)
    assert steps.action[first] == "shake" and steps.bic.iloc[-1] < steps.bic[first - 1]


def test_misfit_is_what_a_direct_link_would_gain():
    truth = chain(2)
    context = simulated(truth, 2_000)[1]
    rows, bridges = context.rows, Bridges(context)
    assert bridges.misfit(full_em([truth], context).tree, np.inf) == 0
    apart = independent(rows)
    best = max(information(naive.counts(apart, rows, a, b)) for a in range(8) for b in range(a))
    assert bridges.misfit(apart, np.inf) == pytest.approx(best / rows.bic_penalty - 1)


@pytest.mark.slow
def test_more_effort_escapes_a_local_optimum(shared, quietly, monkeypatch):
    monkeypatch.setitem(LEVELS, "thorough", Settings(restarts=2))
    votes = lt.read_table(shared / "data/surveys/house_votes84.csv").iloc[:, :13]
    efforts = "quick", "normal", "thorough"
    quick, normal, thorough = (lt.LatentTree(effort=effort).fit(votes) for effort in efforts)
    assert thorough.bic_ - 0.3 <= normal.bic_ <= quick.bic_ + 0.3 and thorough.bic_ < quick.bic_ - 1
    assert "shake" not in list(quick.steps_.action)
    with pytest.raises(lt.InputError, match="effort must be one of"):
        lt.LatentTree(effort="hard").fit(votes)


def test_sides_that_share_more_keep_more_of_a_cleft_latents_states():
    def states_after(share):
        joint = (share * np.eye(3) / 3 + (1 - share) / 9).ravel()
        copy = 0.75 * np.eye(3) + 0.25 / 3
        tables = [np.repeat(copy, 3, 0)] * 4 + [np.tile(copy, (3, 1))] * 4
        tree = Tree.star(joint, tables)
        (cleave,) = cleavings(tree, Settings().cleave_ratio)
        cleft = cleave.change(tree, cleave.site, None)
        assert shape(cleft) == shape(chain(2))
        return cleft.states[cleave.site]

    assert states_after(0) == 3 < states_after(0.85) < 9
