"""Fit a project's table. A fit is noted when it begins, so that it outlasts its process."""

import dataclasses
import math
from contextlib import suppress

import msgspec

from latentree.errors import InputError, Notice, listen_to_notices, whole_number
from latentree.model.regularity import MAX_STATES
from latentree.runtime.interrupts import uninterrupted
from latentree.runtime.threads import Progress
from latentree.workflows.discovery import jobs
from latentree.workflows.events import Event, Fitted, Listener
from latentree.workflows.settings import FitSpec, NameOrList, RunSpec
from latentree.workflows.workbench.handover.estimators import fit_text
from latentree.workflows.workbench.index import Pending, Setup
from latentree.workflows.workbench.project import Conflict, Project, add_draft
from latentree.workflows.workbench.steps import Classes, Number, Tree

STARTS = 100


class Request(msgspec.Struct, forbid_unknown_fields=True):
    step: Tree | Classes
    setup: Setup


class Begun(msgspec.Struct, forbid_unknown_fields=True):
    number: Number


def fit(project: Project, request: Request, listener: Listener) -> int | None:
    """The number of its draft."""
    with project.change() as index:
        if request.setup != index.setup:
            raise Conflict("The columns were changed in another tab. Check them, and fit again.")
        pending = Pending(index.revision, request.step, request.setup)
        index.pending.append(pending)
    return _run(project, pending, listener, has_work=False)


def resume(project: Project, request: Begun, listener: Listener) -> int | None:
    for pending in project.index.pending:
        if pending.number == request.number:
            return _run(project, pending, listener, has_work=True)
    raise Conflict


def forget(project: Project, request: Begun) -> bool:
    with project.change() as index:
        index.pending = [own for own in index.pending if own.number != request.number]
    project.discard(_checkpoint(request.number))
    return True


def _checkpoint(number: int) -> str:
    return f"fit-{number}.checkpoint"


def _run(project: Project, pending: Pending, listener: Listener, has_work: bool) -> int | None:
    """If it ends with no model, it stays pending if it `has_work` to go on from, by then."""
    step, setup, drafts = pending.step, pending.setup, []
    notices: list[Notice] = []

    def keep(event: Event) -> None:
        nonlocal has_work
        has_work |= isinstance(event, Progress) and math.isfinite(event.bic)
        if isinstance(event, Fitted):
            with uninterrupted():
                drafts.append(_keep(project, pending, event, notices))
        listener(event)

    try:
        coding = project.coding(setup)
        spec = FitSpec(
            project.source(setup),
            dataclasses.replace(coding, predictors=step.predictors, group=step.group),
            RunSpec(step.seed, checkpoint=project.path(_checkpoint(pending.number))),
            command=(fit_text(step, setup),),
            direct=tuple(NameOrList(",".join(own), own) for own in step.direct),
        )
        with suppress(KeyboardInterrupt), listen_to_notices(notices.append):
            if isinstance(step, Tree):
                jobs.discover(spec, keep, effort=step.effort)
            else:
                starts = STARTS if step.starts is None else step.starts
                options = step.bootstrap, step.variances, step.covariances
                jobs.classes(spec, keep, _counts(step), starts, *options)
    finally:
        if drafts or not has_work:
            forget(project, Begun(pending.number))
    return next(iter(drafts), None)


def _keep(project: Project, pending: Pending, fitted: Fitted, notices: list[Notice]) -> int:
    """Even if it was forgotten meanwhile, by another server that took it for dead."""
    version = project.store(fitted.model, pending.step, pending.setup, None)
    codes = {project.worded([own.message])[0]: own.code for own in notices}
    version = msgspec.structs.replace(version, codes=tuple(codes.items()))
    with project.change() as index:
        index.pending = [own for own in index.pending if own != pending]
        name = "Tree" if isinstance(pending.step, Tree) else "Class model"
        return add_draft(index, name, version).number


def _counts(step: Classes) -> range:
    least = whole_number(step.least, "The fewest classes", 1, MAX_STATES)
    most = whole_number(step.most, "The most classes", 1, MAX_STATES)
    if most < least:
        raise InputError(f"There is no number of classes from {least} to {most}. Swap them.")
    return range(least, most + 1)
