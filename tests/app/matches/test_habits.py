import re

import pytest

import card_tennis_agents
from card_tennis_agents import Estimate, Exploitability
from card_tennis_app.matches import habits
from card_tennis_app.matches.record import HUMAN
from card_tennis_app.matches.store import Store
from card_tennis_env import Rules
from people import LEFTY, played

GAME = Rules(match="game")


def long_enough(match):
    return len(match.steps) > 100


def tables():
    return {table.title: table for part in habits.report(Store()) if (table := part.table(str.format))}


def test_with_no_match_of_ones_own_there_is_no_report(command):
    command("play", "easy", "--against", "random", "--match", "point")
    command("play", "human")
    assert command("habits") == (0, "Play a match against a Bot first.\n", "")


def test_the_record_is_by_opponent_from_either_seat(home):
    matches = [played(GAME, players, {}, seed) for seed in range(3) for players in (["easy"], ["easy", HUMAN])]
    played(Rules(mode="random"), ["random"], {}, until=lambda match: True)
    (home / "matches/bad.json").write_text("{")
    won = sum(match.match.score.winner == match.owner for match in matches)
    assert tables()["Your record"].rows == [["random", "0", "0", "1"], ["easy", str(won), str(6 - won), "0"]]


def test_thin_evidence_is_called_so_and_a_review_is_done_once(command, monkeypatch):
    match = played(Rules(match="tiebreak"), ["easy"], {"slips": 0.8})
    assert tables()["What you give away"].rows[0][-1] == "…"
    lost = float(re.search(r"Your mistakes +-(\S+)", command("replay", "--review").out)[1])
    monkeypatch.setattr(habits, "Review", None)
    *_, points, share = tables()["What you give away"].rows[0]
    assert int(points) == len(match.record.points)
    assert float(share) / 100 * int(points) == pytest.approx(lost, abs=0.06)
    assert "thin evidence" in tables()["Your clearest habits"].note


def test_a_habit_has_its_count_and_one_best_response_under_its_own_rules(command, monkeypatch):
    asked = []

    def exploit(agent, rules, **effort):
        asked.append((agent.style, rules))
        return Exploitability(Estimate(0.05, 0.04, 0.06), "")

    monkeypatch.setitem(vars(card_tennis_agents), "exploit", exploit)
    played(Rules(), ["easy"], LEFTY, until=lambda match: len(match.steps) > 10)
    played(Rules(ties="good"), ["easy"], LEFTY, until=long_enough)
    assert re.search(r"You aim left +(\d+) of \1 +100% +\d\d%", command("habits").out)
    assert re.search("Вы бьёте влево +грунт, равная карта отбивает +5,0 ±1,0", command("habits", "--lang", "ru").out)
    assert asked == [({"aims_left": pytest.approx(1)}, Rules(ties="good"))]


def test_where_no_best_response_is_known_it_says_so():
    played(Rules(refill=True), ["easy"], LEFTY, until=long_enough)
    assert ["You aim left", "clay, drawing cards", "not known"] in tables()["What a best response would win"].rows


@pytest.mark.slow
def test_a_best_response_wins_about_a_point_in_a_hundred_from_always_aiming_left(command):
    played(Rules(), ["easy"], LEFTY, until=long_enough)
    assert 0.5 < float(re.search(r"clay +(\S+) ±", command("habits").out)[1]) < 1.3
