"""The app: its routes, and the page that they serve. They are no interface for other programs."""

from pathlib import Path

from fastapi import FastAPI, Response

from ..matches.rematch import latest_meeting
from ..words import translations
from . import court, lobby
from .asking import TheVisitor
from .guard import Guard
from .replies import EXPECTED, NotFound, refuse, reply
from .state import ServerState

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(server: ServerState) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.server = server
    app.add_middleware(Guard, links=server.links, lan=server.lan)
    for kind in (*EXPECTED, Exception):  # any other is still raised, and so logged
        app.add_exception_handler(kind, refuse)
    app.include_router(lobby.router)
    app.include_router(court.router)
    folder = Path(__file__).with_name("static")
    files = {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in folder.iterdir() if path.suffix in _TYPES}

    @app.get("/api/setup")
    def setup(visitor: TheVisitor) -> Response:
        words = {"language": server.language, "ru": translations("ru")}
        if visitor.guest_of:
            return reply(words | {"guestOf": latest_meeting(server.store, visitor.guest_of)})
        return reply(words | lobby.form(server))

    @app.get("/")
    @app.get("/{name}")
    async def page(name: str = "index.html") -> Response:
        if name not in files:
            raise NotFound("There is no such page.")
        return Response(files[name][0], media_type=files[name][1])

    return app
