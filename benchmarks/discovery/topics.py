"""Simulated words in documents. The fit has a process of its own, which runs this file."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import latentree as lt
from benchmarks.common import Result
from benchmarks.discovery.command import WATCH, megabytes_in, run

WORDS, ROWS = 10_000, 20_000
NAME = f"{WORDS:,} sparse columns and {ROWS:,} rows"
ALIKE = 0.75  # of the words in either of two topics, for one to count as the other


def documents(words: int, rows: int, rng: np.random.Generator) -> tuple[sparse.csr_array, list]:
    """The table of 0 and 1, and each narrowest topic's words. A fifth of the words have no topic.

    A field has five subjects, and a subject five topics of 4 to 12 words. Each is likelier in a
    document that is about the one above it.
    """
    order, topics, start = rng.permutation(words), [], 0
    while start < 0.8 * words:
        topics.append(order[start : (start := start + int(rng.integers(4, 13)))])
    chances = np.exp(rng.normal(np.log(0.002), 0.8, words))
    holders = [rng.choice(rows, rng.binomial(rows, chance), replace=False) for chance in chances]

    def present(above: np.ndarray, within: float, without: float) -> np.ndarray:
        return rng.random(rows) < np.where(above, within, without)

    for number, topic in enumerate(topics):
        if number % 25 == 0:
            field = rng.random(rows) < rng.uniform(0.03, 0.1)
        if number % 5 == 0:
            subject = present(field, rng.uniform(0.2, 0.4), 0.003)
        about = np.flatnonzero(present(subject, rng.uniform(0.2, 0.5), 0.002))
        for word in topic:
            used = about[rng.random(len(about)) < rng.uniform(0.15, 0.6)]
            holders[word] = np.union1d(holders[word], used)
    ends = np.cumsum([0, *map(len, holders)])
    cells = np.ones(ends[-1], np.int8), np.concatenate(holders), ends
    return sparse.csc_array(cells, (rows, words)).tocsr(), [own.tolist() for own in topics]


def share_found(topics: list, parents: dict) -> float:
    """Of the true topics, those that are alike to one latent's own columns."""
    own: dict[str, set] = {}
    for word in range(1 + max(map(max, topics))):
        own.setdefault(parents[f"x{word}"], set()).add(word)

    def likeness(topic: set) -> float:
        found = (own[parents[f"x{word}"]] for word in topic)
        return max(len(topic & words) / len(topic | words) for words in found)

    return float(np.mean([likeness(set(topic)) >= ALIKE for topic in topics]))


def fit(words: int, rows: int) -> dict:
    (table, topics), seconds = documents(words, rows, np.random.default_rng(0)), {}

    def timed(name: str, job: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        outcome = job()
        seconds[name] = time.perf_counter() - start
        return outcome

    fitted = timed("fit", lambda: lt.LatentTree().fit(table))
    with tempfile.TemporaryDirectory() as folder:
        timed("save", lambda: fitted.save(Path(folder) / "model.json"))
        model = timed("load", lambda: lt.load(Path(folder) / "model.json"))
        timed("summary", model.summary)
        timed("predict", lambda: model.predict(table))
        timed("report", lambda: lt.Analysis(model, table).write_report(Path(folder) / "page.html"))
    return {"seconds": seconds, "topics": len(topics), "found": share_found(topics, model.parents_)}


def _cost(name: str, seconds: float, megabytes: float) -> Result:
    figure, met = f"{seconds:.0f} s, {megabytes:,.0f} MB", seconds < 600 and megabytes < 4_000
    return Result(name, figure, "under 10 minutes and 4 GB", met)


def from_python() -> Iterator[Result]:
    job = sys.executable, "-m", "benchmarks.discovery.topics", WORDS, ROWS
    output = run(sys.executable, "-c", WATCH, *job).output
    own = json.loads(output.splitlines()[0])
    yield _cost(NAME, own["seconds"].pop("fit"), megabytes_in(output))
    yield Result(
        f"{NAME}: of {own['topics']:,} true topics, found", f"{own['found']:.1%}", "", None
    )
    after = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in own["seconds"].items())
    yield Result(f"{NAME}: with the model", after, "", None)


def from_a_file() -> Iterator[Result]:
    table = documents(WORDS, ROWS, np.random.default_rng(0))[0]
    with tempfile.TemporaryDirectory() as folder:
        data, model, page = (Path(folder) / name for name in ("x.csv", "model.json", "page.html"))
        with data.open("wb") as file:
            file.write(",".join(f"x{word}" for word in range(WORDS)).encode() + b"\n")
            line = np.frombuffer(b"0," * (WORDS - 1) + b"0\n", np.uint8)
            for held in np.split(table.indices, table.indptr[1:-1]):
                own = line.copy()
                own[2 * held] = ord("1")
                file.write(own.tobytes())
        job = sys.executable, "-m", "latentree", "discover", data, "--out", model, "--report", page
        start = time.perf_counter()
        megabytes = megabytes_in(run(sys.executable, "-c", WATCH, *job).output)
    yield _cost(f"{NAME}, from CSV to the report", time.perf_counter() - start, megabytes)


if __name__ == "__main__":
    print(json.dumps(fit(*map(int, sys.argv[1:]))))
