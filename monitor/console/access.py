"""Who may see the console, and who may act in it."""

import base64
import ipaddress
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from monitor.config import ConfigError, Console
from monitor.console.sessions import Sessions

COOKIE = "monitor_session"
READING = ("GET", "HEAD")
FORWARDED = ("Forwarded", "X-Forwarded-For", "X-Real-IP")
CHOICES = "set `users`, `proxy_header` or `anonymous = true` under [console]"


class Visitor(NamedTuple):
    name: str | None  # None without a login; whoever acts then states a name
    may_act: bool


class Access:
    """The rules of one [console] table, for a server that listens on `host`. Raises ConfigError if they are unsafe."""

    def __init__(self, settings: Console, host: str) -> None:
        self._settings = settings
        self.local = not (settings.users or settings.proxy_header or settings.anonymous)
        if self.local and not is_loopback(host):
            raise ConfigError(f"other computers can reach {host}, so say who may come in: {CHOICES}")
        if self.local and settings.hosts:
            raise ConfigError(f"`hosts` opens the console to other computers, so say who may come in: {CHOICES}")
        if settings.users and settings.proxy_header:
            raise ConfigError("[console] has both `users` and `proxy_header`: keep one")
        try:
            self._proxies = [ipaddress.ip_network(proxy) for proxy in settings.proxies]
        except ValueError as error:
            raise ConfigError(f"[console] proxies: {error}") from error
        self._names = {name.lower() for name in ("localhost", host, *settings.hosts)}
        self.sessions = Sessions(Path(settings.users)) if settings.users else None

    def check_host(self, request: web.Request) -> None:
        """Refuse a name that is not ours: another site can point its name at this address, and read the answers."""
        try:
            host = request.url.host or ""
        except ValueError:
            raise web.HTTPBadRequest(text="the Host header is not a host") from None
        if self.local and (not is_loopback(host) or any(name in request.headers for name in FORWARDED)):
            raise web.HTTPForbidden(text=f"without a login the console answers only on localhost: {CHOICES}")
        if host not in self._names and _address(host) is None:
            raise web.HTTPForbidden(text="the console is not known by this name: add it to `hosts` under [console]")

    async def visitor(self, request: web.Request) -> Visitor | None:
        """None for someone who may not even look."""
        if self.local:
            return Visitor(None, may_act=True)
        known = await self._signed_in(request, self.sessions) if self.sessions else self._named_by_proxy(request)
        return known or (Visitor(None, may_act=False) if self._settings.anonymous else None)

    async def _signed_in(self, request: web.Request, sessions: Sessions) -> Visitor | None:
        user = sessions.user_of(request.cookies.get(COOKIE, ""))
        scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
        if user is None and scheme.lower() == "basic":
            try:
                name, _, password = base64.b64decode(encoded).decode().partition(":")
            except ValueError:
                return None
            user = await sessions.check(name, password)
        return Visitor(user.name, user.role == "operator") if user else None

    def _named_by_proxy(self, request: web.Request) -> Visitor | None:
        header, peer = self._settings.proxy_header, _address(request.remote or "")
        if not header or peer is None or not any(peer in proxy for proxy in self._proxies):
            return None
        names = request.headers.getall(header, [])
        if len(names) != 1 or not names[0]:  # of two, one is the client's own, which the proxy failed to remove
            return None
        return Visitor(names[0], may_act=not {"*", names[0]}.isdisjoint(self._settings.operators))


def check_site(request: web.Request) -> None:
    """Refuse what another site's page asks for. Following a link, as from an alert, is allowed."""
    headers = request.headers
    if site := headers.get("Sec-Fetch-Site"):
        follows_link = request.method in READING and headers.get("Sec-Fetch-Dest") == "document"
        allowed = site in ("same-origin", "none") or follows_link
    else:  # browsers send no Sec-Fetch-Site over plain HTTP to other computers
        allowed = "Origin" not in headers or headers["Origin"].partition("://")[2] == request.host
    if not allowed:
        raise web.HTTPForbidden(text="a request from another site is refused")
    if request.method not in READING and request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="send JSON, with Content-Type: application/json")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
