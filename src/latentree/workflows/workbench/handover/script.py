"""A Python script, of public names only, that makes a model again from the user's table."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from msgspec.structs import asdict

from latentree.data.codebook.sheet import AUTO
from latentree.data.formats.options import ReadOptions
from latentree.data.reading import read_text
from latentree.model.choice import fits_of
from latentree.model.model import Model
from latentree.steering.journal import Entry, StoredJournal
from latentree.version import __version__
from latentree.workflows.workbench import steps
from latentree.workflows.workbench.handover import shelf
from latentree.workflows.workbench.handover.estimators import estimator_of, range_of, settings_of
from latentree.workflows.workbench.handover.literals import Call, Code, call, source
from latentree.workflows.workbench.handover.orders import Contents
from latentree.workflows.workbench.index import Setup
from latentree.workflows.workbench.project import Project
from latentree.workflows.workbench.steer.interviews import SEED, find_interview

MODEL, TABLE = Code("model"), Code("table")
OPENING = f'''"""Repeats an analysis from the workbench of latentree {__version__}.

Put this file beside the table, and run it with Python. It saves the model, the assigned rows and
the report there.
"""

import re
from pathlib import Path

import pandas as pd

import latentree as lt

here = Path(__file__).parent'''
AS_TEXT = r"""

def as_text(cell):
    is_formula = isinstance(cell, str) and re.match(r"[=@\t\r]|[+-](?![\d.]+$)", cell)
    return f"'{cell}" if is_formula else cell


# An apostrophe keeps a spreadsheet from running an answer as a formula.
for name in rows.select_dtypes(exclude="number"):
    rows[name] = rows[name].map(as_text)
rows = rows.rename(columns=as_text)"""


def is_repeatable(project: Project, version: int) -> bool:
    """Where a search was stopped depends on the moment."""
    chain = project.lineage(version)
    if isinstance(step := chain[0].step, steps.Classes):  # its best may be whole, and others not
        fits = fits_of(project.model(project.index.versions.index(chain[0])))
        finished = [own for own in fits if own.record and not own.record.cut_short]
        if len(finished) < len(range(step.least, step.most + 1)):
            return False
    return not any(own.figures.cut_short for own in chain)


def write_script(project: Project, version: int, name: str, contents: Contents) -> str:
    """`name` is the model's, for the names of the files."""
    chain, model = project.lineage(version), project.model(version)
    setup, fit = chain[0].setup, chain[0].step
    assert isinstance(fit, steps.Fit)

    def beside(what: str, ending: str) -> Code:
        return _beside(shelf.file_name(project, name, what, ending))

    parts, fits = [OPENING, *_reading(project, setup)], None
    if is_repeatable(project, version):
        is_range = isinstance(fit, steps.Classes)
        comment = "Fit latent classes, and keep the lowest BIC." if is_range else "Find a tree."
        parts.append(_said(comment, estimator_of(fit, setup)) + ".fit(table)")
        parts += (_step(project, own) for own in _lasting([own.step for own in chain[1:]]))
        saving = call("model.save", beside("repeated model", ".json"))
        parts.append(f"{_check(model)}\n{source(saving)}")
        if isinstance(fit, steps.Classes) and fit.bootstrap and model.comparison:
            settings = {"bootstrap": fit.bootstrap} | settings_of(fit, setup)
            fits = call("lt.compare_classes", TABLE, range_of(fit), **settings)
    else:
        loading = call("lt.load", beside("model", ".json"))
        parts.append(_said("A search was stopped early, which cannot be repeated.", loading))
    parts.append(_rows(model, beside("repeated rows", ".csv")))
    title = contents.title.strip() or shelf.table_name(project)
    parts.append(_report(model, contents, title, fits, beside("repeated report", ".html")))
    return "\n\n".join(parts) + "\n"


def _lasting(taken: list[steps.AnyStep]) -> list[steps.AnyStep]:
    """States are named one by one, and each such step lists all of its latent's names."""

    def named(step: steps.AnyStep | None) -> set[str]:
        return set(step.states) if isinstance(step, steps.Rename) and not step.latents else set()

    pairs = zip_longest(taken, taken[1:])
    return [own for own, later in pairs if not (named(own) and named(own) <= named(later))]


def _beside(name: str) -> Code:
    return Code(source(name, "here / "))


def _said(comment: str, value: Any, before: str = "model = ") -> str:
    """A comment holds no text of the user's."""
    return f"# {comment}\n{source(value, before)}"


def _reading(project: Project, setup: Setup) -> Iterator[str]:
    given, path = project.source(setup), project.coding(setup).codebook
    if path:
        sheet = read_text(path, ReadOptions(given.encoding, header_rows=1)).frame
        records = sheet.astype(object).to_dict("records")
        cells = sheet.astype(object).to_numpy()
        usual = AUTO if (cells == AUTO).sum() > (cells == "").sum() else ""
        rows = [{field: cell for field, cell in row.items() if cell != usual} for row in records]
        book = call("pd.DataFrame", rows, columns=list(sheet.columns))
        filling = source(call(".fillna", usual)) if usual else ""
        yield _said("What was said of the columns.", book, "codebook = ") + filling
    options = "sheet", "encoding", "header_rows", "footer_rows", "decimal", "keep_na"
    table = call(
        "lt.read_table",
        _beside(shelf.table_name(project)),
        **{name: getattr(given, name) for name in options},
        codebook=path and Code("codebook"),
    )
    yield source(table, "table = ")


def _step(project: Project, step: steps.AnyStep) -> str:
    match step:
        case steps.Choose():
            return _said("Choose the number of classes.", call("model.choose", step.classes))
        case steps.Rename():
            states = {latent: list(names) for latent, names in step.states.items()}
            latents = [step.latents] if step.latents else []
            return _said("Give names.", call("model.rename", *latents, states=states))
        case steps.Edit():
            return _said("Change it by hand.", call("model.edit", TABLE, **asdict(step)))
        case steps.Search():
            return _said("Search from here.", call("model.search", TABLE))
        case steps.Steer():
            return _steering(project, step)
    raise AssertionError(step)


def _steering(project: Project, step: steps.Steer) -> str:
    own = find_interview(project.index, step.interview, even_removed=True)
    entries = StoredJournal(project.path(own.file)).after(0)
    log = [
        (entry.kind, _as_lists(_essence(entry))) for entry in entries if entry.id <= step.revision
    ]
    kind = "lt.Themes" if own.task == "themes" else "lt.Segmentation"
    structure = call(kind, MODEL, TABLE, n_clusters=own.groups)
    interview = call("lt.Interview", structure, seed=SEED, log=Code("log"))
    return "\n".join(
        [
            _said(
                "Steer, by all that was done in the interview. Rows count from 0.", log, "log = "
            ),
            source(interview, "model = ") + ".result().model",
        ]
    )


def _essence(entry: Entry) -> Any:
    """The cards that were on show, and the spot checks, have no bearing on the result."""
    if entry.kind != "tell":
        return entry.body
    return {key: own for key, own in entry.body.items() if own and key in ("answers", "corrected")}


def _as_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_lists(own) for key, own in value.items()}
    return list(map(_as_lists, value)) if isinstance(value, list | tuple) else value


def _check(model: Model) -> str:
    return (
        "print(model.summary())\n"
        f"if abs(model.bic_ - {model.bic:.4f}) > 0.001:\n"
        f'    print("Not the workbench\'s model. Use the same table, and latentree {__version__}.")'
    )


def _report(model: Model, contents: Contents, title: str, fits: Call | None, path: Code) -> str:
    group = contents.group or model.group
    report = call(
        "analysis.write_report",
        path,
        title=title,
        fits=fits,
        covariates=contents.covariates and call("analysis.covariates", list(contents.covariates)),
        outcomes=contents.outcomes and call("analysis.outcomes", list(contents.outcomes)),
        groups=group and call("analysis.groups", group),
        invariance=contents.group,
        banner=contents.banner and call("analysis.banner", list(contents.banner)),
        support=contents.support and call("analysis.support", contents.support),
    )
    comment = "The report. A name that ends in .xlsx or .docx gives Excel or Word."
    return f"{_said(comment, call('lt.Analysis', MODEL, TABLE), 'analysis = ')}\n{source(report)}"


def _rows(model: Model, path: Code) -> str:
    states = call("model.predict", TABLE)
    if model.is_classes:
        name, names = model.latents[0]
        states = call("pd.DataFrame", {name: call("pd.Categorical.from_codes", states, [*names])})
    chances = call("model.transform", TABLE)
    chances = call("pd.DataFrame", chances, columns=call("model.get_feature_names_out"))
    return "\n".join(
        [
            _said(
                "Each row with its likeliest states and their probabilities.", states, "states = "
            ),
            source(chances, "probabilities = "),
            "rows = pd.concat([table, states, probabilities], axis=1)",
            AS_TEXT,
            source(call("rows.to_csv", path, index=Code("False"))),
        ]
    )
