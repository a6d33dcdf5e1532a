"""The app: its routes, and the page that they serve. They are no interface for other programs."""

from collections.abc import Sequence
from pathlib import Path

from fastapi import FastAPI, Response

from card_tennis_env import Rules

from ..matches.store import Store
from ..words import translations
from . import court, lobby
from .asking import TheClub, TheVisitor
from .club import Club
from .guard import Guard
from .replies import EXPECTED, NotFound, refuse, reply

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    store: Store, rules: Rules, named: Sequence[str], language: str | None, port: int, lan: Sequence[str] = ()
) -> FastAPI:
    """`lan` has the addresses that are served beside loopback. With any, every request needs a link's secret."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.club = Club(store, rules, named, language, port, lan)
    app.add_middleware(Guard, club=app.state.club)
    for kind in (*EXPECTED, Exception):  # any other is still raised, and so logged
        app.add_exception_handler(kind, refuse)
    app.include_router(lobby.router)
    app.include_router(court.router)
    folder = Path(__file__).with_name("static")
    files = {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in folder.iterdir() if path.suffix in _TYPES}

    @app.get("/api/setup")
    def setup(club: TheClub, visitor: TheVisitor) -> Response:
        words = {"language": club.language, "ru": translations("ru")}
        return reply(words | ({"guestOf": visitor.guest_of} if visitor.guest_of else lobby.form(club)))

    @app.get("/")
    @app.get("/{name}")
    async def page(name: str = "index.html") -> Response:
        if name not in files:
            raise NotFound("There is no such page.")
        return Response(files[name][0], media_type=files[name][1])

    return app
