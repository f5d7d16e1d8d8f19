"""The rows of the fit table: name and remove them, step back and forth, and choose classes."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from latentree.errors import InputError, Notice
from latentree.model.choice import choose_classes, n_classes
from latentree.report.contents import FIT_COLUMNS
from latentree.report.tables.whole import SEARCH_COLUMNS
from latentree.workflows.workbench.project import Conflict, Project, advance, find_draft, free_name
from latentree.workflows.workbench.steps import Choose, Number


class OfVersion(msgspec.Struct, forbid_unknown_fields=True):
    version: Number


class Seen(OfVersion):
    draft: Number


class Naming(Seen):
    name: Annotated[str, Meta(max_length=200)]


class Removal(Seen):
    removed: bool = True


class Choice(Seen):
    classes: Number


def undo(project: Project, request: Seen) -> int:
    with project.change() as index:
        draft = find_draft(index, request.draft, request.version)
        if (parent := index.versions[draft.version].parent) is None:
            raise InputError("This is the model as it was fitted, so there is nothing to undo.")
        draft.undone.append(draft.version)
        draft.version = parent
    return draft.version


def redo(project: Project, request: Seen) -> int:
    with project.change() as index:
        draft = find_draft(index, request.draft, request.version)
        if not draft.undone:
            raise Conflict
        draft.version = draft.undone.pop()
    return draft.version


def name(project: Project, request: Naming) -> str:
    if not (new := " ".join(request.name.split())):
        raise InputError("A model needs a name.")
    with project.change() as index:
        if any(own.name == new and own.number != request.draft for own in index.drafts):
            raise InputError(f"Another model is called {new!r}. Choose another name.")
        find_draft(index, request.draft, None).name = new
    return new


def remove(project: Project, request: Removal) -> bool:
    """Take it out of the fit table, or put it back. Its files stay."""
    with project.change() as index:
        here, there = (index.drafts, index.removed)[:: 1 if request.removed else -1]
        if not (found := [own for own in here if own.number == request.draft]):
            raise Conflict
        here.remove(found[0])
        if not request.removed:
            found[0].name = free_name(found[0].name, (own.name for own in there))
        there[:] = sorted(there + found, key=lambda own: own.number)
    return True


def choose(project: Project, request: Choice) -> int:
    model = choose_classes(project.model(request.version), request.classes)
    setup = project.version(request.version).setup
    version = project.store(model, Choose(request.classes), setup, request.version)
    with project.change() as index:
        return advance(index, request.draft, version).version


def fit_notices(project: Project, version: int) -> list[Notice]:
    """A model keeps only their messages, so the codes of their remedies come from the index."""
    model, codes = project.model(version), dict(project.lineage(version)[0].codes)
    said = [text for own in (model.record, model.comparison) if own for text in own.notices]
    return [Notice(text, code=codes.get(text, "")) for text in project.worded(said)]


def class_range(project: Project, request: OfVersion) -> dict[str, Any]:
    """The fit table of the range that it was chosen from, if any, and the notices of its fit."""
    model = project.model(request.version)
    if (comparison := model.comparison) is None:
        return {"fits": [], "notices": fit_notices(project, request.version)}
    fields = FIT_COLUMNS | SEARCH_COLUMNS
    return {
        "fields": [(key, *own) for key, own in fields.items() if key in comparison.table[0]],
        "fits": comparison.table,
        "chosen": n_classes(model),
        "notices": fit_notices(project, request.version),
    }
