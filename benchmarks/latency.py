"""How long people wait, and how the batch engine scales. docs/speed.md carries the results."""

import http.client
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from peers import measure, our_batch

from card_tennis_app.matches.session import Session
from card_tennis_env import BatchEnv

COMMAND = [sys.executable, "-m", "card_tennis_app"]
MATCHES = 50


def start_up(*arguments: str) -> float:
    """Seconds until the command ends, or prompts."""
    start = time.perf_counter()
    with subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        while process.stdout.read(1) not in (b">", b""):
            pass
        seconds = time.perf_counter() - start
        process.communicate()
    return seconds


def play(port: int, seed: int, thinking: float, hints: bool = False, **options: Any) -> list[float]:
    """Play a tiebreak. Return the seconds that each move took, or each hint."""
    connection, chance, waits = http.client.HTTPConnection("127.0.0.1", port), random.Random(seed), []

    def ask(path: str, body: Any = None) -> Any:
        start = time.perf_counter()
        connection.request(
            "POST" if body else "GET", path, body and json.dumps(body), {"Content-Type": "application/json"}
        )
        reply = json.load(connection.getresponse())
        if path.endswith("hint" if hints else "moves"):
            waits.append(time.perf_counter() - start)
        return reply

    time.sleep(chance.uniform(0, 4 * thinking))
    state = ask("/api/matches", {"options": {"match": "tiebreak", **options}, "opponent": 2})
    path = f"/api/matches/{state['id']}"
    while state["winner"] is None:
        time.sleep(chance.uniform(0, 2 * thinking))
        actions = [card["action"] for hand in state["frame"]["hands"][0] for card in hand if "action" in card]
        if hints and actions:
            ask(f"{path}/hint")
        turn, state = (
            state["turn"],
            ask(f"{path}/moves", {"turn": state["turn"], "action": chance.choice(actions or [None])}),
        )
        assert state["turn"] == turn + 1
    saved = Session.open(Path(home, "matches", f"{state['id']}.json"))
    assert (len(saved.steps), saved.match.score.winner) == (state["turn"], state["winner"])
    return waits


def p95(waits: list[float]) -> str:
    return f"{1000 * statistics.quantiles(waits, n=20)[-1]:.0f} ms at the 95th percentile of {len(waits):,}"


with tempfile.TemporaryDirectory() as home:
    os.environ["CARD_TENNIS_HOME"] = home
    print("| Wait | Time |\n|---|---|")
    for title, arguments in (("`--help`", ["--help"]), ("`play`, to its first prompt", ["play"])):
        print(f"| {title} | {statistics.median(start_up(*arguments) for _ in range(7)):.2f} s, median of 7 |")
    with subprocess.Popen([*COMMAND, "play", "--web", "--no-browser", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            port = int(re.search(rb":(\d+)/", server.stdout.readline())[1])
            play(port, 0, 0, hints=True)
            for title, refill in (("A hint", False), ("A hint with `refill`", True)):
                waits = [wait for seed in range(6) for wait in play(port, seed, 0, True, refill=refill)]
                print(f"| {title} | {p95(waits)} |")
            for title, thinking in (("a move every 0.25 s each", 0.25), ("no pause between moves", 0)):
                with ThreadPoolExecutor(MATCHES) as pool:
                    runs = list(pool.map(play, [port] * MATCHES, range(MATCHES), [thinking] * MATCHES))
                print(f"| A move, {MATCHES} matches at once, {title} | {p95([wait for run in runs for wait in run])} |")
        finally:
            server.terminate()

print("\n| Games | Nanoseconds a game and step | Peak bytes a game |\n|--:|--:|--:|")
for games in (4096, 65_536, 1_048_576):
    speed = measure(our_batch(games))
    tracemalloc.start()
    env = BatchEnv(games)
    env.step(env.reset().action_mask.argmax(axis=1))
    print(f"| {games:,} | {1e9 / speed:.0f} | {tracemalloc.get_traced_memory()[1] / games:.0f} |")
    tracemalloc.stop()
