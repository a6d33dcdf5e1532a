"""The routes. They serve the page that ships beside them, and are no interface for other programs."""

import json
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, StrictInt

from card_tennis_agents.roster.champion import stand_in_note
from card_tennis_agents.roster.names import bot_path
from card_tennis_env import CardTennisError, Rules

from ..matches.record import HUMAN, Record
from ..matches.review import Review, coach_for, hint
from ..matches.session import Session, label
from ..matches.store import Store
from ..words import speaker, translations
from . import frames
from .guard import Guard
from .live import LiveMatches

LEVELS = ("easy", "medium", "champion")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_LISTED, _REVIEW_SLICE = 20, 0.5  # matches; seconds


def _reply(content: object, status: int = 200) -> Response:
    """As ASCII, since a record or a file's name may hold text that UTF-8 cannot."""
    return Response(json.dumps(content), status, media_type="application/json")


async def _speaker(lang: Literal["en", "ru"] = "en") -> Callable[..., str]:
    return speaker(lang)


Say = Annotated[Callable[..., str], Depends(_speaker)]


class NewMatch(BaseModel):
    options: dict[str, Any]
    opponent: StrictInt  # places in the list of agents on offer: a request never names a file or a module
    player: StrictInt | None = None  # to watch that agent play


class Move(BaseModel):
    turn: StrictInt  # how many shots the page has seen
    action: StrictInt | None = None  # None asks the agent to play


def create_app(store: Store, rules: Rules, named: Sequence[str], language: str | None, port: int) -> FastAPI:
    """`rules` fills in the form, and the `named` agents join the levels on offer."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, port=port)
    live, agents = LiveMatches(store, named), list(dict.fromkeys([*LEVELS, *named]))
    folder = Path(__file__).with_name("static")
    files = {path.name: (path.read_bytes(), _TYPES[path.suffix]) for path in folder.iterdir() if path.suffix in _TYPES}

    @app.exception_handler(CardTennisError)
    @app.exception_handler(HTTPException)
    @app.exception_handler(RequestValidationError)
    @app.exception_handler(OSError)
    async def refuse(_: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return _reply({"error": error.detail}, error.status_code)
        text = "That request is not well formed." if isinstance(error, RequestValidationError) else str(error)
        return _reply({"error": text}, 507 if isinstance(error, OSError) else 400)

    @app.get("/api/setup")
    def setup() -> Response:
        offered = [{"name": label(name), "fixedRules": bool(bot_path(name))} for name in agents]
        chosen = [agents.index(name) for name in named or ["champion"]]
        choices = {"opponent": chosen[-1], "player": chosen[0] if len(chosen) > 1 else None}
        return _reply(
            {"rules": rules.options, "agents": offered, **choices, "language": language, "ru": translations("ru")}
        )

    @app.get("/api/matches")
    def saved() -> Response:
        found = list(islice(store.matches(), _LISTED))
        matches = [frames.summary(match) for match in found if isinstance(match, Session)]
        return _reply({"matches": matches, "damaged": [match for match in found if isinstance(match, str)]})

    @app.post("/api/matches")
    def start(wish: NewMatch, say: Say) -> Response:
        if not all(place is None or 0 <= place < len(agents) for place in (wish.player, wish.opponent)):
            raise CardTennisError("That opponent is not on offer. Reload the page.")
        players = [HUMAN if wish.player is None else agents[wish.player], agents[wish.opponent]]
        record = Record.new(Rules().replace(**wish.options), players)
        live.add(session := Session.start(record, store.new_path(), named))
        notice = stand_in_note(record.rules, say) if set(players) & set(LEVELS) else None
        return _reply({**frames.match_state(session, say), "notice": notice})

    @app.get("/api/matches/{name}")
    def state(name: str, say: Say) -> Response:
        with live.held(name) as match:
            return _reply(frames.match_state(match.session, say))

    @app.post("/api/matches/{name}/moves")
    def move(name: str, wish: Move, say: Say) -> Response:
        """A move for a turn that has passed, from a double click or a stale tab, just gets the match as it is."""
        with live.held(name) as match:
            if wish.turn == len(match.session.steps):
                match.session.play(wish.action)
            return _reply(frames.match_state(match.session, say))

    @app.get("/api/matches/{name}/chance")
    def chance(name: str) -> Response:
        with live.held(name) as match:
            score = match.session.match.score
        return _reply({"chance": coach_for(score.rules).match_chance(score, 0)})

    @app.get("/api/matches/{name}/hint")
    def advise(name: str, say: Say) -> Response:
        with live.held(name) as match:
            session = match.session
            return _reply(frames.advice(session.view, hint(session), session.umpire(say)))

    @app.get("/api/matches/{name}/review")
    def review(name: str, say: Say) -> Response:
        """Each request does a slice of the work, until the progress is 1."""
        with live.held(name) as match:
            if match.session.match.mover is not None:
                raise CardTennisError("The review comes after the match.")
            match.review, deadline = match.review or Review(match.session), time.monotonic() + _REVIEW_SLICE
            for share in match.review.work:
                if share < 1 and time.monotonic() > deadline:
                    return _reply({"progress": share})
            return _reply(frames.review(match.session, match.review, say))

    @app.get("/")
    @app.get("/{name}")
    async def page(name: str = "index.html") -> Response:
        if name not in files:
            raise HTTPException(404, "There is no such page.")
        return Response(files[name][0], media_type=files[name][1])

    return app
