import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from card_tennis_app.matches.history import History
from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.summary import Summary
from card_tennis_env import Match, Rules
from helpers import any_rules, lively_action


def saved(path, rules, seed, shots, players=(HUMAN, HUMAN)):
    history, chance = History(Match(rules, seed)), random.Random(seed)
    while history.match.mover is not None and len(history.steps) < shots:
        history.play(lively_action(history.match, chance))
    path.write_bytes(Record.new(rules, players, seed)._replace(points=history.points).to_bytes())
    return history


@given(any_rules(), st.integers(0, 1000), st.integers(0, 150))
def test_a_summary_has_the_score_of_a_full_replay(tmp_path_factory, rules, seed, shots):
    path = tmp_path_factory.getbasetemp() / "summary.json"
    history, summary = saved(path, rules, seed, shots), Summary.read(path)
    score = history.match.score
    assert summary.points == len([step for step in history.steps if step.point])
    assert summary.score == (score if score.winner is None else score._replace(points=summary.score.points))


def test_a_last_shot_into_an_empty_hand_ends_its_point(tmp_path):
    rules, path = Rules(hand_size=1, match="point"), tmp_path / "match.json"
    for seed in range(100):
        if (point := saved(path, rules, seed, 9).steps[-1].point).reason == "no_card":
            break
    assert (point.reason, Summary.read(path).score.winner) == ("no_card", point.winner)


@pytest.mark.parametrize("seat", [0, 1])
def test_a_tiebreaks_result_is_its_points_with_the_persons_first(tmp_path, seat):
    players = ["random", "random"]
    players[seat] = HUMAN
    history = saved(tmp_path / "match.json", Rules(match="tiebreak"), 0, 10_000, players)
    winners = [step.point.winner for step in history.steps if step.point]
    assert (
        Summary.read(tmp_path / "match.json").result(str.format) == f"{winners.count(seat)}-{winners.count(1 - seat)}"
    )
