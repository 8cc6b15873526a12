"""The HTTP server: the checks that every request passes, and errors as JSON."""

import socket
from urllib.parse import urlencode

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from monitor.broker.errors import BrokerError
from monitor.console.access import Access, check_site
from monitor.console.api.query import BadRequest, NotFound
from monitor.console.routes import VISITOR, Routes, json_response
from monitor.console.sessions import Busy
from monitor.console.site import Site
from monitor.history import HistoryError

LARGEST_REQUEST = 64 * 1024  # bytes
POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
HEADERS = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
STATUSES = {
    BadRequest: 400,
    msgspec.DecodeError: 400,
    UnicodeError: 400,
    NotFound: 404,
    Busy: 429,
    BrokerError: 503,
    HistoryError: 503,
}


def make_app(site: Site, access: Access) -> web.Application:
    routes = Routes(site, access)

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        access.check_host(request)
        check_site(request)
        if request.match_info.route.resource not in public:
            if not (visitor := await access.visitor(request)):
                return _refusal(request, access)
            request[VISITOR] = visitor
        return await handler(request)

    app = web.Application(middlewares=[_errors_as_json, admit], client_max_size=LARGEST_REQUEST)
    public = [route.resource for route in app.add_routes(routes.public())]
    app.add_routes(routes.guarded())
    app.on_response_prepare.append(_add_headers)
    return app


def serve(site: Site, access: Access, listener: socket.socket) -> None:
    """Returns after SIGINT or SIGTERM."""
    app = make_app(site, access)
    web.run_app(app, sock=listener, print=None, access_log=None, shutdown_timeout=5, handler_cancellation=True)


def _refusal(request: web.Request, access: Access) -> web.Response:
    if not access.sessions:
        return json_response({"error": "the proxy has not named a user"}, 403)
    if request.path.startswith("/api/"):
        return json_response({"error": "sign in, or send a name and password by Basic authentication"}, 401)
    return web.Response(status=303, headers={"Location": "/login?" + urlencode({"next": request.raw_path})})


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        return json_response({"error": error.text}, error.status)
    except tuple(STATUSES) as error:
        status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
        return json_response({"error": str(error)}, status)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers["Cache-Control"] = "no-store" if request.path.startswith("/api/") else "no-cache"
