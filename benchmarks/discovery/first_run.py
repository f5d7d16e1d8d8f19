"""The first run after an install, against later ones."""

import filecmp
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import ROOT, Result

SURVEY, PENGUINS = ROOT / "examples/anes96.csv", ROOT / "examples/penguins.csv"
DEMO = "discover", SURVEY
STEER = "steer", SURVEY, "--task", "clustering", "--terminal"  # up to its first question
TRUTHS = {
    **dict.fromkeys(["clustering", "classification", "hierarchy", "segmentation"], "vote"),
    "embedding": "age",
}
OTHERS = [
    (*DEMO, "--out", "model.json", "--report", "report.html"),
    ("assign", "model.json", SURVEY, "--out", "rows.csv"),
    ("impute", "model.json", SURVEY, "--out", "filled.csv"),
    ("classes", SURVEY, "--classes", "1-3", "--predictors", "age", "--report", "classes.docx"),
    ("discover", PENGUINS, "--report", "penguins.html"),
    ("classes", PENGUINS, "--classes", "2-3"),
    ("forest", SURVEY, "--trees", 2, "--out", "forest.json"),
    ("steer", SURVEY, "--task", "themes", "--terminal"),
    ("steer", SURVEY, "--task", "tagging", "--labels", "left,right", "--terminal"),
    *(
        ("simulate", SURVEY, "--task", task, "--truth", truth, "--answers", 10, "--runs", 1)
        for task, truth in TRUTHS.items()
    ),
]


class Install:
    """A checkout's wheel, in a folder of its own, with this environment's libraries."""

    def __init__(self, checkout: Path, folder: str) -> None:
        self.folder, self.site = Path(folder), Path(folder, "site")
        unset = "NUMBA_CACHE_DIR", "PYTHONDONTWRITEBYTECODE"
        self._settings = {name: own for name, own in os.environ.items() if name not in unset}
        self._settings["PYTHONPATH"] = str(self.site)
        options = "--quiet", "--no-deps", "--no-build-isolation", "--target", self.site
        self.seconds = self._python("pip", "install", *options, checkout.resolve())[0]

    def _python(self, *words: object) -> tuple[float, bool]:
        start = time.perf_counter()
        job = subprocess.run(
            [sys.executable, "-m", *map(str, words)],
            cwd=self.folder,
            env=self._settings,
            input="",
            capture_output=True,
            text=True,
        )
        if job.returncode:
            raise SystemExit(job.stderr)
        return time.perf_counter() - start, "is compiling" in job.stderr

    def run(self, job: tuple[object, ...]) -> tuple[float, bool]:
        """Its seconds, and whether it compiled."""
        for path in self.folder.glob("*.interview"):
            path.unlink()
        return self._python("latentree", *job, *(("--file", "my.interview") * (job[0] == "steer")))

    def first_and_later(self, job: tuple[object, ...]) -> tuple[float, float]:
        return self.run(job)[0], statistics.median(self.run(job)[0] for _ in range(3))

    def open_and_fit(self) -> float:
        """The seconds from typing `latentree open` to the demo's tree."""
        from tests.web.workbench.driving import Workbench

        with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, self._settings, True):
            start, server = time.perf_counter(), Workbench(Path(home))
            try:
                server.upload(SURVEY.read_bytes()).fit()
                return time.perf_counter() - start
            finally:
                server.stop(signal.SIGTERM)


def _ratio(first: float, later: float) -> str:
    return f"{first / later:.1f} times ({first:.1f} s, {later:.1f} s)"


def _measure(install: Install, label: str = "") -> Iterator[Result]:
    yield Result(f"{label}Building and installing the wheel", f"{install.seconds:.1f} s")
    for name, job in ("The demo", DEMO), ("`steer`", STEER):
        first, later = install.first_and_later(job)
        target = () if label else ("at most 4 times", first <= 4 * later)
        yield Result(f"{label}{name}: first run against later", _ratio(first, later), *target)
        if job is DEMO:
            yield Result(f"{label}Install and first demo", f"{install.seconds + first:.1f} s")


def after_install() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        install = Install(ROOT, folder)
        yield from _measure(install)
        first, *others = (install.open_and_fit() for _ in range(4))
        later, name = statistics.median(others), "`open` and a fit: first run against later"
        yield Result(name, _ratio(first, later), "at most 4 times", first <= 4 * later)
        count = sum(install.run(job)[1] for job in OTHERS)
        yield Result("Other first jobs that compile", f"{count} of {len(OTHERS)}", "0", not count)
        shutil.rmtree(install.site / "latentree/runtime/compiling/built")
        for name, job in ("The demo", DEMO), ("`steer`", STEER):
            figure = _ratio(*install.first_and_later(job))
            yield Result(f"{name}, from a wheel built for another processor", figure)
        install.run((*DEMO, "--out", "again.json"))
        same = filecmp.cmp(Path(folder, "model.json"), Path(folder, "again.json"), shallow=False)
        yield Result(
            "Its model file is the same, bit for bit", "yes" if same else "no", "yes", same
        )
    if before := os.environ.get("LATENTREE_BEFORE"):
        with tempfile.TemporaryDirectory() as folder:
            yield from _measure(Install(Path(before), folder), "Before: ")
