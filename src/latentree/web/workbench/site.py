"""The workbench's routes. Each reads a request, calls a workflow, and writes what comes back."""

import inspect
import threading
import time
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
from anyio import from_thread
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from latentree.errors import InputError, Notice
from latentree.runtime.files import file_error
from latentree.search.warm_up import load_kept_kernels
from latentree.text import shortened
from latentree.web.requests import decode, read_json
from latentree.web.serving import FILES, STATIC_ROUTE
from latentree.web.workbench import interviews
from latentree.web.workbench.parts import ACTS, JOBS, VIEWS, Part
from latentree.web.workbench.remedies import REMEDIES
from latentree.workflows.workbench.home import Home, check_size, describe
from latentree.workflows.workbench.jobs import Job, Jobs
from latentree.workflows.workbench.project import Conflict, Project
from latentree.workflows.workbench.replies import Download, Passing

MAX_MESSAGE = 1_000  # characters


class Example(msgspec.Struct, forbid_unknown_fields=True):
    name: str


class Workbench:
    """Routes that are not `async` run in threads, so a slow one holds up no other."""

    def __init__(self, home: Home, jobs: Jobs) -> None:
        self._home, self._jobs = home, jobs
        warnings.simplefilter("ignore", Notice)  # the page shows them
        threading.Thread(target=load_kept_kernels, daemon=True).start()  # for the first click

    def app(self) -> Starlette:
        routes = [
            Route("/", self.page),
            STATIC_ROUTE,
            Route("/home", self.home),
            Route("/upload", self.upload, methods=["POST"]),
            Route("/example", self.example, methods=["POST"]),
            Route("/projects/{project}/remove", self.remove, methods=["POST"]),
            Route("/projects/{project}/state", self.state),
            Route("/projects/{project}/view/{name}", self.view),
            Route("/projects/{project}/act/{name}", self.act, methods=["POST"]),
            Route("/projects/{project}/job/{name}", self.job, methods=["POST"]),
            Route("/projects/{project}/stop/{number:int}", self.stop, methods=["POST"]),
            Mount(interviews.PATH, interviews.Interviews(self._home)),
        ]
        app = Starlette(routes=routes, exception_handlers={InputError: _refusal, OSError: _refusal})
        app.router.redirect_slashes = False
        return app

    def page(self, request: Request) -> Response:
        return FileResponse(FILES / "workbench" / "index.html", media_type="text/html")

    def home(self, request: Request) -> Response:
        return _reply(self._home.overview())

    def upload(self, request: Request) -> Response:
        try:
            check_size(int(request.headers.get("content-length", 0)))
        except InputError as error:
            raise HTTPException(413, error.message) from error
        name = request.query_params.get("name", "")
        return _reply({"project": self._home.add(name, _body(request))})

    async def example(self, request: Request) -> Response:
        name = (await read_json(request, Example)).name
        return _reply({"project": await run_in_threadpool(self._home.add_example, name)})

    def remove(self, request: Request) -> Response:
        self._home.remove(request.path_params["project"])
        return self.home(request)

    def state(self, request: Request) -> Response:
        project = self._project(request)
        jobs = list(map(_job_view, self._jobs.of(project.folder)))
        index = project.index  # afterwards, so that it has what those that have ended saved
        about = describe(project.folder, index) | {"jobs": jobs}
        return _reply(msgspec.structs.asdict(index) | about)

    def view(self, request: Request) -> Response:
        part, asked = _part(VIEWS, request), request.query_params.get("request", "{}")
        return _reply(part(self._project(request), decode(asked, _request_type(part))))

    async def act(self, request: Request) -> Response:
        part = _part(ACTS, request)
        asked = await read_json(request, _request_type(part))
        return await run_in_threadpool(lambda: _reply(part(self._project(request), asked)))

    async def job(self, request: Request) -> Response:
        part, name = _part(JOBS, request), request.path_params["name"]
        asked = await read_json(request, _request_type(part))
        project = await run_in_threadpool(self._project, request)
        return _reply(await run_in_threadpool(self._jobs.start, name, part, project, asked))

    def stop(self, request: Request) -> Response:
        self._jobs.stop(self._project(request).folder, request.path_params["number"])
        return _reply(True)

    def _project(self, request: Request) -> Project:
        return self._home.project(request.path_params["project"])


def _part(parts: dict[str, Part], request: Request) -> Part:
    if (part := parts.get(request.path_params["name"])) is None:
        raise HTTPException(404)
    return part


@cache
def _request_type(part: Part) -> Any:
    return list(inspect.signature(part).parameters.values())[1].annotation


def _body(request: Request) -> Iterator[bytes]:
    """For a route that runs in a thread."""
    stream = request.stream()

    async def take() -> bytes:
        return await anext(stream, b"")

    try:
        yield from iter(lambda: from_thread.run(take), b"")
    except ClientDisconnect as error:
        raise InputError("The file did not arrive whole. Try again.") from error


def _job_view(job: Job) -> dict[str, Any]:
    shown = "number", "name", "request", "running", "stopping", "message", "bic", "sketch", "result"
    return {name: getattr(job, name) for name in shown} | {
        "seconds": int(time.monotonic() - job.began) * job.running,
        "error": job.error and _worded(job.error),
    }


def _plain(value: Any) -> Any:
    """A notice or an error is written with its remedy."""
    return _worded(value) if isinstance(value, Notice | InputError) else value.tolist()


def _reply(content: Any) -> Response:
    if isinstance(content, Download):
        path, name = content
        after = BackgroundTask(path.unlink) if isinstance(content, Passing) else None
        return FileResponse(path, 200, None, "application/octet-stream", after, name)
    return Response(msgspec.json.encode(content, enc_hook=_plain), media_type="application/json")


def _worded(message: Notice | InputError) -> str:
    return shortened(message.with_remedy(REMEDIES), MAX_MESSAGE).encode(errors="replace").decode()


def _refusal(request: Request, error: Any) -> Response:
    error = file_error(error) if isinstance(error, OSError) else error
    return PlainTextResponse(_worded(error), 409 if isinstance(error, Conflict) else 400)
