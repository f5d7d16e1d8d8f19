import json
import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import latentree as lt
from latentree.model.model import ancestral_sample
from latentree.search.nominal import search_nominal
from tests import naive
from tests.scores import fitted_scores
from tests.search.tables import chain, simulated


def test_it_finds_both_latents(tree_model):
    parents = tree_model.parents_
    assert [parents[column] for column in "abcdef"] == ["Y1"] * 3 + ["Y2"] * 3
    assert tree_model.n_parameters_ == 15 and tree_model.converged_
    assert tree_model.bic_ == pytest.approx(-2 * tree_model.log_likelihood_ + 15 * np.log(400))
    assert tree_model.bic_ < tree_model.classes_bic_


def test_data_completion_finds_them_too(survey, tree_model):
    assert lt.LatentTree(method="dc").fit(survey).bic_ == pytest.approx(tree_model.bic_, abs=0.01)


def test_the_steps_lead_from_a_start_to_the_model(tree_model):
    steps = tree_model.steps_
    assert list(steps.action[:2]) == ["start", "node introduction"]
    assert (steps.gain[1:][steps.action != "shake"] > 0).all()
    assert steps.bic.iloc[-1] == pytest.approx(tree_model.bic_, abs=0.3)


@pytest.mark.parametrize("method", ["rl", "dc"])
@pytest.mark.slow
def test_the_true_shape_of_a_synthetic_tree(shared, method):
    truth = json.loads((shared / "data/trees/synth12_truth.json").read_text())
    frame = lt.read_table(shared / "data/trees/synth12_train_5k.csv.gz")
    model = lt.LatentTree(method=method).fit(frame)
    true_parents = {node["name"]: node["parent"] for node in truth["nodes"]}
    assert naive.splits(model.parents_, frame.columns) == naive.splits(true_parents, frame.columns)
    assert model.log_likelihood_ >= truth["sets"]["train_5k"]["log_likelihood"]


@pytest.mark.slow
def test_data_completion_does_not_pile_states_on_one_latent(shared):
    frame = lt.read_table(shared / "data/trees/synth18_train_1k.csv.gz")
    rl, dc = (lt.LatentTree(method=own, effort="quick").fit(frame) for own in ("rl", "dc"))
    assert dc.bic_ == pytest.approx(rl.bic_, abs=1)


@pytest.mark.parametrize("name", ["trees/hannover", "trees/house_building", "surveys/gss82"])
@pytest.mark.slow
def test_never_worse_than_the_best_latent_class_model(shared, name, quietly):
    frame = lt.read_table(shared / f"data/{name}.csv")
    best = min(lt.LatentClasses(classes).fit(frame).bic_ for classes in range(1, 7))
    model = lt.LatentTree().fit(frame)
    assert model.classes_bic_ == pytest.approx(best, abs=1e-3)
    assert model.bic_ <= best + 1e-3


def test_two_columns(quietly, survey):
    model = lt.LatentTree().fit(survey[["a", "b"]])
    shares = survey.value_counts(["a", "b"])
    assert model.log_likelihood_ == pytest.approx((shares * np.log(shares / 400)).sum(), abs=1e-3)


def test_columns_that_depend_on_nothing(survey):
    noise = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (400, 4)), columns=list("wxyz"))
    alone = lt.LatentTree().fit(noise)
    assert alone.n_parameters_ == 8 and "Unrelated" in alone.summary()
    mixed = lt.LatentTree().fit(survey.join(noise))
    assert mixed.n_parameters_ == 15 + 8
    assert {mixed.parents_[column] for column in noise} == {"Y3"}


# Seeds 5, 7 and 9 give heavily weighted rows, which take long to fit.
@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[pytest.mark.slow] * (n in (5, 7, 9))) for n in range(12)]
)
def test_awkward_little_tables(seed, quietly):
    rng = np.random.default_rng(seed)
    shape = int(rng.integers(4, 60)), int(rng.integers(2, 9))
    cells = rng.integers(0, rng.integers(2, 6, shape[1]), shape).astype(float)
    cells[:, -1] = cells[:, 0]
    cells[rng.random(shape) < 0.2] = np.nan
    cells[:2] = [[0], [1]]
    frame = pd.DataFrame(cells).assign(same=1)
    weights = rng.integers(1, 50, shape[0]) if seed % 2 else np.ones(shape[0])
    model = lt.LatentTree(
        method="dc" if seed % 3 == 0 else "rl", keep="same", weight_kind="frequency"
    )
    model.fit(frame, sample_weight=weights)
    assert fitted_scores(model, frame) @ weights == pytest.approx(model.log_likelihood_)
    assert model.bic_ <= model.classes_bic_ + 1e-6


@pytest.mark.slow
def test_any_thread_count_gives_the_same_file(tmp_path):
    rng = np.random.default_rng(0)
    tree = naive.random_tree(rng, 3, 10, most_states=3, sharpness=2)
    cells = ancestral_sample(tree, 6000, rng).codes.T
    for kind in (lt.LatentTree(), lt.LatentClasses(4, n_starts=10)):
        files = []
        for threads in (1, 2, 5):
            kind.set_params(n_jobs=threads).fit(cells).save(tmp_path / "model.json")
            files.append((tmp_path / "model.json").read_text())
        assert files[0] == files[1] == files[2]


def test_states_come_in_the_same_order_for_any_seed(survey, tree_model):
    for seed in (1, 2):
        other = lt.LatentTree(random_state=seed).fit(survey)
        np.testing.assert_allclose(other.transform(survey), tree_model.transform(survey), atol=1e-3)


@pytest.mark.parametrize("kind", [lt.LatentTree, lt.LatentClasses])
def test_the_time_limit_keeps_a_usable_model(kind):
    cells = np.random.default_rng(0).integers(0, 3, (5000, 60))
    with pytest.warns(lt.Notice, match="cut short by the time limit"):
        model = kind(time_limit=1e-3).fit(cells)
    assert not model.converged_ and ", against" not in model.summary()
    assert np.isnan(getattr(model, "classes_bic_", np.nan))
    assert fitted_scores(model, cells).sum() == pytest.approx(model.log_likelihood_)


def test_progress_arrives_in_the_callers_thread_and_never_worsens(survey):
    seen = []
    lt.LatentTree(progress=lambda p: seen.append((threading.get_ident(), p.bic))).fit(survey)
    threads, bics = zip(*seen, strict=True)
    assert set(threads) == {threading.get_ident()}
    assert list(bics) == sorted(bics, reverse=True) and bics[-1] < bics[0]


def test_a_search_reads_no_memory_that_is_freed_or_unwritten():
    """Python's debugging allocator, which the kernels use too, fills both with junk."""
    script = (
        "from latentree.search.nominal import search_nominal\n"
        "from tests.search.tables import chain, simulated\n"
        "print(search_nominal(simulated(chain(3, states=5), 1_000)[1], None).fit.score)"
    )
    settings = os.environ | {"PYTHONMALLOC": "debug", "PYTHONPATH": os.pathsep.join(sys.path)}
    said = subprocess.check_output([sys.executable, "-c", script], env=settings)
    assert float(said) == search_nominal(simulated(chain(3, states=5), 1_000)[1], None).fit.score
