import numpy as np

from card_tennis_agents import load
from card_tennis_agents.coach.guess import Turn, guess_deals
from card_tennis_agents.coach.hints import Coach
from card_tennis_env import decode_action
from helpers import dealt, hit

OWN = "4S KS AS 2H 7H KH"


def served_a_nine():
    match = dealt(f"{OWN} 9D", server=1)
    before = match.view(0)
    hit(match, 9)
    return match.view(0), [Turn(before, match.view(0).shots[-1])]


def test_a_miss_comes_last_and_is_worth_nothing():
    view, past = served_a_nine()
    advice = Coach(view.rules).hint(view, past)
    assert (len(advice), decode_action(view.rules, advice[-1].action)[1], advice[-1].chance) == (5, 4, 0)
    assert advice[0].chance > 0.9


def test_the_opponents_cards_are_weighed_by_their_play():
    view, past = served_a_nine()
    deals = guess_deals(view, past, load("heuristic"), 2000, np.random.default_rng(0))
    # heuristic serves its highest card, and without that clue 3 hidden cards in 10 would beat a nine
    assert (np.hstack(deals.hands[2:]) > 9 - 2).mean() < 0.06


def test_with_refill_the_cards_kept_count():
    match = dealt("4S 5S AS 2H 7H KH AD", server=1, refill=True)
    hit(match, "A")
    advice = Coach(match.rules).hint(match.view(0), [])
    assert decode_action(match.rules, advice[-1].action)[1] == 14
    assert advice[-1].kept < -0.05


def test_with_open_hands_the_hint_is_certain():
    match = dealt("4S 5S 6S 7S 8S QS 2D 3D AD 9D 10D JD", open_hands=True)
    advice = Coach(match.rules).hint(match.view(0), [])
    assert (decode_action(match.rules, advice[0].action), advice[0].chance) == ((1, 12, 1), 1)
