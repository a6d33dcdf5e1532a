import re
import time
from threading import Event
from types import SimpleNamespace

import pytest

from card_tennis_agents import Estimate, Exploitability, exploitability
from card_tennis_agents.habits import Habitual
from card_tennis_app.matches import habits
from card_tennis_app.matches.record import HUMAN
from card_tennis_app.matches.store import Store
from card_tennis_app.web import state
from card_tennis_env import Rules
from people import LEFTY, played
from visits import connect

GAME = Rules(match="game")


def long_enough(match):
    return len(match.steps) > 100


def tables():
    return {table.title: table for part in habits.report(Store()) if (table := part.table(str.format))}


@pytest.fixture
def responses(monkeypatch):
    """Stands in for the best response, and lists what it is `asked`. Halfway, it waits until it `may_end`."""
    responses = SimpleNamespace(asked=[], begun=Event(), may_end=Event())

    def respond(agent, rules, precision, generator, on_progress, most_work):
        responses.asked.append((agent.style, rules.cards_only))
        on_progress(0.5)
        responses.begun.set()
        responses.may_end.wait(60)
        on_progress(1)
        return Exploitability(Estimate(0.05, 0.04, 0.06), "")

    monkeypatch.setattr(exploitability, "respond_to_hidden_hands", respond)
    yield responses
    responses.may_end.set()


def last_cells(reply):
    """The last cell of each table that the page is sent, by its title."""
    return {table["title"]: table["rows"][-1][-1] for table in reply["tables"]}


def filled_in(client):
    while not (reply := client.get("api/habits?afresh=false").json())["ready"]:
        time.sleep(0.01)
    return reply


def test_with_no_match_of_ones_own_there_is_no_report(command):
    command("play", "easy", "--against", "random", "--match", "point")
    command("play", "human")
    assert command("habits") == (0, "Play a match against the computer first.\n", "")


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


def test_a_habit_has_its_count_and_one_best_response_under_its_own_rules(command, responses):
    responses.may_end.set()
    played(Rules(), ["easy"], LEFTY, until=lambda match: len(match.steps) > 10)
    played(Rules(ties="good"), ["easy"], LEFTY, until=long_enough)
    assert re.search(r"You aim left +(\d+) of \1 +100% +\d\d%", command("habits").out)
    assert re.search("Вы бьёте влево +грунт, равная карта отбивает +5,0 ±1,0", command("habits", "--lang", "ru").out)
    assert responses.asked == [({"aims_left": pytest.approx(1)}, Rules(ties="good"))]


def test_the_reviews_come_first_and_a_reload_keeps_the_figure_in_progress(responses):
    played(GAME.replace(match="point"), ["easy"], LEFTY)
    played(Rules(), ["easy"], LEFTY, until=long_enough)
    with connect() as client:
        client.get("api/habits")
        assert responses.begun.wait(60)
        client.get("api/habits?lang=ru")
        reloaded = client.get("api/habits").json()
        assert last_cells(reloaded)["What you give away"] != "…"
        assert last_cells(reloaded)["What a best response would win"] == "…"
        assert reloaded["progress"] == 0.75

        responses.may_end.set()
        assert last_cells(filled_in(client))["What a best response would win"] == "5.0 ±1.0"
    assert len(responses.asked) == 1


def test_once_its_reader_has_left_the_server_ends_one_figure_and_begins_no_other(responses, monkeypatch):
    played(Rules(), ["easy"], {"aims_left": 1, "serves_weakest": 1}, until=long_enough)
    with connect() as client:
        client.get("api/habits")
        assert responses.begun.wait(60)
        monkeypatch.setattr(state, "_PATIENCE", 0)
        responses.may_end.set()
        client.app.state.server.habits._work.result()
    assert [row[-1] for row in tables()["What a best response would win"].rows] == ["5.0 ±1.0", "…"]


@pytest.mark.parametrize(
    ("style", "most_work"),
    [(LEFTY, 2e5), pytest.param({"serves_weakest": 1}, habits._MOST_WORK, marks=pytest.mark.slow)],
)
def test_where_rallies_are_long_a_best_response_keeps_to_its_count_of_work(style, most_work, monkeypatch):
    positions = []

    class Counted(Habitual):
        ignores_score, left_right_symmetric = Habitual.ignores_score, Habitual.left_right_symmetric

        def probabilities(self, observations, masks):
            positions.append(len(masks))
            assert sum(positions) < 2 * most_work  # the work counts entries, of which there are about as many
            return super().probabilities(observations, masks)

    monkeypatch.setattr(habits, "Habitual", Counted)
    monkeypatch.setattr(habits, "_MOST_WORK", most_work)
    played(Rules(surface="grass", ties="good"), ["easy"], style, until=long_enough)
    habits.work_out(lambda: habits.report(Store()), lambda share: None)
    ((*_, price),) = tables()["What a best response would win"].rows
    assert float(price.partition("±")[2]) > 100 * habits._PRECISION


def test_where_no_best_response_is_known_it_says_so():
    played(Rules(refill=True), ["easy"], LEFTY, until=long_enough)
    assert ["You aim left", "clay, drawing cards", "not known"] in tables()["What a best response would win"].rows


@pytest.mark.slow
def test_a_best_response_wins_about_a_point_in_a_hundred_from_always_aiming_left(command):
    played(Rules(), ["easy"], LEFTY, until=long_enough)
    assert 0.5 < float(re.search(r"clay +(\S+) ±", command("habits").out)[1]) < 1.3
