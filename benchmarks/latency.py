"""How long people wait, and how the batch engine scales. docs/results/speed.md carries the results."""

import random
import statistics
import subprocess
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from peers import measure, our_batch
from serving import COMMAND, Client, Server, empty_home, own_actions, serving

from card_tennis_app.matches.record import HUMAN, Record
from card_tennis_app.matches.session import Session
from card_tennis_app.matches.store import Store
from card_tennis_env import BatchEnv, Match, Rules

MATCHES, RECORDS = 50, 5000


def until_the_prompt(*arguments: str) -> float:
    """Seconds until the command ends, or prompts."""
    start = time.perf_counter()
    with subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        while (output := process.stdout.read1()) and not output.endswith(b"> "):
            pass
        seconds = time.perf_counter() - start
        process.communicate()
    return seconds


def play(server: Server, seed: int, thinking: float, hints: bool = False, **options: Any) -> list[float]:
    """Play a tiebreak. Return the seconds that each move took, or each hint."""
    client, chance, waits = Client(server), random.Random(seed), []
    time.sleep(chance.uniform(0, 4 * thinking))
    state = client.start({"match": "tiebreak", **options}, "champion")
    while state["winner"] is None:
        time.sleep(chance.uniform(0, 2 * thinking))
        if (actions := own_actions(state)) and hints:
            client.ask(f"matches/{state['id']}/hint")
            waits.append(client.seconds)
        turn, state = state["turn"], client.move(state, chance.choice(actions or [None]))
        assert state["turn"] == turn + 1
        if not hints:
            waits.append(client.seconds)
    saved = Session.open(Store().folder / f"{state['id']}.json")
    assert (len(saved.steps), saved.match.score.winner) == (state["turn"], state["winner"])
    return waits


def play_a_friend(server: Server) -> list[float]:
    """Play a set on two screens. Return the seconds from each shot until the other screen has it."""
    inviter, chance, waits = Client(server), random.Random(0), []
    path = f"matches/{inviter.ask('matches', {'options': {'match': 'set'}, 'opponent': 'friend'})['id']}"
    seats = [inviter, Client(server, urlsplit(inviter.ask(f"{path}/invitation")["link"]).path)]
    with ThreadPoolExecutor(1) as pool:
        while (mover := seats[1].ask(path)["frame"]["mover"]) is not None:
            state = seats[mover].ask(path)
            news = pool.submit(seats[1 - mover].ask, f"{path}/news?{urlencode({'stamp': state['stamp']})}")
            time.sleep(chance.uniform(0.02, 0.1))
            start = time.perf_counter()
            seats[mover].move(state, chance.choice(own_actions(state)))
            assert news.result()["turn"] == state["turn"] + 1
            waits.append(time.perf_counter() - start)
    return waits


def save_sets(folder: Path) -> None:
    """RECORDS different sets, played at random."""
    folder.mkdir(parents=True)
    chance = random.Random(0)
    for seed in range(RECORDS):
        match, points, rally = Match(Rules(match="set"), seed), [], []
        while match.mover is not None:
            rally.append(match.write_shot(action := chance.choice(match.legal_actions)))
            if match.play(action):
                points.append(", ".join(rally))
                rally = []
        record = Record.new(match.rules, [HUMAN, "champion"], seed)._replace(points=points)
        (folder / f"{seed}.json").write_bytes(record.to_bytes())


def p95(waits: list[float]) -> str:
    return f"{1000 * statistics.quantiles(waits, n=20)[-1]:.0f} ms at the 95th percentile of {len(waits):,}"


def median(waits: list[float]) -> str:
    return f"{statistics.median(waits):.2f} s, median of {len(waits)}"


print("| Wait | Time |\n|---|---|")
with empty_home():
    for title, command in (("`--help`", "--help"), ("`play`, to its first prompt", "play")):
        print(f"| {title} | {median([until_the_prompt(command) for _ in range(7)])} |")
    with serving() as server:
        play(server, 0, 0, hints=True)
        for title, refill in (("A hint", False), ("A hint with `refill`", True)):
            waits = [wait for seed in range(6) for wait in play(server, seed, 0, True, refill=refill)]
            print(f"| {title} | {p95(waits)} |")
        for title, thinking in (("a move every 0.25 s each", 0.25), ("no pause between moves", 0)):
            with ThreadPoolExecutor(MATCHES) as pool:
                runs = list(pool.map(play, [server] * MATCHES, range(MATCHES), [thinking] * MATCHES))
            print(f"| A move, {MATCHES} matches at once, {title} | {p95([wait for run in runs for wait in run])} |")
        print(f"| A friend's shot, to the other screen | {p95(play_a_friend(server))} |")

with empty_home(), serving() as server:
    save_sets(Store().folder)
    print(f"| `replay`, listing {RECORDS:,} sets | {median([until_the_prompt('replay') for _ in range(5)])} |")
    client, waits = Client(server), []
    for skip in range(0, RECORDS, 1000):
        assert client.ask(f"matches?skip={skip}")["total"] == RECORDS
        waits.append(client.seconds)
    print(f"| A page of that list, in the browser | {median(waits)} |")

print("\n| Games | Nanoseconds a game and step | Peak bytes a game |\n|--:|--:|--:|")
for games in (4096, 65_536, 1_048_576):
    speed = measure(our_batch(games))
    tracemalloc.start()
    env = BatchEnv(games)
    env.step(env.reset().action_mask.argmax(axis=1))
    print(f"| {games:,} | {1e9 / speed:.0f} | {tracemalloc.get_traced_memory()[1] / games:.0f} |")
    tracemalloc.stop()
