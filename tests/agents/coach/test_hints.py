import random

import numpy as np
import pytest

from card_tennis_agents import load
from card_tennis_agents.coach.guess import Turn, guess_deals
from card_tennis_agents.coach.hints import Coach
from card_tennis_env import Rules, decode_action, encode_action, layout, observe
from card_tennis_env.encoding.by_action import for_both_aims
from helpers import dealt, hit, lively_action, score_after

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
    deals = guess_deals(view, past, load("heuristic"), 2000, np.random.default_rng(0)).deals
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


def test_a_shot_is_certain_only_if_no_card_can_answer_it():
    match = dealt("AS 2S 2H 2D KS 5S")
    by_rank = {decode_action(match.rules, shot.action)[1]: shot for shot in Coach(match.rules).hint(match.view(0), [])}
    assert not by_rank[14].certain  # one two is still out
    match = dealt("AS 2S 2H 2D 2C 5S")
    best = Coach(match.rules).hint(match.view(0), [])[0]
    assert (decode_action(match.rules, best.action)[1], best.chance, best.certain) == (14, 1, True)


def test_cards_kept_count_for_what_later_points_matter():
    match = dealt("4S 5S AS 2H 7H KH AD", server=1, refill=True, match="game")
    hit(match, "A")
    coach = Coach(match.rules)

    def cost_of_shedding_the_ace(winners):
        view = match.view(0)._replace(score=score_after(winners, opener=1, **match.rules.options))
        return max(shot.cost for shot in coach.hint(view, []))

    # This point is lost whatever is shed. At 40-0 that leaves match points to come, and at 0-40 it ends the match.
    assert cost_of_shedding_the_ace("000") > 0.05
    assert cost_of_shedding_the_ace("111") == 0


def test_the_chance_of_the_match_is_each_seats_own():
    coach, score = Coach(dealt("").rules), score_after("000", match="game")
    assert coach.match_chance(score, 0) == pytest.approx(1 - coach.match_chance(score, 1))
    assert coach.match_chance(score, 0) > 0.95


@pytest.mark.parametrize("options", [{}, {"refill": True, "surface": "grass"}], ids=str)
def test_the_model_is_asked_about_the_position_that_the_opponent_really_had(options):
    match, chance, asked = dealt("", seed=5, hand_size=2, ranks=4, **options), random.Random(0), []

    class Recorder:
        def probabilities(self, observations, masks):
            asked.extend(observations.tolist())
            return masks / masks.sum(axis=1, keepdims=True)

    while not (match.mover == 1 and any(match.score.points) and len(match.view(0).shots) == 1):
        match.play(lively_action(match, chance))
    before, theirs = match.view(0), observe(match.view(1))["observation"].tolist()
    point = match.play(lively_action(match, chance))
    guess_deals(
        match.view(0), [Turn(before, (point or match.view(0)).shots[-1])] * 2, Recorder(), 2, np.random.default_rng(0)
    )
    assert theirs in asked


def test_a_clue_that_few_deals_explain_is_weighed_on_more_and_counts_as_a_smaller_sample():
    class FondOfAces:
        """Serves the nine only with two aces beside it."""

        def probabilities(self, observations, masks):
            weights = masks.astype(float)
            weights[layout(view.rules).part(observations, "hands")[:, 0, -1] < 2, nine] *= 1e-6
            return weights / weights.sum(axis=1, keepdims=True)

    view, past = served_a_nine()
    nine = encode_action(view.rules, 0, 9, 0)
    guess = guess_deals(view, past, FondOfAces(), 4000, np.random.default_rng(0))
    assert 400 <= guess.sample_size < 4000


@pytest.mark.parametrize(("options", "rate"), [({"mode": "random"}, 0.648), ({"open_hands": True}, 0.865)], ids=str)
def test_the_serve_rate_is_the_known_one(options, rate):
    assert Coach(Rules(**options)).serve_rate == pytest.approx(rate, abs=0.015)


def test_a_card_from_a_player_who_picks_cards_blindly_tells_nothing_of_their_others():
    class Blind:
        def probabilities(self, observations, masks):
            cards = for_both_aims(layout(view.rules).part(observations, "hands").reshape(len(masks), -1))
            return cards / cards.sum(axis=1, keepdims=True)

    view, past = served_a_nine()
    hand = guess_deals(view, past, Blind(), 6000, np.random.default_rng(0)).deals.of_seat(1)[0]
    assert (hand == 9 - 2).mean() == pytest.approx(3 / 45, abs=0.01)  # three nines among the unseen cards
