import pytest

from card_tennis_agents import evaluate, load, match_odds
from card_tennis_agents.measure import exploit as best_response
from card_tennis_agents.measure.exploit import exploit
from card_tennis_agents.measure.tournament import round_robin
from card_tennis_agents.yardsticks import Heuristic, normalised
from card_tennis_env import CardTennisError, Rules, layout
from helpers import legal, score_after

RULES = Rules(match="set")


class FirstLegal:
    def act(self, observation):
        return legal(observation)[0]


class OnlyAtLove(Heuristic):
    def probabilities(self, observations, masks):
        chances, later = (
            super().probabilities(observations, masks),
            layout(RULES).part(observations, "games").any(axis=1),
        )
        chances[later] = normalised(masks)[later]
        return chances


def test_both_seats_get_the_same_cards():
    result = evaluate(FirstLegal(), FirstLegal(), Rules(match="game"), precision=0.01, matches=20)
    assert (result.point_win_rate.value, result.match_win_rate.value, result.matches) == (0.5, 0.5, 20)
    assert sum(share.value for share in result.rally_lengths.values()) == pytest.approx(1)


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


def test_odds_by_hand():
    assert match_odds(score_after("", match="game"), (0.6, 0.6)) == pytest.approx(0.73572923)
    assert match_odds(score_after("01" * 9, match="game"), (0.6, 0.1)) == pytest.approx(0.36 / 0.52)
    assert match_odds(score_after("01" * 6, match="tiebreak"), (0.7, 0.6)) == pytest.approx(0.28 / 0.46)
    assert match_odds(score_after("", match="best_of_5", final_set="advantage"), (0.9, 0.9)) == pytest.approx(0.5)
    assert match_odds(score_after("1", match="point"), (0.9, 0.1)) == 0
    with pytest.raises(CardTennisError, match="never end"):
        match_odds(score_after(""), (1, 1))


def test_heuristics_exploitability_on_the_full_deck():
    result = exploit(load("heuristic"), Rules(), precision=0.001)
    assert result.value.value == pytest.approx(0.0068, abs=0.001)
    assert result.leaks[0].cost > 0.02
    assert sum(result.by_stage.values()) == pytest.approx(result.value.value)


@pytest.mark.parametrize("name", ["heuristic", "random"])
def test_a_sampled_and_thinned_walk_brackets_the_exact_one(name, monkeypatch):
    rules = Rules(ranks=5, hand_size=2, surface="grass")
    exact = exploit(load(name, rules), rules).value
    monkeypatch.setattr(best_response, "fits", lambda rules: False)
    monkeypatch.setattr(best_response, "_EFFORTS", [(100, 1e-3)])
    sampled = exploit(load(name, rules), rules).value
    assert sampled.low < exact.value < sampled.high


def test_with_open_hands_perfect_play_gives_nothing_away():
    rules = Rules(open_hands=True)
    assert exploit(load("champion", rules), rules, precision=0.01).value.value == pytest.approx(0, abs=1e-6)
    assert exploit(load("heuristic", rules), rules, precision=0.02).value.low > 0.1


def test_exploit_needs_probabilities():
    with pytest.raises(CardTennisError, match="FirstLegal has no probabilities"):
        exploit(FirstLegal(), Rules())


def test_a_tournament_ranks_and_its_table_is_mirrored():
    best, middle, last = round_robin(
        {name: load(name) for name in ("random", "heuristic", "easy")}, RULES, points=40_000
    )
    assert [best.name, middle.name, last.name] == ["heuristic", "easy", "random"]
    assert best.rating.low > middle.rating.high > middle.rating.low > last.rating.high
    assert best.against["random"].value == pytest.approx(0.752, abs=0.006)
    assert best.against["random"].low == pytest.approx(1 - last.against["heuristic"].high)
