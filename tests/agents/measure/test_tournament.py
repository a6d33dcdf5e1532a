import numpy as np
import pytest

from card_tennis_agents import load, tournament
from card_tennis_agents.baselines import Heuristic, normalised
from card_tennis_env import Rules, layout

RULES = Rules(match="set")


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


def test_on_a_one_point_task_nobody_is_shown_a_score():
    class OnlyAtLove(Heuristic):
        def probabilities(self, observations, masks):
            later = observations[:, layout(self.rules).score_columns].any(axis=1, keepdims=True)
            return np.where(later, normalised(masks), super().probabilities(observations, masks))

    rules = Rules(match="point")
    first, _ = tournament({"mine": OnlyAtLove(rules), "heuristic": load("heuristic")}, rules, points=10_000)
    assert next(iter(first.against.values())).value == pytest.approx(0.5, abs=0.015)


def test_copies_of_one_agent_are_ranked_by_chance():
    copies = {name: load("random") for name in "abcde"}
    results = [tournament(copies, RULES, seed=seed, points=10_000) for seed in range(2)]
    orders = {"".join(standing.name for standing in standings) for standings in results}
    assert len(orders - {"abcde", "edcba"}) == 2
    margins = [standing.rating.margin for standing in results[0]]
    assert max(margins) < 2 * min(margins)
