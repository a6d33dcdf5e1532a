"""A match, shot by shot."""

import operator
from collections.abc import Sequence
from copy import copy
from typing import Self, SupportsIndex

from .actions import RECORDED_SHOT, action_count, decode_action, encode_action, read_recorded_shot, write_shot
from .cards import RANK_NAMES, SIDES, LastCard, Point, Shot, Side
from .chance import TOSS, Dealer, checked_seed, random_bits
from .errors import CardTennisError, IllegalAction, whole_number
from .rules import Rules
from .score import Score
from .view import Hand, View


class Match:
    """A match between players 0 and 1.

    The seed fixes the toss and every shuffle. `server` overrides the toss, and each string of `decks` is
    the top of the deck for one deal. `mover` is the player to move, or None once the match is over, and `score` is
    the current `Score`.
    """

    def __init__(
        self, rules: Rules, seed: int | None = None, *, server: int | None = None, decks: Sequence[str] = ()
    ) -> None:
        self.rules = rules
        self.seed = checked_seed(seed)
        server = random_bits(self.seed, TOSS) % 2 if server is None else whole_number("server", server, 0, 1)
        self.score = Score(rules, opener=server)
        self.mover: int | None = server
        self.last_point: Point | None = None
        self._dealer = Dealer(rules, self.seed, decks)
        self._shots: tuple[Shot, ...] = ()
        self._last_cards: list[list[LastCard | None]] = [[None, None], [None, None]] if rules.refill else []

    @classmethod
    def from_view(cls, view: View, seed: int | None = None) -> Self:
        """A match that goes on from a spectator's view. The seed fixes the draws and deals to come."""
        if view.seat is not None:
            raise CardTennisError("A seat's view hides cards. card_tennis_agents.determinize fills them in.")
        match = cls(view.rules, seed)
        match.score, match.mover, match.last_point = view.score, view.mover, view.last_point
        match._shots, match._last_cards = view.shots, [list(pair) for pair in view.last_cards]
        match._dealer.lay_out(view)
        return match

    def __repr__(self) -> str:
        changed = [f"{name}={value!r}" for name, value in self.rules.changed.items()]
        games = " ".join(f"{first}-{second}" for first, second in self.score.games_by_set)
        parts = [f"games {games}", "points {}-{}".format(*self.score.points)]
        if self._shots:
            parts.append("rally " + " ".join(str(shot.card) for shot in self._shots))
        parts.append(f"won by player {self.score.winner}" if self.mover is None else f"player {self.mover} to move")
        return f"<Match Rules({', '.join(changed)}), seed {self.seed}: {', '.join(parts)}>"

    def __deepcopy__(self, memo: object) -> Self:
        """Copy only what a shot can change, since a search copies a match at every node."""
        other = copy(self)
        other._dealer = self._dealer.copy()
        other._last_cards = [list(pair) for pair in self._last_cards]
        return other

    @property
    def legal_actions(self) -> list[int]:
        """What the mover may play, in rising order. None is left once the match is over."""
        if self.mover is None:
            return []
        if not self.rules.classic:
            return list(self._dealer.piles[self.mover])
        hands = self._dealer.hands[self.mover]
        cards = {(side, card.rank) for side in self._playable() for card in hands[side]}
        return [encode_action(self.rules, side, rank, aim) for side, rank in sorted(cards) for aim in SIDES]

    def write_shot(self, action: SupportsIndex) -> str:
        """A legal action as a record has it: `9S LR`. In Random mode, `9S 12`, which gives the unseen card away."""
        number = self._checked(action)
        return write_shot(self._shot(self._hitter(), number), number)

    def read_shot(self, text: str) -> int:
        """The legal action that `write_shot` writes so, or that is typed so, as in `View.read_shot`: `K l`."""
        if RECORDED_SHOT.fullmatch(text):
            return self.read_recorded_shot(text)
        return self.view(self._hitter()).read_shot(text)

    def read_recorded_shot(self, text: str) -> int:
        # For match records, which take only what `write_shot` writes.
        card, action = read_recorded_shot(text, self.rules)
        dealt = self._shot(self._hitter(), self._checked(action)).card
        if dealt != card:
            raise IllegalAction("the seed deals {} there, not {}.", dealt, card)
        return action

    def play(self, action: SupportsIndex) -> Point | None:
        """Play the mover's shot. If that ends the point, return it, with the next one already dealt."""
        hitter, rules = self._hitter(), self.rules
        number = self._checked(action)
        shot = self._shot(hitter, number)
        if shot.hand is None:
            del self._dealer.piles[hitter][number]
        else:
            self._dealer.hands[hitter][shot.hand].remove(shot.card)

        ball = self._shots[-1].card if self._shots else None
        direction = rules.direction(len(self._shots))
        good = ball is None or rules.beats(shot.card.rank, ball.rank, direction)
        self._shots += (shot,)
        if rules.refill and shot.hand is not None:
            self._last_cards[hitter][shot.hand] = LastCard(shot.card, None if good else ball, direction)
            self._dealer.draw_into(self._dealer.hands[hitter][shot.hand])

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
        dealer = self._dealer
        hands: list[tuple[Hand, Hand]] = [
            (tuple(left), tuple(right))
            if seat is None or seat == owner or self.rules.open_hands
            else ((None,) * len(left), (None,) * len(right))
            for owner, (left, right) in enumerate(dealer.hands)
        ]
        return View(
            self.rules,
            seat,
            self.score,
            self.mover,
            self._shots,
            tuple(hands),
            tuple({place: card if seat is None else None for place, card in pile.items()} for pile in dealer.piles),
            tuple(dealer.discards),
            tuple(map(tuple, self._last_cards)),
            self.last_point,
        )

    def _checked(self, action: SupportsIndex) -> int:
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if isinstance(action, bool) or not 0 <= number < action_count(self.rules):
            last = action_count(self.rules) - 1
            raise IllegalAction(f"An action is a whole number from 0 to {last}, not {action!r}.")
        return number

    def _hitter(self) -> int:
        if self.mover is None:
            raise IllegalAction("The match is over.")
        return self.mover

    def _playable(self) -> tuple[Side, ...]:
        aim = self._shots[-1].aim if self._shots else None
        return SIDES if aim is None else (aim,)

    def _shot(self, hitter: int, action: int) -> Shot:
        """The shot that this action would be, if it is legal."""
        if not self.rules.classic:
            pile = self._dealer.piles[hitter]
            if action not in pile:
                raise IllegalAction(f"The card at position {action} has been played already.")
            return Shot(pile[action])
        side, rank, aim = decode_action(self.rules, action)
        if side not in self._playable():
            raise IllegalAction(f"The ball was aimed at the {self._shots[-1].aim} hand, not the {side}.")
        for card in self._dealer.hands[hitter][side]:
            if card.rank == rank:
                return Shot(card, side, aim)
        raise IllegalAction(f"The {side} hand holds no {RANK_NAMES[rank]}.")

    def _can_reply(self, player: int, aim: Side | None) -> bool:
        return bool(self._dealer.piles[player] if aim is None else self._dealer.hands[player][aim])

    def _award(self, point: Point) -> Point:
        self.last_point, self._shots = point, ()
        self.score = self.score.after(point.winner)
        self.mover = self.score.server if self.score.winner is None else None
        if self.rules.refill:
            self._dealer.discards += [shot.card for shot in point.shots]
            self._dealer.fill_hands()
        elif self.mover is not None:
            self._dealer.deal()
        return point
