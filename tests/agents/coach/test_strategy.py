import random
from math import comb

import numpy as np
import pytest

from card_tennis_agents import Mixture, Policy, RecurrentPolicy, load, strategy, strategy_chart
from card_tennis_env import CardTennisError, Match, Rules, Side, observe
from helpers import lively_action

HANDS = "4 Q A | 6 6 7"


class Spy(Policy):
    def probabilities(self, observations, masks):
        self.seen = observations[0]
        return masks / masks.sum(axis=1, keepdims=True)


class OneSided(RecurrentPolicy):
    """Draws a side for the match, and aims every shot there."""

    def initial_states(self, count, generator):
        self.seen = []
        return np.arange(count)[:, None] % 2

    def probabilities_and_states(self, observations, masks, states):
        self.seen.append(observations[0])
        chosen = masks * (np.arange(masks.shape[1]) % 2 == states)
        return chosen / chosen.sum(axis=1, keepdims=True), states


def written(hands):
    return " | ".join(" ".join(str(card)[:-1] for card in hand) for hand in hands)


def rally(rules, length):
    """The mover's views at each of its turns, in a first point that is so many shots old, and its shots as text."""
    for seed in range(1000):
        match, chance, views, shots = Match(rules, seed), random.Random(seed), [], []
        while len(shots) < length and not match.last_point:
            views.append(match.view(match.mover))
            action = lively_action(match, chance)
            shots.append(match.write_shot(action))
            match.play(action)
        if not match.last_point:
            return [*views, match.view(match.mover)][length % 2 :: 2], ", ".join(shots)
    raise AssertionError


@pytest.mark.parametrize(
    ("options", "length"),
    [({}, 0), ({"surface": "grass"}, 3), ({"open_hands": True, "hand_size": 2}, 2), ({"refill": True}, 3)],
    ids=str,
)
def test_the_agent_is_shown_what_it_would_see_in_a_real_match(options, length):
    rules = Rules(**options)
    (*_, view), shots = rally(rules, length)
    spy, other = Spy(rules), written(view.hands[1 - view.seat]) if rules.open_hands else None
    values = strategy(spy, rules, written(view.hands[view.seat]), shots, opponent_hands=other)
    np.testing.assert_array_equal(spy.seen, observe(view)["observation"])
    assert sum(value.probability for value in values) == pytest.approx(1)


def test_an_agent_that_remembers_goes_through_its_earlier_turns():
    rules = Rules(surface="grass")
    views, shots = rally(rules, 4)
    first_aim = views[-1].shots[0].aim
    values = strategy(agent := OneSided(rules), rules, written(views[-1].hands[views[-1].seat]), shots)
    np.testing.assert_array_equal(agent.seen, [observe(view, last_point=True)["observation"] for view in views])
    assert not any(value.probability for value in values if value.aim == 1 - first_aim)


def test_the_worth_of_a_shot_that_only_one_rank_can_answer():
    rules = Rules(hand_size=1)
    best, other = strategy(load("heuristic", rules), rules, "A | 5", "K ll")
    assert (best.rank, best.aim, best.probability, tuple(best.worth)) == (14, Side.LEFT, 1, (1, 1, 1))
    # The server's last card is mostly no higher than the king, and only one of the four twos beats the ace.
    assert other.worth.low < 1 - 4 / 46 < other.worth.high < 0.95


def test_the_chart_of_the_baselines_is_what_their_rules_say():
    rules = Rules()
    chart = strategy_chart(load("heuristic"), rules, deals=8000)
    # It serves a card that the fewest ranks answer. So it serves a queen only if it has no king and no ace.
    no_better = (comb(44, 6) - comb(40, 6)) / (comb(52, 6) - comb(48, 6))
    assert chart.serves.value[10] == pytest.approx(no_better, abs=1.5 * chart.serves.margin[10])
    assert chart.serves.margin[10] < 0.02
    assert (chart.aims_at_shorter.value, chart.needless_misses.value) == (pytest.approx(1), pytest.approx(0))
    assert chart.returns.value[0, 11] == pytest.approx(1)  # against a two, no good card is better than the king
    assert np.isnan(chart.returns.value[5, :6]).all()

    at_random = strategy_chart(load("random"), rules, deals=2000)
    assert at_random.aims_at_shorter.value == pytest.approx(0.5)
    assert at_random.needless_misses.value[11] > 0.5


def test_the_chart_takes_an_agent_that_remembers():
    rules = Rules(refill=True)
    mixture = Mixture([load("heuristic", rules), load("random", rules)], [1, 1])
    assert 0.1 < strategy_chart(mixture, rules, deals=2000).needless_misses.value[11] < 0.5


@pytest.mark.parametrize(
    ("hands", "shots", "why"),
    [
        ("4 Q A", "", "a bar"),
        ("4 Q X | 6 6 7", "", "'X' is not a rank"),
        ("4 Q | 6 6 7", "", "holds 3 and 3 cards, not 2 and 3"),
        (HANDS, "5 ll, 8 l", "holds 2 and 3 cards, not 3 and 3"),
        ("6 6 6 | 6 6 7", "", "five times"),
        (HANDS, "9 l", "serve needs its hand"),
        (HANDS, "9", "not a shot"),
        (HANDS, "9 ll, 5 l", "does not beat the 9"),
        (HANDS, "9 ll, J rl", "must come from the left"),
        ("| 6 6 7", "3 ll, 4 l, 5 l, 7 l, 8 l, 9 l", "empty hand"),
        ("| 6 6 7", "3 ll, 4 l, 5 l, 7 l, 8 l, 9 l, 10 l, J l", "empty hand"),
    ],
)
def test_an_impossible_position_says_why(hands, shots, why):
    with pytest.raises(CardTennisError, match=why):
        strategy(load("random"), Rules(), hands, shots)


@pytest.mark.parametrize(
    ("options", "other", "why"),
    [
        ({"ranks": 9}, None, "no 4, as it starts at 6"),
        ({"mode": "random"}, None, "luck alone"),
        ({"open_hands": True}, None, "Give the opponent's hands"),
        ({"open_hands": True}, "2 | 3", "the opponent holds 3 and 3"),
        ({}, "2 2 2 | 3 3 3", "does not see"),
    ],
)
def test_a_position_must_suit_the_rules(options, other, why):
    rules = Rules(**options)
    with pytest.raises(CardTennisError, match=why):
        strategy(load("random", rules), rules, HANDS, opponent_hands=other)


def test_an_agent_with_no_probabilities_has_no_strategy_to_read():
    class First:
        def act(self, observation):
            return observation["action_mask"].argmax()

    with pytest.raises(CardTennisError, match="First has no probabilities"):
        strategy(First(), Rules(), HANDS)
    with pytest.raises(CardTennisError, match="First has no probabilities"):
        strategy_chart(First(), Rules())
