"""Run a peer's program, and take its CPU time."""

import os
import resource
import shlex
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

MAX_SECONDS = int(os.environ.get("LATENTREE_PEER_SECONDS", "360"))  # of CPU, for one search


class Ran(NamedTuple):
    output: str
    seconds: float
    finished: bool


def command(setting: str, usual: str = "") -> list[str]:
    return shlex.split(os.environ.get(setting, usual))


def run(words: list[str], folder: str | Path | None = None, limit: int | None = None) -> Ran:
    """It is stopped after `limit` CPU seconds. Any other failure raises."""

    def restrict() -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        words, cwd=folder, capture_output=True, text=True, preexec_fn=restrict if limit else None
    )
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    if done.returncode and not (limit and seconds > limit - 1):
        raise RuntimeError(f"{shlex.join(words)} failed: {done.stderr[-2_000:]}")
    return Ran(done.stdout, seconds, not done.returncode)


@cache
def r_with(package: str) -> list[str] | None:
    """The command that runs R code, if LATENTREE_RSCRIPT, or else Rscript, has the package."""
    words = [*command("LATENTREE_RSCRIPT", "Rscript"), "-e"]
    try:
        run([*words, f"library({package})"])
    except (OSError, RuntimeError):
        return None
    return words
