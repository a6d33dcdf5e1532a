"""The routes of one match: for its players, a guest among them."""

import asyncio
import os
import time
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, StrictBool, StrictInt
from starlette.concurrency import run_in_threadpool

from card_tennis_env.game.umpire import Say

from ..matches.coaching import coach_for, hint
from ..matches.habits import keep_review
from ..matches.record import Record
from ..matches.rematch import meeting, rematch_path
from ..matches.review import Review
from ..matches.session import Session
from ..matches.store import id_of
from ..words import Refusal
from . import payloads
from .asking import Speaker, TheServer, TheVisitor
from .links import Visitor
from .replies import Forbidden, Stale, reply
from .seating import Seat, is_remote, seat_for
from .state import ServerState

_REVIEW_SLICE = 0.4  # seconds of work a request: the page's bar moves that often
_LONGEST_WAIT = 20  # seconds for news: well short of where a phone or a router gives up on a request
_LOOK_EVERY = 0.04  # seconds between looks at a record, by those who wait for news

router = APIRouter(prefix="/api/matches/{name}")


class Asker:
    """Who asks about which match. `seat` says which of two people has the screen that they share."""

    def __init__(self, name: str, server: ServerState, visitor: Visitor, say: Say, seat: int | None = None) -> None:
        self.name, self.server, self.say = name, server, say
        self._visitor, self._asked = visitor, seat

    def seat(self, session: Session) -> Seat:
        return seat_for(session, self._visitor, self._asked)

    def person(self, session: Session) -> int:
        """The seat of someone who can see their cards."""
        viewer, covered = self.seat(session)
        if viewer is None or covered:
            raise Refusal("It is not your turn.")
        return viewer

    def state(self, session: Session) -> payloads.Json:
        state = payloads.match_state(session, self.seat(session), self.say)
        if not is_remote(session):
            return state
        if self._visitor.guest_of:
            self.server.joined.add(meeting(self.name).first)
        joined, rematch = self.beside_the_record(session.path)
        stamp = f"{len(session.steps)} {session.record.hints} {joined} {bool(rematch)}"
        return state | {"joined": joined, "rematch": rematch, "stamp": stamp}

    def beside_the_record(self, path: Path) -> tuple[bool, str | None]:
        """Whether the guest has come, and the id of the rematch, if there is one."""
        rematch = rematch_path(path)
        return meeting(self.name).first in self.server.joined, id_of(rematch) if os.path.lexists(rematch) else None


async def _asker(
    name: str,
    server: TheServer,
    visitor: TheVisitor,
    say: Speaker,
    seat: Annotated[int | None, Query(ge=0, le=1)] = None,
) -> Asker:
    if visitor.guest_of not in (None, name, meeting(name).first):
        raise Forbidden("Your link opens one seat of one match, and nothing else.")
    return Asker(name, server, visitor, say, seat)


TheAsker = Annotated[Asker, Depends(_asker)]


class Move(BaseModel):
    turn: StrictInt  # how many shots the page has seen
    action: StrictInt | None = None  # None asks the agent to play


class Consent(BaseModel):
    agreed: StrictBool


@router.get("")
def state(asker: TheAsker) -> Response:
    with asker.server.live.held(asker.name) as match:
        return reply(asker.state(match.session))


@router.post("/moves")
def move(asker: TheAsker, wish: Move) -> Response:
    """A move for a turn that has passed, from a double click or a stale tab, just gets the match as it is."""
    with asker.server.live.held(asker.name) as match:
        session = match.session
        if wish.turn != len(session.steps):
            return reply(asker.state(session) | {"stale": True})
        if wish.action is None:
            asker.seat(session)  # which turns away a guest of a match that has no seat for one
            session.let_agent_play()
        else:
            session.play(asker.person(session), wish.action)
        return reply(asker.state(session))


@router.get("/news")
async def news(asker: TheAsker, stamp: str) -> Response:
    """The match, once it differs from the state that had this stamp, or after a while. No thread waits for it."""

    def look() -> tuple[payloads.Json, Path, object]:
        with asker.server.live.held(asker.name) as match:
            return asker.state(match.session), match.session.path, signs_of_life(match.session.path)

    def signs_of_life(path: Path) -> object:
        return _version_of(path), asker.beside_the_record(path)

    state, path, before = await run_in_threadpool(look)
    deadline = time.monotonic() + _LONGEST_WAIT
    while state.get("stamp") == stamp and time.monotonic() < deadline and not asker.server.closing():
        await asyncio.sleep(_LOOK_EVERY)
        if signs_of_life(path) != before:
            state, path, before = await run_in_threadpool(look)
    return reply(state)


@router.post("/consent")
def consent(asker: TheAsker, wish: Consent) -> Response:
    """To hints, between two people."""
    with asker.server.live.held(asker.name) as match:
        if match.session.two_people:
            match.session.agree_to_hints(asker.person(match.session), wish.agreed)
        return reply(asker.state(match.session))


@router.post("/rematch")
def rematch(asker: TheAsker) -> Response:
    """Either friend may start it. Whoever asks second gets the same one."""
    with asker.server.live.held(asker.name) as match:
        session, path = match.session, rematch_path(match.session.path)
        if not is_remote(session) or session.match.mover is not None:
            raise Refusal("A rematch follows a finished match against a friend.")
        if not path.exists():
            asker.server.count_new_match()
            record = Record.new(session.rules, session.record.players, screens=2)._replace(hints=session.record.hints)
            asker.server.live.add(Session.start(record, path))
        return reply({"id": id_of(path)})


@router.get("/chance")
def chance(asker: TheAsker) -> Response:
    with asker.server.live.held(asker.name) as match:
        score, seat = match.session.match.score, asker.seat(match.session).viewer or 0
    with asker.server.coaches:
        return reply({"chance": coach_for(score.rules).match_chance(score, seat), "seat": seat})


@router.get("/hint")
def advise(asker: TheAsker, turn: int | None = None) -> Response:
    with asker.server.live.held(asker.name) as match:
        session, now = match.session, len(match.session.steps)
        if turn not in (None, now):
            raise Stale("This match has moved on in another window. Here it is now.")
        if not session.hints_allowed:
            raise Refusal("Hints are off unless both players agree.")
        seat = asker.person(session)
        if (seat, now) not in match.hints:
            with asker.server.coaches:
                match.hints = {(seat, now): hint(session.history, seat)}
        return reply(payloads.advice(session.view(seat), match.hints[seat, now], session.umpire(asker.say)))


@router.get("/review")
def review(asker: TheAsker) -> Response:
    """Each request does a slice of the work, until the progress is 1."""
    with asker.server.live.held(asker.name) as match, asker.server.coaches:
        session, viewer = match.session, asker.seat(match.session).viewer
        if session.match.mover is not None:
            raise Refusal("The review comes after the match.")
        found = match.reviews.pop(viewer, None) or Review(session.history, viewer)  # one that fails is not kept
        deadline = time.monotonic() + _REVIEW_SLICE
        progress = next((share for share in found.work if share < 1 and time.monotonic() > deadline), 1)
        match.reviews[viewer] = found
        if progress < 1:
            return reply({"progress": progress})
        keep_review(asker.server.store, session, found)
        return reply(payloads.review(session, found, asker.say))


def _version_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
