import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from card_tennis_app.matches import summary
from card_tennis_app.matches.history import History, replay
from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.record_file import Damaged
from card_tennis_app.matches.summary import summaries
from card_tennis_env import Match, Rules
from helpers import any_rules, lively_action


def read(path):
    return next(summaries([path]))


def saved(path, rules, seed, shots, players=(HUMAN, HUMAN)):
    history, chance = History(Match(rules, seed)), random.Random(seed)
    while history.match.mover is not None and len(history.steps) < shots:
        history.play(lively_action(history.match, chance))
    path.write_bytes(Record.new(rules, players, seed)._replace(points=history.points).to_bytes())
    return history


@given(any_rules(), st.integers(0, 1000), st.integers(0, 150))
def test_a_summary_has_the_score_of_a_full_replay(tmp_path_factory, rules, seed, shots):
    path = tmp_path_factory.getbasetemp() / "summary.json"
    history, listed = saved(path, rules, seed, shots), read(path)
    score = history.match.score
    assert listed.points == len([step for step in history.steps if step.point])
    assert listed.score == (score if score.winner is None else score._replace(points=listed.score.points))


@settings(max_examples=25)
@given(any_rules(), st.integers(0, 1000), st.lists(st.integers(0, 60), min_size=4, max_size=8))
def test_a_long_listing_says_what_each_record_says_alone(tmp_path_factory, rules, seed, lengths):
    """The same few matches, cut off at different shots, so that most of their rallies have been met before."""
    paths = [tmp_path_factory.getbasetemp() / f"{place}.json" for place in range(len(lengths))]
    for place, (path, shots) in enumerate(zip(paths, lengths, strict=True)):
        saved(path, rules, seed + place % 2, shots)
    assert [*summaries([paths[0]] * 20 + paths * 2)][20:] == [*map(read, paths)] * 2


def test_a_long_listing_plays_few_of_its_records_through(tmp_path, monkeypatch):
    paths, played = [tmp_path / f"{seed}.json" for seed in range(200)], []
    for seed, path in enumerate(paths):
        saved(path, Rules(match="game", ranks=4), seed, 1000)
    alone = [*map(read, paths)]
    monkeypatch.setattr(summary, "replay", lambda *arguments: played.append(replay(*arguments)))
    assert [*summaries(paths)] == alone
    assert len(played) < 50


@pytest.mark.parametrize("line", ["9S LR", "9S LR, nonsense", "again"])
def test_far_down_a_listing_a_line_that_is_no_point_of_the_match_is_damage(tmp_path, line):
    points = saved(sound := tmp_path / "sound.json", Rules(match="game"), 0, 1000).points
    lines = [*points, points[-1]] if line == "again" else [line, *points]
    (bad := tmp_path / "bad.json").write_bytes(read(sound).record._replace(points=lines).to_bytes())
    assert isinstance([*summaries([sound] * 30 + [bad])][-1], Damaged)


def test_a_last_shot_into_an_empty_hand_ends_its_point(tmp_path):
    rules, path = Rules(hand_size=1, match="point"), tmp_path / "match.json"
    for seed in range(100):
        if (point := saved(path, rules, seed, 9).steps[-1].point).reason == "no_card":
            break
    assert (point.reason, read(path).score.winner) == ("no_card", point.winner)


@pytest.mark.parametrize("seat", [0, 1])
def test_a_tiebreaks_result_is_its_points_with_the_persons_first(tmp_path, seat):
    players = ["random", "random"]
    players[seat] = HUMAN
    history = saved(tmp_path / "match.json", Rules(match="tiebreak"), 0, 10_000, players)
    winners = [step.point.winner for step in history.steps if step.point]
    assert read(tmp_path / "match.json").result(str.format) == f"{winners.count(seat)}-{winners.count(1 - seat)}"
