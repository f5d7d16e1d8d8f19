"""Whether different seeds end at the same fit, at default settings."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

import latentree as lt
from benchmarks.common import SHARED, Result, nominal, timed, training_file
from latentree.search.warm_up import load_kernels

CLASS_SEEDS, TREE_SEEDS, LONG_RUN = 20, 10, 3_000


def _simulated(items: int, classes: int, rows: int) -> pd.DataFrame:
    rng = np.random.default_rng([items, classes, rows])
    members = rng.choice(classes, rows, p=rng.dirichlet(np.full(classes, 3)))
    shares = rng.beta(0.7, 0.9, (classes, items))
    return pd.DataFrame(rng.random((rows, items)) < shares[members]).add_prefix("x")


def _binary_tables() -> Iterator[tuple[str, pd.DataFrame, tuple[int, ...]]]:
    """Each with numbers of classes beyond BIC's choice."""
    surveys = {
        name: lt.read_table(SHARED / f"data/surveys/{name}.csv")
        for name in ("carcinoma", "values", "cheating", "house_votes84")
    }
    yield "carcinoma", surveys["carcinoma"], (4, 5, 6)
    yield "values", surveys["values"], (3,)
    yield "cheating", surveys["cheating"].iloc[:, :4], (3,)
    yield "house_votes84, 6 items", surveys["house_votes84"].iloc[:, 11:], (5, 6)
    yield "house_votes84, 8 items", surveys["house_votes84"].iloc[:, 1:9], (6, 7)
    for name in ("coleman", "hiv_test", "house_building"):
        yield name, lt.read_table(training_file(name)), (3,)
    yield "hannover", lt.read_table(training_file("hannover")), (5,)
    yield "nltcs, 6 items", lt.read_table(training_file("nltcs")).iloc[:, 10:], (7, 8)
    for items, rows in ((5, 300), (6, 2_000), (7, 1_000), (8, 500), (10, 1_000)):
        counts = (4, 5) if items == 5 else (4, 5, 6)
        yield f"3 simulated classes of {items} items", _simulated(items, 3, rows), counts


def _log_likelihood(frame: pd.DataFrame, classes: int, seed: int, **settings) -> float:
    model = lt.LatentClasses(classes, random_state=seed, n_jobs=1, **settings)
    with warnings.catch_warnings(action="ignore", category=lt.Notice):
        return model.fit(frame).log_likelihood_


def over_fitted_classes() -> Iterator[Result]:
    """The best known optimum is the best of all the seeds and of one very long run."""
    for name, frame, counts in _binary_tables():
        reached = []
        for classes in counts:
            ends = np.array([_log_likelihood(frame, classes, seed) for seed in range(CLASS_SEEDS)])
            best = max(_log_likelihood(frame, classes, CLASS_SEEDS, n_starts=LONG_RUN), *ends)
            reached.append(int((ends > best - 0.01).sum()))
        measure = (
            f"{name}: seeds at the best known optimum of {', '.join(map(str, counts))} classes"
        )
        yield Result(measure, ", ".join(map(str, reached)), "19 of 20", min(reached) >= 19)


def trees() -> Iterator[Result]:
    load_kernels()
    for name in ("nltcs", "coil_42"):
        frame = lt.read_table(training_file(name))
        scores, seconds = timed(lambda frame=frame: [_score(frame, n) for n in range(TREE_SEEDS)])
        spread = np.ptp(scores) / -max(scores)
        figure = f"{spread:.3%} ({min(scores):,.0f} to {max(scores):,.0f})"
        yield Result(f"{name}: spread of ten seeds' scores", figure, "0.03%", spread <= 0.0003)
        figure = f"{np.mean(scores):,.0f}, in {seconds / TREE_SEEDS:.1f} CPU s each"
        yield Result(f"{name}: their mean", figure)


def _score(frame: pd.DataFrame, seed: int) -> float:
    model = lt.LatentTree(categorical=nominal(frame), random_state=seed, n_jobs=1)
    with warnings.catch_warnings(action="ignore", category=lt.Notice):
        return -model.fit(frame).bic_ / 2
