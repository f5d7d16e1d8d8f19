"""How long a person waits in an interview, for every structure, on simulated rows and answers."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import latentree as lt
from benchmarks.common import Result
from benchmarks.discovery.command import WATCH, megabytes_in, run
from latentree.workflows.interviews import simulation

COLUMNS, GROUPS, ANSWERS, NOISE = 50, 8, 500, 0.05
KINDS = ("Clustering", "Classification", "Tagging", "Hierarchy", "Embedding")
REOPEN = "import sys, latentree as lt; lt.Interview.open(sys.argv[1]).ask()"


def problem(kind: str, rows: int) -> tuple[lt.Structure, simulation.Truth]:
    rng = np.random.default_rng(0)
    groups = rng.integers(GROUPS, size=rows)
    X = rng.normal(0, 0.6, (GROUPS, COLUMNS))[groups] + rng.normal(size=(rows, COLUMNS))
    labels = groups.tolist()
    match kind:
        case "Clustering":
            return lt.Clustering(X), simulation.TrueClusters(labels)
        case "Classification":
            return lt.Classification(X, list(range(GROUPS))), simulation.TrueClasses(labels)
        case "Tagging":
            tags = [{tag for bit, tag in enumerate("abc") if g >> bit & 1} for g in labels]
            return lt.Tagging(X, list("abc")), simulation.TrueTags(tags)
        case "Hierarchy":
            paths = [(g >> 2, g >> 1, g, x > 0) for g, x in zip(labels, X[:, 0], strict=True)]
            return lt.Hierarchy(X), simulation.TruePaths(paths)
    return lt.Embedding(X), simulation.TrueCoordinates(X[:, :2])


def _waits(interview: lt.Interview, truth: simulation.Truth) -> Iterator[float]:
    """From each answer, through its write to the file, to the next question."""
    expert, rng, question = (
        simulation.Expert(truth, NOISE),
        np.random.default_rng(0),
        interview.ask(),
    )
    for _ in range(ANSWERS):
        reply = expert.reply(question, rng) or question.proposal
        start = time.perf_counter()
        interview.tell(reply)
        question = interview.ask()
        yield time.perf_counter() - start


def waiting() -> Iterator[Result]:
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder:
            for rows, limit in ((2_000, 0.05), (10_000, 0.2)):
                structure, truth = problem(kind, rows)
                path = Path(folder) / f"{rows}.interview"
                wait = np.median(list(_waits(lt.Interview(structure, path=path), truth)))
                measure = f"{kind}: median wait over {ANSWERS} answers, {rows:,} rows"
                yield Result(measure, f"{wait:.3f} s", f"under {limit} s", wait < limit)
            seconds = run(sys.executable, "-c", REOPEN, path).seconds
        measure = f"{kind}: reopening that in a new process, to its next question"
        yield Result(measure, f"{seconds:.1f} s", "under 3 s", seconds < 3)


def large_table() -> Iterator[Result]:
    for kind in KINDS:
        job = sys.executable, "-m", __name__, kind
        output, seconds = run(sys.executable, "-c", WATCH, *job)
        megabytes = megabytes_in(output)
        yield Result(
            f"{kind}: first question on 100,000 rows",
            f"{seconds:.1f} s, {megabytes:.0f} MB",
            "under 30 s and 2 GB",
            seconds < 30 and megabytes < 2_000,
        )


if __name__ == "__main__":
    lt.Interview(problem(sys.argv[1], 100_000)[0]).ask()
