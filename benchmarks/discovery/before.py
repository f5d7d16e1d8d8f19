"""This code beside release 727661b, whose checkout `LATENTREE_BEFORE` names.

Each has a process of its own, and reads the same file. To run only some of the tables:
`python -m benchmarks.discovery.before [--threads] TABLE...`
"""

import argparse
import io
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import ROOT, Result, training_file
from benchmarks.discovery.command import run
from benchmarks.discovery.synthetic import random_tree
from latentree.model.model import ancestral_sample
from latentree.runtime.threads import available_cores

SIMULATED = {"1000_columns": (1_000, 10_000), "1000000_rows": (50, 1_000_000)}
LARGE = "news_100", "plants", *SIMULATED
TABLES = "coil_42", *LARGE
SEEDS = {"coil_42": 5, "news_100": 3, "plants": 3}  # on real tables, seeds end far apart
SAME_SCORE = 0.5

_folder = cache(tempfile.TemporaryDirectory)


@cache
def _file(name: str) -> Path:
    if name not in SIMULATED:
        return training_file(name)
    (columns, rows), rng = SIMULATED[name], np.random.default_rng(0)
    cells = ancestral_sample(random_tree(columns, rng), rows, rng).codes.T
    path = Path(_folder().name, f"{name}.csv")
    pd.DataFrame(cells).add_prefix("x").to_csv(path, index=False)
    return path


@cache
def _measured(checkout: Path, name: str, threads: int) -> pd.Series:
    """Means over the seeds."""
    script = Path(__file__).with_name("one_fit.py")
    job = sys.executable, "-P", script, _file(name), threads, SEEDS.get(name, 1)
    done = run(*job, PYTHONPATH=str(checkout / "src"), OPENBLAS_NUM_THREADS="1")
    return pd.read_json(io.StringIO(done.output), lines=True, precise_float=True).mean()


def against_release(name: str) -> Iterator[Result]:
    now = _measured(ROOT, name, 1)
    if not (checkout := os.environ.get("LATENTREE_BEFORE")):
        yield Result(f"{name}, with no release to compare", f"{now.score:,.1f} in {now.cpu:.1f} s")
        return
    before = _measured(Path(checkout), name, 1)
    share, lead = now.cpu / before.cpu, now.score - before.score
    figure = f"{share:.2f} ({now.cpu:.1f} s and {before.cpu:.1f} s)"
    yield Result(f"{name}: CPU time over the release's", figure, "a third", share <= 1 / 3)
    figure = f"{lead:+,.1f} ({now.score:,.1f} and {before.score:,.1f})"
    yield Result(f"{name}: score less the release's", figure, "no worse", lead > -SAME_SCORE)


def threads(name: str) -> Iterator[Result]:
    one, two = _measured(ROOT, name, 1), _measured(ROOT, name, 2)
    ratio, same = one.clock / two.clock, one.score == two.score
    figure = f"{ratio:.2f} times ({one.clock:.1f} s and {two.clock:.1f} s)"
    yield Result(f"{name}: two threads against one", figure, "1.8 times", ratio >= 1.8)
    yield Result(f"{name}: their scores", "the same" if same else "different", "the same", same)
    for count in (n for n in (4, 8, 16) if n <= available_cores()):
        many = _measured(ROOT, name, count)
        figure = f"{one.clock / many.clock:.2f} times ({many.clock:.1f} s)"
        yield Result(f"{name}: {count} threads", figure, "the same score", many.score == one.score)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--threads", action="store_true", help="also more threads against one")
    options = parser.parse_args()
    for table in options.tables:
        for benchmark in (against_release, threads)[: 1 + options.threads]:
            for result in benchmark(table):
                print(*result, sep=" | ", flush=True)
