"""Eight public tables of measurements, against mclust and Java PLTM-EAST.

mclust runs beside ours where `Rscript` has it, and PLTM-EAST where LATENTREE_PLTM_EAST holds the
command that starts it on one thread. Otherwise their figures are the recorded ones.
"""

import re
import tempfile
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import entropy

import latentree as lt
from benchmarks.common import SHARED, Result, timed
from benchmarks.peers.running import command, r_with, run

SETS = "iris", "wine", "glass", "yeast", "wdbc", "vehicle", "ionosphere", "image"
SEEDS = range(3)
FORMS = {"equal zero": "EEI", "varying zero": "VVI", "equal equal": "EEE", "varying varying": "VVV"}
MCLUST = """suppressMessages(library(mclust)); given <- commandArgs(TRUE)
x <- read.csv(given[1]); x$class <- NULL
cat(sprintf("%.4f", Mclust(x, as.integer(given[2]), given[3], verbose = FALSE)$loglik))"""


@cache
def table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(SHARED / f"data/numeric/{name}.csv")
    return frame.drop(columns="class"), frame["class"]


def _fit(estimator, name: str):
    with warnings.catch_warnings(action="ignore", category=lt.Notice):
        return estimator.fit(table(name)[0])


def _mclust(name: str, classes: int, form: str) -> float | None:
    if (rscript := r_with("mclust")) is None:
        return None
    table = f"{SHARED}/data/numeric/{name}.csv"
    return float(run([*rscript, MCLUST, table, str(classes), form]).output)


def profiles() -> Iterator[Result]:
    peers, same, leads, beside = (
        pd.read_csv(SHARED / "reference/latent_profile_peers.csv"),
        0,
        [],
        [],
    )
    for name, classes, variances, covariances, theirs, parameters in peers.itertuples(False):
        settings = {"variances": variances, "covariances": covariances}
        ours = _fit(lt.LatentClasses(classes, continuous=list(table(name)[0]), **settings), name)
        same += ours.n_parameters_ == parameters
        leads.append(ours.log_likelihood_ - theirs)
        if (live := _mclust(name, classes, FORMS[f"{variances} {covariances}"])) is not None:
            beside.append(ours.log_likelihood_ - live)
    yield Result("Latent profiles with mclust's parameters", f"{same} of 16", "16", same == 16)
    for peer, own in (("recorded best of 31 starts", leads), ("own start, in this run", beside)):
        if own:
            measure, figure = (
                f"Log-likelihood less mclust's {peer}",
                f"{min(own):+.3f} to {max(own):+.3f}",
            )
            yield Result(measure, figure, "0 or more", min(own) > -5e-4)


def _pltm_east(name: str) -> tuple[float, float, str]:
    """Its score and CPU seconds, and where they come from."""
    if not (words := command("LATENTREE_PLTM_EAST")):
        peers = pd.read_csv(SHARED / "reference/numeric_peers.csv", index_col=["dataset", "peer"])
        return *peers.loc[(name, "Java PLTM-EAST"), ["score", "cpu_seconds"]], "recorded"
    frame, labels = table(name)
    head = "".join(f"@attribute x{number} real\n" for number in range(frame.shape[1]))
    head += f"@attribute class {{{','.join(map(str, labels.unique()))}}}\n"
    body = frame.assign(label=labels).to_csv(header=False, index=False)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.arff").write_text(f"@relation {name}\n{head}@data\n{body}")
        seconds = run([*words, "data.arff"], folder).seconds
        score = re.findall(r"BIC Score: (\S+)", Path(folder, "output.bif").read_text())[0]
    return float(score), seconds, "in this run"


def against_pltm_east() -> Iterator[Result]:
    for name in ("iris", "wine"):
        theirs, their_time, source = _pltm_east(name)
        trees = [
            lt.LatentTree(continuous=list(table(name)[0]), n_jobs=1, random_state=n) for n in SEEDS
        ]
        _fit(trees[0], name)  # loads the kernels
        seconds = np.mean([timed(lambda own=own: _fit(own, name))[1] for own in trees])  # noqa: B023
        scores = [-own.bic_ / 2 for own in trees]
        figure, target = f"{min(scores):,.2f} to {max(scores):,.2f}", f"{theirs:,.2f} ({source})"
        yield Result(
            f"{name}, continuous: score, 3 seeds", figure, target, min(scores) > theirs - 0.005
        )
        measure = f"{name}, continuous: CPU time against PLTM-EAST's {their_time:.1f} s"
        figure = f"1/{their_time / seconds:.0f} ({seconds:.3f} s)"
        yield Result(measure, figure, "under 1/100", their_time > 100 * seconds)


def _best_nmi(name: str, seed: int) -> float:
    frame, labels = table(name)
    model = _fit(lt.LatentTree(random_state=seed), name)
    joint = pd.get_dummies(labels).to_numpy(float).T @ model.transform(frame)
    latents = np.array([own.rpartition("_")[0] for own in model.get_feature_names_out()])
    found = []
    for own in (joint[:, latents == latent] for latent in set(latents)):
        theirs, ours = entropy(own.sum(axis=1)), entropy(own.sum(axis=0))
        found.append((theirs + ours - entropy(own.ravel())) / np.sqrt(theirs * ours))
    return max(found)


def known_groups() -> Iterator[Result]:
    found = pd.DataFrame({name: [_best_nmi(name, seed) for seed in SEEDS] for name in SETS})
    for name, own in found.items():
        yield Result(
            f"{name}: NMI, 3 seeds", f"{own.mean():.3f} ({own.min():.2f} to {own.max():.2f})"
        )
    for names, which, target in (
        (SETS[:3], "iris, wine and glass", 0.72),
        (SETS, "all eight", 0.52),
    ):
        means = found[list(names)].mean(axis=1)
        figure = f"{means.mean():.3f} ({means[0]:.3f} at the default seed)"
        yield Result(
            f"Mean NMI of the best latent: {which}", figure, str(target), means.mean() >= target
        )
