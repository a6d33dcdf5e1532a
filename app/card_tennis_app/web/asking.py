"""What a route learns from any request: whose server it is, who asks, and in which language."""

from typing import Annotated, Literal

from fastapi import Depends, Request

from card_tennis_env.game.umpire import Say

from ..words import speaker
from .links import Visitor
from .replies import Forbidden
from .state import ServerState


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
    """Raise if a guest asks."""
    if visitor.guest_of is not None:
        raise Forbidden("Your link opens one seat of one match, and nothing else.")
