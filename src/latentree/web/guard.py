"""Let in only the person who started the server."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from latentree.web.listening import LOOPBACK

STATIC = "/static/"  # the page's own code, which holds no data
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        endings = [f":{port}"] + [""] * (port == 80)
        self._hosts = {name + ending for name in (LOOPBACK, "localhost") for ending in endings}

    def _objection(self, request: HTTPConnection) -> str | None:
        # Another site can point its own name at this machine, but it cannot send our name as Host.
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return "This page answers only at the host and port that latentree printed."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This page takes no requests from other sites."
        token = request.query_params.get("token", "").encode()
        if request.scope["path"].startswith(STATIC) or secrets.compare_digest(token, self._token):
            return None
        return (
            "Open the whole address that latentree printed, with its token. "
            "Each start prints a new one."
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        objection = self._objection(HTTPConnection(scope))
        app = self._app if objection is None else PlainTextResponse(objection, 403)
        await app(scope, receive, send_with_headers)
