"""A match with every position that it has been through."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from card_tennis_env import CardTennisError, Match, Point, Score, Shot, View
from card_tennis_env.game.errors import Message
from card_tennis_env.game.umpire import shown_after

from .record import SEATS

Viewer = int | None  # a seat, or None for a spectator, who sees all


class PlayedShot(NamedTuple):
    """One shot of the match."""

    views: dict[Viewer, View]  # just before it
    hitter: int
    action: int
    shot: Shot
    point: Point | None  # if it ended one

    @property
    def score(self) -> Score:
        return self.views[None].score

    @property
    def number(self) -> int:
        """The shot's place in the rally. The serve is 0."""
        return len(self.views[None].shots)

    def ending(self, view: View) -> View:
        """Return one of its views, with the point over and the next not yet dealt."""
        assert self.point
        hands, piles = [list(seat) for seat in view.hands], [dict(pile) for pile in view.piles]
        if self.shot.hand is None:
            del piles[self.hitter][self.action]
        else:
            hand = list(hands[self.hitter][self.shot.hand])
            hand.remove(self.shot.card if self.shot.card in hand else None)
            hands[self.hitter][self.shot.hand] = tuple(hand)
        over = view._replace(mover=None, shots=(), last_point=self.point)
        score = shown_after(view.score, self.point.winner)
        return over._replace(score=score, hands=tuple(map(tuple, hands)), piles=tuple(piles))


class History:
    """A match and its shots, starting with a record's `points`. It knows nothing of files or agents."""

    def __init__(self, match: Match, points: Sequence[str] = ()) -> None:
        self.match = match
        self.steps: list[PlayedShot] = []
        self.points: list[str] = []  # as a record has them
        replay(match, points, lambda action: self.play(action).point)

    def points_with(self, action: int) -> list[str]:
        """Return what `points` would be after this action, if it is legal."""
        text = self.match.write_shot(action)
        return [*self.points[:-1], f"{self.points[-1]}, {text}"] if self._in_a_rally else [*self.points, text]

    def play(self, action: int) -> PlayedShot:
        match, text = self.match, self.match.write_shot(action)
        assert match.mover is not None
        hitter, views = match.mover, {viewer: match.view(viewer) for viewer in (*SEATS, None)}
        if self._in_a_rally:
            self.points[-1] += f", {text}"
        else:
            self.points.append(text)
        point = match.play(action)
        self.steps.append(PlayedShot(views, hitter, action, (point or match.view(None)).shots[-1], point))
        return self.steps[-1]

    def has_hit(self, seat: int, since: int = 0) -> bool:
        """Whether this seat has made a shot, from that turn on."""
        return any(step.hitter == seat for step in self.steps[since:])

    def view(self, viewer: Viewer, turn: int) -> View:
        """Return the table after so many shots."""
        return self.match.view(viewer) if turn == len(self.steps) else self.steps[turn].views[viewer]

    def last_ending(self) -> PlayedShot | None:
        """Return the shot that ended the latest point."""
        return next((step for step in reversed(self.steps) if step.point), None)

    @property
    def _in_a_rally(self) -> bool:
        return bool(self.steps) and not self.steps[-1].point


def replay(match: Match, points: Sequence[str], play: Callable[[int], Point | None]) -> None:
    """Hand each action of a record's `points` to `play`, which plays it in this match."""
    in_a_rally = False
    for number, line in enumerate(points, 1):
        try:
            for place, text in enumerate(line.split(",")):
                action = match.read_recorded_shot(text)
                if in_a_rally != (place > 0):
                    raise CardTennisError(Message("its line does not hold one whole point."))
                in_a_rally = not play(action)
        except CardTennisError as error:
            raise CardTennisError("point {}: {}", number, error.message) from None
