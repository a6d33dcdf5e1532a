import pytest

from card_tennis_agents import match_odds
from card_tennis_env import CardTennisError
from helpers import score_after


def test_odds_by_hand():
    assert match_odds(score_after("", match="game"), (0.6, 0.6)) == pytest.approx(0.73572923)
    assert match_odds(score_after("01" * 9, match="game"), (0.6, 0.1)) == pytest.approx(0.36 / 0.52)
    assert match_odds(score_after("01" * 6, match="tiebreak"), (0.7, 0.6)) == pytest.approx(0.28 / 0.46)
    assert match_odds(score_after("", match="best_of_5", final_set="advantage"), (0.9, 0.9)) == pytest.approx(0.5)
    assert match_odds(score_after("1", match="point"), (0.9, 0.1)) == 0
    with pytest.raises(CardTennisError, match="never end"):
        match_odds(score_after(""), (1, 1))
