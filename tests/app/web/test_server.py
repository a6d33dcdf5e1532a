import errno
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from card_tennis_agents.bot import Bot
from card_tennis_app.matches import record as record_file
from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_app.matches.store import Store
from card_tennis_app.web import state as live
from card_tennis_env import Match, Rules
from helpers import SAMPLES
from visits import cards_shown, connect, move, review_of, start


@pytest.mark.parametrize("options", [{"hand_size": 1}, {"hand_size": 1, "refill": True}, {"mode": "random"}], ids=str)
@pytest.mark.filterwarnings("ignore:No champion")
def test_no_reply_depends_on_the_hidden_cards_or_the_seed(client, options):
    rules, seeds = Rules(**options), {}
    alike = next(
        (seeds[key], seed)
        for seed in range(10**6, 2 * 10**6)
        if (key := str(Match(rules, seed).view(0))) and "mover=0" in key and seeds.setdefault(key, seed) != seed
    )
    replies = []
    for seed in alike:
        name = Session.start(Record.new(rules, [HUMAN, "random"], seed), Store().new_path()).path.stem
        parts = ("", "/hint", "/chance", "/review")
        replies.append([client.get(f"/api/matches/{name}{part}").text.replace(name, "") for part in parts])
        assert str(seed) not in client.get("/api/matches").text
    assert replies[0] == replies[1]


def test_the_opponents_cards_stay_face_down_all_match(client):
    state = start(client, match="game", refill=True)
    while state["winner"] is None:
        state = move(client, state)
        assert (bool(cards_shown(state, 0)), cards_shown(state, 1)) == (True, [])


def test_the_review_finds_careless_shots_but_no_forced_ones(client):
    Session.start(Record.new(Rules(match="tiebreak"), [HUMAN, "champion"], 1), Store().folder / "mine.json")
    state = client.get("/api/matches/mine").json()
    while state["winner"] is None:
        state = move(client, state)
    review = review_of(client, state)
    assert dict(review["verdict"])["Your mistakes"] < -1
    assert (review["chances"][0], review["chances"][-1]) == (pytest.approx(0.5), 0)
    for mistake in review["mistakes"]:
        assert not mistake["frame"]["forced"]
        assert mistake["matchChance"] == review["chances"][mistake["point"] - 1]
        assert mistake["played"] in [shot["action"] for shot in mistake["advice"] if shot["mistake"]]
        for shot in mistake["advice"]:
            assert shot["starred"] == (shot["verdict"] == "Good shot!")


def test_a_finished_match_shows_no_miss_that_its_last_shot_has_outdated(client):
    Session.start(Record.new(Rules(refill=True, match="game"), [HUMAN, "heuristic"], 1), Store().folder / "mine.json")
    states = [client.get("/api/matches/mine").json()]
    while states[-1]["winner"] is None:
        states.append(move(client, states[-1]))
    assert states[-2]["frame"]["lastMisses"]
    assert states[-1]["frame"]["lastMisses"] == []


def test_following_the_hints_is_never_a_mistake(client):
    state = start(client, match="game")
    while state["winner"] is None:
        state = move(
            client, state, lambda _, name=state["id"]: client.get(f"/api/matches/{name}/hint").json()[0]["action"]
        )
    assert review_of(client, state)["mistakes"] == []


def test_a_double_click_is_one_move(client):
    state = start(client)
    with ThreadPoolExecutor(8) as pool:
        assert [reply["turn"] for reply in pool.map(lambda _: move(client, state), range(8))] == [1] * 8


def test_matches_outlive_the_server_and_its_memory(client):
    states = [move(client, start(client, "friend-here", mode="random")) for _ in range(65)]
    for server in client, connect():
        assert [server.get(f"/api/matches/{state['id']}").json() | {"stale": False} for state in states] == states
    held = live.LiveMatches(Store(), [])
    for state in states:
        with held.held(state["id"]):
            assert len(held) <= 64


def test_a_move_made_in_the_terminal_shows_on_the_page(client):
    name = client.post("/api/matches", json={"options": {}, "opponent": "easy", "player": "medium"}).json()["id"]
    Session.open(Store().find(name)).let_agent_play()
    assert client.get(f"/api/matches/{name}").json()["turn"] == 1


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "cards.example:8642"},
        {"Origin": "http://cards.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_are_turned_away(client, headers):
    assert client.get("/api/matches", headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"options": {}, "opponent": "bot.onnx"}, 400),
        ({"options": {}, "opponent": 0}, 400),
        ({"options": {"ranks": 99}, "opponent": "easy"}, 400),
        ({"options": {"surface": "x" * 5000}, "opponent": "easy"}, 413),
    ],
)
def test_bad_requests_start_nothing(client, body, status):
    assert client.post("/api/matches", json=body).status_code == status
    assert client.get("/api/matches").json()["matches"] == []


def test_no_request_names_a_file(client, home):
    Session.start(Record.new(Rules(), [HUMAN, "random"]), home / "outside.json")
    for path in ("/api/matches/..%2Foutside", "/api/matches/*", "/..%2Fserver.py", "/server.py"):
        assert client.get(path).status_code == 404


def test_leading_zeros_hide_no_length(client):
    assert client.post("/api/matches", content=b"", headers={"Content-Length": "00000000050000"}).status_code == 413


def test_a_record_with_odd_text_does_not_break_the_list(client):
    Session.start(Record.new(Rules(), [HUMAN, "random"])._replace(started="\ud800"), Store().new_path())
    assert len(client.get("/api/matches").json()["matches"]) == 1


def test_a_stale_tab_is_told_so_but_a_move_that_is_sent_again_is_not(client):
    old = start(client, "friend-here", open_hands=True)
    replies = [move(client, old, pick) for pick in (min, min, max)]
    assert [(reply["turn"], reply["stale"]) for reply in replies] == [(1, False), (1, False), (1, True)]
    assert client.get(f"/api/matches/{old['id']}/hint?turn=0").status_code == 409


def test_the_last_point_stays_until_the_receiver_plays_again(client):
    state = start(client)
    while not state["ending"]:
        state = move(client, state)
    served = move(client, state)
    assert (served["ending"], served["lastPoint"]) == (None, state["ending"])


@pytest.mark.parametrize(("code", "why"), [(errno.EFBIG, "Диск заполнен"), (errno.EROFS, "нельзя записывать")])
def test_a_full_or_read_only_folder_is_told_in_words_and_loses_nothing(client, monkeypatch, code, why):
    def failing(path, content, private):
        raise OSError(code, "raw words", str(path))

    state = start(client, "friend-here", mode="random")
    with monkeypatch.context() as patch:
        patch.setattr(record_file, "write_whole", failing)
        moved = client.post(f"/api/matches/{state['id']}/moves?lang=ru", json={"turn": 0, "action": 0})
        started = client.post("/api/matches?lang=ru", json={"options": {}, "opponent": "easy"})
    assert [(reply.status_code, why in reply.json()["error"]) for reply in (moved, started)] == [(507, True)] * 2
    assert move(client, state)["turn"] == 1


def test_every_error_speaks_russian(client, home):
    name = start(client)["id"]
    (home / "matches/bad.json").write_text("{")
    ru = {"params": {"lang": "ru"}}
    replies = [
        *(client.get(path, **ru) for path in ("/x", "/x/y", "/api/matches/x", "/api/matches/bad")),
        *(client.get(f"/api/matches/{name}/{part}", **ru) for part in ("review", "invitation", "moves")),
        *(client.post(f"/api/matches/{name}/moves", json=body, **ru) for body in ({}, {"turn": 0, "action": 99})),
        client.post("/api/matches", json={"options": {"ranks": 99}, "opponent": "easy"}, **ru),
        client.get("/api/matches", headers={"Origin": "null"}, **ru),
    ]
    texts = [reply.json()["error"] for reply in replies]
    texts += [damaged["words"] for damaged in client.get("/api/matches", **ru).json()["damaged"]]
    assert [text for text in texts if re.search("[a-z]", text.replace("bad.json", ""))] == []


def test_a_match_whose_bot_has_moved_is_finished_with_another(tmp_path):
    bot = shutil.copy(SAMPLES / "bot-v1.onnx", tmp_path / "mine.onnx")
    before = connect([str(bot)])
    options = before.get("/api/setup").json()["rules"] | Bot.read(bot).rules.unusual
    mine = before.get("/api/setup").json()["opponent"]
    state = start(before, mine, **options)
    bot.unlink()
    setup = before.get("/api/setup").json()
    assert (mine in [agent["id"] for agent in setup["agents"]], setup["opponent"]) == (False, "champion")
    assert "has moved" in start(before, mine, **options)["error"]

    client = connect()
    while "error" not in (reply := move(client, state)):
        state = reply
    substitute = f"/api/matches/{state['id']}/substitute"
    assert client.post(substitute, json={"seat": 0, "agent": "easy"}).status_code == 400
    state = client.post(substitute, json={"seat": reply["replace"], "agent": "easy"}).json()
    assert (state["titles"][1], move(client, state)["turn"]) == ("easy", state["turn"] + 1)


def test_a_form_from_before_a_restart_starts_no_other_bot():
    offered = connect(["heuristic"]).get("/api/setup").json()["agents"]
    (picked,) = (agent["id"] for agent in offered if agent["name"] == "heuristic")
    assert start(connect(["random", "heuristic"]), picked)["titles"][1] == "heuristic"
    assert "no longer on offer" in start(connect(["random"]), picked)["error"]


def test_the_list_has_pages_and_a_match_can_be_removed(client, home):
    (home / "matches").mkdir(parents=True)
    for number in range(23):
        shutil.copy(SAMPLES / "record-v1.json", home / f"matches/final #{number}.json")
    pages = [client.get(f"/api/matches?skip={skip}").json() for skip in (0, 20)]
    assert len({match["id"] for page in pages for match in page["matches"]}) == pages[0]["total"] == 23
    assert (pages[0]["matches"][0]["rules"].startswith("one game"), pages[0]["matches"][0]["points"]) == (True, 4)
    assert client.delete("/api/matches/final%20%231").status_code == 200
    assert [(home / f"matches/final #{number}.json").exists() for number in (1, 10)] == [False, True]
    assert client.get("/api/matches/final%20%231").status_code == 404


@pytest.mark.parametrize("damage", [("6H RL", "6S RL"), ('"points"', '"poi')])
def test_a_record_with_a_wrong_card_or_any_other_damage_can_be_removed(client, home, damage):
    (home / "matches").mkdir(parents=True)
    (home / "matches/bad.json").write_text((SAMPLES / "record-v1.json").read_text().replace(*damage))
    assert [damaged["id"] for damaged in client.get("/api/matches").json()["damaged"]] == ["bad"]
    assert (client.delete("/api/matches/bad").status_code, list((home / "matches").iterdir())) == (200, [])


@pytest.mark.filterwarnings("ignore:No champion")
def test_the_form_is_told_the_rules_and_who_really_plays_before_the_match(client):
    wish = {"options": {"match": "tiebreak", "hand_size": 5}, "opponent": "champion"}
    preview = client.post("/api/preview", json=wish).json()
    assert ("first to 7" in " ".join(preview["primer"]), "heuristic" in preview["notice"]) == (True, True)
    assert start(client, **wish["options"])["titles"][1] == "champion (heuristic)"
