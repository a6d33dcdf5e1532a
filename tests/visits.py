"""Asking the web server, in this process, as its page does."""

from fastapi.testclient import TestClient

from card_tennis_app.matches.store import Store
from card_tennis_app.web.server import create_app
from card_tennis_app.web.state import ServerState
from card_tennis_env import Rules

HERE = "http://127.0.0.1:8642"


def connect(named=(), lan=()):
    """The owner, on a new server each time, as after a restart. It opens no socket."""
    server = ServerState(Store(), Rules(), named, None, 8642, dict.fromkeys(lan, "wlan0"))
    server.links.keep()
    return TestClient(create_app(server), base_url=HERE + server.links.owners())


def visiting(client, link):
    return TestClient(client.app, base_url=link)


def start(client, opponent="champion", **options):
    started = client.post("api/matches", json={"options": options, "opponent": opponent}).json()
    return started if "error" in started else client.get(f"api/matches/{started['id']}").json()


def move(client, state, pick=min):
    frame, seat = state["frame"], state["seat"]
    action = None
    if frame["mover"] in state["people"]:
        cards = (card for hand in frame["hands"][seat] for card in hand) if frame["hands"] else ()
        action = pick([card["action"] for card in cards if "action" in card] or frame["piles"][seat])
    path = f"api/matches/{state['id']}/moves?seat={seat}"
    return client.post(path, json={"turn": state["turn"], "action": action}).json()


def review_of(client, state, query=""):
    while (review := client.get(f"api/matches/{state['id']}/review{query}").json())["progress"] < 1:
        pass
    return review


def cards_shown(reply, seat):
    """Every card of this seat's hands that a reply holds, at any depth."""
    if isinstance(reply, list):
        return [card for part in reply for card in cards_shown(part, seat)]
    if not isinstance(reply, dict):
        return []
    held = [card for hand in reply["hands"][seat] for card in hand if card] if reply.get("hands") else []
    return held + cards_shown(list(reply.values()), seat)
