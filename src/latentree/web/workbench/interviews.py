"""The interview page, for each interview of a project."""

import threading
from functools import lru_cache, partial

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Receive, Scope, Send

from latentree.web.server import Host, Site
from latentree.workflows.workbench.home import Home
from latentree.workflows.workbench.project import Project
from latentree.workflows.workbench.steer.interviews import (
    find_interview,
    note_progress,
    open_session,
)

PATH = "/projects/{project}/interviews/{number:int}"
MAX_OPEN = 4  # interviews in memory, each with its rows. Another is opened from its file again


class Interviews:
    """To be mounted at `PATH`."""

    def __init__(self, home: Home) -> None:
        self._home, self._opening = home, threading.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        key, number = scope["path_params"]["project"], scope["path_params"]["number"]
        app = await run_in_threadpool(self._app, key, number)
        await app(scope, receive, send)

    def _app(self, key: str, number: int) -> ASGIApp:
        project = self._home.project(key)
        own = find_interview(project.index, number)
        with self._opening:
            return _site(project, key, number, own.name, own.file)


@lru_cache(MAX_OPEN)
def _site(project: Project, key: str, number: int, name: str, file: str) -> ASGIApp:
    host = Host(name, f"project={key}&step=steer", partial(note_progress, project, number))
    return Site(open_session(project, number), host).app()
