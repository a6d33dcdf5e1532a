"""Whose cards a request may see."""

from typing import NamedTuple

from card_tennis_env import View
from card_tennis_env.game.view import covered

from ..matches.history import Viewer
from ..matches.session import Session
from .links import Visitor
from .replies import Forbidden

_INVITERS_SEAT, _GUESTS_SEAT = 0, 1


class Viewpoint(NamedTuple):
    viewer: Viewer
    covered: bool = False  # the screen is being passed to the viewer, who has not yet asked for their cards

    def shown(self, view: View) -> View:
        """Return one of the viewer's views, as the screen may have it."""
        return covered(view) if self.covered else view


def is_remote(session: Session) -> bool:
    return session.two_people and session.record.screens == 2


def seat_for(session: Session, visitor: Visitor, asked: int | None) -> Viewpoint:
    """Return the visitor's seat. `asked` counts only on a shared screen, where the mover alone can see their cards."""
    if visitor.guest_of is not None:
        if not is_remote(session):
            raise Forbidden("Your link opens one seat of one match, and nothing else.")
        return Viewpoint(_GUESTS_SEAT)
    if is_remote(session):
        return Viewpoint(_INVITERS_SEAT)
    if not session.two_people:
        return Viewpoint(session.owner)
    if (mover := session.match.mover) is None:
        return Viewpoint(asked or 0)
    return Viewpoint(mover, covered=session.needs_cover and asked != mover)
