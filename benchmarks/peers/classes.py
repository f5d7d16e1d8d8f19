"""Latent classes beside poLCAParallel, each on one thread and with as many starts.

The peer keeps its own rule for stopping, and is spared its standard errors and tests of fit.
"""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import latentree as lt
from benchmarks.common import SHARED, Result, nominal, timed, training_file
from benchmarks.discovery.classes import simulated
from benchmarks.peers.running import r_with, run

POLCA = """suppressMessages(library(poLCAParallel)); given <- commandArgs(TRUE); set.seed(1)
x <- read.csv(given[1]); items <- as.formula(paste0("cbind(", toString(names(x)), ") ~ 1"))
spent <- system.time(fit <- poLCAParallel::poLCA(items, x, as.integer(given[2]), na.rm = FALSE,
nrep = as.integer(given[3]), verbose = FALSE, calc.se = FALSE, calc.chisq = FALSE, n.thread = 1))
cat(sprintf("%.4f %.3f", fit$llik, spent[1] + spent[2]))"""


def _tables() -> Iterator[tuple[str, pd.DataFrame, int, int]]:
    """Each with its numbers of classes and of starts."""
    yield "election", pd.read_csv(SHARED / "data/surveys/election.csv").iloc[:, :12], 3, 100
    yield "coil_42", pd.read_csv(training_file("coil_42")), 6, 20
    yield "nltcs", pd.read_csv(training_file("nltcs")), 6, 20
    yield "100,000 simulated rows of 40 columns", pd.DataFrame(simulated(4)), 6, 10


def against_polca_parallel() -> Iterator[Result]:
    if (rscript := r_with("poLCAParallel")) is None:
        yield Result("Latent classes against poLCAParallel", "not run: R lacks it", "20 times")
        return
    for name, frame, classes, starts in _tables():
        codes = frame.rank(method="dense").astype("Int64").add_prefix("x")
        with tempfile.TemporaryDirectory() as folder:
            codes.to_csv(path := Path(folder, "rows.csv"), index=False)
            said = run([*rscript, POLCA, str(path), str(classes), str(starts)]).output
        likelihood, their_time = map(float, said.split()[-2:])
        model = lt.LatentClasses(classes, n_starts=starts, n_jobs=1, categorical=nominal(codes))
        with warnings.catch_warnings(action="ignore", category=lt.Notice):
            seconds = sorted(timed(lambda m=model, x=codes: m.fit(x))[1] for _ in range(3))[1]
        ratio, lead = their_time / seconds, model.log_likelihood_ - likelihood
        yield Result(
            f"{name}, {classes} classes, {starts} starts: against poLCAParallel in this run",
            f"{ratio:.0f} times ({seconds:.2f} s and {their_time:.1f} s); likelihood {lead:+.2f}",
            "20 times, at no worse a likelihood",
            ratio >= 20 and lead > -0.005,
        )
