"""What one seat, or a spectator, may know."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from .actions import encode_action, parse_shot
from .cards import RANK_NAMES, SIDES, Card, LastCard, Point, Shot, Side
from .errors import CardTennisError, IllegalAction, Message
from .rules import Direction, Rules
from .score import Score

Hand = tuple[Card | None, ...]  # None is a card that this viewer cannot see
AskSide = Callable[[Literal["hand", "aim"]], Side]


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

    def read_shot(self, text: str, ask: AskSide | None = None) -> int:
        """The legal action that the mover means by this text, as typed in the terminal: `K l`, `kl` or `10 right`.

        A miss needs no aim. If both hands hold the card, the hand comes first: `K lr`. What the text leaves open is an
        error, unless `ask("aim")` or `ask("hand")` can give the `Side`. In Random mode a card is a number from 1.
        """
        if self.mover is None:
            raise IllegalAction("The match is over.")
        if self.seat not in (self.mover, None):
            raise IllegalAction(f"It is player {self.mover}'s turn. Take that seat's view.")
        if not self.rules.classic:
            return _place_in_pile(list(self.piles[self.mover]), text)
        if not (typed := parse_shot(text)):
            raise CardTennisError(Message("Type a rank (2 to 10, J, Q, K, A), then l or r to aim."))

        rank, hand, aim = typed
        name, held = RANK_NAMES[rank], self.hands[self.mover]
        hands = [side for side in self.playable if any(card and card.rank == rank for card in held[side])]
        if not hands or hand not in (*hands, None):
            raise IllegalAction("You have no {} to play here.", Message(name))
        if aim is None and self.is_good(rank):
            if not ask:
                raise CardTennisError(f"A good shot needs an aim: {name} l, or {name} r.")
            aim = ask("aim")
        if hand is None and len(hands) > 1:
            if not ask:
                raise CardTennisError(f"Both hands hold the {name}. Give the hand and then the aim, as in {name} lr.")
            hand = ask("hand")
        return encode_action(self.rules, hands[0] if hand is None else hand, rank, aim or Side.LEFT)


def covered(view: View) -> View:
    """Return what is left of a seat's view for both players to see."""
    if view.rules.open_hands:
        return view
    return view._replace(hands=tuple(tuple((None,) * len(hand) for hand in seat) for seat in view.hands))


def _place_in_pile(places: list[int], text: str) -> int:
    by_number = {str(number): place for number, place in enumerate(places, 1)}
    if text.strip() not in by_number:
        raise IllegalAction(f"Pick a card by its number, from 1 to {len(places)}.")
    return by_number[text.strip()]
