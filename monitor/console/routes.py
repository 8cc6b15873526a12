"""The console's addresses, and how each is answered."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from monitor.console.access import COOKIE, Access, Visitor
from monitor.console.api import actions, hold, incidents, plant, records, series
from monitor.console.api.query import Query, parse
from monitor.console.site import Site
from monitor.history import HistoryError

STATIC = Path(__file__).with_name("static")
VISITOR = web.RequestKey("visitor", Visitor)
Answer = Callable[[Site, Query], Any]

PAGES = ("/", "/machines", "/tracks/{id}", "/incidents", "/incidents/{id}", "/lots", "/parts")
LOOKUPS: dict[str, Answer] = {
    "/api/machines": plant.machines,
    "/api/tracks": plant.tracks,
    "/api/tracks/{id}": plant.track,
    "/api/tracks/{id}/decisions": records.decisions,
    "/api/incidents": incidents.incidents,
    "/api/incidents/{id}": incidents.incident,
    "/api/decisions": records.decisions,
    "/api/lots": records.lots,
    "/api/gaps": records.gaps,
}
SCANS: dict[str, Answer] = {
    "/api/tracks/{id}/series": series.series,
    "/api/tracks/{id}/capability": series.capability,
    "/api/tracks/{id}/events": records.events,
    "/api/incidents/{id}/hold": hold.hold,
    "/api/incidents/{id}/hold.csv": hold.hold_csv,
    "/api/statistics": incidents.statistics,
    "/api/parts": records.part,
}
ANALYSES: dict[str, Answer] = {"/api/incidents/{id}/causes": hold.causes}
# Each group has so many threads of its own. That bounds memory, and no alarm waits behind a slow question.
GROUPS = ((LOOKUPS, 2), (SCANS, 2), (ANALYSES, 1))


class Login(msgspec.Struct):
    name: str
    password: str


def json_response(answer: Any, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(answer), status=status, content_type="application/json")


async def _stream_csv(request: web.Request, pieces: Iterator[bytes], threads: ThreadPoolExecutor) -> web.StreamResponse:
    response = web.StreamResponse(
        headers={"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": "attachment"}
    )
    await response.prepare(request)
    try:
        while (piece := await asyncio.get_running_loop().run_in_executor(threads, next, pieces, None)) is not None:
            await response.write(piece)
    except HistoryError as error:  # the connection must break, or half a hold list would pass for a whole one
        raise ConnectionAbortedError(str(error)) from error
    return response


class Routes:
    def __init__(self, site: Site, access: Access) -> None:
        self._site, self._access = site, access

    def public(self) -> list[web.AbstractRouteDef]:
        """What needs no login. None of it holds the plant's data."""
        return [
            web.static("/static", STATIC),
            web.get("/health", self._health),
            web.get("/login", self._page),
            web.post("/api/login", self._login),
            web.post("/api/logout", self._logout),
        ]

    def guarded(self) -> list[web.AbstractRouteDef]:
        return [
            *(web.get(path, self._page) for path in PAGES),
            *(route for answers, threads in GROUPS for route in self._answered(answers, ThreadPoolExecutor(threads))),
            web.get("/api/status", self._status),
            web.post("/api/actions", self._act),
        ]

    def _answered(self, answers: dict[str, Answer], threads: ThreadPoolExecutor) -> list[web.RouteDef]:
        return [web.get(path, self._answering(answer, threads), allow_head=False) for path, answer in answers.items()]

    def _answering(self, answer: Answer, threads: ThreadPoolExecutor) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            query = parse({**request.query, **request.match_info})
            found = await asyncio.get_running_loop().run_in_executor(threads, answer, self._site, query)
            if isinstance(found, Iterator):
                return await _stream_csv(request, found, threads)
            return json_response(found)

        return handle

    async def _page(self, request: web.Request) -> web.StreamResponse:
        """Every page is the same file, whose script reads the address."""
        return web.FileResponse(STATIC / "index.html")

    async def _health(self, request: web.Request) -> web.Response:
        failing = self._site.live and self._site.live.health()["problem"]
        return json_response({"status": "failing" if failing else "ok"}, 503 if failing else 200)

    async def _status(self, request: web.Request) -> web.Response:
        return json_response(await asyncio.to_thread(self._status_for, request[VISITOR]))

    def _status_for(self, visitor: Visitor) -> dict[str, Any]:
        site = self._site
        events, decisions = site.history.version()
        return {
            "source": site.source,
            "live": site.live is not None,
            "now": datetime.now(UTC),
            "zone": site.zone.key,
            "version": {"events": events, "decisions": decisions},
            "health": site.live and site.live.health(),
            "user": visitor.name,
            "may_act": visitor.may_act and site.live is not None,
            "has_login": self._access.sessions is not None,
            "causes": actions.causes_of(site),
        }

    async def _act(self, request: web.Request) -> web.Response:
        if not self._site.live:
            raise web.HTTPForbidden(text="this console shows a file, so nothing can be changed")
        if not request[VISITOR].may_act:
            raise web.HTTPForbidden(text="viewers cannot act: sign in as an operator")
        asked = msgspec.json.decode(await request.read(), type=actions.Request)
        answer = await asyncio.to_thread(actions.act, self._site, asked, request[VISITOR].name)
        return json_response(answer, 200 if answer["decision"] else 202)

    async def _login(self, request: web.Request) -> web.Response:
        if not (sessions := self._access.sessions):
            raise web.HTTPNotFound(text="this console has no file of users")
        given = msgspec.json.decode(await request.read(), type=Login)
        if not (user := await sessions.check(given.name, given.password)):
            raise web.HTTPUnauthorized(text="the name or the password is wrong")
        response = json_response({"user": user.name, "role": user.role})
        secure = request.headers.get("Origin", "").startswith("https:")  # as the browser sees it, through any proxy
        response.set_cookie(COOKIE, sessions.open(user), httponly=True, samesite="Lax", secure=secure)
        return response

    async def _logout(self, request: web.Request) -> web.Response:
        if self._access.sessions:
            self._access.sessions.close(request.cookies.get(COOKIE, ""))
        response = json_response({})
        response.del_cookie(COOKIE)
        return response
