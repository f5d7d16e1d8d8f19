"""Steer a model in the browser, take it back, and download its rows."""

from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from latentree.web.server import Site
from latentree.workflows.interviews.session import Session
from tests.web.conftest import MARKUP
from tests.web.workbench.driving import serious_faults, settle


@pytest.fixture(scope="module")
def project(workbench, survey):
    project = workbench.upload(survey, "poll.csv")
    project.act("name-draft", **project.fit(effort="quick"), name=MARKUP)
    return project


def test_steer_take_and_download(project, tab):
    page = tab(project=project.key, step="steer")
    page.set_default_timeout(120_000)  # kernels may have to compile
    page.get_by_role("button", name="Start the interview").click()
    page.wait_for_selector('body[data-revision="0"]')
    page.keyboard.press("Enter")
    page.wait_for_selector('body[data-revision="1"]')
    page.get_by_role("link", name="Back to the workbench").click()
    expect(page.locator(".interview")).to_contain_text("1 question answered")
    assert serious_faults(page) == []

    page.get_by_role("button", name="Take the result").click()
    page.wait_for_url("**step=explore**")
    page.get_by_role("button", name="Hand over").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Assigned rows").click()
    assert download.value.suggested_filename.startswith("poll - Themes of img src=x")
    assert "Theme 1" in pd.read_csv(download.value.path())
    page.reload()
    settle(page)
    expect(page.locator(".shelf")).to_contain_text(f"From Themes of {MARKUP}")
    assert serious_faults(page) == []


def test_the_guards_cover_an_interview(project, workbench):
    seen = project.seen(project.state()["drafts"][0]["number"])
    number = project.job("start-interview", task="themes", **seen)
    state, base = project.state(), f"/projects/{project.key}/interviews/{number}"
    routes = Site(Session.open(Path(state["folder"], state["interviews"][-1]["file"]))).app().routes
    for route in routes:
        path = base + route.path_format.format(row=0, ending="csv", name="main.js")
        body = "{}" if "POST" in route.methods else None
        assert workbench.send(path, body, query="token=wrong").status == 403
        assert workbench.send(path, body, Host="elsewhere.test").status == 403
        assert workbench.send(path, body, Origin="http://elsewhere.test").status == 403
    reply = workbench.send(f"{base}/state")
    assert (reply.status, reply.getheader("x-content-type-options")) == (200, "nosniff")
    project.act("remove-interview", number=number)
    assert workbench.send(f"{base}/state").status == 409
