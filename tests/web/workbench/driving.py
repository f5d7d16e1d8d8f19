"""Run `latentree open`, and use it by its routes or in a browser."""

import json
import os
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.conftest import absent
from tests.web.conftest import Process

AXE = Path(sys.prefix) / "node_modules" / "axe-core" / "axe.min.js"
TABLET = {"width": 768, "height": 1024}


class Refused(Exception):
    pass


class Workbench(Process):
    def __init__(self, home, *arguments):
        self.home = home
        words = "-m", "latentree", "open", *arguments, "--port", 0, "--no-browser"
        super().__init__(words, os.environ | {"LATENTREE_HOME": str(home)})

    def call(self, path, body=None, **query):
        """The reply's JSON, or else its bytes."""
        body = body if body is None or isinstance(body, bytes) else json.dumps(body)
        reply = self.send(path, body, f"{self.query}&{urlencode(query)}")
        if reply.status != 200:
            raise Refused(f"{reply.status} {reply.body.decode()}")
        is_json = reply.getheader("content-type") == "application/json"
        return json.loads(reply.body) if is_json else reply.body

    def upload(self, table, name="table.csv"):
        """A new project, from a frame or a file's bytes."""
        content = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
        return Project(self, self.call("/upload", content, name=name)["project"])

    def visit(self, context, **place):
        page = context.new_page()
        page.goto(f"{self.address.partition('#')[0]}#{urlencode(place)}")
        settle(page)
        return page


class Project:
    def __init__(self, server, key):
        self.server, self.key = server, key

    def state(self):
        return self.server.call(f"/projects/{self.key}/state")

    def view(self, part, /, **request):
        return self.server.call(f"/projects/{self.key}/view/{part}", request=json.dumps(request))

    def act(self, part, /, **request):
        return self.server.call(f"/projects/{self.key}/act/{part}", request)

    def start(self, part, /, **request):
        return self.server.call(f"/projects/{self.key}/job/{part}", request)

    def watch(self, number, until=lambda job: not job["running"]):
        deadline = time.monotonic() + 300
        while not until(job := next(j for j in self.state()["jobs"] if j["number"] == number)):
            assert job["running"], job
            assert time.monotonic() < deadline, job
            time.sleep(0.02)
        return job

    def job(self, part, /, **request):
        ended = self.watch(self.start(part, **request))
        if ended["error"]:
            raise Refused(ended["error"])
        return ended["result"]

    def fit(self, kind="tree", **step):
        return self.seen(self.job("fit", step={"kind": kind} | step, setup=self.state()["setup"]))

    def seen(self, draft):
        """What a request says of the model that it is about."""
        own = next(own for own in self.state()["drafts"] if own["number"] == draft)
        return {"draft": draft, "version": own["version"]}

    def model_file(self, version):
        state = self.state()
        return Path(state["folder"]) / state["versions"][version]["file"]


def settle(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def serious_faults(page):
    """Those that axe-core finds."""
    if not AXE.exists():
        absent("no axe-core: run `npm install --prefix .venv axe-core`")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")["violations"]
    return [
        (own["id"], node["html"], node["failureSummary"])
        for own in found
        if own["impact"] in ("serious", "critical")
        for node in own["nodes"]
    ]
