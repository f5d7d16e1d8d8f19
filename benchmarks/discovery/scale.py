"""Wide and long simulated tables. Each fit has a process of its own, which runs this file."""

import json
import sys
import time
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np

import latentree as lt
from benchmarks.common import Result, training_file
from benchmarks.discovery.command import WATCH, megabytes_in, run
from benchmarks.discovery.synthetic import random_tree
from latentree.model.model import ancestral_sample
from latentree.search.warm_up import load_kernels
from tests.naive import splits

STARTS = 10_000


def siblings(parents: dict, columns: list) -> set:
    return {(a, b) for a, b in combinations(columns, 2) if parents[a] == parents[b]}


def fit(columns: int, rows: int, threads: int) -> dict:
    rng = np.random.default_rng(0)
    truth = random_tree(columns, rng)
    cells = ancestral_sample(truth, rows, rng).codes.T
    load_kernels()
    start = time.perf_counter()
    model = lt.LatentTree(categorical="*", n_jobs=threads).fit(cells)
    seconds, names = time.perf_counter() - start, list(model.columns_)
    named = dict(enumerate(names))
    parents = {named.get(node, node): above for node, above in truth.parent.items()}
    true, found = siblings(parents, names), siblings(model.parents_, names)
    return {
        "seconds": seconds,
        "bic": model.bic_,
        "recall": len(true & found) / len(true),
        "precision": len(true & found) / len(found),
        "true_shape": splits(parents, names) == splits(model.parents_, names),
    }


@cache
def measured(columns: int, rows: int, threads: int) -> dict:
    job = sys.executable, "-m", "benchmarks.discovery.scale", columns, rows, threads
    output = run(sys.executable, "-c", WATCH, *job).output
    return json.loads(output.splitlines()[0]) | {"megabytes": megabytes_in(output)}


def _cost(name: str, own: dict, minutes: int) -> Result:
    figure = f"{own['seconds']:.0f} s, {own['megabytes']:,.0f} MB"
    met = own["seconds"] < 60 * minutes and own["megabytes"] < 2_000
    return Result(name, figure, f"under {minutes} minutes and 2 GB", met)


def _growth(name: str, small: dict, large: dict, most: int) -> Result:
    slower, larger = (large[key] / small[key] for key in ("seconds", "megabytes"))
    figure = f"{slower:.1f} times the time, {larger:.1f} times the memory"
    return Result(name, figure, f"at most {most} times", max(slower, larger) <= most)


def wide() -> Iterator[Result]:
    name, own = "1,000 columns and 10,000 rows", measured(1_000, 10_000, 2)
    yield _cost(name, own, 5)
    for key, what in ("recall", "true sibling pairs found"), ("precision", "found pairs true"):
        yield Result(f"{name}: {what}", f"{own[key]:.1%}", "95%", own[key] >= 0.95)
    yield _growth("1,000 columns against 100", measured(100, 10_000, 2), own, 15)


def long() -> Iterator[Result]:
    name, own = "1,000,000 rows and 50 columns", measured(50, 1_000_000, 2)
    yield _cost(name, own, 2)
    true = own["true_shape"]
    yield Result(f"{name}: shape", "true" if true else "other", "the true one", true)
    yield _growth("1,000,000 rows against 100,000", measured(50, 100_000, 2), own, 10)


def _classes(threads: int) -> dict:
    frame = lt.read_table(training_file("coil_42"))
    load_kernels()
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=lt.Notice):
        model = lt.LatentClasses(10, n_starts=STARTS, categorical="*", n_jobs=threads).fit(frame)
    return {"seconds": time.perf_counter() - start, "bic": model.bic_}


def threads() -> Iterator[Result]:
    """Those on large trees are in `before`."""
    one, two = _classes(1), _classes(2)
    ratio, same = one["seconds"] / two["seconds"], one["bic"] == two["bic"]
    name = f"Two threads against one: {STARTS:,} starts of 10 latent classes on coil_42"
    figure = f"{ratio:.2f} times ({one['seconds']:.0f} s and {two['seconds']:.0f} s)"
    yield Result(name, figure, "1.7 times", ratio >= 1.7)
    yield Result("Their BIC", "the same" if same else "different", "the same", same)


if __name__ == "__main__":
    print(json.dumps(fit(*map(int, sys.argv[1:]))))
