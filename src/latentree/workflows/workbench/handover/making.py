"""Make a file to download, by the job that the command runs for it."""

import math
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from latentree.errors import collect_notices, count_noun, notify
from latentree.runtime.files import atomic_bytes, atomic_text
from latentree.runtime.threads import Progress
from latentree.workflows.discovery import codebooks, forms, jobs, outputs, queries, reports
from latentree.workflows.events import Listener
from latentree.workflows.settings import Coding, ReportSpec, RunSpec, Source
from latentree.workflows.workbench.drafts import OfVersion, Seen
from latentree.workflows.workbench.explore.subject import fitted_names
from latentree.workflows.workbench.handover import orders, shelf
from latentree.workflows.workbench.handover.script import is_repeatable, write_script
from latentree.workflows.workbench.index import Handout
from latentree.workflows.workbench.project import Project, find_draft

FOLDER = "downloads"
WHAT = {  # as in a file's name
    orders.Report: "report",
    orders.Rows: "assigned rows",
    orders.Imputation: "imputed rows",
    orders.Form: "short form",
    orders.Model: "model",
    orders.Codebook: "codebook",
    orders.Script: "script",
}


class Request(Seen):
    order: orders.AnyOrder


def choices(project: Project, request: OfVersion) -> dict[str, Any]:
    """What the page may offer for a model. Covariates and outcomes must be outside it."""
    model, setup = project.model(request.version), project.version(request.version).setup
    book, names = model.codebook, list(project.frame(setup).columns)
    fitted = fitted_names(model)
    usable = [name for name in names if book[name].use in ("answer", "ignore")]
    return {
        "table": shelf.table_name(project),
        "ending": shelf.own_ending(project),
        "columns": [
            {"name": name, "label": book[name].label, "is_fitted": name in fitted}
            for name in usable
        ],
        "latents": [model.latents[place].name for place in model.dividing],
        "group": model.group,
        "has_branches": len(model.latents) > 1,
        "is_repeatable": is_repeatable(project, request.version),
    }


def make(project: Project, request: Request, listener: Listener) -> list[int]:
    """The numbers of the new files."""
    order, version, index = request.order, request.version, project.index
    maker = _Maker(project, version, find_draft(index, request.draft, version).name, listener)
    if isinstance(order, orders.Script) and not is_repeatable(project, version):
        return [maker.make(orders.Model()), maker.make(order)]
    return [maker.make(order)]


@dataclass(frozen=True)
class _Maker:
    project: Project
    version: int
    name: str  # the model's
    listener: Listener

    def make(self, order: orders.AnyOrder) -> int:
        project = self.project
        asked = ".py" if isinstance(order, orders.Script) else order.ending
        ending = asked or shelf.own_ending(project)
        what = "figures" if ending == ".zip" else WHAT[type(order)]
        self.listener(Progress(f"Making the {what}", math.inf))
        with shelf.new_file(project, FOLDER, ending) as file, collect_notices() as notices:
            name = shelf.file_name(project, self.name, what, ending)
            about = self._write(order, project.path(file), name)
            said = project.worded(notices)
            return shelf.shelve(
                project, Handout(0, file, name, about, self.name, self.version, notices=said)
            )

    def _write(self, order: orders.AnyOrder, out: Path, name: str) -> str:
        """Returns what the file holds, in a line."""
        project, listener = self.project, self.listener
        version = project.version(self.version)
        source, model = project.source(version.setup), project.path(version.file)
        match order:
            case orders.Codebook():
                sheet = codebooks.codebook(source, project.coding(version.setup), out)
                return f"The meaning of {count_noun(len(sheet), 'column')}"
            case orders.Report():
                self._report(model, source, order.contents, out)
                return _describe(order)
            case orders.Rows():
                return f"{count_noun(outputs.assign(model, source, out), 'row')} with their states"
            case orders.Imputation(how, draws):
                done = queries.impute(model, source, out, how, draws, RunSpec(), listener)
                if how == "draw" and (advice := done.how_to_read(name)):
                    notify(advice, code="how_to_read")
                way = f"{count_noun(draws, 'draw')} each" if how == "draw" else f"the {how} answer"
                cells = count_noun(done.cells, "missing answer")
                return f"{cells} filled with {way}" if done.cells else "No answer was missing"
            case orders.Form():
                spec = forms.FormSpec(order.size, order.latent, 0.95, 0, None, [out])
                form = forms.shorten(model, source, spec, Coding(), listener)
                questions, hits = count_noun(len(form.columns), "question"), form.hit_rates.iloc[-1]
                return f"{questions} for {form.latent}, with a hit rate of {hits.iloc[0]:.0%}"
            case orders.Model(".json"):
                with model.open("rb") as saved, atomic_bytes(out) as stream:
                    shutil.copyfileobj(saved, stream)
                return "The model, for latentree"
            case orders.Model():
                jobs.export(model, out)
                return "The model, for other programs"
            case orders.Script():
                with atomic_text(out) as text:
                    text.write(write_script(project, self.version, self.name, order.contents))
                if not is_repeatable(project, self.version):
                    notify(
                        "A search that was stopped early cannot be repeated, so the script loads "
                        "the saved model. Keep that file beside it.",
                        code="not_repeatable",
                    )
                return f"A Python script, to run beside {shelf.table_name(project)}"

    def _report(self, model: Path, source: Source, contents: orders.Contents, out: Path) -> None:
        parts = msgspec.structs.asdict(contents)
        parts["title"] = contents.title.strip() or source.path.name
        with tempfile.TemporaryDirectory() as folder:
            figures = Path(folder) if out.suffix == ".zip" else None
            spec = ReportSpec(None if figures else out, figures=figures, **parts)
            reports.report(model, source, spec, Coding(), RunSpec(), self.listener)
            if figures:
                with atomic_bytes(out) as stream, zipfile.ZipFile(stream, "w") as archive:
                    for path in sorted(figures.iterdir()):
                        archive.write(path, path.name, zipfile.ZIP_DEFLATED)


def _describe(order: orders.Report) -> str:
    own = order.contents
    parts = [
        own.covariates and count_noun(len(own.covariates), "covariate"),
        own.outcomes and count_noun(len(own.outcomes), "outcome"),
        own.group and f"groups by {own.group}",
        own.banner and f"a banner of {count_noun(len(own.banner), 'column')}",
        own.support and "branch support",
    ]
    added = ", ".join(str(part) for part in parts if part)
    subject = "The report's figures" if order.ending == ".zip" else "The report"
    return f"{subject}, with {added}" if added else subject
