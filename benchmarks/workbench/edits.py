"""From the click that asks for an edit to the refitted tree on screen, in Chromium."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.common import Result
from benchmarks.workbench.clicks import served

ROWS, LATENTS, EACH, ANSWERS = 5_000, 8, 5, 5
TIMED_CLICK = """async (button) => {
  const sheet = document.querySelector(".tree-view").shadowRoot;
  const [start, before] = [performance.now(), sheet.querySelector("[data-name]")];
  const frame = () => new Promise(requestAnimationFrame);
  button.click();
  while (before.isConnected && !document.querySelector("#trouble").textContent) await frame();
  await frame();
  return before.isConnected ? Infinity : (performance.now() - start) / 1000;
}"""


def _survey(is_ordered: bool) -> pd.DataFrame:
    """A chain of latents with three states, each with its own columns."""
    rng, columns = np.random.default_rng(0), {}
    latent = rng.integers(3, size=ROWS)
    for number in range(LATENTS):
        latent = np.where(rng.random(ROWS) < 0.5, rng.integers(3, size=ROWS), latent)
        for place in range(EACH):
            steps = rng.binomial(ANSWERS - 1, 0.2 + 0.3 * latent)
            words = np.array(["bus", "car", "train", "bicycle", "foot"])
            columns[f"q{number}_{place}"] = steps + 1 if is_ordered else words[steps]
    return pd.DataFrame(columns)


def _edits(page) -> Iterator[float]:
    """Each kind at three latents. Each is undone, so that all start from the fit."""
    from tests.web.workbench.driving import settle

    def select(name: str) -> None:
        page.locator(f'.tree-view [data-name="{name}"]').press("Enter")
        settle(page)

    def click(label: str) -> float:
        seconds = page.get_by_role("button", name=label, exact=True).evaluate(TIMED_CLICK)
        settle(page)
        page.get_by_role("button", name="Undo").click()
        settle(page)
        return seconds

    for number in 1, 3, 5:
        select(f"q{number}_0")
        yield click("Move")
        for label in "Add a state", "Remove a state", "Move", "Remove", "Add a latent over them":
            select(f"Y{number}")
            if "latent" in label:
                boxes = page.get_by_role("group", name="Add a latent").get_by_role("checkbox")
                for box in boxes.all()[1:3]:
                    box.check()
            yield click(label)


def hand_edits() -> Iterator[Result]:
    with served() as (server, context):
        for kind in "nominal", "ordinal":
            project = server.upload(_survey(kind == "ordinal"))
            project.fit(effort="quick")
            page = server.visit(context, project=project.key, step="explore", tab="change")
            seconds = list(_edits(page))
            yield Result(
                f"A hand edit on {ROWS:,} rows of {LATENTS * EACH} {kind} columns",
                f"{np.median(seconds):.2f} s, and at most {max(seconds):.2f} s",
                "under 1 s",
                max(seconds) < 1,
            )
