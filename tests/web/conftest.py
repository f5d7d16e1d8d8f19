"""Real server processes."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import latentree as lt
from tests.conftest import absent
from tests.web.driving import LAPTOP, settle
from tests.web.firefox import launched

MARKUP = '<img src=x onerror="document.title=1">'
MISPLACED = ["../secret.png", "link.png", "fake.png", "drawn.svg", "", "http://127.0.0.1/0.png"]


class Process:
    def __init__(self, words, environment=None):
        self.process = subprocess.Popen(
            [sys.executable, *map(str, words)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=environment,
        )
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.communicate()[1]
        self.port, self.query = urlsplit(self.address).port, urlsplit(self.address).query

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        return "".join(self.process.communicate()) if not self.process.stdout.closed else ""

    def send(self, path, body=None, query=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        target = f"{path}?{self.query if query is None else query}"
        headers = {"Content-Type": "application/json"} | headers
        connection.request("GET" if body is None else "POST", target, body, headers)
        with connection.getresponse() as reply:
            reply.body = reply.read()
        connection.close()
        return reply


class Server(Process):
    def __init__(self, folder, *arguments, port=0, browse=False, program=("-m", "latentree")):
        self.file = folder / "a.interview"
        flags = "--file", self.file, "--port", port, *["--no-browser"] * (not browse)
        super().__init__((*program, "steer", *arguments, *flags))

    def state(self):
        return json.loads(self.send("/state").body)

    def act(self, state, kind, **more):
        seen = {"interview": state["interview"], "revision": state["revision"]}
        return self.send("/act", json.dumps(seen | {"kind": kind} | more))

    def items(self):
        return [card["item"] for card in self.state()["question"]["cards"]]

    def told(self):
        return lt.Interview.open(self.file).answers


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table") / "inside"
    folder.mkdir()
    for name in [f"{row}.png" for row in range(30)] + ["../secret.png"]:
        Image.new("RGB", (4, 4)).save(folder / name)
    (folder / "link.png").symlink_to(folder.parent / "secret.png")
    (folder / "fake.png").write_text("<script></script>")
    (folder / "drawn.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    pictures = [f"{row}.png" for row in range(23)] + MISPLACED + [folder.parent / "secret.png"]
    places = np.array([[0, 0], [0, 3], [8, 1]] * 10) + np.random.default_rng(0).normal(
        0, 1, (30, 2)
    )
    frame = pd.DataFrame(places.round(2), columns=["x", "y"])
    frame.assign(picture=pictures, **{"=note": MARKUP}).to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


@pytest.fixture
def serve(tmp_path):
    started = []

    def start(*arguments, **options):
        started.append(Server(tmp_path, *arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture(scope="module")
def pictured(table, tmp_path_factory):
    flags = "--task", "classification", "--image", "picture", "--show", "x,=note"
    server = Server(tmp_path_factory.mktemp("pictured"), table, *flags)
    yield server
    server.stop()


@pytest.fixture
def firefox(tmp_path):
    if (program := shutil.which(os.environ.get("LATENTREE_FIREFOX", "firefox-esr"))) is None:
        absent("no firefox-esr on PATH: install it, or name a Firefox in LATENTREE_FIREFOX")
    with launched(program, tmp_path) as browser:
        yield browser


@pytest.fixture
def context(browser):
    """No script may fail, break the page's policy, or reach anything but a server."""
    context, faults = browser.new_context(viewport=LAPTOP), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    context.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield context
    context.close()
    assert faults == []


@pytest.fixture
def visit(context):
    def open_tab(server):
        page = context.new_page()
        page.goto(server.address)
        settle(page, server.state()["revision"])
        return page

    return open_tab
