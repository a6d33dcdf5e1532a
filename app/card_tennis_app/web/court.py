"""The routes of one match: for its players, a guest among them."""

import asyncio
import time
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, StrictBool, StrictInt
from starlette.concurrency import run_in_threadpool

from card_tennis_env.game.umpire import Say

from ..matches.coaching import coach_for, hint
from ..matches.review import Review
from ..matches.session import Session
from ..words import Refusal
from . import frames
from .asking import Speaker, TheClub, TheVisitor
from .club import Club
from .links import Visitor
from .replies import Forbidden, Stale, reply
from .seating import Seat, is_remote, seat_for

_REVIEW_SLICE = 0.4  # seconds of work a request: the page's bar moves that often
_LONGEST_WAIT = 20  # seconds for news: well short of where a phone or a router gives up on a request
_LOOK_EVERY = 0.04  # seconds between looks at a record, by those who wait for news

router = APIRouter(prefix="/api/matches/{name}")


class Asker:
    """Who asks about which match. `seat` says which of two people has the screen that they share."""

    def __init__(self, name: str, club: Club, visitor: Visitor, say: Say, seat: int | None = None) -> None:
        self.name, self.club, self.say = name, club, say
        self._visitor, self._asked = visitor, seat

    def seat(self, session: Session) -> Seat:
        return seat_for(session, self._visitor, self._asked)

    def person(self, session: Session) -> int:
        """The seat of someone who can see their cards."""
        viewer, covered = self.seat(session)
        if viewer is None or covered:
            raise Refusal("It is not your turn.")
        return viewer

    def state(self, session: Session) -> frames.Json:
        state = frames.match_state(session, self.seat(session), self.say)
        if not is_remote(session):
            return state
        if self._visitor.guest_of:
            self.club.joined.add(self.name)
        joined = self.name in self.club.joined
        return state | {"joined": joined, "stamp": f"{len(session.steps)} {session.record.hints} {joined}"}


async def _asker(
    name: str, club: TheClub, visitor: TheVisitor, say: Speaker, seat: Annotated[int | None, Query(ge=0, le=1)] = None
) -> Asker:
    if visitor.guest_of not in (None, name):
        raise Forbidden("Your link opens one seat of one match, and nothing else.")
    return Asker(name, club, visitor, say, seat)


TheAsker = Annotated[Asker, Depends(_asker)]


class Move(BaseModel):
    turn: StrictInt  # how many shots the page has seen
    action: StrictInt | None = None  # None asks the agent to play


class Consent(BaseModel):
    agreed: StrictBool


@router.get("")
def state(asker: TheAsker) -> Response:
    with asker.club.live.held(asker.name) as match:
        return reply(asker.state(match.session))


@router.post("/moves")
def move(asker: TheAsker, wish: Move) -> Response:
    """A move for a turn that has passed, from a double click or a stale tab, just gets the match as it is."""
    with asker.club.live.held(asker.name) as match:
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

    def look() -> tuple[frames.Json, Path, object]:
        with asker.club.live.held(asker.name) as match:
            return asker.state(match.session), match.session.path, signs_of_life(match.session.path)

    def signs_of_life(path: Path) -> object:
        return _version_of(path), asker.name in asker.club.joined

    state, path, before = await run_in_threadpool(look)
    deadline = time.monotonic() + _LONGEST_WAIT
    while state.get("stamp") == stamp and time.monotonic() < deadline and not asker.club.closing():
        await asyncio.sleep(_LOOK_EVERY)
        if signs_of_life(path) != before:
            state, path, before = await run_in_threadpool(look)
    return reply(state)


@router.post("/consent")
def consent(asker: TheAsker, wish: Consent) -> Response:
    """To hints, between two people."""
    with asker.club.live.held(asker.name) as match:
        if match.session.two_people:
            match.session.agree_to_hints(asker.person(match.session), wish.agreed)
        return reply(asker.state(match.session))


@router.get("/chance")
def chance(asker: TheAsker) -> Response:
    with asker.club.live.held(asker.name) as match:
        score, seat = match.session.match.score, asker.seat(match.session).viewer or 0
    with asker.club.coaches:
        return reply({"chance": coach_for(score.rules).match_chance(score, seat), "seat": seat})


@router.get("/hint")
def advise(asker: TheAsker, turn: int | None = None) -> Response:
    with asker.club.live.held(asker.name) as match:
        session, now = match.session, len(match.session.steps)
        if turn not in (None, now):
            raise Stale("This match has moved on in another window. Here it is now.")
        if not session.hints_allowed:
            raise Refusal("Hints are off unless both players agree.")
        seat = asker.person(session)
        if (seat, now) not in match.hints:
            with asker.club.coaches:
                match.hints = {(seat, now): hint(session.history, seat)}
        return reply(frames.advice(session.view(seat), match.hints[seat, now], session.umpire(asker.say)))


@router.get("/review")
def review(asker: TheAsker) -> Response:
    """Each request does a slice of the work, until the progress is 1."""
    with asker.club.live.held(asker.name) as match, asker.club.coaches:
        session, viewer = match.session, asker.seat(match.session).viewer
        if session.match.mover is not None:
            raise Refusal("The review comes after the match.")
        found = match.reviews.pop(viewer, None) or Review(session.history, viewer)  # one that fails is not kept
        deadline = time.monotonic() + _REVIEW_SLICE
        progress = next((share for share in found.work if share < 1 and time.monotonic() > deadline), 1)
        match.reviews[viewer] = found
        return reply({"progress": progress} if progress < 1 else frames.review(session, found, asker.say))


def _version_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
