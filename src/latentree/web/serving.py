"""The server that runs a page's routes until Ctrl-C, and the pages' own files."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import uvicorn
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from latentree.runtime.threads import one_thread
from latentree.web.guard import STATIC, Guard
from latentree.web.listening import LOOPBACK

FILES = Path(__file__).parent / "static"
# Not guessed, since some systems register .js as plain text, and then no module loads.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@cache
def _static_files() -> dict[str, Path]:
    paths = (own for own in FILES.rglob("*") if own.suffix in MEDIA_TYPES)
    return {own.relative_to(FILES).as_posix(): own for own in paths}


def _static(request: Request) -> Response:
    if (path := _static_files().get(request.path_params["name"])) is None:
        raise HTTPException(404)
    return FileResponse(path, media_type=MEDIA_TYPES[path.suffix])


STATIC_ROUTE = Route(STATIC + "{name:path}", _static)


def serve(
    app: ASGIApp,
    listener: socket.socket,
    announce: Callable[[str], None],
    browse: bool,
    fragment: str = "",
) -> None:
    """`announce` is given the address."""
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    config = uvicorn.Config(
        Guard(app, token, port),
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,  # it would hold the token
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    address = f"http://{LOOPBACK}:{port}/?token={token}{fragment}"
    # The limit on threads is the whole process's, so requests must not lift it for each other.
    # uvicorn raises Ctrl-C again once it has shut down.
    with one_thread(), suppress(KeyboardInterrupt):
        announce(address)
        if browse:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(config).run([listener])
