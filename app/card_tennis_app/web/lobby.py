"""The owner's routes: starting, listing and removing matches, and inviting a friend to one."""

from typing import Annotated, Any

import segno
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, StrictInt, StrictStr

from card_tennis_env import CardTennisError, Rules

from ..matches.record import HUMAN, SEATS, Damaged, Record
from ..matches.rival import Rivalry, rivals_seat
from ..matches.session import AgentFault
from ..matches.store import id_of, meeting
from ..matches.summary import Summary, cached_summaries
from ..matches.wording import fallback_notice, labels, rules_in_a_minute
from ..translation import Refusal
from . import payloads
from .access import is_remote
from .court import Speaker, TheAsker, TheServer, owner_only
from .replies import reply
from .state import ServerState, agent_id

FRIENDS = {"friend": 2, "friend-here": 1}  # as opponents, with the screens that each needs
_LISTED = 20  # matches on one page of the list

router = APIRouter(prefix="/api", dependencies=[Depends(owner_only)])


class NewMatch(BaseModel):
    options: dict[str, Any]
    opponent: StrictStr  # an agent's id, or one of FRIENDS
    player: StrictStr | None = None  # to watch that agent play


class Substitute(BaseModel):
    seat: StrictInt
    agent: StrictStr


def form(server: ServerState) -> payloads.Json:
    """Return who is on offer, and what the command line has chosen."""
    moved = {name for name, path in server.bots.items() if not path.is_file()}
    names = [name for name in server.agents.values() if name not in moved]
    agents = [
        {"id": agent_id(name), "name": label, "fixedRules": name in server.bots}
        for name, label in zip(names, labels(names), strict=True)
    ]
    chosen = [agent_id(name) for name in server.named if name in names]
    otherwise = "friend" if set(server.named) == {HUMAN} else "champion"
    return {
        "rules": server.rules.options,
        "agents": agents,
        "opponent": chosen[-1] if chosen else otherwise,
        "player": chosen[0] if len(chosen) == len(SEATS) else None,
        "lan": bool(server.lan),
    }


@router.post("/preview")
def preview(wish: NewMatch, server: TheServer, say: Speaker) -> Response:
    """Describe the match that the form, as it stands, would start."""
    rules, players = Rules().replace(**wish.options), _players(wish, server)
    remembered = rivals_seat(players, rules) is not None and Rivalry(server.store).remembers()
    return reply(
        {
            "primer": rules_in_a_minute(rules, say),
            "notice": fallback_notice(players, rules, say),
            "remembered": remembered,
        }
    )


@router.delete("/rival")
def forget(server: TheServer) -> Response:
    Rivalry(server.store).forget()
    return reply({})


@router.post("/matches")
def start(wish: NewMatch, server: TheServer) -> Response:
    rules, players = Rules().replace(**wish.options), _players(wish, server)
    server.count_new_match()
    try:
        record = Record.new(rules, players, screens=FRIENDS.get(wish.opponent, 1))
    except CardTennisError as error:  # a Bot's file has gone
        raise AgentFault(1, error) from error
    session = Rivalry(server.store).start(record, server.store.new_path(), server.named)
    server.live.add(session)
    return reply({"id": id_of(session.path)})


@router.get("/matches")
def saved(server: TheServer, say: Speaker, skip: Annotated[int, Query(ge=0)] = 0) -> Response:
    paths = server.store.paths()
    found = list(cached_summaries(server.store, paths[skip : skip + _LISTED]))
    matches = [payloads.summary(match, say) for match in found if isinstance(match, Summary)]
    damaged = [payloads.unopened(match, say) for match in found if isinstance(match, Damaged)]
    return reply({"matches": matches, "damaged": damaged, "total": len(paths), "pageSize": _LISTED})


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
            raise Refusal("Only an agent can be replaced.")
        try:
            Rivalry(asker.server.store).replace_players(match.session, {wish.seat: agent})
        except Refusal:
            raise
        except CardTennisError as error:
            raise AgentFault(wish.seat, error) from error
        return reply(asker.state(match.session))


@router.get("/matches/{name}/invitation")
def invitation(name: str, server: TheServer, request: Request, address: str | None = None) -> Response:
    """Return the friend's link: for the address that the inviter picked, or came by, or else the likeliest."""
    with server.live.held(name) as match:
        if not is_remote(match.session):
            raise Refusal("This match has no seat for a guest.")
    path = server.links.friends(meeting(name).first)
    if not server.lan:  # it opens on the inviter's computer alone, and there by their port, which may be forwarded
        return reply({"link": f"http://{request.headers['host']}{path}", "networks": []})
    address = next(one for one in (address, request.url.hostname, *server.lan) if one and one in server.lan)
    link = server.url(address, path)
    networks = [{"address": one, "interface": interface} for one, interface in server.lan.items()]
    code = segno.make_qr(link).svg_data_uri(scale=5, light="white")
    return reply({"link": link, "code": code, "address": address, "networks": networks})


def _players(wish: NewMatch, server: ServerState) -> list[str]:
    if wish.opponent not in FRIENDS:
        return [HUMAN if wish.player is None else server.agent(wish.player), server.agent(wish.opponent)]
    if wish.player is not None:
        raise Refusal("A friend plays against you, not against the computer.")
    return [HUMAN, HUMAN]
