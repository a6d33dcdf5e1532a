"""What the server turns away, before any route sees it."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST = 4096  # bytes
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Any site that the user visits can send requests to this port, so only the page's own are served."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = {host if port == 80 else f"{host}:{port}" for host in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, receive, send_guarded)

    def _refusal(self, headers: Headers, path: str) -> tuple[int, str] | None:
        host, length = headers.get("host", "").lower(), headers.get("content-length", "0")
        foreign_fetch = path.startswith("/api/") and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}" or foreign_fetch:
            return 403, "This server answers only its own page, on this machine."
        if "transfer-encoding" in headers or not (
            length.isdecimal() and len(length) < 9 and int(length) <= MAX_REQUEST
        ):
            return 413, f"A request states its length, which is {MAX_REQUEST} bytes at most."
        return None
