"""Play a simulated expert, with chosen questions and with random ones."""

from itertools import product

import numpy as np

from latentree.data.reading import read_table
from latentree.errors import InputError, check_seed, whole_number
from latentree.report.curves import Curves
from latentree.runtime.threads import Progress
from latentree.steering.engine import MAX_ANSWERS, Interview
from latentree.workflows.events import Listener
from latentree.workflows.interviews.settings import InterviewSpec, SimulationSpec
from latentree.workflows.interviews.simulation import Expert, learning_curve
from latentree.workflows.interviews.tasks import select_task
from latentree.workflows.settings import SettingError, as_setting_error

POINTS = 10  # on a curve, after its start


def simulate(spec: InterviewSpec, play: SimulationSpec, listener: Listener) -> Curves:
    task, source = select_task(spec), spec.source
    with as_setting_error():
        whole_number(play.answers, "answers", 1, MAX_ANSWERS // 10)
        whole_number(play.corrections, "corrections", 1, MAX_ANSWERS)
        whole_number(play.runs, "runs", 1, 100)
    if not 0 <= play.noise <= 0.5:
        raise SettingError(f"noise is the share of wrong answers, from 0 to 0.5, not {play.noise}.")
    seeds = range(check_seed(spec.run.seed), spec.run.seed + play.runs)
    frame = read_table(
        source.path, sheet=source.sheet, encoding=source.encoding, keep_na=source.keep_na
    )
    structure, truth = task.problem(spec, frame, play.truth, listener)
    if structure.n_items < structure.arity:
        raise InputError(f"The table needs at least {structure.arity} rows to ask anything about.")
    expert, runs = Expert(truth, play.noise, play.corrections), []
    points = np.unique(np.linspace(0, play.answers, POINTS + 1).round()).astype(int).tolist()
    for run, (rule, seed) in enumerate(product((spec.selection, "random"), seeds), 1):
        listener(Progress(f"Simulating run {run} of {2 * play.runs}", np.inf))
        interview = Interview(structure, seed, snapshot_size=spec.snapshot_size, selection=rule)
        runs.append(learning_curve(interview, expert, points, seed))
        if np.isnan(runs[-1][0]):
            raise SettingError("truth has values that are all alike, so they answer nothing.")
    return Curves(truth.measure, points, *np.array(runs).reshape(2, play.runs, -1))
