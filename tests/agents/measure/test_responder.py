"""Playing the best response checks `exploit` from outside its own arithmetic."""

import copy

import numpy as np
import pytest

from card_tennis_agents import Policy, best_response, evaluate, exploit, load
from card_tennis_env import TASKS, BatchEnv, CardTennisError, Rules, layout

SMALL, FULL = TASKS["small"], TASKS["full"]


def winnings(agent, rules, precision):
    """What its best response wins from the agent above a half, and the margin of that."""
    rate = evaluate(best_response(agent, rules), agent, rules, precision=precision, matches=0).point_win_rate
    return rate.value - 0.5, rate.margin


def test_on_small_it_wins_what_exploit_reports():
    heuristic = load("heuristic", SMALL)
    assert exploit(heuristic, SMALL).value.value == pytest.approx(0.0817, abs=5e-5)
    won, margin = winnings(heuristic, SMALL, precision=0.003)
    assert won == pytest.approx(0.0817, abs=margin)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(ranks=3, hand_size=2, surface="grass"),
        Rules(ranks=6, hand_size=1, surface="hard", ties="good"),
        Rules(ranks=5, hand_size=2, open_hands=True),
        pytest.param(TASKS["medium"], marks=pytest.mark.slow),
    ],
    ids=lambda rules: str(rules.unusual),
)
@pytest.mark.parametrize("name", ["random", "heuristic"])
def test_and_so_it_does_under_other_rules(name, rules):
    agent = load(name, rules)
    figure = exploit(agent, rules, precision=0.005).value
    won, margin = winnings(agent, rules, precision=0.007)
    assert won == pytest.approx(figure.value, abs=1.5 * margin + figure.margin)


@pytest.mark.slow
def test_on_the_full_deck_it_wins_nine_tenths_of_the_figure():
    won, margin = winnings(load("heuristic", FULL), FULL, precision=0.003)
    assert 0.9 * 0.076 < won - margin < 0.076


def test_on_the_full_deck_it_keeps_to_its_shots_and_never_misses_needlessly():
    response, env = best_response(load("heuristic", FULL), FULL), BatchEnv(40, **FULL.options)
    step = env.reset()
    for _ in range(4):
        chosen = response.probabilities(step.observation, step.action_mask)
        again = copy.deepcopy(response).probabilities(step.observation[::-1], step.action_mask[::-1])
        np.testing.assert_array_equal(chosen, again[::-1])
        careful = load("heuristic", FULL).probabilities(step.observation, step.action_mask)
        must_miss = copy.deepcopy(env).step(careful.argmax(axis=1)).point_winner == 1 - step.player
        mover, step = step.player, env.step(chosen.argmax(axis=1))
        np.testing.assert_array_equal(step.point_winner == 1 - mover, must_miss)


class OneSided(Policy):
    """Plays as `heuristic`, but aims left while it leads the game, and right otherwise."""

    def probabilities(self, observations, masks):
        by_card = load("heuristic", self.rules).probabilities(observations, masks).reshape(len(masks), -1, 2).sum(2)
        own, other = layout(self.rules).part(observations, "points").T
        leads = (own > other)[:, None]
        return np.stack([by_card * leads, by_card * ~leads], axis=2).reshape(masks.shape)


def test_it_answers_the_agent_as_it_plays_at_each_score():
    rules = Rules(ranks=4, hand_size=2, match="game")
    figure = exploit(OneSided(rules), rules, precision=0.005).value.value
    won, margin = winnings(OneSided(rules), rules, precision=0.008)
    assert won == pytest.approx(figure, abs=margin)


def test_in_random_mode_any_play_is_a_best_response():
    won, _ = winnings(load("random"), Rules(mode="random"), precision=0.004)
    assert won == pytest.approx(0, abs=0.008)


@pytest.mark.parametrize(
    ("agent", "rules", "why"),
    [
        (lambda: load("rival"), Rules(), "keeps a state"),
        (lambda: "heuristic", Rules(), "has none"),
        (lambda: load("heuristic"), SMALL, "was made for"),
    ],
)
def test_what_has_no_best_response_is_refused(agent, rules, why):
    with pytest.raises(CardTennisError, match=why):
        best_response(agent(), rules)
