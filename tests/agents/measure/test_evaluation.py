from types import SimpleNamespace

import numpy as np
import pytest

from card_tennis_agents import best_response, evaluate, load, match_odds, tournament
from card_tennis_agents.baselines import Heuristic, normalised
from card_tennis_agents.estimates import Totals
from card_tennis_agents.policy import affordable_points
from card_tennis_env import CardTennisError, Rules, layout
from helpers import legal, score_after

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


def test_so_is_one_that_only_acts():
    policy = OnlyAtLove(RULES)
    agent = SimpleNamespace(act=policy.act, reset=policy.reset)
    assert evaluate(agent, load("random"), RULES, precision=0.5, matches=0).point_win_rate.high < 0.6


class Slow(Heuristic):
    affordable_points = 1500


@pytest.mark.parametrize(("match", "matches"), [("best_of_5", 10), ("set", 30), ("game", 250)])
def test_by_default_a_slow_agent_plays_what_it_can_afford(match, matches):
    rules = Rules(match=match)
    result = evaluate(load("random"), Slow(rules), rules)
    assert result.matches == matches
    assert 0.005 < result.point_win_rate.margin < 0.1


def test_a_slow_agent_plays_all_that_is_asked_for():
    rules = Rules(match="game")
    assert evaluate(load("random"), Slow(rules), rules, precision=0.01).point_win_rate.margin <= 0.01
    assert evaluate(load("random"), Slow(rules), rules, matches=600).matches >= 600


def test_a_tournament_with_a_slow_agent_is_short_and_says_so_by_its_intervals():
    agents = {"slow": Slow(RULES), "random": load("random")}
    rough, finer = (tournament(agents, RULES, points=points)[0] for points in (None, 10_000))
    assert rough.points < 2500 < 8000 < finer.points
    assert rough.rating.margin > finer.rating.margin
    assert rough.rating.low < finer.rating.value < rough.rating.high


@pytest.mark.slow
def test_the_agents_that_search_are_slow():
    small, refill = Rules(ranks=4, hand_size=1), Rules(refill=True)
    assert (
        affordable_points(load("grandmaster", refill))
        < affordable_points(best_response(load("random"), RULES))
        < np.inf
    )
    assert affordable_points(load("champion", refill), best_response(load("random", small), small)) == np.inf


class Sloppy(Heuristic):
    ignores_score = True

    def probabilities(self, observations, masks):
        return 0.95 * super().probabilities(observations, masks) + 0.05 * normalised(masks)


@pytest.mark.slow
def test_the_odds_predict_the_matches():
    result = evaluate(Sloppy(RULES), load("heuristic"), RULES, precision=0.001, matches=4000)
    assert result.match_odds.value == pytest.approx(result.match_win_rate.value, abs=0.025)
    assert result.match_odds.high < 0.48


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


def test_a_tournament_ranks_and_its_table_is_mirrored():
    best, middle, last = tournament(
        {name: load(name) for name in ("random", "heuristic", "easy")}, RULES, points=40_000
    )
    assert [best.name, middle.name, last.name] == ["heuristic", "easy", "random"]
    assert best.rating.low > middle.rating.high > middle.rating.low > last.rating.high
    assert best.against["random"].value == pytest.approx(0.752, abs=0.006)
    assert best.against["random"].low == pytest.approx(1 - last.against["heuristic"].high)


def test_a_gap_in_rating_is_elo_for_one_point():
    best, last = tournament({name: load(name) for name in ("random", "heuristic")}, RULES, points=40_000)
    expected = 1 / (1 + 10 ** ((last.rating.value - best.rating.value) / 400))
    assert expected == pytest.approx(best.against["random"].value, abs=0.002)


def test_with_refill_a_tournament_rates_matches():
    rules = Rules(refill=True, match="tiebreak")
    agents = {name: load(name, rules) for name in ("random", "champion", "medium")}
    best, middle, last = tournament(agents, rules, points=10_000)
    assert [best.name, middle.name, last.name] == ["champion", "medium", "random"]
    expected = 1 / (1 + 10 ** ((middle.rating.value - best.rating.value) / 400))
    assert expected == pytest.approx(best.matches_against["medium"].value, abs=0.03)
    assert best.matches_against["medium"].value > best.against["medium"].value + 0.1
    assert tournament(agents, rules, points=10_000, by="point")[0].matches_against is None


def test_a_whitewash_has_a_wide_interval():
    rules = Rules(refill=True, match="set")
    best, _ = tournament({name: load(name, rules) for name in ("random", "champion")}, rules, points=10_000)
    assert best.matches_against["random"].value == 1
    assert 0 < best.rating.low < best.rating.value - 100


def test_on_a_one_point_task_nobody_is_shown_a_score():
    class OnlyAtLoveAll(Heuristic):
        def probabilities(self, observations, masks):
            later = observations[:, layout(self.rules).score_columns].any(axis=1, keepdims=True)
            return np.where(later, normalised(masks), super().probabilities(observations, masks))

    rules = Rules(match="point")
    first, _ = tournament({"mine": OnlyAtLoveAll(rules), "heuristic": load("heuristic")}, rules, points=10_000)
    assert next(iter(first.against.values())).value == pytest.approx(0.5, abs=0.015)


def test_copies_of_one_agent_are_ranked_by_chance():
    copies = {name: load("random") for name in "abcde"}
    results = [tournament(copies, RULES, seed=seed, points=10_000) for seed in range(2)]
    orders = {"".join(standing.name for standing in standings) for standings in results}
    assert len(orders - {"abcde", "edcba"}) == 2
    margins = [standing.rating.margin for standing in results[0]]
    assert max(margins) < 2 * min(margins)


def test_odds_by_hand():
    assert match_odds(score_after("", match="game"), (0.6, 0.6)) == pytest.approx(0.73572923)
    assert match_odds(score_after("01" * 9, match="game"), (0.6, 0.1)) == pytest.approx(0.36 / 0.52)
    assert match_odds(score_after("01" * 6, match="tiebreak"), (0.7, 0.6)) == pytest.approx(0.28 / 0.46)
    assert match_odds(score_after("", match="best_of_5", final_set="advantage"), (0.9, 0.9)) == pytest.approx(0.5)
    assert match_odds(score_after("1", match="point"), (0.9, 0.1)) == 0
    with pytest.raises(CardTennisError, match="never end"):
        match_odds(score_after(""), (1, 1))
