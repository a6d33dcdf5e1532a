"""A match, shot by shot."""

import operator
from collections.abc import Sequence
from typing import SupportsIndex

from .actions import action_count, decode_action
from .cards import RANK_NAMES, Side
from .chance import TOSS, checked_seed, random_bits
from .errors import IllegalAction, whole_number
from .rally import LastCard, Point, Shot
from .rules import Rules
from .score import Score
from .table import Table
from .view import Hand, View


class Match:
    """A match between players 0 and 1.

    The seed fixes the toss and every shuffle. `server` overrides the toss, and each string of `decks` is
    the top of the deck for one deal.
    """

    def __init__(
        self, rules: Rules, seed: int | None = None, *, server: int | None = None, decks: Sequence[str] = ()
    ) -> None:
        self.rules = rules
        self.seed = checked_seed(seed)
        server = random_bits(self.seed, TOSS) % 2 if server is None else whole_number("server", server, 0, 1)
        self.score = Score(rules, opener=server)
        self.mover: int | None = server  # None once the match is over
        self.last_point: Point | None = None
        self._table = Table(rules, self.seed, decks)
        self._shots: tuple[Shot, ...] = ()
        self._last_cards: list[list[LastCard | None]] = [[None, None], [None, None]] if rules.refill else []

    def play(self, action: SupportsIndex) -> Point | None:
        """Play the mover's shot. If that ends the point, return it, with the next one already dealt."""
        hitter, rules = self.mover, self.rules
        if hitter is None:
            raise IllegalAction("The match is over.")
        number = self._checked(action)
        shot = self._hit(hitter, number) if rules.classic else self._turn_up(hitter, number)

        ball = self._shots[-1].card if self._shots else None
        direction = rules.direction(len(self._shots))
        good = ball is None or rules.beats(shot.card.rank, ball.rank, direction)
        self._shots += (shot,)
        if rules.refill and shot.hand is not None:
            self._last_cards[hitter][shot.hand] = LastCard(shot.card, None if good else ball, direction)
            self._table.draw_into(self._table.hands[hitter][shot.hand])

        if not good:
            return self._award(Point(self.score.server, 1 - hitter, "miss", self._shots))
        if not self._can_reply(1 - hitter, shot.aim):
            return self._award(Point(self.score.server, hitter, "no_card", self._shots))
        self.mover = 1 - hitter
        return None

    def view(self, seat: int | None) -> View:
        """What this seat may know. Seat None is a spectator, who sees all."""
        if seat not in (0, 1, None):
            whole_number("seat", seat, 0, 1)
        table = self._table
        hands: list[tuple[Hand, Hand]] = [
            (tuple(left), tuple(right))
            if seat is None or seat == owner or self.rules.open_hands
            else ((None,) * len(left), (None,) * len(right))
            for owner, (left, right) in enumerate(table.hands)
        ]
        return View(
            self.rules,
            seat,
            self.score,
            self.mover,
            self._shots,
            tuple(hands),
            tuple({place: card if seat is None else None for place, card in pile.items()} for pile in table.piles),
            tuple(table.discards),
            tuple(map(tuple, self._last_cards)),
            self.last_point,
        )

    def _skip_to(self, score: Score, point: int) -> None:
        """Go to the serve of that point, counted from 0. Without `refill` its deal owes nothing to those before."""
        self.score, self.mover, self._shots, self._table.shuffles = score, score.server, (), point
        self._table.deal()

    def _checked(self, action: SupportsIndex) -> int:
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if isinstance(action, bool) or not 0 <= number < action_count(self.rules):
            last = action_count(self.rules) - 1
            raise IllegalAction(f"An action is a whole number from 0 to {last}, not {action!r}.")
        return number

    def _hit(self, hitter: int, action: int) -> Shot:
        side, rank, aim = decode_action(self.rules, action)
        if self._shots and side != self._shots[-1].aim:
            raise IllegalAction(f"The ball was aimed at the {self._shots[-1].aim} hand, not the {side}.")
        hand = self._table.hands[hitter][side]
        for card in hand:
            if card.rank == rank:
                hand.remove(card)
                return Shot(card, side, aim)
        raise IllegalAction(f"The {side} hand holds no {RANK_NAMES[rank]}.")

    def _turn_up(self, hitter: int, position: int) -> Shot:
        pile = self._table.piles[hitter]
        if position not in pile:
            raise IllegalAction(f"The card at position {position} has been played already.")
        return Shot(pile.pop(position))

    def _can_reply(self, player: int, aim: Side | None) -> bool:
        return bool(self._table.piles[player] if aim is None else self._table.hands[player][aim])

    def _award(self, point: Point) -> Point:
        self.last_point, self._shots = point, ()
        self.score = self.score.after(point.winner)
        self.mover = self.score.server if self.score.winner is None else None
        if self.rules.refill:
            self._table.discards += [shot.card for shot in point.shots]
            self._table.fill_hands()
        elif self.mover is not None:
            self._table.deal()
        return point
