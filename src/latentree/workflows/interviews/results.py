"""What result and simulate do."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

from latentree.analysis.summary import align_columns, summary
from latentree.cli.console import say
from latentree.cli.terminal import overview, show
from latentree.data.cells import fold_answer
from latentree.data.codebook.rules import identifiers_in
from latentree.data.reading import parse_values, read_text
from latentree.errors import InputError, check_seed, count_noun, notify, quote_list, whole_number
from latentree.model.exchange import ENDINGS
from latentree.model.storage import save_model
from latentree.steering.engine import MAX_ANSWERS
from latentree.steering.protocol import Structure
from latentree.workflows.inputs import Source, check_out, named
from latentree.workflows.interviews import simulation, tasks
from latentree.workflows.interviews.cards import Cards, digest_of
from latentree.workflows.interviews.known import themes_in
from latentree.workflows.interviews.steered import steered
from latentree.workflows.interviews.stored import OF_TREES, Stored, write_rows

BAR = 20  # characters for a score of 1


def _is_its_table(path: Path, cards: Cards) -> bool:
    return path.is_file() and cards.digest is not None and cards.digest == digest_of(path)


def _apply(stored: Stored, new: Source, out: Path) -> None:
    table, cards = new.text(), stored.cards
    frame = parse_values(table, new.keep_na)
    frame = tasks.blanked(tasks.blanked(frame, stored.missing), tasks.codes_in(new, frame))
    naming = {*cards.identifiers, *cards.texts, *identifiers_in(frame)}
    names = [name for name in frame if name in naming]
    write_rows(out, table.frame[names], stored.interview.result().table(frame))
    say(f"Wrote {count_noun(len(frame), 'row')} to {out}.")


def _write(stored: Stored, out: Path, new: Source | None) -> None:
    interview, task, cards, _ = stored
    if _is_its_table(out, cards):
        raise InputError(f"{out} is the table that the interview is about. Choose another --out.")
    if out.suffix.lower() in (*ENDINGS, ".html"):
        raise InputError(f"--out writes CSV, or a model as .json, so {out} would be misnamed.")
    if out.suffix.lower() == ".json":
        if task not in OF_TREES or new:
            subject = "--apply" if new else task.capitalize()
            raise InputError(f"{subject} gives rows, not a model. End --out in .csv.")
        save_model(interview.result().fitted_model, out)
        say(f"Saved the model to {out}.")
    elif new is None:
        stored.write_table(interview.result(), out)
        say(f"Wrote {count_noun(len(cards.frame), 'row')} to {out}.")
    elif task == "themes":
        raise InputError(
            "Themes are of columns, not rows. For new rows, save the model with --out model.json, "
            "and use `latentree assign`."
        )
    else:
        _apply(stored, new, out)


def result(path: Path, out: Path | None, new: Source | None) -> None:
    check_out(out, path, *([new.path] if new else []))
    if new and out is None:
        raise InputError("--apply needs --out, to name the file to write.")
    stored = Stored.open(path)
    if not stored.interview.answers:
        notify("The interview has no answers yet, so this is only the machine's first guess.")
    if out is not None:
        _write(stored, out, new)
    if stored.task == "themes":
        print(summary(stored.interview.result().fitted_model), end="\n\n")
    show(overview(stored))


class Trial(NamedTuple):
    truth: list[str]
    answers: int
    noise: float
    corrections: int
    runs: int

    def check(self) -> None:
        whole_number(self.answers, "--answers", 1, MAX_ANSWERS // 10)
        whole_number(self.corrections, "--corrections", 1, MAX_ANSWERS)
        whole_number(self.runs, "--runs", 1, 100)
        if not 0 <= self.noise <= 0.5:
            raise InputError(
                f"--noise is the share of wrong answers, from 0 to 0.5, not {self.noise}."
            )


def _problem(
    source: Source, task: tasks.Task, tree: tasks.Tree, seed: int, truth: list[str]
) -> tuple[Structure, simulation.Truth]:
    frame = read = source.read()
    if task.name == "themes":
        if len(truth) != 1 or not Path(truth[0]).is_file():
            raise InputError("For themes, --truth names a CSV file of 'column' and 'theme'.")
        themes = themes_in(read_text(truth[0], source.encoding).frame, list(frame.columns))
        structure, model = steered(source, frame, task, tree, seed)
        used = {c.name: themes[c.name] for c in model.columns if c.name in themes}
        if len(used) < 2:
            raise InputError("--truth must give themes to at least two of the tree's columns.")
        return structure, simulation.TrueThemes(used)
    frame = tasks.blanked(frame, tasks.codes_in(source, frame))
    hidden = named("--truth", truth, list(frame.columns))
    if not hidden:
        raise InputError("--truth must name the column of true values.")
    true, labels = tasks.truth_for(task.name, frame[hidden])
    if task.name == "segmentation":
        return steered(source, read, task, tree, seed, hidden)[0], true
    spelled = {fold_answer(label): label for label in labels}
    if strangers := [label for label in task.given_labels if fold_answer(label) not in spelled]:
        raise InputError(f"--labels names {quote_list(strangers)}, which --truth never gives.")
    labels = [spelled[fold_answer(label)] for label in task.given_labels] or labels
    columns, texts = tasks.used_columns(task, frame, hidden)
    return tasks.structure_for(task, frame[columns], texts, labels), true


def _print(curves: simulation.Curves, trial: Trial, as_json: bool) -> None:
    chosen, random = curves.chosen.mean(axis=0).tolist(), curves.random.mean(axis=0).tolist()
    if math.isnan(chosen[0]):
        raise InputError("The true values are all alike, so they answer nothing. Check --truth.")
    if as_json:
        means: dict[str, Any] = {"chosen": chosen, "random": random}
        print(json.dumps(curves._asdict() | means))
        return
    rows = [["Answers", "Chosen", "", "Random", ""]]
    for count, *scores in zip(curves.answers, chosen, random, strict=True):
        bars = [(f"{score:.3f}", "█" * round(BAR * score)) for score in scores]
        rows.append([str(count), *bars[0], *bars[1]])
    title = f"{curves.measure} with simulated answers, {trial.noise:.0%} of them wrong"
    show(
        [
            f"{title}: the mean of {count_noun(trial.runs, 'run')}.",
            "",
            *align_columns(rows, ">><><"),
        ]
    )


def simulate(
    source: Source,
    task: tasks.Task,
    tree: tasks.Tree,
    asking: tasks.Asking,
    trial: Trial,
    plot: Path | None,
    as_json: bool,
) -> None:
    task.check(source, tree)
    trial.check()
    seed, size, selection = asking
    seeds = range(check_seed(seed), seed + trial.runs)
    if plot:
        from latentree.report.curves import check_plot

        check_plot(plot)
    structure, true = _problem(source, task, tree, seed, trial.truth)
    if structure.n_items < structure.arity:
        raise InputError(f"The table needs at least {structure.arity} rows to ask anything about.")
    expert = simulation.Expert(true, trial.noise, trial.corrections)
    curves = simulation.against_random(
        structure, expert, trial.answers, seeds, selection, size, tree.progress.note
    )
    tree.progress.close()
    _print(curves, trial, as_json)
    if plot:
        from latentree.report.curves import plot_curves

        plot_curves(curves, plot)
        say(f"Drew the curves in {plot}.")
