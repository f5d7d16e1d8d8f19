"""The routes, and the server that runs them until Ctrl-C."""

import hashlib
import json
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from latentree.errors import InputError
from latentree.runtime.threads import one_thread
from latentree.steering.journal import RevisionConflict
from latentree.steering.protocol import Answer
from latentree.text import shortened
from latentree.web import views
from latentree.web.guard import STATIC, Guard
from latentree.web.listening import LOOPBACK
from latentree.web.requests import Act, Name, Skip, Tell, Undo, read_act
from latentree.workflows.interviews.figures import Figure
from latentree.workflows.interviews.jobs import write_result
from latentree.workflows.interviews.pictures import find_picture
from latentree.workflows.interviews.session import RepeatedAct, Session

FILES = Path(__file__).parent / "static"
# Not guessed, since some systems register .js as plain text, and then no module loads.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def _json(content: Any) -> Response:
    """A structure's items and answers may be NumPy's scalars."""
    return Response(
        json.dumps(content, default=lambda own: own.item()), media_type="application/json"
    )


class Site:
    """Routes that are not `async` run in threads, so a slow one holds up no other."""

    def __init__(self, session: Session) -> None:
        self._session, self._task, self._drawing = session, session.task, threading.Lock()
        # The same after a restart, so that an answer kept by the browser finds its own interview.
        cards = session.cards
        about = [str(session.path.resolve()), session.task.name, cards.digest, len(cards.frame)]
        self._identity = hashlib.sha256(json.dumps(about).encode()).hexdigest()[:16]
        self._static = {own.name: own for own in FILES.iterdir() if own.suffix in MEDIA_TYPES}

    def app(self) -> Starlette:
        routes = [
            Route("/", self.page),
            Route(STATIC + "{name}", self.static),
            Route("/revision", self.revision),
            Route("/state", self.state),
            Route("/act", self.act, methods=["POST"]),
            Route("/overview", self.overview),
            Route("/tree.svg", self.tree),
            Route("/pictures/{row}", self.picture),
            Route("/result.{ending}", self.download),
        ]
        app = Starlette(routes=routes, exception_handlers={InputError: _refusal})
        app.router.redirect_slashes = False
        return app

    def page(self, request: Request) -> Response:
        return FileResponse(FILES / "index.html", media_type="text/html")

    def static(self, request: Request) -> Response:
        if (path := self._static.get(request.path_params["name"])) is None:
            raise HTTPException(404)
        return FileResponse(path, media_type=MEDIA_TYPES[path.suffix])

    def revision(self, request: Request) -> Response:
        return _json(self._session.latest_revision())

    def state(self, request: Request) -> Response:
        view = views.state_view(self._session, self._session.snapshot())
        return _json(view | {"interview": self._identity})

    async def act(self, request: Request) -> Response:
        with suppress(RepeatedAct):
            await run_in_threadpool(self._apply, await read_act(request))
        return await run_in_threadpool(self.state, request)

    def _apply(self, act: Act) -> None:
        session = self._session
        if act.interview != self._identity:
            raise RevisionConflict
        match act:
            case Tell():
                session.tell(act.revision, session.parse(map(Answer._make, act.answers)))
            case Skip():
                session.skip(act.revision)
            case Undo():
                session.undo(act.revision, any_author=True)
            case Name():
                session.name(act.revision, act.group, act.name)

    @cached_property
    def _figure(self) -> Figure:
        return self._task.figure(self._session.interview.structure, self._session.cards)

    def overview(self, request: Request) -> Response:
        with self._drawing:
            return _json(views.overview(self._session, self._session.snapshot(), self._figure))

    def tree(self, request: Request) -> Response:
        with self._drawing:
            if (svg := self._task.tree_svg(self._session.snapshot().result)) is None:
                raise HTTPException(404, "This interview has no tree to draw.")
        return Response(svg, media_type=MEDIA_TYPES[".svg"])

    def picture(self, request: Request) -> Response:
        """By row number, so that a request never names a file."""
        cards, row = self._session.cards, request.path_params["row"]
        is_row = row.isdecimal() and len(row) < 12 and int(row) < len(cards.frame)
        if cards.image is None or cards.folder is None or not is_row:
            raise HTTPException(404, "The table names no such picture.")
        if (found := find_picture(cards.cell(int(row), cards.image), Path(cards.folder))) is None:
            raise HTTPException(404, "That row's picture is not a picture in the folder given.")
        path, media_type = found
        return FileResponse(path, media_type=media_type)

    def download(self, request: Request) -> Response:
        ending = request.path_params["ending"]
        if ending != "csv" and not (ending == "json" and self._task.has_model):
            raise HTTPException(404, "This interview has no result of that kind.")
        with self._drawing, tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"{self._task.name}.{ending}"
            write_result(self._session, self._session.snapshot().result, path)
            content = path.read_bytes()
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        media_type = "text/csv" if ending == "csv" else "application/json"
        return Response(content, 200, headers, media_type)


def _refusal(request: Request, error: Any) -> Response:
    message = shortened(error.message, 400).encode(errors="replace")
    return PlainTextResponse(message, 409 if isinstance(error, RevisionConflict) else 400)


def serve(
    session: Session, listener: socket.socket, announce: Callable[[str], None], browse: bool
) -> None:
    """`announce` is given the address, once the first question is ready."""
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    config = uvicorn.Config(
        Guard(Site(session).app(), token, port),
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,  # it would hold the token
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    address = f"http://{LOOPBACK}:{port}/?token={token}"
    # The limit on threads is the whole process's, so requests must not lift it for each other.
    with one_thread():
        session.snapshot()
        with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has shut down
            announce(address)
            if browse:  # a browser in the terminal would not return
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            uvicorn.Server(config).run([listener])
