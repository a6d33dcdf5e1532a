"""A seat's views of a `refill` match, put together again from the observations of its latest turns.

An observation has no suits, so they are made up. They matter in one way: they tell a card that was held when the stock
was last shuffled from a like one that was drawn since. Where the opponent may have played either, it is the held one.
"""

from collections import Counter
from contextlib import suppress

import numpy as np

from card_tennis_env import Card, Point, Rules, Shot, Side, View, decode_action, layout, observe
from card_tennis_env.agent import Floats
from card_tennis_env.game import SIDES, SUITS, LastCard
from card_tennis_env.observation import RankedShot, hands_in, rally_in, rank_at, score_in, view_from_ranks

from .turns import CardCount, Turn, turns_up_to, unseen_cards

_OF_A_SHOT = ("hands", "ranks", "aims")


class _DoesNotFit(Exception):
    """A suit was guessed wrongly, or the observations are not those of one match."""


def recalled_views(rules: Rules, observations: Floats) -> list[View]:
    """Return seat 0's view before each shot, given its [turn, size] observations with the last point.

    The views go back as far as the observations fit together. Only the last, the present one, shows any hand.
    There are none if not even this point's shots can be told.
    """
    for first, vector in enumerate(observations):
        if len(rally_in(rules, vector)) < 2:
            with suppress(_DoesNotFit):
                return _Replay(rules, vector).through(observations[first + 1 :])
    return []


class _Replay:
    """Plays the shots that observations show, from a first one on, and keeps the view before each."""

    def __init__(self, rules: Rules, first: Floats) -> None:
        self._rules, self._plan = rules, layout(rules, last_point=True)
        view = self._view_in(first)
        self._views = [view]
        self._count = CardCount(turns_up_to(view, ()), view)
        self._known = [[card for card in hand if card] for pair in view.hands for hand in pair]  # [2 * seat + side]

    def through(self, observations: Floats) -> list[View]:
        """Go on through the seat's later turns, and return all the views."""
        for vector in observations:
            played = len(self._views[-1].shots)
            rally = [decode_action(self._rules, action) for action in rally_in(self._rules, vector)]
            ending = self._last_point_in(vector)[played:]
            for number, shot in enumerate([*ending, *rally] if ending else rally[-2:], start=1):
                self._play(shot, ends_the_point=number == len(ending))
            self._show_hands(vector)
        if len(observations):
            self._require_agreement(observations[-1])
        return self._views

    def _play(self, ranked: RankedShot, ends_the_point: bool) -> None:
        view, (side, rank, aim) = self._views[-1], ranked
        hitter = view.mover
        if hitter is None or side not in view.playable:
            raise _DoesNotFit
        known = self._known[2 * hitter + side]
        if (card := next((card for card in known if card.rank == rank), None)) is None:
            card = self._unseen_card(rank, 2 * hitter + side)
        else:
            known.remove(card)
        shot, good = Shot(card, side, aim), view.is_good(rank)
        self._count.play(Turn(view, shot), ends_the_point)

        last_cards = [list(pair) for pair in view.last_cards]
        last_cards[hitter][side] = LastCard(card, None if good else view.ball, view.direction)
        hands = [(None,) * len(hand) for hand in self._count.hands]
        after = view._replace(
            mover=1 - hitter,
            shots=(*view.shots, shot),
            hands=(tuple(hands[:2]), tuple(hands[2:])),
            discards=tuple(self._count.discards),
            last_cards=tuple(map(tuple, last_cards)),
        )
        if ends_the_point:
            point = Point(view.score.server, hitter if good else 1 - hitter, "no_card" if good else "miss", after.shots)
            score = view.score.after(point.winner)
            mover = score.server if score.winner is None else None
            after = after._replace(score=score, mover=mover, shots=(), last_point=point)
        self._views.append(after)

    def _show_hands(self, vector: Floats) -> None:
        """Add the cards that have been drawn into the hands that this seat sees."""
        own, other = hands_in(self._rules, vector)
        for slot, (known, ranks) in enumerate(zip(self._known, [*own, *other], strict=True)):
            for rank in (Counter(filter(None, ranks)) - Counter(card.rank for card in known)).elements():
                known.append(self._unseen_card(rank, slot))

    def _require_agreement(self, vector: Floats) -> None:
        """Put the known cards into the latest view, and raise unless it then gives this observation."""
        sizes = map(len, self._count.hands)
        hands = [(*known, *[None] * (size - len(known))) for known, size in zip(self._known, sizes, strict=True)]
        self._views[-1] = self._views[-1]._replace(hands=(tuple(hands[:2]), tuple(hands[2:])))
        seen = observe(self._views[-1])["observation"]
        if not np.allclose(seen, vector[: len(seen)]):
            raise _DoesNotFit

    def _unseen_card(self, rank: int, slot: int) -> Card:
        """A card of this rank that the count allows in this hand, from the earliest shuffle that has one."""
        view, count = self._views[-1], self._count
        shuffles = Counter(count.hands[slot]) - Counter(map(count.shuffle_of, self._known[slot]))
        seen = {*view.discards, *(shot.card for shot in view.shots)}.union(*self._known)
        cards = [card for suit in SUITS if (card := Card(rank, suit)) not in seen and shuffles[count.shuffle_of(card)]]
        if not cards:
            raise _DoesNotFit
        return min(cards, key=count.shuffle_of)

    def _view_in(self, vector: Floats) -> View:
        """The view behind an observation that has all the shots of its point."""
        rules, plan = self._rules, self._plan
        shots = [decode_action(rules, action) for action in rally_in(rules, vector)]
        view = view_from_ranks(score_in(vector, rules), *hands_in(rules, vector), shots)
        counts, unseen = plan.part(vector, "discards").astype(int), unseen_cards(view)
        by_rank = [[card for card in unseen if card.rank == rules.lowest + index] for index in range(rules.ranks)]
        discards = [card for cards, count in zip(by_rank, counts, strict=True) for card in cards[:count]]
        heights, balls = (plan.part(vector, name).ravel().tolist() for name in ("last_cards", "missed_balls"))
        last = list(map(self._last_card, heights, balls))
        return view._replace(discards=tuple(discards), last_cards=(tuple(last[:2]), tuple(last[2:])))

    def _last_card(self, height: float, ball: float) -> LastCard | None:
        missed = Card(rank_at(self._rules, abs(ball)), SUITS[0]) if ball else None
        return LastCard(Card(rank_at(self._rules, height), SUITS[0]), missed, int(np.sign(ball))) if height else None

    def _last_point_in(self, vector: Floats) -> list[RankedShot]:
        """The shots of the point that has ended since this seat's last turn, if one has."""
        part = self._plan.part
        server_first = [0, 1] if part(vector, "last_point_server")[0] else [1, 0]
        pieces = (part(vector, f"last_point_{name}")[server_first].T.ravel().tolist() for name in _OF_A_SHOT)
        shots = zip(*pieces, strict=True)
        return [(_side(hand), rank_at(self._rules, height), _side(aim)) for hand, height, aim in shots if height]


def _side(value: float) -> Side:
    return SIDES[value > 0]
