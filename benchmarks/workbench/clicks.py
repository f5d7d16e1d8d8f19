"""From a drop to a tree, and from any other click to all that it shows, in Chromium."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.common import ROOT, Result, training_file

PAUSE = 1_000  # milliseconds that a person takes between clicks
READY = 5  # seconds from the address to the first drop
# Counts the requests under way, but for the slow figures that the page shows after the rest.
COUNTING = """{
  const plain = fetch;
  window.waits = 0;
  window.fetch = (address, options) => {
    const counts = !/state\\?|unexplained-pairs|prepare-cross|errors%22%3Atrue/.test(address);
    waits += counts;
    return plain(address, options).finally(() => setTimeout(() => (waits -= counts), 10));
  };
}"""
# Seconds until the page has answered, and until those figures are painted too.
TIMED = """async (target, choice) => {
  target.focus();
  const [start, frame] = [performance.now(), () => new Promise(requestAnimationFrame)];
  const send = (event) => target.dispatchEvent(event);
  if (choice) {
    target[target.matches("select") ? "selectedIndex" : "value"] = choice;
    send(new Event("change", { bubbles: true }));
  } else if (target.matches("button, input")) target.click();
  else send(new KeyboardEvent("keydown", { key: "Enter", bubbles: true, composed: true }));
  const isBusy = () => document.querySelector("main").ariaBusy === "true";
  const after = async (isWaiting) => {
    do await frame();
    while (isWaiting());
    await new Promise((painted) => setTimeout(painted));
    return (performance.now() - start) / 1000;
  };
  const [first, all] = await Promise.all([after(() => waits), after(isBusy)]);
  return [all > 0.9 ? first : all, all]; // a quick click is given whole
}"""
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@contextmanager
def served():
    """A new server, and a browser's context."""
    from playwright.sync_api import sync_playwright

    from tests.web.driving import LAPTOP
    from tests.web.workbench.driving import Workbench

    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        server = Workbench(Path(home))
        try:
            yield server, browser.new_context(viewport=LAPTOP)
        finally:
            server.stop()


def first_tree() -> Iterator[Result]:
    text, seconds = (ROOT / "examples/anes96.csv").read_text(), []
    for _ in range(3):
        with served() as (server, context):
            page = server.visit(context)
            time.sleep(READY)
            began = time.perf_counter()
            page.evaluate(DROP, ["anes96.csv", text])
            page.get_by_role("button", name="Find the tree").click()
            page.locator('.tree-view [data-name="Y1"]').wait_for()
            seconds.append(time.perf_counter() - began)
    figure = f"1 click, {np.median(seconds):.2f} s, and at most {max(seconds):.2f} s"
    measure = "From dropping anes96 on a new server to its tree"
    yield Result(measure, figure, "2 clicks, under 3 s", max(seconds) < 3)


def _clicks(page) -> Iterator[tuple]:
    """Each one's name, its target, and what is chosen or typed there."""

    def button(name: str, within: str = "body"):
        return name, page.locator(within).get_by_role("button", name=name, exact=True).first, None

    def node(name: str):
        return f"{name} in the tree", page.locator(f'.tree-view [data-name="{name}"]'), None

    words = page.locator(".tree-view [data-name]:not([data-name^=Y])")
    yield button("Explore", "nav[aria-label=Steps]")
    for number in 1, 7, 12:
        yield node(f"Y{number}")
        yield button("Rows")
        yield button("Cross")
        yield node(words.nth(7 * number).get_attribute("data-name"))
        yield button("What if")
        yield "an answer", page.locator("button.answer").nth(1), None
        yield button("Change")
        yield button("Profiles")
        yield "a state's name", page.get_by_label("Name of state 1"), "rare"
        yield button("Undo")
        yield node(words.nth(5 * number).get_attribute("data-name"))
    yield from map(button, ["Fit", "Steer", "Hand over", "Columns"])
    for number in 1, 2:
        yield "a column's tick", page.locator("tbody input[type=checkbox]").nth(number), None
        yield "a column's use", page.get_by_label("Use of").nth(number), 1
    yield button("Undo")


def other_clicks() -> Iterator[Result]:
    with served() as (server, context):
        context.add_init_script(COUNTING)
        path = training_file("news_100")
        project = server.upload(path.read_bytes(), path.name)
        page = server.visit(context, project=project.key, step="columns")
        project.fit()
        timings = []
        page.wait_for_timeout(2 * PAUSE)
        for name, target, choice in _clicks(page):
            page.wait_for_timeout(PAUSE)
            timings.append((target.evaluate(TIMED, choice), name))
    for place, until in enumerate(("the page answers", "its slow figures are there too")):
        seconds = [own[place] for own, _ in timings]
        slow = [f"{name} {own[place]:.2f}" for own, name in timings if own[place] >= 0.2]
        figure = f"{np.median(seconds):.3f} s, and at most {max(seconds):.3f} s"
        figure += f" ({', '.join(slow)})" * bool(slow)
        measure = f"{len(timings)} other clicks on news_100, until {until}"
        yield Result(measure, figure, "under 0.2 s", not slow)
