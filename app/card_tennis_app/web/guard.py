"""What the server turns away, before any route sees it."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..words import Refusal
from .links import Visitor
from .network import LOOPBACK
from .replies import Forbidden, TooLarge, refuse
from .state import ServerState

MAX_REQUEST = 4096  # bytes
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # the address may hold a secret
    "Cache-Control": "no-store",
}


class Guard:
    """Any site that the user visits can send requests to this port, so only the page's own are served.

    A link's secret is the start of the path. The routes get the rest, and the `Visitor` whose link it is.
    """

    def __init__(self, app: ASGIApp, server: ServerState) -> None:
        self._app, self._server = app, server
        names = (LOOPBACK, "localhost", *server.lan)
        self._hosts = {name if server.port == 80 else f"{name}:{server.port}" for name in names}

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
        linked = self._server.links.visitor(path)
        visitor, path = linked or (Visitor(), path)
        host, length = headers.get("host", "").lower(), headers.get("content-length", "0")
        foreign_fetch = path.startswith("/api/") and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}" or foreign_fetch:
            raise Forbidden("This server answers only its own page.")
        if self._server.lan and not linked:
            if host.partition(":")[0] not in self._server.lan and not path.startswith("/seat/"):
                raise Forbidden("The server now runs with --lan. Open the link that it printed in its terminal.")
            raise Forbidden("This needs the whole link. Scan the code again, or ask for a new one.")
        length_fits = length.isdecimal() and len(length) < 9 and int(length) <= MAX_REQUEST
        if "transfer-encoding" in headers or not length_fits:
            raise TooLarge("A request states its length, which is {} bytes at most.", MAX_REQUEST)
        return visitor, path
