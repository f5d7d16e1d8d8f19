"""Edit a model, or search on from it. The first change of a fit gets a row of its own."""

from typing import Literal

import msgspec

from latentree.analysis.sample import weights_for
from latentree.errors import InputError
from latentree.estimators.editing.refitting import Outcome, Refitter
from latentree.estimators.editing.requests import Request
from latentree.model.model import Model
from latentree.runtime.interrupts import uninterrupted
from latentree.search.run import Run
from latentree.text import shortened
from latentree.workflows.events import ColumnsChosen, Listener
from latentree.workflows.workbench.drafts import Seen
from latentree.workflows.workbench.project import Project, add_draft, advance, find_draft
from latentree.workflows.workbench.steps import Edit, Rename, Search

SLIGHT = 2  # a difference in BIC that is not worth a mention (Kass and Raftery 1995)


class Asked(Seen):
    step: Edit


class Changed(msgspec.Struct, frozen=True):
    draft: int
    file: str
    done: str
    cost: str
    verdict: Literal["better", "worse", "same"]
    notes: tuple[str, ...]
    added: str | None  # a new latent


def edit(project: Project, asked: Asked) -> Changed:
    return long_edit(project, asked, lambda event: None)


def long_edit(project: Project, asked: Asked, listener: Listener) -> Changed:
    refitter, run = _begin(project, asked, listener)
    outcome = refitter.edit(Request(**msgspec.structs.asdict(asked.step)), run)
    if outcome.model.record and outcome.model.record.cut_short:
        raise InputError("The refit was stopped, so the model is as it was.")
    return _keep(project, asked, asked.step, outcome)


def search_on(project: Project, asked: Seen, listener: Listener) -> Changed:
    refitter, run = _begin(project, asked, listener)
    return _keep(project, asked, Search(), refitter.search(run))


def _begin(project: Project, asked: Seen, listener: Listener) -> tuple[Refitter, Run]:
    find_draft(project.index, asked.draft, asked.version)
    model, frame = project.model(asked.version), project.frame(project.version(asked.version).setup)
    listener(ColumnsChosen(tuple(own.name for own in model.columns)))
    run = Run(model.record.seed if model.record else 0, progress=listener)
    return Refitter(model, frame, weights_for(model, frame, None)), run


@uninterrupted()
def _keep(project: Project, asked: Seen, step: Edit | Search, outcome: Outcome) -> Changed:
    before, old = project.version(asked.version), project.model(asked.version)
    done = f"{outcome.done[0].upper()}{outcome.done[1:]}."
    if outcome.model is old:
        return Changed(asked.draft, before.file, done, "", "same", (), None)
    version = project.store(outcome.model, step, before.setup, asked.version)
    steps = (own.step for own in reversed(project.lineage(asked.version)))
    is_own = isinstance(next(own for own in steps if not isinstance(own, Rename)), Edit | Search)
    with project.change() as index:
        draft = next((own for own in index.drafts if own.number == asked.draft), None)
        # A long search is not thrown away because its model was changed or removed meanwhile.
        if draft and draft.version == asked.version and is_own:
            advance(index, asked.draft, version)
        else:
            name = shortened(draft.name, 200).removesuffix(", edited") if draft else "Tree"
            draft = add_draft(index, f"{name}, edited", version)
    notes = project.worded([*outcome.notes, *_cautions(outcome.model)])
    names = {own.name for own in outcome.model.latents} - {own.name for own in old.latents}
    added = names.pop() if len(names) == 1 else None
    return Changed(draft.number, version.file, done, *_verdict(outcome.cost), notes, added)


def _cautions(model: Model) -> tuple[str, ...]:
    record = model.record
    return record.notices[record.table_notices or 0 :] if record else ()


def _verdict(cost: float) -> tuple[str, Literal["better", "worse", "same"]]:
    if abs(cost) < 0.15:
        return "BIC is the same.", "same"
    change = f"BIC {'rose' if cost > 0 else 'fell'} by {abs(cost):,.1f}"
    if abs(cost) < SLIGHT:
        return f"{change}, which is too little to matter.", "same"
    return (f"{change}: worse.", "worse") if cost > 0 else (f"{change}: better.", "better")
