"""Latent trees against the best scores of Java EAST and Bridged Islands."""

import json
import warnings
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

import latentree as lt
from benchmarks.common import SHARED, Result, nominal, timed, training_file
from latentree.search.warm_up import load_kernels
from tests.naive import splits

# Scores to reach, as LL - d/2 ln N, beyond those in the peers' table: from a prototype of this
# search, and from the log of a peer's run that was stopped.
OTHER_SCORES = {
    "hannover": -15423.7,
    "spect_heart": -2898.7,
    "synth12_1k": -11160.0,
    "synth18_1k": -16190.0,
    "synth18_10k": -159201.66,
    "nltcs": -98645.1,
    "alarm": -11470.4,
    "coil_42": -51550.0,
}


@cache
def fitted(name: str) -> tuple[lt.LatentTree, float]:
    frame = lt.read_table(training_file(name))
    model = lt.LatentTree(categorical=nominal(frame))
    load_kernels()
    with warnings.catch_warnings(action="ignore", category=lt.Notice):
        return timed(lambda: model.fit(frame))


def scores_and_times() -> Iterator[Result]:
    peers = pd.read_csv(SHARED / "reference/latent_tree_peers.csv")
    for name, runs in peers.groupby("dataset"):
        known = [*runs.bic.dropna(), *([OTHER_SCORES[name]] if name in OTHER_SCORES else [])]
        if not known:
            continue
        model, seconds = fitted(name)
        score, goal = -model.bic_ / 2, max(known)
        figure = f"{score:,.1f} in {seconds:.2f} CPU s"
        yield Result(f"{name}: score", figure, f"{goal:,.1f}, within 0.5", score >= goal - 0.5)


def true_shapes() -> Iterator[Result]:
    for name in ("synth12", "synth18"):
        truth = json.loads((SHARED / f"data/trees/{name}_truth.json").read_text())
        model = fitted(f"{name}_10k")[0]
        parents = {node["name"]: node["parent"] for node in truth["nodes"]}
        same = splits(model.parents_, model.columns_) == splits(parents, model.columns_)
        yield Result(f"{name}_10k: shape", "true" if same else "other", "the true one", same)
        goal = truth["sets"]["train_10k"]["log_likelihood"] - truth["params"] / 2 * np.log(10_000)
        score = -model.bic_ / 2
        target = f"{goal:,.1f}, the true model's"
        yield Result(f"{name}_10k: score", f"{score:,.1f}", target, score >= goal)
