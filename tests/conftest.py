import gc
import os
import shutil
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from typer.testing import CliRunner

import latentree as lt
from latentree.cli import app
from latentree.runtime.compiling.building import declared
from latentree.runtime.compiling.store import KERNELS
from tests import ROOT

# Only the tests that ask for a pretrained model get one, in this process or another.
os.environ["LATENTREE_TEXT_MODEL"] = os.environ["LATENTREE_IMAGE_MODEL"] = "none"

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(config, items):
    """In parallel, files with many slow tests start first, so that the workers end together."""
    if hasattr(config, "workerinput"):
        marks = {"slow", "browser", "dask"}
        slow = Counter(own.path for own in items if marks & {m.name for m in own.iter_markers()})
        items.sort(key=lambda own: -slow[own.path])


def pytest_collection_finish():
    """Otherwise the collector goes through every imported module and test, again and again."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


@pytest.fixture(autouse=True, scope="module")
def only_built_kernels(reported=set()):  # noqa: B006
    """A call with other types than a kernel's annotations would make a user's first run compile."""
    yield
    built = {pair for module in list(KERNELS) for pair in declared(module)}
    others = {(kernel, own) for kernel, _ in built for own in kernel.overloads} - built - reported
    reported |= others
    assert not others, "a test in this file called a kernel with types that it is not built for"


def absent(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and peers' results."""
    folder = Path(os.environ.get("LATENTREE_SHARED", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        absent(f"no public data in {folder}: set LATENTREE_SHARED (see CONTRIBUTING.md)")
    return folder


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium."""
    from playwright.sync_api import sync_playwright

    program = shutil.which(os.environ.get("LATENTREE_CHROMIUM", "chromium"))
    if program is None:
        absent("no chromium on PATH: install it, or name it in LATENTREE_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture(scope="session")
def survey():
    """400 simulated rows: three columns on each of two linked latents."""
    rng = np.random.default_rng(0)
    first = rng.random(400) < 0.35
    second = first ^ (rng.random(400) < 0.25)
    columns = {}
    for name, latent in zip("abcdef", [first] * 3 + [second] * 3, strict=True):
        columns[name] = np.where(latent ^ (rng.random(400) < 0.1), "yes", "no")
    return pd.DataFrame(columns)


@pytest.fixture(scope="session")
def tree_model(survey):
    return lt.LatentTree().fit(survey)


@pytest.fixture
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lt.Notice)
        yield


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, code=0, typed=None):
        result = CliRunner().invoke(app, [str(a) for a in arguments], typed, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke
