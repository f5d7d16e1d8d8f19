"""The routes of an interview's page."""

import hashlib
import json
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from latentree.errors import InputError
from latentree.steering.journal import RevisionConflict
from latentree.steering.protocol import Answer
from latentree.text import shortened
from latentree.web import requests, views
from latentree.web.requests import Act, read_act, read_query
from latentree.web.serving import FILES, MEDIA_TYPES, STATIC_ROUTE
from latentree.workflows.interviews.figures import Figure
from latentree.workflows.interviews.jobs import write_result
from latentree.workflows.interviews.pictures import picture_to_show
from latentree.workflows.interviews.session import RepeatedAct, Session, Snapshot


def _json(content: Any) -> Response:
    """A structure's items and answers may be NumPy's scalars."""
    return Response(
        json.dumps(content, default=lambda own: own.item()), media_type="application/json"
    )


class Host(NamedTuple):
    """The workbench, where an interview is one of a project's."""

    name: str  # the interview's
    place: str  # the fragment of the address to go back to
    hear: Callable[[Snapshot], None]  # of each state that is shown


class Site:
    """Routes that are not `async` run in threads, so a slow one holds up no other."""

    def __init__(self, session: Session, host: Host | None = None) -> None:
        self._host = host
        self._session, self._task, self._drawing = session, session.task, threading.Lock()
        # The same after a restart, so that an answer kept by the browser finds its own interview.
        cards = session.cards
        about = [str(session.path.resolve()), session.task.name, cards.digest, len(cards.frame)]
        self._identity = hashlib.sha256(json.dumps(about).encode()).hexdigest()[:16]

    def app(self) -> Starlette:
        routes = [
            Route("/", self.page),
            STATIC_ROUTE,
            Route("/revision", self.revision),
            Route("/state", self.state),
            Route("/act", self.act, methods=["POST"]),
            Route("/overview", self.overview),
            Route("/answers", self.answers),
            Route("/group", self.group),
            Route("/rows/{row}", self.row),
            Route("/tree.svg", self.tree),
            Route("/pictures/{row}", self.picture),
            Route("/result.{ending}", self.download),
        ]
        app = Starlette(routes=routes, exception_handlers={InputError: _refusal})
        app.router.redirect_slashes = False
        return app

    def page(self, request: Request) -> Response:
        return FileResponse(FILES / "index.html", media_type="text/html")

    def revision(self, request: Request) -> Response:
        return _json(self._session.latest_revision())

    def state(self, request: Request) -> Response:
        view = views.state_view(self._session, now := self._session.snapshot())
        if self._host:
            self._host.hear(now)
            view |= {"file": self._host.name, "workbench": self._host.place}
        return _json(view | {"interview": self._identity})

    async def act(self, request: Request) -> Response:
        with suppress(RepeatedAct):
            await run_in_threadpool(self._apply, await read_act(request))
        return await run_in_threadpool(self.state, request)

    def _apply(self, act: Act) -> None:
        session, seen = self._session, act.revision
        if act.interview != self._identity:
            raise RevisionConflict
        match act:
            case requests.Tell():
                session.tell(seen, session.parse(map(Answer._make, act.answers)))
            case requests.Skip():
                session.skip(seen)
            case requests.Undo():
                session.undo(seen, any_author=True)
            case requests.Redo():
                session.redo(seen)
            case requests.Revise():
                session.revise(seen, session.parse(map(Answer._make, act.answers)))
            case requests.Retract():
                session.retract(seen, act.atoms)
            case requests.Insist():
                session.insist(seen, act.atoms)
            case requests.Name():
                session.name(seen, act.group, act.name)
            case requests.Drop():
                session.drop_name(seen, act.name)
            case requests.Relabel():
                session.relabel(seen, act.old, act.new)
            case requests.Move():
                session.move(seen, act.item, act.group)
            case requests.Split():
                session.split(seen, act.group)
            case requests.Merge():
                session.merge(seen, act.group, act.other)
            case requests.Ignore():
                session.change(seen, {"ignore": act.columns})

    @cached_property
    def _figure(self) -> Figure:
        return self._task.figure(self._session.interview.structure, self._session.cards)

    def overview(self, request: Request) -> Response:
        session, search = self._session, read_query(request).search
        with self._drawing:
            return _json(views.overview(session, session.snapshot(), self._figure, search))

    def answers(self, request: Request) -> Response:
        session, query = self._session, read_query(request)
        with self._drawing:
            return _json(views.answers_view(session, session.snapshot(), query))

    def group(self, request: Request) -> Response:
        session, query = self._session, read_query(request)
        with self._drawing:
            return _json(views.group_view(session, session.snapshot(), query))

    def row(self, request: Request) -> Response:
        return _json(views.row_line(self._session.cards, self._row(request)))

    def _row(self, request: Request) -> int:
        row = request.path_params["row"]
        if not (row.isdecimal() and len(row) < 12 and int(row) < len(self._session.cards.frame)):
            raise HTTPException(404, "The table has no such row.")
        return int(row)

    def tree(self, request: Request) -> Response:
        with self._drawing:
            if (svg := self._task.tree_svg(self._session.snapshot().result)) is None:
                raise HTTPException(404, "This interview has no tree to draw.")
        return Response(svg, media_type=MEDIA_TYPES[".svg"])

    def picture(self, request: Request) -> Response:
        """By row number, so that a request never names a file."""
        cards, row = self._session.cards, self._row(request)
        if cards.image is None or cards.folder is None:
            raise HTTPException(404, "The table names no such picture.")
        if (found := picture_to_show(cards.cell(row, cards.image), Path(cards.folder))) is None:
            raise HTTPException(404, "That row's picture is not a picture in the folder given.")
        return Response(found[0], media_type=found[1])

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
