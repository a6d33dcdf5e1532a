"""Start a match under every setting on the page's form, and fail if any takes too long.

A start lasts from Play until the Bot has hit its first shot. The match format and the level share their work with
any card rules, so they go round in turn while the card rules are tried in full.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from itertools import cycle, product
from typing import Any

import psutil
from serving import Client, empty_home, own_actions, serving

from card_tennis_env import CardTennisError, Rules
from card_tennis_env.game.rules import CHOICES, MAX_HAND_SIZE, MAX_RANKS

MOST_SECONDS = 5
SWITCH = (False, True)
FORMATS = {"match": CHOICES["match"], "final_set": CHOICES["final_set"], "no_ad": SWITCH}
CARD_RULES = {
    **{name: CHOICES[name] for name in ("mode", "surface", "ties")},
    "ranks": range(3, MAX_RANKS + 1),
    "hand_size": range(1, MAX_HAND_SIZE + 1),
    "open_hands": SWITCH,
    "refill": SWITCH,
}


def combinations(choices: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))


def settings() -> Iterator[tuple[Rules, str]]:
    assert FORMATS.keys() | CARD_RULES.keys() == Rules().options.keys()
    turns = cycle(product(combinations(FORMATS), ("easy", "medium", "champion")))
    for options in combinations(CARD_RULES):
        try:
            rules = Rules(**options)
        except CardTennisError:
            continue  # the form explains the clash, and offers the nearest setting
        match_format, level = next(turns)
        yield rules.replace(**match_format), level


def start(client: Client, rules: Rules, level: str, coach: bool) -> None:
    state = client.start(rules.options, level)
    if coach:
        client.ask(f"matches/{state['id']}/chance")
    while state["turn"] < 2 and state["winner"] is None:
        actions = own_actions(state)
        if coach and actions and rules.classic:
            client.ask(f"matches/{state['id']}/hint")
        state = client.move(state, actions[-1] if actions else None)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--coach", action="store_true", help="wait for the chance of the match and a first hint too")
parser.add_argument("--every", type=int, default=1, metavar="N", help="try only every Nth setting")
flags = parser.parse_args()

times = []  # on the clock, and of the server's CPU
with empty_home(), serving() as server:
    client, process = Client(server), psutil.Process(server.process_id)
    kinds = Rules(), Rules(open_hands=True), Rules(ranks=3, hand_size=1), Rules(refill=True), Rules(mode="random")
    for warming in kinds:  # each has compiled code of its own
        start(client, warming, "champion", coach=True)
    for rules, level in list(settings())[:: flags.every]:
        clock, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
        start(client, rules, level, flags.coach)
        times.append((time.perf_counter() - clock, sum(process.cpu_times()[:2]) - cpu, rules))

times.sort(key=lambda entry: -entry[0])
print(f"{len(times):,} settings; the median starts in {statistics.median(entry[0] for entry in times):.2f} s.")
print(f"The most CPU that any takes is {max(entry[1] for entry in times):.1f} s.")
print("\n| Slowest | Seconds | Of CPU |\n|---|--:|--:|")
for clock, cpu, rules in times[:8]:
    print(f"| {', '.join(f'{name}={value}' for name, value in rules.unusual.items())} | {clock:.1f} | {cpu:.1f} |")
if slow := [entry for entry in times if entry[0] > MOST_SECONDS]:
    sys.exit(f"{len(slow)} settings took over {MOST_SECONDS} s.")
