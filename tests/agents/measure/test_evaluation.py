from types import SimpleNamespace

import numpy as np
import pytest

from card_tennis_agents import evaluate, load
from card_tennis_agents.baselines import Heuristic, normalised
from card_tennis_agents.estimates import Totals
from card_tennis_env import CardTennisError, Rules, layout
from helpers import legal

RULES = Rules(match="set")


class FirstLegal:
    def act(self, observation):
        return legal(observation)[0]


class OnlyAtLove(Heuristic):
    def probabilities(self, observations, masks):
        probabilities, later = (
            super().probabilities(observations, masks),
            layout(RULES).part(observations, "games").any(axis=1),
        )
        probabilities[later] = normalised(masks)[later]
        return probabilities


class FirstLegalAtOnce(FirstLegal):
    def probabilities(self, observations, masks):
        return np.eye(masks.shape[1])[masks.argmax(axis=1)]


@pytest.mark.parametrize("kind", [FirstLegalAtOnce, FirstLegal])
def test_both_seats_get_the_same_cards(kind):
    result = evaluate(kind(), kind(), Rules(match="game"), precision=0.1, matches=200)
    assert (result.point_win_rate.value, result.match_win_rate.value, result.matches) == (0.5, 0.5, 200)
    assert sum(share.value for share in result.rally_lengths.values()) == pytest.approx(1)


@pytest.mark.slow
def test_intervals_cover_the_truth_about_19_times_in_20():
    agents = load("random"), load("random")
    rates = [evaluate(*agents, RULES, seed=seed, precision=0.5, matches=0).point_win_rate for seed in range(200)]
    assert 181 <= sum(rate.low < 0.5 < rate.high for rate in rates) <= 198


def test_a_policy_that_has_never_seen_a_score_is_found_out():
    assert evaluate(OnlyAtLove(RULES), load("heuristic"), RULES, precision=0.01, matches=0).point_win_rate.high < 0.4


def test_the_odds_predict_the_matches():
    result = evaluate(load("medium"), load("heuristic"), RULES, precision=0.001, matches=4000)
    assert result.match_odds.value == pytest.approx(result.match_win_rate.value, abs=0.025)
    assert result.match_odds.high < 0.48


def test_so_is_one_that_only_acts():
    policy = OnlyAtLove(RULES)
    agent = SimpleNamespace(act=policy.act, reset=policy.reset)
    assert evaluate(agent, load("random"), RULES, precision=0.5, matches=0).point_win_rate.high < 0.6


@pytest.mark.parametrize("name", ["champion", "heuristic", "easy"])
def test_an_agent_for_other_rules_is_refused(name):
    with pytest.raises(CardTennisError, match="surface=clay, not hard"):
        evaluate(load("random"), load(name), Rules(surface="hard"))


def test_a_rally_counts_its_miss():
    rules = Rules(hand_size=1)  # a miss of the serve, or a return at the empty hand
    result = evaluate(load("heuristic", rules), load("heuristic", rules), rules, precision=0.5, matches=0)
    assert (result.rally_length.value, result.rally_lengths[2].value) == (2, 1)


def test_an_interval_for_coin_flips_is_the_textbook_one():
    totals = Totals(2)
    totals.add(np.column_stack([np.arange(1_000_000) % 2, np.ones(1_000_000)]))
    assert totals.ratio((0, 1)).margin == pytest.approx(1.96 * 0.5 / 1000, rel=1e-3)


def test_intervals_from_a_few_long_matches_cover_the_truth_too():
    won, covered = np.random.default_rng(0).binomial(300, 0.5, size=(2000, 8)), 0
    for matches in won:
        totals = Totals(2)
        totals.add(np.column_stack([matches, np.full(8, 300.0)]))
        rate = totals.ratio((0, 1))
        covered += rate.low < 0.5 < rate.high
    assert 0.935 < covered / len(won) < 0.965
