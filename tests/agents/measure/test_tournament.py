import pytest

from card_tennis_agents import load, tournament
from card_tennis_env import Rules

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
