import pytest

from card_tennis_agents import load
from card_tennis_agents.coach.search import Search
from card_tennis_agents.levels import NoChampion
from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_app.matches.wording import fallback_notice, titles
from card_tennis_app.translation import speaker
from card_tennis_env import Rules

REFILL = Rules(refill=True, match="tiebreak")


def started(path, rules=REFILL):
    return Session.start(Record.new(rules, [HUMAN, "grandmaster"], seed=3), path)


def play_shots(session, count):
    while count and (mover := session.match.mover) is not None:
        session.play(mover, session.match.legal_actions[-1]) if mover == 0 else session.let_agent_play()
        count -= 1
    return session


def test_a_resumed_match_goes_as_it_would_have_gone(tmp_path):
    whole = play_shots(started(tmp_path / "whole.json"), 16)
    play_shots(started(tmp_path / "parts.json"), 9)
    assert play_shots(Session.open(tmp_path / "parts.json"), 7).record.points == whole.record.points


def test_it_is_shown_none_of_the_persons_cards(tmp_path, monkeypatch):
    shown, choice = [], Search.choice

    def watched(search, view, earlier, generator):
        shown.extend([*earlier, view])
        return choice(search, view, earlier, generator)

    monkeypatch.setattr(Search, "choice", watched)
    play_shots(started(tmp_path / "match.json"), 6)
    assert {(view.seat, card) for view in shown for hand in view.hands[0] for card in hand} == {(1, None)}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"match": "point"},
        {"match": "game", "no_ad": True, "surface": "hard"},
        {"open_hands": True},
        {"ranks": 3},
        {"ranks": 6, "hand_size": 6, "ties": "good", "surface": "grass"},
        {"ranks": 9, "hand_size": 1},
    ],
)
def test_it_plays_any_rules_with_refill_to_the_end(options, tmp_path):
    session = play_shots(started(tmp_path / "match.json", REFILL.replace(**{"match": "game", **options})), 200)
    assert session.match.score.winner is not None
    assert titles(session.record, speaker("ru")) == ["Игрок", "гроссмейстер"]


def test_without_refill_the_champion_stands_in():
    with pytest.warns(NoChampion, match="only with refill"):
        assert load("grandmaster").fallback == "champion"
    assert "--refill" in fallback_notice([HUMAN, "grandmaster"], Rules(), speaker("en"))
