"""What the server turns away, before any route sees it."""

import re
from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..words import Refusal
from .links import Links, Visitor
from .network import LOOPBACK
from .replies import Forbidden, TooLarge, refuse

MAX_REQUEST = 4096  # bytes
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # the address holds a secret
    "Cache-Control": "no-store",
}


class Guard:
    """Lets through only the page's own requests, since any account on the computer, and any site, can reach the port.

    A link's secret is the start of the path: a cookie would also go to every other port of the same host.
    The routes get the rest of the path, and the `Visitor` whose link it is.
    """

    def __init__(self, app: ASGIApp, links: Links, lan: Iterable[str]) -> None:
        self._app, self._links = app, links
        self._hosts = {LOOPBACK, "[::1]", "localhost", *lan}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http":
            try:
                visitor, path = self._admit(Headers(scope=scope), scope["path"])
            except Refusal as refusal:
                app = await refuse(Request(scope), refusal)
            else:
                if not path:  # the link has lost its last slash, which the page's own addresses need
                    app = RedirectResponse(f"{scope['path']}/")
                scope = {**scope, "path": path, "visitor": visitor}
        await app(scope, receive, send_guarded)

    def _admit(self, headers: Headers, path: str) -> tuple[Visitor, str]:
        """Return whose link it is and the rest of the path, or raise."""
        if not (linked := self._links.visitor(path)):
            if path.startswith("/seat/"):
                raise Forbidden("This needs the whole link. Scan the code again, or ask for a new one.")
            raise Forbidden("This needs the whole link that the server printed in its terminal.")
        visitor, path = linked
        if self._is_foreign(headers, path):
            raise Forbidden("This server answers only its own page.")
        length = headers.get("content-length", "0")
        length_fits = length.isdecimal() and len(length) < 9 and int(length) <= MAX_REQUEST
        if "transfer-encoding" in headers or not length_fits:
            raise TooLarge("A request states its length, which is {} bytes at most.", MAX_REQUEST)
        return visitor, path

    def _is_foreign(self, headers: Headers, path: str) -> bool:
        host = headers.get("host", "").lower()
        if re.sub(r":\d+$", "", host) not in self._hosts:  # any port will do, as it may be a forwarded one
            return True
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return True
        return path.startswith("/api/") and headers.get("sec-fetch-site") in ("cross-site", "same-site")
