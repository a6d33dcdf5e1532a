"""The shots that one seat has seen, and what counting the cards tells of them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from card_tennis_env import Card, CardTennisError, Rules, Shot, Side, View
from card_tennis_env.game import RANK_NAMES, LastCard


class Turn(NamedTuple):
    """A shot, and what the seat saw just before it."""

    view: View
    shot: Shot


class CardCount:
    """Which shuffle each card came from. Without `refill` there is only the first, number 0.

    When the stock runs out, the cards that a seat has not seen are all in the opponent's hands. They stay there until
    they are played, and no later draw can bring them.
    """

    def __init__(self, turns: Sequence[Turn], view: View) -> None:
        self._rules = rules = view.rules
        self._shuffles, self._shuffle_of = 0, dict[Card, int]()
        self.discards = list((turns[0].view if turns else view).discards)
        self._stock = _spare_cards(rules) - len(self.discards)
        self.hands = [[0] * rules.hand_size for _ in range(4)]  # [2 * seat + side][place]: the shuffle, oldest first
        self.before: list[tuple[list[list[int]], int]] = []  # [turn]: `hands` before it, and its card's shuffle
        for turn, after in zip(turns, [*(turn.view for turn in turns), view][1:], strict=True):
            self.play(turn, ends_the_point=not after.shots)

    def shuffle_of(self, card: Card) -> int:
        return self._shuffle_of.get(card, 0)

    def play(self, turn: Turn, ends_the_point: bool) -> None:
        view, (card, side, _) = turn
        assert view.mover is not None
        assert side is not None
        hand, shuffle = self.hands[2 * view.mover + side], self.shuffle_of(card)
        self.before.append(([list(one) for one in self.hands], shuffle))
        if shuffle not in hand:
            raise CardTennisError(f"{card} cannot have been in the {side} hand. Give the views of one match.")
        hand.remove(shuffle)
        self._draw_into(hand)
        if ends_the_point:
            self.discards += [*(shot.card for shot in view.shots), card]
            for hand in self.hands:
                for _ in range(self._rules.hand_size - len(hand)):
                    self._draw_into(hand)

    def _draw_into(self, hand: list[int]) -> None:
        if not self._stock and self.discards:
            self._shuffles += 1
            self._shuffle_of |= dict.fromkeys(self.discards, self._shuffles)
            self._stock, self.discards = len(self.discards), []
        if self._stock:
            self._stock -= 1
            hand.append(self._shuffles)


def turns_up_to(view: View, earlier: Sequence[View]) -> list[Turn]:
    """The Classic turns that bear on the cards now held, from a serve on. `earlier` has a view before each shot."""
    views = [view] if view.rules.independent_points else [*earlier, view]
    later = [Turn(before, _last_shots(after)[-1]) for before, after in pairwise(views)]
    return [*_turns_of_the_rally(views[0]), *later]


def unseen_cards(view: View) -> list[Card]:
    seen = set(_seen_cards(view))
    return [card for card in view.rules.deck if card not in seen]


def require_possible(view: View) -> None:
    """Raise unless a match can be at this view, with a shot to play."""
    if not isinstance(view, View):
        raise CardTennisError(f"This takes a View, such as match.view(match.mover), not {type(view).__name__}.")
    if view.mover is None or view.score.winner is not None:
        raise CardTennisError("The match is over, so nothing is left to search.")
    if fault := next(_faults(view), None):
        raise CardTennisError(f"No match can be in this position: {fault}.")


def require_one_match(views: Sequence[View]) -> None:
    """Raise unless each of these views is the one before it, one shot later."""
    for number, (before, after) in enumerate(pairwise(views)):
        if not isinstance(before, View) or not isinstance(after, View) or not _follows(before, after):
            raise CardTennisError(
                f"The next view does not follow from earlier[{number}] by one shot. Give this seat's view before "
                "every shot, the opponent's too, in order."
            )


def _faults(view: View) -> Iterator[str]:
    """They speak of ranks where they can, since a position that a person typed has made-up suits."""
    rules, seen = view.rules, _seen_cards(view)
    for card in seen:
        if card not in rules.deck:
            yield f"this deck has no {RANK_NAMES[card.rank]}, as it starts at {RANK_NAMES[rules.lowest]}"
        if seen.count(card) > 1:
            yield f"{card} is in two places"
    for number, (ball, reply) in enumerate(pairwise(view.shots), start=1):
        hit, answer = RANK_NAMES[ball.card.rank], RANK_NAMES[reply.card.rank]
        if not rules.beats(reply.card.rank, ball.card.rank, rules.direction(number)):
            yield f"the {answer} does not beat the {hit}, so the point is over"
        if reply.hand != ball.aim:
            yield f"the {answer} must come from the {ball.aim} hand, where the {hit} was aimed"
    if view.mover != (mover := _hitter(view, len(view.shots))):
        yield f"after these shots it is player {mover}'s turn"
    yield from _faults_of_size(view, mover)


def _faults_of_size(view: View, mover: int) -> Iterator[str]:
    rules, length = view.rules, len(view.shots)
    if rules.classic:
        sizes, expected = [[len(hand) for hand in pair] for pair in view.hands], hand_sizes(view, length)
    else:
        played = [sum(_hitter(view, number) == seat for number in range(length)) for seat in (0, 1)]
        sizes, expected = [[len(pile)] for pile in view.piles], [[len(rules.deck) // 2 - count] for count in played]
    if min(map(min, expected)) < 0:
        yield "a shot comes from an empty hand"
    for seat, player in ((mover, "the player to move"), (1 - mover, "the opponent")):
        if sizes[seat] != expected[seat]:
            due, held = (" and ".join(map(str, counts[seat])) for counts in (expected, sizes))
            yield f"after these shots {player} holds {due} cards, not {held}"
    if rules.classic and not any(sizes[mover][side] for side in view.playable):
        yield "the ball was aimed at an empty hand, so the point is over"
    if sum(map(sum, sizes)) + length + len(view.discards) > len(rules.deck):
        yield "it has more cards than the deck"


def _follows(before: View, after: View) -> bool:
    score = before.score
    if not after.shots and after.last_point and score.winner is None:
        score = score.after(after.last_point.winner)
    shots = _last_shots(after)
    return bool(shots) and (before.seat, score, before.shots) == (after.seat, after.score, shots[:-1])


def _last_shots(view: View) -> tuple[Shot, ...]:
    """The shots of this point or, before its serve, of the last."""
    return view.shots or (view.last_point.shots if view.last_point else ())


def _turns_of_the_rally(view: View) -> list[Turn]:
    """This point's turns, with all the cards in the hands hidden.

    With `refill` the view does not tell all that was public then: the discards are taken as they are now, and a
    hand's earlier last card is known only if it was played in the last point.
    """
    turns, last_cards = [], [list(pair) for pair in view.last_cards]
    if view.rules.refill:
        for number, shot in enumerate(view.shots):
            last_cards[_hitter(view, number)][shot.hand or Side.LEFT] = None
        for seat, side, last in _last_cards_of_the_last_point(view):
            last_cards[seat][side] = last
    for number, shot in enumerate(view.shots):
        hands = tuple(tuple((None,) * size for size in pair) for pair in hand_sizes(view, number))
        mover, shots = _hitter(view, number), view.shots[:number]
        then = view._replace(mover=mover, shots=shots, hands=hands, last_cards=tuple(map(tuple, last_cards)))
        turns.append(Turn(then, shot))
        if view.rules.refill:
            last_cards[mover][shot.hand or Side.LEFT] = LastCard(shot.card, None, then.direction)
    return turns


def _last_cards_of_the_last_point(view: View) -> Iterator[tuple[int, Side, LastCard]]:
    if not (point := view.last_point):
        return
    for number, shot in enumerate(point.shots):
        missed = point.reason == "miss" and number == len(point.shots) - 1
        last = LastCard(shot.card, point.shots[-2].card if missed else None, view.rules.direction(number))
        yield (point.server + number) % 2, shot.hand or Side.LEFT, last


def hand_sizes(view: View, shots: int) -> list[list[int]]:
    """[seat][side], after so many of this point's shots. With `refill`, a hand shrinks once no card is left to draw."""
    sizes = [[view.rules.hand_size] * 2 for _ in range(2)]
    for number in range(_spare_cards(view.rules), shots):
        sizes[_hitter(view, number)][view.shots[number].hand or Side.LEFT] -= 1
    return sizes


def _spare_cards(rules: Rules) -> int:
    """How many cards can be drawn in one point."""
    return len(rules.deck) - 4 * rules.hand_size if rules.refill else 0


def _hitter(view: View, shot: int) -> int:
    return (view.score.server + shot) % 2


def _seen_cards(view: View) -> list[Card]:
    held = [card for pair in view.hands for hand in pair for card in hand if card]
    in_piles = [card for pile in view.piles for card in pile.values() if card]
    return [*view.discards, *(shot.card for shot in view.shots), *held, *in_piles]
