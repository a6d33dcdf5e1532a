import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from card_tennis_app.matches import summary
from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import History, replay
from card_tennis_app.matches.store import Store
from card_tennis_app.matches.summary import cached_summaries, summaries
from card_tennis_app.matches.wording import setting
from card_tennis_env import Match, Rules
from helpers import any_rules, lively_action


def read(path):
    return next(summaries([path]))


def listing(store):
    return [*cached_summaries(store, store.paths())]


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
@given(any_rules(), st.integers(0, 1000), st.integers(0, 600))
def test_the_cache_says_what_playing_through_does(rules, seed, shots):
    store = Store()
    store.folder.mkdir(parents=True, exist_ok=True)
    saved(path := store.folder / "match.json", rules, seed, shots)
    assert listing(store) == listing(store) == [read(path)]


def test_a_listing_plays_through_only_what_has_changed_and_misses_no_wrong_card(home, monkeypatch):
    store, played = Store(), []
    store.folder.mkdir(parents=True)
    for seed in range(30):
        saved(store.folder / f"{seed}.json", Rules(match="game"), seed, 1000)
    first = listing(store)
    monkeypatch.setattr(summary, "replay", lambda *arguments: played.append(1) or replay(*arguments))
    assert (listing(store), played) == (first, [])

    first[-1].path.write_bytes(first[-1].record._replace(seed=99).to_bytes())
    assert ("point 1: " in str(listing(store)[-1]), played) == (True, [1])

    (cache,) = (home / "cache").iterdir()
    cache.write_bytes(cache.read_bytes().replace(b"[0, ", b"[1, "))
    assert listing(store)[:-1] == first[:-1]


def test_a_row_names_every_unusual_rule():
    rows = [setting(rules, str.format) for rules in (Rules(), Rules(mode="random", ties="good"), Rules(refill=True))]
    assert rows == [["clay"], ["clay", "Random mode", "equal ranks are good"], ["clay", "drawing cards"]]


@given(any_rules())
def test_every_card_rule_has_words(rules):
    assert len(setting(rules, str.format)) == len({"surface", *rules.unusual})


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
