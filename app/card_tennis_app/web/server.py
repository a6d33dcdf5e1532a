"""The app: its routes, and the page that they serve. They are no interface for other programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fastapi import FastAPI, Response

from card_tennis_env import Rules

from ..matches.rematch import latest_meeting
from ..matches.store import Store
from ..words import translations
from . import court, lobby
from .asking import TheServer, TheVisitor
from .guard import Guard
from .replies import EXPECTED, NotFound, refuse, reply
from .state import ServerState

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    store: Store, rules: Rules, named: Sequence[str], language: str | None, port: int, lan: Mapping[str, str]
) -> FastAPI:
    """`lan` maps the addresses served beside loopback to their interfaces. With any, requests need a secret."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.server = ServerState(store, rules, named, language, port, lan)
    app.add_middleware(Guard, server=app.state.server)
    for kind in (*EXPECTED, Exception):  # any other is still raised, and so logged
        app.add_exception_handler(kind, refuse)
    app.include_router(lobby.router)
    app.include_router(court.router)
    folder = Path(__file__).with_name("static")
    files = {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in folder.iterdir() if path.suffix in _TYPES}

    @app.get("/api/setup")
    def setup(server: TheServer, visitor: TheVisitor) -> Response:
        words = {"language": server.language, "ru": translations("ru")}
        if visitor.guest_of:
            return reply(words | {"guestOf": latest_meeting(store, visitor.guest_of)})
        return reply(words | lobby.form(server))

    @app.get("/")
    @app.get("/{name}")
    async def page(name: str = "index.html") -> Response:
        if name not in files:
            raise NotFound("There is no such page.")
        return Response(files[name][0], media_type=files[name][1])

    return app
