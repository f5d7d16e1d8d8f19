"""What steer, result and simulate do."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from latentree.analysis.summary import aligned
from latentree.cli import tasks
from latentree.cli.cards import MOST_SHOWN, Cards, digest_of
from latentree.cli.console import ProgressLine, say
from latentree.cli.dialogues import DIALOGUES
from latentree.cli.inputs import Flag, Source, check_out, named
from latentree.cli.known import known_answers
from latentree.cli.terminal import converse, overview, show
from latentree.errors import InputError, checked_seed, counted, notify, whole_number
from latentree.interview.engine import MOST_ANSWERS, Interview
from latentree.interview.journal import StoredJournal
from latentree.simulation import Expert, against_random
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


def _known(path: Path | None, encoding: str, stored: Stored) -> dict[Any, Any]:
    """The file's answers, less those that the interview has already."""
    if path is None:
        return {}
    interview, task, cards, _ = stored
    kind = {"classification": "classes", "tagging": "tags"}.get(task)
    labels = list(getattr(interview.result(), kind)) if kind else []
    answers = known_answers(read_text(path, encoding).frame, task, cards, labels)
    told = set(interview.answers)
    return {atom: answer for atom, answer in answers.items() if (atom, answer) not in told}


def _start(source: Source, task: tasks.Task, asking: Asking, visible: Flag) -> Stored:
    table = read_text(source.path, source.encoding)
    frame = interpreted(table, source.keep_na)
    codes = {name: own for name, own in tasks.codes_in(source, frame).items() if own}
    used, texts = tasks.used_columns(task, frame, [])
    chosen = named("--show", visible, list(frame.columns))
    structure = tasks.structure_for(
        task, tasks.blanked(frame[used], codes), texts, task.given_labels
    )
    blocks = getattr(getattr(structure, "features", None), "blocks", ())
    texts = [block.name for block in blocks if isinstance(block, Text)]
    default = list(dict.fromkeys(texts + (used or list(frame.columns))))[:MOST_SHOWN]
    seed, size, selection = asking
    interview = Interview(structure, seed, snapshot_size=size, selection=selection)
    return Stored(
        interview, task.name, Cards.of(table.frame, frame, texts, chosen or default), codes
    )


def _resume(path: Path, source: Source | None, task: str | None) -> Stored:
    stored = _open(path)
    if stored.task not in DIALOGUES or task not in (None, stored.task):
        raise InputError(f"{path} is an interview about {stored.task}. Choose another --file.")
    given = source is not None and source.path.exists() and stored.cards.digest is not None
    if (
        source
        and given
        and digest_of(read_text(source.path, source.encoding).frame) != stored.cards.digest
    ):
        raise InputError(
            f"{path} is about another table than {source.path}. Leave the table out to go on with "
            "the stored rows, or choose another --file."
        )
    say(f"Going on with {path}, with the rows and settings that it was started with.")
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
    resuming = path.exists()
    if resuming:
        stored = _resume(path, source, task.name or None)
    else:
        assert source is not None
        task.check()
        check_out(path)
        stored = _start(source, task, asking, visible)
    interview = stored.interview
    if answers := _known(known, encoding, stored):
        interview.tell(answers)
        say(f"Took {counted(len(answers), 'known answer')} from {known}.")
    if not resuming:  # only now, so that bad input leaves no file
        settings, arrays = stored.cards.dump()
        interview._store(path, settings | {"missing": stored.missing}, arrays)
    converse(interview, stored.task, stored.cards)
    held = counted(len(interview.answers), "answer")
    say(f"{path} holds {held}. For the outcome: latentree result {path} --out rows.csv")


def result(path: Path, out: Path | None, new: Source | None) -> None:
    check_out(out, path, *([new.path] if new else []))
    if new and out is None:
        raise InputError("--apply needs --out, to name the file to write.")
    interview, task, cards, missing = _open(path)
    if not interview.answers:
        notify("The interview has no answers yet, so this is only the machine's first guess.")
    if out is not None:
        if new is None:
            given, outcome = (
                cards.frame[cards.identifiers + cards.texts],
                interview.result().table(),
            )
        else:
            table = read_text(new.path, new.encoding)
            frame = interpreted(table, new.keep_na)
            frame = tasks.blanked(tasks.blanked(frame, missing), tasks.codes_in(new, frame))
            names = [
                n for n in frame if n in {*cards.identifiers, *cards.texts, *identifiers_in(frame)}
            ]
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
    used, texts = tasks.used_columns(task, frame, hidden)
    structure = tasks.structure_for(task, frame[used], texts, task.given_labels or labels)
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
