"""Java EAST and Bridged Islands, at the settings of their recorded runs.

LATENTREE_EAST holds a command such as `java -cp east.jar EAST`, and LATENTREE_BI one such as
`java -cp BI.jar clustering/BridgedIslands`. Without one, the peer's recorded figures stand in.
"""

import re
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import latentree as lt
from benchmarks.common import SHARED, Result, nominal, timed, training_file
from benchmarks.peers.running import MAX_SECONDS, command, run
from latentree.runtime.threads import Workers

REPEATS = 3  # of our fit, of which the median counts


class Outcome(NamedTuple):
    score: float  # of its last model. NaN where it was stopped before it had one
    seconds: float
    finished: bool
    source: str = "in this run"


def _answers(frame: pd.DataFrame, separator: str) -> list[tuple[str, str]]:
    return [(name, separator.join(map(str, sorted(own.unique())))) for name, own in frame.items()]


def _east(words: list[str], frame: pd.DataFrame, folder: Path) -> Outcome:
    head = "".join(f"{name}: {answers}\n" for name, answers in _answers(frame, " "))
    body = frame.value_counts().reset_index().to_csv(sep=" ", header=False, index=False)
    (folder / "rows.data").write_text(f"Name: rows\n\n{head}\n{body}")
    settings = "4 10 0.1 50 16 20 0.1 32 100 0.1 rows.data ."
    ran = run([*words, *settings.split()], folder, MAX_SECONDS)
    scores = map(float, re.findall(r"^BICSCore = (\S+)\n", ran.output, re.MULTILINE))
    return Outcome(max(scores, default=np.nan), ran.seconds, ran.finished)


def _bridged_islands(words: list[str], frame: pd.DataFrame, folder: Path) -> Outcome:
    frame = "s" + frame.astype(str)  # as it would rename numbers
    head = "".join(f"@attribute {name} {{{answers}}}\n" for name, answers in _answers(frame, ","))
    body = frame.to_csv(header=False, index=False)
    (folder / "rows.arff").write_text(f"@relation rows\n{head}@data\n{body}")
    settings = "rows.arff . 40 80 40 80 50 100 0.01 3"
    ran, score = run([*words, *settings.split()], folder, MAX_SECONDS), np.nan
    if ran.finished:
        model = lt.load(folder / "FinalBIModel.bif")
        score = model.score_samples(frame).sum() - model.n_parameters_ / 2 * np.log(len(frame))
    return Outcome(score, ran.seconds, ran.finished)


def _recorded(peer: str, name: str) -> Outcome:
    runs = pd.read_csv(SHARED / "reference/latent_tree_peers.csv")
    own = runs[(runs.dataset == name) & (runs.peer == peer)].sort_values("cpu_seconds").iloc[0]
    if finished := pd.notna(own.bic):
        return Outcome(own.bic, own.cpu_seconds, finished, "recorded")
    return Outcome(
        float(re.findall(r"BIC (\S+?),? ", own.note)[0]), own.cpu_seconds, False, "recorded"
    )


def _ours(frame: pd.DataFrame, goal: float) -> tuple[float, float, float]:
    """Our score, our CPU seconds, and those until the search first reached `goal`."""
    report, reached = Workers.report, []

    def note(workers: Workers, message: str, bic: float, *more: object) -> None:
        if -bic / 2 >= goal:
            reached.append(time.process_time())
        report(workers, message, bic, *more)

    model, began = lt.LatentTree(categorical=nominal(frame), n_jobs=1), time.process_time()
    with (
        mock.patch.object(Workers, "report", note),
        warnings.catch_warnings(action="ignore", category=lt.Notice),
    ):
        seconds = timed(lambda: model.fit(frame))[1]
    score = -model.bic_ / 2
    return score, seconds, reached[0] - began if reached else seconds if score >= goal else np.inf


def _compare(peer: str, setting: str, search, factor: int, *names: str) -> Iterator[Result]:
    for name in names:
        frame = pd.read_csv(training_file(name))
        with tempfile.TemporaryDirectory() as folder:
            words = command(setting)
            theirs = search(words, frame, Path(folder)) if words else _recorded(peer, name)
        runs = [_ours(frame, theirs.score - 0.5) for _ in range(REPEATS)]
        score, seconds, until = np.median(runs, axis=0)
        about = f"{theirs.source}: {theirs.score:,.1f} in {theirs.seconds:.0f} CPU s"
        about += "" if theirs.finished else ", unfinished"
        ratio, more = theirs.seconds / seconds, "" if theirs.finished else "over "
        yield Result(
            f"{name}: against {peer} ({about})",
            f"{score:,.1f} in {seconds:.3f} s: {more}{ratio:,.0f} times",
            f"{factor:,} times, at no worse a score",
            ratio >= factor and not score < theirs.score - 0.5,
        )
        if np.isfinite(theirs.score):
            figure = f"{until:.3f} s: {theirs.seconds / until:,.0f} times"
            yield Result(f"{name}: time to {peer}'s score, within 0.5", figure)


def against_east() -> Iterator[Result]:
    sets = "spect_heart", "synth12_1k", "synth18_1k"
    yield from _compare("EAST", "LATENTREE_EAST", _east, 3_000, *sets)


def against_bridged_islands() -> Iterator[Result]:
    sets = "alarm", "nltcs", "synth12_1k", "synth12_10k", "synth18_1k"
    yield from _compare("BI", "LATENTREE_BI", _bridged_islands, 300, *sets)
