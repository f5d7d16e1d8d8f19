"""A project, worked on as the page does, but in this process."""

import json
import runpy
import shutil

import msgspec

from latentree.model.naming import rename_latents
from latentree.workflows.workbench import drafts, fits, steps
from latentree.workflows.workbench.edit import refits
from latentree.workflows.workbench.handover import making, shelf
from latentree.workflows.workbench.home import Home
from latentree.workflows.workbench.index import Reading, Setup
from latentree.workflows.workbench.project import advance, find_draft
from latentree.workflows.workbench.steer import interviews


def deaf(event):
    pass


class Desk:
    """`draft` is the model that is being worked on."""

    def __init__(self, folder, table, codebook=None, **reading):
        self.folder, self.table, home = folder, table, Home(folder / "projects")
        self.project, self.draft = home.project(home.add(table.name, [table.read_bytes()])), None
        file = None if codebook is None else self.project.new_file("codebooks", ".csv")
        if file:
            codebook.to_csv(self.project.folder / file, index=False, encoding="utf-8-sig")
        with self.project.change() as index:
            index.setup = Setup(Reading(**reading), file)

    @property
    def seen(self):
        if self.draft is None:
            return {}
        version = find_draft(self.project.index, self.draft, None).version
        return {"draft": self.draft, "version": version}

    @property
    def model(self):
        return self.project.model(self.seen["version"])

    def fit(self, step, listener=deaf):
        self.draft = fits.fit(self.project, fits.Request(step, self.project.index.setup), listener)

    def choose(self, classes):
        drafts.choose(self.project, drafts.Choice(**self.seen, classes=classes))

    def edit(self, **edit):
        asked = refits.Asked(**self.seen, step=steps.Edit(**edit))
        self.draft = refits.edit(self.project, asked).draft

    def search(self):
        self.draft = refits.search_on(self.project, drafts.Seen(**self.seen), deaf).draft

    def rename(self, latents, states):
        model, parent = rename_latents(self.model, latents, states), self.seen["version"]
        setup = self.project.version(parent).setup
        version = self.project.store(model, steps.Rename(latents, states), setup, parent)
        with self.project.change() as index:
            advance(index, self.draft, version)

    def start(self, task, **options):
        """The interview's number, and its session."""
        number = interviews.start(
            self.project, interviews.Start(task, **self.seen, **options), deaf
        )
        return number, interviews.open_session(self.project, number)

    def take(self, number):
        self.draft = interviews.take_model(self.project, shelf.Which(number), deaf)

    def order(self, kind, **options):
        """The downloads that it makes."""
        request = msgspec.convert({"order": {"kind": kind} | options} | self.seen, making.Request)
        numbers = making.make(self.project, request, deaf)
        return [shelf.download(self.project, shelf.Which(number)) for number in numbers]

    def run_script(self, **contents):
        """In a folder of its own, with the table. Gives that, and the script's variables."""
        files = self.order("script", contents=contents)
        (away := self.folder / f"away {self.project.index.revision}").mkdir()
        for path, name in [*files, (self.table, self.table.name)]:
            shutil.copy(path, away / name)
        return away, runpy.run_path(str(away / files[-1].name))

    def both_models(self, away):
        """The project's and the script's, as their files have them."""
        ours = self.project.folder / self.project.version(self.seen["version"]).file
        return _without_origin(ours), _without_origin(next(away.glob("*repeated model.json")))


def _without_origin(path):
    """An estimator notes its call and its input's columns in its own way."""

    def kept(own):
        return {key: value for key, value in own.items() if key not in ("settings", "inputs")}

    return json.loads(path.read_bytes(), object_hook=kept)
