"""Reading a large CSV file, in a fresh process, beside pandas.read_csv."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.command import WATCH, megabytes_in, run
from benchmarks.common import Result

ROWS, COLUMNS, ROWS_AT_ONCE = 1_000_000, 50, 20_000
WORDS = [
    "Strongly disagree",
    "Disagree",
    '"Neither agree, nor disagree"',
    "Agree",
    "Strongly agree",
]
FORMS = {"short codes": (list("12345"), "{}"), "text answers": (WORDS, "R_{:015x}")}
READ = "import sys, {0}; assert {0}.{1}(sys.argv[1]).shape == ({2}, {3})"


def write_survey(path: Path, answers: list[str], identifier: str) -> None:
    """Simulated rows: an identifier, a fractional weight, and answers of which 4% are missing."""
    rng, choices = np.random.default_rng(0), np.array([*answers, ""], object)
    with path.open("w", encoding="utf-8") as file:
        print("id", "weight", *(f"q{n}" for n in range(COLUMNS - 2)), sep=",", file=file)
        for start in range(0, ROWS, ROWS_AT_ONCE):
            cells = rng.choice(choices, (ROWS_AT_ONCE, COLUMNS - 2), p=[0.192] * 5 + [0.04])
            weights = rng.lognormal(0, 0.5, ROWS_AT_ONCE).tolist()
            for number, (weight, row) in enumerate(
                zip(weights, cells.tolist(), strict=True), start
            ):
                file.write(f"{identifier.format(number + 1)},{weight},{','.join(row)}\n")


def _read(path: Path, module: str, function: str) -> tuple[float, float]:
    program = READ.format(module, function, ROWS, COLUMNS)
    output, seconds = run(sys.executable, "-c", WATCH, sys.executable, "-c", program, path)
    return seconds, megabytes_in(output)


def large_csv() -> Iterator[Result]:
    for form, (answers, identifier) in FORMS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "large.csv"
            write_survey(path, answers, identifier)
            subject = f"{ROWS:,} rows of {COLUMNS} {form} ({path.stat().st_size / 1e6:.0f} MB)"
            seconds, megabytes = _read(path, "latentree", "read_table")
            peer_seconds, peer_megabytes = _read(path, "pandas", "read_csv")
        yield Result(
            f"{subject}: `read_table`",
            f"{seconds:.1f} s (pandas {peer_seconds:.1f} s)",
            "under 10 s",
            seconds < 10,
        )
        yield Result(
            f"{subject}: peak memory",
            f"{megabytes:,.0f} MB (pandas {peer_megabytes:,.0f} MB)",
            "under 1,500 MB",
            megabytes < 1500,
        )
