"""Kill the server at random moments of busy work, and look for each step that it had confirmed."""

import http.client
import os
import random
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import latentree as lt
from benchmarks.common import Result

KILLS = 100
LONGEST = 1.5  # seconds of work before a kill


def _survey() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    latents = np.logical_xor.accumulate(rng.random((2, 300)) < 0.3).repeat(4, axis=0)
    return pd.DataFrame(np.where(latents ^ (rng.random((8, 300)) < 0.1), "y", "n").T).add_prefix(
        "q"
    )


def _step(project, rng: random.Random) -> None:
    """One of the things that people do, at random."""
    state, name = project.state(), f"n{rng.getrandbits(32)}"
    draft = rng.choice(state["drafts"])
    seen = {"draft": draft["number"], "version": draft["version"]}
    latent = project.view("findings", version=draft["version"])["latents"][0]["name"]
    use = rng.choice(["ignore", "answer"])
    steps = [
        lambda: project.act("edit-columns", setup=state["setup"], columns=["q7"], use=use),
        lambda: project.act("name", **seen, latent=latent, name=name),
        lambda: project.act("name-draft", **seen, name=name),
        lambda: project.act("edit", **seen, step={"kind": "edit", "add_state": latent}),
        lambda: project.act("undo", **seen),
        lambda: project.fit(effort="quick", seed=rng.randrange(99)),
        lambda: project.job("hand-over", **seen, order={"kind": "rows"}),
    ]
    rng.choices(steps, [3, 3, 3, 3, 3, 1, 1])[0]()


def _is_kept(confirmed: dict, now: dict, opened: set[str]) -> bool:
    """The step that was under way may have been saved too. A fit makes up to three changes."""
    ahead = now["revision"] - confirmed["revision"]
    changed = [own for own in confirmed["drafts"] if own not in now["drafts"]]
    if not 0 <= ahead <= 3 or len(changed) + (now["setup"] != confirmed["setup"]) > min(ahead, 1):
        return False
    if any(now[key][: len(confirmed[key])] != confirmed[key] for key in ("versions", "handouts")):
        return False
    folder = Path(now["folder"])
    for own in now["versions"]:
        if own["file"] not in opened:
            opened.add(own["file"])
            if lt.load(folder / own["file"]).bic_ != own["figures"]["bic"]:
                return False
    return all(len(pd.read_csv(folder / own["file"])) == 300 for own in now["handouts"])


def _kill(server, children_too: bool) -> None:
    own = server.process.pid
    lists = Path(f"/proc/{own}/task").glob("*/children") if children_too else ()
    children = []
    with suppress(OSError):
        children = [int(child) for path in lists for child in path.read_text().split()]
    for process in own, *children:
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


def kills() -> Iterator[Result]:
    from tests.web.workbench.driving import Project, Refused, Workbench

    rng, kept, steps, opened = random.Random(0), 0, 0, set()
    with tempfile.TemporaryDirectory() as home:
        server = Workbench(Path(home))
        project = server.upload(_survey())
        project.fit(effort="quick")
        for turn in range(KILLS):
            confirmed = project.state()
            threading.Timer(rng.uniform(0, LONGEST), _kill, [server, turn % 2]).start()
            with suppress(OSError, http.client.HTTPException):
                while True:
                    with suppress(Refused):  # such as an undo with nothing to undo
                        _step(project, rng)
                    confirmed, steps = project.state(), steps + 1
            said = server.stop()
            project = Project(server := Workbench(Path(home)), project.key)
            now = project.state()
            has_columns = project.view("columns", setup=now["setup"])["rows"] == 300
            kept += _is_kept(confirmed, now, opened) and has_columns and "Traceback" not in said
        server.stop()
    figure = f"{KILLS - kept}, over {steps:,} steps"
    yield Result(f"Of {KILLS} kills, those that lost a saved step", figure, "0", kept == KILLS)
