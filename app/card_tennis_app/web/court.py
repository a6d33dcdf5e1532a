"""The routes of one match, for its players, an invited friend among them."""

import asyncio
import os
import time
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, Depends, Query, Request, Response
from pydantic import BaseModel, StrictBool, StrictInt
from starlette.concurrency import run_in_threadpool

from card_tennis_env.game import Say

from ..matches.habits import keep_review
from ..matches.review import coach_for
from ..matches.session import Session
from ..matches.store import id_of, meeting, rematch_path
from ..translation import Refusal, speaker
from . import payloads
from .access import Viewpoint, Visitor, beyond_the_link, is_remote, seat_for
from .replies import Stale, reply
from .state import ServerState

_REVIEW_SLICE = 0.4  # seconds of work a request: the page's bar moves that often
_LONGEST_WAIT = 20  # seconds for news: well short of where a phone or a router gives up on a request
_LOOK_EVERY = 0.04  # seconds between looks at a record, by those who wait for news

router = APIRouter(prefix="/api/matches/{name}")


async def _server(request: Request) -> ServerState:
    return request.app.state.server


async def _visitor(request: Request) -> Visitor:
    return request.scope["visitor"]


async def _speaker(lang: Literal["en", "ru"] = "en") -> Say:
    return speaker(lang)


TheServer = Annotated[ServerState, Depends(_server)]
TheVisitor = Annotated[Visitor, Depends(_visitor)]
Speaker = Annotated[Say, Depends(_speaker)]


async def owner_only(visitor: TheVisitor) -> None:
    """Raise if an invited friend asks."""
    if visitor.friend_in is not None:
        raise beyond_the_link()


@dataclass
class Asker:
    """Who asks about which match."""

    name: str
    server: ServerState
    visitor: Visitor
    say: Say
    at_screen: int | None  # which of two people has the screen that they share

    def seat(self, session: Session) -> Viewpoint:
        return seat_for(session, self.visitor, self.at_screen)

    def person(self, session: Session) -> int:
        """Return the asker's seat, or raise if they cannot see their cards."""
        viewer, covered = self.seat(session)
        if viewer is None or covered:
            raise Refusal("It is not your turn.")
        return viewer

    def state(self, session: Session) -> payloads.Json:
        state = payloads.match_state(session, self.seat(session), self.say)
        if not is_remote(session):
            return state
        if self.visitor.friend_in:
            self.server.joined.add(meeting(self.name).first)
        return state | self.between_friends(session)

    def between_friends(self, session: Session) -> payloads.Json:
        """Return whether the friend has come, the rematch's id, and a stamp that changes whenever there is news."""
        joined = meeting(self.name).first in self.server.joined
        path = rematch_path(session.path)
        rematch = id_of(path) if os.path.lexists(path) else None
        stamp = f"{len(session.steps)} {session.record.hints} {joined} {bool(rematch)}"
        return {"joined": joined, "rematch": rematch, "stamp": stamp}


async def _asker(
    name: str,
    server: TheServer,
    visitor: TheVisitor,
    say: Speaker,
    seat: Annotated[int | None, Query(ge=0, le=1)] = None,
) -> Asker:
    if visitor.friend_in not in (None, name, meeting(name).first):
        raise beyond_the_link()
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
    """Play a shot. One for a turn that has passed, which was sent again or comes from a stale tab, changes nothing."""
    with asker.server.live.held(asker.name) as match:
        session, stale = match.session, False
        if wish.turn != len(session.steps):
            stale = not _was_the_last(wish, session)
        elif wish.action is None:
            asker.seat(session)  # which turns away a friend's link to a match that has no seat for one
            session.let_agent_play()
        else:
            session.play(asker.person(session), wish.action)
        if session.match.mover is not None:
            asker = replace(asker, at_screen=None)  # a shared screen is covered even for one who plays again
        return reply(asker.state(session) | {"stale": stale})


def _was_the_last(wish: Move, session: Session) -> bool:
    return 0 <= wish.turn == len(session.steps) - 1 and wish.action in (None, session.steps[-1].action)


@router.get("/news")
async def news(asker: TheAsker, stamp: str) -> Response:
    """Return the match once its stamp is no longer this one, or after a while. No thread waits for it."""

    def has_changed() -> bool:
        with asker.server.live.held(asker.name) as match:
            asker.seat(match.session)  # as for a move
            return asker.between_friends(match.session)["stamp"] != stamp

    deadline = time.monotonic() + _LONGEST_WAIT
    while time.monotonic() < deadline and not asker.server.closing() and not await run_in_threadpool(has_changed):
        await asyncio.sleep(_LOOK_EVERY)
    return await run_in_threadpool(state, asker)


@router.post("/consent")
def consent(asker: TheAsker, wish: Consent) -> Response:
    """Record whether one of two people agrees to hints."""
    with asker.server.live.held(asker.name) as match:
        if match.session.two_people:
            match.session.agree_to_hints(asker.person(match.session), wish.agreed)
        return reply(asker.state(match.session))


@router.post("/rematch")
def rematch(asker: TheAsker) -> Response:
    """Start a rematch, for either friend. Whoever asks second gets the same one."""
    with asker.server.live.held(asker.name) as match:
        session, path = match.session, rematch_path(match.session.path)
        if not is_remote(session) or session.match.mover is not None:
            raise Refusal("A rematch follows a finished match against a friend.")
        if not path.exists():
            asker.server.count_new_match()
            asker.server.live.add(Session.start(session.record.rematch(), path))
        return reply({"id": id_of(path)})


@router.get("/chance")
def chance(asker: TheAsker, after_the_reply: BackgroundTasks) -> Response:
    """Return the chance of the match. The page asks after each point, so this is when that point gets reviewed."""
    with asker.server.live.held(asker.name) as match:
        score, seat = match.session.match.score, asker.seat(match.session).viewer or 0
        after_the_reply.add_task(asker.server.review_meanwhile, match.reviews)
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
        with asker.server.coaches:
            advice = match.reviews.of(seat).hint(now)
        return reply(payloads.advice(session.view(seat), advice, session.umpire(asker.say)))


@router.get("/review")
def review(asker: TheAsker) -> Response:
    """Do a slice of the review's work. Return the progress, and with it the review once that is 1."""
    with asker.server.live.held(asker.name) as match, asker.server.coaches:
        session, viewer = match.session, asker.seat(match.session).viewer
        if session.match.mover is not None:
            raise Refusal("The review comes after the match.")
        found = match.reviews.of(viewer)
        deadline = time.monotonic() + _REVIEW_SLICE
        progress = next((share for share in found.work() if share < 1 and time.monotonic() > deadline), 1)
        if progress < 1:
            return reply({"progress": progress})
        keep_review(asker.server.store, session, found)
        return reply(payloads.review(session, found, asker.say))
