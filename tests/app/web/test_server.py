import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_app.matches.store import Store
from card_tennis_app.web import live
from card_tennis_app.web.server import create_app
from card_tennis_env import Match, Rules


def connect():
    return TestClient(create_app(Store(), Rules(), [], None, 8642), base_url="http://127.0.0.1:8642")


@pytest.fixture
def client():
    with connect() as client:
        yield client


def start(client, **options):
    return client.post("/api/matches", json={"options": options, "opponent": 2}).json()


def move(client, state, pick=min):
    frame = state["frame"]
    actions = (
        frame["piles"][0] if frame["piles"] else [card.get("action") for hand in frame["hands"][0] for card in hand]
    )
    action = None if frame["mover"] else pick(action for action in actions if action is not None)
    return client.post(f"/api/matches/{state['id']}/moves", json={"turn": state["turn"], "action": action}).json()


@pytest.mark.parametrize("options", [{"hand_size": 1}, {"hand_size": 1, "refill": True}, {"mode": "random"}], ids=str)
@pytest.mark.filterwarnings("ignore:No champion")
def test_no_reply_depends_on_the_hidden_cards_or_the_seed(client, options):
    rules, seeds = Rules(**options), {}
    twins = next(
        (seeds[key], seed)
        for seed in range(10**6, 2 * 10**6)
        if (key := str(Match(rules, seed).view(0))) and "mover=0" in key and seeds.setdefault(key, seed) != seed
    )
    replies = []
    for seed in twins:
        name = Session.start(Record.new(rules, [HUMAN, "random"], seed), Store().new_path()).path.stem
        parts = ("", "/hint", "/chance", "/review")
        replies.append([client.get(f"/api/matches/{name}{part}").text.replace(name, "") for part in parts])
        assert str(seed) not in client.get("/api/matches").text
    assert replies[0] == replies[1]


def test_the_opponents_cards_stay_face_down_all_match(client):
    state = start(client, match="game", refill=True)
    while state["winner"] is None:
        state = move(client, state)
        for frame in filter(None, (state["frame"], state["ending"])):
            assert not any(card for hand in frame["hands"][1] for card in hand)


def test_the_review_finds_careless_shots_but_no_forced_ones(client):
    Session.start(Record.new(Rules(match="tiebreak"), [HUMAN, "champion"], 1), Store().folder / "mine.json")
    state = client.get("/api/matches/mine").json()
    while state["winner"] is None:
        state = move(client, state)
    while (review := client.get("/api/matches/mine/review").json())["progress"] < 1:
        pass
    total, *parts = (points for _, points in review["verdict"])
    assert (total, parts[1] < -1) == (pytest.approx(sum(parts)), True)
    assert (review["chances"][0], review["chances"][-1]) == (pytest.approx(0.5), 0)
    assert not any(mistake["frame"]["forced"] for mistake in review["mistakes"])


def test_following_the_hints_is_never_a_mistake(client):
    state = start(client, match="game")
    while state["winner"] is None:
        state = move(
            client, state, lambda _, name=state["id"]: client.get(f"/api/matches/{name}/hint").json()[0]["action"]
        )
    while (review := client.get(f"/api/matches/{state['id']}/review").json())["progress"] < 1:
        pass
    assert review["mistakes"] == []


def test_a_double_click_is_one_move(client):
    state = start(client)
    with ThreadPoolExecutor(8) as pool:
        assert [reply["turn"] for reply in pool.map(lambda _: move(client, state), range(8))] == [1] * 8


def test_matches_outlive_the_server_and_its_memory(client, monkeypatch):
    monkeypatch.setattr(live, "MAX_LIVE", 2)
    states = [move(client, start(client)) for _ in range(4)]
    for server in client, connect():
        assert [server.get(f"/api/matches/{state['id']}").json() for state in states] == states
    held = live.LiveMatches(Store(), [])
    for state in states:
        with held.held(state["id"]):
            assert len(held) <= 2


def test_a_move_made_in_the_terminal_shows_on_the_page(client):
    name = client.post("/api/matches", json={"options": {}, "opponent": 0, "player": 1}).json()["id"]
    Session.open(Store().find(name)).play()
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
        ({"options": {}, "opponent": 3}, 400),
        ({"options": {"ranks": 99}, "opponent": 0}, 400),
        ({"options": {"surface": "x" * 5000}, "opponent": 0}, 413),
    ],
)
def test_bad_requests_start_nothing(client, body, status):
    assert client.post("/api/matches", json=body).status_code == status
    assert client.get("/api/matches").json()["matches"] == []


def test_no_request_names_a_file(client, home):
    Session.start(Record.new(Rules(), [HUMAN, "random"]), home / "outside.json")
    for path in ("/api/matches/..%2Foutside", "/api/matches/*", "/..%2Fserver.py", "/server.py"):
        assert client.get(path).status_code == 404


def test_a_port_in_use_is_named(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("play", "--web", "--no-browser", "--port", taken.getsockname()[1])
    assert (result.code, "is in use" in result.err) == (1, True)


def test_leading_zeros_hide_no_length(client):
    assert client.post("/api/matches", content=b"", headers={"Content-Length": "00000000050000"}).status_code == 413


def test_a_record_with_odd_text_does_not_break_the_list(client):
    Session.start(Record.new(Rules(), [HUMAN, "random"])._replace(started="\ud800"), Store().new_path())
    assert len(client.get("/api/matches").json()["matches"]) == 1
