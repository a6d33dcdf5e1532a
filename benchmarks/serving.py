"""The real server in a process of its own, and a client for it over loopback."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

COMMAND = [sys.executable, "-m", "card_tennis_app"]


class Server(NamedTuple):
    port: int
    link: str  # the path of the owner's
    process_id: int


class Client:
    def __init__(self, server: Server, link: str | None = None) -> None:
        self._connection, self._link = http.client.HTTPConnection("127.0.0.1", server.port), link or server.link
        self.seconds = 0.0  # that the last request took

    def ask(self, path: str, body: Any = None) -> Any:
        start, headers = time.perf_counter(), {"Content-Type": "application/json"}
        self._connection.request(
            "POST" if body else "GET", f"{self._link}api/{path}", body and json.dumps(body), headers
        )
        response = self._connection.getresponse()
        reply, self.seconds = json.load(response), time.perf_counter() - start
        assert response.status == 200, (path, body, reply)
        return reply

    def start(self, options: dict[str, Any], opponent: str) -> Any:
        started = self.ask("matches", {"options": options, "opponent": opponent})
        return self.ask(f"matches/{started['id']}")

    def move(self, state: Any, action: int | None) -> Any:
        return self.ask(f"matches/{state['id']}/moves", {"turn": state["turn"], "action": action})


def own_actions(state: Any) -> list[int]:
    """None, unless it is the asker's turn."""
    frame, seat = state["frame"], state["seat"]
    if frame["mover"] != seat:
        return []
    if frame["piles"]:
        return list(frame["piles"][seat])
    return [card["action"] for hand in frame["hands"][seat] for card in hand if "action" in card]


@contextmanager
def empty_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["CARD_TENNIS_HOME"] = home
        yield Path(home)


@contextmanager
def serving() -> Iterator[Server]:
    command, quiet = [*COMMAND, "play", "--web", "--no-browser", "--port", "0"], {"PYTHONWARNINGS": "ignore"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | quiet) as process:
        try:
            port, link = re.search(r":(\d+)(/\S+)", process.stdout.readline().decode()).groups()
            yield Server(int(port), link, process.pid)
        finally:
            process.terminate()
