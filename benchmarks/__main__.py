"""Run the named benchmarks, or all. Exits with 1 if a target is missed."""

import argparse
import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # for the peers too

from benchmarks import classes, command, interviews, trees

BENCHMARKS = {
    "trees": trees.scores_and_times,
    "shapes": trees.true_shapes,
    "coil": command.coil,
    "classes": classes.against_stepmix,
    "waiting": interviews.waiting,
    "large": interviews.large_table,
    "start-up": command.start_up,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
names = parser.parse_args().names or list(BENCHMARKS)
if unknown := set(names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(unknown)}")
missed = 0
print("| Measure | Measured | Target | Met |\n| --- | --- | --- | --- |")
for name in names:
    for measure, figure, target, met in BENCHMARKS[name]():
        verdict = "" if met is None else "yes" if met else "NO"
        print(f"| {measure} | {figure} | {target} | {verdict} |", flush=True)
        missed += verdict == "NO"
sys.exit(1 if missed else 0)
