"""The command, timed from outside."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import ROOT, SHARED, Result, training_file

# A child's peak memory starts at its parent's, so a small process stands between.
WATCH = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
COMMAND = Path(sys.executable).with_name("latentree")
DEMO = "discover", ROOT / "examples/anes96.csv"


class Run(NamedTuple):
    output: str
    seconds: float


def run(*command: object, **environment: str) -> Run:
    start = time.perf_counter()
    words, settings = list(map(str, command)), os.environ | environment
    done = subprocess.run(words, env=settings, check=True, capture_output=True, text=True)
    return Run(done.stdout, time.perf_counter() - start)


def megabytes_in(watched: str) -> float:
    return int(watched.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def coil() -> Iterator[Result]:
    run(COMMAND, *DEMO)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "coil.json"
        job = COMMAND, "discover", training_file("coil_42"), "--threads", 2, "--out", model
        job += "--categorical", "*"
        output, seconds = run(sys.executable, "-c", WATCH, *job)
        test = run(COMMAND, "score", model, SHARED / "data/trees/coil_42_test.csv.gz", "--json")
    megabytes = megabytes_in(output)
    held_out = json.loads(test.output)["log_likelihood"]
    yield Result(
        "coil_42: the command, two threads", f"{seconds:.1f} s", "under 30 s", seconds < 30
    )
    yield Result("coil_42: peak memory", f"{megabytes:.0f} MB", "under 500 MB", megabytes < 500)
    yield Result(
        "coil_42: test log-likelihood", f"{held_out:,.0f}", "above -34,330", held_out > -34_330
    )


def start_up() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        job = COMMAND, *DEMO, "--out", f"{folder}/demo.json", "--report", f"{folder}/demo.html"
        demo = statistics.median(run(*job).seconds for _ in range(5))
    helping = statistics.median(run(COMMAND, "--help").seconds for _ in range(5))
    yield Result("`latentree --help`", f"{helping:.2f} s", "under 0.3 s", helping < 0.3)
    yield Result("The demo, once compiled", f"{demo:.2f} s", "under 3 s", demo < 3)
