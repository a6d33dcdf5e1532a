"""The owner's routes: starting, listing and removing matches, and inviting a friend to one."""

import io
from typing import Annotated, Any

import segno
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, StrictInt, StrictStr

from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.umpire import Say

from ..matches.lineup import AgentFault
from ..matches.names import labels, stand_in, translated
from ..matches.primer import primer
from ..matches.record import HUMAN, SEATS, Record
from ..matches.record_file import Damaged
from ..matches.session import Session
from ..matches.store import id_of, summaries
from ..matches.summary import Summary
from ..words import Refusal
from . import frames
from .asking import Speaker, TheClub, owner_only
from .club import Club
from .court import Asker, TheAsker
from .links import Visitor
from .network import LOOPBACK
from .replies import damage_in_words, reply
from .seating import is_remote

FRIENDS = {"friend": 2, "friend-here": 1}  # as opponents, with the screens that each needs
_LISTED = 20  # matches on one page of the list

router = APIRouter(prefix="/api", dependencies=[Depends(owner_only)])
Choice = StrictInt | StrictStr  # an agent's place in the list on offer, or its id


class NewMatch(BaseModel):
    options: dict[str, Any]
    opponent: Choice  # or one of FRIENDS
    player: Choice | None = None  # to watch that agent play


class Substitute(BaseModel):
    seat: StrictInt
    agent: Choice


def form(club: Club) -> frames.Json:
    """Who is on offer, and what the command line has chosen."""
    names = list(club.agents.values())
    agents = [
        {"id": agent_id, "name": label, "fixedRules": name in club.bots}
        for (agent_id, name), label in zip(club.agents.items(), labels(names), strict=True)
    ]
    chosen = [names.index(name) for name in club.named if name != HUMAN]
    return {
        "rules": club.rules.options,
        "agents": agents,
        "opponent": chosen[-1] if chosen else names.index("champion"),
        "player": chosen[0] if len(chosen) == len(SEATS) else None,
        "friend": bool(club.named) and not chosen,
        "lan": bool(club.lan),
    }


@router.post("/preview")
def preview(wish: NewMatch, club: TheClub, say: Speaker) -> Response:
    """What the form, as it stands, would start."""
    rules = Rules().replace(**wish.options)
    return reply({"primer": primer(rules, say), "notice": _notice(_players(wish, club), rules, say)})


@router.post("/matches")
def start(wish: NewMatch, club: TheClub, say: Speaker) -> Response:
    rules, players = Rules().replace(**wish.options), _players(wish, club)
    club.count_new_match()
    try:
        record = Record.new(rules, players, screens=FRIENDS.get(str(wish.opponent), 1))
    except CardTennisError as error:  # a Bot's file has gone
        raise AgentFault(1, error) from error
    if record.screens == 2:
        club.links.keep()
    club.live.add(session := Session.start(record, club.store.new_path(), club.named))
    state = Asker(id_of(session.path), club, Visitor(), say).state(session)
    return reply(state | {"notice": _notice(players, rules, say)})


@router.get("/matches")
def saved(club: TheClub, say: Speaker, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
    paths = club.store.paths()
    found = list(summaries(paths[skip : skip + _LISTED]))
    matches = [frames.summary(match, say) for match in found if isinstance(match, Summary)]
    damaged = [damage_in_words(match, say) for match in found if isinstance(match, Damaged)]
    return reply({"matches": matches, "damaged": damaged, "total": len(paths), "pageSize": _LISTED})


@router.delete("/matches/{name}")
def remove(name: str, club: TheClub) -> Response:
    club.live.remove(name)
    return reply({})


@router.post("/matches/{name}/substitute")
def substitute(asker: TheAsker, wish: Substitute) -> Response:
    """Play on with another agent, as when a Bot's file has moved."""
    agent = asker.club.agent(wish.agent)
    with asker.club.live.held(asker.name) as match:
        if wish.seat not in SEATS or wish.seat in match.session.record.people:
            raise Refusal("Only a Bot can be replaced.")
        try:
            match.session.replace_players({wish.seat: agent})
        except Refusal:
            raise
        except CardTennisError as error:
            raise AgentFault(wish.seat, error) from error
        return reply(asker.state(match.session))


@router.get("/matches/{name}/invitation")
def invitation(name: str, club: TheClub, request: Request) -> Response:
    return reply({"link": _guests_link(name, club, request), "lan": bool(club.lan)})


@router.get("/matches/{name}/invitation.svg")
def invitation_code(name: str, club: TheClub, request: Request) -> Response:
    drawing = io.BytesIO()
    segno.make_qr(_guests_link(name, club, request)).save(drawing, kind="svg", scale=5, light="white")
    return Response(drawing.getvalue(), media_type="image/svg+xml")


def _guests_link(name: str, club: Club, request: Request) -> str:
    """On the network that the inviter came by, if they did."""
    with club.live.held(name) as match:
        if not is_remote(match.session):
            raise Refusal("This match has no seat for a guest.")
    came_by = request.url.hostname or ""
    address = came_by if came_by in club.lan else next(iter(club.lan), LOOPBACK)
    return club.url(address, club.links.guests(name))


def _players(wish: NewMatch, club: Club) -> list[str]:
    if wish.opponent not in FRIENDS:
        return [HUMAN if wish.player is None else club.agent(wish.player), club.agent(wish.opponent)]
    if wish.player is not None:
        raise Refusal("A friend plays against you, not against a Bot.")
    return [HUMAN, HUMAN]


def _notice(players: list[str], rules: Rules, say: Say) -> str | None:
    for player in players:
        if substitute := stand_in(player, rules):
            return say("These rules have no champion. In its place: {}.", translated(substitute, say))
    return None
