"""What one seat, or a spectator, may know."""

from typing import NamedTuple

from .cards import SIDES, Card, Side
from .rally import LastCard, Point, Shot
from .rules import Direction, Rules
from .score import Score

Hand = tuple[Card | None, ...]  # None is a card that this viewer cannot see


class View(NamedTuple):
    """A snapshot of a match. Whatever is indexed by seat has player 0 first, whoever looks."""

    rules: Rules
    seat: int | None  # None is a spectator, who sees all
    score: Score
    mover: int | None  # None once the match is over
    shots: tuple[Shot, ...]  # of the current point, the serve first
    hands: tuple[tuple[Hand, ...], ...]  # Classic: [seat][side]
    piles: tuple[dict[int, Card | None], ...]  # Random: [seat][position]
    discards: tuple[Card, ...]  # refill
    last_cards: tuple[tuple[LastCard | None, ...], ...]  # refill: [seat][side]
    last_point: Point | None

    @property
    def ball(self) -> Card | None:
        return self.shots[-1].card if self.shots else None

    @property
    def direction(self) -> Direction:
        """Which way the next shot must go."""
        return self.rules.direction(len(self.shots))

    @property
    def playable(self) -> tuple[Side, ...]:
        """The hands that the mover may play from, in Classic."""
        aim = self.shots[-1].aim if self.shots else None
        return SIDES if aim is None else (aim,)

    @property
    def forced_miss(self) -> bool:
        """Whether the mover is seen to have no good card, in Classic."""
        if self.mover is None or not self.rules.classic:
            return False
        cards = [card for side in self.playable for card in self.hands[self.mover][side]]
        return all(card and not self.is_good(card.rank) for card in cards)

    def is_good(self, rank: int) -> bool:
        """Whether a card of this rank would be good as the next shot."""
        return self.ball is None or self.rules.beats(rank, self.ball.rank, self.direction)
