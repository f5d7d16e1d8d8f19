"""One real workbench for a module's tests, each of which makes its own project in it."""

import pytest

from tests.web.workbench.driving import Workbench


@pytest.fixture(scope="session")
def workbench(tmp_path_factory):
    server = Workbench(tmp_path_factory.mktemp("home"))
    yield server
    assert "Traceback" not in server.stop()


@pytest.fixture
def tab(context, workbench):
    """Open a tab, at a place such as `project=..., step=...`."""
    return lambda server=workbench, **place: server.visit(context, **place)
