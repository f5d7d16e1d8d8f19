"""What steer, result and simulate do."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from latentree.analysis.summary import aligned
from latentree.cli import tasks
from latentree.cli.cards import MOST_SHOWN, Cards, digest_of
from latentree.cli.console import ProgressLine, say
from latentree.cli.dialogues import DIALOGUES
from latentree.cli.inputs import Flag, Source, check_out, named
from latentree.cli.known import known_answers, tags_in
from latentree.cli.terminal import converse, overview, show
from latentree.errors import InputError, checked_seed, counted, listed, notify, whole_number
from latentree.interview.engine import MOST_ANSWERS, Interview
from latentree.interview.journal import StoredJournal
from latentree.simulation import Expert, against_random
from latentree.tables.cells import folded
from latentree.tables.coding import identifiers_in
from latentree.tables.reading import interpreted, read_text
from latentree.tables.text import Text
from latentree.tables.writing import beside, write_csv

BAR = 20  # characters for a score of 1


class Asking(NamedTuple):
    seed: int
    snapshot_size: int | None
    selection: str


class Stored(NamedTuple):
    interview: Interview
    task: str
    cards: Cards
    missing: dict[str, tuple[str, ...]]  # the codes that stood for no answer, by column


def _open(path: Path) -> Stored:
    journal = StoredJournal(path)
    interview, settings, arrays = Interview._reopened(journal)
    try:
        cards = Cards.restore(settings, arrays, interview.structure.n_items)
    except (TypeError, ValueError) as error:
        raise journal.damaged(error) from error
    task = type(interview.structure).__name__.lower()
    return Stored(interview, task, cards, settings.get("missing", {}))


def _tell_known(table: pd.DataFrame, stored: Stored) -> None:
    """Tell the file's answers, less those that stand already, so that a command can be repeated."""
    interview, task, cards, _ = stored
    structure: Any = interview.structure
    # Tags met midway are left out: the file does not say that its rows lack those.
    labels = structure.tags if task == "tagging" else getattr(interview.result(), "classes", [])
    answers, names = known_answers(table, task, cards, list(labels))
    latest, final = dict(interview.answers), dict(answers)
    rounds: list[dict[Any, Any]] = []  # one tell holds one answer for each atom
    seen: Counter[Any] = Counter()
    for atom, answer in dict.fromkeys(answers):
        if latest.get(atom) != final[atom]:
            rounds += [{}] * (seen[atom] == len(rounds))
            rounds[seen[atom]][atom] = answer
            seen[atom] += 1
    for told in rounds:
        interview.tell(told)
    for item, name in names.items() if rounds else ():
        interview.name(int(interview.result().labels[item]), name)
    say(f"Took {counted(seen.total(), 'new answer')} from --known.")


def _start(
    source: Source, task: tasks.Task, asking: Asking, visible: Flag, tags: list[str]
) -> Stored:
    table = source.text()
    frame = interpreted(table, source.keep_na)
    codes = {name: own for name, own in tasks.codes_in(source, frame).items() if own}
    used, texts = tasks.used_columns(task, frame, [])
    chosen = named("--show", visible, list(frame.columns))
    structure = tasks.structure_for(
        task, tasks.blanked(frame[used], codes), texts, task.given_labels or tags
    )
    blocks = getattr(getattr(structure, "features", None), "blocks", ())
    texts = [block.name for block in blocks if isinstance(block, Text)]
    kept = [block.name for block in blocks]
    default = list(dict.fromkeys(texts + (used or list(frame.columns))))[:MOST_SHOWN]
    seed, size, selection = asking
    interview = Interview(structure, seed, snapshot_size=size, selection=selection)
    return Stored(
        interview,
        task.name,
        Cards.of(source.path, table.frame, frame, texts, chosen or default, kept),
        codes,
    )


def _resume(path: Path, source: Source | None, task: str | None) -> Stored:
    stored = _open(path)
    if stored.task not in DIALOGUES or task not in (None, stored.task):
        raise InputError(f"{path} is an interview about {stored.task}. Choose another --file.")
    if (
        source
        and source.path.is_file()
        and stored.cards.digest not in (None, digest_of(source.path))
    ):
        raise InputError(
            f"{path} is about another table than {source.path}. Leave the table out to go on with "
            "the stored rows, or choose another --file."
        )
    if source and not source.path.exists():
        notify(f"There is no {source.path}. The interview has its own copy of the rows.")
    say(f"Going on with {path}. It keeps the rows, labels and settings that it started with.")
    return stored


def steer(
    source: Source | None,
    encoding: str,
    task: tasks.Task,
    asking: Asking,
    path: Path | None,
    visible: Flag,
    known: Path | None,
) -> None:
    if path is None and source is not None:
        path = Path(f"{source.path.name.partition('.')[0]}.interview")
    if path is None or not (path.exists() or (source and task.name)):
        raise InputError("To start, give a table and --task. To go on, give an existing --file.")
    table = None if known is None else read_text(known, encoding).frame
    resuming = path.exists()
    if resuming:
        stored = _resume(path, source, task.name or None)
    else:
        assert source is not None
        task.check()
        check_out(path)
        stored = _start(
            source,
            task,
            asking,
            visible,
            tags_in(table) if table is not None and task.name == "tagging" else [],
        )
    interview = stored.interview
    if table is not None:
        _tell_known(table, stored)
    if not resuming:  # only now, so that bad input leaves no file
        settings, arrays = stored.cards.dump()
        interview._store(path, settings | {"missing": stored.missing}, arrays)
    converse(interview, stored.task, stored.cards)
    held = counted(len(interview.answers), "answer")
    say(f"{path} holds {held}. For the outcome: latentree result {path} --out rows.csv")


def _is_its_table(path: Path, cards: Cards) -> bool:
    return path.is_file() and cards.digest is not None and cards.digest == digest_of(path)


def result(path: Path, out: Path | None, new: Source | None) -> None:
    check_out(out, path, *([new.path] if new else []))
    if new and out is None:
        raise InputError("--apply needs --out, to name the file to write.")
    interview, task, cards, missing = _open(path)
    if out is not None and _is_its_table(out, cards):
        raise InputError(f"{out} is the table that the interview is about. Choose another --out.")
    if not interview.answers:
        notify("The interview has no answers yet, so this is only the machine's first guess.")
    if out is not None:
        if new is None:
            given, outcome = (
                cards.frame[cards.identifiers + cards.texts or cards.shown],
                interview.result().table(),
            )
        else:
            table = new.text()
            frame = interpreted(table, new.keep_na)
            frame = tasks.blanked(tasks.blanked(frame, missing), tasks.codes_in(new, frame))
            naming = {*cards.identifiers, *cards.texts, *identifiers_in(frame)}
            names = [name for name in frame if name in naming]
            given, outcome = table.frame[names], interview.result().table(frame)
        added = {"row": pd.RangeIndex(1, len(given) + 1).to_numpy()}
        added |= {name: column.to_numpy() for name, column in outcome.items()}
        write_csv(out, beside(given, added))
        say(f"Wrote {counted(len(given), 'row')} to {out}.")
    show(overview(interview, task, cards))


def simulate(
    source: Source,
    task: tasks.Task,
    asking: Asking,
    truth: list[str],
    answers: int,
    noise: float,
    corrections: int,
    runs: int,
    plot: Path | None,
    as_json: bool,
    progress: ProgressLine,
) -> None:
    task.check()
    whole_number(answers, "--answers", 1, MOST_ANSWERS // 10)
    whole_number(corrections, "--corrections", 1, MOST_ANSWERS)
    seeds = range(checked_seed(asking.seed), asking.seed + whole_number(runs, "--runs", 1, 100))
    if not 0 <= noise <= 0.5:
        raise InputError(f"--noise is the share of wrong answers, from 0 to 0.5, not {noise}.")
    if plot:
        from latentree.report.curves import check_plot

        check_plot(plot)
    frame = source.read()
    frame = tasks.blanked(frame, tasks.codes_in(source, frame))
    hidden = named("--truth", truth, list(frame.columns))
    if not hidden:
        raise InputError("--truth must name the column of true values.")
    true, labels = tasks.truth_for(task.name, frame[hidden])
    spelled = {folded(label): label for label in labels}
    if strangers := [label for label in task.given_labels if folded(label) not in spelled]:
        raise InputError(f"--labels names {listed(strangers)}, which --truth never gives.")
    labels = [spelled[folded(label)] for label in task.given_labels] or labels
    used, texts = tasks.used_columns(task, frame, hidden)
    structure = tasks.structure_for(task, frame[used], texts, labels)
    if structure.n_items < structure.arity:
        raise InputError(f"The table needs at least {structure.arity} rows to ask anything about.")
    expert = Expert(true, noise, corrections)
    curves = against_random(
        structure, expert, answers, seeds, asking.selection, asking.snapshot_size, progress.note
    )
    progress.close()
    chosen, random = curves.chosen.mean(axis=0).tolist(), curves.random.mean(axis=0).tolist()
    if math.isnan(chosen[0]):
        raise InputError("The true values are all alike, so they answer nothing. Check --truth.")
    if as_json:
        print(
            json.dumps(
                {
                    "measure": curves.measure,
                    "answers": curves.answers,
                    "chosen": chosen,
                    "random": random,
                }
            )
        )
    else:
        rows = [["Answers", "Chosen", "", "Random", ""]]
        for count, *scores in zip(curves.answers, chosen, random, strict=True):
            bars = [(f"{score:.3f}", "█" * round(BAR * score)) for score in scores]
            rows.append([str(count), *bars[0], *bars[1]])
        title = f"{curves.measure} with simulated answers, {noise:.0%} of them wrong"
        show([f"{title}: the mean of {counted(runs, 'run')}.", "", *aligned(rows, ">><><")])
    if plot:
        from latentree.report.curves import plot_curves

        plot_curves(curves, plot)
        say(f"Drew the curves in {plot}.")
