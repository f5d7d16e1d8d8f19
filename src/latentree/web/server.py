"""The routes, and the server that runs them until Ctrl-C."""

import json
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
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
from latentree.model.storage import save_model
from latentree.runtime.threads import one_thread
from latentree.steering.journal import RevisionConflict
from latentree.web.guard import STATIC, Guard
from latentree.web.listening import LOOPBACK
from latentree.web.requests import read_act
from latentree.workflows.interviews.cards import shortened
from latentree.workflows.interviews.figures import Overview
from latentree.workflows.interviews.pictures import picture
from latentree.workflows.interviews.session import Sitting
from latentree.workflows.interviews.stored import OF_TREES, Stored

FILES = Path(__file__).parent / "static"
# Not guessed, since some systems register .js as plain text, and then no module loads.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def _json(content: Any) -> Response:
    return Response(json.dumps(content), media_type="application/json")


class Site:
    """Routes that are not `async` run in threads, so a slow one holds up no other."""

    def __init__(self, stored: Stored, path: Path) -> None:
        self._stored, self.sitting = stored, Sitting(stored, path)
        self._overview, self._drawing = Overview(stored), threading.Lock()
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
        return _json(self.sitting.latest())

    def state(self, request: Request) -> Response:
        return _json(self.sitting.state())

    async def act(self, request: Request) -> Response:
        await run_in_threadpool(self.sitting.carry_out, await read_act(request))
        return await run_in_threadpool(self.state, request)

    def overview(self, request: Request) -> Response:
        with self._drawing:
            return _json(self._overview.of(self.sitting.moment()))

    def tree(self, request: Request) -> Response:
        from latentree.report.drawing import tree_svg

        if self._stored.task != "themes":
            raise HTTPException(404, "This interview has no tree of themes.")
        with self._drawing:
            result = self.sitting.moment().result
            drawn = tree_svg(result.fitted_model, groups=result.themes)
        return Response(drawn, media_type=MEDIA_TYPES[".svg"])

    def picture(self, request: Request) -> Response:
        """By row number, so that a request never names a file."""
        cards, row = self._stored.cards, request.path_params["row"]
        is_row = row.isdecimal() and len(row) < 12 and int(row) < len(cards.frame)
        if cards.image is None or cards.folder is None or not is_row:
            raise HTTPException(404, "The table names no such picture.")
        if (found := picture(cards.cell(int(row), cards.image), Path(cards.folder))) is None:
            raise HTTPException(404, "That row's picture is not a picture in the folder given.")
        return FileResponse(found.path, media_type=found.media_type)

    def download(self, request: Request) -> Response:
        stored, ending = self._stored, request.path_params["ending"]
        if ending != "csv" and not (ending == "json" and stored.task in OF_TREES):
            raise HTTPException(404, "This interview has no result of that kind.")
        with self._drawing, tempfile.TemporaryDirectory() as folder:
            result, path = self.sitting.moment().result, Path(folder) / f"{stored.task}.{ending}"
            if ending == "csv":
                stored.write_table(result, path)
            else:
                save_model(result.fitted_model, path)
            content = path.read_bytes()
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(
            content, 200, headers, "text/csv" if ending == "csv" else "application/json"
        )


def _refusal(request: Request, error: Exception) -> Response:
    message = shortened(str(error), 400).encode(errors="replace")
    return PlainTextResponse(message, 409 if isinstance(error, RevisionConflict) else 400)


def serve(
    stored: Stored,
    path: Path,
    listener: socket.socket,
    announce: Callable[[str], None],
    browse: bool,
) -> None:
    """`announce` is given the address, once the first question is ready."""
    site, token, port = Site(stored, path), secrets.token_urlsafe(24), listener.getsockname()[1]
    config = uvicorn.Config(
        Guard(site.app(), token, port),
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
        site.sitting.state()
        with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has shut down
            announce(address)
            if browse:  # a browser in the terminal would not return
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            uvicorn.Server(config).run([listener])
