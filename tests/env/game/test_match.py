import copy
import random

import pytest

from card_tennis_env import Card, CardTennisError, IllegalAction, Match, Rules
from helpers import dealt, hit, lively_action

DECK = "4S 9S QS 2H 7H KH 5D 9D JD 3C 8C AC"


@pytest.mark.parametrize(
    ("surface", "cards", "winner"),
    [
        ("clay", "9 5", 0),
        ("clay", "9 9", 0),
        ("clay", "K A 2 3 3", 1),
        ("clay", "2 A", 0),
        ("hard", "2 A K A", 0),
        ("hard", "A 2", 0),
        ("grass", "5 8 J 4 3 7 6", 1),
    ],
)
def test_worked_points(surface, cards, winner):
    ranks = cards.split()
    named = [rank + "SHDC"[ranks[:place].count(rank)] for place, rank in enumerate(ranks)]
    spare = [str(card) for card in Rules().deck if str(card) not in named]
    hands = [(named[seat::2] + [spare.pop() for _ in range(12)])[:12] for seat in (0, 1)]
    match = dealt(" ".join(hands[0] + hands[1]), surface=surface, hand_size=6)
    points = [hit(match, rank) for rank in ranks]
    assert points[:-1] == [None] * (len(ranks) - 1)
    assert (points[-1].winner, points[-1].reason) == (winner, "miss")


def test_ties_can_be_good():
    match = dealt(DECK, ties="good")
    assert [hit(match, 9), hit(match, 9)] == [None, None]


def test_a_good_shot_at_an_empty_hand_wins_at_once():
    match = dealt("4S 9S 5D 3C", hand_size=1)
    hit(match, 4, hand=0, aim=0)
    point = hit(match, 5, hand=0, aim=0)
    assert (point.winner, point.reason, len(point.shots)) == (1, "no_card", 2)


def test_random_mode_splits_the_deck_and_positions_stay_put():
    match = dealt("QS KS AS QH KH AH KD AD QD QC KC AC", mode="random", ranks=3)
    match.play(0), match.play(0), match.play(5)
    assert [str(shot.card) for shot in match.view(0).shots] == ["QS", "KD", "AH"]
    assert list(match.view(0).piles[0]) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("action", "why"),
    [(28, "aimed at the left"), (0, "holds no 2"), (52, "0 to 51"), (-1, "0 to 51"), (None, "None"), (6.0, "6.0")],
)
def test_an_illegal_action_says_why_and_changes_nothing(action, why):
    match = dealt(DECK)
    hit(match, 4)
    before = match.view(None)
    with pytest.raises(IllegalAction, match=why):
        match.play(action)
    assert match.view(None) == before


def test_refill_draws_into_the_hand_played_from_and_then_discards():
    match = dealt(f"{DECK} 6S 10S", refill=True)
    hit(match, "K", hand=1, aim=0)
    assert (len(match.view(None).hands[0][1]), match.view(None).discards) == (3, ())
    hit(match, 5)
    view = match.view(None)
    assert [str(card) for card in view.hands[0][1] + view.hands[1][0]] == ["2H", "7H", "6S", "9D", "JD", "10S"]
    assert [str(card) for card in view.discards] == ["KH", "5D"]
    assert view.last_cards[1][0].missed == Card.parse("KH")


def test_refill_with_no_stock_fills_the_hands_before_the_serve():
    match = dealt("QS QH QD QC KS KH KD KC AS AH AD AC", refill=True, ranks=3)
    hit(match, "K", hand=1)
    assert len(match.view(None).hands[0][1]) == 2
    hit(match, "K")
    assert [len(hand) for seat in match.view(None).hands for hand in seat] == [3, 3, 3, 3]


@pytest.mark.parametrize(("deck", "why"), [("AS as", "twice"), ("2S", "not in a deck"), ("1S", "not a card")])
def test_bad_decks_are_named(deck, why):
    with pytest.raises(CardTennisError, match=why):
        Match(Rules(ranks=9), decks=[deck])


@pytest.mark.parametrize("options", [{}, {"refill": True, "ranks": 4}, {"mode": "random"}], ids=str)
def test_a_copy_shares_nothing_that_changes(options):
    def views(match):
        chance = random.Random(0)
        return [(match.play(lively_action(match, chance)), match.view(None)) for _ in range(40)]

    match = Match(Rules(**options), seed=0)
    views(match)
    assert views(copy.deepcopy(match)) == views(match)
