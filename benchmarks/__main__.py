"""Run the named benchmarks, or all. Exits with 1 if a target is missed."""

import argparse
import os
import sys
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # for the peers too

from benchmarks.calibration import designs, gaps, means, rates, regressions
from benchmarks.discovery import (
    before,
    classes,
    cluster,
    command,
    first_run,
    forms,
    imputing,
    kernel,
    predictors,
    reading,
    real,
    report,
    scale,
    seeds,
    slides,
    topics,
    trees,
)
from benchmarks.forests import coverage, hidden_cells, likelihoods
from benchmarks.leaves import mixed_speed, numeric, scales, simulated
from benchmarks.peers import classes as class_peers
from benchmarks.peers import trees as tree_peers
from benchmarks.steering import (
    classification,
    clustering,
    corrections,
    embedding,
    hierarchy,
    interviews,
    own_segments,
    page,
    segmentation,
    settled,
    tagging,
    themes,
)
from benchmarks.workbench import clicks, edits, kills

BENCHMARKS = {
    "trees": [trees.scores_and_times, trees.true_shapes],
    "east": [tree_peers.against_east],
    "islands": [tree_peers.against_bridged_islands],
    "polca": [class_peers.against_polca_parallel],
    "command": [command.coil, command.start_up],
    "first-run": [first_run.after_install],
    "real": [real.coil, real.news, real.densities],
    "seeds": [seeds.over_fitted_classes, seeds.trees],
    "scale": [scale.wide, scale.long, scale.threads],
    "before": [partial(before.against_release, name) for name in before.TABLES],
    "before-threads": [partial(before.threads, name) for name in before.LARGE],
    "topics": [topics.from_python],
    "topics-file": [topics.from_a_file],
    "cluster": [cluster.two_workers],
    "kernel": [kernel.limits],
    "slides": [slides.rl_against_dc, slides.scorers_against_bic],
    "classes": [classes.against_stepmix],
    "predictors": [predictors.against_stepmix],
    "measurements": [numeric.profiles, numeric.against_pltm_east, numeric.known_groups],
    "scales": [scales.against_nominal],
    "mixed": [simulated.no_false_classes, simulated.no_false_latents, simulated.true_shapes],
    "profiles": [mixed_speed.against_mixtures, mixed_speed.mixed_table],
    "analyst": [reading.large_csv, reading.streaming, reading.sparse_input, report.hundred_columns],
    "intervals": [means.run],
    "designs": [designs.against_survey, designs.chosen_classes, designs.false_latents],
    "forms": [forms.against_fixed],
    "three-step": [regressions.against_survey],
    "impute": [imputing.long_file],
    "calibration": [rates.run],
    "gaps": [gaps.fit_statistics, gaps.likelihood_ratio, gaps.structure, gaps.cross_validation],
    "forests": [likelihoods.held_out],
    "hidden-cells": [hidden_cells.against_scikit_learn],
    "imputations": [coverage.rubins_rules],
    "clustering": [
        clustering.four_sets,
        clustering.with_noise,
        clustering.snapshots,
    ],
    "intents": [clustering.intents],
    "pictures": [clustering.pictures],
    "classification": [classification.four_sets, classification.intents],
    "tagging": [tagging.against_random],
    "hierarchy": [hierarchy.against_random],
    "embedding": [embedding.uniform_points, embedding.crowd],
    "waiting": [interviews.waiting, interviews.large_table],
    "revising": [corrections.revising],
    "revising-trees": [corrections.revising_trees],
    "names": [corrections.names],
    "themes": [themes.branches, themes.few_rows, themes.election, themes.latency],
    "segmentation": [
        segmentation.one_latent,
        segmentation.other_targets,
        segmentation.real_tables,
        segmentation.speed,
    ],
    "own-segments": [own_segments.rules, own_segments.column_left_out],
    "settled": [settled.honesty],
    "page": [page.clicks],
    "workbench": [clicks.first_tree, edits.hand_edits, clicks.other_clicks],
    "kills": [kills.kills],
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
names = parser.parse_args().names or list(BENCHMARKS)
if unknown := set(names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(unknown)}")
missed = 0
print("| Measure | Measured | Target | Met |\n| --- | --- | --- | --- |")
for benchmark in (benchmark for name in names for benchmark in BENCHMARKS[name]):
    for measure, figure, target, met in benchmark():
        verdict = "" if met is None else "yes" if met else "NO"
        print(f"| {measure} | {figure} | {target} | {verdict} |", flush=True)
        missed += verdict == "NO"
sys.exit(1 if missed else 0)
