"""The owner's routes: starting, listing and removing matches, and inviting a friend to one."""

import io
from typing import Annotated, Any

import segno
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, StrictInt, StrictStr

from card_tennis_env import CardTennisError, Rules

from ..matches.lineup import AgentFault
from ..matches.names import labels, stand_in_notice
from ..matches.primer import primer
from ..matches.record import HUMAN, SEATS, Record
from ..matches.record_file import Damaged
from ..matches.rematch import meeting
from ..matches.rival import Rivalry, rivals_seat
from ..matches.store import id_of
from ..matches.summary import ALWAYS_PLAYED_THROUGH, Summary, summaries
from ..words import Refusal
from . import payloads
from .asking import Speaker, TheServer, owner_only
from .court import Asker, TheAsker
from .links import Visitor
from .network import LOOPBACK
from .replies import damage_in_words, reply
from .seating import is_remote
from .state import ServerState

FRIENDS = {"friend": 2, "friend-here": 1}  # as opponents, with the screens that each needs
_LISTED = ALWAYS_PLAYED_THROUGH  # matches on one page of the list, so that any damage shows there

router = APIRouter(prefix="/api", dependencies=[Depends(owner_only)])
Choice = StrictInt | StrictStr  # an agent's place in the list on offer, or its id


async def _address(server: TheServer, request: Request, address: str | None = None) -> str:
    """For an invitation: the one that the inviter has picked, or came by, or else the likeliest."""
    return next((one for one in (address, request.url.hostname, *server.lan) if one and one in server.lan), LOOPBACK)


TheAddress = Annotated[str, Depends(_address)]


class NewMatch(BaseModel):
    options: dict[str, Any]
    opponent: Choice  # or one of FRIENDS
    player: Choice | None = None  # to watch that agent play


class Substitute(BaseModel):
    seat: StrictInt
    agent: Choice


def form(server: ServerState) -> payloads.Json:
    """Who is on offer, and what the command line has chosen."""
    names = list(server.agents.values())
    moved = {name for name, path in server.bots.items() if not path.is_file()}
    agents = [
        {"id": agent_id, "name": label, "fixedRules": name in server.bots, "moved": name in moved}
        for (agent_id, name), label in zip(server.agents.items(), labels(names), strict=True)
    ]
    chosen = [names.index(name) for name in server.named if name != HUMAN and name not in moved]
    return {
        "rules": server.rules.options,
        "agents": agents,
        "opponent": chosen[-1] if chosen else names.index("champion"),
        "player": chosen[0] if len(chosen) == len(SEATS) else None,
        "friend": set(server.named) == {HUMAN},
        "lan": bool(server.lan),
    }


@router.post("/preview")
def preview(wish: NewMatch, server: TheServer, say: Speaker) -> Response:
    """What the form, as it stands, would start."""
    rules, players = Rules().replace(**wish.options), _players(wish, server)
    remembered = rivals_seat(players, rules) is not None and bool(Rivalry(server.store).memory())
    return reply(
        {"primer": primer(rules, say), "notice": stand_in_notice(players, rules, say), "remembered": remembered}
    )


@router.delete("/rival")
def forget(server: TheServer) -> Response:
    Rivalry(server.store).forget()
    return reply({})


@router.post("/matches")
def start(wish: NewMatch, server: TheServer, say: Speaker) -> Response:
    rules, players = Rules().replace(**wish.options), _players(wish, server)
    server.count_new_match()
    try:
        record = Record.new(rules, players, screens=FRIENDS.get(str(wish.opponent), 1))
    except CardTennisError as error:  # a Bot's file has gone
        raise AgentFault(1, error) from error
    if record.screens == 2:
        server.links.keep()
    server.live.add(session := Rivalry(server.store).start(record, server.store.new_path(), server.named))
    state = Asker(id_of(session.path), server, Visitor(), say).state(session)
    return reply(state | {"notice": stand_in_notice(players, rules, say)})


@router.get("/matches")
def saved(server: TheServer, say: Speaker, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
    paths = server.store.paths()
    found = list(summaries(paths[skip : skip + _LISTED]))
    matches = [payloads.summary(match, say) for match in found if isinstance(match, Summary)]
    damaged = [match for match in found if isinstance(match, Damaged)]
    return reply(
        {
            "matches": matches,
            "damaged": [damage_in_words(damage, say) for damage in damaged],
            "damagedIds": [id_of(damage.path) for damage in damaged],
            "total": len(paths),
            "pageSize": _LISTED,
        }
    )


@router.get("/habits")
def habits(server: TheServer, say: Speaker, afresh: bool = True) -> Response:
    return reply(server.habits.answer(say, afresh, server.closing))


@router.delete("/matches/{name}")
def remove(name: str, server: TheServer) -> Response:
    server.live.remove(name)
    return reply({})


@router.post("/matches/{name}/substitute")
def substitute(asker: TheAsker, wish: Substitute) -> Response:
    """Play on with another agent, as when a Bot's file has moved."""
    agent = asker.server.agent(wish.agent)
    with asker.server.live.held(asker.name) as match:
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
def invitation(name: str, server: TheServer, address: TheAddress) -> Response:
    networks = [{"address": one, "interface": interface} for one, interface in server.lan.items()]
    link = _guests_link(name, server, address)
    return reply({"link": link, "lan": bool(server.lan), "address": address, "networks": networks})


@router.get("/matches/{name}/invitation.svg")
def invitation_code(name: str, server: TheServer, address: TheAddress) -> Response:
    drawing = io.BytesIO()
    segno.make_qr(_guests_link(name, server, address)).save(drawing, kind="svg", scale=5, light="white")
    return Response(drawing.getvalue(), media_type="image/svg+xml")


def _guests_link(name: str, server: ServerState, address: str) -> str:
    with server.live.held(name) as match:
        if not is_remote(match.session):
            raise Refusal("This match has no seat for a guest.")
    return server.url(address, server.links.guests(meeting(name).first))


def _players(wish: NewMatch, server: ServerState) -> list[str]:
    if wish.opponent not in FRIENDS:
        return [HUMAN if wish.player is None else server.agent(wish.player), server.agent(wish.opponent)]
    if wish.player is not None:
        raise Refusal("A friend plays against you, not against a Bot.")
    return [HUMAN, HUMAN]
